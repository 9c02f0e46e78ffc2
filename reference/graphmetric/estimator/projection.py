"""The few coordinates in which the program is posed.

A wide block is reduced to the principal directions of its rows after they are averaged over the
graph. Averaging cancels what neighbours do not share, so the directions kept are those that vary
between neighbourhoods, where plain principal components would keep any that vary.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lu
from scipy.sparse.linalg import aslinearoperator

from graphmetric.arrays import Floats
from graphmetric.data.graph import Graph
from graphmetric.estimator.encoding import EncodedNodes
from graphmetric.estimator.links import adjacency
from graphmetric.numerics.linalg import principal_axes

HOPS = 2
"""How often the rows are averaged. Many more steps would blur whole communities into one."""

POWER = 0.5
"""A direction counts by this power of its singular value: midway between plain and whitened."""

POWER_STEPS, SPARE_DIRECTIONS = 3, 10
"""Of the randomised SVD, as Halko, Martinsson and Tropp advise for a slowly falling spectrum."""

NEGLIGIBLE = 1e-7
"""A direction this much shorter than the longest is rounding."""


@dataclass(frozen=True, eq=False)
class Projection:
    """coordinates = [dense · dense_basis, unit(sparse · sparse_basis − sparse_centre)]."""

    dense_basis: Floats
    sparse_basis: Floats
    sparse_centre: Floats

    @classmethod
    def learn(
        cls, rows: EncodedNodes, graph: Graph, width: int, rng: np.random.Generator
    ) -> "Projection":
        """Keep at most `width` coordinates of each block."""
        if rows.dense.shape[1] <= width:
            dense = np.eye(rows.dense.shape[1])
        else:
            dense, _ = _shared_directions(rows.dense, graph, width, rng)
        directions, lengths = _shared_directions(rows.sparse, graph, width, rng)
        basis = directions * lengths**POWER
        return cls(dense, basis, rows.sparse.mean(axis=0) @ basis)

    def whitened(self, rows: EncodedNodes) -> "Projection":
        """The same, with dense coordinates that are uncorrelated and of equal variance."""
        points = rows.dense @ self.dense_basis
        lengths, axes = principal_axes(points)
        kept = lengths > NEGLIGIBLE * lengths[0]
        whitening = axes[kept].T / lengths[kept] * np.sqrt(len(points) / kept.sum())
        return replace(self, dense_basis=self.dense_basis @ whitening)

    def coordinates(self, rows: EncodedNodes) -> Floats:
        return np.hstack([rows.dense @ self.dense_basis, self.topics(rows)[0]])

    def topics(self, rows: EncodedNodes) -> tuple[Floats, Floats]:
        """The sparse block's coordinates, and what each row was divided by to have length 1."""
        points = rows.sparse @ self.sparse_basis - self.sparse_centre
        lengths = np.linalg.norm(points, axis=1, keepdims=True)
        lengths[lengths == 0] = 1
        return points / lengths, lengths


def _shared_directions(
    block: Any, graph: Graph, width: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The leading right singular vectors and values of the centred, averaged block.

    Subspace iteration needs only products, so the averaged block, which is dense, is never formed.
    """
    if block.shape[1] == 0:
        return np.empty((0, 0)), np.empty(0)
    scale = sparse.diags_array((graph.degrees + 1.0) ** -0.5)
    averaging = aslinearoperator(
        scale @ (adjacency(graph) + sparse.eye_array(graph.n_nodes)) @ scale
    )
    means = aslinearoperator(np.ones((graph.n_nodes, 1))) @ aslinearoperator(block.mean(0)[None])
    averaged = averaging**HOPS @ (aslinearoperator(block) - means)
    left = rng.standard_normal((graph.n_nodes, min(width + SPARE_DIRECTIONS, *block.shape)))
    for _ in range(POWER_STEPS):
        left = lu(averaged.matmat(averaged.rmatmat(left)), permute_l=True)[0]
    directions, lengths, _ = np.linalg.svd(averaged.rmatmat(np.linalg.qr(left)[0]), False)
    kept = min(width, np.count_nonzero(lengths > NEGLIGIBLE * lengths[0]))
    return directions[:, :kept], lengths[:kept]
