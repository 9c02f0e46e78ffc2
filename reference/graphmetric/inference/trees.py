"""Spanning trees and forests. Greedy choice is optimal for them, and it only compares costs."""

from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints, as_count
from graphmetric.errors import InfeasibleError, InputError
from graphmetric.inference.costs import as_costs
from graphmetric.inference.network import Network, network_of
from graphmetric.inference.node_sets import component_labels


def spanning_tree(
    costs: Any,
    *,
    forced_in: Any = None,
    forced_out: Any = None,
    allowed: Any = None,
    time_limit: float | None = None,
) -> Network:
    """The cheapest connected network without a cycle: `spanning_forest` with one tree."""
    return spanning_forest(
        costs, 1, forced_in=forced_in, forced_out=forced_out, allowed=allowed, time_limit=time_limit
    )


def spanning_forest(
    costs: Any,
    n_trees: int | None = None,
    *,
    forced_in: Any = None,
    forced_out: Any = None,
    allowed: Any = None,
    time_limit: float | None = None,
) -> Network:
    """The cheapest network without a cycle.

    Args:
        costs: As for `b_matching`, and so are `forced_in`, `forced_out` and `allowed`.
        n_trees: The number of trees, lone nodes included. The default is any number, so that only
            pairs of negative cost are worth taking.
        time_limit: Accepted as by every structure. The work is one pass, which is always finished.
    """
    checked = as_costs(costs, forced_in, forced_out, allowed)
    n, matrix, (i, j) = checked.n_nodes, checked.matrix, checked.forced.T
    if has_cycle(checked.forced, n):
        raise InfeasibleError("the forced pairs hold a cycle")
    forced_costs = matrix[i, j]
    matrix[i, j] = matrix[j, i] = -np.inf
    edges = _prim(matrix)
    keys = checked.of(edges)
    matrix[i, j] = matrix[j, i] = forced_costs
    if n_trees is None:
        return network_of(matrix, edges[keys < 0])
    n_edges = n - as_count(n_trees, "n_trees")
    if n_edges < 0:
        raise InputError(f"n_trees is {n_trees}, but there are only {n} nodes")
    if n_edges > len(edges):
        raise InfeasibleError(
            f"the pairs that are allowed leave {n - len(edges)} separate parts, not {n_trees}"
        )
    if n_edges < len(i):
        raise InfeasibleError(f"the forced pairs leave at most {n - len(i)} trees, not {n_trees}")
    return network_of(matrix, edges[np.argsort(keys, kind="stable")[:n_edges]])


def has_cycle(edges: Ints, n_nodes: int) -> bool:
    return len(edges) > n_nodes - 1 - int(component_labels(edges, n_nodes).max())


def _prim(matrix: Floats) -> Ints:
    """The cheapest spanning tree of each part. SciPy's would read a cost of 0 as no pair."""
    n = len(matrix)
    outside, nearest, parents = np.ones(n, dtype=bool), np.full(n, np.inf), np.full(n, -1)
    for _ in range(n):
        node = nearest.argmin() if nearest.min() < np.inf else outside.argmax()
        outside[node], nearest[node] = False, np.inf
        closer = outside & (matrix[node] < nearest)
        nearest[closer], parents[closer] = matrix[node, closer], node
    children = np.flatnonzero(parents >= 0)
    return np.column_stack([parents[children], children])
