import itertools
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import graphmetric as gm
from graphmetric import budget
from graphmetric.data.pairs import all_pairs
from graphmetric.estimator import paths, ranking
from graphmetric.estimator.link_costs import LinkCosts
from graphmetric.estimator.links import bare_graph
from graphmetric.estimator.logistic import fit_logistic
from graphmetric.estimator.memory import Memory
from graphmetric.estimator.paths import Paths
from graphmetric.estimator.score import ScoreWeights
from graphmetric.estimator.terms import (
    BOTH_KNOWN,
    DISTANCE_TERMS,
    KINDS,
    NODE_TERMS,
    NON_NEGATIVE,
    TERMS,
    TERMS_OF_KIND,
    NodeProfiles,
)


def random_model(rng, n):
    """Any weights, on a table of known and new nodes with small whole numbers, so with ties."""
    n_known, shape = rng.integers(3, 20), (len(KINDS), len(TERMS))
    graph = bare_graph(rng.integers(n_known, size=(n_known, 2)), n_known)
    own_words, words = (sparse.csr_array(rng.random((size, 3)).round()) for size in (n_known, n))
    memory = Memory.of(np.zeros((n_known, 2), int), rng.random((n_known, 2)), own_words, graph)
    places = rng.permutation(max(n, n_known) + rng.integers(5))[:n]
    points = {name: rng.integers(-4, 5, (n, 2)).astype(float) for name in DISTANCE_TERMS}
    profiles = NodeProfiles(
        points,
        words,
        {name: rng.integers(-1, 2, n).astype(float) for name in NODE_TERMS},
        Paths(memory, np.where(places < n_known, places, -1), points["learned distance"], words),
    )
    weights = rng.integers(-2, 3, shape) * rng.integers(2, size=shape)
    weights = np.where(np.isin(TERMS, NON_NEGATIVE), abs(weights), weights)
    for kind in KINDS:
        weights[kind] *= np.isin(
            TERMS, TERMS_OF_KIND[kind] + ("known edge",) * (kind == BOTH_KNOWN)
        )
    return ScoreWeights(weights.astype(float), rng.standard_normal(len(KINDS))), profiles


@settings(max_examples=40)
@given(st.integers(0, 10_000), st.integers(1, 40), st.integers(1, 12), st.integers(1, 12))
def test_the_search_finds_what_sorting_finds(seed, n, k, width):
    rng = np.random.default_rng(seed)
    score, profiles = random_model(rng, n)
    barred, sources = (rng.random((n, n)) < 0.1) | np.eye(n, dtype=bool), rng.permutation(n)[::2]
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (
            ("SOURCE_CELL", 3),
            ("TARGET_CELL", 2),
            ("TILE_COLUMNS", width),
            ("TILE_CELLS", 1),
        ):
            patch.setattr(ranking, name, value)
        patch.setattr(paths, "DENSE_SHARE", [0.1, 99][seed % 2])
        pairs, odds = ranking.top_partners(score, profiles, sources, k, sparse.csr_array(barred))
    matrix = score.log_odds(profiles, np.argwhere(np.ones((n, n)))).reshape(n, n)
    np.testing.assert_allclose(matrix, matrix.T, atol=1e-9)
    best = [np.sort(matrix[source][~barred[source]])[::-1][:k] for source in sources]
    assert pairs[:, 0].tolist() == np.repeat(sources, [len(row) for row in best]).tolist()
    assert len(set(map(tuple, pairs))) == len(pairs)
    np.testing.assert_allclose(odds, np.concatenate(best), atol=1e-9)
    np.testing.assert_allclose(odds, np.where(barred, np.nan, matrix)[tuple(pairs.T)], atol=1e-9)


@pytest.mark.parametrize("data", ["people", "documents"])
def test_top_k_agrees_with_the_scores_of_pairs(data, request):
    (features, edges), model = map(request.getfixturevalue, (data, f"{data}_model"))
    source, ids = edges[0, 0], model.node_ids_
    known = set(edges[(edges == source).any(axis=1)].ravel())
    table = model.predict_pairs(features, [(source, other) for other in ids if other not in known])
    pd.testing.assert_frame_equal(
        model.top_k(features, 5, nodes=[source], known_edges=edges),
        table.nlargest(5, "score").reset_index(drop=True),
    )


def test_top_k_stops_at_the_partners_there_are(fitted, geometric):
    assert len(fitted.top_k(geometric[1].features[:3], 10**9)) == 6
    assert fitted.top_k(geometric[1].features[:1]).empty
    assert fitted.decision_function(geometric[1].features, []).shape == (0,)


def test_a_terminal_sees_the_progress_of_a_fit_and_of_top_k(quick, people, monkeypatch):
    shown = []
    monkeypatch.setattr(budget.Budget, "show", lambda line: shown.append(line.status))
    quick.fit(*people).top_k(people[0])
    assert {"trial 1 on held-out nodes", "validating on hidden edges", "48 of 48 nodes"} <= {*shown}


def test_top_k_builds_no_square_array(fitted):
    features = np.random.default_rng(0).random((5000, 3))
    tracemalloc.start()
    table = fitted.top_k(features, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(table) == 10_000
    assert peak < 5000**2 / 2  # less than half a byte for each pair


def test_the_network_is_the_best_with_its_degrees(documents_model, documents):
    words, degrees, pairs = documents[0][:5], [2, 2, 2, 1, 1], all_pairs(5)
    scores = documents_model.decision_function(words, pairs)
    best = max(
        scores[list(chosen)].sum()
        for chosen in itertools.combinations(range(10), 4)
        if np.bincount(pairs[list(chosen)].ravel(), minlength=5).tolist() == degrees
    )
    network = documents_model.predict_network(words, degrees)
    assert network.optimal
    assert -network.cost == pytest.approx(best)


@given(st.integers(0, 10_000), st.integers(2, 20))
def test_the_costs_of_a_network_are_the_scores_in_tiles_and_in_pairs(seed, n):
    score, profiles = random_model(np.random.default_rng(seed), n)
    costs, pairs = LinkCosts(score, profiles, 0.5), all_pairs(n)
    np.testing.assert_allclose(costs.of(pairs), 0.5 - score.log_odds(profiles, pairs), atol=1e-9)
    tile = costs._tile(np.arange(n), np.arange(n))
    for entries in tile[tuple(pairs.T)], tile.T[tuple(pairs.T)]:
        assert (abs(entries - costs.of(pairs)) <= costs.errors[pairs].sum(axis=1)).all()


def test_degrees_go_by_id_and_known_edges_stay(people_model, people):
    frame, degrees = people[0].iloc[:4], {"c#1": 1, "NA": 1, "7": 2, "007": 2}
    network = people_model.predict_network(frame, degrees, known_edges=[("NA", "007")])
    assert network.edges.tolist() == [[0, 1], [0, 2], [1, 3]]
    with pytest.raises(gm.InputError, match="degrees has 0 values for node '7'"):
        people_model.predict_network(frame, {"007": 1})
    with pytest.raises(gm.InputError, match="degrees has 2 values for node '7'"):
        people_model.predict_network(frame, pd.Series([2, 1, 1, 1, 2], [*frame.index, "7"]))


def test_a_network_too_large_is_refused_at_once(fitted):
    with pytest.raises(gm.TooLargeError, match="top k instead"):
        fitted.predict_network(np.ones((100_001, 3)), 2)


def test_ids_tell_twins_apart_and_otherwise_they_share_a_mean():
    keys, values = np.array([[1, 10], [1, 11], [2, 12]]), np.array([[2.0], [4.0], [8.0]])
    memory = replace(Memory.empty(1, 0), keys=keys, values=values)
    asked = np.array([[1, 11], [1, 99], [2, 99], [3, 99]])
    assert memory.recall(asked, np.full((4, 1), -1.0)).ravel().tolist() == [4, 3, 8, -1]
    assert memory.identify(asked).tolist() == [1, -1, 2, -1]
    # A node that is there under its own id cannot also be another row.
    assert memory.identify(np.array([[2, 99], [2, 12]])).tolist() == [-1, 2]


def test_the_logistic_fit_agrees_with_scikit_learn_and_keeps_its_bounds():
    rng = np.random.default_rng(0)
    terms, counts = rng.standard_normal((4000, 2)) * [1, 100], rng.uniform(1, 3, 4000)
    linked = rng.logistic(size=4000) < terms @ [1, -0.01] - 1
    # Heavy samples make its penalty negligible.
    expected = LogisticRegression(solver="newton-cholesky").fit(terms, linked, 1e6 * counts)
    weights, offset = fit_logistic(terms, linked, counts, np.array([True, False]))
    np.testing.assert_allclose([*weights, offset], [*expected.coef_[0], *expected.intercept_], 0.01)
    assert fit_logistic(terms, linked, counts, np.array([True, True]))[0][1] == 0


def test_a_term_that_is_zero_but_for_rounding_gets_no_weight():
    linked = np.arange(100) < 50
    weights, _ = fit_logistic(1e-16 * linked[:, None], linked, np.ones(100), np.array([False]))
    assert weights.tolist() == [0]
