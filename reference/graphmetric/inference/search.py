"""What the searches for a network share: the best one so far, its bound, and how they end."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from fractions import Fraction

from graphmetric.arrays import Ints
from graphmetric.budget import Budget, progress_line
from graphmetric.errors import InfeasibleError, Interrupted, UndecidedError
from graphmetric.inference.costs import Costs
from graphmetric.inference.grid import exact_sum, float_below
from graphmetric.inference.network import Network, network_of

Report = Callable[[str], None]
"""Says which step a search has reached, for the line of progress."""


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
