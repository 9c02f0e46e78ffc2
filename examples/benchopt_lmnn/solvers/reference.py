import numpy as np
from benchopt import BaseSolver
from benchopt.stopping_criterion import SufficientProgressCriterion

import graphmetric as gm


class Solver(BaseSolver):
    """graphmetric itself, at ever smaller tolerances. Its time includes its proof."""

    name = "graphmetric"
    sampling_strategy = "tolerance"
    stopping_criterion = SufficientProgressCriterion(
        patience=7
    )  # it often passes the next rtol too

    def set_objective(self, problem, y, k):
        self.problem = problem

    def get_next(self, rtol):
        return max(min(rtol, 10) / 20, 1e-9)

    def run(self, rtol):
        if rtol >= 1:  # benchopt starts each curve with a tolerance that asks for no work
            self.factor = np.eye(self.problem.n_features)
        else:
            self.factor = gm.solve(self.problem, rtol, progress=False).factor

    def get_result(self):
        return {"factor": self.factor}
