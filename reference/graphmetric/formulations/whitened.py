"""A problem as the solvers see it: in the coordinates y = Tᵀx that `whitening` chooses.

With M = T M′ Tᵀ, distances are unchanged. Under a penalty T has orthogonal columns, so that the
Frobenius penalty becomes (l2/2) Σ p_a p_b M′_ab².
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from graphmetric.arrays import Floats
from graphmetric.data.pairs import count_degrees
from graphmetric.formulations.groups import Groups
from graphmetric.formulations.problem import Penalty, Problem
from graphmetric.formulations.rows import ListedRows
from graphmetric.formulations.scan import Block, RowSet, scan
from graphmetric.numerics.distances import differences, quadratic_forms, squared_distances
from graphmetric.numerics.linalg import psd_factor
from graphmetric.numerics.rounding import is_definite

T = TypeVar("T")

EDGES_PER_NODE, MOST_LEVERAGE = 20, 1e3
"""So many edges show whether a node is an outlier. None counts for more than this."""


@dataclass(frozen=True)
class Point:
    """A positive semidefinite M′ in whitened coordinates, and each node's θ."""

    metric: Floats
    thresholds: Floats


@dataclass(frozen=True, eq=False)
class Whitened:
    """A problem in the coordinates that the solvers see.

    Attributes:
        basis: T, of shape (q, rank).
        inverse: Its left inverse.
        spare: More axes, along which the nodes do not differ. Only the lower bound needs them.
        spare_inverse: The rows that they add to the inverse.
        points: The nodes' coordinates. A rank of 0 gets one idle axis.
        errors: A bound on the rounding error of each row of `points`.
        groups: Set when there are free directions; pairs across groups are left out of scans.
        provable: Whether a lower bound proved in these coordinates holds for the problem.
    """

    problem: Problem
    basis: Floats
    inverse: Floats
    spare: Floats
    spare_inverse: Floats
    points: Floats
    errors: Floats
    groups: Groups | None
    provable: bool

    @property
    def rank(self) -> int:
        return self.basis.shape[1]

    @property
    def width(self) -> int:
        return self.points.shape[1]

    @property
    def n_entries(self) -> int:
        """How many entries of M′ are variables."""
        return self.width if self.problem.diagonal else self.width * (self.width + 1) // 2

    @property
    def n_variables(self) -> int:
        return self.n_entries + self.problem.n_thresholds

    @cached_property
    def axis_scales(self) -> Floats:
        """p."""
        return np.sum(self.basis**2, axis=0)

    @cached_property
    def curvature(self) -> Floats:
        """H, such that the penalty is ½ Σ H_ab M′_ab². It also holds an idle axis in place."""
        if not self.rank:
            return np.ones((1, 1))
        return self.problem.l2 * np.outer(self.axis_scales, self.axis_scales)

    @property
    def penalty(self) -> Floats:
        """The diagonal of P, such that the penalty is ½ tr(P M′ P M′)."""
        return np.sqrt(self.curvature.diagonal())

    @cached_property
    def penalty_basis(self) -> Floats:
        """B, such that both penalties on M are the same on B M′ Bᵀ."""
        return np.diag(np.sqrt(self.axis_scales)) if self.problem.l2 else self.basis

    @cached_property
    def linear_cost(self) -> Floats:
        """C, such that the trace penalty and the pull are ⟨C, M′⟩."""
        problem, cost = self.problem, np.zeros((self.width,) * 2)
        if problem.trace and self.rank:
            cost += problem.trace * self.penalty_basis.T @ self.penalty_basis
        if problem.pull:
            deltas = differences(self.points, problem.rows.edges.nodes)
            cost += problem.pull * deltas.T @ deltas
        return np.diag(cost.diagonal()) if problem.diagonal else cost

    @cached_property
    def leverage(self) -> Floats:
        """For each node, how much faster than usual its rows' residuals move with M′: at least 1.

        It is judged by the length of the node's edges.
        """
        edges, n = self.problem.rows.edges.nodes, self.problem.n_nodes
        edges = edges[:: 1 + len(edges) // (EDGES_PER_NODE * n)]
        totals = np.bincount(edges.ravel(), squared_distances(self.points, edges).repeat(2), n)
        means = totals / np.maximum(count_degrees(edges, n), 1)
        usual = np.median(means[means > 0]) if means.any() else 1.0
        return np.clip(means / usual, 1, MOST_LEVERAGE)

    def penalty_at(self, point: Point) -> float:
        """The objective without its loss."""
        return float(np.vdot(self.curvature * point.metric / 2 + self.linear_cost, point.metric))

    def objective_on(self, rows: ListedRows, weights: Floats, point: Point) -> float:
        """The objective, were these the only rows."""
        losses = self.problem.losses(self.residuals(rows, point))
        return float(weights @ losses) + self.penalty_at(point)

    def model_penalty(self, scale: float = 1.0) -> Penalty:
        """The penalty for `Problem.build_model`, when the objective is multiplied by `scale`."""
        if not self.rank:
            return Penalty(scale, 0.0, 0.0, None)
        return scaled_penalty(self.problem, self.penalty_basis, scale)

    def start(self) -> Point:
        """The whitened Euclidean metric, at which an average edge has D ≤ 1."""
        thresholds = np.full(self.problem.n_nodes, self.problem.fixed_threshold / 2)
        return Point(np.eye(self.width) / self.width, thresholds)

    def learned_thresholds(self, point: Point) -> Floats:
        """The variables behind a point's θ: each node's own, or the one θ_i + θ_j, or none."""
        problem = self.problem
        return point.thresholds[: problem.n_thresholds] * (2 if problem.learn_threshold else 1)

    def point(self, metric: Floats, learned: Floats) -> Point:
        """The point with these values of those variables."""
        if self.problem.has_node_thresholds:
            return Point(metric, learned)
        threshold = learned[0] if len(learned) else self.problem.fixed_threshold
        return Point(metric, np.full(self.problem.n_nodes, threshold / 2))

    def scan(
        self,
        rows: RowSet,
        point: Point,
        visit: Callable[[Block], T],
        reach: Floats | float = 0.0,
        merge: bool = False,
    ) -> Iterator[T]:
        """`scan` at a point, over the rows that the free directions do not settle."""

        def within_groups(block: Block) -> T:
            groups = self.groups
            return visit(block if groups is None else block[groups.are_within(block.rows.nodes)])

        metric = np.diag(point.metric) if self.problem.diagonal else point.metric
        margin = self.problem.margin
        merge &= self.groups is None and not self.problem.is_squared
        return scan(
            rows, self.points, metric, point.thresholds, margin, within_groups, reach, merge
        )

    def listed_rows(self) -> Any:
        """Every row that the free directions do not settle."""
        rows = self.problem.rows.listed()
        return rows if self.groups is None else rows[self.groups.are_within(rows.nodes)]

    def residuals(self, rows: ListedRows, point: Point) -> Floats:
        """r_k for each of these rows, none of which the free directions settle."""
        return np.concatenate([np.empty(0), *self.scan(rows, point, lambda b: b.residuals)])

    def root(self, matrix: Floats) -> Floats:
        """F with FᵀF the positive part of the matrix, or of its diagonal if M is diagonal."""
        if self.problem.diagonal:
            return np.diag(np.sqrt(np.maximum(np.diag(matrix), 0)))
        # Each axis is taken at its own size, so that a large one cannot drown a small one.
        sizes = np.sqrt(np.abs(matrix.diagonal()))
        if sizes.all() and is_definite(scaled := matrix / sizes / sizes[:, None], 0.0):
            return psd_factor(scaled) * sizes
        return psd_factor(matrix)

    def factor(self, point: Point) -> Floats:
        """L in the user's units, of shape (q, q)."""
        rows = [self.root(point.metric)[: self.rank, : self.rank] @ self.basis.T]
        if self.groups is not None:
            needed = self.problem.margin + self._longest_allowed(point)
            rows.append(np.sqrt(2 * needed) * self.groups.separator)
        stacked, q = np.vstack(rows), self.problem.n_features
        if self.problem.diagonal:
            return np.diag(np.abs(stacked).sum(axis=0))
        return np.vstack([stacked, np.zeros((q - len(stacked), q))])

    def _longest_allowed(self, point: Point) -> float:
        """What a distance that a row subtracts must exceed, by the margin, to cost nothing."""
        if self.problem.fixed_threshold:
            return 2 * max(point.thresholds.max(), 0.5)
        deltas = differences(self.points, self.problem.rows.edges.nodes)
        return float(quadratic_forms(deltas, point.metric).max())


def scaled_penalty(problem: Problem, basis: Floats, scale: float = 1.0) -> Penalty:
    """`scale` times the problem's penalty, with l2 moved into the basis, where solvers want it."""
    if not problem.l2:
        return Penalty(0.0, scale * problem.trace, scale * problem.pull, basis)
    root = np.sqrt(scale * problem.l2)
    return Penalty(1.0, scale * problem.trace / root, scale * problem.pull, np.sqrt(root) * basis)
