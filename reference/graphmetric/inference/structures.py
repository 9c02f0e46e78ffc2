"""One interface to every structure, for code that works with any of them."""

from functools import partial
from typing import Any, Protocol

import numpy as np

from graphmetric.arrays import as_count
from graphmetric.errors import InputError
from graphmetric.inference.b_matching import b_matching
from graphmetric.inference.cliques import union_of_cliques
from graphmetric.inference.arguments import as_pair_set
from graphmetric.inference.distribution import match_degree_distribution
from graphmetric.inference.network import Network
from graphmetric.inference.node_sets import component_labels
from graphmetric.inference.tours import chain, cycle
from graphmetric.inference.trees import spanning_forest, spanning_tree

STRUCTURES = ("b-matching", "degree-distribution", "tree", "forest", "chain", "cycle", "cliques")


class Structure(Protocol):
    """Finds the cheapest network of one kind, for any symmetric costs."""

    def __call__(
        self,
        costs: Any,
        *,
        forced_in: Any = ...,
        forced_out: Any = ...,
        allowed: Any = ...,
        time_limit: float | None = ...,
    ) -> Network: ...


def structure_of(name: str, edges: Any, n_nodes: int) -> Structure:
    """The named structure, with its degrees, number of trees or clique sizes read from a network.

    The network is then one of the structure's own, as learning requires.

    Args:
        name: One of `STRUCTURES`.
        edges: The network's (m, 2) edges.
        n_nodes: Its number of nodes.
    """
    if name not in STRUCTURES:
        raise InputError(f"structure must be one of {', '.join(STRUCTURES)}; got {name!r}")
    n = as_count(n_nodes, "n_nodes")
    edges = as_pair_set(edges, n, "edges")
    degrees, sizes = (
        np.bincount(edges.ravel(), minlength=n),
        np.bincount(component_labels(edges, n)),
    )
    cyclic = len(edges) > n - len(sizes) and "it has a cycle"
    split = len(sizes) > 1 and f"it has {len(sizes)} separate parts"
    forked = degrees.max() > 2 and f"node {degrees.argmax()} has degree {degrees.max()}"
    loose = degrees.min() < 2 and f"node {degrees.argmin()} has degree {degrees.min()}"
    missing = int(sizes @ (sizes - 1)) // 2 - len(edges)
    gappy = missing > 0 and f"its parts lack {missing} of their edges"
    kinds: dict[str, tuple[Structure, object]] = {
        "b-matching": (partial(b_matching, b=degrees), False),
        "degree-distribution": (partial(match_degree_distribution, degrees=degrees), False),
        "tree": (spanning_tree, cyclic or split),
        "forest": (partial(spanning_forest, n_trees=len(sizes)), cyclic),
        "chain": (chain, forked or cyclic or split),
        "cycle": (cycle, forked or loose or split),
        "cliques": (partial(union_of_cliques, sizes=sizes), gappy),
    }
    structure, fault = kinds[name]
    if fault:
        raise InputError(f"the network does not have the structure {name!r}: {fault}")
    return structure
