"""The subgradients of the objective at one point, and the test of whether a claim is among them.

They are C + l2 M + Σ α_k ∂r_k/∂M with α_k = w_k ℓ′(r_k). On its kink a hinge allows any α_k from 0
to w_k, so the test is a least-squares problem with bounds, over the rows on their kink. Thresholds
that take their best values add the condition that the α give them a slope of 0.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import lsq_linear

from graphmetric.arrays import Bools, Floats
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.rows import ListedRows
from graphmetric.formulations.scan import Block, scan
from graphmetric.formulations.triplet_sets import ListedTriplets
from graphmetric.numerics.distances import differences, quadratic_forms

RESIDUAL_SHARE = 0.1
"""A residual is right to this share of rtol: it is a short sum, and the gradient a long one."""

CANCELLATION_SHARE = 0.01
"""Terms that cancel leave this share of rtol of their size: by default, 8 units of a float32."""

MOST_CANCELLED = 100
"""Distances more than this many times their residual and the margin count as terms that cancel, as
do the two of a triplet whose anchor is far away."""

BEST_THRESHOLD_ERROR = 1e-7
"""A threshold found by the value of a smooth loss has only half of a double's digits."""

MAX_COEFFICIENTS = 2_000_000
"""A dense least-squares problem of this size takes a few seconds."""

NO_ROOM = 1e-150
"""The tolerance of an entry to which nothing contributes. Dividing by it does not overflow."""


@dataclass(frozen=True)
class Position:
    """Where a solver stands.

    Attributes:
        factor: L, if the gradient is with respect to that.
        thresholds: Each node's θ.
        is_best: Whether those are learned, and take their best values for this M.
        entries: Which entries of the gradient are variables' slopes.
    """

    metric: Floats
    factor: Floats | None
    thresholds: Floats
    is_best: bool
    entries: Bools


class Subgradients:
    """Each is a vector: the gradient's entries, and then a slope for each learned threshold.

    Attributes:
        cancelling: Whether to allow for formulas that subtract large terms, such as
            x_iᵀMx_i + x_jᵀMx_j − 2 x_iᵀMx_j. That can make the tolerance too wide to mean much.
        kinked: The rows that are on their kink, up to rounding.
        base: The subgradient with α = 0 on those.
        room: How far rounding may move each entry.
        noise: How far the rounding of the residuals may move the objective.
    """

    def __init__(self, problem: Problem, at: Position, rtol: float, cancelling: bool) -> None:
        self.problem, self.at, self.rtol, self.cancelling = problem, at, rtol, cancelling
        x, q = problem.features, problem.n_features
        sizes = abs(at.metric) if at.factor is None else abs(at.factor).T @ abs(at.factor)
        self._norms, self._share = quadratic_forms(abs(x), sizes), RESIDUAL_SHARE * rtol
        if at.is_best:  # θ is set by rows on their kink, and carries the rounding of them all
            self._share = max(self._share * (1 + problem.n_thresholds**0.5), BEST_THRESHOLD_ERROR)
        # Σ α s δδᵀ and Σ α s at each node; then the sizes of their terms, which set the tolerance.
        self._matrix = problem.l2 * at.metric + problem.trace * np.eye(q)
        self._flows, self._masses = np.zeros((2, problem.n_nodes))
        self._squares, self.noise = problem.l2 * abs(at.metric).diagonal() + problem.trace, 0.0
        if problem.pull:
            pulls = np.full(len(problem.rows.edges), problem.pull)
            self._add_pairs(problem.rows.edges, pulls, pulls)
        largest = 10 * self._norms.max() + problem.margin + 2 * abs(at.thresholds).max()
        reach = 2 * self._share * largest
        blocks = scan(problem.rows, x, at.metric, at.thresholds, problem.margin, lambda b: b, reach)
        self.kinked = ListedRows.join([problem.no_rows, *map(self._add_rows, blocks)])

        lengths = np.sqrt(self._squares)
        gradient, room = self._matrix, np.outer(lengths, lengths) + problem.l2 * sizes
        if at.factor is not None:
            gradient, room = 2 * at.factor @ gradient, 2 * abs(at.factor) @ room
        self.base = np.append(gradient[at.entries], -self._on_thresholds(self._flows))
        room = np.append(room[at.entries], self._on_thresholds(self._masses))
        self.room = np.maximum(rtol * room, NO_ROOM)

    def _add_rows(self, block: Block) -> ListedRows:
        """Add the rows that are off their kink, and return the others."""
        problem, r, ends = self.problem, block.residuals, block.pairs.nodes
        sizes = abs(quadratic_forms(block.deltas, self.at.metric)) + problem.margin
        sizes += abs(self.at.thresholds)[ends].sum(axis=1)
        if self.cancelling:
            sizes += CANCELLATION_SHARE / RESIDUAL_SHARE * 2 * self._norms[ends].sum(axis=1)
        sizes = block.terms.on_rows(sizes)
        if isinstance(block.rows, ListedTriplets) and not self.cancelling:
            sizes = np.minimum(sizes, MOST_CANCELLED * (problem.margin + abs(r)))
        errors, weights = self._share * sizes, problem.weights(block.rows)
        may_cost = weights * (r >= -errors)
        if problem.is_squared:
            alphas = 2 * weights * r.clip(0)
            most = alphas + 2 * may_cost * errors / self.rtol
            self.noise += float((alphas + may_cost * errors) @ errors)
        else:
            alphas, most = weights * (r > errors), may_cost
            self.noise += float(may_cost @ errors)
        self._add_pairs(block.pairs, block.terms.on_pairs(alphas), block.terms.on_pairs(most))
        return block.rows[(abs(r) <= errors) & (not problem.is_squared)]

    def _add_pairs(self, pairs: ListedPairs, alphas: Floats, most: Floats) -> None:
        x, n, ends = self.problem.features, self.problem.n_nodes, pairs.nodes.ravel()
        deltas, signed = differences(x, pairs.nodes), pairs.signs * alphas
        masses = np.bincount(ends, most.repeat(2), n)
        self._matrix += deltas.T @ (signed[:, None] * deltas)
        self._flows += np.bincount(ends, signed.repeat(2), n)
        self._masses += masses
        # A constant column has no size but that of its values.
        cancels = self.cancelling | (self.problem.spreads == 0)
        self._squares += most @ deltas**2 + cancels * CANCELLATION_SHARE * 2 * (masses @ x**2)

    def _on_thresholds(self, at_nodes: Floats) -> Floats:
        """From a sum at each node to one for each learned threshold. One for all is t = 2θ."""
        if self.problem.learn_threshold:
            return at_nodes.sum(axis=-1, keepdims=True) / 2
        return at_nodes[..., : self.problem.n_thresholds]

    def _kink_slopes(self, length: int) -> Iterator[Floats]:
        """Blocks with a row for each row on its kink: what α = w adds, in units of `room`."""
        problem, factor, (a, b) = self.problem, self.at.factor, np.nonzero(self.at.entries)
        for rows in self.kinked.blocks(len(self.base)):
            terms, n_nodes = rows.terms, problem.n_nodes
            deltas = differences(problem.features, terms.pairs.nodes)
            images = terms.pairs.signs[:, None] * (
                deltas if factor is None else 2 * deltas @ factor.T
            )
            slopes = images[:, a] * deltas[:, b]
            if length > len(a):
                incidence = terms.pairs.incidence(n_nodes)
                flows = (
                    incidence.toarray()
                    if problem.has_node_thresholds
                    else incidence.sum(axis=1)[:, None]
                )
                slopes = np.hstack([slopes, -self._on_thresholds(flows)])
            yield problem.weights(rows)[:, None] * terms.on_rows(slopes) / self.room[:length]

    def compare(self, claimed: Floats) -> tuple[bool | None, Floats]:
        """Whether the claim is a subgradient, or None if that stays open; and one that is near it.

        A claim that ends after the gradient's entries says nothing of the thresholds.
        """
        length = len(claimed)
        base, room = self.base[:length], self.room[:length]
        wanted, lowest, highest = (claimed - base) / room, *np.zeros((2, length))
        for slopes in self._kink_slopes(length):
            lowest += slopes.clip(max=0).sum(axis=0)
            highest += slopes.clip(min=0).sum(axis=0)
        if (abs(wanted - wanted.clip(lowest, highest)) > 1).any():
            return False, base + room * wanted.clip(lowest, highest)
        if not len(self.kinked):
            return True, base
        # Most solvers give every row on its kink the same α/w, so that is tried first.
        missed = _missed((lowest + highest)[None], wanted)
        if abs(missed).max() > 1 and len(self.kinked) * length <= MAX_COEFFICIENTS:
            missed = _missed(np.vstack(list(self._kink_slopes(length))), wanted)
        if abs(missed).max() <= 1:
            return True, claimed - room * missed
        # No α gets further in the direction that was missed, however well the fit has gone.
        furthest = sum((slopes @ missed).clip(min=0).sum() for slopes in self._kink_slopes(length))
        is_apart = wanted @ missed - furthest > abs(missed).sum()
        return False if is_apart else None, claimed - room * missed


def _missed(slopes: Floats, wanted: Floats) -> Floats:
    """What is left of `wanted` after the best sum of these rows, each times a number in [0, 1]."""
    return wanted - lsq_linear(slopes.T, wanted, (0, 1), method="bvls").x @ slopes
