import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.metrics import f1_score, roc_auc_score

import graphmetric as gm
from graphmetric.data.datasets import load_cora
from graphmetric.data.pairs import all_pairs
from graphmetric.estimator.evaluation import held_out_report

FEW = np.arange(12.0).reshape(6, 2) ** 2
PATH = [(0, 1), (1, 2), (2, 3)]


def test_defaults_recover_a_scrambled_geometric_graph(fitted, geometric):
    test, pairs = geometric[1], all_pairs(60)
    assert fitted.score(test) > 0.995
    assert fitted.score(gm.synthetic_graph(70, 3, seed=1)) == fitted.score(geometric[0])
    assert f1_score(test.linked(pairs), fitted.predict(test.features, pairs)) > 0.93
    expected = fitted.link_probability(test.features, pairs).sum()
    assert expected == pytest.approx(test.n_edges, rel=0.1)


def test_the_chosen_settings_beat_those_that_the_search_began_with(fitted):
    assert fitted.trials_["l2"].iloc[-1] == fitted.settings_.l2 == fitted.solution_.problem.l2
    assert fitted.trials_["loss"].iloc[-1] < fitted.trials_["loss"].iloc[0]


def test_the_final_program_gives_the_metric_and_its_bounds_verify(fitted, geometric, tmp_path):
    solution, pairs = fitted.solution_, all_pairs(70)
    np.testing.assert_allclose(
        fitted.pair_distance(geometric[0].features, pairs) ** 2,
        gm.pair_distances(solution.problem.features, solution.metric, pairs),
        rtol=1e-6,
    )
    gm.write_certificate(pickle.loads(pickle.dumps(fitted)).solution_, tmp_path / "proof.gmc")
    assert gm.verify(tmp_path / "proof.gmc", rtol=fitted.rtol).certified
    assert fitted.bounds_ == (solution.lower, solution.upper)


def test_the_matrix_is_in_the_units_of_plain_measurements(fitted, geometric):
    features, pairs = geometric[1].features, all_pairs(60)
    np.testing.assert_array_equal(fitted.encode(features), features)
    np.testing.assert_allclose(
        gm.pair_distances(features, fitted.get_mahalanobis_matrix(), pairs),
        fitted.pair_distance(features, pairs) ** 2,
        rtol=1e-6,
    )


def test_units_and_offsets_do_not_matter(quick, geometric):
    graph, pairs = geometric[0], all_pairs(70)
    plain = quick.fit(graph).decision_function(graph, pairs)
    features = graph.features * [1e-9, 1, 1e9] + [0, 1e3, 0]
    scaled = quick.fit(features, graph.edges).decision_function(features, pairs)
    np.testing.assert_allclose(scaled, plain, rtol=1e-2, atol=0.1)


def test_wide_sparse_text_beats_the_euclidean_distance(documents_model, documents):
    auc = held_out_report(documents_model, *documents).auc
    assert auc["learned"] > max(0.83, auc["Euclidean"])
    assert documents_model.encode(documents[0]).shape == (120, 8)
    assert documents_model.feature_importances_[:80].sum() > 0.6  # by chance, 0.27
    assert "reduced 300 columns to 8 coordinates" in documents_model.notes_


def test_sparse_and_dense_copies_score_alike(documents_model, documents):
    words, edges = documents
    expected = documents_model.decision_function(words, edges)
    for copy in words.toarray(), sparse.coo_matrix(words), pd.DataFrame(words.toarray()):
        np.testing.assert_allclose(documents_model.decision_function(copy, edges), expected)


def test_a_measurement_beside_many_tags_keeps_its_own_axis(quick, documents):
    frame = pd.DataFrame(documents[0].toarray() > 0).add_prefix("tag")
    frame["year"] = np.random.default_rng(0).integers(1950, 2020, 120)
    assert quick.fit(frame, documents[1]).encoded_names_[:2] == ["year", "topic0"]


def test_thresholds_model_hubs_among_new_nodes(quick):
    rng = np.random.default_rng(0)
    features = rng.standard_normal((140, 2))
    odds = np.add.outer(features[:, 0], features[:, 0]) * 1.5 - 2
    graph = gm.Graph(features, np.argwhere(np.triu(rng.logistic(size=odds.shape) < odds, 1)))
    train, test = graph.subgraph(range(80)), graph.subgraph(range(80, 140))
    assert quick.fit(train).score(test) > 0.85
    assert quick.set_params(hubs=False).fit(train).score(test) < 0.7


def test_memory_finds_hubs_that_the_features_hide(quick):
    rng = np.random.default_rng(0)
    features = rng.standard_normal((100, 2))
    graph = gm.Graph(features, [(hub, n) for hub in range(5) for n in range(5, 100) if n % 7])
    pairs = np.array([(old, new) for old in range(80) for new in range(80, 100)])

    def auc(learner):
        scores = learner.fit(graph.subgraph(range(80))).decision_function(features, pairs)
        return roc_auc_score(graph.linked(pairs), scores)

    assert auc(quick) > 0.98
    assert auc(quick.set_params(memory=False)) < 0.9
    assert len(quick.model_.embedding.memory.keys) == 0


def test_whole_numbers_become_categories_if_that_predicts_better(quick):
    office = np.random.default_rng(0).integers(5, size=60)
    side = office % 2
    quick.fit(pd.DataFrame({"office": office}), np.argwhere(np.equal.outer(side, side)))
    assert "office=4" in quick.encoded_names_
    new = pd.DataFrame({"office": [0, 4, 1]})
    assert quick.predict(new, [(0, 1), (0, 2)]).tolist() == [True, False]


def test_with_every_part_off_the_score_is_the_distance(quick, geometric):
    graph, pairs = geometric[0], all_pairs(70)
    quick.set_params(hubs=False, memory=False, euclidean=False, diagonal=True).fit(graph)
    scores, distances = quick.decision_function(graph, pairs), quick.pair_distance(graph, pairs)
    assert np.corrcoef(scores, distances**2)[0, 1] == pytest.approx(-1)
    metric = quick.get_mahalanobis_matrix()
    np.testing.assert_allclose(metric, np.diag(np.diag(metric)), atol=1e-9 * metric.max())


def test_text_and_gaps_are_encoded_and_reported(people_model, people):
    assert people_model.score(*people) > 0.99
    assert people_model.top_features(2).index.tolist() == ["team", "age"]
    assert people_model.feature_names_in_.tolist() == ["age", "team", "$noise$"]
    assert people_model.node_ids_.equals(people[0].index)
    assert people_model.notes_ == [
        "encoded column 'team' as 3 indicators: '01', 'blue', 'red'",
        "filled 2 empty cells of '$noise$' with the training nodes' median",
    ]


def test_spellings_that_several_nodes_share_stay_apart(quick):
    quick.fit(pd.DataFrame({"grade": list("AAaabb")}), [(0, 1), (4, 5)])
    assert "in column 'grade', 'A', 'a' are different categories" in quick.notes_
    assert quick.encode(pd.DataFrame({"grade": ["a", "B"]})).tolist() == [[0, 1, 0], [0, 0, 1]]


def test_only_the_skewed_column_whose_logarithm_predicts_better_is_transformed(quick):
    rng = np.random.default_rng(0)
    income, wait = rng.lognormal(10, 2, 90), rng.exponential(size=90) ** 1.5
    near = abs(np.subtract.outer(np.log(income), np.log(income))) + abs(
        np.subtract.outer(wait, wait)
    )
    frame, edges = pd.DataFrame({"income": income, "wait": wait}), np.argwhere(near < 1.5)
    quick.fit(frame, edges)
    assert quick.notes_ == ["took the logarithm, which predicts better, of 'income'"]
    assert quick.encoded_names_[0].startswith("asinh(income / ")
    assert np.isfinite(quick.transform(frame.assign(income=[0, -5, 1e40] * 30))).all()
    assert quick.trials_["auc"].iloc[-1] > quick.trials_["auc"].iloc[0] + 0.02


def test_neither_the_order_of_rows_nor_that_of_columns_matters(people_model, people):
    frame, edges = people
    np.testing.assert_allclose(
        people_model.decision_function(frame.iloc[::-1, ::-1].assign(other="x"), edges[:, ::-1]),
        people_model.decision_function(frame, edges),
    )


def test_every_form_of_a_graph_gives_the_same_model(quick):
    features, pairs = FEW[:, ::-1] % 7, all_pairs(6)
    expected = quick.fit(features, PATH).decision_function(features, pairs)
    ids = np.array([50, 3, 2, 1, 0, 40])
    frame = pd.DataFrame(features, ids)
    network = nx.Graph()
    network.add_nodes_from((name, {"x": row}) for name, row in zip(ids, features, strict=True))
    network.add_edges_from(ids[PATH])
    matrix = nx.to_numpy_array(network)
    for arguments, asked in [
        ((features.tolist(), matrix), pairs),
        ((sparse.csr_matrix(features), sparse.coo_array(matrix)), pairs),
        ((gm.Graph(features, PATH, ids=ids.tolist()),), pairs),
        ((frame, pd.DataFrame(ids[PATH])), ids[pairs]),
        ((frame, nx.to_pandas_adjacency(network).iloc[::-1]), ids[pairs]),
        ((frame, network), ids[pairs]),
        ((network,), ids[pairs]),
        ((frame.set_axis(list("abcdef")), PATH), np.array(list("abcdef"))[pairs]),
    ]:
        scores = quick.fit(*arguments).decision_function(arguments[0], asked)
        np.testing.assert_allclose(scores, expected, atol=1e-6)


@given(st.data(), st.integers(3, 11), st.integers(1, 3))
def test_any_tiny_graph_fits_or_says_why_not(data, n, q):
    features = data.draw(arrays(float, (n, q), elements=st.sampled_from([0, 1, 2.5, -3, np.nan])))
    pairs = all_pairs(n)
    edges = pairs[data.draw(arrays(bool, len(pairs), fill=st.nothing()))]
    learner = gm.GraphMetricLearner(margin=0.5, l2=0.01)
    if len(edges) in (0, len(pairs)) or len(pd.DataFrame(features).drop_duplicates()) == 1:
        with pytest.raises(gm.InputError, match=r"nothing to learn|same features"):
            learner.fit(features, edges)
    else:
        assert np.isfinite(learner.fit(features, edges).decision_function(features, pairs)).all()
        assert learner.bounds_[0] <= learner.bounds_[1]


@pytest.mark.parametrize(
    ("features", "edges", "message"),
    [
        (FEW, None, "edges are missing"),
        (FEW, [], "has no edges"),
        (FEW, all_pairs(6), "every pair of nodes is linked"),
        (FEW, [(0, 6)], "names node 6, but the nodes are 0 to 5"),
        (FEW, [(0, 1.5)], "names node 1.5"),
        (FEW, [(0, 1, 2.0)], "no weight or label"),
        (FEW, np.array([(0, 1, 2.0)]), "no weight or label"),
        (FEW, np.full((6, 6), 2.0), "edges have no weights"),
        (FEW, nx.DiGraph(PATH), "directed"),
        (FEW, nx.Graph([(0, 1, {"weight": 0})]), r"edge \(0, 1\) has weight 0"),
        (FEW[:4], sparse.csr_array((4, 6)), "pass edges_by_node"),
        (FEW * 0, PATH, "same features"),
        (FEW[:, 0], PATH, r"shape \(nodes, columns\)"),
        (np.where(FEW == 9, np.inf, FEW), PATH, "column 'x1' holds inf for node 1"),
        (FEW * 1j, PATH, "complex values"),
        (pd.DataFrame(FEW, index=range(1, 7)), PATH, "node 0, which is not among the ids"),
        (pd.DataFrame(FEW, index=list("abcdea")), PATH, "node id 'a' is repeated"),
        (pd.DataFrame({"day": pd.date_range("2020", periods=6)}), PATH, "'day' holds datetime"),
        (nx.path_graph(4), None, "no attributes"),
    ],
)
def test_a_bad_graph_is_refused(features, edges, message):
    with pytest.raises(gm.InputError, match=message):
        gm.GraphMetricLearner().fit(features, edges)


@pytest.mark.parametrize(
    "bad", [{"l2": -1}, {"margin": "wide"}, {"n_components": 0}, {"hubs": "no"}, {"max_pairs": 5}]
)
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(gm.InputError, match=f"{next(iter(bad))} must be"):
        gm.GraphMetricLearner(**bad).fit(FEW, PATH)


def test_weights_are_not_dropped_in_silence(caplog):
    gm.GraphMetricLearner().fit(FEW, nx.Graph([(0, 1, {"weight": 3})]))
    assert "weights are not read" in caplog.text


def test_columns_that_do_not_match_are_named(people_model, people, fitted):
    with pytest.raises(gm.InputError, match="no column 'team'"):
        people_model.transform(people[0].drop(columns="team"))
    with pytest.raises(gm.InputError, match="'age' held numbers at fitting, but node '007' has"):
        people_model.transform(people[0].assign(age="old"))
    with pytest.raises(gm.InputError, match="needs 3 columns; got 2"):
        fitted.transform(FEW)


@pytest.mark.outside_data
def test_cora():
    auc = held_out_report(gm.GraphMetricLearner(margin=0.5, l2=0.01), load_cora()).auc
    assert auc["learned"] > 0.9 > 0.85 > auc["Euclidean"]
