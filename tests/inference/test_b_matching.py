from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, linear_sum_assignment, linprog, milp

from graphmetric.errors import InfeasibleError
from graphmetric.inference.b_matching import b_matching
from graphmetric.inference.relaxation import b_matching_relaxation
from tests.inference.instances import (
    KINDS,
    awkward_costs,
    clustered,
    edge_set,
    exact,
    exact_cost,
    least_with_degrees,
    random_rules,
    squared_distances,
    symmetric,
)


def random_conditions(rng, n):
    """One b, a degree sequence, or limits around one, perhaps with a number of edges."""
    style = rng.integers(4)
    degrees = symmetric(rng.random((n, n)) < 2 / n).sum(axis=1)
    if style == 0:
        degrees = np.full(n, rng.integers(1, 4 if n < 9 else 3))
    if style < 2:
        return degrees.tolist(), degrees.tolist(), None
    low, high = np.maximum(degrees - rng.integers(0, 3, n), 0), degrees + (rng.random(n) < 0.3)
    return low.tolist(), high.tolist(), int(degrees.sum()) // 2 if style == 3 else None


@pytest.mark.parametrize("kind", KINDS)
def test_agrees_exactly_with_enumeration(kind, few_candidates):
    rng, solved = np.random.default_rng(list(KINDS).index(kind)), 0
    while solved < 45:  # 540 in all, beside those that are impossible
        n = int(rng.integers(2, 11))
        costs, rules = awkward_costs(rng, n, kind), random_rules(rng, n)
        low, high, n_edges = random_conditions(rng, n)
        least = least_with_degrees(costs, low, high, n_edges, **rules)
        options = {"min_degree": low, "max_degree": high, "n_edges": n_edges, **rules}
        if least is None:
            with pytest.raises(InfeasibleError):
                b_matching(costs, **options)
            continue
        network, solved = b_matching(costs, **options), solved + 1
        edges = edge_set(network.edges)
        assert network.optimal
        assert exact_cost(costs, network.edges) == least
        assert (low <= network.degrees).all()
        assert (network.degrees <= high).all()
        assert len(edges) == len(network.edges) == (len(edges) if n_edges is None else n_edges)
        assert rules["forced_in"] <= edges
        assert not rules["forced_out"] & edges


@pytest.mark.parametrize("kind", KINDS)
def test_agrees_exactly_with_networkx(kind):
    costs = awkward_costs(np.random.default_rng(1), 40, kind)
    graph = nx.Graph()
    graph.add_weighted_edges_from(
        (*pair, exact(costs[pair])) for pair in combinations(range(40), 2)
    )
    network = b_matching(costs, 1)
    assert network.optimal
    assert exact_cost(costs, network.edges) == exact_cost(costs, nx.min_weight_matching(graph))


@pytest.mark.parametrize("b", [1, 3, 9])
def test_odd_clusters_agree_with_programs_over_all_pairs(b):
    costs = clustered(np.random.default_rng(b), 36, n_clusters=4, spread=0.03)
    i, j = np.triu_indices(36, 1)
    rows = np.eye(36)[i].T + np.eye(36)[j].T
    whole = milp(
        1e3 * costs[i, j],
        integrality=1,
        bounds=(0, 1),
        constraints=LinearConstraint(rows, b, b),
        options={"mip_rel_gap": 0},
    )
    relaxed = linprog(1e3 * costs[i, j], A_eq=rows, b_eq=np.full(36, b), bounds=(0, 1))
    result = b_matching_relaxation(costs, b)
    assert result.optimal
    assert result.network.optimal
    assert result.network.cost == pytest.approx(whole.fun / 1e3, rel=1e-7)
    assert result.cost == pytest.approx(relaxed.fun / 1e3, rel=1e-7)
    assert (np.bincount(result.pairs.ravel(), result.values.repeat(2)) == b).all()


def test_two_triangles_show_the_gap_of_the_relaxation():
    costs = squared_distances([0, 1, 2, 100, 101, 102])
    result = b_matching_relaxation(costs, 1)
    assert (result.cost, result.network.cost, result.gap) == (6, 9606, 9600)
    assert edge_set(result.fractional_pairs) == {(0, 1), (0, 2), (1, 2), (3, 4), (3, 5), (4, 5)}
    assert b_matching(costs, 1).edges.tolist() == [[0, 1], [2, 3], [4, 5]]


def test_the_nearest_pair_is_not_always_matched():
    result = b_matching_relaxation(squared_distances([0, 10, 11, 21]), 1)
    assert (result.cost, result.network.cost, result.gap) == (200, 200, 0)
    assert len(result.fractional_pairs) == 0


def test_a_gap_below_the_rounding_of_the_costs_is_still_reported():
    costs = 2.0**52 + np.kron(1 - np.eye(2), np.ones((3, 3)))
    assert b_matching_relaxation(costs, 1).gap == 1


def test_bipartite_agrees_with_the_assignment_solver():
    across = np.random.default_rng(0).standard_normal((30, 45))
    costs = np.block([[np.full((30, 30), -9), across], [across.T, np.full((45, 45), -9)]])
    sides = np.arange(75) >= 30
    network = b_matching(costs, min_degree=1 - sides, max_degree=1, n_edges=30, sides=sides)
    rows, columns = linear_sum_assignment(across)
    assert edge_set(network.edges) == edge_set(np.column_stack([rows, columns + 30]))


def test_one_of_an_odd_number_of_nodes_can_be_left_out():
    network = b_matching(squared_distances([0, 1, 50, 99, 100]), max_degree=1, n_edges=2)
    assert network.edges.tolist() == [[0, 1], [3, 4]]


def test_allowed_pairs_and_infinite_costs_rule_pairs_out():
    costs = squared_distances([0, 1, 2, 3])
    assert b_matching(costs, 1, allowed=[(3, 0), (0, 1)], forced_in=[(1, 2)]).cost == 10
    costs[0, 1] = costs[1, 0] = np.inf
    assert b_matching(costs, 1).cost == 8


def test_the_largest_floats_can_stand_for_pairs_to_avoid():
    costs = 1e-3 * squared_distances([0, 1, 2, 3])
    costs[0, 1] = costs[1, 0] = np.finfo(float).max
    assert b_matching(costs, 1).edges.tolist() == [[0, 2], [1, 3]]


def test_the_costs_are_left_alone_and_the_result_is_frozen():
    costs = squared_distances([0, 1, 2, 3])
    network = b_matching(costs, 1, forced_out=[(0, 1)], sides=[0, 1, 1, 0])
    assert (costs == squared_distances([0, 1, 2, 3])).all()
    assert not network.edges.flags.writeable
    assert repr(network) == "Network(4 nodes, 2 edges, cost 8, proved optimal with no tolerance)"


@pytest.mark.parametrize(("n", "b"), [(1, 0), (5, 0), (2, 1), (30, 29), (60, 3)])
def test_equal_costs_give_a_regular_graph(n, b):
    network = b_matching(np.full((n, n), 0.1), b)
    assert network.optimal
    assert (network.adjacency().sum(axis=1) == b).all()


@given(st.lists(st.floats(-1e306, 1e306), min_size=36, max_size=36), st.integers(1, 4))
def test_any_floats_give_the_exact_optimum(values, b):
    costs = symmetric(np.reshape(values, (6, 6)))
    network = b_matching(costs, b)
    assert network.optimal
    assert exact_cost(costs, network.edges) == least_with_degrees(costs, [b] * 6, [b] * 6)


@given(st.integers(0, 2**32), st.integers(1, 4))
def test_the_complement_is_optimal_for_the_negated_costs_in_any_order(seed, b):
    rng = np.random.default_rng(seed)
    costs, order = awkward_costs(rng, 16), rng.permutation(16)
    other = b_matching(-costs[np.ix_(order, order)], 15 - b)
    complement = set(combinations(range(16), 2)) - edge_set(order[other.edges])
    assert exact_cost(costs, complement) == exact_cost(costs, b_matching(costs, b).edges)
