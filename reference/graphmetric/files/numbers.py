"""Turning text cells into numbers, without ever guessing what 1,234 means."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from graphmetric.arrays import EXACT_INTEGERS, Floats
from graphmetric.data.floats import check_integers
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
OTHER_MARK = {",": ".", ".": ","}
GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[{other}]\d*)?")
    for mark, other in OTHER_MARK.items()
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
            cell = spellings[odd := numbers.index(None)]
            mixed = OTHER_MARK[decimal] in cell and is_number(cell)
            cause = f" with the decimal mark {decimal!r}; see --decimal" if mixed else advice
            table.refuse(codes == odd, [column], "{} is not a number" + cause)
        values[:, place] = np.array(numbers)[codes]
    for place in np.flatnonzero((np.abs(values) >= EXACT_INTEGERS).any(axis=0)).tolist():
        cells = table.cells[np.isfinite(values[:, place]), columns[place]]
        whole = (WHOLE.fullmatch(cell.replace(OTHER_MARK[decimal], "")) for cell in cells)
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
    cell, grouping = cell.replace("−", "-"), OTHER_MARK[decimal]
    if grouping in cell and GROUPED[grouping].fullmatch(cell):
        cell = cell.replace(grouping, "")
    with suppress(ValueError):
        return None if grouping in cell or "_" in cell else float(cell.replace(decimal, "."))
    return None


def _decimal_mark(table: Table, columns: Sequence[int]) -> str:
    """The one mark that the cells prove. Where 1,234 could be read both ways, ask."""
    cells = table.cells[:, columns]
    if table.separator != ";" and "," not in "".join(cells.flat):
        return "."
    marked = [cell for cell in cells.flat if ("," in cell or "." in cell) and is_number(cell)]
    # A cell proves its mark decimal if the mark cannot be grouping thousands there.
    proofs = {m: c for c in marked for m in ",." if m in c and not GROUPED[m].fullmatch(c)}
    if len(proofs) == 2:
        fault = "{} has a decimal comma, but " + f"{shown(proofs['.'])} has a point; use one mark"
        table.refuse(cells == proofs[","], columns, fault)
    mark = next(iter(proofs), None)
    # 1,234.5 shows its own decimal mark, but 1,234 beside 2.5 may be of either kind.
    if doubtful := [cell for cell in marked if mark is None or mark not in cell]:
        fault = "{} has a mark that could be decimal or group thousands"
        table.refuse(cells == doubtful[0], columns, f"{fault}; pass --decimal , or --decimal .")
    return mark or "."
