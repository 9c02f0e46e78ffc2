"""With memory=False, no single node's cell may reach the model file."""

import re

import numpy as np
import pandas as pd
import pytest

N = 61  # odd, so that a median is a cell


def planted(wide):
    """A table whose text holds "secret", and whose numbers are `markers`, only in single cells."""
    rng = np.random.default_rng(0)
    side = np.arange(N) % 2
    frame = pd.DataFrame(
        {
            "age": side + rng.uniform(30, 31, N),
            "income": rng.lognormal(10, 3, N),
            "name": ["", "", *(f"secret name {row}" for row in range(2, N))],
            "team": ["Red!", "secret team", *np.array(["red", "blue"])[side[2:]]],
            "office": [7919, *(side[1:] * 2 + rng.integers(2, size=N - 1))],
            "one value": [4242.4242, *np.zeros(N - 1)],
            "one answer": [np.nan, 1717.1717, *np.full(N - 2, np.nan)],
            "two values": [3131.31, 5353.53, *np.ones(N - 2)],
            "gaps": [np.nan, np.nan, *rng.uniform(900, 1000, N - 2)],
        },
        index=[f"secret id {row}" for row in range(N)],
    )
    markers = frame.select_dtypes("number").melt().dropna()["value"].drop_duplicates(keep=False)
    if wide:
        tags = pd.DataFrame(rng.random((N, 90)) < 0.2, frame.index).add_prefix("tag")
        frame = frame.join(tags.assign(**{"rare tag": np.arange(N) == 5}))
    edges = np.argwhere(np.triu(np.equal.outer(side, side) & (rng.random((N, N)) < 0.5), 1))
    return frame, frame.index.to_numpy()[edges], markers.to_numpy()


def saved(learner, path):
    learner.save(path)
    with np.load(path) as file:
        arrays = dict(file)
    return arrays.pop("header").tobytes().decode(), arrays


def gives_away(arrays, markers):
    numbers = np.concatenate([array.ravel() for array in arrays.values()])
    return np.isclose(numbers[:, None], np.append(markers, markers / N), 1e-9, 0).any()


@pytest.mark.parametrize("wide", [False, True])
def test_no_marker_reaches_a_private_model(wide, quick, tmp_path):
    frame, edges, markers = planted(wide)
    text, arrays = saved(quick.set_params(memory=False).fit(frame, edges), tmp_path / "model")
    assert not re.search(r"secret|Red!|\b7919\b", text)
    assert not gives_away(arrays, markers)
    assert all(len(array) != N for array in arrays.values())
    assert "'secret team'" in " ".join(quick.notes_)  # whoever fits is still told


@pytest.mark.parametrize("wide", [False, True])
def test_what_sets_one_or_two_nodes_apart_has_no_weight(wide, quick):
    frame, edges, _ = planted(wide)
    quick.set_params(memory=False).fit(frame, edges)
    rare = frame.columns.intersection(["one value", "two values", "rare tag"])
    changed = frame.assign(**dict.fromkeys(rare, 1.0))
    np.testing.assert_allclose(quick.transform(changed), quick.transform(frame))


def test_the_search_finds_the_markers_in_a_model_with_memory(quick, tmp_path):
    frame, edges, markers = planted(wide=False)
    text, arrays = saved(quick.fit(frame, edges), tmp_path / "model")
    assert "secret" in text
    assert gives_away(arrays, markers)
