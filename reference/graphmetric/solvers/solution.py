"""What `solve` returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from graphmetric.arrays import Floats
from graphmetric.data.pairs import check_listable
from graphmetric.display import html_table
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.rows import ListedRows
from graphmetric.limits import gap_is_met
from graphmetric.results import Fit

TRIVIAL_RTOL = 1e-6
"""On noisy graphs M = 0 is often within 1e-2 of an optimum that is well worth having."""

NOTHING_LEARNED = "M = 0 is optimal: this program finds nothing in the features."

Multipliers = Callable[[], Iterable[tuple[ListedRows, Floats]]]
"""Yields blocks of rows with their α/w, where w is `problem.weights(block)`.

A row occurs at most once, and the rest have 0. There can be nearly as many as there are rows, so
they are computed on request and not stored.
"""


@dataclass(frozen=True, eq=False)
class Dual:
    """A proof that the optimum is at least `value`.

    With G = C + Σ α_k ∂r_k/∂M on the kept columns (its diagonal, if M is diagonal), it holds in
    exact arithmetic that G + KᵀK ⪰ 0, and that

        value ≤ Σ α_k c_k − ‖KᵀK‖²_F / (2 l2),   less Σ α_k²/(4 w_k) for the squared hinge.

    c_k is the residual at M = 0. For a matching it is 1, and Σ s_k α_k is exactly 0 over the pairs
    at each node. A learned threshold is put at −margin, and Σ s_k α_k is at most 0.

    Attributes:
        lift: K, of shape (r, q): no rows when l2 = 0, and one entry in a row if M is diagonal.
    """

    value: float
    multipliers: Multipliers
    lift: Floats

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Process pools copy a solution, and can take the multipliers only as a list."""
        return Dual, (self.value, partial(iter, list(self.multipliers())), self.lift)


def zero_bound(problem: Problem) -> Dual:
    """The bound that always holds."""
    return Dual(0.0, lambda: (), np.empty((0, problem.n_features)))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution(Fit):
    """A metric, and bounds on the optimum that hold whether or not they meet.

    The bounds are `lower` and `upper`, and `upper` is proved for exactly LᵀL, where L is `factor`.
    `stopped` is "gap met", "time limit", "iteration limit", "interrupted", "solver failure" or "no
    progress". `history` has a row (iteration, lower, upper) for each step of a method that keeps
    one.

    Attributes:
        problem: What was solved.
        thresholds: θ for each node if the problem is a matching, or else None.
        threshold: ERM predicts an edge where D is at most this: 1, or what was learned. None for
            a matching and for triplets.
        dual: The proof of `lower`.
        route: "cvxpy", "interior-point", "matrix-free" or "first-order".
        solver: The solvers that ran, in order.
        notes: Anything else that the user should know, in plain words.
        seconds: The time taken.
    """

    problem: Problem
    thresholds: Floats | None
    threshold: float | None = None
    dual: Dual
    route: str
    solver: str
    notes: tuple[str, ...]
    seconds: float

    @property
    def multipliers(self) -> Floats:
        """The α_k behind `lower`, one for each row of `problem.rows.listed().nodes`."""
        check_listable(self.problem.n_rows, "multipliers")
        alphas = np.zeros(self.problem.n_rows)
        for rows, fractions in self.dual.multipliers():
            alphas[self.problem.rows.places_of(rows)] = self.problem.weights(rows) * fractions
        return alphas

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
