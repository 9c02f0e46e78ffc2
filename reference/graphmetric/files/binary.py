"""NumPy's .npy and .npz files, and SciPy's sparse matrices inside them. Never a pickle."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile

import numpy as np

from graphmetric.data.ids import NodeIds, require_distinct
from graphmetric.data.table import NodeTable, node_table
from graphmetric.errors import InputError
from graphmetric.files.opening import FilePath, ending, reading
from graphmetric.text import listed

ENDINGS = (".npy", ".npz")
# The names under which an .npz may hold each part of a graph.
FEATURES = ("features", "X", "x", "attr")
EDGES = ("edges", "edge_index", "adjacency", "A", "adj")
IDS = ("ids", "node_names")
FEATURE_NAMES = ("feature_names", "attr_names")
EDGE_DATA = ("weights", "weight", "edge_weight", "edge_weights", "edge_attr", "edge_label")
CSR_PARTS = ("data", "indices", "indptr")
FAILURES = (ValueError, KeyError, TypeError, NotImplementedError, BadZipFile, TokenError)


def read_array(path: FilePath, names: Sequence[str]) -> Any:
    """The array or sparse matrix in a file: its only one, or the first with one of these names."""
    if ending(path) == ".npy":
        with reading(path, "an array of numbers", *FAILURES):
            return np.lib.format.open_memmap(path, mode="r")
    with _archive(path) as saved:
        keys = list(saved)
    if {"format", "shape", "data"} <= set(keys):
        from scipy.sparse import load_npz

        with reading(path, "a sparse matrix", *FAILURES):
            return _checked(load_npz(path))
    only = len(keys) == 1 and keys[0] not in (*FEATURES, *EDGES, "factor")
    if (found := find_array(path, keys if only else names)) is None:
        raise InputError(f"{path} holds no array named {listed(names)}; it has {listed(keys)}")
    return found


def find_array(path: FilePath, names: Sequence[str]) -> Any:
    """The first of these arrays that an .npz holds, whole or as CSR parts, or else None."""
    if ending(path) != ".npz":
        return None
    with _archive(path) as saved:
        for name in names:
            if name in saved:
                return np.asarray(saved[name])
            if f"{name}_indptr" in saved:
                from scipy.sparse import csr_array

                parts = tuple(saved[f"{name}_{part}"] for part in CSR_PARTS)
                return _checked(csr_array(parts, shape=tuple(saved[f"{name}_shape"])))
    return None


def read_numbers(path: FilePath, names: Sequence[str]) -> Any:
    """The result of `read_array`, if it has two axes of real numbers."""
    array = read_array(path, names)
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(
            f"{path} must hold a matrix of real numbers; got shape {array.shape} of {array.dtype}"
        )
    return array


def read_features(path: FilePath) -> NodeTable:
    """The (n, q) features in a file, with the ids and feature names that an .npz may add."""
    table = node_table(read_numbers(path, FEATURES))
    ids, names = _labels(path, IDS, len(table)), _labels(path, FEATURE_NAMES, table.cells.shape[1])
    return NodeTable(table.cells, NodeIds(ids or range(len(table)), "rows"), names)


def _labels(path: FilePath, names: Sequence[str], count: int) -> tuple[str, ...] | None:
    if (array := find_array(path, names)) is None:
        return None
    if array.shape != (count,):
        raise InputError(f"{path}: {names[0]} must have shape ({count},); got {array.shape}")
    with reading(path, "arrays of names", UnicodeError):
        labels = tuple(array.astype(str).tolist())
    require_distinct(labels, f"{path}: in {names[0]},")
    return labels


@contextmanager
def _archive(path: FilePath) -> Iterator[Any]:
    with (
        reading(path, "arrays of numbers", *FAILURES),
        open(path, "rb") as file,
        np.lib.npyio.NpzFile(file, allow_pickle=False) as saved,
    ):
        yield saved


def _checked(matrix: Any) -> Any:
    """SciPy trusts a compressed matrix's indices, and reads out of bounds if they are wrong."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix
