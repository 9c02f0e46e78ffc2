"""A second opinion: the definitions, one pair at a time, in Fractions. Also problems to try."""

from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_mat

import graphmetric as gm
from graphmetric.solvers.solution import Dual, Solution

fractions = np.vectorize(Fraction, otypes=[object])


def terms(problem):
    """(i, j, s, w, δ) for each pair."""
    pairs, x = problem.pairs.listed(), fractions(problem.features)
    for (i, j), linked, count in zip(pairs.nodes, pairs.linked, pairs.counts, strict=True):
        weight = problem.edge_weight if linked else problem.non_edge_weight
        yield i, j, 1 if linked else -1, weight * Fraction(count), x[i] - x[j]


def square(factor):
    return fractions(factor).T @ fractions(factor)


def objective(problem, metric, thresholds=None):
    theta = fractions(np.full(problem.n_nodes, 0.5) if thresholds is None else thresholds)
    loss = sum(
        w * max(0, Fraction(problem.margin) + s * (delta @ metric @ delta - theta[i] - theta[j]))
        for i, j, s, w, delta in terms(problem)
    )
    return loss + Fraction(problem.l2) / 2 * (metric**2).sum()


def is_semidefinite(matrix):
    """The coefficients of det(t I + A) are all at least 0 just when no eigenvalue is below 0."""
    rows = [[-fmpq(*Fraction(entry).as_integer_ratio()) for entry in row] for row in matrix]
    return not rows or all(c >= 0 for c in fmpq_mat(rows).charpoly().coeffs())


def dual_bound(problem, shares, lift):
    """What α = w · shares and the lift prove: 0 if they break a condition."""
    lifted = square(lift)
    gradient, flows, value = lifted.copy(), [0] * problem.n_nodes, Fraction(0)
    for (i, j, s, w, delta), share in zip(terms(problem), shares, strict=True):
        alpha = w * Fraction(share)
        gradient += alpha * s * np.outer(delta, delta)
        flows[i] += alpha * s
        flows[j] += alpha * s
        value += alpha if problem.has_node_thresholds else alpha * (Fraction(problem.margin) - s)
    if problem.diagonal:
        gradient = np.diag(gradient.diagonal())
    kept = problem.kept_columns
    if not is_semidefinite(gradient[kept][:, kept]) or (problem.has_node_thresholds and any(flows)):
        return 0
    return max(0, value - (lifted**2).sum() / (2 * Fraction(problem.l2)) if problem.l2 else value)


def made_up(problem, factor, *, thresholds=None, shares=None, lift=None, lower=0.0, upper=1e300):
    """A `Solution` of any numbers, which no solver had a hand in."""
    listed = problem.pairs.listed()
    blocks = [] if shares is None else [(listed, np.asarray(shares, dtype=float))]
    lift = np.empty((0, problem.n_features)) if lift is None else lift
    return Solution(
        problem=problem,
        factor=np.asarray(factor, dtype=float),
        thresholds=thresholds,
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


KINDS = {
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
