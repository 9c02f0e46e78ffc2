"""The reference route: the program's own cvxpy model, solved by SCS or Clarabel."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np
import scs

from graphmetric.arrays import Floats
from graphmetric.budget import Budget
from graphmetric.errors import ModelError
from graphmetric.formulations.erm import ErmProblem
from graphmetric.formulations.rows import ListedRows
from graphmetric.formulations.whitened import Point, Whitened
from graphmetric.formulations.whitening import HEAVIEST
from graphmetric.numerics.distances import squared_distances
from graphmetric.solvers.search import Search
from graphmetric.solvers.subproblem import Answer, Subproblem
from graphmetric.solvers.sums import eigenvalue_floor

NAMES = {cp.SCS: "SCS", cp.CLARABEL: "Clarabel"}

CLARABEL_ITERATIONS, SCS_ITERATIONS = 200, 100_000
"""The solvers' own default limits."""

SCS_ITERATIONS_BEFORE_CLARABEL = 2500
"""SCS ends within a few hundred iterations, or else very slowly."""

SAME_VALUE = 1e-9
"""The model and the pass over the rows must agree to this share of their terms' total size."""


def by_cvxpy(
    solver: str, is_last: bool, search: Search, part: Subproblem, _: object
) -> Iterator[Answer]:
    """Solve a subproblem through its model. The solver's status counts for nothing."""
    is_first_try = solver == cp.SCS and not is_last
    iterations = SCS_ITERATIONS_BEFORE_CLARABEL if is_first_try else SCS_ITERATIONS
    # Where M can grow for nearly nothing, a floor on the eigenvalues does harm. So it is varied.
    for floor_share in (1.0,) if is_first_try else (1.0, 0.0, 0.01):
        search.ran(NAMES[solver])
        search.budget.status = f"{NAMES[solver]} on {len(part.rows):,} rows"
        if (answer := _solve(search, part, solver, floor_share, iterations)) is not None:
            yield answer


def _solve(
    search: Search, part: Subproblem, solver: str, floor_share: float, scs_iterations: int
) -> Answer | None:
    space, problem, rows = search.space, search.problem, part.rows
    estimate = part.estimate if part.seeks_margin or search.upper == np.inf else search.upper
    heaviest = HEAVIEST * estimate if problem.has_penalty and not problem.is_squared else np.inf
    weights = np.minimum(part.weights, heaviest)
    # The solvers' tolerances suit multipliers of about 1.
    scale, allowance = 1 / weights.mean(), search.allowance(estimate)
    arguments: tuple[Any, Any, Any, Any] = (
        space.points,
        rows,
        scale * weights,
        space.model_penalty(scale),
    )
    if part.seeks_margin and isinstance(problem, ErmProblem):
        margin = cp.Variable(name="margin")
        model = replace(problem, loss="hinge").build_model(*arguments, margin=margin)
        gain = scale * margin
    else:
        model, gain = problem.build_model(*arguments), cp.Constant(0)
    metric, hinges = _parts(model, problem.diagonal)
    learned: Any = model.var_dict.get("theta", model.var_dict.get("threshold"))
    if problem.learn_threshold:
        gain = scale * part.linear.imbalance[0] * learned

    # Each hinge becomes a variable and a constraint, whose dual value is its multiplier.
    losses = cp.Variable(len(rows), nonneg=part.seeks_margin or not problem.is_squared)
    lengths = np.maximum(_lengths(space, rows) / (10 * space.width), 1)
    above = (losses - hinges.args[0]) / lengths >= 0
    floor = floor_share * eigenvalue_floor(allowance, search.point.metric)
    slope = scale * (part.linear.gradient - floor * np.eye(space.width))
    linear = cp.sum(cp.multiply(np.diag(slope) if problem.diagonal else slope, metric)) - gain
    program = cp.Problem(
        cp.Minimize(model.objective.expr.tree_copy({id(hinges): losses}) + linear), [above]
    )
    accuracy = float(np.clip(0.1 * allowance * scale / len(rows), 1e-12, 1e-7))
    _run(program, solver, accuracy, scs_iterations, search.budget)
    if metric.value is None or above.dual_value is None or not np.isfinite(metric.value).all():
        return None

    value = np.asarray(metric.value)
    root = space.root(np.diag(value) if problem.diagonal else value)
    point = space.point(root.T @ root, np.ravel([] if learned is None else learned.value))
    if not part.seeks_margin:
        metric.save_value(np.diag(point.metric) if problem.diagonal else point.metric)
        _compare(model.objective.value / scale, space, part, weights, point)
    alphas = np.nan_to_num(np.ravel(above.dual_value)) / (scale * lengths)
    fractions = np.clip(alphas / part.weights, 0, np.inf if problem.is_squared else 1)
    return Answer(point, fractions, program.status == cp.OPTIMAL)


def _lengths(space: Whitened, rows: ListedRows) -> Floats:
    """Σ ‖δ‖² over each row's pairs."""
    terms = rows.terms
    return terms.on_rows(squared_distances(space.points, terms.pairs.nodes))


def _parts(model: cp.Problem, diagonal: bool) -> tuple[cp.Variable, Any]:
    """The model's M and its vector of hinges, once it has the shape that the bounds are for."""

    def maxima(expression: Any) -> list[Any]:
        if isinstance(expression, cp.maximum):
            return [expression]
        return [found for argument in expression.args for found in maxima(argument)]

    metric, hinges = model.var_dict["M"], maxima(model.objective)
    is_cone = metric.is_nonneg() if diagonal else metric.is_psd() and not metric.is_nonneg()
    if model.constraints or len(hinges) != 1 or not is_cone:
        raise ModelError(
            "the cvxpy model must be one sum of hinges over M ⪰ 0, with no other constraint: "
            "the bounds say nothing of another model"
        )
    return metric, hinges[0]


def _compare(
    value: float, space: Whitened, part: Subproblem, weights: Floats, point: Point
) -> None:
    """Hold the model's value at its answer against the objective as the bounds compute it."""
    objective, problem = space.objective_on(part.rows, weights, point), space.problem
    lengths = _lengths(space, part.rows) * np.trace(point.metric)
    sizes = problem.losses(1 + problem.margin + np.abs(point.thresholds).max() + lengths)
    if abs(value - objective) > SAME_VALUE * (weights @ sizes + space.penalty_at(point)):
        raise ModelError(
            f"the cvxpy model has the value {value:.10g} at its own answer, but the objective "
            f"there is {objective:.10g}: the model is not the program that the bounds are for"
        )


def _run(
    program: cp.Problem, solver: str, accuracy: float, scs_iterations: int, budget: Budget
) -> None:
    """Solve under the caller's limits. A solver that fails leaves the variables without values."""
    # cvxpy reads this option when it compiles, and Clarabel's interface reads it again.
    options: dict[str, Any] = {} if solver == cp.SCS else {"accept_unknown": True}
    data, chain, inverse = program.get_problem_data(solver, solver_opts=dict(options))
    if budget.is_spent():  # no solver's time limit covers compilation
        return
    if solver == cp.SCS:
        options = {
            "eps_abs": accuracy,
            "eps_rel": accuracy,
            "max_iters": budget.max_iterations or scs_iterations,
            "time_limit_secs": 0 if budget.time_limit == math.inf else budget.seconds_left,
        }
    else:
        options |= dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], accuracy / 100)
        options |= {
            "max_iter": budget.max_iterations or CLARABEL_ITERATIONS,
            "time_limit": budget.seconds_left,
        }
    try:
        raw = chain.solve_via_data(program, data, warm_start=False, solver_opts=options)
        # SCS catches Ctrl-C itself, and cvxpy would report that as a failure.
        if solver == cp.SCS and raw["info"]["status_val"] == scs.SIGINT:
            raise KeyboardInterrupt
        iterations = raw["info"]["iter"] if solver == cp.SCS else raw.iterations
        if budget.max_iterations and iterations >= budget.max_iterations:
            budget.stopped = "iteration limit"
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            program.unpack_results(raw, chain, inverse)
    except (cp.SolverError, ValueError):
        return
