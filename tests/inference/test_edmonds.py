"""Edmonds's method finds the proof by itself, and is never believed without one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, milp
from scipy.sparse import csr_array

import graphmetric as gm
from graphmetric.inference import warm_start
from graphmetric.inference.augmenting import Matcher
from graphmetric.inference.grid import Grid
from graphmetric.inference.matching_bound import BlossomMultipliers
from graphmetric.inference.search import Stopped
from tests.inference.instances import awkward_costs, clustered, squared_distances, symmetric


@given(st.integers(0, 2**32), st.sampled_from(["clusters", "ties", "signed", "near ties"]))
def test_any_start_ends_in_a_proof(seed, kind):
    rng = np.random.default_rng(seed)
    costs, planted = awkward_costs(rng, 40, kind), symmetric(rng.random((40, 40)) < 0.1)
    forced = np.argwhere(planted)[:3]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(warm_start, "SWEEPS", int(rng.integers(1, 4)))
        network = gm.b_matching(costs, planted.sum(axis=1), forced_in=forced)
    assert network.optimal
    assert (network.degrees == planted.sum(axis=1)).all()
    assert network.adjacency()[tuple(forced.T)].all()


@pytest.mark.parametrize(
    ("low", "high", "n_edges"), [(1, 1, None), (3, 3, None), (1, 49, None), (0, 3, 74), (1, 9, 40)]
)
def test_nested_blossoms_and_limits_agree_with_an_integer_program(low, high, n_edges):
    costs = squared_distances(np.random.default_rng(high).random((50, 2)))
    i, j = np.triu_indices(50, 1)
    rows = [LinearConstraint(csr_array(np.eye(50)[i].T + np.eye(50)[j].T), low, high)]
    rows += [LinearConstraint(np.ones(len(i)), n_edges, n_edges)] if n_edges else []
    options = {"integrality": 1, "bounds": (0, 1), "options": {"mip_rel_gap": 0}}
    least = milp(1e3 * costs[i, j], constraints=rows, **options).fun / 1e3
    network = gm.b_matching(costs, min_degree=low, max_degree=high, n_edges=n_edges)
    assert network.optimal
    assert network.cost == pytest.approx(least, rel=1e-7)


def wrong_costs(matcher):
    matcher.slacks = [0] * len(matcher.slacks)


def wrong_degrees(matcher):
    matcher.missing = [0] * len(matcher.missing)


def wrong_blossoms(matcher):
    def unwind():
        order, blossoms = Matcher.unwind(matcher)
        for blossom in blossoms:
            blossom.size, blossom.dual = blossom.size - 1, 100 * blossom.dual
        return order, blossoms

    matcher.unwind = unwind


def no_way_on(matcher):
    matcher.halves = [[] for _ in matcher.halves]


@pytest.mark.parametrize("spoil", [wrong_costs, wrong_degrees, wrong_blossoms, no_way_on])
def test_a_faulty_matcher_is_not_believed(spoil, monkeypatch, few_candidates):
    costs = clustered(np.random.default_rng(0), 40, n_clusters=6)
    best, build = gm.b_matching(costs, 3), Matcher.__init__

    def spoiled(matcher, *arguments):
        build(matcher, *arguments)
        spoil(matcher)

    monkeypatch.setattr(Matcher, "__init__", spoiled)
    network = gm.b_matching(costs, 3)
    assert network.stopped == "solver failure"
    assert network.lower <= best.cost <= network.cost
    assert (network.degrees == 3).all()


@given(
    st.lists(st.sets(st.integers(0, 9), min_size=2, max_size=2), max_size=6),
    st.permutations(range(9)),
)
def test_ranges_give_the_rebates_of_their_sets_or_are_refused(limits, order):
    ranges = np.array([sorted(pair) for pair in limits], dtype=np.int64).reshape(-1, 2)
    sets, places = [set(order[start:stop]) for start, stop in ranges], np.argsort(order)
    z, pairs = 2 ** np.arange(len(sets)).astype(object), np.argwhere(~np.eye(9, dtype=bool))
    arguments = Grid(0), np.zeros(9, object), places, ranges, z, np.full(len(sets), -1)
    if any(a & b and a - b and b - a for a in sets for b in sets):
        with pytest.raises(Stopped):
            BlossomMultipliers(*arguments)
        return
    expected = [2 * sum(z[[{*pair} <= nodes for nodes in sets]]) for pair in pairs.tolist()]
    assert BlossomMultipliers(*arguments).rebates(pairs).tolist() == expected
