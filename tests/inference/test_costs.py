"""Every form of the costs gives the network that the plain matrix gives, whatever the units."""

from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_array, csr_array, dia_array, random_array

import graphmetric as gm
from graphmetric.data.pairs import all_pairs
from graphmetric.inference import costs as costs_module
from graphmetric.networks import PointCosts, ProductCosts
from tests.inference.instances import (
    awkward_costs,
    edge_set,
    exact,
    exact_cost,
    least_with_degrees,
    random_rules,
    squared_distances,
)

SEEDS = st.integers(0, 2**32)


def stored(costs, pairs):
    return coo_array((costs[pairs[:, 0], pairs[:, 1]], pairs.T), costs.shape)


def as_matrix(costs):
    matrix, pairs = np.zeros((costs.n_nodes,) * 2), all_pairs(costs.n_nodes)
    matrix[pairs[:, 0], pairs[:, 1]] = costs.of(pairs)
    return matrix + matrix.T


@given(SEEDS)
def test_stored_entries_agree_exactly_with_enumeration(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, 10))
    costs, pairs = awkward_costs(rng, n), all_pairs(n)
    kept = rng.random(len(pairs)) < 0.6
    either_side = rng.permuted(pairs[kept], axis=1)
    low = rng.integers(0, 3, n)
    high = low + rng.integers(0, 3, n) * rng.integers(2)
    least = least_with_degrees(costs, low, high, forced_out=edge_set(pairs[~kept]))
    match = partial(gm.b_matching, stored(costs, either_side), min_degree=low, max_degree=high)
    if least is None:
        with pytest.raises(gm.InfeasibleError):
            match()
    else:
        network = match()
        assert network.optimal
        assert edge_set(network.edges) <= edge_set(either_side)
        assert exact_cost(costs, network.edges) == least


@settings(max_examples=15)
@given(SEEDS)
def test_a_graph_agrees_with_networkx_in_its_own_ids(seed):
    rng = np.random.default_rng(seed)
    graph = nx.relabel_nodes(nx.gnm_random_graph(60, 150, seed), lambda node: (node, "a"))
    for *_, data in graph.edges.data():
        data["weight"] = int(rng.integers(-20, 5))
    gains = nx.Graph((u, v, {"weight": -weight}) for u, v, weight in graph.edges.data("weight"))
    network = gm.b_matching(graph, max_degree=1)
    assert network.optimal
    assert nx.is_matching(graph, set(network.links))
    assert network.cost == sum(graph.edges[link]["weight"] for link in network.links)
    assert network.cost == sum(graph.edges[e]["weight"] for e in nx.max_weight_matching(gains))


def test_numbered_nodes_keep_their_numbers_in_any_order():
    graph = nx.Graph([(3, 1, {"weight": 0}), (1, 0, {"weight": -1}), (0, 2, {"weight": 5})])
    network = gm.b_matching(graph, {3: 1, 1: 1, 0: 1, 2: 1})
    assert network.edges.tolist() == [[0, 2], [1, 3]]
    shifted = gm.b_matching(
        nx.relabel_nodes(graph, lambda n: n + 1), max_degree=1, forced_in=[(3, 1)]
    )
    assert {frozenset(link) for link in shifted.links} >= {frozenset((1, 3))}
    assert shifted.cost == 5


@settings(max_examples=20)
@given(SEEDS)
def test_a_frame_is_read_by_its_labels(seed):
    rng, ids = np.random.default_rng(seed), list("abcdefgh")
    costs, b, sides = awkward_costs(rng, 8, "signed"), [1, 2, 1, 2, 2, 1, 2, 1], [0, 1] * 4
    plain = gm.b_matching(costs, b, sides=sides, forced_in=[(0, 1)])
    frame = pd.DataFrame(costs, index=ids, columns=ids).iloc[rng.permutation(8), rng.permutation(8)]
    by_id = pd.Series(b, ids).iloc[rng.permutation(8)]
    sides = dict(zip(ids, sides, strict=True))
    network = gm.b_matching(frame, by_id, sides=sides, forced_in=[("b", "a")])
    assert {frozenset(link) for link in network.links} == {
        frozenset((ids[i], ids[j])) for i, j in plain.edges
    }


POINTS = {
    "plain": lambda rng: rng.standard_normal((24, 3)),
    "wide": lambda rng: rng.standard_normal((24, 12)),
    "repeated": lambda rng: rng.integers(0, 3, (24, 2)),
    "far apart": lambda rng: rng.random((24, 2)) + 1e9 * rng.integers(0, 3, (24, 1)),
    "tiny": lambda rng: 1e-160 * rng.random((24, 2)),
    "huge": lambda rng: 1e150 * rng.random((24, 2)),
}


def products(rng):
    dense, sparse = rng.standard_normal((24, 3)), random_array((24, 9), density=0.3, rng=rng)
    return ProductCosts([(dense, dense * [1, -2, 0.5]), (sparse, -sparse)])


@pytest.mark.parametrize("kind", [*POINTS, "products"])
def test_computed_costs_agree_exactly_with_their_matrix(kind, few_candidates, monkeypatch):
    monkeypatch.setattr(costs_module, "TILE_ROWS", 5)
    rng = np.random.default_rng(0)
    for options in ({"b": 1}, {"b": 3, "sides": [0, 1] * 12}, {"max_degree": 4, "n_edges": 33}):
        costs = products(rng) if kind == "products" else PointCosts(POINTS[kind](rng))
        matrix, closed = as_matrix(costs), random_rules(rng, 24)["forced_out"]
        network = gm.b_matching(costs, **options, forced_out=closed)
        every_pair = gm.b_matching(stored(matrix, all_pairs(24)), **options, forced_out=closed)
        assert network.optimal
        assert exact_cost(matrix, network.edges) == exact_cost(matrix, every_pair.edges)


@pytest.mark.parametrize("kind", [*POINTS, "products"])
def test_a_tile_is_within_its_errors_of_the_costs(kind):
    rng, nodes = np.random.default_rng(1), np.arange(24)
    costs = products(rng) if kind == "products" else PointCosts(POINTS[kind](rng))
    apart = np.triu(np.abs(costs._tile(nodes, nodes) - as_matrix(costs)), 1)
    assert (apart <= np.add.outer(costs.errors, costs.errors)).all()


def test_points_take_a_metric_or_its_factor_and_serve_every_structure():
    rng = np.random.default_rng(0)
    features, factor = rng.standard_normal((12, 3)), rng.standard_normal((2, 3))
    matrix = squared_distances(features @ factor.T)
    forms = PointCosts(features, factor=factor), PointCosts(features, metric=factor.T @ factor)
    for structure in (partial(gm.b_matching, b=2), gm.networks.spanning_tree, gm.networks.chain):
        for costs in (*forms, stored(matrix, all_pairs(12))):
            assert structure(costs).edges.tolist() == structure(matrix).edges.tolist()


STRUCTURES = {
    "b-matching": lambda costs, **rules: gm.b_matching(costs, 2, **rules),
    "limits": lambda costs, **rules: gm.b_matching(costs, min_degree=1, max_degree=3, **rules),
    "tree": gm.networks.spanning_tree,
    "chain": gm.networks.chain,
    "cycle": gm.networks.cycle,
    "cliques": partial(gm.networks.union_of_cliques, sizes=3),
    "distribution": partial(gm.networks.match_degree_distribution, degrees=[1, 2, 3] * 2 + [2] * 3),
}


@pytest.mark.parametrize("name", STRUCTURES)
@settings(max_examples=8)
@given(seed=SEEDS, power=st.floats(-15, 15))
def test_scaling_the_costs_changes_no_verdict(name, seed, power):
    costs = squared_distances(np.random.default_rng(seed).random((9, 2)))
    plain, scaled = STRUCTURES[name](costs), STRUCTURES[name](10**power * costs)
    assert plain.optimal
    assert scaled.optimal
    assert scaled.edges.tolist() == plain.edges.tolist()


@pytest.mark.parametrize("name", STRUCTURES)
@settings(max_examples=8)
@given(seed=SEEDS, power=st.integers(3, 30))
def test_a_far_node_changes_no_verdict_about_the_rest(name, seed, power):
    """The far node is equally far from all, so its distance decides only how few edges it has."""
    costs = squared_distances(np.random.default_rng(seed).random((9, 2)))
    networks = []
    for distance in (100.0, 10.0**power):
        costs[0] = costs[:, 0] = distance
        networks.append(STRUCTURES[name](costs))
    assert all(network.optimal for network in networks)
    assert len({exact_cost(costs, network.edges) for network in networks}) == 1
    assert exact(networks[1].lower) == exact(networks[1].cost)


PATH = nx.Graph([("a", "b", {"weight": 1}), ("b", "c", {"weight": 2})])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gm.b_matching(csr_array([[0, 1], [2, 0]]), 1), r"1.0 at \(0, 1\) and 2.0 at"),
        (lambda: gm.b_matching(csr_array([[0, np.nan], [0, 0]]), 1), r"hold nan at \(0, 1\)"),
        (
            lambda: gm.b_matching(dia_array(([[0, 0]], [1]), (2, 2)), 1),
            "dia format drops costs of 0",
        ),
        (lambda: gm.b_matching(csr_array([[0, 2**53 + 1], [0, 0]]), 1), "floats would round"),
        (lambda: gm.b_matching(nx.MultiGraph([(0, 1), (0, 1)]), 1), "parallel edges"),
        (lambda: gm.b_matching(nx.DiGraph([(0, 1)]), 1), "is directed"),
        (lambda: gm.b_matching(nx.Graph([(0, 1, {"cost": 2})]), 1), "has weight None"),
        (lambda: gm.b_matching(PATH, 2), "node 'a' needs degree 2, but only 1"),
        (lambda: gm.b_matching(PATH, {"a": 1, "b": 1}), "0 values for node 'c'"),
        (lambda: gm.b_matching(PATH, {"z": 1}), "names node 'z'"),
        (lambda: gm.b_matching(PATH, max_degree=1, forced_in=[("a", "c")]), "or not given"),
        (lambda: PointCosts([[0], [1e200]]), "overflow"),
        (lambda: PointCosts([[0], [1]], metric=[[1]], factor=[[1]]), "not both"),
        (lambda: PointCosts([[0], [1]], factor=[[1, 2]]), "with 1 columns"),
    ],
)
def test_bad_costs_say_why(call, message):
    with pytest.raises(gm.InputError, match=message):
        call()
