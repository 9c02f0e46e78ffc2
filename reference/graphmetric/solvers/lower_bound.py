"""The lower bound: repair any multipliers until they are exactly feasible, and evaluate the dual.

For 0 ≤ α ≤ w, each hinge is at least α_k r_k. So for every M ⪰ 0 (and every θ, once α is balanced)

    objective ≥ Σ α_k c_k + ⟨G, M⟩ + (l2/2) ‖M‖² ≥ Σ α_k c_k − ‖KᵀK‖² / (2 l2)   if G + KᵀK ⪰ 0.

A solver meets the last condition only nearly. ERM can shrink the non-edges' α, and a penalty can
pay for a larger lift K. Each repair is tested with room for every rounding, and the best one wins.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import eigh

from graphmetric.arrays import Floats
from graphmetric.formulations.balance import balance
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.whitening import Point, Whitened
from graphmetric.numerics.linalg import EIGEN_FLOPS
from graphmetric.numerics.rounding import (
    as_integers,
    gram_norm_interval,
    is_definite,
    project,
    roundings,
)
from graphmetric.solvers.solution import Dual, Multipliers
from graphmetric.solvers.sums import Sums
from graphmetric.threads import blas_threads_for

VERTEX_GRID = 1024
"""At a vertex of the inner linear program α/w is 0, ½ or 1. Its neighbours are near this grid."""

MAX_EXACT_PRODUCTS = 1_000_000
"""Python multiplies so many integers in a fraction of a second."""


def zero_bound(problem: Problem) -> Dual:
    """The bound that always holds."""
    return Dual(0.0, lambda: (), np.empty((0, problem.n_features)))


def lower_bound(space: Whitened, point: Point, multipliers: Multipliers, sums: Sums) -> Dual:
    """The best bound that these multipliers, with these sums, can be made to prove."""
    if not space.n_thresholds:
        return bound_from_sums(space, point, multipliers, sums)
    # Balance leaves as much weight on non-edges as on edges: far more is not worth listing.
    if not 0 < sums.masses[0] <= 4 * sums.masses[1]:
        return zero_bound(space.problem)
    blocks = list(multipliers())
    pairs = ListedPairs.join([pairs for pairs, _ in blocks])
    fractions = balance(pairs, np.concatenate([part for _, part in blocks]), space.n_thresholds)
    pairs, fractions = pairs[fractions > 0], fractions[fractions > 0]
    dual = bound_from_sums(
        space, point, lambda: [(pairs, fractions)], Sums.of(space, pairs, fractions)
    )
    return dual if dual.value else _vertex_bound(space.problem, pairs, fractions)


def bound_from_sums(space: Whitened, point: Point, multipliers: Multipliers, sums: Sums) -> Dual:
    """The same for multipliers that need no balancing."""
    best = zero_bound(space.problem)
    if not (space.provable and np.isfinite(sums.scatters).all()):
        return best
    offsets, gradient = sums.offsets(space), sums.gradient
    if spare := space.spare.shape[1]:
        sums = replace(sums, scatters=np.pad(sums.scatters, [(0, 0), (0, spare), (0, spare)]))
    for shrink, lift in _repairs(space, point, sums, gradient):
        value = shrink * offsets[0] + offsets[1] - sums.relative_error * np.abs(offsets).sum()
        if len(lift):
            value -= gram_norm_interval(lift)[1] / (2 * space.problem.l2)
        if value > best.value and _is_feasible(space, sums, shrink, lift):
            best = Dual(float(value), _shrunk(multipliers, shrink), lift)
    return best


def _vertex_bound(problem: Problem, pairs: ListedPairs, fractions: Floats) -> Dual:
    """A matching's bound from the nearest simple fractions, tested in integers.

    With tied features G can be exactly singular, and in large units no lift is cheap enough to
    make room for rounding.
    """
    from graphmetric.verifier.exact import is_semidefinite

    steps = np.round(fractions * VERTEX_GRID).astype(np.int64)
    pairs, steps = pairs[steps > 0], steps[steps > 0]
    if not 0 < len(pairs) * problem.n_features**2 <= MAX_EXACT_PRODUCTS:
        return zero_bound(problem)
    deltas = np.subtract(
        *as_integers(problem.features[pairs.nodes.T.ravel()]).reshape(2, len(pairs), -1)
    )
    gradient = deltas.T @ (np.where(pairs.linked, steps, -steps).astype(object)[:, None] * deltas)
    gradient = np.diag(np.diag(gradient)) if problem.diagonal else gradient
    if (pairs.incidence(problem.n_nodes).T @ steps).any() or not is_semidefinite(gradient):
        return zero_bound(problem)
    value = float(problem.edge_weight * int(steps.sum()) / VERTEX_GRID) * (1 - roundings(2))
    return replace(
        zero_bound(problem), value=value, multipliers=lambda: [(pairs, steps / VERTEX_GRID)]
    )


def _shrunk(multipliers: Multipliers, shrink: float) -> Multipliers:
    return lambda: (
        (pairs, np.where(pairs.linked, fractions, shrink * fractions))
        for pairs, fractions in multipliers()
    )


def _repairs(
    space: Whitened, point: Point, sums: Sums, gradient: Floats
) -> Iterator[tuple[float, Floats]]:
    """Candidates for the factor on the non-edges' α, and for K."""
    problem = space.problem
    lifts = [np.empty((0, problem.n_features))]
    if not space.rank:
        yield 1.0, lifts[0]
        return
    if problem.l2:
        # At the optimum KᵀK is both l2 · M and G's negative part. The first is the more accurate
        # under mixed units, and the second when the solver stopped early.
        # Rounding must not leak into a free column, where the test of G + KᵀK does not look.
        lifts = [
            np.sqrt(problem.l2) * space.root(point.metric) @ space.basis.T,
            space.root(-space.inverse.T @ gradient @ space.inverse) * space.basis.any(axis=1),
        ]
    for lift in lifts:
        lifted, error = _lifted(space, sums, lift)
        room = 1.5 * error + roundings(8 * len(lifted)) * np.trace(lifted + sums.scatters[0])
        lifted -= room * np.eye(len(lifted))
        if not space.n_thresholds and is_definite(lifted, 0.0):
            with blas_threads_for(EIGEN_FLOPS * len(lifted) ** 3):
                largest = eigh(sums.scatters[0], lifted, eigvals_only=True, check_finite=False)[-1]
            yield 1 / max(1.0, largest), lift
        if problem.l2 and np.isfinite(lifted).all():
            inverse = np.vstack([space.inverse, space.spare_inverse])
            rows = np.vstack([lift, space.root(sums.scatters[0] - lifted) @ inverse])
            yield 1.0, rows[rows.any(axis=1)]


def _lifted(space: Whitened, sums: Sums, lift: Floats) -> tuple[Floats, float]:
    """G_edges + KᵀK in whitened coordinates, and a bound on the error of G + KᵀK."""
    if not len(lift):
        return sums.scatters[1].copy(), sums.gradient_error
    rows, errors = project(lift, 0.0, np.hstack([space.basis, space.spare]))
    size, drift = np.linalg.norm(rows), np.linalg.norm(errors)
    error = 1.01 * drift * (2 * size + drift) + roundings(len(lift) + 8) * size**2
    return sums.scatters[1] + rows.T @ rows, sums.gradient_error + float(error)


def _is_feasible(space: Whitened, sums: Sums, shrink: float, lift: Floats) -> bool:
    lifted, error = _lifted(space, sums, lift)
    return not space.rank or is_definite(lifted - shrink * sums.scatters[0], error)
