"""No verdict depends on the scale of the costs, on a far node, or on who wrote the file."""

import pickle
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import graphmetric as gm
from graphmetric.oracle.certificate import write_fields
from graphmetric.verifier.proof import negligible_loss
from graphmetric.verifier.reader import interpret, read_fields
from tests.oracle import naive

SEEDS = st.integers(0, 10**6)
GRAPH = gm.synthetic_graph(30, 3, noise=0.05, seed=0).explicit()
SEPARABLE = gm.Graph([[0], [1], [3]], [(0, 1)])  # the loss is 0 from M = ¼ to 1


@pytest.fixture
def path(tmp_path):
    return tmp_path / "proof.gmc"


def with_costs(graph, scale, l2=0.0):
    return gm.complete_erm(graph, class_weight={1: 2 * scale, 0: scale}, l2=l2 * scale)


def two_pairs(unit):
    """A matching whose optimum is all penalty, its optimal Q, and that optimum."""
    graph = gm.Graph(np.array([[0], [1], [3], [4]]) * unit, [(0, 1), (2, 3)])
    best = 0.25 / unit**2
    return gm.max_margin_matching(graph), best, 0.005 * best**2


@pytest.mark.parametrize("unit", [1e2, 1e4, 1e8, 1e20])
@pytest.mark.parametrize("times", [0, 0.5, 0.999, 1, 1.001, 10, 4e5])
def test_a_tiny_optimum_is_not_zero(unit, times):
    problem, best, optimum = two_pairs(unit)
    verdict = gm.check(problem, [[times * best]], bounds=(optimum, optimum), hints=False)
    assert verdict.status == ("optimal" if times == 1 else "suboptimal")
    assert f"the optimum is {optimum:.9g}" in verdict.message
    assert "rtol 1e-06 and atol 1e-12 on the loss" in verdict.message


def test_a_tiny_optimum_that_check_finds_by_itself():
    problem, best, _ = two_pairs(1e4)
    assert gm.check(problem, [[1e-3]]).status == "suboptimal"
    assert gm.check(problem, [[best]]).status == "optimal"


def test_only_an_atol_that_is_given_forgives_a_penalty():
    problem = gm.max_margin_matching(gm.Graph([[0], [1], [3]], []))
    assert gm.check(problem, [[0]], bounds=(0, 0))
    assert gm.check(problem, [[1e-9]], bounds=(0, 0)).status == "suboptimal"
    assert gm.check(problem, [[1e-9]], bounds=(0, 0), atol=1e-12)


def test_the_room_at_zero_needs_a_proof_of_zero():
    problem, noisy = gm.complete_erm(SEPARABLE), [[1 + 1e-9]]
    assert "is 0, within rtol 1e-06 and atol 1e-08" in str(gm.check(problem, noisy, bounds=(0, 0)))
    verdict = gm.check(problem, noisy, bounds=(0, 1e-14))
    assert verdict.status == "undecided"
    assert "the optimum is between 0 and 1e-14" in verdict.message
    assert gm.check(problem, noisy, bounds=(1e-14, 1e-14)).status == "suboptimal"


def test_a_heavy_class_does_not_hide_a_light_one():
    problem = gm.complete_erm(SEPARABLE, class_weight={"edge": 1e12, "non_edge": 1})
    assert gm.check(problem, [[0]], bounds=(0, 0)).status == "suboptimal"


@given(SEEDS, st.sampled_from([0.0, 0.2]), st.sampled_from([0.0, 0.01]), st.integers(-15, 15))
@settings(max_examples=25)
def test_scaling_the_costs_changes_no_verdict(seed, noise, l2, power):
    graph, scale = gm.synthetic_graph(10, 2, noise=noise, seed=seed).explicit(), 10.0**power
    solution, scaled = gm.solve(with_costs(graph, 1, l2)), with_costs(graph, scale, l2)
    bounds = solution.lower * scale, solution.upper * scale
    rng = np.random.default_rng(seed)
    for size in (0, 1e-10, 1e-7, 1e-4, 1):
        change = size * rng.normal(size=(2, 2))
        metric = solution.metric + change + change.T
        plain = gm.check(solution.problem, metric, bounds=solution, hints=False)
        assert gm.check(scaled, metric, bounds=bounds, hints=False).status == plain.status


@pytest.mark.parametrize("scale", [1e-15, 1, 1e15])
@pytest.mark.parametrize(("excess", "status"), [(1e-13, "proved"), (1e-10, "undecided")])
def test_scaling_the_costs_changes_no_proof(scale, excess, status, path):
    gm.write_certificate(naive.made_up(with_costs(SEPARABLE, scale), [[1 + excess]]), path)
    result = gm.verify(path)
    assert result.status == status
    assert (f"within rtol 1e-08 and atol {result.atol:.3g}" in str(result)) == result.certified


def test_a_proof_forgives_no_penalty(path):
    gm.write_certificate(naive.made_up(gm.complete_erm(SEPARABLE, l2=1e-20), [[0.75]]), path)
    result = gm.verify(path)
    assert (result.status, result.exact_atol) == ("undecided", 0)
    assert 0 < result.exact_upper < Fraction(1e-20)


@pytest.mark.parametrize("margin", [1e-12, 1e-7, 1e-3])
@pytest.mark.parametrize(("loss", "power"), [("hinge", 1), ("squared_hinge", 2)])
@pytest.mark.parametrize(
    "build", [partial(gm.spml, l2=0), partial(gm.complete_erm, learn_threshold=True)]
)
def test_a_margin_that_only_scales_the_program_changes_no_verdict(build, loss, power, margin, path):
    graph = gm.synthetic_graph(12, 2, noise=0.05, seed=0).explicit()
    plain = gm.solve(build(graph, margin=1, loss=loss))
    small = gm.solve(problem := build(graph, margin=margin, loss=loss))
    assert small.certified
    assert small.lower / margin**power == pytest.approx(plain.lower, rel=1e-7)
    skew = np.array([[0, 1], [-1, 0]])
    for metric, status in [
        (plain.metric, "optimal"),
        (0 * skew, "suboptimal"),
        (plain.metric + skew, "infeasible"),
        (-np.eye(2), "infeasible"),
    ]:
        assert gm.check(problem, margin * metric, bounds=small, hints=False).status == status
    gm.write_certificate(naive.made_up(problem, 0 * skew), path)
    assert gm.verify(path).status == "undecided"


def test_a_margin_or_pull_too_small_for_floats_is_refused():
    with pytest.raises(gm.InputError, match="pull must be 0, or from 1e-100"):
        gm.lmnn([[0], [1], [3], [4]], list("aabb"), k=1, pull=1e-320)
    with pytest.raises(gm.InputError, match="must be at least 1e-12; got 1e-200"):
        gm.spml(SEPARABLE, margin=1e-200)


def test_a_light_pull_is_not_negligible(path):
    problem = gm.lmnn([[0], [1], [3], [4]], list("aabb"), k=1, pull=1e-13)  # 4/3 · pull at M = 1/3
    assert gm.check(problem, [[2]], hints=False).status != "optimal"
    gm.write_certificate(naive.made_up(problem, [[2]]), path)
    assert gm.verify(path).status == "undecided"


@pytest.mark.parametrize("kind", naive.KINDS)
def test_the_verifier_finds_the_same_negligible_loss(kind, path):
    problem = naive.KINDS[kind](GRAPH)
    thresholds = np.zeros(problem.n_nodes) if problem.has_node_thresholds else None
    gm.write_certificate(naive.made_up(problem, np.eye(3), thresholds=thresholds), path)
    exact = negligible_loss(interpret(read_fields(path)))
    assert float(exact) == pytest.approx(problem.negligible_loss, rel=1e-14, abs=0)


def test_the_reader_chooses_the_tolerance(path):
    gm.write_certificate(naive.made_up(gm.complete_erm(GRAPH), np.zeros((3, 3))), path)
    write_fields({**read_fields(path), "rtol": 1.0}, path)
    assert str(gm.verify(path)).startswith(
        "Undecided: the file's bounds hold, but do not meet within rtol 1e-08.\n"
    )


def test_a_loose_certificate_says_how_to_check_it(path):
    problem = gm.complete_erm(gm.Graph([[0], [1], [2]], [(0, 2)]))  # ½ at M = ¼
    gm.write_certificate(naive.made_up(problem, [[0.501]], shares=[1, 0.5, 1]), path)
    write_fields({**read_fields(path), "rtol": 0.01}, path)
    assert gm.verify(path).status == "undecided"
    assert "verify with --rtol 0.01" in str(gm.verify(path))
    assert "Proved: the file's bounds hold, and meet within rtol 0.01." in str(
        gm.verify(path, rtol=0.01)
    )


@pytest.mark.parametrize("far", [1e4, 1e8, 1e15])
@pytest.mark.parametrize("rest", [[[0, 0], [0, 0.9], [3, 0]], [[0, 0], [0, 0.9]]])
@pytest.mark.parametrize("diagonal", [False, True])
def test_a_far_node_excuses_no_negative_eigenvalue(rest, far, diagonal):
    problem = gm.complete_erm(gm.Graph([*rest, [far, 0]], [(0, 1)]), diagonal=diagonal)
    verdict = gm.check(problem, np.diag([1, -1]), bounds=(0, 0))
    assert verdict.status == "infeasible"
    assert "past psd_tol 1e-06" in verdict.message


@given(SEEDS, st.integers(2, 8))
@settings(max_examples=25)
def test_a_far_node_changes_no_verdict_about_the_rest(seed, power):
    # It is unlinked and costs nothing, so the optimum only takes the new pairs into its mean.
    rng = np.random.default_rng(seed)
    graph = gm.synthetic_graph(12, 2, noise=0.1, seed=seed).explicit()
    solution = gm.solve(gm.complete_erm(graph))
    values, vectors = np.linalg.eigh(solution.metric)
    far = 10.0**power * (vectors[:, 1] + rng.uniform(-1, 1) * vectors[:, 0]) / values[1] ** 0.5
    larger = gm.complete_erm(gm.Graph(np.vstack([graph.features, far]), graph.edges))
    bounds = solution.lower * 66 / 78, solution.upper * 66 / 78
    dented = vectors * [-0.01 * values[1], values[1]] @ vectors.T
    lopsided = solution.metric + np.array([[0, 0.01], [-0.01, 0]]) * values[1]
    for metric in (solution.metric, 2 * solution.metric, dented, lopsided):
        before = gm.check(solution.problem, metric, bounds=solution, hints=False)
        assert gm.check(larger, metric, bounds=bounds, hints=False).status == before.status


@given(SEEDS, st.sampled_from(list(naive.KINDS)), st.integers(3, 8), st.booleans())
@settings(max_examples=30)
def test_a_certified_solution_is_optimal_whatever_its_outlier(seed, kind, power, is_linked):
    graph = gm.synthetic_graph(12, 2, noise=0.05, seed=seed).explicit()
    features = graph.features.copy()
    features[0] += 10.0**power * np.random.default_rng(seed).normal(size=2)
    edges = graph.edges[is_linked | (graph.edges[:, 0] > 0)]
    solution = gm.solve(naive.KINDS[kind](gm.Graph(features, edges)))
    assume(solution.certified)
    gm.assert_optimal(solution.problem, factor=solution.factor, bounds=solution)
    if solution.has_metric:
        gm.assert_optimal(solution.problem, solution.metric, bounds=solution)


def test_a_missing_value_code_in_one_cell():
    features = GRAPH.features.copy()
    features[0, 0] = 999999
    solution = gm.solve(gm.complete_erm(gm.Graph(features, GRAPH.edges[GRAPH.edges[:, 0] > 0])))
    assert gm.check(solution.problem, solution.metric, bounds=solution)


def test_a_long_edge_changes_no_verdict_on_a_matching():
    # It is its far end's shortest pair by much, so it costs nothing, and Q = ¼ stays optimal.
    graph = gm.Graph([[0], [1], [3], [4], [1e6], [2e6]], [(0, 1), (2, 3), (4, 5)])
    problem, optimum = gm.max_margin_matching(graph), 0.005 / 16
    theta = np.array([1.25, 0, 0, 1.25, 0, 5e11])
    solution = naive.made_up(problem, [[0.5]], thresholds=theta, lower=optimum, upper=optimum)
    statuses = [gm.check(problem, [[Q]], bounds=solution).status for Q in (0.25, 0.5)]
    assert statuses == ["optimal", "suboptimal"]


@pytest.mark.parametrize("value", [-np.finfo(float).max, np.finfo(float).max, 1e200])
@pytest.mark.parametrize("options", [{}, {"diagonal": True}, {"l2": 0.01}])
def test_a_huge_constant_column_changes_nothing(value, options):
    graph = gm.synthetic_graph(100, 2, noise=0.05, seed=0).explicit()
    solution = gm.solve(gm.complete_erm(graph, **options))
    features = np.column_stack([graph.features, np.full(100, value)])
    problem = gm.complete_erm(gm.Graph(features, graph.edges), **options)
    bounds, zero = (solution.lower, solution.upper), np.zeros((3, 3))
    assert problem.objective(zero) == pytest.approx(solution.problem.objective(zero[:2, :2]))
    assert gm.check(problem, zero, bounds=bounds).status == "suboptimal"
    assert gm.check(problem, np.pad(solution.metric, (0, 1)), bounds=bounds)
    assert gm.check(problem, zero).upper == pytest.approx(solution.upper)


def test_known_bounds_are_tied_to_their_problem():
    case, other = gm.battery.case("complete-noisy"), gm.battery.case("complete-margin")
    solution, proof = gm.solve(case.problem), gm.verify(case.certificate)
    copied = pickle.loads(pickle.dumps(case.bounds))
    for bounds in (solution, proof, case, case.bounds, copied, case.certificate):
        assert gm.check(case.problem, factor=case.factor, bounds=bounds)
        with pytest.raises(gm.InputError, match=r"another problem: its margin is 0\.0, not 0\.25"):
            gm.check(other.problem, factor=other.factor, bounds=bounds)
    assert gm.check(case.problem, factor=case.factor, bounds=str(case.certificate))


def test_bounds_that_name_no_problem_are_refused():
    verdict = gm.check(gm.complete_erm(SEPARABLE), [[0.5]], bounds=(0, 0))
    with pytest.raises(gm.InputError, match=r"bounds must be \(lower, upper\), a Solution"):
        gm.check(gm.complete_erm(GRAPH), np.eye(3), bounds=verdict)
