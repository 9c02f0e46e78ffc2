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

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.formulations.problem import Problem
from graphmetric.learning.judge import Judge, Run
from graphmetric.solvers.space.variables import Variables
from graphmetric.threads import one_blas_thread

MAX_REBALANCE = 4.0
SHORTEST_EPOCH = 50
EPOCH_SHARE = 0.2
"""An epoch lasts this share of the iterations so far, so that hard problems get long means."""


def dual_extragradient(
    problem: Problem,
    rtol: float = 1e-3,
    *,
    max_iterations: int = 100_000,
    time_limit: float | None = None,
) -> Run:
    """Solve a matching problem by the slides' algorithm, until its proved bounds meet.

    Args:
        problem: From `max_margin_matching`.
        rtol: The relative gap to reach.
        max_iterations: A limit on the iterations, each of which visits all pairs twice.
        time_limit: A limit in seconds.
    """
    with one_blas_thread():
        judge = Judge(problem, rtol, max_iterations, time_limit)
        game, balance = _Game(judge), 1.0
        centre, steps = game.start(), game.steps(balance)
        s, total, count = np.zeros_like(centre), np.zeros_like(centre), 0
        for iteration in judge.budget.iterations(max_iterations):
            v = game.project(centre + steps * s)
            u = game.project(v - steps * game.field(v))
            s -= game.field(u)
            total, count = total + u, count + 1
            if count >= max(SHORTEST_EPOCH, EPOCH_SHARE * iteration) or judge.is_last(iteration):
                mean = total / count
                x, flips = game.parts(mean)
                if judge.is_satisfied(iteration + 1, game.variables.unpack(x), judge.pairs, flips):
                    break
                balance = game.rebalanced(balance, mean - centre)
                centre, steps = mean, game.steps(balance)
                s, total, count = np.zeros_like(centre), np.zeros_like(centre), 0
                game.tilt = problem.n_nodes * game.variables.extend(judge.tilt)
        return judge.verdict("dual extragradient")


class _Game:
    """The saddle point, over one vector u = (packed Q, θ, f)."""

    def __init__(self, judge: Judge) -> None:
        self.space, self.variables = judge.space, Variables(judge.space)
        self.rows = self.variables.rows(judge.pairs)
        self.curvature = self.space.problem.n_nodes * self.variables.curvature
        self.tilt = np.zeros(self.variables.size)
        self.scales = self._scales(judge.pairs.nodes)

    def parts(self, u: Floats) -> tuple[Floats, Floats]:
        """x and f."""
        return u[: self.variables.size], u[self.variables.size :]

    def start(self) -> Floats:
        """The whitened Euclidean metric, and the true network as its own rival."""
        return np.append(self.variables.pack(self.space.start()), np.zeros(len(self.rows.signs)))

    def field(self, u: Floats) -> Floats:
        """F(u)."""
        x, flips = self.parts(u)
        slope = self.curvature * x + self.rows.adjoint(flips) - self.tilt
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
        deltas, n_nodes = self.rows.deltas, self.space.problem.n_nodes
        lengths = np.sum(deltas**2, axis=1)
        pairs = 1 / (2 + lengths)
        # By Cauchy and Schwarz, (δᵀQδ)² ≤ ‖δ‖² δᵀQ²δ and (θ_i + θ_j)² ≤ 2θ_i² + 2θ_j².
        on_metric = np.linalg.eigvalsh((deltas.T * (pairs * lengths)) @ deltas)[-1]
        on_nodes = 2 * np.bincount(nodes.ravel(), np.repeat(pairs, 2), n_nodes)
        loads = np.append(np.full(self.variables.packing.size, on_metric), on_nodes)
        return np.concatenate([0.5 / np.where(loads > 0, loads, 1), pairs])
