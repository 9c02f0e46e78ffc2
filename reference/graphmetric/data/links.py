"""The one way in for edges: lists, adjacency matrices and networkx graphs as pairs of rows."""

import numbers
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints, as_node_tuples, is_sparse, places_where
from graphmetric.data.ids import NodeIds, as_index, require_distinct
from graphmetric.data.table import is_frame, is_graph, is_networkx
from graphmetric.errors import InputError
from graphmetric.text import note

MATRIX = "the adjacency matrix"


def edge_rows(edges: Any, nodes: NodeIds) -> Ints:
    """The (m, 2) rows that a list, an adjacency matrix, a `Graph` or a networkx graph links."""
    if is_graph(edges):
        return _graph_rows(edges, nodes)[edges.edges]
    if is_networkx(edges):
        labels, pairs = networkx_edges(edges)
        # An isolated node that the table lacks does no harm.
        needed = (nodes.find(labels) >= 0) | np.isin(np.arange(len(labels)), pairs)
        rows = np.full(len(labels), -1)
        rows[needed] = nodes.match(as_index(labels)[needed], "the networkx graph")
        return rows[pairs]
    if is_sparse(edges) or _is_matrix(edges, nodes):
        return adjacency_rows(edges, nodes)
    return find_node_tuples(edges, nodes, "edges")


def find_node_tuples(tuples: Any, nodes: NodeIds, name: str = "pairs", width: int = 2) -> Ints:
    """Pairs or longer tuples of ids or of row numbers, as row numbers in the order given."""
    ends = _as_columns(tuples, name, width)
    by_row = nodes.numbers == "rows" or nodes.are_rows
    if ends.size == 0 or (ends.dtype.kind in "iuf" and by_row and not nodes.columns):
        return as_node_tuples(ends, len(nodes), name, width)
    return nodes.rows(ends.ravel(), name, per_row=width).reshape(-1, width)


def adjacency_rows(matrix: Any, nodes: NodeIds, *, or_in_order: bool = False) -> Ints:
    """The rows that a matrix of 0 and 1 links. A DataFrame is matched by its labels."""
    labels = None
    if is_frame(matrix):
        labels, matrix = labelled_square(matrix)
    if not is_sparse(matrix):
        matrix = _numbers(matrix)
    if labels is None and matrix.shape != (n := len(nodes), n):
        raise InputError(f"{MATRIX} must have shape ({n}, {n}); got {matrix.shape}")
    pairs, values = matrix_entries(matrix)
    if len(odd := np.flatnonzero((values != 0) & (values != 1))):
        raise InputError(
            f"{MATRIX} holds {values[odd[0]]} at {tuple(pairs[odd[0]].tolist())}; edges have no "
            "weights, so pass 0 and 1, such as matrix > 0"
        )
    if labels is None:
        nodes.require_plain_order(MATRIX)
        return pairs[values != 0]
    return nodes.match(labels, MATRIX, or_in_order=or_in_order)[pairs]


def matrix_entries(matrix: Any) -> tuple[Ints, Any]:
    """The places and values of a sparse matrix's stored entries, or of a dense one's non-zeros."""
    if is_sparse(matrix):
        stored = matrix.tocoo()
        return np.column_stack([stored.row, stored.col]).astype(np.int64), stored.data
    places = places_where(matrix, lambda block: block != 0)
    return places, matrix[places[:, 0], places[:, 1]]


def weighted_pairs(
    graph: Any, weight: str = "weight", default: float | None = None
) -> tuple[Sequence[Hashable], Ints, Floats]:
    """The ids, the pairs as places among them, and the weights of a networkx graph or a matrix.

    A pair comes as often as it is stored, so a symmetric matrix gives each both ways round.

    Args:
        graph: An undirected networkx graph, or a square sparse matrix. Stored zeros count.
        weight: The edge attribute to read.
        default: The weight of an edge that lacks it. By default that is an error.
    """
    if is_sparse(graph):
        if graph.ndim != 2 or graph.shape[0] != graph.shape[1] or graph.dtype.kind not in "biuf":
            raise InputError(f"the matrix must be square and real; got {graph.shape} {graph.dtype}")
        pairs, values = matrix_entries(graph.tocoo().tocsr())  # which adds up repeated entries
        return range(graph.shape[0]), pairs, values.astype(np.float64)
    if graph.is_directed():
        raise InputError("the graph is directed: pass graph.to_undirected() to link both ways")
    places = {node: place for place, node in enumerate(graph)}
    edges = list(graph.edges.data(weight, default))
    for first, second, value in edges:
        if not isinstance(value, numbers.Real | np.bool_):
            raise InputError(f"edge {(first, second)!r} has {weight} {value!r}, which is no number")
    pairs = np.array([(places[u], places[v]) for u, v, _ in edges], np.int64).reshape(-1, 2)
    return list(places), pairs, np.array([value for *_, value in edges], dtype=np.float64)


def networkx_edges(network: Any) -> tuple[Sequence[Hashable], Ints]:
    """The ids and edges of a networkx graph. A weight that may mean "no link" is refused."""
    ids, pairs, weights = weighted_pairs(network, default=1)
    if len(odd := np.flatnonzero(~(weights > 0))):
        first, second = pairs[odd[0]]
        raise InputError(
            f"edge {(ids[first], ids[second])!r} has weight {weights[odd[0]]:g}, but weights are "
            "not read and it would count as a link: remove the edge or its weight"
        )
    if (weights != 1).any():
        note("the edges' weights are not read: each is one link")
    return ids, pairs


def _graph_rows(graph: Any, nodes: NodeIds) -> Ints:
    """The row of each node of a `Graph`. Unless both sides have ids, they go row for row."""
    if not (graph.table.ids.are_absent or nodes.are_absent):
        return nodes.match(graph.ids, "the graph", or_in_order=True)
    if graph.n_nodes != len(nodes):
        raise InputError(f"the graph has {graph.n_nodes} nodes, and the features {len(nodes)} rows")
    nodes.require_plain_order("the graph")
    return np.arange(len(nodes))


def _is_matrix(edges: Any, nodes: NodeIds) -> bool:
    """A list of edges has two columns. A matrix with labels may leave isolated nodes out."""
    shape: Any = getattr(edges, "shape", ())
    if len(shape) != 2 or not shape[0] == shape[1] > 2:
        return False
    labelled = is_frame(edges) and set(map(str, edges.index)) == set(map(str, edges.columns))
    return labelled or shape[0] == len(nodes)


def _as_columns(pairs: Any, name: str, width: int) -> Any:
    if len(getattr(pairs, "shape", ())) > 1:
        # Columns of different types would meet as floats, which round long ids.
        mixed = is_frame(pairs) and pairs.dtypes.nunique() > 1
        ends = np.asarray(pairs, dtype=object if mixed else None)
    else:
        try:
            rows = [tuple(row) for row in pairs]
        except TypeError:
            raise InputError(f"{name} must be rows of {width} nodes") from None
        if odd := [row for row in rows if len(row) != width]:
            raise InputError(
                f"{name} must have shape (m, {width}), with no weight or label; got {odd[0]}"
            )
        cells = [cell for row in rows for cell in row]
        plain = all(isinstance(cell, int | np.signedinteger) for cell in cells)
        ends = (np.array(cells) if plain else np.fromiter(cells, object)).reshape(-1, width)
    if ends.size and (ends.ndim != 2 or ends.shape[1] != width):
        raise InputError(
            f"{name} must have shape (m, {width}), with no weight or label; got {ends.shape}"
        )
    return ends


def labelled_square(frame: Any, name: str = MATRIX) -> tuple[Any, Any]:
    """The nodes that label a frame, if any do, and the frame with its columns in that order."""
    import pandas as pd

    if frame.shape[0] != frame.shape[1]:
        raise InputError(f"{name} must be square; got shape {frame.shape}")
    if any(map(pd.api.types.is_extension_array_dtype, frame.dtypes)):
        frame = frame.astype(object).infer_objects()  # NumPy takes nullable numbers for objects
    plain = pd.RangeIndex(len(frame))
    given = [axis for axis in frame.axes if not axis.identical(plain)]
    for axis in given:
        require_distinct(axis, f"in {name}, the label")
    if not given:
        return None, frame
    places = NodeIds(frame.columns).find(frame.index)
    if (places >= 0).all():
        return frame.index, frame.iloc[:, places]
    if len(given) == 2:
        stray = frame.index[places < 0].tolist()[0]
        raise InputError(f"{name} has a row {stray!r}, but no column of that name")
    return given[0], frame


def _numbers(matrix: Any) -> Any:
    try:
        array = np.asarray(matrix)
        return array if array.dtype.kind in "biuf" else np.array(array.tolist(), dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{MATRIX} must be a square matrix of 0 and 1") from None
