"""The linear program with a row for each node's degree, on which the NP-hard structures build."""

import numpy as np
from scipy.sparse import csr_array, eye_array

from graphmetric.arrays import Floats, Ints
from graphmetric.inference.costs import MatrixCosts
from graphmetric.inference.degrees import Degrees
from graphmetric.inference.program import Constraints, Program
from graphmetric.inference.warm_start import nearest_pairs


def degree_program(costs: MatrixCosts, degrees: Degrees, *, every_pair: bool = False) -> Program:
    """degree + unused = high at each node, over each node's cheapest pairs.

    The first columns are the unused degrees, of the nodes in `program.ends`.
    """
    n, program = costs.n_nodes, Program(costs)
    unused = degrees.high - degrees.low
    # Node 0 always has such a column, since HiGHS gives no ray for a matrix without entries.
    nodes = np.flatnonzero((unused > 0) | (np.arange(n) == 0))
    program.add_variables(unused[nodes], nodes)
    program.add_rows(Constraints(eye_array(n, n + 1, dtype=np.int64, format="csr"), degrees.high))
    # Each node starts at half the cost of the last pair that it would take.
    levels = np.sort(costs.matrix, axis=1)[np.arange(n), np.maximum(degrees.expected - 1, 0)]
    levels[levels == np.inf] = 0
    if degrees.n_edges is None:
        levels[unused > 0] = 0
    program.set_duals(program.grid.exact(levels) // 2)
    if degrees.n_edges is not None:
        everyone = csr_array((np.arange(n + 1) < n)[None].astype(np.int64))
        program.add_rows(
            Constraints(everyone, np.array([degrees.high.sum() - 2 * degrees.n_edges]))
        )
    program.add_pairs(costs.forced, low=1)
    program.add_pairs(
        costs.cheapest(np.full(n, n)) if every_pair else nearest_pairs(costs, degrees)
    )
    return program


def preferred_pairs(program: Program, x: Floats) -> Ints:
    """The program's pairs: forced ones first, then by falling x, then by rising cost."""
    is_pair = program.is_pair
    values = program.as_guide(x)[is_pair]
    values[: len(program.costs.forced)] = 2  # above any x
    pairs = program.ends[is_pair]
    return pairs[np.lexsort((program.costs.of(pairs), -values))]
