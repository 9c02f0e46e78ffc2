"""Exact b-matching against a HiGHS MILP, networkx and rustworkx, and `network augment`.

    python -m benchmarks.b_matching [--max-nodes N] [--against SOURCE]

Times are CPU times. A baseline is stopped once it has run `CAPS` times as long as graphmetric. Its
model is built before its clock starts, while graphmetric's time includes everything. SOURCE is the
folder that holds another version of the package, whose `network augment` is timed beside this one.

Costs are squared distances between points that are uniform in the unit square, clustered in n/25
Gaussians of deviation 0.01, or normal in ten dimensions. Sparse costs have 15 candidates for each
node: its nearest, or random ones at random costs. `network augment` is the whole command, on 80% of
a b-matching in two of four columns.
"""

import argparse
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import chain
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import networkx
import numpy as np
import pandas as pd
import rustworkx
from scipy.optimize import LinearConstraint, milp
from scipy.sparse import coo_array, csr_array, triu
from scipy.spatial import KDTree

import graphmetric as gm
from benchmarks.timing import T, print_table, with_peak_memory

CAPS = {"HiGHS MILP": 10, "networkx": 50, "rustworkx": 10, "other version": 10}
CANDIDATES = 15


class Instance(NamedTuple):
    form: str
    layout: str
    n: int
    degrees: dict[str, int]
    baselines: tuple[str, ...] = ()


CASES = [
    Instance("matrix", "uniform", 1000, {"b": 1}, ("HiGHS MILP", "networkx", "rustworkx")),
    Instance("matrix", "clustered", 1000, {"b": 1}, ("HiGHS MILP", "networkx", "rustworkx")),
    Instance("matrix", "uniform", 1000, {"b": 9}, ("HiGHS MILP",)),
    Instance("matrix", "clustered", 1000, {"b": 9}, ("HiGHS MILP",)),
    Instance("matrix", "uniform", 5000, {"b": 3}),
    Instance("matrix", "uniform", 5000, {"max_degree": 3, "n_edges": 7499}),
    Instance("matrix", "clustered", 5000, {"min_degree": 1, "max_degree": 4, "n_edges": 6000}),
    Instance("sparse", "uniform", 10_000, {"b": 1}, ("rustworkx",)),
    Instance("sparse", "random", 10_000, {"b": 1}, ("rustworkx",)),
    Instance("sparse", "uniform", 100_000, {"b": 3}),
    Instance("sparse", "random", 100_000, {"b": 3}),
    Instance("points", "uniform", 50_000, {"b": 3}),
    Instance("points", "clustered", 50_000, {"b": 3}),
    Instance("points", "normal", 50_000, {"b": 3}),
]


def costs_of(case: Instance) -> Any:
    """Squared distances, of all pairs or to each node's nearest; or random pairs and costs."""
    rng, n = np.random.default_rng(2006), case.n
    points = rng.standard_normal((n, 10)) if case.layout == "normal" else rng.random((n, 2))
    if case.layout == "clustered":
        points = points[rng.integers(n // 25, size=n)] + 0.01 * rng.standard_normal((n, 2))
    if case.form != "sparse":
        return (gm.distance_matrix if case.form == "matrix" else gm.networks.PointCosts)(points)
    i = np.arange(n).repeat(CANDIDATES)
    if case.layout == "random":
        j = rng.integers(n, size=len(i))
    else:
        j = KDTree(points).query(points, range(2, CANDIDATES + 2))[1].ravel()
    i, j = np.unique(np.sort([i, j], axis=0)[:, i != j], axis=1)
    squares = ((points[i] - points[j]) ** 2).sum(axis=1)
    return coo_array((rng.random(len(i)) if case.layout == "random" else squares, (i, j)), (n, n))


def prepare(name: str, case: Instance) -> Callable[[], float]:
    """Build a baseline's model, and return the call that solves it for its cost."""
    upper, n, b = triu(costs_of(case), 1), case.n, case.degrees["b"]
    i, j, costs = upper.row, upper.col, upper.data
    if name == "HiGHS MILP":
        columns = np.tile(np.arange(len(i)), 2)
        rows = LinearConstraint(csr_array((np.ones(2 * len(i)), (np.r_[i, j], columns))), b, b)
        # HiGHS's tolerances are absolute, so the costs of near pairs are scaled to about 1.
        options = {"integrality": 1, "bounds": (0, 1), "options": {"mip_rel_gap": 0}}
        return lambda: milp(n * costs, constraints=rows, **options).fun / n
    gains = np.rint(2.0**50 * (costs.max() + 1 - costs)).astype(np.int64)
    edges = list(zip(i.tolist(), j.tolist(), gains.tolist(), strict=True))
    cost_of = (upper + upper.T).tocsr()
    if name == "networkx":
        graph = networkx.Graph()
        graph.add_weighted_edges_from(edges)
        return lambda: sum(cost_of[pair] for pair in networkx.max_weight_matching(graph, True))
    fast: rustworkx.PyGraph = rustworkx.PyGraph()
    fast.extend_from_weighted_edge_list(edges)
    return lambda: sum(cost_of[pair] for pair in rustworkx.max_weight_matching(fast, True, int))


def cpu_timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def run_baseline(name: str, case: Instance, cap: float, pipe: Connection) -> None:
    solve = prepare(name, case)
    signal.setitimer(signal.ITIMER_PROF, cap)  # its signal ends the process, even in native code
    result = cpu_timed(solve)
    signal.setitimer(signal.ITIMER_PROF, 0)
    pipe.send(result)


def ratio(name: str, case: Instance, cost: float, seconds: float) -> str:
    """How many times longer the baseline takes. If it finishes, its cost must be ours."""
    context = get_context("forkserver")
    context.set_forkserver_preload(["networkx", "scipy.optimize", "scipy.spatial", "rustworkx"])
    ours, theirs = context.Pipe()
    child = context.Process(target=run_baseline, args=(name, case, CAPS[name] * seconds, theirs))
    child.start()
    child.join()
    if child.exitcode == -signal.SIGPROF:
        return f"more than {CAPS[name]}×"
    if child.exitcode:
        raise RuntimeError(f"{name} failed with status {child.exitcode}")
    other_cost, other_seconds = ours.recv()
    if not np.isclose(other_cost, cost, rtol=1e-6, atol=0):
        raise RuntimeError(f"{name} found the cost {other_cost}, and graphmetric {cost}")
    return f"{other_seconds / seconds:.1f}×"


def solve(case: Instance) -> tuple[float, float]:
    """The proved cost, and the time taken."""
    costs, b_matching = costs_of(case), gm.b_matching  # which imports it before the clock starts
    network, seconds = cpu_timed(lambda: b_matching(costs, **case.degrees))
    if not network.optimal:
        raise RuntimeError(f"not proved: {network}")
    return network.cost, seconds


def matchings(max_nodes: int) -> Iterator[list[object]]:
    for case in (case for case in CASES if case.n <= max_nodes):
        (cost, seconds), peak = with_peak_memory(solve, case)
        others = ", ".join(f"{name} {ratio(name, case, cost, seconds)}" for name in case.baselines)
        degrees = ", ".join(f"`{name}={value}`" for name, value in case.degrees.items())
        yield [f"{case.form}, {case.layout}", f"{case.n:,}", degrees, seconds, peak, others]


def augmenting(n: int, b: int, against: str | None) -> list[object]:
    """The whole command, on 80% of a b-matching in two of four columns. It must find b itself."""
    rng = np.random.default_rng(2006)
    points = rng.standard_normal((n, 4))
    edges = gm.b_matching(gm.networks.PointCosts(points[:, :2]), b).edges
    with tempfile.TemporaryDirectory() as folder:
        nodes, known, output = (Path(folder, f"{name}.csv") for name in ("nodes", "edges", "out"))
        pd.DataFrame(points * [1, 1, 8, 8], columns=list("wxyz")).to_csv(nodes, index_label="id")
        kept = pd.DataFrame(edges[rng.random(len(edges)) < 0.8], columns=["source", "target"])
        kept.to_csv(known, index=False)

        words = ["network", "augment", str(nodes), str(known), "-o", str(output)]
        ours, other = command_seconds(words, {}, math.inf), ""
        if against:
            cap = CAPS["other version"]
            theirs = command_seconds(words, {"PYTHONPATH": against}, cap * ours)
            other = "other version " + (
                f"more than {cap}×" if theirs == math.inf else f"{theirs / ours:.1f}×"
            )
    return ["`network augment`", f"{n:,}", f"finds `b={b}`", ours, "", other]


def command_seconds(words: list[str], environment: dict[str, str], cap: float) -> float:
    """The CPU time of the command, or inf if it reaches the cap."""

    def start_timer() -> None:  # which outlives the exec
        signal.setitimer(signal.ITIMER_PROF, 0 if cap == math.inf else cap)

    before = os.times()
    command = [sys.executable, "-m", "graphmetric", *words]
    run = subprocess.run(
        command, env=os.environ | environment, capture_output=True, preexec_fn=start_timer
    )
    if run.returncode == -signal.SIGPROF:
        return math.inf
    run.check_returncode()
    after = os.times()
    return (
        after.children_user - before.children_user + after.children_system - before.children_system
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--max-nodes", type=int, default=100_000)
    parser.add_argument("--against", metavar="SOURCE")
    args = parser.parse_args()
    commands = (augmenting(2000, b, args.against) for b in (4, 12))
    header = ["Costs", "n", "Degrees", "CPU seconds", "Peak GB", "Baselines' times"]
    print_table(header, chain(matchings(args.max_nodes), commands))


if __name__ == "__main__":
    main()
