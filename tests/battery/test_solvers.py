import pytest

from graphmetric import battery
from tests.battery import solvers, wider_solvers

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
WRONG = solvers.WRONG | wider_solvers.WRONG


@pytest.mark.parametrize("slip", WRONG)
def test_the_quick_tier_refutes_a_wrong_solver(slip):
    solver, terms = WRONG[slip]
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
        (wider_solvers.any_program, "wider,matching-neighbours", ()),
    ],
    ids=[
        "Clarabel",
        "interior point",
        "HiGHS with cuts",
        "ellipsoid",
        "SCS on the dual",
        "any program",
    ],
)
def test_a_right_solver_passes(solver, select, exclude):
    report = battery.run(solver, battery.cases("quick", select, exclude))
    assert report, report


@pytest.mark.parametrize(
    ("name", "words"),
    [("complete-trace", "task's trace."), ("lmnn-tied", "task's triplets, pull.")],
)
def test_a_solver_of_the_plain_hinge_is_told_what_it_has_missed(name, words):
    assert battery.run(solvers.conic, [battery.case(name)]).failures[0].message.endswith(words)
