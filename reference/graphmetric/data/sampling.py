"""Designs for drawing pairs of nodes. Each costs time in proportion to the pairs it draws."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints, as_count, as_generator, as_number, frozen
from graphmetric.data.alignment import aligned_with_list
from graphmetric.data.graph import Graph, LabelledNodes, count_nodes, pairs_by_row
from graphmetric.data.pairs import (
    all_pairs,
    as_distinct_ends,
    check_listable,
    count_pairs,
    pair_ranks,
    pairs_from_ranks,
)
from graphmetric.data.weights import as_weights, sum_repeats
from graphmetric.errors import InputError


@dataclass(frozen=True, eq=False)
class PairSample:
    """Drawn pairs, with what is needed to weight them without bias.

    Attributes:
        pairs: (B, 2) node indices. A pair that occurs twice counts twice.
        probabilities: Each row's inclusion probability π, which gives it the Horvitz-Thompson
            weight 1/(π · n(n − 1)/2). Without them each row weighs 1/B.
    """

    pairs: Ints
    probabilities: Floats | None = None

    def __len__(self) -> int:
        return len(self.pairs)


def weigh_sample(
    sample: Any, graph: LabelledNodes, weights: Any = None
) -> tuple[Ints, Floats, int]:
    """The distinct pairs of a sample or (B, 2) array, and their weights as counts over a total."""
    sample = sample if isinstance(sample, PairSample) else PairSample(sample)
    n_nodes = count_nodes(graph)
    ranks = pair_ranks(as_distinct_ends(pairs_by_row(graph, sample.pairs), n_nodes))
    if len(ranks) == 0:
        raise InputError("the sample holds no pairs: draw more, or raise the sampling rate")
    total = len(ranks)
    if sample.probabilities is not None:
        if weights is not None:
            raise InputError("this sample's probabilities set its weights: give weights or those")
        weights, total = 1 / _probabilities(sample, len(ranks)), count_pairs(n_nodes)
    elif weights is not None:
        weights, total = as_weights(weights, sample.pairs, len(ranks), "pairs"), 1
    ranks, counts = sum_repeats(ranks, weights)
    return pairs_from_ranks(ranks), counts, total


def _probabilities(sample: PairSample, count: int) -> Floats:
    given = aligned_with_list(sample.probabilities, sample.pairs, "probabilities", "pairs")
    probabilities = np.asarray(given, dtype=np.float64)
    if probabilities.shape != (count,) or not ((probabilities > 0) & (probabilities <= 1)).all():
        raise InputError(f"each of the {count} pairs needs a probability above 0, at most 1")
    return probabilities


def sample_pairs(
    graph: LabelledNodes, n_pairs: int, *, replace: bool = True, seed: Any = 0
) -> PairSample:
    """Draw `n_pairs` pairs uniformly; with replacement, this is the paper's design."""
    n_pairs = as_count(n_pairs, "n_pairs")
    population = count_pairs(count_nodes(graph))
    if not replace and n_pairs > population:
        raise InputError(f"cannot draw {n_pairs:,} different pairs from {population:,}")
    check_listable(n_pairs)
    ranks = as_generator(seed).choice(population, n_pairs, replace=replace)
    return PairSample(frozen(pairs_from_ranks(ranks)))


def sample_bernoulli(graph: LabelledNodes, rate: float, *, seed: Any = 0) -> PairSample:
    """Keep each pair independently with probability `rate`."""
    ranks = _thin(count_pairs(count_nodes(graph)), rate, "rate", as_generator(seed))
    return PairSample(frozen(pairs_from_ranks(ranks)), np.full(len(ranks), float(rate)))


def sample_poisson(
    graph: LabelledNodes, *, edge_rate: float, non_edge_rate: float, seed: Any = 0
) -> PairSample:
    """Keep each edge and each non-edge independently, at the rate of its class."""
    rng = as_generator(seed)
    if isinstance(graph, Graph):
        edges = graph.edges[_thin(graph.n_edges, edge_rate, "edge_rate", rng)]
        places = _thin(graph.n_pairs - graph.n_edges, non_edge_rate, "non_edge_rate", rng)
        others = pairs_from_ranks(places + _edges_before(graph.edge_ranks, places))
    else:
        # With no edge list, each class is picked out of a Bernoulli sample of its own.
        edges = sample_bernoulli(graph, edge_rate, seed=rng).pairs
        others = sample_bernoulli(graph, non_edge_rate, seed=rng).pairs
        edges, others = edges[graph.linked(edges)], others[~graph.linked(others)]
    rates = np.repeat([float(edge_rate), float(non_edge_rate)], [len(edges), len(others)])
    return PairSample(frozen(np.concatenate([edges, others])), rates)


def sample_nodes(graph: LabelledNodes, n_nodes: int, *, seed: Any = 0) -> PairSample:
    """Draw `n_nodes` different nodes, and take every pair among them."""
    n_nodes = as_count(n_nodes, "n_nodes", low=2)
    if n_nodes > count_nodes(graph):
        raise InputError(f"cannot draw {n_nodes:,} different nodes from {count_nodes(graph):,}")
    nodes = np.sort(as_generator(seed).choice(count_nodes(graph), n_nodes, replace=False))
    return PairSample(frozen(nodes[all_pairs(n_nodes)]))


def split_pairs(graph: LabelledNodes) -> PairSample:
    """The paper's data splitting (equation 6): node i with node i + ⌊n/2⌋."""
    first = np.arange(count_nodes(graph) // 2)
    return PairSample(frozen(np.column_stack([first, first + len(first)])))


def fixed_subset(count: int, most: int) -> Ints:
    """At most so many of `count` places, ascending, and the same every time."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))


def _thin(population: int, rate: float, name: str, rng: np.random.Generator) -> Ints:
    """The places, ascending, that survive when each is kept with probability `rate`."""
    if as_number(rate, name, high=1) == 0:
        raise InputError(f"{name} must be above 0, or some pairs could never be drawn")
    check_listable(population * rate)
    return np.sort(rng.choice(population, rng.binomial(population, rate), replace=False))


def _edges_before(edge_ranks: Ints, places: Ints) -> Ints:
    """How many edges precede each of these non-edges, given by its place among the non-edges.

    Edge e has edge_ranks[e] − e non-edges before it. Bisecting on that without computing it for
    every edge keeps the cost independent of the graph's size.
    """
    before = np.zeros(len(places), dtype=np.int64)
    for bit in reversed(range(len(edge_ranks).bit_length())):
        trial = np.minimum(before + (1 << bit), len(edge_ranks))
        before = np.where(edge_ranks[trial - 1] - (trial - 1) <= places, trial, before)
    return before
