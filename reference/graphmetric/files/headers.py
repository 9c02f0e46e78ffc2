"""Telling a header from a first row of data. Where the cells cannot settle it, the user must."""

import re
from collections.abc import Iterable, Sequence

from graphmetric.data.ids import ID_NAME, ROW_NUMBERS_NAME, is_count, is_fraction
from graphmetric.errors import InputError
from graphmetric.files.ids import TypedIds
from graphmetric.files.numbers import SAMPLE_ROWS, holds_numbers, is_number, is_word
from graphmetric.files.tables import Table
from graphmetric.text import listed, note

END_NAMES = (
    re.compile(r"(source|src|from)[ _.]?(node)?[ _.]?(id)?", re.I),
    re.compile(r"(target|dst|dest|destination|tgt|to)[ _.]?(node)?[ _.]?(id)?", re.I),
)
"""These pick an edge's ends where the cells cannot: its own number or weight may be an id too."""

YEAR = re.compile(r"(19|20)\d\d")
NODE_WORD = re.compile(r"node|vertex|name|key", re.I)
"""Only its word tells the header `node,0,1` from an isolated node with the features 0 and 1."""


def has_node_header(table: Table, id_column: int | None) -> bool | None:
    """Whether the first row of a node table names its columns, or None if its cells cannot say."""
    first, body = table.cells[0], table.cells[1:SAMPLE_ROWS]
    name = "" if id_column is None else first[id_column]
    features = [column for column in range(table.width) if column != id_column]
    over_numbers = [first[column] for column in features if holds_numbers(body[:, column])]
    n_words = sum(map(is_word, over_numbers))
    like_an_id = id_column is None or _shape(name) in _shapes(body[:, id_column])
    numbered_id = like_an_id and "9" in _shape(name)

    if name and any(one.fullmatch(name) for one in (ID_NAME, ROW_NUMBERS_NAME, NODE_WORD)):
        return True
    if n_words:
        # One word among numbers, after what could be an id, may be a slip in a row of data.
        slip = numbered_id or (like_an_id and n_words < len(over_numbers))
        if not slip or n_words == len(over_numbers) > 1:
            return True
    elif over_numbers:
        # Columns are often named 0, 1, 2, ... or by year.
        lone = len(features) == 1 and _stands_out(over_numbers[0], body[:, features[0]])
        counting = (lone or _counts_up(over_numbers)) and not numbered_id and id_column is not None
        if not like_an_id and (counting or (is_word(name) and holds_numbers(body[:, id_column]))):
            return True
        if like_an_id and not counting and not _counts_up(first):
            return False
    elif not any(first[column] in body[:, column] for column in features):
        if not numbered_id:
            return True
    elif like_an_id:
        return False
    return None


def has_edge_header(table: Table, ends: Sequence[int], ids: TypedIds) -> bool:
    """Whether the first row of a list of edges names its columns."""
    first, body = table.cells[0], table.cells[1:SAMPLE_ROWS]
    pair = first[list(ends)]
    known, named = ids.find(pair) >= 0, named_ends(first) is not None
    others = (column for column in range(table.width) if column not in ends)
    if known.all() and named:
        raise unclear(table, "edges")
    if named or (pair.tolist() == ["0", "1"] and not known.any()):  # pandas numbers its columns
        return True
    if known.all():
        header = len(body) > 0 and any(
            is_word(first[c]) and holds_numbers(body[:, c]) for c in others
        )
        if header:
            note("%s: read %s as a header", table.where(0), listed(first))
        elif table.separator in (",", ";") and _could_name_columns(*pair):
            advice = "if it is a header, pass --edges-header"
            note("%s: read %s as a pair; %s", table.where(0), listed(pair), advice)
        return header
    if known.any() or any(is_number(cell) or cell in body[:, ends] for cell in pair):
        return False  # and so the unknown id is reported
    shapes = _shapes(map(str, ids.labels[:SAMPLE_ROWS]))
    alike = [cell for cell in pair if _shape(cell) in shapes]
    if any("9" in _shape(cell) for cell in alike) or all(map(ids.near, pair)):
        raise unclear(table, "edges", ", and no node has those ids")
    if alike:
        note("%s: read %s as a header", table.where(0), listed(first))
    return True


def named_ends(names: Sequence[str] | None) -> list[int] | None:
    """The columns called something like source and target, if there is one of each."""
    sources, targets = (
        [place for place, name in enumerate(() if names is None else names) if end.fullmatch(name)]
        for end in END_NAMES
    )
    return sources + targets if len(sources) == len(targets) == 1 else None


def _could_name_columns(first: str, second: str) -> bool:
    """Such as 0,1 or a,b or u,v."""
    single = len(first) == len(second) == 1 and (first == "0" or first.islower())
    return single and ord(first) + 1 == ord(second)


def _shape(cell: str) -> str:
    """What ids of one kind share: n12 and n7 are n9, and Zoë and Al are capitalised words."""
    if re.search(r"\d", cell):
        return re.sub(r"\d+", "9", cell)
    return cell and ("A" if cell.isupper() else "a" if cell.islower() else "Aa")


def _shapes(cells: Iterable[str]) -> set[str]:
    return set(map(_shape, cells))


def _stands_out(cell: str, below: Iterable[str]) -> bool:
    """Whether this is a 0 above fractions, or a year above other numbers."""
    if cell == "0":
        return all(map(is_fraction, below))
    return bool(YEAR.fullmatch(cell)) and not any(map(YEAR.fullmatch, below))


def _counts_up(cells: Sequence[str]) -> bool:
    return len(cells) > 1 and is_count(cells) and list(cells) == sorted(cells, key=int)


def unclear(table: Table, kind: str, reason: str = "") -> InputError:
    """The error for a first row that could be either."""
    return InputError(
        f"{table.where(0)}: {listed(table.cells[0])} could be a header or data{reason}; "
        f"pass --{kind}-header or --no-{kind}-header"
    )
