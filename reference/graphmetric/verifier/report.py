"""`verify`, and what it tells the user."""

import math
import numbers
import os
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from typing import Any

from graphmetric.errors import InputError
from graphmetric.limits import RTOL
from graphmetric.verifier.exact import rounded
from graphmetric.verifier.proof import loss_and_penalty, lower_bound, negligible_loss
from graphmetric.verifier.rank import check_columns
from graphmetric.verifier.reader import interpret, read_fields
from graphmetric.verifier.residuals import as_points
from graphmetric.verifier.rows import Certificate
from graphmetric.verifier.statement import difference, fingerprint, state


class OtherProblemError(InputError):
    """The certificate is about another problem than the one given."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Verification:
    """What a certificate proves: exact_lower ≤ optimum ≤ exact_upper, whatever its status.

    Attributes:
        problem: The program in words.
        dropped: Each dropped column, with its relative distance from those kept before it.
        faults: Why the bounds that the file claims are not confirmed. Empty if they are.
        rtol: The relative gap within which the bounds count as meeting. The reader chooses it.
        exact_atol: The part of the file's loss that is mere rounding, and is left out of the gap.
        file_rtol: The relative gap that the file was written for. It decides nothing.
        same_problem: Whether a problem was given, and so found to be the file's.
        fingerprint: What ties these bounds to their problem.
    """

    exact_lower: Fraction
    exact_upper: Fraction
    problem: str
    dropped: tuple[tuple[int, float], ...]
    faults: tuple[str, ...]
    rtol: float
    exact_atol: Fraction
    file_rtol: float
    same_problem: bool
    fingerprint: dict[str, Any] = field(hash=False)

    @property
    def lower(self) -> float:
        """The lower bound, rounded down."""
        return rounded(self.exact_lower, 0)

    @property
    def upper(self) -> float:
        """The upper bound, rounded up."""
        return rounded(self.exact_upper, math.inf)

    @property
    def atol(self) -> float:
        """`exact_atol`, rounded up."""
        return rounded(self.exact_atol, math.inf)

    @property
    def confirmed(self) -> bool:
        """Whether the bounds that the file claims follow from those proved."""
        return not self.faults

    @property
    def certified(self) -> bool:
        """Whether the claims are confirmed and upper − atol − lower ≤ rtol · (upper − atol)."""
        return self.confirmed and self._meet(self.rtol, self.exact_atol)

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
        lines = [
            f"{self.status.capitalize()}: {self._reason()}.",
            f"In exact arithmetic, {lower:g} <= optimum <= {upper:g} (relative gap {gap:.1e}).",
            f"Problem: {self.problem}.",
            *(
                f"Column {c} is dropped: it is {away:.1e} of its length from the columns before it."
                for c, away in self.dropped
            ),
            "It is the problem given." if self.same_problem else "It was not compared with yours.",
        ]
        return "\n".join(lines)

    def _meet(self, rtol: float, atol: Fraction) -> bool:
        upper = self.exact_upper - atol
        return upper - self.exact_lower <= Fraction(rtol) * upper

    def _reason(self) -> str:
        if self.faults:
            return "; ".join(self.faults)
        if self.certified:
            atol = "" if self._meet(self.rtol, Fraction(0)) else f" and atol {self.atol:.3g}"
            return f"the file's bounds hold, and meet within rtol {self.rtol:g}{atol}"
        reason = f"the file's bounds hold, but do not meet within rtol {self.rtol:g}"
        # Any bounds meet within rtol 1.
        if self.file_rtol < 1 and self._meet(self.file_rtol, self.exact_atol):
            reason += (
                f". It was written for rtol {self.file_rtol!r}: if that is enough for you, "
                f"verify with --rtol {self.file_rtol!r} (in Python, rtol={self.file_rtol!r})"
            )
        return reason


def verify(
    path: str | os.PathLike[str], problem: Any = None, *, rtol: float | None = None
) -> Verification:
    """Prove bounds on the optimum from a certificate, in exact arithmetic.

    Time grows with the number of pairs and of feature values, and with the square of the number of
    bits that a column spans. Pairs within about 1e-5 of their kink, and those of nodes some 10⁹
    threshold lengths from the rest, take a slower exact path. An array whose digits would fill 2 GB
    is refused.

    The library applies the rank rule in floats, so either choice of a column is accepted from
    0.5e-9 to 2e-9. The bounds are about the columns that the result names. If you give your
    problem, the choice must be yours, and the nodes must be in the same order.

    Args:
        path: The certificate.
        problem: A `Problem` that the certificate must be about, down to the last bit.
        rtol: The relative gap within which the bounds must meet. The default is 1e-8, whatever
            the file was written for.

    Raises:
        InputError: If the file is damaged, invalid, too large or about another problem.
    """
    rtol = RTOL if rtol is None else rtol
    if not (isinstance(rtol, numbers.Real) and 0 <= rtol < math.inf):
        raise InputError(f"rtol must be a finite number, at least 0; got {rtol!r}")
    if problem is not None:
        from graphmetric.formulations.problem import require_problem

        require_problem(problem, "verify")
    c = interpret(fields := read_fields(path))
    stated = fingerprint(fields)
    if problem is not None and (fault := difference(stated, fingerprint(state(problem)))):
        raise OtherProblemError(f"the certificate is about another problem: its {fault}")
    points = as_points(c.features)
    dropped = tuple(check_columns(c, points.x).items())
    lower, reason = lower_bound(c, points)
    loss, penalty = loss_and_penalty(c, points)
    upper, faults = loss + penalty, []
    if c.lower > lower:
        faults.append(f"the file claims a lower bound of {c.lower!r}, but {reason}")
    if c.upper < upper:
        faults.append(f"the file claims an upper bound of {c.upper!r}, but its metric costs more")
    return Verification(
        exact_lower=lower,
        exact_upper=upper,
        problem=_name(c),
        dropped=dropped,
        faults=tuple(faults),
        rtol=float(rtol),
        exact_atol=min(loss, negligible_loss(c)),
        file_rtol=c.rtol,
        same_problem=problem is not None,
        fingerprint=stated,
    )


def _name(c: Certificate) -> str:
    if c.on_triplets:
        program, noun, rows = "triplet ERM", "triplet", f"{c.n_rows:,} triplets"
        weights = f"weight {_ratio(c.edge_weight)} for a triplet"
        if len(c.targets):
            n_classes = len(set(c.classes.tolist()))
            program = "SPML" if n_classes == c.n_nodes else f"LMNN with {n_classes:,} classes"
            rows = f"all {rows} ({len(c.targets):,} targets)"
    else:
        sample = "complete ERM" if c.all_pairs else "incomplete ERM"
        program, noun = "max-margin b-matching" if c.node_thresholds else sample, "pair"
        rows = f"{c.n_rows:,} pairs ({len(c.edges):,} edges)"
        weights = (
            f"weight {_ratio(c.edge_weight)} for an edge and "
            f"{_ratio(c.non_edge_weight)} for a non-edge"
        )
    variants = {
        f"trace {c.trace:g}, ": c.trace,
        f"pull {c.pull:g}, ": c.pull,
        "squared hinge, ": c.squared,
        "learned threshold, ": c.learn_threshold,
    }
    return (
        f"{program} on {c.n_nodes:,} nodes, {c.n_features} features and {rows}; "
        f"{'diagonal' if c.diagonal else 'full'} M, margin {c.margin:g}, l2 {c.l2:g}, "
        f"{''.join(words for words, applies in variants.items() if applies)}{weights}"
        f"{'' if (c.counts == 1).all() else f', times the count of the {noun}'}"
    )


def _ratio(weight: Fraction) -> str:
    short = len(str(weight)) < 20
    return str(weight) if short else f"{Context(6).divide(weight.numerator, weight.denominator):g}"
