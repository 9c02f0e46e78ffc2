"""Choosing l2 by validation. It is an estimate: nothing about it is proved."""

from dataclasses import replace

import numpy as np

from graphmetric.arrays import Bools, Floats, as_generator
from graphmetric.budget import progress_line
from graphmetric.data.folds import stratified_folds
from graphmetric.data.graph import Graph
from graphmetric.data.pairs import count_degrees, pairs_where
from graphmetric.errors import InputError, result_so_far
from graphmetric.inference.b_matching import b_matching
from graphmetric.inference.points import PointCosts
from graphmetric.learning.observation import Observation
from graphmetric.learning.training import N_FOLDS, Training

L2_GRID = (100.0, 1.0, 1e-2, 1e-4)
"""The largest comes first, and so wins a tie."""


def with_l2(training: Training, nodes: Graph, own: Observation | None) -> Training:
    """The options with a number in place of l2="auto", if there is anything to learn.

    A fit sees the observed pairs among all but some held-back nodes. The observed pairs that touch
    those are then matched afresh, with their true degrees, and the l2 that recovers most wins.
    """
    is_auto = isinstance(training.l2, str) and training.l2 == "auto"
    if not is_auto or training.metric is not None:
        return training
    known, rng = training.observations(nodes, own), as_generator(training.seed)
    parts = [stratified_folds(one.graph.degrees, N_FOLDS, rng) for one in known]
    hits = np.zeros(len(L2_GRID), dtype=np.int64)
    for part in range(N_FOLDS if known else 0):
        split = [(one, folds == part) for one, folds in zip(known, parts, strict=True)]
        seen = [_without(one, held) for one, held in split if (~held).sum() > 1]
        if not (seen := [one for one in seen if one.graph.n_edges]):
            raise InputError("too few edges are observed to choose l2: give a number")
        for place, l2 in enumerate(L2_GRID):
            with progress_line("Choosing l2") as report, result_so_far(lambda _: None):
                report(f"trying {l2:g} on fold {part + 1} of {N_FOLDS}")
                learned = replace(training.for_validation, l2=l2).learn_from(seen)
                if learned.warning is None:  # what stands in for Q = 0 says nothing about l2
                    hits[place] += sum(_recovered(*one, learned.factor, training) for one in split)
    return replace(training, l2=L2_GRID[int(hits.argmax())])


def _without(known: Observation, held: Bools) -> Observation:
    """What is known of the nodes that are not held back."""
    graph, pairs = known.graph.subgraph(np.flatnonzero(~held)), known.pairs
    if pairs is None:
        return Observation(graph)
    return Observation(graph, (np.cumsum(~held) - 1)[pairs[~held[pairs].any(axis=1)]])


def _recovered(known: Observation, held: Bools, factor: Floats, training: Training) -> int:
    """How many observed edges at the held-back nodes a b-matching finds again."""
    graph = known.graph
    scored = pairs_where(known.mask() & (held[:, None] | held))
    degrees = count_degrees(graph.edges[held[graph.edges].any(axis=1)], len(held))
    costs = PointCosts(graph.features, factor=factor)
    return int(
        graph.linked(b_matching(costs, degrees, allowed=scored, **training.limit).edges).sum()
    )
