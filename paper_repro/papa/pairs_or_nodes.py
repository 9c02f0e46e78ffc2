"""Section 4: B sampled pairs, against all the pairs among about √(2B) sampled nodes."""

from math import comb
from typing import Any

from matplotlib.figure import Figure

import graphmetric as gm
from paper_repro.drawing import line, log_axes, panels, quartile_band
from paper_repro.findings import (
    OURS,
    Z_95,
    Finding,
    log_slope,
    mean_and_spread,
    signed,
    standard_error,
)
from paper_repro.papa.sampling_study import MAX_NODES, NODES, PAIRS, estimates, learned_errors
from paper_repro.record import ExperimentRecord, ExperimentRun
from paper_repro.settings import Setting

SETTINGS = {
    "n": Setting("nodes", 300, 600, low=10, high=MAX_NODES),
    "q": Setting("features", 10, 10, low=2),
    "node_counts": Setting(
        "sampled nodes, whose pairs are the budget B",
        [10, 15, 25],
        [10, 15, 25, 40, 65, 100],
        low=3,
    ),
    "samples": Setting("estimates of a risk at each point", 150, 1000, low=10),
    "solves": Setting("rules learned at each point", 6, 30, low=2),
}

LABELS = {PAIRS: "B pairs", NODES: "all B pairs among a few nodes"}


def measure(
    run: ExperimentRun, node_counts: list[int], samples: int, solves: int, **graph: Any
) -> None:
    if node_counts[-1] >= graph["n"]:
        raise gm.InputError(f"node_counts must be below n = {graph['n']}; got {node_counts[-1]}")
    grid = [{"design": design, "B": comb(m, 2)} for m in node_counts for design in LABELS]
    run.each(estimates, grid, trials=samples, seed=run.seed, **graph)
    run.each(learned_errors, grid, trials=solves, seed=run.seed, **graph)


def draw(record: ExperimentRecord) -> Figure:
    figure, (left, right) = panels(1, 2, height=4.0)
    for place, (design, label) in enumerate(LABELS.items()):
        B, deviations = record.columns("estimates", "B", "deviation", design=design)
        line(left, B, deviations, place, f"{label}: slope {signed(log_slope(B, deviations))}")
        errors = record.column("learned_errors", "errors", design=design)
        quartile_band(right, B, errors, place, label)
    left.set(title="Estimating one rule's risk", ylabel="standard deviation of the estimate")
    right.set(title="Learning a rule", ylabel="test error (median, quartiles)")
    for ax in (left, right):
        log_axes(ax, B)
        ax.set_xlabel("pairs B")
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.18))
    return figure


def findings(record: ExperimentRecord) -> list[Finding]:
    B, by_pairs = record.columns("estimates", "B", "deviation", design=PAIRS)
    ratios = (record.column("estimates", "deviation", design=NODES) / by_pairs) ** 2
    pairs, nodes = (record.column("learned_errors", "errors", design=d) for d in LABELS)
    gains = nodes - pairs  # on the same graphs, trial by trial
    clear = gains.mean(axis=1) > Z_95 * standard_error(gains, axis=1)
    return [
        Finding(
            "Variance of the estimated risk, nodes over pairs",
            f"{ratios[0]:.1f} at B = {B[0]:,}, and {ratios[-1]:.1f} at B = {B[-1]:,}",
            "above 1",
            "section 4",
            bool((ratios > 1).all()),
        ),
        Finding(
            f"Test error at B = {B[-1]:,}, pairs against nodes",
            f"{mean_and_spread(pairs[-1], 4)} against {mean_and_spread(nodes[-1], 4)}; "
            f"clearly lower at {clear.sum()} of {len(B)} budgets",
            "always lower",
            OURS,
            bool(clear.all()),
        ),
    ]
