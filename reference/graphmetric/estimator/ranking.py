"""The k best partners of each node, exactly, from one small tile of scores at a time.

The nodes are cut into cells of neighbours in space, as by a k-d tree. For a cell of sources, the
nodes that paths lead to are scored first. The other cells follow by a bound on their scores, until
that bound falls below every source's k-th best. If the metric has few dimensions, that is soon.
"""

from collections.abc import Iterator
from functools import partial
from threading import Lock
from typing import Any

import numpy as np
from scipy import sparse

from graphmetric.arrays import Bools, Floats, Ints, row_blocks
from graphmetric.budget import progress_line
from graphmetric.estimator.score import Proximity, ScoreWeights, some_columns
from graphmetric.estimator.terms import NodeProfiles
from graphmetric.numerics.distances import squared_lengths
from graphmetric.numerics.linalg import principal_axes
from graphmetric.threads import map_blocks

SOURCE_CELL, TARGET_CELL = 256, 128
"""The most nodes in a cell. Smaller cells have tighter bounds, but take more steps."""

TILE_COLUMNS, TILE_CELLS = 512, 8
"""So many nodes that paths reach, or cells, make a tile of about 1 MB, which stays in the cache."""

BOUND_AXES = 12
"""A bound uses only so many principal axes. A k-d tree cuts no more of them than that."""

AXES_SAMPLE = 2000
"""The axes come from so many nodes. Any axes give a true bound, and these a tight one."""


def top_partners(
    score: ScoreWeights, profiles: NodeProfiles, sources: Ints, k: int, excluded: Any
) -> tuple[Ints, Floats]:
    """The (source, partner) pairs and their log-odds: by source, and then best first.

    Args:
        score: The weights.
        profiles: All the nodes.
        sources: The nodes to find partners for.
        k: How many for each. A node gets fewer if there are no more.
        excluded: A CSR matrix of the pairs to leave out.
    """
    known = profiles.paths.known
    partners, odds = np.zeros((len(sources), k), np.int64), np.zeros((len(sources), k))
    done, lock = 0, Lock()

    def rank(searches: list[_PartnerSearch], places: Ints) -> None:
        nonlocal done
        best = _BestSoFar(sources[places], k)
        extras = score.path_scores(profiles, best.sources, -np.inf * excluded[best.sources])
        for search in searches:
            search.improve(best, extras)
        partners[places], odds[places] = best.in_order()
        with lock:
            done += len(places)
            report(f"{done:,} of {len(sources):,} nodes")

    with progress_line("Ranking") as report:
        for state in np.unique(known[sources]):
            searches = [
                _PartnerSearch(score.proximity(profiles, int(state) + int(other)), known == other)
                for other in np.unique(known)[::-1]
            ]
            places = np.flatnonzero(known[sources] == state)
            cells = _cells(searches[0].source_points[sources], places, SOURCE_CELL)
            list(map_blocks(partial(rank, searches), cells, len(places) * len(known)))
    found = odds > -np.inf
    return np.column_stack([sources[found.nonzero()[0]], partners[found]]), odds[found]


class _BestSoFar:
    """For each of some sources, the k best partners among those scored so far."""

    def __init__(self, sources: Ints, k: int) -> None:
        self.sources, self.k = sources, k
        self.partners = np.zeros((len(sources), k), dtype=np.int64)
        self.scores = np.full((len(sources), k), -np.inf)
        self.kth_best = np.full(len(sources), -np.inf)

    def offer(self, tile: Floats, rows: Ints, columns: Ints) -> None:
        """Take in the scores from the sources at these places to those nodes."""
        if not (better := tile.max(axis=1, initial=-np.inf) > self.kth_best[rows]).any():
            return
        rows, k = rows[better], self.k
        scores = np.hstack([self.scores[rows], tile[better]])
        kept = np.argpartition(scores, -k, axis=1)[:, -k:]
        earlier = np.take_along_axis(self.partners[rows], np.minimum(kept, k - 1), axis=1)
        self.partners[rows] = np.where(kept < k, earlier, columns[np.maximum(kept - k, 0)])
        self.scores[rows] = np.take_along_axis(scores, kept, axis=1)
        self.kth_best[rows] = self.scores[rows, 0]

    def in_order(self) -> tuple[Ints, Floats]:
        rows, order = np.arange(len(self.sources)), np.lexsort([self.partners, -self.scores])
        return self.partners[rows[:, None], order], self.scores[rows[:, None], order]


class _PartnerSearch:
    """The search among the known nodes, or among the new ones, for one kind of pair.

    A score is at most the source's θ, plus the partner's ceiling, less their squared distance
    along a few axes. The ceiling is the partner's θ, and the most that words can add.
    """

    def __init__(self, proximity: Proximity, members: Bools) -> None:
        self.proximity, self.members = proximity, members
        self.left, self.right = proximity.factors()
        rows = np.flatnonzero(members)
        sample = proximity.targets[rows[:: 1 + len(rows) // AXES_SAMPLE]]
        axes = principal_axes(sample - sample.mean(axis=0))[1][:BOUND_AXES].T
        self.source_points, self.points = proximity.sources @ axes, proximity.targets @ axes
        self.ceilings = proximity.thresholds + proximity.words.power(2).sum(axis=1).max()
        self.cells = list(_cells(self.points, rows, TARGET_CELL))
        order, starts = np.concatenate(self.cells), np.cumsum([0, *map(len, self.cells[:-1])])
        self.cell_lows = np.minimum.reduceat(self.points[order], starts)
        self.cell_highs = np.maximum.reduceat(self.points[order], starts)
        self.cell_ceilings = np.maximum.reduceat(self.ceilings[order], starts)

    def improve(self, best: _BestSoFar, extras: Any) -> None:
        """Offer every partner that may beat those so far. `extras` is added to the scores."""
        left, words = self.left[best.sources], self.proximity.words
        own_words = words[best.sources].T.tocsr() if words.nnz else None
        thresholds, own = self.proximity.thresholds[best.sources], self.source_points[best.sources]
        low, high = own.min(axis=0), own.max(axis=0)

        def tile(rows: Ints, columns: Ints) -> Floats:
            scores = left[rows] @ self.right[columns].T
            if own_words is not None:
                scores += (words[columns] @ own_words).toarray().T[rows]
            return scores

        def bounds(ceilings: Floats, lows: Floats, highs: Floats) -> Floats:
            """For these boxes: the most that a score from any of the sources exceeds its θ by."""
            return ceilings - squared_lengths(np.maximum(np.maximum(lows - high, low - highs), 0))

        def batches(limits: Floats, size: int) -> Iterator[tuple[Ints, Ints]]:
            """Items by falling bound, each batch with the sources that it may still improve."""
            order = np.argsort(-limits)
            for block in row_blocks(len(order), 1, size):
                batch, to_beat = order[block], best.kth_best - thresholds
                if not len(rows := np.flatnonzero(to_beat < limits[batch[0]])):
                    return
                yield rows, batch[limits[batch] > to_beat.min()]

        has_extras = np.diff(extras.indptr) > 0 if sparse.issparse(extras) else self.members
        reached = np.flatnonzero(has_extras & self.members)
        largest = np.max(extras.data if sparse.issparse(extras) else extras, initial=0)
        points = self.points[reached]
        node_bounds = bounds(self.ceilings[reached] + largest, points, points)
        for rows, chosen in batches(node_bounds, TILE_COLUMNS):
            columns = reached[chosen]
            best.offer(tile(rows, columns) + some_columns(extras, columns)[rows], rows, columns)

        cell_bounds = bounds(self.cell_ceilings, self.cell_lows, self.cell_highs)
        for rows, chosen in batches(cell_bounds, TILE_CELLS):
            columns = np.concatenate([self.cells[cell] for cell in chosen])
            points, to_beat = self.points[columns], np.min(best.kth_best - thresholds)
            promising = bounds(self.ceilings[columns], points, points) > to_beat
            columns = columns[promising & ~has_extras[columns]]
            best.offer(tile(rows, columns), rows, columns)


def _cells(points: Floats, rows: Ints, size: int) -> Iterator[Ints]:
    """Halve these rows along their widest axis, until no part has more than `size`."""
    waiting = [rows]
    while waiting:
        rows = waiting.pop()
        if len(rows) <= size:
            yield rows
        else:
            half, sample = len(rows) // 2, points[rows[:: 1 + len(rows) // size]]
            order = np.argpartition(points[rows, np.ptp(sample, axis=0).argmax()], half)
            waiting += [rows[order[:half]], rows[order[half:]]]
