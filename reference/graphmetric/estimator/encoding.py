"""From a table to numbers on a common scale, by rules learned from the training nodes alone.

Categories become indicators, and empty cells take the median. Then the columns fall into two
blocks, either of which may be empty. If there are many mostly zero columns, such as words or tags,
those form the sparse block, which is weighted by tf-idf. The rest are the dense block.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphmetric.arrays import Bools, Floats, Ints
from graphmetric.estimator.nodes import SPARSE_SHARE, Nodes, as_nodes
from graphmetric.files.tables import listed

MANY_COLUMNS = 64
SMALL_COUNT = 10
MIN_CATEGORY_SIZE = 2
"""A category of one node says nothing about any pair."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Encoded nodes.

    Attributes:
        raw: The dense block in the user's units.
        dense: The same, centred and scaled so that a row's squared length is about 1.
        sparse: The sparse block, as CSR rows of length 1 or 0.
    """

    raw: Floats
    dense: Floats
    sparse: Any

    def __len__(self) -> int:
        return len(self.dense)


@dataclass(frozen=True, eq=False)
class Columns:
    """How a table expands: its numbers, a flag for each that had gaps, then the indicators.

    Attributes:
        names: The input columns.
        named: Whether the user gave those names.
        categories: For each text column, the categories that have an indicator.
        fill: For each column of numbers, what stands in for an empty cell.
        flagged: The columns of numbers that had empty cells.
    """

    names: list[str]
    named: bool
    categories: dict[str, list[str]]
    fill: Floats
    flagged: Ints

    @classmethod
    def learn(cls, nodes: Nodes) -> "Columns":
        categories = {}
        for name, cells in nodes.text.items():
            sizes = pd.Series(cells).value_counts()
            categories[name] = sorted(sizes.index[sizes >= MIN_CATEGORY_SIZE])
        table = nodes.numbers
        gaps = np.zeros(0) if sparse.issparse(table) else np.isnan(table).any(axis=0)
        return cls(
            list(nodes.names), nodes.named, categories, _medians(table), np.flatnonzero(gaps)
        )

    def read(self, features: Any) -> Nodes:
        """A user's table, with its columns matched to these."""
        return as_nodes(features, self.names, self.named, self.categories)

    def expand(self, nodes: Nodes) -> Any:
        """The table as an array or a CSR matrix with no gaps."""
        table = nodes.numbers
        flags = sparse.csr_array((len(nodes), len(self.flagged)))
        if not sparse.issparse(table) and (gaps := np.isnan(table)).any():
            table, flags = np.where(gaps, self.fill, table), sparse.csr_array(gaps[:, self.flagged])
        if not (len(self.flagged) or self.categories):
            return table
        indicators = [_indicators(nodes.text[name], kept) for name, kept in self.categories.items()]
        return sparse.hstack([sparse.csr_array(table), flags, *indicators], "csr", np.float64)

    def expanded(self) -> list[tuple[str, str]]:
        """For each expanded column, the input column that it comes from, and its own name."""
        numbers = [name for name in self.names if name not in self.categories]
        return [
            *((name, name) for name in numbers),
            *((numbers[place], f"{numbers[place]} is empty") for place in self.flagged),
            *((name, f"{name}={one}") for name, kept in self.categories.items() for one in kept),
        ]

    def notes(self, nodes: Nodes) -> list[str]:
        """What expanding does to these nodes' gaps and rare categories, in plain words."""
        notes = []
        if not sparse.issparse(nodes.numbers) and (gaps := np.isnan(nodes.numbers).sum(0)).any():
            names = [name for name, count in zip(nodes.number_names, gaps, strict=True) if count]
            notes.append(
                f"filled {_counted(gaps.sum(), 'empty cell')} of {listed(names)} "
                "with the training nodes' median"
            )
        for name, kept in self.categories.items():
            others = nodes.text[name][pd.Index(kept).get_indexer(nodes.text[name]) < 0]
            if kept and len(others):
                notes.append(
                    f"column {name!r} counts for no category in {_counted(len(others), 'row')}, as "
                    f"fewer than {MIN_CATEGORY_SIZE} training nodes had {listed(pd.unique(others))}"
                )
        return notes


@dataclass(frozen=True, eq=False)
class Encoding:
    """The two blocks: which expanded columns each has, and how they are scaled.

    Attributes:
        dense_scale: What a centred column is multiplied by; 0 if it is constant.
        sparse_scale: The inverse document frequencies.
    """

    columns: Columns
    dense_columns: Ints
    dense_centre: Floats
    dense_scale: Floats
    sparse_columns: Ints
    sparse_scale: Floats

    @classmethod
    def learn(cls, nodes: Nodes) -> "Encoding":
        columns = Columns.learn(nodes)
        table, n = columns.expand(nodes), len(nodes)
        filled = np.asarray((table != 0).sum(axis=0))
        thin = _sparse_block(table, filled / n)
        dense, kept = np.flatnonzero(~thin), np.flatnonzero(thin & (filled > 0))
        raw = _dense(table, dense)
        rarity = 1 + np.log((1 + n) / (1 + filled[kept]))
        return cls(columns, dense, raw.mean(axis=0), _scales(raw), kept, rarity)

    def encode(self, nodes: Nodes) -> Rows:
        table = self.columns.expand(nodes)
        raw, counts = (
            _dense(table, self.dense_columns),
            sparse.csr_array(table[:, self.sparse_columns]),
        )
        counts.sort_indices()
        damped = np.sign(counts.data) * np.log1p(np.abs(counts.data))
        counts.data = damped * self.sparse_scale[counts.indices]
        lengths = np.sqrt(counts.power(2).sum(axis=1))
        counts.data /= np.repeat(np.where(lengths > 0, lengths, 1), np.diff(counts.indptr))
        return Rows(raw, (raw - self.dense_centre) * self.dense_scale, counts)

    def notes(self) -> list[str]:
        """What was decided about the columns, in plain words."""
        notes = [
            f"encoded the text of column {name!r} as {len(kept)} categories: {listed(kept)}"
            if kept
            else f"left out column {name!r}: it is text, and no two nodes share a value"
            for name, kept in self.columns.categories.items()
        ]
        names = [name for _, name in self.columns.expanded()]
        if constant := [names[column] for column in self.dense_columns[self.dense_scale == 0]]:
            notes.append(f"left out as constant: {listed(constant)}")
        if len(self.sparse_columns):
            notes.append(f"weighted {len(self.sparse_columns):,} sparse columns by tf-idf")
        return notes


def _sparse_block(table: Any, shares: Floats) -> Bools:
    """Which columns are words or tags, given the share of each that is other than 0."""
    rare = shares <= 0.5
    if rare.sum() <= MANY_COLUMNS or shares[rare].mean() >= SPARSE_SHARE:
        return np.zeros(len(shares), dtype=bool)
    matrix = sparse.csc_array(table)
    low, high = matrix.min(axis=0).toarray(), matrix.max(axis=0).toarray()
    binary = (matrix == 1).sum(axis=0) == np.diff(matrix.indptr)
    if (rare & ~binary).sum() > MANY_COLUMNS:
        # Counts or weights. The commonest words belong with them, but a year does not.
        return rare | ((low >= 0) & (matrix.mean(axis=0) <= high[rare].max()))
    return binary | (rare & (high <= SMALL_COUNT))


def _medians(table: Any) -> Floats:
    """Each column's median, or 0 if it is empty. Columns that are mostly 0 are not looked at."""
    medians = np.zeros(table.shape[1])
    full = np.flatnonzero(2 * (table != 0).sum(axis=0) >= table.shape[0])
    medians[full] = pd.DataFrame(_dense(table, full)).median().fillna(0)
    return medians


def _indicators(cells: Any, categories: list[str]) -> Any:
    places = pd.Index(categories).get_indexer(cells)
    rows = np.flatnonzero(places >= 0)
    shape = len(cells), len(categories)
    return sparse.csr_array((np.ones(len(rows)), (rows, places[rows])), shape=shape)


def _dense(table: Any, columns: Ints) -> Floats:
    chosen = table if len(columns) == table.shape[1] else table[:, columns]
    return np.ascontiguousarray(chosen.toarray() if sparse.issparse(chosen) else chosen)


def _scales(raw: Floats) -> Floats:
    """One over the standard deviation. A rare indicator's is tiny, so half its range stands in."""
    low, high = raw.min(axis=0), raw.max(axis=0)
    two_valued = ((raw == low) | (raw == high)).all(axis=0)
    spreads = np.where(two_valued, (high - low) / 2, raw.std(axis=0))
    varying = spreads > 0
    return np.divide(1, spreads * np.sqrt(varying.sum()), np.zeros(len(spreads)), where=varying)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * int(count != 1)}"
