"""Figure 1: a scrambled graph, reconstructed from 100 of its 1,225 pairs.

The paper shows one draw. We repeat it over many seeds, and draw the most typical one: the seed
whose three errors are, by rank, closest to their medians.
"""

import sys
from functools import partial
from math import comb
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.linalg import orthogonal_procrustes
from scipy.stats import rankdata

import graphmetric as gm
from paper_repro.drawing import draw_network, edge_legend, panels
from paper_repro.findings import Finding, median_and_range
from paper_repro.papa.line_model import best_threshold
from paper_repro.record import ExperimentRecord, ExperimentRun, Row
from paper_repro.settings import TINY, Setting
from paper_repro.solving import solve

SETTINGS = {
    "n": Setting("nodes", 50, 50, low=2),
    "q": Setting("features", 2, 2),
    "noise": Setting("the probability p that a label is flipped", 0.0, 0.0, float, 0, 1),
    "tau": Setting(
        "the true distance up to which nodes are linked. Unless set, it is 0.27 for q = 2, and "
        "otherwise links a fifth of the pairs",
        None,
        None,
        float,
        TINY,
    ),
    "B": Setting(
        "sampled pairs. Unless set, 100 up to q = 2, and then in proportion to the q(q + 1)/2 "
        "unknowns",
        None,
        None,
    ),
    "margin": Setting("the margin of the hinge", 0.0, 0.0, float, 0),
    "draws": Setting("seeds", 40, 200),
}
PAPER_Q, PAPER_TAU, PAPER_B = 2, 0.27, 100

PAPER_EDGES = 250
"""About as many as the paper's graph has. More edges are drawn with thinner lines."""

MAX_SCORED_PAIRS = 100_000
"""Past this, errors are measured on a sample of this size, to within about 0.001."""

MAX_DRAWN_NODES = 80
"""A fifth of the pairs are edges, so those of more nodes would hide each other."""

PAPER = {"euclidean": 0.1311, "training": 0.008, "test": 0.009}
NAMES = {
    "euclidean": "Euclidean error",
    "training": "Training error",
    "test": "Test error",
}


def measure(
    run: ExperimentRun, draws: int, q: int, tau: float | None, B: int | None, **settings: Any
) -> None:
    if tau is None and q == PAPER_Q:
        tau = PAPER_TAU  # with more features it would link almost nothing
    if B is None:
        B = max(PAPER_B, round(PAPER_B * comb(q + 1, 2) / comb(PAPER_Q + 1, 2)))
    settings |= {"q": q, "tau": tau, "B": B}
    spread = run.once(errors_over_seeds, draws=draws, seed=run.seed, **settings)
    ranks = np.array([rankdata(spread[error]) for error in PAPER])
    typical = int(np.abs(ranks - (draws + 1) / 2).sum(axis=0).argmin())
    run.once(one_draw, seed=[run.seed, typical], **settings)


def errors_over_seeds(draws: int, seed: int, **settings: Any) -> Row:
    rows = gm.run_trials(
        partial(_numbered_draw, seed, settings), draws, progress=sys.stderr.isatty()
    )
    return {key: np.array([row[key] for row in rows]) for key in [*PAPER, "certified"]}


def _numbered_draw(seed: int, settings: Row, number: int, _: np.random.Generator) -> Row:
    # The seed is spelled out, so that the typical draw can be made again alone.
    return one_draw(seed=[seed, number], **settings)


def one_draw(
    n: int, q: int, noise: float, tau: float | None, B: int, margin: float, seed: list[int]
) -> Row:
    rng = np.random.default_rng(seed)
    graph = gm.synthetic_graph(n, q, tau=tau, noise=noise, seed=rng)
    solution = solve(gm.incomplete_erm(graph, B, seed=rng, margin=margin))
    test_graph = graph.model.draw(n, seed=rng)
    if comb(n, 2) <= MAX_SCORED_PAIRS:
        scored = gm.all_pairs(n)
    else:
        scored = gm.sample_pairs(graph, MAX_SCORED_PAIRS, seed=rng).pairs
    euclidean = _best_euclidean_metric(graph, scored)
    nodes = slice(MAX_DRAWN_NODES)
    features, true_features = graph.features[nodes], graph.true_features[nodes]
    learned = _aligned(graph.model.tau * features @ solution.factor.T, true_features)
    pairs = gm.all_pairs(len(features))
    return {
        "euclidean": gm.reconstruction_risk(graph, euclidean, scored),
        "training": gm.reconstruction_risk(graph, solution.metric, scored),
        "test": gm.reconstruction_risk(test_graph, solution.metric, scored),
        "certified": solution.certified,
        "threshold": graph.model.tau,
        "true_points": true_features[:, :2],
        "scrambled_points": features[:, :2],
        "learned_points": learned[:, :2],
        "edges": pairs[graph.linked(pairs)],
        "euclidean_edges": pairs[gm.predict_edges(features, euclidean, pairs)],
        "learned_edges": pairs[gm.predict_edges(features, solution.metric, pairs)],
    }


def _best_euclidean_metric(graph: gm.ImplicitGraph, pairs: np.ndarray) -> np.ndarray:
    """The multiple of the identity that errs least on these pairs."""
    identity = np.eye(graph.features.shape[1])
    lengths = np.sqrt(gm.pair_distances(graph.features, identity, pairs))
    order, unit = np.argsort(lengths), 2 * lengths.max()  # the threshold is sought in (0, 1)
    threshold = best_threshold(
        lengths[order] / unit, graph.linked(pairs[order]), np.ones_like(order)
    )
    return identity / (unit * threshold) ** 2


def _aligned(points: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Rotated, reflected and shifted onto the target: a metric fixes none of those."""
    centred, centre = points - points.mean(axis=0), target.mean(axis=0)
    return centred @ orthogonal_procrustes(centred, target - centre)[0] + centre


def draw(record: ExperimentRecord) -> Figure:
    figure, axes = panels(2, 3, height=6.1, height_ratios=[1.45, 1])
    row = record.row("one_draw")
    learned = f"training {row['training']:.3f}, test {row['test']:.3f}"
    pictures = [
        ("true", "edges", "True graph\n"),
        ("scrambled", "euclidean_edges", f"Scrambled\nEuclidean error {row['euclidean']:.3f}"),
        ("learned", "learned_edges", f"Reconstructed\n{learned}"),
    ]
    thickness = PAPER_EDGES / max(PAPER_EDGES, len(row["edges"]))
    for ax, (points, predicted, title) in zip(axes, pictures, strict=False):
        places, height = np.array(row[f"{points}_points"]), f"{points} feature 2"
        if row["q"] == 1:  # on one line the edges would hide each other
            rise = np.ptp(places) * np.linspace(0, 1, len(places))
            places, height = np.column_stack([places, rise]), "nodes in turn"
            ax.set_yticks([])
        draw_network(ax, places, row["edges"], row[predicted], thickness=thickness)
        ax.set(title=title, xlabel=f"{points} feature 1", ylabel=height)
    figure.supxlabel(_caption(row), fontsize="medium")
    for ax, error in zip(axes[3:], PAPER, strict=True):
        _draw_spread(ax, record, error)
    edge_legend(figure, *axes[-1].get_lines())
    return figure


def _caption(row: Row) -> str:
    parts = [f"n = {row['n']:,}", f"q = {row['q']}", f"τ = {row['threshold']:.3g}"]
    parts += [f"p = {row['noise']:g}", f"B = {row['B']:,}"]
    if row["margin"]:
        parts.append(f"margin {row['margin']:g}")
    limits = {"nodes": (row["n"], MAX_DRAWN_NODES), "features": (row["q"], 2)}
    shown = [f"the first {most} {what}" for what, (size, most) in limits.items() if size > most]
    return ", ".join(parts) + f". The pictures show {' and '.join(shown)}." * bool(shown)


def _draw_spread(ax: Axes, record: ExperimentRecord, error: str) -> None:
    values, noise = record.row("errors_over_seeds")[error], record.settings["noise"]
    ax.hist(values, bins=20, range=(0, max(values) or 1), color="0.75")
    if not record.changed:
        ax.axvline(PAPER[error], color="C1", linestyle="--", label="the paper")
    if noise:
        ax.axvline(min(noise, 1 - noise), color="k", linestyle=":", label="Bayes risk")
    ax.axvline(record.row("one_draw")[error], color="C0", label="the seed drawn")
    ax.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    ax.set(xlabel=NAMES[error].lower().replace("euc", "Euc"), ylabel=f"seeds, of {len(values)}")


def findings(record: ExperimentRecord) -> list[Finding]:
    spread = record.row("errors_over_seeds")
    found = []
    for error, printed in PAPER.items():
        values = np.array(spread[error])
        result = median_and_range(values)
        if not record.changed:
            result += f"; {np.mean(values <= printed):.0%} of seeds are as low as the paper"
        low, high = np.quantile(values, [0.05, 0.95])
        holds = bool(low <= printed <= high)
        found.append(Finding(NAMES[error], result, f"{printed:g}", "Figure 1", holds))
    return found
