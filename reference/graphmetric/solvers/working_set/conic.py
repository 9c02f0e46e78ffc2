"""The reduced program through cvxpy: the formulation's own model, solved by SCS or Clarabel."""

import math
import warnings
from typing import Any

import cvxpy as cp
import numpy as np
import scs

from graphmetric.arrays import Floats
from graphmetric.budget import Budget
from graphmetric.formulations.terms import Terms
from graphmetric.numerics.distances import differences
from graphmetric.solvers.space.whitening import Point
from graphmetric.solvers.working_set.search import Reduced

CLARABEL_ITERATIONS = 200


def solve_by_cvxpy(
    solver: str, scs_iterations: int, reduced: Reduced, budget: Budget
) -> tuple[Point, Floats] | None:
    """Whatever the solver's status, return its numbers: only the bounds will judge them."""
    split, space = reduced.split, reduced.split.space
    problem, near = space.problem, split.near
    if not len(near):
        return None
    weights, deltas = problem.weights(near), differences(space.points, near.nodes)
    terms = Terms(near.nodes, deltas, near.signs, weights, problem.n_nodes, space.axis_scales)
    model = problem.build_model(terms)

    slope = split.folded.gradient - reduced.tilt * np.eye(space.width)
    slope = np.diag(slope) if problem.diagonal else slope
    objective = model.program.objective.expr + slope.ravel() @ cp.vec(model.metric, order="C")
    # The solvers' tolerances suit multipliers of about 1.
    scale = 1 / weights.mean()
    program = cp.Problem(cp.Minimize(scale * objective), model.program.constraints)
    accuracy = float(np.clip(reduced.tolerance * scale / len(near) * 10, 1e-12, 1e-7))
    if not _run(program, solver, accuracy, scs_iterations, budget):
        return None

    metric, multipliers = model.metric.value, model.hinges.dual_value
    if metric is None or multipliers is None:
        return None
    root = space.root(np.diag(metric) if problem.diagonal else np.asarray(metric))
    theta = split.anchor.thresholds if model.thresholds is None else model.thresholds.value
    fractions = np.clip(np.nan_to_num(np.ravel(multipliers)) / (scale * weights), 0, 1)
    return Point(root.T @ root, np.asarray(theta)), fractions


def _run(
    program: cp.Problem, solver: str, accuracy: float, scs_iterations: int, budget: Budget
) -> bool:
    """Solve under the caller's limits, and say whether the solver gave an answer."""
    data, chain, inverse = program.get_problem_data(solver, solver_opts={})
    if budget.is_spent():  # no solver's time limit covers compilation
        return False
    options: dict[str, Any]
    if solver == cp.SCS:
        options = {
            "eps_abs": accuracy,
            "eps_rel": accuracy,
            "max_iters": budget.max_iterations or scs_iterations,
            "time_limit_secs": 0 if budget.time_limit == math.inf else budget.seconds_left,
        }
    else:
        options = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], accuracy / 100)
        options |= {
            "max_iter": budget.max_iterations or CLARABEL_ITERATIONS,
            "time_limit": budget.seconds_left,
            "accept_unknown": True,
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
        return False
    return True
