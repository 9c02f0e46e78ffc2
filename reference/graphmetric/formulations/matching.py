"""Max-margin b-matching (Andrews and Jebara), with the matching relaxed to a linear program.

Let y be the true network, P = {z in [0, 1]^pairs with the degrees of y}, and Δ the Hamming loss.
The true network should be shorter than every rival z by the margin Δ(y, z):

    minimise over Q ⪰ 0:   (l2/2) ‖Q‖²_F  +  (1/n) max over z in P of [(y − z)ᵀ D(Q) + Δ(y, z)]

The dual of the inner maximum has one multiplier θ_i for each node's degree, which leaves

    minimise over Q ⪰ 0 and θ:   (l2/2) ‖Q‖²_F  +  (1/n) Σ_k [1 + s_k (D_k(Q) − θ_i − θ_j)]₊

That is ERM's hinge with a threshold for each node. The slides give no penalty, loss or scaling:
those are our choices.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from graphmetric.arrays import Floats, as_number, frozen
from graphmetric.data.graph import LabelledNodes, count_nodes, same_columns
from graphmetric.data.pairs import as_distinct_ends, distinct, pair_ranks, pairs_from_ranks
from graphmetric.errors import InputError
from graphmetric.formulations.pair_sets import AllPairs, ListedPairs, PairSet, check_passable
from graphmetric.formulations.problem import Problem

if TYPE_CHECKING:
    from graphmetric.formulations.terms import Model, Terms


class MatchingProblem(Problem):
    """Max-margin b-matching on one network or several, fully or partly observed."""

    has_node_thresholds = True

    def build_model(self, terms: "Terms") -> "Model":
        import cvxpy as cp

        from graphmetric.formulations.terms import Model

        Q = terms.metric_variable(self.diagonal)
        theta = cp.Variable(terms.n_nodes, "theta")
        D, s, w, (i, j) = terms.distances(Q), terms.signs, terms.weights, terms.nodes.T
        loss = cp.Variable(len(s), "loss", nonneg=True)
        hinges = loss >= 1 + cp.multiply(s, D - theta[i] - theta[j])
        objective = cp.Minimize(terms.penalty(Q, self.l2) + w @ loss)
        return Model(cp.Problem(objective, [hinges]), Q, hinges, theta)

    @property
    def formulation(self) -> str:
        return "matching"

    def best_thresholds(self, metric: Floats) -> Floats:
        from graphmetric.formulations.rival import worst_rival

        return worst_rival(self, metric).thresholds


def max_margin_matching(
    graph: LabelledNodes | Sequence[LabelledNodes],
    l2: float = 0.01,
    *,
    observed: Any = None,
    diagonal: bool = False,
) -> Problem:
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
    )


def _observed_pairs(graph: LabelledNodes, observed: Any) -> PairSet:
    if observed is None:
        check_passable(count_nodes(graph))
        return AllPairs(graph.explicit())
    ranks = distinct(pair_ranks(as_distinct_ends(observed, count_nodes(graph), "observed")))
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
