"""What multipliers add up to. The sums are at once a gradient and the makings of a lower bound."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from graphmetric.arrays import Floats, row_blocks
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.numerics.distances import differences
from graphmetric.numerics.rounding import roundings
from graphmetric.solvers.space.whitening import Point, Whitened


@dataclass(frozen=True)
class Sums:
    """Sums over pairs weighted by α. The first index is the class: 0 for non-edges, 1 for edges.

    Attributes:
        scatters: Σ α δδᵀ.
        masses: Σ α.
        imbalance: Σ s α at each node, if thresholds are variables.
        drift: Σ α (error of δ)².
        longest: The most pairs in one of the blocks that were added up.
        blocks: How many blocks those were.
    """

    scatters: Floats
    masses: Floats
    imbalance: Floats
    drift: float = 0.0
    longest: int = 0
    blocks: int = 0

    @classmethod
    def zero(cls, space: Whitened) -> "Sums":
        return cls(
            np.zeros((2, space.width, space.width)), np.zeros(2), np.zeros(space.n_thresholds)
        )

    @classmethod
    def of_block(
        cls, space: Whitened, pairs: ListedPairs, deltas: Floats, fractions: Floats
    ) -> "Sums":
        """The sums for α = w · fractions."""
        sums, drift, longest = cls.zero(space), 0.0, 0
        active = fractions > 0
        for linked, weight in enumerate([space.problem.non_edge_weight, space.problem.edge_weight]):
            if not len(rows := np.flatnonzero(active & (pairs.linked == linked))):
                continue
            alphas = float(weight) * pairs.counts[rows] * fractions[rows]
            scaled = deltas.take(rows, axis=0)
            scaled *= np.sqrt(alphas)[:, None]
            if space.problem.diagonal:
                np.fill_diagonal(sums.scatters[linked], np.einsum("kc,kc->c", scaled, scaled))
            else:
                sums.scatters[linked] = scaled.T @ scaled
            sums.masses[linked] = alphas.sum()
            ends = pairs.nodes.take(rows, axis=0)
            errors = space.errors.take(ends)
            drift += float(alphas @ (errors[:, 0] + errors[:, 1]) ** 2)
            longest = max(longest, len(rows))
            if space.n_thresholds:
                flows = np.bincount(ends.ravel(), np.repeat(alphas, 2), space.n_thresholds)
                sums.imbalance[:] += flows if linked else -flows
        return cls(sums.scatters, sums.masses, sums.imbalance, drift, longest, 1)

    @classmethod
    def of(cls, space: Whitened, pairs: ListedPairs, fractions: Floats) -> "Sums":
        parts = (
            cls.of_block(
                space, pairs[rows], differences(space.points, pairs.nodes[rows]), fractions[rows]
            )
            for rows in row_blocks(len(pairs), space.width)
        )
        return cls.total(space, parts)

    @classmethod
    def total(cls, space: Whitened, parts: Iterable["Sums"]) -> "Sums":
        return sum(parts, cls.zero(space))

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            self.scatters + other.scatters,
            self.masses + other.masses,
            self.imbalance + other.imbalance,
            self.drift + other.drift,
            max(self.longest, other.longest),
            self.blocks + other.blocks,
        )

    @property
    def gradient(self) -> Floats:
        """G = Σ α s δδᵀ."""
        return self.scatters[1] - self.scatters[0]

    @property
    def relative_error(self) -> float:
        """How far rounding can have moved each sum, relative to the sum of its terms' sizes."""
        return roundings(self.longest + self.blocks + 32)

    @property
    def gradient_error(self) -> float:
        """A bound on the spectral norm of G's error."""
        size = float(np.einsum("kaa->", self.scatters))
        return 1.01 * (self.relative_error * size + 2 * np.sqrt(size * self.drift) + self.drift)

    def offsets(self, space: Whitened) -> Floats:
        """Σ α c for each class, where c is the residual at M = 0, and at θ = 0 if θ is free."""
        fixed = 0.0 if space.n_thresholds else 1.0
        return self.masses * (space.problem.margin + np.array([fixed, -fixed]))

    def value(self, space: Whitened, point: Point) -> float:
        """Σ α r at a point."""
        moving = self.imbalance @ point.thresholds[: space.n_thresholds]
        return float(self.offsets(space).sum() + np.vdot(self.gradient, point.metric) - moving)
