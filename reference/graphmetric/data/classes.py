"""Nodes that come in classes: their labels, the pairs within a class, and LMNN's targets."""

from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints, as_count, row_blocks
from graphmetric.data.alignment import aligned, unmasked
from graphmetric.data.ids import NodeIds
from graphmetric.data.links import find_node_tuples
from graphmetric.data.pairs import all_pairs, check_listable, count_pairs
from graphmetric.errors import InputError
from graphmetric.numerics.distances import differences
from graphmetric.text import counted

NEAR_TIE = 1e-9
"""Distances this close may change places when their squares are added in another order."""


def as_classes(labels: Any, nodes: NodeIds) -> tuple[Ints, list[Any]]:
    """Each node's class, numbered from 0 in the order of first appearance, and their labels."""
    import pandas as pd

    labels = aligned(unmasked(labels), nodes, "labels")
    values = np.asarray(labels, dtype=None if hasattr(labels, "dtype") else object)
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.shape != (len(nodes),):
        raise InputError(
            f"labels must hold one class for each of the {len(nodes)} nodes; "
            f"got shape {values.shape}"
        )
    try:
        classes, names = pd.factorize(values)
    except TypeError as error:
        raise InputError(
            f"each label must be one class, such as a number or text: {error}"
        ) from None
    if (classes < 0).any():
        raise InputError(f"row {classes.argmin()} (from 0) has no label: give it one, or drop it")
    return classes.astype(np.int64), names.tolist()


def pairs_within_classes(classes: Ints) -> Ints:
    """Every pair of nodes of one class."""
    check_listable(sum(map(count_pairs, np.bincount(classes).tolist())), "edges")
    return np.vstack([members[all_pairs(len(members))] for members in _members(classes)])


def nearest_in_class(features: Floats, classes: Ints, names: list[Any], k: int) -> Ints:
    """(n, k): each node's nearest others of its class. Ties go to the lower row number."""
    from scipy.spatial.distance import cdist

    k, sizes = as_count(k, "k"), np.bincount(classes)
    if (fewest := int(sizes.min())) <= k:
        raise InputError(
            f"class {names[sizes.argmin()]!r} has {counted(fewest, 'member')}, but "
            f"k = {k} needs {k + 1} in each class: {'lower k, or ' * (fewest > 1)}drop that class"
        )
    targets = np.empty((len(classes), k), dtype=np.int64)
    for members in _members(classes):
        points = features[members]
        for rows in row_blocks(len(members), len(members)):
            table = cdist(points[rows], points, "sqeuclidean")
            np.fill_diagonal(table[:, rows], np.nan)
            furthest = np.partition(table, k - 1, axis=1)[:, [k - 1]]
            close = np.argwhere(table <= furthest * (1 + NEAR_TIE)) + np.array([rows.start, 0])
            # NumPy adds in the same order on every machine, so that all find the same targets.
            distances = np.sum(differences(points, close) ** 2, axis=1)
            close = close[np.lexsort([distances, close[:, 0]])]
            firsts = np.unique(close[:, 0], return_index=True)[1]
            targets[members[rows]] = members[close[firsts[:, None] + np.arange(k), 1]]
    return targets


def as_targets(targets: Any, classes: Ints, nodes: NodeIds) -> Ints:
    """The sorted pairs (i, j), from a row of targets for each node. Numbers are row numbers."""
    n, shape = len(classes), np.asarray(targets, dtype=object).shape
    if len(shape) != 2 or shape[0] != n or not shape[1]:
        raise InputError(f"targets must have shape ({n}, k), a row for each node; got {shape}")
    targets, by_row = aligned(targets, nodes, "targets"), NodeIds(nodes.labels, "rows")
    table = np.sort(find_node_tuples(targets, by_row, "targets", shape[1]), axis=1)
    faults = {
        "is the node itself": table == np.arange(n)[:, None],
        "is of another class": classes[table] != classes[:, None],
        "is repeated": np.diff(table, prepend=-1) == 0,
    }
    for fault, places in faults.items():
        if places.any():
            row, column = np.argwhere(places)[0]
            raise InputError(f"target {table[row, column]} of node {row} {fault}")
    return np.column_stack([np.arange(n).repeat(shape[1]), table.ravel()])


def _members(classes: Ints) -> list[Ints]:
    return np.split(np.argsort(classes, kind="stable"), np.bincount(classes).cumsum()[:-1])
