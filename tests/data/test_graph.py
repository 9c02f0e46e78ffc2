import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import graphmetric as gm
from graphmetric.data.pairs import all_pairs, pair_ranks, pairs_from_ranks

POINTS = [[0.0], [1.0], [3.0], [7.0]]


def test_repeated_and_reversed_edges_count_once_and_loops_are_counted():
    graph = gm.Graph(POINTS, [[1, 0], [0, 1], [0, 1], [2, 2], [2, 0]])
    assert graph.edges.tolist() == [[0, 1], [0, 2]]
    assert graph.self_loops == 1
    assert graph.degrees.tolist() == [2, 1, 1, 0]
    assert graph.linked([[1, 0], [1, 2], [2, 2]]).tolist() == [True, False, False]


def test_every_source_gives_the_same_graph():
    adjacency = np.zeros((4, 4))
    adjacency[1, 0] = adjacency[0, 2] = adjacency[2, 0] = 1
    network = nx.Graph()
    network.add_nodes_from((name, {"x": row}) for name, row in zip("abcd", POINTS, strict=True))
    network.add_edges_from(["ab", "ca"])
    for graph in [
        gm.Graph(sparse.csr_array(POINTS), sparse.csr_array(adjacency)),
        gm.Graph.from_adjacency(POINTS, adjacency),
        gm.Graph.from_networkx(network),
        gm.Graph.from_networkx(gm.Graph.from_networkx(network, POINTS).to_networkx()),
    ]:
        assert graph.edges.tolist() == [[0, 1], [0, 2]]
        assert graph.features.tolist() == POINTS
    assert graph.ids == tuple("abcd")


def test_a_graph_does_not_change_with_its_input():
    features = np.array(POINTS)
    graph = gm.Graph(features, [])
    features[0] = 9
    assert graph.features[0] == 0
    with pytest.raises(ValueError, match="read-only"):
        graph.features[0] = 9


def test_memory_mapped_features_are_not_copied(tmp_path):
    np.save(tmp_path / "x.npy", POINTS)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    assert np.shares_memory(gm.Graph(mapped, []).features, mapped)


def test_a_subgraph_keeps_ids_and_inner_edges():
    graph = gm.Graph(POINTS, [[0, 1], [1, 3]], ids="abcd").subgraph([3, 2, 1])
    assert (graph.ids, graph.edges.tolist()) == (("d", "c", "b"), [[0, 2]])


@pytest.mark.parametrize(
    ("features", "edges", "message"),
    [
        ([[0, 1], [2, np.nan]], [], "column 'x1' holds nan for node 1"),
        ([[np.inf], [0]], [], "column 'x0' holds inf for node 0"),
        ([[0, "red"], [1, "blue"]], [], "column 'x1' is not numeric: row 0 holds 'red'"),
        ([[0], [1, 2]], [], "differ in length"),
        ([0, 1], [], r"shape \(nodes, columns\)"),
        ([[0]], [], "at least two nodes; got 1"),
        (POINTS, [[0, 1], [0, 4]], "row 1 of edges names node 4"),
        (POINTS, [[0, -1]], "names node -1"),
        (POINTS, [[0, 1.5]], "names node 1.5"),
        (POINTS, [[0, 1, 2]], r"shape \(m, 2\)"),
        (POINTS, sparse.csr_array(np.eye(4) * 0.5), "edges have no weights"),
        (sparse.csr_array((10**6, 10**4)), [], r"shape \(1000000, 10000\) exceed"),
    ],
)
def test_bad_input_names_the_cause(features, edges, message):
    with pytest.raises(gm.GraphMetricError, match=message):
        gm.Graph(features, edges)


def test_repeated_ids_and_directed_graphs_are_refused():
    with pytest.raises(gm.InputError, match="'a' is repeated"):
        gm.Graph(POINTS, [], ids="abca")
    with pytest.raises(gm.InputError, match="directed"):
        gm.Graph.from_networkx(nx.DiGraph([(0, 1)]), [[0], [1]])


@given(st.integers(1, 2 * 10**9), st.sampled_from([0, 1, -1]))
def test_ranks_survive_the_square_root_at_the_ends_of_a_row(high, place):
    pair = np.array([[place % high, high]])
    assert pairs_from_ranks(pair_ranks(pair)).tolist() == pair.tolist()


def test_all_pairs_are_in_rank_order():
    assert all_pairs(4).tolist() == [[0, 1], [0, 2], [1, 2], [0, 3], [1, 3], [2, 3]]
