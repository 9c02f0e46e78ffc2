"""Exact b-matching against a HiGHS MILP over all pairs, networkx and rustworkx.

    python -m benchmarks.b_matching [N ...]     the comparison, by default at 300 and 1,000 nodes
    python -m benchmarks.b_matching --memory    5,000 nodes alone, with the peak memory

Times are CPU times. A baseline is stopped once it has run `CAPS` times as long as graphmetric. Its
model is built before its clock starts, while graphmetric's time includes everything.
"""

import argparse
import signal
import time
from collections.abc import Callable, Iterator
from itertools import product
from multiprocessing import get_context
from multiprocessing.connection import Connection

import networkx
import numpy as np
import rustworkx
from scipy.optimize import LinearConstraint, milp
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform

from benchmarks.timing import T, print_table, with_peak_memory
from graphmetric.arrays import Floats
from graphmetric.inference.b_matching import b_matching

CAPS = {"HiGHS MILP": 10, "networkx": 50, "rustworkx": 5}
LAYOUTS, DEGREES = ("uniform", "clustered"), (1, 3, 9)


def squared_distances(layout: str, n: int) -> Floats:
    """Points in the unit square: uniform, or in n/25 Gaussian clusters of deviation 0.01."""
    rng = np.random.default_rng(2006)
    points = rng.random((n, 2))
    if layout == "clustered":
        points = points[rng.integers(n // 25, size=n)] + 0.01 * rng.standard_normal((n, 2))
    return squareform(pdist(points, "sqeuclidean"))


def prepare(name: str, costs: Floats, b: int) -> Callable[[], float]:
    """Build a baseline's model, and return the call that solves it for its cost."""
    n, (i, j) = len(costs), np.triu_indices(len(costs), 1)
    if name == "HiGHS MILP":
        columns = np.tile(np.arange(len(i)), 2)
        rows = LinearConstraint(csr_array((np.ones(2 * len(i)), (np.r_[i, j], columns))), b, b)
        # HiGHS's tolerances are absolute, so the costs of near pairs are scaled to about 1.
        options = {"integrality": 1, "bounds": (0, 1), "options": {"mip_rel_gap": 0}}
        return lambda: milp(n * costs[i, j], constraints=rows, **options).fun / n
    gains = np.rint(2.0**50 * (costs.max() + 1 - costs[i, j])).astype(np.int64)
    edges = list(zip(i.tolist(), j.tolist(), gains.tolist(), strict=True))
    if name == "networkx":
        graph = networkx.Graph()
        graph.add_weighted_edges_from(edges)
        return lambda: sum(costs[pair] for pair in networkx.max_weight_matching(graph, True))
    fast: rustworkx.PyGraph = rustworkx.PyGraph()
    fast.extend_from_weighted_edge_list(edges)
    return lambda: sum(costs[pair] for pair in rustworkx.max_weight_matching(fast, True, int))


def cpu_timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def run_baseline(name: str, costs: Floats, b: int, cap: float, pipe: Connection) -> None:
    solve = prepare(name, costs, b)
    signal.setitimer(signal.ITIMER_PROF, cap)  # its signal ends the process, even in native code
    result = cpu_timed(solve)
    signal.setitimer(signal.ITIMER_PROF, 0)
    pipe.send(result)


def ratio(name: str, costs: Floats, b: int, cost: float, seconds: float) -> str:
    """How many times longer the baseline takes. If it finishes, its cost must be ours."""
    context = get_context("forkserver")
    context.set_forkserver_preload(["networkx", "scipy.optimize", "scipy.spatial", "rustworkx"])
    ours, theirs = context.Pipe()
    child = context.Process(
        target=run_baseline, args=(name, costs, b, CAPS[name] * seconds, theirs)
    )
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


def solve(layout: str, n: int, b: int) -> tuple[float, float]:
    """The proved cost, and the time taken."""
    costs = squared_distances(layout, n)
    network, seconds = cpu_timed(lambda: b_matching(costs, b, time_limit=300))
    if not network.optimal:
        raise RuntimeError(f"not proved: {network}")
    return network.cost, seconds


def comparisons(sizes: list[int]) -> Iterator[list[object]]:
    for n, layout, b in product(sizes, LAYOUTS, DEGREES):
        costs, result = squared_distances(layout, n), min(solve(layout, n, b) for _ in range(2))
        names = list(CAPS) if b == 1 else ["HiGHS MILP"]
        cells = [ratio(name, costs, b, *result) if name in names else "" for name in CAPS]
        yield [n, layout, b, result[1], *cells]


def memory_use(n: int) -> Iterator[list[object]]:
    for layout, b in product(LAYOUTS, DEGREES):
        (_, seconds), peak = with_peak_memory(solve, layout, n, b)
        yield [n, layout, b, seconds, peak]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[300, 1000])
    parser.add_argument("--memory", action="store_true")
    args, header = parser.parse_args(), ["n", "Points", "b", "CPU seconds"]
    if args.memory:
        print_table([*header, "Peak GB"], memory_use(5000))
    else:
        print_table([*header, *CAPS], comparisons(args.sizes))


if __name__ == "__main__":
    main()
