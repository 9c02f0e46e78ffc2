"""Telling a header from a first row of data. Where the cells cannot settle it, the user must."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from graphmetric.errors import InputError
from graphmetric.files.ids import NodeIds
from graphmetric.files.numbers import SAMPLE_ROWS, holds_numbers, is_number, is_word
from graphmetric.files.tables import Table, listed, note

ID_NAME = re.compile(
    r"[#%]?(|(.*[ _.-]|node|vertex|user|row)?id|name|node|vertex|label|key|index|unnamed: 0)", re.I
)
SOURCE_NAME = re.compile(r"(source|src|from)[ _.]?(node)?[ _.]?(id)?", re.I)
TARGET_NAME = re.compile(r"(target|dst|dest|destination|tgt|to)[ _.]?(node)?[ _.]?(id)?", re.I)
END_NAMES = re.compile(
    r"a b|u v|i j|x y|head tail|tail head|start end|left right|first second|parent child|ego alter"
    r"|sender (receiver|recipient)|citing cited|cited citing|(.+)[1a] \2[2b]",
    re.I,
)


def has_node_header(table: Table, id_column: int | None) -> bool:
    """Whether the first row of a node table names its columns."""
    first, body = table.cells[0], table.cells[1:SAMPLE_ROWS]
    name = None if id_column is None else first[id_column]
    features = [column for column in range(table.width) if column != id_column]
    numeric = [first[column] for column in features if holds_numbers(body[:, column])]
    words = sum(map(is_word, numeric))
    named_id = name is not None and ID_NAME.fullmatch(name) is not None
    like_an_id = name is None or _shape(name) in _shapes(body[:, id_column])
    if named_id and (name or words or _counts_up(first[features])):
        if numeric and not words and not _counts_up(numeric):
            note("%s: read %s as a header", table.where(0), listed(first))
        return True
    if words:
        # One word among numbers, after what could be an id, may be a slip in a row of data.
        doubtful = like_an_id and (_has_digit(name) or words < len(numeric))
        if not doubtful or words == len(numeric) > 1:
            return True
    elif numeric:
        counting = _counts_up(first) or (
            _counts_up(numeric) and is_word(name or "") and not _has_digit(name)
        )
        if like_an_id and not counting:
            return False
    elif not any(first[column] in body[:, column] for column in features):
        if not (like_an_id and _has_digit(name)):
            return True
    elif like_an_id:
        return False
    raise _unclear(table, "nodes")


def has_edge_header(table: Table, ends: Sequence[int], ids: NodeIds) -> bool:
    """Whether the first row of a list of edges names its columns."""
    first = table.cells[0]
    pair = first[list(ends)]
    known = ids.find(pair) >= 0
    named = named_ends(first) is not None
    usual = named or END_NAMES.fullmatch(" ".join(pair)) is not None
    if known.all():
        if named:
            raise _unclear(table, "edges")
        if any(
            is_word(first[c]) and holds_numbers(table.cells[1:, c]) for c in _others(table, ends)
        ):
            return usual and len(table) > 1
        if table.separator in (",", ";") and re.fullmatch(
            "0 1|a b|u v|i j|x y|node1 node2", " ".join(pair)
        ):
            note(
                "%s: read %s as a pair; if it is a header, pass --edges-header",
                table.where(0),
                listed(pair),
            )
        return False
    if named:
        return True
    like_ids = _shapes(ids.texts[:SAMPLE_ROWS])
    if known.any() or any(map(is_number, pair)):
        return False  # and so the unknown id is reported
    if usual and not any(_has_digit(cell) and _shape(cell) in like_ids for cell in pair):
        return True
    if any(_shape(cell) in like_ids or ids.near(cell) for cell in pair):
        raise _unclear(table, "edges", ", and no node has those ids")
    note("%s: read %s as a header", table.where(0), listed(first))
    return True


def named_ends(names: Sequence[str] | None) -> list[int] | None:
    """The columns called something like source and target, if there is one of each."""
    found = [
        [
            column
            for column, name in enumerate(() if names is None else names)
            if end.fullmatch(name)
        ]
        for end in (SOURCE_NAME, TARGET_NAME)
    ]
    return found[0] + found[1] if len(found[0]) == len(found[1]) == 1 else None


def _others(table: Table, ends: Sequence[int]) -> list[int]:
    return [column for column in range(table.width) if column not in ends]


def _shape(cell: str) -> str:
    """What ids of one kind share: n12 and n7 are n9, and Zoë and Al are capitalised words."""
    if _has_digit(cell):
        return re.sub(r"\d+", "9", cell)
    return "A" if cell.isupper() else "a" if cell.islower() else "Aa"


def _shapes(cells: Iterable[str]) -> set[str]:
    return set(map(_shape, cells))


def _has_digit(cell: str | None) -> bool:
    return re.search(r"\d", cell or "") is not None


def _counts_up(cells: Iterable[str]) -> bool:
    """Whether these are 0, 1, 2, ... or consecutive years, as columns are often named."""
    numbers = [int(cell) if cell.isdecimal() and len(cell) < 9 else -2 for cell in cells]
    return len(numbers) > 1 and all(a + 1 == b for a, b in pairwise(numbers))


def _unclear(table: Table, kind: str, reason: str = "") -> InputError:
    return InputError(
        f"{table.where(0)}: {listed(table.cells[0])} could be a header or data{reason}; "
        f"pass --{kind}-header or --no-{kind}-header"
    )
