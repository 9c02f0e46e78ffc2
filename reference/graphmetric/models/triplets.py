"""Programs on triplets. The triplet (i, j, l) asks that node i be nearer to j than to l.

    minimise over M ⪰ 0:   Σ_k w_k [margin + D_ij − D_il]₊  +  the penalty

SPML (Shaw, Huang and Jebara) is that program on all the triplets of a graph. LMNN (Weinberger and
Saul) takes j from i's targets and l from the other classes, and also pulls the targets in.
"""

import cvxpy as cp
import numpy as np

from graphmetric.models.expressions import diagonal_matrix, penalty, squared_distances


def triplet_erm(
    X: np.ndarray,
    triplets: np.ndarray,
    w: np.ndarray | None = None,
    margin: float = 1.0,
    l2: float = 0.0,
    diagonal: bool = False,
    B: np.ndarray | None = None,
    trace: float = 0.0,
    squared: bool = False,
) -> cp.Problem:
    """The rows of `triplets` are (i, j, l). The weights w default to a mean."""
    q, (anchor, near, far) = X.shape[1], X[triplets.T]
    w = np.full(len(triplets), 1 / len(triplets)) if w is None else w

    M = diagonal_matrix(q) if diagonal else cp.Variable((q, q), "M", PSD=True)
    D_ij, D_il = squared_distances(anchor - near, M), squared_distances(anchor - far, M)
    hinges = cp.pos(margin + D_ij - D_il)
    loss = w @ (hinges**2 if squared else hinges)
    return cp.Problem(cp.Minimize(loss + penalty(M, l2, trace, B)))


def spml(X: np.ndarray, adjacency: np.ndarray, l2: float = 0.01, margin: float = 1.0) -> cp.Problem:
    """Every node should be nearer to each of its neighbours than to each of its non-neighbours."""
    linked = adjacency.astype(bool)
    unlinked = ~linked & ~np.eye(len(X), dtype=bool)
    triplets = np.argwhere(linked[:, :, None] & unlinked[:, None, :])
    return triplet_erm(X, triplets, margin=margin, l2=l2)


def lmnn(
    X: np.ndarray,
    targets: np.ndarray,
    triplets: np.ndarray,
    pull: float = 0.5,
    w: np.ndarray | None = None,
    margin: float = 1.0,
    l2: float = 0.0,
    diagonal: bool = False,
    B: np.ndarray | None = None,
    trace: float = 0.0,
    squared: bool = False,
) -> cp.Problem:
    """pull · Σ D_ij over the rows (i, j) of `targets`, and the hinges with weights 1 − pull."""
    w = np.full(len(triplets), 1 - pull) if w is None else w
    push = triplet_erm(X, triplets, w, margin, l2, diagonal, B, trace, squared)

    M, deltas = push.var_dict["M"], X[targets[:, 0]] - X[targets[:, 1]]
    scatter = deltas.T @ deltas  # Σ D_ij = ⟨Σ δδᵀ, M⟩
    distances = cp.sum(cp.multiply(np.diag(scatter) if diagonal else scatter, M))
    return cp.Problem(cp.Minimize(pull * distances + push.objective.expr))
