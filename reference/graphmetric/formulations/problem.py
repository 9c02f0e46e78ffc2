"""What the three programs share. Each is one pairwise hinge:

    minimise over M ⪰ 0:   Σ_k w_k [margin + s_k (D_k(M) − θ_i − θ_j)]₊  +  (l2/2) ‖M‖²_F

ERM fixes every θ at ½. Max-margin b-matching has margin 1 and minimises over θ as well.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from graphmetric.arrays import Floats, Ints, as_metric, as_number, frozen
from graphmetric.display import html_table
from graphmetric.errors import InputError, TooLargeError
from graphmetric.formulations.objective import SplitMetric, enclose
from graphmetric.formulations.pair_sets import AllPairs, ListedPairs, PairSet
from graphmetric.formulations.rank import independent_columns
from graphmetric.limits import ATOL, FEATURE_RANGE, MAX_FEATURES, MAX_MODEL_ENTRIES
from graphmetric.numerics.distances import differences

if TYPE_CHECKING:
    import cvxpy

    from graphmetric.formulations.terms import Model, Terms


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
    """

    has_node_thresholds: ClassVar[bool]

    features: Floats
    pairs: PairSet
    edge_weight: Fraction
    non_edge_weight: Fraction
    margin: float
    l2: float
    diagonal: bool

    def __post_init__(self) -> None:
        self.__dict__.update(
            margin=as_number(self.margin, "margin"),
            l2=as_number(self.l2, "l2"),
            diagonal=bool(self.diagonal),
        )
        if self.n_features > MAX_FEATURES:
            raise TooLargeError(
                f"{self.n_features:,} feature columns are past the limit of {MAX_FEATURES:,}: "
                "reduce the dimension first"
            )
        with np.errstate(over="ignore"):
            spreads = np.ptp(self.features, axis=0)
        for column, spread in enumerate(spreads):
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
    def build_model(self, terms: "Terms") -> "Model":
        """This formulation's cvxpy model over the given terms."""

    @abstractmethod
    def best_thresholds(self, metric: Floats) -> Floats:
        """The θ that this formulation pairs with M."""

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

    def weights(self, pairs: ListedPairs) -> Floats:
        """w_k for some of the problem's pairs, rounded to floats."""
        by_class = np.where(pairs.linked, float(self.edge_weight), float(self.non_edge_weight))
        return by_class * pairs.counts

    def objective(self, metric: Any) -> float:
        """The objective at anyone's (q, q) matrix, in floating point. Feasibility is not tested."""
        return enclose(self, SplitMetric.of_matrix(as_metric(metric, self.n_features))).value

    def to_cvxpy(self) -> "cvxpy.Problem":
        """The whole program in the user's units, for any solver.

        Its variable "M" covers `kept_columns`, and is the vector of the diagonal when M is
        diagonal. Matching has a second variable, "theta".
        """
        from graphmetric.formulations.terms import Terms

        # With only constant columns, one of them stands in: cvxpy has no empty variables.
        columns = self.kept_columns if len(self.kept_columns) else [0]
        entries = self.n_pairs * len(columns) ** (1 if self.diagonal else 2)
        if entries > MAX_MODEL_ENTRIES:
            raise TooLargeError(
                f"the cvxpy model would hold {entries:,} coefficients, past the limit of "
                f"{MAX_MODEL_ENTRIES:,}; solve() needs no such model"
            )
        pairs = self.pairs.listed()
        deltas = differences(self.features[:, columns], pairs.nodes)
        terms = Terms(pairs.nodes, deltas, pairs.signs, self.weights(pairs), self.n_nodes)
        return self.build_model(terms).program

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
