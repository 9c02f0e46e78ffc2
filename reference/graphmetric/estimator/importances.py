"""How much each input column does for the learned metric."""

import numpy as np

from graphmetric.arrays import Floats
from graphmetric.estimator.embedding import Embedding, MetricTrainer
from graphmetric.numerics.distances import differences


def column_importances(embedding: Embedding, trainer: MetricTrainer) -> Floats:
    """Split the mean of D over non-edges, less its mean over edges, among the input columns.

    With z = A x, D = Σ_c δx_c ⟨A_c, δz⟩, and the c-th term is column c's part.
    """
    rows, pairs, encoding = trainer.rows, trainer.pairs, embedding.encoding
    linked = trainer.graph.linked(pairs)
    signs = np.where(linked, -1 / max(linked.sum(), 1), 1 / max((~linked).sum(), 1))
    positions = embedding.positions(rows)
    steps = signs[:, None] * differences(positions, pairs)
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
