"""However a search ends, its network meets the conditions and its bound holds."""

from functools import partial
from itertools import count

import numpy as np
import pytest

import graphmetric as gm
from graphmetric.budget import Budget
from tests.inference.instances import clustered

COSTS = clustered(np.random.default_rng(0), 40, n_clusters=9)
SEARCHES = {
    "degrees": (partial(gm.b_matching, b=3), 60),
    "limits": (partial(gm.b_matching, min_degree=1, max_degree=3, n_edges=45), 45),
    "cycle": (gm.networks.cycle, 40),
    "distribution": (
        partial(gm.networks.match_degree_distribution, degrees=[1] * 38 + [2] * 2),
        21,
    ),
}


@pytest.fixture(scope="module", params=SEARCHES)
def search(request):
    structure, n_edges = SEARCHES[request.param]
    return structure, n_edges, structure(COSTS).cost


@pytest.mark.parametrize("looks", [0, 1, 3, 9, 27])
def test_bounds_hold_wherever_time_runs_out(search, looks, monkeypatch, few_candidates):
    (structure, n_edges, least), calls = search, count()
    monkeypatch.setattr(Budget, "is_spent", lambda _: next(calls) >= looks)
    network = structure(COSTS)
    assert -np.inf < network.lower <= least <= network.cost
    assert len(network.edges) == n_edges


@pytest.mark.parametrize("share", [0.8, 0.9, 1])
def test_ctrl_c_is_raised_with_the_result_so_far(search, share, monkeypatch, few_candidates):
    (structure, n_edges, least), looks = search, []
    monkeypatch.setattr(Budget, "show", lambda budget: looks.append(budget))
    structure(COSTS)
    calls = count()

    def show(_):
        if next(calls) == int(share * (len(looks) - 1)):
            raise KeyboardInterrupt

    monkeypatch.setattr(Budget, "show", show)
    with pytest.raises(gm.Interrupted) as stop:
        structure(COSTS)
    network = stop.value.result
    assert network.stopped == "interrupted"
    assert network.lower <= least <= network.cost
    assert len(network.edges) == n_edges
