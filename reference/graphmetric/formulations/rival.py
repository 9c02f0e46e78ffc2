"""The inner linear program of max-margin matching: the worst rival to the true network."""

import math
import time
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linprog

from graphmetric.arrays import Floats
from graphmetric.errors import GraphMetricError
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.scan import scan, worst_pairs
from graphmetric.numerics.distances import differences, quadratic_forms

HIGHS_OPTIONS = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
NEW_PAIRS_PER_NODE = 10
"""So many candidates for each node end the pricing in two or three rounds."""


@dataclass(frozen=True)
class Rival:
    """A fractional network z with the true degrees, and the thresholds θ that price it.

    Attributes:
        flips: |z − y| on `pairs`, and 0 elsewhere. These are the multipliers α/w of the hinges.
    """

    pairs: ListedPairs
    flips: Floats
    thresholds: Floats


def worst_rival(
    problem: Problem, metric: Floats, points: Floats | None = None, time_limit: float = math.inf
) -> Rival:
    """Maximise (y − z)ᵀ D + Δ(y, z), in floating point, adding non-edges as their prices call.

    `points` replaces the features, so that a factor L can be given as X Lᵀ and the identity.
    """
    points = problem.features if points is None else points
    pairs, n = problem.rows.edges, problem.n_nodes
    if len(pairs) == 0:
        # Every degree is 0, so z = y. Any thresholds low enough say so.
        size = np.abs(np.ptp(points, axis=0)) @ np.abs(metric) @ np.abs(np.ptp(points, axis=0))
        return Rival(pairs, np.empty(0), np.full(n, -1.0 - size))
    # At first each node is priced at its longest edge, which brings in its nearest rivals.
    thresholds = np.full(n, -1.0)
    lengths = quadratic_forms(differences(points, pairs.nodes), metric)
    np.maximum.at(thresholds, pairs.nodes.ravel(), np.repeat(lengths, 2) / 2)
    rival, deadline = None, time.perf_counter() + time_limit
    while len(new := _most_violated(problem, points, metric, thresholds, pairs)) or rival is None:
        pairs = ListedPairs.join([pairs, new])
        gains = 1 + pairs.signs * quadratic_forms(differences(points, pairs.nodes), metric)
        # HiGHS's tolerances are absolute, and it takes costs past 1e20 as infinite.
        scale = max(1.0, float(np.abs(gains[pairs.linked]).max()) / 1e3)
        balance = pairs.incidence(n).T
        costs = np.minimum(-gains / scale, 1e15)
        options = HIGHS_OPTIONS | {"time_limit": max(0.0, deadline - time.perf_counter())}
        result = linprog(costs, A_eq=balance, b_eq=np.zeros(n), bounds=(0, 1), options=options)
        if not result.success:
            raise GraphMetricError(f"HiGHS could not solve the inner LP: {result.message}")
        thresholds = -scale * result.eqlin.marginals
        rival = Rival(pairs, np.clip(result.x, 0, 1), thresholds)
    return rival


def _most_violated(
    problem: Problem, points: Floats, metric: Floats, thresholds: Floats, known: ListedPairs
) -> ListedPairs:
    """The pairs outside `known` with the largest positive residuals."""
    blocks = scan(problem.rows, points, metric, thresholds, 1.0, lambda block: block)
    return worst_pairs(blocks, known, NEW_PAIRS_PER_NODE * problem.n_nodes + len(known))
