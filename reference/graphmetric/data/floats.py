"""A table's cells as floats: finite, owned by us, and with no digit lost that matters."""

import math
import numbers
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from graphmetric.arrays import EXACT_INTEGERS, Floats, frozen, is_sparse, places_where, row_blocks
from graphmetric.data.table import NodeTable, is_frame
from graphmetric.errors import InputError, TooLargeError
from graphmetric.limits import MAX_FEATURE_ENTRIES, MAX_FEATURES, RTOL

MAX_WIDE_ENTRIES = 50_000_000
"""Sparse features too wide for any problem are made dense only up to this size, which is 400 MB."""


def owned_floats(table: NodeTable) -> Any:
    """The cells as a read-only array or a CSR matrix, which later changes to them do not reach.

    Only a file that is mapped read-only is not copied.
    """
    cells = table.cells
    if math.prod(cells.shape) > MAX_FEATURE_ENTRIES:
        raise TooLargeError(
            f"features of shape {cells.shape} exceed {MAX_FEATURE_ENTRIES:,} entries"
        )
    _require_numbers(table)
    floats = cells.to_numpy(np.float64, na_value=np.nan) if is_frame(cells) else cells
    if is_sparse(floats):
        floats = floats.astype(np.float64, copy=True)
        floats.sum_duplicates()
    else:
        floats = frozen(floats.astype(np.float64, order="C", copy=not _is_read_only_file(floats)))
    check_numbers(table, floats, np.finfo(np.float64).max, gaps=False)
    return floats


def dense(floats: Any) -> Floats:
    """The result of `owned_floats` as an array."""
    if not is_sparse(floats):
        return floats
    if floats.shape[1] > MAX_FEATURES and math.prod(floats.shape) > MAX_WIDE_ENTRIES:
        raise TooLargeError(
            f"{floats.shape[1]:,} feature columns are past the limit of {MAX_FEATURES:,}: reduce "
            "them first, or use `graphmetric fit` or GraphMetricLearner, which keep them sparse"
        )
    return frozen(floats.toarray())


def check_numbers(table: NodeTable, floats: Any, limit: float, *, gaps: bool) -> None:
    """Refuse a number past ±limit, NaN unless `gaps`, and integers that rounding has spoiled."""
    rows, columns, values = _large_entries(floats, gaps and not is_sparse(floats))
    if len(bad := np.flatnonzero(~(np.abs(values) <= limit))):
        row, column, value = rows[bad[0]], columns[bad[0]], values[bad[0]]
        rule = f"lie within ±{limit:g}" if np.isfinite(value) else "be finite"
        raise InputError(
            f"column {table.column_names[column]!r} holds {value} for node "
            f"{table.ids.quoted(row)}; numbers must {rule}"
        )
    for column in np.unique(columns):
        cells = table.cells.iloc[:, column] if is_frame(table.cells) else table.cells[:, [column]]
        typed = np.ravel(cells.toarray() if is_sparse(cells) else cells.astype(object)).tolist()
        integers = [int(cell) for cell in typed if isinstance(cell, numbers.Integral)]
        check_integers(integers, f"column {table.column_names[column]!r}")


def check_integers(integers: Sequence[int], column: str) -> None:
    """Refuse integers so large and so close together that floats would move them noticeably.

    Noticeably is by more than the default tolerance, for the usual step from one to the next.
    """
    values = sorted(set(integers))
    errors = [abs(int(float(value)) - value) for value in values]
    steps = sorted(high - low for low, high in pairwise(values))
    if steps and max(errors) > RTOL * steps[(len(steps) - 1) // 2]:
        raise InputError(
            f"{column} holds {values[errors.index(max(errors))]}, which has more digits than a "
            f"float: subtract {values[len(values) // 2]} from the column, which changes no "
            "distance, or leave it out if it holds ids"
        )


def column_precision(features: Floats) -> Floats:
    """For each column, the relative rounding of the floats that it was once stored as.

    That is 2⁻¹⁰ for float16, 2⁻²³ for float32, and otherwise 2⁻⁵². It is read from the values'
    trailing zero bits, so it survives `astype(float)`, networkx and binary files.
    """
    used_bits = np.zeros(features.shape[1], dtype=np.uint64)
    has_fractions = np.zeros(features.shape[1], dtype=bool)
    largest = np.zeros(features.shape[1])
    for rows in row_blocks(*features.shape):
        block = features[rows]
        used_bits |= np.bitwise_or.reduce(block.view(np.uint64), axis=0)
        has_fractions |= (block != np.floor(block)).any(axis=0)
        largest = np.maximum(largest, np.abs(block).max(axis=0))

    def fits(n_bits: int) -> Any:
        return used_bits % np.uint64(2 ** (52 - n_bits)) == 0

    # Rounded values fill their format, or nearly. Shorter ones, such as 0.25 or 7, are exact.
    half = fits(10) & ~fits(8) & has_fractions
    single = fits(23) & ~fits(18) & (has_fractions | (largest > 2**24))
    return np.select([half, single], [2.0**-10, 2.0**-23], 2.0**-52)


def _require_numbers(table: NodeTable) -> None:
    cells = table.cells
    kinds = cells.dtypes if is_frame(cells) else [cells.dtype]
    if all(kind.kind in "biuf" for kind in kinds):
        return
    if is_sparse(cells):
        raise InputError(f"features must be real numbers; got {cells.dtype}")
    for (row, column), cell in np.ndenumerate(np.asarray(cells, dtype=object)):
        too_large = isinstance(cell, int) and cell.bit_length() > 1023
        if too_large or not isinstance(cell, numbers.Real | np.bool_):
            name = table.column_names[column]
            raise InputError(f"column {name!r} is not numeric: row {row} holds {cell!r:.60}")


def _is_read_only_file(array: Any) -> bool:
    while isinstance(array, np.ndarray) and not isinstance(array, np.memmap):
        array = array.base
    return isinstance(array, np.memmap) and array.mode == "r"


def _large_entries(floats: Any, gaps: bool) -> tuple[Any, Any, Any]:
    """The rows, columns and values from ±2⁵³ outwards, and those of NaN unless `gaps`."""

    def is_large(values: Floats) -> Any:
        sizes = np.abs(values)
        return sizes >= EXACT_INTEGERS if gaps else ~(sizes < EXACT_INTEGERS)

    if is_sparse(floats):
        entries = floats.tocoo()
        found = is_large(entries.data)
        return entries.row[found], entries.col[found], entries.data[found]
    row, column = places_where(floats, is_large).T
    return row, column, floats[row, column]
