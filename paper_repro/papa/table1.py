"""Table 1: error and training time against B, on a graph of a million nodes.

The first row is the paper's program. The second adds a margin, chosen once on validation pairs of
a graph of its own. Every solve has a time limit, and keeps its bounds beside its error and time.
"""

import time
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import graphmetric as gm
from paper_repro.drawing import band, line, panels
from paper_repro.findings import OURS, Finding, markdown_table, mean_and_spread
from paper_repro.record import ExperimentRecord, ExperimentRun, Row
from paper_repro.settings import TINY, Setting

SHARES = [0.01, 0.1, 1, 5, 10]
"""B / n."""
PAPER_ERRORS = [0.2272, 0.1543, 0.1276, 0.1185, 0.1159]
PAPER_SECONDS = [21, 398, 5705, 20815, 42574]
TARGET_EXCESS = 0.01
"""Our own aim at the paper's sizes: an error of 0.06, where the Bayes rule has 0.05."""

SETTINGS = {
    "n": Setting("nodes", 40_000, 1_000_000, low=1000),
    "q": Setting("features", 20, 100),
    "noise": Setting("the probability p that a label is flipped", 0.05, 0.05, float, 0, 0.5),
    "test_pairs": Setting("pairs on which the error is measured", 50_000, 1_000_000, low=1000),
    "runs": Setting("runs with no margin, up to B = n", 2, 10),
    "fewer_runs": Setting("runs past B = n, and runs with a margin", 2, 3),
    "margins": Setting(
        "those that validation tries",
        [0.03, 0.1, 0.3],
        [0.01, 0.02, 0.04, 0.08],
        float,
        TINY,
        fewest=1,
    ),
    "rtol": Setting("the relative gap at which a solve stops", 1e-2, 1e-2, float, TINY, 0.5),
    "time_limit": Setting("seconds for one solve", 60, 900, float),
}
"""The small sizes keep the paper's ratio of pairs to unknowns, on which the error depends."""


def measure(
    run: ExperimentRun, n: int, runs: int, fewer_runs: int, margins: list[float], **shared: Any
) -> None:
    tried = run.each(
        validate, ({"margin": margin} for margin in margins), n=n, B=n, seed=[run.seed, 0], **shared
    )
    chosen = min(tried, key=lambda row: row["error"])["margin"]
    cases = [
        {"B": round(share * n), "margin": margin, "seed": [run.seed, 1, number]}
        for number in range(max(runs, fewer_runs))  # outermost, to draw each graph only once
        for share in SHARES
        for margin in (0.0, chosen)
        if number < (fewer_runs if margin or share > 1 else runs)
    ]
    run.each(train, cases, n=n, **shared)
    _graphs.cache_clear()


@lru_cache(maxsize=1)
def _graphs(n: int, q: int, noise: float, seed: tuple[int, ...]) -> tuple[Any, Any]:
    """A run's training graph and test graph, which all its B and both rows share."""
    graph = gm.synthetic_graph(n, q, noise=noise, seed=[*seed, 1])
    return graph, graph.model.draw(n, seed=[*seed, 2])


def train(
    n: int,
    q: int,
    noise: float,
    test_pairs: int,
    rtol: float,
    B: int,
    margin: float,
    time_limit: float,
    seed: list[int],
) -> Row:
    """One solve. Its times cover drawing and labelling the pairs too."""
    graph, test_graph = _graphs(n, q, noise, tuple(seed))
    wall, cpu = time.perf_counter(), time.process_time()
    problem = gm.incomplete_erm(graph, B, seed=[*seed, 3], margin=margin)
    solution = gm.solve(problem, rtol, route="matrix-free", time_limit=time_limit, progress=False)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    pairs = gm.sample_pairs(test_graph, test_pairs, seed=[*seed, 4])
    return {
        "error": gm.reconstruction_risk(test_graph, solution.metric, pairs),
        "lower": solution.lower,
        "upper": solution.upper,
        "gap": solution.gap,
        "certified": solution.certified,
        "stopped": solution.stopped,
        "wall_seconds": wall,
        "cpu_seconds": cpu,
    }


def validate(**arguments: Any) -> Row:
    """A solve whose graphs no row of the table uses."""
    return train(**arguments)


def by_budget(record: ExperimentRecord, key: str, with_margin: bool = False) -> list[np.ndarray]:
    """For each B, this entry of each run of one row of the table."""
    margin = chosen_margin(record) if with_margin else 0.0
    n = record.settings["n"]
    return [record.column("train", key, B=round(share * n), margin=margin) for share in SHARES]


def chosen_margin(record: ExperimentRecord) -> float:
    return float(record.column("train", "margin").max())


def _has_paper_sizes(record: ExperimentRecord) -> bool:
    """At any other size, the paper's errors and times are no yardstick."""
    return record.mode == "full" and not record.changed


def _row_names(record: ExperimentRecord) -> dict[bool, str]:
    return {False: "Ours, no margin", True: f"Ours, margin {chosen_margin(record):g}"}


def _improvements(errors: list[float]) -> list[str]:
    return [
        "",
        *(f"{1 - after / before:z.0%}" if before else "" for before, after in pairwise(errors)),
    ]


def table(record: ExperimentRecord) -> str:
    rows = []
    if _has_paper_sizes(record):
        rows += [
            ["**The paper**: error", *map(str, PAPER_ERRORS)],
            ["relative improvement", *_improvements(PAPER_ERRORS)],
            ["training time, s", *(f"{seconds:,}" for seconds in PAPER_SECONDS)],
        ]
    for with_margin, name in _row_names(record).items():
        errors, cpu, wall, gaps, proved = (
            by_budget(record, key, with_margin)
            for key in ("error", "cpu_seconds", "wall_seconds", "gap", "certified")
        )
        rows += [
            [f"**{name}**: error", *(mean_and_spread(values, 4) for values in errors)],
            ["relative improvement", *_improvements([values.mean() for values in errors])],
            ["CPU time, s", *(f"{values.mean():,.2f}" for values in cpu)],
            ["wall time, s", *(f"{values.mean():,.2f}" for values in wall)],
            ["runs certified", *(f"{values.sum()} of {len(values)}" for values in proved)],
            ["largest proved gap", *(f"{values.max():.2g}" for values in gaps)],
        ]
    header = ["", *(f"B = {share:g}n".replace(" 1n", " n") for share in SHARES)]
    return markdown_table(header, rows)


def draw(record: ExperimentRecord) -> Figure:
    figure, (left, right) = panels(1, 2, height=3.8)
    for ax, paper, key in ((left, PAPER_ERRORS, "error"), (right, PAPER_SECONDS, "cpu_seconds")):
        if _has_paper_sizes(record):
            line(ax, SHARES, paper, 1, "The paper", linestyle="--")
        for with_margin, name in _row_names(record).items():
            runs = by_budget(record, key, with_margin)
            mean, low, high = ([pick(values) for values in runs] for pick in (np.mean, min, max))
            band(ax, SHARES, mean, low, high, 2 * with_margin, name)
        ax.set(xscale="log", xlabel="pairs per node, B / n")
        ax.set_xticks(SHARES, [f"{share:g}" for share in SHARES])
    model = record.settings
    left.axhline(model["noise"], color="k", linestyle=":", linewidth=1, label="Bayes risk")
    left.set(ylabel="test error (mean, range of runs)", ylim=(0, None))
    right.set(ylabel="training time, s (ours is CPU time)", yscale="log")
    figure.suptitle(f"n = {model['n']:,}, q = {model['q']}, p = {model['noise']}", fontsize=11)
    figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def findings(record: ExperimentRecord) -> list[Finding]:
    errors, with_margin = (
        [values.mean() for values in by_budget(record, "error", row)] for row in (False, True)
    )
    trend = Finding(
        "Error with no margin, at B = 0.01n against 10n",
        f"{errors[0] / max(errors[-1], TINY):.1f} times as high",
        "falls with B, and little past 5n",
        "section 5",
        errors[0] > errors[1] > errors[-1] > 0.95 * errors[-2],
    )
    margin = Finding(
        "Error at B = 10n, with the margin against without",
        f"{with_margin[-1] / max(errors[-1], TINY):.2f} times as high",
        "lower",
        OURS,
        with_margin[-1] < errors[-1],
    )
    if not _has_paper_sizes(record):
        return [trend, margin]
    met = sum(ours <= theirs for ours, theirs in zip(errors, PAPER_ERRORS, strict=True))
    as_low = Finding(
        "Errors with no margin that are as low as the paper's",
        f"{met} of {len(SHARES)}",
        "all",
        "Table 1",
        met == len(SHARES),
    )
    target = Finding(
        "Error at B = 10n with the margin, above the Bayes risk",
        f"{with_margin[-1] - record.settings['noise']:.4f}",
        f"at most {TARGET_EXCESS}",
        OURS,
        with_margin[-1] <= record.settings["noise"] + TARGET_EXCESS,
    )
    return [as_low, trend, margin, target]
