"""Everything that is learned from the training nodes, before the score's terms are weighed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from graphmetric.arrays import Floats, Ints
from graphmetric.data.graph import Graph
from graphmetric.errors import InputError
from graphmetric.estimator.encoding import EncodedNodes, Encoding
from graphmetric.estimator.memory import Memory, fingerprints, log_degrees
from graphmetric.estimator.nodes import Nodes
from graphmetric.estimator.paths import Paths
from graphmetric.estimator.program import (
    LearnerOptions,
    Settings,
    principal_factor,
    solve_program,
    stratified_pairs,
)
from graphmetric.estimator.projection import Projection
from graphmetric.estimator.terms import DISTANCE_TERMS, NodeProfiles
from graphmetric.numerics.distances import squared_lengths
from graphmetric.solvers.solution import Solution

HUB_RIDGE = 2.0
"""The rows have length about 1, so this penalty weighs about as much as two nodes."""

LENGTH_SCALE = 0.4
"""Puts the logarithm of a row's number of words on the scale of the other regressors."""


@dataclass(frozen=True, eq=False)
class Embedding:
    """The map from a table to what the score needs of each node.

    Attributes:
        factor: L, which takes the projection's coordinates to positions.
        hub_weights: A linear model of the centred logarithm of a node's degree.
        hub_offset: Its intercept.
        memory: The training graph, or nothing in a private model.
    """

    encoding: Encoding
    projection: Projection
    factor: Floats
    hub_weights: Floats
    hub_offset: float
    memory: Memory

    def positions(self, rows: EncodedNodes) -> Floats:
        return self.projection.coordinates(rows) @ self.factor.T

    def components(self) -> Floats:
        """L for the dense block in the user's units, followed by the sparse block's coordinates."""
        basis = self.projection.dense_basis
        dense, topics = np.hsplit(self.factor, [basis.shape[1]])
        return np.hstack([dense @ basis.T * self.encoding.dense_scale, topics])

    def component_names(self) -> list[str]:
        columns = zip(self.encoding.dense_names, self.encoding.dense_log_unit, strict=True)
        dense = (f"asinh({name} / {unit:.6g})" if unit else name for name, unit in columns)
        topics = (f"topic{axis}" for axis in range(len(self.projection.sparse_centre)))
        return [*dense, *topics]

    def profiles(
        self, rows: EncodedNodes, keys: Ints, edges: Ints | None = None, wanted: Ints | None = None
    ) -> NodeProfiles:
        """What the score needs of the nodes of a table.

        Args:
            rows: The encoded table.
            keys: Its fingerprints.
            edges: Known edges among its rows, beside those that are remembered.
            wanted: The rows to describe. The default is all.
        """
        positions = self.positions(rows)
        memory = self.memory
        if edges is not None:
            memory = memory.with_edges(keys, positions, rows.sparse, edges)
        places = memory.identify(keys)
        if wanted is not None:
            rows, keys = rows.take(wanted), keys[wanted]
            positions, places = positions[wanted], places[wanted]
        recalled = memory.recall(keys, np.hstack([positions, np.zeros((len(rows), 2))]))
        neighbourhoods, (degree, known) = recalled[:, :-2].copy(), recalled[:, -2:].T.copy()
        guess = _regressors(rows) @ self.hub_weights + self.hub_offset
        return NodeProfiles(
            points=dict(zip(DISTANCE_TERMS, (positions, neighbourhoods, rows.dense), strict=True)),
            words=rows.sparse,
            traits={
                "learned length": squared_lengths(positions),
                "neighbourhood length": squared_lengths(neighbourhoods),
                "euclidean length": squared_lengths(rows.dense),
                "degree": degree,
                "guessed degree": (1 - known) * guess,
                "known": known,
                "squared degree": degree**2,
            },
            paths=Paths(memory, places, positions, rows.sparse),
        )


class MetricTrainer:
    """Training nodes and their edges, encoded once for all the programs that are solved on them.

    Of `settings`, only `codes` and `logged` are read.
    """

    def __init__(
        self, nodes: Nodes, graph: Graph, settings: Settings, options: LearnerOptions, seed: int
    ) -> None:
        rng = np.random.default_rng(seed)
        self.graph, self.options = graph, options
        self.pairs = stratified_pairs(graph, options.max_pairs, rng)
        self.encoding = Encoding.learn(nodes, settings.codes, settings.logged, options.private)
        self.rows = self.encoding.encode(nodes)
        self.keys = fingerprints(self.rows, nodes.ids)
        self.projection = Projection.learn(self.rows, graph, options.n_components, rng)
        if not self.projection.coordinates(self.rows).any():
            why = " (without memory, what sets only one or two nodes apart is left out)"
            raise NothingToLearnError(
                "every node has the same features, so no metric can be learned"
                + (why if options.private else "")
            )

    def learn(self, settings: Settings, remember: bool) -> tuple[Embedding, Solution]:
        """Solve the program with these settings."""
        whiten = settings.whiten and self.rows.dense.any()
        projection = self.projection.whitened(self.rows) if whiten else self.projection
        coordinates = projection.coordinates(self.rows)
        solution = solve_program(coordinates, self.graph, self.pairs, settings, self.options)
        factor = principal_factor(solution)
        if remember:
            memory = Memory.of(self.keys, coordinates @ factor.T, self.rows.sparse, self.graph)
        else:
            memory = Memory.empty(len(factor), self.rows.sparse.shape[1])
        return Embedding(self.encoding, projection, factor, *self._hub_model, memory), solution

    @cached_property
    def _hub_model(self) -> tuple[Floats, float]:
        ridge = Ridge(HUB_RIDGE, solver="lsqr").fit(_regressors(self.rows), log_degrees(self.graph))
        return ridge.coef_, float(ridge.intercept_)


class NothingToLearnError(InputError):
    """The features do not vary."""


def _regressors(rows: EncodedNodes) -> Floats | sparse.csr_array:
    if not rows.sparse.shape[1]:
        return rows.dense
    lengths = LENGTH_SCALE * np.log1p(np.diff(rows.sparse.indptr))
    return sparse.hstack(
        [sparse.csr_array(np.column_stack([rows.dense, lengths])), rows.sparse], "csr"
    )
