"""A graph from its files."""

from collections.abc import Sequence
from typing import Any

from graphmetric.arrays import Ints
from graphmetric.data.graph import Graph
from graphmetric.data.table import NodeTable
from graphmetric.errors import InputError
from graphmetric.files import graphml
from graphmetric.files.edges import read_edges
from graphmetric.files.nodes import read_nodes
from graphmetric.files.opening import FilePath, ending
from graphmetric.files.options import DEFAULTS, ReadOptions


def read_graph(
    nodes: FilePath,
    edges: FilePath | None = None,
    options: ReadOptions = DEFAULTS,
    *,
    columns: Sequence[str] | None = None,
) -> Graph:
    """Read a graph whose features are all numbers.

    What is skipped, merged or dropped is logged as a warning under the name "graphmetric".

    Args:
        nodes: A table with an id column and features, or a .npy, .npz or GraphML file.
        edges: A list of pairs of ids, or an adjacency matrix. It may be left out if `nodes` is a
            .npz or GraphML file that holds the edges too.
        options: What the files do not say for themselves.
        columns: The features to take, by name and in this order. The default is all.

    Raises:
        InputError: If a file is faulty or could be read in two ways. The message names the place.
    """
    return as_graph(*read_network(nodes, edges, options, columns=columns, numeric=True), nodes)


def as_graph(table: NodeTable, edges: Any, path: FilePath) -> Graph:
    """The graph on the nodes that were read from a file, which any message names."""
    try:
        return Graph(table, edges, feature_names=table.names)
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None


def read_network(
    nodes: FilePath,
    edges: FilePath | None = None,
    options: ReadOptions = DEFAULTS,
    *,
    columns: Sequence[str] | None = None,
    numeric: bool = False,
) -> tuple[NodeTable, Ints]:
    """The table of `read_nodes`, with text and empty cells left in, and the edges as its rows."""
    table = read_nodes(nodes, options, columns=columns, numeric=numeric, edges=edges)
    if len(table) < 2:
        raise InputError(f"{nodes}: a graph needs at least two nodes; got {len(table)}")
    if edges is None and ending(nodes) not in (".npz", *graphml.ENDINGS):
        raise InputError(f"{nodes} holds only nodes: name a file of edges too")
    numbered = table.column_names[0] == "0"
    return table, read_edges(edges or nodes, table.ids.labels, options, numbered)
