"""The cutting-plane model: the program with only the rivals that have been found so far.

Rival t gives the plane a_t + ⟨G_t, Q⟩ = [Δ(y, z_t) + (y − z_t)ᵀ D(Q)] / n, which lies below the
maximum. So does any mixture λ of planes, and that gives the lower bound

    optimum ≥ Σ λ_t a_t − ‖KᵀK‖²_F / (2 l2)   if Σ λ_t G_t + KᵀK ⪰ 0.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from graphmetric.arrays import Floats
from graphmetric.budget import Budget
from graphmetric.data.pairs import pair_ranks
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.learning.unrelaxed import Offender
from graphmetric.numerics.rounding import roundings
from graphmetric.solvers.bounds.lower import bound_from_sums
from graphmetric.solvers.space.linear import Packing, Rows
from graphmetric.solvers.space.sums import Sums
from graphmetric.solvers.space.whitening import Point, Whitened
from graphmetric.solvers.working_set.interior import HingeProgram, interior_point

GRID = 2.0**50
"""Mixtures are multiples of 1 / this, so that their sums are exact."""

STEEPNESS = 2.0
IDLE_SHARE = 1e-7
IDLE_ROUNDS = 20
"""A plane is forgotten after this many rounds with a share below `IDLE_SHARE`."""


@dataclass(frozen=True)
class _PlaneRows(Rows):
    """The map from (packed Q, ξ) to ⟨G_t, Q⟩ − ξ. Here `deltas` holds the packed G_t."""

    @property
    def dense(self) -> Floats:
        return self.deltas

    def apply(self, x: Floats) -> Floats:
        return self.deltas @ x[:-1] - x[-1]

    def adjoint(self, values: Floats) -> Floats:
        return np.append(values @ self.deltas, -values.sum())


class Planes:
    """The rivals so far, in whitened coordinates. The first is the true network itself."""

    def __init__(self, space: Whitened) -> None:
        self.space, self.packing = space, Packing(space.width, space.problem.diagonal)
        self.flips = [ListedPairs.join([])]
        self.losses, self.slopes = np.zeros(1), np.zeros((1, self.packing.size))
        self.idle = np.zeros(1)

    @property
    def offsets(self) -> Floats:
        return self.losses / self.space.problem.n_nodes

    def add(self, rival: Offender) -> None:
        slope = Sums.of(self.space, rival.flips, np.ones(len(rival.flips))).gradient
        kept = np.union1d([0], np.flatnonzero(self.idle < IDLE_ROUNDS))
        self.flips = [*(self.flips[t] for t in kept), rival.flips]
        self.losses = np.append(self.losses[kept], rival.loss)
        self.slopes = np.vstack([self.slopes[kept], self.packing.pack(slope)])
        self.idle = np.append(self.idle[kept], 0)

    def heights(self, metric: Floats) -> Floats:
        return self.offsets + self.slopes @ self.packing.pack(metric)

    def minimise(self, start: Floats, tilt: Floats, tolerance: float) -> tuple[Floats, Floats]:
        """The model's best Q, and the mixture λ that holds it there.

        The maximum of the planes is the least value of ξ + 2 Σ_t [plane_t − ξ]₊: a sum of hinges.
        """
        packing, count = self.packing, len(self.offsets)
        program = HingeProgram(
            rows=_PlaneRows(packing, self.slopes, np.ones(count), csr_array(-np.ones((count, 1)))),
            offsets=self.offsets,
            weights=np.full(count, STEEPNESS),
            slope=np.append(-packing.pack(tilt), 1.0),
            curvature=np.append(packing.entries(self.space.curvature), 0.0),
        )
        first = np.append(packing.pack(start), self.heights(start).max())
        x, fractions = interior_point(program, first, 1.0, tolerance, Budget(None, None, False))
        mixture = STEEPNESS * fractions
        self.idle = np.where(mixture < IDLE_SHARE, self.idle + 1, 0)
        return packing.unpack(x), mixture

    def lower_bound(self, metric: Floats, mixture: Floats) -> float:
        """What any mixture proves, with room for every rounding. Q only suggests the lift K."""
        # In very large units even a sliver of the wrong plane is dear, so try without slivers too.
        trimmed = np.where(mixture < IDLE_SHARE, 0, mixture)
        return max(self._proved(metric, mixture), self._proved(metric, trimmed))

    def _proved(self, metric: Floats, mixture: Floats) -> float:
        total = max(1.0, mixture.sum()) * (1 + roundings(len(mixture) + 2))
        shares = np.floor(mixture / total * GRID) / GRID
        sizes = np.array([len(part) for part in self.flips])
        flips = ListedPairs.join(self.flips)
        _, first, pair = np.unique(pair_ranks(flips.nodes), return_index=True, return_inverse=True)
        fractions = np.bincount(pair, np.repeat(shares, sizes)).astype(np.float64)
        sums = Sums.of(self.space, flips[first], fractions)
        bound = bound_from_sums(self.space, Point(metric, np.empty(0)), lambda: (), sums).value
        # That bound counts a loss of 1 for every flip, but unknown pairs have none.
        unknown = shares @ (sizes - self.losses) / self.space.problem.n_nodes
        return max(0.0, (bound - unknown * (1 + roundings(len(shares) + 4))) * (1 - roundings(2)))
