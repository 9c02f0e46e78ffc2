"""A whitened problem's variables as one vector x = (packed M′, θ), for the Newton-type solvers."""

from typing import Any

import numpy as np

from graphmetric.arrays import Floats
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.numerics.distances import differences
from graphmetric.solvers.space.linear import Packing, Rows
from graphmetric.solvers.space.sums import Sums
from graphmetric.solvers.space.whitening import Point, Whitened


class Variables:
    """Translates points, sums and pairs into vectors and linear maps."""

    def __init__(self, space: Whitened) -> None:
        self.space, self.size = space, space.n_variables
        self.packing = Packing(space.width, space.problem.diagonal)
        self.fixed_thresholds = space.start().thresholds
        self.curvature = np.zeros(self.size)
        self.curvature[: self.packing.size] = self.packing.entries(space.curvature)
        self.typical_weight = float(min(space.problem.edge_weight, space.problem.non_edge_weight))

    def extend(self, matrix: Floats) -> Floats:
        """A matrix as a vector whose θ part is 0."""
        return np.concatenate([self.packing.pack(matrix), np.zeros(self.space.n_thresholds)])

    def pack(self, point: Point) -> Floats:
        free = point.thresholds[: self.space.n_thresholds]
        return np.concatenate([self.packing.pack(point.metric), free])

    def unpack(self, x: Floats) -> Point:

        thresholds = x[self.packing.size :] if self.space.n_thresholds else self.fixed_thresholds
        return Point(self.packing.unpack(x), thresholds)

    def slope(self, sums: Sums) -> Floats:
        """The gradient of Σ α r."""
        return np.concatenate([self.packing.pack(sums.gradient), -sums.imbalance])

    def offsets(self, pairs: ListedPairs) -> Floats:
        """The residuals at x = 0."""
        return self.space.problem.margin - pairs.signs * (not self.space.n_thresholds)

    def rows(self, pairs: ListedPairs, dtype: Any = np.float64) -> Rows:
        deltas = differences(self.space.points, pairs.nodes).astype(dtype, copy=False)
        extras = -pairs.incidence(self.space.n_thresholds) if self.space.n_thresholds else None
        return Rows(self.packing, deltas, pairs.signs, extras)
