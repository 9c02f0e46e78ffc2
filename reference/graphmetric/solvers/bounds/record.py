"""The best bounds so far. Every solver's output passes through here, and none is trusted."""

from collections.abc import Callable

import numpy as np

from graphmetric.formulations.objective import SplitMetric, enclose
from graphmetric.limits import ATOL, gap_is_met
from graphmetric.solvers.bounds.lower import lower_bound, zero_bound
from graphmetric.solvers.solution import Multipliers
from graphmetric.solvers.space.sums import Sums
from graphmetric.solvers.space.whitening import Point, Whitened


class Record:
    """The best point with its proved upper bound, and the best proved lower bound.

    Attributes:
        pending: Work that would improve the bounds, put off because the next step may outdate it.
    """

    def __init__(self, space: Whitened, rtol: float) -> None:
        self.space, self.rtol = space, rtol
        self.point = space.start()
        self.factor = np.zeros((space.problem.n_features,) * 2)
        self.upper = np.inf
        self.dual = zero_bound(space.problem)
        self.solvers: list[str] = []
        self.pending: Callable[[], object] | None = None
        self._tried_trivial_point = False

    @property
    def is_met(self) -> bool:
        return gap_is_met(self.dual.value, self.upper, self.rtol)

    def allowance(self, objective: float) -> float:
        """The gap that is allowed at about this objective."""
        return self.rtol * max(objective, 0) + ATOL

    def ran(self, solver: str) -> None:
        if solver not in self.solvers:
            self.solvers.append(solver)

    def offer_point(self, point: Point, wins_ties: bool = False) -> float:
        """Keep the point if it is the best so far, and return its upper bound."""
        if not np.isfinite(point.metric).all():
            return np.inf
        factor = self.space.factor(point)
        metric = SplitMetric.of_factor(factor)
        upper = enclose(self.space.problem, metric, point.thresholds, self.rtol).high
        if upper < self.upper or (wins_ties and upper <= max(self.upper, ATOL)):
            self.point, self.factor, self.upper = point, factor, upper
        return upper

    def offer_multipliers(self, point: Point, multipliers: Multipliers, sums: Sums) -> None:
        if np.isfinite(point.metric).all():
            dual = lower_bound(self.space, point, multipliers, sums)
            self.dual = max(self.dual, dual, key=lambda candidate: candidate.value)

    def offer_trivial_point(self) -> None:
        """M = 0, with thresholds at which no non-edge costs anything if thresholds are free."""
        if self._tried_trivial_point:
            return
        # Just below −½, so that a pass can skip the non-edges.
        level = -0.5 - 2.0**-42 if self.space.n_thresholds else 0.5
        self.offer_point(Point(0 * self.point.metric, np.full(self.space.problem.n_nodes, level)))
        self._tried_trivial_point = True

    def settle(self) -> None:
        """Do the pending work, and make sure that there is some upper bound."""
        if self.pending is not None and not self.is_met:
            self.pending()
        self.pending = None
        if self.upper == np.inf:
            self.offer_point(self.space.start())
        if self.upper == np.inf or (self.space.n_thresholds and not self.is_met):
            self.offer_trivial_point()
