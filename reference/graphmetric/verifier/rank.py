"""The rank rule, which says on which columns a program with a full M and no penalty is defined.

    From left to right, drop a centred column when its distance from the span of those kept is at
    most 1e-9 of its length.

Both directions matter: a column wrongly dropped could raise the lower bound past the optimum, and
one wrongly kept could take the upper bound below it. A writer applies the rule in floats, so within
a factor of LEEWAY of the tolerance either choice is accepted.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpz_mat

from graphmetric.limits import RANK_TOLERANCE
from graphmetric.verifier.exact import Array, Exact, inner, is_semidefinite
from graphmetric.verifier.reader import require
from graphmetric.verifier.rows import Certificate

LEEWAY = 2
"""Far more than rounding can move a distance that the writer did not compute exactly."""


def check_columns(c: Certificate, x: Exact) -> dict[int, float]:
    """Raise unless the file follows the rule; return each dropped column's relative distance."""
    if c.diagonal or c.l2 or c.trace:
        return {}
    m, q = c.features.shape
    gram = centred_gram(x)
    low, high = (Fraction(RANK_TOLERANCE) / LEEWAY) ** 2, (Fraction(RANK_TOLERANCE) * LEEWAY) ** 2

    # Usually one test shows that every kept column is far from all the others.
    kept, lengths = gram[c.kept][:, c.kept], gram.diagonal()[c.kept]
    plain = lengths.all() and is_semidefinite(kept * (1 // low) - np.diag(lengths))
    distances = {}
    for column in c.dropped.tolist() if plain else range(q):
        before = c.kept[c.kept < column]
        # The columns before have passed, so they are independent, and m − 1 of them span all.
        square = Fraction(0) if len(before) == m - 1 else squared_distance(gram, before, column)
        away = f"its relative distance from the kept columns before it is {math.sqrt(square):.2g}"
        if column in c.dropped:
            require(square <= high, f"column {column} may not be dropped: {away}")
            distances[column] = math.sqrt(square)
        else:
            require(square >= low, f"column {column} must be dropped: {away}")
    return distances


def centred_gram(x: Exact) -> Array:
    """A multiple of the Gram matrix of the centred columns, in Python integers."""
    m = x.digits.shape[1]
    sums = Exact(x.digits.sum(axis=1, dtype=np.int64), 0).integers()
    return m * inner(x, x).integers() - np.outer(sums, sums)


def squared_distance(gram: Array, others: Array, column: int) -> Fraction:
    """From a column to the span of others, over its squared length. A constant column has 0."""
    if gram[column, column] == 0 or len(others) == 0:
        return Fraction(gram[column, column] != 0)
    overlaps = fmpz_mat(gram[others, column, None].tolist())
    weights: Any = fmpz_mat(gram[others][:, others].tolist()).solve(overlaps)
    projected = (weights.transpose() * overlaps)[0, 0]
    return 1 - Fraction(int(projected.p), int(projected.q) * gram[column, column])
