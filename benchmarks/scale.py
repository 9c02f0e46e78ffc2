"""`solve` against other ways to the same answer. Names select parts; all take about 10 minutes.

The plain model is whitened and vectorised. It gets whichever of Clarabel and SCS comes within 1e-8
of the optimum sooner, at the loosest tolerance that does so, and need prove nothing. Our times are
the best of five, as are its own below 100 nodes. One pass computes the objective and its gradient,
and is compared with the same matrix products on a block that is already in the cache.

The subgradient baseline gets the best of 14 settings of step and batch size, chosen by 2-second
runs that are not counted. Most of its trouble is the scrambling, so it also runs on our whitened
features. A longer run would lower its objective, and a shorter one our ratio.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import graphmetric as gm
from benchmarks.plain import best_plain, plain_erm
from benchmarks.timing import print_table, timed
from graphmetric import battery
from graphmetric.arrays import Floats
from graphmetric.formulations.whitening import whiten
from graphmetric.solvers.smoothing.objective import smooth
from graphmetric.solvers.subgradient import stochastic_subgradient
from graphmetric.threads import map_blocks, one_blas_thread

Row = tuple[str, str]
NOISE = 0.05
MILLION = 10**6
BASELINE_SECONDS = 120
TUNING_SECONDS = 2


def _graph(n: int, q: int, seed: int) -> gm.ImplicitGraph:
    return gm.synthetic_graph(n, q, noise=NOISE, seed=seed)


def _solved(build: Callable[[Any], gm.Problem], graph: Any, **options: Any) -> gm.Solution:
    return gm.solve(build(graph), **options)


def _outcome(solution: gm.Solution, seconds: float) -> str:
    verdict = "certified" if solution.certified else "UNDECIDED"
    return f"{verdict}, gap {solution.gap:.0e}, in {seconds:.3g} s ({solution.route})"


def against_plain(seed: int) -> Iterator[Row]:
    for n, q in [(5, 2), (10, 2), (12, 10), (20, 5), (30, 3), (50, 2), (200, 10), (400, 10)]:
        graph = _graph(n, q, seed).explicit()
        solution, ours = timed(partial(_solved, gm.complete_erm, graph), repeats=5)
        solver, theirs = best_plain(
            partial(plain_erm, graph), solution, repeats=5 if n < 100 else 1
        )
        ratio = f"**{theirs / ours:.3g}×** the speed of plain {solver} ({theirs:.3g} s)"
        yield f"Complete ERM, n = {n}, q = {q}", f"{_outcome(solution, ours)}: {ratio}"


def one_pass(seed: int) -> Iterator[Row]:
    """A pass with value and gradient, against the same products on pairs already in the cache."""
    problem = gm.incomplete_erm(_graph(MILLION, 100, seed), MILLION, seed)
    space = whiten(problem, 1e-2)
    with one_blas_thread():
        state, whole = timed(partial(smooth, space, problem.pairs, space.start(), 0.1, 0.0), 3)
        active = sum(len(pairs) for pairs, _ in state.multipliers()) / problem.n_pairs
        blocks = list(problem.pairs.listed().blocks(100))
        deltas = np.array(space.points[: len(blocks[0])])
        used = deltas[: round(active * len(deltas))]

        def products(_: object) -> None:
            deltas @ state.point.metric, used.T @ used

        _, bare = timed(lambda: list(map_blocks(products, blocks, 100 * problem.n_pairs)), 3)
    result = f"{whole:.2f} s: **{whole / bare:.2f}×** its matrix products ({bare:.2f} s)"
    yield "One pass, n = 10⁶, q = 100, B = 10⁶", result


def _descend(problem: gm.Problem, seconds: float, **options: Any) -> Floats:
    deadline = time.perf_counter() + seconds
    return next(
        m for m in stochastic_subgradient(problem, **options) if time.perf_counter() > deadline
    )


def _baseline(problem: gm.Problem) -> tuple[float, dict[str, Any]]:
    """The objective after a long run with the best settings of some short ones, which are free."""
    grid = [
        {"step": s, "batch_size": b}
        for s in (0.01, 0.03, 0.1, 0.3, 1, 3, 10)
        for b in (1000, 10_000)
    ]
    best = min(
        grid, key=lambda options: problem.objective(_descend(problem, TUNING_SECONDS, **options))
    )
    return problem.objective(_descend(problem, BASELINE_SECONDS, **best)), best


def against_subgradient(seed: int) -> Iterator[Row]:
    problem = gm.incomplete_erm(_graph(MILLION, 100, seed), MILLION, seed)
    solution, seconds = timed(partial(gm.solve, problem, 1e-2))
    yield (
        "n = 10⁶, q = 100, B = 10⁶",
        f"{_outcome(solution, seconds)}: objective {solution.upper:.6f}",
    )
    whitened = replace(problem, features=whiten(problem, 1e-2).points)
    for name, task in ("as given", problem), ("on our whitened features", whitened):
        target, options = _baseline(task)
        result = f"reaches {target:.6f} in {BASELINE_SECONDS} s with {options}; "
        for steps in (1, 4, 8, 12, 16, 24):
            # A new problem each time, so that nothing it has cached is left out of the time.
            ours, seconds = timed(partial(gm.solve, replace(problem), 1e-4, max_iterations=steps))
            if ours.upper <= target:
                sooner = BASELINE_SECONDS / seconds
                result += f"ours gets there in {seconds:.1f} s, **{sooner:.1f}×** sooner"
                break
        else:
            result += f"ours is at {ours.upper:.6f} after {seconds:.0f} s"
        yield f"Stochastic subgradient on it, {name}", result


def sampling(seed: int) -> Iterator[Row]:
    implicit = _graph(MILLION, 100, seed)
    edges = np.random.default_rng(seed).integers(MILLION, size=(10 * MILLION, 2))
    graphs: dict[str, Any] = {
        "implicit": implicit,
        "10⁷ listed edges": gm.Graph(implicit.features, edges),
    }
    for name, graph in graphs.items():
        _, seconds = timed(partial(gm.incomplete_erm, graph, MILLION, seed), repeats=2)
        yield f"Draw and label 10⁶ pairs, {name}", f"{seconds:.2f} s"


def matrix_free_battery(seed: int) -> Iterator[Row]:
    cases = battery.cases("full")
    solutions, seconds = timed(
        lambda: [gm.solve(c.problem, 1e-4, route="matrix-free") for c in cases]
    )
    certified = sum(solution.certified for solution in solutions)
    yield (
        "The battery, matrix-free",
        f"{certified} of {len(cases)} certified to 1e-4 in {seconds:.1f} s",
    )


PARTS = {
    part.__name__: part
    for part in (
        against_plain,
        one_pass,
        against_subgradient,
        sampling,
        matrix_free_battery,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--seed", type=int, default=2027, help="tuning used seeds 0 to 5")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"no part is called {unknown.pop()}")
    rows = (row for name in args.parts or PARTS for row in PARTS[name](args.seed))
    print_table(["Work", "Result"], rows)


if __name__ == "__main__":
    main()
