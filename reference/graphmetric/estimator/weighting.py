"""The weights of the score for each kind of pair, and its threshold, from validation's pairs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import precision_recall_curve

from graphmetric.arrays import Bools, Floats
from graphmetric.estimator.logistic import fit_logistic
from graphmetric.estimator.program import LearnerOptions
from graphmetric.estimator.score import ScoreWeights
from graphmetric.estimator.splits import N_EDGE_FOLDS
from graphmetric.estimator.terms import (
    BOTH_KNOWN,
    BOTH_NEW,
    KINDS,
    NON_NEGATIVE,
    ONE_NEW,
    TERMS,
    allowed_terms,
)
from graphmetric.estimator.validation import ScoredFold

MAX_NON_EDGE_WEIGHT = {BOTH_NEW: 1, ONE_NEW: 20, BOTH_KNOWN: 10**12}
"""At most how much the non-edges weigh in the regression, against the edges.

Balanced classes give the best AUC, and the true odds the best top of the ranking. The less is known
of a pair, the less there is to gain at the top.
"""

REGRESSION_PAIRS = 6000
"""Of each class in a fold of nodes, if the classes are balanced. Ten weights need no more."""

CALIBRATION_EDGES = 50
"""With fewer edges of a kind, a fitted slope would add more error than it removes."""


@dataclass(frozen=True, eq=False)
class Regression:
    """A logistic regression on some terms, and its scores of the pairs that it was fitted to.

    Attributes:
        weights: One for each of `TERMS`.
        offset: The constant that gives log-odds at the graph's own density.
        scores: The log-odds with the classes as they were weighed.
    """

    weights: Floats
    offset: float
    scores: Floats
    linked: Bools

    @classmethod
    def fit(cls, folds: Sequence[ScoredFold], kind: int, switches: Collection[str]) -> "Regression":
        """Regress the labels of all the folds' pairs on the terms of one kind of pair."""
        names, ratio = allowed_terms(kind, switches), MAX_NON_EDGE_WEIGHT[kind]
        tests = [fold.test.first(REGRESSION_PAIRS, ratio * REGRESSION_PAIRS) for fold in folds]
        terms = np.vstack(
            [
                fold.profiles.terms(names, test.pairs)
                for fold, test in zip(folds, tests, strict=True)
            ]
        )
        linked = np.concatenate([test.linked for test in tests])
        counts = np.concatenate([test.weights for test in tests])
        counts /= counts[linked].mean()
        discount = min(1, ratio * linked.sum() / counts[~linked].sum())
        counts[~linked] *= discount
        fitted, offset = fit_logistic(terms, linked, counts, np.isin(names, NON_NEGATIVE))
        weights = np.zeros(len(TERMS))
        weights[[TERMS.index(name) for name in names]] = fitted
        return cls(weights, offset + np.log(discount), terms @ fitted + offset, linked)


def fit_score(
    new_nodes: Sequence[ScoredFold], hidden_edges: Sequence[ScoredFold], options: LearnerOptions
) -> tuple[ScoreWeights, float]:
    """The score as log-odds, and the threshold on it with the best F1 in both validations."""
    score = ScoreWeights(np.zeros((len(KINDS), len(TERMS))), np.zeros(len(KINDS)))
    for kind in KINDS:
        if kind == BOTH_KNOWN and hidden_edges:
            # Even a private model can be given the edges when it predicts.
            fit = Regression.fit(hidden_edges, kind, options.switches | {"memory"})
            # It knows only the hidden edges, and all edges are so many times as common.
            fit.weights[TERMS.index("known edge")] = np.log(N_EDGE_FOLDS)
        elif kind == ONE_NEW and not options.private:
            fit = Regression.fit(new_nodes, kind, options.switches)
        else:
            fit = Regression.fit(new_nodes, BOTH_NEW, options.switches)
        score.weights[kind], score.offsets[kind] = fit.weights, fit.offset

    odds, linked, counts = _pooled(new_nodes, score)
    kinds = np.concatenate([fold.profiles.kinds(fold.test.pairs) for fold in new_nodes])
    for kind in BOTH_NEW, ONE_NEW:  # Platt's scaling, as their classes were not weighed truly
        chosen = kinds == kind
        if linked[chosen].sum() >= CALIBRATION_EDGES and not linked[chosen].all():
            weights = counts[chosen] / counts[chosen & linked].mean()
            (slope,), shift = fit_logistic(
                odds[chosen, None], linked[chosen], weights, np.array([True])
            )
            score.weights[kind] *= slope
            score.offsets[kind] = slope * score.offsets[kind] + shift
            odds[chosen] = slope * odds[chosen] + shift
    validations = [(odds, linked, counts)]
    if hidden_edges and not options.private:
        validations.append(_pooled(hidden_edges, score))
    return score, _best_threshold(*map(np.concatenate, zip(*validations, strict=True)))


def _pooled(folds: Sequence[ScoredFold], score: ScoreWeights) -> tuple[Floats, Bools, Floats]:
    """The log-odds, labels and weights of all the folds' pairs. The edges weigh 1 together."""
    odds = np.concatenate([score.log_odds(fold.profiles, fold.test.pairs) for fold in folds])
    linked = np.concatenate([fold.test.linked for fold in folds])
    counts = np.concatenate([fold.test.weights for fold in folds])
    return odds, linked, counts / counts[linked].sum()


def _best_threshold(odds: Floats, linked: Bools, counts: Floats) -> float:
    precision, recall, cuts = precision_recall_curve(linked, odds, sample_weight=counts)
    best = np.argmax(precision * recall / np.maximum(precision + recall, np.finfo(float).tiny))
    # Midway to the next score down, so that rounding cannot move a tie across.
    return float(cuts[best] + (cuts[best - 1] if best else cuts[0] - 1)) / 2
