"""The paper's three ways to choose the training pairs, at budgets that grow with n."""

import numpy as np

import graphmetric as gm
from graphmetric.arrays import Ints

COMPLETE, SPLITTING = "complete", "data splitting"
BUDGET_POWERS = {"B = n": 1.0, "B = n√n": 1.5, "B = n²": 2.0}
METHODS = [COMPLETE, SPLITTING, *BUDGET_POWERS]


def method_sample(
    method: str, graph: gm.Graph | gm.ImplicitGraph, rng: np.random.Generator
) -> Ints:
    """The pairs that a method trains on."""
    n = len(graph.features)
    if method == COMPLETE:
        return gm.all_pairs(n)
    if method == SPLITTING:
        return gm.split_pairs(graph).pairs
    return gm.sample_pairs(graph, round(n ** BUDGET_POWERS[method]), seed=rng).pairs
