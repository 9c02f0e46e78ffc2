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
from graphmetric.budget import Budget, progress_line
from graphmetric.data.graph import Graph
from graphmetric.errors import Interrupted
from graphmetric.formulations.matching import max_margin_matching
from graphmetric.inference.network import Network
from graphmetric.inference.structures import Structure
from graphmetric.learning.cutting import MAX_ROUNDS, StructuredFit, minimise
from graphmetric.learning.observation import Observation, observe
from graphmetric.learning.prior import Prior
from graphmetric.learning.unrelaxed import Example, UnrelaxedProgram
from graphmetric.limits import gap_is_met
from graphmetric.results import round_up
from graphmetric.solvers.solve import solve

MAX_FITS = 20
"""A guard only: the alternation ends by itself once a completion repeats."""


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
    def has_metric(self) -> bool:
        return self.rounds[-1].has_metric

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
            f"convex fits certified within rtol {self.rounds[-1].rtol:g}: the transductive "
            f"objective is at most {round_up(self.upper)}. "
            "That this is its global minimum is not proved."
        )

    def __repr__(self) -> str:
        return self.message


@progress_line("Learning transductively")
def transductive(
    graph: Graph,
    observed: Any,
    structure: str | Structure = "b-matching",
    *,
    b: Any = None,
    degrees: Any = None,
    n_trees: int | None = None,
    sizes: Any = None,
    l2: float = 0.01,
    diagonal: bool = False,
    rtol: float = 1e-4,
    max_rounds: int = MAX_FITS,
    time_limit: float | None = None,
) -> TransductiveFit:
    """Learn a metric and complete a partly observed network together.

    It starts from the convex program on the observed pairs.

    Args:
        graph: The network. Only the labels of the observed pairs are read.
        observed: The (m, 2) pairs whose labels are known.
        structure: What the whole network is. It and its size are as for `initialise`.
        l2: The weight of the Frobenius penalty, above 0.
        diagonal: Whether to learn only a weight for each column.
        rtol: The relative gap of each convex fit.
        max_rounds: A limit on the convex fits.
        time_limit: A limit in seconds on all of them together.
    """
    known = observe(graph, observed)
    prior = Prior.of(graph, structure, b, degrees, n_trees, sizes).sized_like([], graph.n_nodes)
    return alternate(
        known, prior, l2, diagonal, rtol, time_limit, as_count(max_rounds, "max_rounds")
    )


def alternate(
    known: Observation,
    prior: Prior,
    l2: float,
    diagonal: bool,
    rtol: float,
    time_limit: float | None,
    max_rounds: int = MAX_FITS,
) -> TransductiveFit:
    """`transductive` on labels that are already cut down to the observed ones."""
    graph, rules, budget = known.graph, known.rules, Budget(time_limit, MAX_ROUNDS)
    if known.pairs is None:
        rules["allowed"] = graph.edges
    problem = max_margin_matching(graph, l2, observed=known.pairs, diagonal=diagonal)
    rounds: list[StructuredFit] = []
    try:
        factor = solve(problem, rtol, **budget.remaining_limit).factor
        network, family = prior.shortest(graph.features, factor, **rules)
        while True:
            completed = Example(graph.with_edges(network.edges), family, known.mask())
            fit = minimise(UnrelaxedProgram([completed], l2, diagonal), rtol, budget, factor)
            factor, before = fit.factor, network
            network, _ = Prior(family).shortest(graph.features, factor, **rules)
            flat = bool(rounds) and gap_is_met(fit.upper, rounds[-1].upper, rtol, 0.0)
            rounds.append(fit)
            same = network.edges.tolist() == before.edges.tolist()
            if same or flat or budget.is_spent() or len(rounds) == max_rounds:
                settled = (same or flat) and fit.certified and network.optimal
                return TransductiveFit(network, tuple(rounds), settled)
    except KeyboardInterrupt:
        result = TransductiveFit(network, tuple(rounds), False) if rounds else None
        raise Interrupted(result) from None
