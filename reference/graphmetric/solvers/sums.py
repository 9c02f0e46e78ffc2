"""What multipliers add up to. The sums are at once a gradient and the makings of a lower bound."""

import math
from dataclasses import dataclass

import numpy as np

from graphmetric.arrays import Floats, Ints, row_blocks
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.whitening import Point, Whitened
from graphmetric.numerics.distances import differences, is_quicker_by_table, table_scatter
from graphmetric.numerics.rounding import roundings, row_norms
from graphmetric.threads import blas_threads_for, blocks_in_flight, map_blocks

FLOOR_SHARE = 0.1
"""The share of the allowed gap that is spent on keeping G strictly positive definite."""

TABLE_FLOPS = 1e10
"""Summing pair by pair is the more accurate, and takes a fraction of a second up to here."""


@dataclass(frozen=True)
class Sums:
    """Sums over pairs weighted by α. The first index is the class: 0 for non-edges, 1 for edges.

    Attributes:
        scatters: Σ α δδᵀ.
        masses: Σ α.
        imbalance: Σ s α at each node, if thresholds are variables.
        size: A bound on the norms of all the terms that were added up to the scatters.
        drift: Σ α (error of δ)².
        longest: The most terms in a sum within one block.
        blocks: How many blocks those were.
    """

    scatters: Floats
    masses: Floats
    imbalance: Floats
    size: float = 0.0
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
        cls, space: Whitened, pairs: ListedPairs, deltas: Floats | None, fractions: Floats
    ) -> "Sums":
        """The sums for α = w · fractions. Without the δ, they go through the n × n table."""
        sums, size, drift, longest = cls.zero(space), 0.0, 0.0, 0
        active = fractions > 0
        for linked, weight in enumerate([space.problem.non_edge_weight, space.problem.edge_weight]):
            if not len(rows := np.flatnonzero(active & (pairs.linked == linked))):
                continue
            alphas = float(weight) * pairs.counts[rows] * fractions[rows]
            ends = pairs.nodes.take(rows, axis=0)
            if deltas is None:
                sums.scatters[linked], terms = _by_table(space.points, ends, alphas)
                sums.masses[linked], length = math.fsum(alphas), 3 * len(space.points)
            else:
                scaled = deltas.take(rows, axis=0)
                scaled *= np.sqrt(alphas)[:, None]
                if space.problem.diagonal:
                    np.fill_diagonal(sums.scatters[linked], np.einsum("kc,kc->c", scaled, scaled))
                else:
                    sums.scatters[linked] = scaled.T @ scaled
                sums.masses[linked], length = alphas.sum(), len(rows)
                terms = float(np.trace(sums.scatters[linked]))
            errors = space.errors.take(ends)
            drift += float(alphas @ (errors[:, 0] + errors[:, 1]) ** 2)
            size, longest = size + terms, max(longest, length)
            if space.n_thresholds:
                flows = np.bincount(ends.ravel(), np.repeat(alphas, 2), space.n_thresholds)
                sums.imbalance[:] += flows if linked else -flows
        return cls(sums.scatters, sums.masses, sums.imbalance, size, drift, longest, 1)

    @classmethod
    def of(cls, space: Whitened, pairs: ListedPairs, fractions: Floats) -> "Sums":
        """The same for any number of pairs."""
        is_costly = len(pairs) * space.width**2 > TABLE_FLOPS and not space.problem.diagonal
        if is_costly and is_quicker_by_table(space.points, pairs.nodes):
            return cls.of_block(space, pairs, None, fractions)

        def of_rows(rows: slice) -> Sums:
            deltas = differences(space.points, pairs.nodes[rows])
            return cls.of_block(space, pairs[rows], deltas, fractions[rows])

        # The rounding error grows with the length of a block plus their number.
        blocks = row_blocks(len(pairs), 1, max(4 * math.isqrt(len(pairs)), 256, space.width))
        parts = map_blocks(of_rows, blocks, len(pairs) * space.width, blocks_in_flight(space.width))
        return sum(parts, cls.zero(space))

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            self.scatters + other.scatters,
            self.masses + other.masses,
            self.imbalance + other.imbalance,
            self.size + other.size,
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
        size = self.size
        return 1.01 * (self.relative_error * size + 2 * np.sqrt(size * self.drift) + self.drift)

    def offsets(self, space: Whitened) -> Floats:
        """Σ α c for each class, where c is the residual at M = 0, and at θ = 0 if θ is free."""
        fixed = 0.0 if space.n_thresholds else 1.0
        return self.masses * (space.problem.margin + np.array([fixed, -fixed]))

    def value(self, space: Whitened, point: Point) -> float:
        """Σ α r at a point."""
        moving = self.imbalance @ point.thresholds[: space.n_thresholds]
        return float(self.offsets(space).sum() + np.vdot(self.gradient, point.metric) - moving)


def eigenvalue_floor(allowance: float, metric: Floats) -> float:
    """The τ for which asking G ⪰ τ I costs `FLOOR_SHARE` of the allowed gap.

    Multipliers with G ⪰ 0 only just are infeasible once they are rounded. To get ones with room,
    a solver subtracts τ tr(M′) from its objective.
    """
    return FLOOR_SHARE * allowance / max(np.trace(metric), 1.0)


def _by_table(points: Floats, pairs: Ints, alphas: Floats) -> tuple[Floats, float]:
    """Σ α δδᵀ over distinct pairs, and Σ α (‖x_i‖ + ‖x_j‖)², which bounds the terms of that sum."""
    table = np.zeros((len(points),) * 2)
    table[pairs[:, 0], pairs[:, 1]] = alphas
    with blas_threads_for(2 * points.size * sum(points.shape)):
        scatter = table_scatter(points, table)
    return scatter, float(alphas @ row_norms(points)[pairs].sum(axis=1) ** 2)
