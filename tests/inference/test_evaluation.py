import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from graphmetric.data.graph import Graph
from graphmetric.errors import InputError
from graphmetric.inference.b_matching import b_matching
from graphmetric.inference.evaluation import hamming_loss, recall, structure_roc
from tests.inference.instances import squared_distances, symmetric


def test_each_unordered_pair_counts_once():
    true, predicted = [(0, 1), (2, 3), (1, 0), (4, 5)], [(1, 0), (3, 4)]
    assert recall(true, predicted) == 1 / 3
    assert hamming_loss(true, predicted) == 3
    assert recall(true, predicted, pairs=[(0, 1), (3, 2)]) == 1 / 2
    assert hamming_loss(true, predicted, pairs=[(0, 1), (4, 3)]) == 1


def test_labelled_edges_and_distances_are_matched_by_id():
    costs = pd.DataFrame(
        squared_distances([0, 10, 11, 21]), index=[4, 3, 2, 1], columns=[4, 3, 2, 1]
    )
    network, links = b_matching(costs, 1), [(4, 3), (4, 2)]
    graph = Graph(pd.DataFrame({"x": [0.5, 0.1, 0.3, 0.2]}, index=[2, 4, 1, 3]), nx.Graph(links))
    for true in (links, nx.Graph(links), graph):
        assert (recall(true, network), hamming_loss(true, network)) == (1 / 2, 2)
        by_label = structure_roc(true, network, costs.iloc[[1, 0, 3, 2], ::-1])
        assert by_label.auc == structure_roc([(0, 1), (0, 2)], network.edges, costs.to_numpy()).auc
    with pytest.raises(InputError, match="has node 'z', which the edges' ids lack"):
        recall(Graph([[0], [1]], [(0, 1)], ids=[4, "z"]), network)


def test_a_perfect_prediction_has_a_square_curve():
    costs = squared_distances([0, 10, 11, 21])
    curve = structure_roc([(0, 1), (2, 3)], b_matching(costs, 1), costs)
    assert curve.false_positive_rate.tolist() == [0, 0, 1]
    assert curve.true_positive_rate.tolist() == [0, 1, 1]
    assert structure_roc([(0, 1), (2, 3)], [], costs).auc == 0.75


@given(st.integers(0, 2**32), st.sampled_from([1e-300, 1.0, 1e4, 1e300]), st.integers(8, 36))
def test_the_area_is_that_of_the_blended_score_at_any_scale_and_order(seed, scale, n_scored):
    rng = np.random.default_rng(seed)
    pairs = rng.permutation(np.column_stack(np.triu_indices(9, 1)))
    true, predicted = rng.random((2, 36)) < 0.3
    true[:2] = True, False
    distances, order = symmetric(rng.integers(0, 4, (9, 9))), rng.permutation(9)
    scores = predicted + 0.1 * np.exp(-distances[pairs[:, 0], pairs[:, 1]])
    renamed = order.argsort()[pairs]
    curve = structure_roc(
        renamed[true],
        renamed[predicted],
        scale * distances[np.ix_(order, order)],
        pairs=None if n_scored == 36 else renamed[:n_scored],
    )
    assert curve.auc == pytest.approx(roc_auc_score(true[:n_scored], scores[:n_scored]))
    area = np.trapezoid(curve.true_positive_rate, curve.false_positive_rate)
    assert area == pytest.approx(curve.auc)


def test_undefined_scores_say_why():
    with pytest.raises(InputError, match="recall is undefined: no scored pair is a true edge"):
        recall([], [(0, 1)])
    with pytest.raises(InputError, match="no scored pair is a non-edge"):
        structure_roc([(0, 1)], [], np.ones((2, 2)))


def test_the_roc_curve_takes_scored_pairs_in_every_form_that_recall_takes():
    graph = Graph(pd.DataFrame({"x": [0.5, 1, 3, 7]}, list("dcba")), [("d", "c"), ("c", "a")])
    distances, rows = squared_distances(graph.features), [(0, 1), (0, 2), (1, 3), (0, 3)]
    ids = np.array(graph.ids)[rows]
    for pairs in rows, ids, graph.with_edges(rows), nx.Graph(ids.tolist()):
        assert structure_roc(graph, [], distances, pairs=pairs).auc == 3 / 4


def test_a_frame_of_distances_must_hold_every_node():
    graph = Graph(pd.DataFrame({"x": [0.5, 1, 3, 7]}, list("abcd")), [("a", "b")])
    distances = pd.DataFrame(1 - np.eye(3), list("bcd"), list("bcd"))
    with pytest.raises(InputError, match="distances has 0 values for node 'a'"):
        structure_roc(graph, [], distances)
