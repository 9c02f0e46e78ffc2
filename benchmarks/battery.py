"""The time that the battery adds to a user's CI: `python -m benchmarks.battery`.

The solver looks its answers up, so all that is timed is ours: start-up, problems and verdicts.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import print_table, timed
from graphmetric import battery
from graphmetric.arrays import Floats
from graphmetric.battery.plain_files import write_problem

TESTS = {
    "test_empty.py": "def test_nothing(): pass",
    "test_battery.py": """
from graphmetric import battery

def test_solver(graphmetric_case):
    graphmetric_case.assert_solves(lambda task: {"factor": battery.case(task.name).factor})
""",
}
# Finds the answer by the checksum of the problem file.
LOOK_UP = 'cp "$(cksum < "$1")" "$2"'
REPEATS = 3


def prepare(folder: Path) -> None:
    for name, text in TESTS.items():
        (folder / name).write_text(text)
    for case in battery.cases("full"):
        write_problem(battery.Task.of(case.problem), folder / "problem")
        checksum = subprocess.check_output(["cksum"], input=(folder / "problem").read_bytes())
        np.savetxt(folder / checksum.decode().strip(), case.factor.T @ case.factor)


def wall_and_cpu_seconds(folder: str, *words: str) -> Floats:
    """The least of each, over a few runs of `python -m WORDS`."""
    command, runs = [sys.executable, "-m", *words], []
    for _ in range(REPEATS):
        before = os.times()
        _, wall = timed(lambda: subprocess.check_output(command, cwd=folder))
        runs.append((wall, np.subtract(os.times(), before)[2:4].sum()))
    return np.min(runs, axis=0)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        seconds = partial(wall_and_cpu_seconds, folder)
        prepare(Path(folder))
        bare = seconds("pytest", "-p", "no:graphmetric", "test_empty.py")
        rows = [("pytest, with the plugin unused", seconds("pytest", "test_empty.py") - bare)]
        for tier in ("quick", "full"):
            plugin = seconds("pytest", f"--graphmetric-tier={tier}", "test_battery.py")
            program = ["--tier", tier, "--", "sh", "-c", LOOK_UP, "solver"]
            rows += [
                (f"pytest, {tier} tier", plugin - bare),
                (
                    f"`graphmetric battery`, {tier} tier",
                    seconds("graphmetric", "battery", *program),
                ),
            ]
    header = ["Run", "Seconds added", "CPU seconds added"]
    print_table(header, ((name, f"{wall:.2f}", f"{cpu:.2f}") for name, (wall, cpu) in rows))


if __name__ == "__main__":
    main()
