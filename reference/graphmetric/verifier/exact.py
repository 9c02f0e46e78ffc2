"""Exact arithmetic on arrays. Every float is an integer times a power of two.

Large arrays are held as digits in base 2^18, each at most 2^17 in size. A product of two digits is
at most 2^34, so a sum of up to 2^19 of them is an integer of at most 2^53. Doubles hold all such
integers, so BLAS computes these sums without rounding, in whatever order it adds.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import fmpz_mat

from graphmetric.errors import TooLargeError

BITS = 18
MAX_TERMS = 1 << 17
"""Pairs in one sum: each adds up to three products to an entry, which must stay under 2^19."""
CACHED = 1 << 14
"""Numbers that are worked on at a time, so that their digits stay in the cache."""
MAX_DIGITS = 1 << 28
"""In one array. This bounds memory, and keeps the int64 sums in `inner` within 2^62."""
Array = np.ndarray[Any, Any]


class Exact(NamedTuple):
    """The array Σ_d digits[d] · 2^(18 (place + d))."""

    digits: Array
    place: int

    @property
    def unit(self) -> Fraction:
        return Fraction(2) ** (BITS * self.place)

    def integers(self, place: int | None = None) -> Array:
        """The array as Python integers, in units of `unit` or of a lower place."""
        total = self.digits[-1].astype(object)
        for digit in self.digits[-2::-1]:
            total = (total << BITS) + digit.astype(object)
        return total if place is None else total << BITS * (self.place - place)

    def rows(self, rows: Array) -> "Exact":
        return Exact(self.digits.take(rows, axis=1), self.place)

    def part(self, rows: slice) -> "Exact":
        """These rows, without the low digits that only other rows need."""
        digits = self.digits[:, rows]
        first = next((d for d, digit in enumerate(digits) if digit.any()), 0)
        return Exact(digits[first:], self.place + first)

    def transposed(self) -> "Exact":
        return Exact(np.moveaxis(self.digits, 1, -1), self.place)


def exact(values: Array, shifts: Any = 0) -> Exact:
    """values · 2^shifts. Each step takes the leading bits off the floats, which never rounds."""
    if not values.any():
        return Exact(np.zeros((1, *values.shape), dtype=np.int32), 0)
    powers = (np.frexp(values)[1] + shifts)[values != 0]
    top = int(powers.max()) // BITS
    most = top - (int(powers.min()) - 53) // BITS + 1
    digits, used = _zeros((most, *values.shape), np.int32), 0
    for rows in blocks(len(values), CACHED // values[0].size):
        rest, count = values[rows], 0
        while rest.any():
            power = shifts - BITS * (top - count)
            with np.errstate(under="ignore"):
                scaled = np.ldexp(rest, power)
                digits[most - 1 - count, rows] = digit = np.rint(scaled)
                rest = np.where(digit == 0, rest, np.ldexp(scaled - digit, -power))
            count += 1
        used = max(used, count)
    return Exact(digits[most - used :], top - used + 1)


def carried(sums: Array, place: int) -> Exact:
    """Bring digits of up to 2^62 back within ±2^17."""
    digits, used = _zeros((len(sums) + 3, *sums.shape[1:]), np.int32), 1
    for rows in blocks(sums.shape[1], CACHED * sums.shape[1] // sums[0].size):
        carry = np.zeros_like(sums[0, rows])
        for d in range(len(digits)):
            total = carry + sums[d, rows] if d < len(sums) else carry
            if total.any():
                carry = (total + (1 << BITS - 1)) >> BITS
                digits[d, rows], used = total - (carry << BITS), max(used, d + 1)
            else:
                carry = total
    return Exact(digits[:used], place)


def added(*terms: Exact) -> Exact:
    """The sum of a few arrays of one shape."""
    place = min(term.place for term in terms)
    length = max(term.place + len(term.digits) for term in terms) - place
    sums = _zeros((length, *terms[0].digits.shape[1:]), np.int64)
    for term in terms:
        sums[term.place - place :][: len(term.digits)] += term.digits
    return carried(sums, place)


def joined(parts: list[Exact]) -> Exact:
    """Vectors that have the same place, one after another."""
    length = max(len(part.digits) for part in parts)
    padded = [np.pad(part.digits, [(0, length - len(part.digits)), (0, 0)]) for part in parts]
    return Exact(np.hstack(padded), parts[0].place)


def product(left: Exact, right: Exact, times: Callable[[Array, Array], Iterable[Array]]) -> Exact:
    """Long multiplication. `times` applies a digit of left to each of right, keeping the shape."""
    others = right.digits.astype(np.float64)
    sums = _zeros((len(left.digits) + len(others) - 1, *others.shape[1:]), np.int64)
    for offset, digit in enumerate(left.digits.astype(np.float64)):
        for total, term in zip(sums[offset:], times(digit, others), strict=False):
            np.add(total, term, out=total, dtype=np.int64, casting="unsafe")
    return carried(sums, left.place + right.place)


def inner(left: Exact, right: Exact, diagonal: bool = False) -> Exact:
    """leftᵀ right, or only its diagonal."""
    (n_left, length, q), place = left.digits.shape, left.place + right.place
    sums = _zeros((n_left + len(right.digits) - 1, *([q] if diagonal else [q, q])), np.int64)
    for rows in blocks(length, CACHED // q + 500):
        one, other = left.part(rows), right.part(rows)
        others, first = other.digits.astype(np.float64), one.place + other.place - place
        for offset, a in enumerate(one.digits.astype(np.float64), first):
            terms = np.einsum("kc,dkc->dc", a, others) if diagonal else a.T @ others
            sums[offset : offset + len(others)] += terms.astype(np.int64)
    return carried(sums, place)


def dot(left: Exact, right: Exact) -> Fraction:
    """The inner product of two vectors of at most MAX_TERMS entries."""
    sums = (left.digits.astype(np.float64) @ right.digits.astype(np.float64).T).astype(np.int64)
    by_digit = Exact(sums, 0).integers()
    return Exact(by_digit[:, None], 0).integers()[0] * left.unit * right.unit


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


def _zeros(shape: tuple[int, ...], dtype: Any) -> Array:
    if math.prod(shape) > MAX_DIGITS:
        raise TooLargeError("the certificate's numbers span too many orders of magnitude to verify")
    return np.zeros(shape, dtype)
