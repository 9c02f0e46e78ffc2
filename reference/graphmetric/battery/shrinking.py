"""Shrinking a problem that a solver fails on to a few nodes on which it still fails."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from graphmetric.arrays import Ints, as_number
from graphmetric.battery.outcome import Outcome, attempt
from graphmetric.battery.plain_files import write_problem
from graphmetric.battery.rules import Rule, Rules
from graphmetric.battery.selection import Case
from graphmetric.battery.subproblems import on_columns, on_nodes, rounded
from graphmetric.battery.task import Solver, Task
from graphmetric.errors import InputError
from graphmetric.formulations.problem import Problem, require_problem
from graphmetric.oracle.certificate import write_certificate
from graphmetric.solvers.solution import Solution
from graphmetric.solvers.solve import solve

SECONDS = 60.0
"""As long as someone will wait for a failing test to explain itself."""

SHOWN_NODES = 12
"""The data of a larger problem would fill the screen."""


class NoFailureError(InputError):
    """The solver passes the problem that was to be shrunk."""


@dataclass(frozen=True, repr=False)
class Shrunk:
    """A small problem, its solution, and how the solver fails on it.

    Attributes:
        finished: False if time ran out while more might have been removed.
    """

    solution: Solution
    outcome: Outcome
    finished: bool

    @property
    def problem(self) -> Problem:
        return self.solution.problem

    @property
    def task(self) -> Task:
        """What to give the solver, to see it fail again."""
        return Task.of(self.problem, self.outcome.name, self.outcome.seed)

    def write(self, folder: str | os.PathLike[str]) -> Path:
        """Write the problem file, whose path is returned, and a certificate beside it."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        path = Path(folder, f"{self.outcome.name}-shrunk.txt")
        write_problem(self.task, path)
        write_certificate(self.solution, path.with_suffix(".gmc"))
        return path

    def __repr__(self) -> str:
        lines = [f"Shrunk{'' if self.finished else ', until time ran out,'} to {self.problem!r}"]
        if self.problem.n_nodes <= SHOWN_NODES:
            lines += _assignments(self.task)
            lines.append(
                f"an optimal M = {self.solution.metric.tolist()}"
                if self.solution.has_metric
                else f"an optimal factor L = {self.solution.factor.tolist()}"
            )
        return "\n".join([*lines, self.outcome.message])


def _assignments(task: Task) -> list[str]:
    """The task's data, and each of its variants, as lines of Python."""
    values: dict[str, Any] = {"features": task.features}
    if len(task.pairs):
        values |= {"pairs": task.pairs, "signs": task.signs.astype(int)}
    values |= {name: getattr(task, name) for name in task.variants}
    if len(task.pulled):
        values["pulled"] = task.pulled
    values["weights"] = task.weights
    return [f"{name} = {np.asarray(value).tolist()!r}" for name, value in values.items()]


def shrink(
    solver: Solver,
    problem: Case | Problem,
    rules: Rules | None = None,
    *,
    seconds: float = SECONDS,
    seed: int = 0,
) -> Shrunk:
    """Remove nodes and columns, and round features, as long as the solver fails with one status.

    Each smaller problem is solved for its bounds, so its failure is as well proved as the first.

    A smaller problem is weighted as its formulation would weight it, and skipped if its builder
    would refuse it. LMNN's nearest targets are found anew, with a lower k if need be, but targets
    that you chose are kept. The search ends when no single node or column can go.

    Args:
        solver: A function from a `Task` to M, or an `Executable`.
        problem: One of the battery's, or your own.
        rules: The tolerances.
        seconds: After this long, 60 by default, no further problem is tried.
        seed: That of every task.

    Raises:
        InputError: If the solver does not fail on the problem.
    """
    name, start = (problem.name, problem.problem) if isinstance(problem, Case) else ("own", problem)
    require_problem(start, "shrink")
    rule = (rules or Rules()).of(name, problem.kinds if isinstance(problem, Case) else ())
    search = _Shrinker(solver, name, start, rule, as_number(seconds, "seconds"), seed)
    size = None
    while size != (size := search.problem.features.shape):
        search.remove(on_nodes, axis=0)
        search.remove(on_columns, axis=1)
    for digits in (1, 2):
        if search.keeps(rounded, digits):
            break
    # The search skips the hints, which cost more than the verdict. A flaky solver may pass now.
    last = search.judge(search.solution, hints=True)
    outcome = last if last.status == search.outcome.status else search.outcome
    return Shrunk(search.solution, outcome, search.finished)


class _Shrinker:
    """The smallest failure found so far."""

    def __init__(
        self, solver: Solver, name: str, problem: Problem, rule: Rule, seconds: float, seed: int
    ) -> None:
        self.solver, self.name, self.rule, self.seed = solver, name, rule, seed
        self.deadline, self.finished = time.monotonic() + seconds, True
        self.solution = solve(problem, progress=False)
        self.outcome = self.judge(self.solution)
        if self.outcome.accepted:
            raise NoFailureError(f"nothing to shrink: the solver passes the problem ({name})")

    @property
    def problem(self) -> Problem:
        return self.solution.problem

    def judge(self, solution: Solution, hints: bool = False) -> Outcome:
        bounds = solution.lower, solution.upper
        return attempt(
            self.solver, self.name, solution.problem, bounds, self.rule, hints, self.seed
        )

    def keeps(self, change: Callable[[Problem, Any], Problem], argument: Any) -> bool:
        """Move to the changed problem if there is one, and the solver fails on it alike."""
        self.finished = self.finished and time.monotonic() < self.deadline
        if not self.finished:
            return False
        try:
            problem = change(self.problem, argument)
        except InputError:
            return False
        solution = solve(problem, progress=False)
        # With wide bounds, "undecided" would be our failure and not the solver's.
        if (
            not solution.certified
            or (outcome := self.judge(solution)).status != self.outcome.status
        ):
            return False
        self.solution, self.outcome = solution, outcome
        return True

    def remove(self, restrict: Callable[[Problem, Ints], Problem], axis: int) -> None:
        """Try without each run of nodes or columns, halving the runs' length down to one."""
        length = self.problem.features.shape[axis]
        while length > 1:
            length, first = (length + 1) // 2, 0
            while self.finished and first < (size := self.problem.features.shape[axis]):
                rest = np.delete(np.arange(size), slice(first, first + length))
                if not self.keeps(restrict, rest):
                    first += length
