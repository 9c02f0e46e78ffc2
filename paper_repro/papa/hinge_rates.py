"""What the paper's SDP does as n and B grow, on its own generator with label noise.

The hinge risk has no closed form. A large sample of test pairs stands in for the population, and
the solver's proved lower bound on that sample stands in for the least risk.
"""

from functools import lru_cache
from math import comb
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import graphmetric as gm
from paper_repro.drawing import log_axes, panels, quartile_band
from paper_repro.findings import OURS, SLOPE_TOLERANCE, Finding, log_slope, median_and_range, signed
from paper_repro.papa.methods import COMPLETE, METHODS, SPLITTING, method_sample
from paper_repro.record import ExperimentRecord, ExperimentRun, Row
from paper_repro.settings import Setting
from paper_repro.solving import solve

SETTINGS = {
    "sizes": Setting("nodes n", [32, 64, 128], [16, 32, 64, 128, 256], low=4, high=5_000),
    "budgets": Setting("pairs B", [100, 1000, 10_000], [100, 300, 1000, 3000, 10_000, 30_000]),
    "trials": Setting("graphs at each point", 9, 40),
    "test_pairs": Setting("pairs that stand in for the population", 30_000, 400_000, low=1000),
    "q": Setting("features", 3, 3),
    "noise": Setting("the probability p that a label is flipped", 0.05, 0.05, float, 0, 0.5),
}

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
def _population(
    q: int, noise: float, test_pairs: int, seed: int, margin: float
) -> tuple[gm.ImplicitGraph, gm.PairSample, gm.Problem]:
    """A test graph, pairs of it of which few share a node, and the program on those pairs."""
    graph = gm.synthetic_graph(test_pairs, q, noise=noise, seed=[seed, 0])
    pairs = gm.sample_pairs(graph, test_pairs, seed=[seed, 1])
    return graph, pairs, gm.incomplete_erm(graph, pairs=pairs, margin=margin)


def least_risk(**population: Any) -> Row:
    graph, pairs, problem = _population(**population)
    solution = solve(problem)
    error = gm.reconstruction_risk(graph, solution.metric, pairs)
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
    test_graph, test_pairs, test_problem = _population(**population)
    model, margin = test_graph.model, population["margin"]

    def learn(_: int, rng: np.random.Generator) -> gm.Solution:
        graph = model.draw(n, seed=rng)
        return solve(gm.incomplete_erm(graph, pairs=choose(graph, rng), margin=margin))

    solutions = gm.run_trials(learn, trials, seed=[population["seed"], *stream])
    metrics = [found.metric for found in solutions]
    return {
        "hinge": np.array([test_problem.objective(M) for M in metrics]),
        "error": np.array([gm.reconstruction_risk(test_graph, M, test_pairs) for M in metrics]),
        "certified": [found.certified for found in solutions],
    }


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
    for ax, x in zip(axes[::2], (sizes, budgets), strict=True):
        ax.set_ylabel("excess hinge risk (median, quartiles)")
        ax.set_ylim(top=ax.get_ylim()[1] * 4)
        ax.legend(title=f"slope over the last {len(x[-3:])} points", loc="upper right")
    for ax in axes[1::2]:
        _mark_limits(ax, record)
    return figure


def _mark_limits(ax: Axes, record: ExperimentRecord) -> None:
    limit = record.row("least_risk", margin=0.0)["error"]
    ax.axhline(limit, color="k", linestyle="--", linewidth=1, label="the paper's program, n → ∞")
    ax.axhline(record.settings["noise"], color="k", linestyle=":", linewidth=1, label="Bayes risk")
    ax.set(yscale="linear", ylabel="0-1 error (median, quartiles)")
    ax.set_ylim(0, 1.2 * ax.dataLim.ymax)  # room for the legend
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
            "Slope of the excess hinge risk, complete",
            f"{signed(late_slope(sizes, complete))}; data splitting has "
            f"{signed(late_slope(sizes, split))}, and "
            f"{np.median(split[-1]) / np.median(complete[-1]):.0f} times the risk",
            "−1.00 or steeper",
            "Theorem 1 with Remark 2",
            late_slope(sizes, complete) <= -1 + SLOPE_TOLERANCE,
        ),
        Finding(
            f"Excess hinge risk × 10⁴: {budgets[-1]:,} sampled pairs against all "
            f"{comb(sizes[-1], 2):,} pairs of {sizes[-1]} nodes",
            " against ".join(median_and_range(1e4 * risks, 1) for risks in (sampled, complete[-1])),
            "lower",
            OURS,
            bool(np.median(sampled) < np.median(complete[-1])),
        ),
        Finding(
            f"0-1 error at B = {budgets[-1]:,}",
            f"{median_and_range(plain)}; with margin {MARGIN}, {median_and_range(with_margin)}",
            f"near the Bayes risk, {bayes}",
            OURS,
            bool(np.median(plain) <= bayes + 0.01),
        ),
    ]
