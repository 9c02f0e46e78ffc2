"""The inverse of a diagonal matrix plus a few rows of pairs, by Woodbury's identity.

With the entry 1 + λ_a λ_b on the diagonal for M_ab, the m × m matrix of the identity is

    Σ_ab δ_ka δ_kb δ_la δ_lb / (1 + λ_a λ_b),

which costs m²q² as it stands. For each term u_a v_b of a separable sum that is close to
1 / (1 + λ_a λ_b), it is the entrywise product of two Gram matrices, which costs m²q.
"""

import numpy as np

from graphmetric.arrays import Floats, Ints, row_blocks
from graphmetric.solvers.newton.cholesky import Cholesky
from graphmetric.solvers.newton.rows import DifferenceRows
from graphmetric.threads import map_blocks

BAND_RATIO = 8.0
"""Values of λ within this factor share a term, which keeps each entry within a factor of three."""

STRIP_ENTRIES = 1 << 18
"""The matrix is formed in strips that stay in the cache while the terms are added."""

Factor = tuple[Ints, Floats]
"""Some axes, and a weight for each."""


class Woodbury:
    """Solves (diag(entries) + Aᵀ diag(curvatures) A) x = r + Aᵀ diag(curvatures) t."""

    def __init__(
        self, rows: DifferenceRows, curvatures: Floats, eigenvalues: Floats, on_scalars: Floats
    ) -> None:
        self.rows, terms, width = rows, _separable_terms(eigenvalues), len(eigenvalues)
        inverse = np.zeros((width, width))
        for (a, u), (b, v) in terms:
            inverse[np.ix_(a, b)] += np.outer(u, v)
        self.entries = np.append(2 / rows.packing.entries(inverse + inverse.T), on_scalars)

        matrix = _kernel(rows, terms)
        coupling = (rows.scalars.multiply(1 / on_scalars) @ rows.scalars.T).tocoo()
        matrix[coupling.row, coupling.col] += coupling.data
        matrix.flat[:: len(matrix) + 1] += 1 / curvatures
        self.cholesky = Cholesky(matrix)

    def solve(self, right: Floats, targets: Floats | float = 0.0) -> tuple[Floats, Floats]:
        """x, and curvatures · (A x − t), which would lose its digits if computed from x."""
        multipliers = self.cholesky.solve(self.rows.apply(right / self.entries) - targets)
        return (right - self.rows.adjoint(multipliers)) / self.entries, multipliers


def _separable_terms(eigenvalues: Floats) -> list[tuple[Factor, Factor]]:
    """Two small or two large λ separate at once. A small and a large one go band by band."""
    sizes = np.hypot(1, eigenvalues)
    small, large = np.flatnonzero(eigenvalues < 1), np.flatnonzero(eigenvalues >= 1)
    terms = [(factor := (axes, 1 / sizes[axes]), factor) for axes in (small, large) if len(axes)]
    bands = np.floor(np.log(sizes[large]) / np.log(BAND_RATIO))
    for band in np.unique(bands) if len(small) else ():
        axes = large[bands == band]
        middle = np.exp(np.log(sizes[axes]).mean())
        partners = 2 * middle / (1 + eigenvalues[small] * middle)
        terms.append(((axes, 1 / sizes[axes]), (small, partners)))
    return terms


def _kernel(rows: DifferenceRows, terms: list[tuple[Factor, Factor]]) -> Floats:
    """The lower triangle of A diag(entries)⁻¹ Aᵀ, without the scalars."""
    m, deltas = len(rows), rows.differences
    scaled = [[deltas[:, axes] * np.sqrt(weights) for axes, weights in term] for term in terms]
    matrix = np.zeros((m, m))

    def fill(strip: slice) -> None:
        part, before = matrix[strip, : strip.stop], slice(strip.stop)
        for (first, second), (left, right) in zip(terms, scaled, strict=True):
            gram = left[strip] @ left[before].T
            gram *= gram if first is second else right[strip] @ right[before].T
            part += gram
        part *= rows.signs[strip, None] * rows.signs[before]

    for _ in map_blocks(fill, row_blocks(m, m, STRIP_ENTRIES), 10 * m * m):
        pass
    return matrix
