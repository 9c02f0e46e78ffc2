"""A quick network with the right degrees: a feasible start, and the answer if time runs out."""

import numpy as np

from graphmetric.arrays import Bools, Floats, Ints
from graphmetric.inference.costs import Costs
from graphmetric.inference.degrees import Degrees

MATES_TRIED = 8
"""A node that cannot be spliced to this many others is given up, and left to the exact search."""


def greedy_network(costs: Costs, degrees: Degrees, pairs: Ints) -> Ints | None:
    """Take the forced pairs, which lead `pairs`, then the others in order while they help.

    Nodes that are left short are then mended. The result is None if that fails.
    """
    low, high, count = degrees.low.tolist(), degrees.high.tolist(), [0] * costs.n_nodes
    spare = 2 * (degrees.n_edges or 0) - sum(low)
    gainful, taken = (costs.of(pairs) < 0).tolist(), []
    for place, (i, j) in enumerate(pairs.tolist()):
        if count[i] < high[i] and count[j] < high[j]:
            unneeded = (count[i] >= low[i]) + (count[j] >= low[j])
            welcome = gainful[place] if degrees.n_edges is None else unneeded <= spare
            if welcome or not unneeded or place < len(costs.forced):
                taken.append(place)
                count[i] += 1
                count[j] += 1
                spare -= unneeded
    return _Draft(costs, degrees, pairs[taken]).mended()


class _Draft:
    """A network within the upper degrees, whose first edges are the forced ones."""

    def __init__(self, costs: Costs, degrees: Degrees, edges: Ints) -> None:
        self.costs, self.degrees, self.edges = costs, degrees, edges[:0]
        self.count = np.zeros(costs.n_nodes, dtype=np.int64)
        self.linked = np.zeros(costs.matrix.shape, dtype=bool)
        self._link(edges)

    def mended(self) -> Ints | None:
        low, high, n_edges = self.degrees.low, self.degrees.high, self.degrees.n_edges
        while (short := self.count < low).any() or len(self.edges) < (n_edges or 0):
            room = self.count < high
            node = int(np.argmax(low - self.count if short.any() else room))
            ways = [
                (self._join, short),
                (self._join, room),
                (self._splice, short),
                (self._splice, room),
            ]
            if n_edges is not None:  # an edge to a node that is not short uses up the total
                ways[1], ways[2] = ways[2], ways[1]
            if not (room[node] and any(mend(node, mates) for mend, mates in ways)):
                return None
        return self.edges if n_edges in (None, len(self.edges)) else None

    def _open_costs(self, node: int) -> Floats:
        return np.where(self.linked[node], np.inf, self.costs.matrix[node])

    def _join(self, node: int, mates: Bools) -> bool:
        """Link the node to the cheapest of `mates`."""
        prices = np.where(mates, self._open_costs(node), np.inf)
        if prices.min() == np.inf:
            return False
        self._link(np.array([[node, prices.argmin()]]))
        return True

    def _splice(self, node: int, mates: Bools) -> bool:
        """Replace an edge (u, v) by (node, u) and (v, mate). The mate may be the node itself."""
        first = len(self.costs.forced)
        u, v = np.vstack([self.edges[first:], self.edges[first:, ::-1]]).T
        for mate in np.flatnonzero(mates)[:MATES_TRIED].tolist():
            if mate == node and self.count[node] + 2 > self.degrees.high[node]:
                continue
            parts = [self._open_costs(node)[u], self._open_costs(mate)[v], -self.costs.matrix[u, v]]
            change = np.sum(np.divide(parts, 4), axis=0)  # in quarters, so as not to overflow
            if change.min(initial=np.inf) < np.inf:
                best = change.argmin()
                i, j = u[best], v[best]
                self.edges = np.delete(self.edges, first + best % (len(u) // 2), axis=0)
                self.linked[i, j] = self.linked[j, i] = False
                self.count[[i, j]] -= 1
                self._link(np.array([[node, i], [mate, j]]))
                return True
        return False

    def _link(self, pairs: Ints) -> None:
        self.edges = np.vstack([self.edges, pairs])
        self.linked[pairs[:, 0], pairs[:, 1]] = self.linked[pairs[:, 1], pairs[:, 0]] = True
        np.add.at(self.count, pairs.ravel(), 1)
