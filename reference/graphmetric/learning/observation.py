"""What is known of a network. Everything that learns reads labels through this, and no others."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphmetric.arrays import Bools, Ints
from graphmetric.data.graph import Graph
from graphmetric.data.pairs import pair_matrix, pairs_where
from graphmetric.errors import InputError
from graphmetric.formulations.matching import observed_pairs, with_observed
from graphmetric.inference.arguments import as_pair_set, check_size
from graphmetric.inference.costs import MAX_SCANNED_NODES


@dataclass(frozen=True, eq=False)
class Observation:
    """A network in which each pair is an edge, a non-edge or unknown.

    Attributes:
        graph: All the nodes, with the observed edges only.
        pairs: The observed pairs in rank order, or None for all pairs.
    """

    graph: Graph
    pairs: Ints | None = None

    @property
    def rules(self) -> dict[str, Any]:
        """The keywords that hold a `Structure` to what is known."""
        non_edges = None if self.pairs is None else self.pairs[~self.graph.linked(self.pairs)]
        return {"forced_in": self.graph.edges, "forced_out": non_edges}

    def mask(self) -> Bools:
        """The symmetric (n, n) matrix that is True at the observed pairs."""
        check_size(n := self.graph.n_nodes)
        return ~np.eye(n, dtype=bool) if self.pairs is None else pair_matrix(self.pairs, n)


def observe(graph: Graph, observed: Any = None) -> Observation:
    """Keep the labels of these pairs, and forget the rest."""
    if not isinstance(graph, Graph):
        raise InputError(f"a network must be a Graph(features, edges); got {graph!r:.60}")
    check_size(graph.n_nodes, MAX_SCANNED_NODES)
    if observed is None:
        return Observation(graph)
    pairs = observed_pairs(graph, observed)
    return Observation(graph.with_edges(pairs[graph.linked(pairs)]), pairs)


def observe_each(graphs: Any, observed: Any = None) -> list[Observation]:
    """The same for one network or a list, as `max_margin_matching` takes them."""
    if not isinstance(graphs, list | tuple):
        return [observe(graphs, observed)]
    return [observe(graph, pairs) for graph, pairs in with_observed(graphs, observed)]


def other_pairs(pairs: Any, n_nodes: int) -> Ints:
    """Every pair but these, in rank order."""
    check_size(n_nodes)
    listed = pair_matrix(as_pair_set(pairs, n_nodes, "pairs"), n_nodes)
    return pairs_where(~listed)
