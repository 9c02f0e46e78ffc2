"""Recognising the columns that hold ids or row numbers, by their names and their cells."""

import re
from collections.abc import Sequence
from typing import Any

from graphmetric.text import as_label

ROW_NUMBERS_NAME = re.compile(r"|unnamed: \d+|index|level_0|\.\.\.1", re.I)
"""What pandas and R call the row numbers that they export."""

ID_NAME = re.compile(r"(?i:(.*[ _.-])?id|label)|.*[a-z]I[dD]")
"""Such as id, user_id or paperId, and Gephi's Label."""

MIN_COUNTED_ROWS = 6
"""In a shorter table, a true feature often holds consecutive numbers by chance."""


def whole_number(cell: Any) -> int | None:
    """The whole number that a cell holds, as a number or as digits."""
    text = as_label(cell)
    return int(text) if re.fullmatch(r"-?[0-9]{1,30}", text) else None


def is_count(cells: Any) -> bool:
    """Whether these are consecutive whole numbers in any order, as when rows are numbered."""
    seen: set[int] = set()
    for number in map(whole_number, cells):
        if number is None or number in seen:
            return False
        seen.add(number)
    return bool(seen) and max(seen) - min(seen) + 1 == len(seen)


def could_number_rows(cells: Any) -> bool:
    """Whether a column is such a count, and too long to be one by chance."""
    return len(cells) >= MIN_COUNTED_ROWS and is_count(cells)


def is_shuffled_count(cells: Any) -> bool:
    """Whether these number the rows from 0 or 1, but not in the rows' order."""
    if not is_count(cells):
        return False
    order = [whole_number(cell) or 0 for cell in cells]
    return min(order) in (0, 1) and order != sorted(order)


def is_fraction(cell: Any) -> bool:
    """Whether a cell is written as a measurement is: with a decimal mark or an exponent."""
    return (
        re.fullmatch(r"[-+]?(\d*[.,]\d+(e[-+]?\d+)?|\d+e[-+]\d+)", as_label(cell), re.I) is not None
    )


def is_id_column(name: str, cells: Any) -> bool:
    """Whether a column only identifies the rows: it is named so, and no two cells are alike."""
    if not (ID_NAME.fullmatch(name) or ROW_NUMBERS_NAME.fullmatch(name)):
        return False
    # Tables that were exported and then joined repeat their row numbers.
    joined = (not name or name.lower().startswith("unnamed")) and None not in map(
        whole_number, cells
    )
    distinct = len(set(map(str, cells))) == len(cells)
    return joined or (distinct and not any(map(is_fraction, cells)))


def columns_by_role(names: Sequence[str], roles: Sequence[str]) -> list[int] | None:
    """The column for each of these patterns, if just one is named like each."""
    found = [columns_named_like(names, role) for role in roles]
    return [columns[0] for columns in found] if all(len(c) == 1 for c in found) else None


def columns_named_like(names: Sequence[str], role: str) -> list[int]:
    """The columns whose name is this pattern, perhaps followed by "node" or "id"."""
    pattern = re.compile(f"({role})([ _.]?(node|id))*", re.I)
    return [column for column, name in enumerate(names) if pattern.fullmatch(name)]
