"""GraphML as a node table and an edge list, so that the checks for tables apply to it too.

networkx's reader is not used: it merges repeated nodes, and invents those that an edge misspells.
"""

from collections.abc import Callable
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from graphmetric.errors import InputError
from graphmetric.files.opening import FilePath, reading
from graphmetric.files.tables import Table

ENDINGS = (".graphml", ".xml")


def node_table(path: FilePath) -> Table:
    """A row for each node: its id, then its attributes."""
    table = _table(path, "node", ["id"], lambda _, node: [node.get("id", "")])
    if len(table) == 0:
        raise InputError(f"{path} holds no nodes")
    return table


def edge_table(path: FilePath) -> Table:
    """A row for each edge: its ends, whether it is directed, then its attributes."""

    def structure(graph: Element, edge: Element) -> list[str]:
        default = "true" if graph.get("edgedefault") == "directed" else "false"
        kind = "directed" if edge.get("directed", default) in ("true", "1") else "undirected"
        return [edge.get("source", ""), edge.get("target", ""), kind]

    return _table(path, "edge", ["source", "target", "type"], structure)


def _table(
    path: FilePath, kind: str, names: list[str], structure: Callable[[Element, Element], list[str]]
) -> Table:
    with reading(path, "GraphML", ElementTree.ParseError, ValueError, LookupError):
        root = ElementTree.parse(path).getroot()
    graphs = root.findall(".//{*}graph")
    if len(graphs) != 1 or root.find(".//{*}hyperedge") is not None:
        raise InputError(
            f"{path} must hold one GraphML graph with no hyperedge; it has {len(graphs)}"
        )
    # A key with no name goes by its id. Those of the drawing program yEd hold shapes.
    keys = [key for key in root.findall("{*}key") if key.get("for", "all") in (kind, "all")]
    name_of = {key.get("id", ""): key.get("attr.name") or key.get("id", "") for key in keys}
    shapes = {key.get("id") for key in keys if "yfiles.type" in key.attrib}

    def attributes(element: Element) -> dict[str, str]:
        found = ((data.get("key", ""), data.text or "") for data in element.findall("{*}data"))
        return {name_of.get(key, key): text for key, text in found if key not in shapes}

    elements = graphs[0].findall("{*}" + kind)
    given = list(map(attributes, elements))
    # The columns follow the data, because networkx declares its keys backwards.
    defaults = {name: "" for values in given for name in values}
    for key in keys:
        if (default := key.findtext("{*}default")) is not None:
            defaults[name_of[key.get("id", "")]] = default
    defaults.pop("id", None)  # igraph repeats each element's id as an attribute
    rows = [
        [cell.strip() for cell in structure(graphs[0], element)]
        + [values.get(name, default).strip() for name, default in defaults.items()]
        for element, values in zip(elements, given, strict=True)
    ]
    names = [*names, *defaults]
    strings = {
        name_of[key.get("id", "")] for key in keys if key.get("attr.type", "string") == "string"
    }
    text = [place for place, name in enumerate(names) if name in strings]
    cells = np.array(rows, dtype=object).reshape(len(rows), len(names))
    return Table(path, cells, np.arange(len(rows)) + 1, kind, names, text_columns=text)
