"""Choosing b by validation on the observed pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints, as_count, as_generator, frozen
from graphmetric.data.graph import Graph
from graphmetric.data.pairs import contains, pair_ranks
from graphmetric.errors import InputError
from graphmetric.inference.degrees import whole_numbers
from graphmetric.learning.distances import distance_matrix
from graphmetric.learning.observation import Observation, observe, with_edges
from graphmetric.learning.penalty import N_FOLDS, for_validation, with_l2
from graphmetric.learning.prior import Prior
from graphmetric.learning.training import Training

COARSE_CANDIDATES = 8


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
    """What a fit may see, the costs that it learned, and the ranks of the pairs held back."""

    seen: Observation
    costs: Floats
    hidden_edges: Ints
    hidden: Ints | None


def choose_b(
    graph: Graph,
    observed: Any = None,
    *,
    candidates: Any = None,
    n_folds: int = N_FOLDS,
    **options: Any,
) -> Selection:
    """The degree b whose completions best recover observed pairs that are held back in turn.

    The score is F1, since under a weak metric the Hamming loss favours predicting nothing. Of
    the values within one standard error of the best, that nearest the observed density wins.

    Args:
        graph: The network. Only the labels of the observed pairs are read.
        observed: As for `augment`.
        candidates: The values to try. The default is a range around what the observed pairs
            suggest, searched coarsely and then to the nearest whole number.
        n_folds: The number of parts. Each takes one fit, which serves every b.
        **options: Those of `Training`.
    """
    return validate_b(observe(graph, observed), Training.of(options), candidates, n_folds)


def validate_b(known: Observation, training: Training, candidates: Any, n_folds: int) -> Selection:
    """`choose_b` on labels that are already cut down to the observed ones."""
    graph, n_folds = known.graph, as_count(n_folds, "n_folds", low=2)
    if graph.n_edges < n_folds:
        raise InputError(f"{graph.n_edges} observed edges are too few to choose b: give b")
    # If unlisted pairs are all unknown, the best-known nodes say most about b.
    guess = (
        float(np.quantile(graph.degrees[graph.degrees > 0], 0.9))
        if known.pairs is None
        else graph.n_edges / len(known.pairs) * (graph.n_nodes - 1)
    )
    if candidates is None:
        span = np.geomspace(guess / 2, 2 * guess + 1, COARSE_CANDIDATES)
        waiting = set(np.clip(np.rint(span), 1, graph.n_nodes - 1).astype(int).tolist())
    elif not (waiting := set(whole_numbers(candidates, "candidates", low=1).ravel().tolist())):
        raise InputError("candidates holds no value of b")

    loose = for_validation(with_l2(training, graph, known))
    folds = list(_folds(known, loose, n_folds, as_generator(training.seed)))
    scores: dict[int, float] = {}
    while waiting:
        scores |= {b: _f1(folds, b, training) for b in waiting}
        top, tried = max(scores.values()), sorted(scores)
        error = np.sqrt(top * (1 - top) / graph.n_edges)
        best = min((b for b in tried if scores[b] >= top - error), key=lambda b: abs(b - guess))
        beside = tried[max(tried.index(best) - 1, 0) : tried.index(best) + 2]
        waiting = set() if candidates is not None else {(best + b) // 2 for b in beside} - {*tried}
    return Selection(best, frozen(np.array(tried)), frozen(np.array([scores[b] for b in tried])))


def _folds(
    known: Observation, training: Training, n_folds: int, rng: np.random.Generator
) -> Iterator[_Fold]:
    """Edges and non-edges are each dealt evenly. With no list of observed pairs, only edges are."""
    graph = known.graph
    pairs = graph.edges if known.pairs is None else known.pairs
    linked, order = graph.linked(pairs), rng.permutation(len(pairs))
    parts = np.empty(len(pairs), dtype=np.int64)
    parts[order[np.argsort(linked[order], kind="stable")]] = np.arange(len(pairs)) % n_folds
    for part in range(n_folds):
        held, listed = parts == part, known.pairs is not None
        seen = Observation(
            with_edges(graph, pairs[linked & ~held]), pairs[~held] if listed else None
        )
        costs = distance_matrix(graph.features, training.learn(graph, seen).factor)
        ranks = pair_ranks(pairs[held])
        yield _Fold(seen, costs, ranks[linked[held]], ranks if listed else None)


def _f1(folds: list[_Fold], b: int, training: Training) -> float:
    hits = total = 0
    for fold in folds:
        rules = {"forced_in": fold.seen.graph.edges, "forced_out": fold.seen.non_edges}
        edges = Prior("b-matching", b).cheapest(fold.costs, **rules, **training.limit)[0].edges
        added = pair_ranks(edges[~fold.seen.graph.linked(edges)])
        scored = added if fold.hidden is None else added[contains(fold.hidden, added)]
        hits += int(contains(fold.hidden_edges, scored).sum())
        total += len(scored) + len(fold.hidden_edges)
    return 2 * hits / total
