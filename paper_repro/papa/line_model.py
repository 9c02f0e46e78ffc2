"""A model simple enough for exact 0-1 minimisers and closed-form risks.

The theorems are about minimisers of the 0-1 loss, which no convex program finds. So take nodes x
uniform on [0, 1], and link two of them with probability η = ½ + h if |x − x′| ≤ τ, and ½ − h
otherwise. The rules g_t = 1{|x − x′| ≤ t} have VC dimension 1, and hold the Bayes rule g_τ.
"""

from dataclasses import dataclass
from functools import cached_property
from math import comb
from typing import Any

import numpy as np

import graphmetric as gm
from graphmetric.arrays import Bools, Floats, Ints
from graphmetric.data.pairs import pair_ranks

TAU = 1 - np.sqrt(0.5)  # half of all pairs are this close
VC_DIMENSION = 1

MAX_NODES = 5_000
"""A graph keeps several numbers for every pair, which at this size take about a gigabyte."""


def share_within(t: Any) -> Any:
    """F(t) = P(|x − x′| ≤ t)."""
    return 2 * t - t**2


def excess_risk(t: Any, h: Any) -> Any:
    """Λ(g_t) = R(g_t) − R*."""
    return 2 * h * np.abs(share_within(t) - share_within(TAU))


def risk(t: float, h: float) -> float:
    return 0.5 - h + excess_risk(t, h)


def excess_risk_given(x: Floats, t: float, h: float) -> Floats:
    """E[q_g(X₁, X₂, e) | X₁ = x], the excess risk of the pairs at one node."""

    def reach(radius: float) -> Floats:
        return np.minimum(x + radius, 1) - np.maximum(x - radius, 0)

    return 2 * h * np.abs(reach(t) - reach(TAU))


def node_variance(t: float, h: float) -> float:
    """Var(E[q_g | X₁]), by the midpoint rule."""
    return float(excess_risk_given((np.arange(10_000) + 0.5) / 10_000, t, h).var())


def link_probability(distances: Floats, h: Any) -> Floats:
    """η."""
    return 0.5 + h * np.where(distances <= TAU, 1, -1)


def excess_loss(distances: Floats, linked: Bools | Floats, t: float) -> Floats:
    """q_g for each pair. It is affine in the label, so η in place of `linked` gives q̃_g."""
    disagreement = (distances <= t).astype(float) - (distances <= TAU)
    return disagreement * (1 - 2.0 * linked)


@dataclass(frozen=True, eq=False)
class LineGraph:
    """Nodes, and a uniform number for each pair that decides its label whatever h is."""

    features: Floats
    coins: Floats

    @classmethod
    def draw(cls, n: int, rng: np.random.Generator) -> "LineGraph":
        return cls(rng.random((n, 1)), rng.random(comb(n, 2)))

    @cached_property
    def nodes(self) -> gm.Graph:
        """The nodes alone, for the sampling designs to draw from."""
        return gm.Graph(self.features, [])

    @cached_property
    def distances(self) -> Floats:
        """|x − x′| for every pair, in rank order."""
        first, second = gm.all_pairs(len(self.features)).T
        return np.abs(self.features[first, 0] - self.features[second, 0])

    @cached_property
    def order(self) -> Ints:
        """The ranks of the pairs, from the closest to the farthest."""
        return np.argsort(self.distances)

    def labels(self, h: float) -> Bools:
        return self.coins < link_probability(self.distances, h)

    def counts(self, pairs: Ints) -> Ints:
        """How often each pair of the graph occurs among these."""
        return np.bincount(pair_ranks(pairs), minlength=len(self.coins))


def empirical_risks(linked: Bools, counts: Any) -> Floats:
    """For pairs sorted by distance, the risk of the rule that links the first 0, 1, 2, ..."""
    steps = np.cumsum(np.where(linked, -counts, counts))
    return (linked @ counts + np.concatenate([[0], steps])) / counts.sum()


def best_threshold(distances: Floats, linked: Bools, counts: Ints) -> float:
    """An exact 0-1 minimiser on sorted pairs: the middle of the first best interval."""
    taken = int(np.argmin(empirical_risks(linked, counts)))
    below = distances[taken - 1] if taken else 0.0
    return float(below + (distances[taken] if taken < len(distances) else 1.0)) / 2
