import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from graphmetric import battery
from graphmetric.battery import plain_files
from graphmetric.battery.task import SolverFailure

TASK = battery.Task.of(battery.case("complete-tied").problem)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("answers") / "answer"

    def read(content):
        path.write_bytes(content)
        return plain_files.read_answer(path, TASK)

    return read


@pytest.mark.parametrize(
    "name", ["complete-rounded-column", "incomplete-poisson", "matching-offset"]
)
def test_the_problem_file_holds_every_bit(name, tmp_path):
    task = battery.Task.of(battery.case(name).problem)
    plain_files.write_problem(task, tmp_path / "problem")
    lines = (tmp_path / "problem").read_text().splitlines()
    header = {key: list(map(float, rest)) for key, *rest in map(str.split, lines[:9])}
    n, q = task.features.shape
    assert header == {
        "graphmetric-problem": [1],
        "nodes": [n],
        "features": [q],
        "pairs": [len(task.pairs)],
        "margin": [task.margin],
        "l2": [task.l2],
        "diagonal": [0],
        "node_thresholds": [name.startswith("matching")],
        "kept": [1, 1, name != "complete-rounded-column"],
    }
    assert np.array_equal(np.loadtxt(lines[9 : 9 + n]), task.features)
    assert np.array_equal(np.loadtxt(lines[9 + n :]), np.c_[task.pairs, task.signs, task.weights])


@given(arrays(float, (2, 2)), st.sampled_from(["{!r}", "{:.17g}", "{:+.16E}"]))
def test_any_floats_are_read_back(read, metric, style):
    text = " ".join(map(style.format, metric.ravel().tolist()))
    assert np.array_equal(read(text.encode())["metric"], metric, equal_nan=True)


def test_the_optional_parts_of_an_answer(read):
    answer = read(
        b"\xef\xbb\xbfgraphmetric-answer 1\r\nobjective .5\r\nfactor\r\n1., -nan(ind)\r\n"
    )
    assert answer["objective"] == 0.5
    assert np.array_equal(answer["factor"], [[1, np.nan]], equal_nan=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds 0 numbers; the metric needs 4"),
        (b"1 2", "holds 2 numbers; the metric needs 4"),
        (b"factor 1 2 3", "the factor needs rows of 2"),
        (b"1 0 0 1_0", "holds '1_0' where a number belongs"),
        (b"objective", "holds 'objective' where"),
        (b"graphmetric-answer 2 1 0 0 1", "version is not 1"),
        (b"1 " * 501, "past the limit of 1,000 bytes"),
    ],
)
def test_a_bad_answer_is_explained(read, content, message, monkeypatch):
    monkeypatch.setattr(plain_files, "MAX_ANSWER_BYTES", 1000)
    with pytest.raises(SolverFailure, match=message):
        read(content)


@given(st.binary())
def test_rubbish_is_unreadable(read, content):
    with pytest.raises(SolverFailure, match="the answer file"):
        read(content + b"?")
