"""Rows: the terms of a program's loss. Each is a signed sum of the distances of a few pairs.

A pair's row has one such pair. A triplet's has two: it adds D_ij as an edge would, and subtracts
D_il as a non-edge would. Whatever is computed from M is computed on those pairs.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from graphmetric.arrays import Floats, Ints, row_blocks
from graphmetric.limits import BLOCK_ENTRIES

if TYPE_CHECKING:
    from graphmetric.formulations.pair_sets import ListedPairs


@dataclass(frozen=True, eq=False)
class ListedRows(ABC):
    """Rows stored one by one. Every field has an entry for each, and one is `counts`."""

    nodes: Ints

    if TYPE_CHECKING:

        @property
        def counts(self) -> Floats: ...

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """One list after another."""
        if len(parts) == 1:
            return parts[0]
        columns = zip(*(part._columns() for part in parts), strict=True)
        return type(parts[0])(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, rows: Any) -> Self:
        if isinstance(rows, slice):
            return type(self)(*(column[rows] for column in self._columns()))
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return type(self)(*(column.take(rows, axis=0) for column in self._columns()))

    def with_counts(self, counts: Floats) -> Self:
        changes: dict[str, Any] = {"counts": counts}
        return replace(self, **changes)

    def listed(self) -> Self:
        return self

    def places_of(self, rows: "ListedRows") -> Ints:
        """Where some of these rows are in the list, if it is in order."""
        return self._ranks.searchsorted(rows.ranks)

    def blocks(self, width: int) -> Iterator[Self]:
        """The rows, a few at a time, for work that takes `width` numbers a row."""
        return (self[rows] for rows in row_blocks(len(self), 1, rows_per_block(width)))

    @property
    @abstractmethod
    def ranks(self) -> Ints:
        """An integer that names each row. A problem's rows are in the order of these."""

    @property
    @abstractmethod
    def edges(self) -> "ListedPairs":
        """The pairs whose distance the rows add, and which the program therefore keeps short."""

    @property
    @abstractmethod
    def terms(self) -> "Terms":
        """The pairs that the rows are made of."""

    @cached_property
    def _ranks(self) -> Ints:
        return self.ranks

    def _columns(self) -> list[Any]:
        return [getattr(self, name) for name in self.__dataclass_fields__]


@dataclass(frozen=True)
class Terms:
    """The pairs that some rows are made of. Several rows may share a pair.

    Attributes:
        places: For triplets, the places in `pairs` of each row's (i, j), and then of its (i, l).
            None means that the rows are the pairs.
    """

    pairs: "ListedPairs"
    places: tuple[Ints, Ints] | None = None

    def on_rows(self, values: Floats) -> Floats:
        """For each row, the sum of its pairs' values."""
        if self.places is None:
            return values
        return values.take(self.places[0], axis=0) + values.take(self.places[1], axis=0)

    def on_pairs(self, values: Floats) -> Floats:
        """For each pair, the sum of its rows' values."""
        if self.places is None:
            return values
        near, far = (np.bincount(places, values, len(self.pairs)) for places in self.places)
        return (near + far).astype(np.float64, copy=False)


def rows_per_block(width: int) -> int:
    """Enough to fill the cache, and to spread the cost of a block's calls and its q × q sums."""
    return max(BLOCK_ENTRIES * (2 if width >= 64 else 1) // max(width, 1), width)
