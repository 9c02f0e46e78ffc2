"""The convex programs for several networks and for observed pairs, against their definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import graphmetric as gm
from graphmetric.data.pairs import all_pairs


def worst_gain(graph, pairs, metric):
    """The maximum of (y − z)ᵀD + Δ(y, z) over fractional z with the observed degrees."""
    deltas = graph.features[pairs[:, 0]] - graph.features[pairs[:, 1]]
    distances, y = np.einsum("ka,ab,kb->k", deltas, metric, deltas), graph.linked(pairs) * 1.0
    ends = np.array([(pairs == node).any(axis=1) for node in range(graph.n_nodes)]) * 1.0
    z = linprog(distances + 2 * y - 1, A_eq=ends, b_eq=ends @ y, bounds=(0, 1)).x
    return (y - z) @ distances + np.abs(y - z).sum()


@given(st.integers(0, 10**6), st.lists(st.integers(4, 9), min_size=1, max_size=3), st.booleans())
def test_the_objective_is_the_sum_of_the_inner_programs(seed, sizes, partly):
    rng = np.random.default_rng(seed)
    graphs, observed = [], []
    for n in sizes:
        pairs = all_pairs(n)
        graphs.append(gm.Graph(rng.normal(size=(n, 2)), pairs[rng.random(len(pairs)) < 0.4]))
        observed.append(rng.permutation(pairs)[: 2 * len(pairs) // 3] if partly else pairs)
    factor = rng.normal(size=(2, 2))
    metric = factor.T @ factor
    gains = sum(worst_gain(g, pairs, metric) for g, pairs in zip(graphs, observed, strict=True))
    problem = gm.max_margin_matching(graphs, 0.3, observed=observed if partly else None)
    assert problem.objective(metric) == pytest.approx(0.15 * np.sum(metric**2) + gains / sum(sizes))


@pytest.mark.parametrize(("count", "partly"), [(1, True), (2, False), (2, True)])
def test_check_and_verify_accept_the_answer(planted, split, tmp_path, count, partly):
    graphs = [planted(10 + 2 * k, seed=k, noise=0.2) for k in range(count)]
    observed = [split(graph)[0] for graph in graphs] if partly else None
    problem = gm.max_margin_matching(graphs, observed=observed)
    solution = gm.solve(problem, route="interior-point")
    assert gm.check(problem, solution.metric, bounds=solution).status == "optimal"
    assert gm.check(problem, np.eye(4), bounds=solution, hints=False).status == "suboptimal"
    gm.write_certificate(solution, tmp_path / "proof.gmc")
    assert gm.verify(tmp_path / "proof.gmc", problem).certified
