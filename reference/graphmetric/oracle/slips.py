"""The usual slips behind a failed check. These are hints, and no verdict rests on them."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from graphmetric.arrays import Floats
from graphmetric.formulations.objective import MappedNodes, Objective, SplitMetric, enclose
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.scan import Block
from graphmetric.oracle.candidate import Candidate

MAX_SCALINGS = 30
"""Each costs a pass over the pairs, and a right scale is usually found within ten."""

MAX_SCALE = 1e30
"""No change of units explains more, and the scaled matrix stays far from overflow."""

SAME = 1e-4
"""Numbers that differ by less than this share are taken to be the same quantity."""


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
    """Look for t such that t M passes, by cutting planes on the convex loss.

    The planes bound the loss from below, so a few of them show that most candidates stay above
    `target`, the highest objective that can pass.
    """
    t, falling, rising, curvature = 1.0, None, (0.0, 0.0), 0.0
    for step in range(MAX_SCALINGS):
        scaled = metric.times(t)
        found = enclose(problem, scaled)
        if accepts(found):
            if abs(t - 1) > SAME:
                yield f"It is right up to scale: {t:.6g} times this matrix is optimal."
            return
        curvature = found.penalty.value if step == 0 else curvature
        slope = _slope(problem, scaled, found)
        plane = (found.loss.value - slope, slope / t)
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
    """The rate at which the loss changes as M is scaled: Σ α_k s_k D_k."""
    mapped, theta = MappedNodes(problem, metric), found.thresholds

    def slopes(block: Block, errors: Floats) -> Floats:
        """w_k s_k D_k, from the residuals."""
        levels = block.pairs.signs * theta[block.pairs.nodes].sum(axis=1)
        return problem.weights(block.pairs) * (block.residuals - problem.margin + levels)

    def of_active(block: Block, errors: Floats) -> float:
        return float(slopes(block, errors) @ (block.residuals > errors))

    if (rival := found.rival) is None:
        return sum(mapped.scan(problem.pairs, theta, of_active))
    return float(np.concatenate([[], *mapped.scan(rival.pairs, theta, slopes)]) @ rival.flips)


def wrong_claim(problem: Problem, own: Objective, claimed: float) -> Iterator[str]:
    """What the claimed objective may be instead."""
    loss, count = own.loss.value, 1 / float(problem.edge_weight)
    total = f"the loss times {count:.6g}: a sum was taken for a mean"
    readings = [
        (loss * count + own.penalty.value, total),
        (own.value * count, total),
        (own.value * problem.n_pairs, "the objective times the pairs: a sum was taken for a mean"),
        (2 * loss + own.penalty.value, "twice the loss: each pair counts once, not in both orders"),
        (loss / 2 + own.penalty.value, "half the loss: there are n(n − 1)/2 pairs, not n(n − 1)"),
        (loss, "the loss alone, without the penalty"),
        (loss + 2 * own.penalty.value, "the loss plus l2 ‖M‖², but the penalty is (l2/2) ‖M‖²"),
    ]
    for value, words in readings:
        if math.isclose(value, claimed, rel_tol=SAME) and abs(value - own.value) > SAME * value:
            yield f"The claimed objective is {words}."
            return
