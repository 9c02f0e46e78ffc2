"""Finding nodes by their ids, exactly as typed: 007 is not 7."""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd

from graphmetric.arrays import Ints
from graphmetric.errors import InputError
from graphmetric.files.tables import Cells, Table, shown
from graphmetric.files.writing import unguarded


class NodeIds:
    """The ids of a graph's nodes as text, in row order."""

    def __init__(self, ids: Sequence[Hashable]) -> None:
        self.ids = ids
        self.are_rows = isinstance(ids, range | pd.RangeIndex)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def texts(self) -> pd.Index:
        return pd.Index([str(name) for name in self.ids], dtype=object)

    def find(self, cells: Cells) -> Ints:
        """The row of each id, or −1."""
        flat = cells.ravel()
        rows = self.texts.get_indexer(pd.Index(flat, dtype=object))
        if len(unknown := np.flatnonzero(rows < 0)):
            codes, spellings = pd.factorize(flat[unknown])
            rows[unknown] = np.array([self._respelled(cell) for cell in spellings])[codes]
        return rows.astype(np.int64).reshape(cells.shape)

    def resolve(self, table: Table, columns: Sequence[int]) -> Ints:
        """The row of each id in these columns. An unknown one is an error."""
        rows = self.find(table.cells[:, columns])
        if (rows < 0).any():
            row, end = np.argwhere(rows < 0)[0]
            cell = table.cells[row, columns[end]]
            if not cell:
                raise InputError(f"{table.where(row, columns[end])}: a node id is missing")
            raise InputError(f"{table.where(row)}: unknown node id {shown(cell)}{self._hint(cell)}")
        return rows

    def near(self, cell: str) -> str | None:
        """An id that the user may have meant."""
        wanted = loosely(cell)
        return next((text for text in self.texts if loosely(text) == wanted), None)

    def _respelled(self, cell: str) -> int:
        """The row of an id that a program, and not the user, wrote in another way."""
        if not self.are_rows:
            return self._places.get(composed(unguarded(cell)), -1)
        with suppress(ValueError):
            if (row := float(cell)).is_integer() and 0 <= row < len(self):
                return int(row)  # np.savetxt writes row 3 as 3.000000000000000000e+00
        return -1

    @cached_property
    def _places(self) -> dict[str, int]:
        return {composed(text): row for row, text in enumerate(self.texts)}

    def _hint(self, cell: str) -> str:
        if self.are_rows:
            return f"; the nodes have no ids but their rows, 0 to {len(self) - 1}"
        if near := self.near(cell):
            return f"; ids must match as typed, and there is a node {shown(near)}"
        if cell.isdecimal() and not any(map(str.isdecimal, self.texts)):
            return "; if the node table has no id column, pass --id-column none"
        return ""


def composed(text: str) -> str:
    """One of the two ways to store an accent, which look the same and are typed the same."""
    return unicodedata.normalize("NFC", text)


def loosely(text: str) -> str:
    """What is left of a name without its case, leading zeros, or a final point or .0."""
    return re.sub(r"^0+(?=\d)|\.0*$", "", unicodedata.normalize("NFKC", text).casefold())
