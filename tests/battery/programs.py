"""Each builder, as a function of a graph whose nodes alternate between two classes."""

import numpy as np

import graphmetric as gm


def triplets_of(graph):
    i = np.arange(graph.n_nodes)
    return np.c_[i, np.roll(i, 2), np.roll(i, 1)][np.r_[i, 0, 0, 1]]


def labels_of(graph):
    return np.arange(graph.n_nodes) % 2


WIDER = {
    "trace": lambda g: gm.complete_erm(g, trace=0.01),
    "squared": lambda g: gm.incomplete_erm(g, 40, loss="squared_hinge", diagonal=True),
    "threshold": lambda g: gm.complete_erm(g, 1.0, "balanced", learn_threshold=True),
    "triplets": lambda g: gm.triplet_erm(g, triplets_of(g), 0.5, l2=0.1),
    "weights": lambda g: gm.triplet_erm(
        g, triplets_of(g), weights=np.sqrt(np.arange(2, g.n_nodes + 5))
    ),
    "lmnn": lambda g: gm.lmnn(g, labels_of(g), k=2, pull=0.3, trace=0.1),
    "spml": lambda g: gm.spml(g, loss="squared_hinge"),
}
