"""The rank rule, which is part of the definition of a program with a full M and no l2 or trace.

A column that depends on others up to rounding is independent in exact arithmetic, and a huge M
could fit the rounding. So the program is defined on the columns that this rule keeps:

    Centre the columns over the nodes that occur in the problem's rows. From left to right, drop
    a column when its distance from the span of those kept is at most 1e-9 of its length.
"""

from fractions import Fraction

import numpy as np

from graphmetric.arrays import Floats, Ints, row_blocks
from graphmetric.budget import deadline_check
from graphmetric.data.floats import column_precision
from graphmetric.errors import InputError
from graphmetric.limits import RANK_TOLERANCE
from graphmetric.numerics.linalg import principal_axes, triangular_factor, unit_triangle
from graphmetric.numerics.rounding import as_integers, central_row, is_definite
from graphmetric.threads import blas_threads_for, map_blocks

DOUBTFUL = 1e-6
"""A distance above this is far from the rule's tolerance, whatever rounding has done to it."""

LONG_BITS = 256
"""Elimination loses about 60 bits to each column that is kept at the tolerance, and few are."""

FAR_ROW = 1e3
"""A row must be this many times further out than most, to hide a distance of DOUBTFUL."""

HALF_PRECISION_DISTANCE = 1e-2
"""No format's rounding leaves a dependent column further than this from the others."""


def independent_columns(features: Floats, nodes: Ints) -> Ints:
    """The columns that the rule keeps, judged on these rows.

    Raises:
        InputError: Where the rule would define another program than the one that is meant.
    """
    q = features.shape[1]
    # Subtracting a row first is exact under a large offset, and makes constant columns 0.
    origin = features[nodes[0]]
    sums = map_blocks(
        lambda rows: (features[nodes[rows]] - origin).sum(axis=0),
        row_blocks(len(nodes), q),
        len(nodes) * q,
    )
    mean = sum(sums) / len(nodes)
    triangle, lengths = unit_triangle(
        lambda rows: features[nodes[rows]] - origin - mean, len(nodes), q
    )
    with blas_threads_for(q**3):
        is_clear = len(nodes) > q and is_definite(triangle.T @ triangle, DOUBTFUL**2)
    kept = np.arange(q) if is_clear else _left_to_right(triangle, features, nodes)
    if len(kept) < q:
        _refuse_far_rows(features, nodes, kept)
    _refuse_rounded_dependence(features, triangle[:, kept], lengths[kept], kept, len(nodes))
    return kept


def _left_to_right(triangle: Floats, features: Floats, nodes: Ints) -> Ints:
    distances = _distances_from_earlier(triangle, len(nodes) - 1)
    kept = np.flatnonzero(distances > RANK_TOLERANCE)
    # Rounding moves a distance by about 1e-16 times the condition of the columns before it.
    if len(kept) and principal_axes(triangle[:, kept])[0][-1] < DOUBTFUL * np.sqrt(len(kept)):
        return _in_long_arithmetic(features[nodes])
    return kept


def _distances_from_earlier(triangle: Floats, most: int) -> Floats:
    """Each unit column's distance from the span of the earlier ones that the rule keeps."""
    distances, basis, rank = np.zeros(triangle.shape[1]), np.zeros((len(triangle),) * 2), 0
    check_deadline = deadline_check()
    for column, rest in enumerate(triangle.T):
        check_deadline(0)
        for _ in range(2):  # the second projection removes the first one's rounding
            rest = rest - basis[:rank].T @ (basis[:rank] @ rest)
        distances[column] = np.linalg.norm(rest) if rank < most else 0.0
        if distances[column] > RANK_TOLERANCE:
            basis[rank], rank = rest / distances[column], rank + 1
    return distances


def _in_long_arithmetic(features: Floats) -> Ints:
    """The rule by elimination on the exact Gram matrix, in integers with `LONG_BITS` to spare."""
    from flint import fmpz_mat

    integers = fmpz_mat(np.insert(as_integers(features), 0, 1, axis=1).tolist())
    exact = (integers.transpose() * integers).tolist()
    gram = np.array([[int(entry) for entry in row] for row in exact], dtype=object)
    # Eliminating the column of ones centres the others.
    gram = (gram[0, 0] * gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:])) << LONG_BITS
    tolerance, check_deadline, kept = Fraction(RANK_TOLERANCE) ** 2, deadline_check(), []
    for column, squared_length in enumerate(gram.diagonal().copy()):
        check_deadline(0)
        pivot, row, gram = gram[0, 0], gram[0, 1:], gram[1:, 1:]
        if pivot > tolerance * squared_length:
            gram = gram - np.outer(row, row) // pivot
            kept.append(column)
    return np.array(kept, dtype=np.int64)


def _refuse_far_rows(features: Floats, nodes: Ints, kept: Ints) -> None:
    """A few far rows can make up a column's whole length, so that the rule drops a real column.

    Such a column is independent once those rows are scaled down, which no true dependence is.
    """
    centre = central_row(features[nodes[:: 1 + len(nodes) // 1000]])
    steps = np.abs(features[nodes] - centre)
    sample = steps[:: 1 + len(nodes) // 1000].T
    typical = np.array([np.quantile(c[c > 0], 0.25) if c.any() else np.inf for c in sample])
    sizes = np.maximum((steps / typical).max(axis=1), 1)
    sizes = np.maximum(sizes / np.quantile(sizes, 0.25), 1)
    if sizes.max() < FAR_ROW:
        return

    def scaled(rows: slice) -> Floats:
        return np.insert(features[nodes[rows]] - centre, 0, 1, axis=1) / sizes[rows, None]

    triangle, _ = unit_triangle(scaled, len(nodes), features.shape[1] + 1)
    is_real = _distances_from_earlier(triangle, len(nodes))[1:] > DOUBTFUL
    if len(lost := np.setdiff1d(np.flatnonzero(is_real), kept)):
        raise InputError(
            f"row {nodes[sizes.argmax()]} (from 0) lies so far from the others that column "
            f"{lost[0]} would be dropped as dependent, though it is not: if that row holds a code "
            "for a missing value, replace it, or else give an l2 above 0"
        )


def _refuse_rounded_dependence(
    features: Floats, triangle: Floats, lengths: Floats, kept: Ints, n_rows: int
) -> None:
    """In single precision a dependent column is about 1e-7 away, which the rule takes as real."""
    triangle = triangular_factor(triangle)
    suspects = np.flatnonzero(np.abs(triangle.diagonal()) < HALF_PRECISION_DISTANCE)
    if not len(suspects) or (precision := column_precision(features)[kept]).max() < RANK_TOLERANCE:
        return
    # Column j of the inverse is the combination that leaves a residual of length 1 in column j.
    noise = precision * np.sqrt(np.mean(features[:, kept] ** 2, axis=0) * n_rows) / lengths
    rounding = np.linalg.norm(noise[:, None] * np.linalg.inv(triangle)[:, suspects], axis=0)
    if len(rounded := suspects[rounding > 1]):
        raise InputError(
            f"feature column {kept[rounded[0]]} (from 0) depends on earlier columns but for the "
            "rounding of single or half precision, which a huge M would fit: drop that column, "
            "compute it in float64, or give an l2 above 0"
        )
