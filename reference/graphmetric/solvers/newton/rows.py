"""The rows of a program as a linear map A of the vector x = (the entries of M, scalar variables).

Row k of A x is ⟨A_k, M⟩ plus a sparse combination of the scalars, such as thresholds. For a pair,
A_k = s_k δ_k δ_kᵀ, and a triplet has two such terms. The subclasses store the A_k in several ways,
each the quickest somewhere.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, eye_array

from graphmetric.arrays import Floats, Ints, row_blocks
from graphmetric.numerics.distances import (
    differences,
    is_quicker_by_table,
    quadratic_forms,
    table_of_distances,
    table_scatter,
)
from graphmetric.threads import blas_threads_for

NORMAL_BLOCK_ENTRIES = 1 << 22
"""Rows of A are formed 32 MB at a time, which is enough for BLAS to reach its full speed."""

FLOPS_PER_ENTRY = 100
"""What BLAS does in the time that NumPy takes to gather or update one entry of an array."""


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
        return list(self._swaps()) if self.size**2 <= NORMAL_BLOCK_ENTRIES else []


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


@dataclass(frozen=True)
class PairRows(FactoredRows):
    """Rows of pairs, A_k = s_k δ_k δ_kᵀ."""

    signs: Floats

    @abstractmethod
    def deltas(self, rows: Any) -> Floats:
        """δ for some of the pairs."""

    @property
    def factors(self) -> list[tuple[Floats, Floats]]:
        return [(self.deltas(slice(None)), self.signs)]

    def scatter(self, weights: Floats) -> Floats:
        return self.packing.unpack(self._adjoint(weights * self.signs))

    def take(self, rows: Ints) -> "PairRows":
        return DifferenceRows(self.packing, self.scalars[rows], self.signs[rows], self.deltas(rows))

    def _packed(self, rows: slice) -> Floats:
        deltas = self.deltas(rows)
        return self.packing.products(deltas * self.signs[rows, None], deltas) * self.packing.scales


@dataclass(frozen=True)
class DifferenceRows(PairRows):
    """Pairs that are stored as their δ. A product costs q² a pair."""

    differences: Floats

    def deltas(self, rows: Any) -> Floats:
        return self.differences[rows]

    def in_basis(self, basis: Floats) -> Self:
        return replace(self, differences=self.differences @ basis)

    def in_single_precision(self) -> Self:
        return replace(self, differences=self.differences.astype(np.float32))

    @property
    def product_flops(self) -> float:
        return self.differences.size * (4 * self.packing.width + FLOPS_PER_ENTRY)

    def _apply(self, packed: Floats) -> Floats:
        metric = self.packing.unpack(packed).astype(self.differences.dtype)
        return self.signs * quadratic_forms(self.differences, metric)

    def _adjoint(self, values: Floats) -> Floats:
        signed = (self.signs * values).astype(self.differences.dtype)
        return self.packing.pack((self.differences.T * signed) @ self.differences)


@dataclass(frozen=True)
class TableRows(PairRows):
    """Many pairs of few nodes, read from the n × n table of distances. A product costs n²q."""

    points: Floats
    nodes: Ints

    def deltas(self, rows: Any) -> Floats:
        return differences(self.points, self.nodes[rows])

    def in_basis(self, basis: Floats) -> Self:
        return replace(self, points=self.points @ basis)

    def in_single_precision(self) -> Self:
        return replace(self, points=self.points.astype(np.float32))

    @property
    def product_flops(self) -> float:
        return 4 * self.points.size * sum(self.points.shape) + 2 * FLOPS_PER_ENTRY * len(self)

    @property
    def normal_flops(self) -> float:
        n, size = len(self.points), self.packing.size
        return 2 * n * size * (n + size + 10 * FLOPS_PER_ENTRY) + 5 * FLOPS_PER_ENTRY * size**2

    @cached_property
    def _cells(self) -> Ints:
        return self.nodes[:, 0] * len(self.points) + self.nodes[:, 1]

    def _table(self, values: Floats) -> Floats:
        n = len(self.points)
        sums = np.bincount(self._cells, values, n * n)
        return sums.reshape(n, n).astype(self.points.dtype, copy=False)

    def take(self, rows: Ints) -> PairRows:
        table = TableRows(
            self.packing, self.scalars[rows], self.signs[rows], self.points, self.nodes[rows]
        )
        return min(table, super().take(rows), key=lambda form: form.product_flops)

    def node_rows(self, weights: Floats) -> tuple[DifferenceRows, Floats]:
        """A row from each node to the weighted mean of its partners, and the node's total weight.

        All of a node's pairs share this part, so these n rows hold the largest curvatures.
        """
        table, n = self._table(weights), len(self.points)
        table = table + table.T
        totals = np.maximum(table.sum(axis=1), np.finfo(float).tiny)
        scalars = -eye_array(n, format="csr") if self._has_thresholds else self.scalars[:n] * 0
        offsets = self.points - table @ self.points / totals[:, None]
        return DifferenceRows(self.packing, scalars, np.ones(n), offsets), totals

    @property
    def _has_thresholds(self) -> bool:
        return self.scalars.shape[1] == len(self.points)

    def _apply(self, packed: Floats) -> Floats:
        metric = self.packing.unpack(packed).astype(self.points.dtype)
        return self.signs * table_of_distances(self.points, metric).take(self._cells)

    def _adjoint(self, values: Floats) -> Floats:
        return self.packing.pack(table_scatter(self.points, self._table(self.signs * values)))

    def _normal(self, weights: Floats, weighted_scalars: csr_array | None) -> tuple[Floats, Floats]:
        """Σ w (x_i − x_j)⁴ by the binomial theorem, which leaves sums over the nodes alone."""
        packing, points, table = self.packing, self.points, self._table(weights)
        table = table + table.T
        squares, pulls = packing.products(points, points), table @ points
        totals = table.sum(axis=1, keepdims=True)
        pulls -= totals / 2 * points
        # These are Σ_j w (x_i x_jᵀ + x_j x_iᵀ − x_i x_iᵀ) and Σ_j w x_j x_jᵀ.
        mixed = packing.products(points, pulls)
        mixed += packing.products(pulls, points)
        others = table @ squares
        fourth = squares.T @ (3 * others - 2 * mixed - totals * squares)
        metric = packing.symmetrised(fourth + fourth.T)
        metric *= packing.scales / 2
        metric *= packing.scales[:, None]
        if self._has_thresholds:  # the row of θ_i sums over the pairs at node i
            return metric, (mixed - others) * packing.scales
        dense = () if weighted_scalars is None else weighted_scalars.toarray()
        columns = [self._adjoint(column) for column in dense]
        return metric, np.reshape(columns, (-1, packing.size))


@dataclass(frozen=True)
class TripletRows(FactoredRows):
    """Triplets. With a = δ_ij and b = δ_il, A_k = aaᵀ − bbᵀ is the symmetric part of uvᵀ.

    Attributes:
        sums: u = a + b.
        differences: v = a − b.
    """

    sums: Floats
    differences: Floats

    @property
    def factors(self) -> list[tuple[Floats, Floats]]:
        signs = np.ones(len(self))
        return [((self.sums + s * self.differences) / 2, s * signs) for s in (1, -1)]

    @cached_property
    def squared_norms(self) -> Floats:
        u, v = self.sums, self.differences
        return (np.vecdot(u, u) * np.vecdot(v, v) + np.vecdot(u, v) ** 2) / 2

    def scatter(self, weights: Floats) -> Floats:
        u, v = self.sums, self.differences
        return ((u.T * weights) @ u + (v.T * weights) @ v) / 2

    def take(self, rows: Ints) -> "TripletRows":
        return TripletRows(
            self.packing, self.scalars[rows], self.sums[rows], self.differences[rows]
        )

    def in_basis(self, basis: Floats) -> Self:
        return replace(self, sums=self.sums @ basis, differences=self.differences @ basis)

    def in_single_precision(self) -> Self:
        u, v = self.sums, self.differences
        return replace(self, sums=u.astype(np.float32), differences=v.astype(np.float32))

    @property
    def product_flops(self) -> float:
        return self.sums.size * (4 * self.packing.width + FLOPS_PER_ENTRY)

    def _apply(self, packed: Floats) -> Floats:
        metric = self.packing.unpack(packed).astype(self.sums.dtype)
        return np.einsum("kc,kc->k", self.sums @ metric, self.differences).astype(np.float64)

    def _adjoint(self, values: Floats) -> Floats:
        half = (self.sums.T * values.astype(self.sums.dtype)) @ self.differences
        return self.packing.pack(half + half.T) / 2

    def _packed(self, rows: slice) -> Floats:
        u, v, packing = self.sums[rows], self.differences[rows], self.packing
        packed = packing.products(u, v)
        packed += packing.products(v, u)
        packed *= packing.scales / 2
        return packed


def rows_of_triplets(packing: Packing, points: Floats, nodes: Ints, scalars: csr_array) -> Rows:
    """The quickest form for these triplets."""
    near, far = differences(points, nodes[:, :2]), differences(points, nodes[:, ::2])
    if packing.diagonal:
        return MatrixRows(packing, scalars, (near + far) * (near - far))
    return TripletRows(packing, scalars, near + far, near - far)


def rows_of_pairs(
    packing: Packing, points: Floats, nodes: Ints, signs: Floats, scalars: csr_array
) -> Rows:
    """The quickest form for these pairs. The scalars are thresholds, or at most one."""
    if packing.diagonal:
        return MatrixRows(packing, scalars, differences(points, nodes) ** 2 * signs[:, None])
    if is_quicker_by_table(points, nodes):
        return TableRows(packing, scalars, signs, points, nodes)
    return DifferenceRows(packing, scalars, signs, differences(points, nodes))
