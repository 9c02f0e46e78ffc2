"""Reading graphs, beside the usual library calls; and how soon the command answers."""

import logging
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import networkx
import numpy as np
import pandas as pd

from benchmarks.timing import print_table
from graphmetric import Graph, read_graph

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


def cpu_seconds(work: Callable[[], object], repeats: int) -> float:
    """The least processor time of some calls, that of child processes included."""

    def clock() -> float:
        kinds = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        return sum(use.ru_utime + use.ru_stime for use in map(resource.getrusage, kinds))

    best = float("inf")
    for _ in range(repeats):
        start = clock()
        work()
        best = min(best, clock() - start)
    return best


def with_pandas(nodes: Path, edges: Path) -> Graph:
    """The least that keeps ids as typed, given a clean CSV file."""
    table = pd.read_csv(nodes, dtype={"id": object}, na_filter=False)
    ends = pd.read_csv(edges, dtype=object, na_filter=False).to_numpy()
    pairs = pd.Index(table["id"]).get_indexer(ends.ravel()).reshape(-1, 2)
    return Graph(table.drop(columns="id"), pairs, ids=table["id"].tolist())


def with_numpy(nodes: Path, edges: Path) -> Graph:
    return Graph(np.load(nodes), np.load(edges))


def with_networkx(nodes: Path, edges: Path) -> object:
    return pd.read_csv(nodes), networkx.read_edgelist(edges)


def reading_rows(folder: Path, n_nodes: int, n_edges: int) -> Iterator[list[object]]:
    rng = np.random.default_rng(0)
    features, pairs = rng.normal(size=(n_nodes, 10)), rng.integers(n_nodes, size=(n_edges, 2))
    ids = np.array([f"n{k}" for k in range(n_nodes)], dtype=object)
    table = pd.DataFrame(features.round(6), index=ids).add_prefix("x")
    table.to_csv(folder / "nodes.csv", index_label="id")
    ends = pd.DataFrame(ids[pairs], columns=["source", "target"])
    ends.to_csv(folder / "edges.csv", index=False)
    ends.to_csv(folder / "edges.txt", index=False, header=False, sep=" ")
    np.save(folder / "nodes.npy", features)
    np.save(folder / "edges.npy", pairs)
    rivals: list[tuple[str, str, Callable[[Path, Path], object]]] = [
        ("nodes.csv", "edges.csv", with_pandas),
        ("nodes.csv", "edges.txt", with_networkx),
        ("nodes.npy", "edges.npy", with_numpy),
    ]
    for nodes, edges, rival in rivals:
        ours, theirs = (
            cpu_seconds(partial(read, folder / nodes, folder / edges), 2)
            for read in (read_graph, rival)
        )
        name = rival.__name__.removeprefix("with_")
        yield [f"{n_nodes:,}", f"{n_edges:,}", edges, ours, name, theirs, ours / theirs]


def start_up_rows(folder: str) -> Iterator[list[object]]:
    files = [str(EXAMPLES / "nodes.csv"), str(EXAMPLES / "edges.csv")]
    for name, words in [
        ("python -c 'import cvxpy'", ["-c", "import cvxpy"]),
        ("graphmetric --help", ["-m", "graphmetric", "--help"]),
        (
            "graphmetric solve --json, on the example",
            ["-m", "graphmetric", "solve", "--json", *files],
        ),
        ("graphmetric demo", ["-m", "graphmetric", "demo"]),
    ]:
        call = partial(
            subprocess.run, [sys.executable, *words], cwd=folder, check=True, capture_output=True
        )
        yield [f"`{name}`", cpu_seconds(call, 2)]


def main() -> None:
    logging.getLogger("graphmetric").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        sizes = [(1_000, 10_000), (100_000, 1_000_000)]
        print_table(
            ["Nodes", "Edges", "File", "read_graph (s)", "Beside", "Its time (s)", "Ratio"],
            (row for size in sizes for row in reading_rows(Path(folder), *size)),
        )
        print()
        print_table(["Command", "Seconds"], start_up_rows(folder))


if __name__ == "__main__":
    main()
