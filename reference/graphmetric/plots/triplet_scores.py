"""How well a metric does on triplets. They set no threshold, so only an order can be scored."""

from dataclasses import dataclass

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from graphmetric.arrays import Bools, Floats
from graphmetric.data.sampling import fixed_subset
from graphmetric.formulations.triplet_sets import AllTriplets, ListedTriplets
from graphmetric.formulations.triplets import TripletProblem
from graphmetric.numerics.distances import squared_distances
from graphmetric.plots.scores import embedding, most_scored, percent


@dataclass(frozen=True, eq=False)
class TripletScore:
    """One metric's distances on a problem's triplets (i, j, l).

    Attributes:
        points: The nodes, placed so that the metric is the Euclidean distance.
        triplets: The scored triplets. Each counts as it does in the problem.
        near: The distance from i to j in each, not squared.
        far: The same from i to l.
        estimated: Whether the triplets are a sample of the problem's.
        k: For LMNN, how many nearest neighbours vote on a node's class.
        misclassified: For LMNN, the nodes that this vote gets wrong.
    """

    points: Floats
    triplets: ListedTriplets
    near: Floats
    far: Floats
    estimated: bool
    k: int | None = None
    misclassified: Bools | None = None

    rule = "i must be nearer to j than to l"
    recall = None

    @property
    def wrong(self) -> Bools:
        """Which triplets are out of order. A tie is, or M = 0 would be faultless."""
        return self.near >= self.far

    @property
    def error(self) -> float:
        return float(np.average(self.wrong, weights=self.triplets.counts))

    @property
    def knn_error(self) -> float | None:
        return None if self.misclassified is None else float(self.misclassified.mean())

    def __str__(self) -> str:
        text = f"{'about ' * self.estimated}{percent(self.error)} of triplets wrong"
        if self.knn_error is None:
            return text
        return f"{text}, {percent(self.knn_error)} of nodes wrong by {self.k}-NN"


def score_triplets(problem: TripletProblem, factor: Floats | None) -> TripletScore:
    """Score the metric with this factor, or with None the Euclidean distance."""
    rows, points = problem.triplets, embedding(problem.features, factor)
    triplets = rows[fixed_subset(len(rows), most_scored(problem.n_features))]
    near, far = (np.sqrt(squared_distances(points, triplets.nodes[:, [0, end]])) for end in (1, 2))
    k = misclassified = None
    if isinstance(rows, AllTriplets) and problem.formulation == "lmnn":
        k = len(rows.targets) // problem.n_nodes
        # With no points to predict, scikit-learn leaves each node out of its own vote.
        votes = KNeighborsClassifier(k).fit(points, rows.classes).predict(None)
        misclassified = votes != rows.classes
    return TripletScore(points, triplets, near, far, len(triplets) < len(rows), k, misclassified)
