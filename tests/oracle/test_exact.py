import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from graphmetric.verifier.exact import BITS, Exact, exact, inner, is_semidefinite, rounded
from tests.oracle import naive

ANY_FLOAT = st.floats(allow_nan=False, allow_infinity=False)


def value(array):
    return array.integers() * array.unit


@given(arrays(float, (3, 2), elements=ANY_FLOAT), st.integers(-2000, 2000))
@settings(max_examples=100)
def test_digits_hold_any_float_exactly(values, shift):
    digits = exact(values, shift)
    assert (value(digits) == naive.fractions(values) * Fraction(2) ** shift).all()
    assert abs(digits.digits).max() <= 2 ** (BITS - 1)


@given(arrays(float, (4, 2), elements=ANY_FLOAT), arrays(float, (4, 2), elements=ANY_FLOAT))
def test_products_are_exact(left, right):
    expected = naive.fractions(left).T @ naive.fractions(right)
    assert (value(inner(exact(left), exact(right))) == expected).all()
    assert (value(inner(exact(left), exact(right), diagonal=True)) == expected.diagonal()).all()


def test_the_longest_sum_of_the_largest_digits_does_not_round():
    digit, rows = 2 ** (BITS - 1) - 1, 2**19 - 1
    column = Exact(np.full((1, rows, 1), digit), 0)
    assert inner(column, column).integers()[0, 0] == rows * digit**2


@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(0, 6), st.sampled_from([-1, 0, 1]))
@settings(max_examples=150)
def test_semidefiniteness_agrees_with_the_characteristic_polynomial(seed, q, rank, nudge):
    # A nudge of 1 against entries of 2^400 is far below anything that floats can see.
    rng = np.random.default_rng(seed)
    factor = rng.integers(-9, 10, (rank, q)).astype(object) << rng.integers(200, size=q).tolist()
    matrix = factor.T @ factor if rank else np.zeros((q, q), dtype=object)
    for place in rng.integers(q, size=rng.integers(1, 2 * q)):
        matrix[place, place] += nudge
    assert is_semidefinite(matrix) == naive.is_semidefinite(matrix)


@pytest.mark.parametrize("rows", [[[0, 1], [1, 0]], [[0, 1], [1, 5]], [[1, 2], [2, 1]], [[-1]]])
def test_indefinite_matrices(rows):
    assert not is_semidefinite(np.array(rows, dtype=object))


@given(st.fractions(min_value=0), st.integers(-1100, 1100))
def test_rounding_is_outward_and_tight(fraction, power):
    number = fraction * Fraction(2) ** power
    low, high = rounded(number, 0), rounded(number, math.inf)
    assert low <= number <= high <= math.nextafter(low, math.inf)
