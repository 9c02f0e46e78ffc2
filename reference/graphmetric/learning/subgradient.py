"""The slides' simple picture of learning: find the worst offending network, and step against it.

The gap (y − z)ᵀ D(Q) between the true network and a rival is linear in Q, with the gradient

    Σ over the edges that z misses of δδᵀ  −  Σ over the false edges of z of δδᵀ.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints, as_metric, as_number, frozen
from graphmetric.budget import Budget
from graphmetric.data.graph import Graph
from graphmetric.data.pairs import all_pairs, is_among, pair_matrix, pair_ranks
from graphmetric.data.table import in_feature_order
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.risk import pair_distances
from graphmetric.formulations.rival import worst_rival
from graphmetric.formulations.whitened import Point
from graphmetric.inference.b_matching import b_matching
from graphmetric.inference.network import Network
from graphmetric.learning.first_order import run_method
from graphmetric.learning.observation import observe
from graphmetric.numerics.distances import differences
from graphmetric.numerics.linalg import nearest_psd
from graphmetric.solvers.search import Search
from graphmetric.solvers.solution import Solution

FIRST_STEP, LAST_STEP = 0.5, 1e-4
"""Steps shrink geometrically, as shares of the size of Q: from long enough to leave the start, to a
tenth of the default gap."""


def worst_offender_descent(
    problem: Problem,
    rtol: float = 1e-3,
    *,
    max_iterations: int = 300,
    time_limit: float | None = None,
) -> Solution:
    """Minimise a matching problem by projected subgradient steps, in whitened coordinates.

    The offender comes from the loss-augmented linear program, so the steps minimise the same
    objective as `solve`. The mean of the recent offenders gives the lower bound.

    Args:
        problem: From `max_margin_matching`.
        rtol: The relative gap at which to stop early.
        max_iterations: The number of steps over which their length shrinks.
        time_limit: A limit in seconds.
    """
    budget = Budget(time_limit, max_iterations)
    return run_method("worst offender", partial(_descend, max_iterations), problem, rtol, budget)


def _descend(n_steps: int, search: Search) -> None:
    space, pairs = search.space, search.space.listed_rows()
    reduced, ranks = space.problem.with_rows(pairs, space.problem.features), pairs.ranks
    metric, flips, weight = space.start().metric, np.zeros(len(ranks)), 0.0
    shrink = (LAST_STEP / FIRST_STEP) ** (1 / n_steps)
    for iteration in search.budget.iterations(n_steps):
        offender = worst_rival(reduced, metric, space.points)
        slope = search.sums(offender.pairs, offender.flips).gradient + space.curvature * metric
        length = FIRST_STEP * shrink**iteration * max(1.0, float(np.linalg.norm(metric)))
        step = length / (np.linalg.norm(slope) or 1.0)

        # Old offenders fade faster than the steps shrink, so that recent ones weigh most.
        flips, weight = flips * shrink**2, weight * shrink**2 + step
        flips[ranks.searchsorted(pair_ranks(offender.pairs.nodes))] += step * offender.flips
        if search.offer(Point(metric, offender.thresholds), pairs, flips / weight, iteration + 1):
            return
        root = space.root(metric - step * slope)
        metric = root.T @ root


@dataclass(frozen=True, eq=False)
class SlidesStep:
    """One step, and what it was made from.

    Attributes:
        metric: Q after the step.
        offender: The shortest network with the true degrees, before the step.
        gap: How much longer the true network was. It is never negative, but for rounding.
        false_edges: The offender's edges that are not true.
        missed_edges: The true edges that it lacks.
    """

    metric: Floats
    offender: Network
    gap: float
    false_edges: Ints
    missed_edges: Ints


def slides_step(graph: Graph, metric: Any, step: float, *, project: bool = False) -> SlidesStep:
    """The step exactly as on the slides, for teaching. It does not solve `max_margin_matching`.

    With no loss term and no penalty, it is the structured perceptron, and descends

        yᵀ D(Q) − min over b-matchings z of zᵀ D(Q).

    That is 0 for every Q under which the true network is shortest or tied, and so also for Q = 0.

    Args:
        graph: The true network.
        metric: Q.
        step: ε.
        project: Whether to drop negative eigenvalues after the step. The slides ask for Q ⪰ 0, but
            their step does not keep it so.
    """
    n, features = observe(graph).graph.n_nodes, graph.features
    matrix = as_metric(in_feature_order(metric, graph.feature_names), graph.n_features)
    size = as_number(step, "step")
    pairs = all_pairs(n)
    costs = pair_matrix(pairs, n, pair_distances(features, matrix, pairs), 0.0)
    offender = b_matching(costs, graph.degrees)

    false = offender.edges[~graph.linked(offender.edges)]
    missed = graph.edges[~is_among(graph.edges, offender.edges)]
    pushed, pulled = differences(features, false), differences(features, missed)
    gradient = pulled.T @ pulled - pushed.T @ pushed
    moved = matrix - size * gradient
    if project:
        moved = nearest_psd(moved)
    gap = float(np.vdot(gradient, matrix))
    return SlidesStep(frozen(moved), offender, gap, frozen(false), frozen(missed))
