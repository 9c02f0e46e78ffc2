"""What all the programs share. Each is a sum over rows k, and a penalty:

    minimise over M ⪰ 0:   Σ_k w_k ℓ(r_k)  +  ⟨C, M⟩  +  (l2/2) ‖M‖²_F

A pair's row is r = margin + s (D_ij − θ_i − θ_j). ERM fixes every θ at ½ or learns one for all, and
max-margin b-matching learns one for each node. A triplet's row is r = margin + D_ij − D_il. The
loss ℓ is the hinge or its square, and ⟨C, M⟩ holds the trace penalty and LMNN's pull.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from graphmetric.arrays import Floats, Ints, as_metric, as_number, frozen
from graphmetric.data.table import in_feature_order
from graphmetric.display import html_table
from graphmetric.errors import InputError, TooLargeError
from graphmetric.formulations.objective import enclose
from graphmetric.formulations.rank import independent_columns
from graphmetric.formulations.rows import ListedRows
from graphmetric.formulations.scan import RowSet
from graphmetric.formulations.split_metric import SplitMetric
from graphmetric.limits import ATOL, FEATURE_RANGE, L2_RANGE, MAX_FEATURES, MAX_MARGIN
from graphmetric.text import counted

if TYPE_CHECKING:
    import cvxpy

LOSSES = ("hinge", "squared_hinge")


class Penalty(NamedTuple):
    """The weights of a model's penalties. The first two apply to basis M basisᵀ."""

    l2: float
    trace: float
    pull: float
    basis: Floats | None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Problem(ABC):
    """A frozen statement of one program on one data set.

    Attributes:
        features: (n, q), in the user's units.
        margin: How far a row must be on the right side to cost nothing.
        l2: The weight of the Frobenius penalty.
        diagonal: Whether M must be diagonal.
        trace: The weight of the trace penalty.
        loss: "hinge" or "squared_hinge".
        feature_names: By these, a metric with labelled rows and columns is put in order.
    """

    has_node_thresholds: ClassVar[bool] = False
    fixed_threshold: ClassVar[float] = 1.0
    learn_threshold = False
    pull = 0.0

    features: Floats
    margin: float
    l2: float
    diagonal: bool
    trace: float = 0.0
    loss: str = "hinge"
    feature_names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.__dict__.update(
            margin=as_number(self.margin, "margin", high=MAX_MARGIN),
            l2=as_number(self.l2, "l2"),
            trace=as_number(self.trace, "trace"),
            diagonal=bool(self.diagonal),
        )
        for name, value in {"l2": self.l2, "trace": self.trace, "pull": self.pull}.items():
            if value and not 1 / L2_RANGE <= value <= L2_RANGE:
                raise InputError(
                    f"{name} must be 0, or from {1 / L2_RANGE:g} to {L2_RANGE:g}; got {value:g}"
                )
        if 0 < self.unit_distance < 1 / MAX_MARGIN:
            raise InputError(
                f"the margin sets the scale of M here, and must be at least {1 / MAX_MARGIN:g}; "
                f"got {self.margin:g}"
            )
        if not (isinstance(self.loss, str) and self.loss in LOSSES):
            raise InputError(f"loss must be 'hinge' or 'squared_hinge'; got {self.loss!r}")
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
        """ "complete", "incomplete", "matching", "triplets", "lmnn" or "spml"."""

    @property
    @abstractmethod
    def rows(self) -> RowSet:
        """The pairs or the triplets that the loss sums over. `rows.listed().nodes` lists them."""

    @property
    @abstractmethod
    def class_weights(self) -> tuple[Fraction, Fraction]:
        """What one count weighs on a distance that a row subtracts, and on one that it adds."""

    @property
    @abstractmethod
    def class_totals(self) -> tuple[float, float]:
        """Σ w_k over those two kinds of distance, each right to a few roundings."""

    @property
    @abstractmethod
    def class_offsets(self) -> tuple[float, float]:
        """What each kind adds to its row at M = 0, with any learned thresholds at 0."""

    @property
    @abstractmethod
    def lightest_weight(self) -> float:
        """The least w_k."""

    @property
    @abstractmethod
    def rough_optimum(self) -> float:
        """A guess at the optimum's size, above 0."""

    @abstractmethod
    def loss_at_zero(self, threshold: float) -> float:
        """The loss at M = 0 with this threshold for every pair, right to a few roundings."""

    @abstractmethod
    def weights(self, rows: Any) -> Floats:
        """w_k for some of the problem's rows, rounded to floats."""

    @abstractmethod
    def with_rows(self, rows: Any, features: Floats) -> Self:
        """The same program on other rows and nodes. A count weighs what it did."""

    @abstractmethod
    def with_weights_times(self, factor: Fraction) -> Self:
        """The same program with every w_k multiplied by this."""

    @abstractmethod
    def build_model(
        self, points: Floats, rows: Any, weights: Floats, penalty: Penalty
    ) -> "cvxpy.Problem":
        """This program's function in `graphmetric.models`, called on some or all of its rows."""

    @abstractmethod
    def _rows_in_words(self) -> tuple[str, str]:
        """What a row is called, and what else there is to say of them."""

    @property
    def n_nodes(self) -> int:
        return len(self.features)

    @property
    def n_features(self) -> int:
        return self.features.shape[1]

    @property
    def n_rows(self) -> int:
        """The number of distinct pairs or triplets in the loss."""
        return len(self.rows)

    @cached_property
    def no_rows(self) -> ListedRows:
        """An empty list of this problem's kind of row."""
        return self.rows[np.empty(0, dtype=np.int64)]

    @property
    def n_thresholds(self) -> int:
        """How many thresholds are variables."""
        return self.n_nodes if self.has_node_thresholds else int(self.learn_threshold)

    @property
    def has_fixed_threshold(self) -> bool:
        """Whether distances are held against the number 1, which gives M its scale."""
        return bool(self.fixed_threshold and not self.n_thresholds)

    @property
    def unit_distance(self) -> float:
        """A squared distance that matters: 1, or the margin if that sets the scale of M."""
        return 1.0 if self.has_fixed_threshold else self.margin

    @property
    def dual_offsets(self) -> tuple[float, float]:
        """`class_offsets` for the lower bound, which puts a learned threshold at −margin."""
        return (0.0, 2 * self.margin) if self.learn_threshold else self.class_offsets

    @property
    def is_squared(self) -> bool:
        return self.loss == "squared_hinge"

    @property
    def has_penalty(self) -> bool:
        """Whether M itself has a cost. LMNN's pull is a sum of distances, and part of the loss."""
        return bool(self.l2 or self.trace)

    @cached_property
    def spreads(self) -> Floats:
        """Each column's range."""
        with np.errstate(over="ignore"):
            return frozen(np.ptp(self.features, axis=0))

    @cached_property
    def used_nodes(self) -> Ints:
        """The nodes that occur in the rows, ascending."""
        if not isinstance(self.rows, ListedRows):
            return frozen(np.arange(self.n_nodes))
        return frozen(np.flatnonzero(np.bincount(self.rows.nodes.ravel())))

    @cached_property
    def kept_columns(self) -> Ints:
        """The columns that the program is defined on: all, unless the rank rule applies."""
        if self.diagonal or self.has_penalty:
            return frozen(np.arange(self.n_features))
        return frozen(independent_columns(self.features, self.used_nodes))

    @property
    def dropped_columns(self) -> Ints:
        """The columns that the rank rule drops."""
        return np.setdiff1d(np.arange(self.n_features), self.kept_columns)

    @cached_property
    def negligible_loss(self) -> float:
        """A loss this small is rounding: 1e-12 under the paper's weights, and it follows them.

        Rows that tie on their kink cost about that much at any M in floats. It is measured by the
        lightest row or pull, so that no heavy class can hide a light one, and shrinks with the
        loss of a `unit_distance` below 1. No penalty is negligible.
        """
        is_sum = self.has_node_thresholds or self.pull
        lightest = min(self.lightest_weight, self.pull or math.inf)
        total = lightest * (self.n_nodes if is_sum else self.n_rows)
        return ATOL * total * float(self.losses(min(self.unit_distance, 1.0)))

    def forgiven_loss(self, objective: float, penalty: float) -> float:
        """The absolute tolerance for an answer with this objective and at most this penalty."""
        loss = math.nextafter(objective - penalty, 0) if penalty else objective
        return min(loss, self.negligible_loss) if math.isfinite(loss) else 0.0

    def losses(self, residuals: Any) -> Floats:
        """ℓ(r)."""
        hinges = np.maximum(residuals, 0)
        return hinges * hinges if self.is_squared else hinges

    def model_options(self, penalty: Penalty) -> dict[str, Any]:
        """The arguments that the models of ERM and of triplets share."""
        return {
            "l2": penalty.l2,
            "trace": penalty.trace,
            "B": penalty.basis,
            "diagonal": self.diagonal,
            "squared": self.is_squared,
        }

    def objective(self, metric: Any) -> float:
        """The objective at anyone's (q, q) matrix, in floating point. Feasibility is not tested.

        Thresholds that the program learns take their best values.
        """
        matrix = as_metric(in_feature_order(metric, self.feature_names), self.n_features)
        return enclose(self, SplitMetric.of_matrix(matrix)).value

    def to_cvxpy(self) -> "cvxpy.Problem":
        """The whole program for any solver, on whitened features so that units do not matter.

        Its `var_dict["M"]` is M in the user's units, to read or to constrain. That covers
        `kept_columns`, and is a vector when M is diagonal. Matching also has "theta", and a
        learned threshold is "threshold".
        """
        from graphmetric.formulations.whole_model import whole_model

        return whole_model(self)

    @property
    def variants(self) -> list[str]:
        """In words, how the program departs from the plain hinge."""
        words = {
            f"trace {self.trace:g}": self.trace,
            f"pull {self.pull:g}": self.pull,
            "squared hinge": self.is_squared,
            "learned threshold": self.learn_threshold,
        }
        return [word for word, applies in words.items() if applies]

    def __repr__(self) -> str:
        (noun, remark), shape = self._rows_in_words(), "diagonal" if self.diagonal else "full"
        options = [f"margin {self.margin:g}", f"l2 {self.l2:g}", *self.variants, f"{shape} M"]
        return (
            f"Problem({self.formulation}: {self.n_nodes:,} nodes, {self.n_features} features, "
            f"{counted(self.n_rows, noun)}{remark}; {', '.join(options)})"
        )

    def _repr_html_(self) -> str:
        noun, remark = self._rows_in_words()
        rows = {
            "nodes": f"{self.n_nodes:,}",
            "features": f"{self.n_features:,}",
            f"{noun}s": f"{self.n_rows:,}{remark}",
            "margin": f"{self.margin:g}",
            "l2": f"{self.l2:g}",
            "M": "diagonal" if self.diagonal else "full",
        }
        return html_table(", ".join([f"Problem: {self.formulation}", *self.variants]), rows)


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
