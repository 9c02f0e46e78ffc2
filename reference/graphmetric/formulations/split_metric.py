"""A metric held as M = LᵀL + E, with a small E.

δᵀMδ in floats loses twice the digits that the features' conditioning costs, and ‖Lδ‖² only once.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from graphmetric.arrays import Floats
from graphmetric.numerics.linalg import psd_factor
from graphmetric.numerics.rounding import (
    gram_norm_interval,
    sum_interval,
)

if TYPE_CHECKING:
    pass

LEADING_BITS = 20
"""Products of two such numbers sum over 2^12 rows without rounding."""


@dataclass(frozen=True)
class SplitMetric:
    """M = factorᵀ factor + rest. It need be neither symmetric nor semidefinite.

    Attributes:
        rest: Each entry is right to one rounding. A vector stands for a diagonal, and None for 0.
        squared_norm: Bounds on ‖M‖²_F.
        trace: Bounds on tr(M).
    """

    factor: Floats
    rest: Floats | None
    squared_norm: tuple[float, float]
    trace: tuple[float, float]

    @classmethod
    def of_factor(cls, factor: Floats) -> "SplitMetric":
        """Exactly LᵀL, which floats could only round."""
        used = factor[factor.any(axis=1)]
        with np.errstate(over="ignore", invalid="ignore"):
            return cls(used, None, gram_norm_interval(used), sum_interval(used**2))

    @classmethod
    def of_matrix(cls, matrix: Floats) -> "SplitMetric":
        """Exactly this (q, q) matrix."""
        no_rows = np.empty((0, len(matrix)))
        if not matrix.any():
            return cls.of_factor(no_rows)
        with np.errstate(over="ignore", invalid="ignore"):
            least, most = sum_interval(matrix**2)
            sizes = (max(0.0, least), most), sum_interval(matrix.diagonal())
            if np.count_nonzero(matrix) == np.count_nonzero(matrix.diagonal()):
                return cls(no_rows, matrix.diagonal(), *sizes)
            factor = _short_factor(matrix)
            return cls(factor, matrix - factor.T @ factor, *sizes)

    def times(self, scale: float) -> "SplitMetric":
        """About scale · M, for searches: the products are rounded."""
        rest = None if self.rest is None else scale * self.rest
        (small, large), (least, most) = self.squared_norm, self.trace
        sizes = (scale**2 * small, scale**2 * large), (scale * least, scale * most)
        return SplitMetric(math.sqrt(scale) * self.factor, rest, *sizes)


def _short_factor(matrix: Floats) -> Floats:
    """L with LᵀL near the matrix if that is semidefinite, and so few bits that LᵀL is exact."""
    roots = np.sqrt(np.abs(matrix.diagonal()))
    divisors = np.where(roots > 0, roots, 1)
    factor = psd_factor((matrix / divisors / divisors[:, None]).clip(-1, 1)) * roots
    places = np.frexp(np.abs(factor).max(axis=0))[1] - LEADING_BITS
    short = np.ldexp(np.rint(np.ldexp(factor, -places)), places)
    return short[short.any(axis=1)]
