"""The matrix-free solver: Newton's method on a smoothed objective, as the smoothing narrows.

It is the working set's warm start, and followed further it is a solver of its own.
"""

from collections.abc import Iterator

from graphmetric.numerics.rounding import is_definite
from graphmetric.solvers.search import Search
from graphmetric.solvers.smoothing.objective import Smoothed
from graphmetric.solvers.smoothing.path import Path

MAX_STEPS, WARM_STEPS = 1000, 150
"""Newton steps alone, and as a warm start. About 30 reach a gap of 1e-2."""

FRUITLESS_STEPS = 8
"""Refining one minimum converges within a few steps, or needs a narrower smoothing after all."""

ZERO_STEPS = 40
"""The steps that may be spent on proving M = 0 optimal before narrowing goes on."""


def solve_matrix_free(search: Search, max_steps: int | None = None) -> None:
    """Follow the path until the bounds meet."""
    path, fruitless = _begin(search), 0
    for state in _states(search, path, max_steps or MAX_STEPS):
        search.offer_multipliers(state.point, state.multipliers, state.sums)
        allowance = search.allowance(state.objective)
        if state.objective - search.dual.value <= 0.98 * allowance:
            search.offer_point(state.point)
            if search.is_met:
                return
        # Once the smoothing is narrow enough, what is left of the gap is the gradient's doing.
        path.refining = state.gap <= 0.6 * allowance and fruitless < FRUITLESS_STEPS
        fruitless = fruitless + 1 if path.refining else 0
    if not search.budget.is_spent():
        search.settle()


def warm_start(search: Search, n_curved: int) -> Smoothed:
    """Follow the path until about `n_curved` rows are in doubt, or no fewer can be."""
    path = _begin(search)
    for state in _states(search, path, WARM_STEPS):
        enough = 2e-2 if state.n_curved <= n_curved else 1e-3 if path.is_tied else 1e-7
        if state.gap <= enough * state.objective or state.objective <= search.allowance(0):
            break
    return path.state


def _states(search: Search, path: Path, max_steps: int) -> Iterator[Smoothed]:
    """The path's centred states, but for those that prove M = 0 optimal for a matching.

    That is common on real graphs, and ties every non-edge on the kink, so that narrowing would
    never end. But it needs no narrowing: any smoothing's multipliers prove it, once they balance.
    """
    refinements = 0
    for state in path.centred_states(max_steps):
        if refinements < ZERO_STEPS and _may_prove_zero(state):
            search.offer_zero_metric()
            search.offer_multipliers(state.point, state.multipliers, state.sums)
            if search.is_met:
                return
            path.refining, refinements = True, refinements + 1
        else:
            path.refining = False
            yield state


def _may_prove_zero(state: Smoothed) -> bool:
    """Whether the multipliers flip every edge, with G ≻ 0."""
    problem, sums = state.space.problem, state.sums
    every_edge = problem.class_totals[1] * (1 - 1e-12)
    flips_all = problem.has_node_thresholds and sums.masses[1] >= every_edge
    return flips_all and is_definite(sums.gradient, 0.0)


def _begin(search: Search) -> Path:
    """A new path, whose best state the search will take if it ends early."""
    search.ran("smoothed Newton")
    path = Path(search.space, search.budget)

    def offer_best() -> None:
        search.offer_point((path.best or path.state).point)
        if path.best is not None:
            search.offer_multipliers(path.best.point, path.best.multipliers, path.best.sums)

    search.pending = offer_best
    return path
