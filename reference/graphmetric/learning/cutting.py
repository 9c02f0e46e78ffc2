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
from graphmetric.errors import Interrupted, UndecidedError
from graphmetric.formulations.whitening import TINY_OPTIMUM
from graphmetric.inference.structures import Structure
from graphmetric.learning.unrelaxed import UnrelaxedProgram
from graphmetric.limits import gap_is_met
from graphmetric.results import Fit
from graphmetric.solvers.planes import Planes
from graphmetric.threads import one_blas_thread

MAX_ROUNDS = 2000
"""A few hundred rounds reach 1e-6 with tens of columns."""

DAMPING = 0.3
"""The model's minimum jumps about, so rivals are sought this far from the best Q towards it."""

NEGLIGIBLE_SHARE = 0.01
"""Of the gap that is sought. The model is solved to this, and a useful plane adds more."""

MAX_STALLED_ROUNDS = 5
"""Each round that finds no useful plane solves the model ten times as exactly, up to rounding."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StructuredFit(Fit):
    """A metric, and bounds on the unrelaxed optimum. Its `history` has a row for each round."""

    def __repr__(self) -> str:
        return f"{self.message}\nCutting planes, {self.iterations} rounds."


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

    Each round adds the worst rival as a plane, and minimises over the planes so far. The bounds
    allow for rounding, and hold when inference runs out of time. Rounds grow with the columns, and
    are quick for trees, forests and b-matchings. Keep the other structures to a few dozen nodes, or
    set `time_limit`. The metric may have at most 2,000 free entries. A column in very large units
    in which no edge has any length can leave the bounds apart; rescaling it cures that.

    Args:
        graph: A network or a list. It, `l2`, `observed` and `diagonal` are as for
            `max_margin_matching`.
        structure: One of `STRUCTURES`, whose degrees, number of trees or clique sizes are read from
            each network; or a function from costs to the cheapest `Network` of your own kind.
        rtol: The relative gap to reach.
        max_iterations: A limit on the rounds.
        time_limit: A limit in seconds.
    """
    budget = Budget(time_limit, max_iterations)
    return minimise(UnrelaxedProgram.of(graph, l2, structure, observed, diagonal), rtol, budget)


def minimise(
    program: UnrelaxedProgram, rtol: float, budget: Budget, start: Floats | None = None
) -> StructuredFit:
    """Run the loop, from the factor `start` if there is one."""
    loop = _CuttingLoop(program, as_number(rtol, "rtol", high=1), start)
    with one_blas_thread(), np.errstate(all="ignore"), budget.running():
        try:
            loop.run(budget)
        except UndecidedError:  # inference found no network in the time that was left
            budget.stopped = "time limit"
    fit = StructuredFit(
        factor=frozen(loop.factor),
        has_metric=program.survives_rounding(loop.factor, loop.upper, loop.rtol),
        lower=float(loop.lower),
        upper=loop.upper,
        rtol=loop.rtol,
        atol=loop.atol,
        stopped=budget.why_stopped(loop.is_met),
        history=frozen(np.array(loop.history).reshape(-1, 3)),
    )
    if budget.stopped == "interrupted":
        raise Interrupted(fit)
    return fit


class _CuttingLoop:
    """The best metric so far, whitened and as a factor, and the best bounds."""

    def __init__(self, program: UnrelaxedProgram, rtol: float, start: Floats | None) -> None:
        self.program, self.planes, self.rtol = program, Planes(program.relaxed), rtol
        self.best = self.planes.whitened(start)
        self.factor = self.planes.factor(self.best) if start is None else start
        self.lower, self.upper, self.atol = 0.0, math.inf, 0.0
        self.history: list[tuple[int, float, float]] = []

    @property
    def is_met(self) -> bool:
        return gap_is_met(self.lower, self.upper, self.rtol, self.atol)

    def run(self, budget: Budget) -> None:
        planes, relaxed, scale = self.planes, self.program.relaxed, 1.0
        query, factor, target, stalled = self.best, self.factor, self.best, 0
        for count in budget.iterations(MAX_ROUNDS):
            _, upper, rival = self.program.evaluate(factor, budget)
            if upper < (before := self.upper):
                self.best, self.factor, self.upper = query, factor, upper
                self.atol = relaxed.forgiven_loss(upper, self.program.penalty(factor).high)
            allowance = self.rtol * self.upper
            negligible = NEGLIGIBLE_SHARE * allowance
            planes.add(rival.flips, rival.loss)
            heights = planes.heights(target)
            # A plane that leaves the model's minimum standing taught nothing: ask there next.
            useful = heights[-1] > heights[:-1].max() + negligible
            stalled = 0 if useful or upper < before / 2 else stalled + 1

            # Where Q can grow for free a floor does harm, so a stalled search tries both ways.
            room = 2 * allowance * (stalled % 2 == 0)
            target, mixture = planes.minimise(self.best, negligible / 10**stalled, room)
            self.lower = max(self.lower, planes.lower_bound(target, mixture))
            self.history.append((count + 1, self.lower, self.upper))
            budget.status = f"cutting planes, between {self.lower:.6g} and {self.upper:.6g}"
            if self.is_met or stalled > MAX_STALLED_ROUNDS:
                return
            if self.upper < TINY_OPTIMUM * scale:
                # A separable network costs only its penalty, which calls for other coordinates.
                scale, planes = self.upper, planes.rescaled(self.upper)
                self.best = target = planes.whitened(self.factor)
                stalled = 0
            query = self.best + DAMPING * (target - self.best) if useful else target
            if planes.heights(0 * query).max() == 0:  # no rival so far costs anything at Q = 0
                query = 0 * query
            factor = planes.factor(query)
