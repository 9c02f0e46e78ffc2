"""A primal-dual interior-point method for a sum of hinges over the semidefinite cone.

    minimise  Σ_k w_k [c_k + (A x)_k]₊ + gᵀx + ½ tr(P M P M)   over x = (M ⪰ 0, scalars)

The hinges may be squared.
A general solver sees a variable for each hinge. Here those are eliminated, and what is left is the
system of `newton/system.py`. The steps are Mehrotra's predictor and corrector, with Nesterov and
Todd's scaling for M.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.budget import Budget
from graphmetric.numerics.linalg import EIGEN_FLOPS
from graphmetric.solvers.newton.rows import Rows
from graphmetric.solvers.newton.system import MAX_ROWS, NewtonSystem, plan, step_flops
from graphmetric.threads import blas_threads_for

MAX_STEPS = 200
STALLED_STEPS = 25
"""The method needs 20 to 50 steps. It gives up after this many that have not halved the gap."""

CONE_SHARE = 0.01
"""The cone's barrier weighs as much as this share of the rows. Else M would jam on its boundary."""

REGULARISER = 0.01
"""Scalars that no row holds in place get this curvature, in units of the barrier parameter."""

LINEAR_TOLERANCE = 0.3
"""The Newton system's residual may be this share of the distance to the cone's boundary."""

OVERRULED_SHARE, OVERRULED_GAP, OVERRULED_FLOOR = 0.03, 0.1, 0.3
"""This share of the curved rows may not shorten a step, and fewer below this relative gap. Their
variables stop at this share of their size. On real data that saves a third of the steps."""

MORE_CORRECTORS, COSTLY_SETUP = 3, 3
"""So many further correctors are tried if the factorisation cost this many times the solves."""

FAR_GAP = 1e-5
"""Above this relative gap, a preconditioner that fails is the wrong one for the problem."""

CG_GROWTH = 2
"""Conjugate gradients take about this many times more steps from one iterate to the next."""

RISE = 0.02
"""Overruling is cut back when it raises the objective by this share of the gap, or lets the
infeasibility fall behind the gap."""


@dataclass(frozen=True)
class HingeProgram:
    """The data of the program.

    Attributes:
        rows: A.
        offsets: c.
        weights: w.
        slope: g.
        penalty: The diagonal of P.
        squared: Whether the hinges are squared.
    """

    rows: Rows
    offsets: Floats
    weights: Floats
    slope: Floats
    penalty: Floats
    squared: bool = False

    @cached_property
    def curvature(self) -> Floats:
        """The penalty's second derivative in each variable."""
        return self.curvature_of(self.penalty)

    @cached_property
    def compliance(self) -> Floats | float:
        """How far a squared hinge's value moves with its α. A plain hinge has no such tie."""
        return 1 / (2 * self.weights) if self.squared else 0.0

    def difference(self, slacks: Floats) -> Floats:
        """The first row of slacks less the second, where the first may be absent."""
        return -slacks[0] if self.squared else slacks[0] - slacks[1]

    def curvature_of(self, penalty: Floats) -> Floats:
        entries = self.rows.packing.entries(np.outer(penalty, penalty))
        return np.append(entries, np.zeros(self.rows.scalars.shape[1]))

    def as_vector(self, matrix: Floats) -> Floats:
        """x for this M, with scalars of 0."""
        return np.append(self.rows.packing.pack(matrix), np.zeros(self.rows.scalars.shape[1]))


class _Variables(NamedTuple):
    """A point or a direction.

    Attributes:
        slacks: Two rows: each hinge's value u, and u − r. A squared hinge has only the second, as
            its u is α/(2w).
        multipliers: Theirs: w − α and α.
        cone: The multiplier Z of M ⪰ 0.
    """

    x: Floats
    slacks: Floats
    multipliers: Floats
    cone: Floats


class InteriorPoint:
    """The method's state, which the caller reads between steps and judges for itself.

    Attributes:
        objective: At `x`.
        gap: The duality gap, were the iterate feasible.
        infeasibility: About what its dual infeasibility adds to that.
        eigenvalue_floor: The caller may set this to get multipliers with G ⪰ floor · I, which
            rounding cannot spoil. It costs floor · tr(M) of the gap.
    """

    def __init__(self, program: HingeProgram, start: Floats, spread: float, budget: Budget) -> None:
        """Begin at a `start` inside the cone, whose residuals are to move by about `spread`."""
        self.program, self.budget, self.packing = program, budget, program.rows.packing
        self.eigenvalue_floor, self._iterative_flops = 0.0, 0.0
        self.overruled_share, self._rows_have_failed = OVERRULED_SHARE, False
        weights, width = program.weights, self.packing.width
        mean = weights.mean() if len(weights) else 1.0
        self.shares, self.cone_weight = weights / mean, max(1.0, CONE_SHARE * len(weights) / width)
        # Each hinge starts on its own central path, where the products are w · centre.
        residuals = program.offsets + program.rows.apply(start)
        shorter = spread**2 / (np.hypot(residuals, spread) + np.abs(residuals)) / 2
        slacks = shorter + np.maximum([residuals, -residuals], 0)
        slacks, centre = (
            (slacks[1:], spread**2 / 2) if program.squared else (slacks + spread / 2, spread / 2)
        )
        self.degree = slacks.size + width * self.cone_weight
        cone = self.cone_weight * mean * centre * np.linalg.inv(self.packing.unpack(start))
        self._stand_at(_Variables(start, slacks, weights * centre / slacks, cone))

    @property
    def x(self) -> Floats:
        return self.here.x

    @property
    def fractions(self) -> Floats:
        """α/w."""
        fractions = self.here.multipliers[-1] / self.program.weights
        return fractions if self.program.squared else np.minimum(fractions, 1)

    def steps(self) -> Iterator[None]:
        """Take a step for each item, until the budget or the accuracy of floats is used up."""
        record, stalled = np.inf, 0
        first_ratio = np.linalg.norm(self.dual_residual) / self.gap
        for _ in self.budget.iterations(MAX_STEPS):
            try:
                moved = self._step()
            except np.linalg.LinAlgError:
                return
            if not all(np.isfinite(part).all() for part in moved):
                return
            objective, gap = self.objective, self.gap
            self._stand_at(moved)
            has_risen = self.objective > objective + RISE * gap or self.gap > gap
            if has_risen or np.linalg.norm(self.dual_residual) > 3 * first_ratio * self.gap:
                self.overruled_share /= 3
            yield
            record, stalled = (self.gap, 0) if self.gap < record / 2 else (record, stalled + 1)
            if stalled > STALLED_STEPS:
                return

    def _stand_at(self, here: _Variables) -> None:
        program, self.here = self.program, here
        self.metric, pull = self.packing.unpack(here.x), program.curvature * here.x
        residuals = program.offsets + program.rows.apply(here.x)
        losses, alphas = np.maximum(residuals, 0) ** (1 + program.squared), here.multipliers[-1]
        self.size = float(program.weights @ losses + pull @ here.x / 2)
        self.objective = self.size + float(program.slope @ here.x)
        self.gap = _complementarity(here.slacks, here.multipliers, self.metric, here.cone)
        self.primal_residual = (
            residuals - program.difference(here.slacks) - program.compliance * alphas
        )
        self.dual_residual = program.slope + pull + program.rows.adjoint(alphas)
        self.dual_residual -= program.as_vector(here.cone)
        self.infeasibility = float(np.linalg.norm(self.dual_residual) * np.linalg.norm(here.x))

    def _step(self) -> _Variables:
        here, newton = self.here, _Linearisation(self)
        products, squares = here.slacks * here.multipliers, np.diag(newton.spectrum**2)
        guess = newton.direction(-products, -squares, 3 * LINEAR_TOLERANCE)
        change, (primal, dual) = guess.change, np.minimum(guess.longest, 1)
        predicted = _complementarity(
            here.slacks + primal * change.slacks,
            here.multipliers + dual * change.multipliers,
            self.metric + primal * self.packing.unpack(change.x),
            here.cone + dual * change.cone,
        )
        centring = np.clip((predicted / self.gap) ** 3, 0.01, 1)
        target = centring * self.gap / self.degree
        aims = target * self.shares - products
        cone_aims = target * self.cone_weight * np.eye(len(squares)) - squares
        # A predictor that could hardly move says little about the second-order terms.
        step = newton.corrector(aims, cone_aims, guess, min(1.0, 3 * primal, 3 * dual))
        # After a costly factorisation, it pays to correct again with the corrector's own terms.
        for _ in range(MORE_CORRECTORS if newton.is_mostly_setup else 0):
            if step.longest.min() > 1:
                break
            again = newton.corrector(aims, cone_aims, step, 1.0)
            if np.minimum(again.longest, 1).sum() <= np.minimum(step.longest, 1).sum():
                break
            step = again
        # The better the steps go, the closer to the boundary they may end.
        nearness = 0.9 + 0.09 * min(primal, dual, *step.longest)
        change, (primal, dual) = step.change, np.minimum(nearness * step.longest, 1)
        if self.program.squared:  # α is then a primal variable too
            primal = dual = min(primal, dual)
        floor = min(OVERRULED_FLOOR, centring) if newton.n_overruled else 0.0
        slacks = np.maximum(here.slacks + primal * change.slacks, floor * here.slacks)
        multipliers = np.maximum(
            here.multipliers + dual * change.multipliers, floor * here.multipliers
        )
        if not self.program.squared:
            multipliers *= self.program.weights / multipliers.sum(axis=0)
        self._account_for(newton.system)
        return _Variables(
            here.x + primal * change.x, slacks, multipliers, here.cone + dual * change.cone
        )

    def _account_for(self, system: NewtonSystem) -> None:
        """Conjugate gradients take ever more steps, so the last count foretells the next."""
        stepping = system.n_steps * step_flops(self.program.rows)
        if system.plan.preconditioner == "kronecker":
            self._iterative_flops = CG_GROWTH * stepping if system.has_converged else np.inf
        else:
            self._iterative_flops = CG_GROWTH * max(self._iterative_flops, system.plan.flops)
            # Near the end, it is rounding that keeps a solve from converging.
            self._rows_have_failed |= not system.has_converged and self.gap > FAR_GAP * self.size


class _Direction(NamedTuple):
    """A step, its scaled changes of M and Z, and how far the primal and the dual can follow it."""

    change: _Variables
    primal: Floats
    dual: Floats
    longest: Floats


class _Linearisation:
    """The optimality conditions, linearised at the method's iterate."""

    def __init__(self, method: InteriorPoint) -> None:
        self.method, program, here = method, method.program, method.here
        self.barrier = method.gap / method.degree
        self.spectrum, self.scaling, self.unscaling = _scaling(
            method.metric, here.cone, method.packing.diagonal
        )
        self.curvatures = 1 / ((here.slacks / here.multipliers).sum(axis=0) + program.compliance)
        # A slight penalty leaves the central path far out, so each step is also held near x.
        regulariser = REGULARISER * self.barrier
        damped = np.sqrt(program.penalty**2 + regulariser * program.penalty.any())
        self.curvature = program.curvature_of(damped)
        self.system = NewtonSystem(
            program.rows,
            self.curvatures,
            self.scaling,
            damped,
            regulariser,
            plan(program.rows, self._near_kink, method._iterative_flops, method._rows_have_failed),
        )
        width = min(1.0, method.gap / (OVERRULED_GAP * method.size)) if method.size else 1.0
        n_curved = np.sqrt(self.curvatures).sum() ** 2 / self.curvatures.sum()
        self.n_overruled = int(method.overruled_share * n_curved * width)

    def _near_kink(self) -> tuple[Ints, float]:
        """The rows whose curvature is nearer to the largest than to a typical one, and a few."""
        sizes = self.curvatures * self.method.program.rows.squared_norms
        typical = np.quantile(sizes[:: 1 + len(sizes) // 1000], 0.25)
        n_near = np.count_nonzero(sizes >= np.sqrt(sizes.max() * typical))
        count = min(len(sizes), MAX_ROWS, int(1.1 * n_near) + 100)
        chosen = np.argpartition(-sizes, count - 1)[:count]
        return chosen, float(1 - sizes[chosen].sum() / sizes.sum())

    @property
    def is_mostly_setup(self) -> bool:
        """Whether the factorisation cost several times as much as the solves so far."""
        stepping = self.system.n_steps * step_flops(self.method.program.rows)
        return (
            self.system.plan.preconditioner != "kronecker"
            and self.system.plan.flops > COSTLY_SETUP * stepping
        )

    def corrector(
        self, aims: Floats, cone_aims: Floats, guess: _Direction, trust: float
    ) -> _Direction:
        """The step to these changes of the products, given a guess at its second-order terms."""
        change, cross = guess.change, guess.primal @ guess.dual
        products = aims - trust * change.slacks * change.multipliers
        return self.direction(products, cone_aims - trust * (cross + cross.T) / 2, LINEAR_TOLERANCE)

    def direction(self, products: Floats, cone_products: Floats, accuracy: float) -> _Direction:
        """The step that changes the complementary products by these amounts."""
        method, scaling, spectrum = self.method, self.scaling, self.spectrum
        program, here, packing = method.program, method.here, method.packing
        infeasible = method.dual_residual - method.eigenvalue_floor * program.as_vector(
            np.eye(len(spectrum))
        )
        shifts, both = (
            products / here.multipliers,
            2 * cone_products / (spectrum + spectrum[:, None]),
        )
        tolerance = accuracy * np.sqrt(self.barrier * method.cone_weight)
        (x, alphas), unsolved = self.system.solve(
            program.as_vector(scaling.T @ both @ scaling) - infeasible,
            program.difference(shifts) - method.primal_residual,
            tolerance,
            method.budget,
        )
        multipliers = np.array([-alphas, alphas][-len(shifts) :])
        slacks = shifts - here.slacks * multipliers / here.multipliers
        # Z takes up the linear system's error, so that the multipliers stay feasible, if it can.
        cone = packing.unpack(
            infeasible + unsolved + self.curvature * x + program.rows.adjoint(alphas)
        )
        primal, dual = (
            scaling @ packing.unpack(x) @ scaling.T,
            self.unscaling.T @ cone @ self.unscaling,
        )
        if (error := np.linalg.norm(primal + dual - both)) > 3 * tolerance:
            dual -= (primal + dual - both) * (1 - 3 * tolerance / error)
            cone = packing.unpack(packing.pack(scaling.T @ dual @ scaling))
        longest = [
            self._longest(primal, slacks / here.slacks),
            self._longest(dual, multipliers / here.multipliers),
        ]
        return _Direction(_Variables(x, slacks, multipliers, cone), primal, dual, np.array(longest))

    def _longest(self, scaled: Floats, rates: Floats) -> float:
        """The step length at which the matrix, or more than the overruled rows, reach 0."""
        relative = scaled / np.sqrt(np.outer(self.spectrum, self.spectrum))
        with blas_threads_for(EIGEN_FLOPS / 2 * len(scaled) ** 3):
            is_diagonal = self.method.packing.diagonal
            least = relative.diagonal().min() if is_diagonal else np.linalg.eigvalsh(relative)[0]
        falling = rates[rates < min(least, -0.5)]  # only these could shorten the step
        if len(falling) > self.n_overruled:
            least = np.partition(falling, self.n_overruled)[self.n_overruled]
        return -1 / min(least, -0.5)


def _complementarity(slacks: Floats, multipliers: Floats, metric: Floats, cone: Floats) -> float:
    return float(np.vdot(slacks, multipliers) + np.vdot(metric, cone))


def _scaling(metric: Floats, cone: Floats, diagonal: bool) -> tuple[Floats, Floats, Floats]:
    """Nesterov and Todd's λ, S and S⁻¹, such that S M Sᵀ = S⁻ᵀ Z S⁻¹ = diag(λ)."""
    if diagonal:
        ratios = (cone.diagonal() / metric.diagonal()) ** 0.25
        return np.sqrt(cone.diagonal() * metric.diagonal()), np.diag(ratios), np.diag(1 / ratios)
    with blas_threads_for(3 * EIGEN_FLOPS * len(metric) ** 3):
        primal_root, dual_root = np.linalg.cholesky(metric), np.linalg.cholesky(cone)
        left, spectrum, right = np.linalg.svd(dual_root.T @ primal_root)
        roots = np.sqrt(spectrum)
        return spectrum, (dual_root @ left / roots).T, primal_root @ right.T / roots
