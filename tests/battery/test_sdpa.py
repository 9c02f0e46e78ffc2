from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from scipy.sparse import coo_array

import graphmetric as gm
from graphmetric import battery
from graphmetric.cli.main import main
from graphmetric.oracle import sdpa
from tests.oracle import naive

EXAMPLES = Path(__file__).parents[2] / "examples"
GRAPH = [str(EXAMPLES / "nodes.csv"), str(EXAMPLES / "edges.csv")]

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")


def solve_file(path):
    """Read the format as SDPLIB describes it; return the optimum, x and the rank of the F_v."""
    lines = [line for line in Path(path).read_text().splitlines() if line[0] not in '"*']
    n, sizes, costs = int(lines[0]), list(map(int, lines[2].split())), np.loadtxt(lines[3:4])
    assert (len(sizes), len(costs)) == (int(lines[1]), n)
    entries = np.loadtxt(lines[4:])
    assert len(np.unique(entries[:, :4], axis=0)) == len(entries)
    x, constraints, gram = cp.Variable(n), [], 0
    for number, size in enumerate(sizes, 1):
        block = entries[entries[:, 1] == number]
        v, i, j = (block[:, [0, 2, 3]].astype(int) - [0, 1, 1]).T
        assert (i == j).all() if size < 0 else (i <= j).all()
        places, length = (i, -size) if size < 0 else (i * size + j, size**2)
        matrix = coo_array((block[:, 4], (places, v)), (length, n + 1)).tocsr()
        gram += (matrix.T @ matrix).toarray()[1:, 1:]
        value = matrix @ cp.hstack([-1, x])
        if size < 0:
            constraints.append(value >= 0)
        else:
            upper = cp.reshape(value, (size, size), order="C")
            constraints.append(upper + upper.T - cp.multiply(np.eye(size), upper) >> 0)
    program = cp.Problem(cp.Minimize(costs @ x), constraints)
    program.solve(solver="CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)
    return program.value, x.value, np.linalg.matrix_rank(gram, hermitian=True)


@pytest.mark.parametrize("case", battery.cases(), ids=lambda case: case.name)
def test_the_file_has_the_same_optimum_and_leads_back_to_an_optimal_metric(case, tmp_path):
    sdpa.write_sdpa(case.problem, tmp_path / "p.dat-s")
    value, x, _ = solve_file(tmp_path / "p.dat-s")
    assert value == pytest.approx(case.upper, rel=1e-6, abs=1e-9)
    gm.assert_optimal(case.problem, sdpa.metric_from_sdpa(case.problem, x), bounds=case.bounds)


@pytest.mark.parametrize("kind", naive.NEW_KINDS)
def test_the_same_holds_for_triplets_and_the_variants(kind, tmp_path):
    features = np.random.default_rng(0).normal(size=(9, 3)) * [0.2, 1, 5]
    problem = naive.KINDS[kind](naive.random_graph(np.random.default_rng(1), features=features))
    sdpa.write_sdpa(problem, tmp_path / "p.dat-s")
    (value, x, rank), solution = solve_file(tmp_path / "p.dat-s"), gm.solve(problem)
    assert (value, rank) == (pytest.approx(solution.upper, rel=1e-6), len(x))
    gm.assert_optimal(problem, sdpa.metric_from_sdpa(problem, x), bounds=solution)


def test_variables_stay_independent_on_bipartite_pairs_and_unused_nodes(tmp_path):
    features = np.random.default_rng(0).random((12, 2))
    square, triangle = [(1, 2), (2, 3), (3, 4), (4, 1)], [(5, 6), (6, 7), (7, 5)]
    graph = gm.Graph(features, [(1, 2), (3, 4), (5, 6), (9, 10)])
    problem = gm.max_margin_matching(graph, observed=[*square, *triangle, (9, 10)])
    sdpa.write_sdpa(problem, tmp_path / "p.dat-s")
    value, x, rank = solve_file(tmp_path / "p.dat-s")
    assert rank == len(x)
    assert value == pytest.approx(gm.solve(problem).upper, rel=1e-6)


def test_constant_features_are_exported(tmp_path):
    problem = gm.complete_erm(gm.Graph(np.ones((3, 2)), [(0, 1)]))
    sdpa.write_sdpa(problem, tmp_path / "p.dat-s")
    assert solve_file(tmp_path / "p.dat-s")[0] == pytest.approx(2 / 3)


def test_a_problem_past_the_limit_is_refused(tmp_path):
    problem = gm.complete_erm(gm.Graph(np.arange(5000.0)[:, None], []))
    with pytest.raises(gm.TooLargeError, match="past the limit of 50,000,000"):
        sdpa.write_sdpa(problem, tmp_path / "p.dat-s")


@pytest.mark.parametrize(
    ("layout", "comma"), [("{}\n1 1 1 1 0.5\n", " "), ("phase = pdOPT\nxVec = \n{{{}}}\n", ",")]
)
def test_the_command_goes_there_and_back(layout, comma, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    problem = [*GRAPH, "--formulation", "incomplete", "--l2", "0.01"]
    assert main(["export", *problem, "-o", "p.dat-s"]) == 0
    x = solve_file("p.dat-s")[1]
    Path("answer").write_text(layout.format(comma.join(f"{value:+.16e}" for value in x)))
    assert main(["export", *problem, "--solution", "answer", "-o", "M.csv"]) == 0
    assert main(["check", *GRAPH, "M.csv", *problem[2:]]) == 0

    assert main(["export", *GRAPH, "--solution", "answer", "-o", "M.csv"]) == 2
    assert "give the same data and options" in capsys.readouterr().err
    assert main(["export", *GRAPH, "--solution", "p.dat-s", "-o", "M.csv"]) == 2
    assert "is not a solution from CSDP or SDPA" in capsys.readouterr().err


def test_the_command_writes_the_plain_format(tmp_path):
    assert main(["export", *GRAPH, "--format", "plain", "-o", str(tmp_path / "p.txt")]) == 0
    assert (tmp_path / "p.txt").read_text().startswith("graphmetric-problem 1\nnodes 30\n")
