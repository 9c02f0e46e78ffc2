"""Finding the few rows that may cost anything, among all of a graph's pairs or triplets."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.data.graph import Graph
from graphmetric.data.pairs import count_pairs
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.rows import Terms, rows_per_block
from graphmetric.formulations.triplet_sets import AllTriplets, ListedTriplets, terms_of_triplets
from graphmetric.numerics.rounding import EPSILON, central_row

TRIPLETS_PER_PAIR = 4
"""Triplets share their pairs, so a block holds this many times more of them."""

SORTED_TARGETS = 16
"""With so many targets for each node, sorting its distances is quicker than trying them all."""

Part = tuple[ListedTriplets, Terms]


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

    def triplets(
        self, rows: AllTriplets, strip: slice, margin: float, merge: bool
    ) -> Iterator[Part]:
        """Blocks of the triplets with i in the strip, and D_il − D_ij at most their four radii.

        With `merge`, those whose residual is surely above their reach may be merged into fewer.
        """
        targets = rows.targets_of(strip)
        table, anchors = self.left[strip] @ self.right.T, targets[:, 0] - strip.start
        own, radii = table[anchors, targets[:, 1]], self.radii[targets]
        levels = own + 2 * radii.sum(axis=1)
        highest = np.full(len(table), -np.inf)
        np.maximum.at(highest, anchors, levels)
        cells = np.flatnonzero(~(table > highest[:, None]) & rows.outsiders(strip))
        distances, (owners, outsiders) = table.take(cells), np.divmod(cells, len(self.right))
        firsts, lasts = owners.searchsorted(anchors), owners.searchsorted(anchors, side="right")
        far = np.column_stack([owners + strip.start, outsiders])

        is_dense = len(rows.targets) >= SORTED_TARGETS * len(self.right)
        if is_dense and np.isfinite(table).all():
            # NumPy sorts complex numbers by their real part first.
            order = np.argsort(keys := owners + 1j * distances)
            keys, distances, far = keys[order], distances[order], far[order]
            floors = own + 2 * (margin - radii[:, 0] - self.radii.max())
            middles = keys.searchsorted(anchors + 1j * floors)
            if merge:
                yield _merged(targets, far, firsts, middles)
            else:
                yield from self._tried(targets, far, firsts, middles, distances, levels)
            firsts, lasts = middles, keys.searchsorted(anchors + 1j * levels, side="right")
        yield from self._tried(targets, far, firsts, lasts, distances, levels)

    def _tried(
        self, near: Ints, far: Ints, firsts: Ints, lasts: Ints, distances: Floats, levels: Floats
    ) -> Iterator[Part]:
        """Each near pair with those of its run of far pairs that are not above its level."""
        used, size = np.flatnonzero(lasts > firsts), TRIPLETS_PER_PAIR * rows_per_block(self.width)
        block_numbers = (lasts - firsts)[used].cumsum() // size
        cuts = np.flatnonzero(np.diff(block_numbers, prepend=-1, append=-1))
        for block in (used[start:stop] for start, stop in pairwise(cuts)):
            counts = lasts[block] - firsts[block]
            target = np.arange(len(block)).repeat(counts)
            cell = np.arange(counts.sum()) + (lasts[block] - counts.cumsum()).repeat(counts)
            kept = np.flatnonzero(~(distances.take(cell) > levels[block].repeat(counts)))
            run = slice(firsts[block].min(), lasts[block].max())
            places = target.take(kept), cell.take(kept) - run.start
            yield _part(near[block], far[run], *places, np.ones(len(kept)))


def _merged(near: Ints, far: Ints, firsts: Ints, lasts: Ints) -> Part:
    """Few triplets that use each pair as often as all of each near pair's run of far pairs would.

    An anchor's runs all start at its nearest far pair. Dealing out the far pairs' uses in order,
    to the shortest run first, therefore makes only triplets that are among those replaced.
    """
    order, size = np.lexsort([lasts, firsts]), len(far) + 1
    near_uses = (lasts - firsts)[order].cumsum()
    runs_open = (np.bincount(firsts, minlength=size) - np.bincount(lasts, minlength=size)).cumsum()
    far_uses = runs_open.cumsum()
    cuts = np.union1d(np.append(0, near_uses), far_uses)
    places = order[near_uses.searchsorted(cuts[1:])], far_uses.searchsorted(cuts[1:])
    return _part(near, far, *places, np.diff(cuts).astype(np.float64))


def _part(near: Ints, far: Ints, near_places: Ints, far_places: Ints, counts: Floats) -> Part:
    nodes = np.empty((len(counts), 3), dtype=np.int64)
    nodes[:, :2], nodes[:, 2] = near.take(near_places, axis=0), far[:, 1].take(far_places)
    return ListedTriplets(nodes, counts), terms_of_triplets(near, far, near_places, far_places)
