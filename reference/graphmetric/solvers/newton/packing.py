"""A symmetric or diagonal matrix as a vector of its free entries."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from graphmetric.arrays import Floats, Ints, row_blocks

CACHED_ENTRIES = 1 << 22
"""Tables of indices are kept if they take at most 32 MB each."""


class Packing:
    """The free entries of a symmetric or diagonal matrix as a vector, with inner products kept."""

    def __init__(self, width: int, diagonal: bool) -> None:
        self.width, self.diagonal = width, diagonal
        self.rows, self.columns = np.diag_indices(width) if diagonal else np.triu_indices(width)
        self.scales = np.where(self.rows == self.columns, 1.0, np.sqrt(2))
        self.size = len(self.scales)
        self._flat = self.rows * width + self.columns
        self._places = np.zeros((width, width), dtype=np.intp)
        self._shares = np.zeros((width, width))
        for entry in (self.rows, self.columns), (self.columns, self.rows):
            self._places[entry], self._shares[entry] = np.arange(self.size), 1 / self.scales

    def entries(self, matrix: Floats) -> Floats:
        return matrix.take(self._flat)

    def pack(self, matrix: Floats) -> Floats:
        return matrix.take(self._flat) * self.scales

    def unpack(self, vector: Floats) -> Floats:
        """The matrix that the first entries of the vector stand for."""
        return vector.take(self._places) * self._shares

    def products(self, left: Floats, right: Floats) -> Floats:
        """left[k, a] · right[k, b] for each row k and each free entry (a, b)."""
        return left.take(self.rows, axis=1) * right.take(self.columns, axis=1)

    def congruence(self, matrix: Floats) -> Floats:
        """The packed form of X ↦ A X Aᵀ."""
        a, b = matrix.take(self.rows, 0), matrix.take(self.columns, 0)
        packed = self.products(a, b)
        packed += self.products(b, a)
        packed *= self.scales
        packed *= self.scales[:, None] / 2
        return packed

    def symmetrised(self, tensor: Floats) -> Floats:
        """The mean of T[ab, cd], T[ac, bd] and T[ad, bc], for a symmetric matrix T of entries."""
        total = tensor.copy()
        for block, first, second in self._cached_swaps or self._swaps():
            total[block] += tensor.take(first) + tensor.take(second)
        total /= 3
        return total

    def _swaps(self) -> Iterator[tuple[slice, Ints, Ints]]:
        """For blocks of rows (a, b), the flat places of [ac, bd] and of [ad, bc]."""
        for block in row_blocks(self.size, self.size):
            a, b = self._places[self.rows[block]] * self.size, self._places[self.columns[block]]
            c, d = self.rows, self.columns
            yield (
                block,
                a.take(c, axis=1) + b.take(d, axis=1),
                a.take(d, axis=1) + b.take(c, axis=1),
            )

    @cached_property
    def _cached_swaps(self) -> list[tuple[slice, Ints, Ints]]:
        return list(self._swaps()) if self.size**2 <= CACHED_ENTRIES else []
