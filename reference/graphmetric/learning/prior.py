"""The structural prior of a prediction: which kind of network, and of what size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.data.graph import Graph
from graphmetric.data.pairs import count_degrees
from graphmetric.errors import InfeasibleError, InputError, UndecidedError, result_so_far
from graphmetric.inference.b_matching import b_matching
from graphmetric.inference.costs import ProductCosts
from graphmetric.inference.degrees import per_node
from graphmetric.inference.network import Network
from graphmetric.inference.node_sets import count_components
from graphmetric.inference.points import PointCosts
from graphmetric.inference.structures import Structure, named_structure
from graphmetric.learning.distances import distance_matrix


@dataclass(frozen=True, eq=False)
class Prior:
    """A structure's name or function, and its size if that is known.

    Attributes:
        n_edges: Of a b-matching, whose degrees are then upper limits.
    """

    structure: str | Structure
    size: Any = None
    n_edges: int | None = None

    @classmethod
    def of(
        cls,
        graph: Graph,
        structure: str | Structure,
        b: Any,
        degrees: Any = None,
        n_trees: Any = None,
        sizes: Any = None,
        n_edges: int | None = None,
    ) -> "Prior":
        """Users' arguments, checked."""
        given = {"b": b, "degrees": degrees, "n_trees": n_trees, "sizes": sizes}
        size_name = cls(structure).size_name
        for name, value in given.items():
            if value is not None and name != size_name:
                raise InputError(f"{name} does not apply to the structure {structure!r:.60}")
        if b is not None:
            return cls(structure, per_node(b, graph.ids, "b"), n_edges)
        if n_edges is not None:
            raise InputError("a number of edges needs a b-matching with b, its upper limit")
        return cls(structure, given.get(size_name or ""))

    @property
    def size_name(self) -> str | None:
        return None if callable(self.structure) else named_structure(self.structure).size_name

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
                parts = sum(count_components(g.edges, g.n_nodes) for g in examples)
                return replace(self, size=max(1, round(parts * n_nodes / len(degrees))))
            if np.ptp(degrees) == 0:
                return replace(self, size=int(degrees[0]) + (self.size_name == "sizes"))
        cause = ", since the degrees of the training networks vary" if examples else ""
        raise InputError(
            f"the structure {self.structure!r} needs {self.size_name} to be given{cause}"
        )

    def shortest(self, features: Floats, factor: Floats, **rules: Any) -> tuple[Network, Structure]:
        """The shortest network under these keywords of a `Structure`, and the family it won in."""
        if callable(self.structure):
            return self.structure(distance_matrix(features, factor=factor), **rules), self.structure
        costs = PointCosts(features, factor=factor)
        family = named_structure(self.structure).of_size(self.size)
        if self.n_edges is not None:
            family = partial(b_matching, max_degree=self.size, n_edges=self.n_edges)
        elif self.size_name == "b":
            return _nearly_regular(costs, self.size, rules)
        return family(costs, **rules), family

    def notes(self, network: Network) -> list[str]:
        """Where the network departs from the degrees that were asked for."""
        if self.size_name != "b" or self.n_edges is not None:
            return []
        excess = network.degrees - self.size
        causes = {
            "Degree above b at {}: their known edges alone are more.": excess > 0,
            "Degree below b at {}: no network that is allowed has more edges.": excess < 0,
        }
        count = f"{{:,}} of {network.n_nodes:,} nodes"
        return [text.format(count.format(at.sum())) for text, at in causes.items() if at.any()]


def _nearly_regular(costs: PointCosts, b: Any, rules: dict[str, Any]) -> tuple[Network, Structure]:
    """Degree b at "almost all" nodes: the cheapest of the networks with the most edges up to it."""
    n = costs.n_nodes
    degrees = np.full(n, b)
    if degrees.max() >= n:
        raise InfeasibleError(
            f"b is {degrees.max()}, but a node has only {n - 1} others to link to"
        )
    if (forced := rules.get("forced_in")) is not None:
        degrees = np.maximum(degrees, count_degrees(forced, n))
    up_to = partial(b_matching, max_degree=degrees)
    try:
        family = partial(up_to, n_edges=int(degrees.sum()) // 2)
        return family(costs, **rules), family
    except InfeasibleError:
        ones = np.ones((n, 1))
        with result_so_far(lambda _: None):  # its costs are no lengths
            fullest = up_to(ProductCosts([(ones, -ones)]), **rules)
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
