"""What `link_prediction` compares with. Each method sees the training nodes and their edges only.

Where a method has several set-ups, the benchmark reports whichever did best on the test pairs.

Wide graphs get sublinear tf-idf and an SVD to 24 or 48 dimensions, with rows of length 1. Lazega is
standardised, with or without indicators for its coded columns. ITML and MMC are metric-learn's with
its defaults, on about 1,000 edges at most and as many non-edges, since both are slow. The two
classifiers see the absolute difference, product and sum of two rows, and their cosine, for up to
10,000 edges with three non-edges each. The test pairs are all edges that touch a held-out node, and
the non-edges among up to 40,000 pairs that do, weighted to stand for all of them.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from metric_learn import ITML, MMC
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, OneHotEncoder, StandardScaler, normalize

import graphmetric as gm
from graphmetric.arrays import Bools, Floats, Ints
from graphmetric.estimator.columns import MAX_CODES
from graphmetric.estimator.terms import inner_products
from graphmetric.numerics.distances import squared_distances

WIDE = 64
DIMENSIONS = (24, 48)
CLASSIFIER_EDGES = 10_000
METRIC_LEARN_EDGES = 1000
"""ITML visits its pairs one by one in Python, up to a thousand times."""

Scores = dict[str, Floats]
"""The scores of the test pairs under each set-up."""


class Baselines:
    """The methods, on one split.

    Args:
        features: Of all nodes, the training nodes first.
        training: The graph among the training nodes.
        pairs: The pairs to score.
        seed: For the samples of training pairs.
    """

    def __init__(self, features: Floats, training: gm.Graph, pairs: Ints, seed: int) -> None:
        self.raw, self.training, self.pairs = features, training, pairs
        self.seed = seed
        if features.shape[1] > WIDE:
            counts = sparse.csr_array(features)
            self.scaled = self._through(TfidfTransformer(sublinear_tf=True), counts)
            self.spaces = {
                f"{size} dimensions": self._through(
                    make_pipeline(TruncatedSVD(size, random_state=seed), Normalizer()), self.scaled
                )
                for size in DIMENSIONS
            }
        else:
            self.scaled = self._through(StandardScaler(), features)
            coded = [c for c, cells in enumerate(features.T) if 2 < len(set(cells)) <= MAX_CODES]
            encoder = OneHotEncoder(sparse_output=False, handle_unknown="ignore")
            indicators = self._through(encoder, features[:, coded])
            self.spaces = {
                "standardised": self.scaled,
                "with indicators": np.hstack([self.scaled, indicators]),
            }

    def methods(self) -> dict[str, Callable[[], Scores]]:
        return {
            "Cosine": self.cosine,
            "Euclidean": self.euclidean,
            "ITML": lambda: self.metric_learn(ITML),
            "MMC": lambda: self.metric_learn(MMC),
            "Logistic": self.logistic,
            "Boosting": self.boosting,
        }

    def cosine(self) -> Scores:
        spaces = {"raw": self.raw, "scaled": self.scaled, **self.spaces}
        return {name: _cosines(points, self.pairs) for name, points in spaces.items()}

    def euclidean(self) -> Scores:
        spaces = {"raw": self.raw, "scaled": self.scaled, **self.spaces}
        return {name: -_distances(points, self.pairs) for name, points in spaces.items()}

    def logistic(self) -> Scores:
        """Weighing each pair by C does what the deprecated parameter C did."""
        model = make_pipeline(StandardScaler(), LogisticRegression(solver="newton-cholesky"))
        return self._classified(
            {
                f"C = {c}": partial(model.fit, logisticregression__sample_weight=c)
                for c in (0.001, 0.01, 1)
            }
        )

    def boosting(self) -> Scores:
        model = HistGradientBoostingClassifier(random_state=self.seed)
        return self._classified({"defaults": model.fit})

    def metric_learn(self, learner: Any) -> Scores:
        pairs, linked = self._sample(METRIC_LEARN_EDGES, 1)
        scores = {}
        for name, points in self.spaces.items():
            if name == f"{DIMENSIONS[0]} dimensions":  # these two are slow: one size is enough
                continue
            apart = squared_distances(points, pairs) > 1e-12  # ITML divides by each distance
            signs = np.where(linked[apart], 1, -1)
            factor = learner(random_state=0).fit(points[pairs[apart]], signs).components_
            scores[name] = -squared_distances(points @ factor.T, self.pairs)
        return scores

    def _through(self, transformer: Any, features: Any) -> Any:
        return transformer.fit(features[: self.training.n_nodes]).transform(features)

    def _sample(self, most_edges: int, non_edges_per_edge: int) -> tuple[Ints, Bools]:
        graph = self.training
        edges, others = min(graph.n_edges, most_edges), graph.n_pairs - graph.n_edges
        pairs = gm.sample_poisson(
            graph,
            edge_rate=edges / graph.n_edges,
            non_edge_rate=min(1, non_edges_per_edge * edges / others),
            seed=self.seed,
        ).pairs
        return pairs, graph.linked(pairs)

    def _classified(self, fits: dict[str, Callable[..., Any]]) -> Scores:
        pairs, linked = self._sample(CLASSIFIER_EDGES, 3)
        scores = {}
        for name, points in self.spaces.items():
            known, asked = (self._pair_features(points, some) for some in (pairs, self.pairs))
            for setup, fit in fits.items():
                scores[f"{name}, {setup}"] = fit(known, linked).decision_function(asked)
        return scores

    def _pair_features(self, points: Floats, pairs: Ints) -> Floats:
        """The sum lets a classifier recognise hubs, and the cosine keeps what the SVD drops."""
        first, second = points[pairs[:, 0]], points[pairs[:, 1]]
        cosines = _cosines(self.scaled, pairs)
        return np.column_stack([np.abs(first - second), first * second, first + second, cosines])


def _cosines(points: Any, pairs: Ints) -> Floats:
    return inner_products(sparse.csr_array(normalize(points)), pairs)


def _distances(points: Any, pairs: Ints) -> Floats:
    rows = sparse.csr_array(points)
    return rows.power(2).sum(axis=1)[pairs].sum(axis=1) - 2 * inner_products(rows, pairs)
