"""The residuals r_k at the file's M = LᵀL and θ: their signs quickly, or their values exactly."""

import math
from typing import NamedTuple

import numpy as np

from graphmetric.verifier.exact import (
    BITS,
    CACHED,
    MAX_TERMS,
    Array,
    Exact,
    added,
    blocks,
    carried,
    exact,
    inner,
    joined,
    product,
)
from graphmetric.verifier.rows import Certificate, distinct, pairs_of, signs

ROWS_AT_A_TIME = MAX_TERMS // 2
"""A row has at most two pairs."""

CLIP = 1 << 25
"""Differences are cut to this, so that the sum of 2,000 of their squares fits 63 bits."""

LONG = 1 << 49
"""Cutting a difference or a θ leaves D − θ_i − θ_j above this, so below it nothing was cut."""


class Points(NamedTuple):
    """The features less a middle value, times 2^−scales. Both steps only keep the digits few."""

    x: Exact
    scales: Array


def as_points(features: Array) -> Points:
    scales = np.frexp(np.abs(features).max(axis=0))[1] + 2
    middle = np.quantile(features[:: 1 + len(features) // 999], 0.5, axis=0, method="lower")
    digits, place = exact(np.vstack([middle, features]), -scales)
    return Points(carried(digits[:, 1:] - digits[:, :1], place), scales)


def residuals(c: Certificate, points: Points, rows: Array) -> Exact:
    """r_k for up to ROWS_AT_A_TIME rows."""
    (pairs, places), x = distinct(pairs_of(c, rows)), points.x
    factor, distances = exact(c.factor, points.scales).transposed(), []
    i, j = c.i[pairs], c.j[pairs]
    for k in blocks(len(pairs), 2**15 // c.n_features + 99):
        deltas = carried(x.rows(i[k]).digits - x.rows(j[k]).digits, x.place)
        moved = _image(c, factor, deltas).transposed()
        distances.append(inner(moved, moved, diagonal=True))
    digits, place = added(joined(distances), exact(-c.thresholds[i]), exact(-c.thresholds[j]))
    signed = Exact(digits * signs(c, pairs), place)
    return added(exact(np.full(len(rows), c.margin)), *map(signed.rows, places))


def active_rows(c: Certificate, points: Points) -> Array:
    """The rows with r_k > 0. Fixed-point bounds decide most, and exact residuals the rest."""
    # Lengths are scaled by 2^p, so that θ and the margin are below 2^46 and far below LONG.
    p = (46 - math.frexp(max(c.thresholds.max(), c.margin, _usual_distance(c), 1e-300))[1]) // 2
    excesses, unknown = _rough_excesses(c, points, p)
    # For each pair: a difference is off by at most 2, and each θ and the margin by at most 1.
    margin, slack = int(math.ldexp(c.margin, 2 * p)), c.n_features * (4 * CLIP + 4) + 3
    active, doubtful = np.empty((2, c.n_rows), dtype=bool)
    for k in blocks(c.n_rows, CACHED):
        pairs = pairs_of(c, np.arange(k.start, min(k.stop, c.n_rows)))
        excess, sign = excesses[pairs], signs(c, pairs)
        rough = margin + (sign * excess).sum(axis=0)
        may_turn = (excess == LONG) & (sign * rough < 0)
        active[k] = rough > 0
        doubtful[k] = (abs(rough) <= slack * len(pairs)) | (may_turn | unknown[pairs]).any(axis=0)

    close = np.flatnonzero(doubtful)
    for k in blocks(len(close), ROWS_AT_A_TIME):
        active[close[k]] = residuals(c, points, close[k]).integers() > 0
    return np.flatnonzero(active)


def _rough_excesses(c: Certificate, points: Points, p: int) -> tuple[Array, Array]:
    """About 4^p (D − θ_i − θ_j) for each pair, cut off at LONG, and where that is not known."""
    m, q = c.features.shape
    with np.errstate(over="ignore", under="ignore"):
        theta = np.ldexp(c.thresholds, 2 * p).clip(min=-(2**52)).astype(np.int64)
    factor = exact(c.factor, points.scales + p).transposed()

    # y is within 1 of 2^p L x, except for nodes that are too far out for 54 bits.
    y, far = np.zeros((m, q), dtype=np.int64), np.zeros(m, dtype=bool)
    for nodes in blocks(m, 2**15 // q + 99):
        digits, lowest = _image(c, factor, points.x.part(nodes))
        for place, digit in enumerate(digits, lowest):
            if place >= 3:
                far[nodes] |= digit.any(axis=1)
            elif place >= 0:
                y[nodes] += digit.astype(np.int64) << BITS * place
    excesses, unknown = np.empty(len(c.i), dtype=np.int64), np.empty(len(c.i), dtype=bool)
    for k in blocks(len(c.i), 2**16 // q):
        i, j = c.i[k].astype(np.intp), c.j[k].astype(np.intp)
        delta = (y.take(i, axis=0) - y.take(j, axis=0)).clip(-CLIP, CLIP)
        excess = np.einsum("kc,kc->k", delta, delta) - theta.take(i) - theta.take(j)
        excesses[k], unknown[k] = np.minimum(excess, LONG), far.take(i) | far.take(j)
    return excesses, unknown


def _usual_distance(c: Certificate) -> float:
    """A guess at how long D_ij gets in a triplet. Only the speed depends on it."""
    if not c.on_triplets:
        return 0.0
    sample = np.flatnonzero(c.linked)[:: 1 + c.linked.sum() // 999]
    with np.errstate(all="ignore"):
        deltas = c.features[c.i[sample]] - c.features[c.j[sample]]
        moved = deltas * c.factor if c.diagonal else deltas @ c.factor.T
        return float(np.nan_to_num(np.quantile((moved**2).sum(axis=1), 0.9)))


def _image(c: Certificate, factor: Exact, x: Exact) -> Exact:
    """L x for each row x, given Lᵀ."""
    return product(factor, x, np.multiply if c.diagonal else lambda a, xs: xs @ a)
