"""A whitened problem's variables as one vector x = (packed M′, θ), and its pairs as rows."""

import numpy as np
from scipy.sparse import csr_array

from graphmetric.arrays import Floats
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.whitening import Point, Whitened
from graphmetric.solvers.newton.rows import Packing, Rows, rows_of_pairs
from graphmetric.solvers.sums import Sums


class Variables:
    """Translates points, sums and pairs into vectors and linear maps.

    Attributes:
        curvature: The penalty's second derivative in each variable.
    """

    def __init__(self, space: Whitened) -> None:
        self.space, self.size = space, space.n_variables
        self.packing = Packing(space.width, space.problem.diagonal)
        self.fixed_thresholds = space.start().thresholds
        self.curvature = np.zeros(self.size)
        self.curvature[: self.packing.size] = self.packing.entries(space.curvature)

    def as_vector(self, matrix: Floats) -> Floats:
        """x for this matrix, with θ = 0."""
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

    def rows(self, pairs: ListedPairs, scalars: csr_array | None = None) -> Rows:
        """What x adds to the residuals. ERM can have one other scalar in place of θ."""
        if self.space.n_thresholds:
            scalars = -pairs.incidence(self.space.n_thresholds)
        elif scalars is None:
            scalars = csr_array((len(pairs), 0))
        return rows_of_pairs(self.packing, self.space.points, pairs.nodes, pairs.signs, scalars)
