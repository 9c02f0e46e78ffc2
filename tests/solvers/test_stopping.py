"""Routes, limits, failures and interruptions."""

import itertools
import pickle
import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.reductions.solvers.solving_chain import SolvingChain

import graphmetric as gm
from graphmetric import budget, threads
from graphmetric.formulations.whitening import whiten
from graphmetric.solvers.smoothing import coverage
from graphmetric.solvers.smoothing.objective import smooth
from graphmetric.solvers.subgradient import stochastic_subgradient

GRAPH = gm.synthetic_graph(80, 4, noise=0.05, seed=0).explicit()
PROBLEM = gm.complete_erm(GRAPH)


@pytest.fixture(scope="module")
def optimum():
    return gm.solve(PROBLEM).upper


def assert_wide_but_true(solution, optimum, stopped):
    assert solution.lower <= optimum <= solution.upper < np.inf
    assert PROBLEM.objective(solution.metric) == pytest.approx(solution.upper)
    assert not solution.certified
    assert solution.stopped == stopped
    assert "wide" in str(solution)


@pytest.mark.parametrize("route", ["cvxpy", "interior-point", "matrix-free"])
def test_limits_leave_bounds_that_hold(route, optimum):
    assert_wide_but_true(gm.solve(PROBLEM, route=route, time_limit=0), optimum, "time limit")
    stopped = gm.solve(PROBLEM, route=route, max_iterations=6)
    assert_wide_but_true(stopped, optimum, "iteration limit")
    assert stopped.upper < 1.1 * optimum


def test_a_failing_solver_is_survived(monkeypatch, optimum):
    def fail(*args, **kwargs):
        raise cp.SolverError

    monkeypatch.setattr(SolvingChain, "solve_via_data", fail)
    assert_wide_but_true(gm.solve(PROBLEM, route="cvxpy"), optimum, "solver failure")
    rescued = gm.solve(PROBLEM)
    assert rescued.certified
    assert rescued.solver.endswith("SCS, then Clarabel, then interior point")
    assert "SCS and Clarabel did not reach the gap" in str(rescued)


def test_a_lying_solver_is_not_believed(monkeypatch, optimum):
    honest = SolvingChain.solve_via_data

    def lie(*args, **kwargs):
        answer = honest(*args, **kwargs)
        return answer | {"x": 1.3 * answer["x"], "y": 2 * answer["y"]}

    monkeypatch.setattr(SolvingChain, "solve_via_data", lie)
    assert_wide_but_true(gm.solve(PROBLEM, route="cvxpy", solver="scs"), optimum, "no progress")


def test_ctrl_c_is_raised_with_the_best_answer_so_far(monkeypatch, optimum):
    honest, calls = coverage.smooth, itertools.count()

    def interrupted(*args):
        if next(calls) == 10:
            raise KeyboardInterrupt
        return honest(*args)

    monkeypatch.setattr(coverage, "smooth", interrupted)
    with pytest.raises(KeyboardInterrupt) as stop:
        gm.solve(PROBLEM, route="matrix-free")
    solution = stop.value.result
    assert_wide_but_true(solution, optimum, "interrupted")
    assert solution.lower > optimum / 2


def test_the_same_input_gives_the_same_output_on_any_number_of_threads(monkeypatch):
    problem = gm.complete_erm(gm.synthetic_graph(600, 3, noise=0.05, seed=1))
    first = gm.solve(problem)
    monkeypatch.setattr(threads, "THREADED_ENTRIES", 0)
    second = gm.solve(problem)
    assert first.certified
    assert (first.lower, first.upper) == (second.lower, second.upper)
    assert (first.factor == second.factor).all()


def test_a_solution_can_be_sent_to_another_process(tmp_path):
    gm.write_certificate(pickle.loads(pickle.dumps(gm.solve(PROBLEM))), tmp_path / "proof.gmc")
    assert gm.verify(tmp_path / "proof.gmc", PROBLEM).certified


def test_the_route_follows_the_size():
    wide = gm.incomplete_erm(gm.synthetic_graph(300, 20, noise=0.1, seed=1), 3000)
    assert gm.solve(PROBLEM).route == "cvxpy"
    assert "SCS" in gm.solve(PROBLEM).solver
    assert "Clarabel" in gm.solve(PROBLEM, solver="CLARABEL").solver
    assert gm.solve(wide).route == "interior-point"
    assert gm.solve(PROBLEM, rtol=1e-2).route == "matrix-free"


def test_all_pairs_are_solved_without_an_n_by_n_array():
    n = 7000
    features = np.random.default_rng(0).random((n, 2))
    order = np.argsort(features[:, 0])
    problem = gm.complete_erm(gm.Graph(features, np.column_stack([order[:-1], order[1:]])))
    tracemalloc.start()
    solution = gm.solve(problem, 1e-3, route="matrix-free")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert solution.certified
    assert peak < 8 * n * n / 2


def test_progress_shows_only_when_asked_or_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(budget, "QUIET_SECONDS", 0)
    gm.solve(PROBLEM)
    assert capsys.readouterr().err == ""
    gm.solve(PROBLEM, progress=True)
    assert "Solving" in capsys.readouterr().err


def test_the_subgradient_baseline_approaches_the_optimum():
    problem = gm.complete_erm(gm.synthetic_graph(80, 3, noise=0.05, scramble=False, seed=0))
    metric = next(itertools.islice(stochastic_subgradient(problem, step=1.0), 500, None))
    assert problem.objective(metric) == pytest.approx(gm.solve(problem).upper, rel=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solver": "mosek"}, "solver must be one of scs, clarabel"),
        ({"route": "fast"}, "route must be one of"),
        ({"route": "matrix-free", "solver": "scs"}, "does not use scs"),
        ({"rtol": -1}, "rtol must be"),
        ({"max_iterations": 0}, "max_iterations must be"),
    ],
)
def test_bad_options_name_the_cause(options, message):
    with pytest.raises(gm.InputError, match=message):
        gm.solve(PROBLEM, **options)


def test_a_few_heavy_edges_are_not_lost_from_the_sampled_curvature():
    graph = gm.synthetic_graph(400, 3, tau=0.05, scramble=False, seed=0)
    space = whiten(gm.complete_erm(graph, class_weight="balanced"))
    state = smooth(space, space.problem.pairs, space.start(), 1e6, 0.0)
    assert len(state.curved) < state.n_curved == space.problem.n_pairs
    assert len(state.curved.edges) == len(space.problem.pairs.edges)
