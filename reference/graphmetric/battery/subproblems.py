"""A problem with less data, weighted as its formulation would weight that data."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from graphmetric.arrays import Floats, Ints, frozen
from graphmetric.data.graph import Graph
from graphmetric.formulations.class_weights import class_weights
from graphmetric.formulations.pair_sets import AllPairs, ListedPairs, PairSet
from graphmetric.formulations.problem import Problem


def on_nodes(problem: Problem, nodes: Ints) -> Problem | None:
    """The problem on these nodes, which ascend; or None if they hold no pair."""
    if len(nodes) < 2:
        return None
    pairs: PairSet
    if isinstance(problem.pairs, AllPairs):
        pairs = AllPairs(problem.pairs.graph.subgraph(nodes))
    else:
        kept = problem.pairs[np.isin(problem.pairs.nodes, nodes).all(axis=1)]
        pairs = ListedPairs(nodes.searchsorted(kept.nodes), kept.linked, kept.counts)
    if len(pairs) == 0:
        return None
    edge_weight, non_edge_weight = _weights(problem, pairs, len(nodes))
    return replace(
        problem,
        features=frozen(problem.features[nodes]),
        pairs=pairs,
        edge_weight=edge_weight,
        non_edge_weight=non_edge_weight,
    )


def on_columns(problem: Problem, columns: Ints) -> Problem | None:
    """The problem on these columns, or None if there are none."""
    return _with_features(problem, problem.features[:, columns]) if len(columns) else None


def rounded(problem: Problem, digits: int) -> Problem:
    """The problem with each column rounded to this many digits of its spread."""
    columns = [
        [round(x, digits - math.ceil(math.log10(np.ptp(column) or 1))) for x in column.tolist()]
        for column in problem.features.T
    ]
    return _with_features(problem, np.array(columns).T)


def _with_features(problem: Problem, features: Floats) -> Problem:
    features, pairs = frozen(np.ascontiguousarray(features)), problem.pairs
    if isinstance(pairs, AllPairs):
        pairs = AllPairs(Graph(features, pairs.graph.edges))
    return replace(problem, features=features, pairs=pairs, feature_names=())


def _weights(problem: Problem, pairs: PairSet, n_nodes: int) -> tuple[Fraction, Fraction]:
    if problem.has_node_thresholds:
        return Fraction(1, n_nodes), Fraction(1, n_nodes)
    old = problem.edge_weight, problem.non_edge_weight
    # Equal weights are taken for a plain mean, even if the classes happen to be of equal size.
    if old[0] != old[1] and old == class_weights(problem.pairs, Fraction(1), "balanced"):
        return class_weights(pairs, Fraction(1), "balanced")
    growth = Fraction(problem.pairs.listed().counts.sum()) / Fraction(pairs.listed().counts.sum())
    return old[0] * growth, old[1] * growth
