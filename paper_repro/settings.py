"""The settings of an experiment, and how `--set NAME=VALUE` changes one."""

import math
from dataclasses import dataclass
from typing import Any

from graphmetric import InputError

TINY = 1e-12
"""The lower limit of a setting that must be positive."""


@dataclass(frozen=True)
class Setting:
    """A number, or a list of numbers, that an experiment depends on.

    Attributes:
        small: Its value in the small mode. None leaves it to the experiment, as `meaning` says.
        full: Its value with `--full`.
        low: The least value that it takes, and `high` the greatest.
        fewest: For a list, how many different values it needs.
        even: Whether it must be even, as the nodes of a 1-matching must.
    """

    meaning: str
    small: Any
    full: Any
    kind: type[int] | type[float] = int
    low: float = 1
    high: float = math.inf
    fewest: int = 2
    even: bool = False

    def parse(self, name: str, text: str) -> Any:
        """The value that was typed. A list is sorted, and loses its repeats."""
        is_list = isinstance(self.full, list)
        parts = text.strip().strip("[]").split(",") if is_list else [text]
        values = {self._number(part) for part in parts}
        numbers = sorted(value for value in values if value is not None)
        if None in values or (is_list and len(numbers) < self.fewest):
            raise InputError(f"{name} must be {self.allowed()}; got {text!r}")
        return numbers if is_list else numbers[0]

    def allowed(self) -> str:
        """Such as "a whole number from 2 to 1,000"."""
        noun = "whole number" if self.kind is int else "number"
        limits = f"of at least {self.low:,}"
        if self.high < math.inf:
            limits = f"from {self.low:,} to {self.high:,}"
        if isinstance(self.full, list):
            return f"{self.fewest} or more different {noun}s {limits}, separated by commas"
        return f"{'an even' if self.even else 'a'} {noun} {limits}"

    def _number(self, text: str) -> float | None:
        try:
            value = float(text)
        except ValueError:
            return None
        if not (math.isfinite(value) and self.low <= value <= self.high):
            return None
        if self.kind(value) != value or (self.even and value % 2):
            return None
        return self.kind(value)


def defaults(settings: dict[str, Setting], mode: str) -> dict[str, Any]:
    """The values in the "small" or the "full" mode."""
    return {name: getattr(setting, mode) for name, setting in settings.items()}


def parse_changes(settings: dict[str, Setting], assignments: list[str]) -> dict[str, Any]:
    """The values that these `NAME=VALUE` give."""
    changes = {}
    for assignment in assignments:
        name, equals, text = map(str.strip, assignment.partition("="))
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, with no spaces; got {assignment!r}")
        if name not in settings:
            raise InputError(f"no setting is named {name!r}; choose from {', '.join(settings)}")
        if name in changes:
            raise InputError(f"{name} is set twice")
        changes[name] = settings[name].parse(name, text)
    return changes


def as_typed(value: Any) -> str:
    """A value as `--set` takes it."""
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def describe(name: str, setting: Setting) -> str:
    """Its entry in `--help`."""
    if setting.small is None:
        return f"{name}: {setting.meaning}"
    with_full = f" (--full: {as_typed(setting.full)})" * (setting.full != setting.small)
    return f"{name}={as_typed(setting.small)}{with_full}: {setting.meaning}"
