"""How well a learner predicts links that no part of its fitting has seen."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import average_precision_score, roc_auc_score

from graphmetric.arrays import Floats, as_generator
from graphmetric.data.folds import stratified_folds
from graphmetric.errors import InputError
from graphmetric.estimator.embedding import NothingToLearnError
from graphmetric.estimator.learner import SCORED_PAIRS, GraphMetricLearner
from graphmetric.estimator.links import adjacency, as_graph, in_id_order
from graphmetric.estimator.nodes import Nodes
from graphmetric.estimator.paths import resource_allocation
from graphmetric.estimator.splits import (
    N_EDGE_FOLDS,
    N_NODE_FOLDS,
    HeldOutNodes,
    HiddenEdges,
    LabelledPairs,
)
from graphmetric.estimator.terms import inner_products
from graphmetric.numerics.distances import squared_distances
from graphmetric.text import counted


class TooSmallToTestError(InputError):
    """The graph cannot spare a fifth of its nodes, or a tenth of its edges."""


@dataclass(frozen=True, eq=False, repr=False)
class HeldOutReport:
    """The learner beside a simple baseline, on pairs whose labels it has not seen.

    Attributes:
        n_nodes: How many nodes were held out; 0 if only edges were hidden.
        test: The pairs, as rows of the features. In a large graph they are a weighted sample.
        scores: Of those pairs, under "learned" and under the baseline's name.
    """

    n_nodes: int
    test: LabelledPairs
    scores: dict[str, Floats]

    @property
    def n_edges(self) -> int:
        return round(self.test.weights[self.test.linked].sum())

    @property
    def density(self) -> float:
        """The share of the pairs that are edges: the average precision of guessing."""
        return float(np.average(self.test.linked, weights=self.test.weights))

    @property
    def auc(self) -> dict[str, float]:
        return self._measured(roc_auc_score)

    @property
    def average_precision(self) -> dict[str, float]:
        return self._measured(average_precision_score)

    @property
    def title(self) -> str:
        """What was held out, in words."""
        if not self.n_nodes:
            return f"On {counted(self.n_edges, 'hidden edge')}"
        return f"On {counted(self.n_nodes, 'held-out node')}, with {counted(self.n_edges, 'edge')}"

    def _measured(self, measure: Any) -> dict[str, float]:
        return {
            name: float(measure(self.test.linked, scores, sample_weight=self.test.weights))
            for name, scores in self.scores.items()
        }

    def __repr__(self) -> str:
        auc, precision = self.auc, self.average_precision
        rows = [(name, auc[name], precision[name]) for name in self.scores]
        return "\n".join(
            [
                f"{self.title}:",
                f"  {'':<20}{'AUC':>7}{'average precision':>20}",
                *(
                    f"  {name:<20}{first:>7.3f}{second:>20.3f}"
                    for name, first, second in [*rows, ("guessing", 0.5, self.density)]
                ),
            ]
        )


def held_out_report(
    learner: GraphMetricLearner, features: Any, edges: Any = None, *, seed: Any = 0
) -> HeldOutReport:
    """The test for new nodes: fit a copy of the learner on four fifths, and score the rest.

    The copy does its own encoding, sampling and tuning within its nodes. The baseline is the
    Euclidean distance after the same encoding: standardised columns, or tf-idf.

    Args:
        learner: Gives the parameters, and is left as it is.
        features: As for `fit`.
        edges: As for `fit`.
        seed: Chooses the held-out nodes.
    """
    given, graph = as_graph(features, edges)
    nodes, graph = in_id_order(given, graph)
    rng = as_generator(seed)
    held = stratified_folds(graph.degrees, N_NODE_FOLDS, rng) == 0
    if (split := HeldOutNodes.of(graph, held, SCORED_PAIRS, rng)) is None:
        raise TooSmallToTestError("too few edges or non-edges to test on held-out nodes")
    try:
        model = clone(learner).fit(nodes.take(split.training_nodes), split.training).model_
    except NothingToLearnError:
        raise TooSmallToTestError(
            "the features vary too little to test on held-out nodes"
        ) from None
    pairs, rows = split.test.pairs, model.embedding.encoding.encode(nodes)
    lengths = rows.sparse.power(2).sum(axis=1)[pairs].sum(axis=1)
    distances = squared_distances(rows.dense, pairs) + lengths
    distances -= 2 * inner_products(rows.sparse, pairs)
    scores = {"learned": model.scores(nodes, pairs), "Euclidean": -distances}
    return HeldOutReport(int(held.sum()), _as_rows_of(given, split.test, nodes), scores)


def missing_links_report(
    learner: GraphMetricLearner, features: Any, edges: Any = None, *, seed: Any = 0
) -> HeldOutReport:
    """The test for missing links: hide a tenth of the edges, fit a copy, and rank the non-edges.

    The baseline is the resource-allocation index: the sum of 1/degree over common neighbours.

    Args:
        learner: Gives the parameters, and is left as it is.
        features: As for `fit`.
        edges: As for `fit`.
        seed: Chooses the hidden edges.
    """
    given, graph = as_graph(features, edges)
    nodes, graph = in_id_order(given, graph)
    rng = as_generator(seed)
    hidden = stratified_folds(np.zeros(graph.n_edges), N_EDGE_FOLDS, rng) == 0
    if (split := HiddenEdges.of(graph, hidden, SCORED_PAIRS // 2, rng)) is None:
        raise TooSmallToTestError("too few edges or non-edges to test on hidden edges")
    model, pairs = clone(learner).fit(nodes, split.training).model_, split.test.pairs
    scores = {
        "learned": model.scores(nodes, pairs, split.training.edges),
        "resource allocation": resource_allocation(adjacency(split.training), pairs),
    }
    return HeldOutReport(0, _as_rows_of(given, split.test, nodes), scores)


def _as_rows_of(given: Nodes, test: LabelledPairs, nodes: Nodes) -> LabelledPairs:
    """A test's pairs of rows of `nodes`, as rows of the table that the user gave."""
    return replace(test, pairs=given.lookup.find(nodes.ids)[test.pairs])
