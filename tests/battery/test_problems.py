import itertools
import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, milp

import graphmetric as gm
from graphmetric import battery
from graphmetric.battery import rebuild
from graphmetric.battery.draws import Draws
from graphmetric.battery.selection import CASES

ALL = battery.cases("full", "*,wider")


@pytest.mark.parametrize("case", ALL, ids=lambda case: case.name)
def test_the_shipped_bounds_are_proved_for_the_very_bits_that_are_generated(case):
    proof = gm.verify(case.certificate, case.problem, rtol=1e-8)
    assert proof.certified
    assert case.lower <= proof.exact_lower <= proof.exact_upper <= case.upper
    assert gm.check(case.problem, factor=case.factor, bounds=case.bounds, rtol=1e-8)


def test_the_proofs_are_those_of_the_catalogue():
    assert len(ALL) >= 60
    assert set(ALL[0].certificate.parent.iterdir()) == {case.stored for case in CASES.values()}


def test_draws_follow_shake_256():
    # `printf seed/1 | openssl dgst -shake256 -xoflen 8`
    assert Draws("seed").integers(2**32, 2).astype("<u4").tobytes().hex() == "30c4a588ef43242d"


def test_a_problem_that_differs_from_its_proof_has_no_bounds():
    other = battery.case("complete-margin")
    swapped = replace(battery.case("complete-noisy"), _build=lambda: other.problem)
    with pytest.raises(gm.GraphMetricError, match="is out of date: its margin is"):
        _ = swapped.lower


def test_rebuilding_proves_the_same_optimum(tmp_path, monkeypatch, capsys):
    case = battery.case("matching-diagonal")
    shipped = gm.verify(shutil.copy(case.certificate, tmp_path / "shipped.gmc"))
    monkeypatch.setitem(CASES, case.name, replace(case, stored=tmp_path / "new.gmc"))
    assert rebuild.main([case.name]) == 0
    assert "proved" in capsys.readouterr().out
    assert gm.verify(tmp_path / "new.gmc").upper == pytest.approx(shipped.upper, rel=1e-8)


def rank(matrix, tolerance):
    values = np.linalg.svd(matrix, compute_uv=False)
    return int((values > tolerance * values[0]).sum())


def relaxation_beats_every_network(case, task):
    lengths = ((task.deltas @ case.factor.T) ** 2).sum(axis=1)
    balance = LinearConstraint(case.problem.pairs.listed().incidence(len(task.features)).T, 0, 0)
    relaxed, whole = (
        milp(-1 - task.signs * lengths, constraints=balance, bounds=(0, 1), integrality=kind).fun
        for kind in (0, 1)
    )
    return relaxed < whole - 1e-3


def has_conflicting_ties(case, task):
    near, far = ({tuple(d) for d in deltas if d.any()} for deltas in (task.near, task.far))
    return bool(near & far)


def counts(case):
    return case.problem.rows.listed().counts


CLAIMS = {
    "separable": lambda c, t: c.upper < 1e-12,
    "noisy": lambda c, t: c.lower > 1e-3,
    "low-rank": lambda c, t: 0 < rank(c.factor, 1e-3) < t.features.shape[1],
    "tied": has_conflicting_ties,
    "badly-scaled": lambda c, t: abs(np.log10(np.ptp(t.features, axis=0))).max() > 2.9,
    "collinear": lambda c, t: rank(t.near - t.far, 1e-2) < t.features.shape[1],
    "one-hot": lambda c, t: (t.features[:, :-1].sum(axis=1) == 1).all(),
    "duplicates": lambda c, t: len(np.unique(t.features, axis=0)) < len(t.features),
    "one-class": lambda c, t: len(set(t.signs)) == 1,
    "wide": lambda c, t: t.features.shape[1] > t.features.shape[0],
    "fractional": relaxation_beats_every_network,
    "with-replacement": lambda c, t: counts(c).max() > counts(c).min(),
    "without-replacement": lambda c, t: counts(c).max() == 1,
    "poisson": lambda c, t: len(set(counts(c))) == 2,
    "balanced": lambda c, t: round(t.weights[t.signs < 0].sum(), 9) in (0.5, 1),
    "costs": lambda c, t: c.problem.edge_weight > c.problem.non_edge_weight,
    "diagonal": lambda c, t: t.diagonal,
    "l2": lambda c, t: t.l2 > 0,
    "margin": lambda c, t: t.margin > 0,
    "plain": lambda c, t: t.margin == bool(len(t.triplets)) and not (t.l2 or t.trace or t.diagonal),
    "trace": lambda c, t: t.trace > 0,
    "squared-hinge": lambda c, t: t.loss == "squared_hinge",
    "learned-threshold": lambda c, t: t.learn_threshold,
    "weights": lambda c, t: len(set(t.weights)) > 4 and abs(t.weights.sum() - 1) > 0.5,
    "wider": lambda c, t: t.variants or "weights" in c.kinds,
}


@pytest.mark.parametrize("kind", CLAIMS)
def test_problems_are_of_the_kinds_that_they_claim(kind):
    chosen = [case for case in ALL if kind in case.kinds]
    assert chosen
    assert [c.name for c in chosen if not CLAIMS[kind](c, battery.Task.of(c.problem))] == []


def test_the_quick_tier_has_every_kind_but_the_large_and_the_outlier():
    quick = set(itertools.chain.from_iterable(case.kinds for case in battery.cases()))
    assert set(battery.KINDS) - quick == {"large", "outlier"}
    assert all(case.kinds[0] == case.problem.formulation for case in ALL)


def test_terms_select_by_kind_name_and_pattern():
    def names(*arguments):
        return [case.name for case in battery.cases(*arguments)]

    assert names("quick", "matching+diagonal") == ["matching-diagonal"]
    assert names("quick", "tied, *-split") == ["complete-tied", "incomplete-split"]
    assert names("full", ["tied"], ["complete", "l2"]) == ["incomplete-tied"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("slow",), "must be 'quick', 'full' or 'medium'"),
        (("quick", "nosy"), "no problem or kind 'nosy': did you mean 'noisy'"),
        (("quick", ""), "no problem or kind ''"),
        (("quick", (), "diagonl"), "did you mean 'diagonal'"),
        (("quick", ["noisy", "large"]), "matches 'large': ask for the full tier"),
        (("full", "matching+costs"), "is all of 'matching\\+costs'"),
        (("quick", "matching", "l2"), "nothing would be tested"),
    ],
)
def test_a_selection_of_nothing_is_an_error(arguments, message):
    with pytest.raises(gm.InputError, match=message):
        battery.cases(*arguments)
