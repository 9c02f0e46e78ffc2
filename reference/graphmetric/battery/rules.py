"""What counts as passing, problem by problem."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from graphmetric.arrays import as_number
from graphmetric.battery.selection import Words, as_terms, matching
from graphmetric.errors import InputError
from graphmetric.oracle.tolerance import CHECK_RTOL


@dataclass(frozen=True)
class Rule:
    """The demands on one answer. `expected_failure` is the reason for one, if it is expected."""

    rtol: float = CHECK_RTOL
    atol: float | None = None
    allow_undecided: bool = False
    expected_failure: str | None = None

    def __post_init__(self) -> None:
        as_number(self.rtol, "rtol", high=1)
        if self.atol is not None:
            as_number(self.atol, "atol")


class Rules:
    """Tolerances and expected failures. Where several terms match a problem, the last one holds.

    Args:
        rtol: An objective passes up to rtol · optimum + atol above the optimum.
        atol: The default is that of `check`.
        tolerances: For a term of `cases`, its own rtol, or a dict with "rtol", "atol" or both.
        expected_failures: Terms, or a dict from terms to reasons.
        allow_undecided: Whether an answer that is proved neither right nor wrong passes.
    """

    def __init__(
        self,
        rtol: float = CHECK_RTOL,
        atol: float | None = None,
        *,
        tolerances: Mapping[str, float | Mapping[str, float]] | None = None,
        expected_failures: Words | Mapping[str, str] = (),
        allow_undecided: bool = False,
    ) -> None:
        self._general = Rule(rtol, atol, allow_undecided)
        self._special: dict[str, Rule] = {}
        for terms, value in (tolerances or {}).items():
            changes = value if isinstance(value, Mapping) else {"rtol": value}
            if not set(changes) <= {"rtol", "atol"}:
                raise InputError(f"the tolerances of {terms!r} may be rtol and atol; got {value!r}")
            self._change(terms, **changes)
        if not isinstance(expected_failures, Mapping):
            expected_failures = dict.fromkeys(as_terms(expected_failures), "")
        for terms, reason in expected_failures.items():
            self._change(terms, expected_failure=reason or f"{terms} is expected to fail")

    def of(self, name: str) -> Rule:
        """The rule for the problem of this name."""
        return self._special.get(name, self._general)

    def _change(self, terms: str, **changes: Any) -> None:
        for name in set().union(*map(matching, as_terms(terms))):
            self._special[name] = replace(self.of(name), **changes)
