"""The two bounds on the optimum of

    minimise over M ⪰ 0:   Σ_k w_k ℓ(r_k)  +  ⟨C, M⟩  +  (l2/2) ‖M‖²,

where r_k = margin + Σ s_p (D_p(M) − θ_i − θ_j) over the pairs p = {i, j} of row k, the loss ℓ is
[r]₊ or its square, and ⟨C, M⟩ = trace · tr(M) + pull · Σ D_p over the targets.

Give each row an α_k ≥ 0, and each pair the sum a_p of s_p α_k over its rows. With
G = Σ a_p δ_p δ_pᵀ and f_i = Σ a_p over the pairs at node i,

    Σ α_k r_k  =  margin Σ α_k − θᵀf + ⟨G, M⟩.

Upper bound: at the file's M = LᵀL and θ this is the hinge loss, if α_k = w_k just where r_k > 0.
The squared hinge is summed from those rows' exact residuals.

Lower bound: w [r]₊ ≥ α r if α ≤ w, and w [r]₊² ≥ α r − α²/(4w) always. If G + C + KᵀK ⪰ 0, then
⟨G + C, M⟩ + (l2/2) ‖M‖² ≥ −‖KᵀK‖² / (2 l2) for every M ⪰ 0. Where each θ_i is free, f must be 0.
One free threshold t = 2θ is no better below −margin, where no non-edge costs anything; and if
Σ f_i ≤ 0, then −θᵀf is least at that end.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from graphmetric.limits import ATOL
from graphmetric.verifier.exact import (
    BITS,
    Array,
    Exact,
    blocks,
    carried,
    dot,
    exact,
    inner,
    is_semidefinite,
    product,
)
from graphmetric.verifier.residuals import ROWS_AT_A_TIME, Points, active_rows, residuals
from graphmetric.verifier.rows import Certificate, distinct, pairs_of, signs


class Multiple(NamedTuple):
    """An array of Python integers times a positive ratio. A vector stands for a diagonal matrix."""

    integers: Array
    unit: Fraction

    def dot(self, other: Exact) -> Fraction:
        return (self.integers * other.integers()).sum() * self.unit * other.unit


def loss_and_penalty(c: Certificate, points: Points) -> tuple[Fraction, Fraction]:
    """The objective at the file's factor and thresholds, whose sum is the upper bound.

    The pull is part of the loss.
    """
    active, metric = active_rows(c, points), _square(c, c.factor, points.scales)
    if c.squared:
        parts = (active[k] for k in blocks(len(active), ROWS_AT_A_TIME))
        loss = sum((_squared_hinges(c, points, rows) for rows in parts), Fraction(0))
    else:
        mass, flows, gradient = _lagrangian(c, points.x, active, [c.counts[active]])
        loss = Fraction(c.margin) * mass - flows.dot(exact(c.thresholds)) + gradient.dot(metric)
    penalty = Fraction(c.l2) / 2 * _squared_norm(_square(c, c.factor)) if c.l2 else Fraction(0)
    loss += sum(term.dot(metric) for term in _pull_terms(c, points))
    return loss, penalty + sum(term.dot(metric) for term in _trace_terms(c, points))


def negligible_loss(c: Certificate) -> Fraction:
    """The loss that counts as rounding.

    It is ATOL under the usual weights, 1/rows for a mean and 1/nodes for matching, and in
    proportion to the lightest row's weight under any others. LMNN's sum counts as matching does,
    and its pull as a weight. Without a fixed threshold, it shrinks with the loss of a margin
    below 1, since the whole program does.
    """
    if c.on_triplets:
        lightest = c.edge_weight * Fraction(c.counts.min())
    else:
        classes = (c.edge_weight, c.linked), (c.non_edge_weight, ~c.linked)
        lightest = min(
            weight * (1 if c.all_pairs else Fraction(c.counts[members].min()))
            for weight, members in classes
            if members.any()
        )
    if c.pull:
        lightest = min(lightest, Fraction(c.pull))
    if c.on_triplets or c.learn_threshold:
        lightest *= min(Fraction(c.margin), Fraction(1)) ** (2 if c.squared else 1)
    return Fraction(ATOL) * lightest * (c.n_nodes if c.node_thresholds or c.pull else c.n_rows)


def lower_bound(c: Certificate, points: Points) -> tuple[Fraction, str]:
    """The bound that the multipliers prove, which is at least 0, and why it is no higher."""
    counts = c.counts[c.support]
    amounts = [counts, c.multipliers] if c.version == 1 else [c.multipliers]
    mass, flows, gradient = _lagrangian(c, points.x, c.support, amounts)
    if c.node_thresholds and flows.integers.any():
        node = c.nodes[flows.integers != 0][0]
        return Fraction(0), f"the multipliers do not balance at node {node}"
    if c.learn_threshold and flows.integers.sum() > 0:
        return Fraction(0), "the edges' multipliers add up to more than the non-edges'"
    # Every node has this θ, unless θ is free and f is 0.
    theta = -Fraction(c.margin) / 2 if c.learn_threshold else Fraction(c.thresholds[0])
    bound = Fraction(c.margin) * mass - theta * flows.integers.sum() * flows.unit
    if c.squared:
        with np.errstate(over="ignore"):  # α/w, rounded up so that it stays a float
            shares = np.where(
                counts == 1, c.multipliers, np.nextafter(c.multipliers / counts, np.inf)
            )
        if not np.isfinite(shares).all():
            return Fraction(0), "the multipliers prove less"
        for k in blocks(len(shares), ROWS_AT_A_TIME):
            alphas = _weighted(c, c.support[k], [c.multipliers[k]])
            bound -= dot(alphas, exact(shares[k])) * _weight_unit(c) / 4
    terms = [gradient, *_trace_terms(c, points), *_pull_terms(c, points)]
    if c.lift.size:
        lift = _square(c, c.lift, -points.scales)
        terms.append(Multiple(lift.integers(), lift.unit))
        bound -= _squared_norm(_square(c, c.lift)) / (2 * Fraction(c.l2))
    ratios = [term.unit / gradient.unit for term in terms]
    scale = math.lcm(*(ratio.denominator for ratio in ratios))
    total: Array = np.sum(
        [term.integers * int(r * scale) for term, r in zip(terms, ratios, strict=True)], axis=0
    )
    if not (min(total) >= 0 if c.diagonal else is_semidefinite(total[c.kept][:, c.kept])):
        return Fraction(0), "the multipliers fail the semidefinite condition"
    return max(bound, Fraction(0)), "the multipliers prove less"


def _lagrangian(
    c: Certificate, x: Exact, rows: Array, factors: list[Array]
) -> tuple[Fraction, Multiple, Multiple]:
    """Σ α, f and G, where α is a row's class weight times its entry in each of the factors."""
    m, q = c.features.shape
    least = [values.min(initial=1, where=values > 0) for values in factors]
    lowest = sum((math.frexp(value)[1] - 53) // BITS for value in least)
    mass, flows, gradient = 0, np.zeros(m, object), np.zeros(q if c.diagonal else (q, q), object)
    for k in blocks(len(rows), _block_size(c)):
        digits, place = _weighted(c, rows[k], [values[k] for values in factors])
        mass += Exact(digits.sum(axis=1, keepdims=True, dtype=np.int64), place).integers(lowest)[0]
        pairs, places = distinct(pairs_of(c, rows[k]))
        if c.on_triplets:
            sums = [np.bincount(places.ravel(), np.tile(digit, 2)) for digit in digits]
            digits, place = carried(np.array(sums, dtype=np.int64), place)
        nodes, flow, scatter = _scatter(c, x, pairs, Exact(digits * signs(c, pairs), place))
        flows[nodes] += flow.integers(lowest)
        gradient += scatter.integers(lowest + 2 * x.place)
    unit = _weight_unit(c) * Fraction(2) ** (BITS * lowest)
    return mass * unit, Multiple(flows, unit), Multiple(gradient + gradient.T, unit * x.unit**2 / 2)


def _trace_terms(c: Certificate, points: Points) -> Iterator[Multiple]:
    """The trace's part of C, if there is one."""
    if c.trace:
        powers = -2 * points.scales
        diagonal = np.array([1 << int(power) for power in powers - powers.min()], dtype=object)
        unit = Fraction(c.trace) * Fraction(2) ** int(powers.min())
        yield Multiple(diagonal if c.diagonal else np.diag(diagonal), unit)


def _pull_terms(c: Certificate, points: Points) -> Iterator[Multiple]:
    """Terms that add up to the pull's part of C."""
    targets = np.arange(len(c.targets) if c.pull else 0)
    for k in blocks(len(targets), _block_size(c)):
        scatter = _scatter(c, points.x, targets[k], exact(np.ones(len(targets[k]))))[2]
        half = scatter.integers()
        yield Multiple(half + half.T, Fraction(c.pull) * scatter.unit / 2)


def _squared_hinges(c: Certificate, points: Points, active: Array) -> Fraction:
    """Σ w_k r_k² over a block of rows."""
    r, weights = residuals(c, points, active), _weighted(c, active, [c.counts[active]])
    return dot(product(weights, r, np.multiply), r) * _weight_unit(c)


def _weight_unit(c: Certificate) -> Fraction:
    """The largest ratio of which the weights of both classes are whole multiples."""
    return c.edge_weight / (c.edge_weight / c.non_edge_weight).numerator


def _weighted(c: Certificate, rows: Array, factors: list[Array]) -> Exact:
    """Each row's class weight, in that unit, times its entry in each of the factors."""
    edge, non_edge = (c.edge_weight / c.non_edge_weight).as_integer_ratio()
    shifts = range(0, max(edge, non_edge).bit_length(), BITS)
    parts = [[(non_edge >> s) % 2**BITS, (edge >> s) % 2**BITS] for s in shifts]
    classes = np.ones(len(rows), dtype=int) if c.on_triplets else c.linked[rows].astype(int)
    total = carried(np.array(parts), 0).rows(classes)
    for values in factors:
        total = product(total, exact(values), np.multiply)
    return total


def _block_size(c: Certificate) -> int:
    """Rows at a time: fewer where the digits of their nodes' features would fill the memory."""
    m, q = c.features.shape
    return ROWS_AT_A_TIME if m * q < 2**22 else min(ROWS_AT_A_TIME, 2**21 // q)


def _scatter(c: Certificate, x: Exact, pairs: Array, a: Exact) -> tuple[Array, Exact, Exact]:
    """The pairs' nodes, Σ a_p at each, and a matrix whose symmetric part is Σ a_p δ_p δ_pᵀ."""
    i, j, touched = c.i[pairs], c.j[pairs], np.zeros(len(c.nodes), dtype=bool)
    touched[i] = touched[j] = True
    nodes, number = np.flatnonzero(touched), touched.cumsum() - 1
    i, j, local = number.take(i), number.take(j), x.rows(nodes)
    sums = np.array([_at_nodes(i, j, digit) for digit in a.digits], dtype=np.int64)
    image = product(a, local, partial(_half_laplacian, i, j))
    return nodes, Exact(sums, a.place), inner(local, image, c.diagonal)


def _at_nodes(i: Array, j: Array, values: Array) -> Array:
    return np.bincount(i, values, j.max() + 1) + np.bincount(j, values)


def _half_laplacian(i: Array, j: Array, a: Array, digits: Array) -> Iterator[Array]:
    """H x for each x in `digits`, where xᵀH x = Σ a_p (x_i x_iᵀ + x_j x_jᵀ − 2 x_j x_iᵀ).

    The symmetric part of that is Σ a_p δ_p δ_pᵀ. An entry has at most 3 · 2^17 digit products.
    """
    nodes, entries = np.arange(j.max() + 1), np.append(-2 * a, _at_nodes(i, j, a))
    matrix = coo_array((entries, (np.append(j, nodes), np.append(i, nodes))))
    return (matrix @ x for x in digits)


def _square(c: Certificate, factor: Array, shifts: Array | int = 0) -> Exact:
    """FᵀF, or its diagonal, with the columns of F multiplied by 2^shifts."""
    scaled = exact(np.atleast_2d(factor), shifts)
    return inner(scaled, scaled, c.diagonal)


def _squared_norm(matrix: Exact) -> Fraction:
    return (matrix.integers() ** 2).sum() * matrix.unit**2
