"""The table of structures, for code that works with any of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from graphmetric.arrays import as_count
from graphmetric.data.pairs import count_degrees
from graphmetric.errors import InputError
from graphmetric.inference.arguments import as_pair_set
from graphmetric.inference.b_matching import b_matching
from graphmetric.inference.cliques import union_of_cliques
from graphmetric.inference.distribution import match_degree_distribution
from graphmetric.inference.network import Network
from graphmetric.inference.node_sets import component_labels
from graphmetric.inference.tours import chain, cycle
from graphmetric.inference.trees import spanning_forest, spanning_tree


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


@dataclass(frozen=True)
class NamedStructure:
    """A row of the table.

    Attributes:
        cheapest: The function from costs to the cheapest such network.
        size_name: The argument that gives that network its size, if it needs one.
        demands: What every such network is, in the words of `structure_of`.
    """

    cheapest: Callable[..., Network]
    size_name: str | None = None
    demands: tuple[str, ...] = ()

    def of_size(self, size: Any) -> Structure:
        return partial(self.cheapest, **{self.size_name: size} if self.size_name else {})


STRUCTURES = {
    "b-matching": NamedStructure(b_matching, "b"),
    "degree-distribution": NamedStructure(match_degree_distribution, "degrees"),
    "tree": NamedStructure(spanning_tree, None, ("acyclic", "connected")),
    "forest": NamedStructure(spanning_forest, "n_trees", ("acyclic",)),
    "chain": NamedStructure(chain, None, ("degrees up to 2", "acyclic", "connected")),
    "cycle": NamedStructure(cycle, None, ("degrees up to 2", "degrees from 2", "connected")),
    "cliques": NamedStructure(union_of_cliques, "sizes", ("transitive",)),
}


def named_structure(name: Any) -> NamedStructure:
    if not isinstance(name, str) or name not in STRUCTURES:
        raise InputError(f"structure must be one of {', '.join(STRUCTURES)}; got {name!r}")
    return STRUCTURES[name]


def structure_of(name: str, edges: Any, n_nodes: int) -> Structure:
    """The named structure, with its degrees, number of trees or clique sizes read from a network.

    The network is then one of the structure's own, as learning requires.

    Args:
        name: "b-matching", "degree-distribution", "tree", "forest", "chain", "cycle" or "cliques".
        edges: The network's (m, 2) edges.
        n_nodes: Its number of nodes.
    """
    structure, n = named_structure(name), as_count(n_nodes, "n_nodes")
    edges = as_pair_set(edges, n, "edges")
    degrees = count_degrees(edges, n)
    parts = np.bincount(component_labels(edges, n))
    missing = int(parts @ (parts - 1)) // 2 - len(edges)
    checks = {
        "acyclic": (len(edges) == n - len(parts), "it has a cycle"),
        "connected": (len(parts) == 1, f"it has {len(parts)} separate parts"),
        "degrees up to 2": (
            degrees.max() <= 2,
            f"node {degrees.argmax()} has degree {degrees.max()}",
        ),
        "degrees from 2": (
            degrees.min() >= 2,
            f"node {degrees.argmin()} has degree {degrees.min()}",
        ),
        "transitive": (missing == 0, f"its parts lack {missing} of their edges"),
    }
    for holds, fault in map(checks.__getitem__, structure.demands):
        if not holds:
            raise InputError(f"the network does not have the structure {name!r}: {fault}")
    sizes = {"b": degrees, "degrees": degrees, "n_trees": len(parts), "sizes": parts}
    return structure.of_size(sizes.get(structure.size_name or ""))
