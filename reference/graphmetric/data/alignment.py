"""Values that belong to the rows of another input: labels and targets to nodes, weights to pairs.

Only pandas objects have an index to match. Anything else follows the rows. An index that merely
counts from 0 may be the rows' old numbers or a fresh count, so it never decides an order.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from graphmetric.arrays import Ints
from graphmetric.data.id_columns import is_shuffled_count
from graphmetric.data.ids import NodeIds, as_index
from graphmetric.errors import InputError


def aligned(values: Any, rows: NodeIds, name: str, owner: str = "features") -> Any:
    """The values in the order of the rows. A wrong length is left for the caller to refuse."""
    if not has_index(values) or len(values) != len(rows):
        return values
    own = NodeIds(as_index(values.index))
    if rows.repeating is not None:
        rows = replace(rows, labels=rows.repeating)
    places = _places(own, rows)
    rows.check_columns(own.index, places, f"the {name}")
    if places is not None and np.array_equal(places, np.arange(len(rows))):
        return values

    by_position = f"to go by position, pass {name}.to_numpy()"
    by_index = None
    # Beside ids of text, an index of numbers can only mean rows.
    if (_is_bare_count(rows) or not rows.are_numbers) and _is_shuffled(own):
        by_index = f"{name}.sort_index()"
    elif places is not None and _is_bare_count(own):
        by_index = f"{name}.loc[{owner}.index]"
    if by_index:
        raise InputError(
            f"the {name} could follow the rows of the {owner} or their own index, and the two "
            f"readings differ: to go by the index, pass {by_index}; {by_position}"
        )
    if places is not None:
        return values.iloc[np.argsort(places)]
    if rows.are_absent or _is_bare_count(own) or (_is_bare_count(rows) and own.are_numbers):
        return values
    raise InputError(
        f"the index of the {name} does not name each row of the {owner} once: give both the same "
        f"index, or {by_position}"
    )


def aligned_with_list(values: Any, rows: Any, name: str, owner: str) -> Any:
    """The same, for the rows of a user's list of pairs or triplets."""
    if not has_index(values):
        return values
    labels = as_index(rows.index) if has_index(rows) else range(len(values))
    return aligned(values, NodeIds(labels), name, owner)


def unmasked(values: Any) -> Any:
    """NaN for each masked entry, which NumPy would otherwise read as the value beneath."""
    return values.astype(object).filled(np.nan) if np.ma.is_masked(values) else values


def has_index(values: Any) -> bool:
    """Whether this is a pandas Series or DataFrame."""
    return hasattr(values, "iloc")


def _places(own: NodeIds, rows: NodeIds) -> Ints | None:
    """The row that each label names, if they name every row once."""
    every_row = np.arange(len(rows))
    if own.index.equals(rows.index):  # even if labels repeat, as after joining two frames
        return every_row
    if not rows.index.is_unique:
        return None
    places = rows.find(own.index)
    return places if np.array_equal(np.sort(places), every_row) else None


def _is_shuffled(ids: NodeIds) -> bool:
    return ids.are_numbers and ids.index.max() <= len(ids) and is_shuffled_count(ids.index)


def _is_bare_count(ids: NodeIds) -> bool:
    return ids.are_rows and ids.index.name is None
