"""Bad input is refused with its cause, and a faulty solver is never believed."""

import numpy as np
import pytest

from graphmetric.errors import InfeasibleError, InputError, TooLargeError, UndecidedError
from graphmetric.inference.b_matching import b_matching
from graphmetric.inference.cliques import union_of_cliques
from graphmetric.inference.distribution import match_degree_distribution
from graphmetric.inference.program import Program
from graphmetric.inference.tours import chain, cycle
from graphmetric.inference.trees import spanning_forest, spanning_tree
from tests.inference.instances import clustered, squared_distances

SIX = squared_distances(range(6))
TRIANGLE = [(0, 1), (1, 2), (0, 2)]
TRIANGLES = [*TRIANGLE, (3, 4), (4, 5), (3, 5)]


@pytest.mark.parametrize(
    ("structure", "options", "message"),
    [
        (b_matching, {"b": [1, 1, 1, 1, 1, 0]}, "add up to 5, which is odd"),
        (b_matching, {"b": 6}, "needs degree 6, but a degree must be below the 6 nodes"),
        (b_matching, {"b": [5, 5, 1, 1, 1, 1]}, "the 2 largest add up to 10"),
        (b_matching, {"b": 1, "forced_in": TRIANGLE}, "node 0 is in 2 forced pairs"),
        (b_matching, {"b": 1, "forced_in": [(0, 1)], "forced_out": [(1, 0)]}, "also forced out"),
        (b_matching, {"b": 1, "allowed": TRIANGLE}, "node 3 needs degree 1, but only 0"),
        (b_matching, {"b": 1, "allowed": TRIANGLES}, "hold no network with these degrees"),
        (b_matching, {"b": 1, "sides": [0, 0, 1, 1, 1, 1]}, "one side needs 4 edges"),
        (b_matching, {"max_degree": 1, "n_edges": 4}, "allow from 0 to 3 edges"),
        (spanning_tree, {"forced_in": TRIANGLE}, "forced pairs hold a cycle"),
        (spanning_tree, {"allowed": TRIANGLES}, "leave 2 separate parts"),
        (spanning_forest, {"n_trees": 6, "forced_in": [(0, 1)]}, "at most 5 trees"),
        (cycle, {"forced_in": TRIANGLES}, "forced pairs hold a cycle"),
        (union_of_cliques, {"sizes": 4}, "6 nodes do not split into cliques of size 4"),
        (match_degree_distribution, {"degrees": [1, 1, 1, 1, 1, 2]}, "7, which is odd"),
    ],
)
def test_impossible_conditions_say_why(structure, options, message):
    with pytest.raises(InfeasibleError, match=message):
        structure(SIX, **options)


@pytest.mark.parametrize(
    ("costs", "options", "message"),
    [
        (np.ones((2, 3)), {"b": 1}, r"shape \(n, n\)"),
        ([[0, 1], [2, 0]], {"b": 1}, r"symmetric, but hold 1.0 at \(0, 1\) and 2.0 at \(1, 0\)"),
        ([[0, np.nan], [np.nan, 0]], {"b": 1}, r"hold nan at \(0, 1\)"),
        (np.full((2, 2), 2**53 + 1), {"b": 1}, "which floats would round"),
        (np.full((4, 4), 1e308), {"b": 1}, "total cost overflows"),
        (SIX, {}, "give either b"),
        (SIX, {"b": 1.5}, "b must be a whole number"),
        (SIX, {"b": [1, 1]}, "one for each of the 6 nodes"),
        (SIX, {"min_degree": 2, "max_degree": 1}, "min_degree 2 above max_degree 1"),
        (SIX, {"b": 1, "sides": [0, 1]}, "sides must hold 0 or 1"),
    ],
)
def test_bad_input_says_why(costs, options, message):
    with pytest.raises(InputError, match=message):
        b_matching(costs, **options)


def test_rounding_asymmetry_is_read_from_the_upper_triangle():
    assert b_matching([[0, 1], [1 + 1e-15, 0]], 1).cost == 1


def test_sizes_past_the_limit_are_refused():
    with pytest.raises(TooLargeError, match="301 nodes are past the limit of 300"):
        chain(np.zeros((301, 301)))


def test_no_time_and_no_network_is_undecided():
    with pytest.raises(UndecidedError, match=r"time limit: no network .* was found, nor ruled out"):
        b_matching(SIX, 1, allowed=TRIANGLES, time_limit=0)


def test_a_solver_that_optimises_the_wrong_costs_proves_nothing(monkeypatch):
    costs = clustered(np.random.default_rng(0), 12)
    best = chain(costs)
    monkeypatch.setattr(Program, "_shown", lambda _, reduced: np.zeros(len(reduced)))
    network = chain(costs)
    assert network.lower <= best.cost <= network.cost
    assert "undecided (solver failure)" in repr(network)
