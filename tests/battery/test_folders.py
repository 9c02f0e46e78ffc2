import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import graphmetric as gm
from graphmetric import battery
from graphmetric.battery.plain_files import write_problem
from graphmetric.cli.main import main
from graphmetric.oracle.certificate import write_fields
from graphmetric.verifier.reader import read_fields
from tests.battery.test_strangers import run_pytest

GRAPH = gm.synthetic_graph(12, 2, noise=0.2, seed=0).explicit()
LABELS = np.arange(12) % 2
PROBLEMS = {
    "mine [1], é": gm.complete_erm(GRAPH),
    "penalised": gm.complete_erm(GRAPH, l2=0.1, diagonal=True),
    "sample": gm.incomplete_erm(GRAPH, pairs=[(0, 5), (5, 0), (2, 5), (7, 9)], l2=1, margin=1),
    "network": gm.max_margin_matching(GRAPH),
    "variants": gm.complete_erm(
        GRAPH, margin=0.5, trace=0.1, loss="squared_hinge", learn_threshold=True
    ),
    "neighbours": gm.lmnn(GRAPH.features, LABELS, k=1),
}
MARKED = """
import pytest

@pytest.mark.graphmetric(folder="own", select="sample,lmnn", tolerances={"lmnn+plain": 0.1})
def test_it(graphmetric_case):
    graphmetric_case.assert_solves(lambda task: {"factor": graphmetric_case.case.factor})
"""


@pytest.fixture(scope="module")
def proved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("proved")
    assert all(battery.prove(PROBLEMS, folder).values())
    return folder


@pytest.fixture(autouse=True)
def own(proved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copytree(proved, "own"))


def optimal(cases, scale=1):
    factors = {case.name: scale * case.factor for case in cases}
    return lambda task: {"factor": factors[task.name]}


def test_a_folder_is_a_battery_with_the_bounds_of_its_problems(own):
    (own / "._network.gmc").write_text("left by macOS")
    cases = battery.load(own)
    assert [case.name for case in cases] == sorted(PROBLEMS)
    for case in cases:
        assert gm.check(PROBLEMS[case.name], factor=case.factor, bounds=case.bounds)
    assert battery.run(optimal(cases), cases)
    baseline = battery.record_baseline(optimal(cases, 1.1), cases[-2:])
    assert not battery.run(optimal(cases, 2), battery.load(own)[-2:], baseline=baseline)


@pytest.mark.parametrize(
    ("select", "exclude", "names"),
    [
        ("l2", "matching,spml", ["penalised", "sample"]),
        ("complete+plain", (), ["mine [1], é"]),
        ("trace+squared-hinge+learned-threshold,lmnn", (), ["neighbours", "variants"]),
        ("ne*", "network", ["neighbours"]),
    ],
)
def test_selection_goes_by_name_and_by_what_a_problem_is(select, exclude, names):
    assert [case.name for case in battery.load("own", select, exclude)] == names


def test_rules_take_own_names_even_if_those_are_not_selected():
    cases = battery.load("own", "penalised")
    rules = battery.Rules(tolerances={"sample": 0.1}, expected_failures="diagonal")
    assert battery.run(lambda task: None, cases, rules).summary == "1 failed as expected."
    with pytest.raises(gm.InputError, match="no problem or kind 'simple'"):
        battery.run(np.eye, cases, battery.Rules(expected_failures="simple"))


def overclaim(path):
    fields = read_fields(path)
    write_fields({**fields, "lower": 2 * fields["upper"], "upper": 3 * fields["upper"]}, path)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (overclaim, r"sample\.gmc is refuted"),
        (lambda p: p.write_bytes(p.read_bytes()[:-9]), r"sample\.gmc"),
    ],
)
def test_a_bad_file_is_refused_and_then_proved_anew(own, damage, message):
    damage(own / "sample.gmc")
    with pytest.raises(gm.InputError, match=message):
        battery.load(own)
    battery.prove(PROBLEMS, own)
    assert len(battery.load(own)) == len(PROBLEMS)


def test_only_a_file_that_proves_this_very_problem_is_skipped(own, monkeypatch):
    import graphmetric.solvers.solve as module

    solved, solve = [], module.solve
    monkeypatch.setattr(module, "solve", lambda p, *a, **k: solved.append(p) or solve(p, *a, **k))
    changed = gm.complete_erm(GRAPH, l2=0.2, diagonal=True)
    battery.prove({**PROBLEMS, "penalised": changed}, own)
    assert solved == [changed]
    assert gm.verify(own / "penalised.gmc", changed)


def test_a_baseline_from_wide_bounds_is_refused_once_they_are_tightened(tmp_path):
    problems = {"rough": gm.complete_erm(gm.synthetic_graph(20, 2, noise=0.05, seed=0).explicit())}
    battery.prove(problems, tmp_path, time_limit=1e-9)
    baseline = battery.record_baseline(
        lambda task: np.eye(2), rough := battery.load(tmp_path), seeds=7
    )
    assert battery.run(lambda task: np.eye(2), rough, baseline=baseline)
    battery.prove(problems, tmp_path)
    with pytest.raises(gm.InputError, match="recorded before 'rough' changed"):
        battery.run(lambda task: np.eye(2), battery.load(tmp_path), baseline=baseline)


def test_cases_can_be_sent_to_a_process_pool(own):
    for case in (battery.load(own)[0], battery.cases()[0]):
        copy = pickle.loads(pickle.dumps(case))
        assert gm.check(case.problem, factor=copy.factor, bounds=copy)


def test_wide_bounds_are_noted_and_then_tightened(own, caplog):
    problem = battery.case("complete-noisy").problem
    assert battery.prove({"rough": problem}, own, time_limit=1e-9)["rough"].status == "undecided"
    (case,) = battery.load(own, "rough")
    assert "verdicts may be undecided" in caplog.text
    report = battery.run(lambda task: {"factor": battery.case("complete-noisy").factor}, [case])
    assert report.failures[0].status == "undecided"
    assert battery.prove({"rough": problem}, own)["rough"]


def test_bare_problems_keep_their_names_in_any_order():
    problems = [PROBLEMS["penalised"], PROBLEMS["network"]]
    assert list(battery.prove(problems, "a")) == list(battery.prove(problems[::-1], "a"))[::-1]
    assert len(battery.load("a")) == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: battery.load("nowhere"), "nowhere is not a folder"),
        (lambda: battery.load("."), "holds no certificate"),
        (lambda: battery.load("own", "spml"), "matches 'spml': it has the kinds complete"),
        (lambda: battery.load("own", exclude="netwrk"), "matches 'netwrk'"),
        (lambda: battery.load("own", exclude="*"), "nothing would be tested"),
        (lambda: battery.prove(PROBLEMS, "own", -1), "rtol must be a finite number"),
        (lambda: battery.prove([], "own"), "one or more problems"),
        (lambda: battery.prove([GRAPH], "own"), "prove needs a problem"),
        (lambda: battery.prove({"../up": PROBLEMS["sample"]}, "own"), "cannot name a file"),
        (lambda: battery.prove(dict.fromkeys("aA", PROBLEMS["sample"]), "own"), "named 'A'"),
        (lambda: battery.prove(PROBLEMS, "own/sample.gmc"), "is not a folder"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(gm.InputError, match=message):
        call()


def test_the_commands_prove_select_report_and_shrink(capsys):
    write_problem(battery.Task.of(PROBLEMS["neighbours"]), "plain.txt")
    for state in ("proved", "already"):
        assert main(["prove", "plain.txt", "own/sample.gmc", "--folder", "new"]) == 0
        assert [line.split()[1] for line in capsys.readouterr().out.splitlines()] == [state] * 2
    assert main(["battery", "--folder", "new", "--list"]) == 0
    options = ["--exclude", "sample", "--json", "r.json", "--shrink", "small"]
    assert main(["battery", "--folder", "new", *options, "false"]) == 1
    (small,) = battery.load("small")
    assert small.name == "plain-shrunk"
    assert small.problem.n_nodes < 12


def test_the_marker_finds_a_folder_beside_its_file(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "test_own.py").write_text(MARKED)
    assert "\n2 passed" in run_pytest(tmp_path / "elsewhere", "../test_own.py")
