"""Floating-point steps that come with a bound on their own error.

The bounds follow the standard model (Higham, Accuracy and Stability of Numerical Algorithms): each
operation is off by at most EPSILON of its result, so they hold in whatever order BLAS adds.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphmetric.arrays import Floats, row_blocks
from graphmetric.numerics.distances import squared_lengths
from graphmetric.threads import map_blocks

EPSILON = 2.0**-53

UNDERFLOW = 1e-300
"""More than a sum of products can lose to those that fall below the smallest float."""

HEADROOM = 1e-6
"""A product's rounding is negligible below this share of the gap that is sought."""


def roundings(count: float) -> float:
    """The relative error that this many successive roundings can build up."""
    return 1.01 * count * EPSILON


def sum_interval(terms: Floats) -> tuple[float, float]:
    """Bounds on the sum of terms that are each right to two roundings, or have underflowed."""
    total, error = float(terms.sum()), roundings(terms.size + 4) * float(np.abs(terms).sum())
    error += UNDERFLOW if terms.size else 0.0
    return total - error, total + error


def error_of_square(length: Any, error: Any) -> Any:
    """How far a squared length can be off, if the length is off by at most `error`."""
    return 1.01 * error * (2 * length + error)


def row_norms(matrix: Floats) -> Floats:
    return np.sqrt(squared_lengths(matrix))


def project(
    rows: Floats, origin: Floats | float, matrix: Floats, rtol: float = 0.0
) -> tuple[Floats, Floats]:
    """(rows − origin) @ matrix, and a bound on the length of each row's error.

    There is one origin, or one for each row.
    The plain product serves where its error is far below `rtol`, the gap that is being sought.
    """
    q, weights = rows.shape[1], row_norms(matrix)
    images, errors = np.empty((len(rows), matrix.shape[1])), np.empty(len(rows))
    origins = np.broadcast_to(origin, rows.shape)

    def fill(block: slice) -> None:
        centred = rows[block] - origins[block]
        np.matmul(centred, matrix, out=images[block])
        errors[block] = roundings(q + 2) * (np.abs(centred) @ weights)
        if errors[block].max() > HEADROOM * rtol:
            images[block], errors[block] = _split_product(rows[block], origins[block], matrix)

    for _ in map_blocks(fill, row_blocks(len(rows), q), rows.size):
        pass
    return images, errors


def _split_product(rows: Floats, origin: Floats | float, matrix: Floats) -> tuple[Floats, Floats]:
    """Nearly dependent columns make the product cancel. So each factor is split into a short head
    and a small tail. The heads' product is exact, which gains about 23 bits."""
    q = rows.shape[1]
    bits = (52 - math.ceil(math.log2(max(q, 1)))) // 2
    centred = rows - origin
    restored = centred - rows
    lost = (rows - (centred - restored)) - (origin + restored)  # Knuth's two-sum
    # Long rows are shrunk, or a far one would leave the others no head.
    sizes = np.ldexp(1.0, np.frexp(np.abs(centred) @ row_norms(matrix))[1].clip(min=0))[:, None]
    centred /= sizes
    lost /= sizes
    scales = _power_of_two_above(centred)
    right = matrix * scales[:, None]
    head, right_head = _head(centred, scales, bits), _head(right, _power_of_two_above(right), bits)
    tail, right_tail = (centred - head + lost) / scales, right - right_head
    head /= scales
    images = head @ right_head + (head @ right_tail + tail @ right)
    inexact = np.abs(head) @ row_norms(right_tail) + np.abs(tail) @ row_norms(right)
    errors = roundings(1) * row_norms(images) + roundings(q + 4) * inexact
    return images * sizes, errors * sizes[:, 0]


def as_integers(matrix: Floats) -> NDArray[np.object_]:
    """Each column times a power of two that makes it whole, as Python integers."""
    mantissas, exponents = np.frexp(matrix)
    shifts = (exponents - exponents.min(axis=0)).astype(object)
    return (mantissas * 2.0**53).astype(np.int64).astype(object) << shifts


def central_row(features: Floats) -> Floats:
    """A row amid the others, whatever outliers there are.

    The columns' medians would not do: where columns nearly depend on each other, that point lies
    off their subspace, and so is very far out once they are whitened.
    """
    sample = features[:: max(1, len(features) // 1000)]
    with np.errstate(over="ignore", invalid="ignore"):
        steps = np.abs(sample - np.sort(sample, axis=0)[len(sample) // 2])
        typical = np.sort(steps, axis=0)[3 * len(sample) // 4]
        typical = np.where(typical > 0, typical, steps.max(axis=0, initial=0))
        squares = np.nan_to_num((steps / np.where(typical > 0, typical, 1)) ** 2, nan=np.inf)
        return sample[squares.sum(axis=1).argmin()]


def is_definite(matrix: Floats, error: float) -> bool:
    """Whether every symmetric matrix within `error` of this one is surely positive definite."""
    shift = error + roundings(2 * len(matrix) + 4) * np.abs(np.diag(matrix)).sum()
    try:
        factor = np.linalg.cholesky(matrix - shift * np.eye(len(matrix)))
    except np.linalg.LinAlgError:
        return False
    return bool(np.isfinite(factor).all())


def gram_with_error(rows: Floats, errors: Floats) -> tuple[Floats, float]:
    """RᵀR, and a bound on the norm of its error, where each row is off by at most its `errors`."""
    size, drift = np.linalg.norm(rows), np.linalg.norm(errors)
    error = error_of_square(size, drift) + roundings(len(rows) + 12) * size**2
    return rows.T @ rows, float(error)


def gram_norm_interval(factor: Floats) -> tuple[float, float]:
    """Bounds on ‖FᵀF‖²_F."""
    gram = factor.T @ factor
    value = float(np.sum(gram * gram))
    error = roundings(4 * len(factor) * math.sqrt(len(gram)) + gram.size + 8)
    underflow = UNDERFLOW if factor.any() else 0.0
    return max(0.0, value * (1 - error) - underflow), value * (1 + error) + underflow


def _power_of_two_above(matrix: Floats) -> Floats:
    """For each column, a power of two that no entry exceeds."""
    return np.ldexp(1.0, np.frexp(np.abs(matrix).max(axis=0, initial=0))[1])


def _head(matrix: Floats, scales: Floats, bits: int) -> Floats:
    """The entries rounded to multiples of their column's scale / 2^bits."""
    shift = scales * (1.5 * 2.0 ** (52 - bits))
    return (matrix + shift) - shift
