"""Whatever was written for the released battery sees what it saw. The rest is opt-in."""

import hashlib
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphmetric as gm
from graphmetric import battery
from graphmetric.battery.plain_files import write_problem

LINES = Path(__file__).with_name("released.txt").read_text().splitlines()[1:]
RELEASED = [line.split() for line in LINES]
KINDS = sorted({kind for line in RELEASED for kind in line[3:]})
PARTS = sorted({part for line in RELEASED for part in line[0].split("-")})
WORDS = st.one_of(
    st.sampled_from([*KINDS, "*", *(line[0] for line in RELEASED)]),
    st.sampled_from(PARTS).map("*{}*".format),
)
TERMS = st.lists(WORDS, min_size=1, max_size=2).map("+".join)


def names(*arguments):
    return [case.name for case in battery.cases(*arguments)]


def released(term, tier="full"):
    return {
        name
        for name, its_tier, _, *kinds in RELEASED
        if tier in (its_tier, "full")
        and all(word in kinds or fnmatchcase(name, word) for word in term.split("+"))
    }


def test_the_released_problems_keep_their_order_kinds_and_files(tmp_path):
    def digest(problem):
        write_problem(battery.Task.of(problem), tmp_path / "problem")
        return hashlib.sha256((tmp_path / "problem").read_bytes()).hexdigest()[:12]

    found = [[c.name, c.tier, digest(c.problem), *c.kinds] for c in battery.cases("full")]
    assert found == RELEASED
    assert names() == [line[0] for line in RELEASED if line[1] == "quick"]
    assert list(battery.KINDS) == KINDS


@pytest.mark.parametrize("tier", ["quick", "full"])
def test_each_released_kind_selects_and_excludes_what_it_did(tier):
    for kind in KINDS:
        assert set(names(tier, (), kind)) == released("*", tier) - released(kind)
        if released(kind, tier):
            assert set(names(tier, kind)) == released(kind, tier)


@given(st.sampled_from(["quick", "full"]), st.lists(TERMS, max_size=2), st.lists(TERMS, max_size=2))
def test_no_released_term_reaches_a_new_problem(tier, select, exclude):
    exclude = [term for term in exclude if released(term)]
    found = [released(term, tier) for term in select or ["*"]]
    wanted = set().union(*found).difference(*map(released, exclude))
    if all(found) and wanted:
        assert set(names(tier, select, exclude)) == wanted
    else:
        with pytest.raises(gm.InputError):
            battery.cases(tier, select, exclude)


def test_a_new_kind_name_or_pattern_selects_wider_problems():
    assert names("quick", "lmnn+diagonal, spml-tied") == ["lmnn-diagonal", "spml-tied"]
    assert names("quick", "*-trace") == ["complete-trace", "triplets-trace"]
    assert names("medium", "lmnn") == ["lmnn-wine", "lmnn-cancer"]
    assert names("quick", "*,wider") == names() + names("quick", "wider")
    assert names("medium", "real") == names("medium", "real,real+wider", "wider")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("full", "real"), "no problem of the full tier matches 'real': ask for the medium tier"),
        (("medium", "tied"), "ask for the quick tier"),
        (("quick", "lmnn+wide"), "ask for the full tier"),
        (("full", "tied+diagonal"), r"ask for 'tied\+diagonal\+wider'"),
        (("quick", "squared"), "did you mean"),
    ],
)
def test_an_error_says_where_the_problems_are(arguments, message):
    with pytest.raises(gm.InputError, match=message):
        battery.cases(*arguments)
