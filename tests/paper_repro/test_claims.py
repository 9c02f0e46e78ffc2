"""Each small mode, run afresh, must show its scientific claim."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import graphmetric as gm
from paper_repro.andrews import comparison, social
from paper_repro.andrews.comparison import EUCLIDEAN_MATCHED, LEARNED, LEARNED_MATCHED, scores
from paper_repro.experiments import finish, load, start, tables
from paper_repro.findings import log_slope
from paper_repro.papa import cora, figure1, hinge_rates, rates, table1


def small(name, **changes):
    record = finish(start(name, "small", changes=changes))
    return record, [found.holds for found in load(name).findings(record)]


def test_figure_1_undoes_the_scrambling():
    record, _ = small("figure1")
    spread, drawn = record.row("errors_over_seeds"), record.row("one_draw")
    assert all(spread["certified"])
    assert np.median(spread["test"]) < 0.03 < 0.06 < np.median(spread["euclidean"])
    for error in ("euclidean", "training", "test"):
        assert drawn[error] == pytest.approx(spread[error][drawn["seed"][1]], rel=1e-5)
        assert np.quantile(spread[error], 0.2) <= drawn[error] <= np.quantile(spread[error], 0.8)


@settings(max_examples=6)
@given(st.integers(2, 80), st.integers(1, 5), st.floats(0, 1))
@example(n=2, q=1, noise=0.0)
@example(n=30, q=3, noise=0.2)
def test_figure_1_pictures_the_errors_that_it_reports(n, q, noise):
    record, _ = small("figure1", n=n, q=q, noise=noise, draws=1)
    drawn = record.row("one_draw")
    for error, predicted in {"training": "learned_edges", "euclidean": "euclidean_edges"}.items():
        wrong = set(map(tuple, drawn["edges"])) ^ set(map(tuple, drawn[predicted]))
        assert len(wrong) / (n * (n - 1) / 2) == pytest.approx(drawn[error])
    assert len(figure1.draw(record).axes[2].collections[-1].get_offsets()) == n


def test_figure_1_undoes_the_scrambling_of_a_large_graph_with_more_features():
    drawn = small("figure1", n=20_000, q=6, draws=1)[0].row("one_draw")
    assert drawn["test"] < 0.03 < 0.06 < drawn["euclidean"]
    assert len(drawn["true_points"]) == figure1.MAX_DRAWN_NODES


def test_only_all_pairs_give_the_fast_rate_in_the_worst_case():
    record, _ = small("rates")
    for method, expected in {"complete": -1, "data splitting": -0.5, "B = n": -0.5}.items():
        assert rates.slope(record, "worst", method) == pytest.approx(expected, abs=0.15)
    assert rates.slope(record, "fixed", "data splitting") == pytest.approx(-1, abs=0.15)


def test_the_hinge_risk_converges_but_its_error_stays_above_the_bayes_risk():
    record, _ = small("hinge_rates")
    complete, split = (
        hinge_rates.excess_hinge(record, "against_n", method=method)
        for method in ("complete", "data splitting")
    )
    assert complete.min() >= 0
    assert 10 * np.median(complete[-1]) < np.median(split[-1])
    assert hinge_rates.late_slope(record.settings["sizes"], complete) < -0.85
    plain, with_margin = (record.row("least_risk", margin=m)["error"] for m in (0.0, 0.2))
    assert 0.05 < with_margin < 0.12 < plain


def test_sampling_nodes_falls_ever_further_behind_sampling_pairs():
    record, _ = small("pairs_or_nodes")
    B, pairs = record.columns("estimates", "B", "deviation", design="with replacement")
    ratios = record.column("estimates", "deviation", design="nodes") / pairs
    assert 1 < ratios[0] < ratios[-1]
    assert log_slope(B, pairs) == pytest.approx(-0.5, abs=0.15)


def test_the_designs_are_unbiased_and_replacement_costs_variance():
    _, (unbiased, halved_variance, _) = small("designs")
    assert unbiased
    assert halved_variance


def test_the_theory_matches_simulation():
    record, holds = small("theory")
    assert holds == [True] * 4
    seen, error, exact = record.columns("lemma_2", "observed", "error", "exact")
    assert (abs(seen - exact) < 4 * error).all()


def test_table_1_gains_from_more_pairs_and_from_a_margin():
    record, holds = small("table1")
    assert holds == [True, True]
    assert "paper" not in tables(record)
    assert "The paper" not in [text.get_text() for text in table1.draw(record).legends[0].texts]
    errors = [values.mean() for values in table1.by_budget(record, "error")]
    assert errors[0] > errors[1] > max(errors[2:])
    assert 0.045 < table1.by_budget(record, "error", with_margin=True)[-1].mean() < 0.8 * errors[-1]
    lower, upper = record.columns("train", "lower", "upper")
    assert (lower <= upper).all()
    assert (upper - lower <= 1e-2 * upper + 1e-12).all()
    assert record.rows("validate")[0]["seed"] not in record.column("train", "seed").tolist()


def test_the_matchings_are_regular_and_shortest():
    assert small("matchings")[1] == [True]


def assert_learning_and_structure_both_help(rows, at_least):
    best = scores(rows, LEARNED_MATCHED).mean()
    assert best > max(at_least, *(scores(rows, m).mean() for m in (EUCLIDEAN_MATCHED, LEARNED)))


def test_the_toy_is_recovered():
    record, holds = small("toy")
    assert holds == [True] * 3
    assert_learning_and_structure_both_help(record.rows("one_draw"), 0.9)


@pytest.mark.outside_data
def test_faces_are_linked_better_after_learning():
    record, _ = small("olivetti")
    assert_learning_and_structure_both_help(record.rows("held_out_pairs"), 0.85)
    assert_learning_and_structure_both_help(record.rows("held_out_people"), 0.7)


@pytest.mark.outside_data
def test_the_b_matching_finds_friends_that_a_good_ranking_by_distance_misses():
    record, _ = small("social")
    (row,) = record.rows("one_split")
    assert row[social.ERM]["auc"] > 0.7
    assert row[LEARNED]["auc"] < row["centred_auc"]
    assert row[LEARNED_MATCHED]["recall"] > 1.5 * row[social.ERM]["recall"]
    assert row[LEARNED_MATCHED]["recall"] > row[EUCLIDEAN_MATCHED]["recall"]
    assert len({row[m]["predicted"] for m in (LEARNED_MATCHED, LEARNED, social.ERM)}) == 1
    for method, choice in row["chosen"].items():
        best = record.column("validate", "recall", method=method).max()
        assert record.row("validate", method=method, choice=choice)["recall"] == best


@pytest.mark.parametrize("method", [EUCLIDEAN_MATCHED, LEARNED_MATCHED, social.ERM])
def test_validation_reads_no_held_out_label(monkeypatch, method):
    graph = gm.synthetic_graph(60, 3, noise=0.02).explicit()
    observed, held_out = comparison.split_pairs_in_half(graph, np.random.default_rng([0]))
    flipped = np.vstack([observed[graph.linked(observed)], held_out[~graph.linked(held_out)]])
    choice, recalls = {"q": 3, "unit_length": False, "l2": 0.01, "margin": 0.1}, []
    for edges in (graph.edges, flipped):
        monkeypatch.setattr(social, "_friends", lambda e=edges: gm.Graph(graph.features, e))
        recalls.append(social.validate(method, choice, [0])["recall"])
    assert recalls[0] == recalls[1] > 0


@pytest.mark.outside_data
def test_more_pairs_of_cora_lower_the_balanced_error():
    few, _, many = cora.by_budget(small("cora")[0], "balanced_error", cora.BALANCED).mean(axis=1)
    assert many < min(few, 0.3)
