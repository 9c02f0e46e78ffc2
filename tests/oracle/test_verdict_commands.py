import json
from pathlib import Path

import pytest

from graphmetric.cli.main import main
from graphmetric.oracle.certificate import write_fields
from graphmetric.verifier.reader import read_fields

LINE = str(Path(__file__).parent / "certificates" / "line.gmc")
DATA = ["nodes.csv", "edges.csv"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("nodes.csv").write_text("id,x\na,0\nb,1\nc,2\n")
    Path("edges.csv").write_text("from,to\na,c\n")
    Path("cut.gmc").write_bytes(Path(LINE).read_bytes()[:-1])
    write_fields({**read_fields(LINE), "lower": 0.6}, "false.gmc")
    write_fields({**read_fields(LINE), "factor": [1.0], "upper": 1.0}, "wide.gmc")


@pytest.mark.parametrize(
    ("words", "code", "text"),
    [
        ([LINE], 0, "0.5 <= optimum <= 0.5"),
        ([LINE, *DATA], 0, "It is the problem given"),
        ([LINE, *DATA, "--margin", "1"], 1, "another problem: its margin is 0.0, not 1.0"),
        (["false.gmc"], 1, "claims a lower bound of 0.6"),
        (["wide.gmc"], 3, "do not meet"),
        (["wide.gmc", "--rtol", "0.5"], 0, "meet within rtol 0.5"),
        (["cut.gmc"], 2, "cut short or altered"),
        (["nodes.csv"], 2, "nodes.csv is not a graphmetric certificate"),
        ([LINE, "--margin", "1"], 2, "--margin describes a problem to compare with"),
        ([LINE, "--rtol", "nan"], 2, "rtol must be a finite number"),
    ],
)
def test_verify(words, code, text, capsys):
    assert main(["verify", *words]) == code
    output = capsys.readouterr()
    assert text in (output.err if code == 2 else output.out)


def test_verify_as_json(capsys):
    assert main(["verify", "wide.gmc", *DATA, "--json"]) == 3
    report = json.loads(capsys.readouterr().out)
    expected = {"exact_lower": "1/2", "upper": 1, "confirmed": True, "certified": False}
    assert report.items() >= {**expected, "same_problem": True}.items()


@pytest.mark.parametrize(
    ("metric", "words", "code", "status"),
    [
        ("0.25", [], 0, "optimal"),
        ("0.5", ["--factor", "--objective", "0.5"], 0, "optimal"),
        ("0.5", [], 1, "suboptimal"),
        ("0.25", ["--objective", "1.5"], 1, "suboptimal"),
        ("nan", [], 1, "infeasible"),
        ("-1", [], 1, "infeasible"),
        ("0.25", ["--bounds-from", LINE], 0, "optimal"),
        ("0.5", ["--bounds-from", "wide.gmc"], 3, "undecided"),
    ],
)
def test_check(metric, words, code, status, capsys):
    Path("metric.txt").write_text(metric)
    assert main(["check", *DATA, "metric.txt", "--json", *words]) == code
    assert json.loads(capsys.readouterr().out)["status"] == status


def test_check_explains_itself(capsys):
    Path("metric.txt").write_text("0.5")
    assert main(["check", *DATA, "metric.txt"]) == 1
    assert "L was given for M" in capsys.readouterr().out
    assert main(["check", *DATA, "metric.txt", "--l2", "1", "--bounds-from", LINE]) == 2
    assert "about another problem" in capsys.readouterr().err


def test_a_certificate_or_a_plain_file_is_a_problem(capsys):
    Path("metric.txt").write_text("0.25")
    assert main(["export", LINE, "--format", "plain", "-o", "line.txt"]) == 0
    assert main(["check", LINE, "metric.txt"]) == 0
    assert main(["check", "line.txt", "metric.txt"]) == 0
    Path("metric.txt").write_text("0.5")
    assert main(["check", "line.txt", "metric.txt"]) == 1
    assert main(["check", "wide.gmc", "metric.txt"]) == 3  # its own bounds are used
    assert main(["check", "wide.gmc", "metric.txt", "--bounds-from", LINE]) == 1


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ([LINE, "metric.txt", "--trace", "1"], "states the whole problem, so leave out --trace"),
        ([LINE, "edges.csv", "metric.txt"], "states the whole problem, so leave out edges.csv"),
        (["cut.gmc", "metric.txt"], "cut short or altered"),
    ],
)
def test_a_problem_file_that_cannot_be_used(words, text, capsys):
    assert main(["check", *words]) == 2
    assert text in capsys.readouterr().err
