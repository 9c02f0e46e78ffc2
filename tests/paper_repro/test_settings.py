import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphmetric as gm
from paper_repro.experiments import EXPERIMENTS, finish, load, start
from paper_repro.settings import Setting, as_typed, defaults, parse_changes


@pytest.mark.parametrize("mode", ["small", "full"])
@pytest.mark.parametrize("name", EXPERIMENTS)
def test_typing_the_defaults_changes_nothing(name, mode):
    settings = load(name).SETTINGS
    usual = {key: value for key, value in defaults(settings, mode).items() if value is not None}
    changes = parse_changes(settings, [f"{key}={as_typed(value)}" for key, value in usual.items()])
    assert changes == usual
    assert start(name, mode, changes=changes).record.changed == []


@given(st.lists(st.integers(1, 10**9), min_size=1), st.sampled_from([as_typed, str]))
def test_a_list_is_read_in_order_with_or_without_brackets(values, typed):
    setting = Setting("sizes", [1], [1], fewest=1)
    assert setting.parse("sizes", typed(values)) == sorted(set(values))


@pytest.mark.parametrize("text", ["1000", "1e3", "1_000", " 1000.0 "])
def test_a_whole_number_may_be_typed_in_several_ways(text):
    value = Setting("nodes", 1, 1).parse("n", text)
    assert (value, type(value)) == (1000, int)


def test_settings_that_contradict_each_other_are_named():
    with pytest.raises(gm.InputError, match="node_counts must be below n = 20; got 25"):
        finish(start("pairs_or_nodes", "small", changes={"n": 20}))
