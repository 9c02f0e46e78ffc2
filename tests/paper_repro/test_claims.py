"""Each small mode, run afresh, must show its scientific claim."""

import numpy as np
import pytest

from paper_repro.andrews.comparison import EUCLIDEAN_MATCHED, LEARNED, LEARNED_MATCHED, scores
from paper_repro.experiments import finish, load, start
from paper_repro.findings import log_slope
from paper_repro.papa import cora, hinge_rates, rates, table1


def small(name):
    record = finish(start(name, "small"))
    return record, [found.holds for found in load(name).findings(record)]


def test_figure_1_undoes_the_scrambling():
    record, _ = small("figure1")
    spread, drawn = record.row("errors_over_seeds"), record.row("one_draw")
    assert all(spread["certified"])
    assert np.median(spread["test"]) < 0.03 < 0.06 < np.median(spread["euclidean"])
    for error in ("euclidean", "training", "test"):
        assert drawn[error] == pytest.approx(spread[error][drawn["seed"][1]], rel=1e-5)
        assert np.quantile(spread[error], 0.2) <= drawn[error] <= np.quantile(spread[error], 0.8)
    wrong = set(map(tuple, drawn["edges"])) ^ set(map(tuple, drawn["learned_edges"]))
    assert len(wrong) / 1225 == pytest.approx(drawn["training"])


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
    record, _ = small("table1")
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
    assert_learning_and_structure_both_help(small("toy")[0].rows("one_draw"), 0.9)


@pytest.mark.outside_data
def test_faces_are_linked_better_after_learning():
    record, _ = small("olivetti")
    assert_learning_and_structure_both_help(record.rows("held_out_pairs"), 0.85)
    assert_learning_and_structure_both_help(record.rows("held_out_people"), 0.7)


@pytest.mark.outside_data
def test_degrees_find_friends_that_distances_miss():
    rows = small("social")[0].rows("one_split")
    assert scores(rows, LEARNED_MATCHED).mean() > 3 * scores(rows, LEARNED).mean()


@pytest.mark.outside_data
def test_more_pairs_of_cora_lower_the_balanced_error():
    few, many = cora.by_budget(small("cora")[0], "balanced_error", cora.BALANCED).mean(axis=1)
    assert many < min(few, 0.3)
