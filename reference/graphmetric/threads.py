"""Control of the BLAS thread pools."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


@cache
def _pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy brings a pool of its own, found only once loaded)

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[int]:
    """Hold BLAS to one thread, and yield how many it had, for the caller's own threads to use."""
    allowed = max((pool["num_threads"] for pool in _pools().info()), default=1)
    with _pools().limit(limits=1):
        yield allowed
