"""Choosing coordinates in which the edges have unit variance, so that units cannot matter."""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree

from graphmetric.arrays import Bools, Floats, Ints
from graphmetric.formulations.groups import find_groups
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.whitened import Whitened
from graphmetric.numerics.distances import differences
from graphmetric.numerics.linalg import principal_axes, unit_triangle
from graphmetric.numerics.rounding import central_row, project, row_norms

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
