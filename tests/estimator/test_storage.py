import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import graphmetric as gm

HERE = Path(__file__).parent


@pytest.mark.parametrize("data", ["people", "documents"])
def test_a_saved_model_predicts_the_same(data, request, tmp_path):
    (features, edges), model = map(request.getfixturevalue, (data, f"{data}_model"))
    model.save(tmp_path / "any name")
    loaded = gm.GraphMetricLearner.load(tmp_path / "any name")
    np.testing.assert_allclose(
        loaded.decision_function(features, edges), model.decision_function(features, edges), 1e-12
    )
    assert (loaded.get_params(), loaded.bounds_) == (model.get_params(), model.bounds_)


def test_a_model_of_version_1_still_predicts_what_it_did(people):
    """The file was saved from the `people_model` fixture. Three known nodes, and a new one."""
    new = pd.DataFrame({"age": [33.0], "team": ["red"], "$noise$": [np.nan]}, ["new"])
    scores = gm.GraphMetricLearner.load(HERE / "model-version-1.npz").decision_function(
        pd.concat([people[0], new]), [("007", "7"), ("Zoë", "new")]
    )
    np.testing.assert_allclose(scores, [-26.1456945, -1.20522048], rtol=1e-6)


def test_a_model_of_version_1_saved_again_ranks_as_before_whatever_edges_it_is_given(
    people, tmp_path
):
    old = gm.GraphMetricLearner.load(HERE / "model-version-1.npz")
    old.save(tmp_path / "new.npz")
    best = gm.GraphMetricLearner.load(tmp_path / "new.npz").top_k(people[0], known_edges=people[1])
    pairs = best[["source", "target"]].to_numpy()
    np.testing.assert_allclose(best["score"], old.decision_function(people[0], pairs), atol=1e-9)


def test_a_model_of_version_2_still_predicts_what_it_did(people):
    """The file was saved from the `people_model` fixture. A pair of each kind, and an edge."""
    new = pd.DataFrame({"age": [33.0, 40], "team": "red", "$noise$": [np.nan, 0.5]}, ["x", "y"])
    scores = gm.GraphMetricLearner.load(HERE / "model-version-2.npz").decision_function(
        pd.concat([people[0], new]), [("x", "y"), ("Zoë", "x"), ("007", "7"), people[1][0]]
    )
    np.testing.assert_allclose(
        scores, [5.11895963, -1.69873379, -36.22506274, 5.94218676], rtol=1e-6
    )


def changed(tmp_path, arrays=None, **entries):
    with np.load(HERE / "model-version-1.npz") as saved:
        parts = {**saved, **(arrays or {})}
    header = json.loads(parts["header"].tobytes()) | entries
    parts["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(tmp_path / "changed.npz", **parts)
    return tmp_path / "changed.npz"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "version 3, and this graphmetric reads version 1 and version 2"),
        ({"format": "other"}, "not a model"),
        ({"values": {}}, "names is missing"),
        ({"parameters": {"depth": 3}}, "unknown parameter 'depth'"),
        ({"arrays": {"blend.weights": np.ones(3)}}, "do not fit together"),
        ({"arrays": {"embedding.encoding.columns.flagged": [9]}}, "do not fit together"),
        ({"arrays": {"importances": np.full(3, np.nan)}}, "importances is damaged"),
        ({"arrays": {"importances": np.array([{}, {}, {}])}}, "allow_pickle=False"),
    ],
)
def test_a_damaged_model_is_refused(change, message, tmp_path):
    with pytest.raises(gm.InputError, match=message):
        gm.GraphMetricLearner.load(changed(tmp_path, **change))


def test_remembered_words_out_of_range_are_refused(documents_model, tmp_path):
    documents_model.save(tmp_path / "model.npz")
    with np.load(tmp_path / "model.npz") as saved:
        parts = dict(saved)
    parts["embedding.memory.words.indices"][0] = 10**6
    np.savez(tmp_path / "model.npz", **parts)
    with pytest.raises(gm.InputError, match="indices must be <"):
        gm.GraphMetricLearner.load(tmp_path / "model.npz")


def test_other_files_are_refused(tmp_path):
    for content in b"", pickle.dumps([1]), (HERE / "model-version-1.npz").read_bytes()[:900]:
        (tmp_path / "model").write_bytes(content)
        with pytest.raises(gm.InputError, match="not a model"):
            gm.GraphMetricLearner.load(tmp_path / "model")
    with pytest.raises(gm.InputError, match="No such file"):
        gm.GraphMetricLearner.load(tmp_path / "none")
