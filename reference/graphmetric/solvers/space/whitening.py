"""Coordinates in which the edges' differences have unit variance, so that units cannot matter.

With y = Tᵀx and M = T M′ Tᵀ, distances are unchanged. T is chosen with orthogonal columns when
there is a penalty, which then becomes (l2/2) Σ p_a p_b M′_ab².
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from graphmetric.arrays import Bools, Floats, Ints
from graphmetric.formulations.pair_sets import PairSet
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.scan import Block, scan
from graphmetric.limits import ATOL
from graphmetric.numerics.distances import differences
from graphmetric.numerics.linalg import unit_triangle
from graphmetric.numerics.rounding import central_row, project, row_norms
from graphmetric.solvers.space.groups import Groups, find_groups

T = TypeVar("T")
NO_LENGTH = 1e-13
FEW_AXES = 12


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
    def n_thresholds(self) -> int:
        """How many thresholds are variables."""
        return self.problem.n_nodes if self.problem.has_node_thresholds else 0

    @property
    def n_entries(self) -> int:
        """How many entries of M′ are variables."""
        return self.width if self.problem.diagonal else self.width * (self.width + 1) // 2

    @property
    def n_variables(self) -> int:
        return self.n_entries + self.n_thresholds

    @cached_property
    def axis_scales(self) -> Floats:
        """p."""
        return np.sum(self.basis**2, axis=0)

    @cached_property
    def curvature(self) -> Floats:
        """C, such that the penalty is ½ Σ C_ab M′_ab². It also holds an idle axis in place."""
        if not self.rank:
            return np.ones((1, 1))
        return self.problem.l2 * np.outer(self.axis_scales, self.axis_scales)

    def start(self) -> Point:
        """The whitened Euclidean metric, at which an average edge has D ≤ 1."""
        return Point(np.eye(self.width) / self.width, np.full(self.problem.n_nodes, 0.5))

    def scan(
        self, pairs: PairSet, point: Point, visit: Callable[[Block], T], reach: float = 0.0
    ) -> Iterator[T]:
        """`scan` at a point, over the pairs that the free directions do not settle."""

        def within_groups(block: Block) -> T:
            if self.groups is None:
                return visit(block)
            ends = self.groups.labels[block.pairs.nodes]
            return visit(block[ends[:, 0] == ends[:, 1]])

        metric = np.diag(point.metric) if self.problem.diagonal else point.metric
        margin = self.problem.margin
        return scan(pairs, self.points, metric, point.thresholds, margin, within_groups, reach)

    def root(self, matrix: Floats) -> Floats:
        """F with FᵀF the positive part of the matrix, or of its diagonal if M is diagonal."""
        if self.problem.diagonal:
            return np.diag(np.sqrt(np.maximum(np.diag(matrix), 0)))
        values, vectors = np.linalg.eigh(matrix)
        return (vectors * np.sqrt(np.maximum(values, 0))).T[::-1]

    def factor(self, point: Point) -> Floats:
        """L in the user's units, of shape (q, q)."""
        rows = [self.root(point.metric)[: self.rank, : self.rank] @ self.basis.T]
        if self.groups is not None:
            needed = self.problem.margin + 2 * max(point.thresholds.max(), 0.5)
            rows.append(np.sqrt(2 * needed) * self.groups.separator)
        stacked, q = np.vstack(rows), self.problem.n_features
        if self.problem.diagonal:
            return np.diag(np.abs(stacked).sum(axis=0))
        return np.vstack([stacked, np.zeros((q - len(stacked), q))])


def whiten(problem: Problem, rtol: float = 0.0) -> Whitened:
    """Choose the coordinates for a problem, as accurately as a gap of `rtol` needs."""
    features, kept, edges = problem.features, problem.kept_columns, problem.pairs.edges
    q, share = problem.n_features, max(len(edges), 1) ** -0.5
    columns = slice(None) if len(kept) == q else kept
    triangle, lengths = unit_triangle(
        lambda rows: differences(features, edges.nodes[rows])[:, columns], len(edges), len(kept)
    )
    flat = lengths == 0
    free = flat & _cheap_to_stretch(problem, kept, flat)
    active = kept[~free]
    spreads = triangle[:, ~free] * lengths[~free] * share
    if problem.l2:
        # The penalty bounds M where the edges do not. A flat column is scaled by the nodes.
        ridge = np.sqrt(problem.l2 / (problem.weights(edges).sum() or 1.0))
        steps = np.zeros(len(active))
        steps[flat[~free]] = [_typical_step(features[:, column]) for column in kept[flat & ~free]]
        spreads = np.vstack([spreads, np.diag(np.sqrt(ridge + steps**2))])
    small_basis, small_inverse, small_null = _normalise(spreads, problem)

    embed = np.eye(q)[:, active]
    basis, inverse = embed @ small_basis, small_inverse @ embed.T
    directions = np.hstack([np.eye(q)[:, kept[free]], embed @ small_null])
    groups, provable = None, True
    if directions.size:
        groups = find_groups(features, edges.nodes, directions)
        provable = groups.span_at_most(features[:, kept], np.flatnonzero(~free), basis.shape[1])
    axes = basis if basis.size else np.zeros((q, 1))
    points, errors = project(features, central_row(features), axes, rtol)
    space = Whitened(
        problem, basis, inverse, basis[:, :0], inverse[:0], points, errors, groups, provable
    )
    worthwhile = problem.l2 and not problem.diagonal and space.rank > FEW_AXES
    return _within_span(space, rtol) if worthwhile else space


def _within_span(space: Whitened, rtol: float) -> Whitened:
    """Drop the axes that no pair spans, as when q > n. The penalty makes M zero there."""
    features, nodes = space.problem.features, space.problem.used_nodes
    triangle, lengths = unit_triangle(
        lambda rows: space.points[nodes[rows]] - space.points[nodes[0]], len(nodes), space.rank
    )
    _, values, axes = np.linalg.svd(triangle * lengths)
    rank = np.count_nonzero(values > NO_LENGTH * min(values[0], len(nodes) ** 0.5) * 10)
    if rank in (0, space.rank):
        return space
    null = axes[rank:].T
    # The axes that stay must be orthogonal to these in the user's units, where the penalty is.
    span = np.linalg.qr(space.axis_scales[:, None] * null, mode="complete")[0][:, null.shape[1] :]
    change = np.hstack([span @ np.linalg.svd(space.basis @ span)[2].T, null])
    basis, inverse = space.basis @ change, np.linalg.solve(change, space.inverse)
    points, errors = project(features, features[nodes[0]], basis, rtol)
    return replace(
        space,
        basis=basis[:, :rank],
        spare=basis[:, rank:],
        inverse=inverse[:rank],
        spare_inverse=inverse[rank:],
        points=np.ascontiguousarray(points[:, :rank]),
        errors=errors + 1.01 * row_norms(points[:, rank:]),
    )


def _typical_step(column: Floats) -> float:
    """The median distance from the middle value to the others, in a column that varies."""
    steps = np.abs(column - np.quantile(column, 0.5, method="lower"))
    return float(np.median(steps[steps > 0]))


def _cheap_to_stretch(problem: Problem, kept: Ints, flat: Bools) -> Bools:
    """Which flat columns can separate their values at a penalty too small to matter."""
    cheap = np.ones(len(kept), dtype=bool)
    if problem.l2:
        for place in np.flatnonzero(flat):
            step = np.diff(np.unique(problem.features[:, kept[place]])).min(initial=np.inf)
            cheap[place] = np.sqrt(problem.l2) / step**2 < np.sqrt(ATOL) / 100
    return cheap


def _normalise(spreads: Floats, problem: Problem) -> tuple[Floats, Floats, Floats]:
    """T such that `spreads` @ T has orthonormal columns, its inverse, and the null directions."""
    scales = np.linalg.norm(spreads, axis=0)
    none = np.empty((len(scales), 0))
    if problem.diagonal or not len(scales):
        return np.diag(1 / scales), np.diag(scales), none
    _, values, axes = np.linalg.svd(spreads / scales)
    if not problem.l2:
        rank = np.count_nonzero(values > NO_LENGTH)
        span, null = axes[:rank], axes[rank:]
        stretch = values[:rank, None]
        return (span / stretch / scales).T, span * stretch * scales, (null / scales).T
    stretch = np.maximum(values, NO_LENGTH)[:, None]
    basis, inverse = (axes / stretch / scales).T, axes * stretch * scales
    rotation = np.linalg.svd(basis)[2]
    return basis @ rotation.T, rotation @ inverse, none
