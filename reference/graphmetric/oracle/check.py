"""Verdicts on anyone's answer. Optima are often not unique, so only its objective is judged."""

import math
import numbers
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR, Context
from functools import cached_property
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, as_number
from graphmetric.errors import GraphMetricError, InputError
from graphmetric.formulations.objective import Objective, enclose
from graphmetric.formulations.pair_sets import AllPairs
from graphmetric.formulations.problem import Problem
from graphmetric.limits import ATOL, RTOL
from graphmetric.oracle import slips
from graphmetric.oracle.candidate import Candidate, Frame, as_candidate

LEAST_PSD_TOLERANCE = 1e-8
ZERO_OPTIMUM_SHARE = 0.01
"""Nothing is relative to an optimum of 0, so there rtol applies to this share of all the weight."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Verdict:
    """What was proved about a candidate. It is true only if the status is "optimal".

    Attributes:
        status: "optimal", "suboptimal", "infeasible" or "undecided".
        reason: Why, in a sentence.
        hints: Slips that would explain a failure.
        objective: The candidate's objective, or None if it was not evaluated.
        lower: At most the optimum; None if the verdict did not need it. So is `upper`.
        upper: At least the optimum.
        excess: The candidate's objective is above the optimum by at least this.
    """

    status: str
    reason: str
    hints: tuple[str, ...] = ()
    objective: float | None = None
    lower: float | None = None
    upper: float | None = None
    excess: float = 0.0

    @property
    def gap(self) -> float | None:
        """(objective − lower) / objective, or 0 if the objective is 0."""
        if self.objective is None or self.lower is None:
            return None
        return (self.objective - self.lower) / self.objective if self.objective else 0.0

    @property
    def message(self) -> str:
        """The status, the reason and the hints."""
        return " ".join([f"{self.status.capitalize()}: {self.reason}.", *self.hints])

    def __bool__(self) -> bool:
        return self.status == "optimal"

    def __repr__(self) -> str:
        return self.message


def check(
    problem: Problem,
    metric: Any = None,
    rtol: float = 1e-6,
    *,
    factor: Any = None,
    objective: float | None = None,
    bounds: Any = None,
    atol: float | None = None,
    psd_tol: float | None = None,
    time_limit: float | None = None,
    hints: bool = True,
) -> Verdict:
    """Judge a candidate by its objective. Every verdict but "undecided" is proved.

    Args:
        problem: The problem that the candidate is meant to solve.
        metric: M, of shape (q, q). A diagonal problem also takes the diagonal as a vector.
        rtol: An objective passes up to rtol · optimum + atol above the optimum.
        factor: Instead of `metric`, L of shape (r, q), with M = LᵀL.
        objective: The objective that the solver claims, which must then be the candidate's.
        bounds: Known bounds on the optimum, which are trusted: (lower, upper), a `Solution` or a
            `Verification`. Without them the problem is solved.
        atol: The default is 1e-12, or rtol / 100 if the optimum is 0. Both follow the weights.
        psd_tol: The asymmetry and negative eigenvalue that count as noise, relative to the size
            of M on whitened features. The default is rtol, but at least 1e-8.
        time_limit: Seconds for solving, when there are no `bounds`.
        hints: Whether to look for the slip behind a failure.
    """
    if not isinstance(problem, Problem):
        raise InputError(f"check needs a problem, such as complete_erm(graph); got {problem!r:.60}")
    if (metric is None) == (factor is None):
        raise InputError("check needs either a metric or a factor, and not both")
    if not (objective is None or isinstance(objective, numbers.Real)):
        raise InputError(f"the claimed objective must be a number; got {objective!r:.60}")
    rtol = as_number(rtol, "rtol", high=1)
    judge = _Judge(
        problem,
        Frame(problem),
        rtol,
        None if atol is None else as_number(atol, "atol"),
        max(rtol, LEAST_PSD_TOLERANCE) if psd_tol is None else as_number(psd_tol, "psd_tol"),
        None if bounds is None else _as_bounds(bounds, problem),
        time_limit,
    )
    array = as_candidate(problem, factor if metric is None else metric, metric is None)
    candidate = Candidate(problem, judge.frame, array, is_factor=metric is None)
    verdict, own = judge.judge(candidate)
    found = judge.hints(candidate, verdict) if hints and not verdict else []
    if objective is not None and own is not None and not judge.agrees(own, float(objective)):
        claim = f"the claimed objective is {objective:.10g}, but this matrix has {own.value:.10g}"
        if verdict:
            status = "suboptimal" if objective > own.high else "infeasible"
            verdict = replace(verdict, status=status, reason=f"{claim}, and is itself optimal")
        else:
            found.append(f"Also, {claim}.")
        found += slips.wrong_claim(problem, own, float(objective)) if hints else []
    return replace(verdict, hints=tuple(found))


def assert_optimal(
    problem: Problem, metric: Any = None, rtol: float = 1e-6, **options: Any
) -> Verdict:
    """`check`, raising an `AssertionError` that explains any verdict but "optimal"."""
    __tracebackhide__ = True
    if not (verdict := check(problem, metric, rtol, **options)):
        raise AssertionError(f"{verdict.message}\n{problem!r}")
    return verdict


@dataclass(frozen=True)
class _Judge:
    problem: Problem
    frame: Frame
    rtol: float
    given_atol: float | None
    psd_tol: float
    given_bounds: tuple[float, float] | None
    time_limit: float | None

    @cached_property
    def bounds(self) -> tuple[float, float]:
        if self.given_bounds is not None:
            return self.given_bounds
        from graphmetric.solvers.solve import solve

        rtol = min(RTOL, max(self.rtol / 100, 1e-12))
        solution = solve(self.problem, rtol, time_limit=self.time_limit)
        return solution.lower, solution.upper

    @cached_property
    def atol(self) -> float:
        if self.given_atol is not None:
            return self.given_atol
        problem, edges = self.problem, float(self.problem.pairs.edges.counts.sum())
        pairs = problem.pairs
        count = len(pairs) if isinstance(pairs, AllPairs) else float(pairs.counts.sum())
        weight = float(edges * problem.edge_weight + (count - edges) * problem.non_edge_weight)
        # Tiny class costs must not bring every objective within an absolute tolerance.
        least = ATOL * min(weight, 1)
        if self.bounds[1] > least:
            return least
        return max(least, self.rtol * ZERO_OPTIMUM_SHARE * weight)

    def judge(self, candidate: Candidate) -> tuple[Verdict, Objective | None]:
        if fault := candidate.fault(self.psd_tol):
            lower, upper = self.given_bounds or (None, None)
            return Verdict(status="infeasible", reason=fault, lower=lower, upper=upper), None
        if candidate.is_huge:
            return Verdict(status="undecided", reason="it is too large to evaluate in floats"), None
        lower, upper = self.bounds
        try:
            own = enclose(self.problem, candidate.form)
            status, reason = self._decide(candidate, own)
        except GraphMetricError as error:  # the inner linear program of a matching
            return Verdict(status="undecided", reason=str(error), lower=lower, upper=upper), None
        excess = max(0.0, math.nextafter(own.low - upper, 0))
        verdict = Verdict(status=status, reason=reason, lower=lower, upper=upper, excess=excess)
        return replace(verdict, objective=own.value), own

    def _decide(self, candidate: Candidate, own: Objective) -> tuple[str, str]:
        lower, upper = self.bounds
        tolerance = self.rtol * lower + self.atol
        facts = f"its objective is {_span(own.low, own.high)}, "
        facts += f"and the optimum is {_span(lower, upper)}"

        if (excess := own.low - upper) > (allowed := self.rtol * upper + self.atol):
            if (
                not candidate.is_factor
                and excess - candidate.cost_of_rounding(own.thresholds) <= allowed
            ):
                return "undecided", (
                    f"{facts}; but on features this ill-conditioned, rounding M to floats can cost "
                    "that much: give the factor L instead"
                )
            share = f" ({excess / upper:.2g} times the optimum)" if upper > self.atol else ""
            return "suboptimal", f"{facts}: too high by at least {_at_most(excess)}{share}"
        if own.high > lower + tolerance:
            return "undecided", f"{facts}: too wide to decide at rtol {self.rtol:g}"

        below = own.low < lower - tolerance
        for form in candidate.neighbours():
            near = own if form is candidate.form else enclose(self.problem, form, own.thresholds)
            if own.rival is not None and near.high > lower + tolerance:
                near = enclose(self.problem, form)
            if near.high < lower - tolerance:
                return "undecided", f"{facts}; {self._why_below()}"
            if near.high <= lower + tolerance and not below:
                return "optimal", f"{facts}, within rtol {self.rtol:g}"
        if own.high < lower - tolerance and (fault := candidate.indefiniteness(0)):
            return "infeasible", f"{fault}, and so it scores below the optimum: {facts}"
        return "undecided", (
            f"{facts}, and without its slight infeasibility or rounding it has {near.value:.10g}; "
            f"rtol {self.rtol:g} is too tight for both to pass"
        )

    def _why_below(self) -> str:
        if len(dropped := self.problem.dropped_columns):
            return (
                f"it scores lower through columns {dropped.tolist()}, which depend on the others "
                "up to rounding and are no part of the problem"
            )
        return "no feasible matrix scores below the optimum, so the bounds are not this problem's"

    def agrees(self, own: Objective, claimed: float) -> bool:
        tolerance = self.rtol * own.high + self.atol
        return own.low - tolerance <= claimed <= own.high + tolerance

    def hints(self, candidate: Candidate, verdict: Verdict) -> list[str]:
        def passes(array: Floats, is_factor: bool) -> bool:
            return bool(self.judge(Candidate(self.problem, self.frame, array, is_factor))[0])

        if verdict.status == "undecided" or candidate.is_huge:
            return []
        found = list(slips.misreadings(candidate, passes))
        if verdict.status == "suboptimal":
            target = self.bounds[0] * (1 + self.rtol) + self.atol
            with suppress(GraphMetricError):  # a hint is not worth an error
                found += slips.wrong_scale(self.problem, candidate.form, target)
        return found


def _as_bounds(bounds: Any, problem: Problem) -> tuple[float, float]:
    other = getattr(bounds, "problem", None)
    if isinstance(other, Problem) and other is not problem and not _same(other, problem):
        raise InputError(f"the solution given as bounds is of another problem: {other!r}")
    try:
        lower, upper = (bounds.lower, bounds.upper) if hasattr(bounds, "lower") else bounds
    except (TypeError, ValueError):
        raise InputError(
            f"bounds must be (lower, upper) or a solution; got {bounds!r:.60}"
        ) from None
    lower = as_number(lower, "the lower bound")
    return lower, upper if upper == math.inf else as_number(upper, "the upper bound", low=lower)


def _same(one: Problem, other: Problem) -> bool:
    from graphmetric.verifier.reader import state

    theirs = state(other)
    return all(np.array_equal(value, theirs[name]) for name, value in state(one).items())


def _span(low: float, high: float) -> str:
    narrow = math.isclose(low, high, rel_tol=RTOL)
    return f"{high:.9g}" if narrow else f"between {low:.9g} and {high:.9g}"


def _at_most(value: float) -> str:
    """Three digits, rounded down, so that "at least" stays true."""
    return f"{float(Context(3, ROUND_FLOOR).create_decimal(value)):.3g}"
