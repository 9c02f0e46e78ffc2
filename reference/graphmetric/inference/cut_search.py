"""Branch, cut and price, for the structures that are NP-hard.

HiGHS proposes, and a branch is closed only by an exact bound. Two networks cost the same or differ
by a quantum, so a bound may be rounded up to a multiple of that.
"""

import heapq
import itertools
import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.budget import Budget
from graphmetric.inference.grid import Exact, Grid
from graphmetric.inference.pricing import Priced, price
from graphmetric.inference.program import (
    QUANTUM_BITS,
    RAY_BITS,
    WHOLE,
    Constraints,
    Program,
    SetMultipliers,
)
from graphmetric.inference.search import NetworkSearch, Report, Stopped

HARD_TIME_LIMIT = 60.0
"""The default time limit, in seconds, of the structures that are NP-hard."""

VISIBLE_BITS = 20
"""HiGHS acts on a reduced cost of 2**-this: its tolerance is 1e-7."""

HEADROOM_BITS = 12
"""An error that HiGHS is to correct is shown as at most 2**this, well within `CLIP_BITS`."""

ROUNDS_PER_PRICING, FEW_PAIRS_PER_NODE = 8, 0.25
"""Rounds of cuts between two passes over all pairs, once a pass brings so few new ones."""

IDLE_PRICINGS = 4
"""Cuts that leave the bound unchanged for this many passes give way to branching."""

MAX_REFINEMENTS = 400
"""Solves in a row with no new row or column. The whole range of floats takes about 100."""

Fixed = tuple[tuple[int, int], ...]
"""A branch, as the columns that it fixes and their values."""


class CutSearch(NetworkSearch):
    """The search for the cheapest whole solution of a program.

    Args:
        cuts: Inequalities (at least) that every network meets and x breaks, or None. For a whole
            x it must find one unless x is a network.
        guess: The edges of some network, given x on the first columns, or None.

    Attributes:
        branch_lower: A bound for the branch at hand.
        waiting: A heap of the other open branches, by their bounds.
    """

    def __init__(
        self,
        program: Program,
        name: str,
        budget: Budget,
        *,
        cuts: Callable[[Floats], Constraints | None],
        guess: Callable[[Floats], Ints | None],
    ) -> None:
        super().__init__(program.costs, name, budget)
        self.program, self.cuts, self.guess = program, cuts, guess
        self.branch_lower: Fraction | float = -math.inf
        self.waiting: list[tuple[Fraction | float, int, Fixed]] = []
        self.x = np.empty(0)
        # The scale is the upper quartile of the reduced costs, which a few huge ones do not move.
        sizes = np.sort([r.bit_length() for r in program.reduced[program.is_pair] if r])
        self.usual_scale = int(sizes[len(sizes) * 3 // 4]) if len(sizes) else QUANTUM_BITS

    def search(self, report: Report) -> None:
        self._offer_guess()
        try:
            self._branch(report)
        except Stopped:
            self._offer_guess()
            self._raise_lower(self._price(self.program.duals, 1 << self.usual_scale).deficit)
            raise
        self.lower = self.best[0]

    def _branch(self, report: Report) -> None:
        """Dive from the branch with the least bound, until none is left."""
        fixed: Fixed = ()
        for count in itertools.count():
            report(f"{len(self.waiting) + 1:,} open branches")
            if (column := self._bound_branch()) is not None:
                self._offer_guess()
                heapq.heappush(self.waiting, (self.branch_lower, -count, (*fixed, (column, 0))))
                self.program.limit(column, 1, 1)
                fixed = (*fixed, (column, 1))
                continue
            if not self.waiting or self.waiting[0][0] >= self.best[0]:
                return
            for column, _ in fixed:
                self.program.limit(column, 0, 1)
            self.branch_lower, _, fixed = heapq.heappop(self.waiting)
            for column, value in fixed:
                self.program.limit(column, value, value)

    def _bound_branch(self) -> int | None:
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
            cuts = None if splitting or program.scale > scale else self.cuts(x)
            if cuts is not None and unpriced:
                unpriced -= 1
                program.add_rows(cuts, at_least=True)
                continue
            if cuts is None and whole is not None and program.scale == scale:
                self.offer(program.ends[program.is_pair & (whole > 0)])
            program.absorb_duals(x)
            visible, before = (1 << scale) >> VISIBLE_BITS, self.branch_lower
            priced = self._price(program.duals, visible)
            bound = self._raise_lower(priced.deficit)
            if self._closed():
                break
            error = max(priced.worst, self._largest_misfit(x)).bit_length()
            if cuts is not None or len(priced.wanted):
                stalled = self.branch_lower - program.grid.fraction(visible) <= before
                idle = idle + 1 if stalled and not len(priced.wanted) else 0
                are_few = len(priced.wanted) < FEW_PAIRS_PER_NODE * program.n_nodes
                unpriced = ROUNDS_PER_PRICING if are_few else 0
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
        return self.branch_lower >= self.best[0]

    def _seconds_left(self) -> float:
        if self.budget.is_spent():
            raise Stopped("time limit")
        return max(self.budget.seconds_left, 0.0)

    def _price(self, duals: Exact, tolerance: int, *, ray: bool = False) -> Priced:
        program, nodes = self.program, np.arange(self.program.n_nodes)
        multipliers = SetMultipliers(Grid(0) if ray else program.grid, program.sets, duals)
        return price(
            self.costs,
            multipliers,
            program.listed,
            nodes,
            tolerance=tolerance,
            ray=ray,
        )

    def _raise_lower(self, deficit: int) -> int:
        program = self.program
        bound = program.bound(program.duals, program.reduced) - deficit
        rounded_up = -(-bound >> QUANTUM_BITS) << QUANTUM_BITS
        self.branch_lower = max(self.branch_lower, program.grid.fraction(rounded_up))
        self.lower = min([self.branch_lower, *(lower for lower, _, _ in self.waiting[:1])])
        return bound

    def _out_of_reach(self, bound: int, error: int) -> bool:
        """Whether more precise multipliers would be of no use to this branch."""
        gain, quantum = len(self.program.ends) << error, 1 << QUANTUM_BITS
        reach = self.program.grid.fraction(bound + gain + quantum)
        return reach <= self.best[0] or gain < quantum >> VISIBLE_BITS

    def _largest_misfit(self, x: Floats) -> int:
        """The largest reduced cost that x has not taken advantage of."""
        program = self.program
        rising = program.reduced[x < program.high - WHOLE].min(initial=0)
        return int(max(-rising, program.reduced[x > program.low + WHOLE].max(initial=0)))

    def _whole(self, x: Floats) -> Ints | None:
        """x as whole numbers, if they are a solution of the rows so far."""
        whole = np.rint(x).astype(np.int64)
        return whole if np.abs(x - whole).max() < WHOLE and self.program.holds(whole) else None

    def _split_column(self, x: Floats) -> int:
        """The 0-1 column nearest to a half. Those that are no pairs decide more, and go first."""
        program = self.program
        doubt = np.minimum(x, 1 - x) * ((program.low == 0) & (program.high == 1))
        if doubt.max() <= 0:
            raise Stopped("solver failure")
        return int(np.argmax(doubt + (doubt > WHOLE) * (program.ends[:, 0] == program.n_nodes)))

    def _is_infeasible(self) -> bool:
        """Prove that the branch has no solution, or add pairs that may give it one."""
        program = self.program
        ray = program.ray()
        priced = self._price(ray, 1 << (RAY_BITS // 2), ray=True)
        if program.bound(ray, -program.charges(ray)) > priced.deficit:
            return True
        if len(priced.wanted) == 0:
            raise Stopped("solver failure")
        program.add_pairs(priced.wanted)
        return False

    def _offer_guess(self) -> None:
        if (edges := self.guess(self.x)) is not None:
            self.offer(edges)
            self.program.add_pairs(np.sort(edges, axis=1))
