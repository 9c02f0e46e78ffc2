import numpy as np
import pytest

import graphmetric as gm
from graphmetric.data.pairs import all_pairs
from graphmetric.learning.distances import distance_matrix


@pytest.fixture(scope="session")
def planted():
    """Makes a graph that is shortest in its first two columns, beside two louder ones."""

    def make(n, b=2, seed=0, noise=0.0, structure=None):
        rng = np.random.default_rng(seed)
        points = rng.normal(size=(n, 4))
        costs = distance_matrix(points[:, :2] + noise * rng.normal(size=(n, 2)))
        network = gm.b_matching(costs, b) if structure is None else structure(costs)
        return gm.Graph(points * [1, 1, 8, 8], network.edges)

    return make


@pytest.fixture(scope="session")
def split():
    """Deals a graph's pairs into the observed and the held-out."""

    def deal(graph, share=0.6, seed=0):
        pairs = all_pairs(graph.n_nodes)
        seen = np.random.default_rng(seed).random(len(pairs)) < share
        return pairs[seen], pairs[~seen]

    return deal
