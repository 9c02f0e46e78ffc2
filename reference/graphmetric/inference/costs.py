"""The costs of pairs, behind one interface: a matrix, a list of pairs, or computed on request."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from graphmetric.arrays import Bools, Floats, Ints, row_blocks
from graphmetric.budget import progress_line
from graphmetric.data.pairs import NO_PAIRS, contains, count_degrees, distinct_pairs, pair_ranks
from graphmetric.errors import InputError, TooLargeError
from graphmetric.numerics.rounding import UNDERFLOW, roundings

MAX_SCANNED_NODES = 100_000
"""Of costs that are computed on request: each pass then visits five billion pairs."""

TILE_ROWS = 256
"""A tile of pairs is nearly square, so that computing it reuses the rows that it reads."""

NEAREST_ROWS = 64
"""Whole rows that are computed at once: 50 MB of them at the most nodes."""


class Costs(ABC):
    """A cost for each pair of nodes, which is +inf where the pair is not allowed.

    Attributes:
        ids: The nodes' names, which are their rows unless the user's costs were labelled.
        forced: The pairs that must be edges, in rank order.
        sides: Which nodes are on the second side, if only pairs across two sides are allowed.
    """

    def __init__(self, n_nodes: int) -> None:
        self.n_nodes, self.forced = n_nodes, NO_PAIRS
        self.sides: Bools | None = None
        self.ids: Sequence[Hashable] = range(n_nodes)

    @abstractmethod
    def of(self, pairs: Ints) -> Floats:
        """The costs of these pairs. All that is proved is about exactly these numbers."""

    @abstractmethod
    def below(self, prices: Floats, nodes: Ints) -> Iterator[Ints]:
        """Blocks of pairs i < j that hold every one with a cost up to prices[i] + prices[j].

        Only pairs among the ascending `nodes` count. Dearer pairs may be there too.
        """

    @abstractmethod
    def cheapest(self, counts: Ints) -> Ints:
        """About the counts[i] cheapest allowed pairs at each node i. A count of 0 leaves it out."""

    def from_node(self, node: int, others: Ints) -> Floats:
        return self.of(np.column_stack([np.full(len(others), node), others]))

    def pair_name(self, pair: Ints) -> str:
        return f"pair {tuple(self.ids[node] for node in pair.tolist())}"


class GivenCosts(Costs):
    """Costs as users give them, to which their rules on pairs can be applied."""

    @abstractmethod
    def partners(self) -> Ints:
        """The number of allowed pairs at each node."""

    @abstractmethod
    def without(self, pairs: Ints, sides: Bools | None) -> "GivenCosts":
        """A copy that allows neither these pairs, nor any within a side."""


class SparseCosts(GivenCosts):
    """The allowed pairs in rank order, and their costs."""

    def __init__(self, n_nodes: int, pairs: Ints, values: Floats) -> None:
        super().__init__(n_nodes)
        self.pairs, self.values = pairs[values < np.inf], values[values < np.inf]
        self._ranks = pair_ranks(self.pairs)

    def of(self, pairs: Ints) -> Floats:
        ranks, costs = pair_ranks(pairs), np.full(len(pairs), np.inf)
        stored = contains(self._ranks, ranks) & (pairs[:, 0] != pairs[:, 1])
        costs[stored] = self.values[np.searchsorted(self._ranks, ranks[stored])]
        return costs

    def below(self, prices: Floats, nodes: Ints) -> Iterator[Ints]:
        among = np.isin(self.pairs, nodes).all(axis=1)
        yield self.pairs[among & (self.values <= prices[self.pairs].sum(axis=1))]

    def cheapest(self, counts: Ints) -> Ints:
        among = (counts > 0)[self.pairs].all(axis=1)
        pairs = self.pairs[among]
        if len(pairs) <= counts.sum():  # at most twice as many, and they save any further round
            return pairs
        return pairs[least_at_each_node(pairs, self.values[among], counts)]

    def partners(self) -> Ints:
        return count_degrees(self.pairs, self.n_nodes)

    def without(self, pairs: Ints, sides: Bools | None) -> "SparseCosts":
        kept = ~contains(pair_ranks(pairs), self._ranks)
        if sides is not None:
            kept &= sides[self.pairs[:, 0]] != sides[self.pairs[:, 1]]
        fewer = SparseCosts(self.n_nodes, self.pairs[kept], self.values[kept])
        fewer.sides = sides
        return fewer


class ScannedCosts(GivenCosts):
    """Costs for all pairs, which are visited one tile at a time.

    Attributes:
        errors: An entry (i, j) of a tile is within errors[i] + errors[j] of the pair's cost.
    """

    def __init__(self, errors: Floats) -> None:
        super().__init__(len(errors))
        if self.n_nodes > MAX_SCANNED_NODES:
            raise TooLargeError(
                f"{self.n_nodes:,} nodes are past the limit of {MAX_SCANNED_NODES:,} for a "
                "network over all pairs"
            )
        if not np.isfinite(errors).all():
            raise InputError("the costs overflow a float: use smaller units")
        self.errors = errors
        self._closed: csr_array | None = None

    @abstractmethod
    def _pair_costs(self, i: Ints, j: Ints) -> Floats:
        """For i ≤ j. A pair's cost must not depend on which others are asked for with it."""

    @abstractmethod
    def _tile(self, rows: Ints, columns: Ints) -> Floats:
        """A new array with the costs from these nodes to those, up to `errors`."""

    @property
    def allows_all(self) -> bool:
        return self._closed is None and self.sides is None

    def of(self, pairs: Ints) -> Floats:
        i, j = np.minimum(*pairs.T), np.maximum(*pairs.T)
        closed = i == j
        if self._closed is not None and len(pairs):
            closed |= self._closed[i, j]
        if self.sides is not None:
            closed |= self.sides[i] == self.sides[j]
        return np.where(closed, np.inf, self._pair_costs(i, j))

    def below(self, prices: Floats, nodes: Ints) -> Iterator[Ints]:
        reach = np.nextafter(prices + self.errors, np.inf)
        for band in row_blocks(len(nodes), 1, TILE_ROWS):
            rows, later = nodes[band], nodes[band.start :]
            for block in row_blocks(len(later), TILE_ROWS):
                columns = later[block]
                cheap = self._open_tile(rows, columns) <= reach[rows, None] + reach[columns]
                i, j = np.divmod(np.flatnonzero(cheap), len(columns))
                yield np.column_stack([rows[i], columns[j]])[rows[i] < columns[j]]

    def cheapest(self, counts: Ints) -> Ints:
        nodes, parts = np.flatnonzero(counts), [NO_PAIRS]
        for count in np.unique(counts[nodes]).tolist():
            rows = np.flatnonzero(counts == count)
            nearest = self._nearest(rows, nodes, min(count + 1, len(nodes)))  # and the node itself
            parts.append(np.column_stack([rows.repeat(nearest.shape[1]), nearest.ravel()]))
        pairs = np.vstack(parts)
        return distinct_pairs(pairs[self.of(pairs) < np.inf])

    def _nearest(self, rows: Ints, nodes: Ints, count: int) -> Ints:
        """For each row, the `count` cheapest of the nodes."""
        nearest, rng = np.empty((len(rows), count), np.int64), np.random.default_rng(0)
        with progress_line("Searching") as report:
            for block in row_blocks(len(rows), 1, NEAREST_ROWS):
                report(f"the nearest neighbours of {len(rows) - block.start:,} more nodes")
                shuffled = rng.permutation(nodes)  # or ties would all go to the same few nodes
                tile = self._open_tile(rows[block], shuffled)
                nearest[block] = shuffled[np.argpartition(tile, count - 1, axis=1)[:, :count]]
        return nearest

    def partners(self) -> Ints:
        n, nodes = self.n_nodes, np.arange(self.n_nodes)
        counts = np.full(n, n - 1)
        for rows in () if self.allows_all else row_blocks(n, n):
            allowed = self._open_tile(nodes[rows], nodes) < np.inf
            counts[rows] = allowed.sum(axis=1) - allowed.diagonal(rows.start)
        return counts

    def without(self, pairs: Ints, sides: Bools | None) -> "ScannedCosts":
        fewer, ends = copy.copy(self), np.vstack([pairs, pairs[:, ::-1]])
        fewer.sides = sides
        if len(pairs):
            fewer._closed = csr_array((np.ones(len(ends), bool), ends.T), (self.n_nodes,) * 2)
        return fewer

    def _open_tile(self, rows: Ints, columns: Ints) -> Floats:
        tile = self._tile(rows, columns)
        if self._closed is not None:
            tile[self._closed[rows][:, columns].nonzero()] = np.inf
        if self.sides is not None:
            tile[self.sides[rows, None] == self.sides[columns]] = np.inf
        return tile


class MatrixCosts(ScannedCosts):
    """A symmetric matrix with +inf on its diagonal."""

    def __init__(self, matrix: Floats) -> None:
        super().__init__(np.zeros(len(matrix)))
        self.matrix = matrix

    @property
    def allows_all(self) -> bool:
        return False

    def from_node(self, node: int, others: Ints) -> Floats:
        return self._open_tile(np.array([node]), others)[0]

    def _pair_costs(self, i: Ints, j: Ints) -> Floats:
        return self.matrix[i, j]

    def _tile(self, rows: Ints, columns: Ints) -> Floats:
        return self.matrix[np.ix_(rows, columns)]


class ProductCosts(ScannedCosts):
    """The cost of a pair i < j is the sum of left[i] · right[j] over some terms (left, right).

    Each term is two arrays of shape (n, k), both dense or both sparse. The sum should be symmetric
    in i and j but for rounding.
    """

    def __init__(self, terms: Sequence[tuple[Any, Any]]) -> None:
        self._terms = [
            (left, right) if isinstance(left, np.ndarray) else (csr_array(left), csr_array(right))
            for left, right in terms
        ]
        # By Cauchy and Schwarz, the sizes of a pair's products add up to at most these.
        sizes = sum(_lengths(left) * _lengths(right).max() for left, right in self._terms)
        steps = sum(left.shape[1] + 2 for left, _ in self._terms)
        super().__init__(roundings(2 * steps) * np.asarray(sizes) + UNDERFLOW)

    def _pair_costs(self, i: Ints, j: Ints) -> Floats:
        costs = np.zeros(len(i))
        for left, right in self._terms:
            if isinstance(left, np.ndarray):
                for left_column, right_column in zip(left.T, right.T, strict=True):
                    costs += left_column[i] * right_column[j]
            else:
                costs += (left[i] * right[j]).sum(axis=1)
        return costs

    def _tile(self, rows: Ints, columns: Ints) -> Floats:
        tile = np.zeros((len(rows), len(columns)))
        for left, right in self._terms:
            product = left[rows] @ right[columns].T
            tile += product if isinstance(product, np.ndarray) else product.toarray()
        return tile


def _lengths(rows: Any) -> Floats:
    return np.sqrt((rows * rows).sum(axis=1) + UNDERFLOW)


def least_at_each_node(pairs: Ints, keys: Floats, counts: Ints) -> Bools:
    """Which pairs have one of the counts[i] least keys at either of their ends i."""
    # Among ties, pairs of close numbers go first, so that they do not all go to the same few nodes.
    order = np.lexsort((pairs[:, 1] - pairs[:, 0], keys))
    ends = pairs[order].ravel()
    by_node = np.argsort(ends, kind="stable")
    nodes = ends[by_node]
    places = np.arange(len(nodes)) - np.searchsorted(nodes, nodes)
    chosen = np.zeros(len(pairs), dtype=bool)
    chosen[order[by_node[places < counts[nodes]] // 2]] = True
    return chosen
