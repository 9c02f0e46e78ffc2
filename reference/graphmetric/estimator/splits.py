"""The two tests of a link predictor: holding out nodes with all their pairs, and hiding edges."""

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
from graphmetric.estimator.links import adjacency, as_graph, bare_graph

N_NODE_FOLDS = 5
N_EDGE_FOLDS = 10
"""A fifth of the nodes is held out, or a tenth of the edges is hidden, as is usual in the field."""

MAX_NEAR_PAIRS = 10_000_000
"""How many pairs within three steps are listed to sample from. It bounds the time of a test."""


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
        weights: How many pairs each stands for.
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

    def first(self, n_edges: int, n_non_edges: int) -> "LabelledPairs":
        """A smaller sample, which stands for the same pairs."""
        kept, weights = np.zeros(len(self.pairs), dtype=bool), self.weights.copy()
        for members, size in (self.linked, n_edges), (~self.linked, n_non_edges):
            kept[np.flatnonzero(members)[:size]] = True
            weights[members] *= weights[members].sum() / weights[members & kept].sum()
        return LabelledPairs(self.pairs[kept], self.linked[kept], weights[kept])

    @property
    def has_both_classes(self) -> bool:
        return bool(0 < self.linked.sum() < len(self.linked))


@dataclass(frozen=True, eq=False)
class HeldOutNodes:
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
    def of(
        cls, graph: Graph, held: Bools, size: int, rng: np.random.Generator
    ) -> "HeldOutNodes | None":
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


@dataclass(frozen=True, eq=False)
class HiddenEdges:
    """A graph split by its edges.

    Attributes:
        training: All the nodes, and the edges that are not hidden.
        test: Hidden edges, and non-edges of the whole graph. In a large graph they are those of a
            random part of the nodes.
    """

    training: Graph
    test: LabelledPairs

    @classmethod
    def of(
        cls, graph: Graph, hidden: Bools, size: int, rng: np.random.Generator
    ) -> "HiddenEdges | None":
        """Hide these edges, or return None if either side would lack edges or non-edges."""
        training = bare_graph(graph.edges[~hidden], graph.n_nodes)
        links, order = adjacency(training), rng.permutation(graph.n_nodes)
        reach = np.minimum(links @ (links @ training.degrees), graph.n_nodes)
        sources = order[: 1 + np.searchsorted(np.cumsum(reach[order]), MAX_NEAR_PAIRS)]
        is_source = np.isin(np.arange(graph.n_nodes), sources)
        edges = rng.permutation(graph.edges[hidden & is_source[graph.edges].any(axis=1)])

        pairs, weights = _sample_by_steps(links.astype(bool), sources, size, rng)
        # A pair of two sources can be drawn from either end, and counts from the lower.
        kept = (pairs[:, 0] < pairs[:, 1]) | ~is_source[pairs[:, 1]]
        kept[kept] = ~graph.linked(pairs[kept])
        test = LabelledPairs(
            np.vstack([edges, pairs[kept]]),
            np.repeat([True, False], [len(edges), kept.sum()]),
            np.concatenate([np.ones(len(edges)), weights[kept]]),
        )
        return cls(training, test) if training.n_edges and test.has_both_classes else None


def _sample_by_steps(
    links: Any, sources: Ints, size: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """A sample of the (source, node) pairs, and how many pairs each stands for.

    Most non-edges that rank high are two or three steps apart, and a uniform sample would miss
    them. So up to `size` are drawn at two steps, as many at three, and as many of the rest.
    """

    def draw(count: int) -> tuple[Ints, float]:
        return rng.choice(count, min(size, count), replace=False), max(count / size, 1)

    two_steps = links[sources] @ links
    near = two_steps + two_steps @ links
    parts = []
    for stratum in two_steps, near > two_steps:
        chosen, weight = draw(stratum.nnz)
        rows, columns = stratum.nonzero()
        parts.append((rows[chosen], columns[chosen], np.full(len(chosen), weight)))
    chosen, weight = draw(len(sources) * links.shape[0])
    rows, columns = np.divmod(chosen, links.shape[0])
    far = ~near[rows, columns]
    parts.append((rows[far], columns[far], np.full(far.sum(), weight)))
    rows, columns, weights = map(np.concatenate, zip(*parts, strict=True))
    return np.column_stack([sources[rows], columns]), weights
