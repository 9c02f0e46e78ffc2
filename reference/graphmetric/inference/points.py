"""Squared distances between points under a metric, as costs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from graphmetric.arrays import Floats, Ints, as_metric
from graphmetric.data.floats import dense, owned_floats
from graphmetric.data.ids import NodeIds
from graphmetric.data.table import in_feature_order, node_table
from graphmetric.errors import InputError
from graphmetric.inference.costs import ScannedCosts
from graphmetric.numerics.linalg import psd_factor
from graphmetric.numerics.rounding import UNDERFLOW, central_row, project, roundings

SEMIDEFINITE_TOLERANCE = 1e-6
"""A metric that was saved with seven digits can have an eigenvalue this far below 0."""

TREE_DIMENSIONS = 8
"""Up to here a k-d tree finds nearest neighbours sooner than a pass over all pairs does."""

JITTER = 1e-14
"""Of a coordinate: enough to change its last digits, and too little to change a neighbourhood."""


class PointCosts(ScannedCosts):
    """The squared distances of all pairs of points, as costs that need no (n, n) array.

    Args:
        features: (n, q) numbers. The index of a DataFrame gives the ids.
        metric: M, for the distances (x_i − x_j)ᵀ M (x_i − x_j). The default is Euclidean.
        factor: In place of M, any L with M = LᵀL.
    """

    def __init__(self, features: Any, *, metric: Any = None, factor: Any = None) -> None:
        self.points, ids = mapped_points(features, metric, factor)
        with np.errstate(over="ignore", invalid="ignore"):
            centred = self.points - central_row(self.points)
            squares, ones = (centred * centred).sum(axis=1), np.ones(len(centred))
            # Tiles use |a − b|² = |a|² + |b|² − 2 a·b, whose error grows with the squares. No
            # distance is above four times the largest square, so an overflow shows here too.
            errors = roundings(2 * centred.shape[1] + 8) * (4 * squares) + UNDERFLOW
        super().__init__(errors)
        self.ids = range(len(ids)) if ids.are_rows else list(ids.labels)
        self._left = np.column_stack([centred, squares, ones])
        self._right = np.column_stack([-2 * centred, ones, squares])

    def _pair_costs(self, i: Ints, j: Ints) -> Floats:
        costs = np.zeros(len(i))
        for column in self.points.T:
            costs += (column[i] - column[j]) ** 2
        return costs

    def _tile(self, rows: Ints, columns: Ints) -> Floats:
        return self._left[rows] @ self._right[columns].T

    def _nearest(self, rows: Ints, nodes: Ints, count: int) -> Ints:
        if not self.allows_all or self.points.shape[1] > TREE_DIMENSIONS:
            return super()._nearest(rows, nodes, count)
        # A slight jitter parts equal points, or they would all get the same few neighbours.
        jitter = np.random.default_rng(0).standard_normal(self.points.shape)
        points = self.points + jitter * (JITTER * np.abs(self.points) + UNDERFLOW**0.5)
        _, nearest = KDTree(points[nodes]).query(points[rows], range(1, count + 1))
        return nodes[nearest]


def mapped_points(features: Any, metric: Any, factor: Any) -> tuple[Floats, NodeIds]:
    """Points whose Euclidean distances are those of the features under a metric, and their ids."""
    table = node_table(features).without_id_columns()
    points, names = dense(owned_floats(table)), table.column_names
    if metric is not None and factor is not None:
        raise InputError("give the metric or its factor, not both")
    if metric is not None:
        factor = factor_of(metric, names)
    if factor is None:
        return points, table.ids
    matrix = np.asarray(in_feature_order(factor, names, factor=True, owner="the factor"), float)
    if matrix.shape[1:] != (len(names),) or not np.isfinite(matrix).all():
        raise InputError(
            f"the factor must be finite, with {len(names)} columns; got shape {matrix.shape}"
        )
    return project(points, central_row(points), matrix.T)[0], table.ids


def factor_of(values: Any, names: Sequence[str]) -> Floats:
    """L for a user's metric on these columns."""
    metric = as_metric(in_feature_order(values, names), len(names))
    # Scaling by the diagonal keeps columns in small units accurate.
    sizes = np.sqrt(np.abs(np.diag(metric)))
    sizes[sizes == 0] = sizes.max() or 1.0
    scaled = (metric + metric.T) / 2 / np.outer(sizes, sizes)
    if np.linalg.eigvalsh(scaled)[0] < -SEMIDEFINITE_TOLERANCE:
        raise InputError(
            "the metric is not positive semidefinite: some distances would be negative"
        )
    return psd_factor(scaled) * sizes
