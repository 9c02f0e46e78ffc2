"""Flipping every held-out label changes the degrees and the edge count, and must change no fit."""

import numpy as np
import pytest

import graphmetric as gm
from graphmetric.learning.cutting import cutting_planes
from graphmetric.learning.extragradient import dual_extragradient
from graphmetric.learning.relaxation_cost import relaxation_cost
from graphmetric.learning.selection import choose_b
from graphmetric.learning.subgradient import worst_offender_descent
from graphmetric.learning.tasks import augment
from graphmetric.learning.transduction import transductive


def relaxed(method, **options):
    return lambda g, seen: method(gm.max_margin_matching(g, observed=seen), **options).factor


FITS = {
    "solve": relaxed(gm.solve),
    "extragradient": relaxed(dual_extragradient, max_iterations=60),
    "worst offender": relaxed(worst_offender_descent, max_iterations=5),
    "cutting planes": lambda g, seen: cutting_planes(g, observed=seen, max_iterations=4).factor,
    "relaxation cost": lambda g, seen: relaxation_cost(g, observed=seen, rtol=0.1).excess,
    "transductive": lambda g, seen: transductive(g, seen, b=2, rtol=0.1).factor,
    "choose b": lambda g, seen: choose_b(g, seen).scores,
    "augment": lambda g, seen: augment(g, observed=seen).distances,
    "augment, choosing l2": lambda g, seen: augment(g, observed=seen, b=2, l2="auto").factor,
    "augmented edges": lambda g, seen: augment(g, observed=seen).added,
}


@pytest.mark.parametrize("name", FITS)
def test_held_out_labels_reach_no_fit(planted, split, name):
    graph = planted(14, noise=0.1)
    seen, hidden = split(graph)
    flipped = np.vstack([seen[graph.linked(seen)], hidden[~graph.linked(hidden)]])
    fit = FITS[name]
    np.testing.assert_array_equal(fit(graph, seen), fit(gm.Graph(graph.features, flipped), seen))


def test_an_observed_label_does_reach_the_fit(planted, split):
    graph = planted(14, noise=0.1)
    seen, _ = split(graph)
    fewer = gm.Graph(graph.features, seen[graph.linked(seen)][3:])
    assert not np.allclose(FITS["solve"](graph, seen), FITS["solve"](fewer, seen))
