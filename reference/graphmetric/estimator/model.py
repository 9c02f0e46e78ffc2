"""A fitted link predictor as plain, frozen data, and the steps that fit one."""

from dataclasses import dataclass

import numpy as np

from graphmetric.arrays import Floats
from graphmetric.data.graph import Graph
from graphmetric.errors import InputError
from graphmetric.estimator.blend import TERMS, Blend, Profiles
from graphmetric.estimator.embedding import Embedding, MetricTrainer
from graphmetric.estimator.memory import fingerprints
from graphmetric.estimator.nodes import Nodes
from graphmetric.estimator.program import Settings
from graphmetric.estimator.tuning import Choice, Options, TriedSettings, draw_seed, tune
from graphmetric.solvers.solution import Solution


@dataclass(frozen=True, eq=False)
class LinkModel:
    """All that prediction needs, and all that is saved.

    Attributes:
        blend: Gives the log-odds of a link.
        threshold: The log-odds above which a link is predicted.
        lower: At most the optimum of the program that gave the metric.
        upper: At least that program's objective at the metric.
        importances: Each input column's share in what the metric does.
        notes: What was done to the table, in plain words.
    """

    embedding: Embedding
    blend: Blend
    threshold: float
    settings: Settings
    lower: float
    upper: float
    importances: Floats
    notes: list[str]

    def profiles(self, nodes: Nodes) -> Profiles:
        rows = self.embedding.encoding.encode(nodes)
        return self.embedding.profiles(rows, fingerprints(rows, nodes.ids))


def fit_model(
    nodes: Nodes, graph: Graph, options: Options, rng: np.random.Generator
) -> tuple[LinkModel, Solution, list[TriedSettings]]:
    """Tune on held-out nodes, then solve the chosen program on all of them."""
    if graph.n_edges == 0:
        raise InputError("the graph has no edges, so there is nothing to learn from")
    if graph.n_edges == graph.n_pairs:
        raise InputError("every pair of nodes is linked, so there is nothing to learn from")
    tuned = tune(nodes, graph, options, rng)
    choice = tuned or _untuned(graph, options)
    settings = choice.settings
    training = MetricTrainer(
        nodes,
        graph,
        options.n_components,
        options.max_pairs,
        draw_seed(rng),
        settings.codes,
        options.private,
    )
    remember = tuned is not None and "memory" in options.parts
    embedding, solution = training.learn(
        settings, diagonal=options.diagonal, remember=remember, rtol=options.rtol
    )
    notes = _notes(nodes, training, options.private)
    if not tuned:
        notes.append("too few edges or non-edges to hold out nodes, so nothing was tuned")
    model = LinkModel(
        embedding=embedding,
        blend=choice.blend,
        threshold=choice.threshold,
        settings=settings,
        lower=float(solution.lower),
        upper=float(solution.upper),
        importances=_importances(embedding, training),
        notes=notes,
    )
    return model, solution, choice.trials


def _untuned(graph: Graph, options: Options) -> Choice:
    """Link where D < 1. The classes were balanced, so there the odds are those of any pair."""
    odds = float(np.log(graph.n_edges / (graph.n_pairs - graph.n_edges)))
    return Choice(options.start, Blend(np.eye(len(TERMS))[0], 1 + odds), odds, [])


def _notes(nodes: Nodes, training: MetricTrainer, private: bool) -> list[str]:
    notes = training.encoding.notes(training.rows, private)
    if not private:
        notes += training.encoding.columns.notes_on(nodes)
    bases = training.projection.dense_basis, training.projection.sparse_basis
    wide, narrow = map(sum, zip(*(basis.shape for basis in bases), strict=True))
    return notes + [f"reduced {wide:,} columns to {narrow} coordinates"] * (narrow < wide)


def _importances(embedding: Embedding, training: MetricTrainer) -> Floats:
    """Split the mean of D over non-edges, less its mean over edges, among the input columns.

    With z = A x, D = Σ_c δx_c ⟨A_c, δz⟩, and the c-th term is column c's part.
    """
    rows, pairs, encoding = training.rows, training.pairs, embedding.encoding
    linked = training.graph.linked(pairs)
    signs = np.where(linked, -1 / max(linked.sum(), 1), 1 / max((~linked).sum(), 1))
    positions = embedding.positions(rows)
    steps = signs[:, None] * (positions[pairs[:, 0]] - positions[pairs[:, 1]])
    pulls = np.zeros_like(positions)
    np.add.at(pulls, pairs[:, 0], steps)
    np.subtract.at(pulls, pairs[:, 1], steps)
    projection, pulls = embedding.projection, pulls @ embedding.factor
    dense, topics = np.hsplit(pulls, [projection.dense_basis.shape[1]])
    topics = topics / projection.topics(rows)[1]
    parts = np.concatenate(
        [
            np.sum(projection.dense_basis * (rows.dense.T @ dense), axis=1),
            np.sum(projection.sparse_basis * (rows.sparse.T @ topics), axis=1)
            - rows.sparse.mean(axis=0) * (projection.sparse_basis @ topics.sum(axis=0)),
        ]
    )
    place = {name: number for number, name in enumerate(encoding.columns.names)}
    sources = np.array([place[source] for source, _ in encoding.columns.expanded()])
    used = np.concatenate([encoding.dense_columns, encoding.sparse_columns])
    shares = np.maximum(np.bincount(sources[used], parts, len(place)), 0)
    return shares / (shares.sum() or 1)
