"""Choosing l2 by validation on held-back nodes.

A fit sees the observed pairs among the other nodes. The observed pairs that touch a held-back node
are then matched afresh, with their true degrees, and the l2 that recovers most edges wins.
"""

from dataclasses import replace

import numpy as np

from graphmetric.arrays import Bools, Floats, as_generator
from graphmetric.data.graph import Graph
from graphmetric.errors import InputError
from graphmetric.inference.b_matching import b_matching
from graphmetric.learning.distances import distance_matrix
from graphmetric.learning.observation import Observation
from graphmetric.learning.training import Training

L2_GRID = (100.0, 1.0, 1e-2, 1e-4)
"""The largest comes first, and so wins a tie."""

N_FOLDS = 3
VALIDATION_RTOL = 1e-4


def for_validation(training: Training) -> Training:
    """The same options, for fits that need to be quick more than exact."""
    return replace(training, rtol=max(training.rtol, VALIDATION_RTOL), exact=False)


def with_l2(training: Training, nodes: Graph, own: Observation | None) -> Training:
    """The options with a number in place of l2="auto", if there is anything to learn."""
    is_auto = isinstance(training.l2, str) and training.l2 == "auto"
    if not is_auto or training.metric is not None:
        return training
    known, rng = training.observations(nodes, own), as_generator(training.seed)
    parts = [rng.permutation(one.graph.n_nodes) % N_FOLDS for one in known]
    hits = np.zeros(len(L2_GRID), dtype=np.int64)
    for part in range(N_FOLDS if known else 0):
        split = [(one, folds == part) for one, folds in zip(known, parts, strict=True)]
        seen = [_without(one, held) for one, held in split if (~held).sum() > 1]
        if not (seen := [one for one in seen if one.graph.n_edges]):
            raise InputError("too few edges are observed to choose l2: give a number")
        for place, l2 in enumerate(L2_GRID):
            factor = replace(for_validation(training), l2=l2).learn_from(seen).factor
            hits[place] += sum(_recovered(one, held, factor, training) for one, held in split)
    return replace(training, l2=L2_GRID[int(hits.argmax())])


def _without(known: Observation, held: Bools) -> Observation:
    graph, pairs = known.graph.subgraph(np.flatnonzero(~held)), known.pairs
    if pairs is None:
        return Observation(graph)
    return Observation(graph, (np.cumsum(~held) - 1)[pairs[~held[pairs].any(axis=1)]])


def _recovered(known: Observation, held: Bools, factor: Floats, training: Training) -> int:
    graph = known.graph
    scored = known.mask() & (held[:, None] | held)
    costs = np.where(scored, distance_matrix(graph.features, factor), np.inf)
    degrees = np.bincount(graph.edges[held[graph.edges].any(axis=1)].ravel(), minlength=len(held))
    return int(graph.linked(b_matching(costs, degrees, **training.limit).edges).sum())
