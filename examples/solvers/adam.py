"""A fast, inexact solver: mini-batch Adam in single precision, on a factor L of M = LᵀL."""

import numpy as np

DECAYS = 0.9, 0.999  # of the gradient's mean and mean square, as Kingma and Ba have them


def solve(task, steps=300, batch=32, rate=0.1):
    """Minimise the objective of a `graphmetric.battery.Task`, drawing from its seed."""
    rng, model = np.random.default_rng(task.seed), Model(task)
    point = model.start(rng)
    mean, square = np.zeros_like(point), np.zeros_like(point)
    for step, rows in enumerate(draw_rows(rng, len(task.weights), (steps, batch)), start=1):
        gradient = model.gradient(point, rows)
        mean += (1 - DECAYS[0]) * (gradient - mean)
        square += (1 - DECAYS[1]) * (gradient**2 - square)
        unbiased = (1 - DECAYS[1] ** step) ** 0.5 / (1 - DECAYS[0] ** step)
        point -= rate * cooling(step, steps) * unbiased * mean / (np.sqrt(square) + 1e-8)
    return {"factor": model.factor(point)}


def draw_rows(rng, n_rows, shape):
    """Shuffle the rows anew for each epoch."""
    size = np.prod(shape)
    epochs = np.tile(np.arange(n_rows), (size // n_rows + 1, 1))
    return rng.permuted(epochs, axis=1).ravel()[:size].reshape(shape)


def cooling(step, steps):
    """The share of the learning rate that is left."""
    return (1 - (step - 1) / steps) ** 2


class Model:
    """The objective as a function of one vector: L on scaled columns, then each node's θ.

    A row adds up distances less their threshold, with signs: one for a pair, and two for a
    triplet, whose thresholds cancel.
    """

    def __init__(self, task):
        if len(task.triplets):
            deltas = np.stack([task.near, task.far], axis=1)
            signs, self.ends = np.tile([1, -1], (len(deltas), 1)), task.triplets[:, :2]
        else:
            deltas, signs, self.ends = task.deltas[:, None], task.signs[:, None], task.pairs
        if task.learn_threshold:  # one θ for all
            self.ends = np.zeros_like(self.ends)
        scales = np.sqrt((deltas**2).mean(axis=(0, 1))).clip(max(task.l2**0.25, task.trace**0.5))
        used = np.isin(range(len(scales)), task.kept_columns) & (scales > 0)
        self.units = used / np.where(used, scales, 1)
        self.deltas = (deltas * self.units).astype("float32")
        self.penalty = (task.l2 * np.outer(self.units, self.units) ** 2).astype("float32")
        self.cost = (task.linear_cost * np.outer(self.units, self.units)).astype("float32")
        self.signs, self.weights = signs.astype("float32"), task.weights.astype("float32")
        self.task, self.q, self.n = task, len(scales), len(task.features)
        self.free = np.eye(self.q, dtype=bool) | (not task.diagonal)

    def start(self, rng):
        factor = self.free * (np.eye(self.q) + rng.normal(0, 0.1, self.free.shape)) / self.q**0.5
        return np.append(factor, np.full(self.n, 0.5)).astype("float32")

    def split(self, point):
        return point[: self.q**2].reshape(self.q, self.q), point[self.q**2 :]

    def factor(self, point):
        return self.split(point)[0] * self.units

    def gradient(self, point, rows):
        """An unbiased estimate from these rows."""
        (factor, theta), gradient = self.split(point), np.zeros_like(point)
        by_factor, by_theta = self.split(gradient)
        deltas = self.deltas[rows].reshape(-1, self.q)
        signs, ends = self.signs[rows], self.ends[rows]
        distances = ((deltas @ factor.T) ** 2).sum(axis=1).reshape(signs.shape)
        thresholds = theta[ends].sum(axis=1, keepdims=True)
        residuals = self.task.margin + (signs * (distances - thresholds)).sum(axis=1)
        rises = residuals > 0 if self.task.loss == "hinge" else 2 * residuals.clip(0)
        slopes = signs * (rises * self.weights[rows] * (len(self.weights) / len(rows)))[:, None]
        by_metric = (deltas.T * slopes.ravel()) @ deltas + self.penalty * (factor.T @ factor)
        by_factor += self.free * (2 * factor @ (by_metric + self.cost))
        if self.task.node_thresholds or self.task.learn_threshold:
            np.subtract.at(by_theta, ends, slopes)
        return gradient
