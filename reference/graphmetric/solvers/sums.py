"""What multipliers add up to. The sums are at once a gradient and the makings of a lower bound."""

import math
from dataclasses import dataclass

import numpy as np

from graphmetric.arrays import Floats, Ints, row_blocks
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.rows import ListedRows, Terms
from graphmetric.formulations.whitened import Point, Whitened
from graphmetric.numerics.distances import differences, is_quicker_by_table, table_scatter
from graphmetric.numerics.rounding import roundings, row_norms
from graphmetric.threads import blas_threads_for, blocks_in_flight, map_blocks

FLOOR_SHARE = 0.1
"""The share of the allowed gap that is spent on keeping G strictly positive definite."""

TABLE_FLOPS = 1e10
"""Summing pair by pair is the more accurate, and takes a fraction of a second up to here."""


@dataclass(frozen=True)
class Sums:
    """Sums over the rows' pairs, weighted by α.

    The first index is the class: 0 for distances that a row subtracts, as for a non-edge, and 1
    for those that it adds.

    Attributes:
        scatters: Σ α δδᵀ.
        masses: Σ α.
        conjugates: Σ α²/(4w) for the squared hinge, or else 0. A triplet gives half to each class.
        imbalance: Σ s α over the rows of each threshold that is a variable.
        size: A bound on the norms of all the terms that were added up to the scatters.
        drift: Σ α (error of δ)².
        longest: The most terms in a sum within one block.
        blocks: How many blocks those were.
    """

    scatters: Floats
    masses: Floats
    conjugates: Floats
    imbalance: Floats
    size: float = 0.0
    drift: float = 0.0
    longest: int = 0
    blocks: int = 0

    @classmethod
    def zero(cls, space: Whitened) -> "Sums":
        scatters, n_thresholds = np.zeros((2, space.width, space.width)), space.problem.n_thresholds
        return cls(scatters, np.zeros(2), np.zeros(2), np.zeros(n_thresholds))

    @classmethod
    def of_block(
        cls,
        space: Whitened,
        rows: ListedRows,
        terms: Terms,
        deltas: Floats | None,
        fractions: Floats,
    ) -> "Sums":
        """The sums for α = w · fractions. Without the δ, they go through the n × n table."""
        problem, pairs = space.problem, terms.pairs
        sums, size, drift, longest = cls.zero(space), 0.0, 0.0, 0
        amounts = terms.on_pairs(rows.counts * fractions)
        active = amounts > 0
        if problem.is_squared:
            squares = terms.on_pairs(rows.counts * fractions**2 / (4 if rows is pairs else 8))
        for linked, weight in enumerate(map(float, problem.class_weights)):
            if not len(chosen := np.flatnonzero(active & (pairs.linked == linked))):
                continue
            alphas, ends = weight * amounts[chosen], pairs.nodes.take(chosen, axis=0)
            if deltas is None:
                sums.scatters[linked], magnitude = _by_table(space.points, ends, alphas)
                sums.masses[linked], length = math.fsum(alphas), 3 * len(space.points)
            else:
                scaled = deltas.take(chosen, axis=0)
                scaled *= np.sqrt(alphas)[:, None]
                if problem.diagonal:
                    np.fill_diagonal(sums.scatters[linked], np.einsum("kc,kc->c", scaled, scaled))
                else:
                    sums.scatters[linked] = scaled.T @ scaled
                sums.masses[linked], length = alphas.sum(), len(chosen)
                magnitude = float(np.trace(sums.scatters[linked]))
            if problem.is_squared:
                sums.conjugates[linked] = (
                    weight * squares[chosen].sum() * (1 + roundings(len(rows)))
                )
            errors = space.errors.take(ends)
            drift += float(alphas @ (errors[:, 0] + errors[:, 1]) ** 2)
            size, longest = size + magnitude, max(longest, length)
            if problem.has_node_thresholds:
                flows = np.bincount(ends.ravel(), np.repeat(alphas, 2), problem.n_nodes)
                sums.imbalance[:] += flows if linked else -flows
        if problem.learn_threshold:
            sums.imbalance[:] = sums.masses[1] - sums.masses[0]
        if rows is not pairs:  # each pair's α is itself a sum, with a term for each node at most
            longest += min(len(rows), problem.n_nodes)
        return cls(
            sums.scatters, sums.masses, sums.conjugates, sums.imbalance, size, drift, longest, 1
        )

    @classmethod
    def of(cls, space: Whitened, rows: ListedRows, fractions: Floats) -> "Sums":
        """The same for any number of rows."""
        is_costly = len(rows) * space.width**2 > TABLE_FLOPS and not space.problem.diagonal
        if (
            is_costly
            and isinstance(rows, ListedPairs)
            and is_quicker_by_table(space.points, rows.nodes)
        ):
            return cls.of_block(space, rows, rows.terms, None, fractions)

        def of_part(block: slice) -> Sums:
            terms = (part := rows[block]).terms
            deltas = differences(space.points, terms.pairs.nodes)
            return cls.of_block(space, part, terms, deltas, fractions[block])

        # The rounding error grows with the length of a block plus their number.
        blocks = row_blocks(len(rows), 1, max(4 * math.isqrt(len(rows)), 256, space.width))
        parts = map_blocks(of_part, blocks, len(rows) * space.width, blocks_in_flight(space.width))
        return sum(parts, cls.zero(space))

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            self.scatters + other.scatters,
            self.masses + other.masses,
            self.conjugates + other.conjugates,
            self.imbalance + other.imbalance,
            self.size + other.size,
            self.drift + other.drift,
            max(self.longest, other.longest),
            self.blocks + other.blocks,
        )

    @property
    def gradient(self) -> Floats:
        """Σ α s δδᵀ, which is G without the linear penalty C."""
        return self.scatters[1] - self.scatters[0]

    @property
    def relative_error(self) -> float:
        """How far rounding can have moved each sum, relative to the sum of its terms' sizes."""
        return roundings(self.longest + self.blocks + 32)

    @property
    def gradient_error(self) -> float:
        """A bound on the spectral norm of the gradient's error."""
        size = self.size
        return 1.01 * (self.relative_error * size + 2 * np.sqrt(size * self.drift) + self.drift)

    def constant(self, space: Whitened) -> float:
        """The value at M = 0, with any learned thresholds at 0."""
        return float(self.masses @ space.problem.class_offsets - self.conjugates.sum())

    def value(self, space: Whitened, point: Point) -> float:
        """Σ α r less the conjugates, at a point. It is the loss there if each α is its slope."""
        moving = self.imbalance @ space.learned_thresholds(point)
        return float(self.constant(space) + np.vdot(self.gradient, point.metric) - moving)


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
