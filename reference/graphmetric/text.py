"""Users' text: how it is compared, how messages quote it, and how it is printed."""

import io
import logging
import math
import numbers
import re
import sys
import unicodedata
from typing import Any

note = logging.getLogger("graphmetric").warning
"""Tell the user what was skipped, merged or left out."""

SHOWN_CHARACTERS, SHOWN_CELLS = 60, 6
"""So that a message stays on a line or two."""


def shown(cell: object) -> str:
    """A cell as text, quoted and short enough for a message."""
    text = str(cell)
    return repr(text if len(text) <= SHOWN_CHARACTERS else text[: SHOWN_CHARACTERS - 3] + "...")


def listed(cells: Any) -> str:
    """The first few of these cells."""
    return ", ".join(map(shown, cells[:SHOWN_CELLS])) + ", ..." * (len(cells) > SHOWN_CELLS)


def counted(count: int, noun: str) -> str:
    """Such as "1 edge" or "1,200 classes"."""
    plural = noun + ("es" if noun.endswith("s") else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def finite_or_none(number: float | None) -> float | None:
    """A number for JSON, which has neither infinity nor NaN."""
    return number if number is not None and math.isfinite(number) else None


def as_label(cell: Any) -> str:
    """A category or an id as text. 3 and 3.0 are one, as an empty cell turns 3 into 3.0."""
    is_float = isinstance(cell, numbers.Real) and not isinstance(cell, numbers.Integral)
    return str(int(cell) if is_float and float(cell).is_integer() else cell)


def composed(text: str) -> str:
    """One of the two ways to store an accent, which look the same and are typed the same."""
    return unicodedata.normalize("NFC", text)


def loosely(text: str) -> str:
    """What is left of a name without its case, leading zeros, or a final point or .0."""
    return re.sub(r"^0+(?=\d)|\.0*$", "", unicodedata.normalize("NFKC", text).casefold())


def print_any_character() -> None:
    """Write UTF-8 to files and pipes, as our readers expect. A terminal gets what it can show."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
