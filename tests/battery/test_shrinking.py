from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphmetric as gm
from graphmetric import battery
from graphmetric.battery.subproblems import on_nodes
from graphmetric.verifier.statement import state
from tests.battery import solvers, wider_solvers

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")


@pytest.mark.parametrize(
    ("slip", "name"),
    [
        ("no PSD projection", "complete-low-rank"),
        ("repeats dropped", "incomplete-repeats"),
        ("one threshold for all nodes", "matching-two-networks"),
    ],
)
def test_a_few_nodes_still_show_the_slip(slip, name):
    solver, case = solvers.WRONG[slip][0], battery.case(name)
    shrunk = battery.shrink(solver, case)
    assert shrunk.problem.n_nodes <= 6
    assert shrunk.problem.formulation == case.problem.formulation
    assert gm.check(shrunk.problem, solver(shrunk.task)).status == shrunk.outcome.status
    assert shrunk.outcome.status == battery.run(solver, [case]).failures[0].status
    assert gm.check(shrunk.problem, **solvers.interior_point(shrunk.task))


@pytest.mark.parametrize(
    ("slip", "name"),
    [
        ("anchored at j", "triplets-noisy"),
        ("weights normalised", "triplets-weights"),
        ("pull and push swapped", "lmnn-weak-pull"),
        ("hinge not squared", "lmnn-squared"),
        ("a node is its own non-neighbour", "spml-neighbours"),
        ("trace halved", "complete-trace"),
        ("threshold left at 1", "complete-threshold"),
    ],
)
def test_a_wider_problem_shrinks_to_code_and_files_that_state_it(slip, name, tmp_path):
    solver, case = wider_solvers.WRONG[slip][0], battery.case(name)
    shrunk = battery.shrink(solver, case)
    assert shrunk.problem.n_nodes <= 6
    assert repr(shrunk.problem).split(";")[1] == repr(case.problem).split(";")[1]
    assert shrunk.problem.formulation == case.problem.formulation

    printed = {}
    exec(repr(shrunk).split("\n", 1)[1].split("an optimal")[0], {}, printed)
    printed = {name: np.array(v) if isinstance(v, list) else v for name, v in printed.items()}
    plain = battery.Task.of(battery.case("complete-noisy").problem)
    options = {key: getattr(shrunk.task, key) for key in ("margin", "l2", "kept_columns")}
    task = replace(plain, **{"pairs": plain.pairs[:0], **options, **printed})
    path = shrunk.write(tmp_path)
    problem, bounds = gm.read_problem(path), shrunk.solution
    assert gm.check(problem, wider_solvers.any_program(task))
    assert gm.check(problem, solver(task)).status == "suboptimal"
    assert gm.verify(path.with_suffix(".gmc")).upper == pytest.approx(bounds.upper)


def test_chosen_targets_stay_and_a_lone_member_goes():
    points, labels = np.arange(7.0)[:, None] ** 2, list("aaabbcc")
    problem = gm.lmnn(points, labels, targets=[[2], [2], [0], [4], [3], [6], [5]])
    found = on_nodes(problem, np.arange(6))
    assert found.rows.targets[:, 1].tolist() == [2, 2, 0, 4, 3]
    with pytest.raises(gm.InputError, match="two classes"):
        on_nodes(problem, np.arange(4))


def test_another_kind_of_failure_is_not_followed():
    def solver(task):
        assert len(task.features) >= 5
        return -np.eye(task.features.shape[1])

    shrunk = battery.shrink(solver, battery.case("complete-tied").problem)
    assert (shrunk.problem.n_nodes, shrunk.outcome.status) == (5, "infeasible")


def test_shrinking_stops_when_time_is_up():
    shrunk = battery.shrink(lambda task: None, battery.case("complete-tied"), seconds=0)
    assert (shrunk.finished, shrunk.problem.n_nodes) == (False, 14)
    assert "until time ran out" in repr(shrunk)


def test_a_pass_cannot_be_shrunk():
    with pytest.raises(gm.InputError, match="nothing to shrink"):
        battery.shrink(solvers.conic, battery.case("complete-tied"))


@given(
    st.sets(st.integers(0, 19), min_size=2),
    st.sampled_from(
        [
            gm.complete_erm,
            gm.max_margin_matching,
            lambda graph: gm.spml(graph, margin=2, trace=1, diagonal=True),
            lambda graph: gm.complete_erm(graph, 1, learn_threshold=True, loss="squared_hinge"),
            lambda graph: gm.complete_erm(graph, class_weight="balanced"),
            lambda graph: gm.complete_erm(graph, class_weight={"edge": 0.3}, l2=1),
        ]
    ),
)
def test_a_subproblem_is_the_formulation_on_the_subgraph(nodes, formulation):
    graph, nodes = battery.case("complete-noisy").problem.pairs.graph, np.array(sorted(nodes))
    try:
        wanted = formulation(graph.subgraph(nodes))
    except gm.InputError:
        with pytest.raises(gm.InputError):
            on_nodes(formulation(graph), nodes)
    else:
        np.testing.assert_equal(state(on_nodes(formulation(graph), nodes)), state(wanted))
