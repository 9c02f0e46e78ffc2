"""Running a solver on one problem, and judging what comes back."""

import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from graphmetric.battery.executable import CannotStartError, Executable
from graphmetric.battery.rules import Rule
from graphmetric.battery.task import Solver, SolverFailure, Task
from graphmetric.errors import InputError
from graphmetric.formulations.problem import Problem
from graphmetric.limits import ATOL
from graphmetric.oracle.check import check
from graphmetric.oracle.tolerance import ZERO_OPTIMUM_SHARE, Tolerance

ANSWER_KEYS = ({"metric"}, {"factor"}, {"metric", "objective"}, {"factor", "objective"})

INEXACT_PSD_TOL = 1e-4
"""A matrix that was projected in single precision can be this far from semidefinite."""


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
        excess: (objective − lower) / lower, which is the rtol that the answer needs. If the
            optimum is 0, the divisor is the loss that rtol then refers to: 0.01, for plain weights.
        atol: The absolute tolerance that was applied. The relative one is `rule.rtol`.
        output: The end of what an executable printed.
        error: What a Python solver raised.
        kinds: Those of the problem.
        seed: That of the task.
        worse: Whether the solver has got worse here than its baseline, or None if there is none.
            The outcome is then that of the median seed, or of the first without a usable answer.
        p_value: Of this problem alone, if it has got worse.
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
    excess: float | None = None
    atol: float | None = None
    output: str = ""
    error: BaseException | None = None
    kinds: tuple[str, ...] = ()
    seed: int = 0
    worse: bool | None = None
    p_value: float | None = None

    @property
    def is_broken(self) -> bool:
        """Whether the answer is infeasible or has no objective, so that its gap means nothing."""
        return self.status == "infeasible" or self.excess is None

    @property
    def accepted(self) -> bool:
        """Whether the answer meets the rule or the baseline, whatever was expected."""
        if self.worse is not None:
            return not (self.worse or self.is_broken)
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
        seed = f", seed {self.seed}" if self.seed and self.is_broken else ""
        return f"{self.name}{seed}: {self.message}{'' if self.accepted else printed.rstrip()}"


def attempt(
    solver: Solver,
    name: str,
    problem: Problem,
    bounds: tuple[float, float],
    rule: Rule,
    hints: bool = True,
    seed: int = 0,
    inexact: bool = False,
) -> Outcome:
    """Run the solver and judge it. Only an interruption or a command that cannot start escapes.

    An `inexact` answer may be as infeasible as single precision makes it, and its claim is ignored.
    """
    if not callable(solver):
        raise InputError(f"the solver must be a function or an Executable; got {solver!r:.60}")
    task, (lower, upper) = Task.of(problem, name, seed), bounds
    facts: dict[str, Any] = {
        "name": name,
        "rule": rule,
        "lower": lower,
        "upper": upper,
        "seed": seed,
    }
    atol = rule.atol
    if atol is None and upper == 0 and problem.l2:
        # Only M = 0 is optimal, which no iterative solver reaches, so the penalty needs room too.
        atol = Tolerance.at(0.0, problem, rule.rtol, None).atol
    try:
        answer = _as_keywords(_timed(solver, task, facts))
        if inexact:
            answer = {**answer, "objective": None, "psd_tol": max(rule.rtol, INEXACT_PSD_TOL)}
        verdict = check(problem, rtol=rule.rtol, atol=atol, bounds=bounds, hints=hints, **answer)
    except CannotStartError:
        raise
    except (SolverFailure, InputError) as failure:
        status = getattr(failure, "status", "unreadable")
        message = f"{status.capitalize()}: {failure}.{_reminder(task)}"
        return Outcome(status=status, message=message, **facts)
    gap = verdict.gap if lower else verdict.objective
    if verdict.objective is not None:
        unit = lower or ZERO_OPTIMUM_SHARE * problem.negligible_loss / ATOL
        most = rule.rtol if verdict else sys.float_info.max  # it may have passed by atol
        facts["excess"] = min(max(verdict.objective - lower, 0.0) / unit, most)
    return Outcome(
        status=verdict.status,
        message=verdict.message + ("" if verdict else _reminder(task)),
        objective=verdict.objective,
        gap=gap,
        atol=verdict.atol,
        **facts,
    )


def _reminder(task: Task) -> str:
    """A solver that was written for the plain hinge on pairs solves another program here."""
    if not task.variants:
        return ""
    return f" This is a wider problem, so a solver must read the task's {', '.join(task.variants)}."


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
