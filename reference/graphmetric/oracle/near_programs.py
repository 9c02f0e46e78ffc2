"""The programs that a solver's author may have written by mistake in place of the right one."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

from graphmetric.errors import InputError
from graphmetric.formulations.pair_problem import PairProblem
from graphmetric.formulations.problem import Problem


def near_programs(problem: Problem) -> Iterator[tuple[Problem, str]]:
    """Each with words that follow "the program"."""
    for changes, words in _other_terms(problem):
        with suppress(InputError):  # as for a squared hinge in a matching
            yield replace(problem, **changes), words
    for factor, pull_factor, words in _other_weights(problem):
        with suppress(InputError):  # as for a pull below its limit
            other = problem.with_weights_times(Fraction(factor))
            changes = {"pull": problem.pull * pull_factor} if problem.pull else {}
            yield replace(other, **changes), words


def _other_terms(problem: Problem) -> Iterator[tuple[dict[str, Any], str]]:
    if problem.has_penalty:
        yield {"l2": 0.0, "trace": 0.0}, "with the loss alone, and without the penalty"
    if problem.l2 and problem.trace:
        yield {"l2": 0.0}, "without the l2 penalty"
        yield {"trace": 0.0}, "without the trace penalty"
    if problem.l2:
        yield {"l2": 2 * problem.l2}, "with l2 ‖M‖², but the penalty is (l2/2) ‖M‖²"
    if problem.is_squared:
        yield {"loss": "hinge"}, "with the plain hinge, but the loss is the squared hinge"
    else:
        yield {"loss": "squared_hinge"}, "with the squared hinge, but the loss is the plain hinge"
    if problem.learn_threshold:
        yield {"learn_threshold": False}, "with a threshold of 1, but the threshold is learned"
    if problem.margin:
        yield {"margin": 0.0}, "without the margin"
    if problem.margin not in (0, 1):
        yield {"margin": 1.0}, f"with a margin of 1, but the margin is {problem.margin:g}"
    if problem.pull:
        yield {"pull": 0.0}, "without the pull term, pull · Σ D_ij"
    if problem.pull not in (0, 0.5):
        swapped = {"pull": 1 - problem.pull, "weight": Fraction(problem.pull)}
        yield swapped, "with the weights of pull and push swapped: the hinges take 1 − pull"


def _other_weights(problem: Problem) -> Iterator[tuple[Fraction | int, float, str]]:
    """Factors on the rows' weights and on the pull, with their words."""
    half, undone = Fraction(1, 2), 1 / problem.class_weights[1]
    if problem.formulation == "lmnn":
        mean, words = Fraction(1, problem.n_rows), "a mean was taken for a sum"
        yield mean, 1, f"with the hinges divided by their number: {words}"
        for count in (len(problem.rows.edges), problem.n_rows):
            yield mean, 1 / count, f"with both terms averaged: {words}"
        share = Fraction(1, problem.n_nodes)
        yield share, float(share), f"with the loss divided by the number of nodes: {words}"
        yield undone, 1, "with hinges that weigh 1, not 1 − pull"
    else:
        for factor in dict.fromkeys([undone, Fraction(problem.n_rows)]):
            yield factor, 1, f"with the loss times {float(factor):.6g}: a sum was taken for a mean"
    if isinstance(problem, PairProblem):
        yield 2, 1, "with twice the loss: each pair counts once, not in both orders"
        yield half, 1, "with half the loss: there are n(n − 1)/2 pairs, not n(n − 1)"
    elif problem.is_squared:
        yield half, 1, "with half the loss: the squared hinge has no factor ½"
