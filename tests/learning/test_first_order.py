import numpy as np
import pandas as pd
import pytest

import graphmetric as gm
from graphmetric import battery
from graphmetric.learning.extragradient import dual_extragradient
from graphmetric.learning.subgradient import slides_step, worst_offender_descent


def assert_reaches(run, case, rtol):
    assert battery.run(lambda task: run.metric, [case], battery.Rules(rtol))
    assert run.certified
    assert (run.history[:, 1] <= case.upper).all()
    assert (run.history[:, 2] >= case.lower).all()


@pytest.mark.parametrize("case", battery.cases("full", "matching"), ids=lambda case: case.name)
def test_extragradient_reaches_the_proved_optimum(case):
    assert_reaches(dual_extragradient(case.problem), case, 1e-3)


@pytest.mark.parametrize("kind", ["partly-observed", "diagonal", "badly-scaled"])
def test_the_worst_offender_reaches_the_proved_optimum(kind):
    case = battery.cases("full", f"matching+{kind}")[0]
    assert_reaches(worst_offender_descent(case.problem, max_iterations=100), case, 1e-3)


def test_huge_units_are_certified_and_the_proof_verifies(planted, tmp_path):
    graph = planted(10, noise=0.6)
    run = dual_extragradient(gm.max_margin_matching(gm.Graph(graph.features * 1e7, graph.edges)))
    gm.write_certificate(run, tmp_path / "proof.gmc")
    assert run.lower > 0.1
    assert gm.verify(tmp_path / "proof.gmc", rtol=run.rtol).certified


@pytest.mark.parametrize("method", [dual_extragradient, worst_offender_descent])
@pytest.mark.parametrize(
    ("limit", "reason"), [({"max_iterations": 3}, "iteration"), ({"time_limit": 0}, "time")]
)
def test_a_limit_leaves_wide_bounds_that_hold(method, limit, reason):
    case = battery.cases("quick", "matching")[0]
    run = method(case.problem, **limit)
    assert (run.certified, run.stopped) == (False, f"{reason} limit")
    assert run.lower <= case.upper
    assert case.lower <= run.upper < np.inf


@pytest.mark.parametrize("method", [dual_extragradient, worst_offender_descent])
def test_other_programs_are_refused(planted, method):
    with pytest.raises(gm.InputError, match=r"needs max_margin_matching\(graph\)"):
        method(gm.complete_erm(planted(6)))


RECTANGLE = gm.Graph([[0, 0], [2, 0], [0, 1], [2, 1]], [[0, 1], [2, 3]])


def test_the_slides_step_by_hand():
    step = slides_step(RECTANGLE, np.eye(2), 0.25)
    assert step.false_edges.tolist() == [[0, 2], [1, 3]]
    assert step.missed_edges.tolist() == [[0, 1], [2, 3]]
    assert step.gap == 8 - 2
    assert step.metric.tolist() == [[1 - 8 / 4, 0], [0, 1 + 2 / 4]]
    projected = slides_step(RECTANGLE, np.eye(2), 0.25, project=True).metric
    np.testing.assert_allclose(projected, np.diag([0, 1.5]))


def test_the_slides_step_rests_where_the_program_is_far_from_optimal():
    tiny = np.diag([1e-6, 1e-3])
    assert (slides_step(RECTANGLE, tiny, 1.0).metric == tiny).all()
    assert gm.check(gm.max_margin_matching(RECTANGLE), tiny, hints=False).status == "suboptimal"


def test_the_slides_step_reads_a_metric_by_its_labels():
    graph = gm.Graph(pd.DataFrame({"a": [0.5, 1, 4, 6], "b": [0.5, 5, 1, 7]}), [(0, 1), (2, 3)])
    metric = pd.DataFrame(np.diag([9.0, 1.0]), ["b", "a"], ["b", "a"])
    step = slides_step(graph, metric, 0)
    assert step.metric.tolist() == [[1, 0], [0, 9]]
    assert step.offender.edges.tolist() == [[0, 2], [1, 3]]
