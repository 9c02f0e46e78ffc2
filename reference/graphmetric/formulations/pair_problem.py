"""What ERM and max-margin b-matching share: their rows are labelled pairs."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Self

import numpy as np

from graphmetric.arrays import Floats
from graphmetric.formulations.pair_sets import AllPairs, ListedPairs, PairSet
from graphmetric.formulations.problem import Problem


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PairProblem(Problem):
    """A program whose rows are margin + s (D_ij − θ_i − θ_j).

    Attributes:
        pairs: The labelled pairs that the loss sums over.
        edge_weight: An edge's weight w_k is this exact ratio times its count.
        non_edge_weight: The same for a non-edge.
    """

    pairs: PairSet
    edge_weight: Fraction
    non_edge_weight: Fraction

    @property
    def rows(self) -> PairSet:
        return self.pairs

    @property
    def n_pairs(self) -> int:
        """The number of distinct pairs in the loss."""
        return len(self.pairs)

    @property
    def class_weights(self) -> tuple[Fraction, Fraction]:
        return self.non_edge_weight, self.edge_weight

    @cached_property
    def class_totals(self) -> tuple[float, float]:
        pairs = self.pairs
        if isinstance(pairs, AllPairs):
            counts: list[float] = [self.n_pairs - len(pairs.edges), len(pairs.edges)]
        else:
            counts = [math.fsum(pairs.counts[side]) for side in (~pairs.linked, pairs.linked)]
        return counts[0] * float(self.non_edge_weight), counts[1] * float(self.edge_weight)

    @property
    def class_offsets(self) -> tuple[float, float]:
        threshold = 0.0 if self.n_thresholds else self.fixed_threshold
        return self.margin + threshold, self.margin - threshold

    @property
    def lightest_weight(self) -> float:
        if isinstance(self.pairs, ListedPairs):
            return float(self.weights(self.pairs).min())
        classes = zip(self.class_weights, self.class_totals, strict=True)
        return float(min(weight for weight, total in classes if total))

    @property
    def rough_optimum(self) -> float:
        return self.class_totals[1] or self.class_totals[0]

    def loss_at_zero(self, threshold: float) -> float:
        return float(
            self.losses([self.margin + threshold, self.margin - threshold]) @ self.class_totals
        )

    def weights(self, rows: ListedPairs) -> Floats:
        by_class = np.where(rows.linked, float(self.edge_weight), float(self.non_edge_weight))
        return by_class * rows.counts

    def with_rows(self, rows: PairSet, features: Floats) -> Self:
        return replace(self, features=features, pairs=rows)

    def with_weights_times(self, factor: Fraction) -> Self:
        non_edge_weight, edge_weight = (factor * weight for weight in self.class_weights)
        return replace(self, edge_weight=edge_weight, non_edge_weight=non_edge_weight)

    def _rows_in_words(self) -> tuple[str, str]:
        return "pair", f", {len(self.pairs.edges):,} of them edges"
