"""The pytest plugin: a test that asks for `graphmetric_case` runs once for each problem, and one
that asks for `graphmetric_battery` compares a solver with its baseline on all of them together.

Every run of pytest loads this module, so it imports the battery only when a test asks for it.
"""

from collections.abc import Generator
from typing import Any

import pytest

FIXTURE = "graphmetric_case"
MARKER = (
    "graphmetric(tier, folder, select, exclude, rtol, atol, tolerances, expected_failures, "
    "allow_undecided): which problems graphmetric's fixtures take, and what passes"
)
OUTCOME = "graphmetric_outcome"
"""The attribute of a test's report that carries its outcome, also from a worker of xdist."""
ALL_FAILED = pytest.StashKey[list[pytest.TestReport]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("graphmetric", "graphmetric's battery of problems").addoption
    add("--graphmetric-tier", metavar="TIER", help="overrides the marker's tier")
    add("--graphmetric-shrink", action="store_true", help="shrink each failure to a few nodes")
    add("--graphmetric-record", action="store_true", help="record each baseline anew")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", MARKER)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if FIXTURE in metafunc.fixturenames:
        from graphmetric.battery.pytest_cases import parameters

        metafunc.parametrize(FIXTURE, parameters(metafunc))


@pytest.fixture
def graphmetric_battery(request: pytest.FixtureRequest) -> Any:
    """All the problems that the test's marker selects, with `assert_no_worse(solver, path)`."""
    from graphmetric.battery.pytest_cases import BatteryUnderTest

    return BatteryUnderTest.of(request.node)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if call.when == "call" and FIXTURE in getattr(item, "fixturenames", ()):
        from graphmetric.battery.pytest_summary import attach_outcome

        attach_outcome(item, report)
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_terminal_summary")
def pytest_open_summary(terminalreporter: Any) -> Generator[None, None, None]:
    """Before pytest prints the failures: put the diagnosis first, and hide all but the worst."""
    stats = terminalreporter.stats
    if any(hasattr(report, OUTCOME) for report in stats.get("failed", ())):
        from graphmetric.battery.pytest_summary import open_summary

        terminalreporter.config.stash[ALL_FAILED] = stats["failed"]
        stats["failed"] = open_summary(terminalreporter)
    return (yield)


@pytest.hookimpl(tryfirst=True)
def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    """After it has printed them: pytest's own list and counts, and other plugins, need them all."""
    if ALL_FAILED in config.stash:
        terminalreporter.stats["failed"] = config.stash[ALL_FAILED]
