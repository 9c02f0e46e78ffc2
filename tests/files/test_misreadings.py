"""Files that have two readings, or that a careless reader gets wrong."""

import gzip
import io
import json
import os
import stat
import subprocess
import sys
import tracemalloc
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite

import graphmetric as gm
from graphmetric.cli.main import main
from graphmetric.estimator.nodes import as_nodes
from graphmetric.files.atomic import atomic_path
from graphmetric.files.graphs import read_network
from graphmetric.files.nodes import read_nodes

pytestmark = pytest.mark.usefixtures("save")

EXAMPLES = Path(__file__).parents[2] / "examples"
FILES = [str(EXAMPLES / "nodes.csv"), str(EXAMPLES / "edges.csv")]
CLEAN = gm.read_graph(*FILES)
N, E = pd.read_csv(FILES[0]), pd.read_csv(FILES[1])
X, ROWS = N.drop(columns="id"), pd.DataFrame(CLEAN.edges, columns=["u", "v"])
ORDER = np.random.default_rng(0).permutation(30)


def content(graph):
    rows = [frozenset(zip(graph.feature_names, row, strict=True)) for row in graph.features]
    return set(rows), {frozenset((rows[i], rows[j])) for i, j in graph.edges}


def numbered(name, first=0):
    """The example's features out of order, after a column that numbers them in their own."""
    return X.set_axis(X.index + first).iloc[ORDER].rename_axis(name).reset_index()


def saved(nodes, edges, index=False):
    nodes.to_csv("n.csv", index=index)
    edges.to_csv("e.csv", index=False)
    return "n.csv", "e.csv"


@pytest.mark.parametrize(
    ("nodes", "edges", "index"),
    [
        (numbered("paperId"), ROWS, True),
        (numbered("paperId").set_axis(range(1, 31)), ROWS, True),
        (numbered("paper", 100), ROWS + 100, True),
        (numbered("paper").sort_values("paper").reset_index(drop=True), ROWS, True),
        (X.iloc[ORDER], ROWS, True),
        (N.rename(columns={"id": "runner"}), E, True),
        (N.rename(columns={"id": "runner"}).iloc[:, ::-1], E, False),
        (numbered("user_id").iloc[:, ::-1], ROWS, False),
        (N, E.assign(weight=1)[["weight", "target", "source"]].set_axis([*"wpq"], axis=1), False),
    ],
)
def test_the_edges_tell_which_column_holds_the_ids(nodes, edges, index):
    assert content(gm.read_graph(*saved(nodes, edges, index))) == content(CLEAN)


@pytest.mark.parametrize(
    ("nodes", "index", "message"),
    [
        (numbered("paper"), True, "could be in column 1 or column 'paper', which differ"),
        (numbered("a").assign(b=range(30)), False, "could be in column 'a' or column 'b'"),
        (N.assign(number=range(30)), False, "not in column 'id' of n.csv, but in column 'number'"),
        (X, False, "column 'pace' looks like a feature.*--id-column none"),
    ],
)
def test_an_unclear_column_of_ids_is_refused(nodes, index, message):
    with pytest.raises(gm.InputError, match=message):
        gm.read_graph(*saved(nodes, ROWS, index))


def test_with_no_edges_to_tell_a_feature_does_not_become_the_ids(capsys):
    np.savetxt("x.txt", X)
    assert main(["network", "initialise", "x.txt", "--b", "2"]) == 2
    assert "--id-column none" in capsys.readouterr().err
    assert read_nodes(saved(numbered("paperId"), ROWS, True)[0]).ids.labels[0] == str(ORDER[0])


@pytest.mark.parametrize("name", ["Unnamed: 0", "index", "Label", "paperId"])
def test_row_numbers_beside_the_ids_are_no_feature(name, caplog):
    assert content(gm.read_graph(*saved(N.assign(**{name: ORDER * 3}), E))) == content(CLEAN)
    assert f"column {name!r}: left out as ids or row numbers" in caplog.text


def test_a_rank_or_a_class_label_stays_a_feature():
    graph = gm.read_graph(*saved(N.assign(rank=ORDER, label=ORDER % 2, paid=ORDER * 3), E))
    assert graph.feature_names[-3:] == ("rank", "label", "paid")


def test_quotes_are_read_before_comments(read):
    edges = 'source,target,note\na,b,"met at\n#x"\nb,c,y\nc,d,"met at\n#z"\na,d,w'
    assert read(edges=edges, ignore_edge_data=True).n_edges == 4
    with pytest.raises(gm.InputError, match="line 5: unknown node id 'z'"):
        read(edges=edges.replace("c,d", "c,z"), ignore_edge_data=True)
    with pytest.raises(gm.InputError, match="line 1: a quotation mark is never closed"):
        read(edges='a,b,"open\nb,c,x\nc,d,"shut"\n', ignore_edge_data=True)


@pytest.mark.parametrize("separator", ",;\t ")
def test_a_short_row_is_refused_even_where_cells_may_be_empty(save, separator):
    text = "id,x,y,z\na,1,2,3\nb,5,6\nc,7,8,9\n".replace(",", separator)
    with pytest.raises(gm.InputError, match="line 3: 3 cells, but the table has 4 columns"):
        read_nodes(save("n.csv", text))


@pytest.mark.parametrize("name", ["e.npy", "e.txt"])
@pytest.mark.parametrize("ids", [None, list("abcd")])
def test_edges_that_may_count_from_0_or_from_1_are_refused(name, ids):
    np.savez("x.npz", X=X[:4].to_numpy(), **{"ids": ids} if ids and name == "e.npy" else {})
    (np.save if name == "e.npy" else np.savetxt)(name, [[1, 2], [2, 3], [1, 3]])
    with pytest.raises(gm.InputError, match="from 0 or from 1; pass --first-row"):
        gm.read_graph("x.npz", name)
    graphs = [gm.read_graph("x.npz", name, gm.ReadOptions(first_row=first)) for first in (0, 1)]
    assert [graph.degrees.tolist() for graph in graphs] == [[0, 2, 2, 2], [2, 2, 2, 0]]


@pytest.mark.parametrize("name", ["e.mtx.gz", "e.txt.gz"])
def test_matrix_market_is_never_read_as_a_list(save, name):
    mmwrite(text := io.BytesIO(), sparse.eye_array(30, k=1))
    with pytest.raises(gm.InputError, match="save it as CSV"):
        gm.read_graph(FILES[0], save(name, gzip.compress(text.getvalue())))


def test_a_matrix_with_no_labels_is_refused_beside_shuffled_numbers():
    matrix = nx.to_numpy_array(CLEAN.to_networkx())
    np.save("a.npy", matrix)
    np.savetxt("a.txt", matrix)
    for name in "a.npy", "a.txt":
        with pytest.raises(gm.InputError, match="could follow the nodes' rows or their ids"):
            gm.read_graph(saved(numbered("id"), E)[0], name)


def test_graphml_keeps_codes_apart_and_drops_no_key(save):
    text = """<graphml><key id="c" for="node" attr.name="code" attr.type="string"/>
        <key id="size" for="node"/><key id="weight" for="edge"/><graph>
        <node id="a"><data key="c">007</data><data key="size">1</data></node>
        <node id="b"><data key="c">7</data><data key="size">2</data></node>
        <edge source="a" target="b"><data key="weight">0</data></edge></graph></graphml>"""
    cells = read_nodes(save("g.graphml", text)).cells
    assert cells.to_dict("list") == {"code": ["007", "7"], "size": [1, 2]}
    with pytest.raises(gm.InputError, match="column 'weight': '0' may be a weight"):
        read_network("g.graphml")


def test_a_factor_is_never_taken_for_the_metric(save, capsys):
    factor = gm.solve(gm.complete_erm(CLEAN)).factor
    rows = "\n".join(" ".join(map(repr, row)) for row in factor.tolist())
    save("a.answer", f"graphmetric-answer 1\nfactor\n{rows}\n")
    save("r.json", json.dumps({"metric": np.eye(4).tolist(), "factor": factor.tolist()}))
    pd.DataFrame(factor, columns=X.columns).iloc[:, ::-1].to_csv("l.csv", index=False)
    for words in "a.answer", "a.answer --factor", "r.json --factor", "l.csv --factor":
        assert main(["check", *FILES, *words.split()]) == 0
    save("b.answer", f"objective 0.5 factor {rows}")
    main(["check", *FILES, "b.answer"])
    assert "0.5" in capsys.readouterr().out.split("Optimal")[-1]
    with pytest.raises(gm.InputError, match="holds a factor L"):
        gm.read_matrix(save("c.answer", f"factor\n{rows}\n"))


def test_sparse_features_stay_sparse_from_the_file_to_the_learner():
    sparse.save_npz("x.npz", sparse.eye_array(20_000, 50_000, format="csr"))
    np.save("e.npy", [[0, 1], [1, 2], [2, 3]])
    tracemalloc.start()
    nodes = read_network("x.npz", "e.npy")[0]
    assert sparse.issparse(as_nodes(nodes.followed_by(nodes, "x.npz")).numbers)
    assert main(["solve", "x.npz", "e.npy"]) == 2
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6


@pytest.mark.parametrize("name", ["n.csv", "n.npy", "n.parquet"])
def test_integers_that_floats_would_spoil_are_refused(save, name):
    frame = pd.DataFrame({"time": np.array([0, 300, 900]) + 17 * 10**17}, index=list("abc"))
    frame.to_csv("n.csv"), frame.to_parquet("n.parquet"), np.save("n.npy", frame.to_numpy())
    np.save("e.npy", [[0, 2]])
    with pytest.raises(gm.InputError, match="more digits than a float: subtract"):
        gm.read_graph(name, "e.npy")


@pytest.mark.parametrize(("write", "ending"), [("to_parquet", "parquet"), ("to_excel", "xlsx")])
def test_parquet_and_workbooks_give_the_clean_result(write, ending, monkeypatch):
    getattr(N.set_index("id"), write)(f"n.{ending}")
    getattr(E, write)(f"e.{ending}")
    graph = gm.read_graph(f"n.{ending}", f"e.{ending}")
    assert (graph.ids, content(graph)) == (CLEAN.ids, content(CLEAN))
    for engine in "pyarrow", "fastparquet", "openpyxl":
        monkeypatch.setitem(sys.modules, engine, None)
    with pytest.raises(gm.InputError, match=r"pip install (pyarrow|openpyxl)"):
        gm.read_graph(f"n.{ending}", f"e.{ending}")


def test_a_parquet_file_with_no_columns_is_refused():
    pd.DataFrame().to_parquet("n.parquet")
    with pytest.raises(gm.InputError, match="holds no nodes"):
        read_nodes("n.parquet")


def test_a_workbook_may_have_a_title_but_only_one_sheet():
    with pd.ExcelWriter("n.xlsx") as book:
        N.to_excel(book, sheet_name="runners", startrow=2, startcol=1, index=False)
        book.sheets["runners"]["A1"] = "Our club"
    assert content(gm.read_graph("n.xlsx", FILES[1])) == content(CLEAN)
    with pd.ExcelWriter("n.xlsx", mode="a") as book:
        E.to_excel(book, sheet_name="friends")
    with pytest.raises(gm.InputError, match="has the sheets 'runners', 'friends'"):
        gm.read_graph("n.xlsx", FILES[1])


def test_piped_ids_are_as_typed_whatever_the_locale(save):
    save("n.csv", "id,x\nŁukasz,1\nZoë,2\n")
    command = [sys.executable, "-m", "graphmetric", "network", "initialise", "n.csv", "--b", "1"]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert done.stdout.decode().split() == ["source,target", "Łukasz,Zoë"]


@pytest.mark.parametrize(
    "line",
    [
        "network initialise n.csv -o p.json",
        "predict m.npz n.csv -o p.xlsx",
        "solve n.csv e.csv --metric m.parquet",
        "export n.csv e.csv -o p.json",
    ],
)
def test_csv_is_never_written_under_another_formats_name(line, capsys):
    assert main(line.split()) == 2
    assert "in that format" in capsys.readouterr().err


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_rewritten_file_keeps_its_mode_and_its_links(save, mode):
    os.chmod(save("private.csv", "old"), mode)
    os.symlink("private.csv", "link.csv")
    with atomic_path("link.csv") as draft:
        draft.write_text("new")
        assert stat.S_IMODE(draft.parent.stat().st_mode) == 0o700
    assert Path("link.csv").is_symlink()
    assert (Path("private.csv").read_text(), os.stat("private.csv").st_mode & 0o777) == (
        "new",
        mode,
    )


@pytest.mark.parametrize("nodes", [X, X.set_axis(range(4), axis=1)])
def test_the_header_of_unnamed_columns_never_counts_as_the_edge_0_1(nodes):
    assert [0, 1] not in CLEAN.edges.tolist()
    nodes.to_csv("n.csv")
    edges = pd.DataFrame(CLEAN.edges).sample(frac=1, random_state=0)
    edges.to_csv("e.csv")
    assert gm.read_graph("n.csv", "e.csv").edges.tolist() == CLEAN.edges.tolist()
    # Beside nodes that pandas numbered too, even a sorted list is in doubt.
    (edges if nodes is X else edges.sort_values([0, 1])).to_csv("e.csv", index=False)
    with pytest.raises(gm.InputError, match="line 1: '0', '1' could be a header or data"):
        gm.read_graph("n.csv", "e.csv")


@pytest.mark.parametrize("edges", ["n1,n2\nn0,n2\n", "n1 n2\nn0 n1\nn2 n3\n"])
def test_two_ids_that_break_the_order_of_the_list_may_be_its_header(read, edges):
    with pytest.raises(gm.InputError, match="'n1', 'n2' could be a header or data"):
        read("id,x\nn0,1\nn1,5\nn2,2\nn3,7\n", edges)


@pytest.mark.parametrize("by", [["u", "v"], ["v", "u"]])
def test_a_sorted_list_with_no_header_may_open_with_0_1(by):
    X.to_csv("n.csv")
    edges = pd.concat([pd.DataFrame({"u": [0], "v": [1]}), ROWS]).sort_values(by)
    edges.to_csv("e.csv", index=False, header=False)
    assert gm.read_graph("n.csv", "e.csv").n_edges == CLEAN.n_edges + 1


def test_a_count_before_the_ids_is_a_feature_only_if_the_user_says_so():
    files = saved(N.rename_axis("No.").reset_index(), E)
    with pytest.raises(gm.InputError, match=r"'No\.' could number the rows or be a feature"):
        gm.read_graph(*files)
    assert content(gm.read_graph(*files, gm.ReadOptions(ignore_columns=["1"]))) == content(CLEAN)
    assert gm.read_graph(*files, gm.ReadOptions(id_column="2")).feature_names[0] == "No."


def test_the_row_numbers_of_joined_tables_are_left_out():
    assert content(gm.read_graph(*saved(N.set_axis(N.index % 15), E, True))) == content(CLEAN)
