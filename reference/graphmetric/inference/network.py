"""What every structure returns, and how a search ends."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from graphmetric.arrays import Bools, Floats, Ints, frozen
from graphmetric.budget import Budget, progress_line
from graphmetric.errors import InfeasibleError, InputError, Interrupted, UndecidedError
from graphmetric.inference.costs import Costs, each_once
from graphmetric.inference.grid import exact_sum, float_below
from graphmetric.results import round_down

Report = Callable[[str], None]
"""Says which step a search has reached, for the line of progress."""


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
        return np.bincount(self.edges.ravel(), minlength=self.n_nodes)

    def adjacency(self) -> Bools:
        """The symmetric (n, n) matrix that is True at the edges."""
        return pair_mask(self.edges, self.n_nodes)

    def __repr__(self) -> str:
        verdict = f"undecided ({self.stopped})"
        if self.lower > -math.inf:
            verdict += f": the optimum is at least {round_down(self.lower)}"
        return (
            f"Network({self.n_nodes:,} nodes, {len(self.edges):,} edges, cost {self.cost:.12g}, "
            f"{'proved optimal with no tolerance' if self.optimal else verdict})"
        )


class Stopped(Exception):
    """The search cannot go on, for the reason given."""


class NetworkSearch(ABC):
    """A search that keeps its cheapest network and its highest bound, however it ends.

    Attributes:
        name: What is sought, for messages, such as "network with these degrees".
        best: The exact cost of the cheapest network so far, and its edges.
        lower: A bound for the whole problem, which is +inf once it is proved to have no network.
    """

    def __init__(self, costs: Costs, name: str, budget: Budget) -> None:
        self.costs, self.name, self.budget = costs, name, budget
        self.best: tuple[Fraction | float, Ints | None] = math.inf, None
        self.lower: Fraction | float = -math.inf

    @abstractmethod
    def search(self, report: Report) -> None:
        """Go on until the bounds meet, or raise `Stopped`."""

    @property
    def is_proved(self) -> bool:
        return self.lower >= self.best[0]

    def offer(self, edges: Ints | None) -> None:
        """Keep a network that meets the conditions, if it is the cheapest so far."""
        if edges is not None and (cost := exact_sum(self.costs.of(edges))) < self.best[0]:
            self.best = cost, edges

    def run(self) -> str:
        """Search, and say what ended that, in case the bounds have not met."""
        try:
            with progress_line("Searching") as report:
                self.search(report)
        except Stopped as stop:
            return str(stop)
        return "solver failure"

    def network(self) -> Network:
        """Search, and return the result or raise the reason why there is none."""
        try:
            stopped = self.run()
        except KeyboardInterrupt:
            raise Interrupted(self.result("interrupted")) from None
        if (network := self.result(stopped)) is not None:
            return network
        if self.is_proved:
            raise InfeasibleError(f"the pairs that are allowed hold no {self.name}")
        raise UndecidedError(f"{stopped}: no {self.name} was found, nor ruled out")

    def result(self, stopped: str) -> Network | None:
        if (edges := self.best[1]) is None:
            return None
        if self.is_proved:
            return network_of(self.costs, edges)
        return network_of(self.costs, edges, stopped, float_below(self.lower))


def network_of(
    costs: Costs, edges: Ints, stopped: str = "proved", lower: float = -math.inf
) -> Network:
    """The result for these edges. `lower` is read only if they are not proved optimal."""
    edges = frozen(each_once([edges]))
    cost = total(costs.of(edges))
    ids = None if isinstance(costs.ids, range) and costs.ids == range(costs.n_nodes) else costs.ids
    return Network(edges, costs.n_nodes, cost, cost if stopped == "proved" else lower, stopped, ids)


def total(costs: Floats, divisor: int = 1) -> float:
    """The exact sum over `divisor`, rounded once."""
    try:
        return float(exact_sum(costs) / divisor)
    except OverflowError:
        raise InputError("the network's total cost overflows a float: scale the costs") from None


def pair_mask(pairs: Ints, n_nodes: int) -> Bools:
    """The symmetric (n, n) matrix that is True at these pairs."""
    mask = np.zeros((n_nodes, n_nodes), dtype=bool)
    mask[pairs[:, 0], pairs[:, 1]] = mask[pairs[:, 1], pairs[:, 0]] = True
    return mask
