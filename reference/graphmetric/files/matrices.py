"""Reading and writing a metric, to the last bit."""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd

from graphmetric.arrays import Floats
from graphmetric.errors import InputError
from graphmetric.files import binary
from graphmetric.files.atomic import atomic_path
from graphmetric.files.numbers import is_number, is_word, to_numbers
from graphmetric.files.opening import FilePath, ending, read_text, reading
from graphmetric.files.options import DEFAULTS, ReadOptions
from graphmetric.files.tables import Table, listed, read_table
from graphmetric.files.writing import unguarded, write_table

NAMES = ("metric", "M")


def read_matrix(
    path: FilePath, options: ReadOptions = DEFAULTS, *, names: Sequence[str] | None = None
) -> Floats:
    """A matrix from a text table, .json, .npy or .npz. NaN and infinity are let through.

    Args:
        path: JSON holds a list of rows, or an object with such a list under "metric". A table may
            have a header, and then row labels too.
        options: Its `encoding` and `decimal` apply.
        names: The features' names. A header that holds them in another order is followed.
    """
    if ending(path) in binary.ENDINGS:
        return np.array(binary.as_table(binary.read_array(path, NAMES), path))
    if ending(path) == ".json":
        return _from_json(path, options)
    return _from_table(read_table(path, options.encoding), options, names)


def write_matrix(matrix: Floats, path: FilePath, names: Sequence[str] | None = None) -> None:
    """Write a matrix as .npy, .npz, .json, .tsv or else CSV. Only a table carries the names."""
    if ending(path) not in (*binary.ENDINGS, ".json"):
        write_table(pd.DataFrame(matrix, columns=names), path, missing="nan")
        return
    with atomic_path(path) as draft, draft.open("wb") as file:
        if ending(path) == ".npy":
            np.save(file, matrix)
        elif ending(path) == ".npz":
            np.savez(file, metric=matrix)
        else:
            file.write(json.dumps(matrix.tolist()).encode() + b"\n")


def _from_json(path: FilePath, options: ReadOptions) -> Floats:
    with reading(path, "JSON", ValueError, RecursionError):
        rows = json.loads(read_text(path, options.encoding), parse_int=float)
    if isinstance(rows, dict):
        rows = next((rows[name] for name in NAMES if name in rows), None)
    if not (isinstance(rows, list) and rows and all(isinstance(row, list) for row in rows)):
        raise InputError(f'{path} must hold a list of rows, or an object with one under "metric"')
    for number, row in enumerate(rows, 1):
        # JSON has no NaN, so many programs write null for it.
        if len(row) != len(rows[0]) or not all(isinstance(cell, float | None) for cell in row):
            raise InputError(
                f"{path}: row {number} must hold {len(rows[0])} numbers; got {listed(row)}"
            )
    return np.array(rows, dtype=np.float64)


def _from_table(table: Table, options: ReadOptions, names: Sequence[str] | None) -> Floats:
    if len(table) == 0:
        raise InputError(f"{table.path} holds no matrix")
    top, side = (
        [unguarded(cell) for cell in cells] for cells in (table.cells[0], table.cells[:, 0])
    )
    labelled = len(top) > 1 and top[1:] == side[1:] and (not top[0] or is_word(top[0]))
    # A metric is square, so one row too many is a header if it numbers or names the columns.
    numbered = top in (list(map(str, range(table.width))), list(names or ()))
    if labelled or all(map(is_word, top)) or (numbered and len(table) == table.width + 1):
        table = table.with_header()
    table.pass_titles(lambda row: all(map(is_number, row)))
    if (table.cells == "").any():
        row, column = np.argwhere(table.cells == "")[0]
        raise InputError(f"{table.where(row, column)}: the cell is empty")
    matrix = to_numbers(table, range(labelled, table.width), options.decimal)
    given = top[labelled:] if table.names else []
    if names is None or given == list(names) or sorted(given) != sorted(names):
        return matrix
    if not (labelled or (len(matrix) == len(given) and np.allclose(matrix, matrix.T, atol=0))):
        raise InputError(
            f"{table.path}: the columns are not in the features' order, and the rows' order is "
            "unclear; label the rows too"
        )
    order = [given.index(name) for name in names]
    return matrix[np.ix_(order, order)]
