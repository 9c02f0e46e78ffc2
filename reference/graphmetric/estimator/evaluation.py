"""How well a learner predicts the links of nodes that no part of its fitting has seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import average_precision_score, roc_auc_score

from graphmetric.arrays import Floats, as_generator
from graphmetric.data.folds import stratified_folds
from graphmetric.errors import InputError
from graphmetric.estimator.blend import inner_products
from graphmetric.estimator.embedding import NothingToLearnError
from graphmetric.estimator.learner import SCORED_PAIRS, GraphMetricLearner
from graphmetric.estimator.links import as_graph
from graphmetric.estimator.splits import Holdout, LabelledPairs
from graphmetric.estimator.tuning import N_FOLDS
from graphmetric.numerics.distances import squared_distances


class TooSmallToTestError(InputError):
    """The graph cannot spare a fifth of its nodes."""


@dataclass(frozen=True, eq=False, repr=False)
class HeldOutReport:
    """The learner beside the Euclidean distance, on the pairs that touch a held-out node.

    Attributes:
        n_nodes: How many nodes were held out.
        test: The pairs, as rows of the features. Past 200,000 of a class they are a sample.
        scores: Of those pairs, under "learned" and under "Euclidean".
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
                f"On {self.n_nodes:,} held-out nodes, with {self.n_edges:,} edges:",
                f"  {'':<10}{'AUC':>7}{'average precision':>20}",
                *(
                    f"  {name:<10}{first:>7.3f}{second:>20.3f}"
                    for name, first, second in [*rows, ("guessing", 0.5, self.density)]
                ),
            ]
        )


def held_out_report(
    learner: GraphMetricLearner, features: Any, edges: Any = None, *, seed: Any = 0
) -> HeldOutReport:
    """Fit a copy of the learner on four fifths of the nodes, and test it on the rest.

    The copy does its own encoding, sampling and tuning within its nodes. The Euclidean distance is
    taken after the same encoding: standardised columns, or tf-idf.

    Args:
        learner: Gives the parameters, and is left as it is.
        features: As for `fit`.
        edges: As for `fit`.
        seed: Chooses the held-out nodes.
    """
    nodes, graph = as_graph(features, edges)
    rng = as_generator(seed)
    holdout = Holdout.of(
        graph, stratified_folds(graph.degrees, N_FOLDS, rng) == 0, SCORED_PAIRS, rng
    )
    if holdout is None:
        raise TooSmallToTestError("too few edges or non-edges to test on held-out nodes")
    try:
        fitted = clone(learner).fit(nodes.take(holdout.training_nodes), holdout.training)
    except NothingToLearnError:
        raise TooSmallToTestError(
            "the features vary too little to test on held-out nodes"
        ) from None
    test = holdout.test
    rows = fitted.model_.embedding.encoding.encode(nodes)
    lengths = rows.sparse.power(2).sum(axis=1)[test.pairs].sum(axis=1)
    distances = squared_distances(rows.dense, test.pairs) + lengths
    distances -= 2 * inner_products(rows.sparse, test.pairs)
    scores = {
        "learned": fitted.decision_function(nodes.by_row(), test.pairs),
        "Euclidean": -distances,
    }
    return HeldOutReport(graph.n_nodes - holdout.training.n_nodes, test, scores)
