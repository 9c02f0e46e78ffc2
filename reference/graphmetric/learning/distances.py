"""All squared distances under a metric, as the costs that inference takes."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from graphmetric.arrays import Floats
from graphmetric.errors import TooLargeError
from graphmetric.inference.costs import MAX_NODES
from graphmetric.numerics.rounding import central_row, project, roundings


def distance_matrix(features: Floats, factor: Floats | None = None) -> Floats:
    """The (n, n) matrix of D = ‖L (x_i − x_j)‖². Without L it is Euclidean."""
    check_matchable(len(features))
    points = features if factor is None else project(features, central_row(features), factor.T)[0]
    return squareform(pdist(points, "sqeuclidean"))


def distances_with_errors(features: Floats, factor: Floats) -> tuple[Floats, Floats]:
    """The same matrix, and a bound on each entry's rounding error."""
    points, errors = project(features, central_row(features), factor.T)
    distances, drift = distance_matrix(points), np.add.outer(errors, errors)
    moved = 1.01 * drift * (2 * np.sqrt(distances) + drift)
    return distances, moved + roundings(len(factor) + 8) * distances


def check_matchable(n_nodes: int) -> None:
    """Refuse, before any work, more nodes than inference takes."""
    if n_nodes > MAX_NODES:
        raise TooLargeError(f"{n_nodes:,} nodes are past the limit of {MAX_NODES:,} for a network")
