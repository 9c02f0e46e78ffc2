"""The program that gives the metric: incomplete ERM on a stratified sample, classes balanced."""

from dataclasses import dataclass, replace

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.data.graph import Graph
from graphmetric.data.sampling import sample_poisson
from graphmetric.formulations.erm import incomplete_erm
from graphmetric.numerics.linalg import principal_axes
from graphmetric.solvers.solution import Solution
from graphmetric.solvers.solve import solve

NON_EDGES_PER_EDGE = 2
"""Only the few short non-edges have a loss, so it takes more of them to say as much."""

MAX_ITERATIONS = 300
"""A limit on steps, not seconds, so that a fit does not depend on the machine's speed."""

FOLD_PAIRS, FOLD_RTOL = 9000, 0.03
"""Validation solves dozens of programs, which are kept small and rough to save time."""

IDLE_AXIS = 1e-6
"""An axis this much shorter than the longest changes no squared distance in its first 12 digits."""


@dataclass(frozen=True)
class Settings:
    """What validation chooses.

    Attributes:
        whiten: Whether the dense coordinates are made uncorrelated.
        codes: Whether columns of a few whole numbers are read as categories too.
        logged: The skewed columns that are replaced by their logarithms.
    """

    margin: float
    l2: float
    whiten: bool
    codes: bool
    logged: tuple[str, ...]


START = Settings(margin=0.5, l2=1e-3, whiten=False, codes=False, logged=())
"""Where the search begins: the commonest choice on the public graphs."""


@dataclass(frozen=True)
class LearnerOptions:
    """The learner's parameters, checked. A margin or penalty of None is to be chosen.

    Attributes:
        switches: Which of "hubs", "memory" and "euclidean" are on.
    """

    n_components: int
    margin: float | None
    l2: float | None
    diagonal: bool
    switches: frozenset[str]
    max_pairs: int
    rtol: float

    @property
    def private(self) -> bool:
        """Whether the model may hold nothing about any single node."""
        return "memory" not in self.switches

    @property
    def start(self) -> Settings:
        margin = START.margin if self.margin is None else self.margin
        return replace(START, margin=margin, l2=START.l2 if self.l2 is None else self.l2)

    @property
    def for_folds(self) -> "LearnerOptions":
        return replace(self, max_pairs=min(FOLD_PAIRS, self.max_pairs), rtol=FOLD_RTOL)


def stratified_pairs(graph: Graph, n_pairs: int, rng: np.random.Generator) -> Ints:
    """About `n_pairs` pairs or fewer: as many of the edges as fit, and uniform non-edges."""
    edges = min(graph.n_edges, n_pairs / (1 + NON_EDGES_PER_EDGE))
    # A graph with few edges can afford more non-edges for each, and still be quick to solve.
    others = max(NON_EDGES_PER_EDGE * edges, n_pairs / 3)
    return sample_poisson(
        graph,
        edge_rate=edges / graph.n_edges,
        non_edge_rate=min(1, others / (graph.n_pairs - graph.n_edges)),
        seed=rng,
    ).pairs


def solve_program(
    coordinates: Floats, graph: Graph, pairs: Ints, settings: Settings, options: LearnerOptions
) -> Solution:
    """Solve the balanced program on the sampled pairs."""
    problem = incomplete_erm(
        Graph(coordinates, graph.edges),
        pairs=pairs,
        margin=settings.margin,
        class_weight="balanced",
        l2=settings.l2,
        diagonal=options.diagonal,
    )
    return solve(
        problem, options.rtol, route="matrix-free", max_iterations=MAX_ITERATIONS, progress=False
    )


def principal_factor(solution: Solution) -> Floats:
    """The solution's L, rotated so that its rows spread the nodes ever less, with none idle."""
    points = solution.problem.features @ solution.factor.T
    lengths, axes = principal_axes(points - points.mean(axis=0))
    return axes[: max(1, np.count_nonzero(lengths > IDLE_AXIS * lengths[0]))] @ solution.factor
