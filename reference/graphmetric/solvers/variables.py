"""A whitened problem's variables as one vector x = (packed M′, thresholds), and its rows."""

import numpy as np
from scipy.sparse import csr_array

from graphmetric.arrays import Floats
from graphmetric.formulations.rows import ListedRows
from graphmetric.formulations.triplet_sets import ListedTriplets
from graphmetric.formulations.whitened import Point, Whitened
from graphmetric.solvers.newton.packing import Packing
from graphmetric.solvers.newton.pair_rows import rows_of_pairs
from graphmetric.solvers.newton.rows import Rows
from graphmetric.solvers.newton.triplet_rows import rows_of_triplets
from graphmetric.solvers.sums import Sums


class Variables:
    """Translates points, sums and rows into vectors and linear maps.

    Attributes:
        curvature: The penalty's second derivative in each variable.
    """

    def __init__(self, space: Whitened) -> None:
        self.space, self.size = space, space.n_variables
        self.packing = Packing(space.width, space.problem.diagonal)
        self.curvature = np.zeros(self.size)
        self.curvature[: self.packing.size] = self.packing.entries(space.curvature)

    def as_vector(self, matrix: Floats) -> Floats:
        """x for this matrix, with thresholds of 0."""
        return np.concatenate([self.packing.pack(matrix), np.zeros(self.size - self.packing.size)])

    def pack(self, point: Point) -> Floats:
        learned = self.space.learned_thresholds(point)
        return np.concatenate([self.packing.pack(point.metric), learned])

    def unpack(self, x: Floats) -> Point:
        return self.space.point(self.packing.unpack(x), x[self.packing.size : self.size])

    def slope(self, sums: Sums) -> Floats:
        """The gradient of Σ α r + ⟨C, M′⟩."""
        matrix = sums.gradient + self.space.linear_cost
        return np.concatenate([self.packing.pack(matrix), -sums.imbalance])

    def offsets(self, rows: ListedRows) -> Floats:
        """The residuals at x = 0."""
        terms = rows.terms
        return terms.on_rows(np.take(self.space.problem.class_offsets, terms.pairs.linked))

    def rows(self, rows: ListedRows, scalars: csr_array | None = None) -> Rows:
        """What x adds to the residuals. Pairs with a fixed threshold may take another scalar."""
        if isinstance(rows, ListedTriplets):
            no_scalars = csr_array((len(rows), 0))
            return rows_of_triplets(self.packing, self.space.points, rows.nodes, no_scalars)
        problem, pairs = self.space.problem, rows.terms.pairs
        if problem.has_node_thresholds:
            scalars = -pairs.incidence(problem.n_nodes)
        elif problem.learn_threshold:
            scalars = csr_array(-pairs.signs[:, None])
        elif scalars is None:
            scalars = csr_array((len(rows), 0))
        return rows_of_pairs(self.packing, self.space.points, pairs.nodes, pairs.signs, scalars)
