import json
import os
from pathlib import Path

import numpy as np
import pytest

import graphmetric as gm
from graphmetric.files.matrices import read_matrix

SOLVE = "solve nodes.csv edges.csv"
PNG = b"\x89PNG"


def test_solve_reports_in_words_and_draws(run):
    status, out, err = run(SOLVE)
    assert (status, err) == (0, "")
    assert "Read 30 nodes, 4 features and 89 edges." in out
    assert "Certified: the optimum lies between 0.0064377" in out
    assert Path("graphmetric-solve.png").read_bytes().startswith(PNG)


@pytest.mark.parametrize("formulation", ["complete", "incomplete", "matching"])
def test_json_is_one_object_and_the_saved_files_agree_with_it(run, formulation):
    with open("edges.csv", "a") as file:
        file.write("r01,r01\n")
    line = f"{SOLVE} --formulation {formulation} --json --metric m.csv --certificate c.json"
    status, out, err = run(line)
    report = json.loads(out)
    assert (status, report["certified"], err) == (0, True, "note: edges.csv: dropped 1 self-loop\n")
    assert read_matrix("m.csv").tolist() == report["metric"]
    assert gm.verify("c.json").upper == pytest.approx(report["upper"], rel=1e-9)
    assert report["scores"]["after"]["error"] < report["scores"]["before"]["error"]
    assert sorted(os.listdir()) == ["c.json", "edges.csv", "m.csv", "nodes.csv"]
    assert run(line)[1] == out


def test_a_limit_leaves_bounds_that_hold_and_status_3(run):
    status, out, _ = run(f"{SOLVE} --time-limit 0 --json")
    report = json.loads(out)
    assert (status, report["certified"], report["stopped"]) == (3, False, "time limit")
    assert report["lower"] <= 0.00643774 <= report["upper"]


def test_the_bounds_are_printed_even_if_saving_fails(run, monkeypatch):
    def refuse(*_):
        raise gm.TooLargeError("too large to certify")

    monkeypatch.setattr("graphmetric.oracle.certificate.write_certificate", refuse)
    status, out, err = run(f"{SOLVE} --certificate c.json")
    assert (status, "Certified" in out, "too large to certify" in err) == (2, True, True)


def test_the_default_picture_never_replaces_an_input(run):
    os.rename("edges.csv", "graphmetric-solve.png")
    before = Path("graphmetric-solve.png").read_bytes()
    status, _, err = run("solve nodes.csv graphmetric-solve.png")
    assert (status, Path("graphmetric-solve.png").read_bytes()) == (0, before)
    assert "note: no picture" in err


def test_too_many_pairs_are_refused_with_their_number(run):
    np.save("x.npy", np.zeros((100_000, 1)))
    np.save("e.npy", [[0, 1]])
    status, _, err = run("solve x.npy e.npy")
    assert status == 2
    assert "100,000 nodes make 4,999,950,000 pairs" in err


def test_the_demo_proves_all_three_and_draws(run):
    status, out, _ = run("demo")
    assert (status, out.count("Certified")) == (0, 3)
    assert "between 0.0107711" in out
    assert Path("graphmetric-demo.png").read_bytes().startswith(PNG)
