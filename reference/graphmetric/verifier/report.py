"""`verify`, and what it tells the user."""

import math
import os
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from typing import Any

import numpy as np

from graphmetric.errors import InputError
from graphmetric.limits import ATOL
from graphmetric.verifier.exact import rounded
from graphmetric.verifier.proof import as_points, lower_bound, upper_bound
from graphmetric.verifier.rank import check_columns
from graphmetric.verifier.reader import ARRAYS, Certificate, interpret, read_fields, state


class OtherProblemError(InputError):
    """The certificate is about another problem than the one given."""


@dataclass(frozen=True, repr=False)
class Verification:
    """What a certificate proves: exact_lower ≤ optimum ≤ exact_upper, whatever its status.

    Attributes:
        problem: The program in words.
        dropped: Each dropped column, with its relative distance from those kept before it.
        faults: Why the bounds that the file claims are not confirmed. Empty if they are.
        rtol: The relative gap within which the bounds count as meeting.
        same_problem: Whether a problem was given, and so found to be the file's.
    """

    exact_lower: Fraction
    exact_upper: Fraction
    problem: str
    dropped: tuple[tuple[int, float], ...]
    faults: tuple[str, ...]
    rtol: float
    same_problem: bool

    @property
    def lower(self) -> float:
        """The lower bound, rounded down."""
        return rounded(self.exact_lower, 0)

    @property
    def upper(self) -> float:
        """The upper bound, rounded up."""
        return rounded(self.exact_upper, math.inf)

    @property
    def confirmed(self) -> bool:
        """Whether the bounds that the file claims follow from those proved."""
        return not self.faults

    @property
    def certified(self) -> bool:
        """Whether the claims are confirmed and upper − lower ≤ rtol · upper + 1e-12."""
        allowed = Fraction(self.rtol) * self.exact_upper + Fraction(ATOL)
        return self.confirmed and self.exact_upper - self.exact_lower <= allowed

    @property
    def status(self) -> str:
        """One of "proved", "undecided" (confirmed, but the bounds are wide) and "refuted"."""
        return "proved" if self.certified else "undecided" if self.confirmed else "refuted"

    def __bool__(self) -> bool:
        return self.certified

    def __repr__(self) -> str:
        lower = Context(16, ROUND_FLOOR).create_decimal(self.lower)
        upper = Context(16, ROUND_CEILING).create_decimal(self.upper)
        gap = float(1 - self.exact_lower / self.exact_upper) if self.exact_upper else 0.0
        outcome = {
            "proved": f"the file's bounds hold, and meet within rtol {self.rtol:g}",
            "undecided": f"the file's bounds hold, but do not meet within rtol {self.rtol:g}",
            "refuted": "; ".join(self.faults),
        }
        lines = [
            f"{self.status.capitalize()}: {outcome[self.status]}.",
            f"In exact arithmetic, {lower:g} <= optimum <= {upper:g} (relative gap {gap:.1e}).",
            f"Problem: {self.problem}.",
            *(
                f"Column {c} is dropped: it is {away:.1e} of its length from the columns before it."
                for c, away in self.dropped
            ),
            "It is the problem given." if self.same_problem else "It was not compared with yours.",
        ]
        return "\n".join(lines)


def verify(
    path: str | os.PathLike[str], problem: Any = None, *, rtol: float | None = None
) -> Verification:
    """Prove bounds on the optimum from a certificate, in exact arithmetic.

    Args:
        path: The certificate.
        problem: A `Problem` that the certificate must be about, down to the last bit.
        rtol: The relative gap within which the bounds must meet. The default is the file's.

    Raises:
        InputError: If the file is damaged, invalid, too large or about another problem.
    """
    if not (rtol is None or 0 <= rtol < math.inf):
        raise InputError(f"rtol must be a finite number, at least 0; got {rtol!r}")
    if not (problem is None or hasattr(problem, "used_nodes")):
        raise InputError(
            f"verify compares with a problem, such as complete_erm(graph): {problem!r}"
        )
    c = interpret(fields := read_fields(path))
    for name, value in ({} if problem is None else state(problem)).items():
        if not np.array_equal(value, fields[name]):
            detail = " differ" if name in ARRAYS else f" is {fields[name]}, not {value}"
            fault = (
                "formulation differs" if name in ("node_thresholds", "all_pairs") else name + detail
            )
            raise OtherProblemError(f"the certificate is about another problem: its {fault}")
    points = as_points(c.features)
    dropped = tuple(check_columns(c, points.x).items())
    (lower, reason), upper = lower_bound(c, points), upper_bound(c, points)
    faults = []
    if c.lower > lower:
        faults.append(f"the file claims a lower bound of {c.lower!r}, but {reason}")
    if c.upper < upper:
        faults.append(f"the file claims an upper bound of {c.upper!r}, but its metric costs more")
    rtol = c.rtol if rtol is None else float(rtol)
    return Verification(lower, upper, _name(c), dropped, tuple(faults), rtol, problem is not None)


def _name(c: Certificate) -> str:
    sample = "complete ERM" if c.all_pairs else "incomplete ERM"
    return (
        f"{'max-margin b-matching' if c.node_thresholds else sample} on {c.n_nodes:,} nodes, "
        f"{c.n_features} features and {len(c.i):,} pairs ({len(c.edges):,} edges); "
        f"{'diagonal' if c.diagonal else 'full'} M, margin {c.margin:g}, l2 {c.l2:g}, "
        f"weight {_ratio(c.edge_weight)} for an edge and {_ratio(c.non_edge_weight)} for a non-edge"
        f"{'' if (c.counts == 1).all() else ', times the count of the pair'}"
    )


def _ratio(weight: Fraction) -> str:
    short = len(str(weight)) < 20
    return str(weight) if short else f"{Context(6).divide(weight.numerator, weight.denominator):g}"
