"""The few lines that open a failing run: what failed, what it shares, and what would suit."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from statistics import mode
from typing import Any

from graphmetric.battery.outcome import Outcome
from graphmetric.results import round_up
from graphmetric.text import SHOWN_CELLS, counted

LOOSEST_RTOL = 0.1
"""An answer with less than one right digit is wrong, and not just inexact."""

TYPICAL_SHARE = 0.75
"""A kind stands for failures if this share of it fails: a wrong solver passes some by luck."""

MAX_TERMS = 4
"""A longer list of kinds and names explains nothing."""

RECORDING = {
    "python": "battery.record_baseline",
    "pytest": "the fixture graphmetric_battery",
    "command": "--baseline FILE --record",
}


def diagnose(outcomes: Sequence[Outcome], style: str = "python") -> list[str]:
    """The lines, with options spelled for "python", "pytest" or the "command"."""
    judged = [outcome for outcome in outcomes if outcome.rule.expected_failure is None]
    if not (failures := [outcome for outcome in judged if not outcome.accepted]):
        return []
    causes = Counter("worse than the baseline" if o.worse else o.status for o in failures)
    tally = ", ".join(f"{count} {cause}" for cause, count in causes.most_common())
    lines = [f"{len(failures)} of {counted(len(outcomes), 'problem')} failed: {tally}."]
    if len(judged) > 1:
        lines.append(_in_common(failures, judged))
    if any(outcome.worse for outcome in outcomes):
        return lines
    return lines + _advice(failures, judged, style)


def _in_common(failures: list[Outcome], judged: list[Outcome]) -> str:
    if len(failures) == 1:
        return f"That is {failures[0].name}, of the kinds {', '.join(failures[0].kinds)}."
    failed, every = _count_kinds(failures), _count_kinds(judged)
    passes = [outcome for outcome in judged if outcome.accepted]

    def share(kind: str) -> str:
        return f"{kind} ({failed[kind]} of {every[kind]} failed)"

    kinds, rest = _cover(failures, judged)
    if _sets_apart(kinds, rest, failures, judged):
        others = f", but for {_names(rest)}" * bool(rest)
        return f"They are all {' or '.join(map(share, kinds))}{others}."
    if kind := _rarest_shared(failures, judged):
        return f"They are all {share(kind)}."
    if kind := _home_kind(passes, judged):
        return f"Those that passed are all {share(kind)}."
    if not passes:
        return "None passed, so no kind of problem sets them apart."
    if len(passes) < len(failures):
        return f"No kind of problem sets them apart. These passed: {_names(passes)}."
    return f"No kind of problem sets them apart: {_names(failures)}."


def _advice(failures: list[Outcome], judged: list[Outcome], style: str) -> list[str]:
    """First a selection alone, then a looser rtol for all that it can help."""
    general = mode(outcome.rule.rtol for outcome in judged)
    near = {o.name: o.excess or 0.0 for o in failures if _is_near(o) and o.rule.rtol == general}
    choices = []
    for unwanted in (failures, [outcome for outcome in failures if outcome.name not in near]):
        select, (kinds, rest) = "", _cover(unwanted, judged)
        left = _without(judged, kinds, rest)
        keeps_most = unwanted is not failures and 2 * len(left) > len(judged)
        if not (keeps_most or _sets_apart(kinds, rest, unwanted, judged)):
            left = _without(judged, [], unwanted)
            if not (select := _home_kind(left, judged)):
                continue
            kinds, rest = [], [outcome for outcome in unwanted if select in outcome.kinds]
            # It replaces the run's own selection, so it repeats the kinds that this asked for.
            asked = [kind for kind, n in _count_kinds(judged).items() if n == len(judged)]
            select = "+".join([*asked, select])
        needed = [near[outcome.name] for outcome in left if outcome.name in near]
        options = {
            "select": select,
            "exclude": ",".join([*kinds, *map(_as_term, rest)]),
            "rtol": float(round_up(max(needed, default=0.0), 1)),
        }
        leaves = f" (which leaves {counted(len(left), 'problem')})" * (len(left) < len(judged))
        choices.append(_spelled(options, style) + leaves)
    if choices:
        lines = [f"To suit this solver, try {', or '.join(dict.fromkeys(choices))}."]
    else:
        lines = [f"No selection by kind, and no rtol up to {LOOSEST_RTOL:g}, suits this solver."]
    if near or not (choices or any(outcome.is_broken for outcome in failures)):
        lines.append(f"If it is random or inexact, compare it with a baseline: {RECORDING[style]}.")
    return lines


def _is_near(outcome: Outcome) -> bool:
    """Whether a looser rtol would let the answer pass."""
    # Where the optimum may be 0, rtol reaches only the default atol, and only if that 0 is proved.
    has_effect = outcome.lower > 0 or (outcome.upper == 0 and outcome.rule.atol is None)
    excess = outcome.excess or 0.0
    return has_effect and not outcome.is_broken and outcome.rule.rtol < excess <= LOOSEST_RTOL


def _count_kinds(outcomes: list[Outcome]) -> Counter[str]:
    return Counter(kind for outcome in outcomes for kind in outcome.kinds)


def _cover(unwanted: list[Outcome], judged: list[Outcome]) -> tuple[list[str], list[Outcome]]:
    """Kinds that are typical of the unwanted outcomes, and the outcomes that these leave over."""
    found, every = _count_kinds(unwanted), _count_kinds(judged)
    shares = {kind: found[kind] / every[kind] for kind in found if every[kind] < len(judged)}
    typical = [kind for kind in shares if shares[kind] >= TYPICAL_SHARE]
    kinds, rest = [], unwanted
    # Two problems at least, or the kind would be chance.
    while useful := [kind for kind in typical if found[kind] > 1]:
        kinds.append(max(useful, key=lambda kind: (found[kind], shares[kind])))
        rest = [outcome for outcome in rest if kinds[-1] not in outcome.kinds]
        found = _count_kinds(rest)
    return kinds, rest


def _sets_apart(
    kinds: list[str], rest: list[Outcome], unwanted: list[Outcome], judged: list[Outcome]
) -> bool:
    """Whether a cover is short, is mostly by kinds, and spares most of the other problems."""
    spared, others = len(_without(judged, kinds, rest)), len(judged) - len(unwanted)
    is_short = len(kinds) + len(rest) <= MAX_TERMS and len(rest) <= max(len(kinds), 1)
    return is_short and spared >= TYPICAL_SHARE * others > 0


def _rarest_shared(group: list[Outcome], judged: list[Outcome]) -> str:
    """The narrowest kind that all of a group have and some others lack, or else ""."""
    found, every = _count_kinds(group), _count_kinds(judged)
    shared = [kind for kind in found if found[kind] == len(group) and every[kind] < len(judged)]
    return min(shared, key=every.__getitem__, default="")


def _home_kind(group: list[Outcome], judged: list[Outcome]) -> str:
    """A kind that holds all of a group and little else, or else ""."""
    kind = _rarest_shared(group, judged)
    return kind if len(group) >= max(2, TYPICAL_SHARE * _count_kinds(judged)[kind]) else ""


def _without(judged: list[Outcome], kinds: list[str], named: list[Outcome]) -> list[Outcome]:
    names = {outcome.name for outcome in named}
    return [o for o in judged if o.name not in names and set(kinds).isdisjoint(o.kinds)]


def _names(outcomes: list[Outcome]) -> str:
    more = len(outcomes) - SHOWN_CELLS
    return ", ".join(o.name for o in outcomes[:SHOWN_CELLS]) + f" and {more} more" * (more > 0)


def _as_term(outcome: Outcome) -> str:
    # Commas separate terms and brackets make a pattern, while ? stands for any character.
    return re.sub(r"[,\[+]", "?", outcome.name)


def _spelled(options: dict[str, Any], style: str) -> str:
    given = [(name, value) for name, value in options.items() if value]
    if style == "command":
        return " ".join(f"--{name} {shlex.quote(str(value))}" for name, value in given)
    return ", ".join(f"{name}={value!r}" for name, value in given)
