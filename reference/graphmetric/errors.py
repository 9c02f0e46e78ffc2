"""The errors that graphmetric raises. Each message is one line and names the cause."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class GraphMetricError(Exception):
    """Base of every error that graphmetric raises."""


class InputError(GraphMetricError, ValueError):
    """The data or an option cannot be used as given."""


class TooLargeError(InputError):
    """The input is past a stated limit."""


class InfeasibleError(InputError):
    """It is proved that no network meets the conditions."""


class UndecidedError(GraphMetricError):
    """The search ended with neither a network nor a proof that there is none."""


class PrecisionError(GraphMetricError):
    """The answer exists, but not in the form that was asked for: floats cannot hold it."""


class ModelError(GraphMetricError):
    """A cvxpy model is not the program that the bounds are proved for."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a search. `result` is the best answer so far, with bounds that hold."""

    def __init__(self, result: Any) -> None:
        super().__init__(result)
        self.result = result


@contextmanager
def result_so_far(convert: Callable[[Any], Any]) -> Iterator[None]:
    """Pass an interruption on, with an inner step's result turned into the caller's own kind."""
    try:
        yield
    except Interrupted as stop:
        raise Interrupted(None if stop.result is None else convert(stop.result)) from None
