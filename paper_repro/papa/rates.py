"""Theorems 1 and 5: how fast the excess risk of exact 0-1 minimisers falls with n.

The theorems bound the worst case over distributions, so each n and method gets the noise level h
that is worst for it. Half of the trials choose that h and the other half measure it: the largest
of several noisy means would be biased upwards.
"""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import graphmetric as gm
from graphmetric.arrays import Floats
from paper_repro.drawing import band, guide, log_axes, panels
from paper_repro.findings import (
    OURS,
    SLOPE_TOLERANCE,
    Z_95,
    Finding,
    log_slope,
    log_slope_error,
    signed,
    standard_error,
)
from paper_repro.papa.line_model import MAX_NODES, LineGraph, best_threshold, excess_risk
from paper_repro.papa.methods import BUDGET_POWERS, COMPLETE, METHODS, SPLITTING, method_sample
from paper_repro.record import ExperimentRecord, ExperimentRun, Row
from paper_repro.settings import Setting

SETTINGS = {
    "sizes": Setting(
        "nodes n", [16, 32, 64, 128], [16, 32, 64, 128, 256, 512], low=4, high=MAX_NODES
    ),
    "trials": Setting("graphs of each size", 200, 1000, low=4),
}

LEVELS = 0.45 / 2.0 ** np.arange(9)
"""The noise levels h, halving from nearly clean labels to nearly random ones."""

THEORY = {COMPLETE: -1.0, SPLITTING: -0.5} | {name: -p / 2 for name, p in BUDGET_POWERS.items()}


def measure(run: ExperimentRun, sizes: list[int], trials: int) -> None:
    run.each(excess_risks, ({"n": n, "seed": [run.seed, n]} for n in sizes), trials=trials)


def excess_risks(n: int, trials: int, seed: list[int]) -> Row:
    """For each method, the mean excess risk and its standard error: at the worst h, and at 0.45."""
    risks = np.array(gm.run_trials(partial(_trial, n), trials, seed=seed))
    worst = risks[::2].mean(axis=0).argmax(axis=1)
    at_worst = risks[1::2, np.arange(len(METHODS)), worst]
    return {
        "methods": METHODS,
        "worst_h": LEVELS[worst],
        "worst": np.array([at_worst.mean(axis=0), standard_error(at_worst)]),
        "fixed": np.array([risks[:, :, 0].mean(axis=0), standard_error(risks[:, :, 0])]),
    }


def _trial(n: int, _: int, rng: np.random.Generator) -> Floats:
    """The excess risk for each method and h, on one set of nodes."""
    graph = LineGraph.draw(n, rng)
    distances = graph.distances[graph.order]
    labels = np.array([graph.labels(h) for h in LEVELS]).take(graph.order, axis=1)
    thresholds = []
    for method in METHODS:
        counts = graph.counts(method_sample(method, graph.nodes, rng))[graph.order]
        drawn = np.flatnonzero(counts)
        seen, counts = distances[drawn], counts[drawn]
        thresholds.append([best_threshold(seen, row, counts) for row in labels.take(drawn, axis=1)])
    return excess_risk(np.array(thresholds), LEVELS)


def curve(record: ExperimentRecord, noise: str, method: str) -> tuple[Any, Floats, Floats]:
    """The sizes, mean excess risks and standard errors, where `noise` is "worst" or "fixed"."""
    means, errors = record.column("excess_risks", noise)[:, :, METHODS.index(method)].T
    return record.column("excess_risks", "n"), means, errors


def slope(record: ExperimentRecord, noise: str, method: str) -> float:
    return log_slope(*curve(record, noise, method)[:2])


def draw(record: ExperimentRecord) -> Figure:
    figure, axes = panels(1, 2, height=4.6)
    titles = {"worst": "The worst noise for each n and method", "fixed": "Fixed noise, h = 0.45"}
    for ax, (noise, title) in zip(axes, titles.items(), strict=True):
        for place, method in enumerate(METHODS):
            n, means, errors = curve(record, noise, method)
            label = f"{method}: {signed(slope(record, noise, method))}"
            band(ax, n, means, means - Z_95 * errors, means + Z_95 * errors, place, label)
        slow, fast = (curve(record, noise, method)[1][0] for method in (SPLITTING, COMPLETE))
        guide(ax, n, 1 / np.sqrt(n), 1.45 * slow, r"$1/\sqrt{n}$", "--")
        guide(ax, n, np.log(n) / n, fast, r"$\log n\,/\,n$", ":")
        log_axes(ax, n)
        ax.set(title=title, xlabel="nodes n", ylabel="excess 0-1 risk (mean, 95% band)")
        ax.legend(title="fitted slopes", ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.16))
    return figure


def findings(record: ExperimentRecord) -> list[Finding]:
    def stated(noise: str, method: str) -> str:
        error = Z_95 * log_slope_error(*curve(record, noise, method))
        return f"{signed(slope(record, noise, method))} ± {error:.2f}"

    # The paper prints no slope for data splitting. Its n/2 pairs are independent, so the usual
    # worst case of classification applies.
    sources = {COMPLETE: "Theorem 1", SPLITTING: OURS}
    worst_case = [
        Finding(
            f"Worst-case slope, {method}",
            stated("worst", method),
            signed(expected),
            sources.get(method, "Theorem 5"),
            abs(slope(record, "worst", method) - expected) <= SLOPE_TOLERANCE,
        )
        for method, expected in THEORY.items()
    ]
    low_noise = Finding(
        f"Slope of data splitting at h = {LEVELS[0]}",
        stated("fixed", SPLITTING),
        signed(THEORY[COMPLETE]),
        "section 3, for η away from ½",
        abs(slope(record, "fixed", SPLITTING) - THEORY[COMPLETE]) <= SLOPE_TOLERANCE,
    )
    return [*worst_case, low_noise]
