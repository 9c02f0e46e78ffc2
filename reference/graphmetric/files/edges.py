"""Lists of edges or pairs, resolved against the nodes' ids."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from graphmetric.arrays import Ints, is_sparse
from graphmetric.data.ids import ROW_NUMBERS_NAME
from graphmetric.data.links import pair_rows
from graphmetric.data.pairs import distinct, pair_ranks
from graphmetric.errors import InputError
from graphmetric.files import adjacency, binary, graphml
from graphmetric.files.headers import has_edge_header, named_ends
from graphmetric.files.ids import TypedIds
from graphmetric.files.numbers import SAMPLE_ROWS, is_number
from graphmetric.files.opening import FilePath, ending
from graphmetric.files.options import DEFAULTS, ReadOptions
from graphmetric.files.tables import Table, read_table
from graphmetric.text import counted, listed, note, shown

LABELS = {"1": True, "+1": True, "1.0": True, "true": True, "yes": True} | dict.fromkeys(
    ["0", "0.0", "-1", "-1.0", "false", "no"], False
)
# What Gephi and networkx write beside a plain edge.
NO_DATA = {"", "1", "1.0", "{}", "undirected", "directed"}


def read_edges(path: FilePath, ids: Sequence[Hashable], options: ReadOptions = DEFAULTS) -> Ints:
    """The edges in a list or an adjacency matrix, as (m, 2) rows of `ids`, with no self-loop.

    An edge may occur more than once, and either way round.
    """
    nodes = TypedIds(ids)
    if ending(path) in binary.ENDINGS:
        edges = _array_edges(path, nodes, options)
    else:
        table = _table(path, nodes, options)
        as_list = table.names or options.edge_columns or options.edge_label
        matrix = None if as_list else adjacency.table_edges(table, nodes, options)
        edges = _listed_edges(table, nodes, options) if matrix is None else matrix
        if matrix is None and nodes.are_absent:
            _require_row_zero(edges, path, options)
    if (loops := edges[:, 0] == edges[:, 1]).any():
        note("%s: dropped %s", path, counted(int(loops.sum()), "self-loop"))
    if loops.all():
        note("%s holds no edges", path)
    return edges[~loops]


def read_pairs(path: FilePath, ids: Sequence[Hashable], options: ReadOptions = DEFAULTS) -> Ints:
    """The pairs in a list, as (m, 2) rows of `ids`, in the file's order and with its repeats."""
    nodes = TypedIds(ids)
    if ending(path) in binary.ENDINGS:
        array = binary.read_array(path, ("pairs", *binary.EDGES))
        return _array_pairs(array, path, nodes, options)
    table, ends = _with_ends(_table(path, nodes, options), nodes, options)
    if others := [table.label(column) for column in range(table.width) if column not in ends]:
        note("%s: every row is a pair; %s is not read", path, " and ".join(others[:3]))
    return nodes.resolve(table, ends)


def _table(path: FilePath, ids: TypedIds, options: ReadOptions) -> Table:
    if ending(path) in graphml.ENDINGS:
        return graphml.edge_table(path)
    hashtags = any(str(label).startswith(("#", "%")) for label in ids.labels)
    return read_table(path, options.encoding, hashtags=hashtags)


def _with_ends(table: Table, ids: TypedIds, options: ReadOptions) -> tuple[Table, list[int]]:
    """The table with any header taken off, and the two columns that hold ids."""
    if table.width == 0:
        raise InputError(
            f"{table.path} is empty; if there are no edges, write the line source,target"
        )
    if table.width == 1:
        raise InputError(f"{table.where(0)}: a pair needs two ids; got {listed(table.cells[0])}")
    # pandas and R write their row numbers first, under no name.
    numbered = table.width > 2 and ROW_NUMBERS_NAME.fullmatch((table.names or table.cells[0])[0])
    default = [1, 2] if numbered else [0, 1]
    chosen = options.edge_columns
    if table.names is None:
        header = options.edges_header
        if header is None and not all(str(name).isdecimal() for name in chosen or ()):
            header = True
        if header is None:
            ends = list(map(table.column, chosen)) if chosen else default
            header = has_edge_header(table, ends, ids) or (not chosen and default == [1, 2])
        table = table.with_header() if header else table
    # A line above a header is a title. Above data, one that starts with an id may be a broken row.
    table.pass_titles(lambda row: not table.names and bool(row) and ids.find(row[:1])[0] >= 0)
    if chosen:
        return table, list(map(table.column, chosen))
    return table, named_ends(table.names) or _columns_of_ids(table, ids) or default


def _columns_of_ids(table: Table, ids: TypedIds) -> list[int] | None:
    """The two columns that hold only ids, if just two of several do."""
    if table.width == 2 or not table.names:
        return None
    found = [
        c for c, cells in enumerate(table.cells[:SAMPLE_ROWS].T) if (ids.find(cells) >= 0).all()
    ]
    # Weights can be ids by chance. If they stand in for a column of ids with a slip, it must show.
    others = table.cells[:SAMPLE_ROWS, [column for column in (0, 1) if column not in found]]
    return found if len(found) == 2 and not (ids.find(others.ravel()) >= 0).any() else None


def _listed_edges(table: Table, ids: TypedIds, options: ReadOptions) -> Ints:
    table, ends = _with_ends(table, ids, options)
    edges = ids.resolve(table, ends)
    label = None if options.edge_label is None else table.column(options.edge_label)
    for column in range(table.width):
        if column not in (*ends, label):
            _check_other_column(table, column, options)
    if label is not None:
        edges = _labelled(edges, table, label)
    if not options.symmetrize and any(
        re.search(r"\b(directed|asym)\b", c, re.I) for c in table.comments
    ):
        note("%s calls itself directed; a link in either direction counts as an edge", table.path)
    links = edges[edges[:, 0] != edges[:, 1]]
    if repeats := len(links) - len(distinct(pair_ranks(links))):
        note(
            "%s: merged %s; direction is not read",
            table.path,
            counted(repeats, "repeated or reversed edge"),
        )
    return edges


def _check_other_column(table: Table, column: int, options: ReadOptions) -> None:
    """Refuse a column that could change what a row means."""
    cells = table.cells[:, column]
    values = {cell.lower(): cell for cell in pd.unique(cells)}
    if "directed" in values and not options.symmetrize:
        row = int(np.argmax(cells == values["directed"]))
        raise InputError(f"{table.where(row)}: the edge is directed; {adjacency.SYMMETRIZE}")
    name = table.names[column].lower() if table.names else "?"
    row_numbers = name == "id" or (column == 0 and ROW_NUMBERS_NAME.fullmatch(name))
    if options.ignore_edge_data or row_numbers or values.keys() <= NO_DATA - _gap(values):
        return
    odd = next((cell for value, cell in values.items() if value not in NO_DATA), "")
    row = int(np.argmax(cells == odd))
    raise InputError(
        f"{table.where(row, column)}: {shown(odd)} may be a weight or a label; pass "
        "--ignore-edge-data if every row is an edge, or --edge-label COLUMN if 0 marks a non-edge"
    )


def _gap(values: dict[str, str]) -> set[str]:
    """An empty cell among ones may mean 0."""
    return {""} if any(map(is_number, values)) else set()


def _labelled(edges: Ints, table: Table, column: int) -> Ints:
    labels = [LABELS.get(cell.lower()) for cell in table.cells[:, column]]
    if None in labels:
        row = labels.index(None)
        cell = shown(table.cells[row, column])
        raise InputError(f"{table.where(row, column)}: a label must be 1, 0 or -1; got {cell}")
    linked, ranks = np.array(labels, dtype=bool), pair_ranks(edges)
    ranks[edges[:, 0] == edges[:, 1]] = -1
    if len(both := np.flatnonzero(~linked & (ranks >= 0) & np.isin(ranks, ranks[linked]))):
        raise InputError(f"{table.where(both[0])}: another row labels this pair as an edge")
    return edges[linked]


def _array_edges(path: FilePath, ids: TypedIds, options: ReadOptions) -> Ints:
    if options.edge_columns or options.edge_label:
        raise InputError(f"--edge-columns and --edge-label do not apply to the array in {path}")
    array, n = binary.read_array(path, binary.EDGES), len(ids)
    if not options.ignore_edge_data and binary.find_array(path, binary.EDGE_DATA) is not None:
        raise InputError(
            f"{path} holds edge weights or labels; pass --ignore-edge-data to drop them"
        )
    if array.shape == (n, n) and (n > 2 or is_sparse(array) or array.dtype.kind in "bf"):
        adjacency.require_plain_order(path, ids, options)
        return adjacency.matrix_edges(array, path, ids, options)
    # Only its name tells which way round a list of two edges lies, and that it counts from 0.
    edge_index = binary.find_array(path, ["edge_index"]) is not None
    pairs = array.T if edge_index and array.shape == (2, 2) else array
    edges = _array_pairs(pairs, path, ids, options)
    by_row = ids.are_absent or not str(ids.labels[0]).isdecimal()
    if by_row and array.dtype.kind != "U" and not edge_index:
        _require_row_zero(edges, path, options)
    return edges


def _array_pairs(array: Any, path: FilePath, ids: TypedIds, options: ReadOptions) -> Ints:
    """Text names nodes by id. Numbers are ids or rows, whichever fits."""
    if is_sparse(array) or (array.size and (array.ndim != 2 or 2 not in array.shape)):
        raise InputError(
            f"{path} must hold pairs of shape (m, 2) or (2, m), or an adjacency matrix of shape "
            f"({len(ids)}, {len(ids)}); got shape {array.shape}"
        )
    pairs = array.T if array.size and array.shape[1] != 2 else array
    if options.first_row is not None and pairs.dtype.kind in "iuf":
        ids = TypedIds(pd.RangeIndex(len(ids)) + options.first_row, "ids")
    elif ids.are_absent and pairs.dtype.kind in "iuf" and pairs.size and pairs.max() == len(ids):
        raise InputError(f"{path} names node {len(ids)}; to count from 1, pass --first-row 1")
    return pair_rows(pairs, ids, str(path))


def _require_row_zero(edges: Ints, path: FilePath, options: ReadOptions) -> None:
    """Row numbers with no 0 among them fit a count from 1 just as well."""
    if options.first_row is None and len(edges) and edges.min() > 0:
        raise InputError(
            f"{path} never names row 0, so it could count the nodes from 0 or from 1; "
            "pass --first-row 0 or --first-row 1"
        )
