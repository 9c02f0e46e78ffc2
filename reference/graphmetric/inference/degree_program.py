"""The program with a row for each node's degree, on which every structure but the trees builds."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array, eye_array

from graphmetric.arrays import Floats, Ints, row_blocks
from graphmetric.inference.costs import Costs
from graphmetric.inference.degrees import Degrees
from graphmetric.inference.node_sets import component_labels
from graphmetric.inference.pricing import each_once, least_in_rows
from graphmetric.inference.program import Program, Rows

SPARE_NEIGHBOURS = 9
BRIDGED_CLUSTERS = 6
BRIDGES = 4


def degree_program(costs: Costs, degrees: Degrees, *, every_pair: bool = False) -> Program:
    """degree + unused = high at each node, over each node's cheapest pairs.

    The first columns are the unused degrees, of the nodes in `program.ends`.
    """
    n, program = costs.n_nodes, Program(costs)
    unused = degrees.high - degrees.low
    # Node 0 always has such a column, since HiGHS gives no ray for a matrix without entries.
    nodes = np.flatnonzero((unused > 0) | (np.arange(n) == 0))
    program.add_variables(unused[nodes], nodes)
    program.add_rows(Rows(eye_array(n, n + 1, dtype=np.int64, format="csr"), degrees.high))
    expected = np.maximum(degrees.low, 2 * (degrees.n_edges or 0) // n)
    pairs, levels = _cheapest_pairs(costs.matrix, expected, n if every_pair else SPARE_NEIGHBOURS)
    if degrees.n_edges is None:
        levels[unused > 0] = 0
    program.set_duals(program.grid.exact(levels) // 2)
    if degrees.n_edges is not None:
        everyone = csr_array((np.arange(n + 1) < n)[None].astype(np.int64))
        program.add_rows(Rows(everyone, np.array([degrees.high.sum() - 2 * degrees.n_edges])))
    program.add_pairs(costs.forced, low=1)
    program.add_pairs(each_once([pairs, *_bridges(costs.matrix, pairs)]))
    return program


def _cheapest_pairs(matrix: Floats, degrees: Ints, spare: int) -> tuple[Ints, Floats]:
    """Each node's degree + spare cheapest pairs, and the cost of the last that it would take."""
    parts, levels = [], np.zeros(len(matrix))
    for rows in row_blocks(*matrix.shape):
        pairs = least_in_rows(matrix[rows], rows.start, int(degrees[rows].max()) + spare)
        pairs = pairs[np.lexsort((matrix[pairs[:, 0], pairs[:, 1]], pairs[:, 0]))]
        nodes = pairs[:, 0]
        places = np.arange(len(pairs)) - np.searchsorted(nodes, nodes)
        i, j = pairs[places == np.maximum(degrees[nodes] - 1, 0)].T
        levels[i] = matrix[i, j]
        parts.append(pairs[places < degrees[nodes] + spare])
    return each_once(parts), levels


def _bridges(matrix: Floats, pairs: Ints) -> Iterator[Ints]:
    """The cheapest few pairs from each cluster that `pairs` leave apart to its nearest others.

    An odd cluster needs one of them, and pricing would take several passes to find it.
    """
    labels = component_labels(pairs, len(matrix))
    for label in np.unique(labels[pairs]) if labels.any() else ():
        inside, outside = np.flatnonzero(labels == label), np.flatnonzero(labels != label)
        across = matrix[np.ix_(inside, outside)]
        gaps = across.min(axis=0)
        reachable = np.flatnonzero(gaps < np.inf)
        order = reachable[np.argsort(gaps[reachable], kind="stable")]
        clusters = labels[outside[order]]
        for first in np.sort(np.unique(clusters, return_index=True)[1])[:BRIDGED_CLUSTERS]:
            nearest = order[clusters == clusters[first]][:BRIDGES]
            yield np.column_stack([inside[across[:, nearest].argmin(axis=0)], outside[nearest]])


def preferred_pairs(program: Program, x: Floats) -> Ints:
    """The program's pairs: forced ones first, then by falling x, then by rising cost."""
    is_pair = program.is_pair
    values = np.pad(x.round(6), (0, len(is_pair) - len(x)))[is_pair]
    values[: len(program.costs.forced)] = 2
    pairs = program.ends[is_pair]
    return pairs[np.lexsort((program.costs.of(pairs), -values))]
