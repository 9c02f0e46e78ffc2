"""Bounds on the objective at a candidate, which need be neither semidefinite nor well conditioned.

δᵀMδ in floats loses twice the digits that the features' conditioning costs, and ‖Lδ‖² only once.
So a candidate is held as M = LᵀL + E with a small E, and each residual gets its own error bound.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from graphmetric.arrays import Floats
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.scan import Block, scan
from graphmetric.numerics.distances import differences, quadratic_forms
from graphmetric.numerics.rounding import EPSILON

if TYPE_CHECKING:
    from graphmetric.formulations.rival import Rival

LEADING_BITS = 20
"""Products of two such numbers sum over 2^12 rows without rounding."""


@dataclass(frozen=True)
class Form:
    """The matrix factorᵀfactor + rest, each entry of `rest` being right to one rounding.

    Attributes:
        matrix: That sum in floats. Here and in `rest`, a vector stands for a diagonal matrix.
        size: For each entry of `matrix`, a bound on the terms that were rounded to make it.
    """

    factor: Floats
    rest: Floats
    matrix: Floats
    size: Floats

    @classmethod
    def of_factor(cls, factor: Floats) -> "Form":
        size = np.abs(factor).T @ np.abs(factor) * max(1, len(factor))
        return cls(factor, np.zeros(factor.shape[1]), factor.T @ factor, size)

    @classmethod
    def of_matrix(cls, matrix: Floats, near: Floats | None = None) -> "Form":
        """M itself, given a factor whose square is near it."""
        if near is None or matrix.ndim == 1:
            return cls(np.empty((0, len(matrix))), matrix, matrix, np.abs(matrix))
        places = np.frexp(np.abs(near).max(axis=0))[1] - LEADING_BITS
        short = np.ldexp(np.rint(np.ldexp(near, -places)), places)
        return cls(short, matrix - short.T @ short, matrix, np.abs(matrix))

    @property
    def square(self) -> Floats:
        return np.diag(self.matrix) if self.matrix.ndim == 1 else self.matrix


class Score(NamedTuple):
    """low ≤ objective ≤ high, and estimates that explain it.

    Attributes:
        penalty: The part of the objective that is the penalty.
        slope: ⟨subgradient, M⟩ of the loss: its rate of change as M is scaled.
        blur: How far rounding the entries of M to floats can move the objective.
        rival: For matching, the θ and the balanced α/w that gave the bounds.
    """

    low: float
    high: float
    penalty: float
    slope: float
    blur: float
    rival: "Rival | None"

    @property
    def value(self) -> float:
        return (self.low + self.high) / 2


def score(problem: Problem, form: Form, rival: "Rival | None" = None) -> Score:
    """Bound the objective. For matching, any θ bounds it above and any balanced α below.

    The `rival` of a nearby matrix saves a linear program, at the price of wider bounds.
    """
    if problem.has_node_thresholds and rival is None:
        from graphmetric.formulations.rival import worst_rival
        from graphmetric.solvers.bounds.balance import balance

        rival = worst_rival(problem, *_for_linear_program(problem, form))
        rival = replace(rival, flips=balance(rival.pairs, rival.flips, problem.n_nodes))
    thresholds = np.full(problem.n_nodes, 0.5) if rival is None else rival.thresholds

    def sums(block: Block, shares: Floats | None = None) -> Floats:
        residuals, errors, distances = _residuals(problem, form, thresholds, block)
        weights = problem.weights(block.pairs)
        alphas = weights * (residuals > errors if shares is None else shares)
        live = weights * (residuals + errors > 0)
        return np.array(
            [
                alphas @ (residuals - errors),
                live @ (residuals + errors),
                alphas @ (block.pairs.signs * distances),
                live @ quadratic_forms(np.abs(block.deltas), np.abs(form.matrix)) * EPSILON,
                alphas @ np.abs(residuals - errors),
                len(residuals),
            ]
        )

    parts = list(
        scan(problem.pairs, problem.features, form.matrix, thresholds, problem.margin, sums)
    )
    low, high, slope, blur, mass, _ = sum(parts, np.zeros(6))
    depth = len(parts) + max((part[-1] for part in parts), default=0)
    if rival is not None:
        flipped = Block(rival.pairs, differences(problem.features, rival.pairs.nodes), rival.flips)
        low, _, slope, _, mass, length = sums(flipped, rival.flips)
        depth += length

    # A sum of n terms errs by under n roundings of their total size, in any order.
    drift = 2 * EPSILON * (depth + form.matrix.size + 16)
    small, large = np.abs(form.matrix) - 2 * EPSILON * form.size, np.abs(form.matrix)
    large = large + 2 * EPSILON * form.size
    least, most = (problem.l2 / 2 * np.sum(np.maximum(m, 0) ** 2) for m in (small, large))
    return Score(
        low=float(max(low - drift * mass, 0) + least * (1 - drift)),
        high=float((high + most) * (1 + drift)),
        penalty=float(least),
        slope=float(slope),
        blur=float(blur),
        rival=rival,
    )


def _residuals(
    problem: Problem, form: Form, thresholds: Floats, block: Block
) -> tuple[Floats, Floats, Floats]:
    """r_k, a bound on its error with a factor of two to spare, and D_k."""
    q, sizes = problem.n_features, np.abs(block.deltas)
    images = block.deltas @ form.factor.T
    slips = 2 * EPSILON * (q + 1) * (sizes @ np.abs(form.factor).T)
    squares = np.einsum("kc,kc->k", images, images)
    distances = squares + quadratic_forms(block.deltas, form.rest)
    first, second = (thresholds.take(ends) for ends in block.pairs.nodes.T)
    errors = np.einsum("kc,kc->k", 2 * np.abs(images) + slips, slips)
    rounding = 2 * EPSILON * (2 * q + len(form.factor) + 8)
    errors += rounding * (squares + quadratic_forms(sizes, np.abs(form.rest)))
    errors += 8 * EPSILON * (problem.margin + np.abs(first) + np.abs(second))
    return problem.margin + block.pairs.signs * (distances - first - second), errors, distances


def _for_linear_program(problem: Problem, form: Form) -> tuple[Floats, Floats]:
    """A metric and points that give the form's distances without cancellation."""
    centred = problem.features - problem.features[problem.used_nodes[0]]
    rank = len(form.factor)
    metric = np.eye(rank + problem.n_features)
    metric[rank:, rank:] = np.diag(form.rest) if form.rest.ndim == 1 else form.rest
    return metric, np.hstack([centred @ form.factor.T, centred]) if rank else problem.features
