import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphmetric as gm
from graphmetric import battery
from graphmetric.battery.plain_files import write_problem
from graphmetric.battery.plain_problems import read_plain_problem
from tests.battery.programs import WIDER

GRAPH = battery.case("complete-noisy").problem.pairs.graph
PAIRS = """graphmetric-problem 1
nodes 3
features 1
pairs 2
margin 0.0
l2 0.01
diagonal 0
node_thresholds 0
kept 1
0.0
1.0
3.0
0 1 1 0.5
1 2 -1 0.5
"""
LMNN = """graphmetric-problem 2
nodes 4
features 1
pairs 0
margin 1.0
l2 0.0
diagonal 0
node_thresholds 0
kept 1
triplets 8
pulled 4
pull 0.5
trace 0.0
squared_hinge 0
learn_threshold 0
0.0
1.0
3.0
4.0
0 1 2 0.5
0 1 3 0.5
1 0 2 0.5
1 0 3 0.5
2 3 0 0.5
2 3 1 0.5
3 2 0 0.5
3 2 1 0.5
0 1
1 0
2 3
3 2
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("plain") / "problem.txt"


def text_of(problem, path):
    write_problem(battery.Task.of(problem), path)
    return path.read_text()


def read(text, path):
    path.write_bytes(text.encode())
    return read_plain_problem(path)


def test_version_2_is_as_documented(path):
    assert text_of(gm.lmnn([[0], [1], [3], [4]], list("aabb"), k=1), path) == LMNN
    assert gm.solve(read(LMNN, path)).upper == pytest.approx(2 / 3)


@pytest.mark.parametrize("kind", WIDER)
def test_a_wider_program_is_read_back(kind, path):
    problem = WIDER[kind](GRAPH)
    text = text_of(problem, path)
    assert text.startswith("graphmetric-problem 2\n")
    found = read(text, path)
    assert (repr(found), found.class_weights) == (repr(problem), problem.class_weights)
    assert text_of(found, path) == text


@pytest.mark.parametrize("kind", WIDER)
def test_a_task_states_the_objective(kind):
    task, M = battery.Task.of(WIDER[kind](GRAPH)), np.diag([9.0, 2, 5])
    r = task.margin + (task.near @ M * task.near - task.far @ M * task.far).sum(axis=1)
    thresholds = np.r_[r, -r] if task.learn_threshold else [1]  # the best one is at a kink
    rows = np.array([r - task.signs * t for t in thresholds] if len(task.pairs) else [r])
    loss = np.maximum(rows, 0) ** (1 if task.loss == "hinge" else 2) @ task.weights
    value = loss.min() + (task.linear_cost * M + task.l2 / 2 * M**2).sum()
    assert value == pytest.approx(task.problem.objective(M))


def test_a_file_is_the_problem_of_its_certificate_unless_probabilities_weight_it(path):
    for case in [*battery.cases("quick", "*,wider"), battery.case("lmnn-no-pull")]:
        text = text_of(case.problem, path)
        found = read(text, path)
        assert text_of(found, path) == text
        if not {"bernoulli", "poisson"} & set(case.kinds):
            assert gm.check(found, factor=case.factor, bounds=case.bounds), case.name


def test_a_file_as_typed_is_the_clean_one(path):
    typed = PAIRS.replace("0 1 1 0.5\n1 2 -1 0.5\n", "\n2\t1  -1 .25\n1 0 +1 5E-1\n1 2 -1 .25")
    typed = typed.replace("pairs 2", "pairs 3")
    assert text_of(read("\ufeff" + typed.replace("\n", " \r\n"), path), path) == PAIRS


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (PAIRS, PAIRS, "", "starts with 'graphmetric-problem'"),
        (PAIRS, "problem 1", "problem 3", "version is '3', and this graphmetric reads 1 and 2"),
        (PAIRS, "problem 1", "problem 2", "line 10 must start with 'triplets'; got '0.0'"),
        (PAIRS, PAIRS[PAIRS.index("l2") :], "", "cut short: the line 'l2' is missing"),
        (PAIRS, "nodes 3", "nodes 2.5", "line 2: nodes must be a count; got 2.5"),
        (PAIRS, "pairs 2", "pairs 1e15", "cut short: it holds 2 of its 1,000,"),
        (PAIRS, "pairs 2", "pairs 1", "line 14 is past all that the header announces"),
        (PAIRS, "diagonal 0", "diagonal 2", "line 7: diagonal must be 0 or 1"),
        (PAIRS, "kept 1", "kept 0", "the line 'kept' must be: kept 1"),
        (PAIRS, "3.0", "3,5", "line 12 holds '3,5' where a finite number belongs"),
        (PAIRS, "3.0", "NaN", "line 12 holds 'NaN' where a finite number belongs"),
        (PAIRS, "0 1 1 0.5", "0 1 1", "line 13 holds 3 numbers, and needs 4"),
        (PAIRS, "1 2 -1", "1 3 -1", "row 1 .* names node 3, but the nodes are 0 to 2"),
        (PAIRS, "1 2 -1", "1 2 0", r"pair \[1 2\] has the sign 0"),
        (PAIRS, "1 2 -1", "1 0 -1", r"pair \[1 0\] occurs with both signs"),
        (PAIRS, "1 2 -1", "1 1 -1", "joins a node to itself"),
        (PAIRS, "-1 0.5", "-1 -0.5", "weight of row 1 of pairs is negative"),
        (PAIRS, "thresholds 0", "thresholds 1", "node thresholds are for max-margin matching"),
        (LMNN, "pairs 0", "pairs 1", "either pairs or triplets"),
        (LMNN, "learn_threshold 0", "learn_threshold 1", "learn_threshold must be 0 with triplets"),
        (LMNN, "0 1 2 0.5", "0 1 1 0.5", "repeats node 1"),
        (LMNN, "0 1 2 0.5", "0 1 2 0.4", "pulled pairs are for LMNN"),
        (LMNN, "\n2 3\n", "\n2 1\n", "pulled pairs are for LMNN"),
    ],
    ids=lambda value: value[:20],
)
def test_damage_is_named(text, old, new, message, path):
    with pytest.raises(gm.InputError, match=f"problem.txt: .*{message}"):
        read(text.replace(old, new), path)


@given(st.sampled_from([PAIRS, LMNN]), st.data())
def test_any_change_of_a_word_is_refused_or_is_another_problem(path, text, data):
    words = text.replace("\n", " \n ").split(" ")
    place = data.draw(st.sampled_from([k for k, word in enumerate(words) if word.strip()]))
    old, words[place] = words[place], data.draw(st.sampled_from(["", "x", "-1", "7", "1e999"]))
    try:
        found = read(" ".join(words), path)
    except gm.InputError:
        return
    assert (text_of(found, path) == text) == (old == words[place])
