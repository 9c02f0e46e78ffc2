"""Running a solver over the battery: once, or over several seeds for a baseline."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import median

from tqdm import tqdm

from graphmetric.arrays import as_count
from graphmetric.battery import regression, selection
from graphmetric.battery.baseline import RECORD_ANEW, Baseline, Recorded, case_digest
from graphmetric.battery.diagnosis import diagnose
from graphmetric.battery.outcome import Outcome, attempt
from graphmetric.battery.rules import Rules
from graphmetric.battery.selection import Case
from graphmetric.battery.task import Solver
from graphmetric.errors import InputError
from graphmetric.text import counted

RESULTS = {
    "passed": "passed",
    "failed": "failed",
    "xfailed": "failed as expected",
    "xpassed": "passed unexpectedly",
}

SHOWN_FAILURES = 3
"""Most failures share their cause, so more would only bury the first lines."""


@dataclass(frozen=True, repr=False)
class Report:
    """The outcomes of a run. It is true if no problem failed, other than those expected to.

    Attributes:
        comparison: Against a baseline, the p-values `fisher` and `tippett` of the test.
    """

    outcomes: tuple[Outcome, ...]
    comparison: regression.Comparison | None = None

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

    def opening(self, style: str = "python") -> list[str]:
        """The diagnosis of a failure, with options for "python", "pytest" or the "command"."""
        lines = diagnose(self.outcomes, style)
        if self.comparison:
            lines.append(str(self.comparison))
            lines += [f"If the change is meant, {RECORD_ANEW}."] * bool(self.comparison.worse)
        return lines

    def describe(self, style: str = "python") -> str:
        """The opening, the worst failures and the counts."""
        lines = [*self.opening(style), *map(repr, worst_first(self.failures)[:SHOWN_FAILURES])]
        if all(outcome.worse is None for outcome in self.outcomes):
            rtols = sorted({outcome.rule.rtol for outcome in self.outcomes})
            lines.append(f"Judged at rtol {', '.join(f'{rtol:g}' for rtol in rtols)}.")
        return "\n".join([*lines, self.summary])

    def __bool__(self) -> bool:
        return not self.failures

    def __repr__(self) -> str:
        return self.describe()


class BrokenSolverError(InputError):
    """A baseline cannot be recorded, as some answers have no objective."""

    def __init__(self, report: Report) -> None:
        self.report = report
        super().__init__(self.describe("python"))

    def describe(self, style: str) -> str:
        cause = "No baseline was recorded: an infeasible or missing answer always fails."
        return f"{cause}\n{self.report.describe(style)}"


def worst_first(failures: Iterable[Outcome]) -> list[Outcome]:
    """The worst failure of each status, then the second worst of each, and so on."""
    ordered = sorted(failures, key=lambda o: (not o.is_broken, o.p_value or 1, -(o.excess or 0)))
    places = [sum(o.status == each.status for o in ordered[:k]) for k, each in enumerate(ordered)]
    return [ordered[k] for k in sorted(range(len(ordered)), key=places.__getitem__)]


def run(
    solver: Solver,
    cases: Iterable[Case] | None = None,
    rules: Rules | None = None,
    *,
    baseline: Baseline | str | os.PathLike[str] | None = None,
    on_outcome: Callable[[Outcome], object] | None = None,
) -> Report:
    """Run a solver on each problem, and judge its answers against the proved bounds.

    Args:
        solver: A function from a `Task` to M, or an `Executable`.
        cases: From `cases` or `load`. The default is the quick tier.
        rules: The default is rtol 1e-6 everywhere, with undecided as a failure.
        baseline: From `record_baseline`, or its file. The solver then runs with the same seeds,
            and fails only if it has got worse, or if an answer is infeasible or missing.
        on_outcome: Called with each outcome as soon as it is known.
    """
    chosen, rules = _checked(cases, rules)
    found: Iterable[Outcome]
    if baseline is None:
        found, comparison = (run_case(solver, case, rules) for case in chosen), None
    else:
        found, comparison = _against(baseline, solver, chosen, rules)
    outcomes = []
    for outcome in found:
        outcomes.append(outcome)
        if on_outcome:
            on_outcome(outcome)
    return Report(tuple(outcomes), comparison)


def record_baseline(
    solver: Solver,
    cases: Iterable[Case] | None = None,
    rules: Rules | None = None,
    *,
    seeds: int | None = None,
) -> Baseline:
    """Run a solver on each problem with several seeds, and keep how far from the optimum it ends.

    Args:
        solver: A function from a `Task` to M, or an `Executable`. It should use the task's seed.
        cases: From `cases` or `load`. The default is the quick tier.
        rules: Problems that are expected to fail are left out.
        seeds: Runs for each problem. The default is 10, rising to 40 for three problems or fewer.

    Raises:
        InputError: If an answer is infeasible or missing.
    """
    chosen, rules = _checked(cases, rules)
    chosen = _to_repeat(chosen, rules)
    seeds = regression.usual_seeds(len(chosen)) if seeds is None else as_count(seeds, "seeds")
    _require_seeds(seeds, len(chosen), "ask for more")
    runs = {case: _repeat(solver, case, rules, seeds) for case in _with_progress(chosen)}
    if any(found[-1].is_broken for found in runs.values()):
        last = (found[-1] for found in runs.values())
        raise BrokenSolverError(Report(tuple(replace(outcome, worse=False) for outcome in last)))
    return Baseline(
        {c.name: Recorded(case_digest(c), _excesses(found)) for c, found in runs.items()}
    )


def _checked(cases: Iterable[Case] | None, rules: Rules | None) -> tuple[list[Case], Rules]:
    given = selection.cases() if cases is None else cases
    chosen = list(given) if isinstance(given, Iterable) else [given]
    if not chosen or not all(isinstance(case, Case) for case in chosen):
        raise InputError(
            f"run needs one or more problems from cases() or load(); got {cases!r:.60}"
        )
    if not isinstance(rules := rules or Rules(), Rules):
        raise InputError(
            f"rules must be Rules(...), and a baseline goes by its keyword; got {rules!r:.60}"
        )
    rules.require_known_terms(chosen)
    return chosen, rules


def run_case(solver: Solver, case: Case, rules: Rules) -> Outcome:
    """One run on one problem."""
    rule = rules.of(case.name, case.kinds)
    return replace(attempt(solver, case.name, case.problem, case.bounds, rule), kinds=case.kinds)


def _to_repeat(cases: list[Case], rules: Rules) -> list[Case]:
    """The cases that a baseline covers: those not expected to fail."""
    if twice := [name for name, n in Counter(case.name for case in cases).items() if n > 1]:
        raise InputError(f"a baseline needs distinct names, but {twice[0]!r} occurs twice")
    if not (kept := [c for c in cases if rules.of(c.name, c.kinds).expected_failure is None]):
        raise InputError("every problem is expected to fail, so a baseline would test nothing")
    return kept


def _require_seeds(seeds: int, n_problems: int, remedy: str) -> None:
    if seeds < (least := regression.least_seeds(n_problems)):
        raise InputError(
            f"the test needs {least} seeds for {counted(n_problems, 'problem')}, "
            f"and has {seeds}: {remedy}"
        )


def _with_progress(cases: list[Case]) -> Iterable[Case]:
    return tqdm(cases, unit="problem", leave=False, disable=None, delay=1)


def _repeat(solver: Solver, case: Case, rules: Rules, seeds: int) -> list[Outcome]:
    """An outcome for each seed, up to the first that is broken."""
    rule, found = rules.of(case.name, case.kinds), []
    for repeat in range(seeds):
        seed = regression.seed_of(case.name, repeat)
        outcome = attempt(
            solver, case.name, case.problem, case.bounds, rule, hints=False, seed=seed, inexact=True
        )
        found.append(replace(outcome, kinds=case.kinds))
        if outcome.is_broken:
            break
    return found


def _excesses(outcomes: Sequence[Outcome]) -> tuple[float, ...]:
    """To the digits that the file keeps, so that a run ties with its own baseline."""
    return tuple(float(f"{outcome.excess:.3g}") for outcome in outcomes)


def _against(
    baseline: Baseline | str | os.PathLike[str], solver: Solver, cases: list[Case], rules: Rules
) -> tuple[list[Outcome], regression.Comparison]:
    if isinstance(baseline, str | os.PathLike):
        baseline = Baseline.load(baseline)
    if not isinstance(baseline, Baseline):
        raise InputError(f"the baseline must come from record_baseline; got {baseline!r:.60}")
    repeated = _to_repeat(cases, rules)
    baseline.require_same_problems(repeated)
    recorded = {case.name: baseline.problems[case.name].excesses for case in repeated}
    _require_seeds(min(map(len, recorded.values())), len(repeated), RECORD_ANEW)
    runs = {
        case.name: _repeat(solver, case, rules, len(recorded[case.name]))
        for case in _with_progress(repeated)
    }
    old, new = {}, {}
    for name, found in runs.items():
        if not found[-1].is_broken:
            # Answers within the tolerance are all equally good.
            floor = max(found[0].rule.rtol, sys.float_info.epsilon)
            old[name] = [max(excess, floor) for excess in recorded[name]]
            new[name] = [max(excess, floor) for excess in _excesses(found)]
    comparison = regression.compare(old, new)
    outcomes = []
    for case in cases:
        if (name := case.name) in new:
            outcomes.append(
                _summed_up(runs[name], old[name], new[name], comparison.worse.get(name))
            )
        elif name in runs:
            outcomes.append(replace(runs[name][-1], worse=False))
        else:
            outcomes.append(run_case(solver, case, rules))
    return outcomes, comparison


def _summed_up(runs: list[Outcome], old: list[float], new: list[float], p: float | None) -> Outcome:
    """The outcome of the median seed, with what the test made of them all."""
    middle = sorted(runs, key=lambda outcome: outcome.excess or 0.0)[len(runs) // 2]
    facts = (
        f"over {len(runs)} seeds, its median excess is {median(new):.3g}, and was {median(old):.3g}"
    )
    if p is None:
        return replace(middle, worse=False, message=f"No worse than the baseline: {facts}.")
    message = f"Worse than the baseline: {facts} (p = {p:.2g})."
    if len(set(old)) == len(set(new)) == 1:
        message += (
            " Every seed gives the same: if the solver is random, let it use the task's seed."
        )
    return replace(middle, worse=True, p_value=p, message=message)
