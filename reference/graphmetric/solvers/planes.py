"""The cutting-plane model: the program with only the rivals that have been found so far.

Rival t gives the plane a_t + ⟨G_t, Q⟩ = [Δ(y, z_t) + (y − z_t)ᵀ D(Q)] / n, which lies below the
maximum. So does any mixture λ of planes, and that gives the lower bound

    optimum ≥ Σ λ_t a_t − ‖KᵀK‖²_F / (2 l2)   if Σ λ_t G_t + KᵀK ⪰ 0.
"""

import numpy as np
from scipy.sparse import csr_array

from graphmetric.arrays import Bools, Floats
from graphmetric.budget import Budget
from graphmetric.data.pairs import pair_ranks
from graphmetric.errors import TooLargeError
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.whitened import Point
from graphmetric.formulations.whitening import HEAVIEST, whiten, within_span
from graphmetric.numerics.rounding import roundings
from graphmetric.solvers.interior_point import HingeProgram, InteriorPoint
from graphmetric.solvers.lower_bound import bound_from_sums
from graphmetric.solvers.newton.packing import Packing
from graphmetric.solvers.newton.rows import MatrixRows
from graphmetric.solvers.sums import Sums, eigenvalue_floor

MAX_ENTRIES = 2000
"""Free entries of Q. Each round factorises a few matrices of this size."""

GRID = 2.0**50
"""Shares are multiples of about their sum over this, so that their sums are exact."""

HINGE_WEIGHT = 2.0
"""The mixture adds up to 1, so hinges of any greater weight enforce the planes exactly."""

IDLE_SHARE, IDLE_ROUNDS = 1e-7, 20
"""A plane is forgotten after so many rounds with a smaller share, next to the other rivals'."""


class Planes:
    """The rivals so far. The first is the true network itself.

    Metrics are whitened here. `factor` and `whitened` translate from and to the user's units.

    Args:
        problem: The matching program with the same features, true networks and penalty.
        optimum: Its rough size, if that is known to be tiny.
    """

    def __init__(self, problem: Problem, optimum: float | None = None) -> None:
        self.space = space = within_span(whiten(problem, optimum=optimum, keep_flat_columns=True))
        self.total_share = 1.0 if optimum is None else min(1.0, HEAVIEST * optimum)
        if space.n_entries > MAX_ENTRIES:
            raise TooLargeError(
                f"the metric has {space.n_entries:,} free entries, past the limit of "
                f"{MAX_ENTRIES:,} for cutting planes: use fewer columns, or a diagonal metric"
            )
        self.packing = Packing(space.width, problem.diagonal)
        self.flips = [ListedPairs.none()]
        self.losses, self.slopes = np.zeros(1), np.zeros((1, self.packing.size))
        self.idle = np.zeros(1)

    @property
    def offsets(self) -> Floats:
        return self.losses / self.space.problem.n_nodes

    def whitened(self, factor: Floats | None) -> Floats:
        """The metric of this factor, or without one a good start."""
        if factor is None or not self.space.rank:
            return self.space.start().metric
        root = factor @ self.space.inverse.T
        return root.T @ root

    def factor(self, metric: Floats) -> Floats:
        return self.space.factor(Point(metric, np.zeros(1)))

    def add(self, flips: ListedPairs, loss: int) -> None:
        """Add the rival that differs from the true network in these pairs, with its Δ."""
        slope = Sums.of(self.space, flips, np.ones(len(flips))).gradient
        kept = np.union1d([0], np.flatnonzero(self.idle < IDLE_ROUNDS))
        self.flips = [*(self.flips[t] for t in kept), flips]
        self.losses = np.append(self.losses[kept], loss)
        self.slopes = np.vstack([self.slopes[kept], self.packing.pack(slope)])
        self.idle = np.append(self.idle[kept], 0)

    def rescaled(self, optimum: float) -> "Planes":
        """The same planes, in coordinates that suit a tiny optimum of about this size."""
        planes = Planes(self.space.problem, optimum)
        for flips, loss in zip(self.flips[1:], self.losses[1:], strict=True):
            planes.add(flips, loss)
        return planes

    def heights(self, metric: Floats) -> Floats:
        return self.offsets + self.slopes @ self.packing.pack(metric)

    def minimise(self, near: Floats, tolerance: float, room: float) -> tuple[Floats, Floats]:
        """The model's best Q, to within `tolerance`, and the mixture λ that holds it there.

        The maximum of the planes is the least value of ξ + 2 Σ_t [plane_t − ξ]₊: a sum of hinges.
        `room` is the gap out of which a floor on the eigenvalues of Σ λ_t G_t may be paid.
        """
        packing, count, identity = self.packing, len(self.offsets), np.eye(self.space.width)
        program = HingeProgram(
            rows=MatrixRows(packing, csr_array(-np.ones((count, 1))), self.slopes),
            offsets=self.offsets,
            weights=np.full(count, HINGE_WEIGHT * self.total_share),
            slope=np.append(
                -packing.pack(identity) * eigenvalue_floor(room, near), self.total_share
            ),
            penalty=self.space.penalty,
        )
        inside = near + identity / len(identity)
        start = np.append(packing.pack(inside), self.heights(inside).max())
        method = InteriorPoint(program, start, 1.0, Budget(progress=False))
        for _ in method.steps():
            if method.gap + min(method.infeasibility, 1e4 * method.gap) <= tolerance:
                break
        mixture = HINGE_WEIGHT * self.total_share * method.fractions
        self.idle = np.where(_is_idle(mixture), self.idle + 1, 0)
        return packing.unpack(method.x), mixture

    def lower_bound(self, metric: Floats, mixture: Floats) -> float:
        """What any mixture proves, with room for every rounding. Q only suggests the lift K."""
        # In very large units even a sliver of the wrong plane is dear, so try without slivers too.
        trimmed = np.where(_is_idle(mixture), 0, mixture)
        return max(self._proved(metric, mixture), self._proved(metric, trimmed))

    def _proved(self, metric: Floats, mixture: Floats) -> float:
        mixture = np.append(0.0, mixture[1:])  # the true network's plane is 0, and takes the rest
        total = max(1.0, mixture.sum()) * (1 + roundings(len(mixture) + 2))
        step = 2.0 ** np.frexp(mixture.sum())[1] / GRID
        shares = np.floor(mixture / total / step) * step
        sizes = np.array([len(part) for part in self.flips])
        flips = ListedPairs.join(self.flips)
        _, first, pair = np.unique(pair_ranks(flips.nodes), return_index=True, return_inverse=True)
        fractions = np.bincount(pair, np.repeat(shares, sizes)).astype(np.float64)
        sums = Sums.of(self.space, flips[first], fractions)
        bound = bound_from_sums(self.space, Point(metric, np.empty(0)), lambda: (), sums).value
        # That bound counts a loss of 1 for every flip, but unknown pairs have none.
        unknown = shares @ (sizes - self.losses) / self.space.problem.n_nodes
        return max(0.0, (bound - unknown * (1 + roundings(len(shares) + 4))) * (1 - roundings(2)))


def _is_idle(mixture: Floats) -> Bools:
    return mixture < IDLE_SHARE * mixture[1:].sum()
