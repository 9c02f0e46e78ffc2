"""A solver of every program that reads only a task's plain arrays, and wrong ones made from it."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
from scipy.spatial.distance import cdist

from tests.battery.solvers import mean_of


def any_program(task, loss=None):
    kept, (n, q) = task.kept_columns, task.features.shape
    near, far, cost = task.near[:, kept], task.far[:, kept], task.linear_cost[np.ix_(kept, kept)]
    floor = max(task.l2**0.25, task.trace**0.5)
    scales = 1 / np.maximum(abs(np.r_[near, far]).max(axis=0), floor)
    units = np.outer(scales, scales)

    scaled = cp.Variable(units.shape, PSD=True)
    products = np.einsum("ka,kb->kab", near, near) - np.einsum("ka,kb->kab", far, far)
    rows = task.margin + (products * units).reshape(len(near), -1) @ cp.vec(scaled, order="C")
    if task.node_thresholds:
        threshold = np.eye(n)[task.pairs].sum(axis=1) @ cp.Variable(n)
    else:
        threshold = cp.Variable() if task.learn_threshold else 1
    if len(task.pairs):
        rows -= cp.multiply(task.signs, threshold)
    losses = loss(rows) if loss else cp.pos(rows) if task.loss == "hinge" else cp.pos(rows) ** 2
    objective = task.weights @ losses + cp.sum(cp.multiply(cost * units, scaled))
    objective += task.l2 / 2 * cp.sum_squares(cp.multiply(units, scaled)) if task.l2 else 0
    zeros = [cp.upper_tri(scaled) == 0] if task.diagonal and len(kept) > 1 else []
    program = cp.Problem(cp.Minimize(objective), zeros)
    program.solve(solver="CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)

    metric = np.zeros((q, q))
    metric[np.ix_(kept, kept)] = units * scaled.value
    return np.diag(np.diag(metric)) if task.diagonal else metric


def posing(**changes):
    """Solves another task exactly. Each change is a function of the true task."""
    return lambda t: any_program(replace(t, **{k: f(t) for k, f in changes.items()}))


def active_at_the_start(task):
    return task.weights * (1 + (task.near**2 - task.far**2).sum(axis=1) > 0)


def own_targets(task, distances):
    """LMNN with the nearest targets under these distances, and not with those of the task."""
    n, (i, _, outsider) = len(task.features), task.triplets.T
    differ = np.zeros((n, n), dtype=bool)
    differ[i, outsider] = True
    order = np.where(differ | np.eye(n, dtype=bool), np.inf, distances).argsort(kind="stable")
    pulled = [(a, b) for a in range(n) for b in order[a, : len(task.pulled) // n]]
    triplets = [(a, b, c) for a, b in pulled for c in np.flatnonzero(differ[a])]
    return any_program(replace(task, pulled=np.array(pulled), triplets=np.array(triplets)))


def ties_to_the_last(task):
    table = cdist(task.features, task.features, "sqeuclidean")
    return own_targets(task, table - 1e-6 * np.arange(len(table)))


def mean_for_each_anchor(task):
    anchors = task.triplets[:, 0]
    return 1 / np.bincount(anchors)[anchors] / len(set(anchors))


def self_as_outsider(task):
    pairs = np.unique(task.triplets[:, :2], axis=0)
    triplets = np.r_[task.triplets, pairs[:, [0, 1, 0]]]
    weights = np.full(len(triplets), 1 / len(triplets))
    return any_program(replace(task, triplets=triplets, weights=weights))


def threshold_scaled_to_one(task):
    metric = any_program(task)
    distances = (task.deltas @ metric * task.deltas).sum(axis=1)
    kinks = np.r_[distances - task.margin, distances + task.margin]
    losses = np.maximum(task.margin + task.signs * (distances - kinks[:, None]), 0) @ task.weights
    return metric / kinks[losses.argmin()]


# Each with the problems that it is tried on.
WRONG = {
    "near and far swapped": (posing(triplets=lambda t: t.triplets[:, [0, 2, 1]]), "triplets"),
    "anchored at j": (posing(triplets=lambda t: t.triplets[:, [1, 0, 2]]), "triplets"),
    "repeated triplets dropped": (posing(weights=mean_of), "triplets+plain"),
    "margin always 1": (posing(margin=lambda t: 1.0), "triplets+margin"),
    "triplets summed": (posing(weights=lambda t: t.weights * len(t.weights)), "triplets+l2"),
    "pull ignored": (posing(pull=lambda t: 0.0), "lmnn"),
    "pull and push swapped": (
        posing(pull=lambda t: 1 - t.pull, weights=lambda t: np.full(len(t.weights), t.pull)),
        "lmnn",
    ),
    "push not weighted": (posing(weights=lambda t: np.ones(len(t.weights))), "lmnn"),
    "mutual targets pulled once": (
        posing(pulled=lambda t: np.unique(np.sort(t.pulled), axis=0)),
        "lmnn",
    ),
    "pull once for each triplet": (posing(pulled=lambda t: t.triplets[:, :2]), "lmnn"),
    "impostors found only at the start": (posing(weights=active_at_the_start), "lmnn"),
    "targets found on standardised columns": (
        lambda t: own_targets(t, cdist(t.features, t.features, "seuclidean")),
        "lmnn+badly-scaled",
    ),
    "tied targets go to the last": (ties_to_the_last, "lmnn+tied"),
    "each edge in one direction": (
        posing(weights=lambda t: 2 * t.weights * (t.triplets[:, 0] < t.triplets[:, 1])),
        "spml",
    ),
    "a mean for each node": (posing(weights=mean_for_each_anchor), "spml"),
    "a node is its own non-neighbour": (self_as_outsider, "spml"),
    "SPML's penalty not halved": (posing(l2=lambda t: 2 * t.l2), "spml"),
    "trace ignored": (posing(trace=lambda t: 0.0), "trace"),
    "trace halved": (posing(trace=lambda t: t.trace / 2), "trace"),
    "trace taken for l2": (posing(trace=lambda t: 0.0, l2=lambda t: t.trace), "trace"),
    "dependent columns dropped under a trace": (
        posing(kept_columns=lambda t: np.delete(t.kept_columns, 1)),
        "trace+collinear",
    ),
    "hinge not squared": (posing(loss=lambda t: "hinge"), "squared-hinge"),
    "squared hinge halved": (posing(weights=lambda t: t.weights / 2), "squared-hinge+l2"),
    "weights squared too": (posing(weights=lambda t: t.weights**2), "squared-hinge+costs"),
    "squared without the hinge": (lambda t: any_program(t, loss=cp.square), "squared-hinge"),
    "threshold left at 1": (posing(learn_threshold=lambda t: False), "learned-threshold"),
    "a threshold for each node": (posing(node_thresholds=lambda t: True), "learned-threshold"),
    "threshold scaled to 1": (threshold_scaled_to_one, "learned-threshold"),
    "weights of pairs ignored": (posing(weights=mean_of), "incomplete+weights"),
    "weights of triplets ignored": (posing(weights=mean_of), "triplets+weights"),
    "weights normalised": (posing(weights=lambda t: t.weights / t.weights.sum()), "weights"),
}
