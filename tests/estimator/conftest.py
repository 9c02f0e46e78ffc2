import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import graphmetric as gm
from graphmetric.estimator import validation


def edges_where(linked):
    return np.argwhere(np.triu(linked, k=1))


@pytest.fixture(scope="session")
def geometric():
    """The paper's generator: a training graph, and a test graph from the same model."""
    graph = gm.synthetic_graph(70, 3, seed=1)
    return graph.explicit(), graph.model.draw(60, seed=2).explicit()


@pytest.fixture(scope="session")
def fitted(geometric):
    return gm.GraphMetricLearner().fit(geometric[0].features, geometric[0].edges)


@pytest.fixture(scope="session")
def people():
    """A table with text, gaps and awkward ids. People of one team and a similar age are linked."""
    rng = np.random.default_rng(0)
    ids = ["007", "7", "NA", "c#1", "a b", "Zoë", "=1+1", *(f"p{i}" for i in range(41))]
    team, age = rng.choice(["red", "blue", "01"], len(ids)), rng.uniform(20, 60, len(ids)).round(1)
    edges = edges_where(np.equal.outer(team, team) & (abs(np.subtract.outer(age, age)) < 12))
    frame = pd.DataFrame({"age": age, "team": team, "$noise$": rng.random(len(ids)).round(3)}, ids)
    frame.iloc[[8, 9], 2] = np.nan
    return frame.rename_axis("id"), np.array(ids)[edges]


@pytest.fixture(scope="session")
def people_model(people):
    return gm.GraphMetricLearner(margin=0.5, l2=1e-3).fit(*people)


@pytest.fixture(scope="session")
def documents():
    """Word counts on four topics, which use the first 80 of 300 words, and links within topics."""
    rng = np.random.default_rng(0)
    topic = np.arange(120) % 4
    rates = np.where(np.arange(300) // 20 == topic[:, None], 0.4, 0.06)
    linked = rng.random((120, 120)) < np.where(np.equal.outer(topic, topic), 0.3, 0.005)
    return sparse.csr_array(rng.poisson(rates)), edges_where(linked)


@pytest.fixture(scope="session")
def documents_model(documents):
    return gm.GraphMetricLearner(8, margin=0.5, l2=1e-2).fit(*documents)


@pytest.fixture
def quick(monkeypatch):
    """A learner with few settings left to try, and few folds of hidden edges."""
    monkeypatch.setattr(validation, "ENOUGH_EDGES", 40)
    return gm.GraphMetricLearner(8, margin=0.5, l2=1e-3)
