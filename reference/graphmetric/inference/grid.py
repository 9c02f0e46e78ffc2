"""Costs as Python integers, so that bounds are computed without rounding.

Every float is a multiple of a power of two. The largest power that divides all the costs is their
quantum: two networks cost the same, or differ by at least that much.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphmetric.arrays import Floats, Ints

Exact = NDArray[Any]
"""An array of Python integers, in the units of a `Grid`."""

LARGEST = float(np.finfo(float).max)


@dataclass(frozen=True)
class Grid:
    """The multiples of 2**unit."""

    unit: int

    @classmethod
    def under(cls, costs: Floats, bits: int) -> "Grid":
        """The grid on which the quantum of the finite costs is 2**bits units."""
        digits, powers = _split(np.abs(costs[(costs != 0) & (costs < np.inf)]))
        quantum = np.ldexp((digits & -digits).astype(float), powers).min(initial=np.inf)
        return cls(math.frexp(quantum)[1] - 1 - bits)

    def exact(self, values: Floats) -> Exact:
        """The values in units, rounded down if they are not on the grid."""
        return to_integers(values, -self.unit)

    def floats_above(self, values: Exact) -> Floats:
        """The least float that is at least each value."""
        largest = self.exact(np.array([LARGEST]))[0]
        clipped = np.clip(values, -largest, largest)
        near = to_floats(clipped, self.unit)
        with np.errstate(over="ignore"):
            return np.where(self.exact(near) < values, np.nextafter(near, np.inf), near)

    def floats_below(self, values: Exact) -> Floats:
        return 0.0 - self.floats_above(-values)

    def fraction(self, value: int) -> Fraction:
        return value * Fraction(2) ** self.unit


def float_below(value: Fraction | float) -> float:
    """The largest float that is at most the value."""
    if value < -LARGEST:
        return -math.inf
    near = float(min(value, LARGEST))
    return near if near <= value else math.nextafter(near, -math.inf)


def exact_sum(costs: Floats) -> Fraction:
    grid = Grid.under(costs, 0)
    return grid.fraction(int(grid.exact(costs).sum()))


def exact_dot(values: Exact, counts: Ints) -> int:
    used = counts != 0
    return int((values[used] * counts[used].astype(object)).sum())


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
