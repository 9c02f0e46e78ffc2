"""Finding the nodes that a file names, exactly as typed: 007 is not 7."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from graphmetric.arrays import Ints
from graphmetric.data.ids import NodeIds
from graphmetric.errors import InputError
from graphmetric.files.tables import Table
from graphmetric.files.writing import unguarded
from graphmetric.text import as_label, loosely, shown


class TypedIds(NodeIds):
    """Node ids that are also found as programs spell them, with errors that name the line."""

    def resolve(self, table: Table, columns: Sequence[int]) -> Ints:
        """The row of each id in these columns. An unknown one is an error."""
        cells = table.cells[:, columns]
        rows = self.find(cells.ravel()).reshape(cells.shape)
        if (rows < 0).any():
            table.refuse(cells == "", columns, "a node id is missing")
            place, cell = table.where(np.argwhere(rows < 0)[0, 0]), cells[rows < 0][0]
            raise InputError(f"{place}: unknown node id {shown(cell)}{self._hint(cell)}")
        return rows

    def near(self, cell: str) -> str | None:
        """An id that the user may have meant."""
        wanted = loosely(cell)
        return next((text for text in map(str, self.labels) if loosely(text) == wanted), None)

    def _row_of_text(self, text: str) -> int:
        if self.are_numbers and not text.isdecimal():
            with suppress(ValueError):  # np.savetxt writes row 3 as 3.000000000000000000e+00
                text = as_label(float(text))
        return super()._row_of_text(unguarded(text))

    def _two_readings(self, name: str) -> str:
        return (
            f"{name}: its numbers could be node ids or rows from 0, which differ; "
            "save ids as text, with edges.astype(str), or pass --first-row 0 for rows"
        )

    def _not_an_id(self) -> str:
        return "which is neither an id nor a row; if the rows count from 1, pass --first-row 1"

    def _hint(self, cell: str) -> str:
        if self.are_absent:
            return f"; the nodes have no ids but their rows, 0 to {len(self) - 1}; see --first-row"
        if near := self.near(cell):
            return f"; ids must match as typed, and there is a node {shown(near)}"
        if cell.isdecimal() and not any(str(label).isdecimal() for label in self.labels):
            return "; if the node table has no id column, pass --id-column none"
        return ""


def id_pattern(cell: str) -> str:
    """What ids of one kind share: n12 and n7 are n9, and Zoë and Al are capitalised words."""
    if re.search(r"\d", cell):
        return re.sub(r"\d+", "9", cell)
    return cell and ("A" if cell.isupper() else "a" if cell.islower() else "Aa")
