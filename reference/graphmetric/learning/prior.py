"""The structural prior of a prediction: which kind of network, and of what size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.data.graph import Graph
from graphmetric.errors import InfeasibleError, InputError, UndecidedError
from graphmetric.inference.b_matching import b_matching
from graphmetric.inference.cliques import union_of_cliques
from graphmetric.inference.degrees import per_node
from graphmetric.inference.distribution import match_degree_distribution
from graphmetric.inference.network import Network
from graphmetric.inference.node_sets import component_labels
from graphmetric.inference.structures import STRUCTURES, Structure
from graphmetric.inference.tours import chain, cycle
from graphmetric.inference.trees import spanning_forest, spanning_tree

SIZES = {
    "b-matching": "b",
    "degree-distribution": "degrees",
    "forest": "n_trees",
    "cliques": "sizes",
}
"""The argument that gives each structure its size. The others need none."""

_FUNCTIONS: dict[str, Any] = {
    "degree-distribution": match_degree_distribution,
    "tree": spanning_tree,
    "forest": spanning_forest,
    "chain": chain,
    "cycle": cycle,
    "cliques": union_of_cliques,
}


@dataclass(frozen=True, eq=False)
class Prior:
    """A structure's name or function, and the value of its entry in `SIZES`, if that is known."""

    structure: str | Structure
    size: Any = None

    @classmethod
    def of(cls, structure: str | Structure, sizes: dict[str, Any]) -> "Prior":
        """Users' arguments, checked."""
        if not (callable(structure) or structure in STRUCTURES):
            raise InputError(f"structure must be one of {', '.join(STRUCTURES)}; got {structure!r}")
        prior = cls(structure)
        for name, value in sizes.items():
            if value is not None and name != prior.size_name:
                raise InputError(f"{name} does not apply to the structure {structure!r:.60}")
        return cls(structure, sizes.get(prior.size_name or ""))

    @property
    def size_name(self) -> str | None:
        return None if callable(self.structure) else SIZES.get(self.structure)

    @property
    def lacks_size(self) -> bool:
        return self.size_name is not None and self.size is None

    def sized_like(self, examples: Sequence[Graph], n_nodes: int) -> "Prior":
        """The prior, with a missing size taken from fully observed networks."""
        if not self.lacks_size:
            return self
        if examples:
            degrees = np.concatenate([graph.degrees for graph in examples])
            if self.size_name == "degrees":
                return replace(self, size=_quantiles(degrees, n_nodes))
            if self.size_name == "n_trees":
                parts = sum(component_labels(g.edges, g.n_nodes).max() + 1 for g in examples)
                return replace(self, size=max(1, round(parts * n_nodes / len(degrees))))
            if np.ptp(degrees) == 0:
                return replace(self, size=int(degrees[0]) + (self.size_name == "sizes"))
        cause = ", since the degrees of the training networks vary" if examples else ""
        raise InputError(
            f"the structure {self.structure!r} needs {self.size_name} to be given{cause}"
        )

    def cheapest(self, costs: Floats, **rules: Any) -> tuple[Network, Structure]:
        """The cheapest network under these keywords of a `Structure`, and the family it won in."""
        if self.structure == "b-matching":
            return _nearly_regular(costs, self.size, rules)
        family = self.structure if callable(self.structure) else _FUNCTIONS[self.structure]
        if self.size_name:
            family = partial(family, **{self.size_name: self.size})
        return family(costs, **rules), family

    def notes(self, network: Network) -> list[str]:
        """Where the network departs from the degrees that were asked for."""
        if self.structure != "b-matching":
            return []
        excess = network.degrees - per_node(self.size, network.n_nodes, "b")
        causes = {
            "Degree above b at {}: their known edges alone are more.": excess > 0,
            "Degree below b at {}: no network that is allowed has more edges.": excess < 0,
        }
        count = f"{{:,}} of {network.n_nodes:,} nodes"
        return [text.format(count.format(at.sum())) for text, at in causes.items() if at.any()]


def _nearly_regular(costs: Floats, b: Any, rules: dict[str, Any]) -> tuple[Network, Structure]:
    """Degree b at "almost all" nodes: the cheapest of the networks with the most edges up to it."""
    n = len(costs)
    degrees = per_node(b, n, "b")
    if degrees.max() >= n:
        raise InfeasibleError(
            f"b is {degrees.max()}, but a node has only {n - 1} others to link to"
        )
    if (forced := rules.get("forced_in")) is not None:
        degrees = np.maximum(degrees, np.bincount(forced.ravel(), minlength=n))
    up_to, total = partial(b_matching, max_degree=degrees), int(degrees.sum())
    family = partial(up_to, n_edges=total // 2) if total % 2 else partial(b_matching, b=degrees)
    try:
        return family(costs, **rules), family
    except InfeasibleError:
        fullest = up_to(np.full((n, n), -1.0), **rules)
        if not fullest.optimal:
            raise UndecidedError(f"{fullest.stopped}: the most edges up to b are unknown") from None
        family = partial(up_to, n_edges=len(fullest.edges))
        return family(costs, **rules), family


def _quantiles(degrees: Ints, n_nodes: int) -> Ints:
    """n degrees spread like these, with the even total that any graph has."""
    places = (2 * np.arange(n_nodes) + 1) * len(degrees) // (2 * n_nodes)
    chosen = np.minimum(np.sort(degrees)[places], n_nodes - 1)
    chosen[-1] -= chosen.sum() % 2
    return chosen
