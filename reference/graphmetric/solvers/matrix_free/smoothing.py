"""The smooth stand-in for the objective that the matrix-free solver minimises.

Each kink is rounded off over a zone of width μ, so that α/w = clip(r/μ + ½, 0, 1) is both the
hinge's slope and a multiplier. The barrier −ν log det M keeps M inside the cone. Only pairs in the
zone have any curvature, so a Newton step needs one pass and a sample of the zone.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from graphmetric.arrays import Floats
from graphmetric.formulations.pair_sets import ListedPairs, PairSet
from graphmetric.formulations.scan import Block
from graphmetric.solvers.space.split import Split
from graphmetric.solvers.space.sums import Sums
from graphmetric.solvers.space.whitening import Point, Whitened

# Where nothing else bounds M, the barrier is tilted so that it stops pushing at this size.
LARGE_METRIC = 1e5
ZONE_PAIRS_PER_ENTRY = 20
ZONE_PAIRS_PER_NODE = 100
MIN_ZONE_PAIRS = 4000


@dataclass(frozen=True)
class Smoothed:
    """The smoothed objective at one point.

    Attributes:
        pairs: The pairs that were visited; `split` accounts for the rest, if it is set.
        width: μ.
        barrier: ν.
        sums: Of the multipliers, folded pairs included.
        zone: The pairs with curvature, or an even sample of them with their counts scaled up.
        zone_size: How many there are in all.
        objective: The true objective, if the split still holds.
        slack: What the smoothing adds to the duality gap.
        rounded: The objective with its kinks rounded off.
        wall: What ν multiplies.
    """

    space: Whitened
    pairs: PairSet
    split: Split | None
    point: Point
    width: float
    barrier: float
    sums: Sums
    zone: ListedPairs
    zone_size: int
    objective: float
    slack: float
    rounded: float
    wall: float

    @property
    def value(self) -> float:
        """What is minimised."""
        return self.rounded + self.barrier * self.wall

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
        zone, residuals, slopes = block.pairs[rows], block.residuals[rows], fractions[rows]
        weights = space.problem.weights(zone)
        # Both the hinge and its rounded form equal α r outside the zone.
        excess = [np.maximum(residuals, 0) - slopes * residuals, width / 2 * slopes * (1 - slopes)]
        return Sums.of_block(space, block.pairs, block.deltas, fractions), zone, excess @ weights

    sums = Sums.zero(space) if split is None else split.folded
    excess = np.zeros(2)
    wanted = ZONE_PAIRS_PER_ENTRY * space.n_entries + ZONE_PAIRS_PER_NODE * space.n_thresholds
    zone, heavy = (_EvenSample(max(MIN_ZONE_PAIRS, wanted)) for _ in range(2))
    # A few heavy edges can hold half of the curvature, and one sample of all would miss them.
    by_class = space.problem.edge_weight != space.problem.non_edge_weight
    for block_sums, block_zone, block_excess in space.scan(pairs, point, visit, width / 2):
        sums += block_sums
        excess += block_excess
        if by_class:
            heavy.add(block_zone.edges)
        zone.add(block_zone[~block_zone.linked] if by_class else block_zone)
    base = sums.value(space, point) + np.vdot(space.curvature, point.metric**2) / 2
    wall = np.trace(point.metric) / LARGE_METRIC - np.linalg.slogdet(point.metric)[1]
    return Smoothed(
        space=space,
        pairs=pairs,
        split=split,
        point=point,
        width=width,
        barrier=barrier,
        sums=sums,
        zone=ListedPairs.join([zone.pairs(), heavy.pairs()]) if by_class else zone.pairs(),
        zone_size=zone.seen + heavy.seen,
        objective=float(base + excess[0]),
        slack=float(excess[0]),
        rounded=float(base + excess[1]),
        wall=float(wall),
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
