"""Rows of pairs, A_k = s_k δ_k δ_kᵀ, as stored differences or from the table of distances."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, eye_array

from graphmetric.arrays import Floats, Ints
from graphmetric.numerics.distances import (
    differences,
    is_quicker_by_table,
    quadratic_forms,
    table_of_distances,
    table_scatter,
)
from graphmetric.solvers.newton.packing import Packing
from graphmetric.solvers.newton.rows import FLOPS_PER_ENTRY, FactoredRows, MatrixRows, Rows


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


def rows_of_pairs(
    packing: Packing, points: Floats, nodes: Ints, signs: Floats, scalars: csr_array
) -> Rows:
    """The quickest form for these pairs. The scalars are thresholds, or at most one."""
    if packing.diagonal:
        return MatrixRows(packing, scalars, differences(points, nodes) ** 2 * signs[:, None])
    if is_quicker_by_table(points, nodes):
        return TableRows(packing, scalars, signs, points, nodes)
    return DifferenceRows(packing, scalars, signs, differences(points, nodes))
