"""The matrix-free solver: Newton's method on a smoothed objective, as the smoothing narrows.

It starts on samples of the pairs, moves to all of them, and ends on those near the kink. It is the
working set's warm start, and followed further it is a solver of its own.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import eigh

from graphmetric.arrays import Floats
from graphmetric.formulations.pair_sets import ListedPairs, PairSet
from graphmetric.limits import ATOL
from graphmetric.solvers.budget import Budget
from graphmetric.solvers.newton import NewtonSystem, gradient
from graphmetric.solvers.record import Record
from graphmetric.solvers.smoothing import Smoothed, smooth
from graphmetric.solvers.split import Split, split_at
from graphmetric.solvers.variables import Variables
from graphmetric.solvers.whitening import Point

NAME = "smoothed Newton"
MAX_STEPS = 1000
WARM_STEPS = 150
NARROWING = 0.3
CENTRED = 0.1
NARROWEST = 1e-11
SAMPLE_GROWTH = 10
SMALLEST_SAMPLE = 5000
SPLIT_WIDTHS = 3
MAX_NEAR_PAIRS = 4_000_000
WORTH_SPLITTING = 200_000
FRUITLESS_STEPS = 8
LINE_STEPS = 12


def solve_matrix_free(record: Record, budget: Budget, max_steps: int = MAX_STEPS) -> None:
    """Follow the path until the bounds meet."""
    fruitless = 0
    path = _Path(record, budget)
    for state in path.centred_states(max_steps):
        _offer_multipliers(record, state)
        allowance = record.allowance(state.objective)
        if min(state.objective - record.dual.value, state.objective) <= 0.98 * allowance:
            record.offer_point(state.point)
            if record.is_met:
                return
        # Once the smoothing is narrow enough, what is left of the gap is the gradient's doing.
        path.holding = state.gap <= 0.6 * allowance and fruitless < FRUITLESS_STEPS
        fruitless = fruitless + 1 if path.holding else 0


def warm_start(record: Record, budget: Budget, zone_size: int) -> Smoothed:
    """Follow the path until about `zone_size` pairs are in doubt."""
    path = _Path(record, budget)
    for state in path.centred_states(WARM_STEPS):
        settled = state.zone_size <= zone_size and state.gap <= 0.02 * state.objective
        tied = path.is_tied and state.gap <= 1e-3 * state.objective
        if (
            settled
            or tied
            or state.gap <= 1e-7 * state.objective
            or state.objective <= record.allowance(0)
        ):
            break
    return path.state


def _offer_multipliers(record: Record, state: Smoothed) -> None:
    record.offer_multipliers(state.point, state.multipliers, state.sums)


class _Path:
    """The minima of ever narrower smoothings.

    Attributes:
        holding: Set by the caller, to refine the present minimum and not narrow further.
    """

    def __init__(self, record: Record, budget: Budget) -> None:
        record.ran(NAME)
        self.record, self.budget, self.space = record, budget, record.space
        self.variables = Variables(self.space)
        self.samples = _sample_sizes(self.variables)
        self.over: PairSet | Split = self._next_pairs()
        self.holding, self.damping = False, 1.0
        self.wider_zone = np.inf
        first = smooth(self.space, self.over, self.space.start(), 1.0, 0.0)
        size = max(first.rounded, 1e-3 * self.variables.typical_weight)
        self.state = replace(first, barrier=0.1 * size / self.space.width)
        record.pending = self._offer_state

    def centred_states(self, max_steps: int) -> Iterator[Smoothed]:
        """Yield each state, over all the pairs, that is close to its smoothing's minimum."""
        for _ in self.budget.iterations(max_steps):
            state = self.state
            self.budget.status = f"objective {state.objective:.6g}, smoothing gap {state.gap:.1e}"
            try:
                system = NewtonSystem(self.variables, state, self.damping)
            except np.linalg.LinAlgError:
                return
            step = system.solve(-system.gradient)
            centred = state.objective <= ATOL / 2 or self._is_centred(system, step)
            if centred and self._is_sample():
                # Narrower than this, the smoothing would resolve only the sample's own noise.
                if state.zone_size**2 <= 3 * self.variables.size * len(state.pairs) or (
                    self.is_tied or state.gap <= 1e-4 * state.objective
                ):
                    self.over, self.wider_zone = self._next_pairs(), np.inf
                    self._move(state.point, state.width, state.barrier)
                    continue
            elif centred:
                yield state
            if not centred or self.holding:
                self._descend(system, step)
            elif state.width < NARROWEST or state.gap < 1e-16 * state.objective + 1e-18:
                return
            else:
                self._narrow(system)

    @property
    def is_tied(self) -> bool:
        """Whether narrowing has ceased to thin out a crowded zone: its pairs sit on the kink."""
        crowd = max(0.7 * self.wider_zone, 10 * self.variables.size)
        return self.state.width < 0.1 and self.state.zone_size > crowd

    def _offer_state(self) -> None:
        self.record.offer_point(self.state.point)
        if not self._is_sample():
            _offer_multipliers(self.record, self.state)

    def _is_sample(self) -> bool:
        return not (isinstance(self.over, Split) or self.over is self.space.problem.pairs)

    def _next_pairs(self) -> PairSet:
        pairs = self.space.problem.pairs
        return _stratified_sample(pairs, self.samples.pop()) if self.samples else pairs

    def _move(self, point: Point, width: float, barrier: float) -> None:
        self.state = self._evaluate(point, width, barrier)

    def _evaluate(self, point: Point, width: float, barrier: float) -> Smoothed:
        over = self.over
        if isinstance(over, Split) and self._has_left(over, point, width):
            over = self.space.problem.pairs
        return smooth(self.space, over, point, width, barrier)

    def _stretches(self, step: Floats) -> Floats:
        """The eigenvalues, ascending, of a step's change of M relative to M."""
        change = self.variables.packing.unpack(step)
        return eigh(change, self.state.point.metric, eigvals_only=True, check_finite=False)

    def _inside(self, step: Floats, share: float) -> float:
        """The step length, up to 1, that goes at most this share of the way to the cone's edge."""
        return share / max(-self._stretches(step)[0], share)

    def _is_centred(self, system: NewtonSystem, step: Floats) -> bool:
        """Whether Newton's step is small, and not merely because it is damped or M is jammed."""
        held_back = system.damping * np.linalg.norm(step) * (1 + np.abs(system.x).max())
        return bool(
            -system.gradient @ step <= CENTRED * self.state.gap
            and held_back <= self.state.gap
            and np.abs(self._stretches(step)).max() <= 0.9
        )

    def _descend(self, system: NewtonSystem, step: Floats) -> None:
        """Search along the step. One that had to be cut raises the damping."""
        old, first = self.state, self._inside(step, 0.8)
        noise, slope = 1e-14 * old.sums.masses.sum(), system.gradient @ step
        low, high, length, best = (0.0, old.value, slope), None, first, old
        for _ in range(LINE_STEPS):
            trial = self._evaluate(
                self.variables.unpack(system.x + length * step), old.width, old.barrier
            )
            here = (length, trial.value, gradient(self.variables, trial) @ step)
            if trial.value <= best.value + noise:
                best = trial
                # Stopping while still steep would leave the next kink outside the zone.
                if high is None or here[2] >= 0.7 * slope:
                    break
            if here[2] < 0 and high is not None:
                low = here
            else:
                high = here
            length = _between(low, high)
        change = 0.2 if high is None else min(30.0, first / length)
        self.damping = float(np.clip(self.damping * change, 1e-14, 1e6))
        if best is old and old.split is not None:  # the split must have flattered the old point
            self.over = self.space.problem.pairs
            best = self._evaluate(old.point, old.width, old.barrier)
        # The barrier should stay small beside an objective that may still be falling fast.
        ceiling = max(0.1 * (best.rounded + best.slack) / self.space.width, 0.3 * old.barrier)
        self.state = replace(best, barrier=min(old.barrier, ceiling))

    def _narrow(self, system: NewtonSystem) -> None:
        """Reduce μ, and ν so that it adds about as much to the gap."""
        state = self.state
        wall = state.barrier * self.space.width
        width = state.width * (NARROWING if state.slack >= 0.03 * wall else 1.0)
        barrier = state.barrier * np.clip(0.1 * state.slack / wall, NARROWING**2, 1.0)
        self.wider_zone = state.zone_size if width < state.width else self.wider_zone
        step = system.tangent(width, barrier)
        point = self.variables.unpack(system.x + self._inside(step, 0.95) * step)
        if self._gains_by_splitting(point, width):
            self.over = split_at(self.space, point, SPLIT_WIDTHS * width)
        self._move(point, width, barrier)

    def _gains_by_splitting(self, point: Point, width: float) -> bool:
        """Whether visiting only the pairs near the kink would save much."""
        total = visited = self.space.problem.n_pairs
        # A node's threshold moves too freely for a split to hold for long.
        if (
            self._is_sample()
            or self.space.n_thresholds
            or total * self.space.width < WORTH_SPLITTING
        ):
            return False
        if isinstance(self.over, Split) and not self._has_left(self.over, point, width):
            visited = len(self.over.near)
        expected = 2 * SPLIT_WIDTHS * self.state.zone_size * width / self.state.width
        return visited > total / 16 and expected < min(visited / 3, MAX_NEAR_PAIRS)

    def _has_left(self, split: Split, point: Point, width: float) -> bool:
        """Whether residuals have moved so far that folded pairs may have reached the zone.

        This is judged on some of the near pairs. The bounds do not depend on it.
        """
        change = self.variables.pack(point) - self.variables.pack(split.anchor)
        probes = split.near[:: 1 + len(split.near) // 1000]
        moved = np.abs(self.variables.rows(probes).apply(change)).max(initial=0)

        return not len(probes) or moved > split.band - width / 2


def _between(low: tuple[float, float, float], high: tuple[float, float, float]) -> float:
    """Where the tangents at two (length, value, slope) meet: at the kink, if there is one."""
    span = high[0] - low[0]
    meeting = (low[1] - high[1] + high[2] * span) / (high[2] - low[2]) / span
    return low[0] + span * float(np.clip(np.nan_to_num(meeting, nan=0.5), 1e-3, 0.95))


def _sample_sizes(variables: Variables) -> list[int]:
    """The samples to start on, largest first. A node's threshold needs all of its pairs."""
    sizes: list[int] = []
    size = variables.space.problem.n_pairs // SAMPLE_GROWTH
    while size >= max(SMALLEST_SAMPLE, 15 * variables.size) and not variables.space.n_thresholds:
        sizes.append(size)
        size //= SAMPLE_GROWTH
    return sizes


def _stratified_sample(pairs: PairSet, size: int) -> ListedPairs:
    """About `size` pairs, up to half of them edges, counting for as much as all the pairs."""
    rng, edges = np.random.default_rng(0), pairs.edges
    n_edges = min(len(edges), size // 2)
    drawn = pairs[np.sort(rng.integers(len(pairs), size=size - n_edges))]
    parts = [
        (edges[np.arange(n_edges) * len(edges) // max(n_edges, 1)], len(edges)),
        (drawn[~drawn.linked], len(pairs) - len(edges)),
    ]
    return ListedPairs.join(
        [ListedPairs(p.nodes, p.linked, p.counts * total / max(len(p), 1)) for p, total in parts]
    )
