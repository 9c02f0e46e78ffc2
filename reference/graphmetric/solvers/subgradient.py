"""Projected stochastic subgradient descent: the usual method for large ERM, kept as a baseline."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, as_count, as_generator, as_number
from graphmetric.errors import InputError
from graphmetric.formulations.erm import ErmProblem
from graphmetric.formulations.problem import Problem
from graphmetric.numerics.distances import differences, quadratic_forms
from graphmetric.numerics.linalg import nearest_psd


def stochastic_subgradient(
    problem: Problem, *, step: float = 0.1, batch_size: int = 1000, seed: Any = 0
) -> Iterator[Floats]:
    """Yield M after each step, without end. It proves nothing: judge the result with `check`.

    Step t moves against a batch's subgradient by `step`/√t, and projects onto the cone. What is
    yielded is the average of the iterates weighted by t, which forgets the early ones.

    Args:
        problem: Complete or incomplete ERM.
        step: The first step's length, relative to the start: the multiple of the identity at
            which the mean D is 1.
        batch_size: The number of pairs drawn for each step.
        seed: The seed of those draws.
    """
    if not isinstance(problem, ErmProblem) or problem.variants:
        raise InputError(
            "stochastic subgradient descent takes ERM problems with the paper's hinge, not "
            f"{', '.join(problem.variants) or problem.formulation}"
        )
    return _averages(
        problem, as_number(step, "step"), as_count(batch_size, "batch_size"), as_generator(seed)
    )


def _averages(
    problem: ErmProblem, step: float, batch_size: int, rng: np.random.Generator
) -> Iterator[Floats]:
    size = 2 * problem.features[:: 1 + problem.n_nodes // 10_000].var(axis=0).sum() or 1.0
    metric = average = np.eye(problem.n_features) / size
    length, squares = step * np.linalg.norm(metric), 0.0
    for count in itertools.count(1):
        pairs = problem.pairs[rng.integers(problem.n_pairs, size=batch_size)]
        deltas = differences(problem.features, pairs.nodes)
        active = problem.margin + pairs.signs * (quadratic_forms(deltas, metric) - 1) > 0
        slopes = (problem.weights(pairs) * pairs.signs)[active] * problem.n_pairs / batch_size
        gradient = deltas[active].T @ (slopes[:, None] * deltas[active]) + problem.l2 * metric
        if problem.diagonal:
            gradient = np.diag(np.diag(gradient))
        # Dividing by the root of the summed squares is 1/√t in the gradient's own units.
        squares += np.sum(gradient**2)
        metric = nearest_psd(metric - length * gradient / (np.sqrt(squares) or 1.0))
        average = average + 2 / (count + 1) * (metric - average)
        yield average
