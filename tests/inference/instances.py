"""Awkward costs, and answers by exhaustive search that share no code with the package."""

from fractions import Fraction
from functools import cache
from itertools import combinations

import numpy as np


def symmetric(square):
    upper = np.triu(square, 1)
    return upper + upper.T


def squared_distances(points):
    points = np.reshape(points, (len(points), -1)).astype(float)
    return ((points[:, None] - points) ** 2).sum(axis=2)


def clustered(rng, n, n_clusters=3, spread=0.01):
    centres = rng.random((n_clusters, 2))[rng.integers(n_clusters, size=n)]
    return squared_distances(centres + spread * rng.standard_normal((n, 2)))


KINDS = {
    "signed": lambda rng, n: rng.standard_normal((n, n)),
    "ties": lambda rng, n: rng.integers(-1, 2, (n, n)).astype(float),
    "near ties": lambda rng, n: 0.1 * rng.integers(1, 5, (n, n)),
    "last bits": lambda rng, n: 1 + 2.0**-52 * rng.integers(0, 9, (n, n)),
    "huge": lambda rng, n: 1e300 * rng.standard_normal((n, n)),
    "tiny": lambda rng, n: 1e-300 * rng.standard_normal((n, n)),
    "subnormal": lambda rng, n: 5e-324 * rng.integers(0, 99, (n, n)),
    "offset": lambda rng, n: 1e15 + rng.standard_normal((n, n)),
    "outliers": lambda rng, n: np.where(rng.random((n, n)) < 0.4, 1e15, 1e-3 * rng.random((n, n))),
    "all scales": lambda rng, n: rng.normal(0, 10.0 ** rng.integers(-300, 300, (n, n))),
    "clusters": clustered,
    "tight clusters": lambda rng, n: clustered(rng, n, spread=1e-9),
}


def awkward_costs(rng, n, kind=None):
    return symmetric(KINDS[kind or rng.choice(list(KINDS))](rng, n))


def exact(cost):
    """A float as a whole number of the smallest floats."""
    return int(Fraction(cost) * 2**1074)


def exact_cost(costs, edges):
    return sum(exact(costs[i, j]) for i, j in edges)


def edge_set(edges):
    return {tuple(sorted(edge)) for edge in np.asarray(edges).tolist()}


def random_rules(rng, n):
    """Half of the time, some pairs forced in and more forced out."""
    pairs = list(combinations(range(n), 2))
    draws = rng.random(len(pairs)) if rng.random() < 0.5 else np.full(len(pairs), 0.5)
    return {
        "forced_in": {pair for pair, draw in zip(pairs, draws, strict=True) if draw < 0.05},
        "forced_out": {pair for pair, draw in zip(pairs, draws, strict=True) if draw > 0.8},
    }


def least_with_degrees(costs, low, high, n_edges=None, forced_in=(), forced_out=()):
    """The exact least cost, or None, from every choice of later partners for each node in turn."""
    n = len(costs)
    prices = {pair: exact(costs[pair]) for pair in combinations(range(n), 2)}

    @cache
    def least(i, degrees, missing):
        if i == n:
            return None if missing else 0
        needed = {j for j in range(n) if (i, j) in forced_in}
        free = [j for j in range(i + 1, n) if (i, j) not in forced_out and degrees[j - i] < high[j]]
        totals = []
        for count in range(max(low[i] - degrees[0], 0), high[i] - degrees[0] + 1):
            for mates in filter(needed.issubset, combinations(free, count)):
                later = tuple(degrees[j - i] + (j in mates) for j in range(i + 1, n))
                rest = least(i + 1, later, None if missing is None else missing - count)
                if rest is not None:
                    totals.append(rest + sum(prices[i, j] for j in mates))
        return min(totals, default=None)

    return least(0, (0,) * n, n_edges)
