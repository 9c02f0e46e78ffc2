"""Putting the columns on a common scale, by rules learned from the training nodes.

They fall into two blocks, either of which may be empty. If there are many mostly zero columns, such
as words or tags, those form the sparse block, which is weighted by tf-idf. The rest are the dense
block, which is standardised.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse, stats
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from graphmetric.arrays import Bools, Floats, Ints
from graphmetric.estimator.columns import MANY_COLUMNS, MIN_PRIVATE_GROUP, Columns, dense_columns
from graphmetric.estimator.nodes import SPARSE_SHARE, Nodes
from graphmetric.limits import FEATURE_RANGE
from graphmetric.text import listed

SMALL_COUNT = 10
"""Among tags, a mostly zero column with larger values is a measurement, such as an amount paid."""

SKEWED = 1.0
"""The skewness from which a logarithm is worth a try: the usual bound for "highly skewed"."""


@dataclass(frozen=True, eq=False)
class EncodedNodes:
    """Encoded nodes.

    Attributes:
        raw: The dense block in the user's units, or their logarithms where it takes them.
        dense: The same, centred and scaled so that a row's squared length is about 1.
        sparse: The sparse block, as CSR rows of length 1 or 0.
    """

    raw: Floats
    dense: Floats
    sparse: Any

    def __len__(self) -> int:
        return len(self.dense)

    def take(self, rows: Ints) -> "EncodedNodes":
        return EncodedNodes(self.raw[rows], self.dense[rows], self.sparse[rows])


@dataclass(frozen=True, eq=False)
class Encoding:
    """The two blocks: which expanded columns each has, and how they are scaled.

    Attributes:
        dense_log_unit: s, for a column x that is replaced by asinh(x / s); else 0. That is the
            logarithm for all but the smallest values, and takes zeros and negative numbers too.
        dense_scale: What a centred column is multiplied by; 0 if it is constant.
        sparse_scale: The inverse document frequencies.
    """

    columns: Columns
    dense_columns: Ints
    dense_log_unit: Floats
    dense_centre: Floats
    dense_scale: Floats
    sparse_columns: Ints
    sparse_scale: Floats

    @classmethod
    def learn(cls, nodes: Nodes, codes: bool, logged: Collection[str], private: bool) -> "Encoding":
        """Decide how to encode these nodes' table.

        Args:
            nodes: The training nodes.
            codes: Whether a column of a few whole numbers is read as categories too.
            logged: The columns to take the logarithm of.
            private: Whether no single node's cell may be kept.
        """
        columns = Columns.learn(nodes, codes, private)
        table, n = columns.expand(nodes), len(nodes)
        fewest = MIN_PRIVATE_GROUP if private else 1
        filled = np.asarray((table != 0).sum(axis=0))
        thin = _sparse_block(table, filled / n)
        dense, kept = np.flatnonzero(~thin), np.flatnonzero(thin & (filled >= fewest))
        raw = dense_columns(table, dense)
        raw = np.where(_n_unusual(raw) >= fewest, raw, 0)
        names, units = [name for _, name in columns.expanded()], np.zeros(len(dense))
        for place, column in enumerate(dense):
            if names[column] in logged:
                units[place] = _log_unit(raw[:, place])
        raw = _with_logarithms(raw, units)
        rarity = TfidfTransformer().fit(table[:, kept]).idf_ if len(kept) else np.zeros(0)
        return cls(columns, dense, units, raw.mean(axis=0), _scales(raw), kept, rarity)

    def encode(self, nodes: Nodes) -> EncodedNodes:
        table = self.columns.expand(nodes)
        raw = _with_logarithms(dense_columns(table, self.dense_columns), self.dense_log_unit)
        counts = sparse.csr_array(table[:, self.sparse_columns])
        counts.sort_indices()
        damped = np.sign(counts.data) * np.log1p(np.abs(counts.data))
        counts.data = damped * self.sparse_scale[counts.indices]
        if counts.nnz:
            counts = normalize(counts, copy=False)
        return EncodedNodes(raw, (raw - self.dense_centre) * self.dense_scale, counts)

    @property
    def dense_names(self) -> Any:
        """The names of the dense block's columns, as an array."""
        return np.array([name for _, name in self.columns.expanded()], object)[self.dense_columns]

    def skewed_columns(self, rows: EncodedNodes) -> list[str]:
        """The dense columns with a long tail, bar those of two values, which no scale changes."""
        varied = ~_two_valued(rows.raw) & (self.dense_scale > 0)
        skewed = np.abs(stats.skew(rows.dense[:, varied])) > SKEWED if varied.any() else []
        return self.dense_names[varied][skewed].tolist()

    def notes(self, private: bool) -> list[str]:
        """What was decided about the columns, in plain words."""
        notes = self.columns.notes()
        if constant := self.dense_names[self.dense_scale == 0].tolist():
            notes.append(f"left out as constant{', or nearly' * private}: {listed(constant)}")
        if logged := self.dense_names[self.dense_log_unit > 0].tolist():
            notes.append(f"took the logarithm, which predicts better, of {listed(logged)}")
        if len(self.sparse_columns):
            notes.append(f"weighted {len(self.sparse_columns):,} sparse columns by tf-idf")
        return notes


def _sparse_block(table: Any, shares: Floats) -> Bools:
    """Which columns are words or tags, given the share of each that is other than 0."""
    rare = shares <= 0.5  # mostly zero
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


def _log_unit(cells: Floats) -> float:
    """A size that nearly all the cells other than 0 exceed. It is no single node's cell."""
    logarithms = np.log(np.abs(cells[cells != 0]))
    if len(logarithms) < MIN_PRIVATE_GROUP:
        return 0.0
    return max(float(np.exp(logarithms.mean() - 2 * logarithms.std())), 1 / FEATURE_RANGE)


def _with_logarithms(raw: Floats, units: Floats) -> Floats:
    if not (logged := units > 0).any():
        return raw
    changed = raw.copy()
    changed[:, logged] = np.arcsinh(raw[:, logged] / units[logged])
    return changed


def _two_valued(raw: Floats) -> Bools:
    return ((raw == raw.min(axis=0)) | (raw == raw.max(axis=0))).all(axis=0)


def _scales(raw: Floats) -> Floats:
    """One over the standard deviation. A rare indicator's is tiny, so half its range stands in."""
    spreads = np.where(_two_valued(raw), np.ptp(raw, axis=0) / 2, raw.std(axis=0))
    varying = spreads > 0
    return np.divide(1, spreads * np.sqrt(varying.sum()), np.zeros(len(spreads)), where=varying)
