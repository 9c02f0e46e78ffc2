import io
import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import graphmetric as gm
from graphmetric.cli.main import main

QUICK = "--margin 0.5 --l2 0.001"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, people, people_model):
    monkeypatch.chdir(tmp_path)
    people[0].to_csv("nodes.csv")
    pd.DataFrame(people[1], columns=["source", "target"]).to_csv("edges.csv", index=False)
    people_model.save("saved.npz")


@pytest.fixture
def predict(capsys):
    def run(words):
        assert main(["predict", "saved.npz", *words.split()]) == 0
        out, run.notes = capsys.readouterr()
        ids = {"source": str, "target": str}
        return pd.read_csv(io.StringIO(out), dtype=ids, keep_default_na=False)

    return run


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")


def test_fit_says_what_it_did_and_saves_the_same_model_as_python(capsys, people, people_model):
    assert main(f"fit nodes.csv edges.csv {QUICK} --picture fit.svg".split()) == 0
    out, notes = capsys.readouterr()
    for text in (
        "held-out nodes",
        "hidden edges",
        "resource allocation",
        "Euclidean",
        "'team'",
        "Certified",
    ):
        assert text in out
    assert "note: encoded column 'team' as 3 indicators" in notes
    assert "note: filled 2 empty cells of '$noise$'" in notes
    assert "Features that matter" in Path("fit.svg").read_text(encoding="utf-8")
    loaded = gm.GraphMetricLearner.load("graphmetric-model.npz")
    np.testing.assert_allclose(
        loaded.decision_function(*people), people_model.decision_function(*people), atol=1e-6
    )


def test_fit_as_json_with_a_certificate(capsys):
    words = f"fit nodes.csv edges.csv {QUICK} --json --no-memory --certificate proof.gmc"
    assert main(words.split()) == 0
    answer = json.loads(capsys.readouterr().out)
    assert answer["held_out"]["auc"]["learned"] > answer["held_out"]["auc"]["Euclidean"]
    assert answer["term_weights"]["degree"] == 0
    assert gm.verify("proof.gmc").upper == pytest.approx(answer["upper"])
    assert not Path("graphmetric-fit.png").exists()


def test_fit_prints_a_command_that_proves_its_certificate(capsys):
    words = f"fit nodes.csv edges.csv {QUICK} --no-test --no-picture --certificate"
    assert main([*words.split(), "my proof.gmc"]) == 0
    out = capsys.readouterr().out
    assert "within rtol 0.01" in out
    command = shlex.split(out.splitlines()[-1].partition("run: ")[2])
    assert command == ["graphmetric", "verify", "my proof.gmc", "--rtol", "0.01"]
    assert main(command[1:]) == 0


def test_a_graph_too_small_to_test_still_fits(capsys):
    write("few.csv", "id,x\na,0\nb,1\nc,5\n")
    write("one.csv", "source,target\na,b\n")
    assert main(["fit", "few.csv", "one.csv", "--picture", "few.svg"]) == 0
    assert "too few edges or non-edges to test" in capsys.readouterr().err


def test_ids_come_back_as_typed_and_formulas_stay_text(predict, people):
    sources = predict("nodes.csv --top 1")["source"].tolist()
    assert sources == ["007", "7", "NA", "c#1", "a b", "Zoë", "'=1+1", *people[0].index[7:]]


def test_pairs_keep_their_order_and_columns_are_matched_by_name(predict, people, people_model):
    people[0].iloc[::-1, ::-1].assign(extra="x").to_csv("other.csv", sep=";", decimal=",")
    write("pairs.csv", "source,target\nZoë,7\n007,NA\nZoë,7\n")
    pairs = [("Zoë", "7"), ("007", "NA"), ("Zoë", "7")]
    pd.testing.assert_frame_equal(
        predict("other.csv --pairs pairs.csv"),
        people_model.predict_pairs(people[0], pairs),
        check_dtype=False,
        atol=1e-7,
    )


def test_known_edges_are_not_suggested(predict, people):
    suggested = predict("nodes.csv --known-edges edges.csv")[["source", "target"]].to_numpy()
    assert len(suggested) == 480
    assert not set(map(frozenset, suggested)) & set(map(frozenset, people[1]))


def test_a_new_node_whose_category_looks_like_a_number(predict, people):
    write("new.csv", "id,team,age,$noise$\nnew,01,40,\n")
    table = predict("nodes.csv --new new.csv --top 3")
    assert table["source"].tolist() == ["new"] * 3
    assert people[0]["team"][table["target"].str.lstrip("'")].tolist() == ["01"] * 3


def test_an_unseen_category_is_reported(predict):
    write("new.csv", "id,team,age,$noise$\nx,green,40,0.5\ny,red,41,0.5\n")
    assert len(predict("new.csv")) == 2
    assert "no category in 1 row" in predict.notes
    assert "'green'" in predict.notes


def test_a_stray_spelling_goes_to_its_category_with_a_note(predict, people):
    expected = predict("nodes.csv")
    people[0].replace({"red": "Red.", "01": "1"}).to_csv("typed.csv")
    pd.testing.assert_frame_equal(predict("typed.csv"), expected)
    assert "in column 'team', read '1', 'Red.' as '01', 'red'" in predict.notes


def test_a_network_has_the_degrees_asked_for(predict, people):
    def degrees(table):
        return table[["source", "target"]].stack().value_counts().to_dict()

    people[0].iloc[:4].to_csv("four.csv")
    write("degrees.csv", "id,why,Degree\nc#1,x,1\nNA,,1\n7,,3\n007,,1\n")
    assert degrees(predict("four.csv --degrees degrees.csv")) == {
        "c#1": 1,
        "NA": 1,
        "7": 3,
        "007": 1,
    }
    assert list(degrees(predict("four.csv --degree 2")).values()) == [2] * 4


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("predict nodes.csv nodes.csv", "nodes.csv is not a model"),
        ("predict saved.npz short.csv", "no column 'team'"),
        ("predict saved.npz nodes.csv --new nodes.csv", "node id '007' is repeated"),
        ("predict saved.npz nodes.csv --top 0", "must be a whole number"),
        ("predict saved.npz nodes.csv --top 1 --degree 1", "not allowed with"),
        ("predict saved.npz nodes.csv --time-limit 1", "applies only to --degree"),
        ("predict saved.npz nodes.csv --degrees short.csv", "gives no degree for '007'"),
        ("predict saved.npz nodes.csv --out saved.npz", "would overwrite"),
        ("fit nodes.csv edges.csv --l2 -1", "l2 must be"),
        ("fit nodes.csv edges.csv --model nodes.csv", "would overwrite"),
    ],
)
def test_bad_input_gets_one_line(words, message, capsys):
    write("short.csv", "id,age\nx,1\ny,2\n")
    assert main(words.split()) == 2
    assert message in capsys.readouterr().err.splitlines()[-1]
