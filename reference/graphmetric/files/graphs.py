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

    **Text tables** may be compressed with gzip. The separator is whichever of comma, semicolon,
    tab, bar or whitespace gives most of the first 100 rows one width. Quotes are read first, so a
    quoted cell may hold a separator, a line break or `#`. Lines that start with `#` or `%` are
    comments; where ids start so too, a comment needs a space after the mark. In a whitespace file,
    a `#` between spaces also ends a line. Empty rows and columns are skipped, and so is a title
    that could not be a broken row. A decimal comma is read when the table proves it, as `1,5` does
    and `1,234` does not.

    **A header** is recognised from the cells, and from whether the edges name the first row. A
    first row of edges such as `0,1` or `u,v` may be a header or an edge. It is read as an edge,
    with a note, unless a lower id follows, 20 rows or more are in no order, or the columns of the
    nodes are numbered too. A sorted list from pandas looks just like one with no header, so name
    its columns.

    **The ids** are in the column named `id`; or else in the one that holds the ids of the first
    1,000 edges, preferring a name like `user_id`; or, with no list of edges, in the first.
    Fractions are taken for ids only if the edges name them. An unnamed first column beside the ids
    and a copy of the ids are left out. A count of the rows is refused just before the ids, and is a
    feature elsewhere, as a rank is.

    **A row of nodes** is an error if it is short or long, since nothing says which cell is missing;
    if its id is empty or repeated; or if it is last and looks like a total or a footnote. `TRUE`
    and `FALSE` are 1 and 0. In GraphML, workbooks and Parquet, a column with a string such as `007`
    holds categories. A GraphML key with no `attr.name` goes by its id.

    **The ends of an edge** are the columns `source` and `target`, `from` and `to`, or `src` and
    `dst`; or else the only two that hold ids; or else the first two. An unknown id is an error. An
    adjacency matrix follows the order of the nodes, unless it is labelled with their ids. Three
    cases need `first_row`: row numbers that never name row 0, an array whose numbers fit both the
    rows and the ids, and an unlabelled matrix beside ids that number the nodes in another order.

    Args:
        nodes: A table with an id column and features, or a .npy, .npz or GraphML file.
        edges: A list of pairs of ids, or an adjacency matrix. It may be left out if `nodes` is a
            .npz or GraphML file that holds the edges too.
        options: What the files do not say for themselves.
        columns: The features to take, by name and in this order. The default is all.

    Raises:
        InputError: If a file is faulty or could be read in two ways. The message names the place.
    """
    return graph_of_file(*read_network(nodes, edges, options, columns=columns, numeric=True), nodes)


def graph_of_file(table: NodeTable, edges: Any, path: FilePath) -> Graph:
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
