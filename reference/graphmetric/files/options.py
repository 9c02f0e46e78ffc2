"""What the user can say about files that do not speak for themselves."""

from collections.abc import Sequence
from dataclasses import dataclass

from graphmetric.errors import InputError


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a graph's files. Each is also a command-line option, spelled with dashes.

    A column is given by its name, or by its number from 1.

    Attributes:
        encoding: The encoding of text files. The default is UTF-8, with or without a mark.
        decimal: "." or ",". The other mark may then group thousands.
        nodes_header: Whether the node table's first row names its columns.
        edges_header: The same for a list of edges or pairs.
        id_column: The column of node ids, or "none" to number the rows.
        first_row: 0 or 1: the number by which other files name the first node, if the nodes have
            no ids or an array counts rows. Giving it says that arrays and matrices follow the rows.
        ignore_columns: Columns of the node table that are not features.
        categories: Columns of the node table to keep as text, even if they hold numbers.
        edge_columns: The two columns that hold an edge's ends.
        edge_label: A column that says whether each row is an edge (1, true or yes) or not (0, -1,
            false or no).
        ignore_edge_data: Count every listed pair, or entry other than 0, as a plain edge.
        symmetrize: Accept a directed graph: a link in either direction is an edge.
    """

    encoding: str = "utf-8-sig"
    decimal: str | None = None
    nodes_header: bool | None = None
    edges_header: bool | None = None
    id_column: str | None = None
    first_row: int | None = None
    ignore_columns: Sequence[str] = ()
    categories: Sequence[str] = ()
    edge_columns: Sequence[str] | None = None
    edge_label: str | None = None
    ignore_edge_data: bool = False
    symmetrize: bool = False

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ','; got {self.decimal!r}")
        if self.first_row not in (None, 0, 1):
            raise InputError(f"first_row must be 0 or 1; got {self.first_row!r}")
        for name in ("ignore_columns", "categories", "edge_columns"):
            if isinstance(getattr(self, name), str):
                raise InputError(f"{name} must be a list of columns, not one string")
        if self.edge_columns is not None and len(set(self.edge_columns)) != 2:
            raise InputError(f"an edge needs two different columns; got {self.edge_columns}")


DEFAULTS = ReadOptions()
