"""Choosing the settings, the weights of the score and its threshold, on held-out nodes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve, roc_auc_score

from graphmetric.arrays import Bools, Floats
from graphmetric.data.graph import Graph
from graphmetric.estimator.blend import Blend
from graphmetric.estimator.embedding import NothingToLearnError, Training
from graphmetric.estimator.memory import fingerprints
from graphmetric.estimator.nodes import Nodes
from graphmetric.estimator.program import Settings
from graphmetric.estimator.splits import Holdout, deal

PENALTIES = (1e-1, 1e-2, 1e-3, 1e-4, 1e-6, 1e-8)
MARGINS = (0.1, 0.25, 0.5, 1.0)
START = Settings(margin=0.5, l2=1e-3, whiten=False)
WORTH_A_STEP = 0.003
"""The share by which a step must lower the loss."""

N_FOLDS = 5
ENOUGH_NODES, ENOUGH_EDGES = 500, 2000
"""No further fold is used once this many have been held out."""

MIN_EDGES = 15
"""With fewer edges or non-edges in the graph, validation would be noise."""

FOLD_PAIRS = 9000
TEST_PAIRS = 6000
FOLD_RTOL = 0.03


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
    def start(self) -> Settings:
        margin = START.margin if self.margin is None else self.margin
        return replace(START, margin=margin, l2=START.l2 if self.l2 is None else self.l2)


@dataclass(frozen=True, eq=False)
class Trial:
    """The score's terms on labelled pairs under some settings, and the best blend of them."""

    settings: Settings
    terms: Floats
    linked: Bools
    weights: Floats
    blend: Blend

    @property
    def loss(self) -> float:
        return self.blend.loss(self.terms, self.linked)

    @property
    def auc(self) -> float:
        return float(roc_auc_score(self.linked, self.blend.scores(self.terms)))

    def calibrated(self) -> tuple[Blend, float]:
        """The blend as log-odds at the graph's own density, and the cut with the best F1."""
        scores = self.blend.scores(self.terms)
        weights = self.weights * self.linked.sum() / self.weights[self.linked].sum()
        line = LogisticRegression(solver="newton-cholesky").fit(
            scores[:, None], self.linked, weights
        )
        slope = max(float(line.coef_[0, 0]), 1e-6)
        blend = Blend(slope * self.blend.weights, slope * self.blend.offset + line.intercept_[0])
        scores = blend.scores(self.terms)
        precision, recall, cuts = precision_recall_curve(self.linked, scores, sample_weight=weights)
        best = np.argmax(precision * recall / np.maximum(precision + recall, 1e-300))
        # Midway to the next score down, so that rounding cannot move a tie across.
        return blend, float(cuts[best] + (cuts[best - 1] if best else cuts[0] - 1)) / 2


class Fold:
    """A model's training on some nodes, and the pairs that touch the others."""

    def __init__(
        self, nodes: Nodes, holdout: Holdout, options: Options, rng: np.random.Generator
    ) -> None:
        self.options, self.test = options, holdout.test
        self.training = Training(
            nodes.take(holdout.training_nodes),
            holdout.training,
            options.n_components,
            min(FOLD_PAIRS, options.max_pairs),
            rng,
        )
        tested, self.pairs = nodes.among(holdout.test.pairs)
        self.rows = self.training.encoding.encode(tested)
        self.keys = fingerprints(self.rows, tested.ids)

    def terms(self, settings: Settings) -> Floats:
        embedding, _ = self.training.learn(
            settings,
            diagonal=self.options.diagonal,
            remember="memory" in self.options.parts,
            rtol=FOLD_RTOL,
        )
        return embedding.profiles(self.rows, self.keys).terms(self.pairs)


def tune(nodes: Nodes, graph: Graph, options: Options, rng: np.random.Generator) -> list[Trial]:
    """Every trial, with the chosen one last; none if the graph is too small to hold out nodes."""
    if min(graph.n_edges, graph.n_pairs - graph.n_edges) < MIN_EDGES:
        return []
    if not (folds := list(_folds(nodes, graph, options, rng))):
        return []
    linked = np.concatenate([fold.test.linked for fold in folds])
    weights = np.concatenate([fold.test.weights for fold in folds])
    trials: dict[Settings, Trial] = {}

    def loss(settings: Settings) -> float:
        if settings not in trials:
            terms = np.vstack([fold.terms(settings) for fold in folds])
            blend = Blend.learn(terms, linked, options.parts)
            trials[settings] = Trial(settings, terms, linked, weights, blend)
        return trials[settings].loss

    best = options.start
    loss(best)
    if folds[0].training.rows.dense.shape[1] > 1 and not options.diagonal:
        best = _walk(loss, best, "whiten", (False, True))
    if options.l2 is None:
        best = _walk(loss, best, "l2", PENALTIES)
    if options.margin is None:
        best = _walk(loss, best, "margin", MARGINS)
    return sorted(trials.values(), key=lambda trial: trial.settings == best)


def _folds(
    nodes: Nodes, graph: Graph, options: Options, rng: np.random.Generator
) -> Iterator[Fold]:
    dealt, held_nodes, held_edges = deal(graph, N_FOLDS, rng), 0, 0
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
    loss: Callable[[Settings], float], start: Settings, name: str, values: Sequence[float]
) -> Settings:
    """Step along the values of one setting, one way or else the other, while the loss falls."""
    here, best = values.index(getattr(start, name)), start
    for path in values[here + 1 :], values[:here][::-1]:
        for value in path:
            step = replace(start, **{name: value})
            if loss(step) >= (1 - WORTH_A_STEP) * loss(best):
                break
            best = step
        if best != start:
            break
    return best
