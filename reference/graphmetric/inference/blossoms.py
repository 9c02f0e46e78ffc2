"""Edmonds's blossom inequalities, which cut the relaxation down to the b-matchings.

Take a set S of nodes and some edges F that leave it, and count unused degree as edges to the
outside. The degrees in S add up to twice the edges inside plus those that leave. So if the degrees
and the capacities of F have an odd total, then not exactly F can leave, at full capacity:

    Σ over F of (capacity − x)  +  Σ over the other leaving edges of x  ≥  1.
"""

import numpy as np
from scipy.sparse import csr_array

from graphmetric.arrays import Floats, Ints
from graphmetric.inference.node_sets import components, merged_sets
from graphmetric.inference.program import Program, Rows, crossings
from graphmetric.inference.search import WHOLE

VIOLATION = 1e-3


def blossom_cuts(program: Program, degrees: Ints, x: Floats) -> Rows | None:
    """Some blossom inequalities that x breaks."""
    width = program.n_nodes + 1
    columns = np.flatnonzero((x > WHOLE) & (program.ends[:, 0] < program.n_nodes))
    ends, values = program.ends[columns], x[columns]
    if np.abs(values - np.rint(values)).max(initial=0) < WHOLE:
        return None
    # A branch may have lowered a column's limit, but a cut must hold in every branch.
    capacities = np.maximum(program.high[columns], 1)
    doubts = np.minimum(values, capacities - values)
    loose = doubts > WHOLE

    def broken(sets: csr_array) -> Rows | None:
        owners, edges, _ = crossings(sets, ends).T
        count = sets.shape[0]
        full = (2 * values > capacities)[edges]
        totals = sets @ np.append(degrees, 0) + np.bincount(owners, full * capacities[edges], count)
        lefts = np.bincount(owners, doubts[edges], count).astype(float)
        # Where the total is even, the edge that is nearest to a half changes sides.
        tolls = np.where(capacities % 2, capacities - 2 * doubts, np.inf)[edges]
        order = np.lexsort((tolls, owners))
        cheapest = order[np.diff(owners[order], prepend=-1) != 0]
        flipped = cheapest[totals[owners[cheapest]] % 2 == 0]
        full[flipped] ^= True
        lefts[owners[flipped]] += tolls[flipped]
        totals[owners[flipped]] += 1
        kept = (totals % 2 == 1) & (lefts < 1 - VIOLATION)
        if not kept.any():
            return None
        teeth = full & kept[owners]
        rows, edges = (np.cumsum(kept) - 1)[owners[teeth]], edges[teeth]
        rhs = 1 - np.bincount(rows, capacities[edges], kept.sum()).astype(np.int64)
        return Rows(
            sets[kept], rhs, np.column_stack([rows, columns[edges], np.full(len(rows), -2)])
        )

    return broken(merged_sets(ends[loose], doubts[loose], width))
