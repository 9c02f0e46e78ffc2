import hashlib
import json
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import graphmetric as gm
from graphmetric.verifier import reader
from tests.oracle import naive

KEPT = Path(__file__).parent / "certificates"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "proof.gmc"


def graph(**options):
    return naive.random_graph(np.random.default_rng(0), **options)


@pytest.mark.parametrize("kind", naive.KINDS)
def test_the_solvers_bounds_are_proved(kind, path):
    solution = gm.solve(naive.KINDS[kind](graph(n=12)), route="interior-point")
    gm.write_certificate(solution, path)
    result = gm.verify(path, solution.problem)
    assert result.status == "proved"
    assert solution.lower <= result.lower <= result.exact_lower <= result.exact_upper
    assert result.exact_upper <= result.upper <= solution.upper


def line_with_known_optimum():
    """Edges at D = 4m and non-edges at D = m cost (4m − 1)₊ + 2 (1 − m)₊ over 3: ½ at m = ¼."""
    problem = gm.complete_erm(gm.Graph([[0], [1], [2]], [(0, 2)]))
    return naive.made_up(problem, [[0.5]], shares=[1, 0.5, 1], lower=0.5, upper=0.5)


def test_a_closed_form_is_met_exactly(path):
    gm.write_certificate(line_with_known_optimum(), path)
    result = gm.verify(path, rtol=0)
    assert result.exact_lower == result.exact_upper == Fraction(1, 2)
    assert str(result).splitlines() == [
        "Proved: the file's bounds hold, and meet within rtol 0.",
        "In exact arithmetic, 0.5 <= optimum <= 0.5 (relative gap 0.0e+00).",
        "Problem: complete ERM on 3 nodes, 1 features and 3 pairs (1 edges); full M, margin 0, "
        "l2 0, weight 1/3 for an edge and 1/3 for a non-edge.",
        "It was not compared with yours.",
    ]


def test_the_same_solution_gives_the_same_bytes_as_ever(path):
    gm.write_certificate(line_with_known_optimum(), path)
    assert path.read_bytes() == (KEPT / "line.gmc").read_bytes()


def test_the_format_is_as_documented():
    first, second, rest = (KEPT / "line.gmc").read_bytes().split(b"\n", 2)
    assert first == b"graphmetric certificate 1"
    assert json.loads(second)["edge_weight"] == "1/3"
    floats, integers = [0, 1, 2, 0.5, 1, 0.5, 1], [0, 1, 2, 1, 0, 1, 2]
    assert rest[:-32] == np.array(floats, "<f8").tobytes() + np.array(integers, "<i4").tobytes()
    assert rest[-32:] == hashlib.sha256(b"\n".join([first, second, rest[:-32]])).digest()


@pytest.mark.parametrize("name", ["line", "dropped-column", "poisson", "networks-diagonal"])
def test_version_1_files_still_open(name):
    assert gm.verify(KEPT / f"{name}.gmc").status == "proved"


@pytest.mark.parametrize(("name", "optimum"), [("lmnn", "2/3"), ("threshold", "1/15")])
def test_version_2_files_prove_their_closed_forms(name, optimum):
    result = gm.verify(KEPT / f"{name}.gmc")
    assert result.status == "proved"
    assert result.exact_lower <= Fraction(optimum) * (1 + Fraction(1, 10**15))  # 0.1 is rounded
    assert result.exact_upper >= Fraction(optimum)


def test_version_2_is_as_documented(path):
    problem = gm.lmnn([[0], [1], [3], [4]], list("bbaa"), k=1)
    shares = np.array([0, 0, 0.5, 0, 0, 0.25, 0, 0])  # on (1, 0, 2) and (2, 3, 1)
    gm.write_certificate(naive.made_up(problem, [[2]], shares=shares), path)
    first, second, rest = path.read_bytes().split(b"\n", 2)
    assert first == b"graphmetric certificate 2"
    assert json.loads(second).items() >= {"pull": 0.5, "trace": 0, "squared": False}.items()
    floats = [0, 1, 3, 4, 2, 0.5, 0.25]
    integers = [0, 1, 2, 3, 2, 5, *[0, 1, 1, 0, 2, 3, 3, 2], *[0, 0, 2, 2]]
    assert rest[:-32] == np.array(floats, "<f8").tobytes() + np.array(integers, "<i4").tobytes()


def test_rows_with_different_counts_can_have_the_same_multiplier(path):
    """The two triplets contradict each other, so G is 0 only if their α are exactly equal."""
    problem = gm.triplet_erm([[0], [1], [3]], [(0, 1, 2), (0, 2, 1)], weights=[0.1, 0.3])
    solution = naive.made_up(problem, [[0]])
    blocks = [(problem.rows.with_counts(np.ones(2)), np.full(2, 0.1))]
    gm.write_certificate(
        replace(solution, dual=replace(solution.dual, multipliers=lambda: blocks)), path
    )
    assert gm.verify(path).exact_lower == 2 * Fraction(0.1)


def test_the_limits_on_triplets(path, monkeypatch):
    solution = naive.made_up(naive.KINDS["lmnn"](graph()), np.eye(3))
    gm.write_certificate(solution, path)
    monkeypatch.setitem(reader.LIMITS, "triplets", 107)
    for work in (lambda: gm.verify(path), lambda: gm.write_certificate(solution, path)):
        with pytest.raises(gm.TooLargeError, match="108 triplets are past a certificate's limit"):
            work()


def test_wide_bounds_are_undecided(path):
    gm.write_certificate(naive.made_up(gm.complete_erm(graph()), np.eye(3), upper=1e3), path)
    result = gm.verify(path)
    assert (result.status, result.confirmed, result.lower) == ("undecided", True, 0)
    assert not result
    assert "do not meet within rtol 1e-08" in str(result)


def test_only_the_nodes_in_a_sample_are_stored(path):
    problem = gm.incomplete_erm(gm.synthetic_graph(5000, 3, tau=0.5), 10)
    gm.write_certificate(gm.solve(problem, route="interior-point"), path)
    assert path.stat().st_size < 2000
    assert "incomplete ERM on 5,000 nodes" in gm.verify(path, problem).problem


def nudged(g):
    features = g.features.copy()
    features[3, 1] = np.nextafter(features[3, 1], 9)
    return gm.Graph(features, g.edges)


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (lambda g: gm.complete_erm(nudged(g)), "its features differ"),
        (lambda g: gm.complete_erm(gm.Graph(g.features, g.edges[1:])), "its edges differ"),
        (lambda g: gm.complete_erm(g, margin=0.1), "its margin is 0.0, not 0.1"),
        (lambda g: gm.complete_erm(g, l2=1), "its l2 is 0.0, not 1.0"),
        (lambda g: gm.complete_erm(g, diagonal=True), "its diagonal is False, not True"),
        (lambda g: gm.complete_erm(g, class_weight={1: 2}), "its edge_weight is 1/36, not 1/18"),
        (lambda g: gm.incomplete_erm(g, 9), "its formulation differs"),
        (gm.max_margin_matching, "its formulation differs"),
    ],
)
def test_another_problem_is_named(other, words, path):
    gm.write_certificate(naive.made_up(gm.complete_erm(graph()), np.eye(3)), path)
    with pytest.raises(gm.InputError, match=f"about another problem: {words}"):
        gm.verify(path, other(graph()))


def test_a_graph_is_no_problem():
    with pytest.raises(gm.InputError, match="verify needs a problem, such as"):
        gm.verify(KEPT / "line.gmc", graph())
    with pytest.raises(gm.InputError, match="check needs a problem, such as"):
        gm.check(graph(), np.eye(3))


def test_other_repeats_of_the_same_pairs_are_another_problem(path):
    one, other = (gm.incomplete_erm(graph(), pairs=[(0, 1), (1, 2), (1, k)]) for k in (0, 2))
    gm.write_certificate(naive.made_up(one, np.zeros((3, 3))), path)
    with pytest.raises(gm.InputError, match="its counts differ"):
        gm.verify(path, other)


def test_dropped_columns_are_printed(path):
    x = np.random.default_rng(0).normal(size=(5, 6))
    features = np.column_stack([np.ones(5), x[:, 0], x[:, 0] + 1e-12 * x[:, 1], x[:, 2:]])
    problem = gm.complete_erm(graph(n=5, features=features))
    gm.write_certificate(naive.made_up(problem, np.zeros((7, 7))), path)
    result = gm.verify(path, problem)
    assert dict(result.dropped) == {0: 0, 2: pytest.approx(5e-12, abs=4.9e-12), 6: 0}
    assert "Column 2 is dropped: it is" in str(result)


def test_limits_apply_to_writing_and_reading(path, monkeypatch):
    solution = naive.made_up(gm.complete_erm(graph()), np.eye(3))
    gm.write_certificate(solution, path)
    monkeypatch.setitem(reader.LIMITS, "pairs", 35)
    with pytest.raises(gm.TooLargeError, match="36 pairs are past a certificate's limit of 35"):
        gm.write_certificate(solution, path)
    monkeypatch.setitem(reader.LIMITS, "bytes", 100)
    with pytest.raises(gm.TooLargeError, match="bytes are past a certificate's limit of 100"):
        gm.verify(path)


def test_two_million_pairs(path):
    # On a line with unit steps, D = (i − j)² / 16, and n − d pairs are d apart.
    n = 2001
    problem = gm.complete_erm(gm.Graph(np.arange(n)[:, None], [(0, n - 1)]))
    gm.write_certificate(naive.made_up(problem, [[0.25]]), path)
    loss = (
        Fraction((n - 1) ** 2, 16) - 1 + sum((n - d) * (1 - Fraction(d * d, 16)) for d in (1, 2, 3))
    )
    assert gm.verify(path).exact_upper == loss / (n * (n - 1) // 2)


def test_the_verifier_stands_alone():
    program = "import sys, graphmetric as gm; gm.verify(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", program, KEPT / "poisson.gmc"]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    ours = {name.split(".")[1] for name in modules if name.startswith("graphmetric.")}
    assert ours == {"verifier", "errors", "limits"}
    assert not {"cvxpy", "scs", "clarabel", "highspy", "scipy.optimize"} & set(modules)
