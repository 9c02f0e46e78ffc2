"""Random integers that are the same on every platform and in every version of NumPy."""

import hashlib
import math

import numpy as np

from graphmetric.arrays import Bools, Ints


class Draws:
    """The SHAKE-256 stream of a seed. NumPy does not promise to keep its own streams."""

    def __init__(self, seed: str) -> None:
        self._seed, self._calls = seed, 0

    def integers(self, end: int, *shape: int) -> Ints:
        """Whole numbers from 0 to `end` − 1."""
        self._calls += 1
        stream = hashlib.shake_256(f"{self._seed}/{self._calls}".encode())
        words = np.frombuffer(stream.digest(4 * math.prod(shape)), "<u4")
        return words.astype(np.int64).reshape(shape) % end

    def chances(self, percent: int | Ints, size: int) -> Bools:
        """Each is true with this probability."""
        return self.integers(100, size) < percent

    def order(self, size: int) -> Ints:
        """A permutation."""
        return np.argsort(self.integers(2**32, size), kind="stable")
