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
from graphmetric.formulations.pair_sets import AllPairs, ListedPairs
from graphmetric.formulations.rows import ListedRows
from graphmetric.formulations.scan import Block, RowSet, scan
from graphmetric.formulations.threshold import best_threshold
from graphmetric.formulations.triplet_sets import AllTriplets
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
        trace: Bounds on tr(M).
    """

    factor: Floats
    rest: Floats | None
    squared_norm: tuple[float, float]
    trace: tuple[float, float]

    @classmethod
    def of_factor(cls, factor: Floats) -> "SplitMetric":
        """Exactly LᵀL, which floats could only round."""
        used = factor[factor.any(axis=1)]
        with np.errstate(over="ignore", invalid="ignore"):
            return cls(used, None, gram_norm_interval(used), _sum_interval(used**2))

    @classmethod
    def of_matrix(cls, matrix: Floats) -> "SplitMetric":
        """Exactly this (q, q) matrix."""
        no_rows = np.empty((0, len(matrix)))
        if not matrix.any():
            return cls.of_factor(no_rows)
        with np.errstate(over="ignore", invalid="ignore"):
            least, most = _sum_interval(matrix**2)
            sizes = (max(0.0, least), most), _sum_interval(matrix.diagonal())
            if np.count_nonzero(matrix) == np.count_nonzero(matrix.diagonal()):
                return cls(no_rows, matrix.diagonal(), *sizes)
            factor = _short_factor(matrix)
            return cls(factor, matrix - factor.T @ factor, *sizes)

    def times(self, scale: float) -> "SplitMetric":
        """About scale · M, for searches: the products are rounded."""
        rest = None if self.rest is None else scale * self.rest
        (small, large), (least, most) = self.squared_norm, self.trace
        sizes = (scale**2 * small, scale**2 * large), (scale * least, scale * most)
        return SplitMetric(math.sqrt(scale) * self.factor, rest, *sizes)


class Estimate(NamedTuple):
    """A number as computed in floats, and bounds on its exact value."""

    low: float
    value: float
    high: float


def _total(parts: list[Estimate]) -> Estimate:
    """The sum, with room for its own rounding and for one more in each part."""
    table = np.reshape(parts, (-1, 3))
    (low, value, high), errors = table.sum(axis=0), roundings(len(parts) + 2) * abs(table).sum(0)
    if not math.isfinite(high):
        return OVERFLOW
    return Estimate(float(low - errors[0]), float(value), float(high + errors[2]))


OVERFLOW = Estimate(0.0, math.inf, math.inf)


@dataclass(frozen=True)
class Objective:
    """The two parts of the objective at one metric, and their sum.

    Attributes:
        loss: The rows' part, with LMNN's pull.
        penalty: (l2/2) ‖M‖²_F + trace · tr(M).
        thresholds: The θ at which the loss is at most `loss.high`.
        rival: For a matching whose thresholds were not given, the α/w behind `loss.low`.
    """

    loss: Estimate
    penalty: Estimate
    thresholds: Floats
    rival: "Rival | None" = None

    @property
    def low(self) -> float:
        return _total([self.loss, self.penalty]).low

    @property
    def value(self) -> float:
        return self.loss.value + self.penalty.value

    @property
    def high(self) -> float:
        return _total([self.loss, self.penalty]).high


def enclose(
    problem: "Problem", metric: SplitMetric, thresholds: Floats | None = None, rtol: float = 0.0
) -> Objective:
    """The objective at a metric, between bounds that hold in exact arithmetic.

    Args:
        problem: The program.
        metric: M.
        thresholds: θ for each node. Without them, learned ones take their best values.
        rtol: The gap that is sought. A loose one allows quicker arithmetic and wider bounds.
    """
    theta = (
        np.full(problem.n_nodes, problem.fixed_threshold / 2) if thresholds is None else thresholds
    )
    with np.errstate(over="ignore", invalid="ignore"):
        mapped, penalty = MappedNodes(problem, metric, rtol), _penalty(problem, metric)
        if not (mapped.is_finite and np.isfinite(theta).all()):
            return Objective(OVERFLOW, penalty, theta)
        if thresholds is None and problem.learn_threshold:
            threshold, least = best_threshold(mapped)
            theta = np.full(problem.n_nodes, threshold / 2)
            loss = _loss(mapped, theta) if math.isfinite(threshold) else OVERFLOW
            return Objective(loss._replace(low=least), penalty, theta)
        if thresholds is None and problem.has_node_thresholds:
            rival = _balanced_rival(mapped)
            # Any θ bounds the least loss from above, and any balanced α from below.
            loss = _loss(mapped, rival.thresholds)._replace(low=_rival_gain(mapped, rival))
            return Objective(loss, penalty, rival.thresholds, rival)
        return Objective(_loss(mapped, theta), penalty, theta)


def cost_of_rounding(
    problem: "Problem", metric: SplitMetric, sizes: Floats, thresholds: Floats
) -> float:
    """How much of the objective may be due to rounding entries of M, of these sizes, to floats."""

    def shifts_of(pairs: ListedPairs) -> Floats:
        return EPSILON * quadratic_forms(np.abs(differences(problem.features, pairs.nodes)), sizes)

    def cost(block: Block, errors: Floats) -> float:
        shifts = block.terms.on_rows(shifts_of(block.pairs))
        highest = block.residuals + errors + shifts
        rises = np.clip(highest, 0, shifts) * (2 * highest if problem.is_squared else 1)
        return float(problem.weights(block.rows) @ rises)

    pulled = shifts_of(problem.rows.edges).sum() if problem.pull else 0.0
    losses = sum(MappedNodes(problem, metric).scan(problem.rows, thresholds, cost))
    return losses + problem.pull * float(pulled)


def survives_rounding(
    problem: "Problem", factor: Floats, thresholds: Floats, objective: float, rtol: float
) -> bool:
    """Whether LᵀL, rounded to floats, still has this objective within the tolerance."""
    allowed = max(rtol, RTOL) * objective + problem.negligible_loss
    metric, spreads = factor.T @ factor, problem.spreads
    weight = sum(problem.class_totals) + (problem.pull and problem.pull * len(problem.rows.edges))
    if (
        EPSILON * (spreads @ np.abs(metric) @ spreads) * weight <= allowed
        and not problem.is_squared
    ):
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
        self,
        rows: RowSet,
        thresholds: Floats,
        visit: Callable[[Block, Floats], T],
        *,
        reach: float = 0.0,
        margin: float | None = None,
    ) -> Iterator[T]:
        """Yield `visit(block, errors)` for blocks that cover every row that costs anything.

        A residual is off by at most its entry of `errors` and one rounding of its own size.
        Rows within `reach` of a cost are covered too. The margin is the problem's, unless given.
        """
        margin, sizes = self.problem.margin if margin is None else margin, np.abs(thresholds)
        # Without E, a non-edge that costs anything is no longer than this.
        longest, drift = (
            math.sqrt(self.problem.margin + 2 * sizes.max() + reach),
            2 * self.errors.max(),
        )
        is_short = self.split.rest is None and not isinstance(rows, AllTriplets)
        length = longest if is_short else 2 * self.radii
        reaches = reach + 4 * self._error(length + drift, drift, margin + 2 * sizes.max())
        far = self.radii > FAR * longest
        any_far = far.any()

        def measure(block: Block) -> T:
            pairs, terms = block.pairs, block.terms
            i, j = pairs.nodes.T
            if self.points.shape[1] == 0:
                return visit(block, terms.on_rows(_error_of_sum(thresholds[i], thresholds[j])))
            lengths = row_norms(block.deltas[:, : self.rank])
            drifts = self.errors[i] + self.errors[j]
            if any_far and len(again := np.flatnonzero(far[i] & (self.radii[i] > FAR * lengths))):
                images, drifts[again] = self._project_differences(pairs[again])
                block.deltas[again, : self.rank], lengths[again] = images, row_norms(images)
                excess = quadratic_forms(block.deltas, self.metric) - (
                    thresholds[i] + thresholds[j]
                )
                block.residuals[:] = margin + terms.on_rows(pairs.signs * excess)
            errors = self._error(lengths, drifts, sizes[i] + sizes[j] + margin)
            if (rest := self.split.rest) is not None:
                products = quadratic_forms(np.abs(block.deltas[:, self.rank :]), np.abs(rest))
                errors += roundings(2 * len(self.metric) + 8) * products
            return visit(block, terms.on_rows(errors))

        return scan(rows, self.points, self.metric, thresholds, margin, measure, reaches)

    def suits_table(self, thresholds: Floats) -> bool:
        """Whether to read all distances from a Gram matrix: it is much quicker, and as accurate."""
        problem, longest = self.problem, math.sqrt(self.problem.margin + 2 * abs(thresholds).max())
        is_wide = (
            self.split.rest is None and self.rank >= WIDE and isinstance(problem.rows, AllPairs)
        )
        return is_wide and self.radii.max() <= NEAR * longest

    def scan_table(
        self, thresholds: Floats, visit: Callable[[ListedPairs, Floats, Floats], T]
    ) -> Iterator[T]:
        """Yield `visit(pairs, residuals, errors)` for all pairs, as ‖y_i‖² + ‖y_j‖² − 2 y_iᵀy_j."""
        problem, points, sizes = self.problem, self.points, np.abs(thresholds)
        own = np.vecdot(points, points) - thresholds

        def measure(rows: slice) -> T:
            pairs = problem.rows[np.arange(count_pairs(rows.start), count_pairs(rows.stop))]
            assert isinstance(pairs, ListedPairs)
            i, j = pairs.nodes.T
            excess = own[i] + own[j] - 2 * (points[rows] @ points[: rows.stop].T)[j - rows.start, i]
            drifts, constants = (
                self.errors[i] + self.errors[j],
                sizes[i] + sizes[j] + problem.margin,
            )
            errors = self._error(1.01 * (self.radii[i] + self.radii[j]), drifts, constants)
            return visit(pairs, problem.margin + pairs.signs * excess, errors)

        return map_blocks(measure, row_blocks(len(points), len(points)), problem.n_rows * self.rank)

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
    """Σ w_k ℓ(r_k) + pull · Σ D_ij."""
    problem = mapped.problem

    def sums(rows: ListedRows, residuals: Floats, errors: Floats) -> Estimate:
        weights, summing = problem.weights(rows), roundings(len(errors) + 12)
        low, value, high = (
            float(weights @ problem.losses(moved))
            for moved in (residuals - errors, residuals, residuals + errors)
        )
        return Estimate(low * (1 - summing), value, high * (1 + summing))

    def of_block(block: Block, errors: Floats) -> Estimate:
        return sums(block.rows, block.residuals, errors)

    def of_targets(block: Block, errors: Floats) -> Estimate:
        low, high = _sum_interval(block.residuals - errors), _sum_interval(block.residuals + errors)
        return _weighted(problem.pull, low[0], high[1])

    if mapped.suits_table(thresholds):
        return _total(list(mapped.scan_table(thresholds, sums)))
    parts = list(mapped.scan(problem.rows, thresholds, of_block))
    if problem.pull:
        parts += mapped.scan(problem.rows.edges, thresholds, of_targets, margin=0.0)
    return _total(parts)


def _penalty(problem: "Problem", metric: SplitMetric) -> Estimate:
    """(l2/2) ‖M‖²_F + trace · tr(M)."""
    parts = (problem.l2 / 2, metric.squared_norm), (problem.trace, metric.trace)
    return _total([_weighted(weight, *bounds) for weight, bounds in parts if weight])


def _weighted(weight: float, low: float, high: float) -> Estimate:
    """weight times a number between these bounds. An underflow cannot make it 0."""
    most = math.nextafter(weight * high, math.inf) if high else 0.0
    return Estimate(weight * low, weight * (low + high) / 2, most)


def _sum_interval(terms: Floats) -> tuple[float, float]:
    """Bounds on the sum of terms that are each right to two roundings, or have underflowed."""
    total, error = float(terms.sum()), roundings(terms.size + 4) * float(np.abs(terms).sum())
    error += UNDERFLOW if terms.size else 0.0
    return total - error, total + error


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
