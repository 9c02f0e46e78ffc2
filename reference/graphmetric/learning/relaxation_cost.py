"""What it costs to relax the b-matching to a linear program while learning."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from graphmetric.budget import Budget
from graphmetric.data.graph import Graph
from graphmetric.errors import result_so_far
from graphmetric.formulations.matching import max_margin_matching
from graphmetric.learning.cutting import MAX_ROUNDS, StructuredFit, minimise
from graphmetric.learning.unrelaxed import UnrelaxedProgram
from graphmetric.results import round_down, round_up
from graphmetric.solvers.solution import Solution
from graphmetric.solvers.solve import solve


@dataclass(frozen=True, eq=False, repr=False)
class RelaxationCost:
    """Both programs on the same data. Each interval holds whether or not they are certified.

    Attributes:
        relaxed: The answer with fractional rivals.
        exact: The answer with true b-matchings as rivals.
        excess: How far the relaxed optimum lies above the exact one.
        regret: How far the relaxed metric is from optimal in the exact program.
    """

    relaxed: Solution
    exact: StructuredFit
    excess: tuple[float, float]
    regret: tuple[float, float]

    @property
    def certified(self) -> bool:
        return self.relaxed.certified and self.exact.certified

    def __repr__(self) -> str:
        return (
            f"{'Certified' if self.certified else 'Undecided'} within rtol {self.exact.rtol:g}: "
            "the exact optimum is "
            f"{_span(self.exact.lower, self.exact.upper)}. The relaxed one is higher by "
            f"{_span(*self.excess)}, and its metric misses the exact optimum by "
            f"{_span(*self.regret)}."
        )


def relaxation_cost(
    graph: Graph | Sequence[Graph],
    l2: float = 0.01,
    *,
    observed: Any = None,
    diagonal: bool = False,
    rtol: float = 1e-6,
    time_limit: float | None = None,
) -> RelaxationCost:
    """Solve the relaxed and the exact program, and compare them.

    The arguments are those of `cutting_planes`. Each of the two solves gets `time_limit`.
    """
    program = UnrelaxedProgram.of(graph, l2, "b-matching", observed, diagonal)
    problem = max_margin_matching(graph, l2, observed=observed, diagonal=diagonal)
    with result_so_far(lambda _: None):  # there is nothing to compare yet
        relaxed = solve(problem, rtol, time_limit=time_limit)
        low, high, _ = program.evaluate(relaxed.factor, Budget())

    def compared(exact: StructuredFit) -> RelaxationCost:
        excess = _difference(relaxed.lower, relaxed.upper, exact)
        return RelaxationCost(relaxed, exact, excess, _difference(low, high, exact))

    with result_so_far(compared):
        return compared(minimise(program, rtol, Budget(time_limit, MAX_ROUNDS), relaxed.factor))


def _difference(low: float, high: float, exact: StructuredFit) -> tuple[float, float]:
    """An interval less the exact optimum, which is known not to exceed it, rounded outwards."""
    least = math.nextafter(low - exact.upper, -math.inf)
    return max(0.0, least), math.nextafter(high - exact.lower, math.inf)


def _span(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys([round_down(low, 8), round_up(high, 8)]))
