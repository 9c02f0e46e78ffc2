"""The linear relaxation of b-matching, in which a pair may be any share of an edge.

It is a b-matching itself, between two copies of the nodes: each of the edges (i, j′) and (j, i′)
is half of the pair (i, j).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints, frozen
from graphmetric.budget import Budget
from graphmetric.data.pairs import distinct_pairs, pair_ranks, pairs_from_ranks
from graphmetric.errors import Interrupted
from graphmetric.inference.arguments import as_costs
from graphmetric.inference.costs import Costs
from graphmetric.inference.degrees import Degrees, as_degrees, attainable
from graphmetric.inference.grid import float_below
from graphmetric.inference.matching_search import MatchingSearch
from graphmetric.inference.network import Network, total_cost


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
        proved = self.optimal and self.network.optimal
        verdict = "both proved optimal with no tolerance" if proved else "undecided"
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
    budget = Budget(time_limit)
    checked = as_costs(costs, forced_in, forced_out, allowed, sides)
    degrees = attainable(checked, as_degrees(checked, b, min_degree, max_degree, n_edges))
    cover, count = _DoubleCover(checked), degrees.n_edges and 2 * degrees.n_edges
    doubled = Degrees(np.tile(degrees.low, 2), np.tile(degrees.high, 2), count)
    whole, halves = MatchingSearch(checked, degrees, budget), MatchingSearch(cover, doubled, budget)
    try:
        network = whole.network()
        halves.offer(cover.both_ways(network.edges))  # which wins a tie
        halves.run()
    except KeyboardInterrupt:
        raise Interrupted(_relaxation(whole.result("interrupted"), halves, checked)) from None
    return _relaxation(network, halves, checked)


def _relaxation(network: Network | None, search: MatchingSearch, costs: Costs) -> Any:
    if network is None:
        return None
    found = search.best[1]
    halves = network.edges.repeat(2, axis=0) if found is None else found % costs.n_nodes
    ranks, counts = np.unique(pair_ranks(halves), return_counts=True)
    cost = total_cost(costs.of(halves), 2)
    return Relaxation(
        pairs=frozen(pairs_from_ranks(ranks)),
        values=frozen(counts / 2),
        cost=cost,
        lower=cost if search.is_proved else float_below(search.lower / 2),
        optimal=search.is_proved,
        network=network,
        gap=total_cost(np.concatenate([costs.of(network.edges).repeat(2), -costs.of(halves)]), 2),
    )


class _DoubleCover(Costs):
    """Node i + n is the copy of node i, and the pairs run from the nodes to the copies."""

    def __init__(self, costs: Costs) -> None:
        super().__init__(2 * costs.n_nodes)
        self.single, self.half = costs, costs.n_nodes
        self.forced = distinct_pairs(self.both_ways(costs.forced))

    def both_ways(self, pairs: Ints) -> Ints:
        return np.add(np.vstack([pairs, pairs[:, ::-1]]), (0, self.half))

    def of(self, pairs: Ints) -> Floats:
        across = (pairs[:, 0] < self.half) != (pairs[:, 1] < self.half)
        return np.where(across, self.single.of(pairs % self.half), np.inf)

    def below(self, prices: Floats, nodes: Ints) -> Iterator[Ints]:
        higher = prices.reshape(2, -1).max(axis=0)
        return map(self.both_ways, self.single.below(higher, nodes[nodes < self.half]))

    def cheapest(self, counts: Ints) -> Ints:
        return self.both_ways(self.single.cheapest(counts[: self.half]))
