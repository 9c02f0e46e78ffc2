"""A linear program over some of the pairs, which HiGHS solves and integers check.

    minimise cᵀx   subject to   A x = rhs,   low ≤ x ≤ high

For any multipliers y, with reduced costs r = c − Aᵀy, every solution costs at least

    rhsᵀy + Σ min(r·low, r·high).

That needs no trust in the solver. HiGHS is shown only r, scaled and clipped, and its multipliers
are added to y. Each such round corrects the last, so y reaches any precision.

A row counts the pairs that leave a set of nodes, plus any terms in columns that already exist. So
the coefficients of a pair that is not yet a column follow from its two ends.
"""

import copy
from dataclasses import dataclass
from typing import Any

import highspy
import numpy as np
from scipy.sparse import csr_array, vstack

from graphmetric.arrays import Bools, Floats, Ints
from graphmetric.inference.costs import Costs
from graphmetric.inference.grid import Exact, Grid, to_floats, to_integers

CLIP_BITS = 24
"""HiGHS sees no cost above 2**this: beyond it, its rounding errors would pass its tolerances."""

WHOLE = 1e-6
"""How near HiGHS's x must be to a whole number to be tried as one."""

VIOLATION = 1e-3
"""A cut is added only if x breaks it by this much."""

RAY_BITS = 60
NO_LIMIT = 1 << 30
"""Above any surplus that a cut can have. The bound needs a finite limit for every column."""

HIGHS_OPTIONS: dict[str, bool | int | str] = {
    "output_flag": False,
    "presolve": "off",
    "solver": "simplex",
    "simplex_scale_strategy": 0,
    "simplex_dual_edge_weight_strategy": 1,
}


class Stopped(Exception):
    """The search cannot go on, for the reason given."""


@dataclass(frozen=True)
class Rows:
    """For each row: (the sum of x over the pairs that leave its set) + terms = rhs.

    Attributes:
        sets: Of 0 and 1, with shape (rows, n + 1). The last node, the outside, is in no set.
        terms: (row, column, coefficient) triples, or None.
    """

    sets: csr_array
    rhs: Ints
    terms: Ints | None = None


def crossings(sets: csr_array, ends: Ints) -> Ints:
    """A (set, pair, 1) triple wherever a pair has exactly one end in a set."""
    signs, starts = np.tile([1, -1], len(ends)), np.arange(0, ends.size + 1, 2)
    incidence = csr_array((signs, ends.ravel(), starts), (len(ends), sets.shape[1]))
    found = sets @ incidence.T
    found.eliminate_zeros()
    rows = np.repeat(np.arange(sets.shape[0]), np.diff(found.indptr))
    return np.column_stack([rows, found.indices, np.ones_like(rows)])


class Program:
    """The rows and columns so far, and the multipliers y.

    Attributes:
        ends: The two nodes of each column. Node n stands for the outside: (i, n) is a degree that
            node i leaves unused, and (n, n) is any other variable. Only pairs have a cost.
        entries: A, as (row, column, coefficient) triples.
        scale: HiGHS's cost of 1 is 2**scale units of the grid.
    """

    def __init__(self, costs: Costs) -> None:
        self.costs, self.grid, self.n_nodes = costs, Grid.under(costs.matrix), costs.n_nodes
        self.listed = np.zeros(costs.matrix.shape, dtype=bool)
        self.sets = csr_array((0, self.n_nodes + 1), dtype=np.int64)
        self.ends, self.entries = np.empty((0, 2), np.int64), np.empty((0, 3), np.int64)
        self.low, self.high, self.rhs = np.empty((3, 0), np.int64)
        self.prices, self.reduced, self.duals = np.empty((3, 0), object)
        self.scale = 0
        self._highs: Any = highspy.Highs()  # its stubs lack getDualRay
        for option in HIGHS_OPTIONS.items():
            self._highs.setOptionValue(*option)

    @property
    def is_pair(self) -> Bools:
        return self.ends[:, 1] < self.n_nodes

    def add_pairs(self, pairs: Ints, low: int = 0) -> None:
        """Add a column for each of these distinct pairs (i < j) that has none."""
        pairs = pairs[~self.listed[pairs[:, 0], pairs[:, 1]]]
        self.listed[pairs[:, 0], pairs[:, 1]] = self.listed[pairs[:, 1], pairs[:, 0]] = True
        prices = self.grid.exact(self.costs.of(pairs))
        self._add_columns(pairs, low, 1, prices, crossings(self.sets, pairs))

    def add_variables(self, high: Ints, nodes: Ints | None = None) -> Ints:
        """Add columns from 0 to `high` at no cost, and return their numbers.

        With `nodes` they are those nodes' unused degrees, and must come before any row.
        """
        ends = np.full((len(high), 2), self.n_nodes)
        if nodes is not None:
            ends[:, 0] = nodes
        self._add_columns(ends, 0, high, np.zeros(len(high), object), self.entries[:0])
        return np.arange(len(self.ends) - len(high), len(self.ends))

    def plain_rows(self, terms: Ints, rhs: int | Ints) -> Rows:
        """Rows that are only these terms."""
        count = terms[:, 0].max() + 1
        return Rows(
            csr_array((count, self.n_nodes + 1), dtype=np.int64), np.full(count, rhs), terms
        )

    def add_rows(self, rows: Rows, *, at_least: bool = False) -> None:
        """Add equations, or with `at_least` inequalities, each with a column for its surplus."""
        count, first = len(rows.rhs), len(self.rhs)
        entries = self._record(rows)
        matrix = csr_array((entries[:, 2], entries[:, :2].T), (count, len(self.ends)))
        self._highs.addRows(
            count, rows.rhs, rows.rhs, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data
        )
        if at_least:
            own = np.arange(count)
            surplus = np.column_stack([first + own, own, np.full(count, -1)])
            ends = np.full((count, 2), self.n_nodes)
            self._add_columns(ends, 0, NO_LIMIT, np.zeros(count, object), surplus)

    def with_cuts(self, cuts: Rows, duals: Exact) -> "Program":
        """A copy for bounds alone, with more inequalities and these multipliers for all rows."""
        extended = copy.copy(self)
        extended._highs = None
        extended._record(cuts)
        first = len(self.rhs)
        extended.set_duals(np.concatenate([duals[:first], np.maximum(duals[first:], 0)]))
        return extended

    def _record(self, rows: Rows) -> Ints:
        """Note the rows, and return their entries."""
        entries = crossings(rows.sets, self.ends)
        if rows.terms is not None:
            entries = np.vstack([entries, rows.terms])
        self.entries = np.vstack([self.entries, np.add(entries, (len(self.rhs), 0, 0))])
        self.sets = vstack([self.sets, rows.sets], format="csr")
        self.rhs = np.concatenate([self.rhs, rows.rhs])
        self.duals = np.concatenate([self.duals, np.zeros(len(rows.rhs), object)])
        return entries

    def _add_columns(
        self, ends: Ints, low: int, high: int | Ints, prices: Exact, entries: Ints
    ) -> None:
        count = len(ends)
        reduced = prices - _products(entries, self.duals, count)
        lows, highs = np.full(count, low), np.full(count, high)
        entries = entries[np.argsort(entries[:, 1], kind="stable")]
        starts = np.searchsorted(entries[:, 1], np.arange(count))
        self._highs.addCols(
            count,
            self._shown(reduced),
            lows,
            np.where(highs == NO_LIMIT, np.inf, highs),
            len(entries),
            starts,
            entries[:, 0],
            entries[:, 2],
        )
        self.entries = np.vstack([self.entries, np.add(entries, (0, len(self.ends), 0))])
        self.ends = np.vstack([self.ends, ends])
        self.low, self.high = np.concatenate([self.low, lows]), np.concatenate([self.high, highs])
        self.prices = np.concatenate([self.prices, prices])
        self.reduced = np.concatenate([self.reduced, reduced])

    def limit(self, column: int, low: int, high: int) -> None:
        self.low[column], self.high[column] = low, high
        self._highs.changeColBounds(column, low, high)

    def solve(self, seconds: float) -> Floats | None:
        """HiGHS's x, or None if it finds the program infeasible."""
        highs, status = self._highs, highspy.HighsModelStatus
        # HiGHS compares its limit with the time of all its runs together.
        highs.setOptionValue("time_limit", highs.getRunTime() + seconds)
        for _ in range(2):
            highs.run()
            if highs.getModelStatus() == status.kOptimal:
                return np.array(highs.getSolution().col_value)
            if highs.getModelStatus() == status.kInfeasible:
                return None
            if highs.getModelStatus() == status.kTimeLimit:
                raise Stopped("time limit")
            highs.clearSolver()
        raise Stopped("solver failure")

    def float_reduced_costs(self) -> Floats:
        """HiGHS's own reduced costs, which are good enough to choose cuts by."""
        return np.array(self._highs.getSolution().col_dual)

    def ray(self) -> Exact:
        """HiGHS's reason for infeasibility: multipliers that give a positive bound at no cost."""
        _, found, ray = self._highs.getDualRay()
        if not (found and ray.any()):
            raise Stopped("solver failure")
        return to_integers(ray / np.abs(ray).max(), RAY_BITS)

    def absorb_duals(self, x: Floats) -> None:
        """Add HiGHS's multipliers to y. `show_costs` must follow before the next solve."""
        duals = self.duals + to_integers(np.array(self._highs.getSolution().row_dual), self.scale)
        # Rounding noise on a cut that does not bind would be multiplied by NO_LIMIT.
        cuts, surplus = duals[len(duals) - len(self._surplus) :], x[self._surplus]
        cuts[(cuts < 0) | (surplus > WHOLE)] = 0
        self.set_duals(duals)

    @property
    def _surplus(self) -> Ints:
        """The surplus column of each cut. The cuts are the last rows."""
        return np.flatnonzero(self.high == NO_LIMIT)

    def set_duals(self, duals: Exact) -> None:
        self.duals = duals
        self.reduced = self.prices - self.charges(duals)

    def show_costs(self, scale: int) -> None:
        self.scale = scale
        columns = np.arange(len(self.ends))
        self._highs.changeColsCost(len(columns), columns, self._shown(self.reduced))

    def _shown(self, reduced: Exact) -> Floats:
        most = 1 << (self.scale + CLIP_BITS)
        return to_floats(np.clip(reduced, -most, most), -self.scale)

    def charges(self, duals: Exact, pairs: Ints | None = None) -> Exact:
        """Aᵀy for the columns, or for pairs that are not columns."""
        if pairs is None:
            return _products(self.entries, duals, len(self.ends))
        used = np.flatnonzero(duals)
        return _products(crossings(self.sets[used], pairs), duals[used], len(pairs))

    def bound(self, duals: Exact, reduced: Exact) -> int:
        """rhsᵀy + Σ min(r·low, r·high), over the columns."""
        cheapest = np.where(reduced < 0, self.high, self.low)
        return exact_dot(duals, self.rhs) + exact_dot(reduced, cheapest)

    def holds(self, x: Ints, denominator: int) -> bool:
        """Whether x / denominator meets every row and limit."""
        sums = np.zeros(len(self.rhs), np.int64)
        np.add.at(sums, self.entries[:, 0], self.entries[:, 2] * x[self.entries[:, 1]])
        within = (denominator * self.low <= x) & (x <= denominator * self.high)
        return bool(within.all() and (sums == denominator * self.rhs).all())


def exact_dot(values: Exact, counts: Ints) -> int:
    used = counts != 0
    return int((values[used] * counts[used].astype(object)).sum())


def _products(entries: Ints, duals: Exact, n_columns: int) -> Exact:
    rows, columns, coefficients = entries[(duals != 0)[entries[:, 0]]].T
    terms = duals[rows]
    scaled = coefficients != 1
    terms[scaled] *= coefficients[scaled].astype(object)
    sums = np.zeros(n_columns, object)
    np.add.at(sums, columns, terms)
    return sums
