"""The state of one solve: its coordinates, its budget, and the best bounds so far.

This is all that a method needs. It proposes points and multipliers, and is trusted in nothing:
both bounds are recomputed from the data.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from graphmetric.arrays import Floats, as_number, frozen
from graphmetric.budget import Budget
from graphmetric.errors import Interrupted
from graphmetric.formulations.objective import enclose, survives_rounding
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.rows import ListedRows
from graphmetric.formulations.split_metric import SplitMetric
from graphmetric.formulations.whitened import Point, Whitened
from graphmetric.formulations.whitening import stretched_to, whiten, within_span
from graphmetric.limits import gap_is_met
from graphmetric.numerics.rounding import roundings
from graphmetric.results import NO_METRIC
from graphmetric.solvers.lower_bound import lower_bound
from graphmetric.solvers.reduction import Reduction
from graphmetric.solvers.solution import TRIVIAL_RTOL, Multipliers, Solution, zero_bound
from graphmetric.solvers.sums import Sums, eigenvalue_floor
from graphmetric.solvers.variables import Variables
from graphmetric.threads import one_blas_thread

BOUND_PASSES = 4
"""The final bounds take about as long as this many evaluations of the objective."""

LARGE_METRIC = 100.0
"""The trace of a whitened M is about 1, unless the edges say little about its size."""

SMALL_OPTIMUM = 1e-3
"""Below this share of the first guess, the penalty has been given too much room."""

NEARLY_ZERO = 1e-3
"""A whitened M with a smaller trace moves no typical distance by more, so M = 0 is tried too."""


class Search:
    """The best point with its proved upper bound, and the best proved lower bound.

    Attributes:
        problem: The given problem, as `Reduction` has it.
        space: Its coordinates, once `whiten` has chosen them.
        point: The best point, in those coordinates.
        pending: Work that would improve the bounds, put off because the next step may outdate it.
        notes: What the user should know of how the answer came about.
    """

    space: Whitened
    variables: Variables
    point: Point

    def __init__(self, problem: Problem, rtol: float, budget: Budget) -> None:
        self.reduction = Reduction(problem)
        self.given, self.problem = problem, self.reduction.problem
        self.rtol, self.budget = as_number(rtol, "rtol", high=1), budget
        self.factor = np.zeros((problem.n_features,) * 2)
        self.thresholds = np.full(self.problem.n_nodes, problem.fixed_threshold / 2)
        self.upper, self.atol = np.inf, 0.0
        self.dual = zero_bound(problem)
        self.pending: Callable[[], object] | None = None
        self.solvers: list[str] = []
        self.notes: list[str] = []
        self.history: list[tuple[int, float, float]] = []
        self._is_whitened, self._has_metric = False, True

    @contextmanager
    def running(self) -> Iterator[None]:
        """Run a method. However it ends, the search is left with the best bounds so far."""
        budget = self.budget
        # Overflow in a wild iterate is harmless: it only loses to a better one.
        with one_blas_thread(), np.errstate(all="ignore"):
            with budget.running(), budget.enforced():
                yield
            if self._is_whitened:
                self._finish()
            self.offer_zero_metric()

    @property
    def is_badly_scaled(self) -> bool:
        """Whether the best point shows the coordinates to be wrong: it is huge, or costs little."""
        is_tiny = (
            self.problem.has_penalty and self.upper < SMALL_OPTIMUM * self.problem.rough_optimum
        )
        return bool(is_tiny or np.trace(self.point.metric) > LARGE_METRIC)

    def whiten(self) -> None:
        """Choose the coordinates, or choose them anew to suit the best point so far."""
        if self.upper == np.inf:
            space = whiten(self.problem, self.rtol)
        else:
            space = whiten(self.problem, self.rtol, optimum=self.upper)
            space = stretched_to(space, self.factor, self.rtol)
        self.space = within_span(space, self.rtol)
        self.variables, self.point = Variables(self.space), self.space.start()
        self._is_whitened = True
        self.offer_zero_metric(only_if_free=True)

    def reserve_time(self) -> None:
        """Under a time limit, get a first upper bound, and keep back the time for the last."""
        if self.budget.time_limit < np.inf:
            started = self.budget.elapsed
            self.offer_point(self.point)
            needed = BOUND_PASSES * (self.budget.elapsed - started)
            self.budget.reserve = max(0.0, needed - self.budget.overtime)

    @property
    def is_met(self) -> bool:
        return gap_is_met(self.dual.value, self.upper, self.rtol, self.atol)

    def allowance(self, objective: float) -> float:
        """The gap to aim for at about this objective."""
        floor = 0.0 if self.problem.has_penalty else self.given.negligible_loss
        return max(self.rtol, 1e-14) * max(objective, 0) + floor

    @property
    def eigenvalue_floor(self) -> float:
        """See `sums.eigenvalue_floor`."""
        return eigenvalue_floor(self.allowance(self.upper), self.point.metric)

    def ran(self, solver: str) -> None:
        if solver not in self.solvers:
            self.solvers.append(solver)

    def offer_point(self, point: Point, wins_if_met: bool = False) -> float:
        """Keep the point if it is the best so far, and return its upper bound."""
        if not np.isfinite(point.metric).all():
            return np.inf
        factor = self.space.factor(point)
        found = enclose(self.problem, SplitMetric.of_factor(factor), point.thresholds, self.rtol)
        atol = self.given.forgiven_loss(found.high, found.penalty.high)
        is_met = gap_is_met(self.dual.value, found.high, self.rtol, atol)
        if (is_met and wins_if_met) or (is_met, -found.high) > (self.is_met, -self.upper):
            self.point, self.factor, self.thresholds = point, factor, point.thresholds
            self.upper, self.atol = found.high, atol
        return found.high

    def offer_multipliers(self, point: Point, multipliers: Multipliers, sums: Sums) -> None:
        """Keep the bound that they can be made to prove, if it is the best so far."""
        if np.isfinite(point.metric).all():
            wanted = self.upper - self.allowance(self.upper)
            dual = lower_bound(self.space, point, multipliers, sums, wanted)
            self.dual = max(self.dual, dual, key=lambda candidate: candidate.value)

    def offer(self, point: Point, rows: ListedRows, fractions: Floats, iteration: int) -> bool:
        """Take an iteration's point and its α/w on some rows. Say whether the bounds now meet."""
        self.offer_point(point)
        rows, fractions = rows[fractions > 0], fractions[fractions > 0]
        sums = self.sums(rows, fractions)
        self.offer_multipliers(point, lambda: [(rows, fractions)], sums)
        self.history.append((iteration, self.dual.value, self.upper))
        return self.is_met

    def sums(self, rows: ListedRows, fractions: Floats) -> Sums:
        """What the multipliers α = w · fractions add up to, G among it."""
        return Sums.of(self.space, rows, fractions)

    def offer_zero_metric(self, only_if_free: bool = False) -> None:
        """M = 0 with one threshold for all, whose objective needs no pass over the rows."""
        problem, (non_edges, edges) = self.problem, self.problem.class_totals
        levels = [problem.fixed_threshold]
        if problem.n_thresholds:  # the last is the squared hinge's best
            levels = [
                problem.margin * share
                for share in (1, -1, (edges - non_edges) / (edges + non_edges))
            ]
        for level in levels:
            loss = problem.loss_at_zero(level) * (1 + roundings(12))
            if loss < self.upper and not (only_if_free and loss):
                self.factor, self.thresholds = 0 * self.factor, np.full(problem.n_nodes, level / 2)
                self.upper, self.atol = loss, self.given.forgiven_loss(loss, 0.0)
                self._has_metric = True

    def prefer_zero_metric(self, point: Point) -> None:
        """Solvers only approach M = 0. If that is as good as this point, it is the answer."""
        is_matching = self.problem.has_node_thresholds
        # Degrees can force a network, whose optimum is then 0 at M = 0 however large this M is.
        may_be_forced = is_matching and self.dual.value == 0
        if np.trace(point.metric) < NEARLY_ZERO or may_be_forced:
            # Where these thresholds nearly separate the pairs, doubling them does so with room.
            for scale in (1, 2) if may_be_forced else (1,):
                self.offer_point(Point(0 * point.metric, scale * point.thresholds), self.upper > 0)

    def settle(self) -> None:
        """Do the pending work."""
        if self.pending is not None and not self.is_met:
            self.pending()
        self.pending = None

    def solution(self, route: str) -> Solution:
        """The result, for the caller's own problem.

        Raises:
            Interrupted: With that result, if Ctrl-C ended the search.
        """
        problem, (factor, thresholds) = self.given, self._restored()
        has_one_threshold = problem.fixed_threshold and not problem.has_node_thresholds
        solution = Solution(
            problem=problem,
            factor=frozen(factor),
            has_metric=self._has_metric,
            thresholds=frozen(thresholds) if problem.has_node_thresholds else None,
            threshold=float(2 * thresholds[0]) if has_one_threshold else None,
            lower=self.dual.value,
            upper=float(self.upper),
            dual=self.reduction.dual(self.dual),
            rtol=self.rtol,
            atol=float(self.atol),
            route=route,
            solver=", then ".join(self.solvers) or "no solver",
            stopped=self.budget.why_stopped(self.is_met),
            notes=(*self.notes, *self._caveats()),
            seconds=self.budget.elapsed,
            history=frozen(np.array(self.history).reshape(-1, 3)),
        )
        if self.budget.stopped == "interrupted":
            raise Interrupted(solution)
        return solution

    def _finish(self) -> None:
        with self.budget.enforced(with_overtime=True):
            self.settle()
            if self.upper == np.inf:
                self.offer_point(self.space.start())
        self._has_metric = False  # unless it is shown in time
        with self.budget.enforced(with_overtime=True):
            # Where the bounds are wide, a hundredth of their gap misleads nobody.
            rtol = max(self.rtol, (1 - self.dual.value / self.upper) / 100 if self.upper else 0)
            self._has_metric = survives_rounding(self.given, *self._restored(), self.upper, rtol)

    def _restored(self) -> tuple[Floats, Floats]:
        """The best factor and thresholds, for the given problem."""
        return self.reduction.factor(self.factor), self.reduction.thresholds(self.thresholds)

    def _caveats(self) -> Iterator[str]:
        if not self._has_metric:
            yield f"{NO_METRIC}."
        if not (
            self.factor.any() or gap_is_met(self.dual.value, self.upper, TRIVIAL_RTOL, self.atol)
        ):
            yield "The best matrix so far is M = 0. A smaller gap may hold a better one."
        if not self._is_whitened:
            return
        if len(dropped := self.problem.dropped_columns):
            listed = ", ".join(map(str, dropped[:10])) + (", ..." if len(dropped) > 10 else "")
            yield f"Dropped as constant or dependent on earlier columns (from 0): {listed}."
        if not (self.space.provable or self.is_met):
            yield (
                "In some direction the edges have no length except for rounding. An enormous M "
                "could fit that rounding, so no lower bound above 0 was proved."
            )
