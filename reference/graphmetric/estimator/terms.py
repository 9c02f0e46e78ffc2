"""The terms whose weighted sum is a pair's log-odds of a link.

    score(i, j) = θ_i + θ_j − a ‖z_i − z_j‖² − b ‖p_i − p_j‖² − c ‖u_i − u_j‖² + d ⟨t_i, t_j⟩
                  + e g_i g_j + the terms that count paths

Here z is a node's position under the learned metric, p the mean position of its neighbourhood, u
and t its dense and sparse blocks, and g its log-degree. Its threshold θ is linear in its
log-degree, known or guessed, in g², and in ‖z‖², ‖p‖² and ‖u‖², so that each distance can turn into
an inner product.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints, row_blocks
from graphmetric.estimator.paths import KNOWN_NODE_PATHS, NEW_NODE_PATHS, PATH_TERMS, Paths
from graphmetric.numerics.distances import squared_distances

DISTANCE_TERMS = ("learned distance", "neighbourhood distance", "euclidean distance")
NODE_TERMS = (
    "learned length",
    "neighbourhood length",
    "euclidean length",
    "degree",
    "guessed degree",
    "known",
    "squared degree",
)
"""The terms of θ."""

TERMS = (*DISTANCE_TERMS, "cosine", *NODE_TERMS, "degree product", *PATH_TERMS)
"""The order of the weights in a model file."""

NON_NEGATIVE = (*DISTANCE_TERMS, "cosine", *PATH_TERMS)
"""Being closer never counts against a pair."""

_DEGREES = ("degree", "known", "squared degree", "degree product")
_WORDS = ("cosine", "links of word lookalikes", "word lookalike")
SWITCHED_BY = {
    "hubs": (*NODE_TERMS, "degree product"),
    "memory": ("neighbourhood distance", "neighbourhood length", *_DEGREES, *PATH_TERMS),
    "euclidean": ("euclidean distance", "euclidean length", *_WORDS),
}
"""The terms that each of the learner's switches turns off."""

BOTH_NEW, ONE_NEW, BOTH_KNOWN = KINDS = range(3)
"""A pair's kind is the number of its nodes whose neighbours are known."""

_COMMON = (*DISTANCE_TERMS, "cosine", *NODE_TERMS[:-1])
TERMS_OF_KIND = {
    BOTH_NEW: _COMMON,
    ONE_NEW: (*_COMMON, "squared degree", *NEW_NODE_PATHS),
    BOTH_KNOWN: (*_COMMON, "squared degree", "degree product", *KNOWN_NODE_PATHS),
}
"""The terms whose weights are fitted for each kind of pair."""


def allowed_terms(kind: int, switches: Collection[str]) -> list[str]:
    """The terms of a kind of pair, when only these switches are on."""
    off = {term for name, terms in SWITCHED_BY.items() if name not in switches for term in terms}
    return [term for term in TERMS_OF_KIND[kind] if term not in off]


@dataclass(frozen=True, eq=False)
class NodeProfiles:
    """What the score needs of each node of a table.

    Attributes:
        points: z, p and u, by the name of their distance.
        words: t.
        traits: The terms of θ, by name.
        paths: The nodes' places in the known graph.
    """

    points: dict[str, Floats]
    words: Any
    traits: dict[str, Floats]
    paths: Paths

    def kinds(self, pairs: Ints) -> Ints:
        return self.paths.known[pairs].sum(axis=1)

    def term(self, name: str, pairs: Ints) -> Floats:
        """One of `TERMS`, for each pair. Distances count negative."""
        if name in DISTANCE_TERMS:
            return -squared_distances(self.points[name], pairs)
        if name in NODE_TERMS:
            return self.traits[name][pairs[:, 0]] + self.traits[name][pairs[:, 1]]
        if name in PATH_TERMS:
            return self.paths.count(name).of_pairs(pairs)
        if name == "cosine":
            return inner_products(self.words, pairs)
        return self.traits["degree"][pairs[:, 0]] * self.traits["degree"][pairs[:, 1]]

    def terms(self, names: Collection[str], pairs: Ints) -> Floats:
        """A row for each pair, and a column for each of these terms."""
        return np.column_stack([self.term(name, pairs) for name in names])


def inner_products(words: Any, pairs: Ints) -> Floats:
    """For each pair, the inner product of two rows of a sparse matrix."""
    products = np.zeros(len(pairs))
    if words.nnz:
        # Slicing a sparse matrix has a high fixed cost, so the blocks are eight times the usual.
        for block in row_blocks(len(pairs), words.nnz // (8 * words.shape[0])):
            products[block] = (words[pairs[block, 0]] * words[pairs[block, 1]]).sum(axis=1)
    return products
