"""The exact weights of ERM's two classes."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, as_number
from graphmetric.errors import InputError
from graphmetric.formulations.pair_sets import AllPairs, PairSet

IS_EDGE = {"edge": True, 1: True, "non_edge": False, "non-edge": False, 0: False, -1: False}
COST_RANGE = 1e30
"""Within this range, the products of costs and squared distances cannot overflow."""


def class_weights(pairs: PairSet, unit: Fraction, class_weight: Any) -> tuple[Fraction, Fraction]:
    """What one count of an edge weighs, and of a non-edge, where the plain weight is `unit`."""
    if class_weight is None:
        return unit, unit
    if isinstance(class_weight, Mapping) and set(class_weight) <= set(IS_EDGE):
        costs = {
            IS_EDGE[key]: as_number(
                cost, f"the cost of class {key!r}", low=1 / COST_RANGE, high=COST_RANGE
            )
            for key, cost in class_weight.items()
        }
        return unit * Fraction(costs.get(True, 1)), unit * Fraction(costs.get(False, 1))
    if not (isinstance(class_weight, str) and class_weight == "balanced"):
        raise InputError(
            "class_weight must be None, 'balanced' or costs such as {'edge': 5, 'non_edge': 1}; "
            f"got {class_weight!r}"
        )
    edges = _exact_sum(pairs.edges.counts)
    total = Fraction(len(pairs)) if isinstance(pairs, AllPairs) else _exact_sum(pairs.counts)
    if edges in (0, total):
        return 1 / total, 1 / total
    return 1 / (2 * edges), 1 / (2 * (total - edges))


def _exact_sum(counts: Floats) -> Fraction:
    values, repeats = np.unique(counts, return_counts=True)
    terms = (Fraction(value) * int(times) for value, times in zip(values, repeats, strict=True))
    return sum(terms, Fraction(0))
