from functools import cache, partial
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest

from graphmetric.errors import InfeasibleError, InputError
from graphmetric.inference.cliques import union_of_cliques
from graphmetric.inference.distribution import match_degree_distribution
from graphmetric.inference.structures import STRUCTURES, structure_of
from graphmetric.inference.tours import chain, cycle
from graphmetric.inference.trees import spanning_forest
from tests.inference.instances import (
    awkward_costs,
    clustered,
    edge_set,
    exact,
    exact_cost,
    random_rules,
    squared_distances,
)


@cache
def graphs(n):
    """Every graph on n nodes: each shape, with the edges of all its relabellings."""
    shapes = [shape for shape in nx.graph_atlas_g() if len(shape) == n]
    return [
        (
            shape,
            {
                frozenset(tuple(sorted((p[i], p[j]))) for i, j in shape.edges)
                for p in permutations(range(n))
            },
        )
        for shape in shapes
    ]


def degrees_of(graph):
    return sorted(degree for _, degree in graph.degree)


def clique_sizes(graph):
    parts = [graph.subgraph(nodes) for nodes in nx.connected_components(graph)]
    if all(part.size() == len(part) * (len(part) - 1) / 2 for part in parts):
        return sorted(map(len, parts))
    return None


# Two graphs are of one structure when they have the same key, and of none when it is None.
KEYS = {
    "degree-distribution": degrees_of,
    "tree": lambda g: nx.is_tree(g) or None,
    "forest": lambda g: nx.number_connected_components(g) if nx.is_forest(g) else None,
    "chain": lambda g: (nx.is_tree(g) and degrees_of(g)[-1] <= 2) or None,
    "cycle": lambda g: (nx.is_connected(g) and set(degrees_of(g)) == {2}) or None,
    "cliques": clique_sizes,
    "any forest": lambda g: nx.is_forest(g) or None,
    "any cliques": lambda g: clique_sizes(g) and True,
}
FREE = {"any forest": spanning_forest, "any cliques": union_of_cliques}


@cache
def keyed_shapes(name, n):
    keyed = ((KEYS[name](shape), shape, copies) for shape, copies in graphs(n))
    return [entry for entry in keyed if entry[0] is not None]


@pytest.mark.parametrize("name", KEYS)
def test_agrees_exactly_with_enumeration(name, few_candidates):
    rng = np.random.default_rng(list(KEYS).index(name))
    for n in [1, 2] * (name != "cycle") + [3, 4] + [5] * 10 + [6] * 30:
        shapes = keyed_shapes(name, n)
        key, shape, _ = shapes[rng.integers(len(shapes))]
        structure = FREE.get(name) or structure_of(name, list(shape.edges), n)
        costs, rules = awkward_costs(rng, n), random_rules(rng, n)
        members = {
            edges
            for other, _, copies in shapes
            if other == key
            for edges in copies
            if rules["forced_in"] <= edges and not rules["forced_out"] & edges
        }
        if not members:
            with pytest.raises(InfeasibleError):
                structure(costs, **rules)
            continue
        network = structure(costs, **rules)
        prices = {pair: exact(costs[pair]) for pair in combinations(range(n), 2)}
        assert network.optimal
        assert edge_set(network.edges) in members
        assert len(edge_set(network.edges)) == len(network.edges)
        assert exact_cost(costs, network.edges) == min(sum(map(prices.get, m)) for m in members)


def shortest_tour(costs, *, closed):
    """Held and Karp's recursion over the sets of nodes visited."""
    n, prices = len(costs), [[exact(cost) for cost in row] for row in costs]

    @cache
    def rest(last, left):
        if not left:
            return prices[last][0] if closed else 0
        return min(prices[last][node] + rest(node, left - {node}) for node in left)

    return min(rest(first, frozenset(range(n)) - {first}) for first in range(1 if closed else n))


@pytest.mark.parametrize("structure", [chain, cycle])
def test_tours_of_ten_nodes_agree_with_dynamic_programming(structure):
    rng = np.random.default_rng(0)
    for _ in range(12):
        costs = awkward_costs(rng, 10)
        network = structure(costs)
        assert network.optimal
        assert exact_cost(costs, network.edges) == shortest_tour(costs, closed=structure is cycle)


def test_the_petersen_graph_has_a_chain_but_no_cycle():
    edges = list(nx.petersen_graph().edges)
    assert chain(np.ones((10, 10)), allowed=edges).cost == 9
    with pytest.raises(InfeasibleError, match="allowed hold no cycle through all nodes"):
        cycle(np.ones((10, 10)), allowed=edges)


def test_a_cycle_may_be_forced_whole():
    ring = [(0, 2), (2, 1), (1, 3), (3, 0)]
    assert edge_set(cycle(squared_distances(range(4)), forced_in=ring).edges) == edge_set(ring)


def test_the_hub_goes_to_the_central_point():
    network = match_degree_distribution(squared_distances([0, 1, 2, 3, 4]), [4, 1, 1, 1, 1])
    assert network.degrees.tolist() == [1, 1, 4, 1, 1]


def test_cliques_of_one_size_find_the_clusters():
    groups = np.arange(24) % 4
    network = union_of_cliques(squared_distances(100 * groups + np.arange(24)), 6)
    assert network.optimal
    assert (network.adjacency() | np.eye(24, dtype=bool) == (groups[:, None] == groups)).all()


@pytest.mark.parametrize("name", list(STRUCTURES)[1:])
def test_a_network_has_a_structure_just_when_networkx_says_so(name):
    for shape, _ in graphs(5):
        read = partial(structure_of, name, list(shape.edges), 5)
        if KEYS[name](shape) is None:
            with pytest.raises(InputError, match=f"does not have the structure '{name}': "):
                read()
        else:
            assert read()(-nx.to_numpy_array(shape)).cost == -shape.size()


@pytest.mark.parametrize("name", STRUCTURES)
def test_with_no_time_every_structure_gives_a_network_and_bounds_that_hold(name):
    shape = nx.cycle_graph(12) if name == "cycle" else nx.path_graph(12)
    if name == "cliques":
        shape = nx.disjoint_union_all([nx.complete_graph(size) for size in (5, 4, 3)])
    structure = structure_of(name, list(shape.edges), 12)
    costs = clustered(np.random.default_rng(0), 12)
    best, hurried = structure(costs), structure(costs, time_limit=0)
    assert best.optimal
    assert hurried.lower <= best.cost <= hurried.cost
    if name != "b-matching":  # whose warm start can be a proof already
        assert hurried.optimal == (name in ("tree", "forest"))
    found = nx.from_numpy_array(hurried.adjacency())
    key = KEYS.get(name, lambda graph: dict(graph.degree))
    assert key(found) == key(shape)


@pytest.mark.parametrize("sizes", [4, None])
def test_no_swap_improves_the_cliques_found_without_time(sizes):
    costs = squared_distances(np.random.default_rng(0).random((20, 2))) - 0.1
    network = union_of_cliques(costs, sizes, time_limit=0)
    for i, j in combinations(range(20), 2):
        order = np.arange(20)
        order[[i, j]] = j, i
        assert costs[tuple(order[network.edges].T)].sum() > network.cost - 1e-8
