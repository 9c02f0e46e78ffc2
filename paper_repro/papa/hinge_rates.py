"""What the paper's SDP does as n and B grow, on its own generator with label noise.

The hinge risk has no closed form. A large sample of test pairs stands in for the population, and
the solver's proved lower bound on that sample stands in for the least risk.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import graphmetric as gm
from graphmetric.data.pairs import count_pairs
from paper_repro.drawing import log_axes, panels, quartile_band
from paper_repro.findings import SLOPE_TOLERANCE, Finding, log_slope, median_and_range, signed
from paper_repro.papa.methods import COMPLETE, METHODS, SPLITTING, method_sample
from paper_repro.record import ExperimentRecord, ExperimentRun, Row
from paper_repro.solving import solve

MODEL = {"q": 3, "noise": 0.05}
SMALL = {"sizes": [32, 128], "budgets": [100, 10_000], "trials": 5, "test_pairs": 30_000} | MODEL
FULL = {
    "sizes": [16, 32, 64, 128, 256],
    "budgets": [100, 300, 1000, 3000, 10_000, 30_000],
    "trials": 40,
    "test_pairs": 400_000,
} | MODEL

LARGE_GRAPH = 10_000
"""Enough nodes that the error of sampling them is small beside that of sampling B pairs."""

MARGIN = 0.2
"""The margin that is set against the paper's 0: a fifth of the threshold."""


def measure(
    run: ExperimentRun, sizes: list[int], budgets: list[int], trials: int, **model: Any
) -> None:
    shared = model | {"seed": run.seed}
    run.each(least_risk, [{"margin": 0.0}, {"margin": MARGIN}], **shared)
    grid = [{"n": n, "method": method} for n in sizes for method in METHODS]
    run.each(against_n, grid, trials=trials, **shared)
    grid = [{"B": B, "margin": margin} for B in budgets for margin in (0.0, MARGIN)]
    run.each(against_budget, grid, n=LARGE_GRAPH, trials=trials, **shared)


@lru_cache(maxsize=2)
def _population(q: int, noise: float, test_pairs: int, seed: int, margin: float) -> tuple:
    """A test graph, and the program on so many pairs of it that few share a node."""
    graph = gm.synthetic_graph(test_pairs, q, noise=noise, seed=[seed, 0])
    return graph, gm.incomplete_erm(graph, test_pairs, seed=[seed, 1], margin=margin)


def _scores(problem: gm.Problem, metric: np.ndarray) -> tuple[float, float]:
    """The hinge risk and the 0-1 error."""
    pairs = problem.pairs.listed()
    wrong = gm.predict_edges(problem.features, metric, pairs.nodes) != pairs.linked
    return problem.objective(metric), float(np.average(wrong, weights=pairs.counts))


def least_risk(**population: Any) -> Row:
    _, problem = _population(**population)
    solution = solve(problem)
    error = _scores(problem, solution.metric)[1]
    return {"lower": solution.lower, "upper": solution.upper, "error": error}


def against_n(n: int, method: str, trials: int, **population: Any) -> Row:
    def choose(graph: gm.ImplicitGraph, rng: np.random.Generator) -> Any:
        return method_sample(method, graph, rng)

    return _repeat(n, choose, trials, [2, n], population | {"margin": 0.0})


def against_budget(n: int, B: int, trials: int, **population: Any) -> Row:
    def choose(graph: gm.ImplicitGraph, rng: np.random.Generator) -> Any:
        return gm.sample_pairs(graph, B, seed=rng)

    return _repeat(n, choose, trials, [3, B], population)


def _repeat(n: int, choose: Any, trials: int, stream: list[int], population: Row) -> Row:
    test_graph, test_problem = _population(**population)
    model, margin = test_graph.model, population["margin"]

    def learn(_: int, rng: np.random.Generator) -> gm.Solution:
        graph = model.draw(n, seed=rng)
        return solve(gm.incomplete_erm(graph, pairs=choose(graph, rng), margin=margin))

    solutions = gm.run_trials(learn, trials, seed=[population["seed"], *stream])
    hinge, error = np.transpose([_scores(test_problem, found.metric) for found in solutions])
    return {"hinge": hinge, "error": error, "certified": [found.certified for found in solutions]}


def excess_hinge(record: ExperimentRecord, step: str, **wanted: Any) -> np.ndarray:
    """For each size, the excess hinge risk of each trial."""
    least = record.row("least_risk", margin=wanted.get("margin", 0.0))["lower"]
    return record.column(step, "hinge", **wanted) - least


def late_slope(sizes: list[int], excess: np.ndarray) -> float:
    """Over the last three sizes: the smallest samples are often separable, and M is then huge."""
    return log_slope(sizes[-3:], np.median(excess[-3:], axis=1))


def draw(record: ExperimentRecord) -> Figure:
    figure, axes = panels(2, 2, height=7.0)
    sizes, budgets = record.settings["sizes"], record.settings["budgets"]
    series = [("against_n", sizes, method, {"method": method}, 0) for method in METHODS] + [
        ("against_budget", budgets, label, {"margin": margin}, 1)
        for label, margin in {"the paper's program": 0.0, f"margin {MARGIN}": MARGIN}.items()
    ]
    for place, (step, x, label, wanted, row) in enumerate(series):
        excess = excess_hinge(record, step, **wanted)
        slope = signed(late_slope(x, excess))
        quartile_band(axes[2 * row], x, excess, place % 5, f"{label}: {slope}")
        quartile_band(axes[2 * row + 1], x, record.column(step, "error", **wanted), place % 5)
    for ax, against_nodes in zip(axes, [True, True, False, False], strict=True):
        log_axes(ax, sizes if against_nodes else None)
        ax.set_xlabel("nodes n" if against_nodes else f"pairs B, among {LARGE_GRAPH:,} nodes")
    for ax in axes[::2]:
        ax.set_ylabel("excess hinge risk (median, quartiles)")
        ax.set_ylim(top=ax.get_ylim()[1] * 4)
        ax.legend(title="slope over the last three", loc="upper right")
    for ax in axes[1::2]:
        _mark_limits(ax, record)
    return figure


def _mark_limits(ax: Axes, record: ExperimentRecord) -> None:
    limit = record.row("least_risk", margin=0.0)["error"]
    ax.axhline(limit, color="k", linestyle="--", linewidth=1, label="the paper's program, n → ∞")
    ax.axhline(record.settings["noise"], color="k", linestyle=":", linewidth=1, label="Bayes risk")
    ax.set(yscale="linear", ylim=(0, 0.33), ylabel="0-1 error (median, quartiles)")
    ax.legend(loc="upper right")


def findings(record: ExperimentRecord) -> list[Finding]:
    sizes, budgets = record.settings["sizes"], record.settings["budgets"]
    complete, split = (excess_hinge(record, "against_n", method=m) for m in (COMPLETE, SPLITTING))
    sampled = excess_hinge(record, "against_budget", margin=0.0)[-1]
    plain, with_margin = (
        record.column("against_budget", "error", margin=margin)[-1] for margin in (0.0, MARGIN)
    )
    bayes = record.settings["noise"]
    return [
        Finding(
            "The fast rate extends to the hinge: slope of complete ERM's excess hinge risk",
            "−1.00 or steeper (Remark 2)",
            f"{signed(late_slope(sizes, complete))}; data splitting has "
            f"{signed(late_slope(sizes, split))}, and "
            f"{np.median(split[-1]) / np.median(complete[-1]):.0f} times the risk",
            late_slope(sizes, complete) <= -1 + SLOPE_TOLERANCE,
        ),
        Finding(
            f"With noise, {budgets[-1]:,} sampled pairs beat all {count_pairs(sizes[-1]):,} pairs "
            f"of {sizes[-1]} nodes: excess hinge risk × 10⁴",
            "section 4 suggests it",
            " against ".join(median_and_range(1e4 * risks, 1) for risks in (sampled, complete[-1])),
            bool(np.median(sampled) < np.median(complete[-1])),
        ),
        Finding(
            "The hinge's minimiser nears the Bayes risk",
            f"not claimed; the Bayes risk is {bayes}",
            f"{median_and_range(plain)}; with margin {MARGIN}, {median_and_range(with_margin)}",
            bool(np.median(plain) <= bayes + 0.01),
        ),
    ]
