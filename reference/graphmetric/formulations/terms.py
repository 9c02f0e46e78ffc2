"""The data and the expressions from which the formulations write their cvxpy models."""

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from graphmetric.arrays import Floats, Ints


@dataclass(frozen=True)
class Model:
    """A cvxpy program, with the parts that hold its answer and its multipliers."""

    program: cp.Problem
    metric: cp.Variable
    hinges: cp.Constraint
    thresholds: cp.Variable | None = None


@dataclass(frozen=True)
class Terms:
    """One row for each pair of a model.

    Attributes:
        axis_scales: p, when the coordinates are such that the penalty is Σ p_a p_b M_ab².
    """

    nodes: Ints
    deltas: Floats
    signs: Floats
    weights: Floats
    n_nodes: int
    axis_scales: Floats | None = None

    def metric_variable(self, diagonal: bool) -> cp.Variable:
        """M ⪰ 0, or its diagonal."""
        q = self.deltas.shape[1]
        return cp.Variable(q, "M", nonneg=True) if diagonal else cp.Variable((q, q), "M", PSD=True)

    def distances(self, metric: cp.Variable) -> Any:
        """D_k(M) = δ_kᵀ M δ_k for all pairs at once, as ⟨δ_k δ_kᵀ, M⟩."""
        if metric.ndim == 1:
            return self.deltas**2 @ metric
        outer_products = np.einsum("ka,kb->kab", self.deltas, self.deltas)
        return outer_products.reshape(len(self.deltas), -1) @ cp.vec(metric, order="C")

    def penalty(self, metric: cp.Variable, l2: float) -> Any:
        """(l2/2) ‖M‖²_F."""
        if l2 == 0:
            return 0
        if (scales := self.axis_scales) is None:
            return l2 / 2 * cp.sum_squares(metric)
        entry_scales = scales if metric.ndim == 1 else np.sqrt(np.outer(scales, scales))
        return cp.sum_squares(cp.multiply(np.sqrt(l2 / 2) * entry_scales, metric))
