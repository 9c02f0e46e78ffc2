"""A run as JSON and as JUnit XML, and problems as a folder of files."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from graphmetric.battery.documents import write_document
from graphmetric.battery.outcome import Outcome
from graphmetric.battery.plain_files import write_problem
from graphmetric.battery.runner import Report
from graphmetric.battery.selection import Case
from graphmetric.battery.task import Task
from graphmetric.files.atomic import atomic_path
from graphmetric.files.opening import FilePath
from graphmetric.text import finite_or_none

REPORT_FORMAT = "graphmetric-battery-report"
# What XML 1.0 forbids, and the control characters that would steer a terminal.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """A solver's text, with control characters spelled out."""
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def write_json(report: Report, path: FilePath) -> None:
    """Write every outcome, and the counts."""
    problems = [_as_object(outcome) for outcome in report.outcomes]
    write_document(path, REPORT_FORMAT, ok=bool(report), **report.counts, problems=problems)


def write_junit(report: Report, path: FilePath) -> None:
    """Write one test case for each problem. An expected failure is marked as skipped."""
    root, counts = ElementTree.Element("testsuites"), report.counts
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name="graphmetric battery",
        tests=str(len(report.outcomes)),
        failures=str(counts["failed"]),
        errors="0",
        skipped=str(counts["xfailed"]),
        time=f"{sum(outcome.seconds for outcome in report.outcomes):.3f}",  # Jenkins takes no more
    )
    for outcome in report.outcomes:
        names = {"classname": "graphmetric.battery", "name": outcome.name}
        test = ElementTree.SubElement(suite, "testcase", names, time=f"{outcome.seconds:.3f}")
        if outcome.result == "failed":
            cause = {
                "type": "worse" if outcome.worse else outcome.status,
                "message": printable(outcome.message),
            }
            ElementTree.SubElement(test, "failure", cause).text = printable(repr(outcome))
        elif outcome.result == "xfailed":
            reason = printable(f"{outcome.rule.expected_failure}. {outcome.message}")
            ElementTree.SubElement(test, "skipped", message=reason)
        else:
            ElementTree.SubElement(test, "system-out").text = printable(outcome.message)
    ElementTree.indent(root)
    with atomic_path(path) as draft:
        ElementTree.ElementTree(root).write(draft, encoding="utf-8", xml_declaration=True)


def export(cases: Sequence[Case], folder: FilePath, *, sdpa: bool = False) -> None:
    """Write NAME.txt, the proof NAME.gmc and, if asked, NAME.dat-s; and index.json for them all."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    for case in cases:
        write_problem(Task.of(case.problem), Path(folder, f"{case.name}.txt"))
        with atomic_path(Path(folder, case.certificate.name)) as draft:
            draft.write_bytes(case.certificate.read_bytes())
        if sdpa:
            from graphmetric.oracle.sdpa import write_sdpa

            write_sdpa(case.problem, Path(folder, f"{case.name}.dat-s"))
    fields = ("name", "tier", "kinds", "lower", "upper")
    problems = [{field: getattr(case, field) for field in fields} for case in cases]
    write_document(Path(folder, "index.json"), "graphmetric-battery-index", problems=problems)


def _as_object(outcome: Outcome) -> dict[str, Any]:
    plain = ("name", "result", "status", "message", "output", "kinds", "seed")
    numbers = {
        field: getattr(outcome, field)
        for field in ("objective", "gap", "excess", "lower", "upper", "seconds", "atol")
    }
    return {
        **{field: getattr(outcome, field) for field in plain},
        **{name: finite_or_none(number) for name, number in numbers.items()},
        "rtol": float(outcome.rule.rtol),
    }
