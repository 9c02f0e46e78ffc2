"""The parts that the figures share. Series differ in marker as well as colour."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter, NullLocator
from numpy.typing import ArrayLike

from graphmetric.plots import style

WIDTH = 9.0
MARKERS = "os^Dv"
PRINT: dict[Any, Any] = {"legend.fontsize": 9, "legend.title_fontsize": 9, "pdf.fonttype": 42}
EDGE_KINDS: dict[str, dict[str, Any]] = {
    "edge": {"color": style.GREY, "linewidth": 0.7},
    "missed edge": {"color": style.BLUE, "linewidth": 1.0, "linestyle": (0, (2, 1.2))},
    "false edge": {"color": style.VERMILION, "linewidth": 1.0},
}


def save(draw: Callable[[], Figure], stem: Path) -> None:
    """Draw in the project's style, and write a PNG and a PDF."""
    with style.style(), matplotlib.rc_context(PRINT):
        figure = draw()
        for ending in (".png", ".pdf"):
            style.save(figure, stem.with_suffix(ending))


def panels(rows: int, columns: int, height: float, **options: Any) -> tuple[Figure, list[Axes]]:
    """A figure of the common width, and its axes row by row."""
    figure = Figure(figsize=(WIDTH, height))
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def line(
    ax: Axes, x: ArrayLike, y: ArrayLike, series: int, label: str | None = None, **options: Any
) -> None:
    ax.plot(x, y, color=f"C{series}", marker=MARKERS[series], markersize=4, label=label, **options)


def band(
    ax: Axes, x: Any, y: Any, low: Any, high: Any, series: int, label: str | None = None
) -> None:
    ax.fill_between(x, low, high, color=f"C{series}", alpha=0.2, linewidth=0)
    line(ax, x, y, series, label)


def quartile_band(ax: Axes, x: Any, trials: Any, series: int, label: str | None = None) -> None:
    """The median and quartiles of the trials at each x."""
    low, median, high = np.quantile(trials, [0.25, 0.5, 0.75], axis=1)
    band(ax, x, median, low, high, series, label)


def guide(ax: Axes, x: Any, shape: Any, start: float, label: str, linestyle: str) -> None:
    """A reference rate, scaled to begin at `start`."""
    ax.plot(x, shape * start / shape[0], color="k", linestyle=linestyle, linewidth=1, label=label)


def log_axes(ax: Axes, ticks: Any = None) -> None:
    ax.set(xscale="log", yscale="log")
    ax.xaxis.set_minor_formatter(NullFormatter())
    if ticks is not None:
        ax.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
        ax.xaxis.set_minor_locator(NullLocator())


def draw_network(
    ax: Axes,
    points: ArrayLike,
    true_edges: Any,
    predicted_edges: Any,
    node_size: float = 12,
    thickness: float = 1,
) -> None:
    """Nodes at their points, with the edges that were found, missed and falsely predicted."""
    points = np.asarray(points)
    true, predicted = ({(i, j) for i, j in edges} for edges in (true_edges, predicted_edges))
    groups = (true & predicted, true - predicted, predicted - true)
    for edges, look in zip(groups, EDGE_KINDS.values(), strict=True):
        lines = LineCollection([points[list(edge)] for edge in sorted(edges)], **look)
        lines.set_linewidth(thickness * look["linewidth"])
        ax.add_collection(lines)
    ax.scatter(points[:, 0], points[:, 1], s=node_size, color=style.INK, linewidths=0, zorder=3)
    ax.set_aspect("equal", adjustable="datalim")


def edge_legend(figure: Any, *others: Artist) -> None:
    """Above the figure: the kinds of edge, and any other labelled lines."""
    handles = [*(Line2D([], [], label=kind, **look) for kind, look in EDGE_KINDS.items()), *others]
    figure.legend(handles=handles, loc="outside upper center", ncols=len(handles))


def draw_matrix(ax: Axes, matrix: ArrayLike, title: str, axis_label: str) -> None:
    """A signed matrix, white at 0, with its rows and columns numbered from 1."""
    matrix = np.asarray(matrix)
    reach, end = np.abs(matrix).max(), len(matrix) + 0.5
    image = ax.imshow(matrix, "RdBu_r", vmin=-reach, vmax=reach, extent=(0.5, end, end, 0.5))
    ax.figure.colorbar(image, cax=ax.inset_axes((1.04, 0, 0.05, 1)))
    ax.locator_params(integer=True, nbins=4)
    ax.set(title=title, xlabel=axis_label, ylabel=axis_label)
