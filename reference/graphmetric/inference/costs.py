"""The costs of pairs, and which pairs a network must or may not use."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints, is_sparse, row_blocks
from graphmetric.data.pairs import as_distinct_ends, distinct, pair_ranks, pairs_from_ranks
from graphmetric.errors import InfeasibleError, InputError, TooLargeError

MAX_NODES = 20_000
SYMMETRY_TOLERANCE = 1e-6
"""Wide enough for distances that were computed in single precision."""


@dataclass(frozen=True, eq=False)
class Costs:
    """Checked costs.

    Attributes:
        matrix: Exactly symmetric, and +inf on the diagonal and wherever a pair is not allowed.
        forced: The pairs that must be edges, in rank order.
    """

    matrix: Floats
    forced: Ints

    @property
    def n_nodes(self) -> int:
        return len(self.matrix)

    def of(self, pairs: Ints) -> Floats:
        return self.matrix[pairs[:, 0], pairs[:, 1]]


def as_costs(
    values: Any,
    forced_in: Any = None,
    forced_out: Any = None,
    allowed: Any = None,
    *,
    max_nodes: int = MAX_NODES,
) -> Costs:
    """Users' costs and their rules for pairs, as one matrix that is ours to change."""
    matrix = as_symmetric(values, "costs", max_nodes)
    forced = as_pair_set(forced_in, len(matrix), "forced_in")
    _check_open(matrix, forced, "its cost is infinite")
    if allowed is not None:
        i, j = np.vstack([as_pair_set(allowed, len(matrix), "allowed"), forced]).T
        kept = matrix[i, j]
        matrix.fill(np.inf)
        matrix[i, j] = matrix[j, i] = kept
    i, j = as_pair_set(forced_out, len(matrix), "forced_out").T
    matrix[i, j] = matrix[j, i] = np.inf
    _check_open(matrix, forced, "also forced out")
    return Costs(matrix, forced)


def as_pair_set(values: Any, n_nodes: int, name: str) -> Ints:
    """Each of the pairs once, in rank order. None stands for no pairs."""
    pairs = as_distinct_ends([] if values is None else values, n_nodes, name)
    return pairs_from_ranks(distinct(pair_ranks(pairs)))


def as_symmetric(values: Any, name: str, max_nodes: int = MAX_NODES) -> Floats:
    """A copy of a symmetric matrix, taken from its upper triangle, with +inf on the diagonal."""
    given = _as_square(values, name, max_nodes)
    matrix = given.astype(np.float64, order="C")
    np.fill_diagonal(matrix, np.inf)
    if not matrix.min() > -np.inf:
        i, j = np.argwhere(~(matrix > -np.inf))[0]
        raise InputError(f"{name} hold {matrix[i, j]} at ({i}, {j})")
    if given.dtype.kind in "iu" and max(int(given.max()), -int(given.min())) > 2**53:
        raise InputError(f"{name} hold integers past 2**53, which floats would round")
    for rows in row_blocks(*matrix.shape):
        upper, lower = matrix[rows, rows.start :], matrix[rows.start :, rows].T
        if (upper != lower).any():
            _check_close(upper, lower, rows.start, name)
            above = np.triu(np.ones(upper.shape, dtype=bool), 1)
            lower[above] = upper[above]
    return matrix


def _as_square(values: Any, name: str, max_nodes: int) -> Any:
    if is_sparse(values):
        raise InputError(f"{name} must be dense, since a missing entry could mean 0 or no pair")
    try:
        given = np.asarray(values)
    except ValueError:
        raise InputError(f"the rows of the {name} differ in length") from None
    if given.ndim != 2 or not 0 < given.shape[0] == given.shape[1]:
        raise InputError(f"{name} must have shape (n, n), with n above 0; got {given.shape}")
    if len(given) > max_nodes:
        raise TooLargeError(f"{name} for {len(given):,} nodes are past the limit of {max_nodes:,}")
    if given.dtype.kind not in "biuf":
        raise InputError(f"{name} must be real numbers; got dtype {given.dtype}")
    return given


def _check_close(upper: Floats, lower: Floats, first: int, name: str) -> None:
    # Distances from a Gram matrix are off by a share of the typical entry, not of their own size.
    sizes = np.minimum(np.abs(upper), np.abs(lower))
    finite = sizes[sizes < np.inf]
    typical = np.quantile(finite, 0.5, method="lower") if len(finite) else 0.0
    with np.errstate(invalid="ignore", over="ignore"):
        apart = np.abs(upper - lower) > SYMMETRY_TOLERANCE * np.maximum(sizes, typical)
    if apart.any():
        row, column = np.argwhere(apart)[0]
        i, j = row + first, column + first
        raise InputError(
            f"{name} must be symmetric, but hold {upper[row, column]} at ({i}, {j}) "
            f"and {lower[row, column]} at ({j}, {i})"
        )


def _check_open(matrix: Floats, forced: Ints, reason: str) -> None:
    if len(closed := forced[np.isinf(matrix[forced[:, 0], forced[:, 1]])]):
        raise InfeasibleError(f"pair {tuple(closed[0].tolist())} is forced in, but {reason}")
