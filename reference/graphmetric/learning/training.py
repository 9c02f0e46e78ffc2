"""Where a task gets its metric: from the user, or from one of the max-margin programs."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, as_metric, as_number
from graphmetric.data.graph import Graph, same_columns
from graphmetric.data.table import in_feature_order
from graphmetric.errors import InputError
from graphmetric.formulations.matching import max_margin_matching
from graphmetric.inference.structures import structure_of
from graphmetric.learning.contrast import contrast_factor
from graphmetric.learning.cutting import StructuredFit, cutting_planes
from graphmetric.learning.observation import Observation, observe_each
from graphmetric.learning.prior import SIZES, Prior
from graphmetric.learning.transduction import TransductiveFit, transductive
from graphmetric.solvers.solution import Solution
from graphmetric.solvers.solve import solve
from graphmetric.solvers.space.linear import Packing

Fit = Solution | StructuredFit | TransductiveFit
SEMIDEFINITE_TOLERANCE = 1e-6
QUICK_INFERENCE = ("tree", "forest")
QUICK_ENTRIES = 120
NO_SIGNAL = 0.1
"""Learned distances are set against a margin of 1. If their mean is below this, Q is short."""


@dataclass(frozen=True, eq=False)
class Learned:
    """L in the user's units, the fit that gave it if one did, and what the user should know."""

    factor: Floats
    fit: Fit | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Training:
    """The options that every task takes.

    Attributes:
        train: A fully observed network to learn from, or a list, with the same columns.
        metric: A (q, q) matrix to use as it is, so that nothing is learned.
        l2: The weight of the Frobenius penalty, or "auto" to choose it on held-back nodes.
        diagonal: Whether to learn only a weight for each column.
        rescale: Whether to learn on columns divided by their standard deviations, so that l2 means
            the same in any units. The metric comes back in the user's units either way.
        exact: Whether to learn by cutting planes, against rivals of the structure itself, and not
            by the convex program. The default is to do so from whole trees and forests, for a
            metric of up to 120 free entries.
        rtol: The relative gap of the fit.
        time_limit: Seconds for each fit, and again for each prediction.
        seed: Of the validation that chooses l2 or b.
    """

    train: Any = None
    metric: Any = None
    l2: Any = 0.01
    diagonal: bool = False
    rescale: bool = True
    exact: bool | None = None
    rtol: float = 1e-6
    time_limit: float | None = None
    seed: Any = 0

    @classmethod
    def of(cls, options: dict[str, Any]) -> "Training":
        """Users' keywords, checked. Those that size a structure are passed over."""
        names = [field.name for field in fields(cls)]
        if unknown := sorted(set(options) - {*names, *SIZES.values()}):
            raise InputError(f"unknown option {unknown[0]!r}; the options are {', '.join(names)}")
        training = cls(**{name: options[name] for name in names if name in options})
        if training.metric is not None and training.train is not None:
            raise InputError("give a metric or networks to train on, not both")
        return training

    @property
    def networks(self) -> list[Graph]:
        return [] if self.train is None else [known.graph for known in observe_each(self.train)]

    @property
    def limit(self) -> dict[str, Any]:
        """The keyword for inference, whose own default stands if there is no limit here."""
        limit = self.time_limit
        return {} if limit is None else {"time_limit": as_number(limit, "time_limit")}

    def observations(self, nodes: Graph, own: Observation | None) -> list[Observation]:
        """All that there is to learn from."""
        networks = same_columns([nodes, *self.networks])[1:]
        return ([] if own is None else [own]) + [Observation(graph) for graph in networks]

    def learn(
        self, nodes: Graph, own: Observation | None = None, structure: Any = "b-matching"
    ) -> Learned:
        """The metric for these nodes, from `train` and their own observed labels."""
        if self.metric is not None:
            metric = in_feature_order(self.metric, nodes.feature_names)
            return Learned(_factor_of(as_metric(metric, nodes.n_features)))
        if not (known := self.observations(nodes, own)):
            note = "With no network to learn from, the metric is Euclidean."
            return Learned(np.eye(nodes.n_features), notes=(note,))
        return self.learn_from(known, structure, whole=own is None)

    def learn_from(
        self, known: list[Observation], structure: Any = "b-matching", whole: bool = False
    ) -> Learned:
        """The metric from these labels. `whole` says that no network lacks edges."""
        graphs, scales = self._rescaled([one.graph for one in known])
        fit = self._fit(graphs, [one.pairs for one in known], structure, whole)
        if fit.stopped == "interrupted":  # Ctrl-C ends the task, and not just one of its fits
            raise KeyboardInterrupt
        if not self._is_zero(fit, graphs):
            return Learned(fit.factor / scales, fit)
        factor = contrast_factor(graphs, self.diagonal)
        note = "The max-margin metric is almost 0 here. " + (
            "A closed-form estimate stands in for it, and nothing is proved about that."
            if factor.any()
            else "Edges are no shorter than other pairs, so the prediction is arbitrary."
        )
        return Learned(factor / scales, notes=(note,))

    def learn_transductively(self, own: Observation, prior: Prior) -> Learned:
        if self.metric is not None or self.train is not None:
            raise InputError("the transductive form learns from one network: drop metric and train")
        (graph,), scales = self._rescaled([own.graph])
        size = {prior.size_name: prior.size} if prior.size_name else {}
        fit = transductive(graph, own.pairs, prior.structure, **self._fit_options, **size)
        note = "The learned metric is almost 0, so the prediction is close to arbitrary."
        return Learned(fit.factor / scales, fit, (note,) * self._is_zero(fit.rounds[-1], [graph]))

    def _is_zero(self, fit: Solution | StructuredFit, graphs: Sequence[Graph]) -> bool:
        """Whether Q is short and within its own error of 0: (l2/2) ‖Q − Q*‖² is at most the gap."""
        unresolved = self.l2 / 2 * np.sum(fit.metric**2) <= fit.upper - fit.lower
        spreads = [np.var(graph.features @ fit.factor.T, axis=0).sum() for graph in graphs]
        return bool(fit.certified and unresolved and 2 * max(spreads) < NO_SIGNAL)

    def _fit(
        self, graphs: Sequence[Graph], observed: list[Any], structure: Any, whole: bool
    ) -> Solution | StructuredFit:
        if (whole and self._is_quick(graphs, structure)) if self.exact is None else self.exact:
            return cutting_planes(
                graphs, structure=structure, observed=observed, **self._fit_options
            )
        # A list of one network would have all its pairs listed.
        data, pairs = (graphs[0], observed[0]) if len(graphs) == 1 else (graphs, observed)
        problem = max_margin_matching(data, self.l2, observed=pairs, diagonal=self.diagonal)
        return solve(problem, self.rtol, time_limit=self.time_limit)

    def _is_quick(self, graphs: Sequence[Graph], structure: Any) -> bool:
        """Whether cutting planes apply to these networks, and will need few and cheap rounds."""
        entries = Packing(graphs[0].n_features, self.diagonal).size
        if structure not in QUICK_INFERENCE or entries > QUICK_ENTRIES:
            return False
        try:
            for graph in graphs:
                structure_of(structure, graph.edges, graph.n_nodes)
        except InputError:
            return False
        return True

    @property
    def _fit_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("l2", "diagonal", "rtol", "time_limit")}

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


def _factor_of(metric: Floats) -> Floats:
    """L for a user's matrix. Scaling by its diagonal keeps columns in small units accurate."""
    sizes = np.sqrt(np.abs(np.diag(metric)))
    sizes[sizes == 0] = sizes.max() or 1.0
    values, vectors = np.linalg.eigh((metric + metric.T) / 2 / np.outer(sizes, sizes))
    if values[0] < -SEMIDEFINITE_TOLERANCE:
        raise InputError(
            "the metric is not positive semidefinite: some distances would be negative"
        )
    return (vectors * np.sqrt(values.clip(0))).T * sizes
