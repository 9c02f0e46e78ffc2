"""The routes to an answer, and the choice among them."""

from functools import partial

from graphmetric.budget import Budget
from graphmetric.errors import InputError, TooLargeError
from graphmetric.solvers.bounds.record import Record
from graphmetric.solvers.matrix_free.search import solve_matrix_free
from graphmetric.solvers.space.whitening import Whitened
from graphmetric.solvers.working_set.search import (
    ALL_AT_ONCE,
    ReducedSolver,
    solve_by_interior_point,
    solve_working_set,
)

ROUTES = ("auto", "cvxpy", "interior-point", "matrix-free")
SOLVERS = ("scs", "clarabel")

DEFAULT_SOLVER = "scs"

CVXPY_VARIABLES = 100
SPARSE_ENTRIES = 250
SPARSE_THRESHOLDS = 4000
DENSE_VARIABLES = 5200
MAX_DENSE_VARIABLES = 6000
LOOSE_RTOL = 1e-3
STEPS_BEFORE_HANDOVER = 100
SCS_ITERATIONS = 100_000
SCS_ITERATIONS_BEFORE_HANDOVER = 2500


def check_choices(solver: str | None, route: str) -> str | None:
    """The solver's name in lower case, once it and the route are known to go together."""
    if route not in ROUTES:
        raise InputError(f"route must be one of {', '.join(ROUTES)}; got {route!r}")
    if solver is None:
        return None
    if str(solver).lower() not in SOLVERS:
        raise InputError(f"solver must be one of {', '.join(SOLVERS)}; got {solver!r}")
    if route not in ("auto", "cvxpy"):
        raise InputError(f"the {route} route does not use {solver}: leave out one of the two")
    return solver.lower()


def choose_route(space: Whitened, rtol: float, solver: str | None) -> tuple[str, str]:
    """The route for a problem's size, and the solver that the cvxpy route would use."""
    if solver is not None:
        return "cvxpy", solver
    if space.problem.n_pairs <= ALL_AT_ONCE and space.n_variables <= CVXPY_VARIABLES:
        return "interior-point", DEFAULT_SOLVER  # building a cvxpy model would take longer
    if rtol < LOOSE_RTOL:
        if space.n_variables <= CVXPY_VARIABLES:
            return "cvxpy", DEFAULT_SOLVER
        if space.n_entries <= SPARSE_ENTRIES and space.n_thresholds > SPARSE_THRESHOLDS:
            return "cvxpy", "clarabel"  # many thresholds and few features make a sparse system
        if space.n_variables <= DENSE_VARIABLES:
            return "interior-point", DEFAULT_SOLVER
    return "matrix-free", DEFAULT_SOLVER


def follow_route(record: Record, budget: Budget, route: str, solver: str, hand_over: bool) -> None:
    """Fill the record. With `hand_over`, the interior point finishes what another could not."""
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
        from graphmetric.solvers.working_set.conic import solve_by_cvxpy

        hand_over &= factorisable
        iterations = SCS_ITERATIONS_BEFORE_HANDOVER if hand_over else SCS_ITERATIONS
        name = {"scs": "SCS", "clarabel": "Clarabel"}[solver]
        first = (name, partial(solve_by_cvxpy, solver.upper(), iterations))
        solvers = [first, *solvers] if hand_over else [first]
    solve_working_set(record, budget, solvers)
