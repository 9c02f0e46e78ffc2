from benchopt import BaseObjective

import graphmetric as gm


class Objective(BaseObjective):
    """LMNN. A solver's `gap` is measured from a proved lower bound, not from the best run."""

    name = "LMNN"
    min_benchopt_version = "1.10"
    parameters = {"k": [3]}

    def set_data(self, X, y):
        self.y, self.problem = y, gm.lmnn(X, y, self.k)
        solution = gm.solve(self.problem, progress=False)
        if not (solution.certified and solution.lower > 0):
            raise RuntimeError(f"a gap needs a proved optimum above 0: {solution}")
        self.lower = solution.lower

    def get_objective(self):
        return {"problem": self.problem, "y": self.y, "k": self.k}

    def evaluate_result(self, factor):
        """Solvers return L, so that M = LᵀL is always feasible."""
        factor = factor.astype(float)
        value = self.problem.objective(factor.T @ factor)
        return {"value": value, "gap": value / self.lower - 1}
