"""`solve`: choose a route, run it, and report what the bounds prove."""

from graphmetric.budget import QUIET_SECONDS, Budget
from graphmetric.formulations.problem import Problem, require_problem
from graphmetric.limits import RTOL
from graphmetric.solvers.margin import widen_margin
from graphmetric.solvers.routes import Route, check_choices, choose_route
from graphmetric.solvers.search import Search
from graphmetric.solvers.smoothing.search import solve_matrix_free
from graphmetric.solvers.solution import Solution
from graphmetric.solvers.working_set import solve_exactly

STEPS_BEFORE_HANDOVER = 100
"""Smoothing reaches a loose gap in under 50 steps, or is held up by ties."""

RESCALINGS = 3
"""Each attempt finds the scale of M to within about three more digits."""

QUICK_RTOL = 1e-2
"""A gap that needs no large factorisation."""

LONG_KINK_ROWS, LONG_PASS = 9000, 1e11
"""So many rows on their kink, or rows times entries of M, make a solve take minutes."""

LONG_SECONDS = 20.0
"""A run that was not foreseen to be long says so after this time."""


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

    A limit or a solver's failure ends the search early with the best answer so far.

    With d variables, `route="auto"` takes the first of these that fits:

    - cvxpy, the reference, for up to 2,000 rows and 120 entries of M.
    - Matrix-free, for the squared hinge or an `rtol` of 1e-3 or more, with d ≤ 100 or too many rows
      to take at once, since a few passes are then enough. Its memory is O(nq + edges + B + q²).
    - cvxpy, for pairs with d ≤ 100, where it is as quick, or for a matching of over 6,000 nodes
      with q ≤ 15, whose system is sparse. This route refuses more than 6,000 entries of M.
    - The interior-point method, which uses the structure of the pairs.

    A route that you force gets no help from another. A solve that will take minutes says so after
    two seconds, and names an `rtol` that would be quick; any other says so after 20 seconds. If
    there is no time for one pass over the pairs, the answer is M = 0.

    Where the optimum is 0, the answer has the largest margin γ, with D ≤ 1 − γ on edges and D ≥ 1 +
    γ on non-edges, and ties go to the shortest edges. That choice is not certified. Past 1,000
    variables (q = 44) the very largest margin fits the noise, so about half of it is traded for a
    smaller whitened M. With no edges, the answer is a diagonal M that puts every two distinct
    points well beyond the threshold.

    Args:
        problem: From `complete_erm`, `lmnn` or any other builder.
        rtol: The relative gap within which the bounds must meet.
        solver: "scs" or "clarabel", which selects the cvxpy route and goes first. With
            `route="cvxpy"` it runs alone. The default is both in turn.
        route: "cvxpy", "interior-point" or "matrix-free". "auto" chooses by size, and lets the
            interior-point method finish what the others could not.
        time_limit: Seconds. The call returns within 25% and a second more.
        max_iterations: A limit on each solver's iterations.
        progress: Whether to show a line of progress after two seconds. The default is to do so
            when standard error is a terminal, and to warn of a long run wherever it goes.

    Raises:
        Interrupted: On Ctrl-C. Its `result` is the solution so far.
    """
    require_problem(problem, "solve")
    solver = check_choices(solver, route)
    search = Search(problem, rtol, Budget(time_limit, max_iterations, progress))
    name = route
    with search.running():
        with search.budget.enforced(with_overtime=True):
            search.whiten()
            taken = choose_route(search.space, search.rtol, route, solver)
            name = taken.name
            _warn_if_long(search)
            search.reserve_time()
        if not (search.is_met or search.budget.is_spent()):
            with search.budget.enforced():
                _follow(search, taken, may_hand_over=route == "auto")
    return search.solution(name)


def _follow(search: Search, route: Route, may_hand_over: bool) -> None:
    problem, budget = search.problem, search.budget
    if route.name == "matrix-free":
        solve_matrix_free(search, STEPS_BEFORE_HANDOVER if may_hand_over else None)
    if route.name != "matrix-free" or may_hand_over:
        solve_exactly(search, route.solvers, route.all_at_once)
        for _ in range(RESCALINGS):
            if search.is_met or budget.is_spent() or not search.is_badly_scaled:
                break
            search.whiten()
            solve_exactly(search, route.solvers, route.all_at_once)
    if route.name == "cvxpy" and "interior point" in search.solvers:
        search.notes.append(
            "SCS and Clarabel did not reach the gap on the cvxpy model, so the interior-point "
            "method took over."
        )
    # Where the scale of M is free, so is the margin, and none is the largest.
    has_largest_margin = problem.has_fixed_threshold and not problem.has_penalty
    if search.upper <= problem.negligible_loss and has_largest_margin and all(problem.class_totals):
        choice = widen_margin(search, route.solvers, route.all_at_once)
        if search.upper == 0:
            search.notes.append(f"The optimum is 0. {choice}")


def _warn_if_long(search: Search) -> None:
    problem, entries = search.problem, search.space.n_entries
    is_tight = search.rtol < QUICK_RTOL
    on_kink = min(problem.n_rows / 4, entries / 2)  # as on noisy graphs
    is_long = problem.n_rows * entries > LONG_PASS or (is_tight and on_kink > LONG_KINK_ROWS)
    remedy = f"rtol {QUICK_RTOL:g} would be much quicker, and a" if is_tight else "A"
    search.budget.advise(
        f"This solve may take minutes: {problem.n_rows:,} rows and {problem.n_features:,} "
        f"columns, to a gap of {search.rtol:g}. {remedy} time limit or Ctrl-C gives the bounds "
        "so far.",
        QUIET_SECONDS if is_long else LONG_SECONDS,
    )
