"""How a line of the catalogue becomes a problem."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphmetric.arrays import Floats
from graphmetric.battery.draws import Draws
from graphmetric.battery.graphs import Maker
from graphmetric.data.graph import Graph
from graphmetric.data.pairs import all_pairs, pairs_from_ranks
from graphmetric.data.sampling import PairSample, split_pairs
from graphmetric.formulations import triplets as builders
from graphmetric.formulations.erm import complete_erm, incomplete_erm
from graphmetric.formulations.matching import max_margin_matching
from graphmetric.formulations.problem import Problem

ROWS_PER_NODE = 8
"""A sample of this size has repeats, and still leaves most rows out."""

KIND_OF_OPTION = {"loss": "squared-hinge", "learn_threshold": "learned-threshold"}
WIDER_KINDS = {"triplets", "lmnn", "spml", "trace", "weights", *KIND_OF_OPTION.values()}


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
    per_node: int = ROWS_PER_NODE,
    weighted: bool = False,
    **options: Any,
) -> Recipe:
    def build(draws: Draws) -> Problem:
        graph = make(draws, n, q)
        sample = _sample(draws, graph, design, per_node * n)
        weights = _weights(draws, per_node * n) if weighted else None
        return incomplete_erm(graph, pairs=sample, weights=weights, **options)

    return _recipe("incomplete", name, f"{kinds} {design}" + " weights" * weighted, options, build)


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


def triplets(
    name: str,
    kinds: str,
    make: Maker,
    n: int,
    q: int,
    per_node: int = ROWS_PER_NODE,
    weighted: bool = False,
    **options: Any,
) -> Recipe:
    """Triplet ERM on draws, with replacement, of a node, a neighbour and a non-neighbour."""

    def build(draws: Draws) -> Problem:
        graph = make(draws, n, q)
        every = builders.spml(graph).triplets
        drawn = every[draws.integers(len(every), per_node * n)].nodes
        weights = _weights(draws, len(drawn)) if weighted else None
        return builders.triplet_erm(graph, drawn, weights=weights, **options)

    return _recipe("triplets", name, kinds + " weights" * weighted, options, build)


def lmnn(
    name: str,
    kinds: str,
    make: Maker,
    n: int,
    q: int,
    k: int = 2,
    pull: float = 0.5,
    **options: Any,
) -> Recipe:
    """LMNN, on a graph that links the nodes of each class."""

    def build(draws: Draws) -> Problem:
        graph, first_of_class = make(draws, n, q), np.arange(n)
        np.minimum.at(first_of_class, graph.edges[:, 1], graph.edges[:, 0])
        return builders.lmnn(graph, first_of_class, k, pull, **options)

    return _recipe("lmnn", name, kinds, options, build)


def spml(name: str, kinds: str, make: Maker, n: int, q: int, **options: Any) -> Recipe:
    options = {"l2": 0.01, **options}
    return _recipe(
        "spml", name, kinds, options, lambda draws: builders.spml(make(draws, n, q), **options)
    )


def list_kinds(formulation: str, of_data: list[str], options: dict[str, Any]) -> tuple[str, ...]:
    """A problem's kinds, with "wider" where its program goes beyond those of the two papers."""
    weighting = "balanced" if options.get("class_weight") == "balanced" else "costs"
    words = {"class_weight": weighting, **KIND_OF_OPTION}
    chosen = [words.get(option, option) for option, value in options.items() if value] or ["plain"]
    kinds = (formulation, *of_data, *chosen)
    return (*kinds, "wider") if WIDER_KINDS.intersection(kinds) else kinds


def _recipe(
    formulation: str,
    name: str,
    kinds: str,
    options: dict[str, Any],
    build: Callable[[Draws], Problem],
) -> Recipe:
    return Recipe(f"{formulation}-{name}", list_kinds(formulation, kinds.split(), options), build)


def _weights(draws: Draws, size: int) -> Floats:
    """A sixth of them are 0 and the rest span a factor of 25. They do not add up to 1."""
    return draws.integers(6, size) ** 2 / (4 * size)


def _sample(draws: Draws, graph: Graph, design: str, size: int) -> PairSample:
    """The designs of `data.sampling`, on portable draws."""
    n = graph.n_nodes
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
