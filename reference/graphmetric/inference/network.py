"""What every structure returns."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from graphmetric.arrays import Bools, Floats, Ints, frozen
from graphmetric.data.pairs import count_degrees, distinct_pairs, pair_matrix
from graphmetric.errors import InputError
from graphmetric.inference.costs import Costs
from graphmetric.inference.grid import exact_sum
from graphmetric.results import round_down


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """A network that meets all the conditions, and what is proved about its cost.

    Attributes:
        edges: Each edge once as rows (i, j) with i < j, in rank order. `links` has them by id.
        n_nodes: n.
        cost: The sum of the edges' costs, rounded once.
        lower: No network that meets the conditions has a `cost` below this.
        stopped: Why the search ended: "proved", "time limit", "interrupted" or "solver failure".
        ids: The id of each row, or None where the rows are the ids.
    """

    edges: Ints
    n_nodes: int
    cost: float
    lower: float
    stopped: str
    ids: Sequence[Hashable] | None = None

    @property
    def optimal(self) -> bool:
        """Whether it is proved, in exact arithmetic, that no network is cheaper."""
        return self.stopped == "proved"

    @property
    def links(self) -> list[tuple[Hashable, Hashable]]:
        """The edges by their nodes' ids."""
        ids = range(self.n_nodes) if self.ids is None else self.ids
        return [(ids[i], ids[j]) for i, j in self.edges.tolist()]

    @property
    def degrees(self) -> Ints:
        return count_degrees(self.edges, self.n_nodes)

    def adjacency(self) -> Bools:
        """The symmetric (n, n) matrix that is True at the edges."""
        return pair_matrix(self.edges, self.n_nodes)

    def __repr__(self) -> str:
        verdict = f"undecided ({self.stopped})"
        if self.lower > -math.inf:
            verdict += f": the optimum is at least {round_down(self.lower)}"
        return (
            f"Network({self.n_nodes:,} nodes, {len(self.edges):,} edges, cost {self.cost:.12g}, "
            f"{'proved optimal with no tolerance' if self.optimal else verdict})"
        )


def network_of(
    costs: Costs, edges: Ints, stopped: str = "proved", lower: float = -math.inf
) -> Network:
    """The result for these edges. `lower` is read only if they are not proved optimal."""
    edges = frozen(distinct_pairs(edges))
    cost = total_cost(costs.of(edges))
    ids = None if isinstance(costs.ids, range) and costs.ids == range(costs.n_nodes) else costs.ids
    return Network(edges, costs.n_nodes, cost, cost if stopped == "proved" else lower, stopped, ids)


def total_cost(costs: Floats, divisor: int = 1) -> float:
    """The exact sum over `divisor`, rounded once."""
    try:
        return float(exact_sum(costs) / divisor)
    except OverflowError:
        raise InputError("the network's total cost overflows a float: scale the costs") from None
