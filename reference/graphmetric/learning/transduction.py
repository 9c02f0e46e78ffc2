"""The slides' transductive form: the matching runs over observed and unknown pairs together.

The true network is some y of the structure that agrees with the observed labels, and only observed
pairs count in the loss:

    minimise over Q ⪰ 0:
        (l2/2) ‖Q‖²_F + (1/n) [ min over y of yᵀD + max over z of (Δ(y, z) − zᵀD) ]

The minimum over y makes this a difference of convex functions. So we alternate: complete the
network under Q, then fit Q to that completion. No round raises the objective, and each fit is a
convex program with bounds. That the last Q is the best of all is not proved.
"""

from dataclasses import dataclass
from typing import Any

from graphmetric.arrays import Floats, as_count
from graphmetric.data.graph import Graph
from graphmetric.formulations.matching import max_margin_matching
from graphmetric.inference.network import Network
from graphmetric.inference.structures import Structure
from graphmetric.learning.cutting import MAX_ROUNDS, StructuredFit, minimise
from graphmetric.learning.distances import distance_matrix
from graphmetric.learning.judge import checked_budget, time_left
from graphmetric.learning.observation import observe, with_edges
from graphmetric.learning.prior import Prior
from graphmetric.learning.unrelaxed import Example, UnrelaxedProgram
from graphmetric.limits import gap_is_met
from graphmetric.solvers.solve import solve


@dataclass(frozen=True, eq=False, repr=False)
class TransductiveFit:
    """A metric and a completed network, each best for the other if `settled`.

    It has no `certified` and no `lower`, because nothing is proved about the global minimum.

    Attributes:
        network: The cheapest completion under the last metric.
        rounds: The convex fits in order. The bounds of each are for its own completion.
        settled: Whether the last fit is certified, and another round would gain nothing.
    """

    network: Network
    rounds: tuple[StructuredFit, ...]
    settled: bool

    @property
    def factor(self) -> Floats:
        return self.rounds[-1].factor

    @property
    def metric(self) -> Floats:
        return self.rounds[-1].metric

    @property
    def upper(self) -> float:
        """At least the transductive objective at this metric."""
        return self.rounds[-1].upper

    @property
    def message(self) -> str:
        """The outcome, and which part of it is proved."""
        proved = sum(fit.certified for fit in self.rounds)
        return (
            f"{'Settled' if self.settled else 'Not settled'}, with {proved} of {len(self.rounds)} "
            f"convex fits certified: the transductive objective is at most {self.upper:.12g}. "
            "That this is its global minimum is not proved."
        )

    def __repr__(self) -> str:
        return self.message


def transductive(
    graph: Graph,
    observed: Any,
    structure: str | Structure = "b-matching",
    *,
    l2: float = 0.01,
    diagonal: bool = False,
    rtol: float = 1e-4,
    max_rounds: int = 20,
    time_limit: float | None = None,
    **size: Any,
) -> TransductiveFit:
    """Learn a metric and complete a partly observed network together.

    It starts from the convex program on the observed pairs.

    Args:
        graph: The network. Only the labels of the observed pairs are read.
        observed: The (m, 2) pairs whose labels are known.
        structure: What the whole network is, as for `augment`.
        l2: The weight of the Frobenius penalty, above 0.
        diagonal: Whether to learn only a weight for each column.
        rtol: The relative gap of each convex fit.
        max_rounds: A limit on the convex fits.
        time_limit: A limit in seconds on all of them together.
        **size: `b`, `degrees`, `n_trees` or `sizes`, as the structure needs.
    """
    known = observe(graph, observed)
    prior = Prior.of(structure, size).sized_like([], graph.n_nodes)
    budget, max_rounds = checked_budget(time_limit, MAX_ROUNDS), as_count(max_rounds, "max_rounds")
    rules: dict[str, Any] = {"forced_in": known.graph.edges, "forced_out": known.non_edges}
    if known.pairs is None:
        rules["allowed"] = known.graph.edges

    problem = max_margin_matching(known.graph, l2, observed=known.pairs, diagonal=diagonal)
    factor = solve(problem, rtol, **time_left(budget)).factor
    network, family = prior.cheapest(distance_matrix(graph.features, factor), **rules)
    rounds: list[StructuredFit] = []
    while True:
        completed = Example(with_edges(known.graph, network.edges), family, known.mask())
        fit = minimise(UnrelaxedProgram([completed], l2, diagonal), rtol, budget, factor)
        flat = bool(rounds) and gap_is_met(fit.upper, rounds[-1].upper, rtol)
        rounds.append(fit)
        factor, before = fit.factor, network
        network = family(distance_matrix(graph.features, factor), **rules)
        same = network.edges.tolist() == before.edges.tolist()
        if same or flat or budget.is_spent() or len(rounds) == max_rounds:
            settled = (same or flat) and fit.certified and network.optimal
            return TransductiveFit(network, tuple(rounds), settled)
