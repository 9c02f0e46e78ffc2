"""Dual extragradient (Taskar, Lacoste-Julien and Jordan), for max-margin b-matching.

Describe a rival z by its flips f = |z − y|. It has the true degrees when Σ s_k f_k = 0 at every
node, and θ prices that condition. So n times the program is the saddle point

    min over x = (Q ⪰ 0, θ), max over 0 ≤ f ≤ 1, of
        (n l2/2) ‖Q‖²_F + Σ_k f_k [1 + s_k (D_k − θ_i − θ_j)]

With u = (x, f), let F(u) be the gradient in x and minus the gradient in f, and Π the projection.
From a centre û, and with s = 0, each iteration takes

    v = Π(û + η s)      u = Π(v − η F(v))      s = s − F(u)

and the mean of the u converges. The paper keeps the degrees inside Π, which makes it a network flow
problem. With θ it is a clip. Three more things make the method indifferent to units: whitened
coordinates, a step η for each variable, and restarts that rebalance the steps of x and f.
"""

from functools import partial

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.budget import Budget
from graphmetric.formulations.problem import Problem
from graphmetric.learning.first_order import run_method
from graphmetric.numerics.distances import differences
from graphmetric.solvers.search import Search
from graphmetric.solvers.solution import Solution

MAX_ITERATIONS = 100_000
"""A few thousand reach the default gap."""

MAX_REBALANCE = 4.0
"""One epoch is weak evidence, so it may change the balance by at most this factor."""

SHORTEST_EPOCH = 50
"""The bounds at the end of an epoch cost about as much as this many iterations."""

EPOCH_SHARE = 0.2
"""An epoch lasts this share of the iterations so far, so that hard problems get long means."""


def dual_extragradient(
    problem: Problem,
    rtol: float = 1e-3,
    *,
    max_iterations: int = MAX_ITERATIONS,
    time_limit: float | None = None,
) -> Solution:
    """Solve a matching problem by the slides' algorithm, until its proved bounds meet.

    We depart from Taskar, Lacoste-Julien and Jordan in pricing the degrees with one multiplier a
    node, which makes the projection a clip, and in adding whitening, a step for each variable, and
    restarts.

    Args:
        problem: From `max_margin_matching`.
        rtol: The relative gap to reach.
        max_iterations: A limit on the iterations, each of which visits all pairs twice.
        time_limit: A limit in seconds.
    """
    budget = Budget(time_limit, max_iterations)
    return run_method("dual extragradient", _iterate, problem, rtol, budget)


def _iterate(search: Search) -> None:
    saddle, balance, budget = _SaddlePoint(search), 1.0, search.budget
    centre, steps = saddle.start(), saddle.steps(balance)
    s, total, count = np.zeros_like(centre), np.zeros_like(centre), 0
    for iteration in budget.iterations(MAX_ITERATIONS):
        v = saddle.project(centre + steps * s)
        u = saddle.project(v - steps * saddle.operator(v))
        s -= saddle.operator(u)
        total, count = total + u, count + 1
        mean = total / count
        x, flips = saddle.parts(mean)
        search.pending = partial(
            search.offer, search.variables.unpack(x), saddle.pairs, flips, iteration + 1
        )
        if count >= max(SHORTEST_EPOCH, EPOCH_SHARE * iteration):
            search.settle()
            if search.is_met:
                return
            balance = saddle.rebalanced(balance, mean - centre)
            centre, steps = mean, saddle.steps(balance)
            s, total, count = np.zeros_like(centre), np.zeros_like(centre), 0
            floor = 2 * search.eigenvalue_floor * np.eye(search.space.width)
            saddle.floor = search.problem.n_nodes * search.variables.as_vector(floor)


class _SaddlePoint:
    """The saddle point, over one vector u = (packed Q, θ, f).

    Attributes:
        floor: Taken off the gradient in Q, so that the multipliers have room for their errors.
    """

    def __init__(self, search: Search) -> None:
        self.space, self.variables = search.space, search.variables
        self.pairs = self.space.listed_rows()
        self.rows = self.variables.rows(self.pairs)
        self.curvature = self.space.problem.n_nodes * self.variables.curvature
        self.floor = np.zeros(self.variables.size)
        self.scales = self._scales(self.pairs.nodes)

    def parts(self, u: Floats) -> tuple[Floats, Floats]:
        """x and f."""
        return u[: self.variables.size], u[self.variables.size :]

    def start(self) -> Floats:
        """The whitened Euclidean metric, and the true network as its own rival."""
        return np.append(self.variables.pack(self.space.start()), np.zeros(len(self.pairs)))

    def operator(self, u: Floats) -> Floats:
        """F(u)."""
        x, flips = self.parts(u)
        slope = self.curvature * x + self.rows.adjoint(flips) - self.floor
        return np.concatenate([slope, -1 - self.rows.apply(x)])

    def project(self, u: Floats) -> Floats:
        """Π(u): Q loses its negative eigenvalues, θ is free, and f is clipped."""
        (x, flips), packing = self.parts(u), self.variables.packing
        root = self.space.root(packing.unpack(x))
        return np.concatenate([packing.pack(root.T @ root), x[packing.size :], flips.clip(0, 1)])

    def steps(self, balance: float) -> Floats:
        """η, under which F is 1-Lipschitz. A larger balance moves x faster and f slower."""
        (x, flips), entries = self.parts(self.scales), slice(self.variables.packing.size)
        x = balance * x
        x[entries] = 1 / (1 / x[entries] + self.curvature.max())
        return np.concatenate([x, flips / balance])

    def rebalanced(self, balance: float, move: Floats) -> float:
        """Go half way to the balance at which x and f would have had equally far to go."""
        x, flips = map(np.linalg.norm, self.parts(move / np.sqrt(self.scales)))
        wanted = x / (balance * flips) if flips else np.inf
        return balance * float(np.clip(np.sqrt(wanted), 1 / MAX_REBALANCE, MAX_REBALANCE))

    def _scales(self, nodes: Ints) -> Floats:
        """A long pair gets a short step. Q and θ each get half of what those steps leave."""
        deltas, n_nodes = differences(self.space.points, nodes), self.space.problem.n_nodes
        lengths = np.sum(deltas**2, axis=1)
        pairs = 1 / (2 + lengths)
        # By Cauchy and Schwarz, (δᵀQδ)² ≤ ‖δ‖² δᵀQ²δ and (θ_i + θ_j)² ≤ 2θ_i² + 2θ_j².
        on_metric = np.linalg.eigvalsh((deltas.T * (pairs * lengths)) @ deltas)[-1]
        on_nodes = 2 * np.bincount(nodes.ravel(), np.repeat(pairs, 2), n_nodes)
        loads = np.append(np.full(self.variables.packing.size, on_metric), on_nodes)
        return np.concatenate([0.5 / np.where(loads > 0, loads, 1), pairs])
