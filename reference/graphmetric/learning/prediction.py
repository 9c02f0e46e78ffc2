"""What every task ends with: the shortest network under a metric, and how it came about."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from graphmetric.arrays import Floats, Ints, frozen
from graphmetric.budget import progress_line
from graphmetric.data.graph import Graph
from graphmetric.data.pairs import is_among
from graphmetric.errors import UndecidedError, result_so_far
from graphmetric.inference.network import Network
from graphmetric.inference.points import PointCosts
from graphmetric.learning.distances import distance_matrix
from graphmetric.learning.prior import Prior
from graphmetric.learning.selection import Selection
from graphmetric.learning.training import LearnedMetric, Training
from graphmetric.learning.transduction import TransductiveFit
from graphmetric.results import Fit, rounded_metric


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Prediction:
    """A predicted network, and how it came about.

    Its `edges` are row numbers, and `added` and `removed` say how they differ from the given ones.

    Attributes:
        given: The nodes, with the edges that the task started from.
        network: The prediction, with what is proved about its length.
        factor: L, in the user's units.
        fit: What learned L, on rescaled columns unless `rescale` was off. None if no program did.
        l2: The penalty that was given or chosen, or None if nothing was learned.
        selection: How b was chosen, if validation chose it.
        zero_optimum: Whether the fit's optimum is Q = 0, which predicts nothing. The first note
            then says what was done instead.
        notes: Anything else that the user should know, in plain words.
    """

    given: Graph
    network: Network
    factor: Floats
    fit: Fit | TransductiveFit | None
    l2: float | None
    selection: Selection | None = None
    zero_optimum: bool = False
    notes: tuple[str, ...]

    @property
    def edges(self) -> Ints:
        return self.network.edges

    @property
    def ids(self) -> Sequence[Hashable]:
        return self.given.ids

    @property
    def links(self) -> list[tuple[Hashable, Hashable]]:
        """The edges by their nodes' ids."""
        return self.network.links

    @property
    def added(self) -> Ints:
        return self.edges[~self.given.linked(self.edges)]

    @property
    def removed(self) -> Ints:
        return self.given.edges[~is_among(self.given.edges, self.edges)]

    @property
    def has_metric(self) -> bool:
        """Whether LᵀL can be rounded to floats without spoiling the fit."""
        return self.fit is None or self.fit.has_metric

    @property
    def metric(self) -> Floats:
        """LᵀL, rounded to floats. Without `has_metric` it raises `PrecisionError`."""
        return rounded_metric(self.factor, self.has_metric)

    @property
    def lengths(self) -> Floats:
        """The squared distance D of each edge."""
        return PointCosts(self.given.features, factor=self.factor).of(self.edges)

    @cached_property
    def distances(self) -> Floats:
        """The (n, n) matrix of D, computed when it is first asked for."""
        return frozen(distance_matrix(self.given.features, factor=self.factor))

    @property
    def certified(self) -> bool:
        """Whether the network is proved shortest, under a metric that was given or is optimal.

        Neither a transductive fit is, nor a metric that stands in for Q = 0.
        """
        if self.zero_optimum or isinstance(self.fit, TransductiveFit):
            return False
        return self.network.optimal and (self.fit is None or self.fit.certified)

    def __repr__(self) -> str:
        change = f"{len(self.added):,} edges added and {len(self.removed):,} removed."
        fit = [] if self.fit is None else [f"Metric, at l2 = {self.l2:g}. {self.fit.message}"]
        if self.zero_optimum:
            network = f"Under that metric, {self.network}: {change}"
            return "\n".join([f"Not certified. {self.notes[0]}", network, *fit, *self.notes[1:]])
        return "\n".join([f"{self.network}: {change}", *fit, *self.notes])


def predict(
    given: Graph,
    prior: Prior,
    training: Training,
    learn: Callable[[], LearnedMetric],
    selection: Selection | None = None,
    **rules: Any,
) -> Prediction:
    """Learn the metric, and find the shortest network under it and these rules."""

    def prediction(learned: LearnedMetric, network: Network) -> Prediction:
        warning = [] if learned.warning is None else [learned.warning]
        chosen = [] if selection is None else [f"Validation chose b = {selection.b}."]
        return Prediction(
            given=given,
            network=replace(network, ids=given.ids),
            factor=frozen(learned.factor),
            fit=learned.fit,
            l2=None if learned.fit is None else training.l2,
            selection=selection,
            zero_optimum=bool(warning),
            notes=(*warning, *chosen, *learned.notes, *prior.notes(network)),
        )

    def under(learned: LearnedMetric, limit: dict[str, Any]) -> Prediction:
        with result_so_far(partial(prediction, learned)):
            network, _ = prior.shortest(given.features, learned.factor, **rules, **limit)
        return prediction(learned, network)

    def without_search(learned: LearnedMetric) -> Prediction | None:
        try:
            return under(learned, {"time_limit": 0})
        except UndecidedError:
            return None

    with progress_line("Predicting") as report:
        report("learning the metric")
        with result_so_far(without_search):
            learned = learn()
        report("finding the shortest network")
        return under(learned, training.limit)
