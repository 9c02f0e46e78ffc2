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
from paper_repro.findings import Finding, mean_and_spread
from paper_repro.record import ExperimentRecord, ExperimentRun, Row

SHARES = [0.01, 0.1, 1, 5, 10]
"""B / n."""
PAPER_ERRORS = [0.2272, 0.1543, 0.1276, 0.1185, 0.1159]
PAPER_SECONDS = [21, 398, 5705, 20815, 42574]
TARGET = 0.06

# The lists have an entry for each B.
SMALL = {
    "model": {"n": 10_000, "q": 10, "noise": 0.05, "test_pairs": 20_000, "rtol": 1e-2},
    "runs": [2, 2, 2, 2, 2],
    "margin_runs": [1, 1, 1, 1, 1],
    "time_limits": [60, 60, 60, 60, 60],
    "margins": [0.03, 0.1, 0.3],
    "validation_share": 1,
}
FULL = {
    "model": {"n": 1_000_000, "q": 100, "noise": 0.05, "test_pairs": 1_000_000, "rtol": 1e-2},
    "runs": [10, 10, 10, 3, 3],
    "margin_runs": [3, 3, 3, 3, 3],
    "time_limits": [300, 300, 300, 900, 900],
    "margins": [0.01, 0.02, 0.04, 0.08],
    "validation_share": 1,
}


def measure(
    run: ExperimentRun,
    model: Row,
    runs: list[int],
    margin_runs: list[int],
    time_limits: list[float],
    margins: list[float],
    validation_share: float,
) -> None:
    tried = run.each(
        validate,
        ({"margin": margin} for margin in margins),
        B=round(validation_share * model["n"]),
        time_limit=time_limits[SHARES.index(validation_share)],
        seed=[run.seed, 0],
        **model,
    )
    chosen = min(tried, key=lambda row: row["error"])["margin"]
    cases = [
        {"B": round(share * model["n"]), "margin": margin, "time_limit": limit}
        | {"seed": [run.seed, 1, number]}
        for number in range(max(*runs, *margin_runs))  # outermost, to draw each graph only once
        for share, limit, *counts in zip(SHARES, time_limits, runs, margin_runs, strict=True)
        for margin, count in zip((0.0, chosen), counts, strict=True)
        if number < count
    ]
    run.each(train, cases, **model)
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
    n = record.settings["model"]["n"]
    return [record.column("train", key, B=round(share * n), margin=margin) for share in SHARES]


def chosen_margin(record: ExperimentRecord) -> float:
    return float(record.column("train", "margin").max())


def _row_names(record: ExperimentRecord) -> dict[bool, str]:
    return {False: "Ours, the paper's program", True: f"Ours, margin {chosen_margin(record):g}"}


def _improvements(errors: list[float]) -> list[str]:
    return ["", *(f"{1 - after / before:.0%}" for before, after in pairwise(errors))]


def table(record: ExperimentRecord) -> str:
    rows = [
        ["", *(f"B = {share:g}n".replace(" 1n", " n") for share in SHARES)],
        ["---"] * (1 + len(SHARES)),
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
            ["CPU time, s", *(f"{values.mean():,.1f}" for values in cpu)],
            ["wall time, s", *(f"{values.mean():,.1f}" for values in wall)],
            ["runs certified", *(f"{values.sum()} of {len(values)}" for values in proved)],
            ["largest proved gap", *(f"{values.max():.2g}" for values in gaps)],
        ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def draw(record: ExperimentRecord) -> Figure:
    figure, (left, right) = panels(1, 2, height=3.8)
    for ax, paper, key in ((left, PAPER_ERRORS, "error"), (right, PAPER_SECONDS, "cpu_seconds")):
        line(ax, SHARES, paper, 1, "The paper (n = 1,000,000, q = 100)", linestyle="--")
        for with_margin, name in _row_names(record).items():
            runs = by_budget(record, key, with_margin)
            mean, low, high = ([pick(values) for values in runs] for pick in (np.mean, min, max))
            band(ax, SHARES, mean, low, high, 2 * with_margin, name)
        ax.set(xscale="log", xlabel="pairs per node, B / n")
        ax.set_xticks(SHARES, [f"{share:g}" for share in SHARES])
    model = record.settings["model"]
    left.axhline(model["noise"], color="k", linestyle=":", linewidth=1, label="Bayes risk")
    left.set(ylabel="test error (mean, range of runs)", ylim=(0, None))
    right.set(ylabel="training time, s (ours: CPU time)", yscale="log")
    figure.suptitle(f"n = {model['n']:,}, q = {model['q']}, p = {model['noise']}", fontsize=11)
    figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def findings(record: ExperimentRecord) -> list[Finding]:
    errors = [values.mean() for values in by_budget(record, "error")]
    with_margin = by_budget(record, "error", with_margin=True)[-1]
    return [
        Finding(
            "The paper's program meets each printed error",
            ", ".join(map(str, PAPER_ERRORS)),
            ", ".join(f"{error:.4f}" for error in errors),
            all(ours <= theirs for ours, theirs in zip(errors, PAPER_ERRORS, strict=True)),
        ),
        Finding(
            "More pairs lower the error, and little is gained past B = 5n",
            ", ".join(_improvements(PAPER_ERRORS)[1:]),
            ", ".join(_improvements(errors)[1:]),
            errors[0] > errors[1] > errors[2] > errors[4] > 0.95 * errors[3],
        ),
        Finding(
            f"A margin chosen by validation reaches {TARGET} at B = 10n",
            f"our own aim; the paper has {PAPER_ERRORS[-1]}",
            mean_and_spread(with_margin, 4),
            bool(with_margin.mean() <= TARGET),
        ),
    ]
