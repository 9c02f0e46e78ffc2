"""The caller's limits on a solve, and its progress display."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

QUIET_SECONDS = 2.0

_open_line: ContextVar["Budget | None"] = ContextVar("open_line", default=None)


class Budget:
    """Counts time and iterations, and remembers why the search had to stop."""

    def __init__(
        self, time_limit: float | None, max_iterations: int | None, progress: bool | None
    ) -> None:
        self.started = time.perf_counter()
        self.time_limit = math.inf if time_limit is None else time_limit
        self.max_iterations = max_iterations
        self.stopped: str | None = None
        self.label, self.status = "Solving", "starting"
        self._shows = bool(sys.stderr and sys.stderr.isatty()) if progress is None else progress
        self._bar: Any = None

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self.started

    @property
    def seconds_left(self) -> float:
        return self.time_limit - self.elapsed

    def is_spent(self) -> bool:
        """Whether to stop now. Asking also refreshes the display."""
        if self.seconds_left <= 0:
            self.stopped = self.stopped or "time limit"
        (_open_line.get() or self).show()
        return self.stopped is not None

    def show(self) -> None:
        if self._shows and self.elapsed > QUIET_SECONDS:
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
