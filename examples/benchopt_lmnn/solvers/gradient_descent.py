import warnings

import numpy as np
from benchopt import BaseSolver
from metric_learn import LMNN

warnings.filterwarnings("ignore", "'force_all_finite' was renamed")


class Solver(BaseSolver):
    """metric-learn's LMNN, which stops only at the number of steps that it is given."""

    name = "metric-learn"
    sampling_strategy = "iteration"

    def skip(self, problem, y, k):
        learner = LMNN(n_neighbors=k, max_iter=0).fit(problem.features, y)
        targets = np.sort(learner._select_targets(problem.features, y), axis=1)
        if np.array_equal(targets.ravel(), problem.rows.targets[:, 1]):
            return False, None
        return True, "it breaks ties between targets in another way, and so solves another program"

    def set_objective(self, problem, y, k):
        self.X, self.y = problem.features, y
        self.learner = LMNN(n_neighbors=k, regularization=problem.pull, convergence_tol=0)

    def get_next(self, steps):
        return 2 * steps + 8

    def run(self, steps):
        self.learner.set_params(max_iter=steps + 2).fit(self.X, self.y)  # it counts from 2

    def get_result(self):
        return {"factor": self.learner.components_}
