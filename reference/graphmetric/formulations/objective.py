"""The objective in floating point, with bounds that account for every rounding error.

δᵀMδ in floats loses twice the digits that the features' conditioning costs, and ‖Lδ‖² only once.
So a metric is held as M = LᵀL + E with a small E, and each pair gets its own error bound.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from graphmetric.arrays import Floats, Ints, row_blocks
from graphmetric.data.pairs import count_pairs
from graphmetric.formulations.pair_sets import AllPairs, ListedPairs, PairSet
from graphmetric.formulations.scan import Block, scan
from graphmetric.limits import RTOL
from graphmetric.numerics.distances import differences, quadratic_forms
from graphmetric.numerics.linalg import psd_factor
from graphmetric.numerics.rounding import (
    EPSILON,
    central_row,
    gram_norm_interval,
    project,
    roundings,
    row_norms,
)
from graphmetric.threads import map_blocks

if TYPE_CHECKING:
    from graphmetric.formulations.problem import Problem
    from graphmetric.formulations.rival import Rival

T = TypeVar("T")

LEADING_BITS = 20
"""Products of two such numbers sum over 2^12 rows without rounding."""

FAR = 2.0**10
"""A pair this many of its lengths from the centre loses three digits if its ends are projected."""

WIDE, NEAR = 128, 4.0
"""From this rank on, a Gram matrix is quicker than the differences, if it loses just a digit: no
node may be more than this many thresholds from the centre."""

LUCK = 30
"""Rounding usually costs this many times less than it could. A rounded M that beats more than that
may be indefinite."""

UNDERFLOW = 1e-300
"""More than a sum of squares can lose by underflow."""


@dataclass(frozen=True)
class SplitMetric:
    """M = factorᵀ factor + rest. It need be neither symmetric nor semidefinite.

    Attributes:
        rest: Each entry is right to one rounding. A vector stands for a diagonal, and None for 0.
        squared_norm: Bounds on ‖M‖²_F.
    """

    factor: Floats
    rest: Floats | None
    squared_norm: tuple[float, float]

    @classmethod
    def of_factor(cls, factor: Floats) -> "SplitMetric":
        """Exactly LᵀL, which floats could only round."""
        used = factor[factor.any(axis=1)]
        with np.errstate(over="ignore", invalid="ignore"):
            return cls(used, None, gram_norm_interval(used))

    @classmethod
    def of_matrix(cls, matrix: Floats) -> "SplitMetric":
        """Exactly this (q, q) matrix."""
        no_rows = np.empty((0, len(matrix)))
        if not matrix.any():
            return cls.of_factor(no_rows)
        with np.errstate(over="ignore", invalid="ignore"):
            square, error = float(np.sum(matrix**2)), roundings(matrix.size + 2)
            norm = max(0.0, square * (1 - error) - UNDERFLOW), square * (1 + error) + UNDERFLOW
            if np.count_nonzero(matrix) == np.count_nonzero(matrix.diagonal()):
                return cls(no_rows, matrix.diagonal(), norm)
            factor = _short_factor(matrix)
            return cls(factor, matrix - factor.T @ factor, norm)

    def times(self, scale: float) -> "SplitMetric":
        """About scale · M, for searches: the products are rounded."""
        rest = None if self.rest is None else scale * self.rest
        small, large = self.squared_norm
        norm = scale**2 * small, scale**2 * large
        return SplitMetric(math.sqrt(scale) * self.factor, rest, norm)


class Estimate(NamedTuple):
    """A number as computed in floats, and bounds on its exact value."""

    low: float
    value: float
    high: float


OVERFLOW = Estimate(0.0, math.inf, math.inf)


@dataclass(frozen=True)
class Objective:
    """The two parts of the objective at one metric, and their sum.

    Attributes:
        thresholds: The θ at which the loss is at most `loss.high`.
        rival: For a matching whose thresholds were not given, the α/w behind `loss.low`.
    """

    loss: Estimate
    penalty: Estimate
    thresholds: Floats
    rival: "Rival | None" = None

    @property
    def low(self) -> float:
        return (self.loss.low + self.penalty.low) * (1 - roundings(2))

    @property
    def value(self) -> float:
        return self.loss.value + self.penalty.value

    @property
    def high(self) -> float:
        return (self.loss.high + self.penalty.high) * (1 + roundings(2))


def enclose(
    problem: "Problem", metric: SplitMetric, thresholds: Floats | None = None, rtol: float = 0.0
) -> Objective:
    """The objective at a metric, between bounds that hold in exact arithmetic.

    Args:
        problem: The program.
        metric: M.
        thresholds: A matching's θ. Without them, the objective is the least over all θ.
        rtol: The gap that is sought. A loose one allows quicker arithmetic and wider bounds.
    """
    theta = np.full(problem.n_nodes, 0.5) if thresholds is None else thresholds
    with np.errstate(over="ignore", invalid="ignore"):
        mapped, penalty = MappedNodes(problem, metric, rtol), _penalty(problem.l2, metric)
        if not (mapped.is_finite and np.isfinite(theta).all()):
            return Objective(OVERFLOW, penalty, theta)
        if thresholds is None and problem.has_node_thresholds:
            rival = _balanced_rival(mapped)
            # Any θ bounds the least loss from above, and any balanced α from below.
            loss = _loss(mapped, rival.thresholds)._replace(low=_rival_gain(mapped, rival))
            return Objective(loss, penalty, rival.thresholds, rival)
        return Objective(_loss(mapped, theta), penalty, theta)


def cost_of_rounding(
    problem: "Problem", metric: SplitMetric, sizes: Floats, thresholds: Floats
) -> float:
    """How much of the loss may be due to rounding the entries of M, of these sizes, to floats."""

    def cost(block: Block, errors: Floats) -> float:
        deltas = np.abs(differences(problem.features, block.pairs.nodes))
        shifts = EPSILON * quadratic_forms(deltas, sizes)
        reached = np.clip(block.residuals + errors + shifts, 0, shifts)
        return float(problem.weights(block.pairs) @ reached)

    return sum(MappedNodes(problem, metric).scan(problem.pairs, thresholds, cost))


def survives_rounding(
    problem: "Problem", factor: Floats, thresholds: Floats, objective: float, rtol: float
) -> bool:
    """Whether LᵀL, rounded to floats, still has this objective within the tolerance."""
    allowed = max(rtol, RTOL) * objective + problem.negligible_loss
    metric, spreads = factor.T @ factor, problem.spreads
    if EPSILON * (spreads @ np.abs(metric) @ spreads) * sum(problem.class_totals) <= allowed:
        return True
    cost = cost_of_rounding(problem, SplitMetric.of_factor(factor), np.abs(metric), thresholds)
    if allowed < cost <= LUCK * allowed:
        return (
            enclose(problem, SplitMetric.of_matrix(metric), thresholds).high <= objective + allowed
        )
    return cost <= allowed


class MappedNodes:
    """The nodes as points (L x, x), between which the distance is ‖Lδ‖² + δᵀEδ.

    Attributes:
        points: L x for each node, followed by x if there is an E.
        metric: The metric between those points: the identity, and then E.
        errors: For each node, a bound on the length of the error in L x.
        radii: ‖L x‖ for each node. Nodes that occur in no pair may be left at 0.
    """

    def __init__(self, problem: "Problem", split: SplitMetric, rtol: float = 0.0) -> None:
        self.problem, self.split, self.rtol = problem, split, rtol
        self.rank, used = len(split.factor), problem.used_nodes
        is_sample = 2 * len(used) < problem.n_nodes  # or else copying the rows costs more
        features = problem.features[used] if is_sample else problem.features
        points, errors = project(features, central_row(features), split.factor.T, rtol)
        radii = row_norms(points)
        self.metric: Floats = np.ones(self.rank)
        if split.rest is not None and self.rank == 0:
            points, self.metric = features, split.rest
        elif split.rest is not None:
            points = np.hstack([points, features])
            self.metric = np.eye(self.rank + problem.n_features)
            self.metric[self.rank :, self.rank :] = split.rest
        self.points, self.errors, self.radii = (
            _spread(rows, used, problem.n_nodes) if is_sample else rows
            for rows in (points, errors, radii)
        )

    @property
    def is_finite(self) -> bool:
        return all(np.isfinite(part).all() for part in (self.errors, self.radii, self.metric))

    def scan(
        self, pairs: PairSet, thresholds: Floats, visit: Callable[[Block, Floats], T]
    ) -> Iterator[T]:
        """Yield `visit(block, errors)` for blocks that cover every pair that costs anything.

        A residual is off by at most its entry of `errors` and one rounding of its own size.
        """
        margin, sizes = self.problem.margin, np.abs(thresholds)
        # Without E, a non-edge that costs anything is no longer than this.
        longest, drift = math.sqrt(margin + 2 * sizes.max()), 2 * self.errors.max()
        length = longest if self.split.rest is None else 2 * self.radii
        reach = 2 * self._error(length + drift, drift, margin + 2 * sizes.max())
        far = self.radii > FAR * longest
        any_far = far.any()

        def measure(block: Block) -> T:
            i, j = block.pairs.nodes.T
            if self.points.shape[1] == 0:
                return visit(block, _error_of_sum(thresholds[i], thresholds[j]))
            lengths = row_norms(block.deltas[:, : self.rank])
            drifts = self.errors[i] + self.errors[j]
            if any_far and len(rows := np.flatnonzero(far[i] & (self.radii[i] > FAR * lengths))):
                images, drifts[rows] = self._project_differences(block.pairs[rows])
                block.deltas[rows, : self.rank], lengths[rows] = images, row_norms(images)
                excess = quadratic_forms(block.deltas[rows], self.metric)
                excess -= thresholds[i[rows]] + thresholds[j[rows]]
                block.residuals[rows] = margin + block.pairs.signs[rows] * excess
            errors = self._error(lengths, drifts, sizes[i] + sizes[j] + margin)
            if (rest := self.split.rest) is not None:
                terms = quadratic_forms(np.abs(block.deltas[:, self.rank :]), np.abs(rest))
                errors += roundings(2 * len(self.metric) + 8) * terms
            return visit(block, errors)

        return scan(pairs, self.points, self.metric, thresholds, margin, measure, reach)

    def suits_table(self, thresholds: Floats) -> bool:
        """Whether to read all distances from a Gram matrix: it is much quicker, and as accurate."""
        problem, longest = self.problem, math.sqrt(self.problem.margin + 2 * abs(thresholds).max())
        is_wide = (
            self.split.rest is None and self.rank >= WIDE and isinstance(problem.pairs, AllPairs)
        )
        return is_wide and self.radii.max() <= NEAR * longest

    def scan_table(
        self, thresholds: Floats, visit: Callable[[ListedPairs, Floats, Floats], T]
    ) -> Iterator[T]:
        """Yield `visit(pairs, residuals, errors)` for all pairs, as ‖y_i‖² + ‖y_j‖² − 2 y_iᵀy_j."""
        problem, points, sizes = self.problem, self.points, np.abs(thresholds)
        own = np.vecdot(points, points) - thresholds

        def measure(rows: slice) -> T:
            pairs = problem.pairs[np.arange(count_pairs(rows.start), count_pairs(rows.stop))]
            i, j = pairs.nodes.T
            excess = own[i] + own[j] - 2 * (points[rows] @ points[: rows.stop].T)[j - rows.start, i]
            drifts, constants = (
                self.errors[i] + self.errors[j],
                sizes[i] + sizes[j] + problem.margin,
            )
            errors = self._error(1.01 * (self.radii[i] + self.radii[j]), drifts, constants)
            return visit(pairs, problem.margin + pairs.signs * excess, errors)

        return map_blocks(
            measure, row_blocks(len(points), len(points)), problem.n_pairs * self.rank
        )

    def _project_differences(self, pairs: ListedPairs) -> tuple[Floats, Floats]:
        first, second = self.problem.features[pairs.nodes.T]
        return project(first, second, self.split.factor.T, self.rtol)

    def _error(self, length: Floats | float, drift: Floats, constants: Floats) -> Floats:
        """A residual's error, from ‖Lδ‖, the error of that, and margin + |θ_i| + |θ_j|."""
        arithmetic = roundings(len(self.metric) + 8) * (np.square(length) + constants)
        return 1.01 * drift * (2 * length + drift) + arithmetic


def _spread(rows: Floats, nodes: Ints, n_nodes: int) -> Floats:
    """A table with a row for every node: these for `nodes`, and zeros for the rest."""
    table = np.zeros((n_nodes, *rows.shape[1:]))
    table[nodes] = rows
    return table


def _loss(mapped: MappedNodes, thresholds: Floats) -> Estimate:
    """Σ w_k [r_k]₊."""

    def sums(pairs: ListedPairs, residuals: Floats, errors: Floats) -> Estimate:
        weights, summing = mapped.problem.weights(pairs), roundings(len(errors) + 8)
        low, value, high = (
            float(weights @ np.maximum(moved, 0))
            for moved in (residuals - errors, residuals, residuals + errors)
        )
        return Estimate(low * (1 - summing), value, high * (1 + summing))

    def of_block(block: Block, errors: Floats) -> Estimate:
        return sums(block.pairs, block.residuals, errors)

    if mapped.suits_table(thresholds):
        parts = list(mapped.scan_table(thresholds, sums))
    else:
        parts = list(mapped.scan(mapped.problem.pairs, thresholds, of_block))
    low, value, high = map(float, np.reshape(parts, (-1, 3)).sum(axis=0))
    if not math.isfinite(high):
        return OVERFLOW
    summing = roundings(len(parts) + 2)
    return Estimate(low * (1 - summing), value, high * (1 + summing))


def _penalty(l2: float, metric: SplitMetric) -> Estimate:
    """(l2/2) ‖M‖²_F."""
    small, large = metric.squared_norm
    if l2 == 0 or large == 0:
        return Estimate(0.0, 0.0, 0.0)
    if not math.isfinite(large):
        return OVERFLOW
    low, high = math.nextafter(l2 * small / 2, 0), math.nextafter(l2 * large / 2, math.inf)
    return Estimate(low, (low + high) / 2, high)


def _balanced_rival(mapped: MappedNodes) -> "Rival":
    """A matching's worst rival, changed slightly so that its degrees are exactly right."""
    from graphmetric.formulations.balance import balance
    from graphmetric.formulations.rival import worst_rival

    problem, metric = mapped.problem, mapped.metric
    rival = worst_rival(problem, np.diag(metric) if metric.ndim == 1 else metric, mapped.points)
    return replace(rival, flips=balance(rival.pairs, rival.flips, problem.n_nodes))


def _rival_gain(mapped: MappedNodes, rival: "Rival") -> float:
    """At most Σ α_k r_k, which is the same at every θ when the α are balanced."""
    flipped = rival.flips > 0
    pairs = rival.pairs[flipped]
    alphas = mapped.problem.weights(pairs) * rival.flips[flipped]
    blocks = mapped.scan(pairs, rival.thresholds, lambda block, errors: block.residuals - errors)
    least = np.concatenate([np.empty(0), *blocks])
    gain = float(alphas @ least - roundings(len(alphas) + 8) * (alphas @ np.abs(least)))
    return gain if gain > 0 else 0.0


def _short_factor(matrix: Floats) -> Floats:
    """L with LᵀL near the matrix if that is semidefinite, and so few bits that LᵀL is exact."""
    roots = np.sqrt(np.abs(matrix.diagonal()))
    divisors = np.where(roots > 0, roots, 1)
    factor = psd_factor((matrix / divisors / divisors[:, None]).clip(-1, 1)) * roots
    places = np.frexp(np.abs(factor).max(axis=0))[1] - LEADING_BITS
    short = np.ldexp(np.rint(np.ldexp(factor, -places)), places)
    return short[short.any(axis=1)]


def _error_of_sum(first: Floats, second: Floats) -> Floats:
    """More than the rounding error of first + second, and 0 where the sum is exact."""
    total = first + second
    return 2 * (np.abs(total - first - second) + np.abs(total - second - first))
