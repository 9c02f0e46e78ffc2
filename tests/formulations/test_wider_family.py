"""Triplets, LMNN, SPML and the variants of the hinge, against closed forms and naive cvxpy."""

import itertools
import tracemalloc

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphmetric as gm
from benchmarks.hard_problems import hard_variant
from graphmetric import models

LINE = np.array([[0.0], [1.0], [3.0]])
FAR, NEAR = gm.Graph(LINE, [(0, 2)]), gm.Graph(LINE, [(0, 1)])
FOUR = np.array([[0.0], [1.0], [3.0], [4.0]])
OPTIMA = [
    (gm.complete_erm(FAR, trace=0.1), 133 / 270),
    (gm.complete_erm(FAR, loss="squared_hinge"), 1 / 3),
    (gm.complete_erm(FAR, margin=1, learn_threshold=True), 2 / 3),
    (gm.complete_erm(NEAR, margin=1, trace=0.1, learn_threshold=True), 1 / 15),
    (gm.spml(NEAR, l2=9), 3 / 8),
    (gm.lmnn(FOUR, list("aabb"), k=1, pull=0.5), 2 / 3),
]
PROGRAMS = ["complete", "weighted", "triplets", "lmnn", "spml"]
ROUTES = ["cvxpy", "interior-point", "matrix-free"]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(("problem", "optimum"), OPTIMA, ids=str)
def test_the_optima_on_the_line(problem, optimum, route):
    solution = gm.solve(problem, route=route)
    assert solution.certified
    assert solution.lower <= optimum <= solution.upper
    assert problem.objective(solution.metric) == pytest.approx(optimum, rel=1e-8)


def drawn(program, seed):
    """A random problem, and the same written out row by row: its model, with M and t."""
    rng = np.random.default_rng(seed)
    n, X = 8, rng.normal(size=(8, 2))
    labels, margin = rng.permutation([0, 0, 0, 0, 1, 1, 1, 1]), rng.uniform(0.2, 2)
    graph = gm.Graph.from_labels(X, labels)
    options = {
        "l2": rng.choice([0, 0.05]),
        "trace": rng.choice([0, 0.05]),
        "loss": rng.choice(["hinge", "squared_hinge"]),
        "diagonal": rng.random() < 0.3,
    }
    M, t, linear = cp.Variable((2, 2), PSD=True), cp.Variable(), 0

    def D(i, j):
        return (X[i] - X[j]) @ M @ (X[i] - X[j])

    triplets = [(i, j, k) for i, j, k in itertools.permutations(range(n), 3)]
    by_class = [(i, j, k) for i, j, k in triplets if labels[i] == labels[j] != labels[k]]
    if program in ("complete", "weighted"):
        options |= {"margin": margin, "learn_threshold": rng.random() < 0.5}
        pairs = list(itertools.combinations(range(n), 2))
        weights, problem = np.full(len(pairs), 1 / len(pairs)), gm.complete_erm(graph, **options)
        if program == "weighted":
            pairs = [*pairs[::-1], *((j, i) for i, j in pairs[:5])]
            weights = rng.random(len(pairs)) * (rng.random(len(pairs)) < 0.9)
            problem = gm.incomplete_erm(graph, pairs=pairs, weights=weights, **options)
        threshold = t if options["learn_threshold"] else 1
        rows = [
            margin + (1 if labels[i] == labels[j] else -1) * (D(i, j) - threshold) for i, j in pairs
        ]
    else:
        if program == "triplets":
            chosen = [triplets[k] for k in rng.integers(len(triplets), size=20)] + by_class[:9] * 2
            given = rng.random(len(chosen)) if rng.random() < 0.5 else None
            weights = np.full(len(chosen), 1 / len(chosen)) if given is None else given
            problem = gm.triplet_erm(X, chosen, margin, weights=given, **options)
        elif program == "spml":
            chosen, weights = by_class, np.full(len(by_class), 1 / len(by_class))
            problem = gm.spml(graph, margin=margin, **options)
        else:
            pull, margin = rng.uniform(0, 0.9), 1
            mates = [[j for j in range(n) if j != i and labels[j] == labels[i]] for i in range(n)]
            targets = [
                sorted(mates[i], key=lambda j: sum((X[i] - X[j]) ** 2))[:2] for i in range(n)
            ]
            chosen = [(i, j, k) for i, j, k in by_class if j in targets[i]]
            weights = np.full(len(chosen), 1 - pull)
            linear = pull * sum(D(i, j) for i in range(n) for j in targets[i])
            problem = gm.lmnn(X, labels, 2, pull, **options)
        rows = [margin + D(i, j) - D(i, k) for i, j, k in chosen]
    slack = cp.Variable(len(rows), nonneg=True)
    objective = weights @ (slack if options["loss"] == "hinge" else cp.square(slack)) + linear
    objective += options["trace"] * (M[0, 0] + M[1, 1]) + options["l2"] / 2 * cp.sum(cp.square(M))
    constraints = [slack >= cp.hstack(rows), *[M[0, 1] == 0] * options["diagonal"]]
    return problem, cp.Problem(cp.Minimize(objective), constraints), M


@pytest.mark.parametrize("program", PROGRAMS)
@settings(max_examples=4)
@given(seed=st.integers(0, 2**32), route=st.sampled_from(ROUTES))
def test_a_naive_formulation_agrees(program, seed, route):
    problem, naive, M = drawn(program, seed)
    optimum = pytest.approx(naive.solve("CLARABEL"), rel=1e-5, abs=1e-7)
    solution = gm.solve(problem, 1e-7, route=route)
    assert (solution.lower, solution.upper) == (optimum, optimum)
    assert problem.to_cvxpy().solve("CLARABEL") == optimum

    metric = np.diag(np.random.default_rng(seed).random(2) + 0.1)
    fixed = cp.Problem(naive.objective, [*naive.constraints, metric == M])
    assert problem.objective(metric) == pytest.approx(fixed.solve("CLARABEL"), rel=1e-6, abs=1e-7)


@settings(max_examples=25)
@given(st.integers(0, 2**32))
def test_bounds_hold_exactly_on_hard_problems(tmp_path_factory, seed):
    problem, path = hard_variant(seed, 20).problem, tmp_path_factory.mktemp("hard") / "proof.gmc"
    gm.write_certificate(solution := gm.solve(problem), path)
    proof = gm.verify(path, problem)
    assert solution.lower <= proof.exact_lower <= proof.exact_upper <= solution.upper


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_contradictory_triplets_on_indicator_features_are_certified(loss, tmp_path):
    """M = I changes no row, so G must vanish exactly, whatever the rows' weights."""
    rng = np.random.default_rng(0)
    triplets = rng.random((300, 9)).argsort(axis=1)[:, :3]
    problem = gm.triplet_erm(np.eye(9), triplets, weights=rng.random(300), loss=loss)
    gm.write_certificate(solution := gm.solve(problem), tmp_path / "proof.gmc")
    assert solution.lower > 0
    assert gm.verify(tmp_path / "proof.gmc", problem).certified


def test_lmnn_with_more_columns_than_nodes_has_the_optimum_zero():
    X = np.random.default_rng(0).normal(size=(10, 14))
    solution = gm.solve(gm.lmnn(X, np.arange(10) % 2))
    assert solution.certified
    assert solution.upper < 1e-20


def test_the_models_on_plain_arrays_have_the_proved_optimum():
    problem, _, _ = drawn("lmnn", 0)
    X, classes, targets = problem.features, problem.triplets.classes, problem.triplets.targets
    triplets, adjacency = (
        problem.rows.listed().nodes,
        (classes == classes[:, None]) ^ np.eye(8, dtype=bool),
    )
    for model, same in [
        (models.lmnn(X, targets, triplets), gm.lmnn(X, classes, 2)),
        (models.triplet_erm(X, triplets, trace=0.1), gm.triplet_erm(X, triplets, trace=0.1)),
        (models.spml(X, adjacency), gm.spml(gm.Graph(X, adjacency))),
    ]:
        proved = gm.solve(same, route="interior-point").upper
        assert model.solve("CLARABEL") == pytest.approx(proved, rel=1e-6)


@pytest.mark.parametrize("build", [gm.lmnn, lambda X, y: gm.spml(gm.Graph.from_labels(X, y))])
@pytest.mark.parametrize("width", [3, 24])
def test_all_triplets_have_the_optimum_of_their_list(build, width):
    rng = np.random.default_rng(width)
    labels = np.arange(48) % 6
    whole = build(rng.standard_t(3, (48, width)) + labels[:, None], labels)
    rows = whole.rows.listed()
    listed = gm.triplet_erm(whole.features, rows.nodes, weights=whole.weights(rows), l2=whole.l2)
    solution = gm.solve(whole)
    pulled = whole.pull * gm.pair_distances(whole.features, solution.metric, whole.triplets.targets)
    assert solution.certified
    assert listed.objective(solution.metric) + pulled.sum() == pytest.approx(solution.upper, 1e-9)
    some = rng.integers(len(rows), size=50)
    assert np.array_equal(whole.rows[some].nodes, rows.nodes[some])
    assert np.array_equal(whole.rows.places_of(rows[some]), some)


def test_all_triplets_are_never_listed():
    labels = np.arange(400) % 2
    graph = gm.Graph.from_labels(np.random.default_rng(0).normal(size=(400, 2)), labels)
    tracemalloc.start()
    problem = gm.spml(graph)
    value, peak = problem.objective(np.zeros((2, 2))), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert problem.n_rows == 400 * 199 * 200
    assert value == pytest.approx(1)
    assert peak < 8 * problem.n_rows


def test_a_learned_threshold_is_found_alike_without_storing_the_rows(monkeypatch):
    graph = gm.synthetic_graph(150, 3, noise=0.1, seed=0)
    problem = gm.complete_erm(graph, margin=0.5, learn_threshold=True)
    solution = gm.solve(problem)
    monkeypatch.setattr("graphmetric.formulations.threshold.STORED_ROWS", 0)
    assert problem.objective(solution.metric) == pytest.approx(solution.upper, rel=1e-8)
    fixed = gm.complete_erm(graph, margin=0.5 / solution.threshold)
    rescaled = solution.threshold * fixed.objective(solution.metric / solution.threshold)
    assert rescaled == pytest.approx(solution.upper, rel=1e-8)


def test_the_multipliers_are_an_array_beside_the_rows():
    solution = gm.solve(OPTIMA[4][0])
    assert solution.problem.rows.listed().nodes.tolist() == [[0, 1, 2], [1, 0, 2]]
    assert solution.multipliers == pytest.approx([0, 0.5], abs=1e-7)


def test_ties_among_targets_go_to_the_lower_row():
    problem = gm.lmnn([[0], [1], [-1], [5], [5], [5]], list("aaabbb"), k=1)
    assert problem.triplets.targets[:, 1].tolist() == [1, 0, 0, 4, 3, 3]


def test_labels_and_triplets_go_by_the_nodes_ids():
    frame = pd.DataFrame({"x": FOUR[:, 0]}, index=list("pqrs"))
    labels = pd.Series(list("abab"), index=list("prqs"))
    assert gm.Graph.from_labels(frame, labels).edges.tolist() == [[0, 1], [2, 3]]
    assert gm.solve(gm.lmnn(frame, labels, k=1)).upper == pytest.approx(2 / 3)
    assert gm.triplet_erm(frame, [("s", "r", "p")]).triplets.nodes.tolist() == [[3, 2, 0]]


@given(st.integers(0, 2**32))
def test_the_order_of_weighted_rows_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    pairs, weights = gm.all_pairs(3)[rng.integers(3, size=20)], rng.random(20)
    order = rng.permutation(20)
    one = gm.incomplete_erm(FAR, pairs=pairs, weights=weights)
    other = gm.incomplete_erm(FAR, pairs=pairs[order, ::-1], weights=weights[order])
    assert np.array_equal(one.pairs.counts, other.pairs.counts)


REFUSALS = {
    "class 'b' has 1 member, but k = 1 needs 2": lambda: gm.lmnn(FOUR, list("aaab"), k=1),
    "has 2 members, but k = 3 needs 4 in each class: lower k": lambda: gm.lmnn(FOUR, list("aabb")),
    "two classes or more, but every label is 7": lambda: gm.lmnn(FOUR, [7] * 4),
    "one class for each of the 4 nodes": lambda: gm.lmnn(FOUR, [0, 1]),
    r"row 2 \(from 0\) has no label": lambda: gm.Graph.from_labels(FOUR, [0, 0, np.nan, 1]),
    "pull must be below 1": lambda: gm.lmnn(FOUR, list("aabb"), 1, 1.0),
    "target 2 of node 1 is of another": lambda: gm.lmnn(
        FOUR, list("aabb"), targets=[[1], [2], [3], [2]]
    ),
    "target 0 of node 0 is the node": lambda: gm.lmnn(
        FOUR, list("aabb"), targets=[[0], [0], [3], [2]]
    ),
    r"targets must have shape \(4, k\)": lambda: gm.lmnn(FOUR, list("aabb"), targets=[1, 0, 3, 2]),
    "row 1 of triplets repeats node 2": lambda: gm.triplet_erm(LINE, [(0, 1, 2), (2, 1, 2)]),
    "row 0 of triplets names node 3": lambda: gm.triplet_erm(LINE, [(0, 1, 3)]),
    r"triplets must have shape \(m, 3\)": lambda: gm.triplet_erm(LINE, [(0, 1)]),
    "no triplets were given": lambda: gm.triplet_erm(LINE, []),
    "weight of row 0 of triplets is negative": lambda: gm.triplet_erm(
        LINE, [(0, 1, 2)], weights=[-1]
    ),
    "row 0 of pairs must be 0, or from": lambda: gm.incomplete_erm(
        FAR, pairs=[(0, 1)], weights=[np.nan]
    ),
    "every weight is 0": lambda: gm.incomplete_erm(FAR, pairs=[(0, 1)], weights=[0]),
    "need as many weights": lambda: gm.incomplete_erm(FAR, pairs=[(0, 1)], weights=[1, 1]),
    "weights need the pairs": lambda: gm.incomplete_erm(FAR, 2, weights=[1, 1]),
    "triplets need a margin above 0": lambda: gm.spml(NEAR, margin=0),
    "both a neighbour and a non-neighbour": lambda: gm.spml(gm.Graph(LINE, [])),
    "a learned threshold needs a margin": lambda: gm.complete_erm(FAR, learn_threshold=True),
    "needs both edges and non-edges": lambda: gm.complete_erm(
        gm.Graph(LINE, []), 1, learn_threshold=True
    ),
    "loss must be 'hinge' or 'squared_hinge'": lambda: gm.complete_erm(FAR, loss="log"),
    "trace must be a finite number": lambda: gm.complete_erm(FAR, trace=-1),
    "the paper's hinge, not trace 0.1": lambda: gm.stochastic_subgradient(OPTIMA[0][0]),
}


@pytest.mark.parametrize("words", REFUSALS)
def test_bad_input_is_refused_with_its_cause(words):
    with pytest.raises(gm.InputError, match=words):
        REFUSALS[words]()


@settings(max_examples=6)
@given(st.integers(0, 2**32), st.booleans())
def test_merging_the_triplets_of_a_dense_graph_changes_no_bound(tmp_path_factory, seed, is_tied):
    rng, path = np.random.default_rng(seed), tmp_path_factory.mktemp("dense") / "proof.gmc"
    X = rng.integers(4, size=(50, 3)) if is_tied else rng.standard_t(2, size=(50, 3))
    problem = gm.spml(gm.Graph.from_labels(X, X[:, 0] + rng.normal(size=50) > X[:, 0].mean()))
    gm.write_certificate(solution := gm.solve(problem), path)
    proof = gm.verify(path, problem)
    assert solution.certified
    assert solution.lower <= proof.exact_lower <= proof.exact_upper <= solution.upper


@pytest.mark.parametrize("margin", [1e-9, 1e7])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_a_margin_only_sets_the_units(margin, loss, tmp_path):
    graph, power = gm.synthetic_graph(70, 3, noise=0.05, seed=0), 1 + (loss != "hinge")
    options = {"loss": loss, "learn_threshold": True}
    plain = gm.solve(gm.complete_erm(graph, 1, l2=1e-6, trace=1e-3, **options))
    penalties = {"l2": 1e-6 * margin ** (power - 2), "trace": 1e-3 * margin ** (power - 1)}
    problem = gm.complete_erm(graph, margin, **penalties, **options)
    gm.write_certificate(solution := gm.solve(problem), tmp_path / "proof.gmc")
    assert gm.verify(tmp_path / "proof.gmc", problem).certified
    assert solution.upper == pytest.approx(plain.upper * margin**power, rel=2e-8, abs=0)
