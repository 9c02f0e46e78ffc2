"""The pytest plugin: a test that asks for `graphmetric_case` runs once for each problem.

Every run of pytest loads this module, so it imports the battery only when a test asks for it.
"""

import pytest

FIXTURE = "graphmetric_case"
MARKER = (
    "graphmetric(tier, select, exclude, rtol, atol, tolerances, expected_failures, "
    "allow_undecided): which of the battery's problems graphmetric_case takes, and what passes"
)


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("graphmetric", "graphmetric's battery of problems").addoption
    add("--graphmetric-tier", choices=["quick", "full"], help="overrides the marker's tier")
    add("--graphmetric-shrink", action="store_true", help="shrink each failure to a few nodes")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", MARKER)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if FIXTURE in metafunc.fixturenames:
        from graphmetric.battery.pytest_cases import parameters

        metafunc.parametrize(FIXTURE, parameters(metafunc))
