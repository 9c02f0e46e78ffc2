"""An undirected graph whose nodes carry features."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

import numpy as np

from graphmetric.arrays import Bools, Floats, Ints, as_features, as_pairs, frozen, is_sparse
from graphmetric.data.pairs import contains, count_pairs, distinct, pair_ranks, pairs_from_ranks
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

    Args:
        features: (n, q) numbers: an array, a memory map, a DataFrame or a sparse matrix.
        edges: (m, 2) node indices, or an (n, n) SciPy sparse adjacency matrix.
        ids: A distinct name for each node. The default is its index.
        feature_names: A name for each column. A DataFrame supplies its own.

    Attributes:
        edges: Each edge once as (i, j) with i < j, in rank order.
        self_loops: How many self-loops were dropped.
    """

    features: Floats
    edges: Ints
    ids: Sequence[Hashable]
    feature_names: tuple[str, ...]
    self_loops: int

    def __init__(
        self,
        features: Any,
        edges: Any,
        *,
        ids: Sequence[Hashable] | None = None,
        feature_names: Sequence[str] | None = None,
    ) -> None:
        if feature_names is None and hasattr(features, "columns"):
            feature_names = [str(name) for name in features.columns]
        table = as_features(features, feature_names)
        n, q = table.shape
        if n < 2:
            raise InputError(f"a graph needs at least two nodes; got {n}")
        names = [f"x{c}" for c in range(q)] if feature_names is None else feature_names
        if len(names) != q:
            raise InputError(f"{len(names)} feature names were given for {q} columns")
        pairs = _adjacent_pairs(edges, n) if is_sparse(edges) else as_pairs(edges, n, "edges")
        loops = pairs[:, 0] == pairs[:, 1]
        self.__dict__.update(
            features=table,
            edges=frozen(pairs_from_ranks(distinct(pair_ranks(pairs)[~loops]))),
            ids=range(n) if ids is None else _distinct_ids(ids, n),
            feature_names=tuple(names),
            self_loops=int(loops.sum()),
        )

    @classmethod
    def from_adjacency(cls, features: Any, adjacency: Any, **names: Any) -> "Graph":
        """A graph from a dense or sparse matrix of 0 and 1. An entry on either side is an edge."""
        from scipy.sparse import coo_array

        try:
            matrix = coo_array(adjacency)
        except (TypeError, ValueError):
            raise InputError("the adjacency matrix must be a square matrix of 0 and 1") from None
        return cls(features, matrix, **names)

    @classmethod
    def from_networkx(cls, network: Any, features: Any = None) -> "Graph":
        """A graph from an undirected networkx graph, whose nodes become the ids.

        Args:
            network: The networkx graph. Edge attributes are not read.
            features: The name of a node attribute (a number or a vector), a list of such names,
                or an (n, q) array in the order of `network.nodes`. The default is every attribute.
        """
        if network.is_directed():
            raise InputError("the graph is directed: pass graph.to_undirected() to link both ways")
        if features is None:
            features = list(dict.fromkeys(key for _, data in network.nodes.data() for key in data))
        if isinstance(features, str):
            features = [features]
        names = None
        if isinstance(features, list | tuple) and all(isinstance(key, str) for key in features):
            features, names = _node_attributes(network, features)
        index = {node: row for row, node in enumerate(network)}
        edges = [(index[u], index[v]) for u, v in network.edges()]
        return cls(features, edges, ids=list(index), feature_names=names)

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
        return len(self.features)

    @property
    def n_features(self) -> int:
        return self.features.shape[1]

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
        return frozen(np.bincount(self.edges.ravel(), minlength=self.n_nodes))

    def linked(self, pairs: Any) -> Bools:
        """Which of these pairs are edges."""
        pairs = as_pairs(pairs, self.n_nodes)
        return contains(self.edge_ranks, pair_ranks(pairs)) & (pairs[:, 0] != pairs[:, 1])

    def explicit(self) -> "Graph":
        """The graph with its edges listed: itself."""
        return self

    def subgraph(self, nodes: Any) -> "Graph":
        """The graph on these node indices, renumbered in the order given."""
        nodes = np.asarray(nodes)
        position = np.full(self.n_nodes, -1)
        position[nodes] = np.arange(len(nodes))
        edges = position[self.edges]
        return Graph(
            self.features[nodes],
            edges[(edges >= 0).all(axis=1)],
            ids=[self.ids[node] for node in nodes],
            feature_names=self.feature_names,
        )

    def __repr__(self) -> str:
        return f"Graph({self.n_nodes:,} nodes, {self.n_features} features, {self.n_edges:,} edges)"

    def _repr_html_(self) -> str:
        names = ", ".join(self.feature_names[:8]) + (", …" if self.n_features > 8 else "")
        counts = {"nodes": f"{self.n_nodes:,}", "edges": f"{self.n_edges:,}"}
        return html_table("Graph", counts | {"features": f"{self.n_features:,}: {names}"})


def count_nodes(graph: LabelledNodes) -> int:
    """The number of nodes of what a user passed as a graph."""
    if not isinstance(graph, LabelledNodes):
        raise InputError(
            f"expected a Graph, such as Graph(features, edges) or Graph.from_networkx(network); "
            f"got {type(graph).__name__}"
        )
    return len(graph.features)


def _adjacent_pairs(adjacency: Any, n: int) -> Ints:
    if adjacency.shape != (n, n):
        raise InputError(f"the adjacency matrix must have shape ({n}, {n}); got {adjacency.shape}")
    entries = adjacency.tocoo()
    if len(odd := np.flatnonzero((entries.data != 0) & (entries.data != 1))):
        raise InputError(
            f"the adjacency matrix holds {entries.data[odd[0]]} at "
            f"({entries.row[odd[0]]}, {entries.col[odd[0]]}); edges have no weights, "
            "so pass 0 and 1, such as matrix > 0"
        )
    return np.column_stack(entries.nonzero()).astype(np.int64)


def _distinct_ids(ids: Sequence[Hashable], n: int) -> tuple[Hashable, ...]:
    if len(ids) != n:
        raise InputError(f"{len(ids)} ids were given for {n} nodes")
    if len(set(ids)) != n:
        raise InputError(f"node id {Counter(ids).most_common(1)[0][0]!r} is repeated")
    return tuple(ids)


def _node_attributes(network: Any, keys: Sequence[str]) -> tuple[list[list[Any]], list[str]]:
    """The rows that these attributes make, and the names of their columns."""
    if not keys:
        raise InputError("the nodes have no attributes to use as features")
    rows, names = [], []
    for node, data in network.nodes.data():
        if missing := [key for key in keys if key not in data]:
            raise InputError(f"node {node!r} has no attribute {missing[0]!r}")
        cells = {
            f"{key}[{place}]" if np.ndim(data[key]) else key: value
            for key in keys
            for place, value in enumerate(np.ravel(data[key]).tolist())
        }
        rows.append(list(cells.values()))
        names = list(cells)
    return rows, names
