"""The rows of a program as a linear map A of the vector x = (the entries of M, scalar variables).

Row k of A x is ⟨A_k, M⟩ plus a sparse combination of the scalars, such as thresholds. For a pair,
A_k = s_k δ_k δ_kᵀ, and a triplet has two such terms. The subclasses store the A_k in several ways,
each the quickest somewhere.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from graphmetric.arrays import Floats, Ints, row_blocks
from graphmetric.solvers.newton.packing import Packing
from graphmetric.threads import blas_threads_for

NORMAL_BLOCK_ENTRIES = 1 << 22
"""Rows of A are formed 32 MB at a time, which is enough for BLAS to reach its full speed."""

FLOPS_PER_ENTRY = 100
"""What BLAS does in the time that NumPy takes to gather or update one entry of an array."""


@dataclass(frozen=True)
class Rows(ABC):
    """A linear map from x to one number for each row.

    Attributes:
        scalars: The columns of A that multiply the scalar variables. There may be none.
    """

    packing: Packing
    scalars: csr_array

    def __len__(self) -> int:
        return self.scalars.shape[0]

    @property
    def size(self) -> int:
        """The length of x."""
        return self.packing.size + self.scalars.shape[1]

    def apply(self, x: Floats) -> Floats:
        """A x."""
        values = self._apply(x[: self.packing.size])
        return values + self.scalars @ x[self.packing.size :] if self.scalars.nnz else values

    def adjoint(self, values: Floats) -> Floats:
        """Aᵀ v."""
        if not self.scalars.shape[1]:
            return self._adjoint(values)
        return np.concatenate([self._adjoint(values), self._scalars_transposed @ values])

    def scalar_curvatures(self, weights: Floats) -> Floats:
        """The scalars' part of the diagonal of Aᵀ diag(weights) A. Their coefficients are ±1."""
        return abs(self._scalars_transposed) @ weights if self.scalars.shape[1] else np.empty(0)

    def normal(self, weights: Floats) -> Floats:
        """Aᵀ diag(weights) A."""
        with blas_threads_for(self.normal_flops):
            if not self.scalars.shape[1]:
                return self._normal(weights, None)[0]
            weighted = self._scalars_transposed.copy()
            weighted.data = weighted.data * weights[weighted.indices]
            metric, mixed = self._normal(weights, weighted)
        return np.block([[metric, mixed.T], [mixed, (weighted @ self.scalars).toarray()]])

    @property
    def normal_flops(self) -> float:
        """About what `normal` costs."""
        return len(self) * self.packing.size * (self.packing.size + 3 * FLOPS_PER_ENTRY)

    @cached_property
    def squared_norms(self) -> Floats:
        """About ‖A_k‖², exactly so for pairs."""
        identity = self.packing.pack(np.eye(self.packing.width))
        return self._apply(identity) ** 2

    @abstractmethod
    def in_basis(self, basis: Floats) -> Self:
        """The same rows as functions of N, where M = basis N basisᵀ."""

    @abstractmethod
    def _apply(self, packed: Floats) -> Floats: ...

    @abstractmethod
    def _adjoint(self, values: Floats) -> Floats: ...

    @abstractmethod
    def _packed(self, rows: slice) -> Floats:
        """Some of the A_k, packed."""

    def _normal(self, weights: Floats, weighted_scalars: csr_array | None) -> tuple[Floats, Floats]:
        size = self.packing.size
        metric, mixed = np.zeros((size, size)), np.zeros((self.scalars.shape[1], size))
        for rows in row_blocks(len(self), size, NORMAL_BLOCK_ENTRIES):
            block = self._packed(rows)
            if weighted_scalars is not None:
                mixed += weighted_scalars[:, rows] @ block
            block = block * np.sqrt(weights[rows, None])
            metric += block.T @ block
        return metric, mixed

    @cached_property
    def _scalars_transposed(self) -> Any:
        return self.scalars.T.tocsr()


@dataclass(frozen=True)
class MatrixRows(Rows):
    """Any rows, with each A_k packed into a row of `matrix`."""

    matrix: Floats

    def in_basis(self, basis: Floats) -> Self:
        if self.packing.diagonal:
            return replace(self, matrix=self.matrix * np.diag(basis) ** 2)
        return replace(self, matrix=self.matrix @ self.packing.congruence(basis))

    def _apply(self, packed: Floats) -> Floats:
        return self.matrix @ packed

    def _adjoint(self, values: Floats) -> Floats:
        return values @ self.matrix

    def _packed(self, rows: slice) -> Floats:
        return self.matrix[rows]


@dataclass(frozen=True)
class FactoredRows(Rows):
    """Rows for a full M, in which each A_k is a sum of one or two terms ±δδᵀ."""

    @property
    @abstractmethod
    def factors(self) -> list[tuple[Floats, Floats]]:
        """For each term, every row's δ and its sign."""

    @abstractmethod
    def scatter(self, weights: Floats) -> Floats:
        """Σ w δδᵀ over all the terms, without their signs."""

    @abstractmethod
    def take(self, rows: Ints) -> "FactoredRows":
        """Some of the rows, in the quickest form for them."""

    @abstractmethod
    def in_single_precision(self) -> Self:
        """The same rows, with products that are twice as quick and right to seven digits."""

    @property
    @abstractmethod
    def product_flops(self) -> float:
        """About what `apply` and `adjoint` cost together."""
