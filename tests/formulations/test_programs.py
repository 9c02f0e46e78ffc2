"""The programs against second formulations: loops over pairs, the inner LP, and enumeration."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import graphmetric as gm

SEEDS = st.integers(0, 2**32)
LINE = gm.Graph([[0.0], [1.0], [3.0]], [[0, 2]])


def small_case(seed, max_nodes=8):
    rng = np.random.default_rng(seed)
    n, q = rng.integers(3, max_nodes + 1), rng.integers(1, 4)
    pairs = np.array(list(itertools.combinations(range(n), 2)))
    linked = rng.random(len(pairs)) < 0.35
    features, factor = rng.normal(size=(n, q)), rng.normal(size=(q, q))
    distances = np.array([np.sum((factor @ (features[i] - features[j])) ** 2) for i, j in pairs])
    return gm.Graph(features, pairs[linked]), factor.T @ factor, pairs, linked, distances


@given(SEEDS, st.sampled_from([None, "balanced", {"edge": 3, 0: 0.5}]))
def test_the_erm_objective_is_the_weighted_hinge(seed, class_weight):
    graph, metric, pairs, linked, distances = small_case(seed, max_nodes=30)
    hinges = np.maximum(0, 0.2 + np.where(linked, 1, -1) * (distances - 1))
    if class_weight == "balanced":
        loss = np.mean([hinges[side].mean() for side in (linked, ~linked) if side.any()])
    else:
        loss = np.mean(hinges * (np.where(linked, 3, 0.5) if class_weight else 1))
    options = {"margin": 0.2, "class_weight": class_weight, "l2": 0.1}
    for problem in (
        gm.complete_erm(graph, **options),
        gm.incomplete_erm(graph, pairs=pairs, **options),
    ):
        assert problem.objective(metric) == pytest.approx(loss + 0.05 * np.sum(metric**2))
    assert gm.reconstruction_risk(graph, metric) == pytest.approx(
        np.mean((distances <= 1) != linked)
    )


def networks_with_degrees(pairs, missing):
    """Every 0-1 vector over the pairs with these degrees."""
    if not len(pairs):
        yield from [] if missing.any() else [()]
        return
    if missing.max() > len(pairs):
        return
    for taken in (0, 1):
        left = missing.copy()
        left[pairs[0]] -= taken
        # The pairs come node by node, so a node that does not occur again must be full.
        if left.min() >= 0 and (left[pairs[0, 0]] == 0 or pairs[0, 0] in pairs[1:]):
            yield from ((taken, *rest) for rest in networks_with_degrees(pairs[1:], left))


@given(SEEDS)
def test_matching_equals_its_inner_lp_and_is_never_below_the_integer_program(seed):
    graph, random_metric, pairs, y, _ = small_case(seed)
    problem = gm.max_margin_matching(graph, l2=0.1)
    solution = gm.solve(problem)
    incidence = [(pairs == node).any(axis=1) for node in range(graph.n_nodes)]
    rivals = np.array(list(networks_with_degrees(pairs, graph.degrees.copy())))
    for metric, ours in [
        (random_metric, problem.objective(random_metric)),
        (solution.metric, solution.upper),
    ]:
        distances = gm.pair_distances(graph.features, metric, pairs)
        # (y − z)ᵀD + Δ(y, z) = yᵀ(D + 1) − zᵀ(D + 2y − 1)
        costs, constant = distances + 2 * y - 1, y @ (distances + 1)
        relaxed = constant - linprog(costs, A_eq=incidence, b_eq=graph.degrees, bounds=(0, 1)).fun
        penalty = 0.05 * np.sum(metric**2)
        assert ours == pytest.approx(penalty + relaxed / graph.n_nodes, abs=1e-7)
        assert ours >= penalty + (constant - (rivals @ costs).min()) / graph.n_nodes - 1e-9


@pytest.mark.parametrize("diagonal", [False, True])
@pytest.mark.parametrize(
    "build",
    [
        lambda graph, **shape: gm.complete_erm(graph, 0.1, "balanced", **shape),
        lambda graph, **shape: gm.incomplete_erm(graph, 200, l2=0.01, **shape),
        lambda graph, **shape: gm.max_margin_matching([graph, graph], **shape),
    ],
)
def test_the_model_that_is_handed_out_has_the_same_optimum(build, diagonal):
    problem = build(gm.synthetic_graph(15, 3, noise=0.1, seed=1), diagonal=diagonal)
    model = problem.to_cvxpy()
    assert model.solve("CLARABEL") == pytest.approx(gm.solve(problem).upper, rel=1e-6)
    value = model.var_dict["M"].value
    assert problem.objective(np.diag(value) if diagonal else value) == pytest.approx(
        model.value, rel=1e-6
    )


def test_a_pair_drawn_twice_counts_twice():
    pairs = [[0, 2], [2, 0], [0, 1]]
    assert gm.incomplete_erm(LINE, pairs=pairs).objective([[0.5]]) == pytest.approx((7 + 0.5) / 3)
    assert gm.reconstruction_risk(LINE, [[2.0]], pairs) == pytest.approx(2 / 3)


def test_a_distance_of_exactly_one_predicts_an_edge():
    assert gm.predict_edges(LINE.features, [[1.0]], [[0, 1], [1, 2]]).tolist() == [True, False]
    assert gm.reconstruction_risk(gm.Graph(LINE.features, [[0, 1]]), [[1.0]]) == 0
    assert gm.reconstruction_risk(gm.Graph(LINE.features, []), [[1.0]]) == pytest.approx(1 / 3)


def test_the_rank_rule_applies_only_to_a_full_unpenalised_metric():
    x, z = np.random.default_rng(0).normal(size=(2, 20))
    graph = gm.Graph(np.column_stack([x, 0 * x + 7, z, 0.3 * x + 0.7 * z, x * x]), [[0, 1]])
    assert gm.complete_erm(graph).dropped_columns.tolist() == [1, 3]
    assert gm.complete_erm(graph, l2=1).dropped_columns.tolist() == []
    assert gm.complete_erm(graph, diagonal=True).dropped_columns.tolist() == []


def test_the_rank_rule_sees_the_difference_of_two_nearly_equal_columns():
    start, noise = np.random.default_rng(0).normal(size=(2, 20))
    end = start + 1e-8 * noise
    graph = gm.Graph(np.column_stack([start, end, end - start]), [[0, 1]])
    assert gm.complete_erm(graph).dropped_columns.tolist() == [2]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: gm.complete_erm(LINE, margin=-1), "margin must be a finite number, from 0"),
        (lambda: gm.complete_erm(LINE, l2=1e300), "l2 must be 0, or from 1e-100 to 1e"),
        (lambda: gm.complete_erm(LINE, l2=np.nan), "l2 must be a finite number"),
        (lambda: gm.complete_erm(LINE, class_weight="even"), "class_weight must be None"),
        (lambda: gm.complete_erm(LINE, class_weight={1: 0}), "cost of class 1"),
        (lambda: gm.complete_erm(LINE.features), "expected a Graph"),
        (lambda: gm.incomplete_erm(LINE), "either n_pairs or pairs"),
        (lambda: gm.incomplete_erm(LINE, pairs=[]), "holds no pairs"),
        (
            lambda: gm.incomplete_erm(LINE, pairs=[[1, 1]]),
            "row 0 of pairs pairs node 1 with itself",
        ),
        (lambda: gm.max_margin_matching(LINE, l2=0), "l2 above 0"),
        (lambda: gm.max_margin_matching([LINE, gm.Graph(np.eye(2), [])]), "number of features"),
        (lambda: gm.complete_erm(gm.Graph(np.zeros((10**5, 1)), [])), "4,999,950,000 pairs"),
        (lambda: gm.complete_erm(gm.Graph(np.zeros((2, 2001)), [])), "2,001 feature columns"),
        (lambda: gm.complete_erm(gm.Graph([[0], [1e200]], [])), "column 0 spans 1e\\+200"),
        (lambda: gm.complete_erm(gm.Graph(np.zeros((30_000, 1)), [])).to_cvxpy(), "coefficients"),
        (lambda: gm.complete_erm(LINE).objective(np.eye(2)), r"shape \(1, 1\)"),
    ],
)
def test_bad_options_name_the_cause(build, message):
    with pytest.raises(gm.InputError, match=message):
        build()
