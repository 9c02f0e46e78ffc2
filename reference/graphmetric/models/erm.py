"""Graph reconstruction by empirical risk minimisation (Papa, Clémençon and Bellet, section 5).

Row i of X holds node i's features. For a pair k = {i, j}, let D_k = (x_i − x_j)ᵀ M (x_i − x_j),
and s_k = +1 for an edge and −1 otherwise. The rule predicts an edge where D ≤ 1, and M is chosen to

    minimise over M ⪰ 0:   Σ_k w_k [margin + s_k (D_k − 1)]₊  +  (l2/2) ‖M‖²_F

The defaults are the paper's program: the weights w make a mean, with no margin and no penalty.
The usual variants add trace · tr(M), square the hinges, or put a variable in place of the 1.
"""

import cvxpy as cp
import numpy as np

from graphmetric.models.expressions import diagonal_matrix, penalty, squared_distances


def complete_erm(
    X: np.ndarray,
    adjacency: np.ndarray,
    w: np.ndarray | None = None,
    margin: float | cp.Variable = 0.0,
    l2: float = 0.0,
    diagonal: bool = False,
    B: np.ndarray | None = None,
    trace: float = 0.0,
    squared: bool = False,
    threshold: float | cp.Variable = 1.0,
) -> cp.Problem:
    """Complete ERM sums over all pairs, in the order (1, 0), (2, 0), (2, 1), ..."""
    n, q = X.shape
    i, j = np.tril_indices(n, -1)
    s = np.where(adjacency[i, j], 1, -1)
    w = np.full(len(s), 1 / len(s)) if w is None else w

    M = diagonal_matrix(q) if diagonal else cp.Variable((q, q), "M", PSD=True)
    D = squared_distances(X[i] - X[j], M)
    hinges = cp.pos(margin + cp.multiply(s, D - threshold))
    loss = w @ (hinges**2 if squared else hinges)
    return cp.Problem(cp.Minimize(loss + penalty(M, l2, trace, B)))


def incomplete_erm(
    X: np.ndarray,
    pairs: np.ndarray,
    s: np.ndarray,
    w: np.ndarray | None = None,
    margin: float | cp.Variable = 0.0,
    l2: float = 0.0,
    diagonal: bool = False,
    B: np.ndarray | None = None,
    trace: float = 0.0,
    squared: bool = False,
    threshold: float | cp.Variable = 1.0,
) -> cp.Problem:
    """Incomplete ERM sums over a sample: the rows (i, j) of `pairs`, with their signs s."""
    q, (i, j) = X.shape[1], pairs.T
    w = np.full(len(s), 1 / len(s)) if w is None else w

    M = diagonal_matrix(q) if diagonal else cp.Variable((q, q), "M", PSD=True)
    D = squared_distances(X[i] - X[j], M)
    hinges = cp.pos(margin + cp.multiply(s, D - threshold))
    loss = w @ (hinges**2 if squared else hinges)
    return cp.Problem(cp.Minimize(loss + penalty(M, l2, trace, B)))
