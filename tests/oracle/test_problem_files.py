"""A problem comes back from its files, and its fingerprint tells it from every other."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import graphmetric as gm
from graphmetric import battery
from graphmetric.battery.plain_files import write_problem
from graphmetric.oracle.certificate import write_fields
from graphmetric.verifier.reader import read_fields
from graphmetric.verifier.statement import difference, fingerprint, state
from tests.oracle import naive

KEPT = Path(__file__).parent / "certificates"
GRAPH = naive.random_graph(np.random.default_rng(0))
METRIC = np.diag([0.3, 0.1, 0.7])


def round_trip(problem, path):
    gm.write_certificate(naive.made_up(problem, np.zeros((problem.n_features,) * 2)), path)
    return gm.read_problem(path)


@pytest.mark.parametrize("kind", naive.KINDS)
def test_a_certificate_gives_its_problem_back(kind, tmp_path):
    problem, path = naive.KINDS[kind](GRAPH), tmp_path / "p.gmc"
    found = round_trip(problem, path)
    assert fingerprint(state(found)) == fingerprint(state(problem))
    assert repr(found) == repr(problem)
    assert found.objective(METRIC) == pytest.approx(problem.objective(METRIC), rel=1e-12)
    version = 2 if kind in naive.NEW_KINDS else 1
    assert path.read_bytes().startswith(b"graphmetric certificate %d\n" % version)


@pytest.mark.parametrize("kind", ["complete", "matching", "threshold-squared", "lmnn", "spml"])
def test_a_plain_file_gives_its_problem_back(kind, tmp_path):
    problem, path = naive.KINDS[kind](GRAPH), tmp_path / "p.txt"
    write_problem(battery.Task.of(problem), path)
    path.write_bytes(b"\xef\xbb\xbf\r\n" + path.read_bytes())
    assert fingerprint(state(gm.read_problem(path))) == fingerprint(state(problem))


def test_unused_nodes_change_neither_the_numbering_nor_the_dropped_columns(tmp_path):
    features = np.random.default_rng(0).normal(size=(50, 3)) + 1e9
    features[[7, 20, 31, 40], 2] = 5.0
    problem = gm.incomplete_erm(gm.Graph(features, [(7, 40)]), pairs=[(7, 40), (20, 31), (7, 31)])
    found = round_trip(problem, tmp_path / "p.gmc")
    assert found.pairs.nodes.tolist() == problem.pairs.nodes.tolist()
    assert (found.n_nodes, found.dropped_columns.tolist()) == (50, [2])


def test_every_option_changes_the_fingerprint():
    labels = np.arange(9) % 3
    options = [{}, {"trace": 0.1}, {"trace": 0.2}, {"loss": "squared_hinge"}]
    problems = [
        *(gm.complete_erm(GRAPH, 1, **more) for more in [*options, {"learn_threshold": True}]),
        *(gm.lmnn(GRAPH, labels, 1, **more) for more in [*options, {"pull": 0.4}]),
        gm.lmnn(GRAPH, labels, 2),
        gm.lmnn(GRAPH, labels, targets=(np.arange(9)[:, None] + 3) % 9),
        gm.lmnn(GRAPH, labels == 0, targets=(np.arange(9)[:, None] + 3) % 9),
        gm.spml(GRAPH, l2=0),
        gm.triplet_erm(GRAPH, [(0, 1, 2), (1, 0, 2)]),
        gm.triplet_erm(GRAPH, [(0, 2, 1), (1, 0, 2)]),
        gm.triplet_erm(GRAPH, [(0, 2, 1), (1, 0, 2)], weights=[1, 2]),
        gm.triplet_erm(GRAPH, [(0, 2, 1), (1, 0, 2)], weights=[2, 1]),
    ]
    for one, other in combinations([fingerprint(state(problem)) for problem in problems], 2):
        assert difference(one, other)
    renamed = gm.lmnn(GRAPH, np.array(["z", "y", "x"])[labels], 1)
    assert fingerprint(state(renamed)) == fingerprint(state(problems[5]))


def test_files_that_hold_no_problem_of_ours(tmp_path):
    path = tmp_path / "file"
    with pytest.raises(gm.InputError, match=r"cannot read .*file: No such file"):
        gm.read_problem(path)
    with pytest.raises(gm.InputError, match="read from a file's path; got 3"):
        gm.read_problem(3)
    path.write_text("id,x\n")
    with pytest.raises(gm.InputError, match="neither a graphmetric certificate nor a plain"):
        gm.read_problem(path)
    write_fields({**read_fields(KEPT / "dropped-column.gmc"), "dropped": []}, path)
    with pytest.raises(gm.InputError, match="would not pose: its dropped columns differ"):
        gm.read_problem(path)
    write_fields({**read_fields(KEPT / "networks-diagonal.gmc"), "margin": 2.0}, path)
    with pytest.raises(gm.InputError, match="matching needs l2 above 0, a margin of 1"):
        gm.read_problem(path)
    write_fields({**read_fields(KEPT / "poisson.gmc"), "n_nodes": 2**31 - 1}, path)
    with pytest.raises(gm.TooLargeError, match="past the limit of 2,000,000,000 values"):
        gm.read_problem(path)
