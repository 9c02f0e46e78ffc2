"""The builder of max-margin b-matching. `models/matching.py` states the program."""

from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from graphmetric.arrays import Floats, Ints, as_number, frozen
from graphmetric.data.graph import LabelledNodes, count_nodes, pairs_by_row
from graphmetric.data.pairs import (
    as_distinct_ends,
    distinct_pairs,
)
from graphmetric.data.reordering import same_columns
from graphmetric.errors import InputError
from graphmetric.formulations.pair_problem import PairProblem
from graphmetric.formulations.pair_sets import AllPairs, ListedPairs, PairSet, check_passable
from graphmetric.formulations.problem import Penalty

if TYPE_CHECKING:
    import cvxpy


class MatchingProblem(PairProblem):
    """Max-margin b-matching on one network or several, fully or partly observed."""

    has_node_thresholds = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.variants:
            raise InputError(f"max-margin matching takes no {self.variants[0]}")

    def build_model(
        self, points: Floats, rows: ListedPairs, weights: Floats, penalty: Penalty
    ) -> "cvxpy.Problem":
        from graphmetric import models  # importing cvxpy takes a second

        return models.max_margin_matching(
            points, rows.nodes, rows.signs, weights, penalty.l2, self.diagonal, penalty.basis
        )

    @property
    def formulation(self) -> str:
        return "matching"


def max_margin_matching(
    graph: LabelledNodes | Sequence[LabelledNodes],
    l2: float = 0.01,
    *,
    observed: Any = None,
    diagonal: bool = False,
) -> MatchingProblem:
    """Learn the metric under which each network is the shortest one with its degrees.

    Args:
        graph: A network, or a list of networks with the same columns. Their nodes are numbered
            one network after another.
        l2: The weight of the Frobenius penalty, above 0.
        observed: The (m, 2) pairs whose labels are known, or a list with an entry for each
            network. The default is all pairs. No other label is read, and a node's degree is its
            number of observed edges.
        diagonal: Whether to learn only a weight for each column.
    """
    if as_number(l2, "l2") == 0:
        raise InputError("max-margin matching needs l2 above 0")
    if isinstance(graph, Sequence):
        features, pairs = _side_by_side(graph, observed)
    else:
        pairs, features = _labelled_pairs(graph, observed), graph.features
    weight = Fraction(1, len(features))
    return MatchingProblem(
        features=features,
        pairs=pairs,
        edge_weight=weight,
        non_edge_weight=weight,
        margin=1.0,
        l2=l2,
        diagonal=diagonal,
        feature_names=getattr(
            graph[0] if isinstance(graph, Sequence) else graph, "feature_names", ()
        ),
    )


def observed_pairs(graph: LabelledNodes, observed: Any) -> Ints:
    """A user's observed pairs as row numbers, each once and in rank order."""
    rows = pairs_by_row(graph, observed, "observed")
    pairs = distinct_pairs(as_distinct_ends(rows, count_nodes(graph), "observed"))
    if len(pairs) == 0:
        raise InputError("no pair is observed")
    return frozen(pairs)


def with_observed(graphs: Sequence[Any], observed: Any) -> list[tuple[Any, Any]]:
    """Each network, with its columns in the same order as the others', and its observed pairs."""
    lists = [None] * len(graphs) if observed is None else observed
    if not graphs or len(lists) != len(graphs):
        raise InputError(f"got {len(graphs)} networks and observed pairs for {len(lists)}")
    return list(zip(same_columns(graphs), lists, strict=True))


def _labelled_pairs(graph: LabelledNodes, observed: Any) -> PairSet:
    if observed is None:
        check_passable(count_nodes(graph))
        return AllPairs(graph.explicit())
    nodes = observed_pairs(graph, observed)
    return ListedPairs.once(nodes, graph.linked(nodes))


def _side_by_side(graphs: Sequence[LabelledNodes], observed: Any) -> tuple[Floats, PairSet]:
    """Several networks as one, in which no pair crosses from one to another."""
    features, parts, first = [], [], 0
    for graph, known in with_observed(graphs, observed):
        pairs = _labelled_pairs(graph, known).listed()
        features.append(graph.features)
        parts.append(ListedPairs.once(pairs.nodes + first, pairs.linked))
        first += count_nodes(graph)
    return frozen(np.vstack(features)), ListedPairs.join(parts)
