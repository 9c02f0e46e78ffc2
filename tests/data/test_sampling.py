import numpy as np
import pytest

import graphmetric as gm
from graphmetric.data.pairs import all_pairs, pair_ranks

IMPLICIT = gm.synthetic_graph(12, 2, noise=0.2, seed=0)
GRAPH = IMPLICIT.explicit()
DESIGNS = {
    "with replacement": lambda seed: gm.sample_pairs(GRAPH, 30, seed=seed),
    "without": lambda seed: gm.sample_pairs(GRAPH, 30, replace=False, seed=seed),
    "bernoulli": lambda seed: gm.sample_bernoulli(GRAPH, 0.4, seed=seed),
    "poisson": lambda seed: gm.sample_poisson(GRAPH, edge_rate=0.9, non_edge_rate=0.3, seed=seed),
    "implicit": lambda seed: gm.sample_poisson(
        IMPLICIT, edge_rate=0.9, non_edge_rate=0.3, seed=seed
    ),
    "nodes": lambda seed: gm.sample_nodes(GRAPH, 8, seed=seed),
}


@pytest.mark.parametrize("design", DESIGNS)
def test_every_pair_has_the_expected_weight_of_complete_erm(design):
    weights = np.zeros((400, GRAPH.n_pairs))
    for seed, row in enumerate(weights):
        problem = gm.incomplete_erm(GRAPH, pairs=DESIGNS[design](seed))
        row[pair_ranks(problem.pairs.nodes)] = problem.weights(problem.pairs)
    errors = np.abs(weights.mean(axis=0) - 1 / GRAPH.n_pairs)
    assert (errors < 5 * weights.std(axis=0) / np.sqrt(len(weights))).all()


def test_full_rates_take_every_pair_once():
    for sample in [
        gm.sample_pairs(GRAPH, GRAPH.n_pairs, replace=False),
        gm.sample_bernoulli(GRAPH, 1),
        gm.sample_poisson(GRAPH, edge_rate=1, non_edge_rate=1),
        gm.sample_nodes(GRAPH, GRAPH.n_nodes),
    ]:
        assert sorted(pair_ranks(sample.pairs)) == list(range(GRAPH.n_pairs))


def test_data_splitting_is_equation_6():
    assert gm.split_pairs(gm.Graph(np.zeros((5, 1)), [])).pairs.tolist() == [[0, 2], [1, 3]]


def test_half_a_trillion_pairs_are_sampled_without_listing_them():
    graph = gm.Graph(np.zeros((10**6, 1)), [[0, 1]])
    assert len(gm.sample_pairs(graph, 100, replace=False)) == 100
    assert 300 < len(gm.sample_bernoulli(graph, 1e-9)) < 700
    assert 300 < len(gm.sample_poisson(graph, edge_rate=1, non_edge_rate=1e-9)) < 700


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: gm.sample_pairs(GRAPH, 0), "n_pairs must be a whole number"),
        (lambda: gm.sample_pairs(GRAPH, 67, replace=False), "67 different pairs from 66"),
        (lambda: gm.sample_pairs(GRAPH, 10**12), "too many to list"),
        (lambda: gm.sample_pairs(GRAPH, 5, seed=-1), "seed must be"),
        (lambda: gm.sample_bernoulli(GRAPH, 0), "rate must be above 0"),
        (lambda: gm.sample_bernoulli(GRAPH, 2), "from 0 to 1"),
        (lambda: gm.sample_nodes(GRAPH, 13), "13 different nodes from 12"),
    ],
)
def test_impossible_draws_say_why(draw, message):
    with pytest.raises(gm.InputError, match=message):
        draw()


def test_the_generator_follows_the_paper():
    clean, noisy = (gm.synthetic_graph(200, 3, noise=p, seed=4) for p in (0, 0.1))
    pairs = all_pairs(200)
    assert clean.linked(pairs).mean() == pytest.approx(0.2, abs=1e-3)
    assert (clean.linked(pairs) != noisy.linked(pairs)).mean() == pytest.approx(0.1, abs=0.01)
    assert (noisy.linked(pairs) == noisy.linked(pairs[:, ::-1])).all()
    assert (noisy.linked(pairs) == noisy.explicit().linked(pairs)).all()
    test_graph = clean.model.draw(200, seed=5)
    assert gm.reconstruction_risk(test_graph, clean.model.true_metric) < 1e-4
