"""The smooth stand-in for the objective that the matrix-free solver minimises.

Each hinge becomes Huber's function, which is quadratic for |r| < μ/2. Its slope clip(r/μ + ½, 0, 1)
is also a multiplier α/w. The barrier −ν log det M keeps M inside the cone. Only the pairs in the
quadratic part have curvature, so a Newton step needs one pass and a sample of those.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from graphmetric.arrays import Floats
from graphmetric.formulations.pair_sets import ListedPairs, PairSet
from graphmetric.formulations.scan import Block
from graphmetric.formulations.whitening import Point, Whitened
from graphmetric.solvers.split import Split
from graphmetric.solvers.sums import Sums

LARGE_METRIC = 1e5
"""Where nothing else bounds M, a linear term stops the barrier from pushing it past this size."""

CURVED_PAIRS_PER_ENTRY, CURVED_PAIRS_PER_NODE, MIN_CURVED_PAIRS = 20, 100, 4000
"""A sample of this size gives the Hessian well enough for Newton's method not to slow down."""


@dataclass(frozen=True)
class Smoothed:
    """The smoothed objective at one point.

    Attributes:
        pairs: The pairs that were visited; `split` accounts for the rest, if it is set.
        width: μ, the width of the quadratic part.
        barrier: ν, the barrier's weight.
        sums: Of the multipliers, the split's linear pairs included.
        curved: The pairs with curvature, or an even sample of them with their counts scaled up.
        n_curved: How many there are in all.
        objective: The true objective, if the split still holds.
        slack: What the smoothing adds to the duality gap.
        rounded: The objective with its kinks rounded off.
        log_barrier: tr(M)/LARGE_METRIC − log det M, which ν multiplies.
    """

    space: Whitened
    pairs: PairSet
    split: Split | None
    point: Point
    width: float
    barrier: float
    sums: Sums
    curved: ListedPairs
    n_curved: int
    objective: float
    slack: float
    rounded: float
    log_barrier: float

    @property
    def value(self) -> float:
        """What is minimised."""
        return self.rounded + self.barrier * self.log_barrier

    @property
    def gap(self) -> float:
        """The duality gap that would be left at this smoothing's minimum."""
        return self.slack + self.barrier * self.space.width

    def multipliers(self) -> Iterator[tuple[ListedPairs, Floats]]:
        def active(block: Block) -> tuple[ListedPairs, Floats]:
            fractions = _slopes(block.residuals, self.width)
            return block.pairs[fractions > 0], fractions[fractions > 0]

        yield from self.space.scan(self.pairs, self.point, active, self.width / 2)
        if self.split is not None:
            yield from self.split.linear_pairs()


def smooth(
    space: Whitened, over: PairSet | Split, point: Point, width: float, barrier: float
) -> Smoothed:
    """Evaluate the smoothed objective in one pass."""
    pairs, split = (over.near, over) if isinstance(over, Split) else (over, None)

    def visit(block: Block) -> tuple[Sums, ListedPairs, Floats]:
        fractions = _slopes(block.residuals, width)
        rows = np.flatnonzero(np.abs(block.residuals) < width / 2)
        curved, residuals, slopes = block.pairs[rows], block.residuals[rows], fractions[rows]
        weights = space.problem.weights(curved)
        # Both the hinge and its rounded form equal α r outside the quadratic part.
        excess = [np.maximum(residuals, 0) - slopes * residuals, width / 2 * slopes * (1 - slopes)]
        return Sums.of_block(space, block.pairs, block.deltas, fractions), curved, excess @ weights

    sums = Sums.zero(space) if split is None else split.linear
    excess = np.zeros(2)
    wanted = CURVED_PAIRS_PER_ENTRY * space.n_entries + CURVED_PAIRS_PER_NODE * space.n_thresholds
    curved, heavy = (_EvenSample(max(MIN_CURVED_PAIRS, wanted)) for _ in range(2))
    # A few heavy edges can hold half of the curvature, and one sample of all would miss them.
    by_class = space.problem.edge_weight != space.problem.non_edge_weight
    for block_sums, block_curved, block_excess in space.scan(pairs, point, visit, width / 2):
        sums += block_sums
        excess += block_excess
        if by_class:
            heavy.add(block_curved.edges)
        curved.add(block_curved[~block_curved.linked] if by_class else block_curved)
    base = sums.value(space, point) + np.vdot(space.curvature, point.metric**2) / 2
    log_barrier = np.trace(point.metric) / LARGE_METRIC - np.linalg.slogdet(point.metric)[1]
    return Smoothed(
        space=space,
        pairs=pairs,
        split=split,
        point=point,
        width=width,
        barrier=barrier,
        sums=sums,
        curved=ListedPairs.join([curved.pairs(), heavy.pairs()]) if by_class else curved.pairs(),
        n_curved=curved.seen + heavy.seen,
        objective=float(base + excess[0]),
        slack=float(excess[0]),
        rounded=float(base + excess[1]),
        log_barrier=float(log_barrier),
    )


def _slopes(residuals: Floats, width: float) -> Floats:
    return np.clip(residuals / width + 0.5, 0, 1)


class _EvenSample:
    """Every pair of a stream, or every 2nd, 4th, ... so as to keep about `size` of them."""

    def __init__(self, size: int) -> None:
        self.size, self.seen, self.stride = size, 0, 1
        self.parts: list[ListedPairs] = []

    def add(self, pairs: ListedPairs) -> None:
        self.parts.append(pairs[-self.seen % self.stride :: self.stride])
        self.seen += len(pairs)
        while self.seen > 1.4 * self.size * self.stride:
            self.parts = [ListedPairs.join(self.parts)[::2]]
            self.stride *= 2

    def pairs(self) -> ListedPairs:
        kept = ListedPairs.join(self.parts)
        return ListedPairs(kept.nodes, kept.linked, kept.counts * self.stride)
