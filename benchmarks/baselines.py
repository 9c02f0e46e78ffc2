"""False alarms and caught bugs of the battery's baselines: `python -m benchmarks.baselines`.

The solver is examples/solvers/adam.py on the quick tier. An unchanged solver would repeat its
baseline exactly, so each run here gets random numbers of its own, as after a harmless rewrite.
"""

import argparse
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.timing import print_table
from graphmetric import battery
from graphmetric.battery.task import Solver

ADAM = Path(__file__).parents[1] / "examples/solvers/adam.py"
CORRECT = "none: the correct solver"
BUGS = {
    "half the steps": ("steps=300", "steps=150"),
    "the last row is never drawn": ("np.arange(n_rows)", "np.arange(n_rows - 1)"),
    "the rate stops cooling at 5%": ("/ steps) ** 2", "/ steps) ** 2 * 0.95 + 0.05"),
    "the penalty is 20% too heavy": ("task.l2 * np.outer", "1.2 * task.l2 * np.outer"),
    "each row has the mean weight": ("self.weights[rows]", "self.weights.mean()"),
}
"""Each replaces one piece of the solver's source."""

CORRECT_RUNS = 10
"""For each baseline. Each bug runs once."""


def adam(old: str = "", new: str = "") -> Solver:
    """The example's solver, with one piece of its source replaced."""
    source, names = ADAM.read_text("utf-8"), dict[str, Any]()
    if old and source.count(old) != 1:
        raise ValueError(f"{old!r} must occur once in {ADAM}")
    exec(source.replace(old, new), names)
    return names["solve"]


def reseeded(solver: Solver, *stream: int) -> Solver:
    """The same solver on other random numbers."""

    def solve(task: battery.Task) -> Any:
        seed = np.random.SeedSequence([task.seed, *stream]).generate_state(1)[0]
        return solver(replace(task, seed=int(seed)))

    return solve


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baselines", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    solvers = [(CORRECT, adam())] * CORRECT_RUNS + [(bug, adam(*BUGS[bug])) for bug in BUGS]
    runs, failed, start = Counter[str](), Counter[str](), time.process_time()
    for trial in range(args.baselines):
        baseline = battery.record_baseline(reseeded(adam(), args.seed, trial, 0))
        for stream, (bug, solver) in enumerate(solvers, start=1):
            runs[bug] += 1
            failed[bug] += not battery.run(
                reseeded(solver, args.seed, trial, stream), baseline=baseline
            )
    print_table(
        ["Bug", "Runs that failed"], ((bug, f"{failed[bug]} of {runs[bug]}") for bug in runs)
    )
    seconds = (time.process_time() - start) / (runs.total() + args.baselines)
    print(f"{len(baseline.problems)} problems; {seconds:.1f} CPU seconds for each run.")


if __name__ == "__main__":
    main()
