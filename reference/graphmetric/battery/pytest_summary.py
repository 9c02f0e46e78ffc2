"""The lines that open pytest's summary when tests of `graphmetric_case` have failed."""

import json
from collections import defaultdict
from dataclasses import asdict, replace
from typing import Any

import pytest

from graphmetric.battery.diagnosis import diagnose
from graphmetric.battery.outcome import Outcome
from graphmetric.battery.plugin import FIXTURE, OUTCOME
from graphmetric.battery.reports import printable
from graphmetric.battery.rules import Rule
from graphmetric.battery.runner import SHOWN_FAILURES, worst_first


def attach_outcome(item: Any, report: pytest.TestReport) -> None:
    """Put a test's last outcome on its report, as text, with the name that its siblings share."""
    under_test = item.funcargs.get(FIXTURE)
    outcomes = getattr(under_test, "outcomes", None)
    if not outcomes:
        return
    outcome = outcomes[-1]
    outcomes.clear()  # other parameters of the test get the same object
    before, _, parameters = item.nodeid.partition("[")
    others = parameters[:-1].replace(ascii(outcome.name)[1:-1], "", 1).strip("-")
    test = f"{before}[{others}]" if others else before
    if report.failed != outcome.accepted:  # or else the test's own code has decided it
        fields = asdict(replace(outcome, error=None))
        setattr(report, OUTCOME, json.dumps([test, fields], default=float))


def open_summary(terminal: Any) -> list[pytest.TestReport]:
    """Print each failing test's diagnosis, and return the failures that are to be shown in full."""
    tests: dict[str, dict[Outcome, Any]] = defaultdict(dict)
    for report in (*terminal.stats.get("passed", ()), *terminal.stats["failed"]):
        if hasattr(report, OUTCOME):
            test, fields = json.loads(getattr(report, OUTCOME))
            fields.update(rule=Rule(**fields["rule"]), kinds=tuple(fields["kinds"]))
            tests[test][Outcome(**fields)] = report
    hidden = []
    for test, reports in sorted(tests.items()):
        outcomes = sorted(reports, key=lambda outcome: outcome.name)
        if not (lines := diagnose(outcomes, "pytest")):
            continue
        rest = worst_first(o for o in outcomes if not o.accepted)[SHOWN_FAILURES:]
        if rest and terminal.verbosity <= 0:
            hidden += [id(reports[outcome]) for outcome in rest]
            lines.append(f"The worst {SHOWN_FAILURES} follow; -v shows them all.")
        terminal.write_sep("=", f"graphmetric: {test}")
        terminal.write_line(printable("\n".join(lines)))
    return [report for report in terminal.stats["failed"] if id(report) not in hidden]
