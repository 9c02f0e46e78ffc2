import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphmetric.data.pairs import count_pairs
from paper_repro.papa import line_model as model
from paper_repro.papa.sampling_study import nodes_for


@given(st.integers(0, 2**32), st.integers(1, 30))
def test_the_best_threshold_matches_brute_force(seed, size):
    rng = np.random.default_rng(seed)
    distances = np.sort(rng.random(size))
    linked, counts = rng.random(size) < 0.5, rng.integers(1, 4, size)

    def risk(t):
        return np.average((distances <= t) != linked, weights=counts)

    every_risk = [risk(t) for t in [0, *distances]]
    assert model.empirical_risks(linked, counts) == pytest.approx(every_risk)
    assert risk(model.best_threshold(distances, linked, counts)) == min(every_risk)


@given(st.floats(0, 1), st.floats(0, 0.5))
def test_the_closed_forms_match_integration(t, h):
    x = (np.arange(500) + 0.5) / 500
    distances = np.abs(np.subtract.outer(x, x))
    eta = model.link_probability(distances, h)
    assert np.where(distances <= t, 1 - eta, eta).mean() == pytest.approx(
        model.risk(t, h), abs=5e-3
    )
    at_each_node = model.excess_loss(distances, eta, t).mean(axis=1)
    assert at_each_node == pytest.approx(model.excess_risk_given(x, t, h), abs=1e-2)


@given(st.integers(1, 10**9))
def test_node_sampling_gets_the_least_budget_that_is_as_large(B):
    assert count_pairs(nodes_for(B) - 1) < B <= count_pairs(nodes_for(B))
