"""`GraphMetricLearner`: the link predictor as a scikit-learn estimator."""

import numbers
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.metrics import roc_auc_score

from graphmetric.arrays import Floats, as_count, as_generator, as_number
from graphmetric.errors import InputError
from graphmetric.estimator.links import as_graph, as_row_pairs, in_id_order
from graphmetric.estimator.model import LinkModel, fit_model
from graphmetric.estimator.nodes import as_nodes
from graphmetric.estimator.prediction import LinkPredictions
from graphmetric.estimator.program import LearnerOptions
from graphmetric.estimator.splits import LabelledPairs
from graphmetric.estimator.storage import read_model, write_model
from graphmetric.estimator.terms import BOTH_KNOWN, BOTH_NEW, ONE_NEW
from graphmetric.files.opening import FilePath
from graphmetric.numerics.distances import squared_distances
from graphmetric.threads import one_blas_thread

SCORED_PAIRS = 200_000
"""Of each class in a test, which puts the sampling error of an AUC below 0.001."""


class GraphMetricLearner(LinkPredictions, TransformerMixin, BaseEstimator):
    """Predict links from the nodes' features, by a learned metric and a threshold for each node.

    `features` is an array, a sparse matrix, a DataFrame (text and empty cells are fine), a `Graph`
    or a networkx graph. Edges and pairs name nodes by id: a DataFrame's index, or a networkx
    graph's nodes. Whole numbers mean rows, unless those ids are numbers themselves.

    **Columns.** Text gets an indicator for each value that two or more nodes have, and a stray
    spelling such as `Red` joins `red`. An empty cell among numbers gets the median, and an
    indicator of the gap. Where it validates clearly better, a column of 3 to 12 distinct whole
    numbers gets indicators too (in a table of up to 64 columns of numbers), and a column with a
    skewness beyond ±1 gives way to its logarithm, taken as asinh(x/s) so that any sign is fine.
    More than 64 mostly zero columns, such as words, are weighted by tf-idf. The others are
    standardised, and whitened if that validates better.

    **Known nodes.** A training node is recognised by a hash of its features, so it counts as new if
    they change. A new node becomes known through any of the `known_edges`. With `memory=False` all
    nodes are new unless `known_edges` is given, and then all are known, except that `top_k` scores
    nodes as new if it is asked only about those with no edge. Pairs with none, one and two known
    nodes each have their own weights and calibration. Paths through a node with more than 2,000
    neighbours are not counted.

    **Validation.** Each of five folds of the nodes is held out in turn, until 500 nodes and 2,000
    edges have been. The loss of a logistic regression on their pairs chooses the whitening, the
    penalty, the indicators, the logarithms and the margin, one at a time, and then the weights for
    pairs with a new node. Next, each tenth of the edges is hidden in turn, until 2,000 have been,
    which gives the weights for two known nodes. The figures in `trials_` took part in these
    choices, so they flatter. A graph with fewer than 15 edges or non-edges is not tuned: it gets
    margin 0.5, l2 0.001 and the rule D < 1.

    **In a `Pipeline`**, score pairs by calling the last step on
    `pipeline[:-1].transform(features)`. If the edges name ids, keep those with
    `pipeline.set_output(transform="pandas")`.

    Args:
        n_components: How many coordinates wide features are reduced to.
        margin: The hinge's margin, or "auto" to choose it on held-out nodes.
        l2: The weight of the Frobenius penalty, or "auto" likewise.
        diagonal: Whether to learn only a weight for each coordinate.
        hubs: Whether each node has a threshold of its own.
        memory: Whether to remember the training graph. Without it, the saved model holds no
            single node's cell, and finds missing links best when given `known_edges`.
        euclidean: Whether the score may also use the plain distance or cosine.
        max_pairs: About how many pairs the program has, at most.
        rtol: The relative gap to which the final program is solved.
        random_state: The seed of the splits and samples.

    Attributes:
        solution_: The `Solution` of the final program, `solution_.problem`. It is not saved.
        bounds_: Its lower and upper bound.
        settings_: Its margin and l2, and how its coordinates were made.
        trials_: The loss and AUC on held-out nodes of all the settings tried, the chosen ones last.
        components_: L, with M = LᵀL, for the columns of `encode`.
        term_weights_: What each term of the score weighs between a new node and a training node.
        missing_link_weights_: The same between two nodes whose neighbours are known.
        threshold_: The log-odds above which a link is predicted: the best F1 in validation.
        feature_importances_: Each column's share in how the metric parts non-edges from edges.
        feature_names_in_: The columns' names, if they had any.
        node_ids_: The training nodes' ids. They are not saved.
        notes_: What was done to the table, in plain words.
    """

    def __init__(
        self,
        n_components: int = 48,
        *,
        margin: float | str = "auto",
        l2: float | str = "auto",
        diagonal: bool = False,
        hubs: bool = True,
        memory: bool = True,
        euclidean: bool = True,
        max_pairs: int = 60_000,
        rtol: float = 1e-2,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.margin = margin
        self.l2 = l2
        self.diagonal = diagonal
        self.hubs = hubs
        self.memory = memory
        self.euclidean = euclidean
        self.max_pairs = max_pairs
        self.rtol = rtol
        self.random_state = random_state

    def fit(self, X: Any = None, y: Any = None, *, features: Any = None, edges: Any = None) -> Self:
        """Learn from a graph. Every pair that is not an edge counts as a non-edge.

        Args:
            X: The features, with a row for each node.
            y: The edges: (m, 2) nodes, an adjacency matrix, a networkx graph, or rows of
                `edges_by_node`. A `Graph` or a networkx graph that is passed as `X` brings its own.
            features: Another name for `X`.
            edges: Another name for `y`.
        """
        options = self._options()
        features, edges = _by_either_name(X, y, features, edges)
        if len(nodes := as_nodes(features)) == 1:
            raise InputError("a graph needs at least two nodes, and the features hold one sample")
        nodes, graph = as_graph(features, edges, nodes)
        with one_blas_thread():
            model, solution, trials = fit_model(
                *in_id_order(nodes, graph), options, as_generator(self.random_state)
            )
        self.solution_, self.node_ids_ = solution, nodes.ids
        self.trials_ = pd.DataFrame(
            [{**asdict(trial.settings), "loss": trial.loss, "auc": trial.auc} for trial in trials]
        )
        self._set_fitted_attributes(model)
        if options.private:  # these notes quote cells, so they stay out of the model
            self.notes_ = model.notes + model.embedding.encoding.columns.notes_on(nodes)
        return self

    def score(
        self, X: Any = None, y: Any = None, *, features: Any = None, edges: Any = None
    ) -> float:
        """The AUC over the pairs of this graph, or over a sample if there are very many.

        The arguments are those of `fit`.
        """
        features, edges = _by_either_name(X, y, features, edges)
        nodes, graph = in_id_order(*as_graph(features, edges, self._read(features)))
        test = LabelledPairs.draw(graph, 0, SCORED_PAIRS, np.random.default_rng(0))
        if not test.has_both_classes:
            raise InputError("the AUC needs at least one edge and one non-edge")
        scores = self.model_.log_odds(nodes, test.pairs)
        return float(roc_auc_score(test.linked, scores))

    def transform(self, X: Any) -> Floats:
        """Positions whose Euclidean distances are the learned ones, the widest axis first."""
        return self._positions(X)

    def encode(self, features: Any) -> Floats:
        """The columns that M applies to. A table of measurements comes back as it is.

        Gaps are filled, categories get indicators, a skewed column may give way to its logarithm,
        and a wide sparse block to its reduced coordinates. `encoded_names_` names the columns.
        """
        embedding = self._fitted().embedding
        rows = embedding.encoding.encode(self._read(features))
        return np.hstack([rows.raw, embedding.projection.topics(rows)[0]])

    def pair_distance(self, features: Any, pairs: Any) -> Floats:
        """The learned distance of each pair, √(δᵀ M δ), with none of the score's other terms."""
        table = self._read(features)
        nodes, ends = table.among(as_row_pairs(pairs, table))
        return np.sqrt(squared_distances(self._positions(nodes), ends))

    def get_mahalanobis_matrix(self) -> Floats:
        """M, for the columns of `encode`: for a table of measurements, in its own units."""
        self._fitted()
        return self.components_.T @ self.components_

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """The names of the columns of `transform`."""
        rank = len(self._fitted().embedding.factor)
        if input_features is not None:
            if len(input_features) != self.n_features_in_:
                raise InputError("input_features should have length equal to n_features_in_")
            if list(input_features) != list(getattr(self, "feature_names_in_", input_features)):
                raise InputError("input_features is not equal to feature_names_in_")
        return np.array([f"metric{axis}" for axis in range(rank)], dtype=object)

    def top_features(self, count: int = 10) -> pd.Series:
        """The largest of `feature_importances_` above 0, by the columns' names.

        The mean of D over non-edges, less its mean over edges, has a term for each column, and
        these are the positive terms as shares. Correlated columns split their share, and what a
        column says only about the thresholds is not counted.
        """
        model = self._fitted()
        shares = pd.Series(model.importances, model.embedding.encoding.columns.names, name="share")
        return shares[shares > 0].nlargest(as_count(count, "count"))

    def save(self, path: FilePath) -> None:
        """Write the fitted model to a versioned file that holds no pickle.

        With `memory=False`, no single node's cell reaches the file. A category, code or word is
        kept only if three nodes have it, and a column only if three nodes differ from its commonest
        value. A gap is filled with the mean of the middle fifth of its column, as a median is one
        node's cell. Notes that quote cells are not saved.
        """
        parameters = self.get_params()
        if not isinstance(self.random_state, numbers.Integral):
            parameters["random_state"] = None
        write_model(self._fitted(), parameters, path)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """The learner that `save` or `graphmetric fit` wrote."""
        model, parameters = read_model(path)
        if unknown := set(parameters) - set(cls().get_params()):
            raise InputError(f"{path} sets the unknown parameter {min(unknown)!r}")
        return cls(**parameters)._set_fitted_attributes(model)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.input_tags.string = tags.input_tags.categorical = tags.target_tags.required = True
        return tags

    def _positions(self, features: Any) -> Floats:
        """`transform` as an array, whatever `set_output` asks for."""
        return self.encode(features) @ self.components_.T

    def _options(self) -> LearnerOptions:
        switches = {"hubs": self.hubs, "memory": self.memory, "euclidean": self.euclidean}
        for name, value in {**switches, "diagonal": self.diagonal}.items():
            if not isinstance(value, bool | np.bool_):
                raise InputError(f"{name} must be True or False; got {value!r}")
        return LearnerOptions(
            n_components=as_count(self.n_components, "n_components"),
            margin=_number_or_auto(self.margin, "margin"),
            l2=_number_or_auto(self.l2, "l2"),
            diagonal=self.diagonal,
            switches=frozenset(name for name, value in switches.items() if value),
            max_pairs=as_count(self.max_pairs, "max_pairs", low=100),
            rtol=as_number(self.rtol, "rtol", high=1),
        )

    def _set_fitted_attributes(self, model: LinkModel) -> Self:
        embedding, columns = model.embedding, model.embedding.encoding.columns
        self.model_, self.notes_, self.threshold_ = model, model.notes, model.threshold
        self.settings_, self.bounds_ = model.settings, (model.lower, model.upper)
        self.components_, self.encoded_names_ = embedding.components(), embedding.component_names()
        self.term_weights_ = model.score.of_kind(ONE_NEW if self.memory else BOTH_NEW)
        self.missing_link_weights_ = model.score.of_kind(BOTH_KNOWN)
        self.feature_importances_, self.n_features_in_ = model.importances, len(columns.names)
        self.__dict__.pop("feature_names_in_", None)
        if columns.named:
            self.feature_names_in_ = np.array(columns.names, dtype=object)
        return self


def _by_either_name(X: Any, y: Any, features: Any, edges: Any) -> tuple[Any, Any]:
    """The features and the edges, whether they came under scikit-learn's names or under ours."""
    if X is not None and features is not None:
        raise InputError("pass X or features, not both")
    if y is not None and edges is not None:
        raise InputError("pass y or edges, not both")
    return features if X is None else X, edges if y is None else y


def _number_or_auto(value: Any, name: str) -> float | None:
    return None if isinstance(value, str) and value == "auto" else as_number(value, name)
