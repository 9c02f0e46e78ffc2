"""An equivalent problem that is easier on the solvers, and the way back from its answer."""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from graphmetric.arrays import Floats
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.rows import ListedRows
from graphmetric.limits import L2_RANGE
from graphmetric.solvers.solution import Dual
from graphmetric.threads import with_one_blas_thread


class Reduction:
    """Two changes, neither of which rounds anything or alters the objective.

    A small sample of a large graph loses the nodes that it does not use. And where the margin sets
    the scale of M, distances are counted in units of about the margin.

    Attributes:
        problem: The result.
        unit: That unit, a power of four. The given problem's M is this times the result's.
    """

    def __init__(self, given: Problem) -> None:
        self.given = self.problem = given
        used, rows = given.used_nodes, given.rows
        self._nodes = np.arange(given.n_nodes)
        if isinstance(rows, ListedRows) and len(used) <= given.n_nodes / 2:
            renumbered = replace(rows, nodes=np.searchsorted(used, rows.nodes))
            self.problem, self._nodes = given.with_rows(renumbered, given.features[used]), used
        self.unit = 1.0 if given.pull else 4.0 ** round(math.log(given.unit_distance, 4))
        penalties = {"l2": given.l2 * self.unit**2, "trace": given.trace * self.unit}
        if any(value and not 1 / L2_RANGE <= value <= L2_RANGE for value in penalties.values()):
            self.unit = 1.0
        if self.unit != 1:
            heavier = self.problem.with_weights_times(Fraction(float(given.losses(self.unit))))
            self.problem = replace(
                heavier,
                margin=given.margin / self.unit,
                l2=penalties["l2"],
                trace=penalties["trace"],
            )

    def factor(self, factor: Floats) -> Floats:
        return math.sqrt(self.unit) * factor

    def thresholds(self, thresholds: Floats) -> Floats:
        """θ for each of the given nodes."""
        restored = np.full(
            self.given.n_nodes, 0.0 if self.given.has_node_thresholds else thresholds[0]
        )
        restored[self._nodes] = thresholds
        return self.unit * restored

    def dual(self, dual: Dual) -> Dual:
        scale = self.unit if self.given.is_squared else 1.0
        is_renumbered = len(self._nodes) < self.given.n_nodes

        def multipliers() -> Iterator[tuple[ListedRows, Floats]]:
            for rows, fractions in with_one_blas_thread(dual.multipliers()):
                restored = replace(rows, nodes=self._nodes[rows.nodes]) if is_renumbered else rows
                yield restored, scale * fractions

        return Dual(dual.value, multipliers, dual.lift / math.sqrt(self.unit))
