"""The upper bound: the objective at a feasible point, with its rounding errors accounted for."""

import math

import numpy as np

from graphmetric.arrays import Floats
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.scan import Block, scan
from graphmetric.numerics.rounding import (
    central_row,
    gram_norm_interval,
    project,
    roundings,
    row_norms,
)


def hinge_interval(
    problem: Problem, factor: Floats, thresholds: Floats | None = None, rtol: float = 0.0
) -> tuple[float, float]:
    """Bounds on the exact objective at M = LᵀL and, for matching, at these thresholds θ.

    A loose `rtol` allows quicker arithmetic, and bounds that are further apart.
    """
    theta = np.full(problem.n_nodes, 0.5) if thresholds is None else thresholds
    used = factor[factor.any(axis=1)]
    points, errors = project(problem.features, central_row(problem.features), used.T, rtol)
    if not (np.isfinite(errors).all() and np.isfinite(theta).all()):
        return 0.0, math.inf

    def slack(length: Floats | float, drift: Floats | float, size: Floats | float) -> Floats:
        """A residual's error, from its pair's length, that length's error, and |θ_i| + |θ_j|."""
        arithmetic = roundings(len(used) + 8) * (np.square(length) + size + problem.margin)
        return 1.01 * drift * (2 * length + drift) + arithmetic

    def losses(block: Block) -> tuple[float, float]:
        i, j = block.pairs.nodes.T
        error = slack(row_norms(block.deltas), errors[i] + errors[j], sizes[i] + sizes[j])
        weights, summing = problem.weights(block.pairs), roundings(len(error) + 8)
        low = weights @ np.maximum(block.residuals - error, 0)
        high = weights @ np.maximum(block.residuals + error, 0)
        return float(low) * (1 - summing), float(high) * (1 + summing)

    sizes, drift = np.abs(theta), 2 * errors.max()
    # A non-edge that costs anything is no longer than this, so the scan cannot miss it.
    longest = math.sqrt(problem.margin + 2 * sizes.max()) + drift
    reach = 2 * float(slack(longest, drift, 2 * sizes.max()))
    parts = list(
        scan(problem.pairs, points, np.ones(len(used)), theta, problem.margin, losses, reach)
    )
    if problem.l2:
        small, large = gram_norm_interval(used)
        parts.append((problem.l2 / 2 * small, problem.l2 / 2 * large))
    low, high = (math.fsum(side) for side in zip((0.0, 0.0), *parts, strict=True))
    if not math.isfinite(high):
        return 0.0, math.inf
    return low * (1 - roundings(4)), high * (1 + roundings(4))
