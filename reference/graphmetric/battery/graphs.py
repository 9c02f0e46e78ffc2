"""The battery's graphs. Each function takes the draws, n and q.

Points and labels come from integer arithmetic. Features are then made from the points by single
multiplications and additions, which IEEE 754 rounds in the same way everywhere.
"""

from collections.abc import Callable

import numpy as np

from graphmetric.arrays import Bools, Floats, Ints
from graphmetric.battery.draws import Draws
from graphmetric.data.graph import Graph
from graphmetric.data.pairs import all_pairs

Maker = Callable[[Draws, int, int], Graph]
GRID = 1000
"""Coordinates are whole numbers below this, so that labels come from exact arithmetic."""
NOISE_PERCENT = 6
"""Enough flipped labels to keep a small problem from being separable."""


def separable(draws: Draws, n: int, q: int) -> Graph:
    """A hidden metric links the nearest quarter of the pairs."""
    points = draws.integers(GRID, n, q)
    return _graph(points / GRID, _nearest(_hidden_distances(draws, points)))


def noisy(draws: Draws, n: int, q: int) -> Graph:
    """The same, with some labels flipped."""
    points = draws.integers(GRID, n, q)
    return _graph(points / GRID, _noisy_labels(draws, points))


def sparse(draws: Draws, n: int, q: int) -> Graph:
    """Half of the nearest tenth of the pairs are linked, so some nodes have no edge."""
    points = draws.integers(GRID, n, q)
    near = _nearest(_hidden_distances(draws, points), 10)
    return _graph(points / GRID, near & draws.chances(50, len(near)))


def low_rank(draws: Draws, n: int, q: int) -> Graph:
    """Edges join near nodes that differ in the last column, so the constraint M ⪰ 0 binds."""
    points, sides = draws.integers(GRID, n, q - 1), np.arange(n) % 2
    linked = _nearest(_hidden_distances(draws, points), 2) & (_differences(sides) != 0)
    last = sides * GRID + draws.integers(GRID // 10, n)
    return _graph(np.column_stack([points, last]) / GRID, linked)


def tied(draws: Draws, n: int, q: int) -> Graph:
    """Points of a small lattice: many pairs have equal distances, and some differ in label."""
    points = _lattice(draws, n, q)
    near = (_differences(points) ** 2).sum(axis=1) <= 2
    return _graph(points.astype(np.float64), near ^ draws.chances(NOISE_PERCENT, len(near)))


def one_hot(draws: Draws, n: int, q: int) -> Graph:
    """A category and one number. Every edge stays inside its category."""
    groups, values = draws.order(n) % (q - 1), draws.integers(GRID, n, 1)
    linked = (_differences(groups) == 0) & (abs(_differences(values[:, 0])) < GRID // 2)
    features = np.column_stack([np.eye(q - 1)[groups], values / GRID])
    return _graph(features, linked & draws.chances(85, len(linked)))


def duplicates(draws: Draws, n: int, q: int) -> Graph:
    """Each point occurs twice, and not all twins are linked."""
    points = np.tile(draws.integers(GRID, n // 2, q), (2, 1))
    linked = _noisy_labels(draws, points)
    twins = np.flatnonzero(~_differences(points).any(axis=1))
    linked[twins[::3]] = False
    return _graph(points / GRID, linked)


def no_edges(draws: Draws, n: int, q: int) -> Graph:
    """No pair is linked."""
    return Graph(draws.integers(GRID, n, q) / GRID, [])


def all_edges(draws: Draws, n: int, q: int) -> Graph:
    """Every pair is linked."""
    return Graph(draws.integers(GRID, n, q) / GRID, all_pairs(n))


def coin_flips(draws: Draws, n: int, q: int) -> Graph:
    """The labels have nothing to do with the features."""
    return _graph(draws.integers(GRID, n, q) / GRID, draws.chances(35, len(all_pairs(n))))


def neighbours(draws: Draws, n: int, q: int) -> Graph:
    """Nodes take up to two near partners, under a blurred hidden metric."""
    points = draws.integers(GRID, n, q)
    distances = _hidden_distances(draws, points)
    distances *= 4 + draws.integers(4, len(distances))
    degrees, edges = np.zeros(n, dtype=np.int64), []
    for pair in all_pairs(n)[np.argsort(distances, kind="stable")[: 2 * n]]:
        if degrees[pair].max() < 2:
            degrees[pair] += 1
            edges.append(pair)
    return Graph(points / GRID, edges)


def triangles(draws: Draws, n: int, q: int) -> Graph:
    """A perfect matching of couples in a row, and of two groups of three, which one edge must join.

    A rival with half an edge on each side of both triangles saves that long edge.
    """
    points = draws.integers(GRID // 3, n, q)
    points[:-6, 0] += GRID * (np.arange(n - 6) // 2)
    points[-6:, 0] -= GRID * np.repeat([3, 5], 3)
    return Graph(points / GRID, np.arange(n).reshape(-1, 2))


def classes(draws: Draws, n: int, q: int) -> Graph:
    """Three overlapping classes, each linked within. They lie along a slant that M must find."""
    labels = draws.order(n) % 3
    points = draws.integers(GRID, n, q) + np.outer(labels, GRID // 4 + draws.integers(GRID // 4, q))
    points[:, 1:] -= points[:, :1]
    return Graph.from_labels(points / GRID, labels)


def tied_classes(draws: Draws, n: int, q: int) -> Graph:
    """Two classes on a small lattice, where equally near nodes compete to be targets."""
    points = _lattice(draws, n, q)
    return Graph.from_labels(points * 1.0, (points[:, 0] > points[:, 1]) ^ draws.chances(15, n))


def in_units(*units: float, base: Maker = noisy) -> Maker:
    """The columns multiplied by these numbers, in turn."""
    return _changed(base, lambda x: x * np.resize(units, x.shape[1]))


def shifted(offset: float, base: Maker = noisy) -> Maker:
    """Far from the origin, where expanding (x − y)² cancels."""
    return _changed(base, lambda x: x + offset)


def with_outlier(base: Maker = noisy) -> Maker:
    """One node is a hundred times further out than the rest."""
    return _changed(base, lambda x: np.vstack([x[:1] * 100, x[1:]]))


def with_twins(base: Maker = noisy) -> Maker:
    """Each point occurs twice, whatever its labels."""
    return _changed(base, lambda x: np.resize(x[: len(x) // 2], x.shape))


def with_constant(base: Maker = noisy) -> Maker:
    """A constant column comes first."""
    return _changed(base, lambda x: np.column_stack([np.full(len(x), 7.0), x]))


def with_copy(base: Maker = noisy) -> Maker:
    """The second column is exactly twice the first."""
    return _changed(base, lambda x: np.column_stack([x[:, 0] / 2, x]))


def with_mixture(base: Maker = noisy) -> Maker:
    """A last column depends on the first two, up to rounding."""
    return _changed(base, lambda x: np.column_stack([x, 0.1 * x[:, 0] + 0.7 * x[:, 1]]))


def nearly_collinear(base: Maker = noisy) -> Maker:
    """The last column differs from the first by a hundredth, and the difference matters."""
    return _changed(base, lambda x: np.column_stack([x[:, :-1], x[:, 0] + x[:, -1] / 100]))


def _changed(base: Maker, change: Callable[[Floats], Floats]) -> Maker:
    def make(draws: Draws, n: int, q: int) -> Graph:
        graph = base(draws, n, q)
        return Graph(change(graph.features), graph.edges)

    return make


def _lattice(draws: Draws, n: int, q: int) -> Ints:
    return draws.order(4**q)[:n, None] // 4 ** np.arange(q) % 4


def _differences(points: Ints) -> Ints:
    i, j = all_pairs(len(points)).T
    return points[i] - points[j]


def _hidden_distances(draws: Draws, points: Ints) -> Ints:
    q = points.shape[1]
    factor = np.triu(draws.integers(5, q, q) - 2, 1) + np.diag(2 + draws.integers(3, q))
    return (_differences(points @ factor.T) ** 2).sum(axis=1)


def _nearest(distances: Ints, one_in: int = 4) -> Bools:
    return distances <= np.sort(distances)[len(distances) // one_in]


def _noisy_labels(draws: Draws, points: Ints) -> Bools:
    near = _nearest(_hidden_distances(draws, points))
    return near ^ draws.chances(NOISE_PERCENT, len(near))


def _graph(features: Floats, linked: Bools) -> Graph:
    return Graph(features, all_pairs(len(features))[linked])
