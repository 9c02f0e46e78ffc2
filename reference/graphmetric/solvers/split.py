"""Near the optimum almost every hinge is plainly off or plainly linear.

A split keeps the pairs near the kink, and sums the linear ones into a single term ⟨G, M⟩.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from graphmetric.arrays import Floats, Ints, row_blocks
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.scan import Block
from graphmetric.formulations.whitening import Point, Whitened
from graphmetric.numerics.distances import differences
from graphmetric.solvers.sums import Sums

TIE_RESOLUTION = 1e12
"""Pairs whose whitened δ agree to twelve digits are taken for one."""


@dataclass(frozen=True)
class Split:
    """The pairs whose residual at `anchor` is within ±band, and the sums of those above it."""

    space: Whitened
    anchor: Point
    band: float
    near: ListedPairs
    linear: Sums

    def merged(self) -> tuple["Split", Ints]:
        """The split with each set of tied pairs as one, and where each near pair went.

        Categorical features give thousands of pairs the same ±δ, and so the same hinge.
        """
        near, space = self.near, self.space
        if space.n_thresholds or self.band == np.inf or not len(near):
            return self, np.arange(len(near))
        probes = np.sin(np.outer(np.arange(1, space.width + 1), [1.0, np.e]))
        blocks = row_blocks(len(near), space.width)
        images = np.vstack(
            [differences(space.points, near.nodes[rows]) @ probes for rows in blocks]
        )
        marks = np.round(np.abs(images) * TIE_RESOLUTION)
        keys = marks[:, 0] + 1j * (marks[:, 1] + 1) * near.signs
        _, first, places = np.unique(keys, return_index=True, return_inverse=True)
        counts = np.bincount(places, near.counts).astype(np.float64)
        return replace(self, near=replace(near[first], counts=counts)), places

    def linear_pairs(self) -> Iterator[tuple[ListedPairs, Floats]]:
        """The pairs above the band, found again by the same scan, with their α/w of 1."""
        if self.linear.masses.any():
            for pairs in self.space.scan(
                self.space.problem.pairs,
                self.anchor,
                lambda block: block.pairs[block.residuals > self.band],
                self.band,
            ):
                yield pairs, np.ones(len(pairs))


def split_at(space: Whitened, anchor: Point, band: float) -> Split:
    """Split the problem's pairs in one pass. An infinite band keeps them all.

    A matching keeps its linear pairs too. They are at most about twice its edges, and fixing their
    multipliers could leave no way to balance the rest.
    """
    if band == np.inf:
        return Split(space, anchor, band, space.listed_pairs(), Sums.zero(space))
    ceiling = np.inf if space.n_thresholds else band

    def divide(block: Block) -> tuple[ListedPairs, Sums]:
        linear = block.residuals > ceiling
        sums = Sums.of_block(space, block.pairs, block.deltas, linear.astype(np.float64))
        return block.pairs[(block.residuals >= -band) & ~linear], sums

    near, linear_sums = [], Sums.zero(space)
    for part, sums in space.scan(space.problem.pairs, anchor, divide, band):
        near.append(part)
        linear_sums += sums
    return Split(space, anchor, band, ListedPairs.join(near), linear_sums)


def band_holding(space: Whitened, anchor: Point, size: int, guess: float) -> float:
    """The narrowest band that holds `size` pairs, or infinity if that is about all of them."""

    def nearest(distances: Floats) -> Floats:
        return np.partition(distances, size)[: size + 1] if len(distances) > size else distances

    if space.problem.n_pairs > size:
        for reach in (guess, 30 * guess, 1e3 * guess, 1e30):
            found = np.empty(0)
            for part in space.scan(
                space.problem.pairs, anchor, lambda block: nearest(np.abs(block.residuals)), reach
            ):
                found = nearest(np.concatenate([found, part[part <= reach]]))
            if len(found) > size:
                # Tied pairs differ by rounding, and must not be parted.
                return float(found.max()) * (1 + 1e-6) + 1e-12
    return np.inf
