"""The builders of complete and incomplete ERM. `models/erm.py` states the programs."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from graphmetric.arrays import Floats, frozen
from graphmetric.data.graph import LabelledNodes, count_nodes
from graphmetric.data.sampling import sample_pairs, weigh_sample
from graphmetric.errors import InputError
from graphmetric.formulations.class_weights import class_weights
from graphmetric.formulations.pair_problem import PairProblem
from graphmetric.formulations.pair_sets import AllPairs, ListedPairs, check_passable
from graphmetric.formulations.problem import Penalty

if TYPE_CHECKING:
    import cvxpy

ClassWeight = str | Mapping[Any, float] | None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ErmProblem(PairProblem):
    """Complete or incomplete ERM.

    Attributes:
        learn_threshold: Whether one free number takes the place of the threshold 1.
    """

    learn_threshold: bool = False

    def __post_init__(self) -> None:
        self.__dict__.update(learn_threshold=bool(self.learn_threshold))
        super().__post_init__()
        if self.learn_threshold and self.margin == 0:
            raise InputError(
                "a learned threshold needs a margin above 0: without one, M = 0 with a threshold "
                "of 0 costs nothing"
            )
        if self.learn_threshold and not all(self.class_totals):
            raise InputError(
                "a learned threshold needs both edges and non-edges: with one kind, M = 0 with a "
                "threshold to one side costs nothing"
            )

    def build_model(
        self,
        points: Floats,
        rows: ListedPairs,
        weights: Floats,
        penalty: Penalty,
        margin: "cvxpy.Variable | None" = None,
    ) -> "cvxpy.Problem":
        import cvxpy  # which takes a second

        from graphmetric import models

        options: dict[str, Any] = self.model_options(penalty) | {
            "margin": self.margin if margin is None else margin,
            "threshold": cvxpy.Variable(name="threshold") if self.learn_threshold else 1.0,
        }
        is_whole = len(rows) == self.n_pairs and (np.diff(rows.ranks) > 0).all()
        if isinstance(self.pairs, AllPairs) and is_whole:
            adjacency = np.zeros((self.n_nodes,) * 2, dtype=bool)
            adjacency[rows.nodes[:, 1], rows.nodes[:, 0]] = rows.linked
            return models.complete_erm(points, adjacency | adjacency.T, weights, **options)
        return models.incomplete_erm(points, rows.nodes, rows.signs, weights, **options)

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
    trace: float = 0.0,
    loss: str = "hinge",
    learn_threshold: bool = False,
) -> ErmProblem:
    """ERM over all pairs.

    Args:
        graph: The training graph.
        margin: How far beyond D = 1 a pair must be to cost nothing.
        class_weight: "balanced" gives edges and non-edges half of the weight each. Costs such as
            `{"edge": 5, "non_edge": 1}` or `{1: 5, 0: 1}` multiply the weights as given.
        l2: The weight of the Frobenius penalty.
        diagonal: Whether to learn only a weight for each column.
        trace: The weight of the penalty tr(M).
        loss: "hinge" or "squared_hinge".
        learn_threshold: Whether to learn one number in place of the threshold 1. It needs a margin.
    """
    check_passable(count_nodes(graph))
    pairs = AllPairs(graph.explicit())
    edge_weight, non_edge_weight = class_weights(pairs, Fraction(1, len(pairs)), class_weight)
    return ErmProblem(
        features=graph.features,
        pairs=pairs,
        edge_weight=edge_weight,
        non_edge_weight=non_edge_weight,
        margin=margin,
        l2=l2,
        diagonal=diagonal,
        trace=trace,
        loss=loss,
        learn_threshold=learn_threshold,
        feature_names=getattr(graph, "feature_names", ()),
    )


def incomplete_erm(
    graph: LabelledNodes,
    n_pairs: int | None = None,
    seed: Any = 0,
    *,
    pairs: Any = None,
    weights: Any = None,
    margin: float = 0.0,
    class_weight: ClassWeight = None,
    l2: float = 0.0,
    diagonal: bool = False,
    trace: float = 0.0,
    loss: str = "hinge",
    learn_threshold: bool = False,
) -> ErmProblem:
    """ERM over a sample of pairs, with the options of `complete_erm`.

    Args:
        graph: The training graph.
        n_pairs: B, the number of pairs to draw with replacement.
        seed: The seed of that draw.
        pairs: Instead of `n_pairs`, a (B, 2) array or the `PairSample` of any design.
        weights: The weight w_k of each row of `pairs`, as it stands in the sum. The default is 1/B.
            A pandas Series is matched to a DataFrame of pairs by its index.
    """
    if (n_pairs is None) == (pairs is None):
        raise InputError("incomplete ERM needs either n_pairs or pairs, and not both")
    if weights is not None and pairs is None:
        raise InputError("weights need the pairs that they belong to, not n_pairs")
    sample = pairs if n_pairs is None else sample_pairs(graph, n_pairs, seed=seed)
    nodes, counts, total = weigh_sample(sample, graph, weights)
    listed = ListedPairs(frozen(nodes), frozen(graph.linked(nodes)), frozen(counts))
    edge_weight, non_edge_weight = class_weights(listed, Fraction(1, total), class_weight)
    return ErmProblem(
        features=graph.features,
        pairs=listed,
        edge_weight=edge_weight,
        non_edge_weight=non_edge_weight,
        margin=margin,
        l2=l2,
        diagonal=diagonal,
        trace=trace,
        loss=loss,
        learn_threshold=learn_threshold,
        feature_names=getattr(graph, "feature_names", ()),
    )
