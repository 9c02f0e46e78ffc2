"""The residuals of some pairs as a linear map of the variables x = (packed M, extras)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array

from graphmetric.arrays import Floats, row_blocks
from graphmetric.numerics.distances import quadratic_forms
from graphmetric.threads import blas_threads_for

NORMAL_BLOCK_ENTRIES = 1 << 22
TINY_ENTRIES = 30_000


class Packing:
    """The free entries of a symmetric or diagonal matrix as a vector, with inner products kept."""

    def __init__(self, width: int, diagonal: bool) -> None:
        self.width, self.diagonal = width, diagonal
        self.rows, self.columns = np.diag_indices(width) if diagonal else np.triu_indices(width)
        self.scales = np.where(self.rows == self.columns, 1.0, np.sqrt(2))
        self.size = len(self.scales)
        self._flat = self.rows * width + self.columns
        self._sources = np.zeros((width, width), dtype=np.intp)
        self._shares = np.zeros((width, width))
        for place in (self.rows, self.columns), (self.columns, self.rows):
            self._sources[place], self._shares[place] = np.arange(self.size), 1 / self.scales

    def entries(self, matrix: Floats) -> Floats:
        return matrix.take(self._flat)

    def pack(self, matrix: Floats) -> Floats:
        return matrix.take(self._flat) * self.scales

    def unpack(self, vector: Floats) -> Floats:
        """The matrix that the first entries of the vector stand for."""
        return vector.take(self._sources) * self._shares

    def congruence(self, matrix: Floats) -> Floats:
        """The packed form of X ↦ A X A, for a symmetric A."""
        a, b = matrix.take(self.rows, 0), matrix.take(self.columns, 0)
        products = a.take(self.rows, 1) * b.take(self.columns, 1)
        products += a.take(self.columns, 1) * b.take(self.rows, 1)
        products *= self.scales
        products *= self.scales[:, None] / 2
        return products


@dataclass(frozen=True)
class Rows:
    """The map A with (A x)_k = s_k δ_kᵀ M δ_k + (`extras` @ the rest of x)_k."""

    packing: Packing
    deltas: Floats
    signs: Floats
    extras: csr_array | None

    @cached_property
    def size(self) -> int:
        """The length of x."""
        return self.packing.size + (0 if self.extras is None else self.extras.shape[1])

    @cached_property
    def dense(self) -> Floats:
        """The columns of A that multiply M."""
        packing = self.packing
        products = self.deltas.take(packing.rows, axis=1)
        for rows in row_blocks(len(products), packing.size):
            products[rows] *= self.deltas[rows].take(packing.columns, axis=1) * packing.scales
        products *= self.signs[:, None]
        return products

    @cached_property
    def whole(self) -> Floats:
        """A, as one dense matrix."""
        return self.dense if self.extras is None else np.hstack([self.dense, self.extras.toarray()])

    @cached_property
    def _is_tiny(self) -> bool:
        """Whether one product with A costs less than the several calls that avoid forming it."""
        return len(self.deltas) * self.size <= TINY_ENTRIES

    @cached_property
    def _extras_transposed(self) -> Any:
        return None if self.extras is None else self.extras.T.tocsr()

    def apply(self, x: Floats) -> Floats:
        """A x."""
        if self._is_tiny:
            return self.whole @ x
        matrix = x[: self.packing.size] if self.packing.diagonal else self.packing.unpack(x)
        values = self.signs * quadratic_forms(self.deltas, matrix.astype(self.deltas.dtype))
        return values if self.extras is None else values + self.extras @ x[self.packing.size :]

    def adjoint(self, values: Floats) -> Floats:
        """Aᵀ v."""
        if self._is_tiny:
            return values @ self.whole
        weighted = self.deltas * (self.signs * values).astype(self.deltas.dtype)[:, None]
        if self.packing.diagonal:
            packed = np.einsum("kc,kc->c", weighted, self.deltas).astype(np.float64)
        else:
            packed = self.packing.pack(weighted.T @ self.deltas)
        if self.extras is None:
            return packed
        return np.concatenate([packed, self._extras_transposed @ values])

    def normal(self, weights: Floats) -> Floats:
        """Aᵀ diag(weights) A."""
        if self._is_tiny:
            return (self.whole.T * weights) @ self.whole
        d, roots = self.packing.size, np.sqrt(weights)[:, None]
        matrix = np.zeros((self.size, self.size))
        with blas_threads_for(len(weights) * d * d):
            for rows in row_blocks(len(weights), d, NORMAL_BLOCK_ENTRIES):
                scaled = self.dense[rows] * roots[rows]
                matrix[:d, :d] += scaled.T @ scaled
        if (transposed := self._extras_transposed) is not None:
            weighted = transposed.copy()
            weighted.data *= weights[weighted.indices]
            matrix[d:, :d] = weighted @ self.dense
            matrix[:d, d:] = matrix[d:, :d].T
            matrix[d:, d:] = (weighted @ self.extras).toarray()
        return matrix


@dataclass(frozen=True)
class Cholesky:
    """A lower triangular factor of a positive definite matrix."""

    factor: Floats

    @classmethod
    def of(cls, matrix: Floats) -> "Cholesky":
        """Factorise a semidefinite matrix with a positive diagonal, regularised as it needs."""
        diagonal = matrix.diagonal().copy()
        for ridge in (1e-15, 1e-13, 1e-10, 1e-6):
            matrix.flat[:: len(matrix) + 1] = diagonal * (1 + ridge)
            with blas_threads_for(len(matrix) ** 3 / 30):
                factor, failed = lapack.dpotrf(matrix.T, lower=True, clean=False)
            if not failed:
                return cls(factor)
        raise np.linalg.LinAlgError("the Newton system is not positive definite")

    def solve(self, right: Floats) -> Floats:
        return lapack.dpotrs(self.factor, right, lower=True)[0]
