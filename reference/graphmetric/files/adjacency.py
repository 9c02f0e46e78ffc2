"""Adjacency matrices, whose weights and directions are never dropped unasked."""

from collections.abc import Callable
from typing import Any

import numpy as np

from graphmetric.arrays import Ints
from graphmetric.data.ids import is_shuffled_count
from graphmetric.data.links import matrix_entries
from graphmetric.errors import InputError
from graphmetric.files.ids import TypedIds
from graphmetric.files.numbers import is_word, to_numbers
from graphmetric.files.opening import FilePath
from graphmetric.files.options import ReadOptions
from graphmetric.files.tables import Cells, Table
from graphmetric.text import note, shown

SYMMETRIZE = "pass --symmetrize to count a link in either direction as an edge"


def matrix_edges(matrix: Any, path: FilePath, ids: TypedIds, options: ReadOptions) -> Ints:
    """The edges of a dense or sparse (n, n) matrix, whose rows follow the nodes."""
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{path}: an adjacency matrix must hold 0 and 1; got {matrix.dtype}")
    links, values = matrix_entries(matrix)
    links, values = links[values != 0], values[values != 0]

    def entry(k: int) -> str:
        i, j = links[k]
        return f"{path}: the entry from {shown(ids.labels[i])} to {shown(ids.labels[j])}"

    loops = links[:, 0] == links[:, 1]
    _check_values(np.where(loops, 1, values), entry, options)
    forward, backward = links @ [len(ids), 1], links @ [1, len(ids)]
    if not options.symmetrize and len(lone := np.flatnonzero(~np.isin(backward, forward))):
        upper = links[~loops, 0] < links[~loops, 1]
        if upper.any() and not upper.all():
            raise InputError(
                f"{entry(lone[0])} has no mirror, so the graph is directed; {SYMMETRIZE}"
            )
        note("%s: only one triangle is filled; read each entry as an undirected edge", path)
    return links


def require_plain_order(path: FilePath, ids: TypedIds, options: ReadOptions) -> None:
    """Refuse a matrix with no labels, if its row k could as well be the id k."""
    if options.first_row is None and not ids.are_absent and is_shuffled_count(ids.labels):
        raise InputError(
            f"{path} has no labels, and could follow the nodes' rows or their ids, which are in "
            "another order; sort the nodes by id, or pass --first-row 0 to go by their rows"
        )


def table_edges(table: Table, ids: TypedIds, options: ReadOptions) -> Ints | None:
    """The edges of a text table that is an adjacency matrix, or None if it is not one."""
    n, cells = len(ids), table.cells
    top, left = len(table) - n, table.width - n
    if top not in (0, 1) or left not in (0, 1) or table.width < 3:
        _refuse_wrong_size(table, ids)
        return None
    rows = _order(cells[top:, 0], ids) if left else np.arange(n)
    columns = _order(cells[0, left:], ids) if top else rows
    # A short list of edges can be square too. Only 0 and 1 then tell a matrix from it.
    short = (
        n <= 3
        and not (top and left)
        and not set(cells[top:, left:].flat) <= {"0", "1", "0.0", "1.0"}
    )
    if rows is None or columns is None or short or all(map(is_word, cells[top, left : left + 2])):
        _refuse_wrong_size(table, ids)
        return None
    if not (top or left):
        require_plain_order(table.path, ids, options)
    body = table.with_header() if top else table
    body.pass_titles(lambda row: False)
    matrix = np.empty((n, n))
    matrix[np.ix_(rows if left else columns, columns)] = to_numbers(
        body, range(left, left + n), options.decimal
    )
    return matrix_edges(matrix, table.path, ids, options)


def _order(labels: Cells, ids: TypedIds) -> Ints | None:
    """The nodes that label the rows or columns, if each does so once."""
    rows = ids.find(labels)
    return rows if np.array_equal(np.sort(rows), np.arange(len(ids))) else None


def _refuse_wrong_size(table: Table, ids: TypedIds) -> None:
    """A table that is nearly square, and nearly all 0 and 1, is no list of edges."""
    inner, n = table.cells[1:, 1:], len(ids)
    if min(inner.shape) < 3 or abs(len(table) - table.width) > 2:
        return
    if np.mean((inner == "0") | (inner == "1")) > 0.9:
        labels = (cell for cell in (*table.cells[0, 1:], *table.cells[1:, 0]) if is_word(cell))
        stranger = next((cell for cell in labels if ids.find([cell])[0] < 0), None)
        raise InputError(
            f"{table.path} looks like an adjacency matrix with {len(table)} rows and {table.width} "
            f"columns; it must be {n} × {n}, with no labels or with the nodes' ids as labels"
            + (f", and {shown(stranger)} is no node" if stranger else "")
        )


def _check_values(values: Any, entry: Callable[[int], str], options: ReadOptions) -> None:
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        raise InputError(f"{entry(bad[0])} is missing or not finite")
    if not options.ignore_edge_data and len(weighted := np.flatnonzero(values != 1)):
        raise InputError(
            f"{entry(weighted[0])} is {values[weighted[0]]:g}, but edges have no weights here; "
            "pass --ignore-edge-data to count every entry other than 0 as an edge"
        )
