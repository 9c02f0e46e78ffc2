"""How the experiments solve their many small programs."""

import graphmetric as gm

RTOL = 1e-6


def solve(problem: gm.Problem) -> gm.Solution:
    """Through the cvxpy models, to a gap far below the sampling error."""
    return gm.solve(problem, RTOL, progress=False)
