"""The expressions that every model uses."""

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.diag import diag_vec


def squared_distances(deltas: np.ndarray, M: cp.Expression) -> cp.Expression:
    """D_k = δ_kᵀ M δ_k, for each row δ_k."""
    if isinstance(M, diag_vec):  # the same, without the zeros
        return deltas**2 @ M.args[0]
    return cp.sum(cp.multiply(deltas @ M, deltas), axis=1)


def penalty(M: cp.Expression, l2: float, B: np.ndarray | None) -> cp.Expression | float:
    """(l2/2) ‖M‖²_F. For features X B in place of X, the same penalty is (l2/2) ‖B M Bᵀ‖²_F."""
    return l2 / 2 * cp.sum_squares(M if B is None else B @ M @ B.T) if l2 else 0.0


def diagonal_matrix(q: int) -> cp.Expression:
    """A diagonal M ⪰ 0. Its variable is the vector of the diagonal."""
    return cp.diag(cp.Variable(q, "M", nonneg=True))
