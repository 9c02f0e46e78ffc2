"""`solve`: choose a route, run it, and report what the bounds prove."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from graphmetric.arrays import Floats, as_count, as_number, frozen
from graphmetric.errors import InputError, TooLargeError
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.scan import EPSILON, differences
from graphmetric.limits import ATOL, RTOL
from graphmetric.solvers.budget import Budget
from graphmetric.solvers.margin import widen_margin
from graphmetric.solvers.matrix_free import solve_matrix_free
from graphmetric.solvers.record import Record
from graphmetric.solvers.solution import Solution
from graphmetric.solvers.whitening import Whitened, whiten
from graphmetric.solvers.working_set import (
    ALL_AT_ONCE,
    ReducedSolver,
    solve_by_interior_point,
    solve_working_set,
)
from graphmetric.threads import one_blas_thread, with_one_blas_thread

ROUTES = ("auto", "cvxpy", "interior-point", "matrix-free")
SOLVERS = ("scs", "clarabel")

DEFAULT_SOLVER = "scs"

CVXPY_VARIABLES = 100
SPARSE_ENTRIES = 250
DENSE_VARIABLES = 3500
MAX_DENSE_VARIABLES = 6000
LOOSE_RTOL = 1e-3
STEPS_BEFORE_HANDOVER = 100
SCS_ITERATIONS = 100_000
SCS_ITERATIONS_BEFORE_HANDOVER = 2500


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
    solver = _check_choices(solver, route)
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
            taken, conic = _choose_route(record.space, rtol, solver)
        notes = []
        try:
            _search(record, budget, taken, conic, hand_over=route == "auto")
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


def _check_choices(solver: str | None, route: str) -> str | None:
    if route not in ROUTES:
        raise InputError(f"route must be one of {', '.join(ROUTES)}; got {route!r}")
    if solver is None:
        return None
    if str(solver).lower() not in SOLVERS:
        raise InputError(f"solver must be one of {', '.join(SOLVERS)}; got {solver!r}")
    if route not in ("auto", "cvxpy"):
        raise InputError(f"the {route} route does not use {solver}: leave out one of the two")
    return solver.lower()


def _choose_route(space: Whitened, rtol: float, solver: str | None) -> tuple[str, str]:
    """The route for a problem's size, and the solver that the cvxpy route would use."""
    if solver is not None:
        return "cvxpy", solver
    if space.problem.n_pairs <= ALL_AT_ONCE and space.n_variables <= CVXPY_VARIABLES:
        return "interior-point", DEFAULT_SOLVER  # building a cvxpy model would take longer
    if rtol < LOOSE_RTOL:
        if space.n_variables <= CVXPY_VARIABLES:
            return "cvxpy", DEFAULT_SOLVER
        if space.n_variables <= DENSE_VARIABLES:
            return "interior-point", DEFAULT_SOLVER
        if space.n_entries <= SPARSE_ENTRIES:
            return "cvxpy", "clarabel"  # many thresholds and few features make a sparse system
    return "matrix-free", DEFAULT_SOLVER


def _search(record: Record, budget: Budget, route: str, solver: str, hand_over: bool) -> None:
    space = record.space
    factorisable = space.n_variables <= DENSE_VARIABLES
    if route == "matrix-free":
        if not (hand_over and factorisable):
            solve_matrix_free(record, budget)
            return
        solve_matrix_free(record, budget, STEPS_BEFORE_HANDOVER)
        record.settle()
        if record.is_met or budget.is_spent():
            return
    dense = space.n_variables if route == "interior-point" else space.n_entries
    if dense > MAX_DENSE_VARIABLES:
        raise TooLargeError(
            f"{dense:,} variables are past the {route} route's limit of "
            f"{MAX_DENSE_VARIABLES:,}: use the matrix-free route"
        )
    solvers: list[tuple[str, ReducedSolver]] = [("interior point", solve_by_interior_point)]
    # cvxpy has no empty variables, so it cannot take a problem with nothing left to learn.
    if route == "cvxpy" and space.rank:
        from graphmetric.solvers.conic import solve_by_cvxpy

        hand_over &= factorisable
        iterations = SCS_ITERATIONS_BEFORE_HANDOVER if hand_over else SCS_ITERATIONS
        name = {"scs": "SCS", "clarabel": "Clarabel"}[solver]
        first = (name, partial(solve_by_cvxpy, solver.upper(), iterations))
        solvers = [first, *solvers] if hand_over else [first]
    solve_working_set(record, budget, solvers)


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
