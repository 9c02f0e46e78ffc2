"""How a line of the catalogue becomes a problem."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphmetric.battery.draws import Draws
from graphmetric.battery.graphs import Maker
from graphmetric.data.graph import Graph
from graphmetric.data.pairs import all_pairs, pairs_from_ranks
from graphmetric.data.sampling import PairSample, split_pairs
from graphmetric.formulations.erm import complete_erm, incomplete_erm
from graphmetric.formulations.matching import max_margin_matching
from graphmetric.formulations.problem import Problem

PAIRS_PER_NODE = 8
"""A sample of this size has repeats, and still leaves most pairs out."""


@dataclass(frozen=True)
class Recipe:
    """A problem's name, which is also its seed, its kinds, and the way to build it."""

    name: str
    kinds: tuple[str, ...]
    build: Callable[[Draws], Problem]


def complete(name: str, kinds: str, make: Maker, n: int, q: int, **options: Any) -> Recipe:
    return _recipe(
        "complete", name, kinds, options, lambda draws: complete_erm(make(draws, n, q), **options)
    )


def incomplete(
    name: str,
    kinds: str,
    make: Maker,
    n: int,
    q: int,
    design: str = "with-replacement",
    **options: Any,
) -> Recipe:
    def build(draws: Draws) -> Problem:
        graph = make(draws, n, q)
        return incomplete_erm(graph, pairs=_sample(draws, graph, design), **options)

    return _recipe("incomplete", name, f"{kinds} {design}", options, build)


def matching(
    name: str,
    kinds: str,
    make: Maker,
    n: int,
    q: int,
    networks: int = 1,
    observed_percent: int = 100,
    **options: Any,
) -> Recipe:
    def build(draws: Draws) -> Problem:
        graphs = [make(draws, n + extra, q) for extra in range(networks)]
        if networks == 1 and observed_percent == 100:
            return max_margin_matching(graphs[0], **options)
        seen = [all_pairs(g.n_nodes)[draws.chances(observed_percent, g.n_pairs)] for g in graphs]
        return max_margin_matching(graphs, observed=seen, **options)

    kinds += " several-networks" * (networks > 1) + " partly-observed" * (observed_percent < 100)
    return _recipe("matching", name, kinds, {"l2": True, **options}, build)


def _recipe(
    formulation: str,
    name: str,
    kinds: str,
    options: dict[str, Any],
    build: Callable[[Draws], Problem],
) -> Recipe:
    weighting = "balanced" if options.get("class_weight") == "balanced" else "costs"
    chosen = [weighting if option == "class_weight" else option for option in options] or ["plain"]
    return Recipe(f"{formulation}-{name}", (formulation, *kinds.split(), *chosen), build)


def _sample(draws: Draws, graph: Graph, design: str) -> PairSample:
    """The designs of `data.sampling`, on portable draws."""
    n, size = graph.n_nodes, PAIRS_PER_NODE * graph.n_nodes
    match design:
        case "with-replacement":
            return PairSample(pairs_from_ranks(draws.integers(graph.n_pairs, size)))
        case "without-replacement":
            return PairSample(pairs_from_ranks(draws.order(graph.n_pairs)[:size]))
        case "node-sample":
            return PairSample(draws.order(n)[all_pairs(n // 2)])
        case "split":
            return split_pairs(graph)
    pairs = all_pairs(n)
    edge_percent, non_edge_percent = {"bernoulli": (30, 30), "poisson": (70, 15)}[design]
    percents = np.where(graph.linked(pairs), edge_percent, non_edge_percent)
    kept = draws.chances(percents, len(pairs))
    return PairSample(pairs[kept], percents[kept] / 100)
