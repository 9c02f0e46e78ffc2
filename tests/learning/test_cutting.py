"""The unrelaxed programs, against the same programs with every rival written out."""

from fractions import Fraction
from functools import cache, partial
from itertools import combinations

import cvxpy as cp
import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphmetric as gm
from graphmetric.data.pairs import all_pairs
from graphmetric.inference.network import Network
from graphmetric.inference.trees import spanning_tree
from graphmetric.learning.cutting import cutting_planes
from graphmetric.learning.relaxation_cost import relaxation_cost
from graphmetric.learning.transduction import transductive

N = 6
PAIRS = all_pairs(N)
PATH = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5)]
TRIANGLES = [(0, 1), (0, 2), (1, 2), (3, 4), (3, 5), (4, 5)]


def degrees(network):
    return [degree for _, degree in network.degree]


KINDS = {
    "b-matching": (TRIANGLES, lambda g: degrees(g) == [2] * N),
    "degree-distribution": (
        PATH[:2] + PATH[3:4],
        lambda g: sorted(degrees(g)) == [0, 1, 1, 1, 1, 2],
    ),
    "tree": ([*PATH[:4], (1, 5)], nx.is_tree),
    "forest": (PATH[:2] + PATH[3:], nx.is_forest),
    "chain": (PATH, lambda g: max(degrees(g)) == 2 and nx.is_tree(g)),
    "cycle": ([*PATH, (0, 5)], lambda g: degrees(g) == [2] * N and nx.is_connected(g)),
    "cliques": (TRIANGLES, lambda g: degrees(g) == [2] * N and not nx.is_connected(g)),
}


@cache
def rivals(name):
    """Every network of a kind, as rows of 0 and 1 over the pairs."""
    edges, belongs = KINDS[name]
    rows = []
    for chosen in combinations(range(len(PAIRS)), len(edges)):
        network = nx.empty_graph(N)
        network.add_edges_from(PAIRS[list(chosen)].tolist())
        if belongs(network):
            rows.append(np.isin(np.arange(len(PAIRS)), chosen))
    return np.array(rows, dtype=int)


def example(name, seed=0):
    rng = np.random.default_rng(seed)
    return gm.Graph(np.arange(N)[:, None] * [1, 0] + 0.7 * rng.normal(size=(N, 2)), KINDS[name][0])


def written_out(graphs, others, l2=0.05, diagonal=False, counted=1):
    metric = cp.Variable((2, 2), PSD=True)
    total = 0
    for graph in graphs:
        deltas = graph.features[PAIRS[:, 0]] - graph.features[PAIRS[:, 1]]
        changes = graph.linked(PAIRS) - others
        distances = cp.sum(cp.multiply(deltas @ metric, deltas), axis=1)
        total += cp.max(changes @ distances + (np.abs(changes) * counted).sum(axis=1))
    objective = cp.Minimize(l2 / 2 * cp.sum_squares(metric) + total / N / len(graphs))
    return cp.Problem(objective, [metric[0, 1] == 0] * diagonal).solve("CLARABEL")


def exact_objective(graph, others, factor, l2):
    fractions = np.vectorize(Fraction, otypes=[object])
    points, root = fractions(graph.features), fractions(factor)
    distances = (((points[PAIRS[:, 0]] - points[PAIRS[:, 1]]) @ root.T) ** 2).sum(axis=1)
    changes = (graph.linked(PAIRS) - others).astype(object)
    worst = max(changes @ distances + np.abs(changes).sum(axis=1))
    return Fraction(l2) / 2 * ((root.T @ root) ** 2).sum() + worst / N


@pytest.mark.parametrize("name", KINDS)
def test_every_structure_agrees_with_enumeration(name):
    fit = cutting_planes(example(name), 0.05, name)
    assert fit.certified
    assert fit.upper == pytest.approx(written_out([example(name)], rivals(name)), rel=2e-6)


def test_several_networks_and_a_diagonal_metric():
    graphs = [example("tree", seed) for seed in range(3)]
    fit = cutting_planes(graphs, 0.05, "tree", diagonal=True)
    assert fit.certified
    assert fit.metric[0, 1] == 0
    assert fit.upper == pytest.approx(written_out(graphs, rivals("tree"), diagonal=True), rel=2e-6)


def test_rivals_of_a_partly_observed_network_leave_the_unknown_pairs_alone():
    graph, seen = example("b-matching", 1), ~np.isin(np.arange(len(PAIRS)), [0, 4, 11])
    agreeing = (rivals("b-matching") == graph.linked(PAIRS))[:, ~seen].all(axis=1)
    fit = cutting_planes(graph, 0.05, observed=PAIRS[seen])
    assert fit.upper == pytest.approx(
        written_out([graph], rivals("b-matching")[agreeing]), rel=2e-6
    )


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.tuples(*[st.integers(-8, 8)] * 2), st.sampled_from([0, 1e7]))
def test_bounds_hold_exactly_in_any_units(seed, powers, offset):
    plain = example("cliques", seed)
    graph = gm.Graph((plain.features + offset) * 10.0 ** np.array(powers), plain.edges)
    fit = cutting_planes(graph, 0.05)
    assert fit.certified or fit.upper < 1e-12  # a tiny optimum in mixed units may stay undecided
    assert fit.lower <= exact_objective(graph, rivals("b-matching"), fit.factor, 0.05) <= fit.upper


def test_inference_that_is_not_optimal_gives_no_false_bound():
    def careless(costs):
        best, other = spanning_tree(costs), spanning_tree(np.ones((N, N)))
        return Network(other.edges, N, costs[tuple(other.edges.T)].sum(), best.cost, "time limit")

    graph = example("tree")
    fit = cutting_planes(graph, 0.05, careless)
    assert (fit.certified, fit.stopped) == (False, "no progress")
    assert fit.lower < written_out([graph], rivals("tree")) < fit.upper


def test_a_limit_is_reported_as_undecided():
    fit = cutting_planes(example("tree"), 0.05, "tree", max_iterations=1)
    assert not fit.certified
    assert repr(fit).startswith("Undecided (iteration limit)")


@pytest.mark.parametrize("constant", [1, 2])
def test_constant_columns(constant):
    features = example("tree").features * [constant < 2, 0]
    graph = gm.Graph(features, KINDS["tree"][0])
    fit = cutting_planes(graph, 0.05, "tree")
    assert fit.certified
    assert fit.upper == pytest.approx(written_out([graph], rivals("tree")), rel=2e-6)


def test_a_column_in_which_no_edge_has_length_is_still_paid_for():
    graph = gm.Graph(
        example("forest").features * [0, 1] + np.repeat([[0, 0], [1e5, 0]], 3, 0),
        KINDS["forest"][0],
    )
    fit = cutting_planes(graph, 0.05, "forest", max_iterations=15)
    assert fit.lower <= exact_objective(graph, rivals("forest"), fit.factor, 0.05) <= fit.upper


def test_the_relaxation_costs_something_on_two_triangles():
    corners = np.array([[0, 0], [1, 0], [0.5, 0.9]])
    graph = gm.Graph(np.vstack([corners, [4, 0] - corners * [1, -1]]), [(0, 2), (1, 4), (3, 5)])
    cost = relaxation_cost(graph, 0.05)
    assert cost.certified
    assert cost.excess[0] > 0.01
    assert cost.excess[0] <= cost.relaxed.upper - cost.exact.upper <= cost.excess[1]
    assert 0 <= cost.regret[0] <= cost.regret[1] <= cost.excess[1] + 1e-6


@pytest.mark.parametrize(("name", "size"), [("b-matching", {"b": 2}), ("tree", {})])
def test_the_transductive_form_fits_its_own_completion(name, size):
    graph, seen = example(name, 2), np.arange(len(PAIRS)) % 3 > 0
    fit = transductive(graph, PAIRS[seen], name, l2=0.05, rtol=1e-6, **size)
    completed = gm.Graph(graph.features, fit.network.edges)
    assert fit.settled
    assert (completed.linked(PAIRS) == graph.linked(PAIRS))[seen].all()
    assert fit.upper == pytest.approx(
        written_out([completed], rivals(name), counted=seen), rel=1e-5
    )
    assert "global minimum is not proved" in repr(fit)


def test_no_transductive_round_raises_the_objective(planted, split):
    graph = planted(30, noise=0.2, structure=spanning_tree)
    uppers = [fit.upper for fit in transductive(graph, split(graph, 0.4)[0], "tree").rounds]
    assert len(uppers) > 1
    assert (np.diff(uppers) <= 1e-12).all()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (partial(cutting_planes, structure="cycle"), "does not have the structure 'cycle'"),
        (partial(cutting_planes, structure="star"), "must be one of b-matching"),
        (partial(cutting_planes, structure="tree", observed=PAIRS[:5]), r"with transductive\(\)"),
        (partial(cutting_planes, l2=0), "l2 above 0"),
        (partial(cutting_planes, observed=[]), "no pair is observed"),
        (partial(transductive, observed=PAIRS[:5]), "needs b"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(gm.InputError, match=words):
        call(example("tree"))


def test_more_columns_than_nodes_change_nothing():
    graph = example("tree")
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(70, 2)))[0]
    fit = cutting_planes(gm.Graph(graph.features @ axes.T, graph.edges), 0.05, "tree")
    assert fit.certified
    assert fit.upper == pytest.approx(written_out([graph], rivals("tree")), rel=2e-6)


def test_too_many_columns_are_refused():
    with pytest.raises(gm.TooLargeError, match="use fewer columns, or a diagonal metric"):
        cutting_planes(gm.Graph(np.random.default_rng(0).random((80, 70)), PATH))


def test_a_fit_with_no_time_for_a_round_has_the_widest_gap():
    fit = cutting_planes(gm.Graph(np.arange(6.0)[:, None], PATH), time_limit=0)
    assert (fit.lower, fit.upper, fit.gap, fit.certified) == (0, np.inf, 1, False)


def test_a_failed_factorisation_leaves_the_bounds_so_far(monkeypatch):
    def fail(*_):
        raise np.linalg.LinAlgError

    graph = gm.Graph(np.array([[0.0], [3], [1], [5], [2], [4]]), PATH)
    optimum = cutting_planes(graph).upper
    monkeypatch.setattr("graphmetric.solvers.planes.Planes.minimise", fail)
    fit = cutting_planes(graph)
    assert fit.stopped == "solver failure"
    assert fit.lower <= optimum <= fit.upper < np.inf
