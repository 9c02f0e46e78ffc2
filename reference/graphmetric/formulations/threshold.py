"""The best value of a learned threshold t, for a given M.

The loss is convex in t, so the least is where its slope changes sign. Below t = −margin no
non-edge costs anything, and above the longest edge's D + margin no edge does.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from graphmetric.arrays import Floats
from graphmetric.formulations.mapped_nodes import MappedNodes
from graphmetric.formulations.scan import Block, RowSet
from graphmetric.numerics.rounding import EPSILON, roundings

STORED_ROWS = 20_000_000
"""The residuals of so many pairs are kept between trials, in 500 MB at most."""

MAX_TRIALS = 300
"""Bisection needs about 60, and three more for each digit that a far edge adds to the range."""


class Tangent(NamedTuple):
    """A line through (threshold, value) that stays below the loss, with bounds on its slope."""

    threshold: float
    value: float
    least_slope: float
    most_slope: float


def best_threshold(mapped: MappedNodes) -> tuple[float, float]:
    """The best t, and a number that the loss does not fall below at any t."""
    from scipy.optimize import brentq

    problem = mapped.problem
    margin = problem.margin
    # Only an indefinite M can put a D below 0.
    first = -margin if mapped.split.rest is None else -_furthest(mapped, problem.rows, False)
    last = _furthest(mapped, problem.rows.edges, True)
    if not np.isfinite(last - first):
        return np.inf, 0.0
    tangents: list[Tangent] = []
    tangent_at = _tangents(mapped, last)

    @cache
    def slope(threshold: float) -> float:
        tangents.append(line := tangent_at(threshold))
        return (line.least_slope + line.most_slope) / 2

    if slope(first) < 0 < slope(last):
        brentq(slope, first, last, xtol=EPSILON * margin, maxiter=MAX_TRIALS, disp=False)
    best = min(tangents, key=lambda line: line.value)
    left = max((t for t in tangents if slope(t.threshold) <= 0), default=best)
    right = min((t for t in tangents if slope(t.threshold) >= 0), default=best)
    left, right = sorted([left, right])
    # The left tangent bounds the loss as far as the right one's point, and the right one beyond.
    least = min(
        left.value - max(left.most_slope, 0) * (left.threshold - first),
        left.value + min(left.least_slope, 0) * (right.threshold - left.threshold),
        right.value + min(right.least_slope, 0) * (last - right.threshold),
    )
    return best.threshold, max(0.0, float(least - roundings(8) * max(left.value, right.value)))


def _furthest(mapped: MappedNodes, rows: RowSet, linked: bool) -> float:
    """How far from 0 the threshold must go for no edge, or no non-edge, to cost anything."""

    def largest(block: Block, errors: Floats) -> float:
        return float((block.residuals + errors).max(initial=0, where=block.pairs.linked == linked))

    problem = mapped.problem
    reaches = mapped.scan(rows, np.zeros(problem.n_nodes), largest)
    return max([problem.margin, *reaches]) * (1 + roundings(4))


def _tangents(mapped: MappedNodes, last: float) -> Callable[[float], Tangent]:
    """A function from t to a tangent of the loss, with every residual as low as it may be."""
    problem = mapped.problem

    def of_block(block: Block, errors: Floats) -> tuple[Floats, Floats, Floats]:
        return block.residuals - errors, block.pairs.signs, problem.weights(block.rows)

    def rows_at(threshold: float) -> Iterable[tuple[Floats, Floats, Floats]]:
        return mapped.scan(problem.rows, np.full(problem.n_nodes, threshold / 2), of_block)

    # Residuals at t = 0 are as accurate as their own size allows, and follow t by one addition.
    stored = None
    if problem.n_rows <= STORED_ROWS:
        zeros = np.zeros(problem.n_nodes)
        stored = list(mapped.scan(problem.rows, zeros, of_block, reach=last))

    def tangent_at(threshold: float) -> Tangent:
        shift, sums, n_terms = (0.0 if stored is None else threshold), np.zeros(3), 16
        for residuals, signs, weights in rows_at(threshold) if stored is None else stored:
            moved = residuals - roundings(4) * np.abs(residuals) - signs * shift
            alphas = weights * (2 * moved.clip(0) if problem.is_squared else moved > 0)
            sums += weights @ problem.losses(moved), -signs @ alphas, alphas.sum()
            n_terms = max(n_terms, len(moved)) + 1
        (value, slope, mass), error = sums, roundings(n_terms + 16)
        return Tangent(threshold, value * (1 - error), slope - error * mass, slope + error * mass)

    return tangent_at
