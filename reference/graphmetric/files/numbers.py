"""Turning text cells into numbers, without ever guessing what 1,234 means."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from graphmetric.arrays import Floats
from graphmetric.data.floats import EXACT_INTEGERS, check_integers
from graphmetric.errors import InputError
from graphmetric.files.tables import Cells, Table
from graphmetric.text import shown

SAMPLE_ROWS = 1000
"""Enough rows to tell what a column holds, and few enough to cost nothing."""

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "?", "."})
WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(MISSING, np.nan)
# Wider than what can be read, so that "12%" or "1 200" is refused and not taken for a category.
NUMBER_LIKE = re.compile(
    r"[-+−($€£'\s]*+(?:[.,]?\d[\d.,'’\s]*+(?:e[-+−]?\d+)?|inf|infinity)[-%$€£)\s]*|true|false", re.I
)
WHOLE = re.compile(r"([-+]?\d{1,308})([.,]0*)?")
GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[{other}]\d*)?")
    for mark, other in (",.", ".,")
}
"""Numbers in which this mark may be grouping thousands."""


def is_number(cell: str) -> bool:
    """Whether a cell is meant as a number, readable or not."""
    return NUMBER_LIKE.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor a mark for a missing one."""
    return not is_number(cell) and cell.lower() not in MISSING


def holds_numbers(column: Cells) -> bool:
    """Whether a column opens with many numbers, or holds at least as many numbers as words."""
    if _plain(column[:SAMPLE_ROWS]) is not None:
        return True
    counts = pd.Series(column, dtype=object).value_counts(sort=False).items()
    return sum(n * (is_number(cell) - is_word(cell)) for cell, n in counts) >= 0


def to_numbers(
    table: Table, columns: Sequence[int], decimal: str | None, advice: str = ""
) -> Floats:
    """These columns as floats, each the nearest to what was typed. A missing cell becomes NaN."""
    decimal = decimal or _decimal_mark(table, columns)
    values = np.empty((len(table), len(columns)))
    for place, column in enumerate(columns):
        cells = table.cells[:, column]
        if decimal == "." and (plain := _plain(cells)) is not None:
            values[:, place] = plain
            continue
        codes, spellings = pd.factorize(cells)
        numbers = [_number(cell, decimal) for cell in spellings]
        if None in numbers:
            row = int(np.argmax(codes == numbers.index(None)))
            mixed = ("," if decimal == "." else ".") in cells[row] and is_number(cells[row])
            cause = f" with the decimal mark {decimal!r}; see --decimal" if mixed else advice
            raise InputError(
                f"{table.where(row, column)}: {shown(cells[row])} is not a number{cause}"
            )
        values[:, place] = np.array(numbers)[codes]
    for place in np.flatnonzero((np.abs(values) >= EXACT_INTEGERS).any(axis=0)).tolist():
        cells = table.cells[np.isfinite(values[:, place]), columns[place]]
        whole = (
            WHOLE.fullmatch(cell.replace("," if decimal == "." else ".", "")) for cell in cells
        )
        where = f"{table.path}, {table.label(columns[place])}"
        check_integers([int(digits[1]) for digits in whole if digits], where)
    return values


def _plain(column: Cells) -> Floats | None:
    """The fast way, for a column that Python reads as it stands."""
    with suppress(ValueError):
        values = column.astype(np.float64)
        return None if "_" in "".join(column) else values  # float("1_2") is 12
    return None


def _number(cell: str, decimal: str) -> float | None:
    if cell.lower() in WORDS:
        return WORDS[cell.lower()]
    cell, grouping = cell.replace("−", "-"), "," if decimal == "." else "."
    if grouping in cell and GROUPED[grouping].fullmatch(cell):
        cell = cell.replace(grouping, "")
    with suppress(ValueError):
        return None if grouping in cell or "_" in cell else float(cell.replace(decimal, "."))
    return None


def _decimal_mark(table: Table, columns: Sequence[int]) -> str:
    """The one mark that the cells prove. Where 1,234 could be read both ways, ask."""
    commas = _numbers_with(",", table, columns)
    if not commas and table.separator != ";":
        return "."
    marked = {",": commas, ".": _numbers_with(".", table, columns)}
    # A cell proves its mark decimal if the mark cannot be grouping thousands there.
    proofs = {mark: [c for c in marked[mark] if not GROUPED[mark].fullmatch(c)] for mark in ",."}
    for mark, other in (",.", ".,"):
        # 1,234.5 shows its own decimal mark, but 1,234 beside 2.5 may be of either kind.
        settled = not proofs[other] and all(mark in cell for cell in marked[other])
        if settled and (proofs[mark] or not marked[mark]):
            return mark if marked[mark] else "."
    if proofs[","] and proofs["."]:
        cell = proofs[","][0]
        fault = f"has a decimal comma, but {shown(proofs['.'][0])} has a point; use one mark"
    else:
        cell = marked["." if proofs[","] or not commas else ","][0]
        fault = (
            "has a mark that could be decimal or group thousands; pass --decimal , or --decimal ."
        )
    row, place = np.argwhere(table.cells[:, columns] == cell)[0]
    raise InputError(f"{table.where(row, columns[place])}: {shown(cell)} {fault}")


def _numbers_with(mark: str, table: Table, columns: Sequence[int]) -> list[str]:
    marked = (table.cells[:, c] for c in columns if mark in "".join(table.cells[:, c]))
    return [cell for cells in marked for cell in cells if mark in cell and is_number(cell)]
