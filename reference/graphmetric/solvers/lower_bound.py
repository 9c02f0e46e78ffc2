"""The lower bound: repair any multipliers until they are exactly feasible, and evaluate the dual.

For α ≥ 0, each hinge is at least α r if α ≤ w, and each squared hinge at least α r − α²/(4w). With
G = C + Σ α_k ∂r_k/∂M and c_k the residual at M = 0, the hinge's objective is therefore at least

    Σ α_k c_k + ⟨G, M⟩ + (l2/2) ‖M‖² ≥ Σ α_k c_k − ‖KᵀK‖² / (2 l2)   if G + KᵀK ⪰ 0.

A matching's θ drop out once α is balanced at each node. A learned threshold gains nothing by going
below −margin, and is at its worst there if the edges' α add up to no more than the non-edges'.

A solver meets these conditions only nearly. Some α can be shrunk, and l2 can pay for a larger lift
K. Each repair is tested with room for every rounding, and the best one wins.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import eigh

from graphmetric.arrays import Floats
from graphmetric.formulations.balance import balance
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.rows import ListedRows
from graphmetric.formulations.whitened import Point, Whitened
from graphmetric.numerics.distances import differences
from graphmetric.numerics.linalg import EIGEN_FLOPS
from graphmetric.numerics.rounding import (
    gram_norm_interval,
    gram_with_error,
    is_definite,
    project,
    roundings,
    row_norms,
)
from graphmetric.solvers.exact_bound import MAX_EXACT_ROWS, balancing_factors, exact_bound
from graphmetric.solvers.solution import Dual, Multipliers, zero_bound
from graphmetric.solvers.sums import Sums
from graphmetric.threads import blas_threads_for

SINGULAR = 1e-6
"""An eigenvalue of G below this share of its terms' size may be 0 at every optimal α."""


def lower_bound(
    space: Whitened, point: Point, multipliers: Multipliers, sums: Sums, wanted: float
) -> Dual:
    """The best bound that these multipliers, with these sums, can be made to prove.

    Slow, exact arithmetic is tried only if it alone could reach the bound that is `wanted`.
    """
    problem = space.problem
    if not problem.has_node_thresholds:
        dual = bound_from_sums(space, point, multipliers, sums)
        if not (dual.value < wanted <= sums.constant(space) and _is_nearly_feasible(space, sums)):
            return dual
        exact = exact_bound(problem, *_joined(problem, multipliers))
        return max(dual, exact, key=lambda candidate: candidate.value)
    # Balance leaves as much weight on non-edges as on edges: far more is not worth listing.
    if not 0 < sums.masses[0] <= 4 * sums.masses[1]:
        return zero_bound(space.problem)
    pairs, fractions = _joined(problem, multipliers)
    fractions = balance(pairs, fractions, problem.n_nodes)
    pairs, fractions = pairs[fractions > 0], fractions[fractions > 0]
    dual = bound_from_sums(
        space, point, lambda: [(pairs, fractions)], Sums.of(space, pairs, fractions)
    )
    return dual if dual.value else exact_bound(problem, pairs, fractions)


def bound_from_sums(space: Whitened, point: Point, multipliers: Multipliers, sums: Sums) -> Dual:
    """The same for multipliers that need no balancing at the nodes."""
    problem, best = space.problem, zero_bound(space.problem)
    if not (space.provable and np.isfinite(sums.scatters).all()):
        return best
    offsets, gradient = sums.masses * problem.dual_offsets, sums.gradient + space.linear_cost
    if spare := space.spare.shape[1]:
        sums = replace(sums, scatters=np.pad(sums.scatters, [(0, 0), (0, spare), (0, spare)]))
    for shrinks, lift in _repairs(space, point, sums, gradient):
        gains, costs = shrinks * offsets, shrinks**2 * sums.conjugates
        value = (gains - costs).sum() - sums.relative_error * (np.abs(gains) + costs).sum()
        if len(lift):
            value -= gram_norm_interval(lift)[1] / (2 * problem.l2)
        if value > best.value and _is_feasible(space, sums, shrinks, lift):
            best = Dual(float(value), _shrunk(multipliers, shrinks), lift)
    return best


def _is_nearly_feasible(space: Whitened, sums: Sums) -> bool:
    """Whether G is semidefinite but for the solver's accuracy, on rows that are few enough to list.

    Under a fixed threshold the non-edges can always make room, so nothing exact is needed.
    """
    if space.problem.has_fixed_threshold or space.problem.n_rows > 10 * MAX_EXACT_ROWS:
        return False
    return is_definite(sums.gradient + space.linear_cost, -SINGULAR * (sums.size or 1.0))


def _joined(problem: Problem, multipliers: Multipliers) -> tuple[Any, Floats]:
    rows, fractions = zip((problem.no_rows, np.empty(0)), *multipliers(), strict=True)
    return ListedRows.join(rows), np.concatenate(fractions)


def _shrunk(multipliers: Multipliers, shrinks: Floats) -> Multipliers:
    """The multipliers times a factor for each class. For triplets the two are the same."""

    def factors(rows: ListedRows) -> Floats:
        return shrinks[rows.linked.astype(int) if isinstance(rows, ListedPairs) else 0]

    return lambda: ((rows, factors(rows) * fractions) for rows, fractions in multipliers())


def _repairs(
    space: Whitened, point: Point, sums: Sums, gradient: Floats
) -> Iterator[tuple[Floats, Floats]]:
    """Candidates for the factors on the two classes' α, and for K."""
    problem, shrinks = space.problem, np.ones(2)
    if problem.learn_threshold:
        shrinks = balancing_factors(sums.masses, sums.relative_error)
    lifts = [np.empty((0, problem.n_features))]
    if not space.rank:
        yield shrinks, lifts[0]
        return
    if problem.l2:
        # At the optimum KᵀK is both l2 · M and G's negative part. The first is the more accurate
        # under mixed units, and the second when the solver stopped early.
        # Rounding must not leak into a free column, where the test of G + KᵀK does not look.
        lifts = [
            np.sqrt(problem.l2) * space.root(point.metric) @ space.basis.T,
            space.root(-space.inverse.T @ gradient @ space.inverse) * space.basis.any(axis=1),
        ]
    else:
        yield shrinks, lifts[0]
    # Under a fixed threshold the non-edges' α can shrink alone. Otherwise all must shrink alike.
    is_alone = problem.has_fixed_threshold
    pushes, pulls = shrinks[:, None, None] * sums.scatters
    for lift in lifts:
        fixed, error = _fixed_part(space, lift)
        room = 1.5 * (error + sums.gradient_error)
        room += roundings(8 * len(fixed)) * np.trace(fixed + pulls + pushes)
        fixed -= room * np.eye(len(fixed))
        staying, moving = (fixed + pulls, pushes) if is_alone else (fixed, pushes - pulls)
        if not problem.has_node_thresholds and is_definite(staying, 0.0):
            with blas_threads_for(EIGEN_FLOPS * len(fixed) ** 3):
                largest = eigh(moving, staying, eigvals_only=True, check_finite=False)[-1]
            factor = 1 / max(1.0, largest)
            yield shrinks * [factor, 1.0 if is_alone else factor], lift
        if problem.l2 and np.isfinite(fixed).all():
            inverse = np.vstack([space.inverse, space.spare_inverse])
            rows = np.vstack([lift, space.root(moving - staying) @ inverse])
            yield shrinks, rows[rows.any(axis=1)]


def _fixed_part(space: Whitened, lift: Floats) -> tuple[Floats, float]:
    """C + KᵀK in whitened coordinates, the spare ones included, and a bound on its error."""
    problem, axes = space.problem, np.hstack([space.basis, space.spare])
    parts = [project(lift, 0.0, axes)]
    if problem.trace:
        root = np.sqrt(problem.trace)
        parts.append((root * axes, roundings(3) * root * row_norms(axes)))
    if problem.pull:
        root, ends = np.sqrt(problem.pull), problem.rows.edges.nodes
        deltas = np.pad(differences(space.points, ends), [(0, 0), (0, space.spare.shape[1])])
        parts.append((root * deltas, root * space.errors[ends].sum(axis=1)))
    matrix, error = gram_with_error(*map(np.concatenate, zip(*parts, strict=True)))
    return np.diag(matrix.diagonal()) if problem.diagonal else matrix, error


def _is_feasible(space: Whitened, sums: Sums, shrinks: Floats, lift: Floats) -> bool:
    if not space.rank:
        return True
    (fixed, error), (pushes, pulls) = _fixed_part(space, lift), sums.scatters
    leaks = lift[:, ~space.basis.any(axis=1)].any()
    matrix = fixed + shrinks[1] * pulls - shrinks[0] * pushes
    return not leaks and is_definite(matrix, error + sums.gradient_error)
