"""The one reader of tables. It yields cells as typed, and leaves their meaning to others."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphmetric.arrays import Ints
from graphmetric.errors import InputError, TooLargeError
from graphmetric.files import rows as text_rows
from graphmetric.files import sheets
from graphmetric.files.opening import FilePath, ending, read_text
from graphmetric.text import listed, note, shown

Cells = NDArray[Any]
"""An array of Python strings."""

MAX_CELLS = 200_000_000
"""About 12 GB of strings."""


@dataclass(frozen=True)
class Table:
    """Rows of text cells, with no empty row and no space around a cell.

    Attributes:
        path: The file, for messages.
        cells: (rows, columns) strings. A missing cell is "".
        places: Each row's place in the file, from 1.
        unit: What those places count.
        names: The header, once one is recognised.
        separator: What stood between the cells, if the file is text.
        lengths: How many cells each row had, if rows can differ in that.
        text_columns: The columns that the file declares to be text.
        titles: The lines above the table, as their number and their filled cells.
        comments: The comment lines.
    """

    path: FilePath
    cells: Cells
    places: Ints
    unit: str = "line"
    names: Sequence[str] | None = None
    separator: str | None = None
    lengths: Ints | None = None
    text_columns: Collection[int] = ()
    titles: Sequence[tuple[int, list[str]]] = ()
    comments: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    def rows(self, chosen: Any) -> "Table":
        """Some of the rows."""
        lengths = None if self.lengths is None else self.lengths[chosen]
        return replace(self, cells=self.cells[chosen], places=self.places[chosen], lengths=lengths)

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
        for line, filled in self.titles:
            if may_be_data(filled):
                raise InputError(
                    f"{self.path}, line {line}: {listed(filled)} does not fill the {self.width} "
                    "columns of the rows below; complete it, or start it with '# ' if it is a title"
                )
            note("%s, line %d: skipped the title %s", self.path, line, shown(" ".join(filled)))


def read_table(
    path: FilePath, encoding: str, *, hashtags: bool = False, max_rows: int | None = None
) -> Table:
    """Read Parquet, .xlsx, or text separated by commas, semicolons, tabs, bars or whitespace.

    Args:
        path: The file.
        encoding: Its encoding, if it is text.
        hashtags: Whether a row may start with # or %, so that a comment needs a space after it.
        max_rows: Where to stop. The default is the end.
    """
    comment = text_rows.SPACED_COMMENT if hashtags else text_rows.ANY_COMMENT
    if ending(path) == ".parquet":
        frame = sheets.read_parquet(path)[:max_rows]
        _check_size(path, frame.size)
        text = [place for place, kind in enumerate(frame.dtypes) if kind.kind == "O"]
        places, names = np.arange(len(frame)) + 1, list(map(str, frame))
        return Table(path, sheets.as_text(frame), places, "row", names, text_columns=text)
    if ending(path) == ".xlsx":
        sheet = enumerate(sheets.as_text(sheets.read_sheet(path)[:max_rows]).tolist(), 1)
        uncommented = ((place, cells) for place, cells in sheet if not comment.match(cells[0]))
        return replace(_laid_out(path, uncommented), unit="row")
    content, comments = read_text(path, encoding), list[str]()
    separator = text_rows.find_separator(content, comment)
    marks = content.count(separator) if separator in text_rows.MARKS else 0
    _check_size(path, content.count("\n") + marks)
    rows = islice(text_rows.split_rows(content, separator, comment, comments, path), max_rows)
    return replace(_laid_out(path, rows), separator=separator, comments=comments)


def _laid_out(path: FilePath, rows: Iterable[text_rows.Row]) -> Table:
    """Rows of any lengths as a table, less its titles and its empty rows and columns."""
    places, counts, typed = [], [], []
    for place, cells in rows:
        places.append(place)
        counts.append(len(cells))
        typed += cells
    lengths = np.array(counts, dtype=np.int64)
    flat = np.fromiter(map(str.strip, typed), object, len(typed))
    filled = np.flatnonzero(flat != "")
    row = np.repeat(np.arange(len(lengths)), lengths)[filled]
    column, flat = filled - (np.cumsum(lengths) - lengths)[row], flat[filled]

    last = np.flatnonzero(np.diff(row, append=-1))  # each row's last filled cell
    head = last[: text_rows.LAYOUT_ROWS]
    first = _first_row((column[head] + 1).tolist(), lengths[row[head]].tolist())
    titles = [(places[title], flat[row == title].tolist()) for title in row[last[:first]]]
    kept, body = row[last[first:]], slice(last[first - 1] + 1 if first else 0, None)
    used = np.flatnonzero(np.bincount(column[body]))
    _check_size(path, len(kept) * len(used))
    table = np.full((len(kept), len(used)), "", dtype=object)
    new_row = np.repeat(np.arange(-first, len(kept)), np.diff(last, prepend=-1))
    table[new_row[body], np.searchsorted(used, column[body])] = flat[body]
    lengths = np.searchsorted(used, lengths[kept])
    return Table(path, table, np.array(places, np.int64)[kept], lengths=lengths, titles=titles)


def _first_row(reaches: list[int], lengths: list[int]) -> int:
    """The first row that has the table's width, give or take empty cells at its end.

    A row's reach is its length without those cells.
    """
    wide = [place for place, reach in enumerate(reaches) if reach > 1]
    if not wide:
        return 0
    most = Counter(lengths[place] for place in wide).most_common(1)[0][0]
    least = Counter(reaches[place] for place in wide).most_common(1)[0][0]
    return next((p for p in wide if reaches[p] <= most and lengths[p] >= least), wide[0])


def _check_size(path: FilePath, n_cells: int) -> None:
    if n_cells > MAX_CELLS:
        raise TooLargeError(
            f"{path} has {n_cells:,} cells, past the limit of {MAX_CELLS:,}: use .npy"
        )
