"""Independent trials (repeats, sweeps, folds) whose results do not depend on where they run."""

import numbers
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from tqdm.auto import tqdm

from graphmetric.arrays import as_count, as_generator
from graphmetric.errors import InputError
from graphmetric.threads import one_blas_thread

T = TypeVar("T")


def run_trials(
    trial: Callable[[Any, np.random.Generator], T],
    cases: int | Iterable[Any],
    *,
    seed: Any = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> list[T]:
    """Call `trial(case, rng)` for each case, and return the results in the order of the cases.

    The k-th trial draws from the k-th generator spawned from `seed`, and runs with one BLAS
    thread, because BLAS rounds differently with more. So the results are the same, bit for bit,
    for any number of workers, and adding cases at the end leaves the earlier results as they were.

    That holds if the trial changes nothing that others read, no solve stops at a time limit, and
    the workers have the same kind of processor and the same libraries. One large solve is faster
    outside this function, where it can use every core.

    For Dask, install `graphmetric[dask]` on the workers too, and call this inside `with
    Client(address), joblib.parallel_config("dask")`. If you raise `OPENBLAS_NUM_THREADS` there,
    give each worker `--nthreads 1`, as the BLAS limit belongs to the whole process.

    Args:
        trial: A function of a case and a NumPy generator, its only source of randomness. Every
            `seed=` in graphmetric accepts that generator.
        cases: What differs between the trials. A number n stands for `range(n)`.
        seed: Fixes every trial's generator.
        n_jobs: The number of worker processes, or −1 for one a core. The default is to follow
            `joblib.parallel_config`, which can name a Dask cluster, and else to use this process.
        progress: Whether to show a progress bar on standard error.
    """
    if not callable(trial):
        raise InputError(f"trial must be a function of a case and a generator; got {trial!r}")
    if n_jobs is not None and not (isinstance(n_jobs, numbers.Integral) and n_jobs != 0):
        raise InputError(f"n_jobs must be a number of workers, or -1 for all cores; got {n_jobs!r}")
    listed = list(cases if isinstance(cases, Iterable) else range(as_count(cases, "cases", low=0)))
    generators = _spawn(seed, len(listed))
    calls = (delayed(_run)(trial, case, rng) for case, rng in zip(listed, generators, strict=True))
    # OpenBLAS's limit is process-wide. Without this outer one, the first of several threads to
    # finish its trial would lift the limit for the others.
    with one_blas_thread():
        if not progress:
            return Parallel(n_jobs)(calls)
        with tqdm(total=len(listed)) as bar:
            return _ParallelWithBar(n_jobs, bar)(calls)


class _ParallelWithBar(Parallel):
    """Moves a bar as trials finish. Not every backend can return its results one by one."""

    def __init__(self, n_jobs: int | None, bar: tqdm) -> None:
        super().__init__(n_jobs)
        self.bar = bar

    def print_progress(self) -> None:
        self.bar.update(self.n_completed_tasks - self.bar.n)


def _spawn(seed: Any, count: int) -> list[np.random.Generator]:
    if isinstance(seed, np.random.RandomState):  # scikit-learn's kind, which cannot spawn
        seed = seed.randint(2**32, size=4, dtype=np.uint32)
    return as_generator(seed).spawn(count)


def _run(trial: Callable[[Any, np.random.Generator], T], case: Any, rng: np.random.Generator) -> T:
    with one_blas_thread():
        return trial(case, rng)
