"""The k best partners of each node, exactly, from one small tile of scores at a time.

The nodes are cut into cells of neighbours in space, as by a k-d tree. For a cell of sources, the
nodes that paths lead to are scored first. The other cells follow by a bound on their scores, until
that bound falls below every source's k-th best. If the metric has few dimensions, that is soon.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints, row_blocks
from graphmetric.budget import progress_line
from graphmetric.estimator.score import Proximity, ScoreWeights
from graphmetric.estimator.terms import NodeProfiles
from graphmetric.numerics.linalg import principal_axes
from graphmetric.threads import map_blocks

SOURCE_CELL, TARGET_CELL, TILE_COLUMNS = 256, 128, 512
"""A tile of 1 MB stays in the cache. Smaller cells have tighter bounds, but take more steps."""

BOUND_AXES = 12
"""A bound uses only so many principal axes. A k-d tree cuts no more of them than that."""


def top_partners(
    score: ScoreWeights, profiles: NodeProfiles, sources: Ints, k: int, barred: Any
) -> tuple[Ints, Floats]:
    """The (source, partner) pairs and their log-odds: by source, and then best first.

    Args:
        score: The weights.
        profiles: All the nodes.
        sources: The nodes to find partners for.
        k: How many for each. A node gets fewer if there are no more.
        barred: A CSR matrix of the pairs to leave out.
    """
    known = profiles.paths.known
    partners, odds = np.zeros((len(sources), k), np.int64), np.zeros((len(sources), k))
    with progress_line("Ranking") as report:
        done = 0
        for state in np.unique(known[sources]):
            searches = [
                _PartnerSearch(score.proximity(profiles, int(state) + int(other)), known == other)
                for other in np.unique(known)[::-1]
            ]

            def rank(places: Ints, searches: list[_PartnerSearch] = searches) -> _BestSoFar:
                best = _BestSoFar(sources[places], k)
                extras = score.path_scores(profiles, best.sources) - np.inf * barred[best.sources]
                for search in searches:
                    search.improve(best, extras)
                return best

            places = np.flatnonzero(known[sources] == state)
            points = searches[0].source_axes[sources[places]]
            cells = [places[cell] for cell in _cells(points, SOURCE_CELL)]
            ranked = map_blocks(rank, cells, len(places) * len(known))
            for cell, best in zip(cells, ranked, strict=True):
                partners[cell], odds[cell] = best.in_order()
                report(f"{(done := done + len(cell)):,} of {len(sources):,} nodes")
    found = odds > -np.inf
    return np.column_stack([sources[found.nonzero()[0]], partners[found]]), odds[found]


class _BestSoFar:
    """For each of some sources, the k best partners among those scored so far."""

    def __init__(self, sources: Ints, k: int) -> None:
        self.sources, self.k = sources, k
        self.partners = np.zeros((len(sources), k), dtype=np.int64)
        self.scores = np.full((len(sources), k), -np.inf)
        self.kth_best = np.full(len(sources), -np.inf)

    def offer(self, tile: Floats, columns: Ints) -> None:
        rows = np.flatnonzero(tile.max(axis=1) > self.kth_best)
        scores = np.hstack([self.scores[rows], tile[rows]])
        kept = np.argpartition(scores, -self.k, axis=1)[:, -self.k :]
        earlier = np.take_along_axis(self.partners[rows], np.minimum(kept, self.k - 1), axis=1)
        self.partners[rows] = np.where(
            kept < self.k, earlier, columns[np.maximum(kept - self.k, 0)]
        )
        self.scores[rows] = np.take_along_axis(scores, kept, axis=1)
        self.kth_best[rows] = self.scores[rows, 0]

    def in_order(self) -> tuple[Ints, Floats]:
        order = np.lexsort([self.partners, -self.scores])
        return np.take_along_axis(self.partners, order, 1), np.take_along_axis(
            self.scores, order, 1
        )


class _PartnerSearch:
    """The search among the known nodes, or among the new ones, for one kind of pair."""

    def __init__(self, proximity: Proximity, members: Any) -> None:
        self.proximity, self.members = proximity, members
        self.left, self.right = proximity.factors()
        rows = np.flatnonzero(members)
        targets = proximity.targets[rows]
        axes = principal_axes(targets - targets.mean(axis=0))[1][:BOUND_AXES].T
        self.source_axes, points = proximity.sources @ axes, targets @ axes
        cells = list(_cells(points, TARGET_CELL))
        self.cells = [rows[cell] for cell in cells]
        self.lows = np.array([points[cell].min(axis=0) for cell in cells])
        self.highs = np.array([points[cell].max(axis=0) for cell in cells])
        most_from_words = proximity.words.power(2).sum(axis=1).max()
        self.ceilings = most_from_words + np.array(
            [proximity.thresholds[c].max() for c in self.cells]
        )

    def improve(self, best: _BestSoFar, extras: Any) -> None:
        """Offer every partner that may beat those so far. `extras` is added to the scores."""
        left, words = self.left[best.sources], self.proximity.words
        own_words = words[best.sources].T.tocsr() if words.nnz else None

        def tile(columns: Ints) -> Floats:
            scores = left @ self.right[columns].T
            return (
                scores if own_words is None else scores + (words[columns] @ own_words).T.toarray()
            )

        extras = extras.tocsc()
        has_extras = np.diff(extras.indptr) > 0
        special = np.flatnonzero(has_extras & self.members)
        for block in row_blocks(len(special), 1, TILE_COLUMNS):
            columns = special[block]
            best.offer(tile(columns) + extras[:, columns].toarray(), columns)

        points = self.source_axes[best.sources]
        gaps = np.maximum(np.maximum(self.lows - points.max(0), points.min(0) - self.highs), 0)
        bounds = self.ceilings - np.sum(gaps**2, axis=1)
        order, thresholds = np.argsort(-bounds), self.proximity.thresholds[best.sources]
        for block in row_blocks(len(order), TARGET_CELL, TILE_COLUMNS):
            if (thresholds + bounds[order[block.start]] <= best.kth_best).all():
                break
            columns = np.concatenate([self.cells[cell] for cell in order[block]])
            if len(columns := columns[~has_extras[columns]]):
                best.offer(tile(columns), columns)


def _cells(points: Floats, size: int) -> Iterator[Ints]:
    """Halve the points along their widest axis, until no part has more than `size`."""
    waiting = [np.arange(len(points))]
    while waiting:
        rows = waiting.pop()
        if len(rows) <= size:
            yield rows
        else:
            half, sample = len(rows) // 2, points[rows[:: 1 + len(rows) // size]]
            order = np.argpartition(points[rows, np.ptp(sample, axis=0).argmax()], half)
            waiting += [rows[order[:half]], rows[order[half:]]]
