"""Reading and writing a metric, to the last bit."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from graphmetric.arrays import Floats
from graphmetric.data.floats import dense
from graphmetric.data.table import in_feature_order
from graphmetric.errors import InputError
from graphmetric.files import binary
from graphmetric.files.atomic import atomic_path
from graphmetric.files.numbers import is_number, is_word, to_numbers
from graphmetric.files.opening import FilePath, ending, read_text, reading
from graphmetric.files.options import DEFAULTS, ReadOptions
from graphmetric.files.tables import Table, read_table
from graphmetric.files.writing import MATRIX_ENDINGS, check_table_name, unguarded, write_table
from graphmetric.results import NO_METRIC
from graphmetric.text import listed


def read_matrix(
    path: FilePath,
    options: ReadOptions = DEFAULTS,
    *,
    names: Sequence[str] | None = None,
    factor: bool = False,
) -> Floats:
    """A matrix from a table, .json, .npy or .npz. NaN and infinity are let through.

    An .npz holds the array `metric`. Each number becomes the nearest float, so a saved metric comes
    back to the last bit.

    Args:
        path: JSON holds a list of rows, or an object with such a list under "metric". A table may
            have a header, and then row labels too.
        options: Its `encoding` and `decimal` apply.
        names: The features' names. A header that holds them in another order is followed.
        factor: Whether to read a factor L, under "factor". Its rows are no features.
    """
    keys = ("factor", "L") if factor else ("metric", "M")
    if ending(path) in binary.ENDINGS:
        return np.array(
            dense(binary.numbers(binary.read_array(path, keys), path)), dtype=np.float64
        )
    if ending(path) == ".json":
        matrix = _from_json(path, options, keys)
    else:
        table = read_table(path, options.encoding, "row")
        if not factor and any(row[0].strip().lower() == "factor" for _, row in table.titles):
            raise InputError(f"{path} says that it holds a factor L: save the metric, L.T @ L")
        matrix = _from_table(table, options, names)
    return np.array(in_feature_order(matrix, names or (), factor=factor, owner=str(path)))


def write_matrix(matrix: Floats, path: FilePath, names: Sequence[str] | None = None) -> None:
    """Write a matrix as .npy, .npz, .json, .tsv or else CSV. Only a table carries the names."""
    check_table_name(path, MATRIX_ENDINGS)
    if ending(path) not in MATRIX_ENDINGS:
        write_table(pd.DataFrame(matrix, columns=names), path, missing="nan")
        return
    with atomic_path(path) as draft, draft.open("wb") as file:
        if ending(path) == ".npy":
            np.save(file, matrix)
        elif ending(path) == ".npz":
            np.savez(file, metric=matrix)
        else:
            file.write(json.dumps(matrix.tolist()).encode() + b"\n")


def write_metric(result: Any, path: FilePath, names: Sequence[str], remedy: str) -> None:
    """Write a result's M, unless rounding spoils it. `remedy` says how to get the factor."""
    if not result.has_metric:
        raise InputError(f"{path} is not written. {NO_METRIC} ({remedy})")
    write_matrix(result.metric, path, names)


def _from_json(path: FilePath, options: ReadOptions, keys: Sequence[str]) -> Any:
    """An array; or a frame, if the object names its features, as that of `solve --json` does."""
    with reading(path, "JSON"):
        rows = json.loads(read_text(path, options.encoding), parse_int=float)
    fields = rows if isinstance(rows, dict) else {keys[0]: rows}
    rows, names = fields.get(keys[0], fields.get(keys[1])), fields.get("features")
    if not (isinstance(rows, list) and rows and all(isinstance(row, list) for row in rows)):
        raise InputError(f'{path} must hold a list of rows, or have one under "{keys[0]}"')
    width = len(rows[0])
    for number, row in enumerate(rows, 1):
        # JSON has no NaN, so many programs write null for it.
        if len(row) != width or not all(isinstance(cell, float | None) for cell in row):
            raise InputError(f"{path}: row {number} must hold {width} numbers; got {listed(row)}")
    labels = list(map(str, names)) if isinstance(names, list) and len(names) == width else None
    matrix = np.array(rows, dtype=np.float64)
    side = labels if len(rows) == width else None
    return pd.DataFrame(matrix, side, labels) if labels else matrix


def _from_table(table: Table, options: ReadOptions, names: Sequence[str] | None) -> Any:
    """An array; or a frame, if the table has a header."""
    if table.cells.size == 0:
        raise InputError(f"{table.path} holds no matrix")
    top = [unguarded(cell) for cell in table.names or table.cells[0]]
    side = [unguarded(cell) for cell in table.cells[0 if table.names else 1 :, 0]]
    labelled = len(top) > 1 and sorted(top[1:]) == sorted(side) and (not top[0] or is_word(top[0]))
    # A metric is square, so one row too many is a header if it numbers or names the columns.
    numbered = sorted(top) in (sorted(map(str, range(table.width))), sorted(names or ()))
    header = labelled or all(map(is_word, top)) or (numbered and len(table) == table.width + 1)
    table = table.with_header() if header and not table.names else table
    table.skip_titles(lambda row: all(map(is_number, row)))
    table.refuse(table.cells == "", range(table.width), "the cell is empty")
    matrix = to_numbers(table, range(labelled, table.width), options.decimal)
    return (
        pd.DataFrame(matrix, side if labelled else None, top[labelled:]) if table.names else matrix
    )
