import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphmetric as gm
from graphmetric import battery
from graphmetric.battery.subproblems import on_nodes
from graphmetric.verifier.statement import state
from tests.battery import solvers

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
            lambda graph: gm.complete_erm(graph, class_weight="balanced"),
            lambda graph: gm.complete_erm(graph, class_weight={"edge": 0.3}, l2=1),
        ]
    ),
)
def test_a_subproblem_is_the_formulation_on_the_subgraph(nodes, formulation):
    graph, nodes = battery.case("complete-noisy").problem.pairs.graph, np.array(sorted(nodes))
    found, wanted = on_nodes(formulation(graph), nodes), formulation(graph.subgraph(nodes))
    np.testing.assert_equal(state(found), state(wanted))
