import json
from pathlib import Path

import pytest

from graphmetric.cli.main import main
from graphmetric.inference.matching_search import MatchingSearch

FILES = {
    "nodes.csv": "id,x,noise\n007,0,5\n1e3,1,-9\nZoë,10,-8\nNA,11,6\n=A1,20,4\nb c,21,-7\n",
    "true.csv": "source,target\n007,1e3\nZoë,NA\n=A1,b c\n",
    "part.csv": "source,target\n007,1e3\nZoë,NA\n",
    "noisy.csv": "source,target\n007,1e3\nZoë,NA\n=A1,b c\n007,NA\n1e3,Zoë\n",
    "last.csv": "source,target\n=A1,b c\n",
    "hub.csv": "source,target\nZoë,007\nZoë,1e3\nZoë,NA\n",
    "degrees.csv": "id,degree\nb c,0\n=A1,0\nNA,1\nZoë,1\n1e3,0\n007,0\n",
    "metric.csv": "noise,x\n0,0\n0,1\n",
}
TRUE = [["007", "1e3"], ["Zoë", "NA"], ["=A1", "b c"]]


@pytest.fixture
def network(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text, "utf-8")

    def run(words, expected=0):
        status = main(["network", *words.split()])
        out, err = capsys.readouterr()
        assert status == expected, err
        return json.loads(out) if "--json" in words else (out, err)

    return run


def test_ids_come_back_as_typed_and_a_formula_stays_text(network):
    out, err = network("initialise nodes.csv --train nodes.csv true.csv --truth true.csv")
    assert out == "source,target\n007,1e3\nZoë,NA\n'=A1,b c\n"
    assert "Metric, at l2 = 0.01. Certified" in err
    assert "On all pairs: recall 1.000, Hamming loss 0, AUC 1.000." in err


def test_saved_edges_and_metric_can_be_read_again(network):
    network("initialize nodes.csv --train nodes.csv true.csv -o out.csv --save-metric q.csv")
    assert network("filter nodes.csv out.csv -b 1 --use-metric q.csv --json")["edges"] == TRUE


def test_augment_marks_the_new_edges(network):
    out, _ = network("augment nodes.csv part.csv -b 1 --use-metric metric.csv --details")
    assert out.splitlines()[1:] == ["007,1e3,1.0,0", "Zoë,NA,1.0,0", "'=A1,b c,1.0,1"]


def test_augment_is_scored_only_on_the_pairs_that_it_decided(network):
    words = "augment nodes.csv part.csv -b 1 --use-metric metric.csv --truth noisy.csv --json"
    scores = network(words)["scores"]
    assert (scores["recall"], scores["hamming_loss"]) == (1 / 3, 2)


def test_known_non_edges_stay_out(network):
    report = network("augment nodes.csv part.csv -b 1 --non-edges last.csv --json", 3)
    assert report["added"] == []
    assert "Degree below b at 2 of 6 nodes" in report["notes"][-1]


def test_an_optimum_of_zero_is_said_first_and_is_not_certified(network):
    words = "augment nodes.csv part.csv -b 1 --non-edges last.csv"
    _, err = network(words, 3)
    assert err.startswith("Not certified. The max-margin optimum is Q = 0, as far as rtol 1e-06")
    report = network(f"{words} --json", 3)
    assert (report["certified"], report["zero_optimum"], report["fit"]) == (False, True, None)


def test_ctrl_c_still_prints_the_network_so_far(network, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(MatchingSearch, "_match", interrupt)
    out, err = network("initialise nodes.csv -b 1 --use-metric metric.csv", 130)
    assert len(out.splitlines()) == 4
    assert "undecided (interrupted)" in err


def test_an_edge_at_an_unknown_pair_is_not_read(network):
    first, second = (
        network(f"augment nodes.csv {edges} -b 1 --unknown last.csv --json")
        for edges in ("true.csv", "part.csv")
    )
    assert first == second
    assert first["added"] == TRUE[2:]
    assert first["fit"]["lower"] <= first["fit"]["upper"]


def test_the_transductive_form_is_never_called_proved(network):
    report = network("augment nodes.csv part.csv -b 1 --unknown last.csv --transductive --json", 3)
    assert (report["edges"], report["certified"], report["fit"]["lower"]) == (TRUE, False, None)


def test_filter_lists_what_it_dropped(network):
    report = network("filter nodes.csv noisy.csv -b 1 --use-metric metric.csv --json")
    assert report["removed"] == [["1e3", "Zoë"], ["007", "NA"]]


@pytest.mark.parametrize(
    ("words", "count"),
    [
        ("b-matching -b 2 --n-edges 4", 4),
        ("tree", 5),
        ("forest --n-trees 2", 4),
        ("chain", 5),
        ("cycle", 6),
        ("cliques --sizes 4,2", 7),
    ],
)
def test_every_structure(network, words, count):
    assert len(network(f"initialise nodes.csv --json --structure {words}")["edges"]) == count


def test_degrees_follow_their_ids_unless_they_are_a_distribution(network):
    words = "initialise nodes.csv --degrees degrees.csv --json"
    assert network(words)["edges"] == [["Zoë", "NA"]]
    assert network(f"{words} --structure degree-distribution")["edges"] == [["1e3", "Zoë"]]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("initialise nodes.csv true.csv -b 1", "to learn from a network, use --train"),
        (
            "filter nodes.csv true.csv -b 1 --transductive",
            "--transductive does not apply to filter",
        ),
        ("augment nodes.csv hub.csv --structure chain", "node 'Zoë' is in 3 forced pairs"),
        ("augment nodes.csv true.csv --non-edges last.csv", "'=A1' and 'b c' as a non-edge"),
        ("initialise nodes.csv --degrees nodes.csv", "one of numbers named 'degree'"),
        ("initialise nodes.csv --degrees degrees.csv -b 1", "not both"),
        ("initialise nodes.csv --n-edges 2", "needs a b-matching with b"),
        ("initialise nodes.csv --sizes x", "whole numbers such as 3,3,4"),
        ("augment nodes.csv true.csv -o true.csv", "would overwrite the input"),
    ],
)
def test_bad_input_is_named(network, words, message):
    out, err = network(words, 2)
    assert message in err
    assert out == ""
