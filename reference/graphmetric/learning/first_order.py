"""What the slides' two first-order methods share."""

from collections.abc import Callable

from graphmetric.budget import Budget
from graphmetric.errors import InputError, TooLargeError
from graphmetric.formulations.problem import Problem, require_problem
from graphmetric.solvers.search import Search
from graphmetric.solvers.solution import Solution

MAX_PAIR_ENTRIES = 100_000_000
"""Pairs times columns: these methods keep every pair's difference."""


def run_method(
    name: str, method: Callable[[Search], None], problem: Problem, rtol: float, budget: Budget
) -> Solution:
    """Let a method offer its iterates to a search, which proves the bounds."""
    require_problem(problem, name)
    if not problem.has_node_thresholds:
        raise InputError(f"this method needs max_margin_matching(graph); got {problem!r:.60}")
    if problem.n_rows * problem.n_features > MAX_PAIR_ENTRIES:
        raise TooLargeError(
            f"{problem.n_rows:,} pairs of {problem.n_features} columns are past this method's "
            f"limit of {MAX_PAIR_ENTRIES:,} numbers: use solve()"
        )
    search = Search(problem, rtol, budget)
    search.ran(name)
    with search.running():
        search.whiten()
        if not search.is_met:
            method(search)
    return search.solution("first-order")
