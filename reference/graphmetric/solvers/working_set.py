"""Solve exactly on all rows, or on ever more of those near their kink, until the bounds meet."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.errors import GraphMetricError
from graphmetric.formulations.rival import worst_rival
from graphmetric.formulations.rows import ListedRows
from graphmetric.formulations.whitened import Point
from graphmetric.limits import MAX_MODEL_ENTRIES
from graphmetric.numerics.rounding import central_row, project
from graphmetric.solvers.search import Search
from graphmetric.solvers.smoothing.search import solve_matrix_free, warm_start
from graphmetric.solvers.split import Split, band_holding, split_at
from graphmetric.solvers.subproblem import Answer, Solver, Subproblem

ROWS_PER_VARIABLE = 4
"""At most one row for each variable ends on its kink, ties apart. The rest is room for error."""

SMALLEST_SET = 100
"""With few variables, so many rows cost nothing and save rounds."""

GROWTH = 3
"""A working set that proved too small is multiplied by this."""

FIRST_ESTIMATE = 0.01
"""Until there is an upper bound, the optimum is taken for this share of the weight: a small one."""


def solve_exactly(search: Search, solvers: Sequence[Solver], all_at_once: bool) -> None:
    """Each solver takes over when the one before it can get no further."""
    space, budget, remaining = search.space, search.budget, list(solvers)
    size = max(SMALLEST_SET, ROWS_PER_VARIABLE * space.n_variables)
    anchor, narrowest = search.point, np.inf
    estimate = min(
        FIRST_ESTIMATE
        * max(search.problem.rough_optimum, min(1, sum(search.problem.class_totals))),
        search.upper,
    )
    if not (all_at_once or search.is_met or budget.is_spent()):
        state = warm_start(search, size // 2)
        anchor, estimate, narrowest = state.point, state.objective, state.width / 2
        if estimate <= search.allowance(0):
            search.offer_point(anchor)
    split = None
    while remaining and not (search.is_met or budget.is_spent()):
        if split is None:
            band = np.inf if all_at_once else band_holding(space, anchor, size, 8 * narrowest)
            split = split_at(space, anchor, max(narrowest, band))
        if not len(split.near) and split.band == np.inf:  # the free directions settle every row
            search.offer_point(Point(0 * anchor.metric, anchor.thresholds))
            return
        merged, places = (split, np.arange(len(split.near))) if all_at_once else split.merged()
        if not all_at_once and len(merged.near) * space.width > MAX_MODEL_ENTRIES / 10:
            solve_matrix_free(search)
            return
        part = _subproblem(merged, estimate)
        if _try(search, remaining[0], part, split, places):
            remaining = remaining[1:]
            if not remaining and search.upper == np.inf:
                budget.stopped = budget.stopped or "solver failure"
        else:
            size, split = GROWTH * max(size, len(split.near)), None
        if search.upper < estimate and not all_at_once:
            anchor, estimate = search.point, search.upper


def _subproblem(split: Split, estimate: float) -> Subproblem:
    weights, spread = split.space.problem.weights(split.near), min(split.band, 1.0)
    return Subproblem(split.near, weights, split.linear, split.anchor, spread, estimate)


def _try(search: Search, solver: Solver, part: Subproblem, split: Split, places: Ints) -> bool:
    """Let a solver do what it can. Return False if the working set turns out too small."""

    def keep(answer: Answer) -> None:
        search.pending = partial(_offer, search, split, answer.point, answer.fractions, places)

    has_answered = False
    for answer in solver(search, part, keep):
        has_answered, search.pending = True, None
        upper = _offer(search, split, answer.point, answer.fractions, places)
        if search.is_met or search.budget.is_spent():
            return True
        if split.band < np.inf and not _is_large_enough(search, split, answer.point, upper):
            return False
    # A set that is too small can leave the subproblem unbounded.
    return has_answered or split.band == np.inf


def _offer(search: Search, split: Split, point: Point, fractions: Floats, places: Ints) -> float:
    """Recompute the bounds from an answer, and return its own upper bound."""
    near, fractions = split.near, fractions[places]

    def multipliers() -> Iterator[tuple[ListedRows, Floats]]:
        yield near[fractions > 0], fractions[fractions > 0]
        yield from split.linear_rows()

    upper = search.offer_point(point)
    if not search.is_met:
        search.offer_multipliers(point, multipliers, split.linear + search.sums(near, fractions))
    search.prefer_zero_metric(point)
    return upper


def _is_large_enough(search: Search, split: Split, point: Point, upper: float) -> bool:
    """Whether the rows outside the set cost at this point what the subproblem assumed."""
    space = search.space
    modelled = space.objective_on(split.near, space.problem.weights(split.near), point)
    modelled += split.linear.value(space, point)
    if space.problem.has_node_thresholds and upper - modelled > search.allowance(upper):
        upper = _offer_with_best_thresholds(search, point)
    return search.is_met or bool(upper - modelled <= 0.5 * search.allowance(upper))


def _offer_with_best_thresholds(search: Search, point: Point) -> float:
    """M is optimal once the set holds the worst rival, but a θ that no pair of the set holds in
    place wanders past the pairs outside it. The inner linear program puts it back."""
    search.offer_zero_metric()
    if search.is_met:
        return search.upper
    problem, budget, factor = search.problem, search.budget, search.space.factor(point)
    images = project(problem.features, central_row(problem.features), factor.T)[0]
    # A degenerate linear program can take far longer than a larger working set would.
    seconds = min(budget.seconds_left, 5 + 2 * budget.elapsed)
    try:
        rival = worst_rival(problem, np.eye(len(factor)), images, seconds)
    except GraphMetricError:
        return np.inf
    return search.offer_point(Point(point.metric, rival.thresholds))
