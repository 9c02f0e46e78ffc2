"""Solve exactly on the pairs nearest the kink, and take more of them until the bounds meet."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import eye_array, vstack

from graphmetric.arrays import Floats
from graphmetric.errors import GraphMetricError
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.rival import worst_rival
from graphmetric.limits import MAX_MODEL_ENTRIES
from graphmetric.solvers.budget import Budget
from graphmetric.solvers.interior import HingeProgram, interior_point
from graphmetric.solvers.linear import Rows
from graphmetric.solvers.matrix_free import solve_matrix_free, warm_start
from graphmetric.solvers.record import Record
from graphmetric.solvers.split import Split, band_holding, split_at
from graphmetric.solvers.sums import Sums
from graphmetric.solvers.variables import Variables
from graphmetric.solvers.whitening import Point

PAIRS_PER_VARIABLE = 4
SMALLEST_SET = 100
ALL_AT_ONCE = 1000
MAX_SET = 500_000
MAX_ROUNDS = 16
SHORTEST_LEASH = 1e-3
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

    @property
    def leash(self) -> float:
        """How far a θ may move: one that no near pair holds would wander past the others."""
        return max(self.split.band, SHORTEST_LEASH)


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
        reduced = Reduced(merged, 0.01 * allowance, tilt)
        answer = solver(reduced, budget)
        held = answer is not None and _offer(
            record, budget, replace(reduced, split=split), answer[0], answer[1][places]
        )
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


def _offer(
    record: Record, budget: Budget, reduced: Reduced, point: Point, fractions: Floats
) -> bool:
    """Recompute the bounds from an answer. Return whether the working set was large enough."""
    space, split, near = record.space, reduced.split, reduced.split.near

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
    if (
        space.n_thresholds
        and space.groups is None
        and modelled - record.dual.value <= record.allowance(upper) < upper - modelled
    ):
        # Q may be optimal already, with only some loosely held thresholds astray.
        record.offer_trivial_point()
        if record.is_met:
            return True
        with suppress(GraphMetricError):
            rival = worst_rival(
                space.problem,
                point.metric,
                space.points,
                min(budget.seconds_left, 1 + budget.elapsed),
            )
            upper = record.offer_point(Point(point.metric, rival.thresholds))
    leashed = np.abs(point.thresholds - split.anchor.thresholds).max() > 0.99 * reduced.leash
    return bool(upper - modelled <= 0.5 * record.allowance(upper) and not leashed)


def solve_by_interior_point(reduced: Reduced, budget: Budget) -> tuple[Point, Floats]:
    """Hand the reduced program to the dense interior-point method."""
    split, space = reduced.split, reduced.split.space
    variables, n = Variables(space), space.n_thresholds
    rows, offsets = variables.rows(split.near), variables.offsets(split.near)
    weights = space.problem.weights(split.near)
    if n and reduced.leash < np.inf:
        # The leash is two steep hinges for each node.
        theta = split.anchor.thresholds
        rows = Rows(
            rows.packing,
            np.vstack([rows.deltas, np.zeros((2 * n, space.width))]),
            np.concatenate([rows.signs, np.zeros(2 * n)]),
            vstack([rows.extras, eye_array(n), -eye_array(n)], format="csr"),
        )
        offsets = np.concatenate([offsets, -theta - reduced.leash, theta - reduced.leash])
        steep = np.abs(split.folded.imbalance) + variables.typical_weight
        weights = np.concatenate([weights, steep, steep])
    slope = variables.slope(split.folded) - reduced.tilt * variables.extend(np.eye(space.width))
    program = HingeProgram(rows, offsets, weights, slope, variables.curvature)
    start, spread = variables.pack(split.anchor), min(split.band, 1.0)
    # The leash's multipliers, about gap / leash, are lost to the node balance.
    tolerance = reduced.tolerance * (min(1.0, 10 * reduced.leash) if n else 1.0)
    only_hinges = reduced.split.band == np.inf and not space.problem.l2
    x, fractions = interior_point(program, start, spread, tolerance, budget, only_hinges)
    return variables.unpack(x), fractions[: len(split.near)]
