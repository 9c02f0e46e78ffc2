"""The one reader of tables. It yields cells as typed, and leaves their meaning to others."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphmetric.arrays import Ints
from graphmetric.errors import InputError
from graphmetric.files import graphml
from graphmetric.files.opening import FilePath, check_size, ending, read_text, reading
from graphmetric.files.rows import LAYOUT_ROWS, Row, find_separator, split_rows
from graphmetric.text import as_label, counted, listed, note, shown

Cells = NDArray[Any]
"""An array of Python strings."""

MAX_CELLS = 200_000_000
"""About 12 GB of strings."""

ANY_COMMENT = re.compile(r"[ \t]*[#%]")
SPACED_COMMENT = re.compile(r"[ \t]*[#%]+( |$)")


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
        titles: The lines above the table, as their number and their cells.
    """

    path: FilePath
    cells: Cells
    places: Ints
    unit: str = "line"
    names: Sequence[str] | None = None
    separator: str | None = None
    titles: Sequence[Row] = ()

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    def with_header(self) -> "Table":
        """The same table, with its first row as the names of the columns."""
        names = self.cells[0].tolist()
        return replace(self, cells=self.cells[1:], places=self.places[1:], names=names)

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

    def refuse(self, faulty: Any, columns: Sequence[int], fault: str) -> None:
        """Refuse the first cell that the mask `faulty` marks in these columns, if there is one."""
        if np.any(faulty):
            row, place = divmod(int(np.argmax(faulty)), len(columns))
            cell = self.cells[row, columns[place]]
            raise InputError(f"{self.where(row, columns[place])}: {fault.format(shown(cell))}")

    def unclear_header(self, kind: str) -> InputError:
        """The error for a first row of nodes or edges that could be either."""
        return InputError(
            f"{self.where(0)}: {listed(self.cells[0])} could be a header or data; "
            f"pass --{kind}-header or --no-{kind}-header"
        )

    def skip_titles(self, may_be_data: Callable[[list[str]], bool]) -> None:
        """Say which lines are left out as titles, or refuse one that may be a broken row."""
        for line, cells in self.titles:
            if may_be_data(filled := [cell.strip() for cell in cells if cell.strip()]):
                raise InputError(
                    f"{self.path}, line {line}: {listed(filled)} does not fill the {self.width} "
                    "columns of the rows below; complete it, or start it with '# ' if it is a title"
                )
            note("%s, line %d: skipped the title %s", self.path, line, shown(" ".join(filled)))


def read_table(
    path: FilePath, encoding: str, kind: str, *, hashtags: bool = False, max_rows: int | None = None
) -> Table:
    """Read Parquet, .xlsx, GraphML, or text with any of the usual separators.

    Args:
        path: The file.
        encoding: Its encoding, if it is text.
        kind: What a row is: "node", "edge" or "row". Those of nodes must have one length.
        hashtags: Whether a row may start with # or %. A comment is then one cell, or has a space.
        max_rows: Where to stop. The default is the end.
    """
    if ending(path) in graphml.ENDINGS:
        table = _laid_out(path, enumerate(graphml.read_elements(path, kind)), kind)
        return replace(table, unit=kind).with_header()
    if ending(path) == ".parquet":
        table = _laid_out(path, islice(enumerate(_parquet_rows(path)), max_rows), kind)
        return replace(table, unit="record").with_header()
    comment = SPACED_COMMENT if hashtags else ANY_COMMENT
    rows: Iterator[Row]
    if ending(path) == ".xlsx":
        sheet = enumerate(_sheet_rows(path), 1)
        rows, separator = (row for row in sheet if not comment.match(row[1][0])), None
    else:
        text = read_text(path, encoding)
        separator = find_separator(text, comment)
        n_cells = text.count("\n") + text.count(separator) * (separator != " ")
        check_size(path, n_cells, MAX_CELLS, "cells")
        rows = split_rows(text, separator, comment, path)
    rows = (row for row in rows if "".join(row[1]).strip())
    if hashtags:
        rows = (row for row in rows if any(row[1][1:]) or not ANY_COMMENT.match(row[1][0]))
    head = list(islice(rows, LAYOUT_ROWS))
    first = _first_row([cells for _, cells in head])
    table = _laid_out(path, islice(chain(head[first:], rows), max_rows), kind)
    unit = "line" if separator else "row"
    return replace(table, unit=unit, separator=separator, titles=head[:first])


def _sheet_rows(path: FilePath) -> list[list[str]]:
    with reading(path, "a workbook", needs="openpyxl"), open(path, "rb") as file:
        sheets = pd.read_excel(
            file, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    if len(filled := [name for name, sheet in sheets.items() if not sheet.empty]) > 1:
        raise InputError(f"{path} has the sheets {listed(filled)}: save each as a file of its own")
    return [list(map(as_label, row)) for name in filled for row in sheets[name].to_numpy()]


def _parquet_rows(path: FilePath) -> Iterator[list[str]]:
    """The header and the rows as a text file would hold them, with any index first."""
    with reading(path, "Parquet", needs="pyarrow"), open(path, "rb") as file:
        frame = pd.read_parquet(file)
    check_size(path, frame.size, MAX_CELLS, "cells")
    if not frame.index.identical(pd.RangeIndex(len(frame))):
        names = ["" if name is None else name for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    for name, cells in frame.items():
        if cells.dtype == object and not all(map(pd.api.types.is_scalar, cells)):
            raise InputError(f"{path}: column {name!r} holds lists; give each entry a column")
    rows = chain([frame.columns], frame.astype(object).to_numpy(na_value=""))
    return (list(map(as_label, row)) for row in rows)


def _first_row(rows: list[list[str]]) -> int:
    """The first row that has the usual length, give or take empty cells at its end."""
    ends = [max(place for place, cell in enumerate(row, 1) if cell.strip()) for row in rows]
    if not (wide := [place for place, end in enumerate(ends) if end > 1]):
        return 0
    most, least = mode(len(rows[place]) for place in wide), mode(ends[place] for place in wide)
    return next((p for p in wide if ends[p] <= most and len(rows[p]) >= least), wide[0])


def _laid_out(path: FilePath, rows: Iterator[Row], kind: str) -> Table:
    """These rows as a table, less its empty columns."""
    places, lengths, typed = [], [], []
    for place, row in rows:
        places.append(place)
        lengths.append(len(row))
        typed += row
    check_size(path, len(lengths) * max(lengths, default=0), MAX_CELLS, "cells")
    given = np.arange(max(lengths, default=0)) < np.array(lengths)[:, None]
    cells = np.full(given.shape, "", dtype=object)
    cells[given] = np.fromiter(map(str.strip, typed), object, len(typed))
    used = (cells != "").any(axis=0)
    # Nothing says which cell of a short row is missing, so the others may have slid along.
    if kind == "node" and not given[:, used].all():
        counts = given[:, used].sum(axis=1)
        odd = np.argmax(counts != (width := mode(counts)))
        raise InputError(
            f"{path}, line {places[odd]}: {counted(counts[odd], 'cell')}, but the table has "
            f"{width} columns; give each row that many, or start a remark with '# '"
        )
    return Table(path, cells[:, used], np.array(places, dtype=np.int64))
