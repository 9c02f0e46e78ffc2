"""The k best partners of each node, exactly, from one small tile of scores at a time."""

from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints

TILE_ROWS, TILE_COLUMNS = 128, 2048


def top_partners(
    factors: tuple[Floats, Floats, Any], sources: Ints, k: int, barred: Any
) -> tuple[Ints, Floats]:
    """The (source, partner) pairs and their scores: by source, and then best first.

    Args:
        factors: A, B and a sparse W, for which the scores are A Bᵀ + W Wᵀ.
        sources: The nodes to find partners for.
        k: How many for each. A node gets fewer if there are no more.
        barred: A CSR matrix of the pairs to leave out.
    """
    left, right, words = factors
    tiles = [
        (start, np.ascontiguousarray(right[start:stop].T), words[start:stop].T.tocsr())
        for start in range(0, len(right), TILE_COLUMNS)
        for stop in [start + TILE_COLUMNS]
    ]
    pairs, scores = [np.empty((0, 2), dtype=np.int64)], [np.empty(0)]
    for first in range(0, len(sources), TILE_ROWS):
        block = sources[first : first + TILE_ROWS]
        leaders, points, own_words = _Leaders(len(block), k), left[block], words[block]
        barred_rows, barred_columns = barred[block].nonzero()
        for start, others, other_words in tiles:
            tile = points @ others
            if words.nnz:
                tile += (own_words @ other_words).toarray()
            inside = (barred_columns >= start) & (barred_columns < start + TILE_COLUMNS)
            tile[barred_rows[inside], barred_columns[inside] - start] = -np.inf
            leaders.offer(tile, start)
        rows, columns, values = leaders.settle()
        pairs.append(np.column_stack([block[rows], columns]))
        scores.append(values)
    return np.vstack(pairs), np.concatenate(scores)


class _Leaders:
    """The k best entries so far of each row. Most entries cost one comparison with a floor."""

    def __init__(self, n_rows: int, k: int) -> None:
        self.k, self.floors, self.waiting = k, np.full(n_rows, -np.inf), 0
        self.parts: list[tuple[Ints, Ints, Floats]] = []

    def offer(self, tile: Floats, start: int) -> None:
        above, room = tile > self.floors[:, None], self.k * len(tile)
        if np.count_nonzero(above) > 4 * room:
            above &= tile >= np.partition(tile, -self.k, axis=1)[:, [-self.k]]
        rows, columns = np.divmod(np.flatnonzero(above), tile.shape[1])
        self.parts.append((rows, columns + start, tile[rows, columns]))
        self.waiting += len(rows)
        if self.waiting >= room:
            self.settle()

    def settle(self) -> tuple[Ints, Ints, Floats]:
        """Drop all but the k best of each row, and return those."""
        rows, columns, values = map(np.concatenate, zip(*self.parts, strict=True))
        order = np.lexsort([-values, rows])
        ranks = np.arange(len(order)) - np.searchsorted(rows[order], rows[order])
        kept, last = order[ranks < self.k], order[ranks == self.k - 1]
        self.floors[rows[last]] = values[last]
        self.parts, self.waiting = [(rows[kept], columns[kept], values[kept])], 0
        return self.parts[0]
