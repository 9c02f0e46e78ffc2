"""Putting a graph's rows or columns in the order of another's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.data.graph import Graph, count_nodes
from graphmetric.data.table import default_names
from graphmetric.errors import InputError


def in_order_of(graph: Graph, features: Floats) -> Graph:
    """The graph with its rows and columns in the order of `features`, if that holds the same."""
    if graph.features.shape != features.shape:
        return graph

    def places(ours: Floats, theirs: Floats) -> Ints:
        """For each of their columns, ours of the same rank. Equal columns keep their order."""
        return np.lexsort(ours)[np.argsort(np.lexsort(theirs))]

    columns = places(np.sort(graph.features, axis=0), np.sort(features, axis=0))
    rows = places(graph.features[:, columns].T, features.T)
    if not np.array_equal(graph.features[np.ix_(rows, columns)], features):
        return graph
    table = graph.table.select([graph.feature_names[column] for column in columns])
    return Graph(table, graph.edges, feature_names=table.column_names).subgraph(rows)


def same_columns(graphs: Sequence[Any]) -> list[Any]:
    """The graphs with their columns in one order: that of the first graph which names them.

    Columns that have no names stay where they are.
    """
    for graph in graphs:
        count_nodes(graph)
    if len(widths := {graph.features.shape[1] for graph in graphs}) > 1:
        raise InputError(f"the networks differ in their number of features: {sorted(widths)}")
    named = (g.feature_names for g in graphs if isinstance(g, Graph) and g.table.is_named)
    names, unnamed = next(named, None), default_names(widths.pop())
    if names is not None and set(names) == set(unnamed):
        names = unnamed
    aligned = list(graphs)
    for place, graph in enumerate(graphs):
        if isinstance(graph, Graph):
            table = graph.table.like(names, f"network {place + 1}")
            aligned[place] = graph if table is graph.table else Graph(table, graph.edges)
    return aligned
