"""Array types, and the checks that turn users' values into them."""

import math
import numbers
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphmetric.errors import InputError
from graphmetric.limits import BLOCK_ENTRIES

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

EXACT_INTEGERS = 2**53
"""Floats hold every integer up to this one."""


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """A read-only view."""
    view = array.view()
    view.flags.writeable = False
    return view


def row_blocks(n_rows: int, width: int, entries: int = BLOCK_ENTRIES) -> Iterator[slice]:
    """Cut the rows of an (n_rows, width) array into blocks of about `entries` numbers."""
    step = max(1, entries // max(1, width))
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def places_where(matrix: Any, test: Callable[[Any], Any]) -> Ints:
    """The (row, column) of each entry that passes a test, with no mask of the whole matrix."""
    places = [np.empty((0, 2), dtype=np.int64)]
    for rows in row_blocks(*matrix.shape):
        if (found := test(matrix[rows])).any():
            places.append(np.argwhere(found) + np.array([rows.start, 0]))
    return np.concatenate(places)


def as_number(value: Any, name: str, *, low: float = 0.0, high: float = math.inf) -> float:
    """A finite float in [low, high]."""
    if not (
        isinstance(value, numbers.Real) and math.isfinite(value) and low <= float(value) <= high
    ):
        allowed = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} must be a finite number, {allowed}; got {value!r}")
    return float(value)


def as_count(value: Any, name: str, *, low: int = 1) -> int:
    """A whole number, at least `low`. Floats such as 1e6 are accepted."""
    if not (isinstance(value, numbers.Real) and float(value) >= low and float(value).is_integer()):
        raise InputError(f"{name} must be a whole number, at least {low}; got {value!r}")
    return int(float(value))


def as_generator(seed: Any) -> np.random.Generator:
    """NumPy's generator for a seed, which may itself be a generator."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"seed must be a whole number, at least 0; got {seed!r}") from None


def as_node_tuples(values: Any, n_nodes: int, name: str = "pairs", width: int = 2) -> Ints:
    """An (m, width) array of node indices below `n_nodes`, in the order given."""
    try:
        nodes = np.asarray(values if hasattr(values, "shape") else list(values))
    except (TypeError, ValueError):
        raise InputError(f"{name} must be rows of {width} node indices") from None
    if nodes.size == 0:
        return np.empty((0, width), dtype=np.int64)
    if nodes.ndim != 2 or nodes.shape[1] != width:
        raise InputError(f"{name} must have shape (m, {width}); got {nodes.shape}")
    if nodes.dtype.kind not in "iuf":
        raise InputError(f"{name} must hold node indices; row 0 is {nodes[0].tolist()}")
    known = (nodes >= 0) & (nodes < n_nodes)
    if nodes.dtype.kind == "f":
        known &= nodes == np.floor(nodes)
    if not known.all():
        row, end = np.argwhere(~known)[0]
        raise InputError(
            f"row {row} of {name} names node {nodes[row, end]}, "
            f"but the nodes are 0 to {n_nodes - 1}"
        )
    return nodes.astype(np.int64, copy=False)


def as_metric(values: Any, n_features: int) -> Floats:
    """A finite (q, q) float array. It need be neither symmetric nor semidefinite."""
    try:
        metric = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError("the metric must be a square matrix of numbers") from None
    if metric.shape != (n_features, n_features):
        raise InputError(
            f"the metric must have shape ({n_features}, {n_features}); got {metric.shape}"
        )
    if not np.isfinite(metric).all():
        row, column = np.argwhere(~np.isfinite(metric))[0]
        raise InputError(f"the metric holds {metric[row, column]} at ({row}, {column})")
    return metric


def is_sparse(values: Any) -> bool:
    """Whether this is a SciPy sparse matrix, without paying to import SciPy."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(values))
