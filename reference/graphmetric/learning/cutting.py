"""One cutting-plane loop for every structure (Tsochantaridis, Joachims, Hofmann and Altun).

Each round finds the worst rival at some Q, which gives an upper bound and a new plane, and then
minimises over the planes so far, which gives a lower bound and the next Q.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, as_number, frozen
from graphmetric.budget import Budget
from graphmetric.data.graph import Graph
from graphmetric.errors import TooLargeError, UndecidedError
from graphmetric.inference.structures import Structure
from graphmetric.learning.judge import checked_budget, tilt
from graphmetric.learning.observation import observe_each
from graphmetric.learning.planes import Planes
from graphmetric.learning.unrelaxed import Example, UnrelaxedProgram
from graphmetric.limits import ATOL, gap_is_met
from graphmetric.solvers.space.whitening import Point
from graphmetric.threads import one_blas_thread

MAX_ROUNDS = 2000
MAX_ENTRIES = 2000
"""Free entries of Q. Each round factorises a few matrices of this size."""

STRIDE = 0.3
"""The model's minimum jumps about, so rivals are sought this far from the best Q towards it."""

FRUITLESS_ROUNDS = 5


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StructuredFit:
    """A metric, and bounds on the unrelaxed optimum that hold whether or not they meet.

    Attributes:
        factor: L, of shape (q, q), in the user's units.
        lower: At most the optimum.
        upper: At least the objective at exactly LᵀL.
        rtol: The relative gap that was asked for.
        stopped: "gap met", "time limit", "iteration limit", "interrupted" or "no progress".
        history: A row (round, lower, upper) for each round.
    """

    factor: Floats
    lower: float
    upper: float
    rtol: float
    stopped: str
    history: Floats

    @property
    def metric(self) -> Floats:
        """Q = LᵀL, rounded to floats."""
        return self.factor.T @ self.factor

    @property
    def certified(self) -> bool:
        """Whether upper − lower ≤ rtol · upper + 1e-12."""
        return gap_is_met(self.lower, self.upper, self.rtol)

    @property
    def message(self) -> str:
        """The outcome in one sentence."""
        verdict = "Certified" if self.certified else f"Undecided ({self.stopped})"
        return (
            f"{verdict}: after {len(self.history)} rounds of cutting planes, "
            f"the optimum lies between {self.lower:.12g} and {self.upper:.12g}."
        )

    def __repr__(self) -> str:
        return self.message


def cutting_planes(
    graph: Graph | Sequence[Graph],
    l2: float = 0.01,
    structure: str | Structure = "b-matching",
    *,
    observed: Any = None,
    diagonal: bool = False,
    rtol: float = 1e-6,
    max_iterations: int = MAX_ROUNDS,
    time_limit: float | None = None,
) -> StructuredFit:
    """Learn the metric under which each network is the shortest of its kind, with exact inference.

    Args:
        graph: A network or a list. It, `l2`, `observed` and `diagonal` are as for
            `max_margin_matching`.
        structure: One of `STRUCTURES`, whose degrees, number of trees or clique sizes are read from
            each network; or a function from costs to the cheapest `Network` of your own kind.
        rtol: The relative gap to reach.
        max_iterations: A limit on the rounds.
        time_limit: A limit in seconds.
    """
    budget = checked_budget(time_limit, max_iterations)
    examples = [Example.of(known, structure) for known in observe_each(graph, observed)]
    return minimise(UnrelaxedProgram(examples, l2, diagonal), rtol, budget)


def minimise(
    program: UnrelaxedProgram, rtol: float, budget: Budget, start: Floats | None = None
) -> StructuredFit:
    """Run the loop, from the factor `start` if there is one."""
    search = _Search(program, as_number(rtol, "rtol", high=1))
    with one_blas_thread():
        try:
            search.run(budget, start)
        except KeyboardInterrupt:
            budget.stopped = "interrupted"
        except UndecidedError:  # inference found no network in the time that was left
            budget.stopped = "time limit"
        finally:
            budget.close()
    return StructuredFit(
        factor=frozen(search.factor),
        lower=search.lower,
        upper=search.upper,
        rtol=search.rtol,
        stopped="gap met" if search.is_met else budget.stopped or "no progress",
        history=frozen(np.array(search.history).reshape(-1, 3)),
    )


class _Search:
    """The best metric so far, whitened and as a factor, and the best bounds."""

    def __init__(self, program: UnrelaxedProgram, rtol: float) -> None:
        self.program, self.space, self.rtol = program, program.space, rtol
        if self.space.n_entries > MAX_ENTRIES:
            raise TooLargeError(
                f"the metric has {self.space.n_entries:,} free entries, past the limit of "
                f"{MAX_ENTRIES:,} for cutting planes: use fewer columns, or a diagonal metric"
            )
        self.planes = Planes(self.space)
        self.best = self.space.start().metric
        self.factor = self._factor(self.best)
        self.lower, self.upper = 0.0, math.inf
        self.history: list[tuple[int, float, float]] = []

    @property
    def is_met(self) -> bool:
        return gap_is_met(self.lower, self.upper, self.rtol)

    def run(self, budget: Budget, start: Floats | None) -> None:
        space, planes = self.space, self.planes
        if start is not None and space.rank:
            self.factor, root = start, start @ space.inverse.T
            self.best = root.T @ root
        query, factor, target, fruitless = self.best, self.factor, self.best, 0
        for count in budget.iterations(MAX_ROUNDS):
            _, upper, rival = self.program.evaluate(factor, budget)
            if upper < self.upper:
                self.best, self.factor, self.upper = query, factor, upper
            allowance = self.rtol * self.upper + ATOL
            planes.add(rival)
            heights = planes.heights(target)
            # A plane that leaves the model's minimum standing taught nothing: ask there next.
            useful = heights[-1] > heights[:-1].max() + 0.01 * allowance
            fruitless = 0 if useful else fruitless + 1

            tolerance = 0.01 * allowance / 10**fruitless
            # Where Q can grow for free the tilt does harm, so a stalled search tries both ways.
            slope = tilt(self.best, allowance) * (fruitless % 2 == 0)
            target, mixture = planes.minimise(self.best, slope, tolerance)
            self.lower = max(self.lower, planes.lower_bound(target, mixture))
            self.history.append((count + 1, self.lower, self.upper))
            budget.status = f"cutting planes, between {self.lower:.6g} and {self.upper:.6g}"
            if self.is_met or fruitless > FRUITLESS_ROUNDS:
                return
            query = self.best + STRIDE * (target - self.best) if useful else target
            factor = self._factor(query)

    def _factor(self, metric: Floats) -> Floats:
        return self.space.factor(Point(metric, np.zeros(1)))
