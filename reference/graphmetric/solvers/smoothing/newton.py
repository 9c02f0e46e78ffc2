"""The gradient and the Newton step of the smoothed objective."""

from dataclasses import replace

import numpy as np

from graphmetric.arrays import Floats
from graphmetric.formulations.rows import ListedRows
from graphmetric.solvers.newton.system import NewtonSystem, plan, step_flops
from graphmetric.solvers.smoothing.objective import LARGE_METRIC, Smoothed
from graphmetric.solvers.variables import Variables

CG_RTOL, CG_STEPS = 0.05, 200
"""The Hessian is from a sample, so solving with it more exactly gains nothing."""

USUAL_CG_STEPS = 50
"""A factorisation is worth about this many steps."""


def gradient(variables: Variables, state: Smoothed) -> Floats:
    """The gradient of the smoothed objective."""
    metric = state.point.metric
    barrier = variables.as_vector(np.eye(len(metric)) / LARGE_METRIC - np.linalg.inv(metric))
    penalty = variables.curvature * variables.pack(state.point)
    return variables.slope(state.sums) + penalty + state.barrier * barrier


def lightest_weight(variables: Variables) -> float:
    """The weight of a usual row of the lighter class."""
    problem = variables.space.problem
    counts = problem.rows.counts if isinstance(problem.rows, ListedRows) else np.ones(1)
    return float(min(problem.class_weights) * counts[:: 1 + len(counts) // 1000].mean())


class Newton:
    """The gradient and the damped Hessian at one smoothed point.

    The damping is in units of the curvature that one row in the quadratic part adds.
    """

    def __init__(self, variables: Variables, state: Smoothed, damping: float) -> None:
        self.variables, self.state, space = variables, state, state.space
        self.x, self.gradient = variables.pack(state.point), gradient(variables, state)
        self.rows = rows = variables.rows(state.curved)
        bend = 2.0 if space.problem.is_squared else 1 / state.width
        self.curvatures = bend * space.problem.weights(state.curved)
        self.damping = bend * damping * lightest_weight(variables)
        self.system = NewtonSystem(
            rows,
            self.curvatures,
            state.barrier**0.25 * np.linalg.inv(np.linalg.cholesky(state.point.metric)),
            np.sqrt(space.penalty**2 + self.damping),
            self.damping,
            plan(rows, lambda: (np.arange(len(rows)), 0.0), USUAL_CG_STEPS * step_flops(rows)),
            rough=True,
        )

    def step(self) -> Floats:
        return self.system.descend(self.gradient, CG_RTOL, CG_STEPS)

    def tangent(self, width: float, barrier: float) -> Floats:
        """The step along the path of minima to a narrower smoothing."""
        state = self.state
        pull = gradient(self.variables, replace(state, barrier=barrier))
        if len(state.curved) == state.n_curved:  # a sample's noise would swamp this term
            residuals = self.variables.offsets(state.curved) + self.rows.apply(self.x)
            pull += (1 - width / state.width) * self.rows.adjoint(self.curvatures * residuals)
        return self.system.descend(pull, CG_RTOL, CG_STEPS)
