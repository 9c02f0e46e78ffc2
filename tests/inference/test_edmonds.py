"""Edmonds's method finds the proof by itself, and is never believed without one."""

import numpy as np
import pytest
from graphmetric.inference.search import Search
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from graphmetric.inference.augmenting import Matcher
from graphmetric.inference.b_matching import b_matching
from graphmetric.inference.costs import as_costs
from graphmetric.inference.degree_program import degree_program
from graphmetric.inference.degrees import Degrees
from graphmetric.inference.pricing import _nested_sums
from tests.inference.instances import awkward_costs, clustered, squared_distances, symmetric


@given(st.integers(0, 2**32), st.sampled_from(["clusters", "ties", "signed", "near ties"]))
def test_the_blossoms_prove_the_optimum_without_the_cut_search(seed, kind):
    rng = np.random.default_rng(seed)
    costs, planted = awkward_costs(rng, 40, kind), symmetric(rng.random((40, 40)) < 0.1)
    forced = np.argwhere(planted)[:3]
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(Search, "_branch")
        network = b_matching(costs, planted.sum(axis=1), forced_in=forced)
    assert network.optimal
    assert (network.degrees == planted.sum(axis=1)).all()
    assert network.adjacency()[tuple(forced.T)].all()


@pytest.mark.parametrize("b", [1, 2, 3, 9])
def test_deeply_nested_blossoms_agree_with_the_cut_search(b, monkeypatch):
    costs = squared_distances(np.random.default_rng(b).random((300, 2)))
    by_cuts = b_matching(costs, max_degree=b, n_edges=150 * b)
    monkeypatch.delattr(Search, "_branch")
    network = b_matching(costs, b)
    assert by_cuts.optimal
    assert network.optimal
    assert (network.edges == by_cuts.edges).all()


def wrong_costs(matcher):
    matcher.slacks = [0] * len(matcher.slacks)


def wrong_degrees(matcher):
    matcher.missing = [0] * len(matcher.missing)


def wrong_blossoms(matcher):
    def blossoms():
        for blossom in Matcher.blossoms(matcher):
            blossom.nodes, blossom.dual = blossom.nodes[1:], 100 * blossom.dual
            yield blossom

    matcher.blossoms = blossoms


@pytest.mark.parametrize("spoil", [wrong_costs, wrong_degrees, wrong_blossoms])
def test_a_faulty_matcher_is_not_believed(spoil, monkeypatch, few_candidates):
    costs = clustered(np.random.default_rng(0), 40, n_clusters=6)
    best, build = b_matching(costs, 3), Matcher.__init__

    def spoiled(matcher, *arguments):
        build(matcher, *arguments)
        spoil(matcher)

    monkeypatch.setattr(Matcher, "__init__", spoiled)
    network = b_matching(costs, 3)
    assert network.optimal
    assert (network.edges == best.edges).all()


@given(st.lists(st.sets(st.integers(0, 5), min_size=1), min_size=1, max_size=8))
def test_nested_and_crossing_sets_are_each_counted_once(sets):
    members = np.array([[node in nodes for node in range(6)] for nodes in sets], dtype=float)
    weights = 2.0 ** np.arange(len(sets))
    sums, innermost, crossing = _nested_sums(csr_array(members), weights)
    assert (sums[innermost] == (members.T * weights * ~crossing) @ members).all()
    assert not crossing.all()


def test_distant_clusters_start_with_their_cheapest_allowed_link():
    costs = as_costs(squared_distances(np.r_[0:15, 100:115]), forced_out=[(14, 15)])
    ones = np.ones(30, np.int64)
    listed = degree_program(costs, Degrees(ones, ones)).listed
    assert listed[13, 15]
    assert listed[14, 16]
    assert not listed[14, 15]
    assert not listed[0, 29]
