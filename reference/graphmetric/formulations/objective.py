"""The objective in floating point, with bounds that account for every rounding error."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from graphmetric.arrays import Floats
from graphmetric.formulations.mapped_nodes import MappedNodes
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.rows import ListedRows
from graphmetric.formulations.scan import Block
from graphmetric.formulations.split_metric import SplitMetric
from graphmetric.formulations.threshold import best_threshold
from graphmetric.limits import RTOL
from graphmetric.numerics.distances import differences, quadratic_forms
from graphmetric.numerics.rounding import EPSILON, roundings, sum_interval

if TYPE_CHECKING:
    from graphmetric.formulations.problem import Problem
    from graphmetric.formulations.rival import Rival


LUCK = 30
"""Rounding usually costs this many times less than it could. A rounded M that beats more than that
may be indefinite."""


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
        mapped, penalty = MappedNodes(problem, metric, rtol), enclose_penalty(problem, metric)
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


def rounding_shifts(problem: "Problem", pairs: ListedPairs, sizes: Floats) -> Floats:
    """How far each pair's D can move when entries of M, of these sizes, are rounded to floats."""
    return EPSILON * quadratic_forms(np.abs(differences(problem.features, pairs.nodes)), sizes)


def rounding_allowance(problem: "Problem", objective: float, rtol: float) -> float:
    """How much rounding M to floats may add to this objective."""
    return max(rtol, RTOL) * objective + problem.negligible_loss


def cost_of_rounding(
    problem: "Problem", metric: SplitMetric, sizes: Floats, thresholds: Floats
) -> float:
    """How much of the objective may be due to rounding entries of M, of these sizes, to floats."""

    def cost(block: Block, errors: Floats) -> float:
        shifts = block.terms.on_rows(rounding_shifts(problem, block.pairs, sizes))
        highest = block.residuals + errors + shifts
        rises = np.clip(highest, 0, shifts) * (2 * highest if problem.is_squared else 1)
        return float(problem.weights(block.rows) @ rises)

    pulled = rounding_shifts(problem, problem.rows.edges, sizes).sum() if problem.pull else 0.0
    losses = sum(MappedNodes(problem, metric).scan(problem.rows, thresholds, cost))
    return losses + problem.pull * float(pulled)


def survives_rounding(
    problem: "Problem", factor: Floats, thresholds: Floats, objective: float, rtol: float
) -> bool:
    """Whether LᵀL, rounded to floats, still has this objective within the tolerance."""
    allowed = rounding_allowance(problem, objective, rtol)
    metric, spreads = factor.T @ factor, problem.spreads
    weight = sum(problem.class_totals) + (problem.pull and problem.pull * len(problem.rows.edges))
    largest_shift = EPSILON * (spreads @ np.abs(metric) @ spreads)
    if largest_shift * weight <= allowed and not problem.is_squared:
        return True
    cost = cost_of_rounding(problem, SplitMetric.of_factor(factor), np.abs(metric), thresholds)
    if allowed < cost <= LUCK * allowed:
        return (
            enclose(problem, SplitMetric.of_matrix(metric), thresholds).high <= objective + allowed
        )
    return cost <= allowed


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
        low, high = sum_interval(block.residuals - errors), sum_interval(block.residuals + errors)
        return _weighted(problem.pull, low[0], high[1])

    if mapped.suits_table(thresholds):
        return _total(list(mapped.scan_table(thresholds, sums)))
    parts = list(mapped.scan(problem.rows, thresholds, of_block, merge=not problem.is_squared))
    if problem.pull:
        parts += mapped.scan(problem.rows.edges, thresholds, of_targets, margin=0.0)
    return _total(parts)


def enclose_penalty(problem: "Problem", metric: SplitMetric) -> Estimate:
    """(l2/2) ‖M‖²_F + trace · tr(M)."""
    parts = (problem.l2 / 2, metric.squared_norm), (problem.trace, metric.trace)
    return _total([_weighted(weight, *bounds) for weight, bounds in parts if weight])


def _weighted(weight: float, low: float, high: float) -> Estimate:
    """weight times a number between these bounds. An underflow cannot make it 0."""
    most = math.nextafter(weight * high, math.inf) if high else 0.0
    return Estimate(weight * low, weight * (low + high) / 2, most)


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
