"""What may not change the optimum, and what no bound may cross."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphmetric as gm
from benchmarks.hard_problems import FEATURES, hard_graph, hard_problem
from graphmetric.data.pairs import all_pairs
from graphmetric.formulations.balance import balance
from graphmetric.formulations.objective import enclose
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.split_metric import SplitMetric
from graphmetric.numerics.rounding import project

SEEDS = st.integers(0, 2**32)
KINDS = st.sampled_from(
    ["normal", "tied", "one-hot", "constant", "collinear", "duplicates", "q > n"]
)
BUILDERS = st.sampled_from(
    [
        gm.complete_erm,
        lambda graph: gm.complete_erm(graph, 0.2, "balanced", 0.01, diagonal=True),
        gm.max_margin_matching,
    ]
)


def assert_same_optimum(first, second):
    first, second = gm.solve(first), gm.solve(second)
    assert first.certified
    assert second.certified
    assert second.upper == pytest.approx(first.upper, rel=1e-7, abs=1e-10)


@given(SEEDS, KINDS, BUILDERS)
def test_node_order_and_shifts_change_nothing(seed, kind, build):
    rng = np.random.default_rng(seed)
    graph = hard_graph(rng, kind, "noisy", max_nodes=30)
    shuffled = graph.subgraph(rng.permutation(graph.n_nodes))
    shift = 1e3 * rng.normal(size=graph.n_features)
    assert_same_optimum(build(graph), build(gm.Graph(shuffled.features + shift, shuffled.edges)))


@settings(max_examples=40)
@given(SEEDS, KINDS, st.sampled_from(["noisy", "random", "within groups"]))
def test_invertible_maps_and_units_change_nothing(seed, kind, labels):
    rng = np.random.default_rng(seed)
    graph = hard_graph(rng, kind, labels, max_nodes=30)
    q = graph.n_features
    mixing = np.eye(q) if labels == "within groups" else rng.normal(size=(q, q))
    mapped = graph.features @ mixing * 10 ** rng.uniform(-8, 8, q)
    assert_same_optimum(gm.complete_erm(graph), gm.complete_erm(gm.Graph(mapped, graph.edges)))


@settings(max_examples=60)
@given(SEEDS, st.sampled_from([{}, {"max_iterations": 3}, {"route": "matrix-free", "rtol": 1e-2}]))
def test_no_bound_is_false_however_the_solve_ends(tmp_path_factory, seed, options):
    problem = hard_problem(seed, max_nodes=30).problem
    solution = gm.solve(problem, **options)
    path = tmp_path_factory.mktemp("proof") / "proof.gmc"
    gm.write_certificate(solution, path)
    proof = gm.verify(path, problem)
    assert solution.lower <= proof.exact_lower <= proof.exact_upper <= solution.upper


@given(SEEDS, st.sampled_from(list(FEATURES)), BUILDERS)
def test_no_semidefinite_matrix_scores_below_the_lower_bound(seed, kind, build):
    rng = np.random.default_rng(seed)
    problem = build(hard_graph(rng, kind, "noisy", max_nodes=20))
    solution = gm.solve(problem)
    for size in (1e-6, 1e-2, 1.0):
        factor = solution.factor + size * rng.normal(size=solution.factor.shape)
        factor = np.diag(np.diag(factor)) if problem.diagonal else factor
        assert solution.lower <= enclose(problem, SplitMetric.of_factor(factor)).high


@settings(max_examples=100)
@given(SEEDS, st.sampled_from([0.0, 1.0]), st.sampled_from([1e-3, 1e-9, 1e-13]))
def test_a_projection_is_within_its_stated_error(seed, rtol, apart):
    rng = np.random.default_rng(seed)
    base = rng.normal(size=(5, 1))
    rows = (base + apart * rng.normal(size=(5, 3))) * 10 ** rng.uniform(-8, 8, 3)
    matrix, origin = np.linalg.pinv(rows)[:, :2], rows.mean(axis=0)
    images, errors = project(rows, origin, matrix, rtol)
    exact = np.vectorize(Fraction)
    misses = exact(images) - (exact(rows) - exact(origin)) @ exact(matrix)
    assert ((misses**2).sum(axis=1) <= exact(errors) ** 2).all()


@given(SEEDS)
def test_balance_is_exact_and_only_lowers(seed):
    rng = np.random.default_rng(seed)
    pairs = ListedPairs.once(all_pairs(9), rng.random(36) < 0.4)
    fractions = rng.random(36)
    balanced = balance(pairs, fractions, 9)
    assert not (pairs.incidence(9).T.astype(np.int64) @ (balanced * 2**50).astype(np.int64)).any()
    assert (balanced * 2**50 % 1 == 0).all()
    assert ((balanced >= 0) & (balanced <= fractions)).all()
    assert balance(pairs, balanced + 1e-13, 9) == pytest.approx(balanced, abs=1e-10)
