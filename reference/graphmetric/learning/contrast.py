"""A closed-form metric for networks that the max-margin program can say nothing about.

That program's optimum is Q = 0 if, under every metric, some rival that shares no edge with the
true network is as short. A few long edges are enough for that, so it happens on noisy networks.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh

from graphmetric.arrays import Floats
from graphmetric.data.graph import Graph
from graphmetric.numerics.distances import differences

SHRINKAGE = 0.01
"""Of Σ_edges towards Σ_pairs, so that no direction is stretched more than a hundredfold."""

RIDGE = 1e-6
"""Added to both, on columns of range 1, so that constant and dependent columns do no harm."""


def contrast_factor(graphs: Sequence[Graph], diagonal: bool) -> Floats:
    """L for the positive part of Σ_edges⁻¹ − Σ_pairs⁻¹, where Σ is the mean of δδᵀ.

    If differences were Gaussian, this D would be their log-likelihood ratio (Köstinger and
    others, 2012). It stretches the directions in which edges are shorter than other pairs.
    """
    centred = np.vstack([g.features - g.features.mean(axis=0) for g in graphs])
    deltas = np.vstack([differences(g.features, g.edges) for g in graphs])
    scales = np.ptp(centred, axis=0)
    scales[scales == 0] = 1.0
    centred, deltas = centred / scales, deltas / scales
    pairs, edges = 2 * centred.T @ centred / len(centred), deltas.T @ deltas / len(deltas)
    if diagonal:
        pairs, edges = np.diag(np.diag(pairs)), np.diag(np.diag(edges))
    ridge = RIDGE * np.eye(len(scales))
    ratios, axes = eigh((1 - SHRINKAGE) * edges + SHRINKAGE * pairs + ridge, pairs + ridge)
    return (axes * np.sqrt(np.maximum(1 / ratios - 1, 0))).T / scales
