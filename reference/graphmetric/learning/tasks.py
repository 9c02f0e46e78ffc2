"""The slides' three tasks: initialise a network, augment a partial one, filter a noisy one.

Each gets a metric, and then finds the shortest network of a structure under it. Ctrl-C raises
`Interrupted`, whose `result` is a quick prediction from the metric so far, or else None.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from graphmetric.budget import progress_line
from graphmetric.data.graph import Graph
from graphmetric.errors import InputError, result_so_far
from graphmetric.inference.structures import Structure
from graphmetric.learning.contrast import contrast_factor
from graphmetric.learning.observation import observe
from graphmetric.learning.penalty_selection import with_l2
from graphmetric.learning.prediction import Prediction, predict
from graphmetric.learning.prior import Prior
from graphmetric.learning.selection import validate_b
from graphmetric.learning.training import LearnedMetric, Training

TRUSTED_SHARE = 0.8
"""Of a first pass that had to fill gaps with false edges, which tend to be its longest."""


@progress_line("Initialising")
def initialise(
    nodes: Any,
    structure: str | Structure = "b-matching",
    *,
    b: Any = None,
    degrees: Any = None,
    n_trees: int | None = None,
    sizes: Any = None,
    n_edges: int | None = None,
    train: Any = None,
    metric: Any = None,
    l2: float | str = 0.01,
    diagonal: bool = False,
    rescale: bool = True,
    exact: bool | None = None,
    rtol: float = 1e-6,
    time_limit: float | None = None,
    seed: Any = 0,
) -> Prediction:
    """Link nodes that have no edges yet.

    The metric is learned from `train`. Without `train` or `metric` it is Euclidean. The structure's
    size is `b`, `degrees`, `n_trees` or `sizes`; if it is left out, it is taken from `train`.

    That is the training networks' common degree or clique size, the quantiles of their degrees, or
    their number of trees in proportion. For a bipartite network, pass `partial(b_matching, b=b,
    sides=sides)` as the structure. `l2="auto"` tries 100, 1, 0.01 and 0.0001, which takes 12 more
    fits and pays when there are many columns.

    If the fit's optimum is Q = 0, the metric is the positive part of Σ_edges⁻¹ − Σ_pairs⁻¹, where Σ
    is the mean of δδᵀ. The filter's first pass uses the same formula.

    Args:
        nodes: (n, q) features, or a `Graph`, whose edges are not read.
        structure: "b-matching", "degree-distribution", "tree", "forest", "chain", "cycle",
            "cliques", or a function from a matrix of costs to the cheapest `Network`.
        b: The degree in a b-matching: one number, or one for each node in order or by id.
        degrees: Those of a degree distribution, in any order.
        n_trees: The number of trees in a forest.
        sizes: The size of every clique, or a list with the size of each.
        n_edges: The number of edges in a b-matching, whose degrees are then at most b.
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
    graph = observe(nodes.with_edges([]) if isinstance(nodes, Graph) else Graph(nodes, [])).graph
    prior = Prior.of(graph, structure, b, degrees, n_trees, sizes, n_edges)
    training = Training(train, metric, l2, diagonal, rescale, exact, rtol, time_limit, seed)
    prior = prior.sized_like(training.networks, graph.n_nodes)
    training = with_l2(training, graph, None)
    return predict(graph, prior, training, partial(training.learn, graph, None, structure))


@progress_line("Augmenting")
def augment(
    graph: Graph,
    structure: str | Structure = "b-matching",
    *,
    observed: Any = None,
    transductive: bool = False,
    b: Any = None,
    degrees: Any = None,
    n_trees: int | None = None,
    sizes: Any = None,
    n_edges: int | None = None,
    train: Any = None,
    metric: Any = None,
    l2: float | str = 0.01,
    diagonal: bool = False,
    rescale: bool = True,
    exact: bool | None = None,
    rtol: float = 1e-6,
    time_limit: float | None = None,
    seed: Any = 0,
) -> Prediction:
    """Complete a partial network: keep its known edges and non-edges, and decide the other pairs.

    The metric comes from the convex program on the observed pairs, and on `train` if it is given.
    A b that is left out is chosen as by `choose_b`.

    Args:
        graph: The partial network.
        structure: What the whole network is. It, and all from `b` on, are as for `initialise`.
        observed: The (m, 2) pairs whose labels are known. No other label is read. By default the
            edges are known and any other pair may be added; the fit takes those as non-edges.
        transductive: Whether to learn by the transductive form, which needs `observed`.
    """
    known = observe(graph, observed)
    if transductive and observed is None:
        raise InputError("the transductive form needs the observed pairs, with some non-edges")
    prior = Prior.of(graph, structure, b, degrees, n_trees, sizes, n_edges)
    training = Training(train, metric, l2, diagonal, rescale, exact, rtol, time_limit, seed)
    selection, training = None, with_l2(training, graph, known)
    learn: Callable[[], LearnedMetric] = cache(partial(training.learn, graph, known, structure))
    if prior.lacks_size and structure == "b-matching":
        with result_so_far(lambda _: None):
            selection = validate_b(known, training, learn=learn)
        prior = replace(prior, size=selection.b)
    prior = prior.sized_like(training.networks, graph.n_nodes)
    if transductive:
        learn = partial(training.learn_transductively, known, prior)
    return predict(known.graph, prior, training, learn, selection, **known.rules)


@progress_line("Filtering")
def filter_network(
    graph: Graph,
    structure: str | Structure = "b-matching",
    *,
    b: Any = None,
    degrees: Any = None,
    n_trees: int | None = None,
    sizes: Any = None,
    n_edges: int | None = None,
    train: Any = None,
    metric: Any = None,
    l2: float | str = 0.01,
    diagonal: bool = False,
    rescale: bool = True,
    exact: bool | None = None,
    rtol: float = 1e-6,
    time_limit: float | None = None,
    seed: Any = 0,
) -> Prediction:
    """Drop the false edges of a noisy network: keep the shortest structure among its edges.

    The metric is learned from `train`, or else from the network itself. False edges would swamp
    that fit, so it sees only the edges that a first pass with a closed-form metric keeps.

    Args:
        graph: The noisy network.
        structure: What the clean network is. It, and all from `b` on, are as for `initialise`.
    """
    if observe(graph).graph.n_edges == 0:
        raise InputError("the network has no edges to filter")
    prior = Prior.of(graph, structure, b, degrees, n_trees, sizes, n_edges)
    training = Training(train, metric, l2, diagonal, rescale, exact, rtol, time_limit, seed)
    prior = prior.sized_like(training.networks, graph.n_nodes)
    if train is None and metric is None:
        training = replace(training, train=_first_pass(graph, prior, training))
    training = with_l2(training, graph, None)
    learn = partial(training.learn, graph, None, structure)
    return predict(graph, prior, training, learn, allowed=graph.edges)


def _first_pass(graph: Graph, prior: Prior, training: Training) -> Graph:
    """The edges of a noisy network that are safe to learn from."""
    rough = LearnedMetric(contrast_factor([graph], training.diagonal))
    with result_so_far(lambda _: None):
        kept = predict(graph, prior, training, lambda: rough, allowed=graph.edges)
    if not (prior.notes(kept.network) and len(kept.edges)):
        return graph.with_edges(kept.edges)
    # Nodes fell short of b, so true edges are missing too, and false ones have filled their places.
    lengths = kept.lengths
    return graph.with_edges(kept.edges[lengths <= np.quantile(lengths, TRUSTED_SHARE)])
