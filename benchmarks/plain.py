"""The best plain cvxpy model of complete ERM: whitened, vectorised, and given its better solver."""

import math
import warnings
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np

import graphmetric as gm
from benchmarks.timing import timed
from graphmetric.arrays import Floats
from graphmetric.data.pairs import all_pairs
from graphmetric.limits import RTOL, gap_is_met

TOLERANCES = {cp.CLARABEL: (1e-8, 1e-9, 1e-10, 1e-12), cp.SCS: (1e-6, 1e-7, 1e-8, 1e-9, 1e-10)}


def plain_metric(graph: gm.Graph, solver: str, tolerance: float, seconds: float) -> Floats:
    """Build the model over all pairs, solve it, and return M in the graph's units."""
    pairs, q = all_pairs(graph.n_nodes), graph.n_features
    deltas = graph.features[pairs[:, 0]] - graph.features[pairs[:, 1]]
    basis = np.linalg.inv(np.linalg.cholesky(deltas.T @ deltas / len(deltas))).T
    deltas = deltas @ basis
    signs = np.where(graph.linked(pairs), 1.0, -1.0)
    rows = np.einsum("k,ka,kb->kab", signs, deltas, deltas).reshape(len(pairs), -1)
    metric = cp.Variable((q, q), PSD=True)
    program = cp.Problem(cp.Minimize(cp.sum(cp.pos(rows @ cp.vec(metric, order="C") - signs))))
    options: dict[str, Any] = {"eps": tolerance, "time_limit_secs": seconds}
    if solver == cp.CLARABEL:
        options = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], tolerance)
    with warnings.catch_warnings(action="ignore"):
        program.solve(solver, **options)
    values, vectors = np.linalg.eigh(np.asarray(metric.value))
    factor = basis @ vectors * np.sqrt(np.maximum(values, 0))
    return factor @ factor.T


def best_plain(graph: gm.Graph, lower: float, repeats: int = 1) -> tuple[str, float]:
    """The solver that comes within the gap of `lower` sooner, and its time.

    Each solver is timed at the loosest tolerance that gets there, and need prove nothing.
    """
    problem, winner, least = gm.complete_erm(graph), "neither", math.inf
    for solver, tolerances in TOLERANCES.items():
        for tolerance in tolerances:
            run = partial(plain_metric, graph, solver, tolerance, min(least, 600))
            metric, seconds = timed(run, repeats)
            if seconds >= least:
                break
            if gap_is_met(lower, problem.objective(metric), RTOL, problem.negligible_loss):
                winner, least = solver, seconds
                break
    return winner, least
