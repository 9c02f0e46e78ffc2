"""Holding out nodes, and with them every pair that touches one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from graphmetric.arrays import Bools, Floats, Ints, as_count, as_generator
from graphmetric.data.folds import stratified_folds
from graphmetric.data.graph import Graph
from graphmetric.data.pairs import count_pairs, pairs_from_ranks
from graphmetric.errors import InputError
from graphmetric.estimator.links import as_graph


class NodeKFold(BaseCrossValidator):
    """Split the nodes at random into folds that each get their share of the hubs.

    Use it as `cv`, with `y = edges_by_node(edges, n_nodes)`.
    """

    def __init__(self, n_splits: int = 5, *, random_state: Any = 0) -> None:
        self.n_splits = as_count(n_splits, "n_splits", low=2)
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def _iter_test_masks(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[Bools]:
        if y is None:
            raise InputError("NodeKFold needs the edges: pass y = edges_by_node(edges, n_nodes)")
        graph = as_graph(X, y)[1]
        if graph.n_nodes < self.n_splits:
            raise InputError(f"cannot split {graph.n_nodes} nodes into {self.n_splits} folds")
        folds = stratified_folds(graph.degrees, self.n_splits, as_generator(self.random_state))
        return (folds == fold for fold in range(self.n_splits))


@dataclass(frozen=True, eq=False)
class LabelledPairs:
    """Labelled pairs: a sample of the edges and a sample of the non-edges.

    Attributes:
        weights: How many pairs of its class each stands for.
    """

    pairs: Ints
    linked: Bools
    weights: Floats

    @classmethod
    def draw(cls, graph: Graph, first: int, size: int, rng: np.random.Generator) -> "LabelledPairs":
        """At most `size` of each class, from the pairs that touch node `first` or a later one."""
        start = count_pairs(first)
        edges, population = graph.edges[graph.edge_ranks >= start], graph.n_pairs - start
        others = pairs_from_ranks(start + rng.choice(population, min(size, population), False))
        drawn = rng.choice(edges, min(size, len(edges)), False), others[~graph.linked(others)]
        counts = np.array([len(part) for part in drawn])
        weights = np.array([len(edges), population - len(edges)]) / np.maximum(counts, 1)
        return cls(np.vstack(drawn), np.repeat([True, False], counts), np.repeat(weights, counts))

    def first(self, size: int) -> Bools:
        """Marks a smaller sample, of at most `size` from each class."""
        return np.where(self.linked, np.cumsum(self.linked), np.cumsum(~self.linked)) <= size

    @property
    def has_both_classes(self) -> bool:
        return bool(0 < self.linked.sum() < len(self.linked))


@dataclass(frozen=True, eq=False)
class Holdout:
    """A graph split by its nodes.

    Attributes:
        training_nodes: The nodes that are not held out.
        training: The graph among those, renumbered.
        test: Pairs that touch a held-out node, so that none of them lies in `training`.
    """

    training_nodes: Ints
    training: Graph
    test: LabelledPairs

    @classmethod
    def of(cls, graph: Graph, held: Bools, size: int, rng: np.random.Generator) -> "Holdout | None":
        """Hold out these nodes, or return None if either side would lack edges or non-edges."""
        order, kept = np.argsort(held, kind="stable"), int((~held).sum())
        if not 2 < kept < graph.n_nodes:
            return None
        training = graph.subgraph(order[:kept])
        test = LabelledPairs.draw(graph.subgraph(order), kept, size, rng)
        usable = 0 < training.n_edges < training.n_pairs and test.has_both_classes
        return (
            cls(order[:kept], training, replace(test, pairs=order[test.pairs])) if usable else None
        )
