"""The lower bound: repair any multipliers until they are exactly feasible, and evaluate the dual.

For α ≥ 0, each hinge is at least α r if α ≤ w, and each squared hinge at least α r − α²/(4w). With
G = C + Σ α_k ∂r_k/∂M and c_k the residual at M = 0, the hinge's objective is therefore at least

    Σ α_k c_k + ⟨G, M⟩ + (l2/2) ‖M‖² ≥ Σ α_k c_k − ‖KᵀK‖² / (2 l2)   if G + KᵀK ⪰ 0.

A matching's θ drop out once α is balanced at each node. A learned threshold gains nothing by going
below −margin, and is at its worst there if the edges' α add up to no more than the non-edges'.

A solver meets these conditions only nearly. Some α can be shrunk, and l2 can pay for a larger lift
K. Each repair is tested with room for every rounding, and the best one wins.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from scipy.linalg import eigh

from graphmetric.arrays import Floats
from graphmetric.formulations.balance import balance
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.rows import ListedRows
from graphmetric.formulations.whitening import Point, Whitened
from graphmetric.numerics.distances import differences
from graphmetric.numerics.linalg import EIGEN_FLOPS
from graphmetric.numerics.rounding import (
    as_integers,
    gram_norm_interval,
    gram_with_error,
    is_definite,
    project,
    roundings,
    row_norms,
)
from graphmetric.solvers.solution import Dual, Multipliers
from graphmetric.solvers.sums import Sums
from graphmetric.threads import blas_threads_for

VERTEX_GRID = 1024
"""At a vertex α/w is mostly 0, ½ or 1. Its neighbours are near this grid."""

MAX_EXACT_PRODUCTS = 1_000_000
"""Python multiplies so many integers in a fraction of a second."""


def zero_bound(problem: Problem) -> Dual:
    """The bound that always holds."""
    return Dual(0.0, lambda: (), np.empty((0, problem.n_features)))


def lower_bound(space: Whitened, point: Point, multipliers: Multipliers, sums: Sums) -> Dual:
    """The best bound that these multipliers, with these sums, can be made to prove."""
    problem = space.problem
    if not problem.has_node_thresholds:
        dual = bound_from_sums(space, point, multipliers, sums)
        is_small = problem.n_rows * problem.n_features**2 <= MAX_EXACT_PRODUCTS
        if dual.value or not is_small or not len(blocks := list(multipliers())):
            return dual
        return _vertex_bound(problem, *_joined(blocks))
    # Balance leaves as much weight on non-edges as on edges: far more is not worth listing.
    if not 0 < sums.masses[0] <= 4 * sums.masses[1]:
        return zero_bound(space.problem)
    pairs, fractions = _joined(list(multipliers()))
    fractions = balance(pairs, fractions, problem.n_nodes)
    pairs, fractions = pairs[fractions > 0], fractions[fractions > 0]
    dual = bound_from_sums(
        space, point, lambda: [(pairs, fractions)], Sums.of(space, pairs, fractions)
    )
    return dual if dual.value else _vertex_bound(space.problem, pairs, fractions)


def bound_from_sums(space: Whitened, point: Point, multipliers: Multipliers, sums: Sums) -> Dual:
    """The same for multipliers that need no balancing at the nodes."""
    problem, best = space.problem, zero_bound(space.problem)
    if not (space.provable and np.isfinite(sums.scatters).all()):
        return best
    offsets, gradient = sums.masses * _offsets(problem), sums.gradient + space.linear_cost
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


def _offsets(problem: Problem) -> Floats:
    """What each class adds to c."""
    lowest = problem.margin * np.array([-1, 1]) if problem.learn_threshold else 0.0
    return np.array(problem.class_offsets) + lowest


def _joined(blocks: list[tuple[ListedRows, Floats]]) -> tuple[Any, Floats]:
    rows, fractions = zip(*blocks, strict=True)
    return ListedRows.join(rows), np.concatenate(fractions)


def _vertex_bound(problem: Problem, rows: ListedRows, fractions: Floats) -> Dual:
    """The bound from the nearest simple fractions, tested in integers, with no help from C or K.

    With tied features G can be exactly singular. Then there may be no α that leaves room for
    rounding, and in large units no lift is cheap enough to make it.
    """
    from graphmetric.verifier.exact import is_semidefinite, rounded

    fractions = np.round(fractions * VERTEX_GRID) / VERTEX_GRID
    rows, fractions = rows[fractions > 0], fractions[fractions > 0]
    if not 0 < len(rows) * problem.n_features**2 <= MAX_EXACT_PRODUCTS:
        return zero_bound(problem)
    terms, exactly = rows.terms, np.vectorize(Fraction, otypes=[object])
    pairs, repeats = terms.pairs, len(terms.pairs) // len(rows)
    shares = np.tile(exactly(fractions), repeats)
    classes = pairs.linked.astype(int)
    alphas = (
        shares * np.tile(exactly(rows.counts), repeats) * np.array(problem.class_weights)[classes]
    )
    unit = math.lcm(*(alpha.denominator for alpha in alphas))
    signed = np.array([int(alpha * unit) for alpha in alphas * (2 * classes - 1)], dtype=object)

    features = problem.features[:, problem.kept_columns][pairs.nodes.T.ravel()]
    deltas = np.subtract(*as_integers(features).reshape(2, len(pairs), -1))
    gradient = deltas.T @ (signed[:, None] * deltas)
    flows = np.zeros(problem.n_nodes, dtype=object)
    np.add.at(flows, pairs.nodes.ravel(), signed.repeat(2))
    if (problem.has_node_thresholds and flows.any()) or (
        problem.learn_threshold and signed.sum() > 0
    ):
        return zero_bound(problem)
    if not is_semidefinite(np.diag(np.diag(gradient)) if problem.diagonal else gradient):
        return zero_bound(problem)
    offsets = _offsets(problem)
    offsets = exactly(offsets - roundings(2) * np.abs(offsets))
    value = alphas @ (offsets[classes] - shares * problem.is_squared / (4 * repeats))
    return replace(
        zero_bound(problem),
        value=rounded(max(value, Fraction(0)), 0),
        multipliers=lambda: [(rows, fractions)],
    )


def _shrunk(multipliers: Multipliers, shrinks: Floats) -> Multipliers:
    """The multipliers times a factor for each class. For triplets the two are the same."""

    def factors(rows: ListedRows) -> Floats:
        return shrinks[rows.linked.astype(int) if isinstance(rows, ListedPairs) else 0]

    return lambda: ((rows, factors(rows) * fractions) for rows, fractions in multipliers())


def _repairs(
    space: Whitened, point: Point, sums: Sums, gradient: Floats
) -> Iterator[tuple[Floats, Floats]]:
    """Candidates for the factors on the two classes' α, and for K."""
    problem, shrinks = space.problem, _balancing(space.problem, sums)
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
    is_alone = bool(problem.fixed_threshold) and not problem.n_thresholds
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


def _balancing(problem: Problem, sums: Sums) -> Floats:
    """For a learned threshold, factors that leave the edges' Σ α just below the non-edges'."""
    if not problem.learn_threshold:
        return np.ones(2)
    masses = sums.masses * [1, 1 + 4 * sums.relative_error]
    return masses.min() / masses if masses.all() else np.zeros(2)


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
