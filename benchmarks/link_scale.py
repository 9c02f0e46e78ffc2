"""Time and memory of `GraphMetricLearner` on a large graph: a fit, and every node's top ten.

    python -m benchmarks.link_scale [--nodes 100000] [--against SOURCE]

Nodes are linked if they are close in three dimensions, and have about ten neighbours. The learner
sees those three and seven of noise, scrambled into ten columns. SOURCE is the `reference`
folder of another version, which is then timed too.
"""

import argparse
import os
import subprocess
import sys
import time

import numpy as np
from scipy.spatial import KDTree

import graphmetric as gm
from benchmarks.timing import print_table, with_peak_memory

DEGREE = 10


def measure(n_nodes: int) -> tuple[int, float, float, float]:
    rng = np.random.default_rng(0)
    hidden = rng.random((n_nodes, 10))
    radius = (3 * DEGREE / (4 * np.pi * n_nodes)) ** (1 / 3)
    edges = KDTree(hidden[:, :3]).query_pairs(radius, output_type="ndarray")
    graph, model = gm.Graph(hidden @ rng.standard_normal((10, 10)), edges), gm.GraphMetricLearner()
    start = time.process_time()
    model.fit(graph)
    fitted = time.process_time()
    best = model.top_k(graph, DEGREE)
    ranked = time.process_time()
    found = graph.linked(best[["source", "target"]]).sum() / np.minimum(graph.degrees, DEGREE).sum()
    return graph.n_edges, fitted - start, ranked - fitted, float(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100_000)
    parser.add_argument("--against", metavar="SOURCE")
    args = parser.parse_args()
    n_nodes = args.nodes
    (n_edges, *figures), peak = with_peak_memory(measure, n_nodes)
    print_table(
        ["Nodes", "Edges", "Fit, CPU s", "Top 10, CPU s", "Neighbours found", "Peak GB"],
        [[f"{n_nodes:,}", f"{n_edges:,}", *figures, peak]],
    )
    if args.against:
        print(f"\nThe version in {args.against}\n", flush=True)
        command = [sys.executable, "-m", "benchmarks.link_scale", "--nodes", str(n_nodes)]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": args.against}, check=True)


if __name__ == "__main__":
    main()
