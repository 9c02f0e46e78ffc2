"""A file of edges, resolved against the nodes' ids."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from graphmetric.arrays import Ints, is_sparse
from graphmetric.data.pairs import distinct_pairs, pair_ranks
from graphmetric.errors import InputError
from graphmetric.files import adjacency, binary
from graphmetric.files.edge_layout import with_ends
from graphmetric.files.id_lists import (
    array_pairs,
    numbers_the_rows,
    read_id_table,
    require_clear_numbering,
    require_row_zero,
)
from graphmetric.files.ids import TypedIds
from graphmetric.files.numbers import SAMPLE_ROWS, is_number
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
        table = read_id_table(path, nodes, options)
        is_list = options.edge_columns or options.edge_label
        edges = None if is_list else adjacency.table_edges(table, nodes, options)
        if edges is None:
            edges = _listed_edges(*with_ends(table, nodes, options, numbered), nodes, options)
    if (loops := edges[:, 0] == edges[:, 1]).any():
        note("%s: dropped %s", path, counted(int(loops.sum()), "self-loop"))
    if loops.all():
        note("%s holds no edges", path)
    return edges[~loops]


def first_edges(path: FilePath | None, encoding: str, n_nodes: int) -> Cells:
    """The cells of some rows of a list of edges, below any header. Other files give none."""
    if path is None or ending(path) in binary.ENDINGS:
        return np.empty((0, 2), dtype=object)
    table = read_table(path, encoding, "edge", max_rows=SAMPLE_ROWS)
    rows = table.cells if table.names else table.cells[1:]
    is_wide = table.width > 3 or (table.width == 3 and set(rows[:, 1:].flat) <= adjacency.BINARY)
    return rows[:0] if is_wide and table.width >= n_nodes - 1 else rows


def _listed_edges(table: Table, ends: list[int], ids: TypedIds, options: ReadOptions) -> Ints:
    edges = ids.resolve(table, ends)
    if ids.are_absent:
        require_row_zero(edges, table.path, options)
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
    cells, row_numbers = table.cells[:, column], numbers_the_rows(table, column)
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
        return array_pairs(array.T if array.shape == (2, 2) else array, path, ids, options)
    require_clear_numbering(array, path, ids, options)
    return array_pairs(array, path, ids, options)
