"""A well-defined answer when the optimum is 0, which many matrices then reach.

    maximise γ over M ⪰ 0   such that   γ + s_k (D_k(M) − 1) ≤ 0 for every pair

The constraints' multipliers add up to 1, so hinges of any greater weight enforce them exactly. That
is ERM's own model, with its margin as a variable.

With many columns, γ is traded against the size of the whitened M, as in a support vector machine.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.scan import worst_pairs
from graphmetric.formulations.whitened import Point
from graphmetric.solvers.search import Search
from graphmetric.solvers.subproblem import Solver, Subproblem, by_interior_point
from graphmetric.solvers.sums import Sums
from graphmetric.solvers.working_set import ROWS_PER_VARIABLE, SMALLEST_SET

HINGE_WEIGHT = 2.0
"""Any weight above 1 is exact."""

TRACE_COST = 1e-7
"""Among matrices of equal margin, this prefers the one with the shortest edges."""

WIDE_VARIABLES = 1000
"""Past this (q = 44), the very largest margin takes seconds to find, and fits the noise."""

RIDGES = (0.6, 0.06, 0.0)
"""Weights of ½ ‖M′‖²_F, in units of q, until one leaves a margin. The first gives up about half of
the largest margin, which predicted best on the paper's generator."""

SLACK = 1e-8
"""A pair that falls short of the margin by less than this is within the solvers' accuracy."""

MAX_ROUNDS = 30
"""Rounds of adding the pairs that fall short. A handful is usual."""


def widen_margin(search: Search, solvers: Sequence[Solver], all_at_once: bool) -> str:
    """Replace the search's point by the one of largest margin, and say what was found."""
    space, problem = search.space, search.problem
    is_wide = space.n_variables > WIDE_VARIABLES
    for ridge in space.width * np.array(RIDGES if is_wide else [0.0]):
        solve = partial(_solve, search, [by_interior_point] if is_wide else solvers, ridge)
        if all_at_once:
            point, margin, converged = solve(space.listed_rows(), search.point)
        else:
            point, margin, converged = _solve_in_rounds(search, solve)
        if margin > problem.margin:
            break
    search.offer_point(point, wins_if_met=margin > problem.margin)
    if search.point is not point:
        return "Other optimal matrices may have a larger margin."
    if converged and not ridge:
        return f"This is the optimal matrix of largest margin, {margin:.6g}."
    return f"This optimal matrix has a large margin, {margin:.3g}, though not the largest."


def _solve_in_rounds(
    search: Search, solve: Callable[[ListedPairs, Point], tuple[Point, float, bool]]
) -> tuple[Point, float, bool]:
    """Add the pairs that fall short of the margin, until none does."""
    space, problem, point = search.space, search.problem, search.point
    # One edge keeps γ below 1 from the start.
    chosen, margin, converged = problem.rows.edges[:1], 1.0, False
    size = max(SMALLEST_SET, ROWS_PER_VARIABLE * space.n_variables)
    for round_number in range(MAX_ROUNDS):
        blocks = space.scan(problem.rows, point, lambda block: block, reach=1.0)
        level = problem.margin - margin + SLACK if round_number else -np.inf
        if not len(new := worst_pairs(blocks, chosen, size, above=level)) and round_number:
            return point, margin, converged
        chosen = ListedPairs.join([chosen, new])
        point, margin, converged = solve(chosen, point)
    return point, margin, False


def _solve(
    search: Search, solvers: Sequence[Solver], ridge: float, pairs: ListedPairs, point: Point
) -> tuple[Point, float, bool]:
    """A point, the margin that it has on these pairs, and whether that is the largest."""
    space, weights, converged = search.space, np.full(len(pairs), HINGE_WEIGHT), False
    linear = Sums.zero(space)
    linear.scatters[1] = TRACE_COST * np.eye(space.width)
    part = Subproblem(pairs, weights, linear, space.start(), 1.0, 0.1, True, ridge)
    for solver in solvers:
        if not converged and (answer := next(solver(search, part, lambda _: None), None)):
            point, _, converged = answer
    return point, search.problem.margin - float(space.residuals(pairs, point).max()), converged
