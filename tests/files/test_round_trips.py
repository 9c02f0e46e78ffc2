"""What we write, we read back exactly; and no text makes a reader crash."""

import csv
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from graphmetric import InputError
from graphmetric.files.matrices import read_matrix, write_matrix
from graphmetric.files.nodes import read_nodes
from graphmetric.files.pairs_and_triplets import read_pairs
from graphmetric.files.writing import write_table

pytestmark = pytest.mark.usefixtures("save")
in_one_folder = settings(max_examples=40, suppress_health_check=list(HealthCheck))

finite = st.floats(allow_nan=False, allow_infinity=False)
names = st.text('aZë07#=+-@,;|" .', min_size=1, max_size=5).filter(
    lambda name: name == name.strip() and "# " not in name
)


@in_one_folder
@given(
    st.integers(1, 4).flatmap(lambda q: arrays(float, (q, q), elements=st.floats())),
    st.sampled_from([".csv", ".tsv", ".json", ".npy", ".npz"]),
)
def test_a_matrix_comes_back_to_the_last_bit(matrix, ending):
    write_matrix(matrix, "m" + ending)
    np.testing.assert_array_equal(read_matrix("m" + ending), matrix)


@in_one_folder
@given(st.dictionaries(names, st.tuples(finite, finite), min_size=2), st.sampled_from(",\t"))
def test_ids_and_features_come_back_as_written(rows, separator):
    with open("n.csv", "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerows([("id", "x", "y"), *((name, *row) for name, row in rows.items())])
    nodes = read_nodes("n.csv")
    assert dict(zip(nodes.ids.labels, map(tuple, nodes.cells.to_numpy()), strict=True)) == rows


@in_one_folder
@given(st.lists(names, min_size=2, unique=True), st.sampled_from(["p.csv", "p.tsv"]))
def test_written_pairs_are_read_back(ids, path):
    write_table(pd.DataFrame({"source": ids[:-1], "target": ids[1:]}), path)
    assert read_pairs(path, ids).tolist() == [[k, k + 1] for k in range(len(ids) - 1)]


@settings(in_one_folder, max_examples=100)
@given(
    st.lists(st.sampled_from([*'ab01,,;\t \n\n\n"#.', "id", "1,5", "source,target"])).map("".join)
)
def test_any_text_gives_a_result_or_an_input_error(read, save, text):
    for attempt in (
        lambda: read(nodes=text),
        lambda: read(edges=text),
        lambda: read_matrix(save("m.csv", text)),
    ):
        with suppress(InputError):
            attempt()


def test_no_cell_can_run_as_a_formula(capsys):
    ids = ["=1+1", "+A1", "-A1", "@SUM(1)", "'=x", "-7", "007", "NA"]
    write_table(pd.DataFrame({"=id": ids, "score": -0.5}))
    lines = capsys.readouterr().out.splitlines()
    guarded = ["'=1+1", "'+A1", "'-A1", "'@SUM(1)", "''=x", "-7", "007", "NA"]
    assert lines == ["'=id,score", *(f"{cell},-0.5" for cell in guarded)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.txt", "# M\n1 0.5\n0.5 2\n"),
        ("m.csv", "1;0,5\n0,5;2\n"),
        ("m.csv", "x,y\n1,0.5\n0.5,2\n"),
        ("m.csv", "y,x\n2,0.5\n0.5,1\n"),
        ("m.csv", ",y,x\ny,2,0.5\nx,0.5,1\n"),
        ("m.csv", ",0,1\n0,1,0.5\n1,0.5,2\n"),
        ("m.json", '{"lower": 0, "metric": [[1, 0.5], [0.5, 2]]}'),
    ],
)
def test_a_matrix_as_programs_save_it(save, name, text):
    assert read_matrix(save(name, text), names=["x", "y"]).tolist() == [[1, 0.5], [0.5, 2]]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.csv", "1,2\n3\n", "line 2, column 2: the cell is empty"),
        ("m.csv", "1\n3,4\n5,6\n", "line 1: '1' does not fill"),
        ("m.csv", "1,x\n3,4\n", "line 1, column 2: 'x' is not a number"),
        ("m.csv", "y,x\n0.5,1\n2,0.5\n", "the rows' order is unclear"),
        ("m.json", "[[1, 2], [3]]", "row 2 must hold 2 numbers"),
        ("m.json", '[[1, "2"], [3, 4]]', "row 1 must hold 2 numbers"),
        ("m.json", '{"L": [[1]]}', 'one under "metric"'),
    ],
)
def test_a_faulty_matrix_is_refused(save, name, text, message):
    with pytest.raises(InputError, match=message):
        read_matrix(save(name, text), names=["x", "y"])
