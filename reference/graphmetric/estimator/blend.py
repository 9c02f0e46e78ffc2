"""The score of a pair: a weighted sum of a few terms, which is the log-odds of a link.

    score(i, j) = θ_i + θ_j − a ‖z_i − z_j‖² − b ‖p_i − p_j‖² − c ‖u_i − u_j‖² + d ⟨t_i, t_j⟩

Here z is a node's position under the learned metric, p the mean position of its neighbourhood, and
u and t its dense and sparse blocks. Its threshold θ is linear in its degree, known or guessed, and
in ‖z‖², ‖p‖² and ‖u‖², so that each distance can turn into an inner product.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_curve

from graphmetric.arrays import Bools, Floats, Ints, row_blocks
from graphmetric.estimator.encoding import EncodedNodes
from graphmetric.estimator.logistic import fit_logistic
from graphmetric.numerics.distances import squared_distances

# Each term, and the parts of the model that must be switched on for it. Those of a pair come first.
TERMS = {
    "learned distance": (),
    "neighbourhood distance": ("memory",),
    "euclidean distance": ("euclidean",),
    "cosine": ("euclidean",),
    "learned length": ("hubs",),
    "neighbourhood length": ("hubs", "memory"),
    "euclidean length": ("hubs", "euclidean"),
    "degree": ("hubs", "memory"),
    "guessed degree": ("hubs",),
    "known": ("hubs", "memory"),
}
N_PAIR_TERMS = 4


@dataclass(frozen=True, eq=False)
class Profiles:
    """What the score needs of each node.

    Attributes:
        points: z, p and u.
        words: t.
        traits: The terms of θ, a column each.
    """

    points: tuple[Floats, ...]
    words: Any
    traits: Floats

    @classmethod
    def of(
        cls,
        *,
        positions: Floats,
        neighbourhoods: Floats,
        rows: EncodedNodes,
        degree: Floats,
        guessed_degree: Floats,
        known: Floats,
    ) -> "Profiles":
        points = positions, neighbourhoods, rows.dense
        traits = np.column_stack([*map(squared_lengths, points), degree, guessed_degree, known])
        return cls(points, rows.sparse, traits)

    def terms(self, pairs: Ints) -> Floats:
        """The value of each of `TERMS` for each pair; distances count negative."""
        return np.column_stack(
            [
                *(-squared_distances(points, pairs) for points in self.points),
                inner_products(self.words, pairs),
                self.traits[pairs[:, 0]] + self.traits[pairs[:, 1]],
            ]
        )


@dataclass(frozen=True, eq=False)
class Blend:
    """A weight for each of `TERMS`, and a constant."""

    weights: Floats
    offset: float

    @classmethod
    def learn(cls, terms: Floats, linked: Bools, parts: Collection[str]) -> "Blend":
        """Logistic regression with balanced classes, in which no distance may attract."""
        used = np.array([set(needs) <= set(parts) for needs in TERMS.values()])
        balance = np.where(linked, 1, linked.sum() / (~linked).sum())
        return cls(
            *fit_logistic(terms * used, linked, balance, np.arange(len(TERMS)) < N_PAIR_TERMS)
        )

    def calibrated(self, scores: Floats, linked: Bools, counts: Floats) -> tuple["Blend", float]:
        """The blend as log-odds at the graph's own density, and the cut with the best F1.

        Args:
            scores: This blend's scores of labelled pairs.
            linked: Their labels.
            counts: How many pairs of the graph each stands for.
        """
        counts = counts / counts[linked].mean()
        (slope,), shift = fit_logistic(scores[:, None], linked, counts, np.array([True]))
        precision, recall, cuts = precision_recall_curve(linked, scores, sample_weight=counts)
        best = np.argmax(precision * recall / np.maximum(precision + recall, 1e-300))
        # Midway to the next score down, so that rounding cannot move a tie across.
        cut = (cuts[best] + (cuts[best - 1] if best else cuts[0] - 1)) / 2
        return Blend(slope * self.weights, slope * self.offset + shift), float(slope * cut + shift)

    def scores(self, profiles: Profiles, pairs: Ints) -> Floats:
        scores = np.empty(len(pairs))
        for block in row_blocks(len(pairs), len(TERMS)):
            scores[block] = profiles.terms(pairs[block]) @ self.weights + self.offset
        return scores

    def thresholds(self, profiles: Profiles) -> Floats:
        """θ."""
        return profiles.traits @ self.weights[N_PAIR_TERMS:] + self.offset / 2

    def factors(self, profiles: Profiles) -> tuple[Floats, Floats, Any]:
        """A, B and a sparse W for which the matrix of all scores is A Bᵀ + W Wᵀ."""
        *distances, cosine = self.weights[:N_PAIR_TERMS]
        points = np.hstack(
            [
                np.sqrt(2 * weight) * (block if weight else block[:, :0])
                for weight, block in zip(distances, profiles.points, strict=True)
            ]
        )
        own, ones = self.thresholds(profiles) - squared_lengths(points) / 2, np.ones(len(points))
        words = np.sqrt(cosine) * (profiles.words if cosine else profiles.words[:, :0])
        return np.column_stack([points, own, ones]), np.column_stack([points, ones, own]), words


def squared_lengths(points: Floats) -> Floats:
    return np.einsum("ij,ij->i", points, points)


def inner_products(words: Any, pairs: Ints) -> Floats:
    products = np.zeros(len(pairs))
    if words.nnz:
        for block in row_blocks(len(pairs), words.nnz // (8 * words.shape[0])):
            products[block] = (words[pairs[block, 0]] * words[pairs[block, 1]]).sum(axis=1)
    return products
