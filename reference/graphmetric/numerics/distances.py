"""Squared distances under a metric."""

import numpy as np

from graphmetric.arrays import Floats, Ints, row_blocks

MAX_TABLE_ENTRIES = 1 << 25
"""An n × n table may take 270 MB, which is 5,800 nodes."""

MAX_CANCELLATION = 300
"""How much larger ‖x_i‖² + ‖x_j‖² may be than a distance. Its fourth powers lose five digits."""


def differences(points: Floats, nodes: Ints) -> Floats:
    """δ = x_i − x_j for each pair."""
    deltas = points.take(nodes[:, 0], axis=0)
    deltas -= points.take(nodes[:, 1], axis=0)
    return deltas


def squared_lengths(points: Floats) -> Floats:
    """‖x‖² for each row."""
    return np.einsum("kc,kc->k", points, points)


def squared_distances(points: Floats, nodes: Ints) -> Floats:
    """‖x_i − x_j‖² for each pair."""
    squares = np.empty(len(nodes))
    for block in row_blocks(len(nodes), points.shape[1]):
        squares[block] = squared_lengths(differences(points, nodes[block]))
    return squares


def quadratic_forms(deltas: Floats, metric: Floats) -> Floats:
    """δᵀ M δ for each row. A vector stands for a diagonal M."""
    images = deltas @ metric if metric.ndim == 2 else deltas * metric
    # BLAS's dot product is the quicker on long rows only.
    return np.vecdot(images, deltas) if len(metric) >= 64 else np.einsum("kc,kc->k", images, deltas)


def table_of_distances(points: Floats, metric: Floats) -> Floats:
    """D for all pairs as an n × n table, expanded as x_iᵀMx_i + x_jᵀMx_j − 2 x_iᵀMx_j."""
    images = points @ metric
    own, ones = np.vecdot(images, points), np.ones(len(points), dtype=points.dtype)
    return np.column_stack([-2 * images, own, ones]) @ np.column_stack([points, ones, own]).T


def table_scatter(points: Floats, table: Floats) -> Floats:
    """Σ table[i, j] (x_i − x_j)(x_i − x_j)ᵀ, which is Xᵀ Laplacian(table) X."""
    ones = np.ones(len(points), dtype=points.dtype)
    half = points.T @ ((table @ ones + ones @ table)[:, None] / 2 * points - table @ points)
    return half + half.T


def is_quicker_by_table(points: Floats, nodes: Ints) -> bool:
    """Whether pairs of whitened points are so many that the table is quicker, and accurate."""
    n, q = points.shape
    if n * n > min(len(nodes) * q, MAX_TABLE_ENTRIES) or len(nodes) < 3 * n:
        return False
    sizes = np.vecdot(points, points)[nodes].sum(axis=1)
    lengths = table_of_distances(points, np.eye(q))[nodes[:, 0], nodes[:, 1]]
    return bool((sizes <= MAX_CANCELLATION * np.maximum(lengths, q)).all())
