import pytest

from graphmetric import InputError
from graphmetric.files.pairs_and_triplets import read_pairs

NUMBERED = "id,x\n0,5\n1,6\n2,8\n3,9\n"
MATRIX = "0,1,0,0\n1,0,1,0\n0,1,0,0\n0,0,0,0\n"
EDGES = [[0, 1], [1, 2]]

SAME = {
    "no header": "a,b\nb,c\n",
    "from and to": "From;To\na;b\nb;c\n",
    "usual pair of names": "node_1,node_2\na,b\nb,c\n",
    "names unlike any id": "Runner,Friend\na,b\nb,c\n",
    "whitespace and comments": "# Nodes: 4, Edges: 2\n%x\n a  b # old, friends\n\n#c d\nb\tc\n",
    "title": "Who runs with whom\n\nsource,target\na,b\nb,c\n",
    "repeated, reversed, loop": "source,target\na,b\nb,a\nc,b\na,b\nd,d\n",
    "aligned with tabs": "a \tb\nb\t\tc\nb c\n",
    "networkx": "a b {}\nb c {}\n",
    "gephi": "Id,Source,Target,Type,Weight\n0,a,b,Undirected,1\n1,b,c,Undirected,1\n",
    "pandas' row numbers": ",0,1\n0,a,b\n1,b,c\n",
    "matrix": MATRIX,
    "one triangle": "0 1 0 0\n0 0 1 0\n0 0 0 0\n0 0 0 0\n",
    "matrix with a header": "d,c,b,a\n0,0,0,0\n0,0,1,0\n0,1,0,1\n0,0,1,0\n",
    "labelled matrix": ",d,c,b,a\na,0,0,1,0\nb,0,1,0,1\nc,0,0,1,0\nd,0,0,0,0\n",
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_edges_as_people_save_them_give_the_clean_result(read, text):
    graph = read(edges=text)
    assert (graph.edges.tolist(), graph.n_nodes) == (EDGES, 4)


def test_a_short_list_that_happens_to_be_square_is_no_matrix(read):
    text = "Id,Source,Target,Weight\n0,0,1,1\n1,1,2,1\n2,2,3,1\n3,0,3,1\n"
    assert read(NUMBERED, text).n_edges == 4


@pytest.mark.parametrize("text", ["0 1\n1 2\n", "u,v\n0,1\n1,2\n", "id1 id2\n0 1\n1 2\n", MATRIX])
def test_numbers_as_ids_are_told_from_headers_and_matrices(read, text):
    assert read(NUMBERED, text).edges.tolist() == EDGES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source,target\na,b\n\nb,z\n", "e.csv, line 4: unknown node id 'z'"),
        ("a,z\nb,c\n", "line 1: unknown node id 'z'"),
        ("8,9\nb,c\n", "line 1: unknown node id '8'; if the node table has no id column"),
        ("A,B\nb,c\n", "line 1: 'A', 'B' could be a header or data"),
        ("z,y\nb,z\n", "line 1: unknown node id 'z'"),
        ("b,c\nA,b\n", "unknown node id 'A'; ids must match as typed, and there is a node 'a'"),
        ("a,b\nb,\nc,d\n", "line 2, column 2: a node id is missing"),
        ("a\nb c\nc d\n", "line 1: 'a' does not fill the 2 columns"),
        ("a c\na\tb\nb\tc\n", "line 1: 'a c' does not fill the 2 columns"),
        ("a\nb\n", "a pair needs two ids"),
        ("", "e.csv is empty"),
        (
            "source,target,w\na,b,1\nb,c,0.5\n",
            "line 3, column 'w': '0.5' may be a weight or a label",
        ),
        ("a,b,1\nb,c,\nc,d,1\n", "line 2, column 3: '' may be a weight"),
        ("a b 0\nb c 0\n", "line 1, column 3: '0' may be a weight"),
        ("Source,Target,Type\na,b,Directed\n", "line 2: the edge is directed; pass --symmetrize"),
        (MATRIX.replace("1", "2"), "the entry from 'a' to 'b' is 2, but edges have no weights"),
        (MATRIX.replace("0,0,0,0", "1,0,0,0"), "from 'd' to 'a' has no mirror"),
        (MATRIX.replace("0,0,0,0", "NA,0,0,0"), "from 'd' to 'a' is missing"),
        ("0,0,0,0,0,1\n" * 6, "looks like an adjacency matrix with 6 rows.*must be 4 × 4"),
    ],
)
def test_faulty_or_ambiguous_edges_are_refused_with_their_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(edges=text)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("zed,yan\na,b\nb,c\n", {"edges_header": True}),
        ("a b 0.5\nb c 7\n", {"ignore_edge_data": True}),
        ("u,v,y\na,b,1\nb,c,1\nc,d,0\na,d,-1\n", {"edge_label": "y"}),
        ("when,p,q\n1,a,b\n2,b,c\n", {"edge_columns": ["p", "q"], "ignore_edge_data": True}),
        ("1 a b\n1 b c\n0 c d\n", {"edge_columns": ["2", "3"], "edge_label": "1"}),
        ("0,1,0,0\n0,0,0,0\n0,1,0,0\n0,0,0,0\n", {"symmetrize": True}),
        (MATRIX.replace("1", "0.3"), {"ignore_edge_data": True}),
    ],
)
def test_an_option_settles_what_the_file_does_not_say(read, text, options):
    assert read(edges=text, **options).edges.tolist() == EDGES


@pytest.mark.parametrize(
    ("text", "message"),
    [("a,b,1\nb,c,2\n", "line 2.*must be 1, 0 or -1"), ("a,b,1\nb,a,0\n", "line 2.*another row")],
)
def test_labels_must_be_binary_and_agree(read, text, message):
    with pytest.raises(InputError, match=message):
        read(edges=text, edge_label="3")


def test_nodes_named_like_a_header_leave_the_choice_to_the_user(read):
    nodes, edges = "id,x\nsource,1\ntarget,2\n", "source,target\n"
    with pytest.raises(InputError, match="--edges-header or --no-edges-header"):
        read(nodes, edges)
    assert [read(nodes, edges, edges_header=is_so).n_edges for is_so in (True, False)] == [0, 1]


def test_what_is_dropped_or_merged_is_counted(read, caplog):
    read(edges="# Directed graph\nb c\nc b\nb c\nd d\n")
    assert caplog.messages == [
        "e.csv: merged 2 repeated or reversed edges; direction is not read",
        "e.csv: dropped 1 self-loop",
    ]


def test_ids_stay_distinct_and_as_typed(read):
    ids = ["007", "7", "7.0", "NA", "c#1", "#tag", "a b", "Zoë", "null", "TRUE"]
    nodes = "id,x\n" + "".join(f"{name},{k}\n" for k, name in enumerate(ids))
    edges = "".join(f"{ids[k]},{ids[k + 1]}\n" for k in range(9)).replace("ë", "e\u0308")
    graph = read(nodes, edges)
    assert (list(graph.ids), graph.edges.tolist()) == (ids, [[k, k + 1] for k in range(9)])


def test_pairs_keep_their_order_and_repeats(save, caplog):
    path = save("p.csv", "source,target,score\nc,a,0.1\na,b,0.7\nc,a,0.1\n")
    assert read_pairs(path, ["a", "b", "c"]).tolist() == [[2, 0], [0, 1], [2, 0]]
    assert "column 'score' is not read" in caplog.text
