"""The slides' three tasks: initialise a network, augment a partial one, filter a noisy one.

Each gets a metric, and then finds the shortest network of a structure under it. Their `**options`
are those of `Training`, and the structure's size: `b` (one number, or one for each node),
`degrees`, `n_trees` or `sizes`. A size that is left out is taken from the training networks.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

from graphmetric.arrays import Floats, Ints, frozen
from graphmetric.data.graph import Graph
from graphmetric.data.pairs import contains, pair_ranks
from graphmetric.errors import InputError
from graphmetric.inference.network import Network
from graphmetric.inference.structures import Structure
from graphmetric.learning.distances import distance_matrix
from graphmetric.learning.observation import observe, with_edges
from graphmetric.learning.prior import SIZES, Prior
from graphmetric.learning.selection import N_FOLDS, Selection, validate_b
from graphmetric.learning.training import Fit, Training
from graphmetric.learning.transduction import TransductiveFit

NO_SIGNAL = 1e-2
"""Learned distances are measured against a margin of 1. If all are below this, Q is about 0."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Prediction:
    """A predicted network, and how it came about.

    Attributes:
        given: The nodes, with the edges that the task started from.
        network: The prediction, with what is proved about its length.
        factor: L, in the user's units.
        distances: The (n, n) matrix of D under LᵀL.
        fit: What learned L, on rescaled columns unless `rescale` was off. None if nothing did.
        selection: How b was chosen, if validation chose it.
        notes: Anything else that the user should know, in plain words.
    """

    given: Graph
    network: Network
    factor: Floats
    distances: Floats
    fit: Fit | None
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
        """Whether the fit and the network are both proved optimal. A transductive fit never is."""
        if isinstance(self.fit, TransductiveFit):
            return False
        return self.network.optimal and (self.fit is None or self.fit.certified)

    def __repr__(self) -> str:
        change = f"{len(self.added):,} edges added and {len(self.removed):,} removed."
        fit = [] if self.fit is None else [f"Metric: {self.fit.message}"]
        return "\n".join([f"{self.network}: {change}", *fit, *self.notes])


def initialise(nodes: Any, structure: str | Structure = "b-matching", **options: Any) -> Prediction:
    """Link nodes that have no edges yet.

    The metric is learned from `train`, by cutting planes for a named structure other than a
    b-matching. Without `train` or `metric` it is Euclidean.

    Args:
        nodes: (n, q) features, or a `Graph`, whose edges are not read.
        structure: One of `STRUCTURES`, or a function from costs to the cheapest `Network`.
        **options: See the module.
    """
    graph = with_edges(nodes, nodes.edges[:0]) if isinstance(nodes, Graph) else Graph(nodes, [])
    given, (prior, training) = observe(graph).graph, _read(structure, options)
    prior = prior.sized_like(training.networks, given.n_nodes)
    return _predict(given, prior, training, *training.learn(given, None, structure))


def augment(
    graph: Graph,
    structure: str | Structure = "b-matching",
    *,
    observed: Any = None,
    transductive: bool = False,
    seed: Any = 0,
    **options: Any,
) -> Prediction:
    """Complete a partial network: keep its known edges and non-edges, and decide the other pairs.

    The metric comes from the convex program on the observed pairs, and on `train` if it is given.

    Args:
        graph: The partial network.
        structure: What the whole network is, as for `initialise`.
        observed: The (m, 2) pairs whose labels are known. No other label is read. By default the
            edges are known and any other pair may be added; the fit takes those as non-edges.
        transductive: Whether to learn by the transductive form, which needs `observed`.
        seed: Of the validation that chooses b, when it is not given.
        **options: See the module.
    """
    known, (prior, training) = observe(graph, observed), _read(structure, options)
    if transductive and observed is None:
        raise InputError("the transductive form needs the observed pairs, with some non-edges")
    selection = None
    if prior.lacks_size and structure == "b-matching":
        selection = validate_b(known, training, None, N_FOLDS, seed)
        prior = replace(prior, size=selection.b)
    prior = prior.sized_like(training.networks, graph.n_nodes)
    learned = (
        training.learn_transductively(known, prior)
        if transductive
        else training.learn(known.graph, known)
    )
    rules = {"forced_in": known.graph.edges, "forced_out": known.non_edges}
    prediction = _predict(known.graph, prior, training, *learned, **rules)
    chosen = () if selection is None else (f"Validation chose b = {selection.b}.",)
    return replace(prediction, selection=selection, notes=(*chosen, *prediction.notes))


def filter_network(
    graph: Graph, structure: str | Structure = "b-matching", **options: Any
) -> Prediction:
    """Drop the false edges of a noisy network: keep the shortest structure among its edges.

    The metric is learned from `train` as for `initialise`, or else from the noisy network itself.

    Args:
        graph: The noisy network.
        structure: What the clean network is, as for `initialise`.
        **options: See the module.
    """
    known, (prior, training) = observe(graph), _read(structure, options)
    prior = prior.sized_like(training.networks, graph.n_nodes)
    learned = training.learn(graph, None if training.networks else known, structure)
    return _predict(graph, prior, training, *learned, allowed=graph.edges)


def _read(structure: str | Structure, options: dict[str, Any]) -> tuple[Prior, Training]:
    sizes = {name: options.get(name) for name in SIZES.values()}
    return Prior.of(structure, sizes), Training.of(options)


def _predict(
    given: Graph, prior: Prior, training: Training, factor: Floats, fit: Fit | None, **rules: Any
) -> Prediction:
    distances = distance_matrix(given.features, factor)
    network, _ = prior.cheapest(distances, **rules, **training.limit)
    notes = prior.notes(network)
    if fit is None and training.metric is None:
        notes.append("With no network to learn from, the metric is Euclidean.")
    if fit is not None and distances.max() < NO_SIGNAL:
        notes.append(
            "The learned metric is almost 0: the features do not explain the known edges, "
            "so the prediction is close to arbitrary."
        )
    return Prediction(
        given=given,
        network=network,
        factor=frozen(factor),
        distances=frozen(distances),
        fit=fit,
        notes=tuple(notes),
    )
