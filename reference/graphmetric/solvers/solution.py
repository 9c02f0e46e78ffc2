"""What `solve` returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from graphmetric.arrays import Floats
from graphmetric.display import html_table
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.problem import Problem
from graphmetric.limits import gap_is_met
from graphmetric.results import Fit

TRIVIAL_RTOL = 1e-6
"""On noisy graphs M = 0 is often within 1e-2 of an optimum that is well worth having."""

NOTHING_LEARNED = "M = 0 is optimal: this program finds nothing in the features."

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
class Solution(Fit):
    """A metric, and bounds on the optimum that hold whether or not they meet.

    Attributes:
        problem: What was solved.
        thresholds: θ for each node if the problem is a matching, or else None.
        dual: The proof of `lower`.
        route: "cvxpy", "interior-point", "matrix-free" or "first-order".
        solver: The solvers that ran, in order.
        notes: Anything else that the user should know, in plain words.
        seconds: The time taken.
    """

    problem: Problem
    thresholds: Floats | None
    dual: Dual
    route: str
    solver: str
    notes: tuple[str, ...]
    seconds: float

    @property
    def is_trivial(self) -> bool:
        """Whether M = 0 is optimal to at least six digits, so that there is nothing to learn."""
        is_tight = gap_is_met(self.lower, self.upper, min(self.rtol, TRIVIAL_RTOL), self.atol)
        return is_tight and not self.factor.any()

    def __repr__(self) -> str:
        how = f"Route: {self.route} ({self.solver}), {self.seconds:.2f} s."
        return "\n".join([*[NOTHING_LEARNED] * self.is_trivial, self.message, how, *self.notes])

    def _repr_html_(self) -> str:
        rows = {
            "problem": self.problem,
            "relative gap": f"{self.gap:.1e}",
            "route": f"{self.route} ({self.solver})",
            "time": f"{self.seconds:.2f} s",
        }
        return html_table(self.message, rows, [NOTHING_LEARNED] * self.is_trivial + [*self.notes])
