"""The simulations behind `theory`, each with the closed form that it should match."""

from math import comb

import numpy as np

import graphmetric as gm
from graphmetric.data.pairs import pair_ranks
from paper_repro.findings import standard_error
from paper_repro.papa import line_model as model
from paper_repro.papa.line_model import LineGraph
from paper_repro.record import Row

DELTA = 0.05
TERMS = ("linear", "degenerate", "label_noise")


def variance_identity(n: int, B: int, t: float, h: float, trials: int, seed: list[int]) -> Row:
    """Var(R̃_B) = Var(R̂_n) + (Var(one pair's loss) − Var(R̂_n)) / B."""

    def squared_deviation(_: int, rng: np.random.Generator) -> float:
        graph = LineGraph.draw(n, rng)
        wrong = (graph.distances <= t) != graph.labels(h)
        drawn = pair_ranks(gm.sample_pairs(graph.nodes, B, seed=rng).pairs)
        return (wrong[drawn].mean() - risk) ** 2

    risk = model.risk(t, h)
    one_pair = risk * (1 - risk)
    # Hoeffding's formula. The Bayes rule errs equally at every node, so q_g can stand for the loss.
    complete = (2 * (n - 2) * model.node_variance(t, h) + one_pair) / comb(n, 2)
    squares = gm.run_trials(squared_deviation, trials, seed=seed)
    return {
        "observed": np.mean(squares),
        "error": standard_error(squares),
        "complete": complete,
        "formula": complete + (one_pair - complete) / B,
    }


def lemma_2(t: float, h: float, triples: int, seed: list[int]) -> Row:
    """Var(E[q_g | X₁]) ≤ Λ(g). The variance is the covariance of two pairs that share a node."""
    rng = np.random.default_rng(seed)
    distances = np.abs(rng.random(triples) - rng.random((2, triples)))
    eta = model.link_probability(distances, h)  # given the nodes, the labels are independent
    excess = model.excess_risk(t, h)
    products = (model.excess_loss(distances, eta, t) - excess).prod(axis=0)
    return {
        "excess": excess,
        "observed": products.mean(),
        "error": standard_error(products),
        "exact": model.node_variance(t, h),
    }


def decomposition(n: int, t: float, h: float, trials: int, seed: list[int]) -> Row:
    """Λ_n − Λ = U_n + Ŵ_n, with U_n split by Hoeffding's second decomposition."""

    def terms(_: int, rng: np.random.Generator) -> list[float]:
        graph = LineGraph.draw(n, rng)
        eta = model.link_probability(graph.distances, h)
        total = model.excess_loss(graph.distances, graph.labels(h), t).mean() - excess
        u_statistic = model.excess_loss(graph.distances, eta, t).mean() - excess
        linear = 2 * (model.excess_risk_given(graph.features, t, h).mean() - excess)
        return [linear, u_statistic - linear, total - u_statistic, total]

    excess = model.excess_risk(t, h)
    sizes = np.sqrt(np.mean(np.square(gm.run_trials(terms, trials, seed=seed)), axis=0))
    return dict(zip([*TERMS, "total"], sizes, strict=True))


def theorem_4(n: int, B: int, h: float, trials: int, seed: list[int]) -> Row:
    """The largest |R̃_B − R̂_n| over all rules, found exactly, against the theorem's bound."""

    def deviation(_: int, rng: np.random.Generator) -> float:
        graph = LineGraph.draw(n, rng)
        linked = graph.labels(h)[graph.order]
        drawn = gm.sample_pairs(graph.nodes, B, seed=rng).pairs
        sampled = model.empirical_risks(linked, graph.counts(drawn)[graph.order])
        return np.abs(sampled - model.empirical_risks(linked, np.ones(len(linked)))).max()

    rules = model.VC_DIMENSION * np.log((1 + comb(n, 2)) / DELTA)
    bound = np.sqrt((np.log(2) + rules) / (2 * B))
    deviations = np.array(gm.run_trials(deviation, trials, seed=seed))
    return {
        "bound": bound,
        "quantiles": np.quantile(deviations, [DELTA, 0.5, 1 - DELTA]),
        "exceeded": np.mean(deviations > bound),
    }
