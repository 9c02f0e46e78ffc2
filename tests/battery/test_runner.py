import subprocess
import sys

import numpy as np
import pytest

import graphmetric as gm
from graphmetric import battery

NOISY = battery.cases("quick", "complete-noisy")


def scaled_optimum(scale):
    def solver(task):
        factor = battery.case(task.name).factor
        return scale * factor.T @ factor

    return solver


def results(report):
    return [outcome.result for outcome in report.outcomes]


def test_tolerances_are_per_problem_and_the_last_term_holds():
    chosen = battery.cases("quick", "complete-noisy,complete-tied,complete-margin")
    rules = battery.Rules(tolerances={"noisy": 0.5, "tied": {"atol": 1}, "margin": 1e-6})
    report = battery.run(scaled_optimum(1.05), chosen, rules)
    assert results(report) == ["passed", "passed", "failed"]
    assert not report
    assert "\ncomplete-margin: Suboptimal" in repr(report)


@pytest.mark.parametrize(("scale", "result"), [(2, "xfailed"), (1, "xpassed")])
def test_an_expected_failure_never_fails_the_run(scale, result):
    report = battery.run(scaled_optimum(scale), NOISY, battery.Rules(expected_failures="noisy"))
    assert report
    assert results(report) == [result]


@pytest.mark.parametrize(("size", "passes"), [(1e-5, True), (1e-2, False)])
def test_a_solver_need_only_approach_an_optimum_at_zero(size, passes):
    chosen = battery.cases("full", "matching+one-class")
    report = battery.run(lambda task: size * np.eye(2), chosen)
    assert [outcome.accepted for outcome in report.outcomes] == [passes] * 2
    assert all("rtol 1e-06 and atol 1e-08" in outcome.message for outcome in report.outcomes)


def test_undecided_fails_unless_allowed():
    solver = scaled_optimum(1e200)
    assert battery.run(solver, NOISY).failures[0].status == "undecided"
    assert battery.run(solver, NOISY, battery.Rules(allow_undecided=True))


@pytest.mark.parametrize(
    ("solver", "message"),
    [
        (lambda task: 1 / 0, "Crashed: it raised ZeroDivisionError: division by zero."),
        (lambda task: sys.exit(0), "Crashed: it raised SystemExit: 0."),
        (lambda task: gm.Graph([[1]], []), "Crashed: it raised InputError"),
        (lambda task: None, "Unreadable: the solver returned None."),
        (lambda task: np.eye(2), "Unreadable: the metric must have shape (3, 3)"),
        (lambda task: "M", "Unreadable: the metric must be a matrix of real numbers"),
        (lambda task: {"metric": np.eye(3), "rtol": 1}, "Unreadable: a dict must hold"),
        (lambda task: np.full((3, 3), np.nan), "Infeasible"),
    ],
)
def test_a_solver_that_misbehaves_fails_and_the_run_goes_on(solver, message):
    report = battery.run(solver, NOISY * 2)
    assert [failure.message[: len(message)] for failure in report.failures] == [message] * 2


def test_a_solver_may_overwrite_its_task():
    def vandal(task):
        for array in (task.features, task.pairs, task.signs, task.weights, task.kept_columns):
            array[:] = 0
        return scaled_optimum(1)(task)

    assert battery.run(vandal, battery.cases("quick", "complete-noisy,incomplete-poisson") * 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: battery.run(np.eye, []), "needs one or more problems"),
        (lambda: battery.run(np.eye, "quick"), "needs one or more problems"),
        (lambda: battery.run("./solver"), "a function or an Executable"),
        (lambda: battery.case("complete-nosy"), "did you mean 'complete-noisy'"),
        (lambda: battery.Rules(float("nan")), "rtol must be a finite number"),
        (lambda: battery.Rules(tolerances={"wide": -1}), "rtol must be a finite number"),
        (lambda: battery.Rules(tolerances={"wide": {"tol": 1}}), "may be rtol and atol"),
        (
            lambda: battery.run(np.eye, NOISY, battery.Rules(expected_failures=["wid"])),
            "did you mean 'wide'",
        ),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(gm.InputError, match=message):
        call()


def test_judging_the_quick_tier_loads_no_solver():
    script = """
import sys
import graphmetric.battery.plugin
assert "numpy" not in sys.modules
from graphmetric import battery
assert battery.run(lambda task: {"factor": battery.case(task.name).factor})
assert not battery.run(lambda task: {"factor": 2 * battery.case(task.name).factor})
assert not {"cvxpy", "graphmetric.solvers.solve"} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
