"""A fitted link predictor as plain, frozen data, and the steps that fit one."""

from dataclasses import dataclass

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.budget import progress_line
from graphmetric.data.graph import Graph
from graphmetric.errors import InputError
from graphmetric.estimator.embedding import Embedding, MetricTrainer
from graphmetric.estimator.importances import column_importances
from graphmetric.estimator.memory import fingerprints
from graphmetric.estimator.nodes import Nodes, used_rows
from graphmetric.estimator.program import LearnerOptions, Settings
from graphmetric.estimator.score import ScoreWeights
from graphmetric.estimator.terms import KINDS, TERMS, NodeProfiles
from graphmetric.estimator.tuning import TriedSettings, tune
from graphmetric.estimator.validation import draw_seed, edge_folds, node_folds
from graphmetric.estimator.weighting import fit_score
from graphmetric.solvers.solution import Solution


@dataclass(frozen=True, eq=False)
class LinkModel:
    """All that prediction needs, and all that is saved.

    Attributes:
        score: Gives the log-odds of a link.
        threshold: The log-odds above which a link is predicted.
        lower: At most the optimum of the program that gave the metric.
        upper: At least that program's objective at the metric.
        importances: Each input column's share in what the metric does.
        notes: What was done to the table, in plain words.
    """

    embedding: Embedding
    score: ScoreWeights
    threshold: float
    settings: Settings
    lower: float
    upper: float
    importances: Floats
    notes: list[str]

    def profiles(
        self, nodes: Nodes, edges: Ints | None = None, wanted: Ints | None = None
    ) -> NodeProfiles:
        """What the score needs of a table's nodes. The rest is as for `Embedding.profiles`."""
        rows = self.embedding.encoding.encode(nodes)
        usable = edges is not None and len(edges) and self.score.counts_paths
        keys = fingerprints(rows, nodes.ids)
        return self.embedding.profiles(rows, keys, edges if usable else None, wanted)

    def log_odds(self, nodes: Nodes, pairs: Ints, edges: Ints | None = None) -> Floats:
        """The log-odds of a link for pairs of rows, given any further known edges."""
        rows, places = used_rows(pairs, len(nodes))
        return self.score.log_odds(self.profiles(nodes, edges, rows), places)

    def scores(self, nodes: Nodes, pairs: Ints, edges: Ints | None = None) -> Floats:
        """The same less the threshold, so that a score above 0 predicts a link."""
        return self.log_odds(nodes, pairs, edges) - self.threshold


def fit_model(
    nodes: Nodes, graph: Graph, options: LearnerOptions, rng: np.random.Generator
) -> tuple[LinkModel, Solution, list[TriedSettings]]:
    """Tune on held-out nodes, solve the chosen program on all, and weigh the score's terms."""
    if graph.n_edges == 0:
        raise InputError("the graph has no edges, so there is nothing to learn from")
    if graph.n_edges == graph.n_pairs:
        raise InputError("every pair of nodes is linked, so there is nothing to learn from")
    with progress_line("Fitting") as report:
        folds = list(node_folds(nodes, graph, options, rng))
        trials = tune(nodes, folds, options) if folds else []
        settings = trials[-1].settings if trials else options.start
        report("the metric of all the nodes")
        trainer = MetricTrainer(nodes, graph, settings, options, draw_seed(rng))
        embedding, solution = trainer.learn(settings, remember=bool(folds) and not options.private)
        notes = _notes(nodes, trainer)
        if folds:
            report("validating on hidden edges")
            hidden = list(edge_folds(nodes, graph, settings, options, rng))
            report("weighing the terms of the score")
            score, threshold = fit_score([fold.scored(settings) for fold in folds], hidden, options)
        else:
            score, threshold = _untuned(graph)
            notes.append("too few edges or non-edges to hold out nodes, so nothing was tuned")
    model = LinkModel(
        embedding=embedding,
        score=score,
        threshold=threshold,
        settings=settings,
        lower=float(solution.lower),
        upper=float(solution.upper),
        importances=column_importances(embedding, trainer),
        notes=notes,
    )
    return model, solution, trials


def _untuned(graph: Graph) -> tuple[ScoreWeights, float]:
    """Link where D < 1. The classes were balanced, so there the odds are those of any pair."""
    odds = float(np.log(graph.n_edges / (graph.n_pairs - graph.n_edges)))
    weights = np.zeros((len(KINDS), len(TERMS)))
    weights[:, TERMS.index("learned distance")] = 1
    return ScoreWeights(weights, np.full(len(KINDS), 1 + odds)), odds


def _notes(nodes: Nodes, trainer: MetricTrainer) -> list[str]:
    notes = trainer.encoding.notes(trainer.options.private)
    if not trainer.options.private:
        notes += trainer.encoding.columns.notes_on(nodes)
    bases = trainer.projection.dense_basis, trainer.projection.sparse_basis
    wide, narrow = map(sum, zip(*(basis.shape for basis in bases), strict=True))
    return notes + [f"reduced {wide:,} columns to {narrow} coordinates"] * (narrow < wide)
