"""The linear relaxation of b-matching, in which a pair may be any share of an edge."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints, frozen
from graphmetric.data.pairs import pair_ranks, pairs_from_ranks
from graphmetric.inference.b_matching import checked_degrees, matching_search
from graphmetric.inference.costs import as_costs
from graphmetric.inference.network import Network, network_of, total
from graphmetric.inference.search import deadline_after


@dataclass(frozen=True, eq=False, repr=False)
class Relaxation:
    """A solution of the relaxation, beside the cheapest network.

    Attributes:
        pairs: The pairs with a value above 0, as (i, j) with i < j, in rank order.
        values: Their values, each 0.5 or 1.
        cost: The sum of value · cost, rounded once.
        lower: No solution of the relaxation has a `cost` below this.
        optimal: Whether it is proved that no solution of the relaxation is cheaper.
        network: The result of `b_matching`, which has a proof of its own.
        gap: `network.cost` − `cost`, taken before either is rounded.
    """

    pairs: Ints
    values: Floats
    cost: float
    lower: float
    optimal: bool
    network: Network
    gap: float

    @property
    def fractional_pairs(self) -> Ints:
        return self.pairs[self.values < 1]

    def __repr__(self) -> str:
        verdict = "both proved optimal" if self.optimal and self.network.optimal else "undecided"
        return (
            f"Relaxation(cost {self.cost:.12g}, {len(self.fractional_pairs):,} fractional pairs, "
            f"gap {self.gap:.12g} to the network, {verdict})"
        )


def b_matching_relaxation(
    costs: Any,
    b: Any = None,
    *,
    min_degree: Any = None,
    max_degree: Any = None,
    n_edges: int | None = None,
    sides: Any = None,
    forced_in: Any = None,
    forced_out: Any = None,
    allowed: Any = None,
    time_limit: float | None = None,
) -> Relaxation:
    """Solve the relaxation and, to measure its gap, the b-matching itself.

    The arguments and the errors are those of `b_matching`.
    """
    deadline = deadline_after(time_limit)
    checked = as_costs(costs, forced_in, forced_out, allowed)
    degrees = checked_degrees(checked, b, min_degree, max_degree, n_edges, sides)
    halves, stopped, lower = matching_search(checked, degrees, deadline, relaxed=True).run()
    ranks, counts = np.unique(pair_ranks(halves), return_counts=True)
    pairs, cost = pairs_from_ranks(ranks), total(checked.of(halves), 2)
    optimal = stopped == "proved"
    if optimal and (counts == 2).all():
        network = network_of(checked.matrix, pairs)
    else:
        network = matching_search(checked, degrees, deadline).network()
    gap = total(np.concatenate([checked.of(network.edges).repeat(2), -checked.of(halves)]), 2)
    return Relaxation(
        frozen(pairs), frozen(counts / 2), cost, cost if optimal else lower, optimal, network, gap
    )
