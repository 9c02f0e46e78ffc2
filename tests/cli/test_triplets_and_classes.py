"""The commands on classes, triplets and the variants of the hinge."""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import graphmetric as gm
from graphmetric.cli import options, problem_options
from graphmetric.files.nodes import read_labelled_nodes
from graphmetric.files.pairs_and_triplets import read_triplets
from graphmetric.plots.triplet_scores import score_triplets

FILES = {
    "line.csv": "id,x\na,0\nb,1\nc,3\n",
    "far.csv": "from,to\na,c\n",
    "near.csv": "from,to\na,b\n",
    "classes.csv": "x,kind\n0.0,a\n1.0,a\n3.0,b\n4.0,b\n",
    "rows.csv": "anchor,positive,negative,w\na,b,c,2\nb,c,a,0.5\n",
    "pairs.csv": "from,to,w\na,c,2\na,b,0.5\nb,c,0\n",
}
LMNN = "classes.csv --formulation lmnn --label-column kind --k 1"
TRIPLETS = "line.csv --formulation triplets --triplets rows.csv"
# Weighted: 2 [1 − 8m]₊ + ½ [1 + 3m]₊ at m = 1/8, and 2 [9m − 1]₊ + ½ [1 − m]₊ at m = 1/9.
OPTIMA = {
    "line.csv far.csv --trace 0.1": 133 / 270,
    "line.csv far.csv --loss squared_hinge": 1 / 3,
    "line.csv far.csv --margin 1 --learn-threshold": 2 / 3,
    "line.csv near.csv --formulation spml --l2 9": 3 / 8,
    "line.csv far.csv --formulation incomplete --pairs pairs.csv --weight-column w": 4 / 9,
    "classes.csv --label-column kind --margin 1 --l2 2": 25 / 81,
    LMNN: 2 / 3,
    f"{TRIPLETS} --weight-column w": 11 / 16,
    f"{TRIPLETS} --ignore-edge-data": 11 / 16,
}


@pytest.fixture(autouse=True)
def _files(run):
    for name, text in FILES.items():
        Path(name).write_text(text)


@pytest.mark.parametrize(("words", "optimum"), OPTIMA.items())
def test_solve_finds_the_optimum_on_the_line(run, words, optimum):
    status, out, err = run(f"solve {words} --json")
    assert (status, err) == (0, "")
    assert json.loads(out)["upper"] == pytest.approx(optimum, rel=1e-7)


@pytest.mark.parametrize("words", OPTIMA)
def test_check_verify_and_export_pose_the_same_problem(run, words):
    assert run(f"solve {words} --json --metric m.csv --certificate c.gmc")[0] == 0
    assert run(f"check {words} m.csv")[0] == run(f"verify c.gmc {words}")[0] == 0
    assert run(f"verify c.gmc {words} --l2 5")[0] == 1
    assert run(f"export {words} --format plain -o p.txt")[0] == 0
    assert gm.solve(gm.read_problem("p.txt")).upper == pytest.approx(OPTIMA[words], rel=1e-7)


def test_lmnn_is_reported_and_drawn_in_its_own_terms(run):
    _, out, _ = run(f"solve {LMNN}")
    assert "Read 4 nodes, 1 feature and 2 classes." in out
    assert "LMNN (8 triplets, margin 1, pull 0.5)" in out
    assert "0% of triplets wrong, 0% of nodes wrong by 1-NN" in out
    assert Path("graphmetric-solve.png").read_bytes().startswith(b"\x89PNG")
    report = json.loads(run(f"solve {LMNN} --json")[1])
    assert (report["version"], report["n_pairs"], report["n_triplets"]) == (1, 0, 8)
    assert (report["features"], report["threshold"]) == (["x"], None)


def test_triplets_are_scored_by_weight_and_a_tie_is_wrong():
    problem = gm.triplet_erm([[0], [1], [3]], [[0, 1, 2], [1, 2, 0]], weights=[2, 0.5])
    assert score_triplets(problem, None).error == 0.2
    assert score_triplets(problem, np.zeros((1, 1))).error == 1


def test_no_node_votes_on_its_own_class():
    problem = gm.lmnn([[0], [1], [2.5], [10]], list("aabb"), k=1)
    assert score_triplets(problem, None).misclassified.tolist() == [False, False, True, False]


def test_classes_follow_their_nodes_into_a_certificates_order():
    parser = argparse.ArgumentParser()
    options.add_graph_arguments(parser)
    problem_options.add_problem_arguments(parser)
    problem = problem_options.load_problem(
        parser.parse_args(LMNN.split()), np.array([[3.0, 0, 1, 4]]).T
    )
    assert problem.rows.targets.tolist() == [[0, 3], [1, 2], [2, 1], [3, 0]]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("line.csv --formulation lmnn", "--formulation lmnn needs --label-column"),
        ("line.csv --formulation triplets", "--formulation triplets needs --triplets"),
        ("line.csv --triplets rows.csv", "--formulation complete, only to triplets"),
        ("line.csv far.csv --formulation matching --trace 1", "--trace does not apply"),
        (f"{LMNN} --margin 2", "--margin does not apply to --formulation lmnn"),
        (f"{LMNN} --symmetrize", "--label-column takes the place of EDGES"),
        (f"{TRIPLETS} far.csv", "--triplets takes the place of EDGES, so leave out far.csv"),
        ("line.csv far.csv --formulation incomplete --weight-column w", "a column of --pairs"),
        ("line.csv far.csv --learn-threshold", "needs a margin above 0"),
        (f"{LMNN} --k 2", "class 'a' has 2 members, but k = 2 needs 3"),
        (TRIPLETS, "column 'w' may hold weights; pass --weight-column"),
        (f"{TRIPLETS} --weight-column 1", "column 'anchor' is read as ids"),
    ],
)
def test_options_that_do_not_go_together(run, words, message):
    status, _, err = run(f"solve {words}")
    assert (status, message in err) == (2, True)


@pytest.mark.parametrize(
    ("text", "column", "ids"),
    [
        ("x,kind\n5.5,a\n1.5,b\n", "kind", [0, 1]),
        ("kind,x\na,5.5\nb,1.5\n", "kind", [0, 1]),
        ("a,5.5\nb,1.5\na,1.5\n", "1", [0, 1, 2]),
        ("5.5 a\n1.5 b\n2.5 a\n", "2", [0, 1, 2]),
        (",x,label\n0,5.5,a\n1,1.5,b\n", "label", ["0", "1"]),
        ("kind;x;name\na;5,5;Zoë\nb;1,5;Al\n", "kind", ["Zoë", "Al"]),
    ],
)
def test_a_table_with_classes_needs_no_ids(text, column, ids):
    Path("table.csv").write_text(text, encoding="utf-8")
    nodes, labels = read_labelled_nodes("table.csv", column)
    assert (list(nodes.ids.labels), labels[:2]) == (ids, ["a", "b"])
    assert np.asarray(nodes.cells)[:2].tolist() == [[5.5], [1.5]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,kind\n0.5,a\n1.5,\n", "line 3, column 'kind': the node has no class"),
        ("x,kind\n0.5,NA\n1.5,b\n", "line 2, column 'kind': 'NA' may mark a missing class"),
        ("x,kind\n0.5,ab\n1.5,Ab\n", "line 3, column 'kind': 'Ab' may be the class 'ab'"),
        ("pay,x,kind\n310,1,a\n275,1,b\n", "column 'pay' could be a feature or the ids"),
        ("id,x,kind\n7,1,a\n7,2,b\n", "node id '7' is repeated"),
    ],
)
def test_unclear_tables_with_classes_are_refused(text, message):
    Path("table.csv").write_text(text)
    with pytest.raises(gm.InputError, match=message):
        read_labelled_nodes("table.csv", "kind")


def test_classes_that_look_like_slips_can_be_taken_as_typed():
    Path("table.csv").write_text("x,kind\n0.5,Aa\n1.5,aa\n2.5,NA\n")
    labels = read_labelled_nodes("table.csv", "kind", gm.ReadOptions(categories=["2"]))[1]
    assert labels == ["Aa", "aa", "NA"]


@pytest.mark.parametrize("file", ["p.csv", "p.npy"])
def test_pairs_beside_classes_must_show_how_the_rows_are_numbered(run, file):
    Path("p.csv").write_text("from,to\n2,3\n")
    np.save("p.npy", [[2, 3]])
    words = "classes.csv --id-column none --label-column kind --formulation incomplete --json"
    assert "never names row 0" in run(f"solve {words} --pairs {file}")[2]
    for first, is_edge in (0, True), (1, False):  # only an edge costs nothing at M = 0
        report = json.loads(run(f"solve {words} --pairs {file} --first-row {first} --l2 8")[1])
        assert (report["upper"] == 0) == is_edge


def test_the_batterys_list_does_not_call_triplets_pairs(run):
    assert run("battery --list --select diagonal")[1].split()[4] == "pairs"
    assert run("battery --list --select lmnn")[1].split()[4] == "rows"


def test_classes_triplets_and_weights_in_arrays(run):
    np.savez("classes.npz", X=[[0.0], [1], [3], [4]], y=[7, 7, 8, 8])
    np.save("classes.npy", [[0.0, 7], [1, 7], [3, 8], [4, 8]])
    np.savez("rows.npz", triplets=[[0, 1, 2], [1, 2, 0]], weights=[4, 1])
    for words, optimum in {
        "classes.npz --formulation lmnn --k 1 --label-column y": 2 / 3,
        "classes.npy --formulation lmnn --k 1 --label-column 2": 2 / 3,
        "line.csv --formulation triplets --triplets rows.npz --weight-column weights": 11 / 8,
    }.items():
        assert json.loads(run(f"solve {words} --json")[1])["upper"] == pytest.approx(optimum)


@settings(max_examples=40, suppress_health_check=list(HealthCheck), derandomize=True)
@given(
    rows=st.lists(st.permutations(range(5)).map(lambda row: row[:3]), min_size=1, max_size=6),
    order=st.permutations(["anchor", "positive", "negative", "w"]),
    ids=st.sampled_from([list("01234"), list("abcij"), ["007", "7", "NA", "Zoë", "a b"]]),
    separator=st.sampled_from(",;\t"),
    index=st.booleans(),
)
def test_named_columns_of_triplets_come_in_any_order(rows, order, ids, separator, index):
    frame = pd.DataFrame(np.array(ids)[rows], columns=["anchor", "positive", "negative"])
    frame.assign(w=range(len(rows)))[order].to_csv("t.csv", sep=separator, index=index)
    triplets, weights = read_triplets("t.csv", ids, gm.ReadOptions(), "w")
    assert (triplets.tolist(), weights.tolist()) == (rows, list(range(len(rows))))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2\n2,3\n", "line 1: a triplet needs three ids"),
        ("3,1,2,1\n1,2,1,1\n", "line 2, column 1: '1' is repeated"),
        ("3,0,2,1\n1,2,3,-1\n", "line 2, column 4: a weight must be a number, and at least 0"),
        ("3,0,2,1\n1,2,3,\n", "line 2, column 4: a weight must be a number"),
        ("0,1,2,3\n1,2,3,1\n", "could be a header or data"),
        ("3,1,2,1\n", "never names row 0"),
        ("from,to,count,w\n3,0,2,1\n", "the column 'count' of t.csv would be read as nodes"),
        ("item,far,near,w\n3,0,2,1\n", "could go by position or by name, which differ for 'near'"),
    ],
)
def test_faulty_triplets_are_refused_by_line(text, message):
    Path("t.csv").write_text(text)
    with pytest.raises(gm.InputError, match=message):
        read_triplets("t.csv", range(4), gm.ReadOptions(), "4")
