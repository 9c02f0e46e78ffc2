"""A candidate's feasibility, and the semidefinite matrices next to it.

Feasibility is judged on whitened features, where an entry of M says how much it adds to a typical
squared distance. So it does not depend on the features' units, or on how they are mixed.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, is_sparse
from graphmetric.errors import InputError
from graphmetric.formulations.objective import Embedding, SplitMetric
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.scan import Block
from graphmetric.limits import RANK_TOLERANCE
from graphmetric.numerics.distances import differences, quadratic_forms
from graphmetric.numerics.linalg import unit_triangle
from graphmetric.numerics.rounding import EPSILON

LARGEST_ENTRY = 1e120
"""Past this, in the user's units or on scaled columns, sums of squares could overflow."""


def as_candidate(problem: Problem, values: Any, is_factor: bool) -> Floats:
    """A factor as (r, q), or a metric as (q, q), from any shape that says only one thing."""
    name, q, kept = "factor" if is_factor else "metric", problem.n_features, problem.kept_columns
    try:
        array = np.asarray(values.toarray() if is_sparse(values) else values)
    except ValueError:
        raise InputError(f"the rows of the {name} differ in length") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"the {name} must be a matrix of real numbers; got {values!r:.60}")
    array = array.astype(np.float64)
    if (problem.diagonal or q == 1) and array.size == q and array.squeeze().ndim <= 1:
        is_row_of_factor = is_factor and array.ndim == 2
        return array.reshape(-1, q) if is_row_of_factor else np.diag(array.ravel())
    if array.ndim == 2 and array.shape[1] == q and (is_factor or len(array) == q):
        return array
    if not is_factor and array.shape == (len(kept), len(kept)):  # as `to_cvxpy` has it
        metric = np.zeros((q, q))
        metric[np.ix_(kept, kept)] = array
        return metric
    wanted = f"(rows, {q}), with M = LᵀL" if is_factor else f"({q}, {q})"
    advice = "; if it is a factor L, say so" if not is_factor and q in array.shape[1:] else ""
    raise InputError(f"the {name} must have shape {wanted}; got {array.shape}{advice}")


class Frame:
    """Coordinates in which the features' differences have unit covariance.

    A direction in which they do not vary has no units of its own, and takes those of the columns.

    Attributes:
        scales: Each column's root mean square difference.
        varies: Which of the new axes the features vary along.
        whiten, restore: Inverse matrices. M becomes whiten M whitenᵀ.
    """

    def __init__(self, problem: Problem) -> None:
        points = problem.features[problem.used_nodes] - problem.features[problem.used_nodes[0]]
        points -= points.mean(axis=0)
        spreads = np.sqrt(2 * np.mean(points**2, axis=0))
        self.scales = np.where(spreads > 0, spreads, min(spreads[spreads > 0], default=1.0))
        axes, lengths, self.varies = np.eye(len(spreads)), np.ones(len(spreads)), spreads > 0
        if not problem.diagonal:
            triangle, _ = unit_triangle(points.__getitem__, *points.shape)
            _, values, axes = np.linalg.svd(triangle)
            lengths = np.pad(values, (0, len(axes) - len(values)))
            self.varies = lengths > RANK_TOLERANCE
            lengths[~self.varies] = 1
        self.whiten = lengths[:, None] * axes * self.scales
        self.restore = (axes / self.scales).T / lengths


class Candidate:
    """A matrix to judge, or a factor of one."""

    def __init__(self, problem: Problem, frame: Frame, array: Floats, is_factor: bool) -> None:
        self.problem, self.frame, self.array, self.is_factor = problem, frame, array, is_factor
        with np.errstate(all="ignore"):
            self.matrix = array.T @ array if is_factor else array
            self.scaled = self.matrix * np.outer(frame.scales, frame.scales)
        self.is_huge = not np.abs([self.matrix, self.scaled]).max() <= LARGEST_ENTRY

    def fault(self, tolerance: float) -> str:
        """Why the candidate is infeasible, or "" if it is not shown to be."""
        if len(bad := np.argwhere(~np.isfinite(self.array))):
            row, column = bad[0]
            return f"it is not finite: entry ({row}, {column}) is {self.array[row, column]}"
        if self.is_huge:
            return ""
        metric, sizes = self.matrix, np.sqrt(np.maximum(np.abs(self.scaled.diagonal()), 1))
        relative = self.scaled / np.outer(sizes, sizes)
        allowed = tolerance + 4 * len(self.array) * EPSILON
        if (stray := np.abs(relative - relative.T)).max() > allowed:
            i, j = np.unravel_index(stray.argmax(), stray.shape)
            return (
                f"it is not symmetric: entry ({i}, {j}) is {metric[i, j]:.9g} "
                f"and entry ({j}, {i}) is {metric[j, i]:.9g}"
            )
        if self.problem.diagonal and (stray := np.abs(np.triu(relative, 1))).max() > allowed:
            i, j = np.unravel_index(stray.argmax(), stray.shape)
            return f"this problem's M is diagonal, but entry ({i}, {j}) is {metric[i, j]:.3g}"
        return self.indefiniteness(tolerance)

    def indefiniteness(self, tolerance: float) -> str:
        """Words for a direction x with xᵀMx < −tolerance, beyond all rounding; or else ""."""
        if self.is_factor:
            return ""
        _, vectors, sizes = self._spectrum
        x, metric = self.frame.whiten.T @ (vectors[:, 0] / sizes), self.matrix
        # The second term forgives a product LᵀL that was rounded to floats.
        size = np.abs(x) @ np.abs(metric) @ np.abs(x)
        size += (np.abs(x) @ np.sqrt(np.abs(metric.diagonal()))) ** 2
        depth = x @ metric @ x
        if depth + 4 * (len(x) + 2) * EPSILON * size >= -tolerance:
            return ""
        values = np.linalg.eigvalsh((metric + metric.T) / 2)
        visible = values[0] < -1e-12 * values[-1]
        least = f"{values[0]:.3g}" if visible else f"at most {depth / (x @ x):.3g}"
        return (
            f"it is not positive semidefinite: its smallest eigenvalue is {least} "
            f"({depth:.2g} of its size on whitened features)"
        )

    @cached_property
    def form(self) -> SplitMetric:
        """The candidate itself."""
        if self.is_factor:
            return SplitMetric.of_factor(self.array)
        return SplitMetric.of_matrix(self.matrix)

    def neighbours(self) -> Iterator[SplitMetric]:
        """Exactly feasible matrices: the candidate without its negative part, in some frames."""
        if self.problem.diagonal:
            feasible = self._is_diagonal and not self.is_factor and self.matrix.min() >= 0
            yield (
                self.form
                if feasible
                else SplitMetric.of_matrix(np.diag(self.matrix.diagonal().clip(min=0)))
            )
        elif self.is_factor:
            yield self.form
        else:
            yield SplitMetric.of_factor(self._whitened_factor)
            if self.problem.l2:  # the penalty measures nearness in the user's units
                values, vectors = np.linalg.eigh((self.matrix + self.matrix.T) / 2)
                yield SplitMetric.of_factor((vectors * np.sqrt(values.clip(min=0))).T)

    def cost_of_rounding(self, thresholds: Floats) -> float:
        """How much of the loss may be due to rounding the entries of M to floats."""
        problem, sizes = self.problem, EPSILON * np.abs(self.matrix)

        def cost(block: Block, errors: Floats) -> float:
            shifts = quadratic_forms(
                np.abs(differences(problem.features, block.pairs.nodes)), sizes
            )
            return float(problem.weights(block.pairs) @ (shifts * (block.residuals + errors > 0)))

        return sum(Embedding(problem, self.form).scan(problem.pairs, thresholds, cost))

    @property
    def _is_diagonal(self) -> bool:
        return np.count_nonzero(self.matrix) == np.count_nonzero(self.matrix.diagonal())

    @cached_property
    def _spectrum(self) -> tuple[Floats, Floats, Floats]:
        """The eigenpairs of whitened M over sizes · sizesᵀ, and the sizes."""
        whitened = self.frame.whiten @ (self.matrix + self.matrix.T) @ self.frame.whiten.T / 2
        diagonal = np.abs(whitened.diagonal())
        # Distances are compared with 1, and an axis that changes none must not excuse the others.
        sizes = np.sqrt(np.maximum(diagonal, diagonal[self.frame.varies].max(initial=1.0)))
        return *np.linalg.eigh(whitened / np.outer(sizes, sizes)), sizes

    @cached_property
    def _whitened_factor(self) -> Floats:
        values, vectors, sizes = self._spectrum
        return (vectors * np.sqrt(values.clip(min=0))).T * sizes @ self.frame.restore.T
