"""Splitting text into rows of cells. Quotes come first: a comment starts only between rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from graphmetric.errors import InputError
from graphmetric.files.opening import FilePath

Row = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

MARKS = "\t;,|"
"""In order of preference: a semicolon or a tab may stand between numbers with decimal commas."""

LAYOUT_ROWS = 100
"""The rows that decide the separator and the width: far more than any title has."""

QUOTED = r'(?<![^\s,;|])"(?:[^"]|"")*+"'


def find_separator(text: str, comment: re.Pattern[str]) -> str:
    """The mark that most rows hold equally often; or a space, if whitespace does better."""
    rows = re.finditer(rf"(?m)^(?!{comment.pattern})(?:{QUOTED}|.)++", text)
    unquoted = (re.sub(f"{QUOTED}| # .*", "x", row[0]) for row in rows)
    lines = list(islice((line for line in unquoted if line.strip(MARKS + " ")), LAYOUT_ROWS))
    votes = {mark: _agreement(line.count(mark) for line in lines) for mark in MARKS}
    # Spaces also stand after commas, and between the words of a title above the first tab.
    start = next((k for k, line in enumerate(lines[: (len(lines) + 1) // 2]) if "\t" in line), 0)
    spaced = (line for line in lines[start:] if set(line).isdisjoint(";,|"))
    votes[" "] = _agreement(len(line.split()) - 1 for line in spaced)
    return max(votes, key=votes.__getitem__)


def split_rows(
    text: str, separator: str, comment: re.Pattern[str], path: FilePath
) -> Iterator[Row]:
    """The rows of a text, less the lines that match `comment`. `path` is for messages."""
    lines: list[str] = []  # of the row that is being read
    start, ended = 0, False

    def uncommented() -> Iterator[str]:
        nonlocal start, ended
        for number, line in enumerate(io.StringIO(text), 1):
            if lines or not comment.match(line):
                start = start if lines else number
                lines.append(line)
                yield line
        ended = True

    reader: Iterator[list[str]] = map(str.split, uncommented())
    if separator != " " or '"' in text:
        reader = csv.reader(uncommented(), delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):  # a cell past the length limit, which leaves its row in `lines`
        for cells in reader:
            # An open cell runs to the end, or to the mark that should open a later one.
            if ended or (len(lines) > 1 and "".join(lines).count('"') % 2):
                break
            lines.clear()
            yield start, _before_comment(cells) if separator == " " else cells
    if lines:
        raise InputError(
            f"{path}, line {start}: a quotation mark is never closed, or a cell has more than "
            f"{csv.field_size_limit():,} characters"
        )


def _agreement(counts: Iterable[int]) -> int:
    """How often the most common count above 0 occurs."""
    return max(Counter(filter(None, counts)).values(), default=0)


def _before_comment(cells: list[str]) -> list[str]:
    """A row between spaces ends at a lone #, and spaces after its last cell make no cell."""
    if "#" in cells and 0 < (place := cells.index("#")) < len(cells) - 1:
        return cells[:place]
    return cells[:-1] if cells and not cells[-1] else cells
