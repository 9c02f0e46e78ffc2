"""GraphML as a node table and an edge list, so that the checks for tables apply to it too.

networkx's reader is not used: it merges repeated nodes, and invents those that an edge misspells.
"""

from xml.etree import ElementTree

from graphmetric.errors import InputError
from graphmetric.files.opening import FilePath, reading

ENDINGS = (".graphml", ".xml")


def read_elements(path: FilePath, kind: str) -> list[list[str]]:
    """A header, then a row for each "node" or "edge": its id or its ends, then its attributes."""
    with reading(path, "GraphML"):
        root = ElementTree.parse(path).getroot()
    graphs = root.findall(".//{*}graph")
    if len(graphs) != 1 or root.find(".//{*}hyperedge") is not None:
        raise InputError(f"{path} must hold one GraphML graph, with no hyperedge")
    # A key with no name goes by its id. Those of the drawing program yEd hold shapes.
    keys = [key for key in root.findall("{*}key") if key.get("for", "all") in (kind, "all")]
    name_of = {key.get("id", ""): key.get("attr.name") or key.get("id", "") for key in keys}
    shapes = {key.get("id") for key in keys if "yfiles.type" in key.attrib}
    declared = {name_of[key.get("id", "")]: key.findtext("{*}default") for key in keys}
    defaults = {name: text for name, text in declared.items() if text is not None}
    structure = ["id"] if kind == "node" else ["source", "target"]
    directed = "true" if graphs[0].get("edgedefault") == "directed" else "false"

    records = []
    for element in graphs[0].findall("{*}" + kind):
        found = ((data.get("key", ""), data.text or "") for data in element.findall("{*}data"))
        record = {name_of.get(key, key): text for key, text in found if key not in shapes}
        if kind == "edge" and element.get("directed", directed) in ("true", "1"):
            record["direction"] = "directed"
        records.append(record | {name: element.get(name, "") for name in structure})
    # The columns follow the data, because networkx declares its keys backwards.
    names = list(dict.fromkeys([*structure, *(name for r in records for name in r), *defaults]))
    return [names, *([r.get(name, defaults.get(name, "")) for name in names] for r in records)]
