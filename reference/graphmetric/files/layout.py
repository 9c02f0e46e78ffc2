"""Where a table lies in a text: its separator, its width, and the titles above it."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

WHITESPACE = r"\s+"
SEPARATORS = ("\t", ";", ",", "|", WHITESPACE)
"""In order of preference: a semicolon or a tab may stand between numbers with decimal commas."""

SAMPLE_LINES = 100
FILLED_LINE = re.compile(r'[^\s,;|"][^\n]*')
QUOTED_CELL = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*+"(?![^\s,;|])')


@dataclass(frozen=True)
class Layout:
    """What the first lines of a text show.

    Attributes:
        separator: One of `SEPARATORS`.
        width: The most cells in any of those lines of the table.
        start: The offset in the text of the table's first line.
        titles: The lines above the table, as their number and their cells.
    """

    separator: str
    width: int
    start: int
    titles: list[tuple[int, list[str]]]


def find_layout(text: str) -> Layout:
    """Choose the separator that gives the most lines one width, and find the first such line."""
    sample = text[
        : max((m.end() for m in islice(FILLED_LINE.finditer(text), SAMPLE_LINES)), default=0)
    ]
    # Masking the quoted cells hides their separators and line breaks, and keeps every offset.
    masked = QUOTED_CELL.sub(lambda cell: ("x" if cell[0] != '""' else " ") * len(cell[0]), sample)
    lines = [line for line in re.finditer(r"[^\n]+", masked) if FILLED_LINE.search(line[0])]
    scores = {mark: _agreement([line[0] for line in lines], mark) for mark in SEPARATORS}
    separator = max(SEPARATORS, key=scores.__getitem__) if any(scores.values()) else WHITESPACE
    rows = [_split(line[0], separator) for line in lines]
    first = _first_row(rows)
    titles = [
        (masked.count("\n", 0, line.start()) + 1, _split(text[slice(*line.span())], separator))
        for line in lines[:first]
    ]
    width = max(map(len, rows[first:]), default=1)
    return Layout(separator, width, lines[first].start() if lines else len(text), titles)


def _split(line: str, separator: str) -> list[str]:
    return line.split(None if separator == WHITESPACE else separator)


def _agreement(lines: list[str], separator: str) -> int:
    """How many lines share the commonest width above one."""
    if separator == WHITESPACE:
        # Spaces also stand between the words of a title, and after commas.
        tabbed = [place for place, line in enumerate(lines) if "\t" in line]
        first = tabbed[0] if 2 * len(tabbed) > len(lines) else 0
        lines = [line for line in lines[first:] if not re.search("[,;|]", line)]
    widths = Counter(len(_split(line, separator)) for line in lines)
    return max((count for width, count in widths.items() if width > 1), default=0)


def _first_row(rows: list[list[str]]) -> int:
    """The first row that has the table's width, give or take empty cells at its end."""
    filled = [max((c + 1 for c, cell in enumerate(row) if cell.strip()), default=0) for row in rows]
    wide = [place for place, count in enumerate(filled) if count > 1]
    if not wide:
        return 0
    most = Counter(len(rows[place]) for place in wide).most_common(1)[0][0]
    least = Counter(filled[place] for place in wide).most_common(1)[0][0]
    fitting = (place for place in wide if filled[place] <= most and len(rows[place]) >= least)
    return next(fitting, wide[0])
