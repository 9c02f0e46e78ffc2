import pytest

from graphmetric import battery
from tests.battery import solvers

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")


@pytest.mark.parametrize("slip", solvers.WRONG)
def test_the_quick_tier_refutes_a_wrong_solver(slip):
    solver, terms = solvers.WRONG[slip]
    outcomes = (battery.run(solver, [case]).outcomes[0] for case in battery.cases("quick", terms))
    assert any(outcome.status in ("suboptimal", "infeasible") for outcome in outcomes)


@pytest.mark.parametrize(
    ("solver", "select", "exclude"),
    [
        (solvers.conic, "*", ()),
        (solvers.interior_point, "*", ()),
        # Its cuts do not converge on the wide problem, and leave M indefinite there.
        (solvers.linear_program, "*", "l2,wide"),
        (solvers.ellipsoid, "*", "matching"),
        (solvers.dual_program, "l2", ()),
    ],
    ids=["Clarabel", "interior point", "HiGHS with cuts", "ellipsoid", "SCS on the dual"],
)
def test_a_right_solver_passes(solver, select, exclude):
    report = battery.run(solver, battery.cases("quick", select, exclude))
    assert report, report
