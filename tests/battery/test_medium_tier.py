from dataclasses import replace

import numpy as np
import pytest
from sklearn import datasets

import graphmetric as gm
from graphmetric import battery
from graphmetric.battery import rebuild

MEDIUM = battery.cases("medium", "*,wider")


@pytest.mark.parametrize("case", MEDIUM, ids=lambda case: case.name)
def test_a_problem_is_proved_and_suits_a_stochastic_solver(case):
    problem, task = case.problem, battery.Task.of(case.problem)
    assert 0.01 < case.lower <= case.upper < case.lower * (1 + 1e-8)  # verified on loading
    assert 10 <= problem.n_features <= 60
    assert 4000 < problem.n_rows < 100_000
    assert problem.spreads.max() < 20 * problem.spreads.min()
    assert bool(task.variants) == ("wider" in case.kinds)
    if "real" in case.kinds:
        assert np.array_equal(task.features.astype(np.float32), task.features)
    with np.load(case.stored) as stored:
        assert not {"features", "edges", "pairs", "triplets", "classes", "targets"} & set(stored)


@pytest.mark.parametrize("column", [0, 5])
def test_a_changed_table_gives_no_bounds(column, monkeypatch):
    features, labels = datasets.load_wine(return_X_y=True)
    features[:, column] = features[:, 1] if column else np.roll(features[:, 0], 1)
    monkeypatch.setattr(datasets, "load_wine", lambda return_X_y: (features, labels))
    with pytest.raises(gm.GraphMetricError, match="proof of complete-wine does not hold"):
        _ = replace(battery.case("complete-wine")).lower


def test_a_rebuilt_proof_joins_its_data(tmp_path):
    case = battery.case("complete-wine-diagonal")
    new = replace(case, stored=tmp_path / case.stored.name)
    assert rebuild.prove(new).certified
    assert gm.verify(new.certificate, case.problem).lower == pytest.approx(case.lower, rel=1e-8)


def test_an_export_holds_the_whole_certificate(tmp_path):
    battery.export(battery.cases("medium", "lmnn-wine"), tmp_path)
    assert battery.load(tmp_path)[0].lower == battery.case("lmnn-wine").lower
