"""All squared distances under a metric, as a matrix."""

from typing import Any

import numpy as np
from scipy.spatial.distance import pdist, squareform

from graphmetric.arrays import Floats
from graphmetric.errors import InputError
from graphmetric.inference.arguments import SYMMETRY_TOLERANCE, check_size
from graphmetric.inference.points import mapped_points
from graphmetric.numerics.rounding import central_row, error_of_square, project, roundings


def distance_matrix(
    features: Any, unnamed: Any = None, *, metric: Any = None, factor: Any = None
) -> Floats:
    """The (n, n) matrix of squared distances (x_i − x_j)ᵀ M (x_i − x_j).

    Args:
        features: (n, q) numbers.
        unnamed: A factor, given by position. It is refused if it could as well be a metric.
        metric: M, as `pair_distances` takes it. The default is Euclidean.
        factor: In place of M, any L with M = LᵀL.
    """
    if unnamed is not None:
        if metric is not None or factor is not None or _could_be_another_metric(unnamed):
            raise InputError(
                "a matrix given by position could be the metric M or its factor L, and the "
                "distances differ: pass either metric= or factor="
            )
        factor = unnamed
    points, _ = mapped_points(features, metric, factor)
    check_size(len(points))
    return squareform(pdist(points, "sqeuclidean"))


def _could_be_another_metric(factor: Any) -> bool:
    """Whether a matrix is symmetric, but for rounding, and is not the metric that it factors."""
    matrix = np.asarray(factor, dtype=np.float64)
    if matrix.shape != matrix.shape[:1] * 2 or np.array_equal(matrix.T @ matrix, matrix):
        return False
    sizes = np.sqrt(np.abs(np.diag(matrix)))
    return bool((np.abs(matrix - matrix.T) <= SYMMETRY_TOLERANCE * np.outer(sizes, sizes)).all())


def distances_with_errors(features: Floats, factor: Floats) -> tuple[Floats, Floats]:
    """The same matrix, and a bound on each entry's rounding error."""
    points, errors = project(features, central_row(features), factor.T)
    distances, drift = squareform(pdist(points, "sqeuclidean")), np.add.outer(errors, errors)
    moved = error_of_square(np.sqrt(distances), drift)
    return distances, moved + roundings(len(factor) + 8) * distances
