"""The two bounds on the optimum of

    minimise over M ⪰ 0:   Σ_k w_k [r_k]₊ + (l2/2) ‖M‖²,   r_k = margin + s_k (D_k(M) − θ_i − θ_j).

For any 0 ≤ α_k ≤ w_k, with G = Σ α_k s_k δ_k δ_kᵀ and f_i = Σ α_k s_k over the pairs at node i,

    Σ w_k [r_k]₊  ≥  Σ α_k r_k  =  margin Σ α_k − θᵀf + ⟨G, M⟩.

Upper bound: at the file's M = LᵀL and θ this is an equality, if α_k = w_k just where r_k > 0.
Lower bound: if G + KᵀK ⪰ 0 then ⟨G, M⟩ + (l2/2) ‖M‖² ≥ −‖KᵀK‖² / (2 l2) for every M ⪰ 0. Either θ
is fixed, or f must be 0.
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
    MAX_TERMS,
    Array,
    Exact,
    blocks,
    carried,
    exact,
    inner,
    is_semidefinite,
    product,
)
from graphmetric.verifier.reader import Certificate

CLIP = 1 << 25
"""Differences are cut to this, so that the sum of 2,000 of their squares fits 63 bits."""


class Points(NamedTuple):
    """The features less a middle value, times 2^−scales. Both steps only keep the digits few."""

    x: Exact
    scales: Array


def as_points(features: Array) -> Points:
    scales = np.frexp(np.abs(features).max(axis=0))[1] + 2
    middle = np.quantile(features[:: 1 + len(features) // 999], 0.5, axis=0, method="lower")
    digits, place = exact(np.vstack([middle, features]), -scales)
    return Points(carried(digits[:, 1:] - digits[:, :1], place), scales)


def loss_and_penalty(c: Certificate, points: Points) -> tuple[Fraction, Fraction]:
    """The objective at the file's factor and thresholds, whose sum is the upper bound."""
    active = _active_pairs(c, points)
    constant, _, gradient, unit = _lagrangian(c, points.x, active, np.ones(len(active)))
    metric = _square(c, c.factor, points.scales)
    penalty = Fraction(c.l2) / 2 * _squared_norm(_square(c, c.factor)) if c.l2 else Fraction(0)
    return constant + (gradient * metric.integers()).sum() * unit * metric.unit, penalty


def negligible_loss(c: Certificate) -> Fraction:
    """The loss that counts as rounding.

    It is ATOL under the usual weights, 1/pairs for ERM and 1/nodes for matching, and in proportion
    to the lightest pair's weight under any others.
    """
    classes = (c.edge_weight, c.linked), (c.non_edge_weight, ~c.linked)
    lightest = min(
        weight * (1 if c.all_pairs else Fraction(c.counts[members].min()))
        for weight, members in classes
        if members.any()
    )
    return Fraction(ATOL) * lightest * (c.n_nodes if c.node_thresholds else len(c.linked))


def lower_bound(c: Certificate, points: Points) -> tuple[Fraction, str]:
    """The bound that the multipliers prove, which is at least 0, and why it is no higher."""
    bound, flows, gradient, unit = _lagrangian(c, points.x, c.support, c.multipliers)
    if c.node_thresholds and flows.any():
        return Fraction(0), f"the multipliers do not balance at node {c.nodes[flows != 0][0]}"
    if c.lift.size:
        lift = _square(c, c.lift, -points.scales)
        ratio = lift.unit / unit
        gradient = gradient * ratio.denominator + lift.integers() * ratio.numerator
        bound -= _squared_norm(_square(c, c.lift)) / (2 * Fraction(c.l2))
    if not (min(gradient) >= 0 if c.diagonal else is_semidefinite(gradient[c.kept][:, c.kept])):
        return Fraction(0), "the multipliers fail the semidefinite condition"
    return max(bound, Fraction(0)), "the multipliers prove less"


def _lagrangian(
    c: Certificate, x: Exact, pairs: Array, fractions: Array
) -> tuple[Fraction, Array, Array, Fraction]:
    """For α = w · fractions on these pairs: margin Σ α − θᵀf, a multiple of f, G / u, and u."""
    m, q = c.features.shape
    # The two classes weigh `share` times a whole number, which also carries the sign.
    edge, non_edge = (c.edge_weight / c.non_edge_weight).as_integer_ratio()
    shifts = range(0, max(edge, non_edge).bit_length(), BITS)
    parts = [[-((non_edge >> s) % 2**BITS), (edge >> s) % 2**BITS] for s in shifts]
    by_class, least = carried(np.array(parts), 0), fractions[fractions > 0].min(initial=1)
    lowest = sum((math.frexp(value)[1] - 53) // BITS for value in (least, c.counts.min()))
    share = c.edge_weight / edge * Fraction(2) ** (BITS * lowest)

    total, flows, half = 0, np.zeros(m, object), np.zeros(q if c.diagonal else (q, q), object)
    for block in blocks(len(pairs), MAX_TERMS if m * q < 2**22 else 2**21 // q):
        k, touched = pairs[block], np.zeros(m, dtype=bool)
        i, j, linked = c.i[k], c.j[k], c.linked[k].astype(np.int64)
        weights = product(by_class.rows(linked), exact(c.counts[k]), np.multiply)
        digits, place = signed = product(weights, exact(fractions[block]), np.multiply)
        total += Exact(digits @ (2 * linked[:, None] - 1), place).integers(lowest)[0]
        touched[i] = touched[j] = True
        nodes, number = np.flatnonzero(touched), touched.cumsum() - 1
        i, j, local = number.take(i), number.take(j), x.rows(nodes)
        sums = np.array([_at_nodes(i, j, digit) for digit in digits], dtype=np.int64)
        flows[nodes] += Exact(sums, place).integers(lowest)
        image = product(signed, local, partial(_half_laplacian, i, j))
        half += inner(local, image, c.diagonal).integers(lowest + 2 * x.place)
    theta = exact(c.thresholds)
    constant = Fraction(c.margin) * total - theta.integers().dot(flows) * theta.unit
    return constant * share, flows, half + half.T, share * x.unit**2 / 2


def _at_nodes(i: Array, j: Array, values: Array) -> Array:
    return np.bincount(i, values, j.max() + 1) + np.bincount(j, values)


def _half_laplacian(i: Array, j: Array, a: Array, digits: Array) -> Iterator[Array]:
    """H x for each x in `digits`, where xᵀH x = Σ a_k (x_i x_iᵀ + x_j x_jᵀ − 2 x_j x_iᵀ).

    The symmetric part of that is Σ a_k δ_k δ_kᵀ. An entry has at most 3 · 2^17 digit products.
    """
    nodes, entries = np.arange(j.max() + 1), np.append(-2 * a, _at_nodes(i, j, a))
    matrix = coo_array((entries, (np.append(j, nodes), np.append(i, nodes))))
    return (matrix @ x for x in digits)


def _active_pairs(c: Certificate, points: Points) -> Array:
    """The pairs with r_k > 0. Fixed-point bounds decide most, and exact distances the rest."""
    m, q = c.features.shape
    # Lengths are scaled by 2^p, so that θ and the margin are below 2^46 and far below CLIP².
    p = (46 - math.frexp(max(c.thresholds.max(), c.margin, 1e-300))[1]) // 2
    with np.errstate(over="ignore", under="ignore"):
        theta = np.ldexp(c.thresholds, 2 * p).clip(min=-(2**52)).astype(np.int64)
    margin = int(math.ldexp(c.margin, 2 * p))
    factor = exact(c.factor, points.scales + p).transposed()

    def image(x: Exact) -> Exact:
        return product(factor, x, np.multiply if c.diagonal else lambda a, xs: xs @ a)

    # y is within 1 of 2^p L x, except for nodes that are too far out for 54 bits.
    y, far = np.zeros((m, q), dtype=np.int64), np.zeros(m, dtype=bool)
    for rows in blocks(m, 2**15 // q + 99):
        digits, lowest = image(points.x.part(rows))
        for place, digit in enumerate(digits, lowest):
            if place >= 3:
                far[rows] |= digit.any(axis=1)
            elif place >= 0:
                y[rows] += digit.astype(np.int64) << BITS * place
    # A clipped difference is off by at most 2, and clipping moves no D across its threshold.
    slack = q * (4 * CLIP + 4) + 3
    active, doubtful = np.empty((2, len(c.i)), dtype=bool)
    for k in blocks(len(c.i), 2**16 // q):
        i, j = c.i[k].astype(np.intp), c.j[k].astype(np.intp)
        delta = (y.take(i, axis=0) - y.take(j, axis=0)).clip(-CLIP, CLIP)
        excess = np.einsum("kc,kc->k", delta, delta) - theta.take(i) - theta.take(j)
        residuals = margin + (2 * c.linked[k] - 1) * excess
        active[k], doubtful[k] = (
            residuals > 0,
            (abs(residuals) <= slack) | far.take(i) | far.take(j),
        )

    close, limits = np.flatnonzero(doubtful), exact(np.append(c.thresholds, c.margin), 2 * p)
    for block in blocks(len(close), 2**15 // q + 99):
        pairs = close[block]
        i, j, x = c.i[pairs], c.j[pairs], points.x
        moved = image(carried(x.rows(i).digits - x.rows(j).digits, x.place)).transposed()
        distances, signs = inner(moved, moved, diagonal=True), np.where(c.linked[pairs], 1, -1)
        kinks = limits.rows(i).digits + limits.rows(j).digits - signs * limits.digits[:, -1:]
        a, b = (distances.unit / limits.unit).as_integer_ratio()
        active[pairs] = signs * (distances.integers() * a - Exact(kinks, 0).integers() * b) > 0
    return np.flatnonzero(active)


def _square(c: Certificate, factor: Array, shifts: Array | int = 0) -> Exact:
    """FᵀF, or its diagonal, with the columns of F multiplied by 2^shifts."""
    scaled = exact(np.atleast_2d(factor), shifts)
    return inner(scaled, scaled, c.diagonal)


def _squared_norm(matrix: Exact) -> Fraction:
    return (matrix.integers() ** 2).sum() * matrix.unit**2
