import runpy
from dataclasses import replace
from pathlib import Path

from benchopt import BaseSolver
from benchopt.stopping_criterion import SufficientProgressCriterion

from graphmetric.battery import Task

solve = runpy.run_path(Path(__file__).parents[2] / "solvers" / "adam.py")["solve"]


class Solver(BaseSolver):
    """The mini-batch solver of examples/solvers, in single precision."""

    name = "Adam"
    parameters = {"batch": [1024]}
    sampling_strategy = "iteration"
    stopping_criterion = SufficientProgressCriterion(
        patience=5, key_to_monitor="gap"
    )  # it is noisy

    def set_objective(self, problem, y, k):
        self.task = replace(Task.of(problem), seed=self.get_seed(use_repetition=True))

    def get_next(self, steps):
        return 2 * steps + 8

    def run(self, steps):
        self.answer = solve(self.task, steps=steps, batch=self.batch)

    def get_result(self):
        return {"factor": self.answer["factor"]}
