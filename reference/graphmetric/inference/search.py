"""Branch, cut and price. HiGHS proposes, and a branch is closed only by an exact bound."""

import heapq
import itertools
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints, as_number
from graphmetric.errors import InfeasibleError, UndecidedError
from graphmetric.inference.grid import QUANTUM, QUANTUM_BITS
from graphmetric.inference.network import Network, network_of
from graphmetric.inference.pricing import price
from graphmetric.inference.program import RAY_BITS, WHOLE, Program, Rows, Stopped

HARD_TIME_LIMIT = 60.0
"""The default time limit, in seconds, of the structures that are NP-hard."""

VISIBLE_BITS = 20
"""HiGHS acts on a reduced cost of 2**-this: its tolerance is 1e-7."""

HEADROOM_BITS = 12
ROUNDS_PER_PRICING = 8
IDLE_PRICINGS = 4
"""Cuts that leave the bound unchanged for this many passes give way to branching."""

MAX_REFINEMENTS = 400
"""Solves in a row with no new row or column. The whole range of floats takes about 100."""

Fixed = tuple[tuple[int, int], ...]
"""A branch, as the columns that it fixes and their values."""


@dataclass(frozen=True)
class Rules:
    """What the search needs to know of a structure, beyond the program's first rows.

    Attributes:
        name: For messages, such as "network with these degrees".
        cuts: Inequalities (at least) that every network meets and x breaks, or None. For a whole
            x it must find one unless x is a network.
        guess: The edges of some network, given x on the first columns, or None.
        denominator: The optimum is sought among multiples of 1 / this.
    """

    name: str
    cuts: Callable[[Floats], Rows | None]
    guess: Callable[[Floats], Ints | None]
    denominator: int = 1


def deadline_after(time_limit: Any) -> float:
    if time_limit is None:
        return math.inf
    return time.monotonic() + as_number(time_limit, "time_limit")


class Search:
    """The search for the cheapest solution of a program.

    Attributes:
        best: The pairs of the cheapest solution so far, each as often as denominator · x.
        upper: Its cost.
        lower: A bound for the branch at hand, and once the search is over for the whole problem.
    """

    def __init__(self, program: Program, rules: Rules, deadline: float) -> None:
        self.program, self.rules = program, rules
        self.deadline = deadline
        self.step = QUANTUM // rules.denominator
        self.best: Ints | None = None
        self.upper: float = math.inf
        self.lower: float = -math.inf
        self.x = np.empty(0)
        sizes = np.sort([r.bit_length() for r in program.reduced[program.is_pair] if r])
        self.usual_scale = int(sizes[len(sizes) * 3 // 4]) if len(sizes) else QUANTUM_BITS

    def network(self) -> Network:
        """Run the search, and return its result."""
        edges, stopped, lower = self.run()
        return network_of(self.program.costs.matrix, edges, stopped, lower)

    def run(self) -> tuple[Ints, str, float]:
        """The best solution, why the search ended, and a lower bound."""
        program, stopped = self.program, "proved"
        waiting: list[tuple[float, int, Fixed]] = []
        self._offer_guess()
        try:
            self._branch(waiting)
        except Stopped as stop:
            self._offer_guess()
            self._raise_lower(program, price(program, program.duals, 1 << self.usual_scale).deficit)
            self.lower = min([self.lower, *(bound for bound, _, _ in waiting)])
            stopped = "proved" if self._closed() else str(stop)
        if self.best is None and stopped == "proved":
            raise InfeasibleError(f"the pairs that are allowed hold no {self.rules.name}")
        if self.best is None:
            raise UndecidedError(f"{stopped}: no {self.rules.name} was found, nor ruled out")
        return self.best, stopped, program.grid.float_below(int(min(self.lower, self.upper)))

    def _branch(self, waiting: list[tuple[float, int, Fixed]]) -> None:
        """Dive from the branch with the least bound, until none is left."""
        fixed: Fixed = ()
        for count in itertools.count():
            if (column := self._settle()) is not None:
                self._offer_guess()
                heapq.heappush(waiting, (self.lower, -count, (*fixed, (column, 0))))
                self.program.limit(column, 1, 1)
                fixed = (*fixed, (column, 1))
                continue
            if not waiting or waiting[0][0] >= self.upper:
                return
            for column, _ in fixed:
                self.program.limit(column, 0, 1)
            self.lower, _, fixed = heapq.heappop(waiting)
            for column, value in fixed:
                self.program.limit(column, value, value)

    def _settle(self) -> int | None:
        """Close the branch at hand, or return a column on which to split it."""
        program, scale = self.program, self.usual_scale
        program.show_costs(scale)
        unpriced = idle = refinements = 0
        while not self._closed():
            if (x := program.solve(self._seconds_left())) is None:
                if self._is_infeasible():
                    break
                continue
            self.x, whole = x, self._whole(x)
            # At a coarser scale HiGHS cannot see the costs, so its x is not worth cutting off.
            splitting = whole is None and idle >= IDLE_PRICINGS
            cuts = None if splitting or program.scale > scale else self.rules.cuts(x)
            if cuts is not None and unpriced:
                unpriced -= 1
                program.add_rows(cuts, at_least=True)
                continue
            if cuts is None and whole is not None and program.scale == scale:
                self._offer(np.repeat(program.ends, whole * program.is_pair, axis=0))
            program.absorb_duals(x)
            priced = price(program, program.duals, (1 << scale) >> VISIBLE_BITS)
            before = self.lower
            bound = self._raise_lower(program, priced.deficit)
            if self._closed():
                break
            error = max(priced.worst, self._largest_misfit(x)).bit_length()
            if cuts is not None or len(priced.wanted):
                stalled = (
                    self.lower <= before + ((1 << scale) >> VISIBLE_BITS)
                    if before > -math.inf
                    else False
                )
                idle = idle + 1 if stalled and not len(priced.wanted) else 0
                unpriced = ROUNDS_PER_PRICING if len(priced.wanted) < program.n_nodes / 4 else 0
                refinements = 0
                if cuts is not None:
                    program.add_rows(cuts, at_least=True)
                program.add_pairs(priced.wanted)
            elif (refinements := refinements + 1) > MAX_REFINEMENTS:
                raise Stopped("solver failure")
            elif program.scale == scale and error <= scale:
                if whole is None and self._out_of_reach(bound, error):
                    return self._split_column(x)
                scale = error
            program.show_costs(max(scale, error - HEADROOM_BITS))
        return None

    def _closed(self) -> bool:
        return self.lower >= self.upper

    def _seconds_left(self) -> float:
        if (seconds := self.deadline - time.monotonic()) <= 0:
            raise Stopped("time limit")
        return seconds

    def _raise_lower(self, program: Program, deficit: int) -> int:
        bound = program.bound(program.duals, program.reduced) - deficit
        self.lower = max(self.lower, -(-bound // self.step) * self.step)
        return bound

    def _out_of_reach(self, bound: int, error: int) -> bool:
        """Whether more precise multipliers would be of no use to this branch."""
        gain = len(self.program.ends) << error
        return bound + gain + self.step <= self.upper or gain < self.step >> VISIBLE_BITS

    def _largest_misfit(self, x: Floats) -> int:
        """The largest reduced cost that x has not taken advantage of."""
        program = self.program
        rising = program.reduced[x < program.high - WHOLE].min(initial=0)
        return int(max(-rising, program.reduced[x > program.low + WHOLE].max(initial=0)))

    def _whole(self, x: Floats) -> Ints | None:
        """denominator · x as whole numbers, if they are a solution of the rows so far."""
        scaled = x * self.rules.denominator
        whole = np.rint(scaled).astype(np.int64)
        near = np.abs(scaled - whole).max() < WHOLE
        return whole if near and self.program.holds(whole, self.rules.denominator) else None

    def _split_column(self, x: Floats) -> int:
        """The 0-1 column nearest to a half. Those that are no pairs decide more, and go first."""
        program = self.program
        doubt = np.minimum(x, 1 - x) * ((program.low == 0) & (program.high == 1))
        if doubt.max() <= 0 or self.rules.denominator > 1:
            raise Stopped("solver failure")
        return int(np.argmax(doubt + (doubt > WHOLE) * (program.ends[:, 0] == program.n_nodes)))

    def _is_infeasible(self) -> bool:
        """Prove that the branch has no solution, or add pairs that may give it one."""
        program = self.program
        ray = program.ray()
        priced = price(program, ray, 1 << (RAY_BITS // 2), ray=True)
        if program.bound(ray, -program.charges(ray)) > priced.deficit:
            return True
        if len(priced.wanted) == 0:
            raise Stopped("solver failure")
        program.add_pairs(priced.wanted)
        return False

    def _offer_guess(self) -> None:
        if (edges := self.rules.guess(self.x)) is not None:
            edges = np.sort(edges, axis=1)
            self.program.add_pairs(edges)
            self._offer(np.repeat(edges, self.rules.denominator, axis=0))

    def _offer(self, pairs: Ints) -> None:
        costs = self.program.grid.exact(self.program.costs.of(pairs))
        if (cost := int(costs.sum()) // self.rules.denominator) < self.upper:
            self.best, self.upper = pairs, cost
