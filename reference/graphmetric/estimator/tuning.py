"""Choosing the settings, the weights of the score and its threshold, on held-out nodes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from graphmetric.arrays import Ints
from graphmetric.data.folds import stratified_folds
from graphmetric.data.graph import Graph
from graphmetric.estimator.blend import Blend, Profiles
from graphmetric.estimator.columns import possible_codes
from graphmetric.estimator.embedding import Embedding, MetricTrainer, NothingToLearnError
from graphmetric.estimator.encoding import EncodedNodes
from graphmetric.estimator.memory import fingerprints
from graphmetric.estimator.nodes import Nodes
from graphmetric.estimator.program import Settings
from graphmetric.estimator.splits import Holdout

PENALTIES = (1e-1, 1e-2, 1e-3, 1e-4, 1e-6, 1e-8)
MARGINS = (0.1, 0.25, 0.5, 1.0)
START = Settings(margin=0.5, l2=1e-3, whiten=False, codes=False)
WORTH_A_STEP = 0.997
"""A step must lower the loss below this share of what it was."""

WORTH_CODES = 0.98
"""Indicators of codes must do more, since they take M out of the user's own columns."""

N_FOLDS = 5
ENOUGH_NODES, ENOUGH_EDGES = 500, 2000
"""No further fold is used once this many have been held out."""

MIN_EDGES = 15
"""With fewer edges or non-edges in the graph, validation would be noise."""

FOLD_PAIRS = 9000
FOLD_RTOL = 0.03
TRIAL_PAIRS, TEST_PAIRS = 6000, 200_000
"""Of each class in a fold. The threshold depends on the rare non-edges that score high."""


@dataclass(frozen=True)
class Options:
    """The learner's parameters, checked. A margin or penalty of None is to be chosen.

    Attributes:
        parts: Which of "hubs", "memory" and "euclidean" the score may use.
    """

    n_components: int
    margin: float | None
    l2: float | None
    diagonal: bool
    parts: frozenset[str]
    max_pairs: int
    rtol: float

    @property
    def private(self) -> bool:
        """Whether the model may hold nothing about any single node."""
        return "memory" not in self.parts

    @property
    def start(self) -> Settings:
        margin = START.margin if self.margin is None else self.margin
        return replace(START, margin=margin, l2=START.l2 if self.l2 is None else self.l2)


@dataclass(frozen=True, eq=False)
class TriedSettings:
    """The best blend under some settings, and how it does on the pairs that it was fitted to.

    Attributes:
        loss: The logistic loss, with half of the weight on each class.
    """

    settings: Settings
    blend: Blend
    loss: float
    auc: float


@dataclass(frozen=True, eq=False)
class Choice:
    """What validation chose, and every trial on the way, with the chosen one last."""

    settings: Settings
    blend: Blend
    threshold: float
    trials: list[TriedSettings]


class Fold:
    """A model's training on some nodes, and the pairs that touch the others."""

    def __init__(
        self, nodes: Nodes, holdout: Holdout, options: Options, rng: np.random.Generator
    ) -> None:
        self.nodes, self.holdout, self.options = nodes, holdout, options
        self.tested, self.pairs = nodes.among(holdout.test.pairs)
        self.few, self.seed = holdout.test.first(TRIAL_PAIRS), draw_seed(rng)
        self.prepared, self.embedding = cache(self._prepare), cache(self._embed)
        self.prepared(False)

    def _prepare(self, codes: bool) -> tuple[MetricTrainer, EncodedNodes, Ints]:
        training = MetricTrainer(
            self.nodes.take(self.holdout.training_nodes),
            self.holdout.training,
            self.options.n_components,
            min(FOLD_PAIRS, self.options.max_pairs),
            self.seed,
            codes,
            self.options.private,
        )
        rows = training.encoding.encode(self.tested)
        return training, rows, fingerprints(rows, self.tested.ids)

    def _embed(self, settings: Settings) -> Embedding:
        return self.prepared(settings.codes)[0].learn(
            settings,
            diagonal=self.options.diagonal,
            remember="memory" in self.options.parts,
            rtol=FOLD_RTOL,
        )[0]

    def profiles(self, settings: Settings) -> Profiles:
        return self.embedding(settings).profiles(*self.prepared(settings.codes)[1:])


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))


def tune(nodes: Nodes, graph: Graph, options: Options, rng: np.random.Generator) -> Choice | None:
    """Choose by cross-validation over the nodes, unless the graph is too small for that."""
    if min(graph.n_edges, graph.n_pairs - graph.n_edges) < MIN_EDGES:
        return None
    if not (folds := list(_folds(nodes, graph, options, rng))):
        return None
    trials: dict[Settings, TriedSettings] = {}

    def loss(settings: Settings) -> float:
        if settings not in trials:
            trials[settings] = _trial(folds, settings, options)
        return trials[settings].loss

    best = options.start
    loss(best)
    if folds[0].prepared(False)[1].dense.shape[1] > 1 and not options.diagonal:
        best = _walk(loss, best, "whiten", (False, True))
    if options.l2 is None:
        best = _walk(loss, best, "l2", PENALTIES)
    coded = replace(best, codes=True)
    if possible_codes(nodes) and loss(coded) < WORTH_CODES * loss(best):
        best = coded
    if options.margin is None:
        best = _walk(loss, best, "margin", MARGINS)
    blend = trials[best].blend
    blend, threshold = blend.calibrated(
        np.concatenate([blend.scores(fold.profiles(best), fold.pairs) for fold in folds]),
        np.concatenate([fold.holdout.test.linked for fold in folds]),
        np.concatenate([fold.holdout.test.weights for fold in folds]),
    )
    return Choice(best, blend, threshold, sorted(trials.values(), key=lambda t: t.settings == best))


def _trial(folds: list[Fold], settings: Settings, options: Options) -> TriedSettings:
    terms = np.vstack([fold.profiles(settings).terms(fold.pairs[fold.few]) for fold in folds])
    linked = np.concatenate([fold.holdout.test.linked[fold.few] for fold in folds])
    blend = Blend.learn(terms, linked, options.parts)
    scores = terms @ blend.weights + blend.offset
    losses = np.logaddexp(0, -scores[linked]).mean(), np.logaddexp(0, scores[~linked]).mean()
    return TriedSettings(
        settings, blend, float(np.mean(losses)), float(roc_auc_score(linked, scores))
    )


def _folds(
    nodes: Nodes, graph: Graph, options: Options, rng: np.random.Generator
) -> Iterator[Fold]:
    dealt, held_nodes, held_edges = stratified_folds(graph.degrees, N_FOLDS, rng), 0, 0
    for number in range(N_FOLDS):
        if (holdout := Holdout.of(graph, dealt == number, TEST_PAIRS, rng)) is None:
            continue
        try:
            yield Fold(nodes, holdout, options, rng)
        except NothingToLearnError:
            continue
        held_nodes += graph.n_nodes - holdout.training.n_nodes
        held_edges += graph.n_edges - holdout.training.n_edges
        if held_nodes >= ENOUGH_NODES and held_edges >= ENOUGH_EDGES:
            return


def _walk(
    loss: Callable[[Settings], float], start: Settings, name: str, values: Sequence[Any]
) -> Settings:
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
