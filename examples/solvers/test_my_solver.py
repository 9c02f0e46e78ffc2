from my_solver import solve


def test_solver(graphmetric_case):
    graphmetric_case.assert_solves(solve)
