"""The matrix-free solver: Newton's method on a smoothed objective, as the smoothing narrows.

It is the working set's warm start, and followed further it is a solver of its own.
"""

from collections.abc import Iterator

from graphmetric.budget import Budget
from graphmetric.numerics.rounding import is_definite
from graphmetric.solvers.bounds.record import Record
from graphmetric.solvers.matrix_free.path import Path
from graphmetric.solvers.matrix_free.smoothing import Smoothed

MAX_STEPS = 1000
WARM_STEPS = 150
FRUITLESS_STEPS = 8
ZERO_STEPS = 40


def solve_matrix_free(record: Record, budget: Budget, max_steps: int = MAX_STEPS) -> None:
    """Follow the path until the bounds meet."""
    path, fruitless = _begin(record, budget), 0
    for state in _states(record, path, max_steps):
        record.offer_multipliers(state.point, state.multipliers, state.sums)
        allowance = record.allowance(state.objective)
        if state.objective - record.dual.value <= 0.98 * allowance:
            record.offer_point(state.point)
            if record.is_met:
                return
        # Once the smoothing is narrow enough, what is left of the gap is the gradient's doing.
        path.holding = state.gap <= 0.6 * allowance and fruitless < FRUITLESS_STEPS
        fruitless = fruitless + 1 if path.holding else 0


def warm_start(record: Record, budget: Budget, zone_size: int) -> Smoothed:
    """Follow the path until about `zone_size` pairs are in doubt, or no fewer can be."""
    path = _begin(record, budget)
    for state in _states(record, path, WARM_STEPS):
        enough = 2e-2 if state.zone_size <= zone_size else 1e-3 if path.is_tied else 1e-7
        if state.gap <= enough * state.objective or state.objective <= record.allowance(0):
            break
    return path.state


def _states(record: Record, path: Path, max_steps: int) -> Iterator[Smoothed]:
    """The path's centred states, but for those that prove Q = 0 optimal for a matching.

    That is common on real graphs, and ties every non-edge on the kink, so that narrowing would
    never end. But it needs no narrowing: any smoothing's multipliers prove it, once they balance.
    """
    refinements = 0
    for state in path.centred_states(max_steps):
        if refinements < ZERO_STEPS and _may_prove_zero(state):
            record.offer_trivial_point()
            record.offer_multipliers(state.point, state.multipliers, state.sums)
            if record.is_met:
                return
            path.holding, refinements = True, refinements + 1
        else:
            path.holding = False
            yield state


def _may_prove_zero(state: Smoothed) -> bool:
    """Whether the multipliers flip every edge, with G ≻ 0."""
    problem, sums = state.space.problem, state.sums
    every_edge = len(problem.pairs.edges) * float(problem.edge_weight) * (1 - 1e-12)
    flips_all = problem.has_node_thresholds and sums.masses[1] >= every_edge
    return flips_all and is_definite(sums.gradient, 0.0)


def _begin(record: Record, budget: Budget) -> Path:
    """A new path, whose best state the record will take if the search ends early."""
    record.ran("smoothed Newton")
    path = Path(record.space, budget)

    def offer_best() -> None:
        record.offer_point((path.best or path.state).point)
        if path.best is not None:
            record.offer_multipliers(path.best.point, path.best.multipliers, path.best.sums)

    record.pending = offer_best
    return path
