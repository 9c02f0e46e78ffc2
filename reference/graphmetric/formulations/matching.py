"""The builder of max-margin b-matching. `models/matching.py` states the program."""

from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from graphmetric.arrays import Floats, as_number, frozen
from graphmetric.data.graph import LabelledNodes, count_nodes, pairs_by_row, same_columns
from graphmetric.data.pairs import as_distinct_ends, distinct, pair_ranks, pairs_from_ranks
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
        features, pairs = _side_by_side(
            graph, [None] * len(graph) if observed is None else observed
        )
    else:
        pairs, features = _observed_pairs(graph, observed), graph.features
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


def _observed_pairs(graph: LabelledNodes, observed: Any) -> PairSet:
    if observed is None:
        check_passable(count_nodes(graph))
        return AllPairs(graph.explicit())
    rows = pairs_by_row(graph, observed, "observed")
    ranks = distinct(pair_ranks(as_distinct_ends(rows, count_nodes(graph), "observed")))
    if len(ranks) == 0:
        raise InputError("no pair is observed")
    nodes = frozen(pairs_from_ranks(ranks))
    return ListedPairs.once(nodes, graph.linked(nodes))


def _side_by_side(graphs: Sequence[LabelledNodes], observed: Any) -> tuple[Floats, PairSet]:
    """Several networks as one, in which no pair crosses from one to another."""
    if not graphs or len(observed) != len(graphs):
        raise InputError(f"got {len(graphs)} networks and observed pairs for {len(observed)}")
    graphs, parts, first = same_columns(graphs), [], 0
    for graph, known in zip(graphs, observed, strict=True):
        pairs = _observed_pairs(graph, known).listed()
        parts.append(ListedPairs.once(pairs.nodes + first, pairs.linked))
        first += count_nodes(graph)
    return frozen(np.vstack([graph.features for graph in graphs])), ListedPairs.join(parts)
