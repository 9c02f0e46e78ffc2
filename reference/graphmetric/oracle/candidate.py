"""A candidate's feasibility, and the semidefinite matrices next to it.

Feasibility is judged on whitened features, where an entry of M says how much it adds to a typical
squared distance. So it does not depend on the features' units, or on how they are mixed. Nodes
beyond the threshold are first drawn in to it, so that a far one does not set the units of the rest.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, is_sparse
from graphmetric.data.table import in_feature_order
from graphmetric.errors import InputError
from graphmetric.formulations.objective import cost_of_rounding
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.split_metric import SplitMetric
from graphmetric.limits import RANK_TOLERANCE
from graphmetric.numerics.distances import quadratic_forms
from graphmetric.numerics.linalg import principal_axes, psd_factor, unit_triangle
from graphmetric.numerics.rounding import EPSILON, central_row, is_definite, project, roundings

LARGEST_ENTRY = 1e120
"""Past this, in the user's units or on scaled columns, sums of squares could overflow."""


def as_candidate(problem: Problem, values: Any, is_factor: bool, name: str = "") -> Floats:
    """A factor as (r, q), or a metric as (q, q), from any shape that says only one thing."""
    name = name or ("factor" if is_factor else "metric")
    q, kept = problem.n_features, problem.kept_columns
    values = in_feature_order(values, problem.feature_names, factor=is_factor, owner=f"the {name}")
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
    """Coordinates in which some differences between nodes have unit covariance.

    A direction in which they do not vary has no units of its own, and takes those of the columns.

    Attributes:
        scales: Each column's root mean square.
        whiten, restore: Inverse matrices. M becomes whiten M whitenᵀ.
    """

    def __init__(self, deltas: Floats, diagonal: bool) -> None:
        spreads = np.sqrt(np.mean(deltas**2, axis=0))
        self.scales = np.where(spreads > 0, spreads, min(spreads[spreads > 0], default=1.0))
        lengths, axes = np.ones(len(spreads)), np.eye(len(spreads))
        if not diagonal:
            lengths, axes = principal_axes(unit_triangle(deltas.__getitem__, *deltas.shape)[0])
            lengths[lengths <= RANK_TOLERANCE] = 1
        self.whiten = lengths[:, None] * axes * self.scales
        self.restore = (axes / self.scales).T / lengths


class Candidate:
    """A matrix to judge, or a factor of one."""

    def __init__(self, problem: Problem, array: Floats, is_factor: bool) -> None:
        self.problem, self.array, self.is_factor = problem, array, is_factor
        spreads = np.ptp(problem.features[problem.used_nodes], axis=0)
        with np.errstate(all="ignore"):
            self.matrix = array.T @ array if is_factor else array
            scaled = self.matrix * np.outer(spreads, spreads)
        self.is_huge = not np.abs([self.matrix, scaled]).max() <= LARGEST_ENTRY

    @cached_property
    def frame(self) -> Frame:
        """The frame of the nodes as seen from a central one, none beyond the unit distance."""
        points, unit = self.problem.features[self.problem.used_nodes], self.problem.unit_distance
        offsets = np.abs(points - central_row(points))
        spreads = offsets.max(axis=0)
        centre = points[(offsets / np.where(spreads > 0, spreads, 1)).sum(axis=1).argmin()]
        deltas = points - centre
        deltas /= np.sqrt(np.maximum(np.abs(quadratic_forms(deltas, self.matrix)), unit))[:, None]
        return Frame(deltas, self.problem.diagonal)

    def fault(self, tolerance: float) -> str:
        """Why the candidate is infeasible, or "" if it is not shown to be."""
        if len(bad := np.argwhere(~np.isfinite(self.array))):
            row, column = bad[0]
            return f"it is not finite: entry ({row}, {column}) is {self.array[row, column]}"
        if self.is_huge or (self.is_factor and not self.problem.diagonal):
            return ""
        metric, scales = self.matrix, self.frame.scales
        sizes = np.maximum(np.sqrt(np.abs(metric.diagonal())), 1 / scales)
        relative, past = metric / np.outer(sizes, sizes), f"past psd_tol {tolerance:g}"
        allowed = tolerance + 4 * len(self.array) * EPSILON
        if (stray := np.abs(relative - relative.T)).max() > allowed:
            i, j = np.unravel_index(stray.argmax(), stray.shape)
            return (
                f"it is not symmetric: entry ({i}, {j}) is {metric[i, j]:.9g} "
                f"and entry ({j}, {i}) is {metric[j, i]:.9g}, {past}"
            )
        if self.problem.diagonal and (stray := np.abs(np.triu(relative, 1))).max() > allowed:
            i, j = np.unravel_index(stray.argmax(), stray.shape)
            entry = f"entry ({i}, {j}) is {metric[i, j]:.3g}"
            return f"this problem's M is diagonal, but {entry}, {past}"
        return (fault := self.indefiniteness(tolerance)) and f"{fault}, {past}"

    def indefiniteness(self, tolerance: float) -> str:
        """Words for a direction x with xᵀMx < −tolerance, beyond all rounding; or else ""."""
        if self.is_factor:
            return ""
        whitened, sizes = self._whitened
        x, metric = self.frame.whiten.T @ (np.linalg.eigh(whitened)[1][:, 0] / sizes), self.matrix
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
    def split(self) -> SplitMetric:
        """The candidate itself, in the form that `enclose` takes."""
        if self.is_factor:
            return SplitMetric.of_factor(self.array)
        return SplitMetric.of_matrix(self.matrix)

    def neighbours(self) -> Iterator[SplitMetric]:
        """Exactly feasible matrices: the candidate without its negative part, in some frames."""
        if self._is_surely_feasible:
            yield self.split
        elif self.problem.diagonal:
            yield SplitMetric.of_matrix(np.diag(self.matrix.diagonal().clip(min=0)))
        else:
            whitened, sizes = self._whitened
            yield SplitMetric.of_factor(psd_factor(whitened) * sizes @ self.frame.restore.T)
            if self.problem.l2:  # the penalty measures nearness in the user's units
                yield SplitMetric.of_factor(psd_factor(self.matrix))

    def cost_of_rounding(self, thresholds: Floats) -> float:
        """How much of the loss may be due to rounding the entries of M to floats."""
        return cost_of_rounding(self.problem, self.split, np.abs(self.matrix), thresholds)

    @property
    def _is_surely_feasible(self) -> bool:
        """Whether the candidate is feasible with no change at all."""
        if self.is_factor:
            return not self.problem.diagonal or (np.count_nonzero(self.array, axis=1) <= 1).all()
        metric, diagonal = self.matrix, self.matrix.diagonal()
        if np.count_nonzero(metric) == np.count_nonzero(diagonal):
            return diagonal.min() >= 0
        if self.problem.diagonal or not np.array_equal(metric, metric.T):
            return False
        used = metric.any(axis=0)
        if diagonal[used].min() <= 0:
            return False
        roots = np.sqrt(diagonal[used])
        with np.errstate(over="ignore"):
            correlations = metric[used][:, used] / roots / roots[:, None]
        return is_definite(correlations, roundings(2 * len(roots)))

    @cached_property
    def _whitened(self) -> tuple[Floats, Floats]:
        """Whitened M divided by sizes · sizesᵀ, and the sizes."""
        whiten, split = self.frame.whiten, self.split
        # Through the factor, because whiten M whitenᵀ cancels on ill-conditioned features.
        images = project(whiten, 0.0, split.factor.T)[0]
        whitened = images @ images.T
        if (rest := split.rest) is not None:
            whitened += whiten @ (np.diag(rest) if rest.ndim == 1 else rest) @ whiten.T
        # Distances are compared with 1, and an axis that changes none must not excuse the others.
        sizes = np.sqrt(np.maximum(np.abs(whitened.diagonal()), 1))
        return (whitened + whitened.T) / 2 / np.outer(sizes, sizes), sizes
