"""What the three programs share. Each is one pairwise hinge:

    minimise over M ⪰ 0:   Σ_k w_k [margin + s_k (D_k(M) − θ_i − θ_j)]₊  +  (l2/2) ‖M‖²_F

ERM fixes every θ at ½. Max-margin b-matching has margin 1 and minimises over θ as well.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from graphmetric.arrays import Floats, Ints, as_metric, as_number, frozen
from graphmetric.data.table import in_feature_order
from graphmetric.display import html_table
from graphmetric.errors import InputError, TooLargeError
from graphmetric.formulations.objective import SplitMetric, enclose
from graphmetric.formulations.pair_sets import AllPairs, ListedPairs, PairSet
from graphmetric.formulations.rank import independent_columns
from graphmetric.limits import ATOL, FEATURE_RANGE, L2_RANGE, MAX_FEATURES, MAX_MARGIN

if TYPE_CHECKING:
    import cvxpy


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Problem(ABC):
    """A frozen statement of one program on one data set.

    Attributes:
        features: (n, q), in the user's units.
        pairs: The labelled pairs that the loss sums over.
        edge_weight: An edge's weight w_k is this exact ratio times its count.
        non_edge_weight: The same for a non-edge.
        margin: How far beyond the threshold a pair must be to cost nothing.
        l2: The weight of the Frobenius penalty.
        diagonal: Whether M must be diagonal.
        feature_names: By these, a metric with labelled rows and columns is put in order.
    """

    has_node_thresholds: ClassVar[bool]

    features: Floats
    pairs: PairSet
    edge_weight: Fraction
    non_edge_weight: Fraction
    margin: float
    l2: float
    diagonal: bool
    feature_names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.__dict__.update(
            margin=as_number(self.margin, "margin", high=MAX_MARGIN),
            l2=as_number(self.l2, "l2"),
            diagonal=bool(self.diagonal),
        )
        if self.l2 and not 1 / L2_RANGE <= self.l2 <= L2_RANGE:
            raise InputError(
                f"l2 must be 0, or from {1 / L2_RANGE:g} to {L2_RANGE:g}; got {self.l2:g}"
            )
        if self.n_features > MAX_FEATURES:
            raise TooLargeError(
                f"{self.n_features:,} feature columns are past the limit of {MAX_FEATURES:,}: "
                "reduce the dimension first"
            )
        for column, spread in enumerate(self.spreads):
            if spread and not 1 / FEATURE_RANGE <= spread <= FEATURE_RANGE:
                raise InputError(
                    f"feature column {column} spans {spread:.3g}, outside {1 / FEATURE_RANGE:g} "
                    f"to {FEATURE_RANGE:g}: change its units"
                )

    @property
    @abstractmethod
    def formulation(self) -> str:
        """ "complete", "incomplete" or "matching"."""

    @abstractmethod
    def build_model(
        self, points: Floats, pairs: ListedPairs, weights: Floats, basis: Floats | None
    ) -> "cvxpy.Problem":
        """This program's function in `graphmetric.models`, called on some or all of its pairs.

        The penalty is ½ ‖basis M basisᵀ‖²_F, or there is none.
        """

    @property
    def n_nodes(self) -> int:
        return len(self.features)

    @property
    def n_features(self) -> int:
        return self.features.shape[1]

    @property
    def n_pairs(self) -> int:
        """The number of distinct pairs in the loss."""
        return len(self.pairs)

    @cached_property
    def spreads(self) -> Floats:
        """Each column's range."""
        with np.errstate(over="ignore"):
            return frozen(np.ptp(self.features, axis=0))

    @cached_property
    def used_nodes(self) -> Ints:
        """The nodes that occur in the pairs, ascending."""
        if isinstance(self.pairs, AllPairs):
            return frozen(np.arange(self.n_nodes))
        return frozen(np.flatnonzero(np.bincount(self.pairs.nodes.ravel())))

    @cached_property
    def kept_columns(self) -> Ints:
        """The columns that the program is defined on: all, unless the rank rule applies."""
        if self.diagonal or self.l2 > 0:
            return frozen(np.arange(self.n_features))
        return frozen(independent_columns(self.features, self.used_nodes))

    @property
    def dropped_columns(self) -> Ints:
        return np.setdiff1d(np.arange(self.n_features), self.kept_columns)

    @cached_property
    def class_totals(self) -> tuple[float, float]:
        """Σ w_k over the non-edges and over the edges, each right to a few roundings."""
        pairs = self.pairs
        if isinstance(pairs, AllPairs):
            counts: list[float] = [self.n_pairs - len(pairs.edges), len(pairs.edges)]
        else:
            counts = [math.fsum(pairs.counts[side]) for side in (~pairs.linked, pairs.linked)]
        return counts[0] * float(self.non_edge_weight), counts[1] * float(self.edge_weight)

    @cached_property
    def negligible_loss(self) -> float:
        """A loss this small is rounding: 1e-12 under the paper's weights, and it follows them.

        Pairs that tie on the threshold cost about that much at any M in floats. It is measured by
        the lightest pair, so that no heavy class can hide a light one. No penalty is negligible.
        """
        if self.has_node_thresholds:
            return ATOL * float(self.edge_weight * self.n_nodes)
        if isinstance(self.pairs, ListedPairs):
            return ATOL * self.n_pairs * float(self.weights(self.pairs).min())
        n_edges = len(self.pairs.edges)
        classes = (self.edge_weight, n_edges), (self.non_edge_weight, self.n_pairs - n_edges)
        return ATOL * self.n_pairs * float(min(weight for weight, size in classes if size))

    def forgiven_loss(self, objective: float, penalty: float) -> float:
        """The absolute tolerance for an answer with this objective and at most this penalty."""
        loss = math.nextafter(objective - penalty, 0) if penalty else objective
        return min(loss, self.negligible_loss) if math.isfinite(loss) else 0.0

    def weights(self, pairs: ListedPairs) -> Floats:
        """w_k for some of the problem's pairs, rounded to floats."""
        by_class = np.where(pairs.linked, float(self.edge_weight), float(self.non_edge_weight))
        return by_class * pairs.counts

    def objective(self, metric: Any) -> float:
        """The objective at anyone's (q, q) matrix, in floating point. Feasibility is not tested."""
        matrix = as_metric(in_feature_order(metric, self.feature_names), self.n_features)
        return enclose(self, SplitMetric.of_matrix(matrix)).value

    def to_cvxpy(self) -> "cvxpy.Problem":
        """The whole program for any solver, on whitened features so that units do not matter.

        Its `var_dict["M"]` is M in the user's units, to read or to constrain. That covers
        `kept_columns`, and is a vector when M is diagonal. Matching also has "theta".
        """
        from graphmetric.formulations.whole_model import whole_model

        return whole_model(self)

    def __repr__(self) -> str:
        shape = "diagonal" if self.diagonal else "full"
        return (
            f"Problem({self.formulation}: {self.n_nodes:,} nodes, {self.n_features} features, "
            f"{self.n_pairs:,} pairs, {len(self.pairs.edges):,} of them edges; "
            f"margin {self.margin:g}, l2 {self.l2:g}, {shape} M)"
        )

    def _repr_html_(self) -> str:
        rows = {
            "nodes": f"{self.n_nodes:,}",
            "features": f"{self.n_features:,}",
            "pairs": f"{self.n_pairs:,}, {len(self.pairs.edges):,} of them edges",
            "margin": f"{self.margin:g}",
            "l2": f"{self.l2:g}",
            "M": "diagonal" if self.diagonal else "full",
        }
        return html_table(f"Problem: {self.formulation}", rows)


def require_problem(problem: Any, caller: str) -> None:
    """Refuse anything but one of the programs that the bounds and the verifier know."""
    if not isinstance(problem, Problem):
        raise InputError(
            f"{caller} needs a problem, such as complete_erm(graph); got {problem!r:.60}"
        )
    if not type(problem).__module__.startswith(f"{__package__}."):
        raise InputError(
            f"{caller} cannot take the subclass {type(problem).__name__}: its bounds are proved "
            "for graphmetric's own programs, and say nothing of another model. To change the "
            "model, start from problem.to_cvxpy() and solve it with cvxpy"
        )
