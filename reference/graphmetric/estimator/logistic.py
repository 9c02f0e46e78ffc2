"""Logistic regression on a few terms, some of whose weights may not be negative."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from graphmetric.arrays import Bools, Floats

ROUNDING = 1e-9
"""The terms are of size 1 or more. One that varies less is constant, and must not be scaled up."""

OVERALL_SHARE = 1e-3
"""Of a term's spread among all pairs. It gives a scale to one that is constant on the edges."""

LBFGS_OPTIONS = {"maxcor": 30, "ftol": 1e-10, "gtol": 1e-6}
"""The terms are correlated, so the method keeps more steps than there are weights."""


def fit_logistic(
    terms: Floats, linked: Bools, counts: Floats, non_negative: Bools
) -> tuple[Floats, float]:
    """The weights and the constant that are most probable under a standard normal prior.

    The prior is on the terms scaled by their spread among the edges: among all pairs, a distance
    may spread a million times as far. A constant term gets the weight 0.

    Args:
        terms: A row for each pair.
        linked: The pairs' labels.
        counts: How many observations each pair counts for.
        non_negative: Which weights are bounded below by 0.
    """
    centre = terms[linked].mean(axis=0)
    spread = terms[linked].std(axis=0) + OVERALL_SHARE * terms.std(axis=0)
    varies = spread > ROUNDING * np.maximum(np.abs(centre), 1)
    scale = np.divide(1, spread, np.zeros(len(spread)), where=varies)
    signed = np.where(linked, 1.0, -1.0) * np.vstack(
        [((terms - centre) * scale).T, np.ones(len(terms))]
    )
    prior, total = np.append(np.ones(len(scale)), 0), counts[linked].sum()

    def objective(x: Floats) -> tuple[float, Floats]:
        margins = x @ signed
        losses = np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0)
        value = counts @ losses + prior @ x**2 / 2
        return value / total, (prior * x - signed @ (counts * expit(-margins))) / total

    start = np.append(np.zeros(len(scale)), np.log(total / counts[~linked].sum()))
    bounds = [(0 if bounded else None, None) for bounded in (*non_negative, False)]
    best = minimize(
        objective, start, method="L-BFGS-B", jac=True, bounds=bounds, options=LBFGS_OPTIONS
    )
    weights = best.x[:-1] * scale
    return weights, float(best.x[-1] - centre @ weights)
