"""A node table as the learner needs it: its numbers apart from its text."""

import numbers
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphmetric.arrays import Ints
from graphmetric.data.floats import check_numbers
from graphmetric.data.graph import Graph
from graphmetric.data.ids import NodeIds, require_distinct
from graphmetric.data.pairs import count_degrees
from graphmetric.data.synthetic import ImplicitGraph
from graphmetric.data.table import NodeTable, node_table
from graphmetric.errors import InputError
from graphmetric.limits import FEATURE_RANGE
from graphmetric.text import as_label, listed

SPARSE_SHARE = 0.35
"""A matrix counts as sparse if less than this share of its entries is other than 0."""

NUMBER_TYPES = ("integer", "floating", "mixed-integer-float", "boolean", "decimal", "empty")


@dataclass(frozen=True, eq=False)
class Nodes:
    """A table with one row for each node.

    Attributes:
        lookup: The rows' ids, and the rules for finding a node among them.
        names: Every column's name, in order.
        named: Whether the user gave those names.
        numbers: The columns of numbers, in order: an array with NaN for empty cells, or CSR.
        text: The other columns by name, as arrays of strings with "" for empty cells.
    """

    lookup: NodeIds
    names: tuple[str, ...]
    named: bool
    numbers: Any
    text: dict[str, Any]

    def __len__(self) -> int:
        return len(self.lookup)

    @property
    def ids(self) -> pd.Index:
        """A distinct name for each row; its number, if the table has no names."""
        return self.lookup.index

    @property
    def number_names(self) -> list[str]:
        return [name for name in self.names if name not in self.text]

    def take(self, rows: Ints) -> "Nodes":
        text = {name: cells[rows] for name, cells in self.text.items()}
        lookup = NodeIds(self.ids[rows], self.lookup.numbers)
        return replace(self, lookup=lookup, numbers=self.numbers[rows], text=text)

    def among(self, pairs: Ints) -> tuple["Nodes", Ints]:
        """The nodes that occur in these pairs, and the pairs as rows of those."""
        rows, places = used_rows(pairs, len(self))
        return self.take(rows), places


def used_rows(pairs: Ints, n_nodes: int) -> tuple[Ints, Ints]:
    """The rows that occur in these pairs, and the pairs as places among those rows."""
    used = count_degrees(pairs, n_nodes) > 0
    return np.flatnonzero(used), (np.cumsum(used) - 1)[pairs]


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
    table = node_table(features.features if isinstance(features, ImplicitGraph) else features)
    require_distinct(table.column_names, "column name")
    require_distinct(table.ids.labels, "node id")
    named = table.is_named or (table.names is not None and not isinstance(features, Graph))
    table = table.without_id_columns() if names is None else _for_model(table, names, by_name)
    cells, columns, categories = table.cells, table.column_names, dict[str, Any]()
    if not sparse.issparse(cells) and (text or not _all_numbers(cells)):
        frame = pd.DataFrame(cells).set_axis(columns, axis=1)
        cells, categories = _split(frame, None if names is None else text)
    elif text:
        raise InputError(f"a sparse matrix cannot hold the categories of {listed(list(text))}")
    floats, rest = _floats(cells), tuple(name for name in columns if name not in categories)
    check_numbers(NodeTable(cells, table.ids, rest), floats, FEATURE_RANGE, gaps=True)
    return Nodes(
        with_numbers_as_ids(table.ids), columns, named, _sparse_if_mostly_zero(floats), categories
    )


def with_numbers_as_ids(ids: NodeIds) -> NodeIds:
    """The learner's rule: whole numbers mean ids, if the table's ids are numbers themselves."""
    by_id = ids.numbers == "either" and any(map(_is_number, ids.labels))
    return replace(ids, numbers="ids") if by_id else ids


def _for_model(table: NodeTable, names: Sequence[str], by_name: bool) -> NodeTable:
    """The words in brackets are those that scikit-learn asks of an estimator."""
    table = table.like(names if by_name else None)
    if (width := table.cells.shape[1]) != len(names):
        raise InputError(
            f"the model needs {len(names)} columns; got {width} (X has {width} features, but "
            f"GraphMetricLearner is expecting {len(names)} features as input)"
        )
    id_columns = {name: ids for name, ids in table.ids.columns.items() if name not in names}
    return NodeTable(table.cells, replace(table.ids, columns=id_columns), tuple(names))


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
    return table.astype(np.float64, copy=False)


def _sparse_if_mostly_zero(table: Any) -> Any:
    """An array that is mostly zeros as a sparse matrix, so that both forms give one model."""
    if sparse.issparse(table):
        return table
    if np.count_nonzero(table) < SPARSE_SHARE * table.size and not np.isnan(table).any():
        return sparse.csr_array(table)
    return table


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real)
