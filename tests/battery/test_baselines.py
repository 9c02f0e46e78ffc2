import json
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphmetric as gm
from graphmetric import battery
from graphmetric.battery import regression
from graphmetric.battery.baseline import Recorded, digest
from graphmetric.cli.main import main

FEW = battery.cases("quick", "complete-noisy,complete-tied,complete-l2,complete-margin")
ONE = FEW[:1]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def inexact(error, spread=0.3, stream=0, **by_name):
    """The optimum, scaled by about 1 + error."""

    def solver(task):
        noise = np.random.default_rng([task.seed, stream]).lognormal(0, spread)
        scale = 1 + by_name.get(task.name.removeprefix("complete-"), error) * noise
        return {"factor": scale * battery.case(task.name).factor}

    return solver


@pytest.fixture(scope="module")
def baseline():
    return battery.record_baseline(inexact(0.01), FEW)


def failed(report):
    return [outcome.name for outcome in report.failures]


@pytest.mark.parametrize(
    ("solver", "blamed"),
    [
        (inexact(0.01), []),
        (inexact(0.01, stream=1), []),
        (inexact(0.001), []),
        (inexact(0), []),
        (inexact(0.03), [case.name for case in FEW]),
        (inexact(0.01, tied=0.1), ["complete-tied"]),
        (inexact(0.0001, tied=0.1), ["complete-tied"]),
    ],
)
def test_only_a_worse_solver_fails(baseline, solver, blamed):
    report = battery.run(solver, FEW, baseline=baseline)
    assert (bool(report), failed(report)) == (not blamed, blamed)


def test_one_case_of_a_larger_baseline_can_be_run(baseline):
    assert battery.run(inexact(0.01, stream=1), ONE, baseline=baseline)
    assert "1 worse than the baseline" in repr(battery.run(inexact(0.1), ONE, baseline=baseline))


@pytest.mark.parametrize(
    ("old", "new", "passes"),
    [
        (0.01, 0.01, True),
        (0.01, 0.0101, True),
        (0.01, 0.012, False),
        (1e-12, 1e-8, True),
        (0, 1e-3, False),
        (10, 30, False),
    ],
)
def test_a_deterministic_solver_may_move_only_by_rounding_or_within_rtol(old, new, passes):
    baseline = battery.record_baseline(inexact(old, spread=0), ONE)
    report = battery.run(inexact(new, spread=0), ONE, baseline=baseline)
    assert bool(report) == passes
    assert ("Every seed gives the same" in repr(report)) != passes


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (lambda: 1 / 0, "crashed"),
        (lambda: -np.eye(3), "infeasible"),
        (lambda: 1e200 * np.eye(3), "undecided"),
    ],
)
def test_one_broken_seed_fails_and_cannot_be_recorded(baseline, answer, status):
    seed = regression.seed_of(ONE[0].name, 7)

    def solver(task):
        return answer() if task.seed == seed else inexact(0)(task)

    report = battery.run(solver, ONE, battery.Rules(allow_undecided=True), baseline=baseline)
    assert [(failure.status, failure.seed) for failure in report.failures] == [(status, seed)]
    with pytest.raises(gm.InputError, match=f"(?s)No baseline was recorded.*seed {seed}"):
        battery.record_baseline(solver, ONE)


def test_the_noise_of_single_precision_is_not_infeasible():
    (case,) = chosen = battery.cases("quick", "complete-low-rank")
    metric = 1.01 * case.factor.T @ case.factor
    noisy = metric - 2e-6 * np.trace(metric) * np.eye(3)
    assert battery.run(lambda task: noisy, chosen).failures[0].status == "infeasible"
    assert battery.record_baseline(lambda task: noisy, chosen).problems


def test_an_expected_failure_stays_out_of_the_baseline():
    def solver(task):
        return inexact(0.01)(task) if task.l2 == 0 else None

    rules = battery.Rules(expected_failures="l2")
    baseline = battery.record_baseline(solver, FEW, rules)
    assert (
        battery.run(solver, FEW, rules, baseline=baseline).summary
        == "3 passed, 1 failed as expected."
    )


def test_the_test_keeps_its_level_and_sees_small_shifts_and_single_problems():
    rng = np.random.default_rng(0)

    def is_worse(shifts):
        old, new = rng.lognormal(size=(2, len(shifts), 10))
        new *= np.array(shifts)[:, None]
        return bool(regression.compare(dict(enumerate(old)), dict(enumerate(new))).worse)

    assert sum(is_worse([1] * 3) for _ in range(200)) <= 2
    assert is_worse([1.6] * 42)
    assert is_worse([1] * 183 + [1000])
    assert regression.least_seeds(184) == regression.SEEDS < regression.least_seeds(185)


@pytest.mark.parametrize(
    ("ratios", "blamed"),
    [
        ([0.4, 0.6, 1, 1.5, 3] * 4, []),
        ([0.1] * 19 + [2], []),
        ([1] * 19 + [2], [19]),
        ([0.5] * 19 + [20], [19]),
        ([0.9] + [2] * 19, list(range(1, 20))),
        ([0.8, 2, 2], [1, 2]),
        ([0.5, 1, 2], []),
    ],
)
def test_a_deterministic_solver_may_drift_both_ways_as_on_another_platform(ratios, blamed):
    new = {k: [ratio] * 10 for k, ratio in enumerate(ratios)}
    assert list(regression.compare(dict.fromkeys(new, (1,) * 10), new).worse) == blamed


@pytest.mark.parametrize("error", [0, 0.01])
def test_a_solver_that_now_diverges_on_every_third_seed_is_worse(error):
    bad_seeds = {regression.seed_of(ONE[0].name, k) for k in range(0, 99, 3)}

    def solver(task):
        return inexact(10 if task.seed in bad_seeds else error)(task)

    assert not battery.run(solver, ONE, baseline=battery.record_baseline(inexact(error), ONE))


def test_a_few_problems_get_more_seeds():
    assert [regression.usual_seeds(n) for n in (1, 3, 5, 42, 185)] == [40, 40, 24, 10, 11]


def test_seeds_fit_an_int_and_never_change():
    seeds = {regression.seed_of(case.name, k) for case in battery.cases() for k in range(10)}
    assert len(seeds) == 10 * len(battery.cases())
    assert 0 < min(seeds) < max(seeds) < 2**31
    # Stored baselines rest on both.
    assert (regression.seed_of("complete-noisy", 0), digest(ONE[0].problem)) == (
        1705244160,
        "f150f229da8f",
    )


@given(st.dictionaries(st.text(), st.lists(st.floats(0, 1e300), max_size=3), max_size=3))
def test_a_baseline_reads_back_as_it_was_saved(tmp_path_factory, excesses):
    path = tmp_path_factory.mktemp("baseline") / "b"
    saved = battery.Baseline({name: Recorded("d", tuple(x)) for name, x in excesses.items()})
    saved.save(path)
    assert battery.Baseline.load(path) == saved


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_recording_some_problems_keeps_the_others(baseline, tmp_path, encoding):
    baseline.save("b")
    (tmp_path / "b").write_text((tmp_path / "b").read_text(), encoding, newline="\r\n")
    better = battery.record_baseline(inexact(0), ONE)
    better.save("b")
    assert battery.Baseline.load("b").problems == {**baseline.problems, **better.problems}


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-30], "b is damaged, or is not a baseline"),
        (lambda text: text.replace("\n", "\n<<<<<<< HEAD\n", 1), "damaged.*line 2"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "baseline of version 2"),
        (lambda text: text.replace("[", "[NaN, "), "each problem needs a digest and a list"),
        (
            lambda text: text.replace('"digest": "', '"digest": "0', 1),
            "before 'complete-l2' changed",
        ),
        (lambda text: text.replace("complete-tied", "other"), "does not hold 'complete-tied'"),
        (lambda text: re.sub(r"\[.*\]", "[1, 2]", text), "needs 8 seeds for 4 problems, and has 2"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_until_it_is_recorded_anew(
    baseline, tmp_path, damage, message
):
    baseline.save("b")
    (tmp_path / "b").write_text(damage((tmp_path / "b").read_text()))
    with pytest.raises(gm.InputError, match=message):
        battery.run(inexact(0), FEW, baseline="b")
    baseline.save("b")
    assert battery.Baseline.load("b").problems.items() >= baseline.problems.items()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: battery.run(np.eye, ONE, baseline="b"), "there is no baseline b: record it"),
        (lambda: battery.run(np.eye, ONE, baseline={}), "must come from record_baseline"),
        (lambda: battery.run(np.eye, ONE, battery.Baseline({})), "a baseline goes by its keyword"),
        (lambda: battery.record_baseline(np.eye, ONE, seeds=3), "needs 7 seeds for 1 problem"),
        (lambda: battery.record_baseline(np.eye, ONE * 2), "'complete-noisy' occurs twice"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(gm.InputError, match=message):
        call()


def test_a_file_of_version_1_is_read_and_written_unchanged(tmp_path):
    text = (
        '{"format": "graphmetric-battery-baseline", "version": 1, "problems": {\n'
        ' "a": {"digest": "3f4c8322f0ad", "excesses": [0.0, 8.22e-05]},\n'
        ' "b": {"digest": "8e82bc917c11", "excesses": [0.5, 12.0]}\n}}\n'
    )
    (tmp_path / "old").write_text(text)
    baseline = battery.Baseline.load("old")
    assert baseline.problems["a"] == ("3f4c8322f0ad", (0, 8.22e-05))
    baseline.save("new")
    assert (tmp_path / "new").read_text() == text


def test_another_problem_of_the_same_name_is_refused(baseline):
    with pytest.raises(gm.InputError, match="before 'complete-noisy' changed"):
        battery.run(np.eye, [replace(FEW[1], name="complete-noisy")], baseline=baseline)


def command(size, *options):
    script = f'echo $# $GRAPHMETRIC_SEED >> calls; echo {size} 0 0 {size} > "$2"'
    return main(["battery", "--select", "complete-tied", *options, "--", "sh", "-c", script, "-"])


def test_the_command_records_and_compares(tmp_path, capsys):
    assert command(1, "--baseline", "b", "--record") == 0
    seeds = [f"2 {regression.seed_of('complete-tied', k)}" for k in range(40)]
    assert (tmp_path / "calls").read_text().splitlines() == seeds
    assert command(1, "--baseline", "b") == 0
    capsys.readouterr()
    assert command(3, "--baseline", "b", "--json", "j", "--junit", "x", "--shrink", "small") == 1
    assert capsys.readouterr().out.startswith("1 of 1 problem failed: 1 worse than the baseline.")
    assert json.loads((tmp_path / "j").read_text())["failed"] == 1
    assert 'type="worse"' in (tmp_path / "x").read_text()

    before = (tmp_path / "b").read_bytes()
    assert command(-1, "--baseline", "b", "--record") == 1
    assert (tmp_path / "b").read_bytes() == before
    assert command(-1, "--baseline", "b", "--shrink", "small") == 1
    assert (tmp_path / "small/complete-tied-shrunk.txt").exists()
    assert command(3, "--baseline", "b", "--record") == command(3, "--baseline", "b") == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--record", "--record needs --baseline"),
        ("--baseline b --seeds 20", "--seeds needs --record"),
        ("--baseline b --record --json j", "takes no --json"),
        ("--baseline b --json b", "would overwrite the input"),
        ("--baseline no/b --record", "does not exist"),
        ("--baseline solver.py --record", "solver.py is not a baseline, so it is not overwritten"),
    ],
)
def test_the_command_refuses_before_it_runs_anything(options, message, tmp_path, capsys):
    (tmp_path / "solver.py").write_text("import numpy")
    assert command(1, *options.split()) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "calls").exists()
