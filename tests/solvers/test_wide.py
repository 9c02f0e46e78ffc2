"""The Newton system in each of its forms, and the wide problems that they serve."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import graphmetric as gm
from graphmetric import budget
from graphmetric.budget import Budget
from graphmetric.data.pairs import all_pairs
from graphmetric.formulations import mapped_nodes
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.solvers import margin, solve, sums
from graphmetric.solvers.newton import system
from graphmetric.solvers.newton.packing import Packing
from graphmetric.solvers.newton.pair_rows import DifferenceRows, TableRows
from graphmetric.solvers.newton.system import NewtonSystem, Plan

SEEDS = st.integers(0, 2**32)
SCALARS = st.sampled_from(["none", "thresholds", "margin"])
N, Q = 9, 4


def both_forms(rng, kind):
    """The same rows as a table and as differences, and their dense matrix from the definition."""
    packing, points = Packing(Q, False), rng.normal(size=(N, Q))
    pairs = ListedPairs.once(all_pairs(N), rng.random(36) < 0.4)
    scalars = {
        "none": csr_array((36, 0)),
        "thresholds": -pairs.incidence(N),
        "margin": csr_array(np.ones((36, 1))),
    }[kind]
    deltas = points[pairs.nodes[:, 0]] - points[pairs.nodes[:, 1]]
    packed = [
        sign * packing.pack(np.outer(d, d)) for sign, d in zip(pairs.signs, deltas, strict=True)
    ]
    forms = [
        TableRows(packing, scalars, pairs.signs, points, pairs.nodes),
        DifferenceRows(packing, scalars, pairs.signs, deltas),
    ]
    return forms, np.hstack([packed, scalars.toarray()])


@given(SEEDS, SCALARS)
def test_every_form_of_the_rows_is_the_same_matrix(seed, kind):
    rng = np.random.default_rng(seed)
    forms, dense = both_forms(rng, kind)
    x, values = rng.normal(size=dense.shape[1]), rng.random(36)
    for rows in forms:
        assert rows.apply(x) == pytest.approx(dense @ x)
        assert rows.adjoint(values) == pytest.approx(values @ dense)
        assert rows.normal(values) == pytest.approx((dense.T * values) @ dense)


@given(SEEDS, SCALARS, st.booleans())
def test_every_preconditioner_gives_newtons_step(seed, kind, penalised):
    rng = np.random.default_rng(seed)
    forms, dense = both_forms(rng, kind)
    packing, size = forms[0].packing, forms[0].packing.size
    curvatures, root = 10 ** rng.uniform(-2, 2, 36), np.eye(Q) + 0.3 * rng.normal(size=(Q, Q))
    penalty, right, targets = (
        penalised * rng.random(Q),
        rng.normal(size=dense.shape[1]),
        rng.normal(size=36),
    )
    matrix = (dense.T * curvatures) @ dense
    matrix[:size, :size] += packing.congruence(root.T @ root) + packing.congruence(np.diag(penalty))
    matrix[size:, size:] += 0.1 * np.eye(len(matrix) - size)
    expected = np.linalg.solve(matrix, right + (curvatures * targets) @ dense)
    kink = np.argsort(-curvatures)[:12]
    plans = [Plan("variables", 0), Plan("kronecker", 0, None, True)]
    for plan in [*plans, Plan("rows", 0, kink, False), Plan("rows", 0, kink, True)]:
        for rows in forms:
            newton = NewtonSystem(rows, curvatures, root, penalty, 0.1, plan)
            step, _ = newton.solve(right, targets, 1e-9, Budget())
            assert step.x == pytest.approx(expected, abs=1e-6)
            assert step.multipliers == pytest.approx(
                curvatures * (dense @ expected - targets), abs=1e-4
            )


def verified(solution, path):
    gm.write_certificate(solution, path / "proof.gmc")
    proof = gm.verify(path / "proof.gmc", solution.problem)
    assert solution.lower <= proof.exact_lower <= proof.exact_upper <= solution.upper
    return proof.certified


@pytest.mark.parametrize(
    "build",
    [
        gm.complete_erm,
        gm.max_margin_matching,
        lambda graph: gm.incomplete_erm(graph, 2500),
        lambda graph: gm.complete_erm(graph, 0.2, "balanced", 1e-3),
    ],
)
def test_a_wide_problem_is_certified_without_the_matrix_of_all_variables(
    build, monkeypatch, tmp_path
):
    problem = build(gm.synthetic_graph(90, 20, noise=0.05, seed=0).explicit())
    expected = gm.solve(problem).upper
    monkeypatch.setattr(system, "MAX_VARIABLES", 0)
    monkeypatch.setattr(system, "CHEAP_STEPS", 0)
    solution = gm.solve(problem)
    assert solution.route == "interior-point"
    assert verified(solution, tmp_path)
    assert solution.upper == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("build", [gm.complete_erm, gm.max_margin_matching])
def test_bounds_through_the_table_of_distances_hold(build, monkeypatch, tmp_path):
    monkeypatch.setattr(mapped_nodes, "WIDE", 1)
    monkeypatch.setattr(mapped_nodes, "NEAR", np.inf)
    monkeypatch.setattr(sums, "TABLE_FLOPS", 0)
    graph = gm.synthetic_graph(60, 8, noise=0.05, seed=0)
    assert verified(gm.solve(build(graph), route="interior-point"), tmp_path)


@given(
    SEEDS, st.sampled_from([gm.max_margin_matching, lambda graph: gm.complete_erm(graph, l2=1e-3)])
)
def test_a_constant_column_amid_others_leaves_the_proof_exact(tmp_path_factory, seed, build):
    graph = gm.synthetic_graph(20, 5, noise=0.05, seed=seed).explicit()
    problem = build(gm.Graph(np.insert(graph.features, 2, 9.0, axis=1), graph.edges))
    solution = gm.solve(problem, route="interior-point")
    assert not solution.dual.lift[:, 2].any()
    assert verified(solution, tmp_path_factory.mktemp("proof"))


def test_a_column_rounded_to_seven_digits_costs_no_accuracy(tmp_path):
    graph = gm.synthetic_graph(80, 5, noise=0.05, seed=0).explicit()
    mean = np.round(graph.features[:, :3].mean(axis=1), 7)
    problem = gm.complete_erm(gm.Graph(np.column_stack([graph.features, mean]), graph.edges))
    assert verified(gm.solve(problem, route="interior-point"), tmp_path)


def test_a_separable_sample_gets_its_largest_margin_on_the_large_route():
    problem = gm.incomplete_erm(gm.synthetic_graph(2000, 8, seed=0), 1500)
    margins = []
    for solution in gm.solve(problem), gm.solve(problem, 1e-2, route="matrix-free"):
        distances = gm.pair_distances(problem.features, solution.metric, problem.pairs.nodes)
        margins.append((problem.pairs.signs * (1 - distances)).min())
    assert margins[0] > 0
    assert margins[1] == pytest.approx(margins[0], rel=0.05)


def test_a_wide_separable_sample_keeps_a_margin_and_predicts_better_than_the_largest(monkeypatch):
    graph = gm.synthetic_graph(20_000, 25, noise=0.05, seed=0)
    problem, test = gm.incomplete_erm(graph, 550), graph.model.draw(300, seed=1)
    largest = gm.solve(problem, 1e-2)
    monkeypatch.setattr(margin, "WIDE_VARIABLES", 0)
    traded = gm.solve(problem, 1e-2)
    assert traded.upper == 0
    assert "has a large margin" in traded.notes[0]
    assert gm.reconstruction_risk(test, traded.metric) < gm.reconstruction_risk(
        test, largest.metric
    )


def test_a_limit_that_ends_even_the_first_pass_leaves_the_bound_at_zero(monkeypatch, tmp_path):
    monkeypatch.setattr(budget, "OVERTIME_SECONDS", 0)
    problem = gm.complete_erm(gm.synthetic_graph(60, 3, noise=0.05, seed=0))
    solution = gm.solve(problem, time_limit=0)
    assert (solution.stopped, solution.lower, solution.factor.any()) == ("time limit", 0, False)
    assert solution.upper == pytest.approx(problem.objective(solution.metric))
    assert not verified(solution, tmp_path)


def test_a_long_run_names_a_quick_gap_even_on_a_pipe(monkeypatch, capsys):
    monkeypatch.setattr(solve, "QUIET_SECONDS", 0)
    problem = gm.complete_erm(gm.synthetic_graph(60, 3, noise=0.05, seed=0))
    gm.solve(problem)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(solve, "LONG_KINK_ROWS", 0)
    gm.solve(problem, progress=False)
    assert capsys.readouterr().err == ""
    gm.solve(problem)
    assert capsys.readouterr().err.count("rtol 0.01 would be much quicker") == 1
