"""Cholesky's factorisation of a matrix that rounding may have made slightly indefinite."""

import numpy as np
from scipy.linalg import blas, lapack

from graphmetric.arrays import Floats, row_blocks
from graphmetric.threads import blas_threads_for

RIDGES = (1e-15, 1e-13, 1e-10, 1e-6)
"""The shares by which the diagonal is raised, in turn. The factor only preconditions."""


class Cholesky:
    """Factorises in place, since the matrix may take a gigabyte.

    Unless `is_symmetric`, only its lower triangle is filled in. LAPACK leaves that one alone, so it
    survives a failure.
    """

    def __init__(self, matrix: Floats, is_symmetric: bool = True) -> None:
        diagonal = matrix.diagonal().copy()
        for ridge in RIDGES:
            if ridge != RIDGES[0] or not is_symmetric:
                _mirror(matrix)
            matrix.flat[:: len(matrix) + 1] = diagonal * (1 + ridge)
            with blas_threads_for(len(matrix) ** 3 / 3):
                self.factor, failed = lapack.dpotrf(matrix.T, lower=1, clean=0, overwrite_a=1)
            if not failed:
                return
        raise np.linalg.LinAlgError("the Newton system is not positive definite")

    def solve(self, right: Floats) -> Floats:
        return blas.dtrsv(self.factor, blas.dtrsv(self.factor, right, lower=1), lower=1, trans=1)


def _mirror(matrix: Floats) -> None:
    """Copy the lower triangle to the upper, without a second matrix."""
    for rows in row_blocks(len(matrix), 1, 256):
        corner = np.tril(matrix[rows, rows])
        matrix[rows, rows.start :] = matrix[rows.start :, rows].T
        matrix[rows, rows] = corner + corner.T
