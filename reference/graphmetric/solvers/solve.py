"""`solve`: choose a route, run it, and report what the bounds prove."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from graphmetric.arrays import Floats, as_count, as_number, frozen
from graphmetric.budget import Budget
from graphmetric.errors import InputError
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.problem import Problem
from graphmetric.limits import ATOL, RTOL
from graphmetric.numerics.distances import differences
from graphmetric.numerics.rounding import EPSILON
from graphmetric.solvers.bounds.record import Record
from graphmetric.solvers.routes import (
    DEFAULT_SOLVER,
    DENSE_VARIABLES,
    check_choices,
    choose_route,
    follow_route,
)
from graphmetric.solvers.solution import Solution
from graphmetric.solvers.space.whitening import whiten
from graphmetric.solvers.working_set.margin import widen_margin
from graphmetric.threads import one_blas_thread, with_one_blas_thread


def solve(
    problem: Problem,
    rtol: float = RTOL,
    *,
    solver: str | None = None,
    route: str = "auto",
    time_limit: float | None = None,
    max_iterations: int | None = None,
    progress: bool | None = None,
) -> Solution:
    """Minimise a problem, and return a metric with bounds on the optimum that hold.

    A limit, Ctrl-C or a solver's failure ends the search early with the best answer so far.

    Args:
        problem: From `complete_erm`, `incomplete_erm` or `max_margin_matching`.
        rtol: The bounds meet when upper − lower ≤ rtol · upper + 1e-12.
        solver: "scs" (the default) or "clarabel". Naming one selects the cvxpy route.
        route: "cvxpy", "interior-point" or "matrix-free". "auto" chooses by size, and lets the
            interior-point method finish what another could not.
        time_limit: Seconds of search. The step under way and the final bounds may run past it.
        max_iterations: A limit on each solver's iterations.
        progress: Whether to show a line of progress after two seconds. The default is to do so
            when standard error is a terminal.
    """
    if not isinstance(problem, Problem):
        raise InputError(f"solve needs a problem, such as complete_erm(graph); got {problem!r:.60}")
    rtol = as_number(rtol, "rtol", high=1)
    solver = check_choices(solver, route)
    budget = Budget(
        None if time_limit is None else as_number(time_limit, "time_limit"),
        None if max_iterations is None else as_count(max_iterations, "max_iterations"),
        progress,
    )
    # Overflow in a wild iterate is harmless: it only loses to a better one.
    with one_blas_thread(), np.errstate(all="ignore"):
        record = Record(whiten(_without_unused_nodes(problem), rtol), rtol)
        taken, conic = route, solver or DEFAULT_SOLVER
        if route == "auto":
            taken, conic = choose_route(record.space, rtol, solver)
        notes = []
        try:
            follow_route(record, budget, taken, conic, hand_over=route == "auto")
            notes += _choose_among_optima(record, budget, may_factorise=route != "matrix-free")
        except KeyboardInterrupt:
            budget.stopped = "interrupted"
        except np.linalg.LinAlgError:
            budget.stopped = "solver failure"
        finally:
            budget.close()
        record.settle()
        notes += _caveats(record)
    return _solution(problem, record, budget, taken, notes)


def _choose_among_optima(record: Record, budget: Budget, may_factorise: bool) -> list[str]:
    if record.upper > ATOL or record.space.problem.l2 or not len(record.space.problem.pairs.edges):
        return []
    affordable = may_factorise and record.space.n_variables <= DENSE_VARIABLES
    margin = widen_margin(record, budget) if affordable else None
    if margin is None:
        return ["The optimum is 0, and other matrices may reach it with a larger margin."]
    return [f"The optimum is 0. This is the optimal matrix of largest margin, {margin:.6g}."]


def _caveats(record: Record) -> list[str]:
    problem, notes = record.space.problem, []
    if len(dropped := problem.dropped_columns):
        listed = ", ".join(map(str, dropped[:10])) + (", ..." if len(dropped) > 10 else "")
        notes.append(f"Dropped as constant or dependent on earlier columns (from 0): {listed}.")
    if _rounding_the_metric_costs(record):
        notes.append(
            "The columns are so nearly dependent that M, rounded to floats, may miss the upper "
            "bound. The factor L attains it."
        )
    if not (record.space.provable or record.is_met):
        notes.append(
            "In some direction the edges have no length except for rounding. An enormous M could "
            "fit that rounding, so no lower bound above 0 was proved."
        )
    return notes


def _rounding_the_metric_costs(record: Record) -> bool:
    """Whether rounding the entries of LᵀL can move an edge's D by more than the gap."""
    problem = record.space.problem
    edges = problem.pairs.edges
    deltas = differences(problem.features, edges.nodes[:: 1 + len(edges) // 1000])
    sizes = np.sum((np.abs(deltas) @ np.abs(record.factor).T) ** 2, axis=1)
    return bool(len(sizes) and EPSILON * np.median(sizes) > max(record.rtol, RTOL))


def _without_unused_nodes(problem: Problem) -> Problem:
    """A small sample of a large graph should cost no more than its own nodes."""
    used, pairs = problem.used_nodes, problem.pairs
    if not isinstance(pairs, ListedPairs) or len(used) > problem.n_nodes / 2:
        return problem
    renumbered = replace(pairs, nodes=np.searchsorted(used, pairs.nodes))
    return replace(problem, features=problem.features[used], pairs=renumbered)


def _solution(
    problem: Problem, record: Record, budget: Budget, route: str, notes: list[str]
) -> Solution:
    """The record in terms of the caller's own node numbers."""
    thresholds, used = np.array(record.point.thresholds), problem.used_nodes
    renumbered = record.space.problem is not problem
    if renumbered:
        thresholds = np.zeros(problem.n_nodes)
        thresholds[used] = record.point.thresholds

    def multipliers() -> Iterator[tuple[ListedPairs, Floats]]:
        for pairs, fractions in with_one_blas_thread(record.dual.multipliers()):
            yield replace(pairs, nodes=used[pairs.nodes]) if renumbered else pairs, fractions

    return Solution(
        problem=problem,
        factor=frozen(record.factor),
        thresholds=frozen(thresholds) if problem.has_node_thresholds else None,
        upper=float(record.upper),
        dual=replace(record.dual, multipliers=multipliers),
        rtol=record.rtol,
        route=route,
        solver=", then ".join(record.solvers),
        stopped="gap met" if record.is_met else budget.stopped or "no progress",
        notes=tuple(notes),
        seconds=budget.elapsed,
    )
