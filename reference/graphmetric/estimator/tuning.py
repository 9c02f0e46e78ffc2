"""Choosing the program's settings and the columns' encoding, on held-out nodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from graphmetric.budget import progress_line
from graphmetric.estimator.columns import possible_codes
from graphmetric.estimator.nodes import Nodes
from graphmetric.estimator.program import LearnerOptions, Settings
from graphmetric.estimator.terms import BOTH_NEW
from graphmetric.estimator.validation import NodeFold
from graphmetric.estimator.weighting import Regression

PENALTIES = (1e-1, 1e-2, 1e-3, 1e-4, 1e-6, 1e-8)
MARGINS = (0.1, 0.25, 0.5, 1.0)
"""Noisy graphs want the large values, and nearly separable ones the small."""

WORTH_A_STEP = 0.997
"""A step must lower the loss below this share of what it was. Less is the solver's tolerance."""

WORTH_RECODING = 0.98
"""Indicators and logarithms must do more, since they take M out of the user's own columns."""

MAX_SINGLE_LOGARITHMS = 6
"""More skewed columns than this are only tried all together, as each try repeats every fold."""

Loss = Callable[[Settings], float]


@dataclass(frozen=True, eq=False)
class TriedSettings:
    """How the best score under some settings does on the pairs that it was fitted to.

    Attributes:
        loss: The logistic loss, with half of the weight on each class.
    """

    settings: Settings
    loss: float
    auc: float


def tune(nodes: Nodes, folds: list[NodeFold], options: LearnerOptions) -> list[TriedSettings]:
    """Improve one setting at a time. Returns all that were tried, with the chosen ones last."""
    trials: dict[Settings, TriedSettings] = {}

    def loss(settings: Settings) -> float:
        if settings not in trials:
            with progress_line("Fitting") as report:
                report(f"trial {len(trials) + 1} on held-out nodes")
                trials[settings] = _tried(folds, settings, options)
        return trials[settings].loss

    def best_penalty(settings: Settings) -> Settings:
        if first.rows.dense.shape[1] > 1 and not options.diagonal:
            settings = _descend(loss, settings, "whiten", (False, True))
        return _descend(loss, settings, "l2", PENALTIES) if options.l2 is None else settings

    first = folds[0].trainer
    loss(options.start)
    best = best_penalty(options.start)
    coded = replace(best, codes=True)
    if possible_codes(nodes) and loss(coded) < WORTH_RECODING * loss(best):
        best = coded
    best = _choose_logarithms(loss, best, first.encoding.skewed_columns(first.rows))
    if best.logged:
        best = best_penalty(best)
    if options.margin is None:
        best = _descend(loss, best, "margin", MARGINS)
    return sorted(trials.values(), key=lambda trial: trial.settings == best)


def _tried(folds: list[NodeFold], settings: Settings, options: LearnerOptions) -> TriedSettings:
    fit = Regression.fit([fold.scored(settings) for fold in folds], BOTH_NEW, options.switches)
    scores, linked = fit.scores, fit.linked
    losses = np.logaddexp(0, -scores[linked]).mean(), np.logaddexp(0, scores[~linked]).mean()
    return TriedSettings(settings, float(np.mean(losses)), float(roc_auc_score(linked, scores)))


def _choose_logarithms(loss: Loss, start: Settings, skewed: list[str]) -> Settings:
    """Try all the skewed columns together, and then change the choice for each in turn."""
    best = min(start, replace(start, logged=tuple(skewed)), key=loss)
    for name in skewed if len(skewed) <= MAX_SINGLE_LOGARITHMS else []:
        logged = tuple(other for other in skewed if (other in best.logged) != (other == name))
        best = min(best, replace(start, logged=logged), key=loss)
    return best if loss(best) < WORTH_RECODING * loss(start) else start


def _descend(loss: Loss, start: Settings, name: str, values: Sequence[Any]) -> Settings:
    """Step along the values of one setting, one way or else the other, while the loss falls."""
    here, best = values.index(getattr(start, name)), start
    for path in values[here + 1 :], values[:here][::-1]:
        for value in path:
            step = replace(start, **{name: value})
            if loss(step) >= WORTH_A_STEP * loss(best):
                break
            best = step
        if best != start:
            break
    return best
