"""The usual slips behind a failed check. These are hints, and no verdict rests on them."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from graphmetric.arrays import Floats
from graphmetric.errors import GraphMetricError
from graphmetric.formulations.mapped_nodes import MappedNodes
from graphmetric.formulations.objective import Objective, enclose
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.scan import Block
from graphmetric.formulations.split_metric import SplitMetric
from graphmetric.oracle.candidate import Candidate
from graphmetric.oracle.near_programs import near_programs

MAX_SCALINGS = 30
"""Each costs a pass over the pairs, and a right scale is usually found within ten."""

MAX_SCALE = 1e30
"""No change of units explains more, and the scaled matrix stays far from overflow."""

SAME = 1e-4
"""Numbers that differ by less than this share are taken to be the same quantity."""

ON_KINK = 1e-9
"""The search for a learned threshold ends within this share of the margin from a kink."""

NEARBY_SCALES = (0.9, 1.1, 0.99, 1.01)
"""No optimum gains by such a scaling, so most near programs are ruled out before any is solved."""

MAX_SOLVING_SIZE = 10_000_000
"""Rows times entries of M, up to which a near program is solved in about a second at most."""


def misreadings(candidate: Candidate, passes: Callable[[Floats, bool], bool]) -> Iterator[str]:
    """The first other reading of the array that passes."""
    array = candidate.array
    if array.shape[0] != array.shape[1]:
        return
    symmetric = np.array_equal(array, array.T)
    if candidate.is_factor:
        if passes(array, False):
            yield "This array is optimal as M itself, but was given as a factor L."
        elif not symmetric and passes(array.T, True):
            yield "Its transpose is an optimal factor: M is LᵀL here, and not LLᵀ."
    elif passes(array, True):
        yield "L was given for M: this array is an optimal factor, so return LᵀL."
    elif not symmetric and passes(array.T, True):
        yield "L was given for M: this array is an optimal factor, so return LLᵀ."
    elif not symmetric and passes(array + array.T - np.diag(array.diagonal()), False):
        yield "Only one triangle is filled in: mirrored, it is optimal."


def wrong_scale(
    problem: Problem, metric: SplitMetric, target: float, accepts: Callable[[Objective], bool]
) -> Iterator[str]:
    """Look for t such that t M passes, by cutting planes on all but the l2 penalty.

    The planes bound that convex part from below, so a few of them show that most candidates stay
    above `target`, the highest objective that can pass.
    """
    t, falling, rising = 1.0, None, (0.0, 0.0)
    curvature = problem.l2 / 2 * metric.squared_norm[1]
    for step in range(MAX_SCALINGS):
        scaled = metric.times(t)
        found = enclose(problem, scaled)
        if accepts(found):
            if abs(t - 1) > SAME:
                yield f"It is right up to scale: {t:.6g} times this matrix is optimal."
            return
        trace = problem.trace * scaled.trace[1]
        slope = _slope(problem, scaled, found)
        plane = (found.loss.value - slope, (slope + trace) / t)
        if plane[1] + 2 * curvature * t < 0:
            falling = plane
        else:
            rising = plane
        (a, b), (c, d) = falling or rising, rising
        best = (a - c) / (d - b) if d > b else math.inf if falling else 0.0
        if curvature:
            best = min(max(best, -d / (2 * curvature)), max(-b / (2 * curvature), 0))
        if best > MAX_SCALE or max(a + b * best, c + d * best) + curvature * best**2 > target:
            return
        t = best if best > 0 else t / 2**2 ** min(step, 4)


def _slope(problem: Problem, metric: SplitMetric, found: Objective) -> float:
    """The rate at which the loss changes as M is scaled: the loss, less its tangent at M = 0."""
    theta, threshold = found.thresholds, 2 * float(found.thresholds[0])
    if (rival := found.rival) is not None:
        return found.loss.value - problem.margin * float(problem.weights(rival.pairs) @ rival.flips)

    def sums(block: Block, errors: Floats) -> Floats:
        """Σ α, Σ α s, and for the squared hinge Σ α²/(4w)."""
        weights, hinges = problem.weights(block.rows), block.residuals.clip(0)
        is_active = block.residuals > errors + ON_KINK * problem.margin
        alphas = weights * (2 * hinges if problem.is_squared else is_active)
        signs = block.terms.on_rows(block.pairs.signs)
        return np.array([alphas.sum(), alphas @ signs, problem.is_squared * weights @ hinges**2])

    mapped = MappedNodes(problem, metric)
    mass, balance, squares = sum(mapped.scan(problem.rows, theta, sums), np.zeros(3))
    if problem.learn_threshold:  # pairs on their kink make up the balance
        mass, balance = mass + abs(balance), 0.0
    return found.loss.value - float(problem.margin * mass - threshold * balance - squares)


def other_program(
    problem: Problem, metric: SplitMetric, rtol: float, passes: Callable[[Problem], bool]
) -> Iterator[str]:
    """The first near program for which the matrix is optimal, if the problem is small."""
    is_zero = metric.squared_norm[1] == 0  # which is optimal for too many to mean anything
    if is_zero or problem.n_rows * problem.n_features**2 > MAX_SOLVING_SIZE:
        return
    for other, words in near_programs(problem):
        own = enclose(other, metric).low
        is_best_scale = all(
            own <= (1 + rtol) * enclose(other, metric.times(t)).high + other.negligible_loss
            for t in NEARBY_SCALES
        )
        if is_best_scale and passes(other):
            yield f"It is optimal for the program {words}."
            return


def wrong_claim(
    problem: Problem,
    metric: SplitMetric,
    own: Objective,
    claimed: float,
    thresholds: Floats | None = None,
) -> Iterator[str]:
    """What the claimed objective may be instead, at these thresholds or else at the best ones."""

    def is_claimed(value: float) -> bool:
        is_other = abs(value - own.value) > SAME * abs(value)
        return is_other and math.isclose(value, claimed, rel_tol=SAME)

    with suppress(GraphMetricError):  # a hint is not worth an error
        for other, words in near_programs(problem):
            has_own = other.n_thresholds == problem.n_thresholds
            if is_claimed(enclose(other, metric, thresholds if has_own else None).value):
                yield f"The claimed objective is that of the program {words}."
                return
    for factor, words in usual_factors(problem).items():
        if is_claimed(factor * own.value):
            yield f"The claimed objective {words}."
            return


def usual_factors(problem: Problem) -> dict[float, str]:
    """Factors by which a whole objective or gradient is often off, with words for each."""
    counts = (1 / float(problem.class_weights[1]), float(problem.n_rows), float(problem.n_nodes))
    return {
        **{n: f"is {n:.6g} times too large: a sum was taken for a mean" for n in counts},
        **{1 / n: f"is {n:.6g} times too small: a mean was taken for a sum" for n in counts},
        2.0: "is too large by a factor of 2",
        0.5: "is too small by a factor of 2",
        -1.0: "has the wrong sign",
    }
