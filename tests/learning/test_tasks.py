from functools import partial

import numpy as np
import pandas as pd
import pytest

import graphmetric as gm
from graphmetric.data.pairs import all_pairs
from graphmetric.inference.cliques import union_of_cliques
from graphmetric.inference.evaluation import recall
from graphmetric.inference.structures import structure_of
from graphmetric.inference.tours import chain, cycle
from graphmetric.inference.trees import spanning_forest, spanning_tree
from graphmetric.learning import penalty_selection, selection, training
from graphmetric.learning.cutting import StructuredFit
from graphmetric.learning.selection import choose_b
from graphmetric.learning.tasks import augment, filter_network, initialise

LINE = np.array([[0], [1], [2], [100], [101], [102]])
TRUE_METRIC = np.diag([1.0, 1, 0, 0])


def test_initialise_carries_the_metric_and_b_to_new_nodes(planted):
    new = planted(40, 3, seed=1)
    prediction = initialise(new, train=planted(30, 3))
    assert prediction.certified
    assert len(prediction.added) == 60
    assert recall(new, prediction) > 3 * recall(new, initialise(new.features, b=3))


def test_units_do_not_change_a_prediction(planted):
    old, new = planted(20), planted(20, seed=1)
    units = np.array([1e-7, 1e6, 1, 1e-3])
    moved = initialise((new.features + 50) * units, train=gm.Graph(old.features * units, old.edges))
    plain = initialise(new, train=old)
    assert moved.edges.tolist() == plain.edges.tolist()
    np.testing.assert_allclose(moved.distances, plain.distances, rtol=1e-3, atol=1e-3)


def test_without_rescaling_the_fit_is_the_plain_program(planted):
    graph = planted(12)
    metric = initialise(graph, train=graph, l2=0.3, rescale=False).metric
    assert gm.check(gm.max_margin_matching(graph, 0.3), metric, 2e-6).status == "optimal"


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("tree", spanning_tree),
        ("forest", partial(spanning_forest, n_trees=3)),
        ("chain", chain),
        ("cycle", cycle),
        ("cliques", partial(union_of_cliques, sizes=3)),
        ("degree-distribution", spanning_tree),
    ],
)
def test_a_structure_takes_its_size_from_the_training_network(planted, name, make):
    graph = planted(9, structure=make)
    prediction = initialise(graph.features[::-1], name, train=graph)
    structure_of(name, prediction.edges, 9)  # raises if it is of another kind
    assert len(prediction.edges) == graph.n_edges
    assert isinstance(prediction.fit, StructuredFit) == (name in ("tree", "forest"))


def test_a_tree_can_be_predicted_from_a_network_that_is_none(planted):
    assert initialise(planted(8), "tree", train=planted(10)).fit.problem.formulation == "matching"
    with pytest.raises(gm.InputError, match="does not have the structure 'tree'"):
        initialise(planted(8), "tree", train=planted(10), exact=True)


def test_a_function_serves_as_a_structure():
    across = partial(gm.b_matching, b=1, sides=[0, 0, 0, 1, 1, 1])
    assert initialise(LINE, across).edges.tolist() == [[0, 3], [1, 4], [2, 5]]


def test_a_given_metric_is_used_as_it_is(planted):
    graph = planted(20)
    named = gm.Graph(graph.features, [], ids=[f"n{row}" for row in range(20)])
    prediction = initialise(named, b=2, metric=TRUE_METRIC)
    assert prediction.links == [(f"n{i}", f"n{j}") for i, j in graph.edges]
    assert prediction.fit is None


def test_an_odd_total_leaves_the_farthest_node_short_and_says_so():
    prediction = initialise([[0], [1], [50], [100], [101]], b=1)
    assert prediction.edges.tolist() == [[0, 1], [3, 4]]
    assert "Degree below b at 1 of 5 nodes" in repr(prediction)


@pytest.mark.parametrize("options", [{}, {"transductive": True, "rtol": 1e-2}])
def test_augment_keeps_what_is_known_and_finds_the_rest(planted, split, options):
    graph = planted(24, 3)
    seen, hidden = split(graph)
    prediction = augment(graph, observed=seen, b=3, **options)
    assert (gm.Graph(graph.features, prediction.edges).linked(seen) == graph.linked(seen)).all()
    assert recall(graph, prediction, pairs=hidden) > 0.8
    assert prediction.certified == (not options)


def test_augment_from_edges_alone(planted):
    graph = planted(40, 4)
    prediction = augment(gm.Graph(graph.features, np.delete(graph.edges, slice(0, None, 4), 0)))
    assert prediction.selection.b == 4
    assert len(prediction.removed) == 0
    assert recall(graph, prediction, pairs=graph.edges[::4]) > 0.8


def test_a_hub_keeps_its_known_edges():
    star = gm.Graph(LINE, [(0, 1), (0, 2), (0, 3)])
    prediction = augment(star, b=1, metric=[[1]])
    assert prediction.added.tolist() == [[4, 5]]
    assert prediction.notes == (
        "Degree above b at 1 of 6 nodes: their known edges alone are more.",
    )


@pytest.mark.parametrize("b", [2, 5])
def test_validation_finds_b(planted, split, b):
    graph = planted(40, b)
    chosen = choose_b(graph, split(graph, 0.7)[0])
    assert chosen.b == b
    assert {b - 1, b + 1} <= set(chosen.candidates)


def test_many_edges_need_one_fit_to_choose_b_and_to_predict(planted, monkeypatch):
    graph, fits = planted(60, 6), []
    monkeypatch.setattr(selection, "ENOUGH_EDGES", 40)
    monkeypatch.setattr(training, "solve", lambda *a, **k: fits.append(a) or gm.solve(*a, **k))
    prediction = augment(graph.with_edges(np.delete(graph.edges, slice(0, None, 5), 0)))
    assert (prediction.selection.b, len(fits)) == (6, 1)


def test_a_terminal_shows_the_steps(planted, monkeypatch, capsys):
    monkeypatch.setattr("graphmetric.budget.QUIET_SECONDS", 0)
    monkeypatch.setattr("graphmetric.budget.REDRAW_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    graph = planted(20, 3)
    augment(graph.with_edges(graph.edges[5:]))
    shown = capsys.readouterr().err
    assert all(step in shown for step in ("Choosing b", "learning the metric", "pricing all pairs"))


def test_validation_tries_only_the_candidates_given(planted, split):
    graph = planted(20, 3)
    chosen = choose_b(graph, split(graph)[0], candidates=[9, 3], metric=TRUE_METRIC)
    assert (chosen.b, chosen.candidates.tolist()) == (3, [3, 9])


def with_false_edges(graph, count):
    false = np.random.default_rng(0).choice(all_pairs(graph.n_nodes), count)
    return gm.Graph(graph.features, np.vstack([graph.edges, false]))


def test_filter_survives_as_many_false_edges_as_true(planted):
    graph = planted(40, 3)
    noisy = with_false_edges(graph, 60)
    prediction = filter_network(noisy, b=3)
    assert prediction.certified
    assert len(prediction.added) == 0
    assert (
        recall(graph, prediction)
        > 0.9
        > recall(graph, filter_network(noisy, b=3, metric=np.eye(4)))
    )


def test_filter_still_learns_when_true_edges_are_missing_too(planted):
    graph = planted(60, 4)
    partial_graph = gm.Graph(graph.features, np.delete(graph.edges, slice(0, None, 5), 0))
    prediction = filter_network(with_false_edges(partial_graph, 60), b=4)
    assert prediction.fit.certified
    assert recall(partial_graph, prediction) > 0.9


def test_filter_keeps_as_many_edges_as_the_degrees_allow():
    star = gm.Graph(LINE, [(0, 1), (0, 2), (0, 3), (4, 5)])
    prediction = filter_network(star, b=1, metric=[[1]])
    assert prediction.edges.tolist() == [[0, 1], [4, 5]]
    assert prediction.removed.tolist() == [[0, 2], [0, 3]]


def test_a_closed_form_stands_in_when_the_optimum_is_the_zero_metric(planted):
    graph = planted(40, 3)
    prediction = initialise(graph, b=3, train=with_false_edges(graph, 60))
    assert prediction.fit is None
    assert prediction.zero_optimum
    assert not prediction.certified
    assert repr(prediction).startswith("Not certified. The max-margin optimum is Q = 0")
    assert "closed-form estimate stands in" in prediction.notes[0]
    assert recall(graph, prediction) > 2 * recall(graph, initialise(graph, b=3))


def test_a_metric_that_a_large_penalty_makes_short_is_kept(planted):
    graph = planted(20)
    prediction = initialise(graph, train=graph, l2=1000)
    assert prediction.distances.mean() < 0.1
    assert prediction.fit.certified


@pytest.mark.parametrize("seed", range(3))
def test_validation_passes_over_a_penalty_that_leaves_no_metric(planted, monkeypatch, seed):
    monkeypatch.setattr(penalty_selection, "L2_GRID", (1e15, 0.01))
    prediction = initialise(planted(20, 3, 1), train=planted(30, 3), l2="auto", seed=seed)
    assert prediction.l2 == 0.01
    assert prediction.certified


def test_labels_beat_positions(planted):
    old, new, names = planted(20), planted(20, seed=1), list("abcd")
    nodes = pd.DataFrame(new.features, columns=names, index=[f"n{row}" for row in range(20)])
    train = gm.Graph(pd.DataFrame(old.features, columns=names)[names[::-1]], old.edges)
    plain = initialise(new, train=old)
    assert initialise(nodes, train=train).edges.tolist() == plain.edges.tolist()
    metric = pd.DataFrame(plain.metric, index=names, columns=names).iloc[::-1, [1, 0, 3, 2]]
    b = pd.Series([1, 3] + [2] * 18, index=nodes.index)
    by_label = initialise(nodes, b=b[::-1], metric=metric)
    assert by_label.edges.tolist() == initialise(new, b=[*b], metric=plain.metric).edges.tolist()


def test_a_matrix_by_position_is_a_factor_only_where_it_can_be_no_metric():
    features, factor = np.array([[0.0, 0], [1, 2]]), np.array([[2.0, 1], [0, 1]])
    metric = factor.T @ factor
    assert gm.distance_matrix(features, factor)[0, 1] == 20
    assert gm.distance_matrix(features, factor=factor)[0, 1] == 20
    assert gm.distance_matrix(features, metric=metric)[0, 1] == pytest.approx(20)
    assert gm.distance_matrix(features, np.eye(2))[0, 1] == 5
    with pytest.raises(gm.InputError, match="pass either metric= or factor="):
        gm.distance_matrix(features, metric)


def interrupted_solve(*arguments, **options):
    raise gm.Interrupted(gm.solve(*arguments, **options | {"time_limit": 0}))


def test_ctrl_c_in_the_fit_leaves_a_prediction_that_is_not_certified(planted, monkeypatch):
    monkeypatch.setattr(training, "solve", interrupted_solve)
    with pytest.raises(gm.Interrupted) as stop:
        augment(planted(20), b=3)
    assert (stop.value.result.network.degrees == 3).all()
    assert not stop.value.result.certified


@pytest.mark.parametrize("options", [{}, {"b": 3, "l2": "auto"}])
def test_ctrl_c_in_validation_leaves_no_prediction(planted, monkeypatch, options):
    monkeypatch.setattr(training, "solve", interrupted_solve)
    with pytest.raises(gm.Interrupted) as stop:
        augment(planted(20), **options)
    assert stop.value.result is None


PAIRED = gm.Graph(LINE, [(0, 1), (2, 3)])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: initialise(LINE), "'b-matching' needs b"),
        (lambda: initialise(LINE, train=PAIRED), "degrees of the training networks vary"),
        (lambda: initialise(LINE, b=6), "only 5 others"),
        (lambda: initialise(LINE, "tree", b=2), "b does not apply to the structure 'tree'"),
        (lambda: initialise(LINE, "star"), "must be one of b-matching"),
        (lambda: initialise(LINE, "tree", n_edges=2), "needs a b-matching with b"),
        (lambda: initialise(LINE, b=1, metric=[[-1]]), "not positive semidefinite"),
        (lambda: initialise(LINE, b=1, metric=[[1]], train=PAIRED), "not both"),
        (lambda: initialise(np.eye(4), b=1, train=PAIRED), "differ in their number of features"),
        (lambda: initialise(LINE, b=1, train=LINE), "must be a Graph"),
        (lambda: augment(PAIRED), "too few to choose b"),
        (lambda: augment(PAIRED, b=1, observed=[(4, 5)]), "no observed edge"),
        (lambda: augment(PAIRED, b=1, transductive=True), "needs the observed pairs"),
        (lambda: filter_network(gm.Graph(LINE, []), b=1), "no edges to filter"),
        (lambda: initialise(np.zeros((100_001, 1)), b=1), "past the limit of 100,000"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(gm.InputError, match=words):
        call()
