"""Near the optimum almost every hinge is plainly off or plainly linear.

A split keeps the rows near the kink, and sums the linear ones into a single term ⟨G, M⟩.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.formulations.rows import ListedRows
from graphmetric.formulations.scan import Block
from graphmetric.formulations.whitening import Point, Whitened
from graphmetric.numerics.distances import differences
from graphmetric.solvers.sums import Sums

TIE_RESOLUTION = 1e12
"""Rows whose whitened δ agree to twelve digits are taken for one."""


@dataclass(frozen=True)
class Split:
    """The rows whose residual at `anchor` is within ±band, and the sums of those above it."""

    space: Whitened
    anchor: Point
    band: float
    near: ListedRows
    linear: Sums

    def merged(self) -> tuple["Split", Ints]:
        """The split with each set of tied rows as one, and where each near row went.

        Categorical features give thousands of rows the same ±δ, and so the same hinge.
        """
        near, space = self.near, self.space
        if space.problem.has_node_thresholds or self.band == np.inf or not len(near):
            return self, np.arange(len(near))
        probes = np.sin(np.outer(np.arange(1, space.width + 1), [1.0, np.e]))
        marks = np.vstack([_marks(space, part, probes) for part in near.blocks(space.width)])
        keys = marks[:, 0] + 1j * marks[:, 1]
        _, first, places = np.unique(keys, return_index=True, return_inverse=True)
        counts = np.bincount(places, near.counts).astype(np.float64)
        return replace(self, near=near[first].with_counts(counts)), places

    def linear_rows(self) -> Iterator[tuple[ListedRows, Floats]]:
        """The rows above the band, found again by the same scan, with their α/w of 1."""
        if self.linear.masses.any():
            for rows in self.space.scan(
                self.space.problem.rows,
                self.anchor,
                lambda block: block.rows[block.residuals > self.band],
                self.band,
            ):
                yield rows, np.ones(len(rows))


def _marks(space: Whitened, rows: ListedRows, probes: Floats) -> Floats:
    """Numbers that agree for rows with the same ±δ in the same roles, and differ for all others."""
    terms = rows.terms
    lengths = 1 + np.abs(differences(space.points, terms.pairs.nodes) @ probes)
    roles = np.where(terms.pairs.linked, 1, -np.pi)[:, None]
    return np.round(terms.on_rows(roles * lengths) * TIE_RESOLUTION)


def split_at(space: Whitened, anchor: Point, band: float) -> Split:
    """Split the problem's rows in one pass. An infinite band keeps them all.

    A matching keeps its linear rows too. They are at most about twice its edges, and fixing their
    multipliers could leave no way to balance the rest. A squared hinge has no linear rows.
    """
    if band == np.inf:
        return Split(space, anchor, band, space.listed_rows(), Sums.zero(space))
    ceiling = np.inf if space.problem.has_node_thresholds or space.problem.is_squared else band

    def divide(block: Block) -> tuple[ListedRows, Sums]:
        linear = block.residuals > ceiling
        sums = Sums.of_block(
            space, block.rows, block.terms, block.deltas, linear.astype(np.float64)
        )
        return block.rows[(block.residuals >= -band) & ~linear], sums

    near, linear_sums = [space.problem.no_rows], Sums.zero(space)
    for part, sums in space.scan(space.problem.rows, anchor, divide, band):
        near.append(part)
        linear_sums += sums
    return Split(space, anchor, band, ListedRows.join(near), linear_sums)


def band_holding(space: Whitened, anchor: Point, size: int, guess: float) -> float:
    """The narrowest band that holds `size` rows, or infinity if that is about all of them."""

    def nearest(distances: Floats) -> Floats:
        return np.partition(distances, size)[: size + 1] if len(distances) > size else distances

    if space.problem.n_rows > size:
        for reach in (guess, 30 * guess, 1e3 * guess, 1e30):
            found = np.empty(0)
            for part in space.scan(
                space.problem.rows, anchor, lambda block: nearest(np.abs(block.residuals)), reach
            ):
                found = nearest(np.concatenate([found, part[part <= reach]]))
            if len(found) > size:
                # Tied rows differ by rounding, and must not be parted.
                return float(found.max()) * (1 + 1e-6) + 1e-12
    return np.inf
