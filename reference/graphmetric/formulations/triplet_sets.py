"""The triplets that a problem sums over: a list of them, or all that a graph or a labelling gives.

The triplet (i, j, l) asks that its anchor i be nearer to j than to l.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphmetric.arrays import Bools, Floats, Ints, row_blocks
from graphmetric.data.pairs import (
    check_listable,
    distinct_pairs,
)
from graphmetric.errors import TooLargeError
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.rows import ListedRows, Terms
from graphmetric.limits import MAX_ALL_PAIRS, MAX_TRIPLET_NODES


@dataclass(frozen=True, eq=False)
class ListedTriplets(ListedRows):
    """Triplets stored one by one.

    Attributes:
        nodes: (B, 3) node indices (i, j, l). In a problem they are distinct and sorted.
        counts: What each counts for: how often it was given, or its weight.
    """

    counts: Floats

    @property
    def ranks(self) -> Ints:
        return triplet_ranks(self.nodes)

    @cached_property
    def edges(self) -> ListedPairs:
        return ListedPairs.once(distinct_pairs(self.nodes[:, :2]), True)

    @property
    def terms(self) -> Terms:
        places = np.arange(len(self))
        return terms_of_triplets(self.nodes[:, :2], self.nodes[:, ::2], places, places)


@dataclass(frozen=True, eq=False)
class AllTriplets:
    """Every (i, j, l) with j a target of i, and l an outsider: no target, and of another class.

    Only the targets are stored. For a graph they are the neighbours, and each node is a class.

    Attributes:
        targets: (P, 2) rows (i, j), distinct and sorted.
        classes: For each node, a number from 0 to n − 1.
    """

    targets: Ints
    classes: Ints

    def __post_init__(self) -> None:
        check_triplet_count(len(self))

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __getitem__(self, places: Ints) -> ListedTriplets:
        """The triplets at these places of the sorted list."""
        target = self._starts.searchsorted(places, side="right") - 1
        nodes, steps = self.targets[target][:, [0, 1, 1]], places - self._starts[target]
        for rows, cells, before in self._by_strip(nodes[:, 0]):
            nodes[rows, 2] = cells[before + steps[rows]] % len(self.classes)
        return ListedTriplets(nodes, np.ones(len(places)))

    def places_of(self, rows: ListedRows) -> Ints:
        """Where these triplets are in the sorted list."""
        (i, j, outsider), n = rows.nodes.T, len(self.classes)
        places = self._starts[(self.targets @ [n, 1]).searchsorted(i * n + j)]
        for some, cells, before in self._by_strip(i):
            places[some] += cells.searchsorted(i[some] * n + outsider[some]) - before
        return places

    @cached_property
    def edges(self) -> ListedPairs:
        """Each (i, j). Nodes that are each other's targets occur twice."""
        return ListedPairs.once(self.targets, True)

    def listed(self) -> ListedTriplets:
        check_listable(len(self), "triplets")
        return self[np.arange(len(self))]

    def targets_of(self, anchors: slice) -> Ints:
        """The rows of `targets` for these nodes."""
        return self.targets[self._firsts[anchors.start] : self._firsts[anchors.stop]]

    def outsiders(self, anchors: slice) -> Bools:
        """For each of these nodes, a row that says which nodes are its outsiders."""
        table, (i, j) = self.classes[anchors, None] != self.classes, self.targets_of(anchors).T
        table[i - anchors.start, j] = False
        return table

    def _by_strip(self, anchors: Ints) -> Iterator[tuple[Ints, Ints, Ints]]:
        """For each strip of nodes: which of these anchors are in it, its (i, l) as i · n + l, and
        how many of those come before each anchor's."""
        order, n = np.argsort(anchors, kind="stable"), len(self.classes)
        ascending = anchors[order]
        for strip in row_blocks(n, n):
            if len(rows := order[slice(*ascending.searchsorted([strip.start, strip.stop]))]):
                cells = strip.start * n + np.flatnonzero(self.outsiders(strip))
                yield rows, cells, cells.searchsorted(n * anchors[rows])

    @cached_property
    def _firsts(self) -> Ints:
        return self.targets[:, 0].searchsorted(np.arange(len(self.classes) + 1))

    @cached_property
    def _starts(self) -> Ints:
        """Where each target's triplets begin in the sorted list, and where the last ones end."""
        (i, j), classes = self.targets.T, self.classes
        counts = len(classes) - np.bincount(classes)[classes]
        counts -= np.bincount(i[classes[i] != classes[j]], minlength=len(classes))
        return np.append(0, counts[i].cumsum())


TripletSet = ListedTriplets | AllTriplets


def triplet_ranks(nodes: Ints) -> Ints:
    """One integer for each triplet, in their sorted order."""
    return (nodes[:, 0] * MAX_TRIPLET_NODES + nodes[:, 1]) * MAX_TRIPLET_NODES + nodes[:, 2]


def triplets_from_ranks(ranks: Ints) -> Ints:
    """The triplets with these ranks."""
    pairs, far = np.divmod(ranks, MAX_TRIPLET_NODES)
    return np.column_stack([*np.divmod(pairs, MAX_TRIPLET_NODES), far])


def terms_of_triplets(near: Ints, far: Ints, near_places: Ints, far_places: Ints) -> Terms:
    """The terms of rows that each take one of these pairs (i, j), and one of these (i, l)."""
    count = len(near) + len(far)
    pairs = ListedPairs(np.concatenate([near, far]), np.arange(count) < len(near), np.ones(count))
    return Terms(pairs, (near_places, far_places + len(near)))


def check_triplet_count(count: int) -> None:
    """Refuse a sum that would take too long to evaluate even once."""
    if count > MAX_ALL_PAIRS:
        raise TooLargeError(
            f"{count:,} triplets are past the limit of {MAX_ALL_PAIRS:,}: take fewer nodes, or "
            "give a sample of the triplets to triplet_erm"
        )
