"""The generator of Papa, Clémençon and Bellet (section 5).

True features are uniform on [0, 1]^q. A pair is an edge when its true distance is at most τ, and
its label is then flipped with probability p. The learner sees only the features scrambled by R.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from graphmetric.arrays import (
    Bools,
    Floats,
    Ints,
    as_count,
    as_generator,
    as_node_tuples,
    as_number,
    frozen,
    row_blocks,
)
from graphmetric.data.graph import Graph
from graphmetric.data.pairs import check_listable, count_pairs, pair_ranks, pairs_from_ranks
from graphmetric.errors import TooLargeError
from graphmetric.limits import MAX_FEATURE_ENTRIES

EDGE_SHARE = 0.2
"""The paper's: by default τ links this share of the pairs, before noise."""

QUANTILE_PAIRS = 1_000_000
"""Past this, τ comes from a sample of this size, which misses the share by about 0.0004."""


@dataclass(frozen=True, eq=False)
class SyntheticModel:
    """What a training graph and its test graph share.

    Attributes:
        scrambling: R. The observed features are x = R · (true features).
        tau: The true distance up to which nodes are linked.
        noise: p, the probability that a label is flipped.
    """

    scrambling: Floats
    tau: float
    noise: float

    @property
    def true_metric(self) -> Floats:
        """The M whose rule is the Bayes rule."""
        factor = np.linalg.inv(self.scrambling) / self.tau
        return factor.T @ factor

    def draw(self, n_nodes: int, *, seed: Any) -> "ImplicitGraph":
        """A new graph from this model, such as a test graph."""
        n_nodes, q = as_count(n_nodes, "n_nodes", low=2), len(self.scrambling)
        if n_nodes * q > MAX_FEATURE_ENTRIES:
            raise TooLargeError(
                f"{n_nodes:,} × {q} features exceed {MAX_FEATURE_ENTRIES:,} entries"
            )
        rng = as_generator(seed)
        # The true features are single precision, which halves what a million nodes keep twice.
        true_features = rng.random((n_nodes, q), dtype=np.float32)
        features = np.empty((n_nodes, q))
        for rows in row_blocks(n_nodes, q):
            features[rows] = true_features[rows] @ self.scrambling.T
        return ImplicitGraph(
            frozen(features), frozen(true_features), self, int(rng.integers(2**63))
        )


@dataclass(frozen=True, eq=False, repr=False)
class ImplicitGraph:
    """A synthetic graph with no edge list: a label is a fixed function of the seed and the pair."""

    features: Floats
    true_features: Floats
    model: SyntheticModel
    noise_key: int

    def linked(self, pairs: Any) -> Bools:
        """Which of these pairs are edges, noise included."""
        pairs = as_node_tuples(pairs, len(self.features))
        close = _true_distances(self.true_features, pairs) <= self.model.tau
        flipped = _uniform(self.noise_key, pair_ranks(pairs)) < self.model.noise
        return (close != flipped) & (pairs[:, 0] != pairs[:, 1])

    def explicit(self) -> Graph:
        """The same graph with its edges listed, at a cost in proportion to all pairs."""
        total = count_pairs(len(self.features))
        check_listable(total * EDGE_SHARE)
        blocks = (pairs_from_ranks(np.arange(r.start, r.stop)) for r in row_blocks(total, 2))
        return Graph(self.features, np.concatenate([pairs[self.linked(pairs)] for pairs in blocks]))

    def __repr__(self) -> str:
        n, q = self.features.shape
        return f"ImplicitGraph({n:,} nodes, {q} features, τ = {self.model.tau:.4g})"


def synthetic_graph(
    n_nodes: int,
    n_features: int,
    *,
    tau: float | None = None,
    noise: float = 0.0,
    scramble: bool = True,
    seed: Any = 0,
) -> ImplicitGraph:
    """Draw a model and a graph from it. `graph.model.draw(n, seed=...)` gives a test graph.

    True features are uniform on [0, 1]^q. A pair is an edge when its true distance is at most τ,
    and its label is then flipped with probability p. The graph's features are the true ones,
    scrambled by a matrix R.

    Args:
        n_nodes: n.
        n_features: q.
        tau: τ. The default is the 20% quantile of the graph's true pair distances, taken over a
            sample of a million pairs when there are more.
        noise: p.
        scramble: Whether R has standard normal entries, or is the identity.
        seed: Fixes everything: R, the features and the noise.
    """
    q, rng = as_count(n_features, "n_features"), as_generator(seed)
    scrambling = rng.standard_normal((q, q))
    model = SyntheticModel(
        frozen(scrambling if scramble else np.eye(q)),
        np.nan if tau is None else as_number(tau, "tau"),
        as_number(noise, "noise", high=1),
    )
    graph = model.draw(n_nodes, seed=rng)
    if tau is not None:
        return graph
    total = count_pairs(len(graph.features))
    ranks = np.arange(total) if total <= QUANTILE_PAIRS else rng.choice(total, QUANTILE_PAIRS)
    distances = _true_distances(graph.true_features, pairs_from_ranks(ranks))
    return replace(graph, model=replace(model, tau=float(np.quantile(distances, EDGE_SHARE))))


def _true_distances(points: Floats, pairs: Ints) -> Floats:
    squares = np.empty(len(pairs))
    for rows in row_blocks(len(pairs), points.shape[1]):
        delta = points.take(pairs[rows, 0], axis=0) - points.take(pairs[rows, 1], axis=0)
        squares[rows] = np.einsum("kc,kc->k", delta, delta, dtype=np.float64)
    return np.sqrt(squares)


def _uniform(key: int, counters: Ints) -> Floats:
    """Outputs of the SplitMix64 generator, read at any positions, as numbers in [0, 1)."""
    state = np.uint64(key) + counters.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((state ^ (state >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53
