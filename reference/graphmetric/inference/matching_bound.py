"""The lower bound that multipliers of nodes and of nested blossoms give, checked in integers.

With y for the degrees b, z ≥ 0 for blossom inequalities with teeth F, and reduced costs r, every
network among the candidate edges costs at least

    Σ y_i b_i  +  Σ z_S (1 − |F_S|)  +  Σ min(r_e, 0).

Blossoms can be nested thousands deep. So the nodes are put in an order in which each blossom is a
range, and no blossom is ever listed node by node.
"""

from dataclasses import dataclass

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.inference.grid import Exact, Grid, exact_dot
from graphmetric.inference.search import Stopped


@dataclass(frozen=True, eq=False)
class DegreeGraph:
    """Edges that may be taken up to their capacities, and the degrees that they must add up to.

    The last node is the outside, and an edge to it is a degree that its other end leaves unused.
    The outside has no degree to meet unless `counts_edges`.
    """

    ends: Ints
    capacities: Ints
    degrees: Ints
    counts_edges: bool


class BlossomMultipliers:
    """y for each node, and z for each of some nested blossoms.

    Args:
        places: Each node's place in the order.
        ranges: Each blossom's first place, and the place after its last.
        bases: Each blossom's base edge, or −1 if it has none.
    """

    def __init__(
        self, grid: Grid, y: Exact, places: Ints, ranges: Ints, z: Exact, bases: Ints
    ) -> None:
        if (z < 0).any() or not _are_nested(ranges):
            raise Stopped("solver failure")
        self.grid, self.y, self.z = grid, y, z
        self.places, self.ranges, self.bases = places, ranges, bases
        self.depths = _sums_over(ranges, z, len(y))[places]
        self.prices = y + self.depths
        # The blossoms that hold two nodes are those over the lightest gap between them.
        gaps = _sums_over(ranges - (0, 1), z, len(y))
        levels, ranks = np.unique(gaps, return_inverse=True)
        self._rebates, self._float_rebates = 2 * levels, grid.floats_below(2 * levels)
        self._minima = _range_minima(ranks)

    def rebates(self, pairs: Ints) -> Exact:
        return self._rebates[self._lightest_gap(pairs)]

    def float_rebates(self, pairs: Ints) -> Floats:
        return self._float_rebates[self._lightest_gap(pairs)]

    def _lightest_gap(self, pairs: Ints) -> Ints:
        i, j = self.places[pairs].T
        first, last = np.minimum(i, j), np.maximum(i, j)
        power = np.frexp(last - first)[1].astype(np.int64) - 1
        return np.minimum(self._minima[power, first], self._minima[power, last - (1 << power)])

    def bound(self, graph: DegreeGraph, costs: Exact, x: Ints) -> int:
        """The bound for these costs. The teeth are read from x, which fills or skips each edge."""
        self._check_inequalities(graph, x)
        ends, has_base = graph.ends, self.bases >= 0
        leaving = self.depths[ends].sum(axis=1) - self.rebates(ends)
        as_base = np.zeros(len(ends), object)
        np.add.at(as_base, self.bases[has_base], self.z[has_base])
        as_tooth = np.where(x > 0, leaving - as_base, as_base)
        reduced = costs - self.y[ends].sum(axis=1) - leaving + 2 * as_tooth
        edge_terms = exact_dot(np.minimum(reduced, 0) - as_tooth, graph.capacities)
        return exact_dot(self.y, graph.degrees) + int(self.z.sum()) + edge_terms

    def _check_inequalities(self, graph: DegreeGraph, x: Ints) -> None:
        """A blossom's base must leave it, and its degrees and teeth must have an odd total."""
        (starts, stops), has_base = self.ranges.T, self.bases >= 0
        base_places = self.places[graph.ends[self.bases[has_base]]]
        inside = (starts[has_base, None] <= base_places) & (base_places < stops[has_base, None])
        # The taken edges that leave a set have the parity of all the taken degrees in it.
        missing = graph.degrees.copy()
        np.subtract.at(missing, graph.ends.ravel(), x.repeat(2))
        before = np.r_[0, missing[np.argsort(self.places)].cumsum()]
        holds = (
            (inside.sum(axis=1) == 1).all()
            and (graph.capacities[self.bases[has_base]] == 1).all()
            and ((x == 0) | (x == graph.capacities)).all()
            and ((before[stops] - before[starts] + has_base) % 2 == 1).all()
            and (graph.counts_edges or self.y[-1] == self.depths[-1] == 0)
        )
        if not holds:
            raise Stopped("solver failure")


def _are_nested(ranges: Ints) -> bool:
    """Whether any two of the ranges are apart, or one within the other."""
    open_stops: list[int] = []
    for start, stop in ranges[np.lexsort((-ranges[:, 1], ranges[:, 0]))].tolist():
        while open_stops and open_stops[-1] <= start:
            open_stops.pop()
        if stop <= start or (open_stops and open_stops[-1] < stop):
            return False
        open_stops.append(stop)
    return True


def _sums_over(ranges: Ints, weights: Exact, n_places: int) -> Exact:
    """For each place, the sum of the weights of the ranges that hold it."""
    steps = np.zeros(n_places + 1, object)
    np.add.at(steps, ranges[:, 0], weights)
    np.subtract.at(steps, ranges[:, 1], weights)
    return steps[:-1].cumsum()


def _range_minima(values: Ints) -> Ints:
    """The table whose entry (p, i) is the least of the 2**p values from i on."""
    table = np.tile(values, (len(values).bit_length(), 1))
    for power in range(1, len(table)):
        half = 1 << (power - 1)
        table[power, :-half] = np.minimum(table[power - 1, :-half], table[power - 1, half:])
    return table
