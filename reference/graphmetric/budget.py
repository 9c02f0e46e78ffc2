"""The caller's limits on a solve, and its progress display."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from numpy.linalg import LinAlgError

from graphmetric.arrays import as_count, as_number

QUIET_SECONDS = 2.0
"""A job that ends sooner than this shows no progress."""

REDRAW_SECONDS = 0.1
"""Nobody reads a line that changes faster."""

OVERTIME_SHARE, OVERTIME_SECONDS = 0.15, 0.6
"""How far past a time limit the final bounds may run. With the last step, it is 25% and 1 s."""

FLOPS_PER_SECOND = 2e10
"""A slow core's speed in LAPACK, to foresee a call that could not be interrupted."""

_open_line: ContextVar["Budget | None"] = ContextVar("open_line", default=None)
_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


class _OutOfTime(Exception):
    """Unwinds the work under `Budget.enforced`."""


class Budget:
    """Counts time and iterations, and remembers why the search had to stop.

    Attributes:
        reserve: Seconds of the limit that are kept back for the final bounds.
    """

    def __init__(
        self,
        time_limit: float | None = None,
        max_iterations: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.started = time.perf_counter()
        self.time_limit = math.inf if time_limit is None else as_number(time_limit, "time_limit")
        self.max_iterations = (
            None if max_iterations is None else as_count(max_iterations, "max_iterations")
        )
        self.reserve = 0.0
        self.stopped: str | None = None
        self.label, self.status = "Solving", "starting"
        self._shows = bool(sys.stderr and sys.stderr.isatty()) if progress is None else progress
        self._bar: Any = None
        self._next_redraw = 0.0
        self._is_silenced = progress is False
        self._advice: tuple[float, str] | None = None

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self.started

    @property
    def seconds_left(self) -> float:
        return self.time_limit - self.reserve - self.elapsed

    @property
    def remaining_limit(self) -> dict[str, Any]:
        """The keyword argument that passes what is left of a time limit on, if there is one."""
        return {} if self.time_limit == math.inf else {"time_limit": max(self.seconds_left, 0.0)}

    @property
    def overtime(self) -> float:
        return OVERTIME_SHARE * self.time_limit + OVERTIME_SECONDS

    @contextmanager
    def enforced(self, with_overtime: bool = False) -> Iterator[None]:
        """Abandon the work inside at the limit, even in the middle of a pass over the pairs."""
        seconds = self.time_limit + (self.overtime if with_overtime else -self.reserve)
        token = _deadline.set(self.started + seconds)
        try:
            yield
        except _OutOfTime:
            self.stopped = self.stopped or "time limit"
        finally:
            _deadline.reset(token)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Run a method. Ctrl-C or a failed factorisation ends it, and is recorded in `stopped`."""
        try:
            yield
        except KeyboardInterrupt:
            self.stopped = "interrupted"
        except LinAlgError:
            self.stopped = "solver failure"
        finally:
            self.close()

    def why_stopped(self, is_met: bool) -> str:
        """What a result with bounds gives as `stopped`."""
        return "gap met" if is_met else self.stopped or "no progress"

    def advise(self, text: str, after_seconds: float) -> None:
        """Print a line on standard error, terminal or not, if the job is still running by then."""
        self._advice = None if self._is_silenced else (after_seconds, text)

    def is_spent(self) -> bool:
        """Whether to stop now. Asking also refreshes the display."""
        if self.seconds_left <= 0:
            self.stopped = self.stopped or "time limit"
        if self._advice is not None and self.elapsed > self._advice[0] and not self.stopped:
            from tqdm import tqdm

            tqdm.write(self._advice[1], file=sys.stderr)
            self._advice = None
        (_open_line.get() or self).show()
        return self.stopped is not None

    def show(self) -> None:
        if self._shows and self.elapsed > max(QUIET_SECONDS, self._next_redraw):
            self._next_redraw = self.elapsed + REDRAW_SECONDS
            if self._bar is None:
                from tqdm import tqdm

                self._bar = tqdm(bar_format="{desc}", leave=False)
            self._bar.set_description_str(f"{self.label}, {self.elapsed:.0f} s: {self.status}")

    def iterations(self, default: int) -> Iterator[int]:
        """Count one solver's iterations, up to the caller's limit or else its own."""
        for count in range(self.max_iterations or default):
            if self.is_spent():
                return
            yield count
        if self.max_iterations:
            self.stopped = "iteration limit"

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def deadline_check() -> Callable[[float], None]:
    """A function to call, from any thread, before work of so many flops under `enforced`."""
    deadline = _deadline.get()

    def check(flops: float) -> None:
        if time.perf_counter() + flops / FLOPS_PER_SECOND > deadline:
            raise _OutOfTime

    return check


@contextmanager
def progress_line(label: str) -> Iterator[Callable[[str], None]]:
    """Show a long job on a terminal. Yields a function that says which step it has reached.

    Any `Budget` or further line inside it keeps this one line ticking, in place of its own.
    """
    outer = _open_line.get()
    line = outer or Budget(None, None, None)

    def report(status: str) -> None:
        line.label, line.status = label, status
        line.show()

    token = _open_line.set(line)
    try:
        report("starting")
        yield report
    finally:
        _open_line.reset(token)
        if outer is None:
            line.close()
