"""An undirected graph whose nodes carry features."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

import numpy as np

from graphmetric.arrays import Bools, Floats, Ints, as_node_tuples, frozen
from graphmetric.data.alignment import has_index
from graphmetric.data.classes import as_classes, pairs_within_classes
from graphmetric.data.floats import column_precision, dense, owned_floats
from graphmetric.data.ids import NodeIds, require_distinct
from graphmetric.data.links import adjacency_rows, edge_rows, find_node_tuples, networkx_edges
from graphmetric.data.pairs import (
    NO_PAIRS,
    contains,
    count_degrees,
    count_pairs,
    distinct,
    pair_ranks,
    pairs_from_ranks,
)
from graphmetric.data.table import (
    NodeTable,
    is_frame,
    is_networkx,
    node_attributes,
    node_table,
)
from graphmetric.display import html_table
from graphmetric.errors import InputError


@runtime_checkable
class LabelledNodes(Protocol):
    """What sampling needs of a graph: features, and the label of any pair on request."""

    @property
    def features(self) -> Floats: ...

    def linked(self, pairs: Any) -> Bools: ...

    def explicit(self) -> "Graph": ...


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Graph:
    """Nodes with features, and undirected edges between them.

    Repeated and reversed edges count once, self-loops are dropped, and isolated nodes stay.
    Labels are matched wherever both sides have them, and an input that can be read in two ways is
    refused.

    Pairs of text are ids. Pairs of whole numbers are rows or ids, whichever fits; with `ids=`, and
    in every argument that takes pairs of a graph's nodes, they are rows. A matrix with no labels
    follows the rows. A networkx weight above 0 is one link, with a note, and any other is refused.

    These inputs have two readings, so the error names both and the remedy:

    - a frame with a shuffled integer index, beside pairs of numbers or an unlabelled matrix;
    - a frame with a column that numbers the nodes in another order than its index;
    - an array, beside a networkx graph whose nodes are 0 to n − 1 in another order.

    A column that only identifies the rows is left out, with a note: its cells are all different,
    are text or whole numbers, and its name is like `id`, `user_id`, `paperId`, `label`, `index` or
    `Unnamed: 0`. Rename it to keep it. Integers too long for floats, such as times in nanoseconds,
    are refused if rounding would move one by more than 1e-8 of the median step between them.
    Subtract an offset, which changes no distance.

    The features are copied, so later changes do not reach a problem. Only a file that is mapped
    read-only (`np.load(path, mmap_mode="r")`) is shared. Sparse features stay sparse until
    `features` is read, which the learner never does.

    Args:
        features: (n, q) numbers: an array, a memory map, a DataFrame or a sparse matrix.
        edges: (m, 2) row numbers or ids, an adjacency matrix of 0 and 1, or a networkx graph.
        ids: A distinct name for each node. The default is a DataFrame's index, or the row number.
        feature_names: A name for each column. A DataFrame supplies its own.

    Attributes:
        edges: Each edge once as row numbers (i, j) with i < j, in rank order.
        self_loops: How many self-loops were dropped.
    """

    table: NodeTable
    edges: Ints
    self_loops: int

    def __init__(
        self,
        features: Any,
        edges: Any,
        *,
        ids: Sequence[Hashable] | None = None,
        feature_names: Sequence[str] | None = None,
    ) -> None:
        table = _labelled(features, ids, feature_names)
        self._hold(table, edge_rows(edges, table.ids))

    @classmethod
    def from_adjacency(
        cls,
        features: Any,
        adjacency: Any,
        *,
        ids: Sequence[Hashable] | None = None,
        feature_names: Sequence[str] | None = None,
    ) -> "Graph":
        """A graph from a dense or sparse matrix of 0 and 1. An entry on either side is an edge.

        A DataFrame is matched to the nodes by its labels. Any other matrix follows their order.
        """
        table = _labelled(features, ids, feature_names)
        return cls.__new__(cls)._hold(table, adjacency_rows(adjacency, table.ids, or_in_order=True))

    @classmethod
    def from_labels(
        cls,
        features: Any,
        labels: Any,
        *,
        ids: Sequence[Hashable] | None = None,
        feature_names: Sequence[str] | None = None,
    ) -> "Graph":
        """The graph that links the nodes of one class.

        A pandas Series of labels is matched to the nodes by its index. Others follow their order.
        """
        table = _labelled(features, ids, feature_names)
        by_position = not has_index(labels) or NodeIds(labels.index).are_rows
        if ids is not None and by_position and _is_reordering(ids, node_table(features).ids):
            raise InputError(
                "the labels could follow the features' rows or `ids`, which are in another order: "
                "pass them as a Series indexed by id"
            )
        classes, _ = as_classes(labels, table.ids)
        return cls.__new__(cls)._hold(table, pairs_within_classes(classes))

    @classmethod
    def from_networkx(cls, network: Any, features: Any = None) -> "Graph":
        """A graph from an undirected networkx graph, whose nodes become the ids.

        Args:
            network: The networkx graph. Weights are not read, and one of 0 or less is refused.
            features: The name of a node attribute (a number or a vector), a list of such names, a
                DataFrame indexed by the nodes, or an (n, q) array in the order of `network.nodes`.
                The default is every attribute.
        """
        if not is_networkx(network):
            raise InputError(f"expected a networkx graph; got {type(network).__name__}")
        ids, edges = networkx_edges(network)
        keys = [features] if isinstance(features, str) else features
        if isinstance(keys, list | tuple) and all(isinstance(key, str) for key in keys):
            frame = node_attributes(network, keys)
            return cls(frame, edges, ids=ids, feature_names=list(frame.columns))
        table = _labelled(network if features is None else features, None, None)
        rows = table.ids.match(ids, "the networkx graph", or_in_order=True)
        if len(rows) < len(table):
            raise InputError(
                f"the features have {len(table)} rows, and the networkx graph {len(rows)} nodes: "
                "add the others to the graph as isolated nodes, or take out their rows"
            )
        return cls(table.take(rows), edges, ids=ids)

    def _hold(self, table: NodeTable, pairs: Ints) -> "Graph":
        if len(table) < 2:
            raise InputError(f"a graph needs at least two nodes; got {len(table)}")
        labels = table.ids.labels
        if not isinstance(labels, tuple):  # they are an index, or there are none
            labels = range(len(table)) if table.ids.are_rows else tuple(labels)
        loops = pairs[:, 0] == pairs[:, 1]
        self.__dict__.update(
            table=NodeTable(owned_floats(table), NodeIds(labels, "rows"), table.names),
            edges=frozen(pairs_from_ranks(distinct(pair_ranks(pairs)[~loops]))),
            self_loops=int(loops.sum()),
        )
        return self

    @cached_property
    def features(self) -> Floats:
        """The read-only (n, q) array. Sparse features are made dense here, on first use."""
        return dense(self.table.cells)

    @property
    def ids(self) -> Sequence[Hashable]:
        return self.table.ids.labels

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return self.table.column_names

    @cached_property
    def precision(self) -> Floats:
        """Each column's relative rounding: 2⁻²³ if it was once float32, for example."""
        return frozen(column_precision(self.features))

    def to_networkx(self) -> Any:
        """The networkx graph on the ids, with each node's row as its attribute `features`."""
        import networkx

        network = networkx.Graph()
        network.add_nodes_from(
            (node, {"features": row}) for node, row in zip(self.ids, self.features, strict=True)
        )
        network.add_edges_from((self.ids[i], self.ids[j]) for i, j in self.edges.tolist())
        return network

    @property
    def n_nodes(self) -> int:
        return len(self.table)

    @property
    def n_features(self) -> int:
        return self.table.cells.shape[1]

    @property
    def n_edges(self) -> int:
        return len(self.edges)

    @property
    def n_pairs(self) -> int:
        return count_pairs(self.n_nodes)

    @cached_property
    def edge_ranks(self) -> Ints:
        """The edges' ranks, ascending."""
        return frozen(pair_ranks(self.edges))

    @cached_property
    def degrees(self) -> Ints:
        return frozen(count_degrees(self.edges, self.n_nodes))

    def linked(self, pairs: Any) -> Bools:
        """Which of these pairs of row numbers or ids are edges."""
        pairs = pairs_by_row(self, pairs)
        return contains(self.edge_ranks, pair_ranks(pairs)) & (pairs[:, 0] != pairs[:, 1])

    def explicit(self) -> "Graph":
        """The graph with its edges listed: itself."""
        return self

    def subgraph(self, nodes: Any) -> "Graph":
        """The graph on these row numbers, ids or this mask, renumbered in the order given."""
        if has_index(nodes) and nodes.dtype.kind == "b" and not self.table.ids.are_absent:
            rows = self.table.ids.match(nodes.index, "the mask")
            nodes = np.sort(rows[nodes.to_numpy(dtype=bool, na_value=False)])
        nodes = list(nodes)
        if not all(isinstance(node, int | np.integer | np.bool_) for node in nodes):
            nodes = self.table.ids.rows(nodes, "nodes")
        nodes = np.arange(self.n_nodes)[nodes]
        position = np.full(self.n_nodes, -1)
        position[nodes] = np.arange(len(nodes))
        edges = position[self.edges]
        return Graph(self.table.take(nodes), edges[(edges >= 0).all(axis=1)])

    def with_edges(self, edges: Any) -> "Graph":
        """The same nodes, with other edges."""
        return Graph(self.table, edges)

    def __repr__(self) -> str:
        return f"Graph({self.n_nodes:,} nodes, {self.n_features} features, {self.n_edges:,} edges)"

    def _repr_html_(self) -> str:
        names = ", ".join(self.feature_names[:8]) + (", …" if self.n_features > 8 else "")
        counts = {"nodes": f"{self.n_nodes:,}", "edges": f"{self.n_edges:,}"}
        return html_table("Graph", counts | {"features": f"{self.n_features:,}: {names}"})


def count_nodes(graph: LabelledNodes) -> int:
    """The number of nodes of what a user passed as a graph."""
    if isinstance(graph, Graph):
        return graph.n_nodes  # which leaves sparse features sparse
    if not isinstance(graph, LabelledNodes):
        kind = "a networkx graph" if is_networkx(graph) else type(graph).__name__
        raise InputError(
            f"expected a Graph, such as Graph(features, edges) or Graph.from_networkx(network); "
            f"got {kind}"
        )
    return len(graph.features)


def ids_of(graph: LabelledNodes) -> NodeIds:
    """The ids of a graph's nodes, among which a number means a row."""
    return graph.table.ids if isinstance(graph, Graph) else NodeIds(range(count_nodes(graph)))


def nodes_of(features: Any) -> tuple[LabelledNodes, NodeIds]:
    """A graph as it is, or features as one with no edges; and how to find nodes in what was given.

    A `Graph` takes every number for a row, whereas in a DataFrame it may also be an id.
    """
    if isinstance(features, LabelledNodes):
        return features, ids_of(features)
    table = _labelled(features, None, None)
    return Graph.__new__(Graph)._hold(table, NO_PAIRS), table.ids


def pairs_by_row(graph: LabelledNodes, pairs: Any, name: str = "pairs") -> Ints:
    """Pairs as (m, 2) row numbers. Numbers are rows already, and anything else is an id."""
    ids = ids_of(graph)
    if ids.are_absent:
        return as_node_tuples(pairs, len(ids), name)
    return find_node_tuples(pairs, ids, name)


def _labelled(features: Any, ids: Any, names: Sequence[str] | None) -> NodeTable:
    """The user's table under these ids and names. Labels that it has already are matched."""
    table = node_table(features)
    if names is None:
        table = table.without_id_columns()
    elif table.names is not None and sorted(map(str, names)) == sorted(table.names):
        table = table.select(list(map(str, names)))
    elif len(names) == table.cells.shape[1]:
        table = replace(table, names=tuple(names))
    else:
        raise InputError(
            f"{len(names)} feature names were given for {table.cells.shape[1]} columns"
        )
    if ids is None:
        if is_frame(features) and table.ids.are_numbers and features.index.has_duplicates:
            # Joining frames repeats their row numbers, which then name nothing.
            rows = replace(table.ids, labels=range(len(table)), repeating=table.ids.labels)
            return replace(table, ids=rows)
        require_distinct(table.ids.labels, "node id")
        return table
    if len(ids) != len(table):
        raise InputError(f"{len(ids)} ids were given for {len(table)} nodes")
    require_distinct(ids, "node id")
    if _is_reordering(ids, table.ids):
        table = table.take(table.ids.find(ids))
    return replace(table, ids=NodeIds(tuple(ids), "rows"))


def _is_reordering(ids: Any, own: NodeIds) -> bool:
    """Whether these are a table's own ids in another order."""
    return not own.are_rows and set(ids) == set(own.labels) and list(ids) != list(own.labels)
