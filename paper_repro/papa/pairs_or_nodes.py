"""Section 4: B sampled pairs, against all the pairs among about √(2B) sampled nodes."""

from typing import Any

from matplotlib.figure import Figure

from graphmetric.data.pairs import count_pairs
from paper_repro.drawing import line, log_axes, panels, quartile_band
from paper_repro.findings import Z_95, Finding, log_slope, mean_and_spread, signed, standard_error
from paper_repro.papa.sampling_study import NODES, PAIRS, estimates, learned_errors
from paper_repro.record import ExperimentRecord, ExperimentRun

SMALL = {"n": 300, "q": 10, "node_counts": [15, 40], "samples": 150, "solves": 4}
FULL = {"n": 600, "q": 10, "node_counts": [10, 15, 25, 40, 65, 100], "samples": 1000, "solves": 30}

LABELS = {PAIRS: "B pairs", NODES: "all B pairs among a few nodes"}


def measure(
    run: ExperimentRun, node_counts: list[int], samples: int, solves: int, **graph: Any
) -> None:
    grid = [{"design": design, "B": count_pairs(m)} for m in node_counts for design in LABELS]
    run.each(estimates, grid, trials=samples, seed=run.seed, **graph)
    run.each(learned_errors, grid, trials=solves, seed=run.seed, **graph)


def draw(record: ExperimentRecord) -> Figure:
    figure, (left, right) = panels(1, 2, height=3.5)
    for place, (design, label) in enumerate(LABELS.items()):
        B, deviations = record.columns("estimates", "B", "deviation", design=design)
        line(left, B, deviations, place, f"{label}: slope {signed(log_slope(B, deviations))}")
        errors = record.column("learned_errors", "errors", design=design)
        quartile_band(right, B, errors, place, label)
    left.set(title="Estimating one rule's risk", ylabel="standard deviation of the estimate")
    right.set(title="Learning a rule", ylabel="test error (median, quartiles)")
    for ax in (left, right):
        log_axes(ax)
        ax.set_xlabel("pairs B")
        ax.legend(loc="lower left")
    return figure


def findings(record: ExperimentRecord) -> list[Finding]:
    B, by_pairs = record.columns("estimates", "B", "deviation", design=PAIRS)
    ratios = (record.column("estimates", "deviation", design=NODES) / by_pairs) ** 2
    pairs, nodes = (record.column("learned_errors", "errors", design=d) for d in LABELS)
    gains = nodes - pairs  # on the same graphs, trial by trial
    clear = gains.mean(axis=1) > Z_95 * standard_error(gains, axis=1)
    return [
        Finding(
            "Sampling nodes has more variance than sampling pairs",
            '"in general much smaller" for pairs',
            f"{ratios[0]:.1f} times as much at B = {B[0]:,}, {ratios[-1]:.1f} at B = {B[-1]:,}",
            bool((ratios > 1).all()),
        ),
        Finding(
            "Without noise, sampling pairs also learns a better rule",
            "not in the main text",
            f"clearly so at {clear.sum()} of {len(B)} budgets; test error at B = {B[-1]:,} is "
            f"{mean_and_spread(pairs[-1], 4)} against {mean_and_spread(nodes[-1], 4)}",
            bool(clear.all()),
        ),
    ]
