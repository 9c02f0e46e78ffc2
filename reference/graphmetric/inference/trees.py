"""Spanning trees and forests. Greedy choice is optimal for them, and it only compares costs."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree

from graphmetric.arrays import Ints, as_count
from graphmetric.budget import progress_line
from graphmetric.data.pairs import distinct_pairs, is_among
from graphmetric.errors import InfeasibleError, InputError
from graphmetric.inference.arguments import as_costs
from graphmetric.inference.costs import Costs, SparseCosts
from graphmetric.inference.network import Network, network_of
from graphmetric.inference.node_sets import has_cycle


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
    n, forced = checked.n_nodes, checked.forced
    if has_cycle(forced, n):
        raise InfeasibleError("the forced pairs hold a cycle")
    pairs = checked.pairs if isinstance(checked, SparseCosts) else _prim(checked)
    edges = _kruskal(checked, pairs)
    if n_trees is None:
        return network_of(checked, np.vstack([forced, edges[checked.of(edges) < 0]]))
    n_edges = n - as_count(n_trees, "n_trees")
    if n_edges < 0:
        raise InputError(f"n_trees is {n_trees}, but there are only {n} nodes")
    if n_edges > len(edges):
        raise InfeasibleError(
            f"the pairs that are allowed leave {n - len(edges)} separate parts, not {n_trees}"
        )
    if n_edges < len(forced):
        raise InfeasibleError(
            f"the forced pairs leave at most {n - len(forced)} trees, not {n_trees}"
        )
    return network_of(checked, edges[:n_edges])


def _kruskal(costs: Costs, pairs: Ints) -> Ints:
    """The cheapest spanning forest of the forced pairs and these: forced first, then by cost."""
    pairs = distinct_pairs(costs.forced, pairs)
    keys = np.where(is_among(pairs, costs.forced), -np.inf, costs.of(pairs))
    pairs = pairs[np.argsort(keys, kind="stable")]
    # SciPy reads a cost of 0 as no pair, so it gets each pair's place in the order.
    places = csr_array((np.arange(1.0, len(pairs) + 1), pairs.T), (costs.n_nodes,) * 2)
    return pairs[np.sort(minimum_spanning_tree(places).data).astype(np.int64) - 1]


def _prim(costs: Costs) -> Ints:
    """The cheapest spanning tree of each part, from one row of costs at a time."""
    waiting, edges = np.arange(costs.n_nodes), []
    nearest, parents = np.full(len(waiting), np.inf), np.full(len(waiting), -1)
    with progress_line("Spanning") as report:
        while len(waiting):
            report(f"{len(waiting):,} nodes to go")
            node = waiting[place := nearest.argmin()]
            if parents[place] >= 0:
                edges.append((parents[place], node))
            for column in (waiting, nearest, parents):
                column[place] = column[-1]
            waiting, nearest, parents = waiting[:-1], nearest[:-1], parents[:-1]
            row = costs.from_node(node, waiting)
            closer = row < nearest
            nearest[closer], parents[closer] = row[closer], node
    return np.array(edges, dtype=np.int64).reshape(-1, 2)
