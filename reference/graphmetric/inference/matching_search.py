"""The search for a b-matching: Edmonds's method on candidate pairs, and pricing of all the others.

Forced pairs are taken off the degrees first. Limits become exact degrees too: a node's unused
degree is a number of edges of no cost to one more node, the outside.
"""

import math

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.budget import Budget
from graphmetric.data.pairs import contains, pair_ranks
from graphmetric.inference.augmenting import Matcher
from graphmetric.inference.costs import Costs, each_once
from graphmetric.inference.degrees import Degrees
from graphmetric.inference.greedy import greedy_network
from graphmetric.inference.grid import Exact, Grid, exact_sum
from graphmetric.inference.matching_bound import BlossomMultipliers, DegreeGraph
from graphmetric.inference.network import NetworkSearch, Stopped
from graphmetric.inference.pricing import price
from graphmetric.inference.warm_start import nearest_pairs, rough_multipliers

GRID_BITS = 2
"""Multipliers are halves of costs, and Edmonds's method needs both to be even."""


class MatchingSearch(NetworkSearch):
    """The search for the cheapest network with degrees that `attainable` has passed.

    Attributes:
        rest: The degrees that the forced pairs leave.
        pairs: The candidates, in rank order. No forced pair is one.
    """

    def __init__(self, costs: Costs, degrees: Degrees, budget: Budget) -> None:
        super().__init__(costs, "network with these degrees", budget)
        self.degrees, self.rest = degrees, degrees.less(costs.forced)
        self.pairs = costs.forced[:0]

    def search(self) -> None:
        counts = np.where(self.rest.high > 0, self.degrees.candidates, 0)
        self._add(nearest_pairs(self.costs, self.degrees))
        # A network among the candidates saves the rounds that it would take pricing to find one.
        self._guess(self.costs.of(self.pairs))
        while not self.is_proved:
            count = len(self.pairs)
            if not self._match_and_price():
                counts = np.minimum(2 * counts, self.costs.n_nodes)
                self._add(self.costs.cheapest(counts))
            if len(self.pairs) == count and not self.is_proved:
                raise Stopped("solver failure")

    def _add(self, pairs: Ints) -> None:
        is_forced = contains(pair_ranks(self.costs.forced), pair_ranks(pairs))
        self.pairs = each_once([self.pairs, pairs[~is_forced]])

    def _guess(self, keys: Floats) -> None:
        edges = greedy_network(
            self.costs, self.degrees, self.pairs[np.argsort(keys, kind="stable")]
        )
        if edges is not None:
            self.offer(edges)
            self._add(edges)

    def _match_and_price(self) -> bool:
        """Match the candidates, and add the pairs that could do better. False if they hold none."""
        costs, pairs = self.costs, self.pairs
        values = costs.of(pairs)
        grid, graph = Grid.under(values, GRID_BITS), _degree_graph(pairs, self.rest)
        edge_costs = np.concatenate(
            [grid.exact(values), [0] * (len(graph.ends) - len(pairs))], dtype=object
        )
        rough, level = rough_multipliers(pairs, values, self.rest)
        y = grid.exact(np.append(rough, level)) // 2 * 2
        y[-1] *= -1
        matcher = _matcher(graph, edge_costs, y)
        is_ray = not self._augment(matcher, graph)
        multipliers, x = _read_off(matcher, graph, Grid(0) if is_ray else grid, y, is_ray)
        del matcher  # which takes more memory than all else

        edges = np.vstack([costs.forced, pairs[x[: len(pairs)] > 0]])
        if is_network := self.degrees.are_met_by(edges):
            self.offer(edges)
        bound = multipliers.bound(graph, 0 * edge_costs if is_ray else edge_costs, x)
        self.budget.status = "b-matching, pricing all pairs"
        listed = np.sort(pair_ranks(np.vstack([pairs, costs.forced])))
        nodes = np.flatnonzero(self.rest.high)
        priced = price(costs, multipliers, listed, nodes, self.budget, ray=is_ray)
        if not is_ray:
            forced_cost = exact_sum(costs.of(costs.forced))
            self.lower = max(self.lower, forced_cost + grid.fraction(bound - priced.deficit))
        elif bound > priced.deficit:
            self.lower = math.inf
        if self.budget.is_spent() and not self.is_proved:
            if not is_network:
                self._guess(np.where(x[: len(pairs)] > 0, -np.inf, values))
            raise Stopped("time limit")
        self._add(priced.wanted)
        return not is_ray or self.is_proved

    def _augment(self, matcher: Matcher, graph: DegreeGraph) -> bool:
        """Put every degree right while there is time. False if the candidates cannot."""
        for to_do in matcher.run(fix_outside=graph.counts_edges):
            self.budget.status = f"b-matching, {to_do:,} degrees to put right"
            if self.budget.is_spent():
                matcher.halt()
                break
        return not matcher.is_stuck


def _degree_graph(pairs: Ints, degrees: Degrees) -> DegreeGraph:
    """The pairs, then each unit of unused degree, then in bulk what is too much to be in doubt."""
    n, choice = len(degrees.low), degrees.high - degrees.low
    # Two more than the candidates can use: one that is not a base then vouches for the bulk.
    usable = np.maximum(np.bincount(pairs.ravel(), minlength=n) - degrees.low, 0)
    bulk = np.maximum(choice - usable - 2, 0)
    bulk[bulk == 1] = 0
    nodes = np.r_[np.arange(n).repeat(choice - bulk), np.flatnonzero(bulk)]
    ends = np.vstack([pairs, np.column_stack([nodes, np.full(len(nodes), n)])])
    capacities = np.r_[np.ones(len(ends) - np.count_nonzero(bulk), np.int64), bulk[bulk > 0]]
    unused = degrees.high.sum() - 2 * (degrees.n_edges or 0)
    counts_edges = degrees.n_edges is not None
    return DegreeGraph(ends, capacities, np.append(degrees.high, unused), counts_edges)


def _matcher(graph: DegreeGraph, costs: Exact, y: Exact) -> Matcher:
    """Edmonds's method on the edges of capacity 1, starting from the multipliers y."""
    single, degrees = graph.capacities == 1, graph.degrees.copy()
    np.subtract.at(degrees, graph.ends[~single].ravel(), graph.capacities[~single].repeat(2))
    ends = graph.ends[single]
    return Matcher(ends, costs[single] - y[ends].sum(axis=1), degrees)


def _read_off(
    matcher: Matcher, graph: DegreeGraph, grid: Grid, y: Exact, is_ray: bool
) -> tuple[BlossomMultipliers, Ints]:
    """The matcher's multipliers, or its ray, and how often it takes each edge."""
    order, blossoms = matcher.unwind()
    places, leaves = np.argsort(order), matcher.leaves
    if is_ray:
        y, z = np.array([leaf.speed for leaf in leaves], object), [part.speed for part in blossoms]
    else:
        y, z = (
            y + np.array([leaf.dual for leaf in leaves], object),
            [part.dual for part in blossoms],
        )
    used = [part for part, weight in zip(blossoms, z, strict=True) if weight]
    starts = places[[part.label for part in used]]
    ranges = np.column_stack([starts, starts + np.array([part.size for part in used], np.int64)])
    bases = np.array(
        [part.base >> 1 if part.base < matcher.stubs else -1 for part in used], np.int64
    )
    x = graph.capacities.copy()
    x[: matcher.stubs // 2] = matcher.taken[:-2]
    weights = np.array([weight for weight in z if weight], object)
    return BlossomMultipliers(grid, y, places, ranges, weights, bases), x
