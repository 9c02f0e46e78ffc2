"""A second opinion: the definitions, one row at a time, in Fractions. Also problems to try."""

from collections import Counter
from fractions import Fraction
from functools import cache

import numpy as np
from flint import fmpq, fmpq_mat

import graphmetric as gm
from graphmetric.solvers.solution import Dual, Solution

fractions = np.vectorize(Fraction, otypes=[object])


def listed_rows(problem):
    """(w, [(i, j, s), ...]) for each row. All triplets are listed here, from their definition."""
    rows = problem.rows
    if hasattr(rows, "targets"):
        targets = [tuple(pair) for pair in rows.targets.tolist()]
        for i, j in targets:
            for far in range(problem.n_nodes):
                if rows.classes[far] != rows.classes[i] and (i, far) not in targets:
                    yield problem.weight, [(i, j, 1), (i, far, -1)]
    elif problem.formulation == "triplets":
        for (i, j, far), count in zip(rows.nodes, rows.counts, strict=True):
            yield problem.weight * Fraction(count), [(i, j, 1), (i, far, -1)]
    else:
        rows = rows.listed()
        for (i, j), linked, count in zip(rows.nodes, rows.linked, rows.counts, strict=True):
            weight = problem.edge_weight if linked else problem.non_edge_weight
            yield weight * Fraction(count), [(i, j, 1 if linked else -1)]


def square(factor):
    return fractions(factor).T @ fractions(factor)


def outer_products(problem):
    """A function from i and j to δδᵀ."""
    x = fractions(problem.features)
    return cache(lambda i, j: np.outer(x[i] - x[j], x[i] - x[j]))


def linear_cost(problem):
    outer, cost = outer_products(problem), fractions(problem.trace * np.eye(problem.n_features))
    targets = problem.rows.targets if problem.pull else []
    return cost + Fraction(problem.pull) * sum(outer(i, j) for i, j in targets)


def objective(problem, metric, thresholds=None):
    """A triplet's thresholds cancel."""
    theta = fractions(np.full(problem.n_nodes, 0.5) if thresholds is None else thresholds)
    outer, power = outer_products(problem), 2 if problem.is_squared else 1
    excess = cache(lambda i, j: (outer(i, j) * metric).sum() - theta[i] - theta[j])
    loss = sum(
        w * max(0, Fraction(problem.margin) + sum(s * excess(i, j) for i, j, s in pairs)) ** power
        for w, pairs in listed_rows(problem)
    )
    penalty = (linear_cost(problem) * metric).sum() + Fraction(problem.l2) / 2 * (metric**2).sum()
    return loss + penalty


def is_semidefinite(matrix):
    """The coefficients of det(t I + A) are all at least 0 just when no eigenvalue is below 0."""
    rows = [[-fmpq(*Fraction(entry).as_integer_ratio()) for entry in row] for row in matrix]
    return not rows or all(c >= 0 for c in fmpq_mat(rows).charpoly().coeffs())


def dual_bound(problem, shares, lift):
    """What α = w · shares and the lift prove: 0 if they break a condition."""
    lifted, outer, margin = square(lift), outer_products(problem), Fraction(problem.margin)
    threshold = -margin if problem.learn_threshold else 0 if problem.has_node_thresholds else 1
    on_pairs, flows, value = Counter(), [0] * problem.n_nodes, Fraction(0)
    is_new, counts = problem.variants or not hasattr(problem, "pairs"), problem.rows.listed().counts
    for (w, pairs), share, count in zip(listed_rows(problem), shares, counts, strict=True):
        # Version 2 stores count · share as a float, and its α/w is rounded up.
        alpha = w / Fraction(count) * Fraction(count * share) if is_new else w * Fraction(share)
        most = share if count == 1 else np.nextafter(count * share / count, np.inf)
        value += alpha * (margin - problem.is_squared * Fraction(most) / 4)
        for i, j, s in pairs:
            on_pairs[i, j] += alpha * s
            flows[i] += alpha * s
            flows[j] += alpha * s
            value -= alpha * s * threshold
    gradient = lifted + linear_cost(problem) + sum(a * outer(*p) for p, a in on_pairs.items())
    if problem.learn_threshold and sum(flows) > 0:
        return 0
    if problem.diagonal:
        gradient = np.diag(gradient.diagonal())
    kept = problem.kept_columns
    if not is_semidefinite(gradient[kept][:, kept]) or (problem.has_node_thresholds and any(flows)):
        return 0
    return max(0, value - (lifted**2).sum() / (2 * Fraction(problem.l2)) if problem.l2 else value)


def made_up(problem, factor, *, thresholds=None, shares=None, lift=None, lower=0.0, upper=1e300):
    """A `Solution` of any numbers, which no solver had a hand in."""
    listed = problem.rows.listed()
    blocks = [] if shares is None else [(listed, np.asarray(shares, dtype=float))]
    lift = np.empty((0, problem.n_features)) if lift is None else lift
    thresholds = np.zeros(problem.n_nodes) if thresholds is None else thresholds
    return Solution(
        problem=problem,
        factor=np.asarray(factor, dtype=float),
        thresholds=thresholds if problem.has_node_thresholds else None,
        threshold=2 * thresholds[0] if problem.learn_threshold else None,
        lower=lower,
        upper=upper,
        dual=Dual(lower, lambda: blocks, lift),
        rtol=1e-8,
        route="",
        solver="",
        stopped="",
        notes=(),
        seconds=0.0,
    )


def random_graph(rng, n=9, q=3, density=0.4, features=None):
    edges = np.argwhere(np.triu(rng.random((n, n)) < density, 1))
    return gm.Graph(rng.normal(size=(n, q)) if features is None else features, edges)


def _poisson(graph):
    return gm.sample_poisson(graph, edge_rate=0.9, non_edge_rate=0.7, seed=1)


def _triplets(graph):
    """Some are repeated, and node 1 is in none."""
    rng, nodes = np.random.default_rng(1), np.delete(np.arange(graph.n_nodes), 1)
    rows = [rng.choice(nodes, 3, replace=False) for _ in range(3 * graph.n_nodes)]
    x = graph.features[:, 0]
    for row in rows[graph.n_nodes :]:  # so that there is something to learn
        row[1:] = sorted(row[1:], key=lambda node, anchor=row[0]: abs(x[node] - x[anchor]))
    return np.array(rows + rows[:2])


def _weighted_triplets(graph, **options):
    weights = np.linspace(0.01, 0.3, 3 * graph.n_nodes + 2)
    return gm.triplet_erm(graph, _triplets(graph), 0.7, weights=weights, **options)


def _lmnn(graph, **options):
    return gm.lmnn(graph, (np.arange(graph.n_nodes) + 1) % 3, k=2, **options)


SQUARED = {"loss": "squared_hinge"}
LEARNED = {"margin": 0.3, "learn_threshold": True, "class_weight": "balanced"}
NEW_KINDS = {
    "trace": lambda g: gm.complete_erm(g, margin=0.2, class_weight="balanced", trace=0.01),
    "squared": lambda g: gm.incomplete_erm(g, pairs=_poisson(g), class_weight={1: 1.7}, **SQUARED),
    "threshold": lambda g: gm.complete_erm(g, **LEARNED),
    "threshold-squared": lambda g: gm.complete_erm(g, l2=0.1, trace=0.01, **LEARNED, **SQUARED),
    "triplets": lambda g: gm.triplet_erm(g, _triplets(g)),
    "triplets-squared": lambda g: _weighted_triplets(g, trace=0.1, diagonal=True, **SQUARED),
    "lmnn": lambda g: _lmnn(g, pull=0.3),
    "lmnn-squared": lambda g: _lmnn(g, l2=0.5, diagonal=True, **SQUARED),
    "spml": lambda g: gm.spml(g, margin=0.5),
}
"""The programs that need version 2 of the certificate."""

KINDS = {
    **NEW_KINDS,
    "complete": gm.complete_erm,
    "balanced": lambda g: gm.complete_erm(g, margin=0.3, class_weight="balanced"),
    "costs-l2": lambda g: gm.complete_erm(g, class_weight={"edge": 3.7, "non_edge": 0.9}, l2=0.05),
    "diagonal": lambda g: gm.complete_erm(g, margin=0.1, diagonal=True),
    "repeats": lambda g: gm.incomplete_erm(g, 4 * g.n_nodes, seed=1),
    "poisson": lambda g: gm.incomplete_erm(g, pairs=_poisson(g), class_weight="balanced", l2=0.01),
    "matching": gm.max_margin_matching,
    "matching-diagonal": lambda g: gm.max_margin_matching(g, l2=0.3, diagonal=True),
    "observed": lambda g: gm.max_margin_matching(g, observed=_poisson(g).pairs),
    "networks": lambda g: gm.max_margin_matching([g, g.subgraph(range(5))]),
}
