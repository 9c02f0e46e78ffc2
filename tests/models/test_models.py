"""The cvxpy models: what they compute, that they run, and that a changed one is caught."""

import inspect
from dataclasses import fields
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphmetric as gm
from graphmetric import battery, models
from graphmetric.data.pairs import all_pairs

GRAPH = gm.synthetic_graph(16, 2, noise=0.1, scramble=False, seed=0).explicit()
PAIRS = all_pairs(GRAPH.n_nodes)
SIGNS = np.where(GRAPH.linked(PAIRS), 1, -1)
PROBLEMS = {
    "complete_erm": gm.complete_erm(GRAPH, margin=0.2, l2=1e-4),
    "incomplete_erm": gm.incomplete_erm(GRAPH, pairs=PAIRS[::2], margin=0.2, l2=1e-4),
    "max_margin_matching": gm.max_margin_matching(GRAPH),
    "triplet_erm": gm.spml(GRAPH.subgraph(range(12))),
}
SMALL_CASES = [case for case in battery.cases("full") if case.problem.n_pairs <= 2000]


@pytest.mark.parametrize("diagonal", [False, True])
def test_each_model_on_plain_arrays_has_the_proved_optimum(diagonal):
    X, adjacency = GRAPH.features, np.zeros((16, 16), dtype=bool)
    adjacency[tuple(GRAPH.edges.T)] = adjacency[tuple(GRAPH.edges.T[::-1])] = True
    options = {"l2": 1e-3, "diagonal": diagonal}
    for model, problem in [
        (models.complete_erm(X, adjacency), gm.complete_erm(GRAPH)),
        (models.complete_erm(X, adjacency, **options), gm.complete_erm(GRAPH, **options)),
        (
            models.incomplete_erm(X, PAIRS[::2], SIGNS[::2], margin=0.2, **options),
            gm.incomplete_erm(GRAPH, pairs=PAIRS[::2], margin=0.2, **options),
        ),
        (
            models.max_margin_matching(X, PAIRS, SIGNS, **options),
            gm.max_margin_matching(GRAPH, **options),
        ),
    ]:
        proved = gm.solve(problem, route="interior-point").upper
        assert model.solve("CLARABEL") == pytest.approx(proved, rel=1e-6)


@given(st.integers(0, 2**32))
def test_the_inner_linear_program_equals_its_dual_form(seed):
    rng = np.random.default_rng(seed)
    X, factor, pairs = rng.normal(size=(7, 2)), rng.normal(size=(2, 2)), all_pairs(7)
    y, metric = (rng.random(len(pairs)) < 0.4).astype(float), factor.T @ factor
    inner = models.worst_rival(7, pairs, y, gm.pair_distances(X, metric, pairs))
    whole = models.max_margin_matching(X, pairs, 2 * y - 1, l2=0.0)
    dual = cp.Problem(whole.objective, [whole.var_dict["M"] == metric])
    assert 7 * dual.solve("CLARABEL") == pytest.approx(inner.solve("HIGHS"), abs=1e-5)


def test_the_readme_shows_the_model_that_runs():
    readme = Path(__file__).parents[2].joinpath("README.md").read_text(encoding="utf-8")
    assert inspect.getsource(models.incomplete_erm) in readme


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_small_problem_is_solved_by_its_own_model(name, monkeypatch):
    honest, calls = getattr(models, name), []
    monkeypatch.setattr(models, name, lambda *a, **k: calls.append(name) or honest(*a, **k))
    solution = gm.solve(PROBLEMS[name])
    assert (solution.certified, solution.route, solution.solver) == (True, "cvxpy", "SCS")
    assert calls == [name]


MUTATIONS = {
    "a sign": ("cp.pos(", "cp.neg("),
    "the margin": ("cp.pos(", "cp.pos(0.01 + "),
    "a dropped penalty": ("penalty(M, l2,", "0 * penalty(M, l2,"),
    "a doubled penalty": ("penalty(M, l2,", "penalty(M, 2 * l2,"),
    "no cone": ("PSD=True", "symmetric=True"),
    "an added constraint": (
        "return cp.Problem(",
        "return cp.Problem(constraints=[M[0, 1] == 0], objective=",
    ),
}


@pytest.mark.parametrize("mutation", MUTATIONS)
@pytest.mark.parametrize("name", PROBLEMS)
def test_a_changed_model_is_an_error_and_no_hand_over(name, mutation, monkeypatch):
    honest, (old, new) = getattr(models, name), MUTATIONS[mutation]
    source, namespace = inspect.getsource(honest), dict(honest.__globals__)
    assert old in source
    exec(source.replace(old, new), namespace)
    monkeypatch.setattr(models, name, namespace[name])
    with pytest.raises(gm.ModelError, match="the bounds"):
        gm.solve(PROBLEMS[name])


def test_a_subclass_is_refused():
    class Constrained(gm.ErmProblem):
        def build_model(self, *arguments):
            model = super().build_model(*arguments)
            return cp.Problem(model.objective, [model.var_dict["M"][0, 1] == 0])

    plain = PROBLEMS["complete_erm"]
    problem = Constrained(**{field.name: getattr(plain, field.name) for field in fields(plain)})
    with pytest.raises(gm.InputError, match="solve cannot take the subclass Constrained"):
        gm.solve(problem)


@pytest.mark.parametrize("case", battery.cases("full"), ids=lambda case: case.name)
def test_the_battery_is_certified_through_cvxpy_alone(case):
    solution = gm.solve(case.problem, route="cvxpy")
    assert solution.certified
    assert "interior" not in solution.solver
    assert solution.lower <= case.upper
    assert case.lower <= solution.upper


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("solver", ["SCS", "CLARABEL"])
@pytest.mark.parametrize("case", SMALL_CASES, ids=lambda case: case.name)
def test_the_whole_model_is_well_conditioned(case, solver):
    problem, model = case.problem, case.problem.to_cvxpy()
    optimum = pytest.approx(case.upper, rel=1e-3, abs=0 if case.upper else 1e-3)
    assert model.solve(solver) == optimum
    metric, value = np.zeros((problem.n_features,) * 2), model.var_dict["M"].value
    kept = problem.kept_columns
    metric[np.ix_(kept, kept)] = np.diag(value) if problem.diagonal else value
    assert problem.objective(metric) == optimum


@pytest.mark.parametrize("l2", [0.0, 1e-3])
def test_the_whole_model_takes_constraints_in_the_users_units(l2):
    graph = gm.Graph(GRAPH.features * [0.1, 100], GRAPH.edges)
    model = gm.complete_erm(graph, l2=l2).to_cvxpy()
    constrained = cp.Problem(model.objective, [model.var_dict["M"][0, 1] == 0])
    diagonal = gm.solve(gm.complete_erm(graph, l2=l2, diagonal=True))
    assert constrained.solve("CLARABEL") == pytest.approx(diagonal.upper, rel=1e-5)
    assert "M" not in constrained.var_dict  # the whitened variable cannot be mistaken for it
