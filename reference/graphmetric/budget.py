"""The caller's limits on a solve, and its progress display."""

import math
import sys
import time
from collections.abc import Iterator
from typing import Any

QUIET_SECONDS = 2.0


class Budget:
    """Counts time and iterations, and remembers why the search had to stop."""

    def __init__(
        self, time_limit: float | None, max_iterations: int | None, progress: bool | None
    ) -> None:
        self.started = time.perf_counter()
        self.time_limit = math.inf if time_limit is None else time_limit
        self.max_iterations = max_iterations
        self.stopped: str | None = None
        self.status = "starting"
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
        if self._shows and self.elapsed > QUIET_SECONDS:
            if self._bar is None:
                from tqdm import tqdm

                self._bar = tqdm(bar_format="{desc}", leave=False)
            self._bar.set_description_str(f"Solving, {self.elapsed:.0f} s: {self.status}")
        return self.stopped is not None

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
