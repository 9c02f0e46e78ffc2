"""The terms of the score that count short paths in the known graph.

With A the adjacency matrix and D the diagonal matrix of the degrees, each is the square root of an
entry of a sparse product. The root makes a further path count for less than the first.

    resource allocation    A D⁻¹ A          common neighbours, of which a hub counts for little
    neighbour overlap      D^-½ A A D^-½    the share of their neighbours that two nodes both have
    paths of three         A D⁻¹ A D⁻¹ A    links between their neighbours
    known edge             A                the pair is an edge already

A new node has no neighbours, so it borrows from its lookalikes: the known nodes nearest to it, with
weights W under the metric and V by the cosine of their words.

    links of lookalikes        W A
    links of word lookalikes   V A
    word lookalike             V
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from graphmetric.arrays import Bools, Floats, Ints, row_blocks
from graphmetric.budget import progress_line
from graphmetric.estimator.columns import one_hot
from graphmetric.estimator.logistic import ROUNDING
from graphmetric.estimator.memory import Memory

KNOWN_NODE_PATHS = ("resource allocation", "neighbour overlap", "paths of three")
NEW_NODE_PATHS = ("links of lookalikes", "links of word lookalikes", "word lookalike")
PATH_TERMS = (*KNOWN_NODE_PATHS, "known edge", *NEW_NODE_PATHS)

N_LOOKALIKES = 50
"""Their weights fall to 0 at the last one. On the public graphs, fewer predict a little worse."""

SEARCH_ENTRIES = 8_000_000
"""The distances from one block of new nodes to all the known ones: 64 MB."""

MAX_DEGREE = 2_000
"""Paths through a larger hub are not counted: they say almost nothing, and number its degree²."""

DENSE_SHARE = 0.1
"""An entry of an array is about ten times as quick to use as one of a sparse matrix."""

BLOCK_WORK = 2_000_000
"""About how many entries the sparse products of one block of nodes may have."""


@dataclass(frozen=True, eq=False)
class PathCount:
    """The entrywise square root of left · middle · rightᵀ, which is never formed whole."""

    left: Any
    right: Any
    middle: Any = None

    @cached_property
    def _right_transposed(self) -> Any:
        return self.right.T.tocsr()

    @cached_property
    def _row_work(self) -> Ints:
        if self.middle is None:
            return np.diff(self.left.indptr)
        return self.left.astype(bool) @ np.diff(self.middle.indptr).astype(np.int64)

    def of_rows(self, rows: Ints) -> Any:
        """Some rows, as a sparse matrix, or as an array if most nodes are reached."""
        reached = self._reached(rows)
        if reached.nnz > DENSE_SHARE * np.prod(reached.shape):
            return np.sqrt(self.right @ reached.T.toarray()).T
        counts = reached @ self._right_transposed
        counts.data = np.sqrt(counts.data)
        return counts

    def of_pairs(self, pairs: Ints) -> Floats:
        """Some entries. The paths from both nodes meet one step from the second."""
        order = np.argsort(pairs[:, 0], kind="stable")
        first, second = pairs[order].T
        starts = np.diff(first, prepend=-1) != 0
        work = (
            starts * self._row_work[first]
            + self.right.indptr[second + 1]
            - self.right.indptr[second]
        )
        counts = np.zeros(len(pairs))
        for block in _blocks_of_work(work):
            sources, places = np.unique(first[block], return_inverse=True)
            reached, ends = self._reached(sources), self.right[second[block]]
            if not ends.nnz:
                continue
            if reached.nnz + ends.nnz > DENSE_SHARE * np.prod(reached.shape):
                reached = reached.toarray()
            else:
                reached.sort_indices()  # so that looking up an entry is a binary search
            ends.data *= reached[np.repeat(places, np.diff(ends.indptr)), ends.indices]
            counts[order[block]] = ends.sum(axis=1)
        return np.sqrt(counts)

    def _reached(self, rows: Ints) -> Any:
        return self.left[rows] if self.middle is None else self.left[rows] @ self.middle


def _blocks_of_work(work: Any) -> list[slice]:
    """Cut a list into runs that each take about `BLOCK_WORK`."""
    cuts = np.flatnonzero(np.diff(np.cumsum(work) // BLOCK_WORK)) + 1
    return [slice(*ends) for ends in pairwise([0, *cuts, len(work)])]


class Paths:
    """The paths between the nodes of a table, through the graph that a model remembers.

    Args:
        memory: That graph.
        places: For each node of the table, its number in that graph, or −1 if it is new.
        positions: The table's positions under the metric.
        words: Its sparse block.
    """

    def __init__(self, memory: Memory, places: Ints, positions: Floats, words: Any) -> None:
        self._memory, self._places, self._positions, self._words = memory, places, positions, words
        self._counts: dict[str, PathCount] = {}
        self.known: Bools = places >= 0
        self.n_remembered = len(memory.keys)

    def count(self, name: str) -> PathCount:
        """One of `PATH_TERMS`."""
        if name not in self._counts:
            self._counts[name] = PathCount(*map(_compact, self._factors(name)))
        return self._counts[name]

    @cached_property
    def _itself(self) -> Any:
        """For each known node, a 1 at its place in the graph."""
        return one_hot(self._places, self.n_remembered)

    @cached_property
    def _neighbours(self) -> Any:
        return self._itself @ self._memory.links

    def _factors(self, name: str) -> tuple[Any, ...]:
        links, itself, neighbours = self._memory.links, self._itself, self._neighbours
        degrees = np.diff(links.indptr)
        passable = degrees <= MAX_DEGREE
        inverse_degrees = _diagonal(passable / np.maximum(degrees, 1))
        match name:
            case "resource allocation":
                return neighbours @ inverse_degrees, neighbours
            case "neighbour overlap":
                units = _diagonal(np.maximum(itself @ degrees, 1) ** -0.5) @ neighbours
                return units @ _diagonal(passable), units
            case "paths of three":
                return neighbours @ inverse_degrees, neighbours @ inverse_degrees, links
            case "known edge":
                return neighbours, itself
            case "links of lookalikes":
                alike = self._lookalikes(self._memory.positions, self._positions, "euclidean")
                return _either_way(alike, neighbours)
            case "links of word lookalikes":
                return _either_way(self._word_lookalikes, neighbours)
            case _:
                return _either_way(self._word_lookalikes, itself)

    @cached_property
    def _word_lookalikes(self) -> Any:
        return self._lookalikes(self._memory.words.matrix, self._words, "cosine")

    def _lookalikes(self, known: Any, table: Any, metric: str) -> Any:
        """For each new node of the table, weights on the known nodes that are nearest to it."""
        new, shape = np.flatnonzero(~self.known), (len(self.known), self.n_remembered)
        if not (len(new) and known.size):
            return sparse.csr_array(shape)
        count = min(N_LOOKALIKES + 1, self.n_remembered)
        search = NearestNeighbors(n_neighbors=count, metric=metric).fit(known)
        distances, nearest = np.empty((len(new), count)), np.empty((len(new), count), np.int64)
        with progress_line("Finding lookalikes") as report:
            for block in row_blocks(len(new), self.n_remembered, SEARCH_ENTRIES):
                distances[block], nearest[block] = search.kneighbors(table[new[block]])
                report(f"{block.stop:,} of {len(new):,} new nodes")
        squares = distances**2 if metric == "euclidean" else distances  # 1 − cosine is a square too
        # The weights are continuous in the distances, so neither ties nor rounding move a score.
        weights = np.maximum(1 - (squares + 2 * ROUNDING) / (squares[:, -1:] + ROUNDING), 0) ** 2
        weights /= weights.sum(axis=1, keepdims=True) + ROUNDING
        return sparse.csr_array((weights.ravel(), (np.repeat(new, count), nearest.ravel())), shape)


def _either_way(new: Any, known: Any) -> tuple[Any, Any]:
    """The factors of new · knownᵀ + known · newᵀ, as either node of a pair may be the new one."""
    return sparse.hstack([new, known]), sparse.hstack([known, new])


def _compact(matrix: Any) -> Any:
    """CSR with 32-bit indices, which halves what a product reads. `MAX_LISTED_PAIRS` edges fit."""
    rows = matrix.tocsr()
    parts = rows.data, *sparse.safely_cast_index_arrays(rows, np.int32)
    return sparse.csr_array(parts, rows.shape)


def _diagonal(values: Any) -> Any:
    return sparse.diags_array(values, format="csr", dtype=np.float64)


def resource_allocation(links: Any, pairs: Ints) -> Floats:
    """The index of Zhou, Lü and Zhang: the sum of 1/degree over each pair's common neighbours."""
    inverse_degrees = _diagonal(1 / np.maximum(np.diff(links.indptr), 1))
    return PathCount(links @ inverse_degrees, links).of_pairs(pairs) ** 2
