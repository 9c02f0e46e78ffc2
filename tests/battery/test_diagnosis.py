import re
import shlex
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphmetric import battery
from graphmetric.battery.diagnosis import diagnose
from graphmetric.battery.rules import Rule
from graphmetric.battery.selection import as_terms, matches
from graphmetric.cli.main import main

PAIRWISE = battery.cases("quick", "complete-*,incomplete-*,matching-*")
PASSED = battery.Outcome(
    name="", rule=Rule(), lower=1, upper=1, status="optimal", message="", seconds=0, excess=0
)


def outcomes(excess_of):
    """An excess of None stands for a crash."""
    found = []
    for case in PAIRWISE:
        excess = excess_of(case)
        status = "crashed" if excess is None else "suboptimal" if excess else "optimal"
        found.append(
            replace(PASSED, name=case.name, kinds=case.kinds, status=status, excess=excess)
        )
    return found


@pytest.mark.parametrize(
    ("excess_of", "common", "advice"),
    [
        (
            lambda case: 1 * ("diagonal" in case.kinds),
            "They are all diagonal (",
            "try --exclude diagonal (",
        ),
        (
            lambda case: 0 if "tied" in case.name or "collinear" in case.kinds else 0.0021,
            "",
            "try --rtol 0.003.",
        ),
        (
            lambda case: 0 if "l2" in case.kinds else None,
            "Those that passed are all l2",
            "try --select l2 (",
        ),
        (
            lambda case: 1 * (case.name == "complete-tied"),
            "That is complete-tied",
            "--exclude complete-tied (",
        ),
        (lambda case: 5, "None passed", "No selection by kind, and no rtol"),
    ],
)
def test_the_cause_and_the_remedy_are_named(excess_of, common, advice):
    lines = diagnose(outcomes(excess_of), "command")
    assert common in lines[1]
    assert advice in lines[2]


@given(
    st.dictionaries(st.sampled_from(battery.KINDS), st.sampled_from([0, 1e-4, 0.03, 2, None])),
    st.sampled_from([0, 1e-3, None]),
)
def test_the_advice_lets_every_answer_that_is_left_pass(by_kind, otherwise):
    found = outcomes(lambda case: next((by_kind[k] for k in case.kinds if k in by_kind), otherwise))
    lines = diagnose(found, "command")
    assert len(lines) <= 4
    for words, count in re.findall(
        r"(?:try|or) (--.*?)(?: \(which leaves (\d+)|\.$)", "".join(lines[2:3])
    ):
        options = dict(zip(*[iter(shlex.split(words))] * 2, strict=True))
        left = [
            outcome
            for outcome in found
            if matches(options.get("--select", "*"), outcome.name, outcome.kinds)
            and not any(
                matches(t, outcome.name, outcome.kinds)
                for t in as_terms(options.get("--exclude", ()))
            )
        ]
        assert len(left) == int(count or len(found)) > 0
        assert max(outcome.excess for outcome in left) <= float(options.get("--rtol", 0))


def test_the_advised_rtol_passes_where_the_optimum_is_zero_too():
    def solver(task):
        return (1 - 1e-4) * np.eye(2) / (task.deltas**2).sum(axis=1).min()

    chosen = battery.cases("quick", "complete-no-edges")
    (rtol,) = re.findall(r"try rtol=(\S+)\.", repr(battery.run(solver, chosen)))
    assert battery.run(solver, chosen, battery.Rules(float(rtol)))
    assert not battery.run(solver, chosen, battery.Rules(float(rtol) / 2))


def test_a_failing_command_fits_on_a_screen_unless_it_is_verbose(capsys):
    total = len(battery.cases())
    assert main(["battery", "false"]) == 1
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == f"{total} of {total} problems failed: {total} crashed."
    assert len(lines) <= 24
    assert main(["battery", "--verbose", "false"]) == 1
    assert capsys.readouterr().out.count("Crashed: it ended") == total
