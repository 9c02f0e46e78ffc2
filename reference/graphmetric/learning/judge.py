"""What the first-order methods share: their coordinates, and the bounds that judge them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, as_count, as_number, frozen
from graphmetric.budget import Budget
from graphmetric.errors import InputError, TooLargeError
from graphmetric.formulations.matching import MatchingProblem
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.problem import Problem
from graphmetric.solvers.bounds.record import Record
from graphmetric.solvers.solution import Solution
from graphmetric.solvers.space.sums import Sums
from graphmetric.solvers.space.whitening import Point, whiten

MAX_PAIR_ENTRIES = 100_000_000
"""Pairs times columns: these methods keep every pair's difference."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Run(Solution):
    """A `Solution` with the way there.

    Attributes:
        history: A row (iteration, lower, upper) for each time that the bounds were computed.
    """

    history: Floats

    @property
    def iterations(self) -> int:
        return int(self.history[-1, 0]) if len(self.history) else 0


class Judge:
    """Keeps the best iterate of a method, with bounds that trust nothing of that method.

    Attributes:
        space: The whitened problem.
        pairs: The pairs to work on: all but those that whitening settles at no cost.
    """

    def __init__(
        self, problem: Problem, rtol: float, max_iterations: int, time_limit: float | None
    ) -> None:
        if not isinstance(problem, MatchingProblem):
            raise InputError(f"this method needs max_margin_matching(graph); got {problem!r:.60}")
        if problem.n_pairs * problem.n_features > MAX_PAIR_ENTRIES:
            raise TooLargeError(
                f"{problem.n_pairs:,} pairs of {problem.n_features} columns are past this method's "
                f"limit of {MAX_PAIR_ENTRIES:,} numbers: use solve()"
            )
        self.budget = checked_budget(time_limit, max_iterations)
        self.space = whiten(problem)
        self.record = Record(self.space, as_number(rtol, "rtol", high=1))
        self.history: list[tuple[int, float, float]] = []
        self.pairs = problem.pairs.listed()
        if self.space.groups is not None:
            ends = self.space.groups.labels[self.pairs.nodes]
            self.pairs = self.pairs[ends[:, 0] == ends[:, 1]]

    @property
    def reduced_problem(self) -> Problem:
        return replace(self.space.problem, pairs=self.pairs)

    def is_last(self, iteration: int) -> bool:
        """Whether a limit ends the run after this iteration, counted from 0."""
        return iteration + 1 == self.budget.max_iterations or self.budget.is_spent()

    @property
    def tilt(self) -> Floats:
        return tilt(self.record.point.metric, self.record.allowance(self.record.upper))

    def is_satisfied(self, iteration: int, point: Point, pairs: ListedPairs, flips: Floats) -> bool:
        """Take a metric for the upper bound and a rival for the lower. Say whether they meet."""
        record = self.record
        record.offer_point(point)
        pairs, flips = pairs[flips > 0], flips[flips > 0]
        record.offer_multipliers(point, lambda: [(pairs, flips)], Sums.of(self.space, pairs, flips))
        self.history.append((iteration, record.dual.value, record.upper))
        return record.is_met

    def verdict(self, method: str) -> Run:
        record = self.record
        record.settle()
        self.budget.close()
        return Run(
            problem=self.space.problem,
            factor=frozen(record.factor),
            thresholds=frozen(np.array(record.point.thresholds)),
            upper=float(record.upper),
            dual=record.dual,
            rtol=record.rtol,
            route="first-order",
            solver=method,
            stopped="gap met" if record.is_met else self.budget.stopped or "no progress",
            notes=(),
            seconds=self.budget.elapsed,
            history=frozen(np.array(self.history).reshape(-1, 3)),
        )


def checked_budget(time_limit: float | None, max_iterations: int) -> Budget:
    seconds = None if time_limit is None else as_number(time_limit, "time_limit")
    return Budget(seconds, as_count(max_iterations, "max_iterations"), progress=None)


def time_left(budget: Budget) -> dict[str, Any]:
    """The argument that passes a caller's time limit on to inference, if there is one."""
    return {} if budget.time_limit == np.inf else {"time_limit": max(budget.seconds_left, 0.0)}


def tilt(metric: Floats, allowance: float) -> Floats:
    """A matrix to take off the gradient in Q, at the cost of a fifth of the allowed gap.

    The lower bound divides the multipliers' errors by l2, which large units make tiny. The
    multipliers of the tilted program have room for those errors.
    """
    return np.eye(len(metric)) * 0.2 * allowance / max(np.trace(metric), 1.0)
