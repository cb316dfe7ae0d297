"""A real cluster: a scheduler and two worker processes, which listen on loopback alone."""

import itertools
import os
import signal
from functools import partial
from unittest import mock

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
import xarray as xr
from distributed import Client, LocalCluster

import truebin
from clusters.lazy_checks import assert_same, tenths
from manual import blocks
from reference import inputs
from truebin import _core

LOOPBACK = "127.0.0.1"
PATIENCE = 120  # Seconds. Only a fault or a very busy machine uses them.


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    timeouts = ("distributed.comm.timeouts.connect", "distributed.deploy.lost-worker-timeout")
    with (
        mock.patch.dict(os.environ),  # Starting a worker sets OMP_NUM_THREADS in this process.
        dask.config.set(dict.fromkeys(timeouts, PATIENCE)),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host=LOOPBACK,
            dashboard_address=None,
            # Even without a dashboard the scheduler answers HTTP, by default on every interface.
            scheduler_kwargs={"dashboard_address": f"{LOOPBACK}:0"},
            local_directory=tmp_path_factory.mktemp("workers"),
            env={"TRUEBIN_NUM_THREADS": "8"},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def client(running):
    running.wait_for_workers(2, PATIENCE)
    running.run(load_libraries)
    with dask.config.set(scheduler="distributed"):
        yield running


def load_libraries():
    """So that neither worker sits out a whole test, importing."""
    truebin.histogram(da.ones(1))


def die_at_third_call(native_function):
    original, calls = getattr(_core, native_function), itertools.count(1)

    def call(*arguments):
        if next(calls) == 3:
            os.kill(os.getpid(), signal.SIGKILL)
        return original(*arguments)

    setattr(_core, native_function, call)


def threads_added_by_a_direct_call():
    before = psutil.Process().num_threads()
    truebin.histogram(np.ones(2**23, np.float32), 100, (0, 2))
    return psutil.Process().num_threads() - before


def test_the_workers_are_processes_and_nothing_listens_beyond_loopback(client):
    workers = set(client.run(os.getpid).values())
    assert len(workers - {os.getpid()}) == 2
    sockets = [
        one for pid in (os.getpid(), *workers) for one in psutil.Process(pid).net_connections()
    ]
    assert {one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN} == {LOOPBACK}


@pytest.mark.usefixtures("client")
@pytest.mark.parametrize("dtype", [*inputs.FLOATS, np.dtype(np.uint64)], ids=str)
def test_a_cluster_counts_as_the_oracle(rng, dtype):
    values = rng.permutation(np.tile(inputs.hard_values(dtype, 0, 42, 38), 20))
    counts, _ = truebin.histogram(da.from_array(values, 200), 38, (0, 42))
    assert_same(counts, inputs.expected_counts(values, 0, 42, 38))


@pytest.mark.usefixtures("client")
@pytest.mark.parametrize("persisted", [False, True])
def test_every_function_gives_the_result_of_one_machine(rng, persisted):
    values = tenths(rng, (900, 4), np.float32)
    lazy = da.from_array(values, (200, 2))
    lazy = lazy.persist() if persisted else lazy
    for call in (
        lambda a: truebin.histogram(a, weights=(a * 10).astype(int), where=a != 0),
        lambda a: truebin.histogram(a, 7, "slice", density=True, axis=0),
        lambda a: truebin.histogram(a[:, 0][a[:, 1] > 0], 5, (0, a.max()), rule="numpy"),
        lambda a: truebin.histogram(xr.DataArray(a, dims=("time", "site")), axis="time"),
        lambda a: truebin.histogram_bin_edges(a, "fd"),
        lambda a: truebin.histogram_fixed_width(a, (0, 1), 10, axis=0),
        lambda a: truebin.histogram_fixed_width_bins(a, (0, 1), 10),
        lambda a: truebin.histogram2d(a[:, 0], a[:, 3]),
        lambda a: truebin.histogramdd(a, 3),
    ):
        assert_same(call(lazy), call(values))


@pytest.mark.usefixtures("client")
def test_dataframe_columns_give_the_result_of_one_machine(rng, tmp_path):
    table = pd.DataFrame({"x": tenths(rng, 600), "n": pd.array(rng.integers(1, 9, 600))})
    table.loc[::7, "n"] = None
    dd.from_pandas(table, 6).to_parquet(tmp_path)
    stored = dd.read_parquet(tmp_path)
    for lazy in (stored, stored.persist(), stored.shuffle("n")):
        assert_same(
            truebin.histogram(lazy.x, weights=lazy.n), truebin.histogram(table.x, weights=table.n)
        )
        assert_same(truebin.histogram(lazy.n, 4), truebin.histogram(table.n, 4))


@pytest.mark.usefixtures("client")
def test_quantiles_read_large_arrays_anew_in_each_pass(rng, monkeypatch):
    monkeypatch.setattr("truebin._executors.dask.passes._MOST_BYTES_HELD", 0)
    values, weights = rng.normal(size=4000), rng.integers(1, 5, 4000)
    lazy = da.from_array(values, 500) + 0
    for given in (lazy, lazy.persist()):
        assert truebin.median(given, weights=weights).compute() == truebin.median(
            values.repeat(weights)
        )
    unseeded = lazy.map_blocks(lambda x: np.random.default_rng().random(x.shape), dtype=float)
    with pytest.raises(RuntimeError, match="changed from one pass to the next"):
        truebin.median(unseeded).compute()


@pytest.mark.usefixtures("client")
def test_an_error_in_a_worker_reaches_the_caller():
    with pytest.raises(ValueError, match="values holds NaN"):
        truebin.histogram_fixed_width(da.full(9, np.nan, chunks=3), (0, 1)).compute()


def test_tasks_start_no_threads_in_workers_that_would_allow_them(client):
    values = da.ones(2**25, dtype=np.float32, chunks=2**23)
    assert truebin.histogram(values, 100).counts.sum().compute() == 2**25
    # The pool keeps its threads, so these would be fewer if a task had started some.
    assert set(client.run(threads_added_by_a_direct_call).values()) == {7}


@pytest.mark.parametrize(
    ("range", "during"),
    [((0, 1), "count"), (None, "extents"), (None, "count")],
    ids=["only pass", "first pass", "second pass"],
)
def test_a_worker_killed_midway_changes_no_count(client, rng, range, during):
    values, weights = tenths(rng, 64_000), rng.integers(1, 9, 64_000)
    slots = inputs.expected_slots(values, *(range or (-0.5, 1.5)), 10)
    expected = np.bincount(slots + 1, weights, 12)[1:11].astype(np.int64)
    cut = partial(da.from_array, chunks=1000)
    victim, pid = client.run(os.getpid).popitem()
    client.run(die_at_third_call, during, workers=[victim])

    assert_same(truebin.histogram(cut(values), 10, range, weights=cut(weights)).counts, expected)
    client.wait_for_workers(2, PATIENCE)
    assert pid not in client.run(os.getpid).values()


def test_the_manuals_example(client, tmp_path):
    pd.DataFrame({"fare": [1.0, 3.0, 3.5, 250.0]}).to_parquet(tmp_path / "part.parquet")
    (example,) = blocks("docs/clusters.md", "python cluster")
    for theirs, ours in (("tcp://scheduler:8786", client.scheduler.address), ("trips/", tmp_path)):
        assert theirs in example
        example = example.replace(theirs, str(ours))
    names = {"dask": dask, "dd": dd, "truebin": truebin}
    exec(example, names)
    assert names["counts"].tolist() == [1, 2, *[0] * 98]
