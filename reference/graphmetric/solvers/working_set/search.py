"""Solve exactly on the pairs nearest the kink, and take more of them until the bounds meet."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from graphmetric.arrays import Floats
from graphmetric.budget import Budget
from graphmetric.errors import GraphMetricError
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.rival import worst_rival
from graphmetric.limits import MAX_MODEL_ENTRIES
from graphmetric.numerics.rounding import central_row, project
from graphmetric.solvers.bounds.record import Record
from graphmetric.solvers.matrix_free.search import solve_matrix_free, warm_start
from graphmetric.solvers.space.split import Split, band_holding, split_at
from graphmetric.solvers.space.sums import Sums
from graphmetric.solvers.space.variables import Variables
from graphmetric.solvers.space.whitening import Point
from graphmetric.solvers.working_set.interior import HingeProgram, interior_point

PAIRS_PER_VARIABLE = 4
SMALLEST_SET = 100
ALL_AT_ONCE = 1000
MAX_SET = 500_000
MAX_ROUNDS = 16

TILTS = (1.0, 0.0, 0.01, 1.0)


@dataclass(frozen=True)
class Reduced:
    """The program on a split, as it is handed to a solver.

    Attributes:
        tolerance: The absolute gap to reach.
        tilt: This times trace(M′) is subtracted from the objective. It costs a sliver of the gap,
            and makes the multipliers strictly feasible, so that rounding cannot spoil them.
    """

    split: Split
    tolerance: float
    tilt: float


ReducedSolver = Callable[[Reduced, Budget], tuple[Point, Floats] | None]
"""Returns a point and the near pairs' α/w, or None if it failed."""


def solve_working_set(
    record: Record, budget: Budget, solvers: Sequence[tuple[str, ReducedSolver]]
) -> None:
    """Each solver takes over when the one before it can get no further."""
    space, remaining = record.space, list(solvers)
    size = max(SMALLEST_SET, PAIRS_PER_VARIABLE * space.n_variables)
    if space.problem.n_pairs <= max(ALL_AT_ONCE, size):
        anchor, objective, narrowest = space.start(), None, np.inf
    else:
        state = warm_start(record, budget, size // 2)
        anchor, objective, narrowest = state.point, state.objective, state.width / 2
        if objective <= record.allowance(0):
            record.offer_point(anchor)
    split, setbacks = None, 0
    for _ in range(MAX_ROUNDS):
        if record.is_met or budget.is_spent() or not remaining:
            return
        if split is None:
            band = max(narrowest, band_holding(space, anchor, size, 8 * narrowest))
            split = split_at(space, anchor, band)
        merged, places = split.merged()
        if len(merged.near) * space.n_entries > MAX_MODEL_ENTRIES or len(merged.near) > MAX_SET:
            solve_matrix_free(record, budget)
            return
        name, solver = remaining[0]
        record.ran(name)
        budget.status = f"{name} on {len(merged.near):,} pairs near the kink"
        # Without an estimate of the optimum, assume a small one.
        allowance = record.allowance(0.01 if objective is None else objective)
        tilt = 0.1 * allowance / max(np.trace(anchor.metric), 1.0) * TILTS[setbacks]
        answer = solver(Reduced(merged, 0.01 * allowance, tilt), budget)
        held = answer is not None and _offer(record, budget, split, answer[0], answer[1][places])
        if objective is None or record.upper < objective:
            anchor, objective = record.point, min(record.upper, 1e300)
        if not held and split.band < np.inf:
            size, split = 3 * max(size, len(split.near)), None
            setbacks += answer is None
        else:
            setbacks += 1
        if setbacks >= (1 if len(remaining) > 1 else len(TILTS)):
            remaining, setbacks = remaining[1:], 0
            if answer is None and not remaining:
                budget.stopped = budget.stopped or "solver failure"


def _offer(record: Record, budget: Budget, split: Split, point: Point, fractions: Floats) -> bool:
    """Recompute the bounds from an answer. Return whether the working set was large enough."""
    space, near = record.space, split.near

    def multipliers() -> Iterator[tuple[ListedPairs, Floats]]:
        yield near[fractions > 0], fractions[fractions > 0]
        yield from split.linear_pairs()

    upper = record.offer_point(point)
    if not record.is_met:
        record.offer_multipliers(point, multipliers, split.folded + Sums.of(space, near, fractions))
    if record.is_met:
        return True
    losses = space.scan(
        near, point, lambda block: space.problem.weights(block.pairs) @ block.residuals.clip(0)
    )
    penalty = np.vdot(space.curvature, point.metric**2) / 2
    modelled = sum(losses) + split.folded.value(space, point) + penalty
    if space.n_thresholds and upper - modelled > record.allowance(upper):
        upper = _offer_with_best_thresholds(record, budget, point)
    return bool(upper - modelled <= 0.5 * record.allowance(upper))


def _offer_with_best_thresholds(record: Record, budget: Budget, point: Point) -> float:
    """Q is optimal once the set holds the worst rival, but a θ that no pair of the set holds in
    place wanders past the pairs outside it. The inner linear program puts it back."""
    record.offer_trivial_point()
    if record.is_met:
        return record.upper
    problem, factor = record.space.problem, record.space.factor(point)
    images = project(problem.features, central_row(problem.features), factor.T)[0]
    seconds = min(budget.seconds_left, 5 + 2 * budget.elapsed)
    try:
        rival = worst_rival(problem, np.eye(len(factor)), images, seconds)
    except GraphMetricError:
        return np.inf
    return record.offer_point(Point(point.metric, rival.thresholds))


def solve_by_interior_point(reduced: Reduced, budget: Budget) -> tuple[Point, Floats]:
    """Hand the reduced program to the dense interior-point method."""
    split, space = reduced.split, reduced.split.space
    variables = Variables(space)
    rows, offsets = variables.rows(split.near), variables.offsets(split.near)
    weights = space.problem.weights(split.near)
    slope = variables.slope(split.folded) - reduced.tilt * variables.extend(np.eye(space.width))
    program = HingeProgram(rows, offsets, weights, slope, variables.curvature)
    start, spread = variables.pack(split.anchor), min(split.band, 1.0)
    only_hinges = split.band == np.inf and not space.problem.l2
    x, fractions = interior_point(program, start, spread, reduced.tolerance, budget, only_hinges)
    return variables.unpack(x), fractions[: len(split.near)]
