"""Node tables: an id and some features in each row."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from operator import eq
from typing import Any

import numpy as np
import pandas as pd

from graphmetric.arrays import Floats
from graphmetric.data.floats import dense
from graphmetric.data.ids import (
    ID_NAME,
    MIN_COUNTED_ROWS,
    NodeIds,
    is_count,
    is_id_column,
    require_distinct,
)
from graphmetric.data.table import NodeTable, column_places, default_names
from graphmetric.errors import InputError
from graphmetric.files import binary, graphml
from graphmetric.files.headers import has_node_header, unclear
from graphmetric.files.id_column import find_id_column, first_edges
from graphmetric.files.ids import TypedIds
from graphmetric.files.numbers import holds_numbers, is_number, is_word, to_numbers
from graphmetric.files.opening import FilePath, ending
from graphmetric.files.options import DEFAULTS, ReadOptions
from graphmetric.files.tables import Cells, Table, read_table
from graphmetric.text import as_label, composed, counted, listed, loosely, note, shown

NO_IDS = "none"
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
        table = _table(path, options, edges)
        if options.id_column is None:
            id_column = find_id_column(table, edges, options.encoding, columns or ())
        else:
            id_column = None if options.id_column == NO_IDS else table.column(options.id_column)
        ids = range(len(table)) if id_column is None else _ids(table, id_column)
        features = _feature_columns(table, id_column, options, columns)
        frame = pd.DataFrame(_values(table, features, options, numeric))
        nodes = NodeTable(frame, NodeIds(ids, "rows"), tuple(features) if table.names else None)
    if nodes.ids.are_absent and options.first_row == 1:
        return replace(nodes, ids=NodeIds(pd.RangeIndex(1, len(nodes) + 1), "rows"))
    return nodes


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


def _table(path: FilePath, options: ReadOptions, edges: FilePath | None) -> Table:
    if ending(path) in graphml.ENDINGS:
        return graphml.node_table(path)
    table = read_table(path, options.encoding, hashtags=True)
    if table.width > 1:
        lone = np.flatnonzero((table.cells[:, 1:] == "").all(axis=1))
        comments = [row for row in lone if table.cells[row, 0].startswith(("#", "%"))]
        table = table.rows(np.delete(np.arange(len(table)), comments)) if comments else table
    lengths = table.lengths
    if len(table) and table.names is None and _has_header(table, options, edges):
        table = table.with_header()
    if len(table) == 0:
        raise InputError(f"{path} holds no nodes")
    # With no header, a line of another width may be a header or a row that does not fit.
    table.pass_titles(lambda row: table.names is None and len(row) > 1)
    if lengths is not None and table.lengths is not None:
        # Nothing says which cell of a short row is missing, so the others may have slid along.
        width = lengths[0] if table.names else np.bincount(lengths).argmax()
        odd = (table.lengths < width) | (table.cells[:, width:] != "").any(axis=1)
        if odd.any():
            row = int(np.argmax(odd))
            raise InputError(
                f"{table.where(row)}: {counted(table.lengths[row], 'cell')}, but the table has "
                f"{width} columns; give each row that many, or start a remark with '# '"
            )
    return table


def _has_header(table: Table, options: ReadOptions, edges: FilePath | None) -> bool:
    if options.nodes_header is not None:
        return options.nodes_header
    if options.id_column not in (None, NO_IDS) and not str(options.id_column).isdecimal():
        return True
    column = None if options.id_column == NO_IDS else table.column(options.id_column or "1")
    if (verdict := has_node_header(table, column)) is not None:
        return verdict
    first, linked = table.cells[0], first_edges(edges, options.encoding, len(table))
    if column is not None and first[column] in linked and not any(map(is_word, first[1:])):
        return False
    raise unclear(table, "nodes")


def _ids(table: Table, column: int) -> pd.Index:
    ids = pd.Index(table.cells[:, column], dtype=object, name="id")
    if (ids == "").any():
        raise InputError(f"{table.where(int(np.argmax(ids == '')), column)}: the node has no id")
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
    if table.lengths is not None and (bare or SUMMARY.fullmatch(ids[-1])):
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
    if table.names and not table.names[0] and 0 not in ignored:
        note("%s: left out the first column, which has no name, as row numbers", table.path)
        ignored.add(0)
    kept = [column for column in range(table.width) if column not in ignored]
    if not kept:
        raise InputError(f"{table.path} has no feature beside the ids {listed(table.cells[:, 0])}")
    names = [table.names[column] for column in kept] if table.names else default_names(len(kept))
    if "" in names:
        raise InputError(f"{table.path}: {table.label(kept[names.index('')])} has no name")
    require_distinct(names, f"{table.path}: the column name")
    features = dict(zip(names, kept, strict=True))
    if wanted is None:
        return _without_ids(table, features, None if options.id_column else id_column)
    return {names[place]: kept[place] for place in column_places(names, wanted, str(table.path))}


def _without_ids(table: Table, features: dict[str, int], id_column: int | None) -> dict[str, int]:
    """The features less those that are named like ids or row numbers, or that repeat the ids."""
    kept, long = dict(features), len(table) >= MIN_COUNTED_ROWS
    for name, column in features.items():
        cells, label = table.cells[:, column], f"{table.path}, {table.label(column)}"
        is_copy = long and id_column is not None and all(map(eq, cells, table.cells[:, id_column]))
        if len(kept) > 1 and is_id_column(name, cells):
            note("%s: left out as ids or row numbers; to keep it, rename it", label)
            del kept[name]
        elif len(kept) > 1 and is_copy:
            note("%s: left out as a copy of the ids; to keep it, pass --id-column", label)
            del kept[name]
        elif long and is_count(cells):
            note("%s: numbers the rows; if it is no feature, pass --ignore-column", label)
    return kept


def _values(
    table: Table, features: dict[str, int], options: ReadOptions, numeric: bool
) -> dict[str, Any]:
    """Each feature's cells, as floats or as text."""
    named = {
        features[name] if name in features else table.column(name) for name in options.categories
    }
    named |= {c for c in table.text_columns if _are_codes(table.cells[:, c])}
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


def _are_codes(cells: Cells) -> bool:
    """Whether digits that a file declares as text would merge as numbers, as 007 and 7 would."""
    spellings = set(cells)
    padded = any(re.match(r"0\d", cell) for cell in spellings)
    return padded and len(set(map(loosely, spellings))) < len(spellings)


def _categories(table: Table, column: int) -> Cells:
    codes, spellings = pd.factorize(table.cells[:, column])
    names = [composed(cell) for cell in spellings]
    return np.array([name or np.nan for name in names], dtype=object)[codes]


def _array_nodes(path: FilePath, options: ReadOptions, wanted: Sequence[str] | None) -> NodeTable:
    """The wanted columns of an array's features. With no choice made, nothing is copied."""
    if options.id_column not in (None, NO_IDS):
        raise InputError(f"--id-column does not apply to the array in {path}")
    nodes = binary.read_features(path)
    names = nodes.column_names
    header = Table(path, np.empty((0, len(names))), np.arange(0), names=names)
    ignored = {names[header.column(name)] for name in options.ignore_columns}
    nodes = nodes.select(wanted or [name for name in names if name not in ignored], str(path))
    if categories := [name for name in options.categories if name in nodes.column_names]:
        frame = pd.DataFrame(dense(nodes.cells), columns=nodes.column_names)
        frame[categories] = frame[categories].map(as_label, na_action="ignore")
        return replace(nodes, cells=frame)
    return nodes
