"""Everything that is learned from the training nodes, before the score's terms are weighed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from graphmetric.arrays import Floats, Ints
from graphmetric.data.graph import Graph
from graphmetric.errors import InputError
from graphmetric.estimator.blend import Profiles
from graphmetric.estimator.encoding import EncodedNodes, Encoding
from graphmetric.estimator.links import adjacency
from graphmetric.estimator.memory import Memory, fingerprints
from graphmetric.estimator.nodes import Nodes
from graphmetric.estimator.program import (
    Settings,
    principal_factor,
    solve_program,
    stratified_pairs,
)
from graphmetric.estimator.projection import Projection
from graphmetric.solvers.solution import Solution

HUB_RIDGE = 2.0
LENGTH_SCALE = 0.4
"""Puts the logarithm of a row's number of words on the scale of the other regressors."""


@dataclass(frozen=True, eq=False)
class Embedding:
    """The map from a table to what the score needs of each node.

    Attributes:
        factor: L, which takes the projection's coordinates to positions.
        hub_weights: A linear model of the centred logarithm of a node's degree.
        hub_offset: Its intercept.
        memory: For each training node, the mean position of itself and its neighbours, the
            centred logarithm of its degree, and 1.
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
        names = [name for _, name in self.encoding.columns.expanded()]
        topics = (f"topic{axis}" for axis in range(len(self.projection.sparse_centre)))
        return [*(names[column] for column in self.encoding.dense_columns), *topics]

    def profiles(self, rows: EncodedNodes, keys: Ints) -> Profiles:
        """The profiles of encoded nodes with these fingerprints."""
        positions = self.positions(rows)
        recalled = self.memory.recall(keys, np.hstack([positions, np.zeros((len(rows), 2))]))
        degree, known = recalled[:, -2:].T
        guess = _regressors(rows) @ self.hub_weights + self.hub_offset
        return Profiles.of(
            positions=positions,
            neighbourhoods=np.ascontiguousarray(recalled[:, :-2]),
            rows=rows,
            degree=degree,
            guessed_degree=(1 - known) * guess,
            known=known,
        )


class MetricTrainer:
    """Training nodes and their edges, with the work that all settings share done once."""

    def __init__(
        self,
        nodes: Nodes,
        graph: Graph,
        width: int,
        n_pairs: int,
        seed: int,
        codes: bool,
        private: bool,
    ) -> None:
        rng = np.random.default_rng(seed)
        self.graph, self.pairs = graph, stratified_pairs(graph, n_pairs, rng)
        self.encoding = Encoding.learn(nodes, codes, private)
        self.rows = self.encoding.encode(nodes)
        self.keys = fingerprints(self.rows, nodes.ids)
        self.projection = Projection.learn(self.rows, graph, width, rng)
        if not self.projection.coordinates(self.rows).any():
            raise NothingToLearnError(
                "every node has the same features, so no metric can be learned"
                + " (without memory, what sets only one or two nodes apart is left out)" * private
            )

    def learn(
        self, settings: Settings, *, diagonal: bool, remember: bool, rtol: float
    ) -> tuple[Embedding, Solution]:
        """Solve the program with these settings."""
        whiten = settings.whiten and self.rows.dense.any()
        projection = self.projection.whitened(self.rows) if whiten else self.projection
        coordinates = projection.coordinates(self.rows)
        solution = solve_program(coordinates, self.graph, self.pairs, settings, diagonal, rtol)
        factor = principal_factor(solution)
        positions = coordinates @ factor.T
        neighbourhoods = (positions + self._links @ positions) / (self.graph.degrees[:, None] + 1)
        values = np.column_stack([neighbourhoods, self._log_degrees, np.ones(len(positions))])
        kept = slice(None if remember else 0)
        memory = Memory(self.keys[kept], values[kept])
        return Embedding(self.encoding, projection, factor, *self._hub_model, memory), solution

    @cached_property
    def _links(self) -> sparse.csr_array:
        return adjacency(self.graph)

    @cached_property
    def _log_degrees(self) -> Floats:
        """Centred, so that they mean the same in a part of the graph as in all of it."""
        logarithms = np.log1p(self.graph.degrees)
        return logarithms - logarithms.mean()

    @cached_property
    def _hub_model(self) -> tuple[Floats, float]:
        ridge = Ridge(HUB_RIDGE, solver="lsqr").fit(_regressors(self.rows), self._log_degrees)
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
