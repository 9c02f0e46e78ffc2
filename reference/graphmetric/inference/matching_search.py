"""The search for a b-matching: Edmonds's method on candidate pairs, and pricing of all the others.

Forced pairs are taken off the degrees first. Limits become exact degrees too: a node's unused
degree is a number of edges of no cost to one more node, the outside.
"""

import math
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from graphmetric.arrays import Bools, Floats, Ints
from graphmetric.budget import Budget
from graphmetric.data.pairs import NO_PAIRS, count_degrees, distinct_pairs, is_among, pair_ranks
from graphmetric.inference.augmenting import Matcher
from graphmetric.inference.costs import Costs
from graphmetric.inference.degrees import Degrees
from graphmetric.inference.greedy import greedy_network
from graphmetric.inference.grid import Exact, Grid, exact_sum
from graphmetric.inference.matching_bound import BlossomMultipliers, DegreeGraph
from graphmetric.inference.pricing import price
from graphmetric.inference.search import NetworkSearch, Report, Stopped
from graphmetric.inference.warm_start import nearest_pairs, rough_multipliers

GRID_BITS = 2
"""Multipliers are halves of costs, and Edmonds's method needs both to be even."""


@dataclass(frozen=True, eq=False)
class _Round:
    """The candidates that Edmonds's method took, and its bound among the candidates.

    If they hold no network, the multipliers are a ray, and the bound is for costs of 0.
    """

    taken: Bools
    multipliers: BlossomMultipliers
    bound: int
    is_ray: bool


class MatchingSearch(NetworkSearch):
    """The search for the cheapest network with degrees that `attainable` has passed.

    Attributes:
        rest: The degrees that the forced pairs leave.
        pairs: The candidates, in rank order. No forced pair is one.
        start: The nodes' multipliers in the last round, from which the next one sets out.
    """

    def __init__(self, costs: Costs, degrees: Degrees, budget: Budget) -> None:
        super().__init__(costs, "network with these degrees", budget)
        self.degrees, self.rest = degrees, degrees.less(costs.forced)
        self.pairs = NO_PAIRS
        self.start: Floats | None = None

    def search(self, report: Report) -> None:
        self._add(nearest_pairs(self.costs, self.degrees))
        # A network among the candidates saves the rounds that it would take pricing to find one.
        report("a first network")
        self._guess(self.costs.of(self.pairs))
        counts = np.where(self.rest.high > 0, self.degrees.candidates, 0)
        while not self.is_proved:
            report(f"multipliers for {len(self.pairs):,} candidates")
            count, result = len(self.pairs), self._match(report)
            wanted = self._price(result)
            if self.is_proved:
                return
            if self.budget.is_spent():
                self._guess(np.where(result.taken, -np.inf, self.costs.of(self.pairs)))
                raise Stopped("time limit")
            self._add(wanted)
            if result.is_ray:
                counts = np.minimum(2 * counts, self.costs.n_nodes)
                self._add(self.costs.cheapest(counts))
            if len(self.pairs) == count:
                raise Stopped("solver failure")

    def _add(self, pairs: Ints) -> None:
        self.pairs = distinct_pairs(self.pairs, pairs[~is_among(pairs, self.costs.forced)])

    def _guess(self, keys: Floats) -> None:
        preferred = self.pairs[np.argsort(keys, kind="stable")]
        if (edges := greedy_network(self.costs, self.degrees, preferred)) is not None:
            self.offer(edges)
            self._add(edges)

    def _match(self, report: Report) -> _Round:
        """Run Edmonds's method on the candidates while there is time, and offer its network."""
        pairs, values = self.pairs, self.costs.of(self.pairs)
        grid, graph = Grid.under(values, GRID_BITS), _degree_graph(pairs, self.rest)
        edge_costs = grid.exact(np.pad(values, (0, len(graph.ends) - len(pairs))))
        rough, level = rough_multipliers(pairs, values, self.rest, self.start)
        y = grid.exact(np.append(rough, level)) // 2 * 2
        y[-1] *= -1  # so that unused degree is free at a node whose y is that level
        matcher = _matcher(graph, edge_costs, y)
        for to_do in matcher.run(fix_outside=graph.counts_edges):
            report(f"{to_do:,} degrees to put right")
            if self.budget.is_spent():
                matcher.halt()
                break
        report("checking the bound")
        multipliers = _multipliers(matcher, grid, y)
        self.start = None if matcher.is_stuck else grid.floats_above(multipliers.y[:-1])
        x = graph.capacities.copy()
        x[: matcher.stubs // 2] = matcher.taken[:-2]
        taken = x[: len(pairs)] > 0
        if self.degrees.are_met_by(edges := np.vstack([self.costs.forced, pairs[taken]])):
            self.offer(edges)
        bound = multipliers.bound(graph, 0 * edge_costs if matcher.is_stuck else edge_costs, x)
        return _Round(taken, multipliers, bound, matcher.is_stuck)

    def _price(self, result: _Round) -> Ints:
        """Extend the bound to all pairs, and return those that could do better."""
        costs, nodes = self.costs, np.flatnonzero(self.rest.high)
        listed = np.sort(pair_ranks(np.vstack([self.pairs, costs.forced])))
        priced = price(costs, result.multipliers, listed, nodes, ray=result.is_ray)
        bound = result.multipliers.grid.fraction(result.bound - priced.deficit)
        if not result.is_ray:
            self.lower = max(self.lower, exact_sum(costs.of(costs.forced)) + bound)
        elif bound > 0:
            self.lower = math.inf
        return priced.wanted


def _degree_graph(pairs: Ints, degrees: Degrees) -> DegreeGraph:
    """The pairs, then each unit of unused degree, then in bulk what is too much to be in doubt."""
    n, choice = len(degrees.low), degrees.high - degrees.low
    # Two more than the candidates can use: one that is not a base then vouches for the bulk.
    usable = np.maximum(count_degrees(pairs, n) - degrees.low, 0)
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


def _multipliers(matcher: Matcher, grid: Grid, start: Exact) -> BlossomMultipliers:
    """Where the matcher has moved the multipliers to from `start`, or its ray if it is stuck."""
    order, blossoms = matcher.unwind()
    weight = attrgetter("speed" if matcher.is_stuck else "dual")
    y = np.array([weight(leaf) for leaf in matcher.leaves], object)
    used, places = [part for part in blossoms if weight(part)], np.argsort(order)
    ranges = [(places[part.label], places[part.label] + part.size) for part in used]
    bases = [part.base >> 1 if part.base < matcher.stubs else -1 for part in used]
    return BlossomMultipliers(
        Grid(0) if matcher.is_stuck else grid,
        y if matcher.is_stuck else start + y,
        places,
        np.array(ranges, np.int64).reshape(-1, 2),
        np.array([weight(part) for part in used], object),
        np.array(bases, np.int64),
    )
