from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

import graphmetric as gm
from graphmetric.plots import scores
from graphmetric.plots.before_after import before_after
from graphmetric.plots.scores import score_after, score_before
from graphmetric.plots.style import figure

GRAPH = gm.synthetic_graph(40, 3, noise=0.05, seed=0).explicit()


@pytest.fixture(scope="module")
def solution():
    return gm.solve(gm.complete_erm(GRAPH, margin=0.2))


def test_the_error_after_is_the_papers_risk(solution):
    score = score_after(GRAPH, solution)
    assert score.error == pytest.approx(gm.reconstruction_risk(GRAPH, solution.metric))
    assert score.recall == gm.predict_edges(GRAPH.features, solution.metric, GRAPH.edges).mean()


def test_the_error_before_is_the_least_of_any_threshold(solution):
    score = score_before(GRAPH, solution)
    errors = [np.mean((score.distances <= t) != score.pairs.linked) for t in [-1, *score.distances]]
    assert score.error == pytest.approx(min(errors))


def test_a_sample_estimates_the_error_and_says_so(solution, monkeypatch):
    exact = score_after(GRAPH, solution)
    monkeypatch.setattr(scores, "PAIRS_PER_CLASS", 200)
    estimate = score_after(GRAPH, solution)
    assert len(estimate.pairs) < len(exact.pairs)
    assert estimate.error == pytest.approx(exact.error, abs=0.04)
    assert (str(estimate).startswith("about"), str(exact).startswith("about")) == (True, False)


@pytest.mark.parametrize("observed", [None, gm.sample_pairs(GRAPH, 150).pairs])
def test_a_matching_is_scored_by_a_network_with_the_observed_degrees(observed):
    problem = gm.max_margin_matching(GRAPH, observed=observed)
    score = score_after(GRAPH, gm.solve(problem, 1e-3))
    predicted, true = score.pairs.nodes[score.predicted], problem.pairs.edges.nodes
    assert len(score.pairs) == problem.n_pairs
    assert sorted(predicted.ravel()) == sorted(true.ravel())


@pytest.mark.parametrize(
    ("features", "edges"),
    [([[0.0], [1], [5]], [[0, 1]]), (np.ones((3, 2)), [])],
    ids=["one feature", "nothing to learn"],
)
def test_odd_graphs_are_drawn_and_ids_stay_text(tmp_path, features, edges):
    ids = [r"$\oops$", "<b>&", "a\0b"]
    graph = gm.Graph(features, edges, ids=ids)
    solved = gm.solve(gm.complete_erm(graph))
    panels = {"Before": score_before(graph, solved), "After": score_after(graph, solved)}
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        before_after(graph, panels, tmp_path / "p.svg")
    assert {*ids[:2], "a b"} <= set(ElementTree.parse(tmp_path / "p.svg").getroot().itertext())


def test_a_failed_drawing_leaves_the_old_file_and_settings(tmp_path):
    path, settings = tmp_path / "p.png", matplotlib.rcParams.copy()
    path.write_bytes(b"old")
    with pytest.raises(ValueError, match="oops"), figure(path) as drawing:
        drawing.suptitle(r"$\oops$")
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"old", [path])
    assert matplotlib.rcParams["axes.spines.top"] == settings["axes.spines.top"]
