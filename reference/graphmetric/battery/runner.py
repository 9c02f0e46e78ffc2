"""Running a solver over the battery."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from graphmetric.battery import selection
from graphmetric.battery.outcome import Outcome, attempt
from graphmetric.battery.rules import Rules
from graphmetric.battery.selection import Case
from graphmetric.battery.task import Solver
from graphmetric.errors import InputError

RESULTS = {
    "passed": "passed",
    "failed": "failed",
    "xfailed": "failed as expected",
    "xpassed": "passed unexpectedly",
}


@dataclass(frozen=True, repr=False)
class Report:
    """The outcomes of a run. It is true if no problem failed, other than those expected to."""

    outcomes: tuple[Outcome, ...]

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.result == "failed"]

    @property
    def counts(self) -> dict[str, int]:
        """How many outcomes have each result."""
        found = Counter(outcome.result for outcome in self.outcomes)
        return {result: found[result] for result in RESULTS}

    @property
    def summary(self) -> str:
        parts = (f"{count} {RESULTS[result]}" for result, count in self.counts.items() if count)
        return ", ".join(parts) + "."

    def __bool__(self) -> bool:
        return not self.failures

    def __repr__(self) -> str:
        rtols = sorted({outcome.rule.rtol for outcome in self.outcomes})
        judged = f"Judged at rtol {', '.join(f'{rtol:g}' for rtol in rtols)}."
        return "\n".join([*map(repr, self.failures), judged, self.summary])


def run(
    solver: Solver,
    cases: Iterable[Case] | None = None,
    rules: Rules | None = None,
    *,
    on_outcome: Callable[[Outcome], object] | None = None,
) -> Report:
    """Run a solver on each problem, and judge its answers against the proved bounds.

    Args:
        solver: A function from a `Task` to M, or an `Executable`.
        cases: From `cases`. The default is the quick tier.
        rules: The default is rtol 1e-6 everywhere, with undecided as a failure.
        on_outcome: Called with each outcome as soon as it is known.
    """
    chosen = selection.cases() if cases is None else list(cases)
    if not chosen or not all(isinstance(case, Case) for case in chosen):
        raise InputError(f"run needs one or more problems from cases(); got {cases!r:.60}")
    rules, outcomes = rules or Rules(), []
    for case in chosen:
        outcomes.append(attempt(solver, case.name, case.problem, case.bounds, rules.of(case.name)))
        if on_outcome:
            on_outcome(outcomes[-1])
    return Report(tuple(outcomes))
