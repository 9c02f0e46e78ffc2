"""Finding the nodes that a file names, exactly as typed: 007 is not 7."""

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
        rows = self.find(table.cells[:, columns].ravel()).reshape(-1, len(columns))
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
            remedy = "; to count from 1, pass --first-row 1" * (loosely(cell) == str(len(self)))
            return f"; the nodes have no ids but their rows, 0 to {len(self) - 1}{remedy}"
        if near := self.near(cell):
            return f"; ids must match as typed, and there is a node {shown(near)}"
        if cell.isdecimal() and not any(str(label).isdecimal() for label in self.labels):
            return "; if the node table has no id column, pass --id-column none"
        return ""
