"""Which column of a node table holds the ids. The edges are the best evidence."""

from collections.abc import Collection

import numpy as np

from graphmetric.data.ids import ID_NAME, MIN_COUNTED_ROWS, ROW_NUMBERS_NAME, is_count, is_fraction
from graphmetric.data.table import PREVIEW_ROWS
from graphmetric.errors import InputError
from graphmetric.files import binary
from graphmetric.files.ids import TypedIds
from graphmetric.files.numbers import SAMPLE_ROWS, holds_numbers
from graphmetric.files.opening import FilePath, ending
from graphmetric.files.tables import Cells, Table, read_table


def find_id_column(
    table: Table, edges: FilePath | None, encoding: str, features: Collection[str]
) -> int | None:
    """The column named id; or else the one that holds the edges' ids; or else the first.

    `features` names the columns that are known to be features. None means that there are no ids.
    """
    names, cells = table.names or ["?"] * table.width, table.cells.T
    usual = next((column for column, name in enumerate(names) if name.lower() == "id"), 0)
    others = [c for c in range(table.width) if c != usual and names[c] not in features]
    others = [c for c in others if table.names and _could_be_ids(cells[c])]
    # Names and text show that a column holds ids. One that counts the rows only may.
    named = [c for c in (usual, *others) if ID_NAME.fullmatch(names[c])]
    evident = [c for c in (usual, *others) if c in named or not holds_numbers(cells[c])]
    exported = bool(ROW_NUMBERS_NAME.fullmatch(names[usual])) and usual not in evident
    counting = [
        c for c in others if (exported or len(table) >= MIN_COUNTED_ROWS) and is_count(cells[c])
    ]
    is_feature = names[usual] in features or (usual not in evident and _are_measured(cells[usual]))
    if not others and not is_feature:
        return usual

    sample = first_edges(edges, encoding, len(table))
    if fitting := [c for c in (usual, *others) if _holds_ends(cells[c], sample)]:
        likely = evident + counting if exported or usual in fitting else evident
        candidates = [c for c in fitting if c == usual or c in likely]
        if not candidates or (usual in evident and usual not in fitting):
            raise InputError(
                f"the ids in {edges} are not in {table.label(usual)} of {table.path}, but in "
                f"{table.label(fitting[0])}: if that holds the ids, pass --id-column "
                f"{fitting[0] + 1}; if they are row numbers, --id-column none"
            )
        by_name = [c for c in candidates if c in named]
        if len(by_name) == 1 or (usual in by_name and names[usual].lower() == "id"):
            return by_name[0]
    elif usual in evident:
        return usual
    elif exported or is_feature:
        candidates = evident[:1] or ([usual, *counting] if exported else [])
    else:
        candidates = [usual, *named]
    return None if not candidates and names[usual] in features else _only(table, candidates)


def _only(table: Table, candidates: list[int]) -> int:
    if not candidates:
        raise InputError(
            f"{table.path}: {table.label(0)} looks like a feature, not like ids; pass "
            "--id-column none to number the rows, or --id-column 1 if these are the ids"
        )
    first = candidates[0]
    for rival in candidates[1:]:
        if (table.cells[:, rival] != table.cells[:, first]).any():
            raise InputError(
                f"{table.path}: the ids could be in {table.label(first)} or {table.label(rival)}, "
                f"which differ; pass --id-column {first + 1} or --id-column {rival + 1}"
            )
    return first


def first_edges(path: FilePath | None, encoding: str, n_nodes: int) -> Cells:
    """The cells of some rows of a list of edges, below any header. Other files give none."""
    if path is None or ending(path) in binary.ENDINGS:
        return np.empty((0, 2), dtype=object)
    table = read_table(path, encoding, max_rows=SAMPLE_ROWS)
    rows = table.cells if table.names else table.cells[1:]
    binary_cells = set(rows[:, 1:].flat) <= {"0", "1", "0.0", "1.0"}
    is_matrix = table.width >= max(3, n_nodes - 1) and (table.width > 3 or binary_cells)
    return rows[:0] if is_matrix else rows


def _holds_ends(ids: Cells, edges: Cells) -> bool:
    known = TypedIds(list(dict.fromkeys(ids))).find(edges.ravel()).reshape(edges.shape) >= 0
    return len(edges) > 0 and bool((known.sum(axis=1) >= 2).all())


def _are_measured(cells: Cells) -> bool:
    return any(map(is_fraction, cells[:SAMPLE_ROWS])) and holds_numbers(cells)


def _could_be_ids(cells: Cells) -> bool:
    head = cells[:PREVIEW_ROWS]
    if len(set(head)) < len(head) or _are_measured(head):
        return False
    return len(set(cells) - {""}) == len(cells)
