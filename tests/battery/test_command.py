import json
import os
import select
import signal
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import graphmetric as gm
from graphmetric import battery
from graphmetric.battery.executable import split_command
from graphmetric.cli.main import main

ONE = ["battery", "--select", "complete-tied"]
IDENTITY = 'echo 1 0 0 1 > "$2"'


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shell(script):
    return ["--", "sh", "-c", script, "solver"]


def load(path):
    with open(path) as file:
        return json.load(file)


@pytest.mark.parametrize(
    ("script", "status", "message"),
    [
        (IDENTITY, "suboptimal", "too high by at least"),
        (IDENTITY + "; exit 7", "crashed", "exit status 7"),
        ("kill -SEGV $$", "crashed", "signal 11"),
        ("cat", "unreadable", "wrote no answer file"),
        ('mkfifo "$2"', "unreadable", "wrote no answer file"),
        ('echo "<&>" > "$2"', "unreadable", "holds '<&>'"),
        ("printf '\\033[2J\\000\\377]]>'; exit 1", "crashed", "exit status 1"),
        ("yes", "timeout", "stopped after 0.5 s"),
        ("trap '' TERM; sleep 60", "timeout", "stopped after 0.5 s"),
    ],
)
def test_a_failing_program_is_reported_in_every_format(script, status, message, capsys):
    limit = "0.5" if status == "timeout" else "60"
    options = ["--json", "r.json", "--junit", "r.xml", "--time-limit", limit]
    assert main([*ONE, *options, *shell(script)]) == 1
    printed, (problem,) = capsys.readouterr().out, load("r.json")["problems"]
    failure = ElementTree.parse("r.xml").find("testsuite/testcase[@name='complete-tied']/failure")
    assert problem["status"] == failure.get("type") == status
    assert all(message in text for text in (printed, problem["message"], failure.text))
    assert len(printed) < 5000
    assert "\033" not in printed


@pytest.fixture
def pipe():
    """Says "started" once a child holds it, and reaches its end when no process does."""
    os.mkfifo("pipe")
    end = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    yield lambda: select.select([end], [], [], 30)[0] and os.read(end, 100)
    os.close(end)


WITH_CHILD = "exec 3> pipe; sleep 100 & echo started >&3; "


@pytest.mark.parametrize("ending", ["wait", "exit 0"])
def test_children_do_not_outlive_the_program(pipe, ending):
    assert main([*ONE, "--time-limit", "1", *shell(WITH_CHILD + ending)]) == 1
    assert [pipe(), pipe()] == [b"started\n", b""]


def test_a_cancelled_run_stops_the_program(pipe):
    command = [sys.executable, "-m", "graphmetric", *ONE, *shell(WITH_CHILD + "wait")]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        assert pipe() == b"started\n"
        run.send_signal(signal.SIGTERM)
    assert (run.returncode, pipe()) == (130, b"")


def test_the_rules_set_the_exit_status():
    huge, near = shell('echo 1e200 0 0 1e200 > "$2"'), shell('echo .4 0 0 .4 > "$2"')
    assert main([*ONE, *huge]) == 3
    assert main([*ONE, "--allow-undecided", *huge]) == 0
    assert main([*ONE, *near]) == 1
    assert main([*ONE, "--tolerance", "tied=0,1", *near]) == 0
    assert main([*ONE, "--expect-failure", "tied", "--junit", "r.xml", *near]) == 0
    assert ElementTree.parse("r.xml").find("testsuite").get("skipped") == "1"


def test_a_pass_names_its_tolerances_in_every_format(capsys):
    case = battery.case("complete-tied")
    np.savetxt("complete-tied.answer", case.factor.T @ case.factor)
    assert main([*ONE, "--answers", ".", "--rtol", "1e-5", "--json", "j", "--junit", "x"]) == 0
    assert capsys.readouterr().out.splitlines()[1].split()[4:6] == ["1e-05", "1e-12"]
    (problem,) = load("j")["problems"]
    assert (problem["rtol"], problem["atol"] / 1e-12) == (1e-5, pytest.approx(1))
    suite = ElementTree.parse("x").find("testsuite")
    assert "within rtol 1e-05 and atol 1e-12" in suite.find("testcase/system-out").text
    assert [len(part.get("time").partition(".")[2]) for part in (suite, *suite)] == [3, 3]


@pytest.mark.parametrize(
    ("line", "windows", "words"),
    [
        (r'"C:\My Apps\a.exe" --in="b c" #1', True, [r"C:\My Apps\a.exe", "--in=b c", "#1"]),
        (r"C:\O'Brien\a.exe .\b", True, [r"C:\O'Brien\a.exe", r".\b"]),
        (r"./my\ solver 'b c' #1", False, ["./my solver", "b c", "#1"]),
    ],
)
def test_a_command_line_loses_its_quotes(line, windows, words):
    assert split_command(line, windows) == words


def test_an_open_quote_is_named():
    with pytest.raises(gm.InputError, match="no closing quotation"):
        battery.Executable('solver "a b')


def test_paths_go_where_the_command_puts_them():
    script = 'test "$1" = --out="$3" && grep -q graphmetric-problem "$2" && echo 1 0 0 1 > "$3"'
    solver = battery.Executable([*shell(script)[1:], "--out={answer}", "{problem}", "{answer}"])
    task = battery.Task.of(battery.case("complete-tied").problem)
    assert np.array_equal(solver(task)["metric"], np.eye(2))


def test_exported_problems_can_be_answered_elsewhere(tmp_path, capsys):
    assert main(["battery", "--select", "fractional,tied", "--export", "a/b", "--sdpa"]) == 0
    for entry in load("a/b/index.json")["problems"]:
        case = battery.case(entry["name"])
        assert gm.verify(f"a/b/{case.name}.gmc", case.problem).lower >= entry["lower"] > 0
        assert {f.suffix for f in tmp_path.glob(f"a/b/{case.name}.*")} == {".txt", ".gmc", ".dat-s"}
        np.savetxt(f"a/b/{case.name}.answer", case.factor.T @ case.factor)
    assert main(["battery", "--select", "fractional,tied", "--answers", "a/b"]) == 0
    assert main(["battery", "--select", "fractional,wide", "--answers", "a/b"]) == 1
    assert "1 passed, 1 failed." in capsys.readouterr().out


def test_the_list_shows_sizes_and_kinds(capsys):
    assert main([*ONE, "--list"]) == 0
    row = capsys.readouterr().out.splitlines()[1]
    assert " ".join(row.split()) == "complete-tied quick 14 2 91 0.0521978 complete tied plain"


def test_a_failure_is_shrunk_to_files(capsys):
    assert main([*ONE, "--shrink", "small", *shell("exit 1")]) == 1
    assert "Shrunk to Problem(complete: 2 nodes, 1 features" in capsys.readouterr().out
    assert "2 nodes" in gm.verify("small/complete-tied-shrunk.gmc").problem


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "give exactly one of"),
        (["--list", "true"], "give exactly one of"),
        (["./missing"], "cannot run ./missing: No such file"),
        (["mine"], "did you mean ./mine?"),
        (["./mine"], "Permission denied"),
        (["--json", "mine", "sh", "mine"], "would overwrite the input"),
        (["--exclude", "*", "true"], "nothing would be tested"),
        (["--tolerance", "wide", "true"], "write it like wide=1e-4"),
        (["--time-limit", "0", "true"], "the time limit must be"),
        (["--answers", "nowhere"], "nowhere is not a folder"),
        (["--answers", ".", "--shrink", "small"], "needs a command"),
        (["--list", "--json", "r.json"], "need a command"),
        (["--list", "--sdpa"], "needs --export"),
    ],
)
def test_bad_input_is_named(words, message, tmp_path, capsys):
    (tmp_path / "mine").touch()
    assert main(["battery", *words]) == 2
    assert message in capsys.readouterr().err
