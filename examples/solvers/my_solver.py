"""A solver to test: every problem of the battery, as one cvxpy model on scaled columns."""

import cvxpy as cp
import numpy as np

from graphmetric.battery import Task


def solve(task: Task) -> np.ndarray:
    kept, (n, q), (i, j) = task.kept_columns, task.features.shape, task.pairs.T
    deltas = task.deltas[:, kept]
    scales = 1 / np.maximum(abs(deltas).max(axis=0), task.l2**0.25)
    deltas, units = deltas * scales, np.outer(scales, scales)

    scaled = cp.Variable(units.shape, PSD=True)
    theta = cp.Variable(n) if task.node_thresholds else np.full(n, 0.5)
    products = np.einsum("ka,kb->kab", deltas, deltas).reshape(len(deltas), -1)
    distances = products @ cp.vec(scaled, order="C")
    hinges = cp.pos(task.margin + cp.multiply(task.signs, distances - theta[i] - theta[j]))
    penalty = task.l2 / 2 * cp.sum_squares(cp.multiply(units, scaled)) if task.l2 else 0
    zeros = [cp.upper_tri(scaled) == 0] if task.diagonal and len(kept) > 1 else []
    program = cp.Problem(cp.Minimize(task.weights @ hinges + penalty), zeros)
    program.solve(solver="CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)

    metric = np.zeros((q, q))
    metric[np.ix_(kept, kept)] = units * scaled.value
    return np.diag(metric) if task.diagonal else metric
