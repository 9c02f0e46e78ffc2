"""Cholesky's factorisation of a matrix that rounding may have made slightly indefinite."""

import numpy as np
from scipy.linalg import blas, lapack

from graphmetric.arrays import Floats
from graphmetric.threads import blas_threads_for

RIDGES = (1e-15, 1e-13, 1e-10, 1e-6)
"""The shares by which the diagonal is raised, in turn. The factor only preconditions."""


class Cholesky:
    """Factorises in place, since the matrix may take a gigabyte. It reads the lower triangle."""

    def __init__(self, matrix: Floats) -> None:
        diagonal = matrix.diagonal().copy()
        for ridge in RIDGES:
            # LAPACK overwrites the upper triangle, so the lower one survives a failure.
            for start in range(0, len(matrix), 256):
                rows = slice(start, start + 256)
                corner = np.tril(matrix[rows, rows])
                matrix[rows, start:] = matrix[start:, rows].T
                matrix[rows, rows] = corner + corner.T
            matrix.flat[:: len(matrix) + 1] = diagonal * (1 + ridge)
            with blas_threads_for(len(matrix) ** 3 / 3):
                self.factor, failed = lapack.dpotrf(matrix.T, lower=1, clean=0, overwrite_a=1)
            if not failed:
                return
        raise np.linalg.LinAlgError("the Newton system is not positive definite")

    def solve(self, right: Floats) -> Floats:
        return blas.dtrsv(self.factor, blas.dtrsv(self.factor, right, lower=1), lower=1, trans=1)
