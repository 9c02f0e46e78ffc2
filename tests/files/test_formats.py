"""GraphML, .npy and .npz."""

from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from graphmetric import InputError, read_graph
from graphmetric.files.options import ReadOptions

pytestmark = pytest.mark.usefixtures("save")

X = np.array([[1.5, 2], [-3, 4.25], [0, 1000], [7, 8]])
EDGES = [[0, 1], [1, 2], [0, 3]]
A = nx.to_numpy_array(nx.Graph(EDGES))


def network(kind=nx.Graph, **edge_data):
    graph = kind()
    # Whole and fractional values make networkx declare each attribute twice.
    rows = [(1.5, 2), (-3, 4.25), (0, 1000), (7, 8)]
    graph.add_nodes_from((f"0{k}", {"x": x, "y": y}) for k, (x, y) in enumerate(rows))
    graph.add_edges_from(((f"0{i}", f"0{j}") for i, j in EDGES), **edge_data)
    return "\n".join(nx.generate_graphml(graph))


def test_graphml_holds_a_whole_graph(save):
    graph = read_graph(save("g.graphml", network()))
    assert (graph.ids, graph.feature_names) == (("00", "01", "02", "03"), ("x", "y"))
    assert (graph.features.tolist(), graph.edges.tolist()) == (X.tolist(), EDGES)


def test_graphml_defaults_fill_missing_values(save):
    text = """<graphml><key id="k" for="node" attr.name="x"><default>4</default></key><graph>
        <node id="a"/><node id="b"><data key="k">5</data></node></graph></graphml>"""
    assert read_graph(save("g.graphml", text)).features.tolist() == [[4], [5]]


@pytest.mark.parametrize(
    ("text", "message", "remedy"),
    [
        (network(nx.DiGraph), "edge 1: the edge is directed", {"symmetrize": True}),
        (network(weight=2), "column 'weight': '2' may be a weight", {"ignore_edge_data": True}),
        (network().replace('target="03"', 'target="9"'), "edge 2: unknown node id '9'", None),
        (network().replace('id="03"', 'id="00"'), "node 4: node id '00' is repeated", None),
        (network()[:-20], "cannot read g.graphml as GraphML", None),
        ("<html/>", "must hold one GraphML graph", None),
    ],
    ids=["directed", "weighted", "unknown", "repeated", "cut short", "other xml"],
)
def test_graphml_is_never_misread(save, text, message, remedy):
    with pytest.raises(InputError, match=message):
        read_graph(save("g.graphml", text))
    if remedy:
        assert read_graph("g.graphml", options=ReadOptions(**remedy)).edges.tolist() == EDGES


@pytest.mark.parametrize("edges", [EDGES, np.transpose(EDGES), A, A.astype(bool), np.triu(A)])
def test_npy_holds_pairs_or_a_matrix(edges):
    np.save("x.npy", X)
    np.save("e.npy", edges)
    assert read_graph("x.npy", "e.npy").edges.tolist() == EDGES


def test_npy_features_stay_in_their_file():
    np.save("x.npy", X)
    np.save("e.npy", EDGES)
    graph = read_graph("x.npy", "e.npy")
    with open("x.npy", "r+b") as file:
        file.seek(-8, 2)
        file.write(np.float64(99).tobytes())
    assert graph.features[3, 1] == 99


def test_npz_holds_a_whole_graph_with_its_names():
    np.savez("g.npz", features=X, edges=EDGES, ids=list("abcd"), feature_names=["p", "q"])
    graph = read_graph("g.npz", columns=["q"])
    assert (graph.ids, graph.edges.tolist()) == (tuple("abcd"), EDGES)
    assert graph.features.tolist() == X[:, 1:].tolist()


def test_an_edge_index_of_two_edges_is_read_by_columns():
    np.savez("g.npz", x=X, edge_index=[[0, 1], [2, 3]])
    assert read_graph("g.npz").edges.tolist() == [[0, 2], [1, 3]]


def test_sparse_matrices_are_read():
    sparse.save_npz("x.npz", sparse.csr_array(X))
    sparse.save_npz("a.npz", sparse.coo_array(A))
    graph = read_graph("x.npz", "a.npz")
    assert (graph.features.tolist(), graph.edges.tolist()) == (X.tolist(), EDGES)


def test_numbers_in_an_array_are_ids_or_rows_but_never_a_guess(save):
    nodes = save("n.csv", "id,x\n1,5\n2,6\n3,8\n")
    for pairs, edges in [([[1, 3]], [[0, 2]]), ([[0, 2]], [[0, 2]]), ([["1", "2"]], [[0, 1]])]:
        np.save("e.npy", pairs)
        assert read_graph(nodes, "e.npy").edges.tolist() == edges
    np.save("e.npy", [[1, 2]])
    with pytest.raises(InputError, match="could be node ids or rows"):
        read_graph(nodes, "e.npy")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"features": X}, "no array named 'edges'.*it has 'features'"),
        (
            {"X": np.where(X == 7, np.nan, X), "A": A},
            "g.npz: column 'x0' holds nan for node 3",
        ),
        ({"X": X * 1j, "A": A}, "real numbers"),
        ({"X": X, "edges": [[0, 1, 5]]}, r"pairs of shape \(m, 2\).*got shape \(1, 3\)"),
        ({"X": X, "edges": [[0, 4]]}, "names node 4"),
        ({"X": X, "edges": EDGES, "weights": [1, 2, 3]}, "holds edge weights"),
        ({"X": X, "A": A, "ids": list("abca")}, "in ids, 'a' is repeated"),
        (
            {"X": X, "adj_data": [1], "adj_indices": [99], "adj_indptr": [0, 1, 1, 1, 1]}
            | {"adj_shape": [4, 4]},
            "cannot read g.npz.*indices",
        ),
    ],
)
def test_a_faulty_npz_is_refused(arrays, message):
    np.savez("g.npz", **arrays)
    with pytest.raises(InputError, match=message):
        read_graph("g.npz")


class LeavesATrace:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


@pytest.mark.parametrize(("name", "write"), [("x.npy", np.save), ("x.npz", np.savez)])
def test_a_pickle_is_never_loaded(name, write):
    write(name, np.array([[LeavesATrace()]], dtype=object))
    with pytest.raises(InputError, match=f"cannot read {name}"):
        read_graph(name, name)
    assert not Path("unpickled").exists()


@pytest.mark.parametrize(("name", "write"), [("x.npy", np.save), ("x.npz", np.savez)])
@pytest.mark.parametrize("kept", [0, 20, 150])
def test_a_file_cut_short_is_named(save, name, write, kept):
    write(name, X)
    with pytest.raises(InputError, match=f"cannot read {name}"):
        read_graph(save(name, Path(name).read_bytes()[:kept]), name)
