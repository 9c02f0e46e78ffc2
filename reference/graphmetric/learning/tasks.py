"""The slides' three tasks: initialise a network, augment a partial one, filter a noisy one.

Each gets a metric, and then finds the shortest network of a structure under it. Their `**options`
are those of `Training`, and the structure's size: `b` (one number, or one for each node),
`degrees`, `n_trees` or `sizes`. A size that is left out is taken from the training networks.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints, frozen
from graphmetric.data.graph import Graph
from graphmetric.data.pairs import contains, pair_ranks
from graphmetric.errors import InputError
from graphmetric.inference.network import Network
from graphmetric.inference.structures import Structure
from graphmetric.learning.contrast import contrast_factor
from graphmetric.learning.distances import distance_matrix
from graphmetric.learning.observation import observe, with_edges
from graphmetric.learning.penalty import N_FOLDS, with_l2
from graphmetric.learning.prior import SIZES, Prior
from graphmetric.learning.selection import Selection, validate_b
from graphmetric.learning.training import Fit, Learned, Training
from graphmetric.learning.transduction import TransductiveFit

TRUSTED_SHARE = 0.8


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Prediction:
    """A predicted network, and how it came about.

    Attributes:
        given: The nodes, with the edges that the task started from.
        network: The prediction, with what is proved about its length.
        factor: L, in the user's units.
        distances: The (n, n) matrix of D under LᵀL.
        fit: What learned L, on rescaled columns unless `rescale` was off. None if no program did.
        l2: The penalty that was given or chosen, or None if nothing was learned.
        selection: How b was chosen, if validation chose it.
        notes: Anything else that the user should know, in plain words.
    """

    given: Graph
    network: Network
    factor: Floats
    distances: Floats
    fit: Fit | None
    l2: float | None
    selection: Selection | None = None
    notes: tuple[str, ...]

    @property
    def edges(self) -> Ints:
        return self.network.edges

    @property
    def links(self) -> list[tuple[Hashable, Hashable]]:
        """The edges by their nodes' ids."""
        return [(self.given.ids[i], self.given.ids[j]) for i, j in self.edges.tolist()]

    @property
    def added(self) -> Ints:
        return self.edges[~self.given.linked(self.edges)]

    @property
    def removed(self) -> Ints:
        return self.given.edges[~contains(pair_ranks(self.edges), self.given.edge_ranks)]

    @property
    def metric(self) -> Floats:
        return self.factor.T @ self.factor

    @property
    def certified(self) -> bool:
        """Whether the network is proved shortest, and any fit optimal. No transductive fit is."""
        if isinstance(self.fit, TransductiveFit):
            return False
        return self.network.optimal and (self.fit is None or self.fit.certified)

    def __repr__(self) -> str:
        change = f"{len(self.added):,} edges added and {len(self.removed):,} removed."
        fit = [] if self.fit is None else [f"Metric, at l2 = {self.l2:g}. {self.fit.message}"]
        return "\n".join([f"{self.network}: {change}", *fit, *self.notes])


def initialise(nodes: Any, structure: str | Structure = "b-matching", **options: Any) -> Prediction:
    """Link nodes that have no edges yet.

    The metric is learned from `train`. Without `train` or `metric` it is Euclidean.

    Args:
        nodes: (n, q) features, or a `Graph`, whose edges are not read.
        structure: One of `STRUCTURES`, or a function from costs to the cheapest `Network`.
        **options: See the module.
    """
    graph = with_edges(nodes, nodes.edges[:0]) if isinstance(nodes, Graph) else Graph(nodes, [])
    given, (prior, training) = observe(graph).graph, _read(structure, options)
    prior = prior.sized_like(training.networks, given.n_nodes)
    training = with_l2(training, given, None)
    return _predict(given, prior, training, training.learn(given, None, structure))


def augment(
    graph: Graph,
    structure: str | Structure = "b-matching",
    *,
    observed: Any = None,
    transductive: bool = False,
    **options: Any,
) -> Prediction:
    """Complete a partial network: keep its known edges and non-edges, and decide the other pairs.

    The metric comes from the convex program on the observed pairs, and on `train` if it is given.
    A b that is left out is chosen as by `choose_b`.

    Args:
        graph: The partial network.
        structure: What the whole network is, as for `initialise`.
        observed: The (m, 2) pairs whose labels are known. No other label is read. By default the
            edges are known and any other pair may be added; the fit takes those as non-edges.
        transductive: Whether to learn by the transductive form, which needs `observed`.
        **options: See the module.
    """
    known, (prior, training) = observe(graph, observed), _read(structure, options)
    if transductive and observed is None:
        raise InputError("the transductive form needs the observed pairs, with some non-edges")
    selection, training = None, with_l2(training, graph, known)
    if prior.lacks_size and structure == "b-matching":
        selection = validate_b(known, training, None, N_FOLDS)
        prior = replace(prior, size=selection.b)
    prior = prior.sized_like(training.networks, graph.n_nodes)
    learned = (
        training.learn_transductively(known, prior)
        if transductive
        else training.learn(known.graph, known, structure)
    )
    rules = {"forced_in": known.graph.edges, "forced_out": known.non_edges}
    prediction = _predict(known.graph, prior, training, learned, **rules)
    chosen = () if selection is None else (f"Validation chose b = {selection.b}.",)
    return replace(prediction, selection=selection, notes=(*chosen, *prediction.notes))


def filter_network(
    graph: Graph, structure: str | Structure = "b-matching", **options: Any
) -> Prediction:
    """Drop the false edges of a noisy network: keep the shortest structure among its edges.

    The metric is learned from `train`, or else from the network itself. False edges would swamp
    that fit, so it sees only the edges that a first pass with a closed-form metric keeps.

    Args:
        graph: The noisy network.
        structure: What the clean network is, as for `initialise`.
        **options: See the module.
    """
    graph, (prior, training) = observe(graph).graph, _read(structure, options)
    if graph.n_edges == 0:
        raise InputError("the network has no edges to filter")
    prior = prior.sized_like(training.networks, graph.n_nodes)
    if training.train is None and training.metric is None:
        training = replace(training, train=_first_pass(graph, prior, training))
    training = with_l2(training, graph, None)
    learned = training.learn(graph, None, structure)
    return _predict(graph, prior, training, learned, allowed=graph.edges)


def _first_pass(graph: Graph, prior: Prior, training: Training) -> Graph:
    """The edges of a noisy network that are safe to learn from."""
    rough = Learned(contrast_factor([graph], training.diagonal))
    kept = _predict(graph, prior, training, rough, allowed=graph.edges)
    if not (prior.notes(kept.network) and len(kept.edges)):
        return with_edges(graph, kept.edges)
    # Nodes fell short of b, so true edges are missing too, and false ones have filled their places.
    lengths = kept.distances[kept.edges[:, 0], kept.edges[:, 1]]
    return with_edges(graph, kept.edges[lengths <= np.quantile(lengths, TRUSTED_SHARE)])


def _read(structure: str | Structure, options: dict[str, Any]) -> tuple[Prior, Training]:
    sizes = {name: options.get(name) for name in SIZES.values()}
    return Prior.of(structure, sizes), Training.of(options)


def _predict(
    given: Graph, prior: Prior, training: Training, learned: Learned, **rules: Any
) -> Prediction:
    distances = distance_matrix(given.features, learned.factor)
    network, _ = prior.cheapest(distances, **rules, **training.limit)
    return Prediction(
        given=given,
        network=network,
        factor=frozen(learned.factor),
        distances=frozen(distances),
        fit=learned.fit,
        l2=None if learned.fit is None else training.l2,
        notes=(*learned.notes, *prior.notes(network)),
    )
