"""Solvers for the battery to judge: right ones written in different ways, and wrong ones."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
from scipy.optimize import linprog, minimize

import graphmetric as gm
from examples.solvers.my_solver import solve as conic


def scaled_rows(task):
    """Each pair's D as a linear function of scaled entries, and the way from those to M."""
    kept, q = task.kept_columns, task.features.shape[1]
    deltas = task.deltas[:, kept]
    scales = 1 / np.maximum(abs(deltas).max(axis=0), task.l2**0.25)
    a, b = np.diag_indices(len(kept)) if task.diagonal else np.triu_indices(len(kept))
    twice = np.where(a == b, 1, 2)

    def square(x):
        matrix = np.zeros((len(kept), len(kept)))
        matrix[a, b] = matrix[b, a] = x
        return matrix

    def metric(x):
        matrix = np.zeros((q, q))
        matrix[np.ix_(kept, kept)] = square(x) * np.outer(scales, scales)
        return matrix

    def form(vectors):
        return twice * vectors[..., a] * vectors[..., b]

    return form(deltas * scales), form, square, metric, twice * (scales[a] * scales[b]) ** 2


def linear_program(task, semidefinite=True):
    """HiGHS, with a cut for each negative eigenvector. ERM without a penalty only."""
    rows, form, square, metric, _ = scaled_rows(task)
    m, p = rows.shape
    constraints = np.hstack([task.signs[:, None] * rows, -np.eye(m)])
    limits = task.signs - task.margin
    for _ in range(200):
        x = linprog(
            np.r_[np.zeros(p), task.weights],
            constraints,
            limits,
            bounds=[(-1e4, 1e4)] * p + [(0, None)] * m,
            options={"primal_feasibility_tolerance": 1e-10},
        ).x[:p]
        values, vectors = np.linalg.eigh(square(x))
        if values[0] > -1e-9 or not semidefinite:
            break
        constraints = np.vstack([constraints, np.r_[-form(vectors[:, 0]), np.zeros(m)]])
        limits = np.r_[limits, 0]
    return metric(x)


def ellipsoid(task, rtol=1e-8):
    """The ellipsoid method, in NumPy alone. ERM only."""
    rows, form, square, metric, penalties = scaled_rows(task)
    p = rows.shape[1]
    x, axes, least, best = np.zeros(p), 1e3 * np.eye(p), np.inf, None
    stretch = p / np.sqrt(p * p - 1) if p > 1 else 1
    while True:
        values, vectors = np.linalg.eigh(square(x))
        if values[0] < 0:
            slope = -form(vectors[:, 0])
        else:
            residuals = task.margin + task.signs * (rows @ x - 1)
            active = task.weights * (residuals > 0)
            slope = (active * task.signs) @ rows + task.l2 * penalties * x
            if (value := active @ residuals + task.l2 / 2 * penalties @ x**2) < least:
                least, best = value, x
            if np.linalg.norm(slope @ axes) <= rtol * least + 1e-14:
                return {"metric": metric(best), "objective": least}
        direction = slope @ axes / np.linalg.norm(slope @ axes)
        step = axes @ direction
        x = x - step / (p + 1)
        axes = stretch * axes + (p / (p + 1) - stretch) * np.outer(step, direction)


def dual_program(task):
    """SCS on the dual: maximise Σ α_k c_k − l2 ‖M‖² / 2 with G + l2 M ⪰ 0. Only with a penalty."""
    deltas, signs, (n, q) = task.deltas, task.signs, task.features.shape
    shares, metric = cp.Variable(len(signs), bounds=[0, 1]), cp.Variable((q, q), symmetric=True)
    flows = cp.multiply(task.weights * signs, shares)
    slack = deltas.T @ cp.multiply(flows[:, None], deltas) + task.l2 * metric
    constraints = [cp.diag(slack) >= 0 if task.diagonal else slack >> 0]
    if task.node_thresholds:
        constraints.append(flows @ np.eye(n)[task.pairs].sum(axis=1) == 0)
    gains = task.weights * (1 if task.node_thresholds else task.margin - signs)
    value = gains @ shares - task.l2 / 2 * cp.sum_squares(metric)
    cp.Problem(cp.Maximize(value), constraints).solve(solver="SCS", eps=1e-10, max_iters=10**6)
    return metric.value


def interior_point(task):
    solution = gm.solve(task.problem, route="interior-point")
    return {"factor": solution.factor, "objective": solution.upper}


def posing(**changes):
    """Solves another task exactly. Each change is a function of the true task."""
    return lambda t: as_square(conic(replace(t, **{k: f(t) for k, f in changes.items()})))


def reporting(change):
    """Solves the task exactly, and then changes the answer."""
    return lambda task: change(as_square(conic(task)))


def as_square(metric):
    return np.diag(metric) if metric.ndim == 1 else metric


def factor_of(metric):
    values, vectors = np.linalg.eigh(metric)
    return np.sqrt(np.maximum(values, 0))[:, None] * vectors.T


def self_pairs_included(task):
    n = len(task.features)
    pairs = np.vstack([task.pairs, np.arange(n).repeat(2).reshape(n, 2)])
    weights = np.r_[task.weights, np.full(n, task.weights.mean())]
    weights *= task.weights.sum() / weights.sum()
    return conic(replace(task, pairs=pairs, signs=np.r_[task.signs, np.ones(n)], weights=weights))


def unsquared_distance(task):
    q = task.features.shape[1]

    def loss(entries):
        lengths = np.linalg.norm(task.deltas @ entries.reshape(q, q).T, axis=1)
        return task.weights @ np.maximum(task.margin + task.signs * (lengths - 1), 0)

    start = factor_of(as_square(conic(task)))
    return {"factor": minimize(loss, start.ravel(), method="Nelder-Mead").x.reshape(q, q)}


def projected_only_at_the_end(task):
    return {"factor": factor_of(linear_program(task, semidefinite=False))}


def claims_a_sum(task):
    metric = as_square(conic(task))
    return {"metric": metric, "objective": task.problem.objective(metric) * len(task.pairs)}


def mean_of(task):
    return np.full(len(task.weights), task.weights.mean())


# Each with the problems that it is tried on.
WRONG = {
    "flipped sign": (posing(signs=lambda t: -t.signs), "*"),
    "no PSD projection": (lambda t: linear_program(t, semidefinite=False), "complete+plain"),
    "PSD projection only at the end": (projected_only_at_the_end, "complete+plain"),
    "repeats dropped": (posing(weights=mean_of), "with-replacement+plain"),
    "self-pairs included": (self_pairs_included, "complete+l2"),
    "unsquared distance": (unsquared_distance, "complete+plain"),
    "stopped early": (lambda t: ellipsoid(t, rtol=1e-3), "complete+plain"),
    "class costs ignored": (posing(weights=mean_of), "costs"),
    "balancing ignored": (posing(weights=mean_of), "balanced"),
    "inclusion probabilities ignored": (posing(weights=mean_of), "poisson"),
    "Bernoulli weights normalised": (
        posing(weights=lambda t: t.weights / t.weights.sum()),
        "bernoulli",
    ),
    "a sum for the mean": (posing(weights=lambda t: t.weights * len(t.pairs)), "complete+l2"),
    "margin ignored": (posing(margin=lambda t: 0.0), "margin"),
    "penalty ignored": (posing(l2=lambda t: 1e-12), "l2"),
    "penalty not halved": (posing(l2=lambda t: 2 * t.l2), "l2"),
    "diagonal ignored": (posing(diagonal=lambda t: False), "diagonal"),
    "always diagonal": (posing(diagonal=lambda t: True), "plain"),
    "full M cut to its diagonal": (
        lambda t: np.diag(conic(replace(t, diagonal=False))),
        "diagonal",
    ),
    "one threshold for all nodes": (posing(node_thresholds=lambda t: False), "matching"),
    "last pair left out": (posing(weights=lambda t: np.r_[t.weights[:-1], 0]), "*"),
    "nodes counted from 1": (posing(pairs=lambda t: t.pairs - 1), "*"),
    "standardised and not mapped back": (
        posing(features=lambda t: t.features / (t.features.std(axis=0) + 1e-300)),
        "*",
    ),
    "features in single precision": (
        posing(features=lambda t: t.features.astype(np.float32).astype(float)),
        "offset",
    ),
    "dependent columns always dropped": (
        posing(kept_columns=lambda t: np.arange(1, t.features.shape[1])),
        "collinear+l2",
    ),
    "duplicate points merged": (
        posing(weights=lambda t: t.weights * (t.pairs < len(t.features) // 2).all(axis=1)),
        "duplicates",
    ),
    "a ridge added to M": (reporting(lambda M: M + 1e-8 * np.eye(len(M))), "badly-scaled"),
    "L given for M": (reporting(factor_of), "plain"),
    "factor transposed": (reporting(lambda M: {"factor": factor_of(M).T}), "plain"),
    "upper triangle only": (reporting(np.triu), "plain"),
    "off-diagonal doubled": (reporting(lambda M: 2 * M - np.diag(np.diag(M))), "plain"),
    "trace normalised": (reporting(lambda M: M / np.trace(M)), "plain"),
    "printed with three decimals": (reporting(lambda M: M.round(3)), "plain"),
    "claims a sum": (claims_a_sum, "plain"),
}
