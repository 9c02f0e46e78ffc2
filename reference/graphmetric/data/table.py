"""The one way in for features: arrays, frames, sparse matrices and networkx graphs as one table."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from graphmetric.arrays import EXACT_INTEGERS, Ints, is_sparse
from graphmetric.data.id_columns import could_number_rows, is_id_column
from graphmetric.data.ids import NodeIds, as_index
from graphmetric.errors import InputError
from graphmetric.text import listed, note

PREVIEW_ROWS = 50
"""A column that repeats a value nearly always does so this soon, which saves reading it whole."""


@dataclass(frozen=True, eq=False)
class NodeTable:
    """A row for each node, with the labels that came with it.

    Attributes:
        cells: An array, a DataFrame or a CSR matrix. Only positions in it count.
        ids: The rows' labels.
        names: The columns' names, or None if they have none.
    """

    cells: Any
    ids: NodeIds
    names: tuple[str, ...] | None = None

    def __len__(self) -> int:
        return self.cells.shape[0]

    @property
    def column_names(self) -> tuple[str, ...]:
        return self.names or default_names(self.cells.shape[1])

    @property
    def is_named(self) -> bool:
        return self.column_names != default_names(self.cells.shape[1])

    def take(self, rows: Ints) -> "NodeTable":
        """These rows, which keep their ids."""
        cells = self.cells.iloc[rows] if is_frame(self.cells) else self.cells[rows]
        labels = tuple(self.ids.labels[row] for row in rows.tolist())
        return NodeTable(cells, NodeIds(labels, self.ids.numbers), self.names)

    def followed_by(self, other: "NodeTable", owner: str) -> "NodeTable":
        """Both tables as one. If both only number their rows, the numbers run on."""
        import pandas as pd
        from scipy import sparse

        other = other.like(self.names, owner)
        if other.cells.shape[1] != self.cells.shape[1]:
            raise InputError(f"{owner} must have {self.cells.shape[1]} columns, like the others")
        parts = [self.cells, other.cells]
        if any(map(is_sparse, parts)) and not any(map(is_frame, parts)):
            cells = sparse.vstack([sparse.csr_array(part) for part in parts], "csr")
        else:
            frames = (pd.DataFrame(part.toarray() if is_sparse(part) else part) for part in parts)
            cells = pd.concat([frame.set_axis(self.column_names, axis=1) for frame in frames])
        first = self.ids.labels[0]
        labels: Any = (*self.ids.labels, *other.ids.labels)
        if all(isinstance(table.ids.labels, range | pd.RangeIndex) for table in (self, other)):
            labels = range(len(labels)) if first == 0 else pd.RangeIndex(first, first + len(labels))
        return NodeTable(cells, NodeIds(labels, "rows"), self.names)

    def like(self, names: Sequence[str] | None, owner: str = "the features") -> "NodeTable":
        """The table with its columns matched to another's: by name, if both have names."""
        if names and self.names and (self.is_named or set(names) == set(self.names)):
            return self.select(names, owner)
        width = self.cells.shape[1]
        for plain in (default_names(width), tuple(map(str, range(width)))):
            for given in (self.column_names, tuple(names or ())):
                if given != plain and sorted(given) == sorted(plain):
                    raise InputError(
                        f"the columns {listed(given)} could be matched to those that have no "
                        "names by number or by position: name the columns on both sides"
                    )
        return self

    def select(self, names: Sequence[str], owner: str = "the features") -> "NodeTable":
        """These columns, found by name and put in this order. `owner` is for messages."""
        if tuple(names) == self.column_names:
            return self
        places = column_places(self.column_names, names, owner)
        cells = self.cells.iloc[:, places] if is_frame(self.cells) else self.cells[:, places]
        return NodeTable(cells, self.ids, tuple(names))

    def without_id_columns(self) -> "NodeTable":
        """The table less its columns of ids or row numbers, which describe no node."""
        if not is_frame(self.cells):
            return self
        columns = zip(self.column_names, self.cells.items(), strict=True)
        left_out = [name for name, (_, cells) in columns if is_id_column(name, cells)]
        kept = [name for name in self.column_names if name not in left_out]
        if not left_out or not kept:
            return self
        note("left out %s as ids or row numbers; rename a true feature", listed(left_out))
        return self.select(kept)


def node_table(features: Any) -> NodeTable:
    """The table of whatever a user passed as features. Nothing is copied or made dense."""
    if isinstance(features, NodeTable):
        return features
    if is_networkx(features):
        table = _from_frame(node_attributes(features))
        return replace(table, ids=NodeIds(table.ids.labels))  # no attribute rivals the nodes
    if is_frame(features):
        return _from_frame(features)
    if is_graph(features):
        return features.table
    if is_sparse(features):
        from scipy.sparse import csr_array

        cells = csr_array(features)
    else:
        cells = _as_array(features)
    _require_table(cells.shape)
    return NodeTable(cells, NodeIds(range(cells.shape[0])), column_names_of(features))


def column_names_of(table: Any) -> tuple[str, ...] | None:
    """The names in a table of Arrow, Polars or pandas. An array has none."""
    columns = getattr(table, "column_names", getattr(table, "columns", None))
    return None if columns is None else tuple(map(str, columns))


def default_names(n_columns: int) -> tuple[str, ...]:
    """What columns with no names are called."""
    return tuple(f"x{place}" for place in range(n_columns))


def column_places(present: Sequence[str], wanted: Sequence[str], owner: str) -> list[int]:
    """Where each wanted column stands. This is the one place that matches columns by name."""
    counts = Counter(present)
    if missing := [name for name in wanted if name not in counts]:
        raise InputError(f"no column {listed(missing)} in {owner}, only {listed(present)}")
    if repeated := [name for name in wanted if counts[name] > 1]:
        raise InputError(f"column name {repeated[0]!r} is repeated in {owner}")
    places = {name: place for place, name in enumerate(present)}
    return [places[name] for name in wanted]


def in_feature_order(
    matrix: Any, names: Sequence[str], *, factor: bool = False, owner: str = "the metric"
) -> Any:
    """A metric, or a factor, with its labels matched to the features. An array stays as it is."""
    if not is_frame(matrix):
        return matrix
    values, (side, top) = matrix.to_numpy(), ([*map(str, axis)] for axis in matrix.axes)
    if labelled := not factor and sorted(side) == sorted(top):
        values = values if side == top else values[column_places(side, top, owner)]
    places = dict(zip(top, range(len(top)), strict=True))
    in_place = all(places.get(name, place) == place for place, name in enumerate(names))
    unnamed = tuple(names) == default_names(len(names)) and set(top) != set(names)
    if in_place or unnamed or len(top) != len(names):
        return values
    order = column_places(top, names, owner)
    if factor:
        return values[:, order]
    if not (labelled or (len(side) == len(top) and np.allclose(values, values.T, atol=0))):
        raise InputError(
            f"the columns of {owner} are not in the features' order, and the rows' order is "
            "unclear: label the rows too"
        )
    return values[np.ix_(order, order)]


def is_frame(value: Any) -> bool:
    """Whether this is a DataFrame, without paying to import pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame)


def is_graph(value: Any) -> bool:
    """Whether this is a `Graph`, which is built on this module and so cannot be imported here."""
    return isinstance(getattr(value, "table", None), NodeTable)


def is_networkx(value: Any) -> bool:
    """Whether this is a networkx graph, without paying to import networkx."""
    networkx = sys.modules.get("networkx")
    return networkx is not None and isinstance(value, networkx.Graph)


def node_attributes(network: Any, keys: Sequence[str] | None = None) -> Any:
    """A DataFrame of these attributes, or of all. A vector gives a column for each entry."""
    import pandas as pd

    rows = []
    for node, data in network.nodes.data():
        if missing := [key for key in keys or () if key not in data]:
            raise InputError(f"node {node!r} has no attribute {missing[0]!r}")
        chosen = data if keys is None else keys
        rows.append({name: cell for key in chosen for name, cell in _entries(key, data[key])})
    if not any(rows):
        raise InputError("the nodes have no attributes to use as features")
    return pd.DataFrame(rows, index=as_index(network), dtype=object).infer_objects()


def _entries(key: Any, value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, Mapping) or hasattr(value, "iloc"):
        return [(f"{key}[{label}]", cell) for label, cell in value.items()]
    cells = np.ravel(np.asarray(value, dtype=object)).tolist()
    return [(f"{key}[{k}]" if np.ndim(value) else str(key), cell) for k, cell in enumerate(cells)]


def _from_frame(frame: Any) -> NodeTable:
    import pandas as pd

    _require_table(frame.shape)
    numbered = frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    names = None if numbered else tuple(map(str, frame.columns))
    labels = as_index(frame.index)
    if all(isinstance(kind, pd.SparseDtype) and kind.fill_value == 0 for kind in frame.dtypes):
        return replace(node_table(frame.sparse.to_coo()), ids=NodeIds(labels), names=names)
    return NodeTable(frame, NodeIds(labels, columns=_possible_ids(frame, names or ())), names)


def _possible_ids(frame: Any, names: Sequence[str]) -> dict[str, Any]:
    """The columns that are named like ids, that count the rows, or that hold distinct text."""
    preview, found = frame.iloc[:PREVIEW_ROWS].to_numpy(dtype=object), {}
    for place, (name, kind) in enumerate(zip(names, frame.dtypes, strict=False)):
        head = preview[:, place]
        candidate = kind.kind in "iuO" or is_id_column(name, head)
        if not candidate or len(set(map(str, head))) < len(head):
            continue
        cells = frame.iloc[:, place]
        is_text = all(isinstance(cell, str) for cell in cells) and cells.is_unique
        if is_text or could_number_rows(cells) or is_id_column(name, cells):
            found[name] = as_index(cells)
    return found


def _as_array(features: Any) -> Any:
    if np.ma.is_masked(features):
        return np.where(features.mask, np.nan, features.data)
    try:
        cells = np.asarray(features)
    except ValueError:
        raise InputError("the rows of the features differ in length") from None
    # In a mixed list, NumPy would turn the numbers into strings, or round large integers.
    rounds = isinstance(features, list | tuple) and cells.dtype.kind == "f"
    if cells.dtype.kind == "U" or (rounds and (np.abs(cells) >= EXACT_INTEGERS).any()):
        return np.asarray(features, dtype=object)
    return cells


def _require_table(shape: tuple[int, ...]) -> None:
    """The words in brackets are those that scikit-learn asks of an estimator."""
    fault = f"features must have shape (nodes, columns); got {shape}"
    if len(shape) != 2 or shape[0] == 0:
        raise InputError(f"{fault} (Reshape your data, so that each node is a row)")
    if shape[1] == 0:
        raise InputError(f"{fault} (0 feature(s) (shape={shape}) while a minimum of 1 is required)")
