"""How well a metric reconstructs a graph: the numbers behind the before-and-after picture."""

from dataclasses import dataclass, replace

import numpy as np

from graphmetric.arrays import Bools, Floats
from graphmetric.data.graph import Graph
from graphmetric.data.pairs import count_degrees, is_among, pair_matrix
from graphmetric.data.sampling import sample_poisson
from graphmetric.errors import UndecidedError
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.numerics.distances import squared_distances
from graphmetric.solvers.solution import Solution

PAIRS_PER_CLASS = 500_000
ENTRIES_PER_CLASS = 50_000_000
"""With more edges or non-edges than these allow, a sample stands for them."""

MAX_MATCHED_NODES = 1_000
MATCHING_SECONDS = 10.0
"""The b-matching only illustrates a solve, so it should not take longer than the solve did."""


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """One metric's predictions on labelled pairs.

    Attributes:
        rule: How the edges were predicted, in plain words.
        points: The nodes, placed so that the metric is the Euclidean distance.
        pairs: The scored pairs. Each counts for 1/π, where π was its chance of being drawn.
        distances: Their distances, not squared.
        predicted: Which of them are predicted to be edges.
        threshold: The distance up to which they are, if there is a single one.
    """

    rule: str
    points: Floats
    pairs: ListedPairs
    distances: Floats
    predicted: Bools
    threshold: float | None = None

    @property
    def estimated(self) -> bool:
        return bool((self.pairs.counts != 1).any())

    @property
    def error(self) -> float:
        """The share of the pairs that are predicted wrongly."""
        return float(np.average(self.predicted != self.pairs.linked, weights=self.pairs.counts))

    @property
    def recall(self) -> float | None:
        """The share of the edges that are predicted, if there are any."""
        return float(self.predicted[self.pairs.linked].mean()) if self.pairs.linked.any() else None

    def __str__(self) -> str:
        about = "about " * self.estimated
        found = "" if self.recall is None else f", {about}{percent(self.recall)} of edges found"
        return f"{about}{percent(self.error)} of pairs wrong{found}"


def score_before(
    graph: Graph, solution: Solution, seconds: float = MATCHING_SECONDS
) -> Reconstruction:
    """The Euclidean distance, under the solution's kind of rule and at its best."""
    score = _at_best_threshold(_measured(graph, solution, None))
    return _matched(score, graph, seconds) if solution.thresholds is not None else score


def score_after(
    graph: Graph, solution: Solution, seconds: float = MATCHING_SECONDS
) -> Reconstruction:
    """The learned metric. A b-matching that is too large or too slow gives way to thresholds."""
    score = _measured(graph, solution, solution.factor)
    if solution.threshold is not None:
        limit = float(np.sqrt(max(solution.threshold, 0)))
        rule, predicted = (
            f"an edge up to distance {limit:.3g}",
            score.distances**2 <= solution.threshold,
        )
        return replace(score, rule=rule, predicted=predicted, threshold=limit)
    assert solution.thresholds is not None, "triplets are scored by score_triplets"
    reach = solution.thresholds[score.pairs.nodes].sum(axis=1)
    rule = "an edge within the two nodes' thresholds"
    score = replace(score, rule=rule, predicted=score.distances**2 <= reach, threshold=None)
    return _matched(score, graph, seconds)


def embedding(features: Floats, factor: Floats | None) -> Floats:
    """The nodes about their mean, where this factor's metric is the Euclidean distance."""
    points = features - features.mean(axis=0)
    return points if factor is None else points @ factor.T


def most_scored(n_features: int) -> int:
    """The size of the sample that stands for more edges, non-edges or triplets than that."""
    return min(PAIRS_PER_CLASS, ENTRIES_PER_CLASS // n_features)


def _measured(graph: Graph, solution: Solution, factor: Floats | None) -> Reconstruction:
    points, pairs = embedding(graph.features, factor), _scored_pairs(graph, solution)
    distances = np.sqrt(squared_distances(points, pairs.nodes))
    return Reconstruction("an edge up to distance 1", points, pairs, distances, distances <= 1, 1.0)


def _scored_pairs(graph: Graph, solution: Solution) -> ListedPairs:
    posed = solution.problem.rows
    if solution.thresholds is not None and isinstance(posed, ListedPairs):
        # Only the observed pairs have labels. Those of the first network come first.
        return posed[posed.nodes[:, 1] < graph.n_nodes]
    most = most_scored(graph.n_features)
    sample = sample_poisson(
        graph,
        edge_rate=most / max(most, graph.n_edges),
        non_edge_rate=most / max(most, graph.n_pairs - graph.n_edges),
    )
    return ListedPairs(
        sample.pairs, graph.linked(sample.pairs), 1 / np.asarray(sample.probabilities)
    )


def _at_best_threshold(score: Reconstruction) -> Reconstruction:
    """Predict an edge up to the distance at which the fewest pairs are wrong."""
    lengths, places = np.unique(score.distances, return_inverse=True)
    gains = np.cumsum(np.bincount(places, score.pairs.signs * score.pairs.counts))
    if gains.max() <= 0:
        rule = "no threshold beats predicting no edge"
        return replace(score, rule=rule, predicted=np.zeros(len(places), bool), threshold=None)
    best = float(lengths[gains.argmax()])
    rule = "an edge up to its best threshold"
    return replace(score, rule=rule, predicted=score.distances <= best, threshold=best)


def _matched(score: Reconstruction, graph: Graph, seconds: float) -> Reconstruction:
    """The score of the shortest network that has the true degrees."""
    if graph.n_nodes > MAX_MATCHED_NODES or score.estimated:
        return score
    from graphmetric.inference.b_matching import b_matching

    costs = pair_matrix(score.pairs.nodes, graph.n_nodes, score.distances**2, fill=np.inf)
    degrees = count_degrees(score.pairs.edges.nodes, graph.n_nodes)
    try:
        network = b_matching(costs, degrees, time_limit=seconds)
    except UndecidedError:
        return score
    predicted = is_among(score.pairs.nodes, network.edges)
    rule = f"{'the shortest' if network.optimal else 'a short'} network with the true degrees"
    return replace(score, rule=rule, predicted=predicted, threshold=None)


def percent(share: float) -> str:
    """Three digits, but never rounded up to 100%."""
    return "99.9%" if 0.999 < share < 1 else f"{100 * share:.3g}%"
