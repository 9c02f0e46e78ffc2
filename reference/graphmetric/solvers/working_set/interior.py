"""A dense primal-dual interior-point method for the few pairs of a working set.

    minimise  Σ_k w_k [c_k + (A x)_k]₊ + gᵀx + ½ Σ_a C_a x_a²   over x = (M ⪰ 0, extras)

A general solver sees a variable for each hinge and a sparse system. Here the hinges are eliminated,
which leaves one dense Cholesky factorisation the size of x. The steps are Mehrotra's predictor and
corrector, with Nesterov and Todd's scaling for M.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from graphmetric.arrays import Floats
from graphmetric.budget import Budget
from graphmetric.numerics.linalg import triangular_factor
from graphmetric.solvers.space.linear import Cholesky, Rows

MAX_STEPS = 100
STALLED_STEPS = 20
STRIDE = 10.0
MAX_QR_ENTRIES = 20_000_000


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


@dataclass(frozen=True)
class _Direction:
    """A step, its scaled changes of M and Z, and the length at which it reaches a boundary."""

    change: _Iterate
    primal: Floats
    dual: Floats
    longest: float
    unsolved: float


def interior_point(
    program: HingeProgram,
    start: Floats,
    spread: float,
    tolerance: float,
    budget: Budget,
    stops_at_zero: bool = False,
) -> tuple[Floats, Floats]:
    """The best x and α/w found on the way to an absolute gap of `tolerance`.

    The search begins at `start`, whose residuals are expected to move by about `spread`.
    With `stops_at_zero`, any point at which every hinge is off will do.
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

    stride = STRIDE * (1 + np.abs(start).max())
    affordable = (len(weights) + 2 * len(x)) * len(x) <= MAX_QR_ENTRIES
    best, least, stalled, careful = here, np.inf, 0, False
    for _ in budget.iterations(MAX_STEPS):
        try:
            newton = _Newton(program, here, stride)
            size = 1 + _length(here.x)
            error = newton.gap + _length(newton.infeasibility) * size
            stalled = 0 if error < 0.99 * least else stalled + 1
            if stops_at_zero and (program.offsets + program.rows.apply(here.x) < 0).all():
                return here.x, np.zeros(len(weights))
            if error < least:
                best, least = here, error
            if least <= tolerance or stalled > STALLED_STEPS or not newton.gap > 1e-4 * tolerance:
                break
            here, unsolved = newton.next_iterate(careful)
            if unsolved * size > 0.01 * max(error, tolerance) and not careful and affordable:
                careful = True
                here, _ = newton.next_iterate(careful)
        except np.linalg.LinAlgError:
            break
    return best.x, np.clip(best.multipliers[1] / weights, 0, 1)


class _Newton:
    """The optimality conditions, linearised at one iterate."""

    def __init__(self, program: HingeProgram, here: _Iterate, stride: float) -> None:
        self.program, self.here = program, here
        rows, packing = program.rows, program.rows.packing
        metric = packing.unpack(here.x)
        self.gap = np.vdot(here.slacks, here.multipliers) + np.vdot(metric, here.cone)
        self.centre = self.gap / (here.slacks.size + packing.width)
        self.infeasibility = program.slope + program.curvature * here.x
        self.infeasibility += rows.adjoint(here.multipliers[1])
        self.infeasibility[: packing.size] -= packing.pack(here.cone)
        # The scaling S makes S M Sᵀ and S⁻ᵀ Z S⁻¹ the same diagonal matrix.
        primal_root, dual_root = _root(metric), _root(here.cone)
        left, self.spectrum, _, _ = lapack.dgesvd(dual_root.T @ primal_root)
        self.scaling = (dual_root @ left / np.sqrt(self.spectrum)).T
        self.stiffness = 1 / (here.slacks / here.multipliers).sum(axis=0)
        self.means = (self.spectrum + self.spectrum[:, None]) / 2
        self.sizes = np.sqrt(self.spectrum * self.spectrum[:, None])
        # The added term keeps x from running off where the optimal set is unbounded.
        self.diagonal = program.curvature + self.centre / stride**2

    def next_iterate(self, careful: bool) -> tuple[_Iterate, float]:
        """The next iterate, and how far rounding left the linear system unsolved."""
        here, identity = self.here, np.eye(len(self.spectrum))
        system = self._orthogonal_system() if careful else self._normal_system()
        products, squares = here.slacks * here.multipliers, identity * self.spectrum**2
        guess = self._direction(system, -products, -squares, rounds=1 + careful)
        reached = min(1.0, guess.longest)
        target = max((1 - reached) ** 3, 1e-3) * self.centre
        cross = guess.primal @ guess.dual
        # A predictor that could hardly move says little about the second-order terms.
        trust = min(1.0, 3 * reached)
        step = self._direction(
            system,
            target - products - trust * guess.change.slacks * guess.change.multipliers,
            target * identity - squares - trust * (cross + cross.T) / 2,
            rounds=2 + careful,
        )
        length = min(1.0, (0.9 + 0.09 * min(reached, step.longest)) * step.longest)
        return here.moved(step.change, length), step.unsolved

    def _normal_system(self) -> Cholesky:
        packing = self.program.rows.packing
        matrix = self.program.rows.normal(self.stiffness)
        matrix[: packing.size, : packing.size] += packing.congruence(self.scaling.T @ self.scaling)
        matrix.flat[:: len(matrix) + 1] += self.diagonal
        return Cholesky.of(matrix)

    def _orthogonal_system(self) -> Cholesky:
        """The same factor by QR, which is slower but does not square the condition number."""
        rows, packing = self.program.rows, self.program.rows.packing
        _, values, axes = np.linalg.svd(self.scaling)
        cone = np.zeros((packing.size, rows.size))
        cone[:, : packing.size] = packing.congruence((axes.T * values) @ axes)
        stack = [
            rows.whole * np.sqrt(self.stiffness)[:, None],
            cone,
            np.diag(np.sqrt(self.diagonal)),
        ]
        return Cholesky(triangular_factor(np.vstack(stack)).T)

    def _direction(
        self, system: Cholesky, products: Floats, cone_products: Floats, rounds: int
    ) -> _Direction:
        """The step that changes the complementary products by these amounts."""
        here, rows, scaling = self.here, self.program.rows, self.scaling
        packing = rows.packing
        shifts = products / here.multipliers
        alphas = self.stiffness * (shifts[1] - shifts[0])
        both = cone_products / self.means
        x, dual = np.zeros(rows.size), both
        # Later rounds remove what the ill-conditioned system left of the infeasibility.
        for _ in range(rounds):
            left = self.infeasibility + self.diagonal * x + rows.adjoint(alphas)
            left[: packing.size] -= packing.pack(scaling.T @ dual @ scaling)
            change = system.solve(-left)
            x = x + change
            alphas = alphas + self.stiffness * rows.apply(change)
            dual = dual - scaling @ packing.unpack(change) @ scaling.T
        multipliers = np.array([-alphas, alphas])
        slacks = shifts - here.slacks * multipliers / here.multipliers
        cone = packing.unpack(packing.pack(scaling.T @ dual @ scaling))
        primal = both - dual
        fastest = min(
            _least_eigenvalue(primal / self.sizes),
            _least_eigenvalue(dual / self.sizes),
            (slacks / here.slacks).min(initial=-1e-9),
            (multipliers / here.multipliers).min(initial=0),
        )
        step = _Iterate(x, slacks, multipliers, cone)
        return _Direction(step, primal, dual, -1 / fastest, _length(left))


# On tiny problems NumPy's wrappers cost more than the arithmetic, so these go straight to LAPACK.


def _root(matrix: Floats) -> Floats:
    factor, failed = lapack.dpotrf(matrix, lower=True)
    if failed:
        raise np.linalg.LinAlgError("an iterate has left the cone")
    return factor


def _least_eigenvalue(matrix: Floats) -> float:
    return lapack.dsyev(matrix, compute_v=False)[0][0]


def _length(vector: Floats) -> float:
    return float(vector @ vector) ** 0.5
