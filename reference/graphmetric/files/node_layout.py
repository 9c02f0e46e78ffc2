"""Whether a node table has a header, and where its ids are. The edges are the best evidence."""

import re
from collections.abc import Collection

from graphmetric.data.id_columns import (
    ID_NAME,
    ROW_NUMBERS_NAME,
    could_number_rows,
    is_count,
    is_fraction,
    is_id_column,
)
from graphmetric.errors import InputError
from graphmetric.files.ids import TypedIds, id_pattern
from graphmetric.files.numbers import SAMPLE_ROWS, holds_numbers, is_word
from graphmetric.files.tables import Cells, Table

FIRST_COLUMN_NUMBER = re.compile(r"0|(19|20)\d\d")
"""Columns are often named 0, 1, 2, ... or by year."""


def has_node_header(table: Table, id_column: int | None, edges: Cells) -> bool:
    """Whether the first row names the columns. `edges` holds some rows of the list of edges."""
    first, body = table.cells[0], table.cells[1:SAMPLE_ROWS]
    name = "" if id_column is None else first[id_column]
    if name and (ID_NAME.fullmatch(name) or ROW_NUMBERS_NAME.fullmatch(name)):
        return True
    features = [column for column in range(table.width) if column != id_column]
    numeric = [column for column in features if holds_numbers(body[:, column])]
    like_an_id = id_column is None or id_pattern(name) in map(id_pattern, body[:, id_column])
    surely_an_id = like_an_id and "9" in id_pattern(name)
    if n_words := sum(map(is_word, first[numeric])):
        # A word among numbers, after what could be an id, may be a slip in a row of data.
        if like_an_id and (n_words < len(numeric) or (surely_an_id and n_words == 1)):
            raise table.unclear_header("nodes")
        return True

    if numeric:
        like_names = _number_columns(first if surely_an_id else first[numeric])
        # As 0,1 does above fractions. It counts only where the edges could have named the row.
        odd = [c for c in numeric if len(first[c]) not in map(len, body[:, c])]
        starts = FIRST_COLUMN_NUMBER.fullmatch(first[numeric[0]])
        stands_out = bool(odd and starts and len(numeric) > 1 and len(edges))
    else:
        like_names = stands_out = not any(first[c] in body[:, c] for c in features)
    if (like_an_id and not like_names) or (name and name in edges):
        return False
    above_numbers = is_word(name) and holds_numbers(body[:, id_column])
    if above_numbers or (like_names and not surely_an_id and (stands_out or not like_an_id)):
        return True
    raise table.unclear_header("nodes")


def find_id_column(table: Table, edges: Cells, features: Collection[str]) -> int | None:
    """The column named id; or else the one that holds the ids in `edges`; or else the first.

    `features` names the columns that are known to be features. None means that there are no ids.
    """
    names, cells = table.names or ["?"] * table.width, table.cells.T
    usual = next((column for column, name in enumerate(names) if name.lower() == "id"), 0)
    others = [c for c, name in enumerate(table.names or ()) if c != usual and name not in features]
    others = [c for c in others if len(set(cells[c]) - {""}) == len(table)]
    others = [c for c in others if not _are_measured(cells[c])]
    # A name or text shows that a column holds ids. One that counts the rows only may.
    named = [c for c in (usual, *others) if ID_NAME.fullmatch(names[c])]
    evident = [c for c in (usual, *others) if c in named or not holds_numbers(cells[c])]
    counting = [c for c in others if could_number_rows(cells[c])]
    exported = ROW_NUMBERS_NAME.fullmatch(names[usual])
    fitting = [c for c in (usual, *others) if _holds_ends(cells[c], edges)]

    if usual in fitting:
        candidates = [c for c in fitting if c in (usual, *evident, *counting)]
    elif fitting:
        candidates = [c for c in fitting if usual not in evident and (exported or c in evident)]
        if not candidates:
            raise InputError(
                f"the edges' ids are not in {table.label(usual)} of {table.path}, but in "
                f"{table.label(fitting[0])}: if that holds the ids, pass --id-column "
                f"{fitting[0] + 1}; if they are row numbers, --id-column none"
            )
    elif exported:
        candidates = evident[:1] or [usual, *counting]
    elif names[usual] in features or (usual not in evident and _are_measured(cells[usual])):
        if not evident and names[usual] not in features:
            raise InputError(
                f"{table.path}: {table.label(0)} looks like a feature, not like ids; pass "
                "--id-column none to number the rows, or --id-column 1 if these are the ids"
            )
        return next((c for c in evident if c != usual), None)
    else:
        candidates = [usual] if usual in evident else [usual, *named]

    first, *rivals = [c for c in candidates if fitting and c in named] or candidates
    for rival in rivals:
        if names[first].lower() != "id" and (cells[rival] != cells[first]).any():
            raise InputError(
                f"{table.path}: the ids could be in {table.label(first)} or {table.label(rival)}, "
                f"which differ; pass --id-column {first + 1} or --id-column {rival + 1}"
            )
    return first


def find_id_column_beside(table: Table, classes: int) -> int | None:
    """The column of ids, if any, in a table with classes whose nodes no other file names."""
    names, cells = table.names or ["?"] * table.width, table.cells.T
    columns = [column for column in range(table.width) if column != classes]
    for column in columns:
        if names[column].lower() == "id" or (column == 0 and ID_NAME.fullmatch(names[0])):
            return column
    distinct = [c for c in columns if len(set(cells[c])) == len(table)]
    for column in distinct:
        if is_id_column(names[column], cells[column]) or not holds_numbers(cells[column]):
            return column
    if 0 not in distinct or _are_measured(cells[0]):
        return None
    if could_number_rows(cells[0]):
        return 0
    raise InputError(
        f"{table.path}: {table.label(0)} could be a feature or the ids; pass --id-column none "
        "or --id-column 1"
    )


def _number_columns(cells: Cells) -> bool:
    counts_up = is_count(cells) and list(cells) == sorted(cells, key=int)
    return counts_up and (len(cells) > 1 or bool(FIRST_COLUMN_NUMBER.fullmatch(cells[0])))


def _holds_ends(ids: Cells, edges: Cells) -> bool:
    known = TypedIds(list(dict.fromkeys(ids))).find(edges.ravel()).reshape(edges.shape) >= 0
    return len(edges) > 0 and bool((known.sum(axis=1) >= 2).all())


def _are_measured(cells: Cells) -> bool:
    return any(map(is_fraction, cells[:SAMPLE_ROWS])) and holds_numbers(cells)
