"""A graph under several metrics: where its nodes lie, and how long its pairs are."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from sklearn.decomposition import PCA

from graphmetric.arrays import Floats, Ints
from graphmetric.data.graph import Graph
from graphmetric.data.pairs import pair_ranks, pairs_from_ranks
from graphmetric.files.opening import FilePath
from graphmetric.plots.scores import Reconstruction
from graphmetric.plots.style import (
    BLUE,
    GREY,
    INK,
    MAX_DRAWN,
    PURPLE,
    VERMILION,
    drawn_sample,
    figure,
    label_nodes,
    plain,
)
from graphmetric.plots.triplet_scores import TripletScore

MAX_BINS = 40
"""Narrower bars could not be told apart in a panel."""

FLAT = 1e-6
"""A second axis with less of the variance than this is not drawn."""

# By (is an edge, is predicted): the name, colour and dashes of a pair's line.
LINES: dict[tuple[bool, bool], tuple[str, str, Any]] = {
    (True, True): ("edge found", BLUE, "solid"),
    (False, True): ("false edge", PURPLE, "dashed"),
    (True, False): ("edge missed", VERMILION, "solid"),
}
NEAR_LINES = (
    ("i to j, no wrong triplet found", BLUE, "solid"),
    ("i to j, in a wrong triplet", VERMILION, "solid"),
)


def before_after(
    graph: Graph,
    scores: Mapping[str, Reconstruction | TripletScore],
    path: FilePath | None = None,
    *,
    groups: Ints | None = None,
) -> Figure:
    """Draw one column for each score, and save the picture if a path is given.

    Args:
        graph: The graph that was scored.
        scores: By title, from `score_before` and `score_after`, or from `score_triplets`.
        path: A .png, .svg or .pdf file.
        groups: A class from 0 for each node, shown by its marker.
    """
    with figure(path, size=(4.6 * len(scores), 7.0)) as drawing:
        panels = drawing.subplots(2, len(scores), height_ratios=[2.2, 1], squeeze=False)
        previous = None
        for (title, score), (above, below) in zip(scores.items(), panels.T, strict=True):
            plane, labels = _plane(score.points)
            if previous is not None:  # an axis has no sign of its own, so follow the last panel
                plane *= np.where(np.sum(plane * previous, axis=0) < 0, -1, 1)
            previous = plane
            is_long = score.estimated or isinstance(score, TripletScore)
            result = str(score).replace(", ", ",\n" if is_long else ", ")
            above.set(title=f"{plain(title)}\n{result}", xlabel=labels[0], ylabel=labels[1])
            above.title.set_fontsize(10)
            if isinstance(score, TripletScore):
                keys = _draw_near_pairs(above, plane, score)
                _draw_margins(below, score)
            else:
                keys = _draw_edges(above, plane, score)
                _draw_distances(below, score)
            _draw_nodes(above, plane, graph, groups)
        drawing.legend(handles=keys, loc="outside upper center", ncols=len(keys))
    return drawing


def _plane(points: Floats) -> tuple[Floats, list[str]]:
    """The two principal components, with their axes' labels."""
    with np.errstate(invalid="ignore"):  # if all points coincide, each share is 0/0
        pca = PCA(min(2, points.shape[1]), svd_solver="full").fit(points[drawn_sample(len(points))])
    axes, shares = pca.components_, np.nan_to_num(pca.explained_variance_ratio_)
    labels = [f"axis {k + 1} ({100 * s:.3g}% of the variance)" for k, s in enumerate(shares)]
    if len(shares) > 1 and shares[1] > FLAT:
        return points @ axes.T, labels
    heights = np.random.default_rng(0).permutation(len(points)) - len(points) / 2
    return np.column_stack([points @ axes[0], heights]), [labels[0], "spread out only to be seen"]


def _draw_edges(axes: Axes, plane: Floats, score: Reconstruction) -> list[Line2D]:
    pairs = score.pairs
    # Lines are drawn in proportion to the pairs that they stand for.
    shown = np.flatnonzero(pairs.linked | score.predicted)
    counts = pairs.counts[shown]
    kept = np.random.default_rng(0).random(len(shown)) * counts.sum() < counts * MAX_DRAWN
    shown = shown[kept]
    lines = {
        look: pairs.nodes[shown[(pairs.linked[shown] == linked) & (score.predicted[shown] == said)]]
        for (linked, said), look in LINES.items()
    }
    return _draw_lines(axes, plane, lines, is_sample=not kept.all())


def _draw_near_pairs(axes: Axes, plane: Floats, score: TripletScore) -> list[Line2D]:
    """A line for each (i, j), and for LMNN a ring around each misclassified node."""
    ranks, places = np.unique(pair_ranks(score.triplets.nodes[:, :2]), return_inverse=True)
    shown = drawn_sample(len(ranks))
    pairs, wrong = pairs_from_ranks(ranks[shown]), np.bincount(places, score.wrong)[shown] > 0
    lines = {NEAR_LINES[0]: pairs[~wrong], NEAR_LINES[1]: pairs[wrong]}
    keys = _draw_lines(axes, plane, lines, is_sample=score.estimated or len(shown) < len(ranks))
    if score.misclassified is not None:
        nodes = drawn_sample(len(plane))
        x, y = plane[nodes[score.misclassified[nodes]]].T
        ring: dict[str, Any] = {"color": PURPLE, "markersize": 9, "fillstyle": "none", "zorder": 4}
        keys += axes.plot(x, y, "o", label=f"wrong by {score.k}-NN", **ring)
    return keys


def _draw_lines(
    axes: Axes, plane: Floats, lines: Mapping[tuple[str, str, Any], Ints], *, is_sample: bool
) -> list[Line2D]:
    """Draw the pairs of each name, colour and dashes, and return the legend's keys."""
    if is_sample:
        axes.text(
            1, 0, "a sample is drawn", transform=axes.transAxes, ha="right", va="bottom", size=8
        )
    weight = float(np.clip(12 / np.sqrt(sum(map(len, lines.values())) + 1), 0.3, 0.9))
    for (_, colour, dashes), pairs in lines.items():
        style: dict[str, Any] = {"linestyles": dashes, "linewidths": 1.3 * weight, "alpha": weight}
        axes.add_collection(LineCollection(list(plane[pairs]), colors=colour, **style))
    return [Line2D([], [], label=name, color=c, linestyle=d) for name, c, d in lines]


def _draw_nodes(axes: Axes, plane: Floats, graph: Graph, groups: Ints | None) -> None:
    nodes = drawn_sample(len(plane))
    kinds = np.zeros(len(nodes), int) if groups is None else groups[nodes]
    size = float(np.clip(3000 / len(nodes), 1, 20))
    for kind in np.unique(kinds):
        x, y = plane[nodes[kinds == kind]].T
        look: dict[str, Any] = {"c": (INK, "white", GREY)[kind % 3], "marker": "o^sDv"[kind % 5]}
        axes.scatter(x, y, s=size, edgecolors=INK, linewidths=size / 30, zorder=3, **look)
    label_nodes(axes, graph.ids, plane)
    axes.set(xticks=[], yticks=[])
    axes.margins(0.07)


def _draw_margins(axes: Axes, score: TripletScore) -> None:
    """How much further l is than j, on a scale that does not depend on the metric's size."""
    total, counts = score.far + score.near, score.triplets.counts
    margins = (score.far - score.near) / np.where(total > 0, total, 1)
    bins = np.linspace(-1, 1, 1 + 2 * int(np.clip(np.sqrt(len(margins)) / 2, 3, MAX_BINS / 2)))
    for name, colour, chosen in [("wrong", VERMILION, score.wrong), ("right", BLUE, ~score.wrong)]:
        shares = np.histogram(margins[chosen], bins, weights=counts[chosen])[0] / counts.sum()
        axes.stairs(shares, bins, fill=True, alpha=0.6, color=colour, label=name)
    axes.axvline(0, color=INK, linestyle="dotted")
    formula = r"$(d_{il} - d_{ij})\,/\,(d_{il} + d_{ij})$"
    axes.set(xlabel=f"{formula}\nRule: {score.rule}", ylabel="share of the triplets")
    axes.set_xticks([-1, -0.5, 0, 0.5, 1])
    axes.legend(fontsize=8, loc="upper left")


def _draw_distances(axes: Axes, score: Reconstruction) -> None:
    longest = max(float(np.quantile(score.distances, 0.99)), 1.05 * (score.threshold or 0)) or 1
    bins = np.linspace(0, longest, 1 + int(np.clip(np.sqrt(len(score.pairs)), 5, MAX_BINS)))
    for name, colour, chosen in [
        ("non-edges", GREY, ~score.pairs.linked),
        ("edges", BLUE, score.pairs.linked),
    ]:
        if chosen.any():
            shares = np.histogram(score.distances[chosen], bins)[0] / chosen.sum()
            axes.stairs(shares, bins, fill=True, alpha=0.6, color=colour, label=name)
            axes.stairs(shares, bins, color=colour)
    if score.threshold is not None:
        axes.axvline(score.threshold, color=INK, linestyle="dotted", label="threshold")
    axes.set(xlabel=f"distance\nRule: {score.rule}", ylabel="share of the class")
    axes.legend(fontsize=8)
