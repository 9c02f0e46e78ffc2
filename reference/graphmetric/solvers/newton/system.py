"""The Newton system of a hinge program, solved by preconditioned conjugate gradients.

    (K + C) Δx + Aᵀ Δα = r,        Δα = D (A Δx − t)

K is the curvature of the cone's barrier, X ↦ W X W, and a regulariser on the scalars. C is the
penalty's, X ↦ P X P. D gives each row a curvature, which is large for the rows near their kink.

The system is solved in a basis where W is diagonal, with one of three preconditioners:

- `kronecker` takes Aᵀ D A for a map X ↦ S X S. It costs next to nothing, and is good while many
  rows share the curvature.
- `rows` takes the m rows near their kink exactly, by an m × m factorisation. With an optimum of
  rank r, m ends below about r q.
- `variables` factorises the whole d × d matrix, for d variables. It suits few columns, and ties.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.sparse.linalg import LinearOperator, cg

from graphmetric.arrays import Floats, Ints
from graphmetric.budget import Budget
from graphmetric.numerics.linalg import principal_axes
from graphmetric.solvers.newton.cholesky import Cholesky
from graphmetric.solvers.newton.pair_rows import TableRows
from graphmetric.solvers.newton.rows import FLOPS_PER_ENTRY, FactoredRows, Rows
from graphmetric.solvers.newton.woodbury import Woodbury
from graphmetric.threads import blas_threads_for

MAX_VARIABLES = 6000
"""The largest d to factorise. Forming that matrix takes about a gigabyte."""

MAX_ROWS = 20_000
"""The largest m to factorise, in place, in 3.2 GB."""

MAX_STEPS = {"kronecker": 500, "rows": 100, "variables": 10}
"""Conjugate gradient steps for one solve. With a factorisation, more would only chase rounding."""

STEP_OVERHEAD_FLOPS = 4e6
"""What BLAS does in the time that Python spends on one such step."""

CHEAP_STEPS = 10
"""No other preconditioner needs fewer steps, so a factorisation that costs less is always taken."""

MOST_LEFT_OUT, NEGLIGIBLE_LEFT_OUT = 0.3, 0.01
"""`rows` gains little if the other rows hold more of the curvature, and ignores them below this."""

THRESHOLD_SHARE = 0.03
"""The nodes' rows hold nearly all of the thresholds' curvature. This much stays on the diagonal."""

Preconditioner = Literal["kronecker", "rows", "variables"]


class Step(NamedTuple):
    """Δx and Δα."""

    x: Floats
    multipliers: Floats


class Plan(NamedTuple):
    """A preconditioner, and what it costs to set up.

    Attributes:
        near_kink: The rows that are taken exactly.
        models_others: Whether the Kronecker product stands in for the other rows.
    """

    preconditioner: Preconditioner
    flops: float
    near_kink: Ints | None = None
    models_others: bool = False


def plan(
    rows: Rows,
    near_kink: Callable[[], tuple[Ints, float]],
    iterative_flops: float,
    has_failed: bool = False,
) -> Plan:
    """The cheapest preconditioner.

    Args:
        rows: A.
        near_kink: Gives the rows near their kink, and the others' share of the curvature.
        iterative_flops: What the steps are expected to cost with `kronecker`.
        has_failed: Whether `rows` has failed to converge, as when many rows stay near their kink.
    """
    d, width = rows.size, rows.packing.width
    whole = Plan("variables", rows.normal_flops + d**3 / 3 + 3 * FLOPS_PER_ENTRY * d**2)
    if not isinstance(rows, FactoredRows) or whole.flops <= CHEAP_STEPS * step_flops(rows):
        return whole
    if has_failed and d <= MAX_VARIABLES:
        return whole
    plans = [Plan("kronecker", iterative_flops, None, True)] + [whole] * (d <= MAX_VARIABLES)
    chosen, left_out = near_kink()
    if 0 < (m := len(chosen)) <= MAX_ROWS and left_out < MOST_LEFT_OUT:
        setup = m**3 / 3 + m**2 * (2 * width + 8 * FLOPS_PER_ENTRY)
        flops = setup + CHEAP_STEPS * step_flops(rows)
        plans.append(Plan("rows", flops, chosen, left_out > NEGLIGIBLE_LEFT_OUT))
    return min(plans, key=lambda candidate: candidate.flops)


def step_flops(rows: Rows) -> float:
    """About what one conjugate gradient step costs."""
    return STEP_OVERHEAD_FLOPS + (rows.product_flops if isinstance(rows, FactoredRows) else 0)


class NewtonSystem:
    """One system, ready for several right-hand sides.

    Args:
        rows: A.
        curvatures: D.
        cone_root: R, such that W = RᵀR.
        penalty: The diagonal of P.
        regulariser: The scalars' own curvature, which keeps them from drifting.
        plan: How to precondition.
        rough: Whether seven digits are enough in the products with A.

    Attributes:
        n_steps: The conjugate gradient steps so far.
        has_converged: Whether every solve so far has reached its tolerance.
    """

    def __init__(
        self,
        rows: Rows,
        curvatures: Floats,
        cone_root: Floats,
        penalty: Floats,
        regulariser: float,
        plan: Plan,
        rough: bool = False,
    ) -> None:
        self.packing, self.curvatures, self.plan = rows.packing, curvatures, plan
        self.regulariser, self.n_steps, self.has_converged = regulariser, 0, True
        rest = np.diag(penalty + np.sqrt(regulariser))
        self.others = curvatures.copy()
        self.others[[] if plan.near_kink is None else plan.near_kink] = 0
        if plan.models_others:
            rest += _kronecker_factor(rows, self.others)
        self.eigenvalues, self.basis, self.inverse = _diagonalise(
            cone_root, rest, rows.packing.diagonal
        )
        self.rows = rows.in_basis(self.basis)
        self.penalty = (self.basis.T * penalty) @ self.basis if penalty.any() else None
        self.barrier = self._outer(self.eigenvalues, regulariser)
        self.precondition = (
            self._by_variables() if plan.preconditioner == "variables" else self._by_woodbury()
        )
        if rough and plan.preconditioner == "kronecker" and isinstance(self.rows, FactoredRows):
            self.rows = self.rows.in_single_precision()

    def solve(
        self, right: Floats, targets: Floats, tolerance: float, budget: Budget
    ) -> tuple[Step, Floats]:
        """A step whose residual is at most `tolerance` in the norm of (K + C)⁻¹, if one is found.

        Also returns the part of that residual which falls to the penalty rather than to the cone.
        """
        right, here = self._turned(right, self.basis.T), self._first_guess(right, targets)
        penalty = self._outer(
            0 * self.eigenvalues if self.penalty is None else self.penalty.diagonal(), 0.0
        )
        norms = self.barrier + penalty
        if self.rows.scalars.nnz:
            typical = np.median(self.curvatures[:: 1 + len(self.rows) // 1000])
            norms[self.packing.size :] += self.rows.scalar_curvatures(
                self.curvatures.clip(0, typical)
            )

        residual = right - self._multiply(here)
        best, least, unsolved = here, np.inf, residual
        direction, image, energy = Step(0 * here.x, 0 * here.multipliers), 0 * residual, 1.0
        for _ in range(MAX_STEPS[self.plan.preconditioner]):
            with blas_threads_for(step_flops(self.rows)):
                correction = self._with_multipliers(*self.precondition(residual))
                change = self._multiply(correction)
            self.n_steps += 1
            # The test is made one plain correction ahead, which clears the stiff directions.
            left = residual - change
            if (error := float(np.sqrt(left @ (left / norms)))) < least:
                best, least, unsolved = _moved(here, correction, 1.0), error, left
            if error <= tolerance or budget.is_spent():
                break
            share = -float(direction.x @ change) / energy
            direction, image = _moved(correction, direction, share), change + share * image
            energy = float(direction.x @ self._own_curvature(direction.x))
            energy += float(direction.multipliers @ (direction.multipliers / self.curvatures))
            if not energy > 0:
                break
            length = float(residual @ direction.x) / energy
            here, residual = _moved(here, direction, length), residual - length * image
        self.has_converged &= least <= tolerance
        best = self._refined(best, targets)
        step = Step(self._turned(best.x, self.basis), best.multipliers)
        return step, self._turned(unsolved * penalty / norms, self.inverse.T)

    def descend(self, gradient: Floats, rtol: float, max_steps: int) -> Floats:
        """Newton's direction for a gradient, to a relative residual of `rtol`."""
        right, shape = self._turned(-gradient, self.basis.T), (len(gradient),) * 2
        if self.plan.preconditioner == "variables":
            return self._turned(self.precondition(right)[0], self.basis)

        def multiply(x: Floats) -> Floats:
            with blas_threads_for(step_flops(self.rows)):
                return self._multiply(self._with_multipliers(x, None))

        scale = np.linalg.norm(right) or 1.0
        x, _ = cg(
            LinearOperator(shape, multiply, dtype=np.float64),
            right / scale,
            rtol=rtol,
            maxiter=max_steps,
            M=LinearOperator(shape, lambda r: self.precondition(r)[0], dtype=np.float64),
        )
        return self._turned(x * scale, self.basis)

    def _first_guess(self, right: Floats, targets: Floats) -> Step:
        """A step that meets the second equation, and does not multiply t by the largest D."""
        multipliers, kink = -self.curvatures * targets, self.plan.near_kink
        if kink is None:
            return Step(np.zeros(len(right)), multipliers)
        multipliers[kink] = 0
        pull = self._turned(right, self.basis.T) - self.rows.adjoint(multipliers)
        x, change = self._with_multipliers(*self.precondition(pull, targets[kink]))
        return Step(x, multipliers + change)

    def _refined(self, step: Step, targets: Floats) -> Step:
        """The step without the error that the m × m matrix has left in the second equation."""
        if (kink := self.plan.near_kink) is None:
            return step
        errors = targets + step.multipliers / self.curvatures - self.rows.apply(step.x)
        return _moved(
            step, self._with_multipliers(*self.precondition(0 * step.x, errors[kink])), 1.0
        )

    def _with_multipliers(self, x: Floats, near_kink: Floats | None) -> Step:
        multipliers = self.curvatures * self.rows.apply(x)
        if self.plan.near_kink is not None and near_kink is not None:
            multipliers[self.plan.near_kink] = near_kink
        return Step(x, multipliers)

    def _multiply(self, step: Step) -> Floats:
        return self._own_curvature(step.x) + self.rows.adjoint(step.multipliers)

    def _own_curvature(self, x: Floats) -> Floats:
        """(K + C) x."""
        product, packing = self.barrier * x, self.packing
        if self.penalty is not None:
            product[: packing.size] += packing.pack(self.penalty @ packing.unpack(x) @ self.penalty)
        return product

    def _outer(self, values: Floats, on_scalars: float) -> Floats:
        """The diagonal of X ↦ diag(values) X diag(values), and a constant for the scalars."""
        products = values[self.packing.rows] * values[self.packing.columns]
        return np.concatenate([products, np.full(self.rows.scalars.shape[1], on_scalars)])

    def _turned(self, x: Floats, basis: Floats) -> Floats:
        matrix = basis @ self.packing.unpack(x) @ basis.T
        return np.concatenate([self.packing.pack(matrix), x[self.packing.size :]])

    def _by_variables(self) -> Callable[..., tuple[Floats, Floats | None]]:
        matrix, size = self.rows.normal(self.curvatures), self.packing.size
        matrix.flat[:: len(matrix) + 1] += self.barrier
        if self.penalty is not None:
            matrix[:size, :size] += self.packing.congruence(self.penalty)
        cholesky = Cholesky(matrix)
        return lambda right: (cholesky.solve(right), None)

    def _by_woodbury(self) -> Callable[..., tuple[Floats, Floats | None]]:
        """A diagonal matrix, with the rows near their kink, or the nodes' rows, or both."""
        rows, kink = self.rows, self.plan.near_kink
        assert isinstance(rows, FactoredRows)
        on_scalars = rows.scalar_curvatures(self.others)
        parts = [] if kink is None else [(rows.take(kink), self.curvatures[kink])]
        if self.plan.models_others and isinstance(rows, TableRows):
            parts.append(rows.node_rows(self.others))
            on_scalars *= THRESHOLD_SHARE if len(on_scalars) > 1 else 1.0
        if parts:
            return Woodbury(parts, self.eigenvalues, self.regulariser + on_scalars).solve
        entries = self.barrier + np.append(np.ones(self.packing.size), on_scalars)
        return lambda right: (right / entries, None)


def _moved(step: Step, direction: Step, length: float) -> Step:
    return Step(step.x + length * direction.x, step.multipliers + length * direction.multipliers)


def _kronecker_factor(rows: Rows, curvatures: Floats) -> Floats:
    """S such that Σ D_k (δ_kᵀ X δ_k)² is about tr(S X S X), as it is for Gaussian δ."""
    assert isinstance(rows, FactoredRows)
    scatter = rows.scatter(curvatures)
    scatter += np.diag(1e-10 * scatter.diagonal())  # more than its rounding
    return scatter * np.sqrt(2 / (curvatures.sum() or 1.0))


def _diagonalise(root: Floats, rest: Floats, diagonal: bool) -> tuple[Floats, Floats, Floats]:
    """λ, V and V⁻¹, such that Vᵀ rootᵀ root V = diag(λ) and Vᵀ rest V = I."""
    if diagonal:
        sizes = np.sqrt(rest.diagonal())
        return (root.diagonal() / sizes) ** 2, np.diag(1 / sizes), np.diag(sizes)
    lower = np.linalg.cholesky(rest)
    whiten = solve_triangular(lower, np.eye(len(rest)), lower=True, check_finite=False).T
    lengths, axes = principal_axes(root @ whiten)
    return lengths**2, whiten @ axes.T, axes @ lower.T
