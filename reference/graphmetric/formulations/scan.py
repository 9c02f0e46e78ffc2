"""One pass over a problem's pairs, a block at a time.

Pair k has the residual r_k = margin + s_k (D_k − θ_i − θ_j), and costs w_k [r_k]₊. Everything that
is computed over all pairs (objectives, gradients, bounds, working sets) is a sum over this pass.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from graphmetric.arrays import Floats, row_blocks
from graphmetric.data.graph import Graph
from graphmetric.data.pairs import contains, count_pairs, pair_ranks
from graphmetric.formulations.pair_sets import AllPairs, ListedPairs, PairSet, pairs_per_block
from graphmetric.limits import BLOCK_ENTRIES
from graphmetric.numerics.distances import differences, quadratic_forms
from graphmetric.numerics.rounding import EPSILON, central_row
from graphmetric.threads import blocks_in_flight, map_blocks

T = TypeVar("T")

SCREENING_ENTRIES = 10_000
"""With fewer numbers than this, measuring every pair is quicker than screening them."""


@dataclass(frozen=True)
class Block:
    """Some pairs, with their differences δ and their residuals."""

    pairs: ListedPairs
    deltas: Floats
    residuals: Floats

    def __getitem__(self, rows: Any) -> "Block":
        return Block(self.pairs[rows], self.deltas[rows], self.residuals[rows])


def scan(
    pairs: PairSet,
    points: Floats,
    metric: Floats,
    thresholds: Floats,
    margin: float,
    visit: Callable[[Block], T],
    reach: Floats | float = 0.0,
) -> Iterator[T]:
    """Yield `visit(block)` for blocks that cover every pair whose residual is above −reach.

    With a reach for each node, a pair's is the mean of its ends'.
    The blocks, and their order, do not depend on how many threads do the work.
    """
    width, common = points.shape[1], np.ptp(thresholds) == 0

    def measure(part: ListedPairs) -> T:
        deltas = differences(points, part.nodes)
        excess = quadratic_forms(deltas, metric)
        if common:
            excess -= 2 * thresholds[0]
        else:
            excess -= thresholds.take(part.nodes[:, 0]) + thresholds.take(part.nodes[:, 1])
        return visit(Block(part, deltas, margin + part.signs * excess))

    entries, in_flight = len(pairs) * width, blocks_in_flight(width)
    if entries <= SCREENING_ENTRIES:
        pairs = pairs.listed()
    listed = pairs.edges if isinstance(pairs, AllPairs) else pairs
    yield from map_blocks(measure, listed.blocks(width), len(listed) * width, in_flight)
    if isinstance(pairs, AllPairs):
        screen = _Screen(pairs.graph, points, metric, thresholds + (margin + reach) / 2)

        def measure_close(rows: slice) -> list[T]:
            return [measure(part) for part in screen.close(rows).blocks(width)]

        # A visit may return q × q sums, so wide rows are screened only a few blocks at a time.
        n_screened = min(BLOCK_ENTRIES, in_flight // 4 * pairs_per_block(width))
        strips = row_blocks(len(points), len(points) // 2, n_screened)
        for results in map_blocks(measure_close, strips, entries, max(2, in_flight // 2)):
            yield from results


def worst_pairs(
    blocks: Iterable[Block], known: ListedPairs, count: int, above: float = 0.0
) -> ListedPairs:
    """Up to `count` pairs outside `known`: those with the largest residuals above a level."""
    ranks = np.sort(pair_ranks(known.nodes))
    worst, residuals = ListedPairs.join([]), np.empty(0)
    for block in blocks:
        rows = np.flatnonzero(block.residuals > above)
        rows = rows[~contains(ranks, pair_ranks(block.pairs.nodes[rows]))]
        worst = ListedPairs.join([worst, block.pairs[rows]])
        residuals = np.concatenate([residuals, block.residuals[rows]])
        if len(worst) > count:
            top = np.argpartition(-residuals, count)[:count]
            worst, residuals = worst[top], residuals[top]
            above = residuals.min()
    return worst


class _Screen:
    """Finds the non-edges with D_ij ≤ radius_i + radius_j from blocks of a Gram matrix.

    It errs towards including a pair, by more than rounding can move it.
    """

    def __init__(self, graph: Graph, points: Floats, metric: Floats, radii: Floats) -> None:
        centred = points - central_row(points)
        matrix = (metric + metric.T) / 2 if metric.ndim == 2 else np.diag(metric)
        images = centred @ matrix
        sizes = np.linalg.norm(centred * np.sqrt(np.abs(matrix).max(axis=0, initial=0)), axis=1)
        width = points.shape[1]
        slack = 8 * (width + 8) * EPSILON * (width * sizes**2 + np.abs(radii))
        offsets = np.einsum("nc,nc->n", images, centred) - radii - slack
        ones = np.ones(len(points))
        self.left = np.column_stack([-2 * images, offsets, ones])
        self.right = np.column_stack([centred, ones, offsets])
        self.graph = graph

    def close(self, rows: slice) -> ListedPairs:
        """The close non-edges (i, j), i < j, with j in `rows`."""
        close = ~(self.left[rows] @ self.right[: rows.stop].T > 0)  # an overflow rules nothing out
        close[:, rows] &= np.tri(rows.stop - rows.start, k=-1, dtype=bool)
        span = self.graph.edge_ranks.searchsorted([count_pairs(rows.start), count_pairs(rows.stop)])
        edges = self.graph.edges[span[0] : span[1]]
        close[edges[:, 1] - rows.start, edges[:, 0]] = False
        high, low = np.divmod(np.flatnonzero(close), rows.stop)
        return ListedPairs.once(np.column_stack([low, high + rows.start]), False)
