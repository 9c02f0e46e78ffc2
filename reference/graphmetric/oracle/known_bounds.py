"""Bounds on an optimum that the caller already has, and the test that they are this problem's."""

import math
import os
from typing import Any, NamedTuple

from graphmetric.arrays import Floats, as_number
from graphmetric.errors import InputError
from graphmetric.formulations.problem import Problem
from graphmetric.verifier.statement import difference, fingerprint, state


class Optimum(NamedTuple):
    """What is known of an optimum: bounds, and a matching's θ if a solution came with them."""

    lower: float
    upper: float
    thresholds: Floats | None = None


class BoundsOf(tuple[float, float]):
    """(lower, upper), and the `problem` that they hold for."""

    problem: Problem


def tie(problem: Problem, lower: float, upper: float) -> BoundsOf:
    """A pair of bounds that `check` accepts for this problem only."""
    bounds = BoundsOf((lower, upper))
    bounds.problem = problem
    return bounds


def as_optimum(bounds: Any, problem: Problem) -> Optimum:
    """From anything that `check` takes as bounds. Only a bare pair is taken on trust."""
    if isinstance(bounds, str | os.PathLike):
        from graphmetric.verifier import verify

        proof = verify(bounds, problem)
        return Optimum(proof.lower, proof.upper)
    if isinstance(theirs := getattr(bounds, "problem", None), Problem):
        if theirs is not problem:
            _require_same(fingerprint(state(theirs)), problem)
    elif hasattr(bounds, "fingerprint"):
        _require_same(bounds.fingerprint, problem)
    else:
        return Optimum(*_as_pair(bounds))
    pair = bounds if isinstance(bounds, BoundsOf) else (bounds.lower, bounds.upper)
    return Optimum(*_as_pair(pair), getattr(bounds, "thresholds", None))


def _require_same(theirs: dict[str, Any], problem: Problem) -> None:
    if fault := difference(theirs, fingerprint(state(problem))):
        raise InputError(f"the bounds are of another problem: its {fault}")


def _as_pair(bounds: Any) -> tuple[float, float]:
    try:
        lower, upper = bounds
    except (TypeError, ValueError):
        raise InputError(
            "bounds must be (lower, upper), a Solution, a Verification, a case of the battery or "
            f"a certificate's path; got {bounds!r:.60}"
        ) from None
    lower = as_number(lower, "the lower bound")
    return lower, upper if upper == math.inf else as_number(upper, "the upper bound", low=lower)
