"""Putting the columns on a common scale, by rules learned from the training nodes.

They fall into two blocks, either of which may be empty. If there are many mostly zero columns, such
as words or tags, those form the sparse block, which is weighted by tf-idf. The rest are the dense
block, which is standardised.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse, stats
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from graphmetric.arrays import Bools, Floats, Ints
from graphmetric.estimator.columns import MANY_COLUMNS, MIN_PRIVATE_GROUP, Columns, dense_columns
from graphmetric.estimator.nodes import SPARSE_SHARE, Nodes
from graphmetric.text import listed

SMALL_COUNT = 10
"""Among tags, a mostly zero column with larger values is a measurement, such as an amount paid."""

SWAMPED = 10
"""A standard deviation this many times the interquartile range earns a note."""


@dataclass(frozen=True, eq=False)
class EncodedNodes:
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
    def learn(cls, nodes: Nodes, codes: bool, private: bool) -> "Encoding":
        """Decide how to encode these nodes' table. The arguments are those of `Columns.learn`."""
        columns = Columns.learn(nodes, codes, private)
        table, n = columns.expand(nodes), len(nodes)
        fewest = MIN_PRIVATE_GROUP if private else 1
        filled = np.asarray((table != 0).sum(axis=0))
        thin = _sparse_block(table, filled / n)
        dense, kept = np.flatnonzero(~thin), np.flatnonzero(thin & (filled >= fewest))
        raw = dense_columns(table, dense)
        raw = np.where(_n_unusual(raw) >= fewest, raw, 0)
        rarity = TfidfTransformer().fit(table[:, kept]).idf_ if len(kept) else np.zeros(0)
        return cls(columns, dense, raw.mean(axis=0), _scales(raw), kept, rarity)

    def encode(self, nodes: Nodes) -> EncodedNodes:
        table = self.columns.expand(nodes)
        raw, counts = (
            dense_columns(table, self.dense_columns),
            sparse.csr_array(table[:, self.sparse_columns]),
        )
        counts.sort_indices()
        damped = np.sign(counts.data) * np.log1p(np.abs(counts.data))
        counts.data = damped * self.sparse_scale[counts.indices]
        if counts.nnz:
            counts = normalize(counts, copy=False)
        return EncodedNodes(raw, (raw - self.dense_centre) * self.dense_scale, counts)

    def notes(self, rows: EncodedNodes, private: bool) -> list[str]:
        """What was decided about the columns of these training rows, in plain words."""
        notes = self.columns.notes()
        names = [name for _, name in self.columns.expanded()]
        if constant := [names[column] for column in self.dense_columns[self.dense_scale == 0]]:
            notes.append(f"left out as constant{', or nearly' * private}: {listed(constant)}")
        middle = np.subtract(*np.quantile(rows.raw, [0.75, 0.25], axis=0))
        swamped = (middle > 0) & (SWAMPED * middle < rows.raw.std(axis=0))
        if extreme := [names[column] for column in self.dense_columns[swamped]]:
            notes.append(f"a few extreme values swamp {listed(extreme)}: try the logarithm")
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


def _n_unusual(raw: Floats) -> Ints:
    """For each column, how many nodes differ from its commonest value."""
    return len(raw) - stats.mode(raw, axis=0).count


def _scales(raw: Floats) -> Floats:
    """One over the standard deviation. A rare indicator's is tiny, so half its range stands in."""
    low, high = raw.min(axis=0), raw.max(axis=0)
    two_valued = ((raw == low) | (raw == high)).all(axis=0)
    spreads = np.where(two_valued, (high - low) / 2, raw.std(axis=0))
    varying = spreads > 0
    return np.divide(1, spreads * np.sqrt(varying.sum()), np.zeros(len(spreads)), where=varying)
