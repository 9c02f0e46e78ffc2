"""Users' node tables, of any type, as one: numbers, text and ids."""

import numbers
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphmetric.arrays import Ints
from graphmetric.data.graph import Graph
from graphmetric.data.synthetic import ImplicitGraph
from graphmetric.errors import InputError
from graphmetric.files.tables import listed
from graphmetric.limits import FEATURE_RANGE

SPARSE_SHARE = 0.35
"""A matrix counts as sparse if less than this share of its entries is other than 0."""

NUMBER_TYPES = ("integer", "floating", "mixed-integer-float", "boolean", "decimal", "empty")


@dataclass(frozen=True, eq=False)
class Nodes:
    """A table with one row for each node.

    Attributes:
        ids: A distinct name for each row; its number, if the table has no names.
        names: Every column's name, in order.
        named: Whether the user gave those names.
        numbers: The columns of numbers, in order: an array with NaN for empty cells, or CSR.
        text: The other columns by name, as arrays of strings with "" for empty cells.
        numbered: Whether whole numbers in a list of pairs mean rows, and not ids.
    """

    ids: pd.Index
    names: tuple[str, ...]
    named: bool
    numbers: Any
    text: dict[str, Any]
    numbered: bool

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def number_names(self) -> list[str]:
        return [name for name in self.names if name not in self.text]

    def take(self, rows: Ints) -> "Nodes":
        text = {name: cells[rows] for name, cells in self.text.items()}
        return replace(self, ids=self.ids[rows], numbers=self.numbers[rows], text=text)

    def among(self, pairs: Ints) -> tuple["Nodes", Ints]:
        """The nodes that occur in these pairs, and the pairs as rows of those."""
        used = np.bincount(pairs.ravel(), minlength=len(self)) > 0
        return self.take(np.flatnonzero(used)), (np.cumsum(used) - 1)[pairs]

    def by_row(self) -> "Nodes":
        """The same nodes, for pairs that are row numbers already."""
        return replace(self, numbered=True)


def as_nodes(
    features: Any,
    names: Sequence[str] | None = None,
    by_name: bool = True,
    text: Collection[str] = (),
) -> Nodes:
    """The table of an array, a DataFrame, a sparse matrix, a `Graph` or a networkx graph.

    Args:
        features: The user's table.
        names: The columns that a fitted model needs. The default is to take them as they come.
        by_name: Whether to find those by name, if this table has names, or else by position.
        text: Which of those hold categories.
    """
    if isinstance(features, Nodes):
        return features
    table, ids, given = _unpack(features)
    _require_table(table.shape)
    columns = given or [f"x{place}" for place in range(table.shape[1])]
    _require_distinct(pd.Index(columns), "column name")
    _require_distinct(ids := pd.RangeIndex(table.shape[0]) if ids is None else ids, "node id")
    if names is not None:
        table, columns = _select(table, given if by_name else None, names), list(names)
    if not sparse.issparse(table) and (text or not _all_numbers(table)):
        frame = pd.DataFrame(table).set_axis(columns, axis=1)
        table, categories = _split(frame, None if names is None else text)
    elif text:
        raise InputError(f"a sparse matrix cannot hold the categories of {listed(list(text))}")
    else:
        categories = {}
    numbered = isinstance(features, Graph) or not any(map(_is_number, ids))
    nodes = Nodes(ids, tuple(columns), given is not None, _floats(table), categories, numbered)
    _require_finite(nodes)
    return nodes


def is_networkx(value: Any) -> bool:
    """Whether this is a networkx graph, without paying to import networkx."""
    networkx = sys.modules.get("networkx")
    return networkx is not None and isinstance(value, networkx.Graph)


def as_label(cell: Any) -> str:
    """A category or an id as text. 3 and 3.0 are one, as an empty cell turns 3 into 3.0."""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return str(cell)


def _unpack(features: Any) -> tuple[Any, pd.Index | None, list[str] | None]:
    """The cells, the ids and the column names."""
    if isinstance(features, Graph):
        given = list(features.feature_names)
        named = given != [f"x{place}" for place in range(len(given))]
        return features.features, _index(features.ids), given if named else None
    if isinstance(features, ImplicitGraph):
        features = features.features
    if is_networkx(features):
        features = _attributes(features)
    if isinstance(features, pd.DataFrame):
        names = None if isinstance(features.columns, pd.RangeIndex) else list(map(str, features))
        return features, features.index.to_flat_index(), names
    if sparse.issparse(features):
        return sparse.csr_array(features), None, None
    try:
        table = np.asarray(features)
    except ValueError:
        raise InputError("the rows of the features differ in length") from None
    # NumPy would turn the numbers of a mixed list into strings.
    return table if table.dtype.kind != "U" else np.asarray(features, dtype=object), None, None


def _index(ids: Any) -> pd.Index:
    return pd.Index(list(ids), tupleize_cols=False)


def _attributes(network: Any) -> pd.DataFrame:
    rows = [
        {
            f"{key}[{place}]" if np.ndim(value) else str(key): cell
            for key, value in data.items()
            for place, cell in enumerate(np.ravel(value).tolist())
        }
        for _, data in network.nodes.data()
    ]
    if not any(rows):
        raise InputError("the nodes have no attributes to use as features")
    return pd.DataFrame(rows, index=_index(network))


def _select(table: Any, given: list[str] | None, wanted: Sequence[str]) -> Any:
    if given is None:
        if table.shape[1] != len(wanted):
            raise InputError(
                f"the model needs {len(wanted)} columns; got {table.shape[1]} "
                f"(X has {table.shape[1]} features, but GraphMetricLearner "
                f"is expecting {len(wanted)} features as input)"
            )
        return table
    places = pd.Index(given).get_indexer(pd.Index(wanted))
    if missing := [name for name, place in zip(wanted, places, strict=True) if place < 0]:
        raise InputError(f"the features have no column {listed(missing)}, which the model needs")
    return table.iloc[:, places] if isinstance(table, pd.DataFrame) else table[:, places]


def _all_numbers(table: Any) -> bool:
    kinds = table.dtypes if isinstance(table, pd.DataFrame) else [table.dtype]
    return all(kind.kind in "biuf" for kind in kinds)


def _split(frame: pd.DataFrame, text: Collection[str] | None) -> tuple[Any, dict[str, Any]]:
    """The columns of numbers, and those of text: as named, or else as their cells say."""
    categories = {}
    for name, cells in frame.items():
        kind = pd.api.types.infer_dtype(cells.dropna())
        if kind not in (*NUMBER_TYPES, "string", "categorical", "mixed", "mixed-integer"):
            raise InputError(
                f"column {name!r} holds {kind} values: turn them into numbers or text "
                f"({kind.capitalize()} data not supported)"
            )
        if kind not in NUMBER_TYPES if text is None else name in text:
            labels = cells.astype(object).map(as_label, na_action="ignore")
            categories[name] = labels.to_numpy(dtype=object, na_value="")
        elif kind not in NUMBER_TYPES:
            for node, cell in cells.dropna().items():
                if not _is_number(cell):
                    raise InputError(
                        f"column {name!r} held numbers at fitting, but node {node!r} has {cell!r}"
                    )
    rest = frame.drop(columns=list(categories))
    return rest.astype(object).where(rest.notna(), np.nan), categories


def _floats(table: Any) -> Any:
    if isinstance(table, pd.DataFrame):
        table = table.to_numpy(dtype=np.float64, na_value=np.nan)
    if sparse.issparse(table):
        table = table.astype(np.float64, copy=True)
        table.sum_duplicates()
        table.eliminate_zeros()
        return table
    table = table.astype(np.float64, copy=False)
    if np.count_nonzero(table) < SPARSE_SHARE * table.size and not np.isnan(table).any():
        return sparse.csr_array(table)
    return table


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real)


def _require_table(shape: tuple[int, ...]) -> None:
    """Here and above, the words in brackets are those that scikit-learn asks of an estimator."""
    fault = f"features must have shape (nodes, columns); got {shape}"
    if len(shape) != 2 or shape[0] == 0:
        raise InputError(f"{fault} (Reshape your data, so that each node is a row)")
    if shape[1] == 0:
        raise InputError(f"{fault} (0 feature(s) (shape={shape}) while a minimum of 1 is required)")


def _require_distinct(index: pd.Index, what: str) -> None:
    if index.has_duplicates:
        raise InputError(f"{what} {index[index.duplicated()].tolist()[0]!r} is repeated")


def _require_finite(nodes: Nodes) -> None:
    table = nodes.numbers
    if sparse.issparse(table):
        entries = table.tocoo()
        bad = ~(np.abs(entries.data) <= FEATURE_RANGE)
        rows, columns = entries.row[bad], entries.col[bad]
    else:
        rows, columns = np.nonzero((table > FEATURE_RANGE) | (table < -FEATURE_RANGE))
    if len(rows):
        raise InputError(
            f"column {nodes.number_names[columns[0]]!r} holds {table[rows[0], columns[0]]} for "
            f"node {nodes.ids.tolist()[rows[0]]!r}; numbers must lie within ±{FEATURE_RANGE:g}"
        )
