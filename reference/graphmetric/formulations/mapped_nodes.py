"""A pass over the rows at one metric, in which each residual comes with a bound on its error."""

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from graphmetric.arrays import Floats, Ints, row_blocks
from graphmetric.data.pairs import count_pairs
from graphmetric.formulations.pair_sets import AllPairs, ListedPairs
from graphmetric.formulations.scan import Block, RowSet, scan
from graphmetric.formulations.split_metric import SplitMetric
from graphmetric.formulations.triplet_sets import AllTriplets
from graphmetric.numerics.distances import quadratic_forms
from graphmetric.numerics.rounding import (
    central_row,
    error_of_square,
    project,
    roundings,
    row_norms,
)
from graphmetric.threads import map_blocks

if TYPE_CHECKING:
    from graphmetric.formulations.problem import Problem

T = TypeVar("T")

FAR = 2.0**10
"""A pair this many of its lengths from the centre loses three digits if its ends are projected."""

WIDE, NEAR = 128, 4.0
"""From this rank on, a Gram matrix is quicker than the differences, if it loses just a digit: no
node may be more than this many thresholds from the centre."""


class MappedNodes:
    """The nodes as points (L x, x), between which the distance is ‖Lδ‖² + δᵀEδ.

    Attributes:
        points: L x for each node, followed by x if there is an E.
        metric: The metric between those points: the identity, and then E.
        errors: For each node, a bound on the length of the error in L x.
        radii: ‖L x‖ for each node. Nodes that occur in no pair may be left at 0.
    """

    def __init__(self, problem: "Problem", split: SplitMetric, rtol: float = 0.0) -> None:
        self.problem, self.split, self.rtol = problem, split, rtol
        self.rank, used = len(split.factor), problem.used_nodes
        is_sample = 2 * len(used) < problem.n_nodes  # or else copying the rows costs more
        features = problem.features[used] if is_sample else problem.features
        points, errors = project(features, central_row(features), split.factor.T, rtol)
        radii = row_norms(points)
        self.metric: Floats = np.ones(self.rank)
        if split.rest is not None and self.rank == 0:
            points, self.metric = features, split.rest
        elif split.rest is not None:
            points = np.hstack([points, features])
            self.metric = np.eye(self.rank + problem.n_features)
            self.metric[self.rank :, self.rank :] = split.rest
        self.points, self.errors, self.radii = (
            _spread(rows, used, problem.n_nodes) if is_sample else rows
            for rows in (points, errors, radii)
        )

    @property
    def is_finite(self) -> bool:
        return all(np.isfinite(part).all() for part in (self.errors, self.radii, self.metric))

    def scan(
        self,
        rows: RowSet,
        thresholds: Floats,
        visit: Callable[[Block, Floats], T],
        *,
        reach: float = 0.0,
        margin: float | None = None,
        merge: bool = False,
    ) -> Iterator[T]:
        """Yield `visit(block, errors)` for blocks that cover every row that costs anything.

        A residual is off by at most its entry of `errors` and one rounding of its own size.
        Rows within `reach` of a cost are covered too. The margin is the problem's, unless given.
        """
        margin, sizes = self.problem.margin if margin is None else margin, np.abs(thresholds)
        # Without E, a non-edge that costs anything is no longer than this.
        longest, drift = (
            math.sqrt(self.problem.margin + 2 * sizes.max() + reach),
            2 * self.errors.max(),
        )
        is_short = self.split.rest is None and not isinstance(rows, AllTriplets)
        length = longest if is_short else 2 * self.radii
        reaches = reach + 4 * self._error(length + drift, drift, margin + 2 * sizes.max())
        far = self.radii > FAR * longest
        any_far = far.any()

        def measure(block: Block) -> T:
            pairs, terms = block.pairs, block.terms
            i, j = pairs.nodes.T
            if self.points.shape[1] == 0:
                return visit(block, terms.on_rows(_error_of_sum(thresholds[i], thresholds[j])))
            lengths = row_norms(block.deltas[:, : self.rank])
            drifts = self.errors[i] + self.errors[j]
            if any_far and len(again := np.flatnonzero(far[i] & (self.radii[i] > FAR * lengths))):
                images, drifts[again] = self._project_differences(pairs[again])
                block.deltas[again, : self.rank], lengths[again] = images, row_norms(images)
                excess = quadratic_forms(block.deltas, self.metric) - (
                    thresholds[i] + thresholds[j]
                )
                block.residuals[:] = margin + terms.on_rows(pairs.signs * excess)
            errors = self._error(lengths, drifts, sizes[i] + sizes[j] + margin)
            if (rest := self.split.rest) is not None:
                products = quadratic_forms(np.abs(block.deltas[:, self.rank :]), np.abs(rest))
                errors += roundings(2 * len(self.metric) + 8) * products
            return visit(block, terms.on_rows(errors))

        return scan(rows, self.points, self.metric, thresholds, margin, measure, reaches, merge)

    def suits_table(self, thresholds: Floats) -> bool:
        """Whether to read all distances from a Gram matrix: it is much quicker, and as accurate."""
        problem, longest = self.problem, math.sqrt(self.problem.margin + 2 * abs(thresholds).max())
        is_wide = (
            self.split.rest is None and self.rank >= WIDE and isinstance(problem.rows, AllPairs)
        )
        return is_wide and self.radii.max() <= NEAR * longest

    def scan_table(
        self, thresholds: Floats, visit: Callable[[ListedPairs, Floats, Floats], T]
    ) -> Iterator[T]:
        """Yield `visit(pairs, residuals, errors)` for all pairs, as ‖y_i‖² + ‖y_j‖² − 2 y_iᵀy_j."""
        problem, points, sizes = self.problem, self.points, np.abs(thresholds)
        own = np.vecdot(points, points) - thresholds

        def measure(rows: slice) -> T:
            pairs = problem.rows[np.arange(count_pairs(rows.start), count_pairs(rows.stop))]
            assert isinstance(pairs, ListedPairs)
            i, j = pairs.nodes.T
            excess = own[i] + own[j] - 2 * (points[rows] @ points[: rows.stop].T)[j - rows.start, i]
            drifts, constants = (
                self.errors[i] + self.errors[j],
                sizes[i] + sizes[j] + problem.margin,
            )
            errors = self._error(1.01 * (self.radii[i] + self.radii[j]), drifts, constants)
            return visit(pairs, problem.margin + pairs.signs * excess, errors)

        return map_blocks(measure, row_blocks(len(points), len(points)), problem.n_rows * self.rank)

    def _project_differences(self, pairs: ListedPairs) -> tuple[Floats, Floats]:
        first, second = self.problem.features[pairs.nodes.T]
        return project(first, second, self.split.factor.T, self.rtol)

    def _error(self, length: Floats | float, drift: Floats, constants: Floats) -> Floats:
        """A residual's error, from ‖Lδ‖, the error of that, and margin + |θ_i| + |θ_j|."""
        arithmetic = roundings(len(self.metric) + 8) * (np.square(length) + constants)
        return error_of_square(length, drift) + arithmetic


def _spread(rows: Floats, nodes: Ints, n_nodes: int) -> Floats:
    """A table with a row for every node: these for `nodes`, and zeros for the rest."""
    table = np.zeros((n_nodes, *rows.shape[1:]))
    table[nodes] = rows
    return table


def _error_of_sum(first: Floats, second: Floats) -> Floats:
    """More than the rounding error of first + second, and 0 where the sum is exact."""
    total = first + second
    return 2 * (np.abs(total - first - second) + np.abs(total - second - first))
