import numpy as np
import pytest

from benchmarks import olivetti
from paper_repro.andrews.faces import split_people


def test_the_test_people_shape_neither_the_features_nor_their_scale():
    rng, person = np.random.default_rng(0), np.arange(60) // 10
    faces = rng.random((60, 8, 8))
    others = np.where((person < 4)[:, None, None], faces, rng.random(faces.shape))
    first, second = (split_people(f, person, range(4), [4, 5]) for f in (faces, others))
    np.testing.assert_array_equal(first.train.features, second.train.features)
    np.testing.assert_allclose(np.cov(first.train.features.T, ddof=0), np.eye(30), atol=1e-9)


@pytest.mark.outside_data
def test_the_faces_are_certified_and_beat_the_euclidean_metric():
    (trial,) = olivetti.run(1, grid=(300.0,))
    assert trial.split.train.features.shape == (300, 30)
    assert trial.solution.certified
    assert trial.split.scores(trial.solution.factor)[0] > trial.split.scores()[0] + 0.03
