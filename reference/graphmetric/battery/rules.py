"""What counts as passing, problem by problem."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from graphmetric.arrays import as_number
from graphmetric.battery import selection
from graphmetric.battery.selection import Case, Words, as_terms, matches
from graphmetric.errors import InputError
from graphmetric.limits import CHECK_RTOL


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

    A problem that is expected to fail still runs. If it passes, that is reported, and fails only
    under pytest's `xfail_strict`. Where the optimum is 0 and l2 is not, only M = 0 is optimal and
    no iterative solver reaches it, so the default atol is then rtol / 100 and covers the penalty
    too.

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
        self._changes: list[tuple[str, dict[str, Any]]] = []
        for terms, value in (tolerances or {}).items():
            changes = value if isinstance(value, Mapping) else {"rtol": value}
            if not set(changes) <= {"rtol", "atol"}:
                raise InputError(f"the tolerances of {terms!r} may be rtol and atol; got {value!r}")
            self._change(terms, **changes)
        if not isinstance(expected_failures, Mapping):
            expected_failures = dict.fromkeys(as_terms(expected_failures), "")
        for terms, reason in expected_failures.items():
            self._change(terms, expected_failure=reason or f"{terms} is expected to fail")

    def of(self, name: str, kinds: Sequence[str] | None = None) -> Rule:
        """The rule for a problem. Its kinds need to be given only if it is one of your own."""
        if kinds is None:
            kinds = selection.CASES[name].kinds if name in selection.CASES else ()
        rule = self._general
        for term, changes in self._changes:
            if matches(term, name, kinds):
                rule = replace(rule, **changes)
        return rule

    def require_known_terms(self, cases: Sequence[Case]) -> None:
        """Refuse a term that fits nothing in the battery, or in the folders of these cases."""
        folders = {case.stored.parent for case in cases}
        known = [(case.name, case.kinds) for case in cases]
        known += [(path.stem, ()) for folder in folders for path in folder.glob("*.gmc")]
        for term, _ in self._changes:
            if not any(matches(term, name, kinds) for name, kinds in known):
                selection.matching(term)  # raises, unless the battery knows the term

    def _change(self, terms: str, **changes: Any) -> None:
        replace(self._general, **changes)  # raises if a value is out of range
        self._changes += [(term, changes) for term in as_terms(terms)]
