"""Missing links: `GraphMetricLearner()` beside three indices that count common neighbours.

    python -m benchmarks.link_missing [GRAPH ...] [--splits 5]

A tenth of the edges is hidden, and all the pairs that are left without an edge are ranked.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import networkx as nx
import numpy as np
from sklearn.metrics import average_precision_score

import graphmetric as gm
from benchmarks.timing import print_table
from graphmetric.arrays import Floats, Ints
from graphmetric.data.datasets import GRAPHS
from graphmetric.data.pairs import all_pairs
from graphmetric.estimator.links import adjacency

HIDDEN, TOP = 0.1, 10
INDICES: dict[str, Callable[[Floats], Floats]] = {
    "Common neighbours": np.ones_like,
    "Adamic-Adar": lambda degrees: 1 / np.log(degrees),
    "Resource allocation": lambda degrees: 1 / degrees,
}
"""What a common neighbour of each degree counts for."""


def with_noise_features(network: nx.Graph) -> gm.Graph:
    edges = list(nx.convert_node_labels_to_integers(network).edges)
    return gm.Graph(np.random.default_rng(0).standard_normal((len(network), 5)), edges)


NOISE = {
    "communities": partial(nx.planted_partition_graph, 25, 16, 0.7, 0.003, seed=0),
    "geometric": partial(nx.random_geometric_graph, 500, 0.08, seed=0),
    "small world": partial(nx.watts_strogatz_graph, 500, 8, 0.1, seed=0),
    "power law": partial(nx.powerlaw_cluster_graph, 500, 4, 0.6, seed=0),
    "karate": nx.karate_club_graph,
    "les miserables": nx.les_miserables_graph,
}
"""Graphs that get five columns of noise for features."""


def recall_in_top(scores: Floats, pairs: Ints, hidden: Ints, n_nodes: int) -> float:
    """The share of the hidden edges' ends that have the other end in their top ten."""
    matrix = np.full((n_nodes, n_nodes), -np.inf)
    matrix[pairs[:, 0], pairs[:, 1]] = matrix[pairs[:, 1], pairs[:, 0]] = scores
    ends = np.vstack([hidden, hidden[:, ::-1]])
    rows, own = matrix[ends[:, 0]], matrix[ends[:, 0], ends[:, 1], None]
    better, tied = (rows > own).sum(axis=1), (rows == own).sum(axis=1)
    return float(np.clip((TOP - better) / tied, 0, 1).mean())  # as if ties were broken at random


def measure(graph: gm.Graph, seed: int) -> tuple[Floats, float, float]:
    """Each method's precision and recall, ours last; the links that we expect; a fit's seconds."""
    is_hidden = np.random.default_rng(seed).permutation(graph.n_edges) < HIDDEN * graph.n_edges
    seen, pairs = graph.with_edges(graph.edges[~is_hidden]), all_pairs(graph.n_nodes)
    pairs = pairs[~seen.linked(pairs)]
    links, degrees = adjacency(seen), np.maximum(seen.degrees, 2.0)
    scores = [
        ((links * worth(degrees)) @ links).toarray()[pairs[:, 0], pairs[:, 1]]
        for worth in INDICES.values()
    ]
    start = time.process_time()
    model = gm.GraphMetricLearner().fit(seen)
    seconds = time.process_time() - start
    scores.append(model.link_probability(seen, pairs))
    linked, hidden = graph.linked(pairs), graph.edges[is_hidden]
    figures = [
        (average_precision_score(linked, one), recall_in_top(one, pairs, hidden, graph.n_nodes))
        for one in scores
    ]
    return np.transpose(figures), scores[-1].sum() / len(hidden), seconds


def row(figures: Floats) -> list[str]:
    """From (splits, methods): the means, the best in bold, and ours over the best other."""
    means = figures.mean(axis=0)
    cells = [("**{:.3f}**" if mean == means.max() else "{:.3f}").format(mean) for mean in means]
    rival = figures[:, means[:-1].argmax()]
    error = (figures[:, -1] - rival).std(ddof=len(rival) > 1) / np.sqrt(len(rival))
    return [*cells, f"{means[-1] / rival.mean():.2f} ± {error / rival.mean():.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*GRAPHS, *NOISE]
    parser.add_argument("graphs", nargs="*", metavar="GRAPH", help=", ".join(names))
    parser.add_argument("--splits", type=int, default=5, help="their seeds count from 0")
    args = parser.parse_args()
    if unknown := set(args.graphs) - set(names):
        parser.error(f"no such graph: {', '.join(sorted(unknown))}")
    results = {}
    for name in args.graphs or names:
        graph = GRAPHS[name]() if name in GRAPHS else with_noise_features(NOISE[name]())
        runs = [measure(graph, seed) for seed in range(args.splits)]
        results[name] = [np.array(part) for part in zip(*runs, strict=True)]
    for place, title in enumerate(["Average precision", f"Recall in each node's top {TOP}"]):
        print(f"\n{title}\n")
        rows = ([name, *row(figures[:, place])] for name, (figures, *_) in results.items())
        print_table(["Graph", *INDICES, "graphmetric", "Ratio to the best"], rows)
    print()
    print_table(
        ["Graph", "Sum of probabilities / hidden edges", "CPU s of a fit"],
        ([name, sums.mean(), seconds.mean()] for name, (_, sums, seconds) in results.items()),
    )


if __name__ == "__main__":
    main()
