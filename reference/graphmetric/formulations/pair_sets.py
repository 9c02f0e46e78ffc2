"""The labelled pairs that a problem sums over: a list of them, or all pairs of a graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from graphmetric.arrays import Bools, Floats, Ints
from graphmetric.data.graph import Graph
from graphmetric.data.pairs import all_pairs, count_pairs, pair_ranks, pairs_from_ranks
from graphmetric.errors import TooLargeError
from graphmetric.formulations.rows import ListedRows, Terms
from graphmetric.limits import MAX_ALL_PAIRS


@dataclass(frozen=True, eq=False)
class ListedPairs(ListedRows):
    """Pairs stored one by one.

    Attributes:
        nodes: (B, 2) node indices, i < j. In a problem they are distinct and in rank order.
        linked: Whether each is an edge.
        counts: What each counts for: how often it was drawn, its weight, or 1/π as a float.
    """

    linked: Bools
    counts: Floats

    @classmethod
    def once(cls, nodes: Ints, linked: Bools | bool) -> "ListedPairs":
        """Pairs that each count once."""
        size = len(nodes)
        return cls(nodes, np.full(size, linked), np.ones(size))

    @classmethod
    def none(cls) -> "ListedPairs":
        return cls.once(np.empty((0, 2), dtype=np.int64), False)

    @property
    def ranks(self) -> Ints:
        return pair_ranks(self.nodes)

    @property
    def terms(self) -> Terms:
        return Terms(self)

    @property
    def signs(self) -> Floats:
        """s: +1 for an edge and −1 otherwise."""
        return 2.0 * self.linked - 1.0

    @cached_property
    def edges(self) -> "ListedPairs":
        return self[self.linked]

    def incidence(self, n_nodes: int) -> Any:
        """The sparse (pairs, nodes) matrix that takes θ to s_k (θ_i + θ_j)."""
        from scipy.sparse import csr_array

        entries = np.repeat(self.signs, 2), self.nodes.ravel(), np.arange(0, 2 * len(self) + 1, 2)
        return csr_array(entries, shape=(len(self), n_nodes))


@dataclass(frozen=True, eq=False)
class AllPairs:
    """Every pair of a graph, once. Only the edges are stored."""

    graph: Graph

    def __post_init__(self) -> None:
        check_passable(self.graph.n_nodes)

    def __len__(self) -> int:
        return self.graph.n_pairs

    def __getitem__(self, ranks: Ints) -> ListedPairs:
        nodes = pairs_from_ranks(ranks)
        return ListedPairs.once(nodes, self.graph.linked(nodes))

    def places_of(self, rows: ListedRows) -> Ints:
        return rows.ranks

    @cached_property
    def edges(self) -> ListedPairs:
        return ListedPairs.once(self.graph.edges, True)

    def listed(self) -> ListedPairs:
        nodes = all_pairs(self.graph.n_nodes)
        linked = np.zeros(len(nodes), dtype=bool)
        linked[self.graph.edge_ranks] = True
        return ListedPairs.once(nodes, linked)


PairSet = ListedPairs | AllPairs


def check_passable(n_nodes: int) -> None:
    """Refuse a sum over all pairs that would take too long to evaluate even once."""
    if count_pairs(n_nodes) > MAX_ALL_PAIRS:
        raise TooLargeError(
            f"{n_nodes:,} nodes make {count_pairs(n_nodes):,} pairs, past the limit of "
            f"{MAX_ALL_PAIRS:,}: sample pairs with the incomplete formulation"
        )
