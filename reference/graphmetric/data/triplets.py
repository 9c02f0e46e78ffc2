"""Users' triplets (i, j, l): which column is which, and the rows that they name."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from graphmetric.arrays import Ints
from graphmetric.data.id_columns import columns_by_role, columns_named_like
from graphmetric.data.ids import NodeIds
from graphmetric.data.links import find_node_tuples
from graphmetric.data.table import column_names_of
from graphmetric.errors import InputError
from graphmetric.text import listed, shown

TRIPLET_NAMES = tuple(
    f"({names})s?([ _.]?(idx|index|row))?"
    for names in (
        "anchor|query|a|i",
        "positive|pos|near(er)?|closer?|similar|neighbou?r|target|p|j",
        "negative|neg|far(ther)?|further|dissimilar|impost[eo]r|n|k|l",
    )
)
"""What the three columns are called. In another order they would mean something else."""

NO_NODE_NAMES = "weights?|counts?|score"
"""Whole numbers under such a name may well be nodes' numbers too, by chance."""


def as_triplets(triplets: Any, nodes: NodeIds) -> Ints:
    """(B, 3) row numbers, each of three different nodes. Named columns go by name."""
    if isinstance(triplets, Iterator):
        triplets = list(triplets)
    rows = find_node_tuples(triplets, nodes, "triplets", width=3)
    if not len(rows):
        raise InputError("no triplets were given")
    if names := _names(triplets):
        columns = columns_by_role(names, TRIPLET_NAMES) or [0, 1, 2]
        require_roles_in_place([names[column] for column in columns], "triplets")
        rows = rows[:, columns]
    if len(repeats := np.argwhere(rows == np.roll(rows, 1, axis=1))):
        row, column = repeats[0]
        raise InputError(
            f"row {row} of triplets repeats node {nodes.quoted(rows[row, column])}: "
            "a triplet needs three different nodes"
        )
    return rows


def require_roles_in_place(names: Sequence[str], owner: str) -> None:
    """Refuse three columns that are read in this order, if a name gives one another role."""
    if found := columns_named_like(names, NO_NODE_NAMES):
        raise InputError(
            f"the column {shown(names[found[0]])} of {owner} would be read as nodes: a triplet is "
            "an anchor, a nearer node and a further one, and its weight is given apart"
        )
    for place, role in enumerate(TRIPLET_NAMES):
        found = columns_named_like(names, role)
        # A letter says little by itself: the columns may be called p, q and r.
        if place not in found and (strays := [names[c] for c in found if len(names[c]) > 1]):
            raise InputError(
                f"the columns {listed(names)} of {owner} could go by position or by name, which "
                f"differ for {shown(strays[0])}: name them anchor, positive and negative"
            )


def _names(triplets: Any) -> list[str]:
    """Those of a table's columns, of a MultiIndex's levels, or of the fields of records."""
    first = triplets[0] if isinstance(triplets, list | tuple) else triplets
    names = (
        column_names_of(triplets)
        or getattr(triplets, "names", None)
        or getattr(getattr(first, "dtype", None), "names", None)
        or getattr(first, "_fields", ())
    )
    return list(map(str, names)) if len(names) == 3 else []
