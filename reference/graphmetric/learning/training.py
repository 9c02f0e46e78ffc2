"""Where a task gets its metric: from the user, or from one of the max-margin programs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, as_number
from graphmetric.data.graph import Graph
from graphmetric.data.reordering import same_columns
from graphmetric.errors import InputError, result_so_far
from graphmetric.formulations.matching import max_margin_matching
from graphmetric.inference.points import factor_of
from graphmetric.inference.structures import structure_of
from graphmetric.learning.contrast import contrast_factor
from graphmetric.learning.cutting import cutting_planes
from graphmetric.learning.observation import Observation, observe_each
from graphmetric.learning.prior import Prior
from graphmetric.learning.transduction import TransductiveFit, alternate
from graphmetric.results import Fit
from graphmetric.solvers.solve import solve

QUICK_INFERENCE = ("tree", "forest")
"""The structures that are found in one pass, so that a round of cutting planes is cheap."""

QUICK_ENTRIES = 120
"""Free entries of Q, or 15 columns, up to which cutting planes need few rounds."""

N_FOLDS = 3
"""Of a validation. Each takes a fit, and a completion for every candidate."""

VALIDATION_RTOL = 1e-4
"""No looser, since the optimum is often within 1% of the objective at Q = 0."""


SHORT = 0.1
"""Learned distances are set against a margin of 1. If their mean is below this, Q is short."""


@dataclass(frozen=True, eq=False)
class LearnedMetric:
    """L in the user's units, the fit that gave it if one did, and what the user should know.

    Attributes:
        warning: Why L is not what was asked for, if it is not.
    """

    factor: Floats
    fit: Fit | TransductiveFit | None = None
    notes: tuple[str, ...] = ()
    warning: str | None = None


@dataclass(frozen=True, eq=False)
class Training:
    """The options that every task takes, as `initialise` describes them."""

    train: Any
    metric: Any
    l2: Any
    diagonal: bool
    rescale: bool
    exact: bool | None
    rtol: float
    time_limit: float | None
    seed: Any

    def __post_init__(self) -> None:
        if self.metric is not None and self.train is not None:
            raise InputError("give a metric or networks to train on, not both")

    @property
    def networks(self) -> list[Graph]:
        return [] if self.train is None else [known.graph for known in observe_each(self.train)]

    @property
    def limit(self) -> dict[str, Any]:
        """The keyword for inference, whose own default stands if there is no limit here."""
        limit = self.time_limit
        return {} if limit is None else {"time_limit": as_number(limit, "time_limit")}

    @property
    def for_validation(self) -> "Training":
        """The options of the many quick fits that choose b or l2."""
        return replace(self, rtol=max(self.rtol, VALIDATION_RTOL), exact=False)

    def n_entries(self, graph: Graph) -> int:
        """The free entries of Q."""
        q = graph.n_features
        return q if self.diagonal else q * (q + 1) // 2

    def observations(self, nodes: Graph, own: Observation | None) -> list[Observation]:
        """All that there is to learn from."""
        networks = same_columns([nodes, *self.networks])[1:]
        return ([] if own is None else [own]) + [Observation(graph) for graph in networks]

    def learn(
        self, nodes: Graph, own: Observation | None = None, structure: Any = "b-matching"
    ) -> LearnedMetric:
        """The metric for these nodes, from `train` and their own observed labels."""
        if self.metric is not None:
            return LearnedMetric(factor_of(self.metric, nodes.feature_names))
        if not (known := self.observations(nodes, own)):
            note = "With no network to learn from, the metric is Euclidean."
            return LearnedMetric(np.eye(nodes.n_features), notes=(note,))
        return self.learn_from(known, structure, whole=own is None)

    def learn_from(
        self, known: list[Observation], structure: Any = "b-matching", whole: bool = False
    ) -> LearnedMetric:
        """The metric from these labels. `whole` says that no network lacks edges."""
        graphs, scales = self._rescaled([one.graph for one in known])
        with result_so_far(lambda fit: LearnedMetric(fit.factor / scales, fit)):
            fit = self._fit(graphs, [one.pairs for one in known], structure, whole)
        if not self._is_zero(fit, graphs):
            return LearnedMetric(fit.factor / scales, fit)
        factor = contrast_factor(graphs, self.diagonal)
        warning = f"{_zero_optimum(fit)} " + (
            "A closed-form estimate stands in for it, and nothing is proved about that."
            if factor.any()
            else "Edges are no shorter than other pairs, so the prediction is arbitrary."
        )
        return LearnedMetric(factor / scales, warning=warning)

    def learn_transductively(self, own: Observation, prior: Prior) -> LearnedMetric:
        if self.metric is not None or self.train is not None:
            raise InputError("the transductive form learns from one network: drop metric and train")
        (graph,), scales = self._rescaled([own.graph])
        known = Observation(graph, own.pairs)
        with result_so_far(lambda fit: LearnedMetric(fit.factor / scales, fit)):
            fit = alternate(known, prior, self.l2, self.diagonal, self.rtol, self.time_limit)
        if not self._is_zero(last := fit.rounds[-1], [graph]):
            return LearnedMetric(fit.factor / scales, fit)
        warning = f"{_zero_optimum(last)} So the prediction is arbitrary."
        return LearnedMetric(fit.factor / scales, fit, warning=warning)

    def _is_zero(self, fit: Fit, graphs: Sequence[Graph]) -> bool:
        """Whether Q is short and within its own error of 0: (l2/2) ‖Q − Q*‖² is at most the gap."""
        unresolved = self.l2 / 2 * np.sum((fit.factor.T @ fit.factor) ** 2) <= fit.upper - fit.lower
        spreads = [np.var(graph.features @ fit.factor.T, axis=0).sum() for graph in graphs]
        return bool(fit.certified and unresolved and 2 * max(spreads) < SHORT)

    def _fit(
        self, graphs: Sequence[Graph], observed: list[Any], structure: Any, whole: bool
    ) -> Fit:
        if (whole and self._is_quick(graphs, structure)) if self.exact is None else self.exact:
            return cutting_planes(
                graphs,
                self.l2,
                structure,
                observed=observed,
                diagonal=self.diagonal,
                rtol=self.rtol,
                time_limit=self.time_limit,
            )
        # A list of one network would have all its pairs listed.
        data, pairs = (graphs[0], observed[0]) if len(graphs) == 1 else (graphs, observed)
        problem = max_margin_matching(data, self.l2, observed=pairs, diagonal=self.diagonal)
        return solve(problem, self.rtol, time_limit=self.time_limit)

    def _is_quick(self, graphs: Sequence[Graph], structure: Any) -> bool:
        """Whether cutting planes apply to these networks, and will need few and cheap rounds."""
        if structure not in QUICK_INFERENCE or self.n_entries(graphs[0]) > QUICK_ENTRIES:
            return False
        try:
            for graph in graphs:
                structure_of(structure, graph.edges, graph.n_nodes)
        except InputError:
            return False
        return True

    def _rescaled(self, graphs: Sequence[Graph]) -> tuple[Sequence[Graph], Floats]:
        """The spread is taken within each network, since no pair crosses between them."""
        if not any(graph.n_edges for graph in graphs):
            raise InputError("there is no observed edge to learn from")
        if not self.rescale:
            return graphs, np.ones(graphs[0].n_features)
        # Subtracting a row first makes a constant column exactly 0, and keeps a large offset out.
        shifted = [graph.features - graph.features[0] for graph in graphs]
        centred = np.vstack([rows - rows.mean(axis=0) for rows in shifted])
        scales = np.hypot.reduce(centred, axis=0) / np.sqrt(len(centred))
        scales[scales == 0] = 1.0
        return [Graph(x / scales, g.edges) for x, g in zip(shifted, graphs, strict=True)], scales


def _zero_optimum(fit: Fit) -> str:
    return (
        f"The max-margin optimum is Q = 0, as far as rtol {fit.rtol:g} can tell, "
        "and under that all networks tie."
    )
