import os
from pathlib import Path

import nbformat
import pytest

from graphmetric.lessons import SOURCES, read_lesson

NAMES = [f"{source.stem}.ipynb" for source in SOURCES]


def cells(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    return notebook.cells


def test_students_get_no_answers_and_the_teacher_gets_them_all(run):
    assert run("lessons term/course")[0] == 0
    assert sorted(os.listdir("term/course")) == NAMES
    assert run("lessons term/course --answers")[0] == 0
    for source, name in zip(SOURCES, NAMES, strict=True):
        student, teacher = cells(f"term/course/{name}"), cells(f"term/course/answers/{name}")
        for cell in read_lesson(source).cells:
            for copy, left_out in (student, "answer"), (teacher, "exercise"):
                found = any(cell.source in other.source for other in copy)
                assert found == (left_out not in cell.metadata.tags)
        for cell in student:
            assert ("raises-exception" in cell.metadata.tags) == ("check" in cell.metadata.tags)
        assert not any("raises-exception" in cell.metadata.tags for cell in teacher)


def test_a_students_work_is_kept_and_missing_lessons_are_added(run):
    Path(NAMES[0]).write_text("my work")
    status, out, _ = run("lessons .")
    assert status == 0
    assert Path(NAMES[0]).read_text() == "my work"
    assert f"Kept {NAMES[0]}, which exists" in out
    assert out.count("Wrote") == len(NAMES) - 1


def test_a_failed_write_leaves_no_half_notebook(run, monkeypatch):
    def fail(notebook, path):
        Path(path).write_text("{")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(nbformat, "write", fail)
    status, _, err = run("lessons course")
    assert (status, os.listdir("course")) == (2, [])
    assert "No space left on device" in err


@pytest.mark.parametrize("folder", ["nodes.csv", "nodes.csv/course"])
def test_a_file_in_the_folders_place_is_named(run, folder):
    status, out, err = run(f"lessons {folder}")
    assert (status, out) == (2, "")
    assert f"cannot make the folder {folder}" in err
