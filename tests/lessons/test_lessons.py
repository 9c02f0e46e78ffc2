"""Each lesson runs, and each of its checks tells right from wrong."""

import re
import tomllib
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pytest

from graphmetric.lessons import SOURCES, read_lesson

WRONG = tomllib.loads(Path(__file__).with_name("wrong_answers.toml").read_text("utf-8"))
EXERCISE = re.compile(r"### (\d\.\d) ")


@pytest.fixture(autouse=True)
def _as_in_a_notebook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plt, "show", lambda: plt.gcf().canvas.draw())
    plt.switch_backend("agg")
    with matplotlib.rc_context():
        yield
    plt.close("all")


def parts(source):
    """The code of the lesson's text, and each exercise's cells of code by their tags."""
    text, exercises = [], {}
    for cell in read_lesson(source).cells:
        if cell.cell_type == "markdown":
            if heading := EXERCISE.match(cell.source):
                exercise = exercises[heading[1]] = {}
        elif exercises:
            (tag,) = cell.metadata.tags
            exercise[tag] = cell.source
        else:
            text.append(cell.source)
    return text, exercises


def mark(attempt, check, namespace, failure=AssertionError):
    """Why the check fails, or None. No attempt sees another, so each exercise must stand alone."""
    namespace = dict(namespace)
    exec(attempt, namespace)
    try:
        exec(check, namespace)
    except failure as error:
        return str(error)
    return None


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.stem)
def test_a_lesson_runs_and_its_checks_pass_only_right_answers(source, capsys):
    text, exercises = parts(source)
    namespace = {"__name__": "__main__"}
    for code in text:
        exec(code, namespace)
    assert plt.get_fignums(), "the lesson has no picture"
    assert exercises, "the lesson has no exercise"

    for number, cells in exercises.items():
        assert list(cells) == ["exercise", "answer", "check"]
        assert "is not defined" in mark("", cells["check"], namespace, NameError)
        for wrong in [cells["exercise"], *WRONG[number]]:
            assert mark(wrong, cells["check"], namespace), f"{number} passes, or is mute:\n{wrong}"
        assert "Correct" not in capsys.readouterr().out
        # A right model must pass with a less accurate solver too, as cvxpy may choose one.
        for right in {cells["answer"], cells["answer"].replace("CLARABEL", "SCS")}:
            assert mark(right, cells["check"], namespace) is None
            assert capsys.readouterr().out.startswith("Correct.")


def test_the_site_has_a_page_for_each_lesson():
    pages = (Path(__file__).parents[2] / "docs" / "lessons").glob("[0-9]*.md")
    assert sorted(page.name for page in pages) == [source.name for source in SOURCES]
