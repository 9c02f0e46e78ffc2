"""What lists of edges, pairs and triplets share, as tables and as arrays."""

from typing import Any

import pandas as pd

from graphmetric.arrays import Ints, is_sparse
from graphmetric.data.id_columns import ROW_NUMBERS_NAME
from graphmetric.data.links import find_node_tuples
from graphmetric.errors import InputError
from graphmetric.files.ids import TypedIds
from graphmetric.files.opening import FilePath
from graphmetric.files.options import ReadOptions
from graphmetric.files.tables import Table, read_table


def read_id_table(path: FilePath, ids: TypedIds, options: ReadOptions) -> Table:
    """A table of these ids. If some start with # or %, a row that does is no comment."""
    hashtags = any(str(label).startswith(("#", "%")) for label in ids.labels)
    return read_table(path, options.encoding, "edge", hashtags=hashtags)


def numbers_the_rows(table: Table, column: int) -> bool:
    """Whether a column's name says that it only numbers the rows of the list."""
    name = table.names[column] if table.names else "?"
    return name.lower() == "id" or bool(column == 0 and ROW_NUMBERS_NAME.fullmatch(name))


def array_pairs(array: Any, path: FilePath, ids: TypedIds, options: ReadOptions) -> Ints:
    """The (m, 2) rows that an array of pairs names, whichever way round it lies."""
    if is_sparse(array) or (array.size and (array.ndim != 2 or 2 not in array.shape)):
        raise InputError(
            f"{path} must hold pairs of shape (m, 2) or (2, m), or an adjacency matrix of shape "
            f"({len(ids)}, {len(ids)}); got shape {array.shape}"
        )
    pairs = array.T if array.size and array.shape[1] != 2 else array
    return array_rows(pairs if pairs.size else pairs.reshape(0, 2), path, ids, options)


def array_rows(array: Any, path: FilePath, ids: TypedIds, options: ReadOptions) -> Ints:
    """Text names nodes by id. Numbers are ids or rows, whichever fits."""
    if options.first_row is not None and array.dtype.kind in "iuf":
        ids = TypedIds(pd.RangeIndex(len(ids)) + options.first_row, "ids")
    return find_node_tuples(array, ids, str(path), array.shape[1])


def require_clear_numbering(
    array: Any, path: FilePath, ids: TypedIds, options: ReadOptions
) -> None:
    """Numbers that cannot be ids are rows."""
    if array.dtype.kind in "iuf" and (ids.are_absent or not str(ids.labels[0]).isdecimal()):
        require_row_zero(array, path, options)


def require_row_zero(edges: Ints, path: FilePath, options: ReadOptions) -> None:
    """Row numbers with no 0 among them fit a count from 1 just as well."""
    if options.first_row is None and edges.size and edges.min() > 0:
        raise InputError(
            f"{path} never names row 0, so it could count the nodes from 0 or from 1; "
            "pass --first-row 0 or --first-row 1"
        )
