import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import graphmetric as gm
from graphmetric.estimator import validation


def same_class(labels):
    return None if labels is None else np.argwhere(np.triu(np.equal.outer(labels, labels), 1))


class GraphMetricLearner(gm.GraphMetricLearner):
    """scikit-learn's checks bring classes for `y`, and no pairs to predict."""

    def fit(self, X, y=None):
        return super().fit(X, same_class(y if y is None else np.asarray(y)))

    def score(self, X, y=None):
        return super().score(X, same_class(np.asarray(y)))

    @property
    def predict(self):
        raise AttributeError("predict")

    decision_function = predict


@pytest.fixture
def untuned(monkeypatch):
    """The checks fit some 150 times, and are about the interface."""
    monkeypatch.setattr(validation, "MIN_EDGES", np.inf)
    return GraphMetricLearner(rtol=0.5, max_pairs=100)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_own_checks(untuned):
    estimator_checks.check_estimator(untuned)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
    ],
)
def test_its_checks_of_names_and_output(check, untuned):
    check("GraphMetricLearner", untuned)


def test_cross_validation_scores_the_graph_among_the_test_nodes(quick, geometric):
    graph = geometric[0].subgraph(range(40))
    X, y = graph.features, gm.edges_by_node(graph.edges, 40)
    halves = graph.subgraph(range(20)), graph.subgraph(range(20, 40))
    expected = [quick.fit(train).score(test) for train, test in (halves[::-1], halves)]
    assert cross_val_score(quick, X, y, cv=2).tolist() == expected
    assert cross_validate(quick, X, y, cv=gm.NodeKFold(2))["test_score"].min() > 0.9


def test_pipeline_and_grid_search_split_by_node(quick, geometric):
    graph = geometric[0].subgraph(range(40))
    search = GridSearchCV(
        make_pipeline(StandardScaler(), quick.set_params(diagonal=True)),
        {"graphmetriclearner__diagonal": [True, False]},
        cv=gm.NodeKFold(2),
        error_score="raise",
    ).fit(graph.features, gm.edges_by_node(graph.edges, 40))
    assert search.best_params_ == {"graphmetriclearner__diagonal": False}
    assert search.best_score_ > 0.9


def test_a_clone_is_unfitted_and_refits_to_the_same_model(people_model, people):
    copy = clone(people_model)
    with pytest.raises(NotFittedError, match="call fit"):
        copy.transform(people[0])
    placed = copy.set_output(transform="pandas").fit_transform(X=people[0], y=people[1])
    assert placed.index.equals(people[0].index)
    np.testing.assert_array_equal(placed, people_model.transform(people[0]))


def test_pandas_output_changes_no_distance(people_model, people):
    expected = people_model.pair_distance(*people)
    with config_context(transform_output="pandas"):
        np.testing.assert_array_equal(people_model.pair_distance(*people), expected)


def test_the_arguments_have_two_names(people_model, people):
    X, y = people
    assert people_model.score(X=X, y=y) == people_model.score(features=X, edges=y)
    with pytest.raises(gm.InputError, match="pass y or edges, not both"):
        clone(people_model).fit(X, y, edges=y)
