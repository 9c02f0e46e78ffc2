"""What every structure returns."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from graphmetric.arrays import Bools, Floats, Ints, frozen
from graphmetric.data.pairs import pair_ranks, pairs_from_ranks
from graphmetric.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """A network that meets all the conditions, and what is proved about its cost.

    Attributes:
        edges: Each edge once as (i, j) with i < j, in rank order.
        n_nodes: n.
        cost: The sum of the edges' costs, rounded once.
        lower: No network that meets the conditions has a `cost` below this.
        stopped: Why the search ended: "proved", "time limit" or "solver failure".
    """

    edges: Ints
    n_nodes: int
    cost: float
    lower: float
    stopped: str

    @property
    def optimal(self) -> bool:
        """Whether it is proved, in exact arithmetic, that no network is cheaper."""
        return self.stopped == "proved"

    @property
    def degrees(self) -> Ints:
        return np.bincount(self.edges.ravel(), minlength=self.n_nodes)

    def adjacency(self) -> Bools:
        """The symmetric (n, n) matrix that is True at the edges."""
        linked = np.zeros((self.n_nodes, self.n_nodes), dtype=bool)
        linked[self.edges[:, 0], self.edges[:, 1]] = True
        return linked | linked.T

    def __repr__(self) -> str:
        verdict = f"undecided ({self.stopped}): the optimum is at least {self.lower:.12g}"
        return (
            f"Network({self.n_nodes:,} nodes, {len(self.edges):,} edges, cost {self.cost:.12g}, "
            f"{'proved optimal' if self.optimal else verdict})"
        )


def network_of(
    matrix: Floats, edges: Ints, stopped: str = "proved", lower: float = -math.inf
) -> Network:
    """The result for these edges. `lower` is read only if they are not proved optimal."""
    edges = pairs_from_ranks(np.sort(pair_ranks(edges)))
    cost = total(matrix[edges[:, 0], edges[:, 1]])
    return Network(
        frozen(edges), len(matrix), cost, cost if stopped == "proved" else lower, stopped
    )


def total(costs: Floats, divisor: int = 1) -> float:
    """The exact sum over `divisor`, rounded once."""
    try:
        if divisor == 1:
            return math.fsum(costs.tolist())
        return float(sum(map(Fraction, costs.tolist())) / divisor)
    except OverflowError:
        raise InputError("the network's total cost overflows a float: scale the costs") from None
