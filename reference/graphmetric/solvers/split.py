"""Near the optimum almost every hinge is plainly off or plainly linear.

A split keeps the rows near the kink, and sums the linear ones into a single term ⟨G, M⟩.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.formulations.rows import ListedRows, Terms
from graphmetric.formulations.scan import Block
from graphmetric.formulations.whitened import Point, Whitened
from graphmetric.numerics.distances import differences
from graphmetric.solvers.sums import Sums

T = TypeVar("T")

TIE_RESOLUTION = 1e12
"""Rows whose whitened δ agree to twelve digits are taken for one."""


@dataclass(frozen=True)
class Split:
    """The rows whose residual at `anchor` is within ±band, and the sums of those above it.

    The band is wider for the rows of outlying nodes, by their leverage.
    """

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
        if space.problem.has_node_thresholds or not len(near):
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
            found = _scan(
                self.space, self.anchor, self.band, lambda b, r: b.rows[r > self.band], merge=False
            )
            yield from ((rows, np.ones(len(rows))) for rows in found)


def _scan(
    space: Whitened,
    anchor: Point,
    reach: float,
    visit: Callable[[Block, Floats], T],
    merge: bool = True,
) -> Iterator[T]:
    """Visit blocks with their residuals in units of their leverage, which is how a band counts."""

    def scaled(block: Block) -> T:
        return visit(block, block.residuals / leverages(space, block.terms))

    return space.scan(space.problem.rows, anchor, scaled, reach * space.leverage, merge)


def leverages(space: Whitened, terms: Terms) -> Floats:
    """For each row, the mean leverage of its pairs' ends."""
    ends = terms.pairs.nodes
    sums = terms.on_rows(space.leverage.take(ends[:, 0]) + space.leverage.take(ends[:, 1]))
    return sums / (2 if terms.places is None else 4)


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

    def divide(block: Block, residuals: Floats) -> tuple[ListedRows, Sums]:
        linear = residuals > ceiling
        sums = Sums.of_block(
            space, block.rows, block.terms, block.deltas, linear.astype(np.float64)
        )
        return block.rows[(residuals >= -band) & ~linear], sums

    near, linear_sums = [space.problem.no_rows], Sums.zero(space)
    for part, sums in _scan(space, anchor, band, divide):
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
            for part in _scan(
                space, anchor, reach, lambda _, residuals: nearest(np.abs(residuals))
            ):
                found = nearest(np.concatenate([found, part[part <= reach]]))
            if len(found) > size:
                # Tied rows differ by rounding, and must not be parted.
                return float(found.max()) * (1 + 1e-6) + 1e-12
    return np.inf
