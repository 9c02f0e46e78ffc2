import dataclasses
import subprocess
import sys
from fractions import Fraction
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphmetric as gm
from tests.oracle import naive

GRAPH = gm.synthetic_graph(20, 3, noise=0.05, scramble=False, seed=0).explicit()
LINE = gm.complete_erm(gm.Graph([[0], [1], [2]], [(0, 2)]))  # its optimum is ½, at M = ¼


def solve(problem):
    return gm.solve(problem, route="interior-point")


@cache
def solved(kind):
    return solve(naive.KINDS[kind](GRAPH))


def judge(solution, *arguments, **options):
    return gm.check(solution.problem, *arguments, bounds=solution, **options)


def with_features(features):
    return gm.complete_erm(gm.Graph(features, GRAPH.edges))


@pytest.mark.parametrize("kind", naive.KINDS)
def test_optimal_and_suboptimal(kind):
    solution = solved(kind)
    assert judge(solution, solution.metric, objective=solution.upper).status == "optimal"
    assert judge(solution, factor=solution.factor).status == "optimal"
    verdict = judge(solution, 1.5 * solution.metric)
    excess = solution.problem.objective(1.5 * solution.metric) - solution.upper
    assert (verdict.status, verdict.excess) == ("suboptimal", pytest.approx(excess))
    assert "right up to scale: 0.66" in verdict.message


@pytest.mark.parametrize("kind", ["complete", "diagonal", "poisson", "matching"])
def test_plain_cvxpy_passes(kind):
    program = solved(kind).problem.to_cvxpy()
    program.solve("CLARABEL", tol_gap_abs=1e-9, tol_gap_rel=1e-9, tol_feas=1e-9)
    assert judge(solved(kind), program.var_dict["M"].value, objective=program.value)


def test_without_bounds_it_solves():
    verdict = gm.assert_optimal(LINE, [[0.25]])
    assert (verdict.lower, verdict.upper) == pytest.approx((0.5, 0.5))
    with pytest.raises(dataclasses.FrozenInstanceError):
        verdict.status = "suboptimal"
    with pytest.raises(AssertionError, match=r"Suboptimal: .* too high by at least 0\.166 "):
        gm.assert_optimal(LINE, [[0.5]])


@pytest.mark.parametrize(
    ("excess", "bounds", "status"),
    [
        (0.99e-6, (0.5, 0.5), "optimal"),
        (1.01e-6, (0.5, 0.5), "suboptimal"),
        (0, (0.49999, 0.5), "undecided"),
        (1e-4, (0.5, 0.6), "undecided"),
        (0, (0.6, 0.6), "undecided"),
    ],
)
def test_the_tolerance_is_sharp(excess, bounds, status):
    # Past ¼ the objective rises by 2/3 a unit.
    assert gm.check(LINE, [[0.25 + 0.75 * excess]], bounds=bounds).status == status


def test_tiny_costs_do_not_make_everything_pass():
    problem = gm.complete_erm(LINE.pairs.graph, class_weight={1: 1e-20, 0: 1e-20})
    assert gm.check(problem, [[0.5]], bounds=(5e-21, 5e-21)).status == "suboptimal"


def test_any_of_several_optima_passes_and_zero_has_room_for_noise():
    problem = gm.complete_erm(gm.Graph([[0], [1], [3]], [(0, 1)]))  # 0 from ¼ to 1
    statuses = [
        gm.check(problem, [[m]], bounds=(0, 0)).status for m in (0.25, 1, 1 + 1e-9, 1.00001)
    ]
    assert statuses == ["optimal", "optimal", "optimal", "suboptimal"]
    assert not gm.check(problem, [[1 + 1e-9]], bounds=(0, 0), atol=1e-12)


@pytest.mark.parametrize("units", [(1, 1, 1), (1e-8, 1, 1e8), (1e20, 1e20, 1e-3)])
@pytest.mark.parametrize(("dent", "status"), [(1e-10, "optimal"), (1e-4, "infeasible")])
def test_the_psd_tolerance_ignores_units(units, dent, status):
    # Only the first column matters, so a dent in the last one leaves the objective at 0.
    x = np.array([[0, 0, 1], [0.1, 1, 0], [3, 1, 1], [3.1, 0, 0.5]]) * units
    problem = gm.complete_erm(gm.Graph(x, [(0, 1), (2, 3)]))
    metric = np.diag([1, 0, -dent]) / np.outer(units, units)
    assert gm.check(problem, metric, bounds=(0, 0)).status == status


def test_a_column_that_changes_no_distance_excuses_nothing():
    problem = gm.complete_erm(gm.Graph([[0, 0, 7], [1, 1, 7], [3, 0, 7]], [(0, 1)]))
    for diagonal in ([0.5, 0, -1], [0.5, -0.01, 1e15]):
        assert gm.check(problem, np.diag(diagonal), bounds=(0, 0)).status == "infeasible"
    assert gm.check(problem, np.diag([0.5, 0, 1e15]), bounds=(0, 0))


def test_scoring_below_the_optimum_by_being_indefinite_never_passes():
    # Only the two edges are long in the second column, so a negative weight there pays.
    graph = gm.Graph([[0, 0], [2, 1], [2, -1], [1, 0]], [(0, 1), (0, 2)])
    problem = gm.incomplete_erm(graph, pairs=[(0, 1), (0, 2)] + [(0, 3)] * 10)
    assert gm.check(problem, np.diag([1, 0]), bounds=(0.5, 0.5))
    # Here the gain hides the loss from a wrong first weight, and the objective is right.
    hidden = np.diag([1.0001, -0.0004])
    assert problem.objective(hidden) == pytest.approx(0.5, rel=1e-12)
    assert gm.check(problem, hidden, bounds=(0.5, 0.5), psd_tol=0.1).status == "undecided"
    verdict = gm.check(problem, np.diag([1, -1e-3]), bounds=(0.5, 0.5), psd_tol=0.1)
    assert verdict.status == "infeasible"
    assert "scores below the optimum" in verdict.message


def test_fitting_a_dropped_columns_rounding_is_undecided():
    problem = gm.complete_erm(gm.Graph([[0, 0], [1, 1 + 2.0**-33], [2, 2]], [(0, 2)]))
    assert gm.check(problem, [[0.25]], bounds=(0.5, 0.5))  # on the kept column, as to_cvxpy has it
    assert gm.check(problem, np.eye(2) / 8, bounds=(0.5, 0.5))
    verdict = gm.check(problem, factor=[[2.0**35, -(2.0**35)]], bounds=(0.5, 0.5))
    assert (verdict.status, "through columns [1]" in verdict.message) == ("undecided", True)


def mixed(condition):
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    return with_features(GRAPH.features @ (turn * [1, 1, 1 / condition]) @ turn.T)


def test_ill_conditioned_features():
    solution = solve(mixed(1e4))
    assert judge(solution, solution.metric)
    solution = solve(mixed(1e7))
    assert judge(solution, factor=solution.factor)
    verdict = judge(solution, solution.factor.T @ solution.factor, rtol=1e-7)
    assert (verdict.status, "give the factor" in verdict.message) == ("undecided", True)


@pytest.mark.parametrize(
    ("kind", "entry", "value", "words"),
    [
        ("complete", (1, 2), np.nan, "not finite: entry (1, 2) is nan"),
        ("complete", (0, 0), np.inf, "not finite: entry (0, 0) is inf"),
        ("complete", (0, 1), 0.5, "not symmetric: entry (0, 1) is 0.5 and entry (1, 0) is 0"),
        ("complete", (2, 2), -0.25, "its smallest eigenvalue is -0.25"),
        ("diagonal", (2, 2), -0.25, "its smallest eigenvalue is -0.25"),
        ("diagonal", ([0, 1], [1, 0]), 0.5, "M is diagonal, but entry (0, 1) is 0.5"),
    ],
)
def test_infeasible(kind, entry, value, words):
    metric = np.eye(3)
    metric[entry] = value
    verdict = judge(solved(kind), metric)
    assert verdict.status == "infeasible"
    assert words in verdict.message


@pytest.mark.parametrize("kind", ["complete", "diagonal", "matching"])
@given(st.lists(st.floats(), min_size=3, max_size=3), st.booleans())
@settings(max_examples=20)
def test_any_floats_get_a_verdict_and_no_warning(kind, diagonal, is_factor):
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        verdict = judge(solved(kind), **{"factor" if is_factor else "metric": np.diag(diagonal)})
    assert verdict.status != "optimal"


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        (lambda s: {"metric": s.factor}, "L was given for M: this array is an optimal factor"),
        (lambda s: {"metric": s.factor.T}, "so return LLᵀ"),
        (lambda s: {"metric": np.triu(s.metric)}, "Only one triangle is filled in"),
        (lambda s: {"factor": s.metric}, "optimal as M itself"),
        (lambda s: {"factor": s.factor.T}, "Its transpose is an optimal factor"),
        (lambda s: {"metric": s.metric * 1e-6}, "right up to scale: 1e+06 times"),
        (lambda s: {"metric": s.metric * 1e6}, "right up to scale: 1e-06 times"),
        (lambda s: {"metric": s.metric, "objective": s.upper * 190}, "a sum was taken for a mean"),
        (lambda s: {"metric": s.metric, "objective": s.upper * 2}, "not in both orders"),
    ],
)
def test_hints(slip, words):
    solution = solved("complete")
    verdict = judge(solution, **slip(solution))
    assert not verdict
    assert words in verdict.message
    assert judge(solution, **slip(solution), hints=False).hints == ()


@pytest.mark.parametrize("kind", naive.KINDS)
@pytest.mark.parametrize("scale", [1e-3, 7])
def test_the_scale_is_found_in_every_program(kind, scale):
    solution = solved(kind)
    (hint,) = judge(solution, scale * solution.metric).hints
    assert float(hint.split()[6]) == pytest.approx(1 / scale, rel=0.01)


def lmnn(**changes):
    problem = gm.lmnn(GRAPH, GRAPH.features[:, 0] + GRAPH.features[:, 1] > 1, pull=0.3, l2=0.1)
    return dataclasses.replace(problem, **changes)


def erm(**changes):
    options = {"margin": 0.3, "class_weight": "balanced", "trace": 0.01, "learn_threshold": True}
    return gm.complete_erm(GRAPH, **options | changes)


@pytest.mark.parametrize(
    ("build", "changes", "words"),
    [
        (lmnn, {"pull": 0.0}, "without the pull term"),
        (lmnn, {"pull": 0.7, "weight": Fraction(0.3)}, "pull and push swapped"),
        (lmnn, {"weight": Fraction(0.7) / 20, "pull": 0.3 / 20}, "a mean was taken for a sum"),
        (lmnn, {"weight": Fraction(1)}, "hinges that weigh 1, not 1 − pull"),
        (lmnn, {"loss": "squared_hinge"}, "with the squared hinge, but the loss is the plain"),
        (lmnn, {"l2": 0.2}, "the penalty is (l2/2) ‖M‖²"),
        (erm, {"trace": 0}, "without the penalty"),
        (erm, {"learn_threshold": False}, "but the threshold is learned"),
        (partial(erm, loss="squared_hinge"), {"loss": "hinge"}, "the loss is the squared hinge"),
    ],
)
def test_the_program_that_was_solved_by_mistake_is_named(build, changes, words):
    mistaken = solve(build(**changes))
    verdict = gm.check(build(), factor=mistaken.factor, objective=mistaken.upper)
    assert verdict.status == "suboptimal"
    named = [hint.split(" the program ")[0] for hint in verdict.hints if words in hint]
    assert named == ["It is optimal for", "The claimed objective is that of"]


@pytest.mark.parametrize("margin", [1e-9, 1.0, 1e9])
def test_the_margin_of_triplets_changes_no_verdict_on_feasibility(margin):
    problem = gm.triplet_erm([[0, 0], [1, 1], [2, -1], [0, 1]], [(0, 1, 2), (3, 1, 2)], margin)
    verdict = gm.check(problem, margin * np.diag([1, -1e-3]), bounds=(0, 0))
    assert "not positive semidefinite" in verdict.reason


def test_the_default_atol_excuses_no_trace_penalty():
    problem = gm.complete_erm(gm.Graph([[0], [1], [3]], [(0, 1)]), trace=1e-20)
    optimum = (0.25e-20, 0.25e-20)
    assert gm.check(problem, [[0.25]], bounds=optimum).status == "optimal"
    assert gm.check(problem, [[0.5]], bounds=optimum).status == "suboptimal"


def test_no_hint_is_given_where_none_applies():
    assert judge(solved("complete"), np.diag([1, 0, 0])).hints == ()


@pytest.mark.parametrize(
    ("claim", "status"), [(0.6, "suboptimal"), (0.4, "infeasible"), (np.nan, "infeasible")]
)
def test_a_wrong_claim_fails_an_optimal_matrix(claim, status):
    verdict = gm.check(LINE, [[0.25]], objective=claim, bounds=(0.5, 0.5))
    assert verdict.status == status
    assert f"the claimed objective is {claim}, but this matrix has 0.5" in verdict.message


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "either a metric or a factor"),
        ({"metric": np.eye(3), "factor": np.eye(3)}, "and not both"),
        ({"metric": np.eye(2)}, r"must have shape \(3, 3\); got \(2, 2\)"),
        ({"metric": np.ones((2, 3))}, "if it is a factor L, say so"),
        ({"factor": np.ones((3, 2))}, r"must have shape \(rows, 3\)"),
        ({"metric": [[1], [1, 2]]}, "rows of the metric differ in length"),
        ({"metric": np.eye(3) * 1j}, "matrix of real numbers"),
        ({"metric": np.eye(3), "objective": "1"}, "claimed objective must be a number"),
        ({"metric": np.eye(3), "rtol": -1}, "rtol must be a finite number"),
        ({"metric": np.eye(3), "bounds": 1}, r"bounds must be \(lower, upper\)"),
        ({"metric": np.eye(3), "bounds": (2, 1)}, "the upper bound must be .* at least 2"),
    ],
)
def test_bad_input(options, words):
    with pytest.raises(gm.InputError, match=words):
        gm.check(solved("complete").problem, **options)


def test_another_problems_solution_is_no_bound():
    assert gm.check(gm.complete_erm(GRAPH), solved("complete").metric, bounds=solved("complete"))
    with pytest.raises(gm.InputError, match="of another problem"):
        gm.check(gm.complete_erm(GRAPH), np.eye(3), bounds=solved("balanced"))


def test_a_labelled_candidate_is_matched_by_name():
    names, shuffled = ["a", "b", "c"], ["c", "a", "b"]
    solution = solve(with_features(pd.DataFrame(GRAPH.features, columns=names)))
    assert judge(solution, pd.DataFrame(solution.metric, names, names).loc[shuffled, shuffled])
    assert judge(solution, factor=pd.DataFrame(solution.factor, columns=names)[shuffled])


@pytest.mark.parametrize(
    "call",
    [
        lambda problem, path: gm.check(problem, np.eye(3), bounds=(0, 1)),
        lambda problem, path: gm.write_certificate(naive.made_up(problem, np.eye(3)), path),
        lambda problem, path: gm.verify(path, problem),
        lambda problem, path: gm.write_sdpa(problem, path),
        lambda problem, path: gm.battery.shrink(lambda task: np.eye(3), problem),
    ],
)
def test_a_subclass_with_another_model_is_refused(call, tmp_path):
    problem = gm.complete_erm(GRAPH)

    class Bounded(type(problem)):
        def to_cvxpy(self):
            raise NotImplementedError

    fields = {field.name: getattr(problem, field.name) for field in dataclasses.fields(problem)}
    with pytest.raises(gm.InputError, match="cannot take the subclass Bounded"):
        call(Bounded(**fields), tmp_path / "file")
    assert not list(tmp_path.iterdir())


def test_known_bounds_import_no_solver():
    program = (
        "import sys, graphmetric as gm; graph = gm.Graph([[0], [1], [2]], [(0, 2)]);"
        "gm.check(gm.max_margin_matching(graph), [[1]], bounds=(0, 0));"
        "assert not {'cvxpy', 'graphmetric.solvers.solve'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
