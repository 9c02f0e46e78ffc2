"""Users' edges and pairs, of any type, as row numbers of a node table."""

import logging
import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphmetric.arrays import Ints, as_count
from graphmetric.data.graph import Graph
from graphmetric.data.synthetic import ImplicitGraph
from graphmetric.errors import InputError
from graphmetric.estimator.nodes import Nodes, as_nodes, is_networkx

BY_NODE = np.dtype([("node", np.int64), ("neighbours", object)])
"""A row of `edges_by_node`. It is no sparse matrix, since `cross_validate` takes none as `y`."""


def edges_by_node(edges: Any, n_nodes: int) -> Any:
    """The edges as a `y` with one row for each node, for scikit-learn's model selection.

    A row holds a node's number and those of its neighbours. So any subset of the rows still says
    which nodes they are, and `fit` and `score` use only the edges among those.

    Args:
        edges: (m, 2) row numbers, or a sparse adjacency matrix.
        n_nodes: The number of rows of the features.
    """
    links = adjacency(bare_graph(edges, as_count(n_nodes, "n_nodes", low=2)))
    return np.array(list(enumerate(np.split(links.indices, links.indptr[1:-1]))), dtype=BY_NODE)


def bare_graph(edges: Any, n_nodes: int) -> Graph:
    """A graph without features, to hold edges and to sample pairs from."""
    return Graph(np.zeros((n_nodes, 1)), edges)


def adjacency(graph: Graph) -> Any:
    """The symmetric CSR matrix of 0 and 1."""
    shape = graph.n_nodes, graph.n_nodes
    upper = sparse.csr_array((np.ones(graph.n_edges), tuple(graph.edges.T)), shape=shape)
    return upper + upper.T


def as_graph(features: Any, edges: Any, nodes: Nodes | None = None) -> tuple[Nodes, Graph]:
    """The arguments of `fit`, as a table and a bare graph. `nodes` is the table, if read."""
    if edges is None and isinstance(features, ImplicitGraph):
        edges = features.explicit()
    if edges is None and not (isinstance(features, Graph) or is_networkx(features)):
        raise InputError(
            "the edges are missing: pass them after the features "
            "(the learner requires y to be passed, but the target y is None)"
        )
    nodes = as_nodes(features) if nodes is None else nodes
    return nodes, as_links(features if edges is None else edges, nodes)


def as_links(edges: Any, nodes: Nodes) -> Graph:
    """The bare graph of a list of edges, an adjacency matrix, a `Graph` or a networkx graph."""
    n = len(nodes)
    if isinstance(edges, Graph):
        if edges.n_nodes != n:
            raise InputError(f"the graph has {edges.n_nodes} nodes, and the features {n} rows")
        return bare_graph(edges.edges, n)
    if isinstance(edges, np.ndarray) and edges.dtype == BY_NODE:
        return bare_graph(_among_own_rows(edges, n), n)
    if is_networkx(edges):
        edges = _networkx_edges(edges)
    elif n > 2 and getattr(edges, "shape", None) == (n, n) and not sparse.issparse(edges):
        edges = sparse.csr_array(_in_node_order(edges, nodes))
    if sparse.issparse(edges):
        if edges.shape[0] == n < edges.shape[1]:
            raise InputError(
                f"the adjacency matrix has shape {edges.shape}; to let scikit-learn split the "
                "nodes, pass edges_by_node(edges, n_nodes)"
            )
        return bare_graph(sparse.csr_array(edges), n)
    return bare_graph(as_row_pairs(edges, nodes, "edges"), n)


def as_row_pairs(pairs: Any, nodes: Nodes, name: str = "pairs") -> Ints:
    """Pairs of ids or of row numbers, as (m, 2) row numbers in the order given."""
    if not hasattr(pairs, "shape"):
        try:
            pairs = pd.DataFrame([(first, second) for first, second in pairs], dtype=object)
        except (TypeError, ValueError):
            raise InputError(f"{name} must be rows of two nodes, with no weight or label") from None
    ends = np.asarray(pairs)
    if ends.size and (ends.ndim != 2 or ends.shape[1] != 2):
        raise InputError(
            f"{name} must have shape (m, 2), with no weight or label; got {ends.shape}"
        )
    return as_rows(ends.ravel(), nodes, name).reshape(-1, 2)


def as_rows(wanted: Any, nodes: Nodes, name: str) -> Ints:
    """Ids or row numbers, as row numbers."""
    if isinstance(wanted, str) or not isinstance(wanted, Iterable):
        raise InputError(f"{name} must be a list; got {wanted!r}")
    cells = wanted if isinstance(wanted, np.ndarray) else list(wanted)
    index = pd.Index(cells, tupleize_cols=False).infer_objects()
    if index.dtype.kind in "iuf" and (
        nodes.numbered or nodes.ids.equals(pd.RangeIndex(len(nodes)))
    ):
        known = pd.RangeIndex(len(nodes))
        fault = f"but the nodes are 0 to {len(nodes) - 1}"
    else:
        known, fault = nodes.ids, "which is not among the ids of the features"
        if index.dtype.kind in "iuf":
            fault += "; to use row numbers, reset the features' index"
    rows = known.get_indexer(index)
    if (rows < 0).any():
        raise InputError(f"the {name} name node {index[rows < 0].tolist()[0]!r}, {fault}")
    return rows.astype(np.int64)


def _networkx_edges(network: Any) -> list[tuple[Any, Any]]:
    if network.is_directed():
        raise InputError("the graph is directed: pass graph.to_undirected() to link both ways")
    weighted = [edge for edge in network.edges.data("weight", 1) if edge[2] != 1]
    for first, second, weight in weighted:
        if not (isinstance(weight, numbers.Real) and float(weight) > 0):
            raise InputError(
                f"edge {(first, second)!r} has weight {weight!r}, but weights are not read and "
                "it would count as a link: remove the edge or its weight"
            )
    if weighted:
        logging.getLogger(__name__).warning("the edges' weights are not read: each is one link")
    return list(network.edges())


def _in_node_order(matrix: Any, nodes: Nodes) -> Any:
    """A dense adjacency matrix. One with labels is matched by them."""
    if isinstance(matrix, pd.DataFrame):
        rows, columns = (
            np.argsort(as_rows(labels, nodes, "adjacency matrix's labels"))
            for labels in matrix.axes
        )
        matrix = matrix.iloc[rows, columns]
    try:
        return np.asarray(matrix, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError("the adjacency matrix must hold only 0 and 1") from None


def _among_own_rows(rows: Any, n: int) -> Ints:
    """The edges among some rows of `edges_by_node`, as places in those rows."""
    if len(rows) != n:
        raise InputError(f"edges_by_node has {len(rows)} rows, and the features {n}")
    if (own := pd.Index(rows["node"])).has_duplicates:
        raise InputError("a row of edges_by_node is repeated: split the nodes without replacement")
    first = np.repeat(np.arange(n), [len(row) for row in rows["neighbours"]])
    second = own.get_indexer(np.concatenate(rows["neighbours"]))
    return np.column_stack([first, second])[first < second]
