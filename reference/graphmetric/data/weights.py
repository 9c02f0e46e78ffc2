"""The weights of listed pairs or triplets, and their sums over repeated rows."""

from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.data.alignment import aligned_with_list, unmasked
from graphmetric.errors import InputError
from graphmetric.limits import WEIGHT_RANGE


def as_weights(weights: Any, rows: Any, count: int, what: str) -> Floats:
    """A weight for each of the user's `count` rows, which messages call `what`."""
    if isinstance(rows, set | frozenset):
        raise InputError(f"a set of {what} has no order for the weights to follow: pass a list")
    weights = aligned_with_list(unmasked(weights), rows, "weights", what)
    if hasattr(weights, "dtype") and np.iscomplexobj(weights):
        raise InputError("weights must be real numbers")
    try:
        values = np.asarray(weights, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError("weights must be numbers") from None
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.shape != (count,):
        raise InputError(f"{count:,} {what} need as many weights; got shape {values.shape}")
    least, most = WEIGHT_RANGE
    if len(wrong := np.flatnonzero((values != 0) & ~((values >= least) & (values <= most)))):
        value = values[wrong[0]]
        fault = "is negative" if value < 0 else f"must be 0, or from {least:g} to {most:g}"
        raise InputError(f"the weight of row {wrong[0]} of {what} {fault}; got {value:g}")
    if not values.any():
        raise InputError("every weight is 0, so that M = 0 costs nothing")
    return values


def sum_repeats(ranks: Ints, weights: Floats | None) -> tuple[Ints, Floats]:
    """Each rank that has any weight, in order, and its summed weight. By default each weighs 1."""
    if weights is None:
        distinct, repeats = np.unique(ranks, return_counts=True)
        return distinct, repeats.astype(np.float64)
    distinct, places = np.unique(ranks, return_inverse=True)
    if len(distinct) < len(ranks):  # so that the rows' order does not change a sum's rounding
        order = np.argsort(weights)
        places, weights = places[order], weights[order]
    sums = np.bincount(places, weights).astype(np.float64, copy=False)
    return distinct[sums > 0], sums[sums > 0]
