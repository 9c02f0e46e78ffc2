"""Problems whose optima are known in closed form, or from an independent formulation."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import graphmetric as gm
from graphmetric import battery
from graphmetric.data.datasets import load_wine
from graphmetric.solvers.newton import system

CASES = [
    json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_text().splitlines()
]
WAYS = {
    "scs": {"route": "cvxpy"},
    "clarabel": {"route": "cvxpy", "solver": "clarabel"},
    "interior-point": {"route": "interior-point"},
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_each_case_is_certified_at_its_optimum(case, way):
    graph = gm.Graph(case["features"], case["edges"])
    problem = getattr(gm, case["formulation"])(graph, **case["options"])
    solution = gm.solve(problem, **WAYS[way])
    assert solution.certified
    assert solution.lower == pytest.approx(case["optimum"], abs=3e-9)
    assert problem.objective(solution.metric) == pytest.approx(case["optimum"], abs=3e-9)
    # With no edges there is nothing left for a solver to do.
    assert way == "interior-point" or "interior" not in solution.solver or not case["edges"]


def test_wine_in_raw_units():
    solution = gm.solve(gm.complete_erm(load_wine()))
    assert solution.certified
    assert solution.upper == pytest.approx(0.01077113, abs=1e-8)
    assert gm.solve(gm.max_margin_matching(load_wine())).certified


@pytest.mark.parametrize("case", battery.cases("full"), ids=lambda case: case.name)
def test_the_matrix_free_route_solves_the_battery(case):
    solution = gm.solve(case.problem, 1e-4, route="matrix-free")
    assert solution.certified
    assert solution.lower <= case.upper
    assert solution.upper >= case.lower


@pytest.mark.parametrize("diagonal", [False, True])
@pytest.mark.parametrize("build", [gm.complete_erm, gm.max_margin_matching])
def test_conjugate_gradients_agree_with_the_working_set(build, diagonal, monkeypatch):
    problem = build(gm.synthetic_graph(60, 5, noise=0.05, seed=2), diagonal=diagonal)
    exact = gm.solve(problem)
    monkeypatch.setattr(system, "MAX_VARIABLES", 0)
    monkeypatch.setattr(system, "CHEAP_STEPS", 0)
    rough = gm.solve(problem, 1e-4, route="matrix-free")
    assert rough.certified
    assert rough.lower <= exact.upper <= rough.upper * (1 + 1e-8)


@pytest.mark.parametrize("way", WAYS)
def test_a_flat_optimum_gives_the_largest_margin(way):
    # The edge has D = m and the nearest non-edge 4m, so the margins 1 − m and 4m − 1 meet at 2/5.
    solution = gm.solve(gm.complete_erm(gm.Graph([[0], [1], [3]], [[0, 1]])), **WAYS[way])
    assert solution.metric[0, 0] == pytest.approx(0.4, abs=1e-6)
    assert "largest margin, 0.6" in solution.notes[0]


def test_the_largest_margin_agrees_with_its_own_program():
    import cvxpy as cp

    graph = gm.synthetic_graph(60, 3, scramble=False, seed=3).explicit()
    pairs = gm.complete_erm(graph).pairs.listed()
    deltas = np.subtract(*graph.features[pairs.nodes.T])
    metric, margin = cp.Variable((3, 3), PSD=True), cp.Variable()
    distances = cp.sum(cp.multiply(deltas @ metric, deltas), axis=1)
    best = cp.Problem(cp.Maximize(margin), [cp.multiply(pairs.signs, 1 - distances) >= margin])
    ours = gm.pair_distances(graph.features, gm.solve(gm.complete_erm(graph)).metric, pairs.nodes)
    assert (pairs.signs * (1 - ours)).min() == pytest.approx(best.solve("CLARABEL"), abs=1e-6)


@pytest.mark.parametrize("build", [gm.max_margin_matching, partial(gm.complete_erm, l2=0.01)])
def test_more_features_than_nodes_cost_no_more_than_their_span(build, tmp_path):
    rng = np.random.default_rng(0)
    narrow, edges = rng.normal(size=(12, 11)), rng.integers(12, size=(20, 2))
    wide = narrow @ np.linalg.qr(rng.normal(size=(120, 11)))[0].T
    solution = gm.solve(build(gm.Graph(wide, edges)))
    gm.write_certificate(solution, tmp_path / "proof.gmc")
    assert gm.verify(tmp_path / "proof.gmc").certified
    assert solution.upper == pytest.approx(gm.solve(build(gm.Graph(narrow, edges))).upper)


def test_binary_features_put_most_pairs_on_the_kink():
    graph = gm.synthetic_graph(400, 4, noise=0.05, scramble=False, seed=0).explicit()
    assert gm.solve(gm.complete_erm(gm.Graph(graph.features > 0.5, graph.edges))).certified


def test_a_tied_matching_in_huge_units_is_proved_in_integers(tmp_path):
    # Swapping two identical nodes gives a rival of the same length whatever Q is: 4 flips, n = 5.
    features = 1e8 * np.array([[0, 0], [0, 0], [1, 2], [2, 1], [9, 7]])
    solution = gm.solve(gm.max_margin_matching(gm.Graph(features, [[0, 2], [1, 3]])))
    gm.write_certificate(solution, tmp_path / "proof.gmc")
    assert gm.verify(tmp_path / "proof.gmc").certified
    assert solution.lower == pytest.approx(4 / 5)


def test_nearly_dependent_columns_are_certified_through_the_factor():
    graph = gm.synthetic_graph(30, 2, noise=0.05, scramble=False, seed=0).explicit()
    x, y = graph.features.T
    solution = gm.solve(gm.complete_erm(gm.Graph(np.column_stack([x, x + 1e-6 * y]), graph.edges)))
    assert solution.certified
    assert solution.upper == pytest.approx(gm.solve(gm.complete_erm(graph)).upper)
    assert "use the factor L" in solution.notes[0]


def test_groups_that_are_separate_only_up_to_rounding_are_undecided():
    case = next(case for case in CASES if case["name"] == "edges-inside-groups")
    mixed = case["features"] @ np.random.default_rng(0).normal(size=(4, 4))
    solution = gm.solve(gm.complete_erm(gm.Graph(mixed, case["edges"])))
    assert solution.upper == pytest.approx(case["optimum"])
    assert not solution.certified
    assert "rounding" in solution.notes[-1]


def test_features_that_say_nothing_give_a_matching_the_zero_metric():
    rng = np.random.default_rng(0)
    graph = gm.Graph(rng.normal(size=(400, 3)), rng.integers(400, size=(800, 2)))
    solution = gm.solve(gm.max_margin_matching(graph))
    assert solution.certified
    assert solution.upper == pytest.approx(2 * graph.n_edges / 400)
    assert not solution.metric.any()
