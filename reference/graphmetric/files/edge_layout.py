"""Whether a list of edges or triplets has a header, and which columns hold the nodes."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from graphmetric.data.id_columns import ROW_NUMBERS_NAME, columns_by_role
from graphmetric.errors import InputError
from graphmetric.files.ids import TypedIds, id_pattern
from graphmetric.files.numbers import SAMPLE_ROWS, holds_numbers, is_number, is_word
from graphmetric.files.options import ReadOptions
from graphmetric.files.tables import Cells, Table
from graphmetric.text import listed, note

END_NAMES = ("source|src|from", "target|dst|to")
"""These pick an edge's ends where the cells cannot: its own number or weight may be an id too."""

MIN_ORDERED_ROWS = 20
"""A shorter list may be typed by hand, in any order."""

SORTED_SHARE = 0.75
"""An end rises from row to row half the time in a shuffled list, and always in a sorted one."""


def with_ends(
    table: Table,
    ids: TypedIds,
    options: ReadOptions,
    numbered: bool = False,
    roles: Sequence[str] = END_NAMES,
) -> tuple[Table, list[int]]:
    """The table with any header taken off, and the column that holds the ids of each role."""
    count = len(roles)
    if table.width == 0:
        advice = "; for no edges, write the line source,target" * (count == 2)
        raise InputError(f"{table.path} is empty{advice}")
    if table.width < count:
        need = "a pair needs two" if count == 2 else "a triplet needs three"
        raise InputError(f"{table.where(0)}: {need} ids; got {listed(table.cells[0])}")
    first, chosen = table.names or table.cells[0].tolist(), options.edge_columns or ()
    named = columns_by_role(first, roles)
    # pandas and R write their row numbers first, under no name.
    exported = table.width > count and ROW_NUMBERS_NAME.fullmatch(first[0]) and not chosen
    usual = list(range(1, count + 1) if exported else range(count))
    if table.names is None:
        if options.edges_header is not None:
            header = options.edges_header
        elif named and (ids.find([first[end] for end in named]) >= 0).all():
            raise table.unclear_header("edges")
        elif named or exported or not all(str(name).isdecimal() for name in chosen):
            header = True
        else:
            header = _has_header(table, list(map(table.column, chosen)) or usual, ids, numbered)
        table = table.with_header() if header else table
    # A line above a header is a title. Above data, one that starts with an id may be a broken row.
    table.skip_titles(
        lambda row: not table.names and ids.find([row[0], row[0].split()[0]]).max() >= 0
    )
    found = table.names and not chosen and (named or _columns_of_ids(table, ids, count))
    return table, found or list(map(table.column, chosen)) or usual


def _columns_of_ids(table: Table, ids: TypedIds, count: int) -> list[int] | None:
    """The columns that hold only ids, if just so many do."""
    known = [ids.find(cells) >= 0 for cells in table.cells[:SAMPLE_ROWS].T]
    full = [column for column, found in enumerate(known) if found.all()]
    # Weights can be ids by chance. If they stand in for a column of ids with a slip, it must show.
    slip = any(found.any() and not found.all() for found in known[:count])
    return full if len(full) == count and not slip else None


def _has_header(table: Table, ends: Sequence[int], ids: TypedIds, expected: bool) -> bool:
    """Whether the first row of a list of edges names its columns, as it does if it names no nodes.

    `expected` says that the nodes have a header of numbers, so the edges may well have one too.
    """
    first, body = table.cells[0], table.cells[1:SAMPLE_ROWS]
    pair = first[list(ends)]
    known = ids.find(pair) >= 0
    if known.all():
        others = (column for column in range(table.width) if column not in ends)
        if len(body) and any(is_word(first[c]) and holds_numbers(body[:, c]) for c in others):
            return True
        is_edge = len(ends) == 2
        repeated = is_edge and set(pair) in map(set, body[:, ends])  # so that both readings agree
        bare = table.separator == " " and len(pair[0]) == 1  # as NumPy and networkx write data
        if _could_name_columns(pair) and not (repeated or bare):
            if expected or not is_edge or not _opens_the_list(table.cells[:SAMPLE_ROWS, ends]):
                raise table.unclear_header("edges")
            advice = "if it is a header, pass --edges-header"
            note("%s: read %s as a pair; %s", table.where(0), listed(pair), advice)
        return False
    if pair.tolist() == ["0", "1", "2"][: len(ends)] and not known.any():  # as pandas names them
        return True
    if known.any() or any(is_number(cell) or cell in body[:, ends] for cell in pair):
        return False  # and so the unknown id is reported
    patterns = {id_pattern(str(label)) for label in ids.labels[:SAMPLE_ROWS]}
    alike = patterns.intersection(map(id_pattern, pair))
    if "9" in "".join(alike) or all(map(ids.near, pair)):
        raise table.unclear_header("edges")
    if alike:
        note("%s: read %s as a header", table.where(0), listed(first))
    return True


def _could_name_columns(cells: Cells) -> bool:
    """Such as 0,1 or n1,n2 or u,v."""
    start = re.fullmatch(r"0|\D+1|[a-z]", cells[0])
    steps = (second == first[:-1] + chr(ord(first[-1]) + 1) for first, second in pairwise(cells))
    return start is not None and all(steps)


def _opens_the_list(pairs: Cells) -> bool:
    """Whether the first pair holds the two lowest ids, and the list goes on in some order."""
    by_size = sorted(set(pairs.flat), key=lambda cell: (len(cell), cell))
    ranks = TypedIds(by_size).find(pairs.ravel()).reshape(-1, 2)
    if len(pairs) < MIN_ORDERED_ROWS:
        return ranks[0, 1] == 1 or len(pairs[0, 0]) == 1
    rises = np.sum(np.diff(np.hstack([ranks, np.sort(ranks)]), axis=0) >= 0, axis=0).max()
    numbered_as_met = (np.diff(np.maximum.accumulate(ranks.ravel())) <= 1).all()
    return ranks[0, 1] == 1 and bool(rises >= SORTED_SHARE * len(pairs) or numbered_as_met)
