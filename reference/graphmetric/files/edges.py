"""Lists of edges, pairs or triplets, resolved against the nodes' ids."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from graphmetric.arrays import Floats, Ints, is_sparse
from graphmetric.data.id_columns import ROW_NUMBERS_NAME
from graphmetric.data.links import find_node_tuples
from graphmetric.data.pairs import distinct_pairs, pair_ranks
from graphmetric.data.triplets import TRIPLET_NAMES, require_roles_in_place
from graphmetric.errors import InputError
from graphmetric.files import adjacency, binary
from graphmetric.files.edge_layout import END_NAMES, with_ends
from graphmetric.files.ids import TypedIds
from graphmetric.files.numbers import SAMPLE_ROWS, is_number, to_numbers
from graphmetric.files.opening import FilePath, ending
from graphmetric.files.options import DEFAULTS, ReadOptions
from graphmetric.files.tables import Cells, Table, read_table
from graphmetric.text import counted, note

LABELS = dict.fromkeys(["1", "+1", "1.0", "true", "yes"], 1)
LABELS |= dict.fromkeys(["0", "0.0", "-1", "-1.0", "false", "no"], 0)

NO_DATA = {"1", "1.0", "{}", "undirected", "directed"}
"""What Gephi and networkx write beside a plain edge."""


def read_edges(
    path: FilePath, ids: Sequence[Hashable], options: ReadOptions = DEFAULTS, numbered: bool = False
) -> Ints:
    """The edges in a list or an adjacency matrix, as (m, 2) rows of `ids`, with no self-loop.

    An edge may occur more than once, and either way round. `numbered` says that the header of the
    nodes is 0, 1, ..., as pandas writes it.
    """
    nodes = TypedIds(ids)
    if ending(path) in binary.ENDINGS:
        edges: Any = _array_edges(path, nodes, options)
    else:
        table = _table(path, nodes, options)
        is_list = options.edge_columns or options.edge_label
        edges = None if is_list else adjacency.table_edges(table, nodes, options)
        if edges is None:
            edges = _listed_edges(*with_ends(table, nodes, options, numbered), nodes, options)
    if (loops := edges[:, 0] == edges[:, 1]).any():
        note("%s: dropped %s", path, counted(int(loops.sum()), "self-loop"))
    if loops.all():
        note("%s holds no edges", path)
    return edges[~loops]


def read_pairs(path: FilePath, ids: Sequence[Hashable], options: ReadOptions = DEFAULTS) -> Ints:
    """The pairs in a list, as (m, 2) rows of `ids`, in the file's order and with its repeats."""
    return read_weighted_pairs(path, ids, options)[0]


def read_weighted_pairs(
    path: FilePath,
    ids: Sequence[Hashable],
    options: ReadOptions,
    weights: str | None = None,
    *,
    has_edges: bool = True,
) -> tuple[Ints, Floats | None]:
    """The pairs of `read_pairs`, and the column or the array that `weights` names, if any.

    With no file of edges to show how the rows are numbered, the pairs must show it themselves.
    """
    nodes = TypedIds(ids)
    if ending(path) in binary.ENDINGS:
        array = binary.read_array(path, ("pairs", *binary.EDGES))
        if not has_edges and not is_sparse(array):
            _require_clear_numbering(array, path, nodes, options)
        return _array_pairs(array, path, nodes, options), _array_weights(path, weights)
    table, ends, others = _weighted_table(path, nodes, options, END_NAMES, weights)
    if others:
        unread = " and ".join(map(table.label, others[:3]))
        note("%s: every row is a pair; %s is not read", path, unread)
    pairs = nodes.resolve(table, ends)
    if nodes.are_absent and not has_edges:
        _require_row_zero(pairs, path, options)
    return pairs, _weights(table, weights, options)


def read_triplets(
    path: FilePath, ids: Sequence[Hashable], options: ReadOptions, weights: str | None = None
) -> tuple[Ints, Floats | None]:
    """The same for triplets, as (m, 3) rows: an anchor, the nearer node and the further one."""
    if options.edge_columns or options.edge_label:
        raise InputError(f"--edge-columns and --edge-label do not apply to the triplets in {path}")
    nodes, ignores_others = TypedIds(ids), weights is not None or options.ignore_edge_data
    remedy = "may hold weights; pass --weight-column, or else --ignore-edge-data"
    if ending(path) in binary.ENDINGS:
        if not (ignores_others or set(binary.array_names(path)).isdisjoint(binary.EDGE_DATA)):
            raise InputError(f"{path} {remedy}")
        array = binary.read_array(path, ("triplets",))
        if array.ndim != 2 or array.shape[1] != 3 or is_sparse(array):
            raise InputError(f"{path} must hold triplets of shape (m, 3); got shape {array.shape}")
        _require_clear_numbering(array, path, nodes, options)
        return _array_rows(array, path, nodes, options), _array_weights(path, weights)
    table, ends, others = _weighted_table(path, nodes, options, TRIPLET_NAMES, weights)
    others = [c for c in others if not _numbers_the_rows(table, c)]
    if others and not ignores_others:
        raise InputError(f"{path}: {table.label(others[0])} {remedy}")
    if table.names:
        require_roles_in_place([table.names[end] for end in ends], str(path))
    triplets = nodes.resolve(table, ends)
    repeats = triplets == np.roll(triplets, 1, axis=1)
    table.refuse(repeats, ends, "{} is repeated, but a triplet needs three different nodes")
    if nodes.are_absent:
        _require_row_zero(triplets, path, options)
    return triplets, _weights(table, weights, options)


def first_edges(path: FilePath | None, encoding: str, n_nodes: int) -> Cells:
    """The cells of some rows of a list of edges, below any header. Other files give none."""
    if path is None or ending(path) in binary.ENDINGS:
        return np.empty((0, 2), dtype=object)
    table = read_table(path, encoding, "edge", max_rows=SAMPLE_ROWS)
    rows = table.cells if table.names else table.cells[1:]
    is_wide = table.width > 3 or (table.width == 3 and set(rows[:, 1:].flat) <= adjacency.BINARY)
    return rows[:0] if is_wide and table.width >= n_nodes - 1 else rows


def _table(path: FilePath, ids: TypedIds, options: ReadOptions) -> Table:
    hashtags = any(str(label).startswith(("#", "%")) for label in ids.labels)
    return read_table(path, options.encoding, "edge", hashtags=hashtags)


def _weighted_table(
    path: FilePath, ids: TypedIds, options: ReadOptions, roles: Sequence[str], weights: str | None
) -> tuple[Table, list[int], list[int]]:
    """The table below any header, its columns of ids, and those that hold no ids or weights."""
    if weights is not None and not weights.isdecimal() and options.edges_header is None:
        options = replace(options, edges_header=True)
    table, ends = with_ends(_table(path, ids, options), ids, options, roles=roles)
    column = None if weights is None else table.column(weights)
    if column in ends:
        raise InputError(f"{path}: {table.label(column)} is read as ids; put the weights last")
    return table, ends, [c for c in range(table.width) if c not in (*ends, column)]


def _weights(table: Table, name: str | None, options: ReadOptions) -> Floats | None:
    if name is None:
        return None
    column = table.column(name)
    weights = to_numbers(table, [column], options.decimal)[:, 0]
    table.refuse(~(weights >= 0), [column], "a weight must be a number, and at least 0; got {}")
    return weights


def _array_weights(path: FilePath, name: str | None) -> Floats | None:
    if name is not None and name not in binary.array_names(path):
        raise InputError(f"{path} holds no array of weights named {name!r}")
    return None if name is None else binary.read_array(path, (name,))


def _numbers_the_rows(table: Table, column: int) -> bool:
    name = table.names[column] if table.names else "?"
    return name.lower() == "id" or bool(column == 0 and ROW_NUMBERS_NAME.fullmatch(name))


def _listed_edges(table: Table, ends: list[int], ids: TypedIds, options: ReadOptions) -> Ints:
    edges = ids.resolve(table, ends)
    if ids.are_absent:
        _require_row_zero(edges, table.path, options)
    label = None if options.edge_label is None else table.column(options.edge_label)
    for column in range(table.width):
        if column not in (*ends, label):
            _check_other_column(table, column, options)
    if label is not None:
        edges = _labelled(edges, table, label)
    links = edges[edges[:, 0] != edges[:, 1]]
    if repeats := len(links) - len(distinct_pairs(links)):
        merged = counted(repeats, "repeated or reversed edge")
        note("%s: merged %s; direction is not read", table.path, merged)
    return edges


def _check_other_column(table: Table, column: int, options: ReadOptions) -> None:
    """Refuse a column that could change what a row means."""
    cells, row_numbers = table.cells[:, column], _numbers_the_rows(table, column)
    spellings = pd.unique(cells)
    plain = NO_DATA if any(map(is_number, spellings)) else NO_DATA | {""}  # a gap may mean 0
    for cell in spellings:
        if cell.lower() == "directed" and not options.symmetrize:
            place = table.where(int(np.argmax(cells == cell)))
            raise InputError(f"{place}: the edge is directed; {adjacency.SYMMETRIZE}")
        if not (options.ignore_edge_data or row_numbers or cell.lower() in plain):
            fault = "{} may be a weight or a label; pass --ignore-edge-data if every row is an edge"
            table.refuse(cells == cell, [column], f"{fault}, or else --edge-label COLUMN")


def _labelled(edges: Ints, table: Table, column: int) -> Ints:
    labels = np.array([LABELS.get(cell.lower(), -1) for cell in table.cells[:, column]])
    table.refuse(labels < 0, [column], "a label must be 1, 0 or -1; got {}")
    ranks = np.where(edges[:, 0] == edges[:, 1], -1, pair_ranks(edges))
    both = (labels == 0) & (ranks >= 0) & np.isin(ranks, ranks[labels == 1])
    table.refuse(both, [column], "another row labels this pair as an edge")
    return edges[labels == 1]


def _array_edges(path: FilePath, ids: TypedIds, options: ReadOptions) -> Ints:
    if options.edge_columns or options.edge_label:
        raise InputError(f"--edge-columns and --edge-label do not apply to the array in {path}")
    array, names, n = binary.read_array(path, binary.EDGES), binary.array_names(path), len(ids)
    if not options.ignore_edge_data and not set(names).isdisjoint(binary.EDGE_DATA):
        raise InputError(f"{path} holds edge weights or labels; pass --ignore-edge-data")
    if array.shape == (n, n) and (n > 2 or is_sparse(array) or array.dtype.kind in "bf"):
        return adjacency.matrix_edges(binary.numbers(array, path), path, ids, options)
    # Only its name tells which way round a list of two edges lies, and that it counts from 0.
    if "edge_index" in names:
        return _array_pairs(array.T if array.shape == (2, 2) else array, path, ids, options)
    _require_clear_numbering(array, path, ids, options)
    return _array_pairs(array, path, ids, options)


def _array_pairs(array: Any, path: FilePath, ids: TypedIds, options: ReadOptions) -> Ints:
    if is_sparse(array) or (array.size and (array.ndim != 2 or 2 not in array.shape)):
        raise InputError(
            f"{path} must hold pairs of shape (m, 2) or (2, m), or an adjacency matrix of shape "
            f"({len(ids)}, {len(ids)}); got shape {array.shape}"
        )
    pairs = array.T if array.size and array.shape[1] != 2 else array
    return _array_rows(pairs if pairs.size else pairs.reshape(0, 2), path, ids, options)


def _array_rows(array: Any, path: FilePath, ids: TypedIds, options: ReadOptions) -> Ints:
    """Text names nodes by id. Numbers are ids or rows, whichever fits."""
    if options.first_row is not None and array.dtype.kind in "iuf":
        ids = TypedIds(pd.RangeIndex(len(ids)) + options.first_row, "ids")
    return find_node_tuples(array, ids, str(path), array.shape[1])


def _require_clear_numbering(
    array: Any, path: FilePath, ids: TypedIds, options: ReadOptions
) -> None:
    """Numbers that cannot be ids are rows."""
    if array.dtype.kind in "iuf" and (ids.are_absent or not str(ids.labels[0]).isdecimal()):
        _require_row_zero(array, path, options)


def _require_row_zero(edges: Ints, path: FilePath, options: ReadOptions) -> None:
    """Row numbers with no 0 among them fit a count from 1 just as well."""
    if options.first_row is None and edges.size and edges.min() > 0:
        raise InputError(
            f"{path} never names row 0, so it could count the nodes from 0 or from 1; "
            "pass --first-row 0 or --first-row 1"
        )
