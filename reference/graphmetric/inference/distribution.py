"""The cheapest network with given degrees, where any node may take any of them.

A 0-1 variable w[i, d] says that node i takes degree d. Each node takes one degree, each degree is
taken as often as it is given, and the edges at node i number Σ d · w[i, d].
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.budget import Budget
from graphmetric.data.pairs import count_degrees
from graphmetric.errors import InfeasibleError, InputError
from graphmetric.inference.arguments import as_matrix_costs
from graphmetric.inference.blossoms import blossom_cuts
from graphmetric.inference.costs import MatrixCosts
from graphmetric.inference.cut_search import HARD_TIME_LIMIT, CutSearch
from graphmetric.inference.degree_program import degree_program
from graphmetric.inference.degrees import Degrees, attainable, check_graphical, whole_numbers
from graphmetric.inference.matching_search import MatchingSearch
from graphmetric.inference.network import Network
from graphmetric.inference.program import GUIDING_DIGITS, VIOLATION, WHOLE, Constraints, Program

MAX_NODES = 1_000
"""Beyond this, the default time limit hardly covers the first linear programs."""


def match_degree_distribution(
    costs: Any,
    degrees: Any,
    *,
    forced_in: Any = None,
    forced_out: Any = None,
    allowed: Any = None,
    time_limit: float | None = HARD_TIME_LIMIT,
) -> Network:
    """The cheapest network whose degrees are these n numbers, in any order.

    The network always has exactly these degrees, and `lower` holds for every order of them. The
    problem is NP-hard, so `optimal` may be False. The other arguments are as for `b_matching`.
    """
    budget = Budget(time_limit)
    checked = as_matrix_costs(costs, forced_in, forced_out, allowed, MAX_NODES)
    given = whole_numbers(degrees, "degrees")
    if given.shape != (checked.n_nodes,):
        raise InputError(
            f"degrees must be {checked.n_nodes} numbers, one for each node; got shape {given.shape}"
        )
    check_graphical(Degrees(given, given), checked.ids)
    choice, tried = degree_choice(checked, given), set()

    def guess(x: Floats) -> Ints | None:
        """The best network for the order of the degrees that x suggests."""
        sequence = choice.rounded(x)
        if sequence.tobytes() in tried:
            return None
        tried.add(sequence.tobytes())
        try:
            matching = MatchingSearch(
                checked, attainable(checked, Degrees(sequence, sequence)), budget
            )
        except InfeasibleError:
            return None
        try:
            matching.run()
        finally:  # on Ctrl-C too
            search.offer(matching.best[1])
        return matching.best[1]

    name = "network with these degrees"
    search = CutSearch(choice.program, name, budget, cuts=choice.cuts, guess=guess)
    return search.network()


@dataclass(frozen=True, eq=False)
class DegreeChoice:
    """A program in which each node chooses one of the given degrees.

    Attributes:
        high: What the program's degree rows add up to.
        ascending: The given degrees.
        levels: The distinct degrees, d.
        columns: The column of w[i, d].
    """

    program: Program
    high: Ints
    ascending: Ints
    levels: Ints
    columns: Ints

    def cuts(self, x: Floats) -> Constraints | None:
        return self._star_cuts(x) or blossom_cuts(self.program, self.high, x)

    def rounded(self, x: Floats) -> Ints:
        """The given degrees in the order of those in x, or before any x, of the nodes' nearness."""
        costs = self.program.costs
        if len(x):
            order = np.argsort((x[self.columns] @ self.levels).round(GUIDING_DIGITS), kind="stable")
        else:
            reach = np.sort(costs.matrix, axis=1)[:, int(self.ascending.mean())]
            order = np.lexsort((-reach, count_degrees(costs.forced, len(reach))))
        return self.ascending[order.argsort()]

    def _star_cuts(self, x: Floats) -> Constraints | None:
        """Of any t pairs at node i, at most Σ min(d, t) · w[i, d] are edges."""
        program = self.program
        used = np.flatnonzero(program.is_pair & (x > WHOLE))
        nodes, pairs = program.ends[used].ravel(), used.repeat(2)
        order = np.lexsort((-x[pairs], nodes))
        nodes, pairs = nodes[order], pairs[order]
        starts, sums = np.searchsorted(nodes, nodes), np.r_[0, np.cumsum(x[pairs])]
        sizes = np.arange(1, len(pairs) + 1) - starts
        rooms = np.minimum(self.levels, sizes[:, None])
        excess = sums[1:] - sums[starts] - (rooms * x[self.columns[nodes]]).sum(axis=1)
        worst = np.lexsort((-excess, nodes))[np.unique(starts)]
        terms = [
            (row, column, coefficient)
            for row, last in enumerate(worst[excess[worst] > VIOLATION])
            for column, coefficient in [
                *((pair, -1) for pair in pairs[starts[last] : last + 1]),
                *zip(self.columns[nodes[last]], rooms[last], strict=True),
            ]
        ]
        return program.plain_rows(np.array(terms), 0) if terms else None


def degree_choice(costs: MatrixCosts, given: Ints, *, every_pair: bool = False) -> DegreeChoice:
    n, (levels, counts) = costs.n_nodes, np.unique(given, return_counts=True)
    limits = Degrees(np.full(n, levels[0]), np.full(n, levels[-1]), int(given.sum()) // 2)
    limits = attainable(costs, limits)
    program = degree_program(costs, limits, every_pair=every_pair)
    columns = program.add_variables(np.ones(n * len(levels), dtype=np.int64))
    nodes, kinds = np.divmod(np.arange(len(columns)), len(levels))
    ones = np.ones_like(columns)
    program.add_rows(program.plain_rows(np.column_stack([nodes, columns, ones]), 1))
    program.add_rows(program.plain_rows(np.column_stack([kinds, columns, ones]), counts))
    # The edges at a node number `high` less its unused degree.
    unused = np.flatnonzero(~program.is_pair & (program.ends[:, 0] < n))
    taken = np.column_stack([nodes, columns, levels[kinds]])
    left = np.column_stack([program.ends[unused, 0], unused, np.ones_like(unused)])
    program.add_rows(program.plain_rows(np.vstack([taken, left]), limits.high))
    return DegreeChoice(program, limits.high, np.sort(given), levels, columns.reshape(n, -1))
