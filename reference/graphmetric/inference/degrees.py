"""Conditions on degrees, and the plain reasons why some cannot be met."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphmetric.arrays import Bools, Ints, as_count
from graphmetric.errors import InfeasibleError, InputError, TooLargeError
from graphmetric.inference.costs import Costs

MAX_EDGES = 2_000_000


@dataclass(frozen=True, eq=False)
class Degrees:
    """Node i has from low[i] to high[i] edges, and the network `n_edges` unless that is None."""

    low: Ints
    high: Ints
    n_edges: int | None = None


def as_degrees(n_nodes: int, b: Any, min_degree: Any, max_degree: Any, n_edges: Any) -> Degrees:
    if (b is None) == (min_degree is None and max_degree is None):
        raise InputError("give either b, or one or both of min_degree and max_degree")
    if b is not None:
        low = high = per_node(b, n_nodes, "b")
    else:
        low = per_node(0 if min_degree is None else min_degree, n_nodes, "min_degree")
        high = per_node(2**31 if max_degree is None else max_degree, n_nodes, "max_degree")
    if (node := _first(low > high)) is not None:
        raise InputError(f"node {node} has min_degree {low[node]} above max_degree {high[node]}")
    return Degrees(low, high, None if n_edges is None else as_count(n_edges, "n_edges", low=0))


def per_node(values: Any, n_nodes: int, name: str) -> Ints:
    """One whole number for all nodes, or one for each."""
    counts = whole_numbers(values, name)
    if counts.shape not in ((), (n_nodes,)):
        raise InputError(
            f"{name} must be one number, or one for each of the {n_nodes} nodes; "
            f"got shape {counts.shape}"
        )
    return np.full(n_nodes, counts)


def whole_numbers(values: Any, name: str, low: int = 0) -> Ints:
    """An array of counts. Huge ones are cut to 2**31, which is past any degree."""
    cells = np.asarray(values, dtype=object)
    counts = [min(as_count(cell, name, low=low), 2**31) for cell in cells.ravel()]
    return np.array(counts, dtype=np.int64).reshape(cells.shape)


def keep_across(costs: Costs, sides: Any) -> Bools:
    """Close every pair within a side, and return which nodes are on the second side."""
    labels = np.asarray(sides, dtype=object)
    if labels.shape != (costs.n_nodes,) or not np.isin(labels, (0, 1)).all():
        raise InputError(f"sides must hold 0 or 1 for each of the {costs.n_nodes} nodes")
    second = labels.astype(bool)
    if len(within := costs.forced[second[costs.forced[:, 0]] == second[costs.forced[:, 1]]]):
        raise InfeasibleError(f"pair {tuple(within[0].tolist())} is forced in, but within one side")
    costs.matrix[second[:, None] == second] = np.inf
    return second


def attainable(costs: Costs, degrees: Degrees, sides: Bools | None = None) -> Degrees:
    """The conditions, narrowed by the forced and allowed pairs, unless counting refutes them."""
    n, low = costs.n_nodes, degrees.low
    check_graphical(degrees)
    forced = np.bincount(costs.forced.ravel(), minlength=n)
    if (node := _first(forced > degrees.high)) is not None:
        raise InfeasibleError(
            f"node {node} is in {forced[node]} forced pairs, "
            f"but its degree is at most {degrees.high[node]}"
        )
    partners = np.count_nonzero(costs.matrix < np.inf, axis=1)
    if (node := _first(low > partners)) is not None:
        raise InfeasibleError(
            f"node {node} needs degree {low[node]}, "
            f"but only {partners[node]} of its pairs are allowed"
        )
    low, high = np.maximum(low, forced), np.minimum(degrees.high, partners)
    for side in () if sides is None else (sides, ~sides):
        if low[side].sum() > high[~side].sum():
            raise InfeasibleError(
                f"one side needs {low[side].sum()} edges, "
                f"but the other can take only {high[~side].sum()}"
            )
    check_graphical(narrowed := Degrees(low, high, degrees.n_edges))
    return narrowed


def check_graphical(degrees: Degrees) -> None:
    """Refuse degrees that no graph has, whichever pairs are allowed."""
    n, low = len(degrees.low), degrees.low
    if (node := _first(low >= n)) is not None:
        raise InfeasibleError(
            f"node {node} needs degree {low[node]}, but a degree must be below the {n} nodes"
        )
    high = np.minimum(degrees.high, n - 1)
    _check_totals(int(low.sum()), int(high.sum()), degrees.n_edges)
    _check_hubs(low, high)


def _check_totals(low: int, high: int, n_edges: int | None) -> None:
    if low == high and low % 2:
        raise InfeasibleError(
            f"the degrees add up to {low}, which is odd, but every edge adds 2; to leave one node "
            f"short, pass them as max_degree with n_edges={low // 2}"
        )
    if n_edges is not None and not low <= 2 * n_edges <= high:
        raise InfeasibleError(
            f"n_edges is {n_edges}, "
            f"but the degrees allow from {(low + 1) // 2} to {high // 2} edges"
        )
    if (needed := n_edges or low // 2) > MAX_EDGES:
        raise TooLargeError(f"{needed:,} edges are past the limit of {MAX_EDGES:,}")


def _check_hubs(low: Ints, high: Ints) -> None:
    """Erdős and Gallai: k nodes get k(k − 1) from each other, and up to k from any other node."""
    order = np.argsort(-low, kind="stable")
    needs, rooms = np.cumsum(low[order]), high[order]
    # Past the first k whose degree is below k, each further node adds more room than need.
    for k in range(1, np.count_nonzero(low[order] >= np.arange(len(low))) + 1):
        if needs[k - 1] > (room := k * (k - 1) + np.minimum(rooms[k:], k).sum()):
            raise InfeasibleError(
                f"no graph has these degrees: the {k} largest add up to {needs[k - 1]}, "
                f"but those nodes can get only {room} from each other and the rest"
            )


def _first(faulty: Bools) -> int | None:
    return int(faulty.argmax()) if faulty.any() else None
