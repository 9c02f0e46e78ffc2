"""Finding the few rows that may cost anything, among all of a graph's pairs or triplets."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from graphmetric.arrays import Floats
from graphmetric.data.graph import Graph
from graphmetric.data.pairs import count_pairs
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.rows import Terms, rows_per_block
from graphmetric.formulations.triplet_sets import AllTriplets, ListedTriplets, terms_of_triplets
from graphmetric.numerics.rounding import EPSILON, central_row

TRIPLETS_PER_PAIR = 4
"""Triplets share their pairs, so a block holds this many times more of them."""


class Screen:
    """Reads D_ij − radius_i − radius_j from strips of a Gram matrix.

    It errs towards including a row, by more than rounding can move it.
    """

    def __init__(self, points: Floats, metric: Floats, radii: Floats) -> None:
        centred = points - central_row(points)
        matrix = (metric + metric.T) / 2 if metric.ndim == 2 else np.diag(metric)
        images = centred @ matrix
        sizes = np.linalg.norm(centred * np.sqrt(np.abs(matrix).max(axis=0, initial=0)), axis=1)
        self.width = width = points.shape[1]
        self.radii = radii + 8 * (width + 8) * EPSILON * (width * sizes**2 + np.abs(radii))
        offsets = np.einsum("nc,nc->n", images, centred) - self.radii
        ones = np.ones(len(points))
        self.left = np.column_stack([-2 * images, offsets, ones])
        self.right = np.column_stack([centred, ones, offsets])

    def non_edges(self, graph: Graph, strip: slice) -> ListedPairs:
        """The non-edges (i, j), i < j, with j in the strip and D_ij ≤ radius_i + radius_j."""
        close = ~(self.left[strip] @ self.right[: strip.stop].T > 0)  # NaN rules nothing out
        close[:, strip] &= np.tri(strip.stop - strip.start, k=-1, dtype=bool)
        span = graph.edge_ranks.searchsorted([count_pairs(strip.start), count_pairs(strip.stop)])
        edges = graph.edges[span[0] : span[1]]
        close[edges[:, 1] - strip.start, edges[:, 0]] = False
        high, low = np.divmod(np.flatnonzero(close), strip.stop)
        return ListedPairs.once(np.column_stack([low, high + strip.start]), False)

    def triplets(self, rows: AllTriplets, strip: slice) -> Iterator[tuple[ListedTriplets, Terms]]:
        """Blocks of the triplets with i in the strip, and D_il − D_ij at most their four radii."""
        targets = rows.targets_of(strip)
        table, anchors = self.left[strip] @ self.right.T, targets[:, 0] - strip.start
        levels = table[anchors, targets[:, 1]] + 2 * self.radii[targets].sum(axis=1)
        highest = np.full(len(table), -np.inf)
        np.maximum.at(highest, anchors, levels)
        cells = np.flatnonzero(~(table > highest[:, None]) & rows.outsiders(strip))
        distances, (owners, outsiders) = table.take(cells), np.divmod(cells, len(self.right))

        # Each target is tried against its anchor's close outsiders, which are a run of the cells.
        firsts, lasts = owners.searchsorted(anchors), owners.searchsorted(anchors, side="right")
        used = np.flatnonzero(lasts > firsts)
        block_numbers = (lasts - firsts)[used].cumsum() // (
            TRIPLETS_PER_PAIR * rows_per_block(self.width)
        )
        cuts = np.flatnonzero(np.diff(block_numbers, prepend=-1, append=-1))
        for block in (used[start:stop] for start, stop in pairwise(cuts)):
            counts, run = lasts[block] - firsts[block], slice(firsts[block[0]], lasts[block[-1]])
            cell = np.arange(counts.sum()) + (lasts[block] - counts.cumsum()).repeat(counts)
            kept = np.flatnonzero(~(distances.take(cell) > levels[block].repeat(counts)))
            near, cell = np.arange(len(block)).repeat(counts).take(kept), cell.take(kept)
            nodes = np.empty((len(cell), 3), dtype=np.int64)
            nodes[:, :2], nodes[:, 2] = targets[block].take(near, axis=0), outsiders.take(cell)
            far = np.column_stack([owners[run] + strip.start, outsiders[run]])
            terms = terms_of_triplets(targets[block], far, near, cell - run.start)
            yield ListedTriplets(nodes, np.ones(len(cell))), terms
