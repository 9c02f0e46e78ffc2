"""Which rows a pass of the matrix-free solver visits: growing samples, all, then a split."""

import numpy as np

from graphmetric.formulations.pair_sets import AllPairs, ListedPairs
from graphmetric.formulations.rows import ListedRows
from graphmetric.formulations.scan import RowSet
from graphmetric.formulations.whitened import Point
from graphmetric.solvers.smoothing.objective import Smoothed, smooth
from graphmetric.solvers.split import Split, leverages, split_at
from graphmetric.solvers.variables import Variables

SAMPLE_GROWTH = 10
"""Each sample is this many times the last, so that all of them cost a ninth of the whole."""

SMALLEST_SAMPLE = 5000
"""A pass over fewer rows is all overhead."""

SPLIT_WIDTHS = 3
"""A split keeps the rows within this many widths of their kink, to last for a few steps."""

STORED_ROWS = 1_000_000
"""So many rows take 25 MB, which any problem may use."""

WORTH_SPLITTING = 200_000
"""A pass over fewer numbers than this takes a millisecond as it is."""


class Coverage:
    """Evaluates the smoothed objective on as few rows as will do.

    A matching always takes all rows: a node's threshold needs them, and moves too freely for a
    split to hold.
    """

    def __init__(self, variables: Variables) -> None:
        self.variables, self.space = variables, variables.space
        self.rows = self.space.problem.rows
        self.split: Split | None = None
        self.sample: ListedRows | None = None
        self._sizes: list[int] = []
        # Samples and splits may take memory in proportion to what the problem itself lists.
        listed = self.rows if isinstance(self.rows, ListedRows) else self.rows.edges
        self._most = max(STORED_ROWS, len(listed) // 3)
        size = min(len(self.rows) // SAMPLE_GROWTH, self._most)
        is_sampled = not self.space.problem.has_node_thresholds
        while is_sampled and size >= max(SMALLEST_SAMPLE, 15 * variables.size):
            self._sizes.append(size)
            size //= SAMPLE_GROWTH
        self.grow()

    def grow(self) -> None:
        """Move on to the next sample, or to all the rows."""
        self.sample = _stratified_sample(self.rows, self._sizes.pop()) if self._sizes else None

    def evaluate(self, point: Point, width: float, barrier: float) -> Smoothed:
        over = self.sample or self._split_holding(point, width) or self.rows
        return smooth(self.space, over, point, width, barrier)

    def narrow(self, point: Point, width: float, n_curved: float) -> None:
        """Split anew at this point, if visiting only the rows near the kink would save much."""
        total, problem = len(self.rows), self.space.problem
        has_linear_rows = not (problem.has_node_thresholds or problem.is_squared)
        if self.sample or not has_linear_rows or total * self.space.width < WORTH_SPLITTING:
            return
        split = self._split_holding(point, width)
        visited = total if split is None else len(split.near)
        if visited > total / 16 and 2 * SPLIT_WIDTHS * n_curved < min(visited / 3, self._most):
            self.split = split_at(self.space, point, SPLIT_WIDTHS * width)

    def _split_holding(self, point: Point, width: float) -> Split | None:
        """The split, unless residuals have moved so far that rows outside it may be curved.

        This is judged on some of the near rows. The bounds do not depend on it.
        """
        if self.split is None or not len(near := self.split.near):
            return None
        change = self.variables.pack(point) - self.variables.pack(self.split.anchor)
        some = near[:: 1 + len(near) // 1000]
        moved = np.abs(
            self.variables.rows(some).apply(change) / leverages(self.space, some.terms)
        ).max()
        return self.split if moved <= self.split.band - width / 2 else None


def _stratified_sample(rows: RowSet, size: int) -> ListedRows:
    """About `size` rows that count for as much as all. Of pairs, up to half are edges."""
    rng, edges = np.random.default_rng(0), rows.edges
    if not isinstance(rows, ListedPairs | AllPairs):
        drawn = rows[np.sort(rng.integers(len(rows), size=size))]
        return drawn.with_counts(drawn.counts * len(rows) / size)
    n_edges = min(len(edges), size // 2)
    pairs = rows[np.sort(rng.integers(len(rows), size=size - n_edges))]
    parts = [
        (edges[np.arange(n_edges) * len(edges) // max(n_edges, 1)], len(edges)),
        (pairs[~pairs.linked], len(rows) - len(edges)),
    ]
    return ListedPairs.join(
        [p.with_counts(p.counts * total / max(len(p), 1)) for p, total in parts]
    )
