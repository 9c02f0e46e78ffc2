"""A lower bound for when G must be exactly singular, so that no α leaves room for rounding.

That happens with tied features, and with triplets on as many columns as nodes, where M can grow
at no cost. Then α is moved to nearby numbers that may cancel exactly, and is tested in integers.
The Frobenius penalty is left out, which can only lower the bound.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.data.pairs import pair_ranks
from graphmetric.formulations.balance import GRID, circulation
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.rows import ListedRows
from graphmetric.numerics.distances import differences
from graphmetric.numerics.rounding import as_integers, roundings
from graphmetric.solvers.solution import Dual, zero_bound

VERTEX_GRID = 1024
"""At a vertex α/w is mostly 0, ½ or 1. Its neighbours are near this grid."""

TRACES = 1e-9
"""An α below this share of the largest is within the solvers' accuracy of 0."""

MAX_EXACT_ROWS, MAX_EXACT_PRODUCTS = 50_000, 1_000_000
"""Python adds so many fractions, and multiplies so many integers, in a fraction of a second."""

as_fractions = np.vectorize(Fraction, otypes=[object])


def exact_bound(problem: Problem, rows: ListedRows, fractions: Floats) -> Dual:
    """The best that can be proved near these α/w, with G tested exactly."""
    if not 0 < len(rows) <= MAX_EXACT_ROWS:
        return zero_bound(problem)
    candidates = [rows.counts * np.round(fractions * VERTEX_GRID) / VERTEX_GRID]
    if not problem.has_node_thresholds:
        amounts = rows.counts * fractions
        candidates += [_cancelling(problem, rows, amounts), _pruned(problem, rows, amounts)]
    bounds = (_proved(problem, rows[amounts > 0], amounts[amounts > 0]) for amounts in candidates)
    return max(bounds, key=lambda dual: dual.value)


def _pruned(problem: Problem, rows: ListedRows, amounts: Floats) -> Floats:
    """Exact zeros on the rows that M can satisfy for nothing, where a solver leaves traces."""
    amounts = np.where(amounts > TRACES * amounts.max(), amounts, 0.0)
    if problem.learn_threshold:
        classes = rows.terms.pairs.linked.astype(int)
        masses = np.bincount(classes, amounts, 2) * np.array(problem.class_weights, dtype=float)
        amounts *= balancing_factors(masses, roundings(len(rows) + 8))[classes]
    return amounts


def balancing_factors(masses: Floats, relative_error: float) -> Floats:
    """Factors on the two classes' α that leave the edges' sum just below the non-edges'."""
    masses = masses * [1, 1 + 4 * relative_error]
    return masses.min() / masses if masses.all() else np.zeros(2)


def _cancelling(problem: Problem, rows: ListedRows, amounts: Floats) -> Floats:
    """Lower amounts, under which each distance is added just as much as it is subtracted.

    A row is an arc from the distance that it adds to the one that it subtracts, and the threshold
    stands in for the one that a pair lacks. So G is 0 if α is a circulation.
    """
    pairs = rows.terms.pairs
    deltas = differences(problem.features[:, problem.kept_columns], pairs.nodes)
    if not deltas.size:
        return amounts
    leading = np.take_along_axis(deltas, (deltas != 0).argmax(axis=1)[:, None], axis=1)
    deltas = np.abs(deltas) if problem.diagonal else deltas * np.sign(leading)
    places = 1 + np.unique(deltas + 0.0, axis=0, return_inverse=True)[1].ravel()
    tails, heads = (places * (pairs.linked == side) for side in (True, False))
    tails, heads = (rows.terms.on_rows(ends.astype(np.float64)) for ends in (tails, heads))
    # One unit of flow must weigh the same in both classes.
    ratio = problem.class_weights[1] / problem.class_weights[0]
    sizes = np.where(tails > 0, float(ratio.denominator), float(ratio.numerator))
    unit = 2.0 ** np.frexp(amounts.sum() * sizes.max() / sizes.min())[1] / GRID
    flow: Ints = (amounts / sizes / unit).astype(np.int64)
    return unit * sizes * circulation(tails.astype(np.int64), heads.astype(np.int64), flow)


def _proved(problem: Problem, rows: ListedRows, amounts: Floats) -> Dual:
    """The bound of α = class weight · amounts, or 0 if it is not exactly feasible."""
    from graphmetric.verifier.exact import rounded

    if not len(rows) or not (problem.is_squared or (amounts <= rows.counts).all()):
        return zero_bound(problem)
    pairs = rows.terms.pairs
    classes, n_terms = pairs.linked.astype(int), len(pairs) // len(rows)
    alphas = as_fractions(np.tile(amounts, n_terms)) * np.array(problem.class_weights)[classes]
    signed, flows = alphas * (2 * classes - 1), np.zeros(problem.n_nodes, dtype=object)
    np.add.at(flows, pairs.nodes.ravel(), signed.repeat(2))
    if flows.any() if problem.has_node_thresholds else problem.learn_threshold and flows.sum() > 0:
        return zero_bound(problem)
    if not _is_semidefinite(problem, pairs.nodes, signed):
        return zero_bound(problem)

    gains = as_fractions(np.array(problem.dual_offsets))[classes]
    if problem.is_squared:
        quotients = np.nextafter(amounts / rows.counts, np.inf)
        gains = gains - as_fractions(np.tile(quotients, n_terms)) / (4 * n_terms)
    value, once = rounded(max(alphas @ gains, Fraction(0)), 0), np.ones(len(rows))
    return Dual(value, lambda: [(rows.with_counts(once), amounts)], zero_bound(problem).lift)


def _is_semidefinite(problem: Problem, pairs: Ints, signed: Any) -> bool:
    """Whether C + Σ a δδᵀ ⪰ 0 for these exact a, if that is quick to show."""
    from graphmetric.verifier.exact import is_semidefinite

    if problem.pull:
        targets = problem.rows.edges.nodes
        pairs = np.vstack([pairs, targets])
        signed = np.append(signed, [Fraction(problem.pull)] * len(targets))
    _, first, places = np.unique(pair_ranks(pairs), return_index=True, return_inverse=True)
    net = np.zeros(len(first), dtype=object)
    np.add.at(net, places, signed)
    pairs, net, columns = pairs[first[net != 0]], net[net != 0], problem.kept_columns
    if not len(pairs) or not len(columns):
        return True
    if len(pairs) * len(columns) ** 2 > MAX_EXACT_PRODUCTS:
        return False
    weights = [*net, Fraction(problem.trace)]
    unit = math.lcm(*(weight.denominator for weight in weights))
    *whole, trace = (int(weight * unit) for weight in weights)
    # A row of ones shows by what each column was scaled.
    features = problem.features[np.ix_(pairs.T.ravel(), columns)]
    integers = as_integers(np.vstack([features, np.ones(len(columns))]))
    deltas = np.subtract(*integers[:-1].reshape(2, len(pairs), -1))
    gradient = deltas.T @ (np.array(whole, dtype=object)[:, None] * deltas)
    gradient += np.diag(trace * integers[-1] ** 2)
    return is_semidefinite(np.diag(np.diag(gradient)) if problem.diagonal else gradient)
