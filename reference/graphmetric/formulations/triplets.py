"""The builders of triplet ERM, LMNN and SPML. `models/triplets.py` states the programs."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from graphmetric.arrays import Floats, as_number, frozen
from graphmetric.data.classes import as_classes, as_targets, nearest_in_class
from graphmetric.data.graph import LabelledNodes, count_nodes, nodes_of
from graphmetric.data.triplets import as_triplets
from graphmetric.data.weights import as_weights, sum_repeats
from graphmetric.errors import InputError, TooLargeError
from graphmetric.formulations.problem import Penalty, Problem
from graphmetric.formulations.rows import ListedRows
from graphmetric.formulations.triplet_sets import (
    AllTriplets,
    ListedTriplets,
    TripletSet,
    triplet_ranks,
    triplets_from_ranks,
)
from graphmetric.limits import MAX_TRIPLET_NODES

if TYPE_CHECKING:
    import cvxpy


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TripletProblem(Problem):
    """A program whose rows are margin + D_ij − D_il.

    Attributes:
        triplets: The rows.
        weight: A row's w_k is this exact ratio times its count.
        pull: The weight of Σ D_ij over the targets, where the triplets are all of a labelling's.
    """

    fixed_threshold = 0.0

    triplets: TripletSet
    weight: Fraction
    pull: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.margin == 0:
            raise InputError("triplets need a margin above 0: without one, M = 0 costs nothing")
        if self.pull and self.formulation != "lmnn":
            raise InputError("a pull needs all the triplets of its targets, as lmnn poses them")
        if self.n_nodes > MAX_TRIPLET_NODES:
            raise TooLargeError(
                f"{self.n_nodes:,} nodes are past the limit of {MAX_TRIPLET_NODES:,} for triplets"
            )

    @cached_property
    def formulation(self) -> str:
        if isinstance(self.triplets, ListedTriplets):
            return "triplets"
        return "spml" if np.bincount(self.triplets.classes).max() == 1 else "lmnn"

    @property
    def rows(self) -> TripletSet:
        return self.triplets

    @property
    def class_weights(self) -> tuple[Fraction, Fraction]:
        return self.weight, self.weight

    @cached_property
    def class_totals(self) -> tuple[float, float]:
        rows = self.triplets
        count = len(rows) if isinstance(rows, AllTriplets) else math.fsum(rows.counts)
        return (count * float(self.weight),) * 2

    @property
    def class_offsets(self) -> tuple[float, float]:
        return self.margin / 2, self.margin / 2

    @property
    def lightest_weight(self) -> float:
        rows = self.triplets
        return float(self.weight) * (1.0 if isinstance(rows, AllTriplets) else rows.counts.min())

    @property
    def rough_optimum(self) -> float:
        """LMNN's sum is about a row for each target, as most rows cost nothing."""
        count = len(self.triplets.edges) if self.formulation == "lmnn" else None
        return self.loss_at_zero(0.0) * (count / self.n_rows if count else 1)

    def loss_at_zero(self, threshold: float) -> float:
        return self.class_totals[0] * float(self.losses(self.margin))

    def weights(self, rows: ListedRows) -> Floats:
        return float(self.weight) * rows.counts

    def with_rows(self, rows: Any, features: Floats) -> Self:
        return replace(self, features=features, triplets=rows)

    def with_weights_times(self, factor: Fraction) -> Self:
        return replace(self, weight=factor * self.weight)

    def build_model(
        self, points: Floats, rows: ListedRows, weights: Floats, penalty: Penalty
    ) -> "cvxpy.Problem":
        from graphmetric import models  # importing cvxpy takes a second

        options: dict[str, Any] = self.model_options(penalty) | {
            "w": weights,
            "margin": self.margin,
        }
        if self.formulation == "lmnn":
            targets = self.triplets.edges.nodes
            return models.lmnn(points, targets, rows.nodes, penalty.pull, **options)
        return models.triplet_erm(points, rows.nodes, **options)

    def _rows_in_words(self) -> tuple[str, str]:
        return "triplet", ""


def triplet_erm(
    features: Any,
    triplets: Any,
    margin: float = 1.0,
    *,
    weights: Any = None,
    l2: float = 0.0,
    trace: float = 0.0,
    loss: str = "hinge",
    diagonal: bool = False,
) -> TripletProblem:
    """The mean of [margin + D_ij − D_il]₊ over the given triplets.

    Args:
        features: (n, q) numbers, as `Graph` takes them, or a graph whose edges are not read.
        triplets: (B, 3) rows (i, j, l): i should be nearer to j than to l. A repeat counts again.
            Nodes are ids or row numbers, as for the edges of a `Graph`. A DataFrame's columns may
            come in any order if they are named, such as anchor, positive and negative.
        margin: How much further than j the node l must be to cost nothing. Above 0.
        weights: The weight w_k of each row, as it stands in the sum. The default is 1/B.
            A pandas Series is matched to a DataFrame of triplets by its index.
        l2: The weight of the penalty ½ ‖M‖²_F.
        trace: The weight of the penalty tr(M).
        loss: "hinge" or "squared_hinge".
        diagonal: Whether to learn only a weight for each column.
    """
    graph, ids = nodes_of(features)
    nodes = as_triplets(triplets, ids)
    if weights is not None:
        weights = as_weights(weights, triplets, len(nodes), "triplets")
    ranks, counts = sum_repeats(triplet_ranks(nodes), weights)
    return TripletProblem(
        features=graph.features,
        triplets=ListedTriplets(frozen(triplets_from_ranks(ranks)), frozen(counts)),
        weight=Fraction(1, len(nodes) if weights is None else 1),
        margin=margin,
        l2=l2,
        trace=trace,
        loss=loss,
        diagonal=diagonal,
        feature_names=getattr(graph, "feature_names", ()),
    )


def lmnn(
    features: Any,
    labels: Any,
    k: int = 3,
    pull: float = 0.5,
    targets: Any = None,
    *,
    l2: float = 0.0,
    trace: float = 0.0,
    loss: str = "hinge",
    diagonal: bool = False,
) -> TripletProblem:
    """Large margin nearest neighbours, in sums, with the other options of `triplet_erm`.

    It minimises pull · Σ D_ij + (1 − pull) Σ [1 + D_ij − D_il]₊, where j runs over the targets of
    each node i, and l over the nodes of the other classes.

    Args:
        features: (n, q) numbers, as `Graph` takes them, or a graph whose edges are not read.
        labels: Each node's class. A pandas Series is matched to the nodes by its index.
        k: Each node's targets are the k nearest of its class in the Euclidean metric. Ties go to
            the lower row number.
        pull: At least 0, and below 1.
        targets: In place of `k`, an (n, k) array with the row numbers of each node's targets.
    """
    graph, ids = nodes_of(features)
    classes, names = as_classes(labels, ids)
    if len(names) < 2:
        raise InputError(f"LMNN needs two classes or more, but every label is {names[0]!r}")
    if as_number(pull, "pull", high=1) == 1:
        raise InputError("pull must be below 1: with nothing to push, M = 0 costs nothing")
    if targets is None:
        targets = nearest_in_class(graph.features, classes, names, k)
    return TripletProblem(
        features=graph.features,
        triplets=AllTriplets(frozen(as_targets(targets, classes, ids)), frozen(classes)),
        weight=1 - Fraction(float(pull)),
        pull=float(pull),
        margin=1.0,
        l2=l2,
        trace=trace,
        loss=loss,
        diagonal=diagonal,
        feature_names=getattr(graph, "feature_names", ()),
    )


def spml(
    graph: LabelledNodes,
    l2: float = 0.01,
    margin: float = 1.0,
    *,
    trace: float = 0.0,
    loss: str = "hinge",
    diagonal: bool = False,
) -> TripletProblem:
    """Structure preserving metric learning, with the options of `triplet_erm`.

    It is the mean over every node i, every neighbour j, and every other non-neighbour l.
    """
    n_nodes, edges = count_nodes(graph), graph.explicit().edges
    targets = np.vstack([edges, edges[:, ::-1]])
    triplets = AllTriplets(frozen(targets[np.lexsort(targets.T[::-1])]), frozen(np.arange(n_nodes)))
    if not len(triplets):
        raise InputError("SPML needs a node that has both a neighbour and a non-neighbour")
    return TripletProblem(
        features=graph.features,
        triplets=triplets,
        weight=Fraction(1, len(triplets)),
        margin=margin,
        l2=l2,
        trace=trace,
        loss=loss,
        diagonal=diagonal,
        feature_names=getattr(graph, "feature_names", ()),
    )
