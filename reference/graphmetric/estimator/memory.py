"""The training graph as a model remembers it, and how its nodes are recognised again.

A node is recognised by a hash of its encoded features, so neither its place in a table nor its id
need stay the same. Ids only tell apart nodes whose features are equal. Where they cannot, a node
counts as new, and starts from the mean degree and neighbourhood of the nodes with those features.
"""

from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphmetric.arrays import Floats, Ints
from graphmetric.data.graph import Graph
from graphmetric.data.pairs import NO_PAIRS
from graphmetric.estimator.encoding import EncodedNodes
from graphmetric.estimator.links import adjacency, bare_graph
from graphmetric.text import as_label


def fingerprints(rows: EncodedNodes, ids: pd.Index) -> Ints:
    """For each node, a hash of its features, and one of its features and its id.

    Single precision hides the last digits, which differ between machines and file formats.
    """
    with np.errstate(over="ignore"):
        dense = rows.raw.astype("<f4") + np.float32(0)  # adding 0 turns −0 into 0
    places = rows.sparse.indices.astype("<i8").tobytes()
    values = rows.sparse.data.astype("<f4").tobytes()
    labels = map(str if ids.dtype.kind in "iu" else as_label, ids)  # the same, but faster
    spans, digests = pairwise(rows.sparse.indptr.tolist()), []
    for row, (start, stop), label in zip(dense, spans, labels, strict=True):
        cells = row.tobytes() + places[8 * start : 8 * stop] + values[4 * start : 4 * stop]
        digests.append((state := blake2b(cells, digest_size=8)).digest())
        state.update(b"#" + label.encode(errors="backslashreplace"))
        digests.append(state.digest())
    return np.frombuffer(b"".join(digests), dtype="<i8").reshape(-1, 2)


@dataclass(frozen=True, eq=False)
class SparseRows:
    """A CSR matrix as plain arrays, which a model file can hold."""

    data: Floats
    indices: Ints
    indptr: Ints
    width: int

    @classmethod
    def of(cls, matrix: Any) -> "SparseRows":
        return cls(matrix.data, matrix.indices, matrix.indptr, int(matrix.shape[1]))

    @property
    def matrix(self) -> Any:
        shape = len(self.indptr) - 1, self.width
        return sparse.csr_array((self.data, self.indices, self.indptr), shape)


@dataclass(frozen=True, eq=False)
class Memory:
    """The known nodes, and the edges among them.

    Attributes:
        keys: The nodes' fingerprints.
        values: For each, the mean position of itself and its neighbours, its log-degree, and 1.
        positions: Their own positions. A model of version 1 has no positions, words or edges.
        words: Their sparse block.
        edges: As rows of `keys`.
    """

    keys: Ints
    values: Floats
    positions: Floats
    words: SparseRows
    edges: Ints

    @classmethod
    def of(cls, keys: Ints, positions: Floats, words: Any, graph: Graph) -> "Memory":
        means = (positions + adjacency(graph) @ positions) / (graph.degrees[:, None] + 1)
        values = np.column_stack([means, log_degrees(graph), np.ones(len(keys))])
        return cls(keys, values, positions, SparseRows.of(words), graph.edges)

    @classmethod
    def empty(cls, rank: int, n_words: int) -> "Memory":
        """No nodes, for positions and a sparse block of these widths."""
        no_words = SparseRows.of(sparse.csr_array((0, n_words)))
        return cls(NO_PAIRS, np.empty((0, rank + 2)), np.empty((0, rank)), no_words, NO_PAIRS)

    @cached_property
    def links(self) -> Any:
        """The adjacency matrix."""
        return adjacency(bare_graph(self.edges, len(self.keys)))

    def identify(self, keys: Ints) -> Ints:
        """For each node of a table, its number here, or −1 if it is new."""
        by_features, by_id = map(_sole_matches, self.keys.T, keys.T)
        return np.where(by_id >= 0, by_id, by_features)

    def with_edges(self, keys: Ints, positions: Floats, words: Any, edges: Ints) -> "Memory":
        """This graph, and also some edges among the nodes of a table.

        A new node becomes known through an edge. If nothing is remembered, a node without edges
        cannot be told from a new one, and the edges are taken to describe the whole table.
        """
        places = self.identify(keys)
        described = np.unique(edges) if len(self.keys) else np.arange(len(keys))
        added = described[places[described] < 0]
        places[added] = len(self.keys) + np.arange(len(added))
        return Memory.of(
            np.vstack([self.keys, keys[added]]),
            np.vstack([self.positions, positions[added]]),
            sparse.vstack([self.words.matrix, words[added]], "csr"),
            bare_graph(np.vstack([self.edges, places[edges]]), len(self.keys) + len(added)),
        )

    def recall(self, keys: Ints, unknown: Floats) -> Floats:
        """The values of the nodes with these fingerprints; for the others, those of `unknown`."""
        values = unknown.copy()
        for own, wanted in zip(self.keys.T, keys.T, strict=True):
            groups, distinct = pd.factorize(own)
            places = pd.Index(distinct).get_indexer(wanted)
            shares = 1 / np.bincount(groups)[groups]
            means = sparse.csr_array(
                (shares, (groups, np.arange(len(own)))), (len(distinct), len(own))
            )
            values[places >= 0] = means[places[places >= 0]] @ self.values
        return values


def log_degrees(graph: Graph) -> Floats:
    """Centred, so that they mean the same in a part of the graph as in all of it."""
    logarithms = np.log1p(graph.degrees)
    return logarithms - logarithms.mean()


def _sole_matches(own: Ints, wanted: Ints) -> Ints:
    """The place of each wanted key among our own, if it occurs just once in both; else −1."""
    places = pd.Series(np.arange(len(own)), own)
    places = places[~places.index.duplicated(keep=False)].reindex(wanted, fill_value=-1)
    return np.where(places.index.duplicated(keep=False), -1, places)
