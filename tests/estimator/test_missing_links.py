import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import average_precision_score

import graphmetric as gm
from graphmetric.data.datasets import GRAPHS
from graphmetric.data.floats import dense
from graphmetric.data.pairs import all_pairs
from graphmetric.estimator import paths
from graphmetric.estimator.links import adjacency, bare_graph
from graphmetric.estimator.memory import Memory


@pytest.fixture(scope="module")
def ring():
    """A small world whose features are noise: the graph, nine tenths of it, and the other pairs."""
    rng, pairs = np.random.default_rng(0), all_pairs(300)
    graph = gm.Graph(rng.random((300, 2)), list(nx.watts_strogatz_graph(300, 8, 0.05, 0).edges))
    seen = gm.Graph(graph.features, graph.edges[rng.permutation(1200) >= 120])
    return graph, seen, pairs[~seen.linked(pairs)]


@pytest.fixture(scope="module")
def models(ring):
    return {
        memory: gm.GraphMetricLearner(margin=0.5, l2=1e-3, memory=memory).fit(ring[1])
        for memory in (True, False)
    }


@given(
    st.integers(0, 1000), st.integers(2, 15), st.sampled_from([5, 10**6]), st.sampled_from([0, 99])
)
def test_the_path_terms_are_the_products_that_they_claim_to_be(seed, n, block, share):
    rng, pairs = np.random.default_rng(seed), np.argwhere(np.ones((n, n)))
    graph = bare_graph(rng.integers(n, size=(2 * n, 2)), n)
    links, inverse = adjacency(graph).toarray(), np.diag(1 / np.maximum(graph.degrees, 1))
    expected = {
        "resource allocation": links @ inverse @ links,
        "neighbour overlap": np.sqrt(inverse) @ links @ links @ np.sqrt(inverse),
        "paths of three": links @ inverse @ links @ inverse @ links,
        "known edge": links,
    }
    order, positions = rng.permutation(n), np.zeros((n, 1))
    words = sparse.csr_array((n, 0))
    memory = Memory.of(np.zeros((n, 2), int), positions, words, graph)
    table = paths.Paths(memory, order, positions, words)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paths, "BLOCK_WORK", block)
        patch.setattr(paths, "DENSE_SHARE", share)
        for name, product in expected.items():
            roots = np.sqrt(product[np.ix_(order, order)])
            np.testing.assert_allclose(table.count(name).of_pairs(pairs), roots.ravel())
            np.testing.assert_allclose(dense(table.count(name).of_rows(np.arange(n))), roots)


def test_a_new_node_borrows_the_links_of_its_lookalikes():
    """Node 4 is new. It lies beside node 0, and has the word of node 2."""
    positions = np.array([[0.0], [10], [10], [10], [0]])
    words = sparse.csr_array(np.eye(4)[[0, 1, 2, 3, 2]])
    memory = Memory.of(
        np.zeros((4, 2), int), positions[:4], words[:4], bare_graph([(0, 1), (2, 3)], 4)
    )
    table = paths.Paths(memory, np.array([0, 1, 2, 3, -1]), positions, words)
    pairs = np.array([(4, 0), (4, 1), (2, 4), (3, 4)])
    for name, partner in zip(paths.NEW_NODE_PATHS, (1, 3, 2), strict=True):
        np.testing.assert_allclose(table.count(name).of_pairs(pairs), np.eye(4)[partner])


def test_the_baseline_is_the_index_of_networkx():
    network, pairs = nx.karate_club_graph(), all_pairs(34)
    np.testing.assert_allclose(
        paths.resource_allocation(adjacency(bare_graph(list(network.edges), 34)), pairs),
        [index for *_, index in nx.resource_allocation_index(network, pairs.tolist())],
    )


@pytest.mark.parametrize("memory", [True, False])
def test_useless_features_still_beat_resource_allocation(memory, models, ring):
    graph, seen, pairs = ring
    known = None if memory else seen.edges
    chances = models[memory].link_probability(seen, pairs, known_edges=known)
    baseline = paths.resource_allocation(adjacency(seen), pairs)
    ours, theirs = (average_precision_score(graph.linked(pairs), s) for s in (chances, baseline))
    assert ours > 1.2 * theirs
    assert chances.sum() == pytest.approx(120, rel=0.3)


def test_a_new_node_expects_as_many_links_as_a_known_node_has(models, ring):
    features = np.vstack([ring[1].features, np.random.default_rng(1).random((20, 2))])
    pairs = [(old, new) for old in range(300) for new in range(300, 320)]
    degree = models[True].link_probability(features, pairs).sum() / 20
    assert degree == pytest.approx(ring[1].degrees.mean(), rel=0.2)


def test_known_edges_that_are_remembered_change_no_score(models, ring):
    _, seen, pairs = ring
    np.testing.assert_allclose(
        models[True].decision_function(seen, pairs, known_edges=seen.edges[::2]),
        models[True].decision_function(seen, pairs),
    )


@pytest.mark.parametrize("memory", [True, False])
def test_a_few_edges_place_a_new_node_in_the_graph(memory, models, ring):
    features = np.vstack([ring[1].features, [0.5, 0.5]])
    known = np.vstack([ring[1].edges, [(300, old) for old in (98, 99, 101, 102, 103)]])
    best = models[memory].top_k(features, 2, nodes=[300], known_edges=known)
    assert set(best["target"]) <= {96, 97, 100, 104, 105}


def test_a_private_model_takes_nodes_with_no_known_edge_for_new(models, ring):
    features, model = np.vstack([ring[1].features, [0.5, 0.5]]), models[False]
    given_edges = model.top_k(features, nodes=[300], known_edges=ring[1].edges)
    assert given_edges.equals(model.top_k(features, nodes=[300]))


@pytest.mark.outside_data
def test_facebook():
    learner = gm.GraphMetricLearner(margin=0.5, l2=1e-3)
    precision = gm.missing_links_report(learner, GRAPHS["facebook-0"]()).average_precision
    assert precision["learned"] > precision["resource allocation"] > 0.2
