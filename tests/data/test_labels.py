"""Labels beat positions, and an input with two readings that differ is refused."""

import tracemalloc
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import graphmetric as gm
from graphmetric.data.links import weighted_pairs
from graphmetric.estimator.links import as_graph

G = gm.Graph
EXAMPLES = Path(__file__).parents[2] / "examples"
N, E = pd.read_csv(EXAMPLES / "nodes.csv", index_col="id"), pd.read_csv(EXAMPLES / "edges.csv")
ROWS = np.column_stack([N.index.get_indexer(E[end]) for end in E])
NUMBERED = N.reset_index(drop=True)
NETWORK, NUMBERED_NETWORK = nx.from_pandas_edgelist(E), nx.Graph(ROWS.tolist())
MATRIX = nx.to_numpy_array(NETWORK, nodelist=N.index)


def content(graph):
    """The edges as pairs of features, which no order of rows or columns changes."""
    rows = [frozenset(zip(graph.feature_names, row, strict=True)) for row in graph.features]
    return set(rows), {frozenset((rows[i], rows[j])) for i, j in graph.edges}


def as_the_learner_reads(features, edges):
    nodes, graph = as_graph(features, edges)
    return G(nodes.numbers, graph.edges, feature_names=nodes.names)


CLEAN = content(G(N.to_numpy(), ROWS, feature_names=list(N)))


@pytest.mark.parametrize(
    "graph",
    [
        lambda: G.from_networkx(NETWORK, N),
        lambda: G.from_adjacency(N, nx.to_pandas_adjacency(NETWORK)),
    ],
)
def test_labelled_inputs_give_the_examples_optimum(graph):
    assert gm.solve(gm.complete_erm(graph())).upper == pytest.approx(0.00643774, rel=1e-6)


@settings(max_examples=10, deadline=None)
@given(st.integers(0, 2**32), st.sampled_from([N.index, range(30), range(100, 130)]))
def test_no_order_of_rows_or_columns_changes_a_labelled_graph(seed, ids):
    rng, ids = np.random.default_rng(seed), np.array(ids)

    def shuffled(frame):
        return frame.sample(frac=1, random_state=rng).sample(frac=1, axis=1, random_state=rng)

    frame, pairs = shuffled(N.set_axis(ids)), rng.permutation(ids[ROWS])
    network = nx.Graph(pairs.tolist())
    matrix = shuffled(nx.to_pandas_adjacency(network))
    other = G(N.to_numpy(), ROWS, ids=ids.tolist()).subgraph(rng.permutation(30))
    for edges in network, matrix, matrix.rename(columns=str), other:
        assert content(G(frame, edges)) == content(as_the_learner_reads(frame, edges)) == CLEAN
    assert content(as_the_learner_reads(frame, pd.DataFrame(pairs))) == CLEAN
    assert content(G.from_adjacency(frame, matrix)) == CLEAN
    assert content(G(frame, ROWS, ids=ids.tolist(), feature_names=list(N))) == CLEAN
    assert content(graph := G.from_networkx(network, frame)) == CLEAN
    assert graph.ids == tuple(network)
    for node in network:
        network.nodes[node].update(frame.loc[node].sample(frac=1, random_state=rng))
    assert content(G.from_networkx(network)) == CLEAN
    assert content(as_the_learner_reads(network, None)) == CLEAN


@pytest.mark.parametrize(
    ("features", "edges"),
    [(N, E), (N, ROWS), (N, MATRIX), (NUMBERED, ROWS), (N.set_axis(range(1, 31)), ROWS + 1)],
)
def test_the_one_reading_that_fits_is_taken(features, edges):
    assert content(G(features, edges)) == content(as_the_learner_reads(features, edges)) == CLEAN


SORTED = NUMBERED.sort_values("age")
WITH_COLUMN = SORTED.rename_axis("runner").reset_index()


@pytest.mark.parametrize("read", [G, as_the_learner_reads])
@pytest.mark.parametrize(
    ("features", "edges", "message"),
    [
        (SORTED, MATRIX, "could follow the features' rows or the numbers in their index"),
        (SORTED, sparse.csr_array(MATRIX), "could follow the features' rows"),
        (SORTED, G(NUMBERED, ROWS), "the graph has no labels"),
        (SORTED.rename(index=str), ROWS, "could be row numbers or ids"),
        (WITH_COLUMN, ROWS, r"index or in their column 'runner'.*set_index\('runner'\)"),
        (WITH_COLUMN.rename(columns={"runner": "id"}), ROWS, "their column 'id'"),
        (WITH_COLUMN, MATRIX, "the numbers in their column 'runner'"),
        (WITH_COLUMN, NUMBERED_NETWORK, "their column 'runner'"),
        (N.reset_index(), E, r"are in the column 'id': pass features.set_index\('id'\)"),
        (N.to_numpy(), NUMBERED_NETWORK, "could follow that order or the nodes' numbers"),
        (N.to_numpy(), NETWORK, "the features have no ids"),
        (N.iloc[1:], NETWORK, "has node 'r01', which is not among the ids"),
        (N, nx.Graph([("r01", "r02", {"weight": 0})]), "has weight 0"),
        (N, nx.to_pandas_adjacency(NETWORK).rename(columns={"r01": "x"}).iloc[::-1], "row 'r01'"),
    ],
)
def test_what_fits_in_two_ways_or_in_none_is_refused(read, features, edges, message):
    with pytest.raises(gm.InputError, match=message):
        read(features, edges)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: G(SORTED, ROWS), "could be row numbers or ids in the features' index"),
        (lambda: gm.pair_distances(SORTED, np.eye(4), ROWS), "could be row numbers or ids"),
        (lambda: G.from_networkx(NUMBERED_NETWORK, N.to_numpy()), "could follow that order"),
        (lambda: G.from_networkx(nx.Graph((ROWS + 1).tolist()), NUMBERED), "could follow that"),
        (lambda: G.from_networkx(NETWORK, N.reset_index()), "are in the column 'id'"),
        (lambda: G.from_networkx(NETWORK.subgraph(N.index[1:]), N), "as isolated nodes, or take"),
        (lambda: G.from_networkx(nx.Graph([(0, 1, {"weight": -1})]), [[0], [1]]), "weight -1"),
        (lambda: as_graph(SORTED, gm.edges_by_node(ROWS, 30)), "features.sort_index"),
        (lambda: as_graph(SORTED[:15], gm.edges_by_node(ROWS, 30)[:15]), "features.sort_index"),
    ],
)
def test_other_ways_in_refuse_them_too(call, message):
    with pytest.raises(gm.InputError, match=message):
        call()


def test_a_column_of_ids_is_no_feature(caplog):
    frame = NUMBERED.assign(**{"id": range(30), "Unnamed: 0": range(30)})
    assert content(G(frame, ROWS)) == content(as_the_learner_reads(frame, ROWS)) == CLEAN
    assert "left out 'id', 'Unnamed: 0' as ids or row numbers" in caplog.text


def test_a_pipeline_may_not_lose_the_ids():
    def pipeline():
        return make_pipeline(StandardScaler(), gm.GraphMetricLearner(margin=0.5, l2=0.01))

    for frame, edges in (SORTED, ROWS), (N.sort_values("age"), G(N, E)), (N, E):
        with pytest.raises(gm.InputError, match=r'set_output\(transform="pandas"\)'):
            pipeline().fit(frame, edges)
    kept = pipeline().set_output(transform="pandas").fit(SORTED, ROWS).score(SORTED, ROWS)
    assert kept == pytest.approx(pipeline().fit(NUMBERED, ROWS).score(NUMBERED, ROWS), abs=0.01)


def test_networks_columns_are_matched_by_name():
    first, second = G(N, E).subgraph(range(15)), G(N, E).subgraph(range(15, 30))
    turned = G(N.iloc[:, ::-1], E).subgraph(range(15, 30))
    expected = gm.max_margin_matching([first, second]).features
    np.testing.assert_array_equal(gm.max_margin_matching([first, turned]).features, expected)
    with pytest.raises(gm.InputError, match="no column 'age' in network 2"):
        gm.max_margin_matching([first, G(N.rename(columns={"age": "years"}), E)])
    with pytest.raises(gm.InputError, match="by number or by position"):
        gm.max_margin_matching([G(N.to_numpy(), ROWS), G(N.set_axis([1, 0, 2, 3], axis=1), E)])


def test_a_labelled_metric_is_matched_by_name():
    metric = N.cov()
    expected = gm.pair_distances(N.to_numpy(), metric.to_numpy(), ROWS)
    np.testing.assert_allclose(gm.pair_distances(N, metric.iloc[::-1, [1, 0, 3, 2]], E), expected)


@pytest.mark.parametrize("kind", ["frame", "view", "map"])
def test_a_problem_owns_its_data(kind, tmp_path):
    source = (
        np.memmap(tmp_path / "x", float, "w+", shape=(3, 1)) if kind == "map" else np.ones((3, 1))
    )
    source[:, 0] = 0, 1, 3
    given = {"frame": pd.DataFrame(source, copy=False), "view": np.broadcast_to(source, (3, 1))}
    problem = gm.complete_erm(G(given.get(kind, source), [[0, 2]]))
    source[0] = 9
    assert problem.features[:, 0].tolist() == [0, 1, 3]


def test_wide_sparse_features_are_never_made_dense():
    words = sparse.eye_array(20_000, 50_000, format="csr")
    tracemalloc.start()
    graph = G(words, [[0, 1]]).subgraph(range(19_000))
    assert sparse.issparse(as_graph(graph, None)[0].numbers)
    with pytest.raises(gm.TooLargeError, match="50,000 feature columns are past the limit"):
        gm.complete_erm(graph)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


LARGE = np.array([[0], [300], [900]]) + 17 * 10**17


@pytest.mark.parametrize("read", [G, as_the_learner_reads])
@pytest.mark.parametrize(
    "features",
    [
        LARGE,
        [[int(row[0]), 0.5] for row in LARGE],
        [[int(row[0]) + 10**30] for row in LARGE],
        pd.DataFrame({"time": LARGE[:, 0], "x": 0.5}),
        pd.DataFrame({"time": LARGE[:, 0]}, dtype="Int64"),
        sparse.csr_array(LARGE),
    ],
)
def test_integers_that_floats_would_spoil_are_refused(read, features):
    with pytest.raises(gm.InputError, match=r"more digits than a float: subtract \d+300 from"):
        read(features, [[0, 2]])


def test_large_integers_that_lie_far_apart_are_taken():
    times = np.array([[1], [3 * 10**15], [9 * 10**15]]) + 17 * 10**17
    assert gm.solve(gm.complete_erm(G(times, [[0, 2]]))).upper == pytest.approx(13 / 27)


def test_the_precision_of_each_column_is_known():
    x = np.random.default_rng(0).normal(size=30)
    columns = [x, x.astype("f4"), x.astype("f2"), (x * 1e9).astype("f4"), np.round(x * 1e6), x > 0]
    precision = G(np.column_stack(columns), []).precision
    assert np.log2(precision).tolist() == [-52, -23, -10, -23, -52, -52]


def test_weights_are_read_from_networkx_and_sparse_matrices():
    ids, pairs, weights = weighted_pairs(nx.Graph([("b", "a", {"cost": -2})]), "cost")
    assert (ids, pairs.tolist(), weights.tolist()) == (["b", "a"], [[0, 1]], [-2])
    _, pairs, weights = weighted_pairs(
        sparse.coo_array(([0, 1, 2], ([0, 1, 1], [1, 2, 2])), (3, 3))
    )
    assert (pairs.tolist(), weights.tolist()) == ([[0, 1], [1, 2]], [0, 3])


def test_pairs_of_ids_mean_the_same_in_any_order_of_the_rows():
    clean, shuffled = G(N, E), G(N.sort_values("age"), E)
    rows = np.argwhere(np.tri(30, k=-1))[::3]
    named = pd.DataFrame(N.index.to_numpy()[rows])
    assert shuffled.linked(named).tolist() == clean.linked(rows).tolist()
    for build in (
        lambda graph, pairs: gm.incomplete_erm(graph, pairs=pairs),
        lambda graph, pairs: gm.max_margin_matching(graph, observed=pairs),
    ):
        objectives = [
            build(*given).objective(np.eye(4)) for given in [(clean, rows), (shuffled, named)]
        ]
        assert objectives[0] == pytest.approx(objectives[1])
    with pytest.raises(gm.InputError, match="row 0 of observed names node 'nobody'"):
        gm.augment(shuffled, observed=[("r01", "nobody")], b=12)


def test_a_subgraph_follows_ids_and_the_labels_of_a_mask():
    shuffled = G(N.sort_values("age"), pd.MultiIndex.from_frame(E))
    assert set(shuffled.subgraph(N.age > 40).ids) == set(N.index[N.age > 40])
    assert shuffled.subgraph(["r05", "r01"]).edges.tolist() == [[0, 1]]


def test_networks_answer_by_id_whatever_the_order_or_the_type_of_the_costs():
    degrees = pd.Series([1, 2, 3] * 10, N.index)
    learner = gm.GraphMetricLearner(margin=0.5, l2=0.01).fit(N, E)
    costs = pd.DataFrame(gm.distance_matrix(N), N.index, N.index).astype("Float64")
    for network in (
        learner.predict_network(N.sort_values("age"), degrees),
        gm.b_matching(costs.iloc[::-1], degrees),
    ):
        assert dict(nx.Graph(network.links).degree) == degrees.to_dict()
