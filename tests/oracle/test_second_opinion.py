"""The verifier's bounds equal, as fractions, those computed from the definitions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphmetric as gm
from graphmetric.verifier import exact
from tests.oracle import naive

FEATURES = {
    "plain": lambda x: x,
    "grid": lambda x: np.round(x),  # puts pairs exactly on the kink
    "tenths": lambda x: np.round(x) + 0.1,  # and these within rounding of it
    "units": lambda x: x * [1e-30, 1, 1e30],
    "offset": lambda x: x + 1e12,
    "outlier": lambda x: np.vstack([x[:-1], x[-1] * [1, 1, 1e20]]),
    "subnormal": lambda x: np.where(x > 1, 5e-324, x),
    "collinear": lambda x: np.column_stack([x[:, :2], x[:, 0] / 3 + x[:, 1]]),
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("second-opinion") / "proof.gmc"


def arbitrary_solution(kind, features, seed):
    """Any factor and thresholds, and multipliers that meet the conditions about half the time."""
    rng = np.random.default_rng(seed)
    points = FEATURES[features](rng.normal(size=(9, 3)))
    problem = naive.KINDS[kind](naive.random_graph(rng, features=points))
    units = np.array([1e-30, 1, 1e30]) if features == "units" else np.ones(3)
    factor = rng.normal(size=(3, 3)) if rng.random() < 0.5 else np.eye(3)
    lift = rng.normal(size=(3, 3)) * 10.0 ** rng.integers(-3, 0) * units
    if problem.diagonal:
        factor, lift = np.diag(factor.diagonal()), np.diag(lift.diagonal())
    factor[:, problem.dropped_columns] = 0
    rows, thresholds = problem.rows.listed(), None
    shares = np.where(getattr(rows, "linked", False), 1, rng.choice([1e-3, 0.3, 1]))
    shares = shares * rng.random(len(rows)) * (rng.choice([1, 3]) if problem.is_squared else 1)
    if problem.learn_threshold:
        shares *= np.where(rows.linked, rng.choice([1, 0.3]), 1)
        thresholds = np.full(9, rng.integers(-2, 5) * rng.choice([0.5, 0.1, 1e-200, 1e30]))
    if problem.has_node_thresholds:
        thresholds = rng.integers(-2, 5, problem.n_nodes) * rng.choice([0.5, 0.1, 1e-200, 1e30])
    return shares, naive.made_up(
        problem,
        factor / units,
        thresholds=thresholds,
        shares=shares,
        lift=lift if problem.l2 else None,
    )


def assert_same_bounds(shares, solution, path):
    gm.write_certificate(solution, path)
    problem, result = solution.problem, gm.verify(path, solution.problem)
    metric = naive.square(solution.factor)
    theta = np.full(9, solution.threshold / 2) if problem.learn_threshold else solution.thresholds
    assert result.exact_upper == naive.objective(problem, metric, theta)
    assert result.exact_lower == naive.dual_bound(problem, shares, solution.dual.lift)


@pytest.mark.parametrize("kind", naive.KINDS)
@given(features=st.sampled_from(list(FEATURES)), seed=st.integers(0, 10**6))
@settings(max_examples=10)
def test_arbitrary_numbers(path, kind, features, seed):
    assert_same_bounds(*arbitrary_solution(kind, features, seed), path)


@pytest.mark.parametrize("kind", naive.KINDS)
def test_many_blocks(path, monkeypatch, kind):
    monkeypatch.setattr(exact, "MAX_TERMS", 4)
    for features in ("grid", "subnormal"):
        assert_same_bounds(*arbitrary_solution(kind, features, seed=0), path)


def assert_same_objective(features, path):
    problem = gm.complete_erm(naive.random_graph(np.random.default_rng(0), n=12, features=features))
    solution = naive.made_up(problem, np.eye(problem.n_features))
    assert_same_bounds(np.zeros(problem.n_pairs), solution, path)


@pytest.mark.parametrize("wobble", [0, 1e-9, 1e-7, 1e-5])
def test_pairs_closer_to_the_kink_than_fixed_point_can_tell(wobble, path):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(11, 3))
    radii = 1 + wobble * rng.normal(size=(11, 1))
    sphere = radii * points / np.linalg.norm(points, axis=1, keepdims=True)
    assert_same_objective(np.vstack([np.zeros(3), sphere]), path)


@pytest.mark.parametrize("margin", [1e-9, 1e-3, 1.0])
def test_triplets_whose_two_distances_are_both_long(margin, path):
    x = np.random.default_rng(0).normal(size=(30, 2))
    x[:2] *= 1e3  # fewer than a tenth of the targets reach these
    problem = gm.spml(gm.Graph(x, [(k, k + 1) for k in range(1, 29)]), margin=margin)
    assert_same_bounds(np.zeros(problem.n_rows), naive.made_up(problem, np.eye(2)), path)


def test_far_nodes_whose_low_digits_agree(path):
    assert_same_objective(np.arange(12.0)[:, None] * 2**40, path)
