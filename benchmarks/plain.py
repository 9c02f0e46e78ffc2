"""Plain cvxpy models at their best: whitened, vectorised, and given their better solver."""

import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np

import graphmetric as gm
from benchmarks.timing import timed
from graphmetric.arrays import Floats, Ints
from graphmetric.data.pairs import all_pairs, pair_ranks, pairs_from_ranks
from graphmetric.formulations.triplets import TripletProblem
from graphmetric.limits import RTOL, gap_is_met

TOLERANCES = {cp.CLARABEL: (1e-8, 1e-9, 1e-10, 1e-12), cp.SCS: (1e-6, 1e-7, 1e-8, 1e-9, 1e-10)}

Model = tuple[cp.Problem, Floats]
"""A program in a variable named M, and the basis B that puts B M Bᵀ in the features' units."""


def plain_erm(graph: gm.Graph) -> Model:
    """Complete ERM."""
    pairs = all_pairs(graph.n_nodes)
    basis, metric = _whitening(graph.features, pairs), _metric(graph.n_features)
    signs = np.where(graph.linked(pairs), 1.0, -1.0)
    rows = signs[:, None] * _outer_products(graph.features @ basis, pairs)
    return cp.Problem(cp.Minimize(cp.sum(cp.pos(rows @ metric - signs)))), basis


def plain_lmnn(problem: TripletProblem, *, by_distances: bool) -> Model:
    """LMNN with pull ½. A variable for each distance makes the triplets' rows sparse."""
    targets, triplets = problem.rows.edges.nodes, problem.rows.listed().nodes
    basis, metric = _whitening(problem.features, targets), _metric(problem.n_features)
    products = partial(_outer_products, problem.features @ basis)
    near, far, constraints = triplets[:, :2], triplets[:, ::2], []
    if by_distances:
        ranks, places = np.unique([pair_ranks(near), pair_ranks(far)], return_inverse=True)
        distances, places = cp.Variable(len(ranks)), places.reshape(2, -1)
        constraints = [distances == products(pairs_from_ranks(ranks)) @ metric]
        leads = distances[places[1]] - distances[places[0]]
    else:
        leads = (products(far) - products(near)) @ metric
    objective = products(targets).sum(axis=0) @ metric + cp.sum(cp.pos(1 - leads))
    return cp.Problem(cp.Minimize(objective), constraints), basis


def plain_metric(
    build: Callable[[], Model], solver: str, tolerance: float, seconds: float
) -> Floats:
    """Build a model, solve it, and return M in the features' units."""
    program, basis = build()
    options: dict[str, Any] = {"eps": tolerance, "time_limit_secs": seconds}
    if solver == cp.CLARABEL:
        options = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], tolerance)
    with warnings.catch_warnings(action="ignore"):
        program.solve(solver, **options)
    values, vectors = np.linalg.eigh(np.asarray(program.var_dict["M"].value))
    factor = basis @ vectors * np.sqrt(np.maximum(values, 0))
    return factor @ factor.T


def best_plain(
    build: Callable[[], Model], solution: gm.Solution, repeats: int = 1
) -> tuple[str, float]:
    """The solver that comes within the gap of the solution's lower bound sooner, and its time.

    Each solver is timed at the loosest tolerance that gets there, and need prove nothing.
    """
    problem, lower, winner, least = solution.problem, solution.lower, "neither", math.inf
    for solver, tolerances in TOLERANCES.items():
        for tolerance in tolerances:
            run = partial(plain_metric, build, solver, tolerance, min(least, 600))
            metric, seconds = timed(run, repeats)
            if seconds >= least:
                break
            if gap_is_met(lower, problem.objective(metric), RTOL, problem.negligible_loss):
                winner, least = solver, seconds
                break
    return winner, least


def _metric(q: int) -> cp.Expression:
    return cp.vec(cp.Variable((q, q), "M", PSD=True), order="C")


def _whitening(features: Floats, pairs: Ints) -> Floats:
    deltas = features[pairs[:, 0]] - features[pairs[:, 1]]
    return np.linalg.inv(np.linalg.cholesky(deltas.T @ deltas / len(deltas))).T


def _outer_products(points: Floats, pairs: Ints) -> Floats:
    deltas = points[pairs[:, 0]] - points[pairs[:, 1]]
    return np.einsum("ka,kb->kab", deltas, deltas).reshape(len(pairs), -1)
