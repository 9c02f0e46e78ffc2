"""Time verifying a certificate, and checking a candidate, against solving the same problem.

Times are CPU seconds on one thread.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np
from sklearn.decomposition import PCA

import graphmetric as gm
from benchmarks.timing import print_table
from graphmetric.threads import one_blas_thread

T = TypeVar("T")


def graph(n: int, q: int) -> gm.ImplicitGraph:
    return gm.synthetic_graph(n, q, noise=0.05, seed=0)


def lmnn(n: int, q: int, n_classes: int) -> gm.Problem:
    rng = np.random.default_rng(0)
    labels = rng.integers(n_classes, size=n)
    return gm.lmnn(rng.normal(size=(n_classes, q))[labels] + rng.normal(size=(n, q)), labels)


def spml_on_cora(q: int) -> gm.Problem:
    cora = gm.datasets.load_cora()
    return gm.spml(gm.Graph(PCA(q, random_state=0).fit_transform(cora.features), cora.edges))


CASES: dict[str, Callable[[], gm.Problem]] = {
    "complete, n = 2,001, q = 10": lambda: gm.complete_erm(graph(2001, 10)),
    "complete, n = 5,000, q = 5": lambda: gm.complete_erm(graph(5000, 5)),
    "complete, n = 300, q = 30": lambda: gm.complete_erm(graph(300, 30)),
    "complete, n = 300, q = 50": lambda: gm.complete_erm(graph(300, 50)),
    "balanced, l2, n = 1,500, q = 15": lambda: gm.complete_erm(
        graph(1500, 15), 0.2, "balanced", 1e-3
    ),
    "diagonal, n = 1,000, q = 100": lambda: gm.complete_erm(graph(1000, 100), diagonal=True),
    "incomplete, n = 10⁵, q = 20, B = 10⁶": lambda: gm.incomplete_erm(graph(10**5, 20), 10**6),
    "incomplete, n = 10⁶, q = 20, B = 10⁵": lambda: gm.incomplete_erm(graph(10**6, 20), 10**5),
    "matching, n = 300, q = 10": lambda: gm.max_margin_matching(graph(300, 10)),
    "LMNN, n = 2,000, q = 16, 11 million triplets": lambda: lmnn(2000, 16, 10),
    "SPML on Cora, q = 20, 28 million triplets": lambda: spml_on_cora(20),
}


def cpu_timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def measure(name: str, path: Path) -> list[object]:
    problem = CASES[name]()
    solution, solving = cpu_timed(lambda: gm.solve(problem, progress=False))
    _, writing = cpu_timed(lambda: gm.write_certificate(solution, path))
    result, verifying = cpu_timed(lambda: gm.verify(path, problem))
    verdict, checking = cpu_timed(lambda: gm.check(problem, solution.metric, bounds=solution))
    times = [solving, writing, verifying, verifying / solving, checking]
    return [name, *times, path.stat().st_size / 1e6, f"{result.status}, {verdict.status}"]


def rows() -> Iterator[list[object]]:
    with tempfile.TemporaryDirectory() as folder, one_blas_thread():
        path = Path(folder, "proof.gmc")
        # A small problem first, so that no time below includes an import.
        warm_up = gm.solve(gm.max_margin_matching(graph(20, 2)))
        gm.write_certificate(warm_up, path)
        gm.check(warm_up.problem, warm_up.metric, bounds=gm.verify(path))
        yield from (measure(name, path) for name in CASES)


if __name__ == "__main__":
    times = ["Solve (s)", "Write (s)", "Verify (s)", "Verify / solve", "Check (s)"]
    print_table(["Problem", *times, "File (MB)", "Outcome"], rows())
