"""The values of the plugin's `graphmetric_case` and `graphmetric_battery`."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from inspect import signature
from pathlib import Path
from typing import Any

import pytest

from graphmetric.battery.baseline import require_replaceable
from graphmetric.battery.folders import load
from graphmetric.battery.outcome import Outcome
from graphmetric.battery.reports import printable
from graphmetric.battery.rules import Rules
from graphmetric.battery.runner import BrokenSolverError, Report, record_baseline, run, run_case
from graphmetric.battery.selection import Case, cases
from graphmetric.battery.task import Solver
from graphmetric.errors import InputError

RECORDED = pytest.StashKey[dict[tuple[Path, str], str]]()
"""For each baseline and problem, the test of this session that has recorded it."""


@dataclass(frozen=True, repr=False)
class CaseUnderTest:
    """One problem of the battery, with the rules that the test's marker sets."""

    case: Case
    rules: Rules
    shrinks: bool
    outcomes: list[Outcome] = field(default_factory=list, compare=False)

    def assert_solves(self, solver: Solver) -> Outcome:
        """Run the solver, and raise an `AssertionError` that explains a failure."""
        __tracebackhide__ = True
        outcome = run_case(solver, self.case, self.rules)
        self.outcomes.append(outcome)
        if outcome.accepted:
            return outcome
        lines = [repr(outcome), repr(self.case.problem)]
        if self.shrinks and outcome.result == "failed":
            lines += _shrunk(solver, self.case, self.rules, outcome)
        raise AssertionError(printable("\n".join(lines))) from outcome.error

    def __repr__(self) -> str:
        return self.case.name


@dataclass(frozen=True, repr=False)
class BatteryUnderTest:
    """All the problems that a test's marker selects, with its rules."""

    cases: list[Case]
    rules: Rules
    _test: pytest.Item

    @classmethod
    def of(cls, test: pytest.Item) -> "BatteryUnderTest":
        try:
            return cls(*_read_markers(test), test)
        except InputError as error:
            fault = f"the graphmetric marker of {test.name}: {error}"
        pytest.fail(fault, pytrace=False)

    def assert_no_worse(
        self, solver: Solver, baseline: str | os.PathLike[str], *, seeds: int | None = None
    ) -> None:
        """Fail if the solver has got worse. With `--graphmetric-record`, record the baseline.

        Args:
            solver: A function from a `Task` to M, or an `Executable`.
            baseline: The file, from the folder of the test's own file.
            seeds: As in `record_baseline`.
        """
        __tracebackhide__ = True
        path = self._test.path.parent / baseline
        try:
            if self._test.config.getoption("graphmetric_record"):
                return self._record(solver, path, seeds)
            if report := run(solver, self.cases, self.rules, baseline=path):
                return None
            lines = [report.describe("pytest"), *self._explain(solver, report)]
        except BrokenSolverError as error:
            report = error.report
            lines = [error.describe("pytest"), *self._explain(solver, report)]
        except InputError as error:
            report, lines = Report(()), [str(error)]
        cause = next((failure.error for failure in report.failures if failure.error), None)
        raise AssertionError(printable("\n".join(lines))) from cause

    def _record(self, solver: Solver, path: Path, seeds: int | None) -> None:
        recorded, test = self._test.config.stash.setdefault(RECORDED, {}), self._test.nodeid
        for case in self.cases:
            if (other := recorded.setdefault((path.resolve(), case.name), test)) != test:
                raise InputError(f"{other} records {path} too: give each solver its own file")
        require_replaceable(path)
        record_baseline(solver, self.cases, self.rules, seeds=seeds).save(path)

    def _explain(self, solver: Solver, report: Report) -> list[str]:
        """The first broken answer's problem, shrunk, if that was asked for."""
        broken = [failure for failure in report.failures if failure.is_broken]
        if not (broken and self._test.config.getoption("graphmetric_shrink")):
            return []
        (case,) = (case for case in self.cases if case.name == broken[0].name)
        return _shrunk(solver, case, self.rules, broken[0])

    def __repr__(self) -> str:
        return f"{len(self.cases)} problems"


def _shrunk(solver: Solver, case: Case, rules: Rules, failure: Outcome) -> list[str]:
    from graphmetric.battery.shrinking import NoFailureError, shrink

    with suppress(NoFailureError):  # a solver that fails only now and then
        return [repr(shrink(solver, case, rules, seed=failure.seed))]
    return []


def parameters(metafunc: pytest.Metafunc) -> list[Any]:
    """One parameter for each selected problem. A function's marker overrides that of its module."""
    try:
        chosen, rules = _read_markers(metafunc.definition)
    except InputError as error:
        fault = f"the graphmetric marker of {metafunc.definition.name}: {error}"
        raise pytest.Collector.CollectError(fault) from None
    shrinks, found = metafunc.config.getoption("graphmetric_shrink"), []
    for case in chosen:
        reason = rules.of(case.name, case.kinds).expected_failure
        marks = [pytest.mark.xfail(reason=reason, raises=AssertionError)] if reason else []
        found.append(pytest.param(CaseUnderTest(case, rules, shrinks), id=case.name, marks=marks))
    return found


def _read_markers(node: pytest.Item) -> tuple[list[Case], Rules]:
    options: dict[str, Any] = {}
    for marker in node.iter_markers("graphmetric"):
        if marker.args:
            raise InputError(f"name each option, as in select={marker.args[0]!r}")
        options = {**marker.kwargs, **options}
    of_cases, of_rules = signature(cases).parameters, signature(Rules).parameters
    known = [*of_cases, "folder", *of_rules]
    if unknown := set(options).difference(known):
        raise InputError(f"there is no option {min(unknown)!r}; the options are {', '.join(known)}")
    selection = {name: options.pop(name) for name in of_cases if name in options}
    if (folder := options.pop("folder", None)) is not None:
        selection.pop("tier", None)  # a folder has no tiers
        chosen = load(node.path.parent / folder, **selection)
    else:
        if tier := node.config.getoption("graphmetric_tier"):
            selection["tier"] = tier
        chosen = cases(**selection)
    rules = Rules(**options)
    rules.require_known_terms(chosen)
    return chosen, rules
