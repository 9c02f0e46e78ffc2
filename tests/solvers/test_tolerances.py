"""Tolerances follow the problem, and nothing is passed off as more than it is."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphmetric as gm
from graphmetric.cli.main import main

GRAPH = gm.synthetic_graph(30, 3, noise=0.05, seed=0).explicit()


@pytest.mark.parametrize("route", ["auto", "interior-point", "matrix-free"])
@pytest.mark.parametrize("cost", [1e-15, 1e-13, 1.0, 1e15])
def test_scaling_the_costs_scales_the_optimum(cost, route):
    problem = gm.complete_erm(GRAPH, class_weight={"edge": cost, "non_edge": cost})
    rtol = 1e-4 if route == "matrix-free" else 1e-8
    solution = gm.solve(problem, rtol, route=route)
    assert solution.certified
    assert solution.upper / cost == pytest.approx(0.04184278, rel=max(rtol, 2e-7))
    assert "optimum is 0" not in str(solution)


@pytest.mark.parametrize("unit", [1e2, 1e4, 1e8])
def test_a_tiny_optimum_is_found_to_the_relative_gap(unit):
    graph = gm.Graph(unit * np.array([[0], [1], [3], [4]]), [[0, 1], [2, 3]])
    solution = gm.solve(gm.max_margin_matching(graph))
    assert solution.certified
    assert solution.lower * unit**4 == pytest.approx(3.125e-4, rel=1e-7)
    assert "optimum is 0" not in str(solution)


def test_certified_names_its_tolerance():
    assert gm.solve(gm.complete_erm(GRAPH), 1e-2).message.endswith("within rtol 0.01.")
    assert gm.solve(gm.complete_erm(GRAPH)).message.endswith("within rtol 1e-08.")


def test_only_an_optimum_of_exactly_0_is_called_0():
    separable = gm.solve(gm.complete_erm(gm.Graph([[0], [1], [3]], [[0, 1]])))
    assert separable.upper == 0
    assert "The optimum is 0." in str(separable)
    # An edge and a non-edge of the same length must both sit exactly on the threshold.
    tied = gm.solve(gm.complete_erm(gm.Graph([[0], [3], [6]], [[0, 1]])))
    assert tied.certified
    assert "atol" in tied.message
    assert "The optimum is 0." not in str(tied)


def far_linked_node():
    graph = gm.synthetic_graph(20, 2, noise=0.05, seed=12).explicit()
    return gm.Graph(np.vstack([graph.features, [1e8, 7e7]]), np.vstack([graph.edges, [0, 20]]))


def test_a_metric_that_would_miss_the_bound_is_withheld():
    problem = gm.complete_erm(far_linked_node())
    solution = gm.solve(problem)
    assert solution.certified
    assert gm.check(problem, factor=solution.factor, bounds=solution)
    with pytest.raises(gm.PrecisionError, match="use the factor L"):
        _ = solution.metric


def test_the_command_saves_the_factor_and_no_such_metric(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = far_linked_node()
    np.save("nodes.npy", graph.features)
    np.save("edges.npy", graph.edges)
    words = ["solve", "nodes.npy", "edges.npy", "--json", "--factor", "L.npy", "--metric", "M.npy"]
    assert main(words) == 2
    printed = capsys.readouterr()
    assert json.loads(printed.out)["metric"] is None
    assert "M.npy is not written" in printed.err
    assert not (tmp_path / "M.npy").exists()
    assert gm.check(gm.complete_erm(graph), factor=np.load("L.npy"))


@given(st.integers(0, 2**32), st.integers(0, 8), st.booleans())
def test_a_metric_that_is_handed_out_attains_the_bound(seed, power, linked):
    rng = np.random.default_rng(seed)
    graph = gm.synthetic_graph(15, 2, noise=0.05, seed=rng).explicit()
    features = np.vstack([graph.features, 10.0**power * rng.normal(size=2)])
    problem = gm.complete_erm(gm.Graph(features, [*graph.edges, *[[0, 15]] * linked]))
    solution = gm.solve(problem)
    assert solution.has_metric or power > 2
    if solution.has_metric:
        assert problem.objective(solution.metric) <= solution.upper * (1 + 1e-7) + 1e-12


@pytest.mark.parametrize("n_far", [1, 2])
def test_far_rows_do_not_make_a_real_column_drop(n_far):
    features = [[0, 0], [1, 0], [0, 1], [1, 1]] + [[9999999999] * 2] * n_far
    problem = gm.complete_erm(gm.Graph(features, [[0, 1], [2, 3]]))
    with pytest.raises(gm.InputError, match=r"row 4 .* so far .* column 1 would be dropped"):
        gm.solve(problem)


def test_a_far_row_leaves_a_true_dependence_dropped():
    x, z = np.random.default_rng(0).normal(size=(2, 20))
    x[0] = 1e8
    graph = gm.Graph(np.column_stack([x, z, 0.3 * x + 0.7 * z]), [[0, 1]])
    assert gm.complete_erm(graph).dropped_columns.tolist() == [2]


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_dependence_hidden_by_low_precision_is_refused(dtype):
    a, b, c = GRAPH.features.astype(dtype).T
    with pytest.raises(gm.InputError, match=r"column 3 .* depends on earlier columns"):
        gm.solve(gm.complete_erm(gm.Graph(np.column_stack([a, b, c, a + b]), GRAPH.edges)))
    assert gm.solve(gm.complete_erm(gm.Graph(np.column_stack([a, b, c]), GRAPH.edges))).certified


def test_a_matching_that_learns_nothing_says_so_first(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    features, edges = rng.normal(size=(40, 2)), np.column_stack([range(40), rng.permutation(40)])
    solution = gm.solve(gm.max_margin_matching(gm.Graph(features, edges)))
    assert solution.is_trivial
    assert str(solution).startswith("M = 0 is optimal")
    np.save("nodes.npy", features)
    np.save("edges.npy", edges)
    assert main(["solve", "nodes.npy", "edges.npy", "--formulation", "matching", "--no-score"]) == 0
    printed = capsys.readouterr().out
    assert printed.index("M = 0 is optimal") < printed.index("Certified")
    assert "Weight of each feature" not in printed
