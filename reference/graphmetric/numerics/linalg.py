"""The semidefinite cone, and the whitening of a table of any height."""

from collections.abc import Callable

import numpy as np

from graphmetric.arrays import Floats, row_blocks
from graphmetric.numerics.rounding import is_definite
from graphmetric.threads import blas_threads_for, blocks_in_flight, map_blocks

CLEARLY_INDEPENDENT = 1e-8
"""Above this eigenvalue of the correlations, a Gram matrix keeps half of the digits."""

EIGEN_FLOPS = 6
"""An eigendecomposition takes as long as this many times q³ flops, and an SVD twice that."""

QR_BLOCK_ENTRIES = 1 << 18
"""Numbers in one block of a tall QR factorisation: 2 MB, which stays in the cache."""


def psd_factor(matrix: Floats) -> Floats:
    """L such that LᵀL is the nearest positive semidefinite matrix, with its longest row first."""
    with blas_threads_for(EIGEN_FLOPS * len(matrix) ** 3):
        values, vectors = np.linalg.eigh((matrix + matrix.T) / 2)
    return (vectors * np.sqrt(np.maximum(values, 0))).T[::-1]


def nearest_psd(matrix: Floats) -> Floats:
    """The projection onto the positive semidefinite cone: negative eigenvalues become 0."""
    factor = psd_factor(matrix)
    return factor.T @ factor


def principal_axes(root: Floats) -> tuple[Floats, Floats]:
    """The lengths, descending, and the axes, as rows, of the scatter matrix rootᵀroot.

    There is one of each for every column. Dividing the axes by their lengths whitens.
    """
    with blas_threads_for(2 * EIGEN_FLOPS * root.size * root.shape[1]):
        _, lengths, axes = np.linalg.svd(root, full_matrices=len(root) < root.shape[1])
    return np.pad(lengths, (0, len(axes) - len(lengths))), axes


def triangular_factor(matrix: Floats) -> Floats:
    """R of the QR factorisation."""
    with blas_threads_for(2 * matrix.size * matrix.shape[1]):
        return np.asarray(np.linalg.qr(matrix, mode="r"))


def unit_triangle(read: Callable[[slice], Floats], n_rows: int, q: int) -> tuple[Floats, Floats]:
    """R of the QR factorisation of a tall matrix with its columns normalised, and their lengths.

    The matrix is read a block of rows at a time. Columns of zeros stay zero.
    """
    blocks = list(row_blocks(n_rows, q, max(QR_BLOCK_ENTRIES, 2 * q * q)))

    def block_gram(rows: slice) -> Floats:
        block = read(rows)
        return block.T @ block

    gram = sum(map_blocks(block_gram, blocks, n_rows * q, blocks_in_flight(q)), np.zeros((q, q)))
    lengths = np.sqrt(np.diag(gram))
    divisors = np.where(lengths > 0, lengths, 1)
    correlations = gram / np.outer(divisors, divisors)
    # The Gram matrix is quicker, but squares the condition number.
    with blas_threads_for(q**3):
        if q and is_definite(correlations, CLEARLY_INDEPENDENT):
            return np.linalg.cholesky(correlations).T, lengths
    triangle = np.empty((0, q))
    for rows in blocks:
        triangle = triangular_factor(np.vstack([triangle, read(rows) / divisors]))
    return triangle, lengths
