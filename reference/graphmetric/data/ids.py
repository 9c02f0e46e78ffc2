"""Finding nodes by label. Where a label can be read in two ways that differ, it is refused.

pandas is imported only once there are labels to look up, so that plain arrays never pay for it.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from graphmetric.arrays import Ints
from graphmetric.data.id_columns import is_shuffled_count
from graphmetric.errors import InputError
from graphmetric.text import as_label, composed

BY_POSITION = "to go by position, pass the features as an array or reset their index"


@dataclass(frozen=True, eq=False)
class NodeIds:
    """The ids of a table's rows, and the rules for finding a node among them.

    Attributes:
        labels: A distinct label for each row. A `range` says that the table carries none.
        numbers: What a whole number in a list of nodes means. "either" takes the reading that fits.
        columns: The columns that could be the ids instead, by name.
        repeating: A DataFrame's index that was given up as ids, because its numbers repeat.
    """

    labels: Any
    numbers: Literal["rows", "ids", "either"] = "either"
    columns: Mapping[str, Any] = field(default_factory=dict)
    repeating: Any = None

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def index(self) -> Any:
        """The labels as a pandas index."""
        return as_index(self.labels)

    @property
    def are_absent(self) -> bool:
        return isinstance(self.labels, range)

    @cached_property
    def are_rows(self) -> bool:
        """Whether the ids are the row numbers, as they are for an array or a fresh DataFrame."""
        return self.are_absent or (
            self.are_numbers and np.array_equal(self.index, range(len(self)))
        )

    @property
    def are_numbers(self) -> bool:
        return self.index.dtype.kind in "iuf"

    def quoted(self, row: int) -> str:
        """A row's id as messages show it."""
        return _at(self.index, row)

    def find(self, labels: Any) -> Ints:
        """The row of each id, or −1. The number 7 is the text "7", but "007" is neither."""
        wanted = as_index(labels)
        rows = self.index.get_indexer(wanted).astype(np.int64)
        are_integers = wanted.dtype.kind in "iu" and self.index.dtype.kind in "iu"
        if not are_integers and len(unknown := np.flatnonzero(rows < 0)):
            codes, spellings = wanted[unknown].factorize(use_na_sentinel=False)
            rows[unknown] = np.array([self._row_of_text(as_label(s)) for s in spellings])[codes]
        return rows

    def rows(self, nodes: Any, name: str, *, per_row: int = 1) -> Ints:
        """The rows of a user's list of nodes, each of which is an id or a row number.

        Args:
            nodes: The list.
            name: What messages call it.
            per_row: How many nodes make one row of the user's list: 2 for pairs.
        """
        wanted = as_index(nodes)
        are_numbers = wanted.dtype.kind in "iuf"
        readings = []
        if are_numbers and (self.numbers != "ids" or self.are_rows):
            values = wanted.to_numpy(dtype=np.float64, na_value=np.nan)
            known = (values >= 0) & (values < len(self)) & (values == np.floor(values))
            readings.append(np.where(known, values, -1).astype(np.int64))
        if not are_numbers or not (self.numbers == "rows" or self.are_rows):
            readings.append(self.find(wanted))
        fitting = [rows for rows in readings if (rows >= 0).all()]
        if len(fitting) == 2 and not np.array_equal(fitting[0], fitting[1]):
            raise InputError(self._two_readings(name))
        self.check_columns(wanted, fitting[0] if fitting else None, name)
        if fitting:
            return fitting[0]
        place = int(np.argmin(max(readings, key=lambda rows: (rows >= 0).sum()) >= 0))
        by_row = are_numbers and (self.numbers == "rows" or self.are_rows)
        fault = f"but the nodes are 0 to {len(self) - 1}" if by_row else self._not_an_id()
        node = _at(wanted, place)
        raise InputError(f"row {place // per_row} of {name} names node {node}, {fault}")

    def match(self, labels: Any, name: str, *, or_in_order: bool = False) -> Ints:
        """The rows of the nodes of a graph or a matrix that labels them itself.

        With `or_in_order`, a table that has no ids of its own follows the order of the labels.
        """
        wanted = as_index(labels)
        rows, by_label = self.find(wanted), not self.are_absent
        if (rows < 0).any() and not self.are_numbers and wanted.dtype.kind in "iu":
            rows, by_label = NodeIds(range(len(self))).find(wanted), False
        fits, complete = bool((rows >= 0).all()), len(wanted) == len(self)
        self.check_columns(wanted, rows if fits else None, name)
        in_order_fits = complete and (not by_label if fits else or_in_order and self.are_rows)
        if in_order_fits and is_shuffled_count(wanted):
            raise InputError(
                f"{name} has its nodes in the order {_at(wanted, 0)}, {_at(wanted, 1)}, ..., and "
                "the features' rows could follow that order or the nodes' numbers: pass the "
                "features as a DataFrame whose index says which node each row is"
            )
        if fits:
            return rows
        if or_in_order and self.are_rows:
            if not complete:
                raise InputError(f"{name} has {len(wanted)} nodes, the features {len(self)} rows")
            return np.arange(len(self))
        unknown = _at(wanted, int(np.argmax(self.find(wanted) < 0)))
        raise InputError(f"{name} has node {unknown}, {self._not_an_id()}")

    def require_plain_order(self, name: str) -> None:
        """Refuse a graph or matrix with no labels, if its row k could as well be the id k."""
        orders = {} if self.numbers == "rows" or self.are_absent else {"index": self.labels}
        orders |= {f"column {column!r}": cells for column, cells in self.columns.items()}
        for where, labels in orders.items():
            if is_shuffled_count(labels):
                raise InputError(
                    f"{name} has no labels, and could follow the features' rows or the numbers in "
                    f"their {where}, which are in another order: to go by those numbers, sort the "
                    f"features by them; to go by position, drop that {where}"
                )

    def check_columns(self, wanted: Any, rows: Ints | None, name: str) -> None:
        """Refuse nodes that a column explains, where the ids do not, or do so in another way."""
        for column, cells in self.columns.items():
            other = NodeIds(cells).find(wanted)
            if (other < 0).any() or (rows is not None and np.array_equal(rows, other)):
                continue
            remedy = f"pass features.set_index({column!r})"
            if rows is None:
                raise InputError(f"the nodes of {name} are in the column {column!r}: {remedy}")
            raise InputError(
                f"the nodes of {name} could be in the features' index or in their column "
                f"{column!r}, and the two readings differ: if that column holds the ids, {remedy}; "
                "if not, drop it, or keep it as a feature of floats under a name of its own"
            )

    def _row_of_text(self, text: str) -> int:
        return self._rows_by_text.get(composed(text), -1)

    @cached_property
    def _rows_by_text(self) -> dict[str, int]:
        return {composed(as_label(label)): row for row, label in enumerate(self.labels)}

    def _two_readings(self, name: str) -> str:
        return (
            f"the numbers in {name} could be row numbers or ids in the features' index, and the "
            "two readings differ: to go by id, pass features.index.get_indexer(column) for each "
            f"column of {name}; {BY_POSITION}"
        )

    def _not_an_id(self) -> str:
        if self.are_absent:
            return "but the features have no ids: pass them as a DataFrame indexed by id"
        return f"which is not among the ids of the features; {BY_POSITION}"


def as_index(labels: Any) -> Any:
    """Labels as a flat pandas index, which has a numeric type if they are all numbers."""
    import pandas as pd

    cells = labels if hasattr(labels, "dtype") or isinstance(labels, range) else list(labels)
    return pd.Index(cells, tupleize_cols=False).to_flat_index().infer_objects()


def require_distinct(labels: Sequence[Hashable], what: str) -> None:
    """Refuse a repeated id or column name."""
    if not isinstance(labels, range) and len(set(labels)) < len(labels):
        index = as_index(labels)
        raise InputError(f"{what} {_at(index, int(np.argmax(index.duplicated())))} is repeated")


def _at(index: Any, place: int) -> str:
    return repr(index[place : place + 1].tolist()[0])
