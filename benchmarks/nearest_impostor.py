"""The program of mlpack's LMNN with its defaults. Node i has one target j, and one hinge:

    minimise over M ⪰ 0:   ½ Σ_i D_ij  +  ½ Σ_i max over l of [1 + D_ij − D_il]₊

That is convex, but not one of graphmetric's programs. A maximum is at least any weighted mean, so
weighted triplets bound it from below, and with the right weights the bound is tight.
"""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from scipy.spatial.distance import cdist

import graphmetric as gm
from graphmetric.arrays import Floats, Ints
from graphmetric.data.classes import NEAR_TIE
from graphmetric.models.expressions import squared_distances

RTOL = 1e-5
"""Far below the gaps that it measures."""

LEAST_SHARE = 1e-7
"""An interior point gives about this much to a triplet that plays no part."""


def untied_targets(X: Floats, y: Ints) -> Ints | None:
    """Each node's nearest of its class, unless some node has two that are different points."""
    table = np.where(y[:, None] == y, cdist(X, X), np.inf)
    np.fill_diagonal(table, np.inf)
    targets = table.argmin(axis=1)
    nodes, rivals = np.nonzero(table <= table.min(axis=1, keepdims=True) * (1 + NEAR_TIE))
    return targets if np.array_equal(X[rivals], X[targets[nodes]]) else None


@dataclass(frozen=True)
class Program:
    """The program on features X with classes y. Its methods take a factor L of M = LᵀL."""

    X: Floats
    y: Ints
    targets: Ints

    def objective(self, factor: Floats) -> float:
        near, _, hinges = self._worst(factor)
        return float(near.sum() + hinges.sum()) / 2

    def gradient(self, factor: Floats) -> Floats:
        """With respect to M."""
        _, impostors, hinges = self._worst(factor)
        near, far, active = self.X - self.X[self.targets], self.X - self.X[impostors], hinges > 0
        return ((near.T * (1 + active)) @ near - (far.T * active) @ far) / 2

    def bounds(self) -> tuple[float, float]:
        """Add each node's nearest impostor to a cvxpy model until none is missing."""
        _, sizes, axes = np.linalg.svd(self.X - self.X[self.targets], full_matrices=False)
        whitening = (axes * np.sqrt(len(self.X)) / sizes[:, None])[sizes > 1e-6 * sizes[0]]
        factor, pairs, value = whitening, np.empty((0, 2), dtype=np.int64), 0.0
        while (upper := self.objective(factor)) > value * (1 + RTOL):
            _, impostors, hinges = self._worst(factor)
            found = np.column_stack([np.arange(len(hinges)), impostors])[hinges > 0]
            known, pairs = len(pairs), np.unique(np.vstack([pairs, found]), axis=0)
            if len(pairs) == known:
                break
            value, factor, shares = self._restricted(whitening, pairs)
        return self._lower_bound(pairs, shares), upper

    def _worst(self, factor: Floats) -> tuple[Floats, Ints, Floats]:
        """Each node's D_ij, its nearest impostor, and its hinge."""
        table = cdist(self.X @ factor.T, self.X @ factor.T, "sqeuclidean")
        near = table[np.arange(len(table)), self.targets]
        table[self.y[:, None] == self.y] = np.inf
        return near, table.argmin(axis=1), np.maximum(1 + near - table.min(axis=1), 0)

    def _restricted(self, whitening: Floats, pairs: Ints) -> tuple[float, Floats, Floats]:
        """The optimum over these (i, l), its factor, and each pair's share of its node's hinge."""
        Z, (i, impostors) = self.X @ whitening.T, pairs.T
        M, hinges = cp.Variable((Z.shape[1],) * 2, PSD=True), cp.Variable(len(Z), nonneg=True)
        near = squared_distances(Z - Z[self.targets], M)
        rows = hinges[i] >= 1 + near[i] - squared_distances(Z[i] - Z[impostors], M)
        value = cp.Problem(cp.Minimize(cp.sum(near + hinges)), [rows]).solve(cp.CLARABEL)
        values, vectors = np.linalg.eigh(np.asarray(M.value))
        factor = (vectors * np.sqrt(np.maximum(values, 0))).T @ whitening
        return value / 2, factor, np.asarray(rows.dual_value)

    def _lower_bound(self, pairs: Ints, shares: Floats) -> float:
        """With a copy of i as the impostor, a hinge is 1 + D_ij: so triplets state the pull."""
        (i, impostors), nodes = pairs.T, np.arange(n := len(self.X))
        shares = np.where(shares > LEAST_SHARE, shares, 0)
        shares /= np.maximum(np.bincount(i, shares) * (1 + 1e-12), 1)[i]  # so they add to at most 1
        pull = np.column_stack([nodes, self.targets, nodes + n])
        triplets = np.vstack([pull, np.column_stack([i, self.targets[i], impostors])])
        weights = np.append(np.ones(n), shares) / 2
        problem = gm.triplet_erm(np.vstack([self.X, self.X]), triplets, weights=weights)
        return gm.solve(problem, progress=False).lower - n / 2
