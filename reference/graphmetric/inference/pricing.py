"""The pass over all pairs that extends a bound from the program's columns to the whole problem.

With Y_i the sum of the multipliers of the sets that hold node i, a pair's reduced cost is

    r_ij = c_ij − Y_i − Y_j + 2 · (the sum over the sets that hold both).

Floats with an error bound settle the sign of nearly every r_ij, and integers settle the rest.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from graphmetric.arrays import Bools, Floats, Ints, row_blocks
from graphmetric.data.pairs import distinct, pair_ranks, pairs_from_ranks
from graphmetric.inference.grid import Exact, to_floats, to_integers
from graphmetric.inference.program import Program

NEW_PAIRS_PER_NODE = 2
TOP_BITS = 900
"""The largest cost is scaled to 2**this: sums do not overflow, and small costs seldom underflow."""

UNDERFLOW = 2.0**-1040
ROUNDING = 1 + 2.0**-20
"""Covers the errors that are relative to a result, in one r_ij and in the sum over a block."""


@dataclass(frozen=True)
class Priced:
    """What the pairs that are not columns do to a bound.

    Attributes:
        wanted: Some of those with r below −tolerance, and none only if there are none to be seen.
        deficit: At least the sum of −r over all of those with r < 0.
        worst: About the largest −r.
    """

    wanted: Ints
    deficit: int
    worst: int


def price(program: Program, duals: Exact, tolerance: int, *, ray: bool = False) -> Priced:
    """Price the pairs that are not columns. For a `ray` they are priced as if they cost nothing."""
    grid, matrix = program.grid, program.costs.matrix
    power = 0 if ray else grid.unit + min(TOP_BITS - grid.top, 1000)
    near_tolerance = to_floats(np.array([tolerance], object), power)[0]
    count = max(NEW_PAIRS_PER_NODE, len(program.ends) // (4 * program.n_nodes))
    wanted, deficit, worst = [np.empty((0, 2), np.int64)], 0, 0
    for rows, floors, errors in _floors(program, duals, power, ray):
        if floors.min() >= 0:
            continue
        local, j = np.nonzero(floors < 0)
        i, below = local + rows.start, floors[local, j]
        error = 2 * (errors[i] + errors[j])
        sure = below / ROUNDING + error < -near_tolerance
        doubtful = ~sure & (error > near_tolerance) & (i < j)
        if len(wanted) > 1 or sure.any():
            doubtful[:] = False  # another pass follows anyway
        elif doubtful.any():
            pairs = np.column_stack([i[doubtful], j[doubtful]])
            prices = 0 if ray else grid.exact(program.costs.of(pairs))
            lack = np.maximum(program.charges(duals, pairs) - prices, 0)
            sure[doubtful] = lack > tolerance
            deficit, worst = deficit + lack.sum(), max(worst, lack.max())
        if len(rough := -below[~doubtful & (i < j)]):
            whole, most = to_integers(np.array([rough.sum() * ROUNDING, rough.max()]), -power)
            deficit, worst = deficit + whole + 1, max(worst, most)
        if sure.any():
            keys = np.full(floors.shape, np.inf)
            keys[local[sure], j[sure]] = matrix[i[sure], j[sure]] if ray else below[sure]
            wanted.append(least_in_rows(keys, rows.start, count))
    return Priced(each_once(wanted), deficit, worst)


def _floors(
    program: Program, duals: Exact, power: int, ray: bool
) -> Iterator[tuple[slice, Floats, Floats]]:
    """Blocks of rows of r · 2**power less its error, and each node's share of that error."""
    n, matrix = program.n_nodes, program.costs.matrix
    used = np.flatnonzero(duals)
    sets, duals = program.sets[used][:, :n], duals[used]
    sizes = np.diff(sets.indptr)
    totals = np.zeros(n, object)
    np.add.at(totals, sets.indices, np.repeat(duals, sizes))
    # A common offset is taken off both sides first, or its rounding would hide every difference.
    typical = program.costs.of(program.ends[program.is_pair])
    offset = 0.0 if ray or not len(typical) else np.sort(typical)[len(typical) // 2]
    totals = to_floats(totals - program.grid.exact(np.array([offset])) // 2, power)
    shared = sets[sizes > 1].astype(np.float64)
    doubled = to_floats(duals[sizes > 1], power + 1)
    terms = np.bincount(shared.indices, minlength=n).max() + 8
    errors = terms * (2.0**-52 * (np.abs(totals) + np.abs(doubled) @ shared) + UNDERFLOW)
    sums, innermost, crossing = _nested_sums(shared, doubled)
    weighted = shared[crossing].T.multiply(doubled[crossing]).tocsr()
    members = shared[crossing].toarray()
    ceilings = totals + errors
    factor = 1.0 if ray else 2.0 ** (power - program.grid.unit)
    for rows in row_blocks(n, n):
        floors = np.where(matrix[rows] < np.inf, 0.0, np.inf) if ray else matrix[rows] * factor
        floors -= offset * factor
        floors -= ceilings[rows, None]
        floors -= ceilings
        if len(doubled):
            floors += sums[innermost[rows]]
        if len(members):
            floors += weighted[rows] @ members
        floors[program.listed[rows]] = np.inf
        yield rows, floors, errors


def _nested_sums(sets: csr_array, weights: Floats) -> tuple[Floats, Ints, Bools]:
    """Add up the weights of nested sets once for each set, and not once for each of its nodes.

    Returns `sums`, `innermost` and `crossing`. The sets that hold both i and j weigh
    sums[innermost[i], j], but for those marked as crossing, which do not fit into the nest.
    """
    count, n = sets.shape
    sums, innermost, crossing = np.zeros((count + 1, n)), np.full(n, count), np.ones(count, bool)
    for row in np.argsort(-np.diff(sets.indptr), kind="stable"):
        nodes = sets.indices[sets.indptr[row] : sets.indptr[row + 1]]
        if (innermost[nodes] == (around := innermost[nodes[0]])).all():
            sums[row] = sums[around]
            sums[row, nodes] += weights[row]
            innermost[nodes], crossing[row] = row, False
    return sums, innermost, crossing


def least_in_rows(keys: Floats, first: int, count: int) -> Ints:
    """The pairs with the `count` least finite keys in each of the rows from `first` on."""
    n = keys.shape[1]
    rows = np.flatnonzero(keys.min(axis=1) < np.inf)
    # Each row is read from its own node onward, so that ties do not all go to the same few nodes.
    windows = np.lib.stride_tricks.sliding_window_view(np.tile(keys[rows], 2), n, axis=1)
    turned = windows[np.arange(len(rows)), rows + first]
    steps = np.argpartition(turned, min(count, n) - 1, axis=1)[:, :count]
    finite = np.take_along_axis(turned, steps, axis=1) < np.inf
    nodes = np.broadcast_to(rows[:, None] + first, steps.shape)[finite]
    return np.column_stack([nodes, (nodes + steps[finite]) % n])


def each_once(parts: list[Ints]) -> Ints:
    return pairs_from_ranks(distinct(pair_ranks(np.vstack(parts))))
