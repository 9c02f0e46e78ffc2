"""Coordinates in which the edges' differences have unit variance, so that units cannot matter.

With y = Tᵀx and M = T M′ Tᵀ, distances are unchanged. T is chosen with orthogonal columns when
there is a penalty, which then becomes (l2/2) Σ p_a p_b M′_ab².
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree

from graphmetric.arrays import Bools, Floats, Ints
from graphmetric.formulations.groups import Groups, find_groups
from graphmetric.formulations.problem import Penalty, Problem
from graphmetric.formulations.rows import ListedRows
from graphmetric.formulations.scan import Block, RowSet, scan
from graphmetric.numerics.distances import differences, quadratic_forms, squared_distances
from graphmetric.numerics.linalg import principal_axes, psd_factor, unit_triangle
from graphmetric.numerics.rounding import central_row, is_definite, project, row_norms

T = TypeVar("T")

NO_LENGTH = 1e-13
"""A direction in which the edges are this short, for their length, has only rounding in it."""

NO_PENALTY = 1e-16
"""A penalty of this share of the optimum is lost in its rounding."""

TINY_OPTIMUM = 1e-6
"""Below this share of the weight, coordinates that suit the loss are wrong for the penalty."""

HEAVIEST = 1e3
"""No α is expected above this many times the optimum, so larger weights are cut to it. That keeps
the model well scaled when a slight penalty is all that a separable problem costs."""

FEW_AXES = 12
"""With so few, looking for axes that no pair spans costs more than it saves."""

EDGES_PER_COLUMN = 10
"""A sample of this many edges for each column whitens to within a factor of about two."""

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
        """C, such that the penalty is ½ Σ C_ab M′_ab². It also holds an idle axis in place."""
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
        means = totals / np.maximum(np.bincount(edges.ravel(), minlength=n), 1)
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
        self, rows: RowSet, point: Point, visit: Callable[[Block], T], reach: Floats | float = 0.0
    ) -> Iterator[T]:
        """`scan` at a point, over the rows that the free directions do not settle."""

        def within_groups(block: Block) -> T:
            groups = self.groups
            return visit(block if groups is None else block[groups.are_within(block.rows.nodes)])

        metric = np.diag(point.metric) if self.problem.diagonal else point.metric
        margin = self.problem.margin
        return scan(rows, self.points, metric, point.thresholds, margin, within_groups, reach)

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


def whiten(
    problem: Problem,
    rtol: float = 0.0,
    *,
    optimum: float | None = None,
    keep_flat_columns: bool = False,
) -> Whitened:
    """Choose the coordinates for a problem.

    Args:
        problem: The program.
        rtol: The gap that is sought. A loose one allows quicker arithmetic.
        optimum: Its rough size, which says how much penalty matters. The default is a guess.
        keep_flat_columns: A column in which no edge has any length becomes a free direction if
            stretching it costs next to nothing. That rests on the pairwise hinge's own variables,
            so whoever changes the program must keep such columns, if there is a penalty.
    """
    optimum = optimum or problem.rough_optimum
    features, kept = problem.features, problem.kept_columns
    edges = _spanning_sample(problem.rows.edges.nodes, problem.n_nodes, len(kept))
    q, share = problem.n_features, max(len(edges), 1) ** -0.5
    columns = slice(None) if len(kept) == q else kept
    triangle, lengths = unit_triangle(
        lambda rows: differences(features, edges[rows])[:, columns], len(edges), len(kept)
    )
    flat = lengths == 0
    free = _free_columns(problem, kept, flat, 0.0 if keep_flat_columns else NO_PENALTY * optimum)
    active = kept[~free]
    spreads = triangle[:, ~free] * lengths[~free] * share
    if problem.has_penalty:
        # The penalty bounds M where the edges do not. A flat column is scaled by the nodes.
        ridge = np.sqrt(problem.l2 / optimum) + problem.trace / optimum
        steps = np.zeros(len(active))
        steps[flat[~free]] = [_typical_step(features[:, column]) for column in kept[flat & ~free]]
        spreads = np.vstack([spreads, np.diag(np.sqrt(ridge + steps**2))])
    small_basis, small_inverse, small_null = _normalise(spreads, problem)

    embed = np.eye(q)[:, active]
    basis, inverse = embed @ small_basis, small_inverse @ embed.T
    directions = np.hstack([np.eye(q)[:, kept[free]], embed @ small_null])
    groups, provable = None, True
    if directions.size:
        groups = find_groups(features, edges, directions)
        provable = groups.span_at_most(features[:, kept], np.flatnonzero(~free), basis.shape[1])
    axes = basis if basis.size else np.zeros((q, 1))
    points, errors = project(features, central_row(features), axes, rtol)
    return Whitened(
        problem, basis, inverse, basis[:, :0], inverse[:0], points, errors, groups, provable
    )


def stretched_to(space: Whitened, factor: Floats, rtol: float) -> Whitened:
    """Coordinates in which this metric is about the identity, wherever it is larger than that."""
    problem, root = space.problem, factor @ space.inverse.T
    if not space.rank:
        return space
    if problem.diagonal:
        change = np.diag(np.hypot(1, np.linalg.norm(root, axis=0)))
    else:
        lengths, axes = principal_axes(root)
        change = axes.T * np.hypot(1, lengths)
        change = change @ principal_axes(space.basis @ change)[1].T if problem.l2 else change
    return _changed(space, change, rtol)


def _changed(space: Whitened, change: Floats, rtol: float) -> Whitened:
    """The coordinates whose basis is the old one times `change`."""
    features, nodes = space.problem.features, space.problem.used_nodes
    basis, inverse = space.basis @ change, np.linalg.solve(change, space.inverse).astype(np.float64)
    points, errors = project(features, central_row(features[nodes]), basis, rtol)
    return replace(space, basis=basis, inverse=inverse, points=points, errors=errors)


def within_span(space: Whitened, rtol: float = 0.0) -> Whitened:
    """Drop the axes that no pair spans, as when q > n. A penalty makes M zero there."""
    if not space.problem.l2 or space.problem.diagonal or space.rank <= FEW_AXES:
        return space
    nodes = space.problem.used_nodes
    triangle, lengths = unit_triangle(
        lambda rows: space.points[nodes[rows]] - space.points[nodes[0]], len(nodes), space.rank
    )
    values, axes = principal_axes(triangle * lengths)
    rank = np.count_nonzero(values > NO_LENGTH * min(values[0], len(nodes) ** 0.5) * 10)
    if rank in (0, space.rank):
        return space
    null = axes[rank:].T
    # The axes that stay must be orthogonal to these in the user's units, where the penalty is.
    span = np.linalg.qr(space.axis_scales[:, None] * null, mode="complete")[0][:, null.shape[1] :]
    change = np.hstack([span @ principal_axes(space.basis @ span)[1].T, null])
    whole = _changed(space, change, rtol)
    return replace(
        space,
        basis=whole.basis[:, :rank],
        spare=whole.basis[:, rank:],
        inverse=whole.inverse[:rank],
        spare_inverse=whole.inverse[rank:],
        points=np.ascontiguousarray(whole.points[:, :rank]),
        errors=whole.errors + 1.01 * row_norms(whole.points[:, rank:]),
    )


def _typical_step(column: Floats) -> float:
    """The median distance from the middle value to the others, in a column that varies."""
    steps = np.abs(column - np.quantile(column, 0.5, method="lower"))
    return float(np.median(steps[steps > 0]))


def _spanning_sample(edges: Ints, n_nodes: int, width: int) -> Ints:
    """The edges, or where they are many and wide, a sample and a forest that span as much."""
    size = EDGES_PER_COLUMN * width
    if width < 100 or len(edges) < 2 * (n_nodes + size):  # narrow rows are quicker than the forest
        return edges
    links = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(n_nodes, n_nodes))
    forest = np.column_stack(minimum_spanning_tree(links).nonzero())
    return np.vstack([forest, edges[np.random.default_rng(0).integers(len(edges), size=size)]])


def _free_columns(problem: Problem, kept: Ints, flat: Bools, negligible: float) -> Bools:
    """Which flat columns can separate their values at a negligible penalty."""
    free = flat.copy()
    for place in np.flatnonzero(flat) if problem.has_penalty else ():
        step = np.diff(np.unique(problem.features[:, kept[place]])).min(initial=np.inf)
        is_cheap = np.sqrt(problem.l2) / step**2 <= np.sqrt(negligible)
        free[place] = is_cheap and problem.trace / step**2 <= negligible
    return free


def _normalise(spreads: Floats, problem: Problem) -> tuple[Floats, Floats, Floats]:
    """T such that `spreads` @ T has orthonormal columns, its inverse, and the null directions."""
    scales = np.linalg.norm(spreads, axis=0)
    none = np.empty((len(scales), 0))
    if problem.diagonal or not len(scales):
        return np.diag(1 / scales), np.diag(scales), none
    values, axes = principal_axes(spreads / scales)
    if not problem.has_penalty:
        rank = np.count_nonzero(values > NO_LENGTH)
        span, null = axes[:rank], axes[rank:]
        stretch = values[:rank, None]
        return (span / stretch / scales).T, span * stretch * scales, (null / scales).T
    stretch = np.maximum(values, NO_LENGTH)[:, None]
    basis, inverse = (axes / stretch / scales).T, axes * stretch * scales
    rotation = principal_axes(basis)[1]
    return basis @ rotation.T, rotation @ inverse, none
