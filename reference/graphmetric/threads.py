"""Control of the BLAS thread pools.

NumPy and SciPy each bring a pool, and the two fight over small matrices. So the solvers hold both
to one thread, run their own threads over blocks of pairs, and release a pool for large products.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from threadpoolctl import ThreadpoolController

LARGE_PRODUCT_FLOPS = 2e8

_allowed: ContextVar[int] = ContextVar("allowed", default=0)


@cache
def _pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (its pool is found only once it is loaded)

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[int]:
    """Hold BLAS to one thread, and yield how many it had, for the caller's own threads to use."""
    allowed = _allowed.get() or max((pool["num_threads"] for pool in _pools().info()), default=1)
    token = _allowed.set(allowed)
    try:
        with _pools().limit(limits=1):
            yield allowed
    finally:
        _allowed.reset(token)


@contextmanager
def blas_threads_for(flops: float) -> Iterator[None]:
    """Give BLAS its threads back, if this much work is worth them."""
    if flops < LARGE_PRODUCT_FLOPS or not _allowed.get():
        yield
        return
    with _pools().limit(limits=_allowed.get()):
        yield
