"""Adjacency matrices, whose weights and directions are never dropped unasked."""

from typing import Any

import numpy as np

from graphmetric.arrays import Ints
from graphmetric.data.id_columns import is_shuffled_count
from graphmetric.data.links import matrix_entries
from graphmetric.errors import InputError
from graphmetric.files.ids import TypedIds
from graphmetric.files.numbers import is_word, to_numbers
from graphmetric.files.opening import FilePath
from graphmetric.files.options import ReadOptions
from graphmetric.files.tables import Table
from graphmetric.text import note, shown

SYMMETRIZE = "pass --symmetrize to count a link in either direction as an edge"
BINARY = {"0", "1", "0.0", "1.0"}


def matrix_edges(
    matrix: Any, path: FilePath, ids: TypedIds, options: ReadOptions, *, labelled: bool = False
) -> Ints:
    """The edges of a dense or sparse (n, n) matrix of numbers, whose rows follow the nodes."""
    if not labelled and options.first_row is None and is_shuffled_count(ids.labels):
        raise InputError(
            f"{path} has no labels, and could follow the nodes' rows or their ids, which are in "
            "another order; sort the nodes by id, or pass --first-row 0 to go by their rows"
        )
    links, values = matrix_entries(matrix)
    links, values = links[values != 0], values[values != 0]
    between = links[:, 0] != links[:, 1]

    def refuse(faulty: Any, fault: str) -> None:
        if faulty.any():
            first, second = (shown(ids.labels[end]) for end in links[faulty][0])
            fault = fault.format(values[faulty][0])
            raise InputError(f"{path}: the entry from {first} to {second} {fault}")

    refuse(between & ~np.isfinite(values), "is missing or not finite")
    if not options.ignore_edge_data:
        remedy = "pass --ignore-edge-data to count every entry other than 0 as an edge"
        refuse(between & (values != 1), "is {:g}, but edges have no weights here; " + remedy)
    lone = ~np.isin(links @ [1, len(ids)], links @ [len(ids), 1])
    if lone.any() and not options.symmetrize:
        upper = links[between, 0] < links[between, 1]
        if upper.any() and not upper.all():
            refuse(lone, f"has no mirror, so the graph is directed; {SYMMETRIZE}")
        note("%s: only one triangle is filled; read each entry as an undirected edge", path)
    return links


def table_edges(table: Table, ids: TypedIds, options: ReadOptions) -> Ints | None:
    """The edges of a table that is an adjacency matrix, or None if it is not one."""
    n, cells = len(ids), table.cells
    top, left = len(table) - n, table.width - n
    if table.names or table.width < 3 or abs(top - left) > 1:
        return None
    rows = ids.find(cells[top:, 0]) if left == 1 else np.arange(n)
    columns = ids.find(cells[0, left:]) if top == 1 else rows
    if {top, left} - {0, 1} or any(set(order) != set(range(n)) for order in (rows, columns)):
        if table.width > 3 and set(cells[1:, 1:].flat) <= BINARY:
            raise InputError(
                f"{table.path} looks like an adjacency matrix with {len(table)} rows; it must be "
                f"{n} × {n}, with no labels or with each node's id as a label"
            )
        return None
    # A short list of edges can be square too. Only 0 and 1 then tell a matrix from it.
    short = n <= 3 and not (top and left) and not set(cells[top:, left:].flat) <= BINARY
    if short or all(map(is_word, cells[top, left : left + 2])):
        return None
    body = table.with_header() if top else table
    body.skip_titles(lambda row: False)
    entries = to_numbers(body, range(left, left + n), options.decimal)
    matrix = entries[np.ix_(np.argsort(rows if left else columns), np.argsort(columns))]
    return matrix_edges(matrix, table.path, ids, options, labelled=bool(top or left))
