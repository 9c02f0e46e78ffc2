"""The one reader of text tables. It yields cells as typed, and leaves their meaning to others."""

import io
import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphmetric.arrays import Ints
from graphmetric.errors import InputError, TooLargeError
from graphmetric.files.layout import WHITESPACE, Layout, find_layout
from graphmetric.files.opening import FilePath, read_text

Cells = NDArray[Any]
"""An array of Python strings."""

MAX_CELLS = 200_000_000
ANY_COMMENT = re.compile(r"\n[ \t]*[#%][^\n]*")
SPACED_COMMENT = re.compile(r"\n[ \t]*[#%]+(?: [^\n]*)?(?![^\n])")
TRAILING_COMMENT = re.compile(r'#(?<=[ \t]#) [^\n"]*(?![^\n])')
note = logging.getLogger(__name__).warning


@dataclass(frozen=True)
class Table:
    """Rows of text cells, with no empty row and no space around a cell.

    Attributes:
        path: The file, for messages.
        cells: (rows, columns) strings. A missing cell is "".
        places: Each row's place in the file, from 1.
        unit: What those places count.
        names: The header, once one is recognised.
        separator: What stood between the cells.
        titles: The lines above the table, as their number and their cells.
        comments: The comment lines.
    """

    path: FilePath
    cells: Cells
    places: Ints
    unit: str = "line"
    names: Sequence[str] | None = None
    separator: str = ""
    titles: Sequence[tuple[int, list[str]]] = ()
    comments: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    def rows(self, chosen: Any) -> "Table":
        """Some of the rows."""
        return replace(self, cells=self.cells[chosen], places=self.places[chosen])

    def with_header(self) -> "Table":
        """The same table, with its first row as the names of the columns."""
        return replace(self.rows(slice(1, None)), names=self.cells[0].tolist())

    def column(self, name: str) -> int:
        """The column that a user means by a name, or by a number from 1."""
        if self.names is not None and name in self.names:
            return self.names.index(name)
        if str(name).isdecimal() and 1 <= int(name) <= self.width:
            return int(name) - 1
        known = listed(self.names) if self.names else f"numbered 1 to {self.width}"
        raise InputError(f"{self.path} has no column {name!r}; its columns are {known}")

    def label(self, column: int) -> str:
        """A column as messages name it."""
        name = self.names[column] if self.names else ""
        return f"column {shown(name) if name else column + 1}"

    def where(self, row: int, column: int | None = None) -> str:
        """A row or a cell as messages name it."""
        place = f"{self.path}, {self.unit} {self.places[row]}"
        return place if column is None else f"{place}, {self.label(column)}"

    def pass_titles(self, may_be_data: Callable[[list[str]], bool]) -> None:
        """Say which lines are left out as titles, or refuse one that may be a broken row."""
        for line, row in self.titles:
            filled = [cell.strip() for cell in row if cell.strip()]
            if may_be_data(filled):
                raise InputError(
                    f"{self.path}, line {line}: {listed(filled)} does not fill the {self.width} "
                    "columns of the rows below; complete it, or start it with '# ' if it is a title"
                )
            note("%s, line %d: skipped the title %s", self.path, line, shown(" ".join(filled)))


def read_table(path: FilePath, encoding: str, *, hashtags: bool = False) -> Table:
    """Read a table separated by commas, semicolons, tabs, bars or whitespace.

    Args:
        path: The file.
        encoding: Its encoding.
        hashtags: Whether a row may start with # or %, so that a comment needs a space after it.
    """
    text = "\n" + read_text(path, encoding)
    pattern = SPACED_COMMENT if hashtags else ANY_COMMENT
    comments = pattern.findall(text)
    text = pattern.sub("\n", text)[1:]  # the lines keep their numbers
    layout = find_layout(TRAILING_COMMENT.sub(lambda comment: " " * len(comment[0]), text))
    above = text.count("\n", 0, layout.start)
    text = text[layout.start :]
    if layout.separator == WHITESPACE:
        text = TRAILING_COMMENT.sub("", text)
    cells = _parse(path, text, layout, above)
    filled = cells != ""
    rows, columns = np.flatnonzero(filled.any(axis=1)), np.flatnonzero(filled.any(axis=0))
    return Table(
        path,
        cells[np.ix_(rows, columns)],
        rows + above + 1,
        separator=layout.separator,
        titles=layout.titles,
        comments=comments,
    )


def _parse(path: FilePath, text: str, layout: Layout, above: int) -> Cells:
    if (size := text.count("\n") * layout.width) > MAX_CELLS:
        raise TooLargeError(f"{path} has {size:,} cells, past the limit of {MAX_CELLS:,}: use .npy")
    # pandas takes the width from the first two lines, and only then refuses longer ones.
    mark = " " if layout.separator == WHITESPACE else layout.separator
    ruler = mark.join(map(str, range(layout.width))) + "\n"
    try:
        frame = pd.read_csv(
            io.BytesIO((2 * ruler + text).encode()),
            sep=layout.separator,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise InputError(f"{path}, {_in_plain_words(str(error), above - 2)}") from error
    typed = frame.to_numpy()[1:]
    return np.fromiter(map(str.strip, typed.flat), object, typed.size).reshape(typed.shape)


def _in_plain_words(complaint: str, shift: int) -> str:
    if found := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", complaint):
        return (
            f"line {int(found[2]) + shift}: {found[3]} cells, but the table has {found[1]} columns"
        )
    if found := re.search(r"EOF inside string starting at row (\d+)", complaint):
        return f"line {int(found[1]) + 1 + shift}: a quotation mark is never closed"
    return " ".join(complaint.split())


def shown(cell: object) -> str:
    """A cell, quoted and short enough for a one-line message."""
    text = str(cell)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(cells: Sequence[object] | Cells) -> str:
    """The first few of these cells."""
    return ", ".join(map(shown, cells[:6])) + (", ..." if len(cells) > 6 else "")
