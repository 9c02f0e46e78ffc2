"""A dense primal-dual interior-point method for the few pairs of a working set.

    minimise  Σ_k w_k [c_k + (A x)_k]₊ + gᵀx + ½ Σ_a C_a x_a²   over x = (M ⪰ 0, extras)

A general solver sees a variable for each hinge and a sparse system. Here the hinges are eliminated,
which leaves one dense Cholesky factorisation the size of x. The steps are Mehrotra's predictor and
corrector, with Nesterov and Todd's scaling for M.
"""

from dataclasses import dataclass

import numpy as np

from graphmetric.arrays import Floats
from graphmetric.solvers.budget import Budget
from graphmetric.solvers.linear import Cholesky, Rows

MAX_STEPS = 100
STALLED_STEPS = 6
TO_BOUNDARY = 0.99


@dataclass(frozen=True)
class HingeProgram:
    """A, c, w, g and C."""

    rows: Rows
    offsets: Floats
    weights: Floats
    slope: Floats
    curvature: Floats


@dataclass(frozen=True)
class _Iterate:
    """x; each hinge's value t and its slack t − r; their multipliers w − α and α; and M's, Z."""

    x: Floats
    slacks: Floats
    multipliers: Floats
    cone: Floats

    def moved(self, step: "_Iterate", length: float) -> "_Iterate":
        return _Iterate(
            self.x + length * step.x,
            self.slacks + length * step.slacks,
            self.multipliers + length * step.multipliers,
            self.cone + length * step.cone,
        )


def interior_point(
    program: HingeProgram, start: Floats, spread: float, tolerance: float, budget: Budget
) -> tuple[Floats, Floats]:
    """The best x and α/w found on the way to an absolute gap of `tolerance`.

    The search begins at `start`, whose residuals are expected to move by about `spread`.
    """
    packing, weights = program.rows.packing, program.weights
    identity = np.eye(packing.width)
    x = start.copy()
    x[: packing.size] += packing.pack(identity) * spread / packing.width
    residuals = program.offsets + program.rows.apply(x)
    values = np.maximum(residuals, 0) + spread
    slacks = np.array([values, values - residuals])
    centre = spread * (weights.mean() if len(weights) else 1.0)
    multipliers = weights * slacks[::-1] / slacks.sum(axis=0)
    here = _Iterate(x, slacks, multipliers, centre * np.linalg.inv(packing.unpack(x)))

    best, least, stalled = here, np.inf, 0
    for _ in budget.iterations(MAX_STEPS):
        try:
            newton = _Newton(program, here)
            error = newton.gap + np.linalg.norm(newton.infeasibility) * (1 + np.linalg.norm(here.x))
            stalled = 0 if error < 0.99 * least else stalled + 1
            if error < least:
                best, least = here, error
            if least <= tolerance or stalled > STALLED_STEPS or not np.isfinite(error):
                break
            here = newton.next_iterate()
        except np.linalg.LinAlgError:
            break
    return best.x, np.clip(best.multipliers[1] / weights, 0, 1)


class _Newton:
    """The optimality conditions, linearised at one iterate."""

    def __init__(self, program: HingeProgram, here: _Iterate) -> None:
        self.program, self.here = program, here
        rows, packing = program.rows, program.rows.packing
        metric = packing.unpack(here.x)
        self.gap = np.vdot(here.slacks, here.multipliers) + np.vdot(metric, here.cone)
        self.infeasibility = program.slope + program.curvature * here.x
        self.infeasibility += rows.adjoint(here.multipliers[1])
        self.infeasibility[: packing.size] -= packing.pack(here.cone)
        # The scaling S makes S M Sᵀ and S⁻ᵀ Z S⁻¹ the same diagonal matrix.
        primal_root, dual_root = np.linalg.cholesky(metric), np.linalg.cholesky(here.cone)
        left, self.spectrum, _ = np.linalg.svd(dual_root.T @ primal_root)
        self.scaling = (dual_root @ left / np.sqrt(self.spectrum)).T
        self.stiffness = 1 / (here.slacks / here.multipliers).sum(axis=0)

    def next_iterate(self) -> _Iterate:
        here, packing = self.here, self.program.rows.packing
        matrix = self.program.rows.normal(self.stiffness)
        matrix[: packing.size, : packing.size] += packing.congruence(self.scaling.T @ self.scaling)
        matrix.flat[:: len(matrix) + 1] += self.program.curvature
        system = Cholesky(matrix)

        products, squares = here.slacks * here.multipliers, np.diag(self.spectrum**2)
        step, primal, dual = self._direction(system, -products, -squares, refine=False)
        reached = min(1.0, self._longest(step, primal, dual))
        target = (1 - reached) ** 3 * self.gap / (products.size + packing.width)
        cross = primal @ dual
        step, primal, dual = self._direction(
            system,
            target - products - step.slacks * step.multipliers,
            target * np.eye(packing.width) - squares - (cross + cross.T) / 2,
            refine=True,
        )
        return here.moved(step, min(1.0, TO_BOUNDARY * self._longest(step, primal, dual)))

    def _direction(
        self, system: Cholesky, products: Floats, cone_products: Floats, refine: bool
    ) -> tuple[_Iterate, Floats, Floats]:
        """The step that changes the complementary products by these amounts, and its scaled M and Z."""
        here, rows, scaling = self.here, self.program.rows, self.scaling
        packing = rows.packing
        shifts = products / here.multipliers
        alphas = self.stiffness * (shifts[1] - shifts[0])
        both = 2 * cone_products / np.add.outer(self.spectrum, self.spectrum)
        x, dual = np.zeros(rows.size), both
        # A second round removes what the ill-conditioned system left of the infeasibility.
        for _ in range(1 + refine):
            left = self.infeasibility + self.program.curvature * x + rows.adjoint(alphas)
            left[: packing.size] -= packing.pack(scaling.T @ dual @ scaling)
            change = system.solve(-left)
            x = x + change
            alphas = alphas + self.stiffness * rows.apply(change)
            dual = dual - scaling @ packing.unpack(change) @ scaling.T
        multipliers = np.array([-alphas, alphas])
        slacks = shifts - here.slacks * multipliers / here.multipliers
        cone = packing.unpack(packing.pack(scaling.T @ dual @ scaling))
        return _Iterate(x, slacks, multipliers, cone), both - dual, dual

    def _longest(self, step: _Iterate, primal: Floats, dual: Floats) -> float:
        """The step length at which something reaches its boundary."""
        sizes = np.sqrt(np.outer(self.spectrum, self.spectrum))
        fastest = min(
            np.linalg.eigvalsh(np.array([primal, dual]) / sizes).min(),
            (step.slacks / self.here.slacks).min(initial=0),
            (step.multipliers / self.here.multipliers).min(initial=0),
        )
        return -1 / min(fastest, -1e-9)
