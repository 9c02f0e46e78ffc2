"""Max-margin b-matching (Andrews and Jebara), with the matching relaxed to a linear program.

Let y_k be 1 if pair k is an edge and 0 otherwise, and D_k its squared distance under M, which the
slides call Q. A rival is a z in [0, 1]^pairs with the degrees of y. The true network should be
shorter than every rival by their Hamming distance Δ(y, z):

    minimise over M ⪰ 0:   (l2/2) ‖M‖²_F  +  (1/n) max over rivals z of [(y − z)ᵀ D + Δ(y, z)]

The inner maximum is a linear program. Its dual has a multiplier θ_i for each node's degree, and
with s = 2y − 1 it turns the whole into ERM's hinge with a threshold for each node:

    minimise over M ⪰ 0 and θ:   (l2/2) ‖M‖²_F  +  (1/n) Σ_k [1 + s_k (D_k − θ_i − θ_j)]₊

The slides give no penalty, loss or scaling: those are our choices.
"""

import cvxpy as cp
import numpy as np

from graphmetric.models.expressions import diagonal_matrix, penalty, squared_distances


def worst_rival(n: int, pairs: np.ndarray, y: np.ndarray, D: np.ndarray) -> cp.Problem:
    """The inner linear program, for given distances D."""
    touches = (pairs == np.arange(n)[:, None, None]).any(axis=2)  # node by pair

    z = cp.Variable(len(y), "z", bounds=[0, 1])
    hamming = y @ (1 - z) + (1 - y) @ z
    return cp.Problem(cp.Maximize((y - z) @ D + hamming), [touches @ z == touches @ y])


def max_margin_matching(
    X: np.ndarray,
    pairs: np.ndarray,
    s: np.ndarray,
    w: np.ndarray | None = None,
    l2: float = 0.01,
    diagonal: bool = False,
    B: np.ndarray | None = None,
) -> cp.Problem:
    """The whole program, with the inner maximum in its dual form. The weights w default to 1/n."""
    (n, q), (i, j) = X.shape, pairs.T
    w = np.full(len(s), 1 / n) if w is None else w

    M = diagonal_matrix(q) if diagonal else cp.Variable((q, q), "M", PSD=True)
    theta = cp.Variable(n, "theta")
    D = squared_distances(X[i] - X[j], M)
    loss = w @ cp.pos(1 + cp.multiply(s, D - theta[i] - theta[j]))
    return cp.Problem(cp.Minimize(penalty(M, l2, 0, B) + loss))
