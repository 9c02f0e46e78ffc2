"""Squared distances under a metric."""

import numpy as np

from graphmetric.arrays import Floats, Ints, row_blocks


def differences(points: Floats, nodes: Ints) -> Floats:
    """δ = x_i − x_j for each pair."""
    deltas = points.take(nodes[:, 0], axis=0)
    deltas -= points.take(nodes[:, 1], axis=0)
    return deltas


def squared_distances(points: Floats, nodes: Ints) -> Floats:
    """‖x_i − x_j‖² for each pair."""
    squares = np.empty(len(nodes))
    for block in row_blocks(len(nodes), points.shape[1]):
        deltas = differences(points, nodes[block])
        squares[block] = np.einsum("kc,kc->k", deltas, deltas)
    return squares


def quadratic_forms(deltas: Floats, metric: Floats) -> Floats:
    """δᵀ M δ for each row. A vector stands for a diagonal M."""
    images = deltas @ metric if metric.ndim == 2 else deltas * metric
    # BLAS's dot product is the quicker on long rows only.
    return np.vecdot(images, deltas) if len(metric) >= 64 else np.einsum("kc,kc->k", images, deltas)
