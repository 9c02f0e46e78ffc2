"""The inverse of a diagonal matrix plus a few rows, by Woodbury's identity.

With the entry 1 + λ_a λ_b on the diagonal for M_ab, the m × m matrix of the identity is

    Σ_ab δ_ka δ_kb δ_la δ_lb / (1 + λ_a λ_b)

for rows of pairs. That costs m²q² as it stands. For each term u_a v_b of a separable sum
close to 1 / (1 + λ_a λ_b), it is the entrywise product of two Gram matrices, at a cost of m²q.
"""

from itertools import product

import numpy as np
from scipy.sparse import vstack

from graphmetric.arrays import Floats, Ints, row_blocks
from graphmetric.solvers.newton.cholesky import Cholesky
from graphmetric.solvers.newton.rows import FactoredRows
from graphmetric.threads import map_blocks

BAND_RATIO = 8.0
"""Values of λ within this factor share a term, which keeps each entry within a factor of three."""

STRIP_ENTRIES = 1 << 18
"""The matrix is formed in strips that stay in the cache while the terms are added."""

Factor = tuple[Ints, Floats]
"""Some axes, and a weight for each."""


class Woodbury:
    """Solves (diag(entries) + Aᵀ diag(curvatures) A) x = r + Aᵀ diag(curvatures) t.

    Args:
        parts: The rows of A with their curvatures, in one part or two.
        eigenvalues: λ.
        on_scalars: The entries of the diagonal for the scalar variables.
    """

    def __init__(
        self, parts: list[tuple[FactoredRows, Floats]], eigenvalues: Floats, on_scalars: Floats
    ) -> None:
        self.parts, terms = [rows for rows, _ in parts], _separable_terms(eigenvalues)
        inverse, packing = np.zeros((len(eigenvalues),) * 2), self.parts[0].packing
        for (a, u), (b, v) in terms:
            inverse[np.ix_(a, b)] += np.outer(u, v)
        self.entries = np.append(2 / packing.entries(inverse + inverse.T), on_scalars)

        factors = [
            (np.vstack([deltas for deltas, _ in factor]), np.hstack([signs for _, signs in factor]))
            for factor in zip(*(rows.factors for rows in self.parts), strict=True)
        ]
        matrix = _kernel(factors, terms)
        if len(on_scalars):
            scalars = vstack([rows.scalars for rows in self.parts], format="csr")
            coupling = (scalars.multiply(1 / on_scalars) @ scalars.T).tocoo()
            matrix[coupling.row, coupling.col] += coupling.data
        matrix.flat[:: len(matrix) + 1] += 1 / np.concatenate([values for _, values in parts])
        self.cholesky = Cholesky(matrix, is_symmetric=False)

    def solve(self, right: Floats, targets: Floats | float = 0.0) -> tuple[Floats, Floats]:
        """x, and curvatures · (A x − t), which would lose its digits if computed from x.

        Both t and that second result are for the first part alone.
        """
        images = [rows.apply(right / self.entries) for rows in self.parts]
        images[0] -= targets
        multipliers = np.split(self.cholesky.solve(np.concatenate(images)), [len(images[0])])
        pulls = (
            rows.adjoint(values) for rows, values in zip(self.parts, multipliers, strict=False)
        )
        return (right - sum(pulls)) / self.entries, multipliers[0]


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


def _kernel(factors: list[tuple[Floats, Floats]], terms: list[tuple[Factor, Factor]]) -> Floats:
    """The lower triangle of A diag(entries)⁻¹ Aᵀ, without the scalars."""
    m = len(factors[0][1])
    sides = [
        (signs, [[deltas[:, axes] * np.sqrt(weights) for axes, weights in term] for term in terms])
        for deltas, signs in factors
    ]
    matrix = np.zeros((m, m))

    def fill(strip: slice) -> None:
        before = slice(strip.stop)
        for (our_signs, ours), (their_signs, theirs) in product(sides, repeat=2):
            part = np.zeros((strip.stop - strip.start, strip.stop))
            for (first, second), (a, b), (c, d) in zip(terms, ours, theirs, strict=True):
                gram = a[strip] @ c[before].T
                gram *= gram if first is second else b[strip] @ d[before].T
                part += gram
            part *= our_signs[strip, None] * their_signs[before]
            matrix[strip, before] += part

    for _ in map_blocks(fill, row_blocks(m, m, STRIP_ENTRIES), 10 * m * m):
        pass
    return matrix
