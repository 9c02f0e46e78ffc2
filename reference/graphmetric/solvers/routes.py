"""The routes to an answer, and the choice among them."""

from dataclasses import dataclass
from functools import partial

from graphmetric.errors import InputError, TooLargeError
from graphmetric.formulations.pair_problem import PairProblem
from graphmetric.formulations.whitened import Whitened
from graphmetric.numerics.distances import MAX_TABLE_ENTRIES
from graphmetric.solvers.newton.system import MAX_VARIABLES
from graphmetric.solvers.subproblem import Solver, by_interior_point

ROUTES = ("auto", "cvxpy", "interior-point", "matrix-free")
SOLVERS = ("scs", "clarabel")

SMALL_ROWS, SMALL_ENTRIES = 2000, 120
"""A problem is small up to so many rows and entries of M (q = 15). cvxpy takes under a second."""

WHOLE_MODEL_ROWS = 1000
"""Past this, finding the rows near their kink first saves cvxpy more than it costs."""

CVXPY_VARIABLES = 100
"""Up to this, cvxpy solves a working set of pairs about as fast as our own method does."""

INTERIOR_ROWS = 50_000
"""The interior-point method visits so many rows in a few milliseconds, so it takes them all."""

INTERIOR_ROWS_PER_VARIABLE = 100
"""It also does if they are read from a table, and its linear algebra costs more than the visits."""

SMOOTHING_VARIABLES = 200
"""But ERM with so few variables, or a diagonal M, is quicker by smoothing and a working set."""

LOOSE_RTOL = 1e-3
"""Smoothing alone reaches this gap in a few passes."""


@dataclass(frozen=True)
class Route:
    """How a problem is to be solved.

    Attributes:
        name: One of `ROUTES`.
        solvers: Those that solve subproblems exactly, in the order in which they are tried.
        all_at_once: Whether they get all the rows, or a working set that smoothing has found.
    """

    name: str
    solvers: tuple[Solver, ...]
    all_at_once: bool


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


def choose_route(space: Whitened, rtol: float, route: str, solver: str | None) -> Route:
    """The route that was asked for, or else the first that suits the problem's size."""
    problem, n_rows = space.problem, space.problem.n_rows
    is_on_pairs = isinstance(problem, PairProblem)
    has_table = is_on_pairs and problem.n_nodes**2 <= min(MAX_TABLE_ENTRIES, n_rows * space.width)
    per_variable = INTERIOR_ROWS_PER_VARIABLE if has_table and not problem.diagonal else 0
    all_at_once = n_rows <= max(INTERIOR_ROWS, per_variable * space.n_variables)
    is_quick_to_smooth = space.n_variables <= SMOOTHING_VARIABLES or problem.diagonal
    if is_quick_to_smooth and not problem.has_node_thresholds:
        all_at_once = n_rows <= WHOLE_MODEL_ROWS
    is_small = n_rows <= SMALL_ROWS and space.n_entries <= SMALL_ENTRIES
    # Many thresholds and few columns make a system that is too large to be dense, but is sparse.
    is_sparse = space.n_entries <= SMALL_ENTRIES and space.n_variables > MAX_VARIABLES
    is_narrow = space.n_variables <= CVXPY_VARIABLES
    is_smooth_enough = rtol >= LOOSE_RTOL or problem.is_squared

    name = route
    if route == "auto" and (solver or is_small):
        name = "cvxpy"
    elif route == "auto" and is_smooth_enough and (is_narrow or not all_at_once):
        name = "matrix-free"
    elif route == "auto":
        name = "cvxpy" if (is_narrow and is_on_pairs) or is_sparse else "interior-point"
    if name != "cvxpy":
        return Route(name, (by_interior_point,), all_at_once)
    if space.n_entries > MAX_VARIABLES:
        raise TooLargeError(
            f"{space.n_entries:,} variables are past the cvxpy route's limit of "
            f"{MAX_VARIABLES:,}: leave out the route and the solver"
        )
    all_at_once = n_rows <= (SMALL_ROWS if problem.is_squared else WHOLE_MODEL_ROWS)
    return Route(name, _conic_solvers(space, solver, route == "auto"), all_at_once)


def _conic_solvers(space: Whitened, named: str | None, may_hand_over: bool) -> tuple[Solver, ...]:
    """SCS and then Clarabel, or the named one first. Our own method comes last, if it may."""
    from graphmetric.solvers.conic import by_cvxpy  # importing cvxpy takes a second

    names = sorted(SOLVERS, key=lambda name: name != named)[
        : 1 if named and not may_hand_over else 2
    ]
    conic = [partial(by_cvxpy, name.upper(), name in (named, names[-1])) for name in names]
    return (*conic, by_interior_point) if may_hand_over else tuple(conic)
