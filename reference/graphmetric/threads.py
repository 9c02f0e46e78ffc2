"""Control of the BLAS thread pools.

NumPy and SciPy each bring a pool, and the two fight over small matrices. So the solvers hold both
to one thread, run their own threads over blocks of pairs, and release a pool for large products.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from itertools import islice
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from graphmetric.budget import deadline_check

S = TypeVar("S")
T = TypeVar("T")

LARGE_PRODUCT_FLOPS = 2e8
"""A product of a few milliseconds repays the cost of waking a pool."""

THREADED_ENTRIES = 4_000_000
"""So does a pass over this many numbers."""

BLOCKS_IN_FLIGHT = 64
"""Enough to keep every thread busy, and few enough for their results to wait in memory."""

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


def blas_threads_for(flops: float) -> AbstractContextManager[object]:
    """Give BLAS its threads back, if this much work is worth them and there is time for it."""
    deadline_check()(flops)
    if flops < LARGE_PRODUCT_FLOPS or not _allowed.get():
        return nullcontext()
    return _pools().limit(limits=_allowed.get())


def blocks_in_flight(width: int) -> int:
    """How many blocks may wait if each yields a few matrices of this width: about 30 MB of them."""
    return max(4, min(BLOCKS_IN_FLIGHT, 2**20 // max(width, 1) ** 2))


def map_blocks(
    work: Callable[[S], T], blocks: Iterable[S], entries: int, in_flight: int = BLOCKS_IN_FLIGHT
) -> Iterator[T]:
    """`map`, in order, on several threads if the blocks hold enough numbers to be worth it."""
    check_deadline = deadline_check()

    def in_time(block: S) -> T:
        check_deadline(0)
        return work(block)

    if entries < THREADED_ENTRIES:
        yield from map(in_time, blocks)
        return
    waiting, on_errors = iter(blocks), np.geterr()
    while batch := list(islice(waiting, in_flight)):
        # Nothing is held across a yield, so a caller may stop at any point.
        with (
            one_blas_thread() as n_threads,
            ThreadPoolExecutor(n_threads, initializer=lambda: np.seterr(**on_errors)) as pool,
        ):
            results = list(pool.map(in_time, batch))
        yield from results


def with_one_blas_thread(items: Iterable[T]) -> Iterator[T]:
    """The items of a lazy computation, each rounded just as it would be inside a solver."""
    remaining = iter(items)
    while True:
        with one_blas_thread():
            batch = list(islice(remaining, 1))
        if not batch:
            return
        yield batch[0]
