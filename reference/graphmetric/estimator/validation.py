"""The folds of the two validations. In each, a metric is learned without what is then scored."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from graphmetric.arrays import Ints
from graphmetric.data.folds import stratified_folds
from graphmetric.data.graph import Graph
from graphmetric.estimator.embedding import Embedding, MetricTrainer, NothingToLearnError
from graphmetric.estimator.encoding import EncodedNodes
from graphmetric.estimator.memory import fingerprints
from graphmetric.estimator.nodes import Nodes
from graphmetric.estimator.program import LearnerOptions, Settings
from graphmetric.estimator.splits import (
    N_EDGE_FOLDS,
    N_NODE_FOLDS,
    HeldOutNodes,
    HiddenEdges,
    LabelledPairs,
)
from graphmetric.estimator.terms import NodeProfiles

MIN_EDGES = 15
"""With fewer edges or non-edges, validation would be noise."""

ENOUGH_NODES, ENOUGH_EDGES = 500, 2000
"""No further fold is used once this many are held out: over a hundred edges for each weight."""

MAX_HELD_NODES = 3000
"""In one fold. Each is compared with all the training nodes, to find its lookalikes."""

NODE_FOLD_PAIRS = 200_000
"""Of each class. The threshold depends on the rare non-edges that score high."""

MIN_SAMPLED_EDGES = 100
"""A small graph samples non-edges as if it hid this many edges: they cost it little."""

NON_EDGES_PER_HIDDEN_EDGE = 10
"""In each stratum of the sample. More would hardly narrow the weights' errors."""


@dataclass(frozen=True, eq=False)
class ScoredFold:
    """Test pairs, as rows of the profiles of a model that has not seen their labels."""

    profiles: NodeProfiles
    test: LabelledPairs


class NodeFold:
    """Some held-out nodes, and the metrics that are learned without them, under any settings."""

    def __init__(
        self, nodes: Nodes, split: HeldOutNodes, options: LearnerOptions, seed: int
    ) -> None:
        self._training = nodes.take(split.training_nodes), split.training
        self._options, self._seed = options, seed
        self._tested, pairs = nodes.among(split.test.pairs)
        self.test = replace(split.test, pairs=pairs)
        self._encoded: dict[Settings, tuple[MetricTrainer, EncodedNodes, Ints]] = {}
        self._embeddings: dict[Settings, Embedding] = {}
        self.trainer = self._encode(options.start)[0]

    def embedding(self, settings: Settings) -> Embedding:
        if settings not in self._embeddings:
            trainer = self._encode(settings)[0]
            self._embeddings[settings] = trainer.learn(settings, not self._options.private)[0]
        return self._embeddings[settings]

    def scored(self, settings: Settings) -> ScoredFold:
        _, rows, keys = self._encode(settings)
        return ScoredFold(self.embedding(settings).profiles(rows, keys), self.test)

    def _encode(self, settings: Settings) -> tuple[MetricTrainer, EncodedNodes, Ints]:
        key = replace(self._options.start, codes=settings.codes, logged=settings.logged)
        if key not in self._encoded:
            trainer = MetricTrainer(*self._training, key, self._options.for_folds, self._seed)
            rows = trainer.encoding.encode(self._tested)
            self._encoded[key] = trainer, rows, fingerprints(rows, self._tested.ids)
        return self._encoded[key]


def node_folds(
    nodes: Nodes, graph: Graph, options: LearnerOptions, rng: np.random.Generator
) -> Iterator[NodeFold]:
    """Hold out each fifth of the nodes in turn. There are no folds if the graph is too small."""
    if min(graph.n_edges, graph.n_pairs - graph.n_edges) < MIN_EDGES:
        return
    folds, held_nodes, held_edges = stratified_folds(graph.degrees, N_NODE_FOLDS, rng), 0, 0
    for number in range(N_NODE_FOLDS):
        held = folds == number
        if (spare := held.sum() - MAX_HELD_NODES) > 0:
            held[rng.choice(np.flatnonzero(held), spare, replace=False)] = False
        if (split := HeldOutNodes.of(graph, held, NODE_FOLD_PAIRS, rng)) is None:
            continue
        try:
            yield NodeFold(nodes, split, options, draw_seed(rng))
        except NothingToLearnError:
            continue
        held_nodes += graph.n_nodes - split.training.n_nodes
        held_edges += graph.n_edges - split.training.n_edges
        if held_nodes >= ENOUGH_NODES and held_edges >= ENOUGH_EDGES:
            return


def edge_folds(
    nodes: Nodes,
    graph: Graph,
    settings: Settings,
    options: LearnerOptions,
    rng: np.random.Generator,
) -> Iterator[ScoredFold]:
    """Hide each tenth of the edges in turn."""
    folds, tested = stratified_folds(np.zeros(graph.n_edges), N_EDGE_FOLDS, rng), 0
    n_hidden = np.clip(graph.n_edges // N_EDGE_FOLDS, MIN_SAMPLED_EDGES, ENOUGH_EDGES)
    size = NON_EDGES_PER_HIDDEN_EDGE * n_hidden
    for number in range(N_EDGE_FOLDS):
        if (split := HiddenEdges.of(graph, folds == number, size, rng)) is None:
            continue
        trainer = MetricTrainer(nodes, split.training, settings, options.for_folds, draw_seed(rng))
        embedding, _ = trainer.learn(settings, remember=True)
        yield ScoredFold(embedding.profiles(trainer.rows, trainer.keys), split.test)
        if (tested := tested + split.test.linked.sum()) >= ENOUGH_EDGES:
            return


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))
