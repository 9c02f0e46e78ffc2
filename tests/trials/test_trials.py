import os
import threading

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

import graphmetric as gm


def draw(case, rng):
    return case, rng.random()


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture
def two_blas_threads():
    gm.run_trials(draw, 1)  # loads SciPy's pool, so that the limit below reaches it
    with threadpool_limits(2, user_api="blas"):
        yield


@pytest.fixture
def long_dot_product():
    # Local, so that workers get it by value. BLAS splits a product this long between threads.
    def trial(case, rng):
        values = rng.standard_normal(200_000)
        return float(values @ values[::-1].copy()) + case, os.getpid()

    return trial


@given(st.integers(0, 2**64), st.integers(0, 6), st.integers(1, 6))
def test_trials_differ_keep_their_order_and_survive_added_cases(seed, first, more):
    longer = gm.run_trials(draw, first + more, seed=seed)
    assert gm.run_trials(draw, iter(range(first)), seed=seed) == longer[:first]
    assert [case for case, _ in longer] == list(range(first + more))
    assert len({value for _, value in longer}) == first + more
    assert gm.run_trials(draw, first + more, seed=seed + 1) != longer


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])
def test_a_generator_may_be_the_seed(make):
    assert gm.run_trials(draw, 3, seed=make(5)) == gm.run_trials(draw, 3, seed=make(5))
    assert gm.run_trials(draw, 3, seed=make(5)) != gm.run_trials(draw, 3, seed=make(6))


def test_processes_give_the_same_bits(long_dot_product, two_blas_threads):
    here, _ = zip(*gm.run_trials(long_dot_product, 8), strict=True)
    for threads in (1, 2):
        with joblib.parallel_config("loky", inner_max_num_threads=threads):
            there, processes = zip(*gm.run_trials(long_dot_product, 8, n_jobs=2), strict=True)
        assert there == here
        assert os.getpid() not in processes


def test_a_dask_cluster_gives_the_same_bits(long_dot_product, two_blas_threads, tmp_path):
    from distributed import Client, LocalCluster

    here, _ = zip(*gm.run_trials(long_dot_product, 8), strict=True)
    cluster = LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",  # the scheduler's HTTP port, open even with no dashboard
        scheduler_kwargs={"dashboard": False},
        local_directory=str(tmp_path),
    )
    with cluster, Client(cluster) as client, joblib.parallel_config("dask"):
        there, processes = zip(*gm.run_trials(long_dot_product, 8), strict=True)
        assert set(processes) == set(client.run(os.getpid).values())
    assert there == here


def test_the_first_thread_to_finish_leaves_blas_limited(two_blas_threads):
    both_started, first_finished = threading.Barrier(2), threading.Event()

    def trial(case, rng):
        if case < 2:
            both_started.wait(30)
        if case == 1:
            assert first_finished.wait(30)
        if case == 2:  # runs on the thread that case 0 has left
            first_finished.set()
        return blas_threads()

    with joblib.parallel_config("threading"):
        assert gm.run_trials(trial, 3, n_jobs=2) == [{1}] * 3
    assert 2 in blas_threads()


def test_a_failed_trial_raises_its_error_and_restores_blas(two_blas_threads):
    with pytest.raises(ZeroDivisionError):
        gm.run_trials(lambda case, rng: 1 / case, 2)
    assert 2 in blas_threads()


@pytest.mark.parametrize("backend", ["sequential", "threading", "multiprocessing"])
@pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")
def test_progress_changes_no_result(backend, capsys):
    with joblib.parallel_config(backend):
        results = gm.run_trials(draw, 3, n_jobs=2, progress=True)
    assert results == gm.run_trials(draw, 3)
    assert "3/3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trial": 3}, "trial must be a function"),
        ({"cases": -1}, "cases must be a whole number"),
        ({"n_jobs": 0}, "n_jobs must be a number of workers"),
        ({"n_jobs": 1.5}, "n_jobs must be a number of workers"),
        ({"seed": -1}, "seed must be a whole number"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(gm.InputError, match=message):
        gm.run_trials(**{"trial": draw, "cases": 2, **options})
