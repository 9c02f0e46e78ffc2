"""The smooth stand-in for the objective that the matrix-free solver minimises.

Each hinge becomes Huber's function, which is quadratic for |r| < μ/2. Its slope clip(r/μ + ½, 0, 1)
is also a multiplier α/w. The barrier −ν log det M keeps M inside the cone. Only the rows in the
quadratic part have curvature, so a Newton step needs one pass and a sample of those.

A squared hinge is smooth as it is, and has curvature wherever it costs anything.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from graphmetric.arrays import Floats
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.rows import ListedRows
from graphmetric.formulations.scan import Block, RowSet
from graphmetric.formulations.whitened import Point, Whitened
from graphmetric.solvers.split import Split
from graphmetric.solvers.sums import Sums

LARGE_METRIC = 1e5
"""Where nothing else bounds M, a linear term stops the barrier from pushing it past this size."""

HEAVY_LEVERAGE = 4
"""A row with this leverage has about sixteen times the usual curvature."""

CURVED_ROWS_PER_ENTRY, CURVED_ROWS_PER_NODE, MIN_CURVED_ROWS = 20, 100, 4000
"""A sample of this size gives the Hessian well enough for Newton's method not to slow down."""


@dataclass(frozen=True)
class Smoothed:
    """The smoothed objective at one point.

    Attributes:
        rows: The rows that were visited; `split` accounts for the rest, if it is set.
        width: μ, the width of the quadratic part.
        barrier: ν, the barrier's weight.
        sums: Of the multipliers, the split's linear rows included.
        curved: The rows with curvature, or an even sample of them with their counts scaled up.
        n_curved: How many there are in all.
        objective: The true objective, if the split still holds.
        slack: What the smoothing adds to the duality gap.
        rounded: The objective with its kinks rounded off.
        log_barrier: tr(M)/LARGE_METRIC − log det M, which ν multiplies.
    """

    space: Whitened
    rows: RowSet
    split: Split | None
    point: Point
    width: float
    barrier: float
    sums: Sums
    curved: ListedRows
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

    def multipliers(self) -> Iterator[tuple[ListedRows, Floats]]:
        def active(block: Block) -> tuple[ListedRows, Floats]:
            fractions = _slopes(self.space.problem, block.residuals, self.width)
            return block.rows[fractions > 0], fractions[fractions > 0]

        yield from self.space.scan(
            self.rows, self.point, active, _reach(self.space.problem, self.width)
        )
        if self.split is not None:
            yield from self.split.linear_rows()


def smooth(
    space: Whitened, over: RowSet | Split, point: Point, width: float, barrier: float
) -> Smoothed:
    """Evaluate the smoothed objective in one pass."""
    rows, split = (over.near, over) if isinstance(over, Split) else (over, None)
    problem, has_outliers = space.problem, space.leverage.max() > HEAVY_LEVERAGE

    def visit(block: Block) -> tuple[Sums, tuple[ListedRows, ListedRows], Floats]:
        fractions = _slopes(problem, block.residuals, width)
        sums = Sums.of_block(space, block.rows, block.terms, block.deltas, fractions)
        if problem.is_squared:
            return sums, _by_heaviness(space, block.rows[fractions > 0], has_outliers), np.zeros(2)
        inside = np.flatnonzero(np.abs(block.residuals) < width / 2)
        curved, residuals, slopes = block.rows[inside], block.residuals[inside], fractions[inside]
        # Both the hinge and its rounded form equal α r outside the quadratic part.
        excess = [np.maximum(residuals, 0) - slopes * residuals, width / 2 * slopes * (1 - slopes)]
        return sums, _by_heaviness(space, curved, has_outliers), excess @ problem.weights(curved)

    sums = Sums.zero(space) if split is None else split.linear
    excess = np.zeros(2)
    wanted = CURVED_ROWS_PER_ENTRY * space.n_entries + CURVED_ROWS_PER_NODE * problem.n_thresholds
    curved, heavy = (_EvenSample(problem.no_rows, max(MIN_CURVED_ROWS, wanted)) for _ in range(2))
    blocks = space.scan(rows, point, visit, _reach(problem, width), merge=True)
    for block_sums, (usual_rows, heavy_rows), block_excess in blocks:
        sums += block_sums
        excess += block_excess
        curved.add(usual_rows)
        heavy.add(heavy_rows)
    base = sums.value(space, point) + space.penalty_at(point)
    log_barrier = np.trace(point.metric) / LARGE_METRIC - np.linalg.slogdet(point.metric)[1]
    return Smoothed(
        space=space,
        rows=rows,
        split=split,
        point=point,
        width=width,
        barrier=barrier,
        sums=sums,
        curved=ListedRows.join([curved.rows(), heavy.rows()]),
        n_curved=curved.seen + heavy.seen,
        objective=float(base + excess[0]),
        slack=float(excess[0]),
        rounded=float(base + excess[1]),
        log_barrier=float(log_barrier),
    )


def _by_heaviness(
    space: Whitened, rows: ListedRows, has_outliers: bool
) -> tuple[ListedRows, ListedRows]:
    """The usual rows and the heavy ones: weighted edges, and the rows of outlying nodes.

    A few of those can hold half of the curvature, and one sample of all would miss them.
    """
    is_heavy = np.zeros(len(rows), dtype=bool)
    for ends in rows.nodes.T if has_outliers else ():
        is_heavy |= space.leverage.take(ends) > HEAVY_LEVERAGE
    if space.problem.class_weights[0] != space.problem.class_weights[1]:
        is_heavy |= rows.terms.pairs.linked
    return (rows[~is_heavy], rows[is_heavy]) if is_heavy.any() else (rows, space.problem.no_rows)


def _slopes(problem: Problem, residuals: Floats, width: float) -> Floats:
    if problem.is_squared:
        return 2 * np.maximum(residuals, 0)
    return np.clip(residuals / width + 0.5, 0, 1)


def _reach(problem: Problem, width: float) -> float:
    """How far below 0 a residual can have a slope."""
    return 0.0 if problem.is_squared else width / 2


class _EvenSample:
    """Every row of a stream, or every 2nd, 4th, ... so as to keep about `size` of them."""

    def __init__(self, empty: ListedRows, size: int) -> None:
        self.size, self.seen, self.stride = size, 0, 1
        self.parts = [empty]

    def add(self, rows: ListedRows) -> None:
        if not len(rows):
            return
        self.parts.append(rows[-self.seen % self.stride :: self.stride])
        self.seen += len(rows)
        while self.seen > 1.4 * self.size * self.stride:
            self.parts = [ListedRows.join(self.parts)[::2]]
            self.stride *= 2

    def rows(self) -> ListedRows:
        kept = ListedRows.join(self.parts)
        return kept.with_counts(kept.counts * self.stride)
