"""Sections 4 and 6: the sampling designs side by side, at the same expected number of pairs."""

from math import comb

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from paper_repro.drawing import panels
from paper_repro.findings import OURS, STANDARD_ERRORS, Z_95, Finding
from paper_repro.papa.sampling_study import (
    DESIGNS,
    MAX_NODES,
    NODES,
    PAIRS,
    estimates,
    learned_errors,
)
from paper_repro.record import ExperimentRecord, ExperimentRun
from paper_repro.settings import Setting

SETTINGS = {
    "n": Setting("nodes", 120, 400, low=20, high=MAX_NODES),
    "q": Setting("features", 3, 5, low=2),
    "samples": Setting("estimates of a risk for each design", 150, 1000, low=10),
    "solves": Setting("rules learned for each design", 12, 60),
}

UNIFORM = [PAIRS, "without replacement", "Bernoulli"]


def budgets(n: int) -> tuple[int, int]:
    """What data splitting uses, and half of all pairs."""
    return n // 2, comb(n, 2) // 2


def measure(run: ExperimentRun, n: int, q: int, samples: int, solves: int) -> None:
    few, many = budgets(n)
    sparse = [{"design": design, "B": few} for design in DESIGNS]
    dense = [{"design": design, "B": many} for design in DESIGNS if design != "data splitting"]
    run.each(estimates, sparse + dense, n=n, q=q, trials=samples, seed=run.seed)
    run.each(learned_errors, sparse, n=n, q=q, trials=solves, seed=run.seed)


def draw(record: ExperimentRecord) -> Figure:
    figure, axes = panels(1, 3, height=3.3, sharey=True)
    few, many = budgets(record.settings["n"])
    for ax, B, title in zip(axes, (few, many), ("B = n/2", "B = n(n − 1)/4"), strict=False):
        ax.axvline(0, color="k", linewidth=0.8)
        _boxes(ax, record.column("estimates", "quantiles", B=B))
        ax.set(title=f"Estimating, {title}", xlabel="sampled − complete risk")
    note = {"ha": "center", "va": "center", "fontsize": "small", "backgroundcolor": "white"}
    axes[1].text(0, len(DESIGNS) - 1, "has only n/2 pairs", note)
    errors = record.column("learned_errors", "errors")
    _boxes(axes[2], np.quantile(errors, [0.05, 0.25, 0.5, 0.75, 0.95], axis=1).T)
    axes[2].set(title="Learning, B = n/2", xlabel="test error", xlim=(0, None))
    axes[0].set_yticks(range(len(DESIGNS)), list(DESIGNS))
    axes[0].set_ylim(len(DESIGNS) - 0.5, -0.5)
    figure.supxlabel("Boxes: median and quartiles. Whiskers: 5 to 95%.", fontsize="small")
    return figure


def _boxes(ax: Axes, quantiles: np.ndarray) -> None:
    keys = ("whislo", "q1", "med", "q3", "whishi")
    ax.bxp(
        [dict(zip(keys, row, strict=True)) for row in quantiles],
        positions=range(len(quantiles)),
        widths=0.55,
        orientation="horizontal",
        manage_ticks=False,
        showfliers=False,
        patch_artist=True,
        boxprops={"facecolor": "0.85"},
        medianprops={"color": "C0", "linewidth": 2},
    )
    ax.locator_params(axis="x", nbins=4)


def findings(record: ExperimentRecord) -> list[Finding]:
    bias, deviation, trials = record.columns("estimates", "bias", "deviation", "trials")
    scores = np.abs(bias) / (deviation / np.sqrt(trials))
    _, many = budgets(record.settings["n"])
    variance = {row["design"]: row["deviation"] ** 2 for row in record.rows("estimates", B=many)}
    ratio = variance["without replacement"] / variance[PAIRS]
    medians = {row["design"]: np.median(row["errors"]) for row in record.rows("learned_errors")}
    uniform = [medians[design] for design in UNIFORM]
    return [
        Finding(
            "Bias of every design's estimate of the complete risk",
            f"within {scores.max():.1f} standard errors of 0, in {len(scores)} cases",
            "none",
            "section 4 with replacement; our own for the others",
            bool(scores.max() < STANDARD_ERRORS),
        ),
        Finding(
            "Variance without replacement over with, at half of all pairs",
            f"{ratio:.2f} ± {Z_95 * ratio * np.sqrt(4 / trials[0]):.2f}",
            "0.50, the finite-population correction",
            OURS,
            bool(abs(np.log(ratio / 0.5)) < STANDARD_ERRORS * np.sqrt(4 / trials[0])),
        ),
        Finding(
            "Median test error without replacement, and with Bernoulli sampling",
            f"{' and '.join(f'{value:.3f}' for value in uniform[1:])} against "
            f"{uniform[0]:.3f} with replacement and {medians[NODES]:.3f} for nodes",
            "much as with replacement",
            "section 4 says that its results extend",
            bool(max(uniform) < 1.5 * min(uniform)),
        ),
    ]
