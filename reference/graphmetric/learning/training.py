"""Where a task gets its metric: from the user, or from one of the max-margin programs."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, as_metric, as_number
from graphmetric.data.graph import Graph
from graphmetric.errors import InputError
from graphmetric.formulations.matching import max_margin_matching
from graphmetric.learning.cutting import StructuredFit, cutting_planes
from graphmetric.learning.observation import Observation, observe_each
from graphmetric.learning.prior import SIZES, Prior
from graphmetric.learning.transduction import TransductiveFit, transductive
from graphmetric.solvers.solution import Solution
from graphmetric.solvers.solve import solve

Fit = Solution | StructuredFit | TransductiveFit
SEMIDEFINITE_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False, kw_only=True)
class Training:
    """The options that every task takes.

    Attributes:
        train: A fully observed network to learn from, or a list, with the same columns.
        metric: A (q, q) matrix to use as it is, so that nothing is learned.
        l2: The weight of the Frobenius penalty.
        diagonal: Whether to learn only a weight for each column.
        rescale: Whether to learn on columns divided by their standard deviations, so that l2 means
            the same in any units. The metric comes back in the user's units either way.
        rtol: The relative gap of the fit.
        time_limit: Seconds for each fit, and again for each prediction.
    """

    train: Any = None
    metric: Any = None
    l2: float = 0.1
    diagonal: bool = False
    rescale: bool = True
    rtol: float = 1e-6
    time_limit: float | None = None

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

    def learn(
        self, nodes: Graph, own: Observation | None = None, structure: Any = "b-matching"
    ) -> tuple[Floats, Fit | None]:
        """L for these nodes, and the fit behind it, from `train` and their own observed labels."""
        q = nodes.n_features
        if self.metric is not None:
            return _factor_of(as_metric(self.metric, q)), None
        known = ([] if own is None else [own]) + [Observation(graph) for graph in self.networks]
        if not known:
            return np.eye(q), None
        for other in known:
            _check_columns(other.graph, nodes)
        if not any(one.graph.n_edges for one in known):
            raise InputError("there is no observed edge to learn from")
        graphs, scales = self._rescaled([one.graph for one in known])
        fit: Fit
        if structure == "b-matching" or callable(structure) or own is not None:
            problem = max_margin_matching(
                graphs[0] if len(known) == 1 else graphs,
                self.l2,
                observed=known[0].pairs if len(known) == 1 else [one.pairs for one in known],
                diagonal=self.diagonal,
            )
            fit = solve(problem, self.rtol, time_limit=self.time_limit)
        else:
            fit = cutting_planes(graphs, structure=structure, **self._fit_options)
        return fit.factor / scales, fit

    def learn_transductively(self, own: Observation, prior: Prior) -> tuple[Floats, Fit]:
        if self.metric is not None or self.train is not None:
            raise InputError("the transductive form learns from one network: drop metric and train")
        (graph,), scales = self._rescaled([own.graph])
        size = {prior.size_name: prior.size} if prior.size_name else {}
        fit = transductive(graph, own.pairs, prior.structure, **self._fit_options, **size)
        return fit.factor / scales, fit

    @property
    def _fit_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("l2", "diagonal", "rtol", "time_limit")}

    def _rescaled(self, graphs: Sequence[Graph]) -> tuple[Sequence[Graph], Floats]:
        """The spread is taken within each network, since no pair crosses between them."""
        if not self.rescale:
            return graphs, np.ones(graphs[0].n_features)
        # Subtracting a row first makes a constant column exactly 0, and keeps a large offset out.
        shifted = [graph.features - graph.features[0] for graph in graphs]
        centred = np.vstack([rows - rows.mean(axis=0) for rows in shifted])
        scales = np.hypot.reduce(centred, axis=0) / np.sqrt(len(centred))
        scales[scales == 0] = 1.0
        return [Graph(x / scales, g.edges) for x, g in zip(shifted, graphs, strict=True)], scales


def _check_columns(other: Graph, nodes: Graph) -> None:
    if other.n_features != nodes.n_features:
        raise InputError(
            f"a training network has {other.n_features} features, "
            f"but the nodes have {nodes.n_features}"
        )
    if other.feature_names != nodes.feature_names and set(other.feature_names) == set(
        nodes.feature_names
    ):
        raise InputError("a training network has the nodes' columns in another order")


def _factor_of(metric: Floats) -> Floats:
    """L for a user's matrix. Scaling by its diagonal keeps columns in small units accurate."""
    sizes = np.sqrt(np.abs(np.diag(metric)))
    sizes[sizes == 0] = sizes.max() or 1.0
    values, vectors = np.linalg.eigh((metric + metric.T) / 2 / np.outer(sizes, sizes))
    if values[0] < -SEMIDEFINITE_TOLERANCE:
        raise InputError("the metric is not positive semidefinite: some distances would be negative")
    return (vectors * np.sqrt(values.clip(0))).T * sizes
