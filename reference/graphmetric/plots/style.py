"""The one figure style. Nothing here touches pyplot or outlives its `with` block."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from graphmetric.arrays import Floats, Ints
from graphmetric.data.sampling import fixed_subset
from graphmetric.errors import InputError
from graphmetric.files.atomic import atomic_path
from graphmetric.files.opening import FilePath
from graphmetric.text import note

# Okabe and Ito's palette, whose colours stay apart under the common kinds of colour blindness.
BLUE = "#0072B2"
VERMILION = "#D55E00"
GREEN = "#009E73"
ORANGE = "#E69F00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY)
GREY = "#999999"
INK = "#222222"

MAX_DRAWN = 3_000
"""More nodes or lines than this only fill a picture with ink, so a sample is drawn."""

MAX_LABELS = 40
"""The names of more nodes would overlap."""

SETTINGS: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "figure.constrained_layout.use": True,
    "font.size": 10,
    "image.cmap": "cividis",
    "legend.frameon": False,
    "savefig.dpi": 150,
    "svg.hashsalt": "graphmetric",
    "text.parse_math": True,
    "text.usetex": False,
}
# With no date in it, a figure drawn twice is the same file.
UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


@contextmanager
def style() -> Iterator[None]:
    """Draw in the project's style inside this block."""
    with matplotlib.rc_context(SETTINGS):
        yield


@contextmanager
def figure(
    path: FilePath | None = None, size: tuple[float, float] = (6.4, 4.0)
) -> Iterator[Figure]:
    """Yield a new figure of `size` inches to draw on, then save it if a path is given."""
    with style():
        drawing = Figure(figsize=size)
        yield drawing
    if path is not None:
        save(drawing, path)


def save(drawing: Figure, path: FilePath) -> None:
    """Write a figure atomically, in the format that the path's ending names."""
    kind = picture_format(path)
    with style(), atomic_path(path) as draft, warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph .* missing from")
        drawing.savefig(draft, format=kind, metadata=UNDATED.get(kind))
    if caught:
        note("%s: %s", path, caught[0].message)


def picture_format(path: FilePath) -> str:
    """The format that a path names. Call it before long work, to fail early."""
    kind = Path(path).suffix[1:].lower()
    # PGF would pass users' text to LaTeX.
    if kind == "pgf" or kind not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"cannot draw {path}: end its name with .png, .svg or .pdf")
    return kind


def drawn_sample(count: int) -> Ints:
    """Which of so many nodes or lines to draw, in order. The choice is the same every time."""
    return fixed_subset(count, MAX_DRAWN)


def label_nodes(axes: Axes, ids: Sequence[Any], points: Floats) -> None:
    """Write each node's id beside it, unless there are too many."""
    if len(ids) <= MAX_LABELS:
        for name, point in zip(ids, points, strict=True):
            axes.annotate(plain(name, 12), point, (3, 3), textcoords="offset points", size=7)


def plain(text: object, width: int = 40) -> str:
    """A user's text as a label of at most `width` characters, never read as mathematics."""
    label = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return (label if len(label) <= width else label[: width - 1] + "…").replace("$", r"\$")
