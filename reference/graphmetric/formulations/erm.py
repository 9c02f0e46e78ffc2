"""The builders of complete and incomplete ERM. `models/erm.py` states the programs."""

from collections.abc import Mapping
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from graphmetric.arrays import Floats, frozen
from graphmetric.data.graph import LabelledNodes, count_nodes
from graphmetric.data.pairs import pair_ranks
from graphmetric.data.sampling import sample_pairs, tally
from graphmetric.errors import InputError
from graphmetric.formulations.class_weights import class_weights
from graphmetric.formulations.pair_sets import AllPairs, ListedPairs, PairSet, check_passable
from graphmetric.formulations.problem import Problem

if TYPE_CHECKING:
    import cvxpy

ClassWeight = str | Mapping[Any, float] | None


class ErmProblem(Problem):
    """Complete or incomplete ERM."""

    has_node_thresholds = False

    def build_model(
        self,
        points: Floats,
        pairs: ListedPairs,
        weights: Floats,
        basis: Floats | None,
        margin: "cvxpy.Variable | None" = None,
    ) -> "cvxpy.Problem":
        from graphmetric import models  # importing cvxpy takes a second

        options = self.margin if margin is None else margin, float(basis is not None), self.diagonal
        is_whole = len(pairs) == self.n_pairs and (np.diff(pair_ranks(pairs.nodes)) > 0).all()
        if isinstance(self.pairs, AllPairs) and is_whole:
            adjacency = np.zeros((self.n_nodes,) * 2, dtype=bool)
            adjacency[pairs.nodes[:, 1], pairs.nodes[:, 0]] = pairs.linked
            return models.complete_erm(points, adjacency | adjacency.T, weights, *options, basis)
        return models.incomplete_erm(points, pairs.nodes, pairs.signs, weights, *options, basis)

    @property
    def formulation(self) -> str:
        return "complete" if isinstance(self.pairs, AllPairs) else "incomplete"


def complete_erm(
    graph: LabelledNodes,
    margin: float = 0.0,
    class_weight: ClassWeight = None,
    l2: float = 0.0,
    *,
    diagonal: bool = False,
) -> Problem:
    """ERM over all pairs.

    Args:
        graph: The training graph.
        margin: How far beyond D = 1 a pair must be to cost nothing.
        class_weight: "balanced" gives edges and non-edges half of the weight each. Costs such as
            `{"edge": 5, "non_edge": 1}` or `{1: 5, 0: 1}` multiply the weights as given.
        l2: The weight of the Frobenius penalty.
        diagonal: Whether to learn only a weight for each column.
    """
    check_passable(count_nodes(graph))
    pairs = AllPairs(graph.explicit())
    return _erm(graph, pairs, Fraction(1, len(pairs)), margin, class_weight, l2, diagonal)


def incomplete_erm(
    graph: LabelledNodes,
    n_pairs: int | None = None,
    seed: Any = 0,
    *,
    pairs: Any = None,
    margin: float = 0.0,
    class_weight: ClassWeight = None,
    l2: float = 0.0,
    diagonal: bool = False,
) -> Problem:
    """ERM over a sample of pairs, with the options of `complete_erm`.

    Args:
        graph: The training graph.
        n_pairs: B, the number of pairs to draw with replacement.
        seed: The seed of that draw.
        pairs: Instead of `n_pairs`, a (B, 2) array or the `PairSample` of any design.
    """
    if (n_pairs is None) == (pairs is None):
        raise InputError("incomplete ERM needs either n_pairs or pairs, and not both")
    sample = pairs if n_pairs is None else sample_pairs(graph, n_pairs, seed=seed)
    nodes, counts, total = tally(sample, graph)
    listed = ListedPairs(frozen(nodes), frozen(graph.linked(nodes)), frozen(counts))
    return _erm(graph, listed, Fraction(1, total), margin, class_weight, l2, diagonal)


def _erm(
    graph: LabelledNodes,
    pairs: PairSet,
    unit: Fraction,
    margin: float,
    class_weight: ClassWeight,
    l2: float,
    diagonal: bool,
) -> Problem:
    edge_weight, non_edge_weight = class_weights(pairs, unit, class_weight)
    return ErmProblem(
        features=graph.features,
        pairs=pairs,
        edge_weight=edge_weight,
        non_edge_weight=non_edge_weight,
        margin=margin,
        l2=l2,
        diagonal=diagonal,
        feature_names=getattr(graph, "feature_names", ()),
    )
