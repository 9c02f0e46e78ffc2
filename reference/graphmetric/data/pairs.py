"""Unordered pairs of nodes, and their ranks in the order (0,1), (0,2), (1,2), (0,3), ...

A rank names a pair with one integer whatever the number of nodes, so sets of pairs can be sorted,
searched and sampled as integers.
"""

from typing import Any

import numpy as np

from graphmetric.arrays import Bools, Ints, as_node_tuples
from graphmetric.errors import InputError, TooLargeError
from graphmetric.limits import MAX_LISTED_PAIRS

NO_PAIRS: Ints = np.empty((0, 2), np.int64)


def count_pairs(n_nodes: int) -> int:
    """n(n − 1)/2."""
    return n_nodes * (n_nodes - 1) // 2


def pair_ranks(pairs: Ints) -> Ints:
    """The rank of each pair of distinct nodes, whichever end comes first."""
    high = np.maximum(pairs[:, 0], pairs[:, 1])
    return high * (high - 1) // 2 + np.minimum(pairs[:, 0], pairs[:, 1])


def pairs_from_ranks(ranks: Ints) -> Ints:
    """The pairs (i, j), i < j, with these ranks."""
    high = (0.5 + np.sqrt(0.25 + 2.0 * ranks)).astype(np.int64)
    high -= high * (high - 1) // 2 > ranks  # the square root may round up to the next row
    return np.column_stack([ranks - high * (high - 1) // 2, high])


def all_pairs(n_nodes: int) -> Ints:
    """Every pair, in rank order: (0, 1), (0, 2), (1, 2), (0, 3) and so on."""
    check_listable(count_pairs(n_nodes))
    return pairs_from_ranks(np.arange(count_pairs(n_nodes)))


def contains(sorted_ranks: Ints, ranks: Ints) -> Bools:
    """Which of `ranks` occur in `sorted_ranks`."""
    if len(sorted_ranks) == 0:
        return np.zeros(len(ranks), dtype=bool)
    return sorted_ranks.take(np.searchsorted(sorted_ranks, ranks), mode="clip") == ranks


def distinct(ranks: Ints) -> Ints:
    """The ranks in order, each once. Sorting is many times faster than `np.unique`'s hashing."""
    ranks = np.sort(ranks)
    return ranks[np.diff(ranks, prepend=-1) != 0]


def distinct_pairs(*lists: Ints) -> Ints:
    """The pairs of these lists, each once and in rank order."""
    return pairs_from_ranks(distinct(pair_ranks(np.vstack(lists))))


def is_among(pairs: Ints, ordered_pairs: Ints) -> Bools:
    """Which of `pairs` occur in a list that is in rank order."""
    return contains(pair_ranks(ordered_pairs), pair_ranks(pairs))


def count_degrees(pairs: Ints, n_nodes: int) -> Ints:
    """The number of these pairs at each node."""
    return np.bincount(pairs.ravel(), minlength=n_nodes)


def pair_matrix(pairs: Ints, n_nodes: int, values: Any = True, fill: Any = False) -> Any:
    """The symmetric (n, n) matrix with `values` at these pairs, and `fill` elsewhere."""
    matrix, (i, j) = np.full((n_nodes, n_nodes), fill), pairs.T
    matrix[i, j] = matrix[j, i] = values
    return matrix


def pairs_where(mask: Bools) -> Ints:
    """The pairs at which a symmetric matrix is True, in rank order."""
    return np.argwhere(np.tril(mask, -1))[:, ::-1]


def as_distinct_ends(values: Any, n_nodes: int, name: str = "pairs") -> Ints:
    """Users' pairs, each of which must join two different nodes."""
    pairs = as_node_tuples(values, n_nodes, name)
    if len(loops := np.flatnonzero(pairs[:, 0] == pairs[:, 1])):
        raise InputError(f"row {loops[0]} of {name} pairs node {pairs[loops[0], 0]} with itself")
    return pairs


def check_listable(n_pairs: float, what: str = "pairs") -> None:
    """Refuse to store more pairs than the limit."""
    if n_pairs > MAX_LISTED_PAIRS:
        raise TooLargeError(
            f"{n_pairs:,.0f} {what} are too many to list (the limit is {MAX_LISTED_PAIRS:,})"
        )
