"""Costs as Python integers, so that bounds are computed without rounding.

Every float is a multiple of a power of two. The largest power that divides all the costs is their
quantum: two networks cost the same, or differ by at least that much. So a lower bound within one
quantum of a network's cost proves it optimal.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphmetric.arrays import Floats, Ints, row_blocks

Exact = NDArray[Any]
"""An array of Python integers, in the units of a `Grid`."""

QUANTUM_BITS = 80
QUANTUM = 1 << QUANTUM_BITS
"""The quantum in units of the grid. Multipliers are fractions of it, so the grid is finer."""


@dataclass(frozen=True)
class Grid:
    """One unit is 2**unit, and every finite cost is smaller than 2**top."""

    unit: int
    top: int

    @classmethod
    def under(cls, matrix: Floats) -> "Grid":
        """The grid for the finite entries of a symmetric matrix."""
        lowest, highest = math.inf, 0.0
        for rows in row_blocks(*matrix.shape):
            sizes = np.abs(matrix[rows, rows.start :])
            if len(sizes := sizes[(sizes > 0) & (sizes < np.inf)]):
                digits, powers = _split(sizes)
                lowest = min(lowest, np.ldexp((digits & -digits).astype(float), powers).min())
                highest = max(highest, sizes.max())
        return cls(math.frexp(lowest)[1] - 1 - QUANTUM_BITS, math.frexp(highest)[1])

    def exact(self, costs: Floats) -> Exact:
        return to_integers(costs, -self.unit)

    def float_below(self, value: int) -> float:
        """The largest float that is at most `value` units."""
        exact = value * Fraction(2) ** self.unit
        largest = Fraction(np.finfo(float).max)
        if exact < -largest:
            return -math.inf
        near = float(min(exact, largest))
        return near if near <= exact else math.nextafter(near, -math.inf)


def to_integers(values: Floats, power: int) -> Exact:
    """values · 2**power, rounded down."""
    digits, powers = _split(values)
    shifts = powers + power
    digits >>= np.clip(-shifts, 0, 63)
    return digits.astype(object) << np.maximum(shifts, 0).astype(object)


def to_floats(values: Exact, power: int) -> Floats:
    """values · 2**power, each rounded once."""
    return (values << power if power >= 0 else values / (1 << -power)).astype(np.float64)


def _split(values: Floats) -> tuple[Ints, Ints]:
    """Whole digits and powers with values = digits · 2**powers."""
    fractions, powers = np.frexp(values)
    return (fractions * 2.0**53).astype(np.int64), powers - 53
