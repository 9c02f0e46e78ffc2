"""Figure 1: a scrambled graph, reconstructed from 100 of its 1,225 pairs.

The paper shows one draw. We repeat it over many seeds, and draw the most typical one: the seed
whose three errors are, by rank, closest to their medians.
"""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.linalg import orthogonal_procrustes
from scipy.stats import rankdata

import graphmetric as gm
from graphmetric.data.pairs import all_pairs
from paper_repro.drawing import draw_network, edge_legend, panels
from paper_repro.findings import Finding, median_and_range
from paper_repro.papa.line_model import best_threshold
from paper_repro.record import ExperimentRecord, ExperimentRun, Row
from paper_repro.solving import solve

PAPER_SETTINGS = {"n": 50, "q": 2, "tau": 0.27, "B": 100}
SMALL = {"draws": 40} | PAPER_SETTINGS
FULL = {"draws": 200} | PAPER_SETTINGS

PAPER = {"euclidean": 0.1311, "training": 0.008, "test": 0.009}
NAMES = {
    "euclidean": "Euclidean error",
    "training": "Training error",
    "test": "Test error",
}


def measure(run: ExperimentRun, draws: int, **settings: Any) -> None:
    spread = run.once(errors_over_seeds, draws=draws, seed=run.seed, **settings)
    ranks = np.array([rankdata(spread[error]) for error in PAPER])
    typical = int(np.abs(ranks - (draws + 1) / 2).sum(axis=0).argmin())
    run.once(one_draw, seed=[run.seed, typical], **settings)


def errors_over_seeds(draws: int, seed: int, **settings: Any) -> Row:
    rows = gm.run_trials(partial(_numbered_draw, seed, settings), draws)
    return {key: np.array([row[key] for row in rows]) for key in [*PAPER, "certified"]}


def _numbered_draw(seed: int, settings: Row, number: int, _: np.random.Generator) -> Row:
    # The seed is spelled out, so that the typical draw can be made again alone.
    return one_draw(seed=[seed, number], **settings)


def one_draw(n: int, q: int, tau: float, B: int, seed: list[int]) -> Row:
    rng = np.random.default_rng(seed)
    graph = gm.synthetic_graph(n, q, tau=tau, seed=rng)
    solution = solve(gm.incomplete_erm(graph, B, seed=rng))
    pairs = all_pairs(n)
    linked = graph.linked(pairs)
    lengths = np.sqrt(gm.pair_distances(graph.features, np.eye(q), pairs))
    lengths /= lengths.max()
    order = np.argsort(lengths)
    close = lengths <= best_threshold(lengths[order], linked[order], np.ones(len(pairs), int))
    return {
        "euclidean": np.mean(close != linked),
        "training": gm.reconstruction_risk(graph, solution.metric),
        "test": gm.reconstruction_risk(graph.model.draw(n, seed=rng), solution.metric),
        "certified": solution.certified,
        "true_points": graph.true_features,
        "scrambled_points": graph.features,
        "learned_points": _aligned(tau * graph.features @ solution.factor.T, graph.true_features),
        "edges": pairs[linked],
        "euclidean_edges": pairs[close],
        "learned_edges": pairs[gm.predict_edges(graph.features, solution.metric, pairs)],
    }


def _aligned(points: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Rotated, reflected and shifted onto the target: a metric fixes none of those."""
    centred, centre = points - points.mean(axis=0), target.mean(axis=0)
    return centred @ orthogonal_procrustes(centred, target - centre)[0] + centre


def draw(record: ExperimentRecord) -> Figure:
    figure, axes = panels(2, 3, height=5.8, height_ratios=[1.45, 1])
    row = record.row("one_draw")
    learned = f"training {row['training']:.3f}, test {row['test']:.3f}"
    pictures = [
        ("true", "edges", "True graph\n"),
        ("scrambled", "euclidean_edges", f"Scrambled\nEuclidean error {row['euclidean']:.3f}"),
        ("learned", "learned_edges", f"Reconstructed\n{learned}"),
    ]
    for ax, (points, predicted, title) in zip(axes, pictures, strict=False):
        draw_network(ax, row[f"{points}_points"], row["edges"], row[predicted])
        ax.set(title=title, xlabel=f"{points} feature 1", ylabel=f"{points} feature 2")
    edge_legend(figure)
    for ax, error in zip(axes[3:], PAPER, strict=True):
        _draw_spread(ax, record, error)
    axes[-1].legend()
    return figure


def _draw_spread(ax: Axes, record: ExperimentRecord, error: str) -> None:
    values = record.row("errors_over_seeds")[error]
    ax.hist(values, bins=20, range=(0, max(*values, PAPER[error])), color="0.75")
    ax.axvline(PAPER[error], color="C1", linestyle="--", label="the paper")
    ax.axvline(record.row("one_draw")[error], color="C0", label="drawn above")
    ax.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    ax.set(xlabel=NAMES[error].lower().replace("euc", "Euc"), ylabel=f"seeds, of {len(values)}")


def findings(record: ExperimentRecord) -> list[Finding]:
    spread = record.row("errors_over_seeds")
    return [
        Finding(
            NAMES[error],
            f"{value:g}",
            f"{median_and_range(spread[error])}; "
            f"{np.mean(np.array(spread[error]) <= value):.0%} of seeds are as low as the paper",
            bool(np.quantile(spread[error], 0.05) <= value <= np.quantile(spread[error], 0.95)),
        )
        for error, value in PAPER.items()
    ]
