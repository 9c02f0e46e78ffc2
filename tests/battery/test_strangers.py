"""The plugin and the guide for solver authors, in a repository that is not ours."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from graphmetric import battery
from graphmetric.cli.main import main

ROOT = Path(__file__).parents[2]
EXAMPLES, GUIDE = ROOT / "examples/solvers", (ROOT / "docs/solver-authors.md").read_text("utf-8")

MARKED = """
import pytest
from graphmetric import battery

pytestmark = pytest.mark.graphmetric(select="complete+tied", expected_failures={"margin": "to do"})

def twice(task):
    return {"factor": 2 * battery.case(task.name).factor}

@pytest.mark.graphmetric(tolerances={"complete-tied": {"atol": 10}})
def test_loose(graphmetric_case):
    graphmetric_case.assert_solves(twice)

def test_crash(graphmetric_case):
    graphmetric_case.assert_solves(lambda task: 1 / 0)
"""
NO_PENALTY = """
import pytest
from graphmetric import battery

@pytest.mark.parametrize("divisor", [0, 1])
@pytest.mark.graphmetric(select="complete-l2*,complete-diagonal*,complete-tied,complete-[sw][ei]*")
def test_it(graphmetric_case, divisor):
    def solver(task):
        return {"factor": battery.case(task.name).factor * (1 / divisor if task.l2 else 1)}

    graphmetric_case.assert_solves(solver)
"""
FEW_PROBLEMS = """
import pytest

def pytest_itemcollected(item):
    item.add_marker(pytest.mark.graphmetric(select="low-rank"))
"""
MISTAKEN = """
import pytest

@pytest.mark.graphmetric({})
def test_it(graphmetric_case):
    pass
"""


def run_pytest(folder, *options):
    command = [sys.executable, "-m", "pytest", "-q", "--strict-markers", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8").stdout


def test_the_python_example_of_the_guide_is_green(tmp_path):
    for name in ("my_solver.py", "test_my_solver.py"):
        included = f'--8<-- "examples/solvers/{name}"' in GUIDE
        assert included or (EXAMPLES / name).read_text("utf-8") in GUIDE
        shutil.copy(EXAMPLES / name, tmp_path)
    assert re.search(r"^42 passed", run_pytest(tmp_path), re.MULTILINE)


def test_the_awk_example_of_the_guide_is_green(tmp_path, monkeypatch, capsys):
    shutil.copy(EXAMPLES / "diagonal.awk", tmp_path)
    monkeypatch.chdir(tmp_path)
    (command,) = set(re.findall(r"graphmetric (battery .* diagonal\.awk)$", GUIDE, re.MULTILINE))
    assert main(shlex.split(command)) == 0
    assert capsys.readouterr().out.endswith("\n5 passed.\n")


def test_the_ten_line_job_of_the_guide_is_green_until_the_solver_gets_worse(tmp_path):
    section = GUIDE.partition("## Random and inexact solvers")[2]
    test, record, job = re.findall(r"^```\w+\n(.*?)^```", section, re.MULTILINE | re.DOTALL)[:3]
    assert len([line for line in (test + record + job).splitlines() if line]) <= 10
    (tmp_path / "test_adam.py").write_text(test)
    (tmp_path / "conftest.py").write_text(FEW_PROBLEMS)
    source = (EXAMPLES / "adam.py").read_text("utf-8")
    (tmp_path / "adam.py").write_text(source, "utf-8")
    record, job = (re.search(r"-m pytest ([-\w. ]+)", text)[1].split() for text in (record, job))
    assert re.search(r"^1 passed", run_pytest(tmp_path, *record), re.MULTILINE)
    assert re.search(r"^1 passed", run_pytest(tmp_path, *job), re.MULTILINE)
    (tmp_path / "adam.py").write_text(source.replace("steps=300", "steps=75"), "utf-8")
    assert re.search(r"AssertionError: .* worse than the baseline", run_pytest(tmp_path, *job))


def test_the_adam_example_gets_near_each_optimum_in_single_precision():
    adam = runpy.run_path(EXAMPLES / "adam.py")
    assert battery.run(
        adam["solve"],
        battery.cases(select="*,wider"),
        battery.Rules(0.05, 0.02, expected_failures="fractional"),
    )
    model = adam["Model"](battery.Task.of(battery.case("complete-l2").problem))
    assert model.gradient(model.start(np.random.default_rng(0)), np.arange(9)).dtype == np.float32


def test_a_failing_run_opens_with_its_diagnosis_also_under_xdist(tmp_path):
    (tmp_path / "test_it.py").write_text(NO_PENALTY)
    printed = run_pytest(tmp_path, "-n2", "-k", "not tied", "--junitxml=r.xml")
    opening, _, failures = printed.partition("= FAILURES =")
    assert "graphmetric: test_it.py::test_it[0] " in opening
    assert "graphmetric: test_it.py::test_it[1] " not in opening
    assert "4 of 9 problems failed: 4 crashed.\nThey are all l2 (4 of 4 failed)." in opening
    assert "try exclude='l2' (which leaves 5 problems)" in opening
    assert len(re.findall(r"^_+ test_it", failures, re.MULTILINE)) == 3
    assert len(re.findall(r"^FAILED", failures, re.MULTILINE)) == 4
    assert "4 failed, 14 passed" in failures


def test_markers_and_options_are_followed_and_mistakes_are_errors(tmp_path):
    (tmp_path / "test_marked.py").write_text(MARKED)
    for number, options in enumerate(["select='tidy'", "kind='tied'", "'tied'"]):
        (tmp_path / f"test_mistake_{number}.py").write_text(MISTAKEN.format(options))
    options = ["--graphmetric-tier=full", "--graphmetric-shrink", "--continue-on-collection-errors"]
    printed = run_pytest(tmp_path, *options)
    assert "1 failed, 1 passed, 2 xfailed, 3 errors" in printed
    for text in (
        "FAILED test_marked.py::test_crash[complete-tied]",
        "ZeroDivisionError",
        "Shrunk to Problem(complete: 2 nodes",
        "no problem or kind 'tidy': did you mean 'tied'?",
        "there is no option 'kind'; the options are tier, select",
        "name each option, as in select='tied'",
    ):
        assert text in printed
