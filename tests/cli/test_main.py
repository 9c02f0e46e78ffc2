import os
import re
import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest

from graphmetric.cli import solve
from graphmetric.cli.main import COMMANDS, main
from graphmetric.errors import UndecidedError

SOLVE = "solve nodes.csv edges.csv"


@pytest.mark.parametrize("words", ["--help", "--version", "solve --help"])
def test_help_loads_no_numerical_library(words):
    command = [sys.executable, "-X", "importtime", "-m", "graphmetric", *words.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "graphmetric" in done.stdout
    assert "argparse" in done.stderr
    assert "numpy" not in done.stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_help_opens_with_an_example_and_ends_with_the_rarer_flags(name, capsys, monkeypatch):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    example, _, usage, *rest = capsys.readouterr().out.splitlines()
    assert usage.startswith(f"usage: graphmetric {name}")
    rare = [line.endswith("(rarely needed):") for line in rest if re.fullmatch(r"\w.*:", line)]
    assert rare == sorted(rare)
    monkeypatch.setattr(import_module(f"graphmetric.cli.{name}"), "run", lambda args: 7)
    assert main(example.removeprefix("example: graphmetric ").split()) == 7


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("slove", "invalid choice: 'slove'"),
        ("solve", "required: NODES"),
        ("solve nodes.csv", "name a file of edges too"),
        ("solve nodes.csv lost.csv", "cannot read lost.csv: No such file"),
        ("solve . edges.csv", "cannot read .: Is a directory"),
        ("solve edges.csv nodes.csv", "edges.csv, line"),
        (f"{SOLVE} --colour", "unrecognized arguments: --colour"),
        (f"{SOLVE} --rtol nan", "rtol must be a finite number"),
        (f"{SOLVE} --solver mosek", "solver must be one of scs, clarabel"),
        (f"{SOLVE} --encoding klingon", "unknown encoding: klingon"),
        (f"{SOLVE} --picture p.txt", "end its name with .png"),
        (f"{SOLVE} --metric ./edges.csv", "would overwrite the input edges.csv"),
        (f"{SOLVE} --metric m --certificate m", "would overwrite the other output m"),
        (f"{SOLVE} --network m.csv e.csv --metric m.csv", "would overwrite the input m.csv"),
        (f"{SOLVE} --certificate lost/c.json", "lost does not exist"),
        (f"{SOLVE} --certificate .", "not the name of a regular file"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(run, line, message):
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert sorted(os.listdir()) == ["edges.csv", "nodes.csv"]


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_link_to_an_input_is_not_overwritten(run, link):
    link("nodes.csv", "m.csv")
    assert "would overwrite the input nodes.csv" in run(f"{SOLVE} --metric m.csv")[2]


def test_options_may_stand_between_the_files(run, monkeypatch):
    monkeypatch.setattr(solve, "run", lambda args: print(args.nodes, args.edges) or 0)
    assert run("solve nodes.csv --json edges.csv") == (0, "nodes.csv edges.csv\n", "")


def _raise(error):
    raise error


@pytest.mark.parametrize(
    ("fault", "expected", "message"),
    [
        (lambda: np.empty((10**9, 10**9)), 2, "out of memory: Unable to allocate 6.94 EiB"),
        (lambda: _raise(UndecidedError("time limit")), 3, "undecided: time limit"),
        (lambda: _raise(KeyboardInterrupt), 130, "interrupted"),
        (lambda: _raise(ValueError("two\nlines")), 4, "internal error: ValueError: two lines"),
    ],
)
def test_any_failure_gets_one_line(run, monkeypatch, fault, expected, message):
    monkeypatch.setattr(solve, "run", lambda args: fault())
    status, _, err = run(SOLVE)
    assert (status, err.count("\n")) == (expected, 1)
    assert message in err


def test_a_closed_pipe_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        command = [sys.executable, "-m", "graphmetric", "--version"]
        done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (141, b"")
