"""What `solve` returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from functools import partial

from graphmetric.arrays import Floats
from graphmetric.display import html_table
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.problem import Problem
from graphmetric.limits import gap_is_met

Multipliers = Callable[[], Iterable[tuple[ListedPairs, Floats]]]
"""Yields blocks of pairs with their α/w in [0, 1]. A pair occurs at most once; the rest have 0.

There can be nearly as many as there are pairs, so they are computed on request and not stored.
"""


@dataclass(frozen=True, eq=False)
class Dual:
    """A proof that the optimum is at least `value`.

    With G = Σ α_k s_k δ_k δ_kᵀ on the kept columns (its diagonal, if M is diagonal), it holds in
    exact arithmetic that G + KᵀK ⪰ 0, and that

        value ≤ Σ α_k c_k − ‖KᵀK‖²_F / (2 l2),   c_k = margin − s_k for ERM, and 1 for matching.

    For matching, Σ s_k α_k is exactly 0 over the pairs at each node.

    Attributes:
        lift: K, of shape (r, q): no rows when l2 = 0, and one entry in a row if M is diagonal.
    """

    value: float
    multipliers: Multipliers
    lift: Floats

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Process pools copy a solution, and can take the multipliers only as a list."""
        return Dual, (self.value, partial(iter, list(self.multipliers())), self.lift)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution:
    """A metric, and bounds on the optimum that hold whether or not they meet.

    Attributes:
        problem: What was solved.
        factor: L, of shape (q, q), in the user's units. `upper` is proved for exactly LᵀL.
        thresholds: θ for each node if the problem is a matching, or else None.
        upper: At least the objective at the factor, and so at least the optimum.
        dual: The proof of `lower`.
        rtol: The relative gap that was asked for.
        route: "cvxpy", "interior-point" or "matrix-free".
        solver: The solvers that ran, in order.
        stopped: Why the search ended: "gap met", "time limit", "iteration limit", "interrupted",
            "solver failure" or "no progress".
        notes: Anything else that the user should know, in plain words.
        seconds: The time taken.
    """

    problem: Problem
    factor: Floats
    thresholds: Floats | None
    upper: float
    dual: Dual
    rtol: float
    route: str
    solver: str
    stopped: str
    notes: tuple[str, ...]
    seconds: float

    @property
    def metric(self) -> Floats:
        """M = LᵀL, rounded to floats."""
        return self.factor.T @ self.factor

    @property
    def lower(self) -> float:
        """At most the optimum."""
        return self.dual.value

    @property
    def gap(self) -> float:
        """(upper − lower) / upper, or 0 if both are 0."""
        return (self.upper - self.lower) / self.upper if self.upper else 0.0

    @property
    def certified(self) -> bool:
        """Whether upper − lower ≤ rtol · upper + 1e-12."""
        return gap_is_met(self.lower, self.upper, self.rtol)

    @property
    def message(self) -> str:
        """The outcome in one sentence, with the bounds rounded outward."""
        low = Context(12, ROUND_FLOOR).create_decimal(self.lower)
        high = Context(12, ROUND_CEILING).create_decimal(self.upper)
        bounds = f"the optimum lies between {float(low):.12g} and {float(high):.12g}"
        if self.certified:
            return f"Certified: {bounds}."
        return (
            f"Undecided ({self.stopped}): {bounds}. These bounds hold but are wide: "
            f"their relative gap is {self.gap:.1e}, and {self.rtol:g} was asked for."
        )

    def __repr__(self) -> str:
        how = f"Route: {self.route} ({self.solver}), {self.seconds:.2f} s."
        return "\n".join([self.message, how, *self.notes])

    def _repr_html_(self) -> str:
        rows = {
            "problem": self.problem,
            "relative gap": f"{self.gap:.1e}",
            "route": f"{self.route} ({self.solver})",
            "time": f"{self.seconds:.2f} s",
        }
        return html_table(self.message, rows, self.notes)
