import json
import os
import re
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

import graphmetric as gm
from paper_repro import command, drawing
from paper_repro.andrews import matchings
from paper_repro.experiments import EXPERIMENTS, load
from paper_repro.papa import cora, figure1
from paper_repro.record import ExperimentRecord


@pytest.fixture
def figures(tmp_path, monkeypatch):
    monkeypatch.setattr(command, "FIGURES", tmp_path)
    return tmp_path


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr(drawing, "save", lambda draw, stem: None)


@pytest.fixture
def solved(monkeypatch):
    """Each b that is solved. Ctrl-C comes once, during b = 3."""
    calls, step = [], matchings.matching

    def matching(n, b, seed):
        calls.append(b)
        if calls == [1, 2, 3]:
            raise KeyboardInterrupt
        return step(n, b, seed)

    monkeypatch.setattr(matchings, "matching", matching)
    return calls


def test_the_findings_survive_a_pipe_in_a_legacy_encoding(tmp_path):
    shutil.copy(command.FIGURES / "rates.json", tmp_path)
    words = [sys.executable, "-m", "paper_repro", "rates", "--redraw", "--out", tmp_path]
    legacy = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.check_output(words, cwd=command.FIGURES.parent, env=legacy)
    assert "for η away from ½" in printed.decode("utf-8")


def test_the_small_mode_stays_out_of_the_full_figures_and_redraws_the_same(figures, monkeypatch):
    assert command.main(["matchings"]) == 0
    assert [path.name for path in figures.iterdir()] == ["small"]
    pictures = [figures / "small" / f"matchings.{kind}" for kind in ("png", "pdf")]
    drawn = [path.read_bytes() for path in pictures]
    assert [content[:4] for content in drawn] == [b"\x89PNG", b"%PDF"]
    for path in pictures:
        path.unlink()
    monkeypatch.delattr(matchings, "measure")
    assert command.main(["matchings", "--redraw"]) == 0
    assert [path.read_bytes() for path in pictures] == drawn


def test_the_numbers_carry_their_seed_settings_and_versions(figures, undrawn):
    assert command.main(["--full", "matchings", "--seed", "7"]) == 0
    stored = json.loads((figures / "matchings.json").read_text())
    assert (stored["format"], stored["mode"], stored["seed"]) == (1, "full", 7)
    assert stored["settings"] == {"n": 40}
    assert {"python", "numpy", "graphmetric"} <= set(stored["versions"])
    assert [row["seed"] for row in stored["steps"]["matching"]] == [7] * 4


def test_an_interrupted_run_resumes_and_a_finished_one_starts_anew(
    figures, undrawn, solved, capsys
):
    numbers, handler = figures / "small" / "matchings.json", signal.getsignal(signal.SIGINT)
    assert command.main(["matchings"]) == 130
    assert "Run the same command again to resume" in capsys.readouterr().err
    assert not numbers.exists()
    assert command.main(["matchings"]) == 0
    assert solved == [1, 2, 3, 3, 4]
    resumed = numbers.read_text()
    assert command.main(["matchings"]) == 0
    assert solved[5:] == [1, 2, 3, 4]
    assert numbers.read_text() == resumed
    assert signal.getsignal(signal.SIGINT) is handler


@pytest.mark.parametrize("change", ["--restart", "--seed=1", "--full", "versions"])
def test_steps_of_another_run_are_not_reused(figures, undrawn, solved, change):
    command.main(["matchings", "--out", str(figures)])
    if change == "versions":
        progress = figures / ".progress" / "matchings-small.json"
        progress.write_text(progress.read_text().replace('"numpy": "', '"numpy": "0.'))
    options = [change] if change.startswith("--") else []
    assert command.main(["matchings", "--out", str(figures), *options]) == 0
    assert solved[3:] == [1, 2, 3, 4]


def test_an_interruption_loses_no_finished_experiment(figures, undrawn, solved, capsys):
    words = ["toy", "matchings", "--set", "n=40"]
    assert command.main([*words, "--restart"]) == 130
    assert "again, without --restart, to resume" in capsys.readouterr().err
    assert {"toy.json", "toy.md"} <= {path.name for path in (figures / "changed").iterdir()}
    assert command.main(words) == 0
    assert "with 3 steps from an interrupted run" in capsys.readouterr().err


def test_missing_data_stops_only_its_own_experiment(figures, undrawn, monkeypatch, capsys):
    def offline():
        raise gm.InputError("could not download it: save it as FOLDER/cora/cora.npz")

    monkeypatch.setattr(cora, "load_cora", offline)
    cora._split.cache_clear()
    assert command.main(["cora", "matchings"]) == 2
    said = capsys.readouterr().err
    assert "cora: not run: could not download it: save it as FOLDER/cora/cora.npz" in said
    assert ExperimentRecord.read(figures / "small" / "matchings.json").experiment == "matchings"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist: leave out --redraw"),
        ('{"format": 1, "experi', "is not a file of numbers"),
        ("[]", "is not a file of numbers"),
        ('{"format": 2}', "it has format 2, and this version reads 1"),
        (
            '{"format": 1, "experiment": "toy", "mode": "full", "seed": 0, "settings": {}}',
            "holds the numbers of 'toy'",
        ),
        (
            '{"format": 1, "experiment": "matchings", "mode": "full", "seed": 0, "settings": {}}',
            "is from another version of this experiment",
        ),
    ],
)
def test_redrawing_names_what_is_wrong_with_the_numbers(tmp_path, capsys, content, message):
    if content is not None:
        (tmp_path / "matchings.json").write_text(content)
    assert command.main(["matchings", "--redraw", "--out", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err


def test_a_file_is_no_output_folder(tmp_path, capsys):
    (tmp_path / "taken").touch()
    assert command.main(["matchings", "--out", str(tmp_path / "taken")]) == 2
    assert "cannot write to" in capsys.readouterr().err


def test_a_changed_run_stays_out_of_the_figures_and_is_not_compared(figures, capsys):
    changes = ["--set", "n=80", "--set", "q=4", "--set", "noise=0.1", "--set", "draws=3"]
    assert command.main(["figure1", "--full", *changes]) == 0
    printed = capsys.readouterr().out
    assert [path.name for path in figures.iterdir()] == ["changed"]
    record = ExperimentRecord.read(figures / "changed" / "figure1.json")
    assert np.shape(record.row("one_draw", q=4, noise=0.1)["true_points"]) == (80, 2)
    assert "(full, n=80, q=4, noise=0.1, draws=3)" in printed
    assert "| Measure | Result |\n" in printed
    assert "as the paper" not in printed
    assert "the paper" not in [text.get_text() for text in figure1.draw(record).legends[0].texts]
    assert command.main(["figure1", "--redraw", "--out", str(figures / "changed")]) == 0
    assert capsys.readouterr().out == printed


def test_a_changed_run_is_refused_the_committed_folder_by_any_path(figures, capsys):
    (figures / "link").symlink_to(figures)
    with pytest.raises(SystemExit, match="2"):
        command.main(["matchings", "--full", "--set", "n=10", "--out", str(figures / "link")])
    assert "may not replace the figures" in capsys.readouterr().err


def test_the_help_lists_every_setting(capsys):
    with pytest.raises(SystemExit, match="0"):
        command.main(["--help"])
    listings = capsys.readouterr().out.split("\n\n  ")[-len(EXPERIMENTS) :]
    for name, listing in zip(EXPERIMENTS, listings, strict=True):
        assert listing.startswith(f"{name}: ")
        assert re.findall(r"^ {6}(\w+)[=:]", listing, re.M) == list(load(name).SETTINGS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("figure9", "no experiment is named 'figure9'; choose from figure1"),
        ("--seed=-1", "--seed must be at least 0"),
        ("--jobs=0", "--jobs must be at least 1"),
        ("--set n=80", "--set needs the name of an experiment"),
        ("figure1 --set n=80 q=4", "each setting needs its own --set: write --set q=4"),
        ("figure1 --set n", "--set takes NAME=VALUE"),
        ("figure1 --set n=8 --set n=9", "n is set twice"),
        ("figure1 --set n=8 --redraw", "--redraw computes nothing"),
        ("figure1 rates --set n=8", "rates: no setting is named 'n'; choose from sizes, trials"),
        ("figure1 --set n=8.5", "n must be a whole number of at least 2; got '8.5'"),
        ("figure1 --set n=inf", "n must be a whole number of at least 2; got 'inf'"),
        ("figure1 --set noise=0,1", "noise must be a number from 0 to 1; got '0,1'"),
        ("figure1 --set noise=nan", "noise must be a number from 0 to 1; got 'nan'"),
        ("toy --set n=41", "n must be an even whole number from 40 to 2,000"),
        ("rates --set sizes=16,16", "2 or more different whole numbers from 4 to 5,000"),
    ],
)
def test_bad_arguments_are_named(capsys, arguments, message):
    with pytest.raises(SystemExit, match="2"):
        command.main(arguments.split())
    assert message in capsys.readouterr().err
