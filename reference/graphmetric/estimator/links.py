"""Users' edges and pairs, of any type, as row numbers of a node table."""

import inspect
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphmetric.arrays import Ints, as_count
from graphmetric.data.graph import Graph
from graphmetric.data.id_columns import whole_number
from graphmetric.data.ids import NodeIds
from graphmetric.data.links import edge_rows, find_node_tuples
from graphmetric.data.synthetic import ImplicitGraph
from graphmetric.data.table import is_frame, is_networkx, node_table
from graphmetric.errors import InputError
from graphmetric.estimator.nodes import Nodes, as_nodes, with_numbers_as_ids

BY_NODE = np.dtype([("node", np.int64), ("neighbours", object), ("total", np.int64)])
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
    rows = enumerate(np.split(links.indices, links.indptr[1:-1]))
    return np.array([(node, others, n_nodes) for node, others in rows], dtype=BY_NODE)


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
    if isinstance(features, Nodes) and isinstance(edges, Graph):  # both are our own, row for row
        return nodes, bare_graph(edges.edges, len(nodes))
    if edges is None:
        return nodes, as_links(features, nodes)
    if nodes.lookup.are_absent and (ids := _ids_before_pipeline(len(nodes))) is not None:
        _require_same_reading(edges, ids, nodes.lookup)
    return nodes, as_links(edges, nodes)


def in_id_order(nodes: Nodes, graph: Graph) -> tuple[Nodes, Graph]:
    """The same graph with its rows sorted by id, so that their order changes no random draw."""
    if nodes.lookup.are_rows:
        return nodes, graph
    wholes = ((whole_number(label), str(label)) for label in nodes.lookup.labels)
    keys = [(whole is None, whole or 0, text) for whole, text in wholes]
    order = np.array(sorted(range(len(keys)), key=keys.__getitem__))
    return nodes.take(order), bare_graph(np.argsort(order)[graph.edges], len(nodes))


def as_links(edges: Any, nodes: Nodes) -> Graph:
    """The bare graph of a list of edges, an adjacency matrix, a `Graph` or a networkx graph."""
    return bare_graph(_linked_rows(edges, nodes.lookup), len(nodes))


def as_row_pairs(pairs: Any, nodes: Nodes, name: str = "pairs") -> Ints:
    """Pairs of ids or of row numbers, as (m, 2) row numbers in the order given."""
    return find_node_tuples(pairs, nodes.lookup, name)


def as_rows(wanted: Any, nodes: Nodes, name: str) -> Ints:
    """Ids or row numbers, as row numbers."""
    if isinstance(wanted, str) or not isinstance(wanted, Iterable):
        raise InputError(f"{name} must be a list; got {wanted!r}")
    return nodes.lookup.rows(wanted, name)


def _linked_rows(edges: Any, ids: NodeIds) -> Ints:
    n = len(ids)
    if isinstance(edges, np.ndarray) and edges.dtype == BY_NODE:
        return _among_own_rows(edges, ids)
    if sparse.issparse(edges) and edges.shape[0] == n < edges.shape[1]:
        raise InputError(
            f"the adjacency matrix has shape {edges.shape}; to let scikit-learn split the "
            "nodes, pass edges_by_node(edges, n_nodes)"
        )
    return edge_rows(edges, ids)


def _ids_before_pipeline(n_nodes: int) -> NodeIds | None:
    """The ids of the DataFrame that a calling Pipeline has turned into an array, if there is one.

    scikit-learn tells a step nothing of the Pipeline's input, so this looks at the callers'
    argument `X`. It serves only to refuse, and never changes a result.
    """
    caller = inspect.currentframe()
    while caller := caller and caller.f_back:
        if caller.f_globals.get("__name__") == "sklearn.pipeline":
            given: Any = caller.f_locals.get("X")
            if is_frame(given) and len(given) == n_nodes and given.index.is_unique:
                return with_numbers_as_ids(node_table(given).ids)
    return None


def _require_same_reading(edges: Any, ids: NodeIds, rows: NodeIds) -> None:
    by_id = _linked_rows(edges, ids)
    with suppress(InputError):
        if np.array_equal(by_id, _linked_rows(edges, rows)):
            return
    raise InputError(
        "the edges name nodes by the DataFrame's index, but an earlier step of the Pipeline drops "
        'it, which leaves row numbers: call pipeline.set_output(transform="pandas") first'
    )


def _among_own_rows(rows: Any, ids: NodeIds) -> Ints:
    """The edges among some rows of `edges_by_node`, as places in those rows."""
    if len(rows) != (n := len(ids)):
        raise InputError(f"edges_by_node has {len(rows)} rows, and the features {n}")
    if (own := pd.Index(rows["node"])).has_duplicates:
        raise InputError("a row of edges_by_node is repeated: split the nodes without replacement")
    # These rows may be a fold, in any order: the ids are shuffled only if out of step with them.
    if ids.numbers == "ids" and ids.are_numbers and not ids.are_rows:
        labels = ids.index[np.argsort(own)]
        if not labels.is_monotonic_increasing and labels.isin(range(rows["total"][0] + 1)).all():
            raise InputError(
                "edges_by_node follows the features' rows, but its edges could as well mean the "
                "numbers in their index, which are in another order: pass features.sort_index() "
                "to go by those, or features.reset_index(drop=True) to go by position"
            )
    first = np.repeat(np.arange(n), [len(row) for row in rows["neighbours"]])
    second = own.get_indexer(np.concatenate(rows["neighbours"]))
    return np.column_stack([first, second])[first < second]
