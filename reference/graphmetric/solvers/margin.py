"""A well-defined answer when the optimum is 0, which many matrices then reach.

    maximise γ over M ⪰ 0   such that   γ + s_k (D_k(M) − 1) ≤ 0 for every pair

The constraints' multipliers add up to 1, so hinges of any greater weight enforce them exactly. That
is ERM's own model, with its margin as a variable.
"""

from collections.abc import Sequence

import numpy as np

from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.scan import Block, worst_pairs
from graphmetric.formulations.whitening import Point
from graphmetric.solvers.search import Search
from graphmetric.solvers.subproblem import Solver, Subproblem

HINGE_WEIGHT = 2.0
"""Any weight above 1 is exact."""

TRACE_COST = 1e-7
"""Among matrices of equal margin, this prefers the one with the shortest edges."""

SLACK = 1e-8
"""A pair that falls short of the margin by less than this is within the solvers' accuracy."""

MAX_ROUNDS = 30
"""Rounds of adding the pairs that fall short. A handful is usual."""


def widen_margin(search: Search, solvers: Sequence[Solver], all_at_once: bool) -> str:
    """Replace the search's point by the one of largest margin, and say what was found."""
    space, problem, point = search.space, search.problem, search.point
    # One edge keeps γ below 1 from the start.
    chosen, margin, converged = problem.pairs.edges[:1], 1.0, False
    size = problem.n_pairs if all_at_once else max(300, 3 * space.n_variables)
    for round_number in range(MAX_ROUNDS):

        def shortfall(block: Block, margin: float = margin) -> Block:
            return Block(block.pairs, block.deltas, block.residuals + margin - problem.margin)

        if all_at_once:
            new = space.listed_pairs()[: 0 if round_number else None]
            chosen = chosen if round_number else new
        else:
            blocks = space.scan(problem.pairs, point, shortfall, reach=1.0)
            new = worst_pairs(blocks, chosen, size, above=SLACK if round_number else -np.inf)
            chosen = ListedPairs.join([chosen, new])
        if round_number and not len(new):
            break
        point, converged = _solve(search, solvers, chosen, point)
        margin = problem.margin - float(space.residuals(chosen, point).max())
    else:
        converged = False
    search.offer_point(point, wins_if_met=margin > problem.margin)
    if search.point is not point:
        return "Other optimal matrices may have a larger margin."
    if converged:
        return f"This is the optimal matrix of largest margin, {margin:.6g}."
    return f"This optimal matrix has a large margin, {margin:.3g}, though not quite the largest."


def _solve(
    search: Search, solvers: Sequence[Solver], pairs: ListedPairs, fallback: Point
) -> tuple[Point, bool]:
    space, weights = search.space, np.full(len(pairs), HINGE_WEIGHT)
    slope = TRACE_COST * np.eye(space.width)
    part = Subproblem(pairs, weights, slope, 0.0, space.start(), 1.0, 0.1, seeks_margin=True)
    for solver in solvers:
        if (answer := next(solver(search, part, lambda _: None), None)) is not None:
            fallback = answer.point
            if answer.converged:
                return answer.point, True
    return fallback, False
