"""Finding nodes by their ids, exactly as typed: 007 is not 7."""

import re
import unicodedata
from collections.abc import Hashable, Sequence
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
            rows[unknown] = self.texts.get_indexer([unguarded(cell) for cell in flat[unknown]])
        return rows.astype(np.int64).reshape(cells.shape)

    def resolve(self, table: Table, columns: Sequence[int]) -> Ints:
        """The row of each id in these columns. An unknown one is an error."""
        rows = self.find(table.cells[:, columns])
        if (rows < 0).any():
            row, end = np.argwhere(rows < 0)[0]
            cell = table.cells[row, columns[end]]
            if not cell:
                raise InputError(f"{table.where(row, columns[end])}: a node id is missing")
            near = self.near(cell)
            hint = f"; ids must match as typed, and there is a node {near!a}" if near else ""
            raise InputError(f"{table.where(row)}: unknown node id {shown(cell)}{hint}")
        return rows

    def near(self, cell: str) -> str | None:
        """An id that differs only in case, accents' encoding, leading zeros or a final .0."""
        wanted = _loose(cell)
        return next((text for text in self.texts if _loose(text) == wanted), None)


def _loose(text: str) -> str:
    return re.sub(r"^0+(?=\d)|\.0+$", "", unicodedata.normalize("NFKC", text).casefold())
