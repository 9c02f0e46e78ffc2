"""A quick network with the right degrees: a feasible start, and the answer if time runs out."""

import numpy as np

from graphmetric.arrays import Bools, Ints
from graphmetric.inference.costs import Costs
from graphmetric.inference.degrees import Degrees


def greedy_network(costs: Costs, degrees: Degrees, pairs: Ints) -> Ints | None:
    """Take `pairs` in order while they help, then mend what is short. None if that fails.

    The forced pairs must come first.
    """
    draft = _Draft(costs, degrees)
    low, high, count = degrees.low.tolist(), degrees.high.tolist(), [0] * costs.n_nodes
    spare = -1 if degrees.n_edges is None else 2 * degrees.n_edges - sum(low)
    gainful = (costs.of(pairs) < 0).tolist()
    for place, (i, j) in enumerate(pairs.tolist()):
        if count[i] < high[i] and count[j] < high[j]:
            extra = (count[i] >= low[i]) + (count[j] >= low[j])
            if (
                place < len(costs.forced)
                or not extra
                or (gainful[place] if degrees.n_edges is None else extra <= spare)
            ):
                draft.edges.append((i, j))
                count[i] += 1
                count[j] += 1
                spare -= extra
    return draft.mended()


class _Draft:
    def __init__(self, costs: Costs, degrees: Degrees) -> None:
        self.costs, self.degrees = costs, degrees
        self.edges: list[tuple[int, int]] = []

    def mended(self) -> Ints | None:
        n, low, high, n_edges = (
            self.costs.n_nodes,
            self.degrees.low,
            self.degrees.high,
            self.degrees.n_edges,
        )
        edges = np.array(self.edges, dtype=np.int64).reshape(-1, 2)
        self.count = np.bincount(edges.ravel(), minlength=n)
        self.linked = np.zeros((n, n), dtype=bool)
        self.linked[edges[:, 0], edges[:, 1]] = self.linked[edges[:, 1], edges[:, 0]] = True
        while (short := self.count < low).any() or len(self.edges) < (n_edges or 0):
            node = int(
                np.argmax(self.count < high) if not short.any() else np.argmax(low - self.count)
            )
            room = self.count < high
            if not any(
                mend(node, mates) for mates in (short, room) for mend in (self._join, self._splice)
            ):
                return None
        return (
            np.array(self.edges, dtype=np.int64).reshape(-1, 2)
            if n_edges in (None, len(self.edges))
            else None
        )

    def _open(self, node: int):
        return np.where(self.linked[node], np.inf, self.costs.matrix[node])

    def _join(self, node: int, mates: Bools) -> bool:
        """Link the node to the cheapest of `mates`."""
        prices = np.where(mates, self._open(node), np.inf)
        if prices.min() == np.inf:
            return False
        self._link(node, int(prices.argmin()))
        return True

    def _splice(self, node: int, mates: Bools) -> bool:
        """Replace an edge (u, v) by (node, u) and (v, mate). The mate may be the node itself."""
        first = len(self.costs.forced)
        loose = np.array(self.edges[first:], dtype=np.int64).reshape(-1, 2)
        u, v = np.vstack([loose, loose[:, ::-1]]).T
        for mate in np.flatnonzero(mates).tolist():
            if mate == node and self.count[node] + 2 > self.degrees.high[node]:
                continue
            # Quarters, so that the sum cannot overflow.
            change = self._open(node)[u] / 4 + self._open(mate)[v] / 4 - self.costs.matrix[u, v] / 4
            if change.min(initial=np.inf) < np.inf:
                best = int(change.argmin())
                i, j = self.edges.pop(first + best % len(loose))
                self.linked[i, j] = self.linked[j, i] = False
                self.count[[i, j]] -= 1
                self._link(node, int(u[best]))
                self._link(mate, int(v[best]))
                return True
        return False

    def _link(self, i: int, j: int) -> None:
        self.edges.append((i, j))
        self.linked[i, j] = self.linked[j, i] = True
        self.count[[i, j]] += 1
