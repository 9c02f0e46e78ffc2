"""Lists of pairs or triplets, which keep their order and repeats and may carry weights."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from graphmetric.arrays import Floats, Ints, is_sparse
from graphmetric.data.triplets import TRIPLET_NAMES, require_roles_in_place
from graphmetric.errors import InputError
from graphmetric.files import binary
from graphmetric.files.edge_layout import END_NAMES, with_ends
from graphmetric.files.id_lists import (
    array_pairs,
    array_rows,
    numbers_the_rows,
    read_id_table,
    require_clear_numbering,
    require_row_zero,
)
from graphmetric.files.ids import TypedIds
from graphmetric.files.numbers import to_numbers
from graphmetric.files.opening import FilePath, ending
from graphmetric.files.options import DEFAULTS, ReadOptions
from graphmetric.files.tables import Table
from graphmetric.text import note


def read_pairs(path: FilePath, ids: Sequence[Hashable], options: ReadOptions = DEFAULTS) -> Ints:
    """The pairs in a list, as (m, 2) rows of `ids`, in the file's order and with its repeats."""
    return read_weighted_pairs(path, ids, options)[0]


def read_weighted_pairs(
    path: FilePath,
    ids: Sequence[Hashable],
    options: ReadOptions,
    weights: str | None = None,
    *,
    has_edges: bool = True,
) -> tuple[Ints, Floats | None]:
    """The pairs of `read_pairs`, and the column or the array that `weights` names, if any.

    With no file of edges to show how the rows are numbered, the pairs must show it themselves.
    """
    nodes = TypedIds(ids)
    if ending(path) in binary.ENDINGS:
        array = binary.read_array(path, ("pairs", *binary.EDGES))
        if not has_edges and not is_sparse(array):
            require_clear_numbering(array, path, nodes, options)
        return array_pairs(array, path, nodes, options), _array_weights(path, weights)
    table, ends, others = _weighted_table(path, nodes, options, END_NAMES, weights)
    if others:
        unread = " and ".join(map(table.label, others[:3]))
        note("%s: every row is a pair; %s is not read", path, unread)
    pairs = nodes.resolve(table, ends)
    if nodes.are_absent and not has_edges:
        require_row_zero(pairs, path, options)
    return pairs, _weights(table, weights, options)


def read_triplets(
    path: FilePath, ids: Sequence[Hashable], options: ReadOptions, weights: str | None = None
) -> tuple[Ints, Floats | None]:
    """The same for triplets, as (m, 3) rows: an anchor, the nearer node and the further one."""
    if options.edge_columns or options.edge_label:
        raise InputError(f"--edge-columns and --edge-label do not apply to the triplets in {path}")
    nodes, ignores_others = TypedIds(ids), weights is not None or options.ignore_edge_data
    remedy = "may hold weights; pass --weight-column, or else --ignore-edge-data"
    if ending(path) in binary.ENDINGS:
        if not (ignores_others or set(binary.array_names(path)).isdisjoint(binary.EDGE_DATA)):
            raise InputError(f"{path} {remedy}")
        array = binary.read_array(path, ("triplets",))
        if array.ndim != 2 or array.shape[1] != 3 or is_sparse(array):
            raise InputError(f"{path} must hold triplets of shape (m, 3); got shape {array.shape}")
        require_clear_numbering(array, path, nodes, options)
        return array_rows(array, path, nodes, options), _array_weights(path, weights)
    table, ends, others = _weighted_table(path, nodes, options, TRIPLET_NAMES, weights)
    others = [c for c in others if not numbers_the_rows(table, c)]
    if others and not ignores_others:
        raise InputError(f"{path}: {table.label(others[0])} {remedy}")
    if table.names:
        require_roles_in_place([table.names[end] for end in ends], str(path))
    triplets = nodes.resolve(table, ends)
    repeats = triplets == np.roll(triplets, 1, axis=1)
    table.refuse(repeats, ends, "{} is repeated, but a triplet needs three different nodes")
    if nodes.are_absent:
        require_row_zero(triplets, path, options)
    return triplets, _weights(table, weights, options)


def _weighted_table(
    path: FilePath, ids: TypedIds, options: ReadOptions, roles: Sequence[str], weights: str | None
) -> tuple[Table, list[int], list[int]]:
    """The table below any header, its columns of ids, and those that hold no ids or weights."""
    if weights is not None and not weights.isdecimal() and options.edges_header is None:
        options = replace(options, edges_header=True)
    table, ends = with_ends(read_id_table(path, ids, options), ids, options, roles=roles)
    column = None if weights is None else table.column(weights)
    if column in ends:
        raise InputError(f"{path}: {table.label(column)} is read as ids; put the weights last")
    return table, ends, [c for c in range(table.width) if c not in (*ends, column)]


def _weights(table: Table, name: str | None, options: ReadOptions) -> Floats | None:
    if name is None:
        return None
    column = table.column(name)
    weights = to_numbers(table, [column], options.decimal)[:, 0]
    table.refuse(~(weights >= 0), [column], "a weight must be a number, and at least 0; got {}")
    return weights


def _array_weights(path: FilePath, name: str | None) -> Floats | None:
    if name is not None and name not in binary.array_names(path):
        raise InputError(f"{path} holds no array of weights named {name!r}")
    return None if name is None else binary.read_array(path, (name,))
