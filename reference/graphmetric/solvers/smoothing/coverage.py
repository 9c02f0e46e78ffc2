"""Which pairs a pass of the matrix-free solver visits: growing samples, all, then a split."""

import numpy as np

from graphmetric.formulations.pair_sets import ListedPairs, PairSet
from graphmetric.formulations.whitening import Point
from graphmetric.solvers.smoothing.objective import Smoothed, smooth
from graphmetric.solvers.split import Split, split_at
from graphmetric.solvers.variables import Variables

SAMPLE_GROWTH = 10
"""Each sample is this many times the last, so that all of them cost a ninth of the whole."""

SMALLEST_SAMPLE = 5000
"""A pass over fewer pairs is all overhead."""

SPLIT_WIDTHS = 3
"""A split keeps the pairs within this many widths of their kink, to last for a few steps."""

STORED_PAIRS = 1_000_000
"""So many pairs take 25 MB, which any problem may use."""

WORTH_SPLITTING = 200_000
"""A pass over fewer numbers than this takes a millisecond as it is."""


class Coverage:
    """Evaluates the smoothed objective on as few pairs as will do.

    A matching always takes all pairs: a node's threshold needs them, and moves too freely for a
    split to hold.
    """

    def __init__(self, variables: Variables) -> None:
        self.variables, self.space = variables, variables.space
        self.pairs = self.space.problem.pairs
        self.split: Split | None = None
        self.sample: ListedPairs | None = None
        self._sizes: list[int] = []
        # Samples and splits may take memory in proportion to what the problem itself lists.
        listed = self.pairs if isinstance(self.pairs, ListedPairs) else self.pairs.edges
        self._most = max(STORED_PAIRS, len(listed) // 3)
        size = min(len(self.pairs) // SAMPLE_GROWTH, self._most)
        while size >= max(SMALLEST_SAMPLE, 15 * variables.size) and not self.space.n_thresholds:
            self._sizes.append(size)
            size //= SAMPLE_GROWTH
        self.grow()

    def grow(self) -> None:
        """Move on to the next sample, or to all the pairs."""
        self.sample = _stratified_sample(self.pairs, self._sizes.pop()) if self._sizes else None

    def evaluate(self, point: Point, width: float, barrier: float) -> Smoothed:
        over = self.sample or self._split_holding(point, width) or self.pairs
        return smooth(self.space, over, point, width, barrier)

    def narrow(self, point: Point, width: float, n_curved: float) -> None:
        """Split anew at this point, if visiting only the pairs near the kink would save much."""
        total = len(self.pairs)
        if self.sample or self.space.n_thresholds or total * self.space.width < WORTH_SPLITTING:
            return
        split = self._split_holding(point, width)
        visited = total if split is None else len(split.near)
        if visited > total / 16 and 2 * SPLIT_WIDTHS * n_curved < min(visited / 3, self._most):
            self.split = split_at(self.space, point, SPLIT_WIDTHS * width)

    def _split_holding(self, point: Point, width: float) -> Split | None:
        """The split, unless residuals have moved so far that pairs outside it may be curved.

        This is judged on some of the near pairs. The bounds do not depend on it.
        """
        if self.split is None or not len(near := self.split.near):
            return None
        change = self.variables.pack(point) - self.variables.pack(self.split.anchor)
        moved = np.abs(self.variables.rows(near[:: 1 + len(near) // 1000]).apply(change)).max()
        return self.split if moved <= self.split.band - width / 2 else None


def _stratified_sample(pairs: PairSet, size: int) -> ListedPairs:
    """About `size` pairs, up to half of them edges, counting for as much as all the pairs."""
    rng, edges = np.random.default_rng(0), pairs.edges
    n_edges = min(len(edges), size // 2)
    drawn = pairs[np.sort(rng.integers(len(pairs), size=size - n_edges))]
    parts = [
        (edges[np.arange(n_edges) * len(edges) // max(n_edges, 1)], len(edges)),
        (drawn[~drawn.linked], len(pairs) - len(edges)),
    ]
    return ListedPairs.join(
        [ListedPairs(p.nodes, p.linked, p.counts * total / max(len(p), 1)) for p, total in parts]
    )
