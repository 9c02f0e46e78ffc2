"""Verdicts on anyone's answer. Optima are often not unique, so only its objective is judged."""

import math
import numbers
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from graphmetric.arrays import Floats, as_number
from graphmetric.errors import GraphMetricError, InputError
from graphmetric.formulations.objective import Objective, enclose
from graphmetric.formulations.pair_problem import PairProblem
from graphmetric.formulations.problem import Problem, require_problem
from graphmetric.formulations.split_metric import SplitMetric
from graphmetric.limits import CHECK_RTOL, RTOL
from graphmetric.oracle import slips
from graphmetric.oracle.candidate import Candidate, as_candidate
from graphmetric.oracle.known_bounds import Optimum, as_optimum
from graphmetric.oracle.tolerance import Tolerance
from graphmetric.results import round_down, round_up

LEAST_PSD_TOLERANCE = 1e-8
"""The negative eigenvalues of conic solvers are this large however tight the objective is."""

SOLVING_HEADROOM = 100
"""The problem is solved this many times more tightly than it is judged, to leave few undecided."""

LEAST_SOLVING_RTOL = 1e-12
"""Rounding keeps the bounds from meeting more closely."""

HINT_SECONDS = 2.0
"""A hint is not worth a longer wait for the optimum of another program."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Verdict:
    """What was proved about a candidate. It is true only if the status is "optimal".

    Attributes:
        status: "optimal", "suboptimal", "infeasible" or "undecided".
        reason: Why, in a sentence that names the tolerance.
        hints: Slips that would explain a failure.
        objective: The candidate's objective, or None if it was not evaluated.
        lower: At most the optimum; None if the verdict did not need it. So is `upper`.
        upper: At least the optimum.
        excess: The candidate's objective is above the optimum by at least this.
        rtol: The relative tolerance that was applied.
        atol: The absolute tolerance that was applied, or None if the objective was not evaluated.
    """

    status: str
    reason: str
    hints: tuple[str, ...] = ()
    objective: float | None = None
    lower: float | None = None
    upper: float | None = None
    excess: float = 0.0
    rtol: float
    atol: float | None = None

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
    rtol: float = CHECK_RTOL,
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

    A verdict is undecided in these cases, and its message says which:

    - The bounds on the optimum, or on the candidate's objective, are too wide. Allow more time, or
      a larger `rtol`.
    - A matching has an edge so long that rounding its thresholds costs more than the tolerance.
      Give a `Solution` as `bounds`, since its thresholds are tried too.
    - The candidate would pass if the optimum were 0, and the bounds leave that open. Give an
      `atol`.
    - Rounding M to floats changes its objective, which can begin at a condition number of about 10⁵
      after scaling the columns. Give the factor.
    - It scores below the optimum through columns that the rank rule drops. Solve on
      `problem.kept_columns`.
    - It passes, but not once its slight negative part is removed. Give the factor, or solve more
      accurately.
    - It has entries past 1e120, as after divergence.

    If the matrix is optimal and the claimed objective is not its own, a claim that is too high
    makes the verdict "suboptimal", and any other makes it "infeasible". A matrix on the kept
    columns alone is accepted, and any other wrong shape raises `InputError`.

    On triplets, or with a trace, the squared hinge or a learned threshold, the search for a slip
    may solve other programs, for at most 2 seconds each and up to 10⁷ rows × q².

    Args:
        problem: The problem that the candidate is meant to solve.
        metric: M, of shape (q, q). A diagonal problem also takes the diagonal as a vector.
            A DataFrame is matched to the features by its labels.
        rtol: An objective passes up to rtol · optimum + atol above the optimum.
        factor: Instead of `metric`, L of shape (r, q), with M = LᵀL.
        objective: The objective that the solver claims, which must then be the candidate's.
        bounds: Known bounds on the optimum, so that it is not solved for: a `Solution`, a
            `Verification`, a case of the battery or a certificate's path, each of which must be
            this problem's; or (lower, upper), which is taken on trust.
        atol: The excess to forgive. By default no penalty is forgiven, and only a loss of 1e-12,
            or of rtol / 100 if the optimum is 0. Those two follow the costs.
        psd_tol: The asymmetry and negative eigenvalue that count as noise, relative to the size
            of M on whitened features. The default is rtol, but at least 1e-8.
        time_limit: Seconds for solving, when there are no `bounds`.
        hints: Whether to look for the slip behind a failure.
    """
    require_problem(problem, "check")
    if (metric is None) == (factor is None):
        raise InputError("check needs either a metric or a factor, and not both")
    if not (objective is None or isinstance(objective, numbers.Real)):
        raise InputError(f"the claimed objective must be a number; got {objective!r:.60}")
    rtol = as_number(rtol, "rtol", high=1)
    judge = _Judge(
        problem,
        rtol,
        None if atol is None else as_number(atol, "atol"),
        max(rtol, LEAST_PSD_TOLERANCE) if psd_tol is None else as_number(psd_tol, "psd_tol"),
        None if bounds is None else as_optimum(bounds, problem),
        time_limit,
    )
    array = as_candidate(problem, factor if metric is None else metric, metric is None)
    candidate = Candidate(problem, array, is_factor=metric is None)
    verdict, own = judge.judge(candidate)
    found = judge.hints(candidate, verdict) if hints and not verdict else []
    if objective is not None and own is not None and not judge.agrees(own, float(objective)):
        claim = f"the claimed objective is {objective:.10g}, but this matrix has {own.value:.10g}"
        if verdict:
            status = "suboptimal" if objective > own.high else "infeasible"
            reason = (
                f"{claim}, and is itself optimal; the two differ by more than {judge.tolerance}"
            )
            verdict = replace(verdict, status=status, reason=reason)
        else:
            found.append(f"Also, {claim}.")
        found += slips.wrong_claim(problem, candidate.split, own, objective) if hints else []
    return replace(verdict, hints=tuple(found))


def assert_optimal(
    problem: Problem,
    metric: Any = None,
    rtol: float = CHECK_RTOL,
    *,
    factor: Any = None,
    objective: float | None = None,
    bounds: Any = None,
    atol: float | None = None,
    psd_tol: float | None = None,
    time_limit: float | None = None,
    hints: bool = True,
) -> Verdict:
    """`check`, raising an `AssertionError` that explains any verdict but "optimal"."""
    __tracebackhide__ = True
    verdict = check(
        problem,
        metric,
        rtol,
        factor=factor,
        objective=objective,
        bounds=bounds,
        atol=atol,
        psd_tol=psd_tol,
        time_limit=time_limit,
        hints=hints,
    )
    if not verdict:
        raise AssertionError(f"{verdict.message}\n{problem!r}")
    return verdict


@dataclass(frozen=True)
class _Judge:
    """One problem with its tolerances. It is solved once, and only if a candidate is feasible."""

    problem: Problem
    rtol: float
    given_atol: float | None
    psd_tol: float
    given_optimum: Optimum | None
    time_limit: float | None

    @cached_property
    def optimum(self) -> Optimum:
        if self.given_optimum is not None:
            return self.given_optimum
        from graphmetric.solvers.solve import solve

        rtol = min(RTOL, max(self.rtol / SOLVING_HEADROOM, LEAST_SOLVING_RTOL))
        solution = solve(self.problem, rtol, time_limit=self.time_limit)
        return as_optimum(solution, self.problem)

    @cached_property
    def tolerance(self) -> Tolerance:
        """The tolerance that is sure to apply: that of an optimum of 0 needs a proof of 0."""
        return Tolerance.at(self.optimum.upper, self.problem, self.rtol, self.given_atol)

    def judge(self, candidate: Candidate) -> tuple[Verdict, Objective | None]:
        """The verdict, and the candidate's objective if it was evaluated."""
        lower, upper, _ = self.given_optimum or (None, None, None)
        unevaluated = partial(Verdict, lower=lower, upper=upper, rtol=self.rtol)
        if fault := candidate.fault(self.psd_tol):
            return unevaluated(status="infeasible", reason=fault), None
        if candidate.is_huge:
            reason = "it is too large to evaluate in floats"
            return unevaluated(status="undecided", reason=reason), None
        lower, upper, _ = self.optimum
        try:
            own = self._objective(candidate.split)
            status, reason = self._decide(candidate, own)
        except GraphMetricError as error:  # the inner linear program of a matching
            reason = str(error)
            return unevaluated(status="undecided", reason=reason, lower=lower, upper=upper), None
        facts = f"its objective is {_span(own.low, own.high)}, and the optimum is "
        verdict = Verdict(
            status=status,
            reason=f"{facts}{_span(lower, upper)}{reason}",
            objective=own.value,
            lower=lower,
            upper=upper,
            excess=_excess(own, upper),
            rtol=self.rtol,
            atol=self.tolerance.atol,
        )
        return verdict, own

    def _objective(self, split: SplitMetric) -> Objective:
        """The objective, with a second try at a matching's upper bound.

        The inner program's θ leaves pairs on the hinge's kink, where a far node's rounding counts
        in full. The θ of a solution may leave them clear of it.
        """
        found, (lower, _, theta) = enclose(self.problem, split), self.optimum
        if theta is None or self.tolerance.accepts(found, lower):
            return found
        loss = min(found.loss, enclose(self.problem, split, theta).loss, key=lambda one: one.high)
        return replace(found, loss=loss._replace(low=found.loss.low))

    def _decide(self, candidate: Candidate, own: Objective) -> tuple[str, str]:
        """The status, and the words that follow the objective and the optimum."""
        lower, upper, _ = self.optimum
        if self.tolerance.rejects(own, upper):
            return self._too_high(candidate, own)
        if not self.tolerance.accepts(own, lower):
            return "undecided", f": too wide to decide at {self.tolerance}"
        return self._low_enough(candidate, own)

    def _too_high(self, candidate: Candidate, own: Objective) -> tuple[str, str]:
        (lower, upper, _), tolerance = self.optimum, self.tolerance
        if not Tolerance.at(lower, self.problem, self.rtol, self.given_atol).rejects(own, upper):
            return "undecided", (
                f": past {tolerance}, but it could pass if the optimum is 0, "
                "which these bounds leave open; give an atol"
            )
        if not candidate.is_factor:
            unrounded = own.loss.low - candidate.cost_of_rounding(own.thresholds)
            excused = replace(own, loss=own.loss._replace(low=max(unrounded, 0.0)))
            if not tolerance.rejects(excused, upper):
                return "undecided", (
                    f": past {tolerance}; but on features this ill-conditioned, rounding M to "
                    "floats can cost that much: give the factor L instead"
                )
        excess = _excess(own, upper)
        share = f" ({excess / upper:.2g} times the optimum)" if lower else ""
        by = f"too high by at least {round_down(excess, 3)}{share}"
        return "suboptimal", f": {by}, which is past {tolerance}"

    def _low_enough(self, candidate: Candidate, own: Objective) -> tuple[str, str]:
        """A low objective counts only if an exactly feasible matrix next to it has one too."""
        lower, tolerance = self.optimum.lower, self.tolerance
        floor = lower - tolerance.around(lower)
        for split in candidate.neighbours():
            near = own if split is candidate.split else enclose(self.problem, split, own.thresholds)
            if own.rival is not None and not tolerance.accepts(near, lower):
                near = self._objective(split)
            if near.high < floor:
                return "undecided", f": lower by more than {tolerance}; {self._why_below()}"
            # A feasible matrix can be below the optimum only through dropped columns.
            is_above = own.low >= floor or (near is own and not len(self.problem.dropped_columns))
            if tolerance.accepts(near, lower) and is_above:
                return "optimal", f", within {tolerance}"
        if own.high < floor and (fault := candidate.indefiniteness(0)):
            return "infeasible", f": it scores below the optimum, past {tolerance}, because {fault}"
        return "undecided", (
            f", and without its slight infeasibility or rounding it has {near.value:.10g}; "
            f"{tolerance} are too tight for both to pass: give the factor L, if you have one"
        )

    def _why_below(self) -> str:
        if len(dropped := self.problem.dropped_columns):
            return (
                f"it scores lower through columns {dropped.tolist()}, which depend on the others "
                "up to rounding and are no part of the problem"
            )
        return "no feasible matrix scores below the optimum, so the bounds are not this problem's"

    def agrees(self, own: Objective, claimed: float) -> bool:
        room = self.tolerance.around(own.high)
        return own.low - room <= claimed <= own.high + room

    def hints(self, candidate: Candidate, verdict: Verdict) -> list[str]:
        def passes(array: Floats, is_factor: bool) -> bool:
            return bool(self.judge(Candidate(self.problem, array, is_factor))[0])

        def solves(other: Problem) -> bool:
            judge = replace(self, problem=other, given_optimum=None, time_limit=HINT_SECONDS)
            return bool(judge.judge(Candidate(other, candidate.array, candidate.is_factor))[0])

        if verdict.status == "undecided" or candidate.is_huge:
            return []
        found = list(slips.misreadings(candidate, passes))
        if verdict.status == "suboptimal":
            accepts = partial(self.tolerance.accepts, lower=self.optimum.lower)
            target = self.optimum.lower + self.tolerance.around(self.optimum.lower)
            with suppress(GraphMetricError):  # a hint is not worth an error
                found += slips.wrong_scale(self.problem, candidate.split, target, accepts)
                if self.problem.variants or not isinstance(self.problem, PairProblem):
                    found += slips.other_program(self.problem, candidate.split, self.rtol, solves)
        return found


def _excess(found: Objective, upper: float) -> float:
    return max(0.0, math.nextafter(found.low - upper, 0))


def _span(low: float, high: float) -> str:
    """One number if the bounds agree to the digits shown, so that 0 is said only of 0."""
    if math.isclose(low, high, rel_tol=RTOL):
        return f"{high:.9g}"
    return f"between {round_down(low, 9)} and {round_up(high, 9)}"
