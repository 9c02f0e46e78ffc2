"""The expressions that every model uses."""

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.diag import diag_vec


def squared_distances(deltas: np.ndarray, M: cp.Expression) -> cp.Expression:
    """D_k = δ_kᵀ M δ_k, for each row δ_k."""
    if isinstance(M, diag_vec):  # the same, without the zeros
        return deltas**2 @ M.args[0]
    return cp.sum(cp.multiply(deltas @ M, deltas), axis=1)


def penalty(M: cp.Expression, l2: float, trace: float, B: np.ndarray | None) -> cp.Expression:
    """(l2/2) ‖M‖²_F + trace · tr(M). For features X B in place of X, it is taken of B M Bᵀ."""
    M = M if B is None else B @ M @ B.T
    frobenius = l2 / 2 * cp.sum_squares(M) if l2 else cp.Constant(0)
    return frobenius + trace * cp.trace(M) if trace else frobenius


def diagonal_matrix(q: int) -> cp.Expression:
    """A diagonal M ⪰ 0. Its variable is the vector of the diagonal."""
    return cp.diag(cp.Variable(q, "M", nonneg=True))
