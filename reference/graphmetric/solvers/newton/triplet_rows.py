"""Rows of triplets, as stored differences or from the table of distances."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from graphmetric.arrays import Floats, Ints
from graphmetric.numerics.distances import (
    differences,
    is_quicker_by_table,
)
from graphmetric.solvers.newton.packing import Packing
from graphmetric.solvers.newton.pair_rows import TableRows
from graphmetric.solvers.newton.rows import FLOPS_PER_ENTRY, FactoredRows, MatrixRows, Rows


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


@dataclass(frozen=True)
class TripletTable(FactoredRows):
    """Many triplets of few nodes.

    Attributes:
        pairs: Every row's (i, j), and then every row's (i, l), read from the table of distances.
    """

    pairs: TableRows

    @property
    def factors(self) -> list[tuple[Floats, Floats]]:
        return self.take(np.arange(len(self))).factors

    @cached_property
    def squared_norms(self) -> Floats:
        return self.pairs.squared_norms.reshape(2, -1).sum(axis=0)

    def scatter(self, weights: Floats) -> Floats:
        return self.pairs.scatter(np.tile(weights, 2))

    def take(self, rows: Any) -> TripletRows:
        ends = self.pairs.nodes.reshape(2, -1, 2)[:, rows]
        near, far = (differences(self.pairs.points, part) for part in ends)
        return TripletRows(self.packing, self.scalars[rows], near + far, near - far)

    def in_basis(self, basis: Floats) -> Self:
        return replace(self, pairs=self.pairs.in_basis(basis))

    def in_single_precision(self) -> Self:
        return replace(self, pairs=self.pairs.in_single_precision())

    @property
    def product_flops(self) -> float:
        return self.pairs.product_flops

    def _apply(self, packed: Floats) -> Floats:
        return self.pairs.apply(packed).reshape(2, -1).sum(axis=0)

    def _adjoint(self, values: Floats) -> Floats:
        return self.pairs.adjoint(np.tile(values, 2))

    def _packed(self, rows: slice) -> Floats:
        return self.take(rows)._packed(slice(None))


def rows_of_triplets(packing: Packing, points: Floats, nodes: Ints, scalars: csr_array) -> Rows:
    """The quickest form for these triplets."""
    ends = np.vstack([nodes[:, :2], nodes[:, ::2]])
    # A product costs one δ a row, so the table must be the quicker for half of the pairs.
    if not packing.diagonal and all(
        is_quicker_by_table(points, half) for half in np.split(ends, 2)
    ):
        signs, no_scalars = np.repeat([1.0, -1.0], len(nodes)), csr_array((len(ends), 0))
        return TripletTable(packing, scalars, TableRows(packing, no_scalars, signs, points, ends))
    near, far = differences(points, nodes[:, :2]), differences(points, nodes[:, ::2])
    if packing.diagonal:
        return MatrixRows(packing, scalars, (near + far) * (near - far))
    return TripletRows(packing, scalars, near + far, near - far)
