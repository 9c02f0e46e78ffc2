"""Exact arithmetic on arrays. Every float is an integer times a power of two.

Large arrays are held as digits in base 2^18, each at most 2^17 in size. A product of two digits is
at most 2^34, so a sum of up to 2^19 of them is an integer of at most 2^53. Doubles hold all such
integers, so BLAS computes these sums without rounding, in whatever order it adds.
"""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import fmpz_mat

from graphmetric.errors import TooLargeError

BITS = 18
MAX_TERMS = 1 << 17
MAX_DIGITS = 200_000_000
Array = np.ndarray[Any, Any]


class Exact(NamedTuple):
    """The array Σ_d digits[d] · 2^(18 (place + d))."""

    digits: Array
    place: int

    @property
    def unit(self) -> Fraction:
        return Fraction(2) ** (BITS * self.place)

    def integers(self) -> Array:
        """The array in units of `unit`, as Python integers."""
        total = self.digits[-1].astype(object)
        for digit in self.digits[-2::-1]:
            total = (total << BITS) + digit.astype(object)
        return total

    def rows(self, rows: Array) -> "Exact":
        return Exact(self.digits.take(rows, axis=1), self.place)

    def transposed(self) -> "Exact":
        return Exact(np.moveaxis(self.digits, 1, -1), self.place)


def exact(values: Array, shifts: Any = 0) -> Exact:
    """values · 2^shifts. Each step cuts the leading bits off the floats, which never rounds."""
    place = int((np.frexp(values)[1] + shifts).max(where=values != 0, initial=-9999)) // BITS
    digits: list[Array] = []
    while values.any():
        _check_room(len(digits) * values.size)
        with np.errstate(under="ignore"):
            digit = np.trunc(np.ldexp(values, shifts - BITS * place))
            values = values - np.ldexp(digit, BITS * place - shifts)
        digits, place = [digit.astype(np.int32), *digits], place - 1
    return carried(digits, place + 1) if digits else Exact(np.zeros((1, *values.shape), int), 0)


def carried(sums: Any, place: int) -> Exact:
    """Bring digits of up to 2^62 back within ±2^17."""
    digits: list[Array] = []
    carry = np.zeros(sums[0].shape, dtype=np.int64)
    while len(digits) < len(sums) or carry.any():
        total = carry + sums[len(digits)] if len(digits) < len(sums) else carry
        carry = (total + (1 << BITS - 1)) >> BITS
        digits.append((total - (carry << BITS)).astype(np.int32))
    while len(digits) > 1 and not digits[-1].any():
        digits.pop()
    return Exact(np.stack(digits), place)


def product(left: Exact, right: Exact, times: Callable[[Array, Array], Array]) -> Exact:
    """Long multiplication. `times` is bilinear, and takes one digit of left and all of right."""
    sums, others = None, right.digits.astype(np.float64)
    for offset, digit in enumerate(left.digits):
        terms = times(digit.astype(np.float64), others)
        if sums is None:
            _check_room((len(left.digits) + len(others)) * terms[0].size)
            sums = np.zeros((len(left.digits) + len(others) - 1, *terms.shape[1:]), dtype=np.int64)
        sums[offset : offset + len(others)] += terms.astype(np.int64)
    return carried(sums, left.place + right.place)


def inner(left: Exact, right: Exact, diagonal: bool = False) -> Exact:
    """leftᵀ right, or only its diagonal, for at most 2^19 rows."""
    return product(left, right, lambda a, b: np.einsum("kc,dkc->dc", a, b) if diagonal else a.T @ b)


def blocks(length: int, step: int) -> Iterator[slice]:
    step = min(max(step, 1), MAX_TERMS)
    return (slice(start, start + step) for start in range(0, length, step))


def is_semidefinite(matrix: Array) -> bool:
    """True only if this symmetric matrix of Python integers is positive semidefinite.

    It is so if its part A on a basis of its columns is definite, and A is definite if some TᵀAT is
    strictly diagonally dominant. Floats only suggest T, and gain some 15 digits a round.
    """
    if not matrix.any():
        return True
    echelon, _, rank = fmpz_mat(matrix.tolist()).rref()
    basis = [next(c for c, entry in enumerate(row) if entry) for row in echelon.tolist()[:rank]]
    matrix = matrix[np.ix_(basis, basis)]
    for _ in range(40):
        if (2 * matrix.diagonal() > abs(matrix).sum(axis=1)).all():
            return True
        halves = np.array([entry.bit_length() // 2 for entry in matrix.diagonal()], dtype=object)
        matrix = matrix << (2 * halves.max() - halves[:, None] - halves)
        if matrix.diagonal().min() <= 0 or abs(matrix).max() > matrix.diagonal().max():
            return False
        values, vectors = np.linalg.eigh((matrix / matrix.max()).astype(np.float64))
        hint = np.ldexp(vectors / np.sqrt(np.abs(values) + 1e-17), 64)
        turn = fmpz_mat([[int(entry) for entry in row] for row in hint.tolist()])
        turned = turn.transpose() * fmpz_mat(matrix.tolist()) * turn
        matrix = np.array([[int(entry) for entry in row] for row in turned.tolist()], dtype=object)
    return False


def rounded(value: Fraction, towards: float) -> float:
    """The nearest float to a number ≥ 0 on the side of `towards`, which is 0 or infinity."""
    near = float(min(value, Fraction(math.nextafter(math.inf, 0))))
    return math.nextafter(near, towards) if (near < value if towards else near > value) else near


def _check_room(n_digits: int) -> None:
    if n_digits > MAX_DIGITS:
        raise TooLargeError("the certificate's numbers span too many orders of magnitude to verify")
