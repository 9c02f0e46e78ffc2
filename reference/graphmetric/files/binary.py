"""NumPy's .npy and .npz files, and SciPy's sparse matrices inside them. Never a pickle."""

from collections.abc import Sequence
from typing import Any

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


def array_names(path: FilePath) -> list[str]:
    """The names in an .npz. An .npy has none."""
    if ending(path) == ".npy":
        return []
    with reading(path, "arrays"), open(path, "rb") as file, np.lib.npyio.NpzFile(file) as saved:
        return list(saved)


def read_array(path: FilePath, names: Sequence[str]) -> Any:
    """The array or sparse matrix in a file: its only one, or the first with one of these names."""
    keys = array_names(path)
    only = len(keys) == 1 and keys[0] not in (*FEATURES, *EDGES, "factor")
    with reading(path, "arrays of numbers"):
        if ending(path) == ".npy":
            return np.lib.format.open_memmap(path, mode="r")
        from scipy import sparse

        if {"format", "shape", "data"} <= set(keys):
            return _checked(sparse.load_npz(path))
        with np.load(path, allow_pickle=False) as saved:
            for name in keys if only else names:
                if name in keys:
                    return np.asarray(saved[name])
                if f"{name}_indptr" in keys:
                    parts = tuple(saved[f"{name}_{part}"] for part in ("data", "indices", "indptr"))
                    return _checked(sparse.csr_array(parts, shape=tuple(saved[f"{name}_shape"])))
    raise InputError(f"{path} holds no array named {listed(names)}; it has {listed(keys)}")


def numbers(array: Any, path: FilePath) -> Any:
    """The array, if it has two axes of real numbers."""
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(
            f"{path} must hold a matrix of real numbers; got shape {array.shape} of {array.dtype}"
        )
    return array


def read_features(path: FilePath) -> NodeTable:
    """The (n, q) features in a file, with the ids and feature names that an .npz may add."""
    table = node_table(numbers(read_array(path, FEATURES), path))
    ids, names = _labels(path, IDS, len(table)), _labels(path, FEATURE_NAMES, table.cells.shape[1])
    return NodeTable(table.cells, NodeIds(ids or range(len(table)), "rows"), names)


def _labels(path: FilePath, names: Sequence[str], count: int) -> tuple[str, ...] | None:
    if set(names).isdisjoint(array_names(path)):
        return None
    if (array := read_array(path, names)).shape != (count,):
        raise InputError(f"{path}: {names[0]} must have shape ({count},); got {array.shape}")
    with reading(path, "arrays of names"):
        labels = tuple(array.astype(str).tolist())
    require_distinct(labels, f"{path}: in {names[0]},")
    return labels


def _checked(matrix: Any) -> Any:
    """SciPy trusts a compressed matrix's indices, and reads out of bounds if they are wrong."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix
