"""Solvers compared on the battery: a performance profile, and their gaps."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullLocator, PercentFormatter

from graphmetric.arrays import Floats
from graphmetric.battery.standings import Reports, Standings, read_standings
from graphmetric.files.opening import FilePath
from graphmetric.plots.style import COLOURS, GREY, figure, plain

# These tell solvers apart in print. With 6 colours, 7 marks and 5 dashes, no look soon repeats.
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))

LEAST_GAP = 1e-10
"""The battery's bounds are about this wide, so a smaller gap says nothing more."""

MAX_NAMED = 60
"""More problems' names do not fit across a page, so they are numbered."""

WIDTH = 7.0
"""Inches: both columns of a paper."""

LEGEND_CHARACTERS = 100
"""What fits in that width. An entry's mark takes the room of eight."""


def compare_solvers(
    reports: Reports, path: FilePath | None = None, *, rtol: float | None = None
) -> Figure:
    """Draw a performance profile, the share of problems within each gap, and the gaps by problem.

    It takes the problems that all the reports share, and a run against a baseline by its median
    seed. Times are wall times, with a program's start-up, so save the reports on one idle machine.

    Args:
        reports: The battery's JSON reports: files, or a dict from solvers' names to files.
        path: A .pdf, .svg or .png file to write.
        rtol: What counts as solved in the profile. The default is the reports' loosest.
    """
    return draw_standings(read_standings(reports, rtol), path)


def draw_standings(standings: Standings, path: FilePath | None) -> Figure:
    looks: list[dict[str, Any]] = [
        {
            "color": colour,
            "marker": marker,
            "linestyle": dashes,
            "fillstyle": "none",
            "markersize": 4.5,
        }
        for _, colour, marker, dashes in zip(
            standings.solvers, cycle(COLOURS), cycle(MARKERS), cycle(DASHES), strict=False
        )
    ]
    labels = [plain(solver, 48) for solver in standings.solvers]
    columns = min(len(labels), LEGEND_CHARACTERS // (max(map(len, labels)) + 8))
    heights = 2.4 + 0.2 * len(labels) / columns, 3.9
    # Publishers refuse matplotlib's default Type 3 fonts.
    with (
        matplotlib.rc_context({"pdf.fonttype": 42}),
        figure(path, (WIDTH, sum(heights))) as drawing,
    ):
        top, bottom = drawing.subfigures(2, 1, squeeze=False, height_ratios=heights).flat
        by_time, by_gap = top.subplots(1, 2, sharey=True, gridspec_kw={"wspace": 0.06})
        gaps = standings.gaps.clip(LEAST_GAP)
        known = gaps[np.isfinite(gaps)]
        decades = (
            np.floor(np.log10(known.min(initial=0.1))),
            np.ceil(np.log10(known.max(initial=1))),
        )
        _profile(by_time, standings, looks)
        _accuracy(by_gap, gaps, decades, looks)
        _by_problem(bottom.subplots(), standings.problems, gaps, decades, looks)
        # Given in full, as matplotlib would skip a name that starts with an underscore.
        handles = [Line2D([], [], **look) for look in looks]
        top.legend(handles, labels, loc="outside upper center", ncols=columns, fontsize=9)
    return drawing


def _profile(axes: Axes, standings: Standings, looks: list[dict[str, Any]]) -> None:
    ratios = standings.ratios
    end = 2 * ratios[np.isfinite(ratios)].max(initial=2)
    _shares(axes, ratios, 1, end, looks)
    axes.set_xscale("log", base=2 if end <= 64 else 10)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda ratio, _: f"{ratio:g}"))
    axes.set(xlabel="time / the fastest solver's", ylabel="share of problems")
    axes.set_title(f"Performance profile, at rtol {standings.rtol:g}", loc="left", size=10)
    if np.isinf(ratios).all():
        axes.text(0.5, 0.5, "none is solved at this rtol", ha="center", transform=axes.transAxes)


def _accuracy(
    axes: Axes, gaps: Floats, decades: tuple[float, float], looks: list[dict[str, Any]]
) -> None:
    _shares(axes, gaps, 10 ** decades[0], 10 ** decades[1], looks)
    axes.set(xscale="log", xlabel="gap to the proved optimum")
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_title("Accuracy", loc="left", size=10)


def _shares(
    axes: Axes, table: Floats, start: float, end: float, looks: list[dict[str, Any]]
) -> None:
    """For each row, the share of its values that are at most x."""
    for values, look in zip(np.sort(table), looks, strict=True):
        x = np.array([start, *values[np.isfinite(values)], end])
        shares = values.searchsorted(x, side="right") / len(values)
        axes.step(x, shares, where="post", markevery=[-1], clip_on=False, **look)
    axes.set(xlim=(start, end), ylim=(-0.03, 1.03))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _by_problem(
    axes: Axes,
    problems: Sequence[str],
    gaps: Floats,
    decades: tuple[float, float],
    looks: list[dict[str, Any]],
) -> None:
    """The axis is the gap's logarithm, with a row on top for answers that have no gap."""
    low, high = map(int, decades)
    step, places = -(-(high - low) // 5), np.arange(1, len(problems) + 1)
    missing = high + step
    shifts = np.linspace(-0.35, 0.35, len(looks) + 2)[1:-1]
    for row, shift, look in zip(gaps, shifts, looks, strict=True):
        heights = np.minimum(np.log10(row), missing)
        axes.plot(places + shift, heights, **{**look, "linestyle": "none"})
    ticks = {power: f"$10^{{{power}}}$" for power in range(low, high + 1, step)}
    if (gaps == LEAST_GAP).any():
        ticks[low] = f"$\\leq 10^{{{low}}}$"
    if np.isinf(gaps).any():
        ticks[missing] = "infeasible,\nor no answer"
        axes.axhline(missing - step / 2, color=GREY, linewidth=0.5)
    axes.set_yticks(list(ticks), ticks.values())
    if len(problems) <= MAX_NAMED:
        axes.set_xticks(places, [plain(name, 36) for name in problems], rotation=90, size=7)
        axes.grid(axis="x", color=GREY, alpha=0.25, linewidth=0.5)
    else:
        axes.set_xlabel("problem, in the order of the first report")
    axes.set(xlim=(0.3, len(problems) + 0.7), ylabel="gap")
    axes.set_title("Gap by problem", loc="left", size=10)
