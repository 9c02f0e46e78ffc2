"""What an experiment concludes, and the statistics that it is stated in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from graphmetric.arrays import Floats

Z_95 = 1.96
"""Standard errors on either side of a 95% interval."""

STANDARD_ERRORS = 4
"""A difference this large is no accident, even among dozens of comparisons."""

SLOPE_TOLERANCE = 0.15
"""Room for log factors and small n in a fitted slope, which still tells −1 from −½."""


OURS = "our own"
"""The source of an expectation that neither the paper nor the slides state."""


@dataclass(frozen=True)
class Finding:
    """What is measured, our result, what is expected and by whom, and whether that holds."""

    measure: str
    result: str
    expected: str
    source: str
    holds: bool


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def findings_table(findings: Iterable[Finding], compared: bool) -> str:
    """The findings in Markdown. Unless `compared`, it leaves out what was expected."""
    header = ["Measure", "Result", "Expected", "Source", "Holds"]
    rows = [
        [
            found.measure,
            found.result,
            found.expected,
            found.source,
            "yes" if found.holds else "**no**",
        ]
        for found in findings
    ]
    width = len(header) if compared else 2
    return markdown_table(header[:width], [row[:width] for row in rows])


def standard_error(values: ArrayLike, axis: int = 0) -> Floats:
    """Of the mean along an axis."""
    values = np.asarray(values)
    return values.std(axis=axis, ddof=1) / np.sqrt(values.shape[axis])


def mean_and_spread(values: ArrayLike, digits: int = 3) -> str:
    """The mean ± the standard deviation, or the only value."""
    values = np.asarray(values)
    spread = f" ± {values.std(ddof=1):.{digits}f}" if values.size > 1 else ""
    return f"{values.mean():.{digits}f}{spread}"


def median_and_range(values: ArrayLike, digits: int = 3) -> str:
    """The median, and the range that holds the middle 90%."""
    low, median, high = np.quantile(np.asarray(values), [0.05, 0.5, 0.95])
    return f"{median:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def log_slope(sizes: ArrayLike, values: ArrayLike) -> float:
    """The slope of the least-squares line on log-log axes."""
    return float(np.polyfit(np.log(sizes), np.log(values), 1)[0])


def log_slope_error(sizes: ArrayLike, values: ArrayLike, errors: ArrayLike) -> float:
    """That slope's standard error, from those of independent values."""
    centred = np.log(sizes) - np.log(sizes).mean()
    return float(np.linalg.norm(centred * np.divide(errors, values)) / (centred @ centred))


def signed(value: float) -> str:
    """Two decimals, with a true minus sign."""
    return f"{value:.2f}".replace("-", "−")
