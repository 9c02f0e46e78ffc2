"""Each option poses the problem that the library call of the same name does."""

import argparse
from pathlib import Path

import numpy as np
import pytest

import graphmetric as gm
from graphmetric.cli import options, problem_options

pytestmark = pytest.mark.usefixtures("run")
METRIC = np.diag([1, 0.03, 0.001, 0.002])
LISTED = [[0, 1], [0, 4], [5, 2], [0, 1]]


def posed(words):
    Path("pairs.txt").write_text("".join(f"r{i + 1:02} r{j + 1:02}\n" for i, j in LISTED))
    parser = argparse.ArgumentParser()
    options.add_graph_arguments(parser)
    problem_options.add_problem_arguments(parser)
    args = parser.parse_args(["nodes.csv", "edges.csv", *words.split()])
    data = problem_options.load_data(args)
    return data.graph, problem_options.build_problem(args, data)


def assert_same(problem, expected):
    assert repr(problem) == repr(expected)
    assert problem.objective(METRIC) == expected.objective(METRIC)


@pytest.mark.parametrize(
    ("words", "keywords"),
    [
        ("", {}),
        ("--margin 0.2 --l2 3 --diagonal", {"margin": 0.2, "l2": 3, "diagonal": True}),
        ("--class-weight balanced", {"class_weight": "balanced"}),
        ("--edge-cost 5 --non-edge-cost 2", {"class_weight": {"edge": 5, "non_edge": 2}}),
    ],
)
def test_erm_options(words, keywords):
    graph, problem = posed(words)
    assert_same(problem, gm.complete_erm(graph, **keywords))


@pytest.mark.parametrize(
    ("words", "draw"),
    [
        ("", lambda g: gm.sample_pairs(g, 300)),
        ("--n-pairs 1e2 --seed 3", lambda g: gm.sample_pairs(g, 100, seed=3)),
        ("--sampling without-replacement", lambda g: gm.sample_pairs(g, 300, replace=False)),
        ("--sampling bernoulli --rate 0.3 --seed 1", lambda g: gm.sample_bernoulli(g, 0.3, seed=1)),
        (
            "--sampling poisson --edge-rate 1 --non-edge-rate 0.2",
            lambda g: gm.sample_poisson(g, edge_rate=1, non_edge_rate=0.2),
        ),
        ("--sampling nodes --n-nodes 9", lambda g: gm.sample_nodes(g, 9)),
        ("--sampling split", gm.split_pairs),
        ("--pairs pairs.txt", lambda g: LISTED),
    ],
)
def test_sampling_designs(words, draw):
    graph, problem = posed(f"--formulation incomplete {words}")
    assert_same(problem, gm.incomplete_erm(graph, pairs=draw(graph)))


def test_observed_pairs_and_a_second_network_with_its_columns_reversed():
    rows = Path("nodes.csv").read_text().split()
    Path("other.csv").write_text("\n".join(",".join(row.split(",")[::-1]) for row in rows))
    words = "--formulation matching --observed pairs.txt --network other.csv edges.csv"
    graph, problem = posed(words)
    assert_same(problem, gm.max_margin_matching([graph, graph], observed=[LISTED, None]))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--n-pairs 9", "--n-pairs does not apply to --formulation complete"),
        ("--seed 0", "--seed does not apply to --formulation complete"),
        ("--observed pairs.txt", "--observed does not apply to --formulation complete"),
        ("--formulation matching --margin 0", "--margin does not apply to --formulation matching"),
        ("--formulation matching --l2 0", "needs l2 above 0"),
        ("--formulation incomplete --rate 0.1", "--rate does not apply to --sampling with-repl"),
        ("--formulation incomplete --sampling poisson --edge-rate 1", "needs --non-edge-rate"),
        ("--formulation incomplete --pairs pairs.txt --seed 1", "--seed does not apply to --pairs"),
        ("--class-weight balanced --edge-cost 2", "not both"),
    ],
)
def test_an_option_is_never_ignored(words, message):
    with pytest.raises(gm.InputError, match=message):
        posed(words)
