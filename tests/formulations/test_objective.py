"""The bounds on the objective, against exact arithmetic."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphmetric as gm
from graphmetric.formulations.objective import enclose
from graphmetric.formulations.split_metric import SplitMetric
from tests.oracle import naive

SEEDS = st.integers(0, 10**6)


def both_ways(factor):
    """The factor and its rounded square, each with the exact matrix that it stands for."""
    matrix = factor.T @ factor
    yield SplitMetric.of_factor(factor), naive.square(factor)
    yield SplitMetric.of_matrix(matrix), naive.fractions(matrix)


@given(SEEDS, st.sampled_from(list(naive.KINDS)), st.integers(0, 7), st.booleans())
@settings(max_examples=60)
def test_it_encloses_the_exact_objective(seed, kind, digits, is_factor):
    rng = np.random.default_rng(seed)
    mixing = rng.normal(size=(3, 3)) * [1, 1, 10.0**-digits] @ rng.normal(size=(3, 3))
    features = rng.normal(size=(9, 3)) @ mixing + rng.choice([0, 100])
    problem = naive.KINDS[kind](naive.random_graph(rng, features=features))
    theta = rng.normal(size=problem.n_nodes) if problem.has_node_thresholds else None
    theta = np.full(problem.n_nodes, rng.normal()) if problem.learn_threshold else theta
    array = rng.normal(size=(3, 3)) @ np.linalg.inv(mixing).T
    if is_factor:
        split, matrix = SplitMetric.of_factor(array), naive.square(array)
    else:
        array = array.T @ np.diag([1, 1, rng.choice([1, -1e-7])]) @ array
        split, matrix = SplitMetric.of_matrix(array), naive.fractions(array)
    found, exact = enclose(problem, split, theta), naive.objective(problem, matrix, theta)
    assert found.low <= exact <= found.high
    assert found.low <= found.value <= found.high
    assert found.high - found.low <= (1e-11 if is_factor else 1e-3) * exact + 1e-12


@given(SEEDS)
@settings(max_examples=20)
def test_any_matrix_is_enclosed(seed):
    rng = np.random.default_rng(seed)
    problem = naive.KINDS["costs-l2"](naive.random_graph(rng))
    matrix = rng.normal(size=(3, 3)) * 10.0 ** rng.integers(-20, 3, (3, 3))
    found = enclose(problem, SplitMetric.of_matrix(matrix))
    assert found.low <= naive.objective(problem, naive.fractions(matrix)) <= found.high
    assert found.high - found.low <= 1e-11 * found.high


@pytest.mark.parametrize("n_far", [1, 2])
def test_far_nodes_widen_nothing(n_far):
    # Enough nodes that the non-edges are screened. Two far nodes are close to each other.
    graph = gm.synthetic_graph(85, 3, noise=0.05, scramble=False, seed=0).explicit()
    far = np.array([[1e8, 7e7, 0.3], [1e8 + 0.1, 7e7, 0.1]])[:n_far]
    problem = gm.complete_erm(gm.Graph(np.vstack([graph.features, far]), graph.edges))
    for split, matrix in both_ways(np.random.default_rng(0).normal(size=(3, 3))):
        found = enclose(problem, split)
        assert found.low <= naive.objective(problem, matrix) <= found.high
        assert found.high - found.low < 1e-11 * found.high


def test_the_loss_and_the_penalty_come_apart():
    problem = gm.complete_erm(gm.Graph([[0], [1], [3]], [(0, 1)]), l2=0.5)
    for split, _ in both_ways(np.array([[0.75]])):
        found = enclose(problem, split)
        assert found.loss == (0, 0, 0)
        assert found.penalty == pytest.approx([0.75**4 / 4] * 3, rel=1e-14)


def test_an_objective_of_zero_is_exactly_zero():
    points, triangle = [[0.1], [1], [3]], [(0, 1), (0, 2), (1, 2)]
    at_the_kink = gm.complete_erm(gm.Graph(points, triangle), margin=1, l2=1)
    matchings = [gm.max_margin_matching(gm.Graph(points, edges)) for edges in ([], triangle)]
    for split, _ in both_ways(np.zeros((1, 1))):
        assert [enclose(problem, split).high for problem in [at_the_kink, *matchings]] == [0] * 3


def test_a_matching_is_minimised_over_its_thresholds():
    # With Q = 0 the worst rival to a perfect matching on four nodes flips four pairs.
    problem = gm.max_margin_matching(gm.Graph([[0], [1], [5], [6]], [(0, 1), (2, 3)]))
    found = enclose(problem, SplitMetric.of_matrix(np.zeros((1, 1))))
    assert 1 - 1e-12 < found.low <= 1 <= found.high < 1 + 1e-12


def test_an_overflow_gives_no_bound():
    problem = gm.complete_erm(gm.Graph([[0], [1e40], [3e40]], [(0, 1)]))
    found = enclose(problem, SplitMetric.of_factor(np.array([[1e130]])))
    assert (found.low, found.high) == (0, np.inf)


@given(SEEDS, st.floats(-3, 1))
@settings(max_examples=8)
def test_it_encloses_the_least_objective_over_a_learned_threshold(seed, eigenvalue):
    rng = np.random.default_rng(seed)
    problem = naive.KINDS["threshold"](naive.random_graph(rng, n=7, density=0.5))
    matrix = np.diag([1, rng.random(), eigenvalue])
    outer, exact = naive.outer_products(problem), naive.fractions(matrix)
    # The hinge loss is least at one of its kinks.
    kinks = [
        (outer(i, j) * exact).sum() + side * naive.fractions(np.array([problem.margin]))[0]
        for i, j in gm.all_pairs(7)
        for side in (-1, 1)
    ]
    least = min(naive.objective(problem, exact, np.full(7, kink / 2)) for kink in kinks)
    found = enclose(problem, SplitMetric.of_matrix(matrix))
    assert found.low <= least <= found.high <= found.low + 1e-11
