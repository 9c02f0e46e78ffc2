"""A problem with less data, weighted as its formulation would weight that data.

Each function raises InputError where a builder would refuse what is left.
"""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints, frozen
from graphmetric.data.graph import Graph
from graphmetric.errors import InputError
from graphmetric.formulations.class_weights import class_weights
from graphmetric.formulations.pair_problem import PairProblem
from graphmetric.formulations.pair_sets import AllPairs, PairSet
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.rows import ListedRows
from graphmetric.formulations.scan import RowSet
from graphmetric.formulations.triplet_sets import AllTriplets
from graphmetric.formulations.triplets import TripletProblem, lmnn, spml


def on_nodes(problem: Problem, nodes: Ints) -> Problem:
    """The problem on these nodes, which ascend."""
    if len(nodes) < 2:
        raise InputError("no row is left")
    features, rows = frozen(problem.features[nodes]), problem.rows
    if isinstance(rows, AllTriplets):
        if problem.formulation == "lmnn":
            return _lmnn(problem, rows, problem.features, nodes)
        graph = Graph(problem.features, rows.targets[rows.targets[:, 0] < rows.targets[:, 1]])
        return spml(graph.subgraph(nodes), margin=problem.margin, **_options(problem))
    kept: Any = (
        AllPairs(rows.graph.subgraph(nodes)) if isinstance(rows, AllPairs) else _among(rows, nodes)
    )
    if isinstance(problem, TripletProblem):
        return problem.with_rows(kept, features).with_weights_times(_growth(rows, kept))
    assert isinstance(problem, PairProblem)
    edge, non_edge = _pair_weights(problem, kept, len(nodes))
    return replace(
        problem, features=features, pairs=kept, edge_weight=edge, non_edge_weight=non_edge
    )


def on_columns(problem: Problem, columns: Ints) -> Problem:
    """The problem on these columns."""
    if not len(columns):
        raise InputError("no column is left")
    return _with_features(problem, problem.features[:, columns])


def rounded(problem: Problem, digits: int) -> Problem:
    """The problem with each column rounded to this many digits of its spread."""
    columns = [
        [round(x, digits - math.ceil(math.log10(np.ptp(column) or 1))) for x in column.tolist()]
        for column in problem.features.T
    ]
    return _with_features(problem, np.array(columns).T)


def _with_features(problem: Problem, features: Floats) -> Problem:
    features, rows = frozen(np.ascontiguousarray(features)), problem.rows
    if isinstance(rows, AllTriplets) and problem.formulation == "lmnn":
        return _lmnn(problem, rows, features, np.arange(problem.n_nodes))
    if isinstance(rows, AllPairs):
        rows = AllPairs(Graph(features, rows.graph.edges))
    return replace(problem.with_rows(rows, features), feature_names=())


def _among(rows: ListedRows, nodes: Ints) -> ListedRows:
    kept = rows[np.isin(rows.nodes, nodes).all(axis=1)]
    if not len(kept):
        raise InputError("no row is left")
    return replace(kept, nodes=nodes.searchsorted(kept.nodes))


def _growth(old: RowSet, new: RowSet) -> Fraction:
    """The factor by which fewer rows keep the total weight."""
    return Fraction(old.listed().counts.sum()) / Fraction(new.listed().counts.sum())


def _pair_weights(problem: PairProblem, pairs: PairSet, n_nodes: int) -> tuple[Fraction, Fraction]:
    if problem.has_node_thresholds:
        return Fraction(1, n_nodes), Fraction(1, n_nodes)
    old = problem.edge_weight, problem.non_edge_weight
    # Equal weights are taken for a plain mean, even if the classes happen to be of equal size.
    if old[0] != old[1] and old == class_weights(problem.pairs, Fraction(1), "balanced"):
        return class_weights(pairs, Fraction(1), "balanced")
    growth = _growth(problem.pairs, pairs)
    return old[0] * growth, old[1] * growth


def _lmnn(problem: Problem, rows: AllTriplets, features: Floats, nodes: Ints) -> Problem:
    """Nearest targets are found anew, as many as each class allows. Chosen ones are kept."""
    table = rows.targets[:, 1].reshape(problem.n_nodes, -1)
    options = {"pull": problem.pull, **_options(problem)}
    sizes = np.bincount(rows.classes[nodes])[rows.classes[nodes]]
    if not len(nodes := nodes[sizes > 1]):  # one alone in its class can have no target
        raise InputError("no row is left")
    if _are_nearest(problem, rows, table.shape[1]):
        k = min(table.shape[1], sizes[sizes > 1].min() - 1)
        return lmnn(features[nodes], rows.classes[nodes], k, **options)
    left = [row[np.isin(row, nodes)] for row in table[nodes]]
    k = min(map(len, left))
    targets = nodes.searchsorted([row[:k] for row in left])
    return lmnn(features[nodes], rows.classes[nodes], targets=targets, **options)


def _are_nearest(problem: Problem, rows: AllTriplets, k: int) -> bool:
    nearest = lmnn(problem.features, rows.classes, k).triplets.edges
    return np.array_equal(nearest.nodes, rows.targets)


def _options(problem: Problem) -> dict[str, Any]:
    return {name: getattr(problem, name) for name in ("l2", "trace", "loss", "diagonal")}
