"""Edmonds's blossom inequalities, which cut the relaxation down to the b-matchings.

Take a set S of nodes and some edges F that leave it, the teeth, and count unused degree as edges
to the outside. The degrees in S add up to twice the edges inside plus those that leave. So if the
degrees and F's capacities have an odd total, what leaves S cannot be exactly F at full capacity:

    Σ over F of (capacity − x)  +  Σ over the other leaving edges of x  ≥  1.
"""

import numpy as np
from scipy.sparse import csr_array

from graphmetric.arrays import Bools, Floats, Ints
from graphmetric.inference.node_sets import components, family, weakly_linked
from graphmetric.inference.program import VIOLATION, WHOLE, Constraints, Program, crossings


def blossom_cuts(program: Program, degrees: Ints, x: Floats) -> Constraints | None:
    """Some blossom inequalities that x breaks, where the degree rows add up to `degrees`."""
    width, degrees = program.n_nodes + 1, np.append(degrees, 0)
    is_edge = program.ends[:, 0] < program.n_nodes
    columns = np.flatnonzero(is_edge & (x > WHOLE))
    ends, values = program.ends[columns], x[columns]
    if np.abs(values - np.rint(values)).max(initial=0) < WHOLE:
        return None
    # A branch can only close a column or fill it, so these are the capacities in every branch.
    capacities = program.high[columns]
    fractions = np.minimum(values, capacities - values)
    fractional = fractions > WHOLE

    def broken(candidates: list[list[int]]) -> Constraints | None:
        sets, rows, edges = _best_teeth(
            family(candidates, width), degrees, ends, values, capacities
        )
        rhs = 1 - np.bincount(rows, capacities[edges], sets.shape[0]).astype(np.int64)
        terms = np.column_stack([rows, columns[edges], np.full(len(rows), -2)])
        return Constraints(sets, rhs, terms) if len(rhs) else None

    fractional_ends, weights = ends[fractional], fractions[fractional]
    return broken(components(fractional_ends, width)) or broken(
        weakly_linked(fractional_ends, weights, 1 - VIOLATION)
    )


def _best_teeth(
    sets: csr_array, degrees: Ints, ends: Ints, values: Floats, capacities: Ints
) -> tuple[csr_array, Ints, Ints]:
    """The sets whose best F gives a broken inequality, and for each tooth its set and edge."""
    count, (owners, edges, _) = sets.shape[0], crossings(sets, ends).T
    values, capacities = values[edges], capacities[edges]
    teeth = 2 * values > capacities

    def is_odd() -> Bools:
        return (sets @ degrees + np.bincount(owners, teeth * capacities, count)) % 2 == 1

    # Where the total is even, the edge that is nearest to half full changes sides.
    penalties = np.where(capacities % 2, np.abs(capacities - 2 * values), np.inf)
    order = np.lexsort((penalties, owners))
    cheapest = order[np.diff(owners[order], prepend=-1) != 0]
    teeth[cheapest[~is_odd()[owners[cheapest]]]] ^= True
    sums = np.bincount(owners, np.where(teeth, capacities - values, values), count)
    kept = is_odd() & (sums < 1 - VIOLATION)
    teeth &= kept[owners]
    return sets[kept], (np.cumsum(kept) - 1)[owners[teeth]], edges[teeth]
