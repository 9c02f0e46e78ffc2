"""Checks of a solver's parts: its objective and its gradient, at any point, optimal or not."""

import math
import numbers
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from graphmetric.arrays import Bools, Floats, as_number
from graphmetric.errors import GraphMetricError, InputError
from graphmetric.formulations.objective import Objective, enclose
from graphmetric.formulations.problem import Problem, require_problem
from graphmetric.limits import ATOL
from graphmetric.oracle import slips
from graphmetric.oracle.candidate import Candidate, as_candidate
from graphmetric.oracle.near_programs import near_programs
from graphmetric.oracle.subgradients import Position, Subgradients

PART_RTOL = 1e-4
"""Sums of many float32 terms keep about four digits, and the usual slips keep none."""

LEAST_PART_RTOL = 1e-12
"""The check's own sums are in doubles."""

CANCELLATION = (
    "but here rounding could explain that, because large terms cancel: centre and scale the "
    "features, or give rtol=1e-10 if you compute in doubles"
)
OWN_THRESHOLDS = "The thresholds took their best values: if you have your own, give `thresholds`."


@dataclass(frozen=True, repr=False)
class PartVerdict:
    """What was found of a claimed objective or gradient. It is true only if that is "right".

    Attributes:
        status: "right", "wrong" or "undecided".
        reason: Why, in a sentence that names the tolerance.
        hints: Slips that would explain a failure.
    """

    status: str
    reason: str
    hints: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.status == "right"

    def __repr__(self) -> str:
        return " ".join([f"{self.status.capitalize()}: {self.reason}.", *self.hints])


def check_objective(
    problem: Problem,
    objective: float,
    metric: Any = None,
    *,
    factor: Any = None,
    thresholds: Any = None,
    rtol: float = PART_RTOL,
) -> PartVerdict:
    """Say whether this is the objective at a point, which need be neither optimal nor feasible.

    Args:
        problem: The program.
        objective: The value that the solver computed.
        metric: M, in any form that `check` takes.
        factor: Instead of `metric`, L with M = LᵀL.
        thresholds: The solver's learned threshold, or a matching's θ for each node. Without them,
            they take their best values.
        rtol: The error to allow. The default suits float32, and 1e-10 suits doubles.
    """
    require_problem(problem, "check_objective")
    rtol = as_number(rtol, "rtol", low=LEAST_PART_RTOL, high=1)
    if not isinstance(claimed := np.asarray(objective, dtype=object)[()], numbers.Real):
        raise InputError(f"the claimed objective must be a number; got {objective!r:.60}")
    point, claimed = _as_point(problem, metric, factor), float(claimed)
    own, at = _evaluate(point, given := _as_thresholds(problem, thresholds))
    excess = max(own.low - claimed, claimed - own.high) - rtol * abs(own.value)
    facts = f"the claimed objective is {claimed:.10g}, and the objective here is {own.value:.10g}"
    # Rounding on heavy or far rows, ours too, may hide the whole loss, so it excuses only so much.
    usual = max(abs(own.value), problem.negligible_loss / ATOL)
    is_close = max(own.high - claimed, claimed - own.low) <= (rtol + PART_RTOL) * usual
    if is_close and (excess <= 0 or excess <= Subgradients(problem, at, rtol, False).noise):
        return PartVerdict("right", f"{facts}, within rtol {rtol:g}")
    hints = [*slips.wrong_claim(problem, point.split, own, claimed, given)]
    hints = hints or [OWN_THRESHOLDS] * at.is_best
    if excess <= Subgradients(problem, at, rtol, cancelling=True).noise:
        return PartVerdict("undecided", f"{facts}: past rtol {rtol:g}, {CANCELLATION}", (*hints,))
    return PartVerdict("wrong", f"{facts}: past rtol {rtol:g}", (*hints,))


def check_gradient(
    problem: Problem,
    gradient: Any,
    metric: Any = None,
    *,
    factor: Any = None,
    thresholds: Any = None,
    threshold_gradient: Any = None,
    rtol: float = PART_RTOL,
) -> PartVerdict:
    """Say whether this is a gradient of the objective at a point. At a kink any subgradient passes.

    It is "right" if some multipliers on the rows at their kink give the claim, and "wrong" if none
    do. It is "undecided" if cancellation could explain the error, as in float32 far from the
    origin; if only the symmetric part is right; or if the fit over the kink is too close to call or
    too large. Past 2 million rows × entries, only equal shares of the weights are tried. For a
    diagonal M, only the gradient's diagonal is judged, and both may be vectors.

    Args:
        problem: The program.
        gradient: With respect to whichever of `metric` and `factor` is given, and of its shape.
        metric: M, in any form that `check` takes.
        factor: Instead of `metric`, L with M = LᵀL.
        thresholds: The solver's learned threshold, or a matching's θ for each node. Without them,
            the objective is the least over all thresholds, as with a matching's worst rival.
        threshold_gradient: With respect to `thresholds`. It must fit `gradient`.
        rtol: The error to allow in each entry, relative to the terms that add up to it. Rows
            within rtol / 10 of their kink count as on it. The default suits float32, and 1e-10
            suits doubles.
    """
    require_problem(problem, "check_gradient")
    rtol = as_number(rtol, "rtol", low=LEAST_PART_RTOL, high=1)
    point, given = _as_point(problem, metric, factor), _as_thresholds(problem, thresholds)
    at, slopes = _evaluate(point, given)[1], np.empty(0)
    if threshold_gradient is not None:
        if given is None:
            raise InputError("threshold_gradient needs the thresholds at which it was taken")
        slopes = _as_vector(threshold_gradient, problem.n_thresholds, "threshold_gradient")
    claimed = as_candidate(problem, gradient, point.is_factor, "gradient")
    if claimed.shape != point.array.shape:
        raise InputError(
            f"the gradient with respect to L must have its shape, {point.array.shape}; got "
            f"{claimed.shape}. If G is the gradient with respect to M, that for L is 2 L G"
        )
    if np.shape(gradient) == (len(problem.kept_columns),) * 2 and not point.is_factor:
        is_kept = np.isin(np.arange(problem.n_features), problem.kept_columns)
        at = replace(at, entries=at.entries & np.outer(is_kept, is_kept))
    if not (np.isfinite(claimed).all() and np.isfinite(slopes).all()):
        return PartVerdict("wrong", "the gradient is not finite")
    with np.errstate(over="ignore"):
        return _GradientJudge(point, at, slopes, rtol).verdict(claimed)


class _GradientJudge:
    """One point, with the slopes that are claimed for its thresholds."""

    def __init__(self, point: Candidate, at: Position, slopes: Floats, rtol: float) -> None:
        self.problem, self.point, self.at, self.slopes = point.problem, point, at, slopes
        self.rtol, self.valid = rtol, Subgradients(point.problem, at, rtol, cancelling=False)

    def verdict(self, claimed: Floats) -> PartVerdict:
        tolerance, n_kinked = f"rtol {self.rtol:g}", len(self.valid.kinked)
        name = "a subgradient" if n_kinked else "the gradient"
        kink = f" (rows on their kink: {n_kinked:,})" if n_kinked else ""
        is_valid, nearest = self.valid.compare(vector := self._vector(claimed, self.at))
        if is_valid:
            return PartVerdict("right", f"it is {name} within {tolerance}{kink}")
        facts = f"{self._worst_entry(vector, nearest)}: past {tolerance}{kink}"
        hints = (*self._hints(claimed),)
        if self.at.factor is None and self._passes((claimed + claimed.T) / 2):
            reason = f"it is not symmetric, but (G + Gᵀ) / 2 is {name}: step along that"
            return PartVerdict("undecided", reason, hints)
        if is_valid is None:
            advice = "but other multipliers on the kink may fit: try a point off the kink"
            return PartVerdict("undecided", f"{facts}, {advice}", hints)
        if Subgradients(self.problem, self.at, self.rtol, True).compare(vector)[0] is not False:
            return PartVerdict("undecided", f"{facts}, {CANCELLATION}", hints)
        return PartVerdict("wrong", facts, hints or (OWN_THRESHOLDS,) * self.at.is_best)

    def _vector(self, claimed: Floats, at: Position, scale: float = 1.0) -> Floats:
        slopes = np.zeros(self.problem.n_thresholds) if at.is_best else self.slopes
        return np.append(claimed[at.entries], slopes) / scale

    def _passes(self, claimed: Floats, valid: Subgradients | None = None) -> bool:
        valid = valid or self.valid
        return bool(valid.compare(self._vector(claimed, valid.at)[: len(valid.base)])[0])

    def _worst_entry(self, vector: Floats, nearest: Floats) -> str:
        places = np.argwhere(self.at.entries).tolist()
        errors = abs(vector - nearest) / self.valid.room[: len(vector)]
        worst = int(errors[: len(places) + len(self.slopes)].argmax())
        entry = (
            f"entry {tuple(places[worst])}"
            if worst < len(places)
            else f"entry {worst - len(places)} of threshold_gradient"
        )
        return f"{entry} is {vector[worst]:.7g}, where {nearest[worst]:.7g} would fit"

    def _hints(self, claimed: Floats) -> Iterator[str]:
        """The first slip whose undoing passes."""
        with suppress(GraphMetricError):  # a hint is not worth an error
            for passes, words in self._slips(claimed):
                if passes:
                    yield words
                    return

    def _slips(self, claimed: Floats) -> Iterator[tuple[bool, str]]:
        at, is_square = self.at, claimed.shape[0] == claimed.shape[1]
        if len(self.slopes) and self.valid.compare(claimed[at.entries])[0]:
            yield True, "The gradient passes without threshold_gradient, so the slip is there."
        for scale, words in slips.usual_factors(self.problem).items():
            yield bool(self.valid.compare(self._vector(claimed, at, scale))[0]), f"It {words}."
        if at.factor is None:
            diagonal = np.diag(claimed.diagonal())
            yield self._passes(claimed + claimed.T - diagonal), "Only one triangle is filled in."
            yield self._passes((claimed + diagonal) / 2), "Off the diagonal it is twice too large."
        elif is_square:
            yield self._passes(claimed.T), "It is transposed: the gradient is 2 L G."
            words = "It is G, the gradient with respect to M: that for L is 2 L G."
            yield self._passes(2 * at.factor @ claimed), words
            turned = self._at(Candidate(self.problem, at.factor.T, is_factor=True))
            yield self._passes(claimed.T, turned), "It is for M = LLᵀ, but M is LᵀL here."
        for other, words in near_programs(self.problem):
            valid = self._at(Candidate(other, self.point.array, self.point.is_factor))
            yield self._passes(claimed, valid), f"It is the gradient of the program {words}."

    def _at(self, point: Candidate) -> Subgradients:
        """The subgradients at another point, or of another program."""
        given = None if self.at.is_best or not point.problem.n_thresholds else self.at.thresholds
        at = replace(_evaluate(point, given)[1], entries=self.at.entries)
        return Subgradients(point.problem, at, self.rtol, cancelling=False)


def _as_point(problem: Problem, metric: Any, factor: Any) -> Candidate:
    if (metric is None) == (factor is None):
        raise InputError("the point must be given as either a metric or a factor, and not both")
    array = as_candidate(problem, factor if metric is None else metric, metric is None)
    point = Candidate(problem, array, is_factor=metric is None)
    if point.is_huge:
        raise InputError("the point is not finite, or too large to evaluate in floats")
    if problem.diagonal and np.count_nonzero(point.matrix - np.diag(point.matrix.diagonal())):
        raise InputError("this problem's M is diagonal, but the point's is not")
    return point


def _as_thresholds(problem: Problem, thresholds: Any) -> Floats | None:
    """Each node's θ."""
    if thresholds is None:
        return None
    if not problem.n_thresholds:
        raise InputError("thresholds were given, but this problem learns none")
    values = _as_vector(thresholds, problem.n_thresholds, "thresholds")
    if not np.isfinite(values).all():
        raise InputError("the thresholds are not finite")
    return np.full(problem.n_nodes, values[0] / 2) if problem.learn_threshold else values


def _as_vector(values: Any, length: int, name: str) -> Floats:
    with suppress(TypeError, ValueError):
        return np.asarray(values, dtype=np.float64).reshape(length)
    wanted = "one number" if length == 1 else f"{length:,} numbers, one for each node"
    raise InputError(f"{name} must be {wanted}; got {values!r:.60}")


def _evaluate(point: Candidate, thresholds: Floats | None) -> tuple[Objective, Position]:
    problem, array = point.problem, point.array
    own = enclose(problem, point.split, thresholds)
    if not math.isfinite(own.high):
        raise InputError("the objective at this point is too large to evaluate in floats")
    is_best = thresholds is None and problem.n_thresholds > 0
    entries: Bools = np.ones(array.shape, dtype=bool)
    if problem.diagonal:
        is_diagonal = array.shape == point.matrix.shape and np.array_equal(
            array, np.diag(array.diagonal())
        )
        entries = np.eye(len(array), dtype=bool) if is_diagonal else array != 0
    factor = array if point.is_factor else None
    return own, Position(point.matrix, factor, own.thresholds, is_best, entries)
