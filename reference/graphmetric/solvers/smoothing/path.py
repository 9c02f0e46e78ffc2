"""Following the minima of ever narrower smoothings by damped Newton steps."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from graphmetric.arrays import Floats
from graphmetric.budget import Budget
from graphmetric.formulations.whitened import Whitened
from graphmetric.solvers.smoothing.coverage import Coverage
from graphmetric.solvers.smoothing.newton import Newton, gradient, lightest_weight
from graphmetric.solvers.smoothing.objective import Smoothed
from graphmetric.solvers.variables import Variables

NARROWING = 0.3
"""μ shrinks by this factor at a time. A tangent step and one Newton step usually keep up."""

CENTRED = 0.1
"""A point is close to its minimum when Newton's step would gain this share of the duality gap."""

NARROWEST = 1e-11
"""Below this width, the residuals' rounding shows in the multipliers."""

TINY_PENALTY = 1e-30
"""No penalty is negligible, but the path cannot follow one this far below a negligible loss."""

LINE_STEPS = 12
"""Trials in one line search. Each is a pass, and two or three are usual."""


class Path:
    """The search's state between steps.

    Attributes:
        state: Where it stands.
        best: The state of least objective over all rows, if there has been one.
        refining: Set by the caller, to refine the present minimum and not narrow further.
    """

    def __init__(self, space: Whitened, budget: Budget) -> None:
        self.space, self.budget, self.variables = space, budget, Variables(space)
        self.coverage = Coverage(self.variables)
        self._negligible = (
            space.problem.negligible_loss / 2 * (TINY_PENALTY if space.problem.has_penalty else 1)
        )
        self.best: Smoothed | None = None
        self.refining, self._damping, self._n_curved_before = False, 1.0, np.inf
        first = self.coverage.evaluate(space.start(), 1.0, 0.0)
        size = max(first.rounded, 1e-3 * lightest_weight(self.variables))
        self._stand_at(replace(first, barrier=0.1 * size / space.width))

    def centred_states(self, max_steps: int) -> Iterator[Smoothed]:
        """Yield each state, over all the rows, that is close to its smoothing's minimum."""
        for _ in self.budget.iterations(max_steps):
            state = self.state
            self.budget.status = f"objective {state.objective:.6g}, smoothing gap {state.gap:.1e}"
            try:
                system = Newton(self.variables, state, self._damping)
            except np.linalg.LinAlgError:
                return
            step = system.step()
            centred = state.objective <= self._negligible or self._is_centred(system, step)
            if centred and self.coverage.sample is None:
                yield state
            if not centred or self.refining:
                self._descend(system, step)
            elif self.coverage.sample is not None and self._has_used_up_the_sample():
                self.coverage.grow()
                self._n_curved_before = np.inf
                self._stand_at(self.coverage.evaluate(state.point, state.width, state.barrier))
            elif (
                state.width < NARROWEST
                or state.gap < 1e-16 * state.objective + 1e-6 * self._negligible
            ):
                return
            else:
                self._narrow(system)

    @property
    def is_tied(self) -> bool:
        """Whether narrowing has ceased to thin out the curved rows: they sit on the kink."""
        crowd = max(0.7 * self._n_curved_before, 10 * self.variables.size)
        return self.state.width < 0.1 and self.state.n_curved > crowd

    def _stand_at(self, state: Smoothed) -> None:
        self.state = state
        if self.coverage.sample is None and (
            not self.best or state.objective < self.best.objective
        ):
            self.best = state

    def _has_used_up_the_sample(self) -> bool:
        """Whether a narrower smoothing would resolve only the sample's own noise."""
        state = self.state
        if self.space.problem.is_squared:  # a sample's optimum is off by about this share
            return state.gap * state.n_curved <= self.variables.size * state.objective
        noisy = state.n_curved**2 <= 3 * self.variables.size * len(state.rows)
        return noisy or self.is_tied or state.gap <= 1e-4 * state.objective

    def _stretches(self, step: Floats) -> Floats:
        """The eigenvalues, ascending, of a step's change of M relative to M."""
        change = self.variables.packing.unpack(step)
        return eigh(change, self.state.point.metric, eigvals_only=True, check_finite=False)

    def _inside(self, step: Floats, share: float) -> float:
        """The step length, up to 1, that goes at most this share of the way to the cone's edge."""
        return share / max(-self._stretches(step)[0], share)

    def _is_centred(self, system: Newton, step: Floats) -> bool:
        """Whether Newton's step is small, and not merely because it is damped or M is jammed."""
        held_back = system.damping * np.linalg.norm(step) * (1 + np.abs(system.x).max())
        return bool(
            -system.gradient @ step <= CENTRED * self.state.gap
            and held_back <= self.state.gap
            and np.abs(self._stretches(step)).max() <= 0.9
        )

    def _descend(self, system: Newton, step: Floats) -> None:
        """Search along the step. One that had to be cut raises the damping."""
        old, first = self.state, self._inside(step, 0.8)
        noise, start = (
            1e-14 * old.sums.masses.sum(),
            _Probe(0.0, old.value, float(system.gradient @ step)),
        )
        low, high, length, best = start, None, first, old
        for _ in range(LINE_STEPS):
            point = self.variables.unpack(system.x + length * step)
            trial = self.coverage.evaluate(point, old.width, old.barrier)
            probe = _Probe(length, trial.value, float(gradient(self.variables, trial) @ step))
            best = trial if trial.value <= best.value + noise else best
            # Stopping while still steep would leave the next kink outside the quadratic part.
            flattened = high is None or probe.slope >= 0.7 * start.slope
            if (best is trial and flattened) or self.budget.is_spent():
                break
            if probe.slope < 0 and high is not None:
                low = probe
            else:
                high = probe
            length = _between(low, high)
        change = 0.2 if high is None else min(30.0, first / length)
        self._damping = float(np.clip(self._damping * change, 1e-14, 1e6))
        if best is old and old.split is not None:  # the split must have flattered the old point
            self.coverage.split = self.best = None
            best = self.coverage.evaluate(old.point, old.width, old.barrier)
        # The barrier should stay small beside an objective that may still be falling fast.
        ceiling = max(0.1 * (best.rounded + best.slack) / self.space.width, 0.3 * old.barrier)
        self._stand_at(replace(best, barrier=min(old.barrier, ceiling)))

    def _narrow(self, system: Newton) -> None:
        """Reduce μ, and ν so that it adds about as much to the gap."""
        state = self.state
        barrier_gap, width = state.barrier * self.space.width, state.width
        if state.slack >= 0.03 * barrier_gap:
            width, self._n_curved_before = NARROWING * width, state.n_curved
        barrier = state.barrier * np.clip(0.1 * state.slack / barrier_gap, NARROWING**2, 1.0)
        step = system.tangent(width, barrier)
        point = self.variables.unpack(system.x + self._inside(step, 0.95) * step)
        self.coverage.narrow(point, width, state.n_curved * width / state.width)
        self._stand_at(self.coverage.evaluate(point, width, barrier))


class _Probe(NamedTuple):
    length: float
    value: float
    slope: float


def _between(low: _Probe, high: _Probe) -> float:
    """Where the tangents at two points of a line meet: at the kink, if there is one."""
    span = high.length - low.length
    share = np.divide(low.value - high.value + high.slope * span, (high.slope - low.slope) * span)
    return low.length + span * float(np.clip(np.nan_to_num(share, nan=0.5), 1e-3, 0.95))
