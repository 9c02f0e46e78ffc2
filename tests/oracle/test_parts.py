"""Claimed objectives and gradients: every valid one passes, and the usual slips are named."""

from dataclasses import replace
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphmetric as gm
from graphmetric.oracle import subgradients
from tests.oracle import naive

GRAPH = gm.synthetic_graph(15, 3, noise=0.05, scramble=False, seed=0).explicit()
FACTOR = np.array([[1.5, 0.3, -0.4], [0.2, -1.1, 0.5], [0.6, 0.1, 1.3]])
METRIC = FACTOR.T @ FACTOR
LINE = gm.complete_erm(gm.Graph([[0], [1], [2]], [(0, 2)]))  # at M = ¼ its slopes are −⅔ to ⅔


def by_definition(problem, metric, theta=None, dtype=float, on_kink=None):
    """The objective, and its gradients for M and θ, one row at a time."""
    x, metric = problem.features.astype(dtype), metric.astype(dtype)
    theta = np.full(problem.n_nodes, 0.5, dtype) if theta is None else theta.astype(dtype)
    linear = naive.linear_cost(problem).astype(dtype)
    value = (linear * metric).sum() + problem.l2 / 2 * (metric**2).sum()
    gradient, slopes = linear + problem.l2 * metric, np.zeros_like(theta)
    for w, pairs in naive.listed_rows(problem):
        r = problem.margin + sum(
            s * ((x[i] - x[j]) @ metric @ (x[i] - x[j]) - theta[i] - theta[j]) for i, j, s in pairs
        )
        value += float(w) * max(r, 0) ** (2 if problem.is_squared else 1)
        share = on_kink() if on_kink and abs(r) < 1e-12 else r > 0
        alpha = float(w) * (2 * max(r, 0) if problem.is_squared else float(share))
        for i, j, s in pairs:
            gradient += alpha * s * np.outer(x[i] - x[j], x[i] - x[j])
            slopes[[i, j]] -= alpha * s
    return value, gradient, slopes


def threshold_options(problem, theta, slopes):
    if problem.learn_threshold:
        return {"thresholds": 2 * theta[0], "threshold_gradient": slopes.sum() / 2}
    return {"thresholds": theta, "threshold_gradient": slopes} if problem.n_thresholds else {}


@cache
def solved(kind):
    return gm.solve(naive.KINDS[kind](GRAPH), route="interior-point")


@pytest.mark.parametrize("kind", naive.KINDS)
@given(seed=st.integers(0, 10**6), dtype=st.sampled_from([np.float32, np.float64]))
@settings(max_examples=3)
def test_any_choice_on_the_kink_passes(kind, seed, dtype):
    rng = np.random.default_rng(seed)
    problem = naive.KINDS[kind](naive.random_graph(rng, features=rng.integers(0, 3, (9, 3))))
    factor = np.diag(rng.choice([0.5, 1, 0.5**0.5], 3))  # which puts many rows on their kink
    theta = rng.integers(0, 3, problem.n_nodes) / 2 if problem.has_node_thresholds else None
    theta = np.full(9, 0.65) if problem.learn_threshold else theta
    value, gradient, slopes = by_definition(problem, factor**2, theta, dtype, rng.random)
    options = threshold_options(problem, theta, slopes)
    options["rtol"] = 1e-4 if dtype == np.float32 else 1e-10
    assert gm.check_gradient(problem, gradient, factor**2, **options)
    assert gm.check_gradient(problem, 2 * factor @ gradient, factor=factor, **options)
    assert gm.check_gradient(problem, gradient + 1e4, factor**2, **options).status == "wrong"
    options.pop("threshold_gradient", None)
    assert gm.check_objective(problem, value, factor=factor, **options)
    assert gm.check_objective(problem, 1.01 * value, factor**2, **options).status == "wrong"


@pytest.mark.parametrize("kind", naive.KINDS)
def test_the_gradient_is_the_slope_of_the_objective(kind):
    """Learned thresholds take their best values here, as they do in `Problem.objective`."""
    problem = naive.KINDS[kind](GRAPH)
    factor = FACTOR.diagonal() if problem.diagonal else FACTOR[:2]

    def objective(factor):
        return problem.objective(np.diag(factor**2) if problem.diagonal else factor.T @ factor)

    steps = 1e-6 * np.eye(factor.size).reshape(-1, *factor.shape)
    slopes = [(objective(factor + step) - objective(factor - step)) / 2e-6 for step in steps]
    gradient = np.reshape(slopes, factor.shape)
    assert gm.check_gradient(problem, gradient, factor=factor, rtol=1e-6)
    assert gm.check_gradient(problem, 1.01 * gradient, factor=factor, rtol=1e-6).status == "wrong"


@pytest.mark.parametrize("kind", naive.KINDS)
def test_at_the_optimum_zero_is_a_subgradient_for_the_factor(kind):
    problem, factor = solved(kind).problem, solved(kind).factor.astype(np.float32)
    assert gm.check_gradient(problem, 0 * factor, factor=factor)
    assert gm.check_gradient(problem, 0 * factor, factor=1.3 * factor).status == "wrong"


@pytest.mark.parametrize(
    ("slope", "status"),
    [(-0.67, "wrong"), (-2 / 3, "right"), (0.1, "right"), (2 / 3, "right"), (0.67, "wrong")],
)
def test_the_ends_of_the_subdifferential(slope, status):
    assert gm.check_gradient(LINE, [[slope]], [[0.25]]).status == status


def test_each_entry_may_be_possible_when_the_whole_is_not(monkeypatch):
    problem = gm.incomplete_erm(gm.Graph([[0, 0], [1, 1], [1, -1]], []), pairs=[(0, 1), (0, 2)])
    inside, outside = -np.array([[[0.5, 0.3], [0.3, 0.5]], [[0.2, 0.3], [0.3, 0.2]]])
    assert gm.check_gradient(problem, inside, np.eye(2) / 2)
    assert gm.check_gradient(problem, outside, np.eye(2) / 2).status == "wrong"
    monkeypatch.setattr(subgradients, "MAX_COEFFICIENTS", 0)
    assert "other multipliers on the kink" in str(gm.check_gradient(problem, inside, np.eye(2) / 2))
    assert gm.check_gradient(problem, -np.eye(2) / 2, np.eye(2) / 2)


ERM = gm.complete_erm(GRAPH, margin=0.2, l2=0.01)
LMNN = gm.lmnn(GRAPH, np.arange(15) % 3, pull=0.3)
G = by_definition(ERM, METRIC)[1]


@pytest.mark.parametrize(
    ("gradient", "point", "words"),
    [
        (2 * G, {"metric": METRIC}, "too large by a factor of 2"),
        (-G, {"metric": METRIC}, "the wrong sign"),
        (105 * G, {"metric": METRIC}, "105 times too large: a sum was taken for a mean"),
        (G - 0.01 * METRIC, {"metric": METRIC}, "without the penalty"),
        (np.triu(G), {"metric": METRIC}, "Only one triangle"),
        (2 * G - np.diag(G.diagonal()), {"metric": METRIC}, "Off the diagonal it is twice"),
        (FACTOR @ G, {"factor": FACTOR}, "too small by a factor of 2"),
        (G, {"factor": FACTOR}, "It is G, the gradient with respect to M"),
        (2 * G @ FACTOR.T, {"factor": FACTOR}, "It is transposed"),
        (2 * G @ FACTOR.T, {"factor": FACTOR.T}, "It is for M = LLᵀ"),
        (np.nan * G, {"metric": METRIC}, "not finite"),
    ],
)
def test_slips_in_a_gradient(gradient, point, words):
    verdict = gm.check_gradient(ERM, gradient, **point)
    assert (verdict.status, words in str(verdict)) == ("wrong", True)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"pull": 0.0}, "without the pull term"),
        ({"pull": 0.7, "weight": Fraction(0.3)}, "pull and push swapped"),
        ({"weight": Fraction(0.7) / LMNN.n_rows}, "a mean was taken for a sum"),
        ({"loss": "squared_hinge"}, "with the squared hinge"),
    ],
)
def test_the_parts_of_another_program(changes, words):
    value, gradient, _ = by_definition(replace(LMNN, **changes), METRIC)
    assert words in gm.check_gradient(LMNN, gradient, METRIC).hints[0]
    assert words in gm.check_objective(LMNN, value, METRIC).hints[0]


def test_a_solver_with_its_own_threshold_is_told_to_give_it():
    problem = gm.complete_erm(GRAPH, margin=0.2, learn_threshold=True)
    value, gradient, slopes = by_definition(problem, METRIC, np.full(15, 0.9))
    assert "give `thresholds`" in str(gm.check_objective(problem, value, METRIC))
    assert "give `thresholds`" in str(gm.check_gradient(problem, gradient, METRIC))
    assert gm.check_gradient(problem, gradient, METRIC, thresholds=1.8)
    twice = {"thresholds": 1.8, "threshold_gradient": slopes.sum()}
    assert "so the slip is there" in str(gm.check_gradient(problem, gradient, METRIC, **twice))


def test_a_gradient_whose_symmetric_part_is_right_is_not_called_wrong():
    verdict = gm.check_gradient(ERM, np.triu(G) + np.triu(G, 1), METRIC)
    assert (verdict.status, "it is not symmetric" in verdict.reason) == ("undecided", True)


def test_what_float32_loses_far_from_the_origin_is_neither_wrong_nor_right():
    problem = gm.complete_erm(gm.Graph(GRAPH.features + 1e5, GRAPH.edges), margin=0.2)
    value, gradient, _ = by_definition(problem, METRIC, dtype=np.float32)
    for check, claim in ((gm.check_objective, value), (gm.check_gradient, gradient)):
        verdict = check(problem, claim, METRIC)
        assert (verdict.status, "centre and scale" in verdict.reason) == ("undecided", True)
        assert check(problem, 2 * claim, METRIC, rtol=1e-12).status == "wrong"


def test_the_rounding_of_far_or_heavy_rows_does_not_make_a_wrong_claim_right():
    far = gm.triplet_erm([[1e6], [0], [1]], [(0, 1, 2)])  # r = 2e6, between distances of 1e12
    assert gm.check_objective(far, 2e6, [[1]])
    assert gm.check_gradient(far, [[2e6 - 1]], [[1]])
    assert not gm.check_objective(far, 4e6, [[1]])
    satisfied = gm.triplet_erm(far.features, [(0, 2, 1)])
    assert gm.check_gradient(satisfied, [[0]], [[1]])
    assert gm.check_gradient(satisfied, [[1 - 2e6]], [[1]]).status == "undecided"
    tied = gm.triplet_erm([[0], [1e9], [-1e9]], [(0, 1, 2)])  # r = 1, which doubles cannot show
    assert gm.check_objective(tied, 2, [[1]]).status == "undecided"
    heavy = gm.complete_erm(gm.Graph([[0], [1], [1]], [(0, 1)]), class_weight={"edge": 1e9})
    assert gm.check_objective(heavy, 1 / 3, [[1]])
    assert gm.check_objective(heavy, 2 / 3, [[1]]).status == "undecided"


@pytest.mark.parametrize(
    ("problem", "options", "words"),
    [
        (ERM, {}, "either a metric or a factor"),
        (ERM, {"metric": METRIC * np.inf}, "the point is not finite"),
        (ERM, {"factor": FACTOR[:2]}, r"must have its shape, \(2, 3\); got \(3, 3\)"),
        (ERM, {"metric": METRIC, "thresholds": 1}, "this problem learns none"),
        (ERM, {"metric": METRIC, "threshold_gradient": 1}, "needs the thresholds"),
        (ERM, {"metric": METRIC, "rtol": 0}, "rtol must be a finite number, from 1e-12"),
        (replace(ERM, diagonal=True), {"metric": METRIC}, "the point's is not"),
        (gm.max_margin_matching(GRAPH), {"metric": METRIC, "thresholds": 1}, "must be 15 numbers"),
        (LINE, {"metric": [[1]]}, r"the gradient must have shape \(1, 1\)"),
        (GRAPH, {"metric": METRIC}, "check_gradient needs a problem"),
    ],
)
def test_bad_input(problem, options, words):
    with pytest.raises(gm.InputError, match=words):
        gm.check_gradient(problem, G, **options)
