"""The values of the plugin's `graphmetric_case`."""

from contextlib import suppress
from dataclasses import dataclass
from inspect import signature
from typing import Any

import pytest

from graphmetric.battery.outcome import Outcome
from graphmetric.battery.reports import printable
from graphmetric.battery.rules import Rules
from graphmetric.battery.runner import run
from graphmetric.battery.selection import Case, cases
from graphmetric.battery.task import Solver
from graphmetric.errors import InputError


@dataclass(frozen=True, repr=False)
class CaseUnderTest:
    """One problem of the battery, with the rules that the test's marker sets."""

    case: Case
    rules: Rules
    shrinks: bool

    def assert_solves(self, solver: Solver) -> Outcome:
        """Run the solver, and raise an `AssertionError` that explains a failure."""
        __tracebackhide__ = True
        (outcome,) = run(solver, [self.case], self.rules).outcomes
        if outcome.accepted:
            return outcome
        lines = [repr(outcome), repr(self.case.problem)]
        if self.shrinks and outcome.result == "failed":
            from graphmetric.battery.shrinking import NoFailureError, shrink

            with suppress(NoFailureError):  # a solver that fails only now and then
                lines.append(repr(shrink(solver, self.case, self.rules)))
        raise AssertionError(printable("\n".join(lines))) from outcome.error

    def __repr__(self) -> str:
        return self.case.name


def parameters(metafunc: pytest.Metafunc) -> list[Any]:
    """One parameter for each selected problem. A function's marker overrides that of its module."""
    try:
        chosen, rules = _read_markers(metafunc)
    except InputError as error:
        fault = f"the graphmetric marker of {metafunc.definition.name}: {error}"
        raise pytest.Collector.CollectError(fault) from None
    shrinks, found = metafunc.config.getoption("graphmetric_shrink"), []
    for case in chosen:
        reason = rules.of(case.name).expected_failure
        marks = [pytest.mark.xfail(reason=reason, raises=AssertionError)] if reason else []
        found.append(pytest.param(CaseUnderTest(case, rules, shrinks), id=case.name, marks=marks))
    return found


def _read_markers(metafunc: pytest.Metafunc) -> tuple[list[Case], Rules]:
    options: dict[str, Any] = {}
    for marker in metafunc.definition.iter_markers("graphmetric"):
        if marker.args:
            raise InputError(f"name each option, as in select={marker.args[0]!r}")
        options = {**marker.kwargs, **options}
    if tier := metafunc.config.getoption("graphmetric_tier"):
        options["tier"] = tier
    of_cases, of_rules = signature(cases).parameters, signature(Rules).parameters
    if unknown := set(options) - {*of_cases, *of_rules}:
        known = ", ".join([*of_cases, *of_rules])
        raise InputError(f"there is no option {min(unknown)!r}; the options are {known}")
    selection = {name: options.pop(name) for name in of_cases if name in options}
    return cases(**selection), Rules(**options)
