"""What a sampling design is judged by: its estimate of a risk, and the rule learned from it."""

from collections.abc import Callable
from math import isqrt

import numpy as np

import graphmetric as gm
from paper_repro.record import Row
from paper_repro.solving import solve

MAX_NODES = 5_000
"""The graphs are listed pair by pair, once for every trial."""

PAIRS, NODES = "with replacement", "nodes"
TEST_NODES = 500
"""Their 124,750 pairs measure an error far more finely than the designs differ."""


def _poisson(graph: gm.Graph, B: int, rng: np.random.Generator) -> gm.PairSample:
    """Half of the budget for each class, as far as the edges go."""
    edges = min(B / 2, graph.n_edges)
    rest = (B - edges) / (graph.n_pairs - graph.n_edges)
    return gm.sample_poisson(graph, edge_rate=edges / graph.n_edges, non_edge_rate=rest, seed=rng)


def _splitting(graph: gm.Graph, B: int, rng: np.random.Generator) -> gm.PairSample:
    """Equation 6, which has n/2 pairs whatever the budget, with the nodes in a random order."""
    return gm.PairSample(rng.permutation(graph.n_nodes)[gm.split_pairs(graph).pairs])


def nodes_for(B: int) -> int:
    """The fewest nodes that have at least B pairs."""
    return (isqrt(8 * B - 7) + 1) // 2 + 1


DESIGNS: dict[str, Callable[[gm.Graph, int, np.random.Generator], gm.PairSample]] = {
    PAIRS: lambda graph, B, rng: gm.sample_pairs(graph, B, seed=rng),
    "without replacement": lambda graph, B, rng: gm.sample_pairs(graph, B, replace=False, seed=rng),
    "Bernoulli": lambda graph, B, rng: gm.sample_bernoulli(graph, B / graph.n_pairs, seed=rng),
    "Poisson, by class": _poisson,
    NODES: lambda graph, B, rng: gm.sample_nodes(graph, nodes_for(B), seed=rng),
    "data splitting": _splitting,
}


def estimates(design: str, B: int, n: int, q: int, trials: int, seed: int) -> Row:
    """How far each sampled risk lies from the complete one, on one graph and for one rule.

    The rule is Euclidean on the scrambled features, and links as many pairs as the graph does.
    """
    graph = gm.synthetic_graph(n, q, seed=[seed, 0]).explicit()
    lengths = gm.pair_distances(graph.features, np.eye(q), gm.all_pairs(n))
    metric = np.eye(q) / np.quantile(lengths, graph.n_edges / graph.n_pairs)

    def estimate(_: int, rng: np.random.Generator) -> float:
        return gm.reconstruction_risk(graph, metric, DESIGNS[design](graph, B, rng))

    complete = gm.reconstruction_risk(graph, metric)
    deviations = np.array(gm.run_trials(estimate, trials, seed=[seed, 1, B])) - complete
    return {
        "complete": complete,
        "bias": deviations.mean(),
        "deviation": deviations.std(ddof=1),
        "quantiles": np.quantile(deviations, [0.05, 0.25, 0.5, 0.75, 0.95]),
    }


def learned_errors(design: str, B: int, n: int, q: int, trials: int, seed: int) -> Row:
    """The test error of the paper's program. Trial k has the same graphs under every design."""

    def learn(_: int, rng: np.random.Generator) -> tuple[float, bool]:
        graph = gm.synthetic_graph(n, q, seed=rng)
        test_graph = graph.model.draw(TEST_NODES, seed=rng)
        listed = graph.explicit()
        solution = solve(gm.incomplete_erm(listed, pairs=DESIGNS[design](listed, B, rng)))
        return gm.reconstruction_risk(test_graph, solution.metric), solution.certified

    errors, certified = zip(*gm.run_trials(learn, trials, seed=[seed, 2]), strict=True)
    return {"errors": np.array(errors), "certified": certified}
