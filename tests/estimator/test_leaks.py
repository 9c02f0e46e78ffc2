"""Nothing that is held out may reach the preprocessing, the sample of pairs or the tuning."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import sparse

import graphmetric as gm
from graphmetric.data.folds import stratified_folds
from graphmetric.data.pairs import all_pairs, pair_ranks
from graphmetric.estimator import evaluation, splits
from graphmetric.estimator.links import as_graph, bare_graph, edges_by_node, in_id_order
from graphmetric.estimator.splits import HeldOutNodes, HiddenEdges, NodeKFold
from graphmetric.estimator.validation import NodeFold, edge_folds


@given(st.integers(0, 1000), st.integers(6, 30), st.sampled_from([5, 1000]))
def test_each_pair_lies_on_one_side_of_a_split(seed, n, size):
    rng, pairs = np.random.default_rng(seed), all_pairs(n)
    graph = bare_graph(pairs[rng.random(len(pairs)) < 0.3], n)
    held = stratified_folds(graph.degrees, 5, rng) == 0
    holdout = HeldOutNodes.of(graph, held, size, rng)
    assume(holdout is not None)
    test, touching = holdout.test, held[pairs].any(axis=1)
    assert held[test.pairs].any(axis=1).all()
    assert len(set(pair_ranks(test.pairs))) == len(test.pairs)
    np.testing.assert_array_equal(test.linked, graph.linked(test.pairs))
    assert test.weights.sum() == pytest.approx(touching.sum())
    assert test.weights[test.linked].sum() == pytest.approx(graph.linked(pairs[touching]).sum())
    np.testing.assert_array_equal(
        holdout.training_nodes[holdout.training.edges], graph.edges[~held[graph.edges].any(axis=1)]
    )


@given(st.integers(0, 1000), st.integers(6, 40), st.sampled_from([30, 10**7]))
def test_hidden_edges_are_tested_against_every_non_edge_of_their_nodes(seed, n, budget):
    rng, pairs = np.random.default_rng(seed), all_pairs(n)
    graph = bare_graph(pairs[rng.random(len(pairs)) < 3 / n], n)
    hidden = rng.random(graph.n_edges) < 0.3
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(splits, "MAX_NEAR_PAIRS", budget)
        split = HiddenEdges.of(graph, hidden, n * n, rng)
    assume(split is not None)
    test, unseen = split.test, pairs[~split.training.linked(pairs)]
    np.testing.assert_array_equal(split.training.edges, graph.edges[~hidden])
    np.testing.assert_array_equal(test.linked, graph.linked(test.pairs))
    assert (test.weights == 1).all()
    sources = np.bincount(test.pairs.ravel(), minlength=n) == n - 1 - split.training.degrees
    assert sorted(pair_ranks(test.pairs)) == sorted(pair_ranks(unseen[sources[unseen].any(axis=1)]))


def test_a_sample_of_non_edges_stands_for_all_of_them():
    graph = bare_graph([(i, (i + step) % 400) for i in range(400) for step in (1, 2, 3)], 400)
    split = HiddenEdges.of(graph, np.arange(1200) % 10 == 0, 1000, np.random.default_rng(0))
    others = ~split.test.linked
    assert others.sum() < 3000
    assert split.test.weights[others].sum() == pytest.approx(graph.n_pairs - 1200, rel=0.1)


def test_an_edge_fold_learns_nothing_from_its_hidden_edges(documents, quick):
    nodes, graph = as_graph(*documents)
    options = quick._options()
    fold = next(edge_folds(nodes, graph, options.start, options, np.random.default_rng(0)))
    hidden = fold.test.pairs[fold.test.linked]
    assert not fold.profiles.term("known edge", hidden).any()
    assert fold.profiles.term("known edge", graph.edges).sum() == graph.n_edges - len(hidden)


def spoiled(nodes, graph, held):
    """The held-out nodes with other features and other edges."""
    numbers = sparse.diags_array(np.where(held, 1000.0, 1.0)) @ nodes.numbers
    text = {name: np.where(held, "unseen", cells) for name, cells in nodes.text.items()}
    pairs = all_pairs(graph.n_nodes)
    edges = pairs[graph.linked(pairs) != held[pairs].any(axis=1)]
    return replace(nodes, numbers=numbers, text=text), bare_graph(edges, graph.n_nodes)


@pytest.mark.parametrize("data", ["people", "documents"])
def test_a_fold_learns_nothing_from_its_held_out_nodes(data, request, quick):
    nodes, graph = as_graph(*request.getfixturevalue(data))
    held, options, learned = np.arange(len(nodes)) % 5 == 0, quick._options(), []
    for table, links in (nodes, graph), spoiled(nodes, graph, held):
        holdout = HeldOutNodes.of(links, held, 100, np.random.default_rng(0))
        fold = NodeFold(table, holdout, options, seed=0)
        embedding = fold.embedding(options.start)
        learned.append(embedding.components().tolist())
        learned.append([embedding.hub_weights.tolist(), embedding.memory.values.tolist()])
    assert learned[:2] == learned[2:]


def test_the_reported_model_learns_nothing_from_its_test_nodes(
    people, quick, monkeypatch, tmp_path
):
    nodes, graph = in_id_order(*as_graph(*people))
    folds, copies = np.arange(len(nodes)) % 5, []
    monkeypatch.setattr(evaluation, "stratified_folds", lambda *_: folds)
    monkeypatch.setattr(evaluation, "clone", lambda learner: learner)
    for table, links in (nodes, graph), spoiled(nodes, graph, folds == 0):
        evaluation.held_out_report(quick, table, links)
        quick.save(tmp_path / "model")
        copies.append((tmp_path / "model").read_bytes())
    assert copies[0] == copies[1]


@pytest.mark.parametrize("test", [gm.held_out_report, gm.missing_links_report])
def test_a_report_names_its_pairs_by_the_rows_that_were_given(people, quick, test):
    pairs = test(quick, *people).test
    np.testing.assert_array_equal(as_graph(*people)[1].linked(pairs.pairs), pairs.linked)


def test_on_a_random_graph_the_report_claims_nothing(quick):
    rng, pairs = np.random.default_rng(0), all_pairs(200)
    features, edges = rng.standard_normal((200, 30)), pairs[rng.random(len(pairs)) < 0.05]
    report = evaluation.held_out_report(quick, features, edges)
    assert report.auc["learned"] == pytest.approx(0.5, abs=0.05)
    assert report.average_precision["learned"] == pytest.approx(report.density, abs=0.015)
    assert gm.missing_links_report(quick, features, edges).auc["learned"] == pytest.approx(
        0.5, abs=0.1
    )


def test_rows_of_edges_by_node_keep_only_their_own_edges(geometric):
    graph = geometric[0]
    targets, tested = edges_by_node(graph.edges, 70), []
    for train, test in NodeKFold(3).split(graph.features, targets):
        tested += test.tolist()
        _, links = as_graph(graph.features[train[::-1]], targets[train[::-1]])
        np.testing.assert_array_equal(links.edges, graph.subgraph(train[::-1]).edges)
    assert sorted(tested) == list(range(70))
