"""The plugin and the guide for solver authors, in a repository that is not ours."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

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
        assert (EXAMPLES / name).read_text("utf-8") in GUIDE
        shutil.copy(EXAMPLES / name, tmp_path)
    assert re.search(r"^42 passed", run_pytest(tmp_path), re.MULTILINE)


def test_the_awk_example_of_the_guide_is_green(tmp_path, monkeypatch, capsys):
    shutil.copy(EXAMPLES / "diagonal.awk", tmp_path)
    monkeypatch.chdir(tmp_path)
    (command,) = set(re.findall(r"graphmetric (battery .* diagonal\.awk)$", GUIDE, re.MULTILINE))
    assert main(shlex.split(command)) == 0
    assert capsys.readouterr().out.endswith("\n5 passed.\n")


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
