import gzip

import numpy as np
import pytest

from graphmetric import InputError, TooLargeError
from graphmetric.files import opening, tables
from graphmetric.files.nodes import read_nodes
from graphmetric.files.options import ReadOptions

CLEAN = "id,x,y\na,1.5,2\nb,-3,4.25\nc,0,1000\nd,7,8\n"
ROWS = CLEAN.split("\n", 1)[1]
FEATURES = [[1.5, 2], [-3, 4.25], [0, 1000], [7, 8]]
LONG = "id,x,y\n" + "".join(f"n{k},{k},1\n" for k in range(150))

SAME = {
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "spaces around cells": CLEAN.replace(",", " , "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("4.25", '"4,25"'),
    "grouped thousands": CLEAN.replace("1000", '"1,000.0"'),
    "all quoted": "".join('"' + '","'.join(row.split(",")) + '"\n' for row in CLEAN.split()),
    "empty rows": "\n" + CLEAN.replace("\nb", "\n\n,,\n  \nb") + ",,\n\n",
    "empty columns": "".join(f",{row},,\n" for row in CLEAN.split()),
    "title": "Runners of 2024\n\n" + CLEAN,
    "padded title": "Runners,,\n,,\n" + CLEAN,
    "title with as many words as columns": "My node table\n" + CLEAN.replace(",", "\t"),
    "export details": "Exported,2024\n" + CLEAN,
    "excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": '# a "quote, or, two, more\n' + CLEAN.replace("\nc", "\n#aside\nc"),
    "no header": ROWS,
    "numbered columns": "id,0,1\n" + ROWS,
    "numbers for names": "runner,0,1\n" + ROWS.replace(",2", ",2.0").replace(",8", ",8."),
    "years": "town,2019,2020\n" + ROWS,
    "unnamed ids": ",x,y\n" + ROWS,
    "another name for ids": "runner,x,y\n" + ROWS,
    "wrapped name": 'id,"x\n(km)",y\n' + ROWS,
    "ids last": "x,y,ID\n1.5,2,a\n-3,4.25,b\n0,1000,c\n7,8,d\n",
    "pandas' row numbers": ",node,x,y\n"
    + "".join(f"{k},{r}\n" for k, r in enumerate(ROWS.split())),
    "typeset minus": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_a_table_as_people_save_it_gives_the_clean_result(read, text):
    graph = read(text)
    assert graph.ids == ("a", "b", "c", "d")
    assert graph.features.tolist() == FEATURES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("-3", "NaN"), "n.csv, line 3, column 'x': 'NaN' is not a finite number"),
        (CLEAN.replace("-3", "1e999"), "line 3, column 'x': '1e999' is not a finite"),
        ("Title\n\n" + CLEAN.replace("4.25", ""), "line 5, column 'y': the cell is empty"),
        (CLEAN.replace("-3", "3 kg"), "line 3, column 'x': '3 kg' is not a number"),
        (CLEAN.replace("-3", "1_0"), "'1_0' is not a number"),
        ("id,x,club\na,1,north\nb,2,south\nc,3,east\n", "column 'club': 'north' is text"),
        (CLEAN + "b,1,1\n", "line 6: node id 'b' is repeated from line 3"),
        (CLEAN + ",1,1\n", "line 6, column 'id': the node has no id"),
        (CLEAN + "Total,5.5,1014.25\n", "line 6: 'Total' looks like a footnote or a total"),
        (CLEAN + "Source: a survey\n", "line 6: 1 cell, but the table has 3 columns"),
        (CLEAN + "Source: a survey,,\n", "line 6: 'Source: a survey' looks like a footnote"),
        (CLEAN.replace("4.25", "4,25"), "line 3: 4 cells, but the table has 3 columns"),
        (LONG + "z,1,2,3\n", "line 152: 4 cells, but the table has 3 columns"),
        (LONG + '"z,1,2\n', "line 152: a quotation mark is never closed"),
        ("id,x\na,1,5\nb,2,5\nc,3,5\n", "line 1: 'id', 'x' does not fill the 3 columns"),
        ("id x y\na 1 2\nb 3\nc 5 6\n", "line 3: 2 cells, but the table has 3 columns"),
        (CLEAN.replace("x,y", "x,x"), "column name 'x' is repeated"),
        (
            "id;x\na;1,234\nb;2\nc;3\n",
            "line 2, column 'x': '1,234' has a mark that could be decimal",
        ),
        ("id;x\na;1.234\nb;2\nc;3\n", "'1.234' has a mark that could be decimal"),
        ("id;x\na;1,5\nb;2.345\nc;3\n", "'2.345' has a mark that could be decimal"),
        ("id;x\na;1,5\nb;2.5\nc;3\n", "'1,5' has a decimal comma, but '2.5' has a point"),
        ("town,0,1\na,1,2\nb,3,4\nc,0,1\n", "could be a header or data; pass --nodes-header"),
        ("runner,0\na,1\nb,2\nc,3\n", "line 1: 'runner', '0' could be a header or data"),
        (ROWS.replace("1.5", "1.5x"), "line 1: 'a', '1.5x', '2' could be a header or data"),
        ("0,1,2\n1,5,5\n2,6,6\n", "could be a header or data"),
        ("My table\n\nid 2019\na 1\nb 2\n", "line 3: 'id', '2019' looks like the header"),
        ("runner,2019\na,1\nb,2\nc,3\n", "could be a header or data"),
        ("id,x\na,1\n", "at least two nodes; got 1"),
        ("id\na\nb\n", "no feature beside the ids"),
        ("id,x\n", "n.csv holds no nodes"),
        ("", "n.csv holds no nodes"),
        ("id,x\nZoë,1\n".encode("cp1252"), "n.csv is not utf-8 text.*--encoding cp1252"),
        (CLEAN.encode("utf-16-le"), "NUL bytes"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_faulty_or_ambiguous_table_is_refused_with_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CLEAN.replace("x", "é").encode("cp1252"), {"encoding": "cp1252"}),
        ("town,3,4\n" + ROWS, {"nodes_header": True}),
        ("id;x;y\na;1,5;2\nb;-3;4,25\nc;0;1.000\nd;7;8\n", {"decimal": ","}),
        (CLEAN.replace("1000", '"1,000"'), {"decimal": "."}),
        (CLEAN.replace("\n", ",note\n"), {"ignore_columns": ["note"]}),
        ("x,y,who\n1.5,2,a\n-3,4.25,b\n0,1000,c\n7,8,d\n", {"id_column": "who"}),
        ("1.5,2,a\n-3,4.25,b\n0,1000,c\n7,8,d\n", {"id_column": "3"}),
    ],
)
def test_an_option_settles_what_the_file_does_not_say(read, text, options):
    assert read(text, **options).features.tolist() == FEATURES


def test_a_first_row_that_the_edges_name_is_data(read):
    assert read("a,0,1\nb,1,1\nc,1,0\n").ids == ("a", "b", "c")


def test_tables_from_savetxt_need_no_ids(read, save):
    np.savetxt("x.txt", FEATURES)
    np.savetxt("pairs.txt", [[0, 3]])
    with open("x.txt") as nodes, open("pairs.txt") as edges:
        graph = read(nodes.read(), edges.read(), id_column="none")
    assert (graph.features.tolist(), graph.edges.tolist()) == (FEATURES, [[0, 3]])


def test_a_skipped_title_is_reported(read, caplog):
    read("Runners\n" + CLEAN)
    assert caplog.messages == ["n.csv, line 1: skipped the title 'Runners'"]


def test_categories_and_empty_cells_are_left_in(save):
    text = "id,x,club,zip,paid\na,1,NA,007,TRUE\nb,,,7,false\nc,n/a,Zoe\u0308,8,\nd,2,zoë,9,true\n"
    frame = read_nodes(save("n.csv", text), ReadOptions(categories=["zip"])).cells
    np.testing.assert_array_equal(frame["x"], [1, np.nan, np.nan, 2])
    np.testing.assert_array_equal(frame["paid"], [1, 0, np.nan, 1])
    assert frame["club"].fillna("empty").tolist() == ["NA", "empty", "Zoë", "zoë"]
    assert frame["zip"].tolist() == ["007", "7", "8", "9"]


@pytest.mark.parametrize("cells", [("1", "2", "three"), ("12%", "5%", "7%"), ("$5", "$6", "$7")])
def test_damaged_numbers_never_become_categories(save, cells):
    text = "id,x\n" + "".join(f"n{k},{cell}\n" for k, cell in enumerate(cells))
    with pytest.raises(InputError, match=r"is not a number.*--category"):
        read_nodes(save("n.csv", text))


def test_columns_are_matched_by_name(save):
    path = save("n.csv", "id,y,junk,x\na,2,1 kg,1\n")
    assert read_nodes(path, columns=["x", "y"]).cells.to_numpy().tolist() == [[1, 2]]
    with pytest.raises(InputError, match=r"no column 'z' in n\.csv, only 'y', 'junk', 'x'"):
        read_nodes(path, columns=["x", "z"])


def test_compressed_text_is_read(save):
    nodes = read_nodes(save("n.csv.gz", gzip.compress(CLEAN.encode())))
    assert nodes.cells.values.tolist() == FEATURES


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("n.xlsx", "as a workbook"),
        ("n.parquet", "as Parquet"),
        ("n.xls", "save it as CSV"),
        ("n.npy.gz", "unpack it first"),
        ("n.pkl", "can run code"),
        ("n.gz", "Not a gzipped"),
    ],
)
def test_another_format_is_named(save, name, message):
    with pytest.raises(InputError, match=message):
        read_nodes(save(name, CLEAN))


@pytest.mark.parametrize(
    ("module", "limit"), [(opening, "MAX_TEXT_CHARACTERS"), (tables, "MAX_CELLS")]
)
def test_text_past_a_limit_is_refused(read, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 10)
    with pytest.raises(TooLargeError, match="past the limit of 10"):
        read()
