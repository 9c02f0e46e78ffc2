"""What every result with bounds shares: the test of whether they meet, and the words for it."""

from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from graphmetric.arrays import Floats
from graphmetric.errors import PrecisionError
from graphmetric.limits import gap_is_met

NO_METRIC = (
    "M, rounded to floats, would miss the upper bound, because columns are nearly dependent or a "
    "row lies far out: use the factor L, which attains it"
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Bounds:
    """Bounds on an optimum, which hold whether or not they meet.

    Attributes:
        lower: At most the optimum.
        upper: At least the objective at the answer, and so at least the optimum.
        rtol: The relative gap that was asked for.
        atol: The part of the answer's loss that is mere rounding, and is left out of the gap.
        stopped: Why the search ended: "gap met", "time limit", "iteration limit", "interrupted",
            "solver failure" or "no progress".
    """

    lower: float
    upper: float
    rtol: float
    atol: float = 0.0
    stopped: str

    @property
    def gap(self) -> float:
        """(upper − lower) / upper: 0 if both are 0, and 1 while there is no upper bound."""
        if self.upper == np.inf:
            return 1.0
        return (self.upper - self.lower) / self.upper if self.upper else 0.0

    @property
    def certified(self) -> bool:
        """Whether upper − atol − lower ≤ rtol · (upper − atol)."""
        return gap_is_met(self.lower, self.upper, self.rtol, self.atol)

    @property
    def message(self) -> str:
        """The outcome in one sentence, with the tolerance that decided it."""
        bounds = f"the optimum lies between {round_down(self.lower)} and {round_up(self.upper)}"
        if not self.certified:
            return (
                f"Undecided ({self.stopped}): {bounds}. These bounds hold but are wide: "
                f"their relative gap is {self.gap:.1e}, and {self.rtol:g} was asked for."
            )
        if gap_is_met(self.lower, self.upper, self.rtol):
            return f"Certified: {bounds}, within rtol {self.rtol:g}."
        return f"Certified: {bounds}, within rtol {self.rtol:g} and atol {round_up(self.atol, 2)}."

    def __repr__(self) -> str:
        return self.message


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Bounds):
    """A learned metric, with bounds on the optimum of the program that it was learned by.

    Attributes:
        factor: L, of shape (q, q), in the user's units. `upper` is proved for exactly LᵀL.
        has_metric: Whether LᵀL can be rounded to floats at a cost below the tolerance.
        history: A row (iteration, lower, upper) for each step of a method that keeps one.
    """

    factor: Floats
    has_metric: bool = True
    history: Floats = field(default_factory=lambda: np.empty((0, 3)))

    @property
    def metric(self) -> Floats:
        """M = LᵀL, rounded to floats.

        Raises:
            PrecisionError: If that matrix would not attain `upper`. The factor always does.
        """
        return rounded_metric(self.factor, self.has_metric)

    @property
    def iterations(self) -> int:
        """The last iteration in `history`."""
        return int(self.history[-1, 0]) if len(self.history) else 0


def rounded_metric(factor: Floats, has_metric: bool) -> Floats:
    """LᵀL in floats, unless that would spoil the fit that L comes from."""
    if not has_metric:
        raise PrecisionError(NO_METRIC)
    return factor.T @ factor


def round_down(value: float, digits: int = 12) -> str:
    """A lower bound in print, where it must still be one."""
    return f"{float(Context(digits, ROUND_FLOOR).create_decimal(value)):.{digits}g}"


def round_up(value: float, digits: int = 12) -> str:
    """An upper bound in print, where it must still be one."""
    return f"{float(Context(digits, ROUND_CEILING).create_decimal(value)):.{digits}g}"
