"""Running a solver on one problem, and judging what comes back."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from graphmetric.battery.executable import CannotStartError, Executable
from graphmetric.battery.rules import Rule
from graphmetric.battery.task import Solver, SolverFailure, Task
from graphmetric.errors import InputError
from graphmetric.formulations.problem import Problem
from graphmetric.oracle.check import check
from graphmetric.oracle.tolerance import Tolerance

ANSWER_KEYS = ({"metric"}, {"factor"}, {"metric", "objective"}, {"factor", "objective"})


@dataclass(frozen=True, repr=False, kw_only=True)
class Outcome:
    """How a solver did on one problem.

    Attributes:
        status: A verdict ("optimal", "suboptimal", "infeasible", "undecided"), or why there is
            none ("crashed", "timeout", "unreadable").
        message: The status in words, with the tolerance that decided it.
        seconds: The solver's own time.
        objective: The answer's objective, if it has one.
        gap: (objective − lower) / objective, or objective − lower if the optimum is 0.
        atol: The absolute tolerance that was applied. The relative one is `rule.rtol`.
        output: The end of what an executable printed.
        error: What a Python solver raised.
    """

    name: str
    rule: Rule
    lower: float
    upper: float
    status: str
    message: str
    seconds: float
    objective: float | None = None
    gap: float | None = None
    atol: float | None = None
    output: str = ""
    error: BaseException | None = None

    @property
    def accepted(self) -> bool:
        """Whether the answer meets the rule, whatever was expected."""
        return self.status == "optimal" or (
            self.status == "undecided" and self.rule.allow_undecided
        )

    @property
    def result(self) -> str:
        """One of "passed", "failed", "xfailed" (as expected) and "xpassed" (unexpectedly)."""
        word = "passed" if self.accepted else "failed"
        return word if self.rule.expected_failure is None else f"x{word}"

    def __repr__(self) -> str:
        printed = f"\nThe end of its output:\n{self.output}" if self.output.strip() else ""
        return f"{self.name}: {self.message}{'' if self.accepted else printed.rstrip()}"


def attempt(
    solver: Solver,
    name: str,
    problem: Problem,
    bounds: tuple[float, float],
    rule: Rule,
    hints: bool = True,
) -> Outcome:
    """Run the solver and judge it. Only an interruption or a command that cannot start escapes."""
    if not callable(solver):
        raise InputError(f"the solver must be a function or an Executable; got {solver!r:.60}")
    task, (lower, upper) = Task.of(problem, name), bounds
    facts: dict[str, Any] = {"name": name, "rule": rule, "lower": lower, "upper": upper}
    atol = rule.atol
    if atol is None and upper == 0 and problem.l2:
        # Only M = 0 is optimal, which no iterative solver reaches, so the penalty needs room too.
        atol = Tolerance.at(0.0, problem, rule.rtol, None).atol
    try:
        answer = _as_keywords(_timed(solver, task, facts))
        verdict = check(problem, rtol=rule.rtol, atol=atol, bounds=bounds, hints=hints, **answer)
    except CannotStartError:
        raise
    except (SolverFailure, InputError) as failure:
        status = getattr(failure, "status", "unreadable")
        return Outcome(status=status, message=f"{status.capitalize()}: {failure}.", **facts)
    gap = verdict.gap if lower else verdict.objective
    return Outcome(
        status=verdict.status,
        message=verdict.message,
        objective=verdict.objective,
        gap=gap,
        atol=verdict.atol,
        **facts,
    )


def _timed(solver: Solver, task: Task, facts: dict[str, Any]) -> Any:
    """The solver's answer. Its time, output and error go into `facts`, even if it fails."""
    start = time.perf_counter()
    try:
        return solver(task)
    except (SolverFailure, CannotStartError):
        raise
    except (Exception, SystemExit) as error:
        facts["error"] = error
        reason = f"it raised {type(error).__name__}: {error}".rstrip(".: ")
        raise SolverFailure("crashed", reason) from error
    finally:
        facts["seconds"] = time.perf_counter() - start
        if isinstance(solver, Executable):
            facts.update(seconds=solver.seconds, output=solver.output)


def _as_keywords(answer: Any) -> Mapping[str, Any]:
    if answer is None:
        raise InputError("the solver returned None")
    if not isinstance(answer, Mapping):
        return {"metric": answer}
    if set(answer) not in ANSWER_KEYS:
        raise InputError(
            f"a dict must hold 'metric' or 'factor', and may hold 'objective'; got {list(answer)}"
        )
    return answer
