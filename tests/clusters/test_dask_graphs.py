"""What the graphs do and when: laziness, the calls and threads that they use, and their errors."""

import pickle
from functools import partial

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import torch

import truebin
from clusters.lazy_checks import arrays_in, assert_same, refuse_to_compute, tenths
from reference import inputs
from truebin import _core

X = da.from_array(np.arange(24.0).reshape(6, 4), (2, 3))
ROWS = da.arange(6, chunks=2)
COLUMN = dd.from_pandas(pd.Series(np.arange(6.0)), npartitions=3)

CALLS = {
    "given": lambda **k: truebin.histogram(X, 5, (0, 9), **k),
    "automatic": lambda **k: truebin.histogram(X, weights=X, where=X > 3, density=True, **k),
    "slices": lambda **k: truebin.histogram(X, 5, "slice", axis=0, **k),
    "lazy bounds": lambda **k: truebin.histogram(X, 5, (X.min(), X.max(0)), axis=0, **k),
    "lazy edges": lambda **k: truebin.histogram(X, ROWS, **k),
    "listed weights": lambda **k: truebin.histogram(X, weights=list(X[0]), **k),
    "estimator": lambda **k: truebin.histogram(X, "auto", **k),
    "column": lambda **k: truebin.histogram(COLUMN, 5, (0, COLUMN.max()), weights=COLUMN, **k),
    "2d": lambda **k: truebin.histogram2d(X, X, **k),
    "dd": lambda **k: truebin.histogramdd(X, 2, **k),
    "fixed": lambda **k: truebin.histogram_fixed_width(X, (0, X.max()), **k),
    "indices": lambda **k: truebin.histogram_fixed_width_bins(X, (0, 9), **k),
}


@pytest.fixture
def native_calls(monkeypatch):
    """The name, number of values and thread count of each call into the core that reads data."""
    calls = []

    def record(name, original, view, *arguments):
        if size := view[3][0][0].size:
            calls.append((name, size, arguments[-1]))
        return original(view, *arguments)

    for name in ("count", "count_by_slice", "extents", "indices"):
        monkeypatch.setattr(_core, name, partial(record, name, getattr(_core, name)))
    return calls


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_call_computes_nothing_and_names_its_results_by_its_arguments(call):
    with dask.config.set(scheduler=refuse_to_compute):
        first, second = arrays_in(call()), arrays_in(call())
    assert [array.name for array in first] == [array.name for array in second]
    assert_same(pickle.loads(pickle.dumps(first)), list(dask.compute(*second)))


def test_calls_that_differ_in_one_argument_can_be_computed_together():
    values = X.compute()
    variants = [
        {},
        {"bins": 5},
        {"range": (0, 10)},
        {"range": (0, 20)},
        {"range": (0, 20), "closed": "right"},
        {"density": True},
        {"dtype": np.int16},
        {"weights": 2},
        {"where": values > 3},
        {"axis": 0},
        {"axis": 1},
        {"axis": 1, "range": "slice"},
        {"axis": 1, "range": (0, np.arange(20, 26))},
    ]
    assert_same(
        [truebin.histogram(X, **options) for options in variants],
        [truebin.histogram(values, **options) for options in variants],
    )


def test_each_chunk_gets_one_native_call_and_one_more_for_an_automatic_range(native_calls):
    values = da.arange(1000, chunks=100)
    dask.compute(truebin.histogram(values, 5, (0, 1000), weights=values))
    assert native_calls == [("count", 100, 1)] * 10
    native_calls.clear()
    dask.compute(truebin.histogram(values, 5))
    assert native_calls == [("extents", 100, 1)] * 10 + [("count", 100, 1)] * 10


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize(("asked", "used"), [(None, 1), (3, 3)])
def test_a_task_uses_one_thread_unless_told_otherwise(native_calls, call, asked, used):
    before = _core.threads()
    _core.set_threads(16)
    try:
        dask.compute(call(threads=asked))
    finally:
        _core.set_threads(before)
    assert {threads for _, _, threads in native_calls} == {used}


def test_edges_of_a_given_range_do_not_read_the_data():
    unreadable = X.map_blocks(refuse_to_compute, meta=X._meta)
    assert truebin.histogram(unreadable, 2, (0, 1)).edges.compute().tolist() == [0, 0.5, 1]
    assert truebin.histogram_bin_edges(unreadable, [1, 2]).compute().tolist() == [1, 2]


def test_many_chunks_are_merged_in_a_tree():
    values = da.arange(600, chunks=1)
    counts = truebin.histogram(values, 3).counts
    assert max(map(len, counts.dask.get_all_dependencies().values())) <= 8
    assert counts.compute().tolist() == [200, 200, 200]


def test_float_weights_sum_to_the_same_bits_on_any_scheduler(rng):
    values, weights = tenths(rng, 5000), rng.normal(size=5000) * 10.0 ** rng.integers(-9, 9, 5000)
    counts = truebin.histogram(da.from_array(values, 70), weights=weights).counts
    runs = [counts.compute(scheduler="threads", num_workers=n).tobytes() for n in (1, 2, 7)]
    assert set(runs) == {counts.compute().tobytes()}


def test_arguments_changed_after_the_call_do_not_reach_the_graph():
    edges, weights = np.array([0.0, 3, 6]), np.ones(6, np.int64)
    counts = truebin.histogram(ROWS, edges, weights=weights).counts
    edges[1], weights[:] = 1, 9
    assert counts.compute().tolist() == [3, 3]


def test_subnormals_are_binned_in_a_thread_that_flushes_them():
    values = np.arange(1, 41) * 5e-324
    expected = inputs.expected_counts(values, values[0], values[-1], 5)
    counts = truebin.histogram(da.from_array(values, 7), 5).counts
    assert torch.set_flush_denormal(True)
    try:
        assert_same(counts, expected)
    finally:
        torch.set_flush_denormal(False)


def test_tasks_do_not_write_to_their_inputs():
    """A cluster runs a lost task again on the same inputs."""
    values = da.from_array(np.array([[np.nan] * 20, range(20)]), 1)
    for result in (truebin.histogram(values, 2, "slice", axis=1), truebin.histogram(values, 2)):
        done = {}

        def run(key, graph=result.counts.dask, done=done):
            if key not in done:
                task = graph[key]
                if not callable(task):
                    return task
                inputs = {name: run(name) for name in task.dependencies}
                before = pickle.dumps(inputs)
                done[key] = task(inputs)
                assert pickle.dumps(inputs) == before
            return done[key]

        assert sum(run(key).sum() for key in dask.core.flatten(result.counts.__dask_keys__())) == 20


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"bins": 0}, ValueError, "bins must be positive"),
        ({"bins": 2**28 + 1}, ValueError, "limit"),
        ({"bins": 2.5}, TypeError, "integer scalar"),
        ({"bins": [2, 1]}, ValueError, "monotonically"),
        ({"bins": X}, ValueError, "bins must be 1d"),
        ({"bins": dask.delayed(3)}, TypeError, "bins must be an integer scalar, not Delayed"),
        ({"bins": "best"}, ValueError, "estimator"),
        ({"bins": "auto", "weights": X}, TypeError, "weighted"),
        ({"bins": "auto", "range": (1, 0)}, ValueError, "larger than its min"),
        ({"bins": "auto", "range": "slice", "axis": 0}, ValueError, "range per slice"),
        ({"bins": [1, 2], "range": "slice"}, ValueError, "listed edges"),
        ({"range": "all"}, ValueError, "'slice' or None"),
        ({"range": (0, np.inf)}, ValueError, "finite"),
        ({"range": (0, 1, 2)}, ValueError, "two numbers"),
        ({"range": (0, [1, 2])}, ValueError, "no axis is kept"),
        ({"range": (0, [1, 2]), "axis": 0}, ValueError, r"bound of shape \(2,\)"),
        ({"range": (2, [1, 2, 3, 4]), "axis": 0}, ValueError, "larger than its min"),
        ({"axis": 2}, np.exceptions.AxisError, "axis 2"),
        ({"weights": ROWS}, ValueError, r"weights must .* not \(6,\)"),
        ({"weights": X.astype("m8[s]")}, TypeError, "weights must be numbers"),
        ({"weights": dask.delayed(2)}, TypeError, "no shape or dtype"),
        ({"where": X}, TypeError, "where must be boolean"),
        ({"dtype": int, "density": True}, TypeError, "float type"),
        ({"out": da.zeros(3, dtype=int)}, TypeError, "out must be a NumPy array"),
        ({"out": np.zeros(3, int), "bins": 4}, ValueError, "out has shape"),
        ({"closed": "both"}, ValueError, "closed"),
        ({"threads": 0}, ValueError, "threads"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, dict) else "",
)
def test_bad_arguments_are_refused_before_anything_is_computed(options, error, message):
    with dask.config.set(scheduler=refuse_to_compute), pytest.raises(error, match=message):
        truebin.histogram(X, **options)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: truebin.histogram(X.astype(complex)), TypeError, "complex"),
        (lambda: truebin.histogram(X.astype(object)), TypeError, "astype"),
        (lambda: truebin.histogram(dask.delayed([1])), TypeError, "no shape or dtype"),
        (lambda: truebin.histogram(ROWS[ROWS > 1], weights=[1] * 4), ValueError, "unknown"),
        (lambda: truebin.histogram2d(X, X[0, 1:]), ValueError, "x and y must have the same"),
        (lambda: truebin.histogram2d(X, X[:, 1:]), ValueError, "x and y must have the same"),
        (lambda: truebin.histogram2d(X, X, 2**15), ValueError, "limit"),
        (lambda: truebin.histogramdd(X, [2, 2]), ValueError, "each of 4 dimensions"),
        (lambda: truebin.histogramdd(X[None]), ValueError, "points, dimensions"),
        (lambda: truebin.histogram_fixed_width(X, (1, 1)), ValueError, "value_range"),
        (lambda: truebin.histogram_fixed_width(X, (0, 1), 2, float), TypeError, "dtype"),
        (lambda: truebin.histogram_fixed_width(X, (0, 1), nan="zero"), ValueError, "nan"),
        (
            lambda: truebin.histogram_fixed_width_bins(ROWS, (0, 1), rule="tensorflow"),
            ValueError,
            "takes only",
        ),
    ],
)
def test_bad_data_is_refused_before_anything_is_computed(call, error, message):
    with dask.config.set(scheduler=refuse_to_compute), pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(
    ("lazy", "error", "message"),
    [
        (truebin.histogram_fixed_width(da.where(X == 23, np.nan, X), (0, 1)), ValueError, "NaN"),
        (truebin.histogram_fixed_width_bins(X, (0, 1), 200, np.int8), OverflowError, "199"),
        (
            truebin.histogram_fixed_width(da.ones(200, chunks=9), (0, 1), 2, "i1"),
            OverflowError,
            "200",
        ),
        (truebin.histogram(da.ones(200, chunks=9), dtype="i1"), OverflowError, "200"),
        (truebin.histogram(da.ones(2, chunks=1), weights=2**62), OverflowError, "int64"),
        (truebin.histogram(X, range=(X.max(), 0)), ValueError, "larger than its min"),
        (truebin.histogram(X, -ROWS), ValueError, "monotonically"),
        (truebin.histogram(ROWS[ROWS >= 0], weights=ROWS[ROWS % 2 == 0]), ValueError, "a chunk"),
        (truebin.histogram((X / 2).map_blocks(np.copy, dtype=int)), TypeError, "declared"),
        (truebin.histogram((-ROWS).map_blocks(np.copy, dtype="u8")), TypeError, "declared"),
        (truebin.histogram((ROWS + 2**60).map_blocks(np.copy, dtype=float)), TypeError, "declared"),
    ],
)
def test_faults_that_only_the_data_shows_are_raised_by_compute(lazy, error, message):
    with pytest.raises(error, match=message):
        dask.compute(lazy)


def test_out_is_untouched_after_an_error():
    out = np.full(2, 7, np.int8)
    with pytest.raises(OverflowError):
        truebin.histogram(da.ones(200, chunks=50), out=out)
    assert out.tolist() == [7, 7]
