"""The program that gives the metric: incomplete ERM on a stratified sample, classes balanced."""

from dataclasses import dataclass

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

IDLE_AXIS = 1e-6
"""An axis this much shorter than the longest changes no squared distance in its first 12 digits."""


@dataclass(frozen=True)
class Settings:
    """What validation chooses.

    Attributes:
        whiten: Whether the dense coordinates are made uncorrelated.
        codes: Whether columns of a few whole numbers are read as categories too.
    """

    margin: float
    l2: float
    whiten: bool
    codes: bool


def stratified_pairs(graph: Graph, n_pairs: int, rng: np.random.Generator) -> Ints:
    """About `n_pairs` pairs or fewer: as many of the edges as fit, and uniform non-edges."""
    edges = min(graph.n_edges, n_pairs / (1 + NON_EDGES_PER_EDGE))
    others = max(NON_EDGES_PER_EDGE * edges, n_pairs / 3)
    return sample_poisson(
        graph,
        edge_rate=edges / graph.n_edges,
        non_edge_rate=min(1, others / (graph.n_pairs - graph.n_edges)),
        seed=rng,
    ).pairs


def solve_program(
    coordinates: Floats, graph: Graph, pairs: Ints, settings: Settings, diagonal: bool, rtol: float
) -> Solution:
    """Solve the balanced program on the sampled pairs."""
    problem = incomplete_erm(
        Graph(coordinates, graph.edges),
        pairs=pairs,
        margin=settings.margin,
        class_weight="balanced",
        l2=settings.l2,
        diagonal=diagonal,
    )
    solution = solve(
        problem, rtol, route="matrix-free", max_iterations=MAX_ITERATIONS, progress=False
    )
    if solution.stopped == "interrupted":
        raise KeyboardInterrupt
    return solution


def principal_factor(solution: Solution) -> Floats:
    """The solution's L, rotated so that its rows spread the nodes ever less, with none idle."""
    points = solution.problem.features @ solution.factor.T
    lengths, axes = principal_axes(points - points.mean(axis=0))
    return axes[: max(1, np.count_nonzero(lengths > IDLE_AXIS * lengths[0]))] @ solution.factor
