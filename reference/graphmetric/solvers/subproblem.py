"""The program on some of its rows, as it is handed to a solver."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from graphmetric.arrays import Floats
from graphmetric.formulations.rows import ListedRows
from graphmetric.formulations.whitened import Point
from graphmetric.solvers.interior_point import HingeProgram, InteriorPoint
from graphmetric.solvers.search import Search
from graphmetric.solvers.sums import Sums, eigenvalue_floor

ROUGH = 0.1
"""A margin that is traded against the size of M is needed only to within this share."""

EXHAUSTED = 1e-4
"""If the bounds do not meet at this share of the allowed gap, more steps will not help."""


@dataclass(frozen=True)
class Subproblem:
    """Minimise Σ w_k ℓ(r_k) over these rows, plus the penalty and a linear term.

    Attributes:
        linear: The sums of the other rows that cost anything, which make the linear term.
        start: A point near the answer.
        spread: About how far the residuals there are from those at the answer.
        estimate: The optimum's rough size.
        seeks_margin: Whether the margin is a variable γ, and the objective has −γ as well.
            The hinges are then never squared.
        ridge: With that, the weight of ½ ‖M′‖²_F. Only the interior-point method takes one.
    """

    rows: ListedRows
    weights: Floats
    linear: Sums
    start: Point
    spread: float
    estimate: float
    seeks_margin: bool = False
    ridge: float = 0.0


class Answer(NamedTuple):
    """A solver's claim: a point, α/w for the subproblem's rows, and whether it ran to its end."""

    point: Point
    fractions: Floats
    converged: bool = True


Solver = Callable[[Search, Subproblem, Callable[[Answer], object]], Iterator[Answer]]
"""Yields ever better answers for as long as it is asked. The third argument takes its latest one,
to be judged only if time runs out."""


def by_interior_point(
    search: Search, part: Subproblem, keep: Callable[[Answer], object]
) -> Iterator[Answer]:
    """Solve a subproblem by our own interior-point method."""
    search.ran("interior point")
    space, variables = search.space, search.variables
    inside = part.start.metric + np.eye(space.width) * min(part.spread, 0.1) / space.width
    start = variables.pack(Point(inside, part.start.thresholds))
    slope, constant = variables.slope(part.linear), part.linear.constant(space)
    if part.seeks_margin:
        rows = variables.rows(part.rows, csr_array(np.ones((len(part.rows), 1))))
        offsets = -part.rows.terms.pairs.signs
        start, slope = np.append(start, 0.0), np.append(slope, -1.0)
    else:
        rows, offsets = variables.rows(part.rows), variables.offsets(part.rows)
    penalty = space.penalty + np.sqrt(part.ridge)
    squared = search.problem.is_squared and not part.seeks_margin
    program = HingeProgram(rows, offsets, part.weights, slope, penalty, squared)
    method = InteriorPoint(program, start, part.spread, search.budget)
    for _ in method.steps():
        answer = Answer(variables.unpack(method.x), method.fractions)
        objective = method.objective + constant
        keep(answer)
        search.budget.status = f"objective {objective:.6g}, gap {method.gap:.1e}"
        allowance = search.allowance(abs(objective))
        is_due = method.gap <= allowance or 0 <= objective <= search.allowance(0)
        if is_due:
            yield answer
        # Elsewhere M may be able to grow for nearly nothing, and a floor is the last resort.
        is_held = search.problem.has_fixed_threshold and not search.problem.has_penalty
        if (is_due or is_held) and not part.seeks_margin:
            method.eigenvalue_floor = eigenvalue_floor(allowance, method.metric)
        if part.ridge and method.gap <= ROUGH * abs(method.x[-1]):
            yield answer
        if method.gap <= EXHAUSTED * allowance:
            return
    yield Answer(variables.unpack(method.x), method.fractions, converged=False)
