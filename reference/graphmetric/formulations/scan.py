"""One pass over a problem's rows, a block at a time.

Row k has the residual r_k = margin + Σ s (D_ij − θ_i − θ_j), summed over its pairs. Everything that
is computed over all rows (objectives, gradients, bounds, working sets) is a sum over this pass.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from graphmetric.arrays import Floats, row_blocks
from graphmetric.data.pairs import contains
from graphmetric.formulations.pair_sets import AllPairs, ListedPairs
from graphmetric.formulations.rows import ListedRows, Terms, rows_per_block
from graphmetric.formulations.screen import Screen
from graphmetric.formulations.triplet_sets import AllTriplets
from graphmetric.limits import BLOCK_ENTRIES
from graphmetric.numerics.distances import differences, quadratic_forms
from graphmetric.threads import blocks_in_flight, map_blocks

RowSet = ListedRows | AllPairs | AllTriplets

T = TypeVar("T")

SCREENING_ENTRIES = 10_000
"""With fewer numbers than this, measuring every row is quicker than screening them."""


@dataclass(frozen=True)
class Block:
    """Some rows with their residuals, and the differences δ of the pairs that they are made of."""

    rows: ListedRows
    terms: Terms
    deltas: Floats
    residuals: Floats

    @property
    def pairs(self) -> ListedPairs:
        return self.terms.pairs

    def __getitem__(self, kept: Any) -> "Block":
        rows, residuals, places = self.rows[kept], self.residuals[kept], self.terms.places
        if places is None:
            return Block(rows, rows.terms, self.deltas[kept], residuals)
        terms = replace(self.terms, places=(places[0][kept], places[1][kept]))
        return Block(rows, terms, self.deltas, residuals)


def scan(
    rows: RowSet,
    points: Floats,
    metric: Floats,
    thresholds: Floats,
    margin: float,
    visit: Callable[[Block], T],
    reach: Floats | float = 0.0,
    merge: bool = False,
) -> Iterator[T]:
    """Yield `visit(block)` for blocks that cover every row whose residual is above −reach.

    With a reach for each node, a row's is the mean over the ends of its pairs. With `merge`,
    triplets above +reach may be replaced by a few of them, with counts that keep any linear sum.
    The blocks, and their order, do not depend on how many threads do the work.
    """
    (n, width), common = points.shape, np.ptp(thresholds) == 0

    def measure(part: ListedRows, known: Terms | None = None) -> T:
        terms = known or part.terms
        ends = terms.pairs.nodes
        deltas = differences(points, ends)
        excess = quadratic_forms(deltas, metric)
        if common:
            excess -= 2 * thresholds[0]
        else:
            excess -= thresholds.take(ends[:, 0]) + thresholds.take(ends[:, 1])
        return visit(Block(part, terms, deltas, margin + terms.on_rows(terms.pairs.signs * excess)))

    entries, in_flight = len(rows) * max(width, 1), blocks_in_flight(width)
    if entries <= SCREENING_ENTRIES:
        rows = rows.listed()
    if not isinstance(rows, AllTriplets):
        listed = rows.edges if isinstance(rows, AllPairs) else rows
        yield from map_blocks(measure, listed.blocks(width), len(listed) * width, in_flight)
    if isinstance(rows, ListedRows):
        return
    is_of_pairs = isinstance(rows, AllPairs)
    screen = Screen(points, metric, thresholds + (margin + reach) / (2 if is_of_pairs else 4))

    def measure_close(strip: slice) -> list[T]:
        if isinstance(rows, AllPairs):
            return [measure(part) for part in screen.non_edges(rows.graph, strip).blocks(width)]
        return [measure(*part) for part in screen.triplets(rows, strip, margin, merge)]

    # A visit may return q × q sums, so wide rows are screened only a few blocks at a time.
    n_screened = min(BLOCK_ENTRIES, in_flight // 4 * rows_per_block(width))
    strips = row_blocks(n, n // 2 if is_of_pairs else max(n, len(rows) // n // 8), n_screened)
    for results in map_blocks(measure_close, strips, entries, max(2, in_flight // 2)):
        yield from results


def worst_pairs(
    blocks: Iterable[Block], known: ListedPairs, count: int, above: float = 0.0
) -> ListedPairs:
    """Up to `count` pairs outside `known`: those with the largest residuals above a level."""
    ranks = np.sort(known.ranks)
    worst, residuals = known[:0], np.empty(0)
    for block in blocks:
        rows = np.flatnonzero(block.residuals > above)
        rows = rows[~contains(ranks, block.pairs[rows].ranks)]
        worst = ListedPairs.join([worst, block.pairs[rows]])
        residuals = np.concatenate([residuals, block.residuals[rows]])
        if len(worst) > count:
            top = np.argpartition(-residuals, count)[:count]
            worst, residuals = worst[top], residuals[top]
            above = residuals.min()
    return worst
