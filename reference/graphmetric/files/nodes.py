"""Node tables: an id and some features in each row."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from graphmetric.errors import InputError
from graphmetric.files import binary, graphml
from graphmetric.files.headers import ID_NAME, has_node_header
from graphmetric.files.ids import composed, loosely
from graphmetric.files.layout import WHITESPACE
from graphmetric.files.numbers import holds_numbers, is_number, is_word, to_numbers
from graphmetric.files.opening import FilePath, ending
from graphmetric.files.options import DEFAULTS, ReadOptions
from graphmetric.files.tables import Cells, Table, listed, note, read_table, shown

NO_IDS = "none"
SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average):?", re.I)


def read_nodes(
    path: FilePath,
    options: ReadOptions = DEFAULTS,
    *,
    columns: Sequence[str] | None = None,
    numeric: bool = False,
) -> pd.DataFrame:
    """The nodes' features, indexed by their ids.

    A column of numbers holds floats, any other holds text, and an empty cell is NaN.

    Args:
        path: A text table, or a .npy, .npz or GraphML file.
        options: What the file does not say for itself.
        columns: The features to take, by name and in this order. The default is all.
        numeric: Whether to refuse text and empty cells.
    """
    if ending(path) in binary.ENDINGS:
        return _chosen(binary.read_features(path), path, options, columns)
    if ending(path) in graphml.ENDINGS:
        table = graphml.node_table(path)
    else:
        table = _text_table(path, options)
    id_column = _id_column(table, options)
    index = pd.RangeIndex(len(table)) if id_column is None else _ids(table, id_column)
    features = _feature_columns(table, id_column, options)
    if columns is not None:
        _require(columns, list(features), path)
        features = {name: features[name] for name in columns}
    return pd.DataFrame(_values(table, features, options, numeric), index=index)


def _text_table(path: FilePath, options: ReadOptions) -> Table:
    table = read_table(path, options.encoding, hashtags=True)
    if table.width > 1:
        lone = np.flatnonzero((table.cells[:, 1:] == "").all(axis=1))
        comments = [row for row in lone if table.cells[row, 0][0] in "#%"]
        table = table.rows(np.delete(np.arange(len(table)), comments)) if comments else table
    if len(table) and _has_header(table, options):
        table = table.with_header()
    if len(table) == 0:
        raise InputError(f"{path} holds no nodes")
    # With no header, a line of another width may be a header or a row that does not fit.
    table.pass_titles(lambda row: table.names is None and len(row) > 1)
    if table.separator == WHITESPACE and len(short := np.flatnonzero(table.cells[:, -1] == "")):
        # With no separator to mark a gap, the cells after it would slide into other columns.
        longest = int(np.argmax(table.cells[:, -1] != ""))
        row = longest if 2 * len(short) > len(table) else short[0]
        count = np.count_nonzero(table.cells[row])
        raise InputError(f"{table.where(row)}: {count} cells, unlike the other rows")
    return table


def _has_header(table: Table, options: ReadOptions) -> bool:
    if options.nodes_header is not None:
        return options.nodes_header
    if options.id_column == NO_IDS:
        return has_node_header(table, None)
    if options.id_column is None or options.id_column.isdecimal():
        return has_node_header(table, table.column(options.id_column or "1"))
    return True


def _id_column(table: Table, options: ReadOptions) -> int | None:
    if options.id_column is not None:
        return None if options.id_column == NO_IDS else table.column(options.id_column)
    names = [name.lower() for name in table.names or ()]
    if "id" in names:
        return names.index("id")
    # pandas and R write their row numbers first, under no name.
    numbered = len(names) > 2 and not names[0] and is_number(table.cells[0, 0])
    return int(numbered and names[1] != "label" and ID_NAME.fullmatch(names[1]) is not None)


def _ids(table: Table, column: int) -> pd.Index:
    ids = pd.Index(table.cells[:, column], dtype=object, name="id")
    if (ids == "").any():
        raise InputError(f"{table.where(int(np.argmax(ids == '')), column)}: the node has no id")
    if ids.has_duplicates:
        row = int(np.argmax(ids.duplicated()))
        first = table.places[np.argmax(ids == ids[row])]
        hint = "; if there are no ids, pass --id-column none" if is_number(ids[row]) else ""
        raise InputError(
            f"{table.where(row)}: node id {shown(ids[row])} is repeated "
            f"from {table.unit} {first}{hint}"
        )
    bare = table.width > 2 and np.count_nonzero(table.cells[-1]) == 1
    if table.separator and (bare or SUMMARY.fullmatch(ids[-1])):
        raise InputError(
            f"{table.where(len(ids) - 1)}: {shown(ids[-1])} looks like a footnote or a total; "
            "delete the row, or move it up if it is a node"
        )
    return ids


def _feature_columns(table: Table, id_column: int | None, options: ReadOptions) -> dict[str, int]:
    ignored = {id_column, *map(table.column, options.ignore_columns)}
    if table.names and not table.names[0] and 0 not in ignored:
        note("%s: left out the first column, which has no name, as row numbers", table.path)
        ignored.add(0)
    kept = [column for column in range(table.width) if column not in ignored]
    if not kept:
        raise InputError(
            f"{table.path} has no feature column beside the ids {listed(table.cells[:, 0])}"
        )
    if table.names is None:
        return {f"x{place}": column for place, column in enumerate(kept)}
    names = [table.names[column] for column in kept]
    if "" in names:
        column = kept[names.index("")]
        row = int(np.argmax(table.cells[:, column] != ""))
        raise InputError(
            f"{table.where(row, column)}: {shown(table.cells[row, column])} stands under no name; "
            "the row has more cells than the header"
        )
    if len(set(names)) < len(names):
        twice = Counter(names).most_common(1)[0][0]
        raise InputError(f"{table.path} has two columns named {shown(twice)}")
    return dict(zip(names, kept, strict=True))


def _values(
    table: Table, features: dict[str, int], options: ReadOptions, numeric: bool
) -> dict[str, Any]:
    """Each feature's cells, as floats or as text."""
    named = {
        features[name] if name in features else table.column(name) for name in options.categories
    }
    text = [c for c in features.values() if c in named or not holds_numbers(table.cells[:, c])]
    if numeric and text:
        row = next((r for r, cell in enumerate(table.cells[:, text[0]]) if is_word(cell)), 0)
        raise InputError(
            f"{table.where(row, text[0])}: {shown(table.cells[row, text[0]])} is text, not a "
            "number; leave the column out with --ignore-column, or use `graphmetric fit`, which "
            "encodes categories"
        )
    columns = [column for column in features.values() if column not in text]
    advice = "" if numeric else "; if the column holds categories, say so with --category"
    numbers = to_numbers(table, columns, options.decimal, advice)
    if (bad := ~np.isfinite(numbers) if numeric else np.isinf(numbers)).any():
        row, place = np.argwhere(bad)[0]
        cell = table.cells[row, columns[place]]
        fault = f"{shown(cell)} is not a finite number" if cell else "the cell is empty"
        raise InputError(f"{table.where(row, columns[place])}: {fault}")
    values: dict[int, Any] = dict(zip(columns, numbers.T, strict=True))
    values |= {column: _categories(table, column) for column in text}
    return {name: values[column] for name, column in features.items()}


def _categories(table: Table, column: int) -> Cells:
    codes, spellings = pd.factorize(table.cells[:, column])
    names = [composed(cell) for cell in spellings]
    seen: dict[str, str] = {}
    if twin := next((name for name in names if seen.setdefault(loosely(name), name) != name), None):
        both = listed([seen[loosely(twin)], twin])
        note("%s, %s: %s count as different categories", table.path, table.label(column), both)
    return np.array([name or np.nan for name in names], dtype=object)[codes]


def _chosen(
    frame: pd.DataFrame, path: FilePath, options: ReadOptions, columns: Sequence[str] | None
) -> pd.DataFrame:
    """The wanted columns of an array's features. With no choice made, nothing is copied."""
    if options.id_column not in (None, NO_IDS):
        raise InputError(f"--id-column does not apply to the array in {path}")
    header = Table(path, np.empty((0, frame.shape[1])), np.arange(0), names=list(frame.columns))
    if ignored := [header.column(name) for name in options.ignore_columns]:
        frame = frame.drop(columns=frame.columns[ignored])
    for name in frame.columns.intersection(list(options.categories)):
        frame[name] = frame[name].map("{:.17g}".format, na_action="ignore")
    if columns is not None and list(columns) != list(frame.columns):
        _require(columns, list(frame.columns), path)
        frame = frame[list(columns)]
    return frame


def _require(wanted: Sequence[str], present: Sequence[str], path: FilePath) -> None:
    known = set(present)
    if missing := [name for name in wanted if name not in known]:
        raise InputError(
            f"{path} has no column {listed(missing)}; its features are {listed(present)}"
        )
