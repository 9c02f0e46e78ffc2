"""A linear program over some of the pairs, which HiGHS solves and integers check.

    minimise cᵀx   subject to   A x = rhs,   low ≤ x ≤ high

For any multipliers y, with reduced costs r = c − Aᵀy, every solution costs at least

    rhsᵀy + Σ min(r·low, r·high).

That needs no trust in the solver. HiGHS is shown only r, scaled and clipped, and its multipliers
are added to y. Each such round corrects the last, so y reaches any precision.

A row counts the pairs that leave a set of nodes, plus any terms in columns that already exist. So
the coefficients of a pair that is not yet a column follow from its two ends.
"""

from dataclasses import dataclass
from typing import Any

import highspy
import numpy as np
from scipy.sparse import csr_array, vstack

from graphmetric.arrays import Bools, Floats, Ints
from graphmetric.data.pairs import contains, pair_ranks
from graphmetric.inference.costs import MatrixCosts
from graphmetric.inference.grid import LARGEST, Exact, Grid, exact_dot, to_floats, to_integers
from graphmetric.inference.search import Stopped
from graphmetric.numerics.rounding import roundings

QUANTUM_BITS = 80
"""The costs' quantum is 2**this units of the grid, which leaves multipliers room for fractions."""

CLIP_BITS = 24
"""HiGHS sees no cost above 2**this: beyond it, its rounding errors would pass its tolerances."""

WHOLE = 1e-6
"""How near HiGHS's x must be to a whole number to be tried as one."""

GUIDING_DIGITS = 6
"""Of an x that guides a guess. Further digits are noise, and would decide ties."""

VIOLATION = 1e-3
"""A cut is added only if x breaks it by this much."""

RAY_BITS = 60
"""A ray is scaled to 2**this, which keeps all the digits of its floats."""

NO_LIMIT = 1 << 30
"""Above any surplus that a cut can have. The bound needs a finite limit for every column."""

HIGHS_OPTIONS: dict[str, bool | int | str] = {
    "output_flag": False,
    "presolve": "off",
    "solver": "simplex",
    "simplex_scale_strategy": 0,
    "simplex_dual_edge_weight_strategy": 1,
}
"""Each round changes the program a little, so the simplex method goes on from its last basis, with
no presolve or scaling. Strategy 1 is Devex pricing, whose weights are cheap to start again."""


@dataclass(frozen=True)
class Constraints:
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


class SetMultipliers:
    """The multipliers of the rows, as pricing reads them."""

    def __init__(self, grid: Grid, sets: csr_array, duals: Exact) -> None:
        n, sizes = sets.shape[1] - 1, np.diff(sets.indptr)
        used = (duals != 0) & (sizes < n)  # no pair leaves the set of all nodes
        sets, duals, sizes = sets[used], duals[used], sizes[used]
        self.grid, self.prices = grid, np.zeros(n, object)
        np.add.at(self.prices, sets.indices, np.repeat(duals, sizes))
        self._cuts, self._doubled = sets[sizes > 1].T.tocsr(), 2 * duals[sizes > 1]
        weighted = self._cuts * grid.floats_below(self._doubled)
        sums = np.minimum((weighted @ self._cuts.T).toarray(), LARGEST)
        self._float_rebates = sums * (1 - roundings(len(duals) + 2))

    def rebates(self, pairs: Ints) -> Exact:
        both = (self._cuts[pairs[:, 0]] * self._cuts[pairs[:, 1]]).tocoo()
        sums = np.zeros(len(pairs), object)
        np.add.at(sums, both.row, self._doubled[both.col])
        return sums

    def float_rebates(self, pairs: Ints) -> Floats:
        return self._float_rebates[pairs[:, 0], pairs[:, 1]]


class Program:
    """The rows and columns so far, and the multipliers y.

    Attributes:
        ends: The two nodes of each column. Node n stands for the outside: (i, n) is a degree that
            node i leaves unused, and (n, n) is any other variable. Only pairs have a cost.
        entries: A, as (row, column, coefficient) triples.
        scale: HiGHS's cost of 1 is 2**scale units of the grid.
    """

    def __init__(self, costs: MatrixCosts) -> None:
        self.costs, self.n_nodes = costs, costs.n_nodes
        self.grid = Grid.under(costs.matrix, QUANTUM_BITS)
        self.sets = csr_array((0, self.n_nodes + 1), dtype=np.int64)
        self.ends, self.entries = np.empty((0, 2), np.int64), np.empty((0, 3), np.int64)
        self.low, self.high, self.rhs = np.empty((3, 0), np.int64)
        self.exact_costs, self.reduced, self.duals = np.empty((3, 0), object)
        self.scale = 0
        self._highs: Any = highspy.Highs()  # its stubs lack getDualRay
        for option in HIGHS_OPTIONS.items():
            self._highs.setOptionValue(*option)

    @property
    def is_pair(self) -> Bools:
        return self.ends[:, 1] < self.n_nodes

    @property
    def listed(self) -> Ints:
        """The sorted ranks of the pairs that are columns."""
        return np.sort(pair_ranks(self.ends[self.is_pair]))

    def as_guide(self, x: Floats) -> Floats:
        """An earlier x without its noise, and with 0 for the columns that came after it."""
        return np.pad(x.round(GUIDING_DIGITS), (0, len(self.ends) - len(x)))

    def add_pairs(self, pairs: Ints, low: int = 0) -> None:
        """Add a column for each of these distinct pairs (i < j) that has none."""
        pairs = pairs[~contains(self.listed, pair_ranks(pairs))]
        costs = self.grid.exact(self.costs.of(pairs))
        self._add_columns(pairs, low, 1, costs, crossings(self.sets, pairs))

    def add_variables(self, high: Ints, nodes: Ints | None = None) -> Ints:
        """Add columns from 0 to `high` at no cost, and return their numbers.

        With `nodes` they are those nodes' unused degrees, and must come before any row.
        """
        ends = np.full((len(high), 2), self.n_nodes)
        if nodes is not None:
            ends[:, 0] = nodes
        self._add_columns(ends, 0, high, np.zeros(len(high), object), self.entries[:0])
        return np.arange(len(self.ends) - len(high), len(self.ends))

    def plain_rows(self, terms: Ints, rhs: int | Ints) -> Constraints:
        """Rows that are only these terms."""
        count = terms[:, 0].max() + 1
        return Constraints(
            csr_array((count, self.n_nodes + 1), dtype=np.int64), np.full(count, rhs), terms
        )

    def add_rows(self, rows: Constraints, *, at_least: bool = False) -> None:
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

    def _record(self, rows: Constraints) -> Ints:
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
        self, ends: Ints, low: int, high: int | Ints, costs: Exact, entries: Ints
    ) -> None:
        count = len(ends)
        reduced = costs - _transposed_product(entries, self.duals, count)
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
        self.exact_costs = np.concatenate([self.exact_costs, costs])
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

    def ray(self) -> Exact:
        """HiGHS's reason for infeasibility: multipliers that give a positive bound at no cost."""
        _, found, ray = self._highs.getDualRay()
        if not (found and ray.any()):
            raise Stopped("solver failure")
        cuts = ray[len(ray) - len(self._surplus) :]
        cuts[cuts < 0] = 0
        return to_integers(ray / (np.abs(ray).max() or 1), RAY_BITS)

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
        self.reduced = self.exact_costs - self.charges(duals)

    def show_costs(self, scale: int) -> None:
        self.scale = scale
        columns = np.arange(len(self.ends))
        self._highs.changeColsCost(len(columns), columns, self._shown(self.reduced))

    def _shown(self, reduced: Exact) -> Floats:
        most = 1 << (self.scale + CLIP_BITS)
        return to_floats(np.clip(reduced, -most, most), -self.scale)

    def charges(self, duals: Exact) -> Exact:
        """Aᵀy."""
        return _transposed_product(self.entries, duals, len(self.ends))

    def bound(self, duals: Exact, reduced: Exact) -> int:
        """rhsᵀy + Σ min(r·low, r·high), over the columns."""
        cheapest = np.where(reduced < 0, self.high, self.low)
        return exact_dot(duals, self.rhs) + exact_dot(reduced, cheapest)

    def holds(self, x: Ints) -> bool:
        """Whether x meets every row and limit."""
        sums = np.zeros(len(self.rhs), np.int64)
        np.add.at(sums, self.entries[:, 0], self.entries[:, 2] * x[self.entries[:, 1]])
        within = (self.low <= x) & (x <= self.high)
        return bool(within.all() and (sums == self.rhs).all())


def _transposed_product(entries: Ints, duals: Exact, n_columns: int) -> Exact:
    rows, columns, coefficients = entries[(duals != 0)[entries[:, 0]]].T
    terms = duals[rows]
    scaled = coefficients != 1
    terms[scaled] *= coefficients[scaled].astype(object)
    sums = np.zeros(n_columns, object)
    np.add.at(sums, columns, terms)
    return sums
