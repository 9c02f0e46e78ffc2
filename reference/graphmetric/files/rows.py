"""Splitting text into rows of cells. Quotes come first: a comment starts only between rows."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from graphmetric.errors import InputError
from graphmetric.files.opening import FilePath

Row = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

SPACE, ANY_SPACE = " ", ""
"""Runs of spaces, between cells that may be quoted; and runs of spaces or tabs, with no quoting."""

MARKS = ("\t", ";", ",", "|")
"""In order of preference: a semicolon or a tab may stand between numbers with decimal commas."""

LAYOUT_ROWS = 100
"""The rows that decide the separator and the width: far more than any title has."""

ANY_COMMENT = re.compile(r"[ \t]*[#%]")
SPACED_COMMENT = re.compile(r"[ \t]*[#%]+( |$)")


def split_rows(
    text: str, separator: str, comment: re.Pattern[str], comments: list[str], path: FilePath | None
) -> Iterator[Row]:
    """The rows of a text. Lines that match `comment` are added to `comments` instead.

    An open quotation mark is an error in the file `path`. With no path, the text is only a sample.
    """
    lines: list[str] = []  # of the row that is being read
    start, ended, has_comments = 0, False, "#" in text or "%" in text

    def uncommented() -> Iterator[str]:
        nonlocal start, ended
        for number, line in enumerate(io.StringIO(text), 1):
            if has_comments and not lines and comment.match(line):
                comments.append(line)
                continue
            start = start if lines else number
            lines.append(line)
            yield line
        ended = True

    reader: Iterator[list[str]] = map(str.split, uncommented())
    if separator != ANY_SPACE:
        reader = csv.reader(uncommented(), delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):  # a cell past the length limit, which leaves its row in `lines`
        for cells in reader:
            # An open cell runs to the end, or to the mark that should open a later one.
            if path and (ended or (len(lines) > 1 and "".join(lines).count('"') % 2)):
                break
            lines.clear()
            yield start, cells if separator in MARKS else _before_comment(cells)
    if path and lines:
        raise InputError(
            f"{path}, line {start}: a quotation mark is never closed, or a cell has more than "
            f"{csv.field_size_limit():,} characters"
        )


def find_separator(text: str, comment: re.Pattern[str]) -> str:
    """The separator that gives the most rows one width above 1."""
    spaces = (SPACE, ANY_SPACE) if '"' in text else (ANY_SPACE,)
    head = text[: max((line.end() for line in _first_lines(text, comment)), default=0)]
    scores = {mark: _agreement(head, mark, comment) for mark in (*MARKS, *spaces)}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else spaces[0]


def _first_lines(text: str, comment: re.Pattern[str]) -> Iterator[re.Match[str]]:
    filled = (line for line in re.finditer(r".+", text) if line[0].strip(' \t,;|"'))
    return islice((line for line in filled if not comment.match(line[0])), LAYOUT_ROWS)


def _agreement(head: str, separator: str, comment: re.Pattern[str]) -> float:
    rows = [
        row for row in split_rows(head, separator, comment, [], None) if "".join(row[1]).strip()
    ]
    if separator in MARKS:
        rows = [(line, cells) for line, cells in rows if " # " not in cells[0]]
    else:
        # Spaces also stand between the words of a title, and after commas.
        lines = head.split("\n")
        tabbed = [line for line, _ in rows if "\t" in lines[line - 1]]
        first = tabbed[0] if 2 * len(tabbed) > len(rows) else 0
        rows = [row for row in rows if row[0] >= first and not _has_mark(lines[row[0] - 1])]
    widths: dict[int, float] = defaultdict(float)
    for _, cells in rows:
        # A quotation mark that is left over suggests that this separator cuts quoted cells.
        quotes = [cell.count('"') for cell in cells]
        cut = any(quotes) if separator == ANY_SPACE else any(count % 2 for count in quotes)
        widths[len(cells)] += 0.5 if cut else 1
    return max((count for width, count in widths.items() if width > 1), default=0)


def _has_mark(line: str) -> bool:
    """Whether a comma, semicolon or bar stands outside quotes and before any comment."""
    return re.match(r'(?:"[^"]*"|(?! # )[^,;|"])*+[,;|]', line) is not None


def _before_comment(cells: list[str]) -> list[str]:
    """A row between spaces ends at a lone #, and spaces after its last cell make no cell."""
    if "#" in cells and 0 < (place := cells.index("#")) < len(cells) - 1:
        return cells[:place]
    return cells[:-1] if cells and not cells[-1] else cells
