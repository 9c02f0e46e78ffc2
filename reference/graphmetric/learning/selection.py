"""Choosing the degree b by validation. It is an estimate: nothing about it is proved."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints, as_count, as_generator, frozen
from graphmetric.budget import progress_line
from graphmetric.data.folds import stratified_folds
from graphmetric.data.graph import Graph
from graphmetric.data.pairs import contains, pair_ranks
from graphmetric.errors import InputError, Interrupted
from graphmetric.inference.arguments import as_costs
from graphmetric.inference.costs import Costs
from graphmetric.inference.degrees import Degrees, whole_numbers
from graphmetric.inference.points import PointCosts
from graphmetric.inference.warm_start import rough_matching
from graphmetric.learning.observation import Observation, observe
from graphmetric.learning.penalty_selection import with_l2
from graphmetric.learning.training import N_FOLDS, LearnedMetric, Training

ENOUGH_EDGES = 1000
"""With this many edges held back a score is good to 0.015, so other folds are skipped."""

EDGES_PER_ENTRY = 10
"""With this many for each free entry of Q, a fit cannot favour single edges: none need be kept
from it, and one fit serves every fold."""

FULL_DEGREE_QUANTILE = 0.9
"""If only edges are known, the best-known nodes say most about b, bar a few outliers."""

COARSE_CANDIDATES = 8
"""Values of b from half to twice the guess, which puts them about 20% apart."""


@dataclass(frozen=True, eq=False)
class Selection:
    """The chosen b, and how each candidate did. This is an estimate: nothing about it is proved.

    Attributes:
        scores: The F1 score of each candidate on the pairs that were held back.
    """

    b: int
    candidates: Ints
    scores: Floats


@dataclass(frozen=True)
class _Fold:
    """The costs and degrees under the labels that are seen, and the ranks of those held back."""

    costs: Costs
    degrees: Ints
    hidden_edges: Ints
    hidden: Ints | None


@progress_line("Choosing b")
def choose_b(
    graph: Graph,
    observed: Any = None,
    *,
    candidates: Any = None,
    n_folds: int = N_FOLDS,
    train: Any = None,
    metric: Any = None,
    l2: float | str = 0.01,
    diagonal: bool = False,
    rescale: bool = True,
    exact: bool | None = None,
    rtol: float = 1e-6,
    time_limit: float | None = None,
    seed: Any = 0,
) -> Selection:
    """The degree b whose completions best recover observed pairs that are held back in turn.

    The score is F1, since under a weak metric the Hamming loss favours predicting nothing. Of
    the values within one standard error of the best, that nearest the observed density wins.

    Where degrees vary widely, that can be above the mean degree. The completions are rough: a few
    degrees are off. With 1,000 edges, and ten for each free entry of Q, one fit on all the observed
    pairs serves every fold and the prediction too.

    Args:
        graph: The network. Only the labels of the observed pairs are read.
        observed: As for `augment`, and so are `train` and the arguments after it.
        candidates: The values to try. The default is a range around what the observed pairs
            suggest, searched coarsely and then to the nearest whole number.
        n_folds: The number of parts, 3 by default. They are held back in turn until 1,000 edges
            have been.
    """
    known = observe(graph, observed)
    training = Training(train, metric, l2, diagonal, rescale, exact, rtol, time_limit, seed)
    return validate_b(known, with_l2(training, graph, known), candidates, n_folds)


def validate_b(
    known: Observation,
    training: Training,
    candidates: Any = None,
    n_folds: int = N_FOLDS,
    learn: Callable[[], LearnedMetric] | None = None,
) -> Selection:
    """`choose_b` on labels that are already cut down to the observed ones.

    `learn` gives the metric of all those labels, if the caller needs that anyway.
    """
    graph, n_folds = known.graph, as_count(n_folds, "n_folds", low=2)
    if graph.n_edges < n_folds:
        raise InputError(f"{graph.n_edges} observed edges are too few to choose b: give b")
    guess = (
        float(np.quantile(graph.degrees[graph.degrees > 0], FULL_DEGREE_QUANTILE))
        if known.pairs is None
        else graph.n_edges / len(known.pairs) * (graph.n_nodes - 1)
    )
    if candidates is None:
        span = np.geomspace(guess / 2, 2 * guess + 1, COARSE_CANDIDATES)
        waiting = set(np.clip(np.rint(span), 1, graph.n_nodes - 1).astype(int).tolist())
    elif not (waiting := set(whole_numbers(candidates, "candidates", low=1).ravel().tolist())):
        raise InputError("candidates holds no value of b")
    if max(waiting) >= graph.n_nodes:
        raise InputError(f"b cannot be {max(waiting)}: there are only {graph.n_nodes} nodes")

    scores: dict[int, float] = {}
    try:
        with progress_line("Choosing b") as report:
            report("learning the metric")
            quick, shared = training.for_validation, None
            if graph.n_edges >= max(ENOUGH_EDGES, EDGES_PER_ENTRY * training.n_entries(graph)):
                shared = learn() if learn else quick.learn(graph, known)
            folds = list(_folds(known, quick, n_folds, shared))
            n_hidden = sum(len(fold.hidden_edges) for fold in folds)
            while waiting:
                for b in sorted(waiting):
                    report(f"trying {b}")
                    scores[b] = _f1(folds, b)
                best, tried = _best_b(scores, guess, n_hidden).b, sorted(scores)
                beside = tried[max(tried.index(best) - 1, 0) : tried.index(best) + 2]
                waiting = {(best + b) // 2 for b in beside if candidates is None} - {*tried}
    except KeyboardInterrupt:
        raise Interrupted(_best_b(scores, guess, n_hidden) if scores else None) from None
    return _best_b(scores, guess, n_hidden)


def _best_b(scores: dict[int, float], guess: float, n_hidden: int) -> Selection:
    top, tried = max(scores.values()), sorted(scores)
    error = np.sqrt(top * (1 - top) / n_hidden)
    best = min((b for b in tried if scores[b] >= top - error), key=lambda b: abs(b - guess))
    return Selection(best, frozen(np.array(tried)), frozen(np.array([scores[b] for b in tried])))


def _folds(
    known: Observation, training: Training, n_folds: int, shared: LearnedMetric | None
) -> Iterator[_Fold]:
    """Edges and non-edges are each split evenly. With no list of observed pairs, only edges are."""
    graph, listed = known.graph, known.pairs is not None
    pairs = graph.edges if known.pairs is None else known.pairs
    linked = graph.linked(pairs)
    parts = stratified_folds(linked, n_folds, as_generator(training.seed))
    for part in range(n_folds):
        if (linked & (parts < part)).sum() >= ENOUGH_EDGES:
            return
        held = parts == part
        seen = Observation(
            graph.with_edges(pairs[linked & ~held]), pairs[~held] if listed else None
        )
        factor = (shared or training.learn(graph, seen)).factor
        costs = as_costs(PointCosts(graph.features, factor=factor), **seen.rules, allowed=None)
        ranks = pair_ranks(pairs[held])
        yield _Fold(costs, seen.graph.degrees, ranks[linked[held]], ranks if listed else None)


def _f1(folds: list[_Fold], b: int) -> float:
    hits = total = 0
    for fold in folds:
        degrees = np.maximum(fold.degrees, b)
        added = pair_ranks(rough_matching(fold.costs, Degrees(degrees, degrees)))
        scored = added if fold.hidden is None else added[contains(fold.hidden, added)]
        hits += int(contains(fold.hidden_edges, scored).sum())
        total += len(scored) + len(fold.hidden_edges)
    return 2 * hits / total
