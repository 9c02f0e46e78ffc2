"""A quick network with the right degrees: a feasible start, and the answer if time runs out."""

import numpy as np

from graphmetric.arrays import Bools, Floats, Ints
from graphmetric.inference.costs import Costs
from graphmetric.inference.degrees import Degrees

MATES_TRIED = 8
"""A node that cannot be spliced to this many others is given up, and left to the exact search."""


def greedy_network(costs: Costs, degrees: Degrees, pairs: Ints) -> Ints | None:
    """Take the forced pairs, then these others in order while they help.

    Nodes that are left short are then repaired. The result is None if that fails.
    """
    rest = degrees.less(costs.forced)
    low, high, count = rest.low.tolist(), rest.high.tolist(), [0] * costs.n_nodes
    spare = 2 * (rest.n_edges or 0) - sum(low)
    gainful, taken = (costs.of(pairs) < 0).tolist(), []
    for place, (i, j) in enumerate(zip(*pairs.T.tolist(), strict=True)):
        if count[i] < high[i] and count[j] < high[j]:
            unneeded = (count[i] >= low[i]) + (count[j] >= low[j])
            welcome = gainful[place] if rest.n_edges is None else unneeded <= spare
            if welcome or not unneeded:
                taken.append(place)
                count[i] += 1
                count[j] += 1
                spare -= unneeded
    edges = _PartialNetwork(costs, rest, pairs[taken]).repaired()
    return None if edges is None else np.vstack([costs.forced, edges])


class _PartialNetwork:
    """Edges beside the forced ones, within the upper limits of the degrees that those leave."""

    def __init__(self, costs: Costs, degrees: Degrees, edges: Ints) -> None:
        self.costs, self.degrees = costs, degrees
        self.edges: list[list[int]] = []
        self.count = np.zeros(costs.n_nodes, dtype=np.int64)
        self.neighbours: list[list[int]] = [[] for _ in range(costs.n_nodes)]
        for i, j in costs.forced.tolist():
            self.neighbours[i].append(j)
            self.neighbours[j].append(i)
        for i, j in edges.tolist():
            self._link(i, j)

    def repaired(self) -> Ints | None:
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
            if not (room[node] and any(repair(node, mates) for repair, mates in ways)):
                return None
        return self._edge_array() if n_edges in (None, len(self.edges)) else None

    def _edge_array(self) -> Ints:
        return np.array(self.edges, dtype=np.int64).reshape(-1, 2)

    def _open_costs(self, node: int, others: Ints) -> Floats:
        costs = self.costs.from_node(node, others)
        for neighbour in self.neighbours[node]:
            costs[others == neighbour] = np.inf
        return costs

    def _join(self, node: int, mates: Bools) -> bool:
        """Link the node to the cheapest of `mates`."""
        costs = self._open_costs(node, others := np.flatnonzero(mates))
        if costs.min(initial=np.inf) == np.inf:
            return False
        self._link(node, int(others[costs.argmin()]))
        return True

    def _splice(self, node: int, mates: Bools) -> bool:
        """Replace an edge (u, v) by (node, u) and (v, mate). The mate may be the node itself."""
        edges = self._edge_array()
        u, v = np.vstack([edges, edges[:, ::-1]]).T
        # The costs are added in quarters, so as not to overflow.
        first_part = self._open_costs(node, u) / 4 - np.tile(self.costs.of(edges), 2) / 4
        for mate in np.flatnonzero(mates)[:MATES_TRIED].tolist():
            if mate == node and self.count[node] + 2 > self.degrees.high[node]:
                continue
            change = first_part + self._open_costs(mate, v) / 4
            if change.min(initial=np.inf) < np.inf:
                best = int(change.argmin())
                self._unlink(best % len(edges))
                self._link(node, int(u[best]))
                self._link(mate, int(v[best]))
                return True
        return False

    def _link(self, i: int, j: int) -> None:
        self.edges.append([i, j])
        for node, other in ((i, j), (j, i)):
            self.neighbours[node].append(other)
            self.count[node] += 1

    def _unlink(self, place: int) -> None:
        i, j = self.edges.pop(place)
        for node, other in ((i, j), (j, i)):
            self.neighbours[node].remove(other)
            self.count[node] -= 1
