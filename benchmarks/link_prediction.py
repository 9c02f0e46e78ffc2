"""Link prediction for held-out nodes: `GraphMetricLearner()` beside six other methods.

    python -m benchmarks.link_prediction [GRAPH ...] [--splits 5] [--cache FOLDER]

It needs the extra `benchmarks`. The other methods' results are kept in the cache folder, so delete
the folder to measure them again.
"""

import argparse
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pooch
from sklearn.metrics import average_precision_score, roc_auc_score

import graphmetric as gm
from benchmarks.link_baselines import Baselines, Scores
from benchmarks.timing import print_table
from graphmetric.arrays import Bools, Floats, Ints
from graphmetric.data.datasets import GRAPHS
from graphmetric.data.pairs import count_pairs, pairs_from_ranks
from graphmetric.files.atomic import atomic_path

HELD_OUT = 0.2
NON_EDGES = 40_000
OURS = "graphmetric"
MEASURES = {
    "auc": "AUC over the pairs that touch a held-out node",
    "precision": "Average precision over those pairs",
    "new": "AUC over the pairs of two held-out nodes",
    "by node": "AUC of each held-out node's own ranking, averaged",
}

Results = dict[str, dict[str, dict[str, float]]]
"""On one split: by method, by set-up, by measure."""


@dataclass(frozen=True)
class NodeSplit:
    """A graph with its training nodes first, and test pairs: every edge, and drawn non-edges."""

    features: Floats
    training: gm.Graph
    pairs: Ints
    linked: Bools
    weights: Floats

    @classmethod
    def draw(cls, graph: gm.Graph, seed: int) -> "NodeSplit":
        rng = np.random.default_rng(seed)
        graph = graph.subgraph(rng.permutation(graph.n_nodes))
        kept = round((1 - HELD_OUT) * graph.n_nodes)
        edges = graph.edges[graph.edges[:, 1] >= kept]
        population = graph.n_pairs - count_pairs(kept)
        ranks = count_pairs(kept) + rng.choice(population, min(NON_EDGES, population), False)
        others = pairs_from_ranks(ranks[~np.isin(ranks, graph.edge_ranks)])
        linked = np.arange(len(edges) + len(others)) < len(edges)
        weights = np.where(linked, 1, (population - len(edges)) / len(others))
        training = graph.subgraph(np.arange(kept))
        return cls(graph.features, training, np.vstack([edges, others]), linked, weights)

    def measure(self, scores: Floats) -> dict[str, float]:
        kept, linked = self.training.n_nodes, self.linked
        new = self.pairs[:, 0] >= kept
        by_node = []
        for node in range(kept, len(self.features)):
            own = (self.pairs[:, 0] == node) | (self.pairs[:, 1] == node)
            if (gaps := np.subtract.outer(scores[own & linked], scores[own & ~linked])).size:
                by_node.append((1 + np.sign(gaps).mean()) / 2)
        return {
            "auc": roc_auc_score(linked, scores),
            "precision": average_precision_score(linked, scores, sample_weight=self.weights),
            "new": roc_auc_score(linked[new], scores[new]),
            "by node": float(np.mean(by_node)),
        }

    def measure_all(self, method: Callable[[], Scores]) -> dict[str, dict[str, float]]:
        return {setup: self.measure(scores) for setup, scores in method().items()}


def ours(split: NodeSplit) -> Results:
    """The default learner, and its learned distance with none of the score's other terms."""
    start = time.process_time()
    model = gm.GraphMetricLearner().fit(split.training.features, split.training.edges)
    seconds = time.process_time() - start
    whole = split.measure(model.decision_function(split.features, split.pairs))
    distance = split.measure(-model.pair_distance(split.features, split.pairs))
    return {
        "its distance alone": {"defaults": distance},
        OURS: {"defaults": whole | {"seconds": seconds}},
    }


def others(name: str, seed: int, split: NodeSplit, folder: Path) -> Results:
    path = folder / f"{name}-{seed}.json"
    if not path.exists():
        baselines = Baselines(split.features, split.training, split.pairs, seed)
        results = {key: split.measure_all(method) for key, method in baselines.methods().items()}
        with atomic_path(path) as draft:
            draft.write_text(json.dumps(results), encoding="utf-8")
    return json.loads(path.read_text(encoding="utf-8"))


def best_setup(runs: list[Results], method: str, measure: str) -> Floats:
    """The measure on each split, under the method's set-up with the best mean."""
    setups = ([run[method][setup][measure] for run in runs] for setup in runs[0][method])
    return max(map(np.array, setups), key=np.mean)


def row(runs: list[Results], measure: str) -> list[str]:
    """Each method's mean, the best in bold; and our lead over the best other, split by split."""
    values = {method: best_setup(runs, method, measure) for method in runs[0]}
    top = max(value.mean() for value in values.values())
    cells = [
        ("**{:.3f}**" if v.mean() == top else "{:.3f}").format(v.mean()) for v in values.values()
    ]
    *rivals, _, own = values.values()
    lead = own - max(rivals, key=np.mean)
    return [*cells, f"{lead.mean():+.3f} ± {lead.std(ddof=len(lead) > 1) / np.sqrt(len(lead)):.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="*", metavar="GRAPH", help=", ".join(GRAPHS))
    parser.add_argument("--splits", type=int, default=5, help="their seeds count from 0")
    parser.add_argument("--cache", type=Path, default=pooch.os_cache("graphmetric") / "baselines")
    args = parser.parse_args()
    if unknown := set(args.graphs) - set(GRAPHS):
        parser.error(f"no such graph: {', '.join(sorted(unknown))}")
    args.cache.mkdir(parents=True, exist_ok=True)
    results: dict[str, list[Results]] = {}
    for name in args.graphs or GRAPHS:
        graph = GRAPHS[name]()
        splits = ((seed, NodeSplit.draw(graph, seed)) for seed in range(args.splits))
        results[name] = [others(name, seed, one, args.cache) | ours(one) for seed, one in splits]
    header = ["Graph", *next(iter(results.values()))[0], "Lead"]
    for measure, title in MEASURES.items():
        print(f"\n{title}\n")
        print_table(header, ([name, *row(runs, measure)] for name, runs in results.items()))
    print("\nCPU seconds of one fit\n")
    seconds = [float(best_setup(runs, OURS, "seconds").mean()) for runs in results.values()]
    print_table(list(results), [seconds])


if __name__ == "__main__":
    main()
