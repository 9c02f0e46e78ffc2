"""The Newton system of the smoothed objective, solved without forming it unless it is tiny."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.linalg import LinearOperator, cg

from graphmetric.arrays import Floats
from graphmetric.solvers.matrix_free.smoothing import LARGE_METRIC, Smoothed
from graphmetric.solvers.space.linear import Cholesky
from graphmetric.solvers.space.variables import Variables
from graphmetric.threads import blas_threads_for

MAX_DIRECT_VARIABLES = 400
CG_RTOL = 0.05
CG_STEPS = 200


def gradient(variables: Variables, state: Smoothed) -> Floats:
    """The gradient of the smoothed objective."""
    metric = state.point.metric
    wall = variables.extend(np.eye(len(metric)) / LARGE_METRIC - np.linalg.inv(metric))
    penalty = variables.curvature * variables.pack(state.point)
    return variables.slope(state.sums) + penalty + state.barrier * wall


class NewtonSystem:
    """The gradient and the damped Hessian at one smoothed point.

    The damping is in units of the curvature that one pair in the zone adds.
    """

    def __init__(self, variables: Variables, state: Smoothed, damping: float) -> None:
        self.variables, self.state = variables, state
        space, packing = state.space, variables.packing
        self.x = variables.pack(state.point)
        self.inverse = np.linalg.inv(state.point.metric).astype(np.float64)
        self.gradient = gradient(variables, state)

        direct = variables.size <= MAX_DIRECT_VARIABLES
        # Conjugate gradients stop long before single precision could matter.
        self.rows = variables.rows(state.zone, np.float64 if direct else np.float32)
        self.stiffness = space.problem.weights(state.zone) / state.width
        self.damping = damping * variables.typical_weight / state.width
        self.diagonal = variables.curvature + self.damping
        self.solve: Callable[[Floats], Floats] = self._iterate
        if direct:
            matrix = self.rows.normal(self.stiffness) + np.diag(self.diagonal)
            matrix[: packing.size, : packing.size] += state.barrier * packing.congruence(
                self.inverse
            )
            self.solve = Cholesky.of(matrix).solve

    def tangent(self, width: float, barrier: float) -> Floats:
        """The step along the path of minima to a narrower smoothing."""
        state = self.state
        pull = gradient(self.variables, replace(state, barrier=barrier))
        if len(state.zone) == state.zone_size:  # a sample's noise would swamp this term
            residuals = self.variables.offsets(state.zone) + self.rows.apply(self.x)
            pull += (1 - width / state.width) * self.rows.adjoint(self.stiffness * residuals)
        return self.solve(-pull)

    def _multiply(self, vector: Floats) -> Floats:
        wall = self.inverse @ self.variables.packing.unpack(vector) @ self.inverse
        product = self.rows.adjoint(self.stiffness * self.rows.apply(vector))
        return product + self.diagonal * vector + self.state.barrier * self.variables.extend(wall)

    def _iterate(self, right: Floats) -> Floats:
        shape, scale = (len(right), len(right)), np.linalg.norm(right) or 1.0
        with blas_threads_for(4 * self.rows.deltas.size * self.state.space.width):
            step, _ = cg(
                LinearOperator(shape, self._multiply, dtype=np.float64),
                right / scale,
                rtol=CG_RTOL,
                maxiter=CG_STEPS,
                M=LinearOperator(shape, self._preconditioner(), dtype=np.float64),
            )
        return step * scale

    def _preconditioner(self) -> Callable[[Floats], Floats]:
        """The Hessian's diagonal, in axes where both M and the zone's scatter are diagonal."""
        space, packing, rows = self.state.space, self.variables.packing, self.rows
        deltas = rows.deltas * np.sqrt(self.stiffness, dtype=np.float32)[:, None]
        total = self.stiffness.sum() or 1.0
        scatter = (deltas.T @ deltas).astype(np.float64) / np.sqrt(total)
        rest = np.sqrt(np.diag(space.curvature) + self.damping)
        scatter += np.diag(rest + 1e-5 * np.diag(scatter))
        axes = np.eye(space.width) if packing.diagonal else eigh(self.inverse, scatter)[1]

        squares = (deltas @ axes.astype(np.float32)) ** 2
        weighted = squares / self.stiffness.astype(np.float32)[:, None]
        entries = (weighted.T @ squares) * (2 - np.eye(space.width))
        walls, rests = np.einsum("ab,ab->b", axes, self.inverse @ axes), rest @ axes**2
        entries += self.state.barrier * np.outer(walls, walls) + np.outer(rests, rests)
        nodes = np.zeros(0) if rows.extras is None else abs(rows.extras).T @ self.stiffness

        def precondition(vector: Floats) -> Floats:
            matrix = axes @ (axes.T @ packing.unpack(vector) @ axes / entries) @ axes.T
            return np.concatenate(
                [packing.pack(matrix), vector[packing.size :] / (nodes + self.damping)]
            )

        return precondition
