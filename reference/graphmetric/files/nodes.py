"""Node tables: an id and some features in each row."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from graphmetric.arrays import Floats
from graphmetric.data.floats import dense
from graphmetric.data.id_columns import ID_NAME, MIN_COUNTED_ROWS, is_count, is_id_column
from graphmetric.data.ids import NodeIds
from graphmetric.data.table import NodeTable, column_places, default_names
from graphmetric.errors import InputError
from graphmetric.files import binary
from graphmetric.files.edges import first_edges
from graphmetric.files.ids import TypedIds
from graphmetric.files.node_layout import find_id_column, find_id_column_beside, has_node_header
from graphmetric.files.numbers import holds_numbers, is_number, is_word, to_numbers
from graphmetric.files.opening import FilePath, ending
from graphmetric.files.options import DEFAULTS, ReadOptions
from graphmetric.files.tables import Cells, Table, read_table
from graphmetric.text import as_label, composed, listed, loosely, note, shown

NO_IDS = "none"
PADDED = re.compile(r"0\d+$")
NO_CLASS = re.compile(r"\?|<?#?n/?a>?|nan|null", re.I)
"""Fewer than the marks for a missing number, since "-" and "none" are common classes."""
SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average):?", re.I)


def read_nodes(
    path: FilePath,
    options: ReadOptions = DEFAULTS,
    *,
    columns: Sequence[str] | None = None,
    numeric: bool = False,
    edges: FilePath | None = None,
) -> NodeTable:
    """The nodes' ids and features. A column holds floats or text, and an empty cell is NaN.

    Args:
        path: A table, or a .npy, .npz or GraphML file.
        options: What the file does not say for itself.
        columns: The features to take, by name and in this order. The default is all.
        numeric: Whether to refuse text and empty cells.
        edges: The file of edges, which may tell in which column the ids are.
    """
    if ending(path) in binary.ENDINGS:
        nodes = _array_nodes(path, options, columns)
    else:
        table, id_column = _layout(path, options, edges, columns or ())
        nodes = _table_nodes(table, id_column, options, columns, numeric)
    return _numbered(nodes, options)


def read_labelled_nodes(
    path: FilePath, column: str, options: ReadOptions = DEFAULTS, *, pairs: FilePath | None = None
) -> tuple[NodeTable, list[str]]:
    """The nodes with features that are all numbers, and each one's class from this column.

    In an .npz, `column` may name an array. A file of `pairs` may tell where the ids are.
    """
    without = replace(options, ignore_columns=(*options.ignore_columns, column))
    if ending(path) in binary.ENDINGS:
        labels, is_column = _array_labels(path, column)
        nodes, place = _array_nodes(path, without if is_column else options, None), 0
        if len(labels) != len(nodes):
            raise InputError(f"{path}: {len(nodes)} nodes need as many classes; got {len(labels)}")
        table = Table(path, labels, np.arange(1, len(labels) + 1), "row", [column])
        as_typed = column in options.categories
    else:
        table, id_column = _layout(path, options, pairs, (), column)
        if (place := table.column(column)) == id_column:
            raise InputError(f"{path}: {table.label(place)} is read as the ids; see --id-column")
        nodes = _table_nodes(table, id_column, without, None, numeric=True)
        as_typed = place in map(table.column, options.categories)
    return _numbered(nodes, options), _classes(table, place, as_typed)


def read_degrees(path: FilePath, ids: Sequence[Hashable], options: ReadOptions) -> Floats:
    """The degree of each of these nodes, from a table of ids and degrees."""
    plain = replace(options, id_column=None, ignore_columns=(), categories=())
    table = read_nodes(path, plain)
    names = table.column_names
    chosen = [name for name in names if name.lower() == "degree" or len(names) == 1]
    degrees = np.ravel(table.select(chosen).cells) if len(chosen) == 1 else None
    if degrees is None or degrees.dtype.kind not in "iuf":
        raise InputError(f"{path} must have a column of ids, and one of numbers named 'degree'")
    rows, found = TypedIds(ids).find(table.ids.labels), np.full(len(ids), np.nan)
    found[rows[rows >= 0]] = degrees[rows >= 0]
    if len(missing := np.flatnonzero(np.isnan(found))):
        raise InputError(f"{path} gives no degree for {ids[missing[0]]!r}")
    return found


def _layout(
    path: FilePath,
    options: ReadOptions,
    edges: FilePath | None,
    features: Sequence[str],
    classes: str | None = None,
) -> tuple[Table, int | None]:
    """The table with any header taken off, and its column of ids."""
    table = read_table(path, options.encoding, "node", hashtags=True)
    linked = first_edges(edges, options.encoding, len(table))
    chosen, header = str(options.id_column or "1"), options.nodes_header
    if header is None and classes is not None and not classes.isdecimal():
        header = True
    if len(table) and table.names is None:
        if header is None and (chosen == NO_IDS or chosen.isdecimal()):
            column = None if chosen == NO_IDS else table.column(chosen)
            header = has_node_header(table, column, linked)
        table = table if header is False else table.with_header()
    if table.cells.size == 0:
        raise InputError(f"{path} holds no nodes")
    # With no header, a line of another width may be a header or a row that does not fit.
    table.skip_titles(lambda row: table.names is None and len(row) > 1)
    if options.id_column is None and classes is not None and not len(linked):
        return table, find_id_column_beside(table, table.column(classes))
    if options.id_column is None:
        return table, find_id_column(table, linked, features)
    return table, None if chosen == NO_IDS else table.column(chosen)


def _table_nodes(
    table: Table,
    id_column: int | None,
    options: ReadOptions,
    columns: Sequence[str] | None,
    numeric: bool,
) -> NodeTable:
    ids = range(len(table)) if id_column is None else _ids(table, id_column)
    features = _feature_columns(table, id_column, options, columns)
    frame = pd.DataFrame(_values(table, features, options, numeric))
    return NodeTable(frame, NodeIds(ids, "rows"), tuple(features) if table.names else None)


def _numbered(nodes: NodeTable, options: ReadOptions) -> NodeTable:
    if nodes.ids.are_absent and options.first_row == 1:
        return replace(nodes, ids=NodeIds(pd.RangeIndex(1, len(nodes) + 1), "rows"))
    return nodes


def _classes(table: Table, column: int, as_typed: bool) -> list[str]:
    """The cells as text. A slip would make a class of its own, so what may be one is refused."""
    cells = np.array([composed(cell) for cell in table.cells[:, column]], dtype=object)
    table.refuse(cells == "", [column], "the node has no class")
    remedy = "or name the column with --category too, to take each class as typed"
    spellings: dict[str, str] = {}
    for cell in () if as_typed else dict.fromkeys(cells):
        other = spellings.setdefault(loosely(cell), cell)
        if other != cell or NO_CLASS.fullmatch(cell):
            doubt = "mark a missing class" if other == cell else f"be the class {shown(other)}"
            place = table.where(int(np.argmax(cells == cell)), column)
            raise InputError(f"{place}: {shown(cell)} may {doubt}; correct it, {remedy}")
    return cells.tolist()


def _ids(table: Table, column: int) -> pd.Index:
    ids = pd.Index(table.cells[:, column], dtype=object, name="id")
    table.refuse(ids == "", [column], "the node has no id")
    if ID_NAME.fullmatch(ids[0]) and not any(map(ID_NAME.fullmatch, ids[1:3])):
        raise InputError(
            f"{table.where(0)}: {listed(table.cells[0])} looks like the header; start any title "
            "above it with '# ', or move the row down if it is a node"
        )
    if ids.has_duplicates:
        row = int(np.argmax(ids.duplicated()))
        first = table.places[np.argmax(ids == ids[row])]
        hint = "; if there are no ids, pass --id-column none" if is_number(ids[row]) else ""
        raise InputError(
            f"{table.where(row)}: node id {shown(ids[row])} is repeated "
            f"from {table.unit} {first}{hint}"
        )
    bare = table.width > 2 and np.count_nonzero(table.cells[-1]) == 1
    if table.unit in ("line", "row") and (bare or SUMMARY.fullmatch(ids[-1])):
        raise InputError(
            f"{table.where(len(ids) - 1)}: {shown(ids[-1])} looks like a footnote or a total; "
            "delete the row, or move it up if it is a node"
        )
    return ids


def _feature_columns(
    table: Table, id_column: int | None, options: ReadOptions, wanted: Sequence[str] | None
) -> dict[str, int]:
    """The place of each feature, by its name."""
    ignored = {id_column, *map(table.column, options.ignore_columns)}
    kept = [column for column in range(table.width) if column not in ignored]
    if not kept:
        raise InputError(f"{table.path} has no feature beside the ids {listed(table.cells[:, 0])}")
    if wanted is None and len(kept) > 1:
        copied = None if options.id_column else id_column
        kept = [column for column in kept if _is_feature(table, column, copied)] or kept
    names = [table.names[column] for column in kept] if table.names else default_names(len(kept))
    if wanted is None and "" in names:
        raise InputError(f"{table.path}: {table.label(kept[names.index('')])} has no name")
    places = column_places(names, wanted or names, str(table.path))
    return {names[place]: kept[place] for place in places}


def _is_feature(table: Table, column: int, id_column: int | None) -> bool:
    """Whether a column is more than ids or row numbers. `id_column` is the one that we chose."""
    cells, label = table.cells[:, column], f"{table.path}, {table.label(column)}"
    if table.names and is_id_column(table.names[column], cells):
        note("%s: left out as ids or row numbers; to keep it, rename it", label)
        return False
    if len(table) < MIN_COUNTED_ROWS or id_column is None:
        return True
    if (cells == table.cells[:, id_column]).all():
        note("%s: left out as a copy of the ids; to keep it, pass --id-column", label)
        return False
    if is_count(cells):
        remedy = f"pass --ignore-column {column + 1}, or to keep it --id-column {id_column + 1}"
        if (column, id_column) == (0, 1):  # where programs put their row numbers
            raise InputError(f"{label} could number the rows or be a feature; {remedy}")
        note("%s: numbers the rows; if it is no feature, %s", label, remedy)
    return True


def _values(
    table: Table, features: dict[str, int], options: ReadOptions, numeric: bool
) -> dict[str, Any]:
    """Each feature's cells, as floats or as text."""
    named = {features[c] if c in features else table.column(c) for c in options.categories}
    if table.separator is None:  # these formats store 007 only as a string
        named |= {c for c in features.values() if any(map(PADDED.match, table.cells[:, c]))}
    text = [c for c in features.values() if c in named or not holds_numbers(table.cells[:, c])]
    if numeric and text:
        cells = table.cells[:, text[0]]
        fault = "{} is text, not a number; pass --ignore-column, or use `graphmetric fit`"
        table.refuse(cells == next(filter(is_word, cells), cells[0]), text[:1], fault)
    columns = [column for column in features.values() if column not in text]
    advice = "" if numeric else "; if the column holds categories, say so with --category"
    numbers = to_numbers(table, columns, options.decimal, advice)
    if (faulty := ~np.isfinite(numbers) if numeric else np.isinf(numbers)).any():
        table.refuse(faulty & (table.cells[:, columns] == ""), columns, "the cell is empty")
        table.refuse(faulty, columns, "{} is not a finite number")
    values: dict[int, Any] = dict(zip(columns, numbers.T, strict=True))
    values |= {c: [composed(cell) or np.nan for cell in table.cells[:, c]] for c in text}
    return {name: values[column] for name, column in features.items()}


def _array_labels(path: FilePath, name: str) -> tuple[Cells, bool]:
    """An array of an .npz, or else a column of the features, as a column of text; and which."""
    if is_column := name not in binary.array_names(path):
        nodes = binary.read_features(path)
        chosen = nodes.column_names[_header(path, nodes.column_names).column(name)]
        labels = dense(nodes.select([chosen]).cells)
    else:
        labels = binary.read_array(path, (name,))
    return np.array(list(map(as_label, labels.flat)), dtype=object)[:, None], is_column


def _header(path: FilePath, names: Sequence[str]) -> Table:
    """A table with no rows, which finds a column by its name or number."""
    return Table(path, np.empty((0, len(names))), np.arange(0), names=names)


def _array_nodes(path: FilePath, options: ReadOptions, wanted: Sequence[str] | None) -> NodeTable:
    """The wanted columns of an array's features. With no choice made, nothing is copied."""
    if options.id_column not in (None, NO_IDS):
        raise InputError(f"--id-column does not apply to the array in {path}")
    nodes = binary.read_features(path)
    names = nodes.column_names
    ignored = {names[_header(path, names).column(name)] for name in options.ignore_columns}
    nodes = nodes.select(wanted or [name for name in names if name not in ignored], str(path))
    if categories := [name for name in options.categories if name in nodes.column_names]:
        frame = pd.DataFrame(dense(nodes.cells), columns=nodes.column_names)
        frame[categories] = frame[categories].map(as_label, na_action="ignore")
        return replace(nodes, cells=frame)
    return nodes
