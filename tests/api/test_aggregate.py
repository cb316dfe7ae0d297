"""`aggregate` against rational arithmetic, and against SciPy."""

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal

import truebin
from left_out import unless_left_out
from reference import inputs, statistics
from reference.statistics import NAMES, assert_close
from truebin import Categories, Width, _core, aggregate

pl = unless_left_out("polars")
torch = unless_left_out("torch")

NAN, INF = np.nan, np.inf


def keys_and_indices(rng, shape, bins=6):
    """For the range (0, bins) and Width(1). Some lie outside it, and bin 2 is empty."""
    keys = rng.integers(-1, bins + 1, shape)
    keys[keys == 2] = 3
    return keys, np.where(keys < bins, keys, -1)


def eighths(rng, shape):
    return np.where(rng.random(shape) < 0.05, NAN, rng.integers(-12, 12, shape) * 33 / 8)


def of_six(keys, values, statistic=NAMES, **options):
    return aggregate(keys, values, statistic, Width(1), (0, 6), **options)[0]


@pytest.mark.parametrize("dtype", [*inputs.DTYPES, np.dtype(">f4"), np.dtype(">i2")], ids=str)
def test_values_and_weights_may_be_of_any_type(dtype, isa, rng):
    keys, indices = keys_and_indices(rng, 1100)
    numbers = rng.choice([0, 1, 2, 4, 8, -2 * (dtype.kind != "u")], 1100).astype(dtype)
    assert_close(of_six(keys, numbers), statistics.by_bin(indices, 6, numbers))
    weights = np.abs(numbers)[::-1].astype(dtype)
    for values in (eighths(rng, 1100), numbers):
        expected = statistics.by_bin(indices, 6, values, weights)
        assert_close(of_six(keys, values, weights=weights), expected)


@pytest.mark.parametrize("name", NAMES)
def test_one_name_gives_one_array(name, rng):
    (keys, indices), values = keys_and_indices(rng, 200), rng.integers(100, size=200)
    assert_close({name: of_six(keys, values, name)}, statistics.by_bin(indices, 6, values))
    assert list(of_six(keys, values, [name, "max", "sum"])) == list(
        dict.fromkeys([name, "max", "sum"])
    )


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("weights", [None, "f4", "i4"])
@pytest.mark.parametrize("gaps", [False, True])
def test_each_statistic_alone_has_its_count_over_many_blocks(name, weights, gaps, isa, rng):
    """The count is kept beside whichever statistic is asked for."""
    keys, indices = keys_and_indices(rng, 12_003)
    values = eighths(rng, keys.size) if gaps else rng.integers(-99, 99, keys.size) / 8
    weights = weights and rng.integers(0, 4, keys.size).astype(weights)
    expected = statistics.by_bin(indices, 6, values, 1 if weights is None else weights)
    assert_close(of_six(keys.astype("f4"), values, [name, "count"], weights=weights), expected)


def test_extremes_keep_the_sign_of_zero_and_reach_infinity(isa):
    keys, values = np.arange(4096) % 4, np.tile([0.0, -0.0, INF, -INF], 1024)
    found = aggregate(keys, values, ["min", "max", "count"], 4, (0, 4))[0]
    assert found["min"].tobytes() == found["max"].tobytes() == values[:4].tobytes()
    assert found["count"].tolist() == [1024] * 4


@pytest.mark.parametrize("bins", [6, 200, 3000])
def test_every_strategy_and_thread_count(bins, tune, rng):
    (keys, indices), values = keys_and_indices(rng, 3000, bins), eighths(rng, 3000)
    once = statistics.by_bin(indices, bins, values)
    # Repeating all points multiplies counts and sums, and changes nothing else.
    expected = once | {name: once[name] * 150 for name in ("count", "sum")}
    keys, values = np.tile(keys.astype("i2"), 150), np.tile(values, 150)
    for strategy in range(len(_core.STRATEGIES)):
        tune(forced_strategy=strategy)
        for threads in (1, 3):
            assert_close(
                aggregate(keys, values, NAMES, Width(1), (0, bins), threads=threads)[0], expected
            )


def test_very_many_bins(rng):
    keys, values = rng.permutation(np.arange(2**19) // 2), rng.integers(1000, size=2**19)
    pairs = values[np.argsort(keys)].reshape(-1, 2)
    found, _ = aggregate(keys, values, NAMES, 2**18, (0, 2**18), threads=3)
    for name in NAMES[1:]:
        assert_array_equal(found[name], getattr(pairs, name)(axis=1))


@pytest.mark.parametrize("order", ["shuffled", "ascending", "outlier first"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("offset", [1e9, -1e15])
def test_the_variance_is_accurate_far_from_zero(offset, weighted, order, rng):
    values = offset + rng.normal(size=1000)
    weights = 10 ** rng.uniform(-6, 6, 1000) if weighted else np.ones(1000)
    if order == "ascending":
        values.sort()
    elif order == "outlier first":
        values[0], weights[0] = 0, 1e-30 if weighted else 1
    keys = np.zeros(1000, int)
    exact = statistics.by_bin(keys, 1, values, weights)
    arrays = [np.tile(one, 300) for one in (keys, values, weights)]
    in_parts = [pa.chunked_array(np.split(one, [1, 7, 5000])) for one in arrays]
    for keys, values, weights in (arrays, in_parts):
        for threads in (1, 2):
            found = of_six(keys, values, weights=weights if weighted else None, threads=threads)
            assert_allclose(found["var"][0], exact["var"][0], rtol=1e-11)
            assert_allclose(found["mean"][0], exact["mean"][0], rtol=1e-11)


@pytest.mark.parametrize("value", [0.1, 1e9 + 0.1, 1e300, -5e-324])
def test_equal_values_have_no_spread(value):
    size = 300_000
    assert of_six(np.zeros(size), np.full(size, value), "var", threads=2)[0] == 0
    assert of_six(np.zeros(size), value, "std", weights=np.arange(size) / 7)[0] == 0


def test_float_sums_have_the_same_bits_on_every_run(isa, rng):
    keys, values = rng.integers(6, size=700_000), rng.lognormal(0, 5, 700_000)
    for options in ({}, {"weights": keys + 1}, {"weights": values[::-1]}):
        for threads in (2, 5):
            runs = [of_six(keys, values, threads=threads, **options) for _ in range(5)]
            assert len({b"".join(one.tobytes() for one in run.values()) for run in runs}) == 1


def test_a_point_that_is_missing_anywhere_is_left_out():
    keys = [0, NAN, None, 0, 0, 0, 0, 0, 0]
    values = [1, 50, 50, NAN, None, 50, 50, INF, 4]
    weights = [2, 1, 1, 1, 1, NAN, None, 0, 1]
    found = of_six(keys, values, weights=weights)
    assert [found[name][0] for name in NAMES] == [3, 6, 2, 2, np.sqrt(2), 1, 4]


def test_missing_values_do_not_move_the_bins():
    for values in ([1, None], [1, NAN]):
        found, edges = aggregate([0, 2], values, "count", Width(1))
        assert (found.tolist(), edges.tolist()) == ([1, 0, 0], [0, 1, 2, 3])
        found, labels = aggregate(["a", "b"], values, "count", Categories())
        assert (found.tolist(), labels.tolist()) == ([1, 0], ["a", "b"])


def test_infinities_are_values_like_in_numpy():
    groups = [[INF], [1, INF], [-INF, 1], [INF, -INF], [1, 2]]
    keys = np.repeat(range(5), list(map(len, groups)))
    found, _ = aggregate(keys, np.concatenate(groups), NAMES, Width(1))
    for name in NAMES[1:]:
        with np.errstate(invalid="ignore"):
            assert_array_equal(found[name], [getattr(np, name)(group) for group in groups])


def test_weights_that_cancel_leave_no_mean():
    found = of_six([0, 0, 1, 1], [1, 3, 1, 3], weights=[1, -1, 3, -1])
    assert_array_equal([found[name][0] for name in NAMES], [0, -2, NAN, NAN, NAN, 1, 3])
    assert [found[name][1] for name in NAMES[:3]] == [2, 0, 0]


@pytest.mark.parametrize(
    ("values", "weights"),
    [
        ([2**62, 2**62 - 1], None),
        ([2**62, 2**62, -(2**62), 1], None),
        ([-(2**63)], None),
        (np.uint64([2**63 - 2, 1]), None),
        ([2**53 + 1, 1], [3, 1]),
        ([-(2**62), 0], [2, 5]),
        (np.uint64([2**63, 5]), [-1, 1]),
        ([3_037_000_499], np.uint64([3_037_000_499])),
    ],
)
def test_sums_of_integers_are_exact(values, weights, isa):
    terms = zip(values, [1] * len(values) if weights is None else weights, strict=True)
    found = of_six(np.zeros(len(values)), values, "sum", weights=weights)
    assert (found.dtype, found[0].item()) == (np.int64, sum(int(x) * int(w) for x, w in terms))


@pytest.mark.parametrize(
    ("values", "weights"),
    [
        ([2**62, 2**62], None),
        ([-(2**63), -1], None),
        (np.uint64([2**63]), None),
        ([2**62], [2]),
        ([2**62], [4]),  # Wraps to 0.
        ([2**32 + 1], [2**32]),
        ([-(2**63)], [-1]),
        (pa.chunked_array([[2**62], [2**62]]), None),
    ],
)
def test_only_a_sum_that_is_asked_for_can_overflow(values, weights):
    keys = np.zeros(len(values))
    with pytest.raises(OverflowError, match="int64"):
        of_six(keys, values, "sum", weights=weights)
    assert of_six(keys, values, "mean", weights=weights)[0] == np.mean(
        np.asarray(values), dtype=float
    )
    assert not of_six(keys + 9, values, "sum", weights=weights).any()
    assert not of_six(keys, values, "sum", weights=weights, where=False).any()


@pytest.mark.parametrize("axis", [0, -1, (0, 2), ()])
@pytest.mark.parametrize("order", "CF")
def test_axes_masks_and_broadcasting(axis, order, threads, rng):
    keys, indices = keys_and_indices(rng, (4, 1, 40))
    values, weights = eighths(rng, (4, 3, 40)).copy(order), rng.integers(3, size=(3, 1))
    where = rng.random(40) < 0.8
    found = of_six(keys, values, weights=weights, where=where, axis=axis, threads=threads)
    slices = values.sum(axis, keepdims=True)
    cells = np.arange(slices.size).reshape(slices.shape) * 6 + indices
    cells = np.where(where & (indices >= 0), cells, -1)
    assert found["var"].shape == (*values.sum(axis).shape, 6)
    assert_close(found, statistics.by_bin(cells, slices.size * 6, values, weights))


@pytest.mark.parametrize(
    "convert", [np.asarray, pd.DataFrame, lambda one: da.from_array(one, (2, 7))]
)
def test_each_slice_may_have_its_own_range(convert, rng):
    keys, values = rng.normal(size=(5, 30)), eighths(rng, (5, 30))
    found, edges = dask.compute(
        *aggregate(convert(keys), convert(values), NAMES, 3, "slice", axis=1)
    )
    for row in range(5):
        indices, own = truebin.histogram_bin_indices(keys[row], 3)
        assert_array_equal(edges[row], own)
        expected = statistics.by_bin(indices, 3, values[row])
        assert_close({name: one[row] for name, one in found.items()}, expected)


def in_chunks(cuts):
    def convert(values):
        whole = pa.array(values)
        return pa.chunked_array(
            [whole[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
        )

    return convert


CONTAINERS = {
    "masked": lambda values: values,
    "list": lambda values: values.tolist(),
    "pandas": lambda values: pd.Series(values.tolist(), dtype="Int32"),
    "Polars": lambda values: pl.Series(values.tolist()),
    "Arrow": in_chunks([3, 3, 50]),
    "Arrow, cut elsewhere": in_chunks([17]),
    "Dask": lambda values: da.from_array(values, 30, asarray=False),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_containers_with_nulls_mix_in_any_argument(container, rng):
    (keys, indices), absent = keys_and_indices(rng, 90), rng.random((3, 90)) < 0.1
    numbers = keys, rng.integers(-50, 50, 90), rng.integers(4, size=90)
    expected = statistics.by_bin(np.where(absent.any(0), -1, indices), 6, *numbers[1:])
    for turn, other in enumerate(CONTAINERS):
        converters = [CONTAINERS[container if i == turn % 3 else other] for i in range(3)]
        masked = map(np.ma.masked_array, numbers, absent)
        keys, values, weights = (convert(x) for convert, x in zip(converters, masked, strict=True))
        assert_close(
            *dask.compute(of_six(keys, values, weights=weights), scheduler="sync"), expected
        )


@pytest.mark.parametrize("types", [("i1", "i8", "u2"), ("f4", "i8", "?")])
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_the_columns_of_a_frame_have_statistics_each_or_together(frame, types, rng):
    keys, indices = keys_and_indices(rng, (50, 1))
    columns = {name: rng.integers(9, size=50).astype(name) for name in types}
    values = np.stack(list(columns.values()), 1)
    assert_close(of_six(keys, frame(columns)), statistics.by_bin(indices, 6, values))
    cells = np.where(indices < 0, -1, indices + np.arange(0, 18, 6))
    assert_close(of_six(keys, frame(columns), axis=0), statistics.by_bin(cells, 18, values))
    expected = statistics.by_bin(indices, 6, values, values)
    assert_close(of_six(keys, values, weights=frame(columns)), expected)
    assert_close(of_six(keys, frame(columns), weights=frame(columns)), expected)


def test_sparse_values_and_tensors(rng):
    keys, indices = keys_and_indices(rng, (9, 9))
    values = rng.integers(2, size=(9, 9)) * 3
    expected = statistics.by_bin(indices, 6, values)
    assert_close(of_six(*map(scipy.sparse.csr_array, (keys, values))), expected)
    found = of_six(torch.tensor(keys), torch.tensor(values))
    assert all(isinstance(one, torch.Tensor) for one in found.values())
    assert_close(found, expected)


def test_no_points_leave_empty_bins():
    assert_close(of_six([], []), statistics.by_bin(-1, 6, 0.0))
    assert aggregate([], [], "std", Categories())[0].shape == (0,)


@pytest.mark.parametrize("name", [one for one in NAMES if one != "var"])
def test_it_replaces_scipys_binned_statistics(name, rng):
    x, y, z, values = rng.normal(size=(4, 2000))
    theirs = scipy.stats.binned_statistic(x, values, name, 30)
    found, edges = aggregate(x, values, name, 30)
    assert_allclose(found, theirs.statistic, rtol=1e-11, atol=1e-14)
    assert_allclose(edges, theirs.bin_edges, atol=1e-14)
    bins, bounds = [3, [-1, 0, 0.5, 2], 5], [(-2, 2), (-1, 2), (-1, 1)]
    theirs = scipy.stats.binned_statistic_dd([x, y, z], values, name, bins, bounds)
    found, edges = aggregate((x, y, z), values, name, bins, [bounds[0], None, bounds[2]])
    assert_allclose(found, theirs.statistic, rtol=1e-11, atol=1e-14)
    assert_allclose(np.concatenate(edges), np.concatenate(theirs.bin_edges), atol=1e-14)
    assert isinstance(aggregate((x,), values, name)[1], list)


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        (([1], [1], "mode"), ValueError, "statistic must be 'count', "),
        (([1], [1], np.mean), ValueError, "statistic must be"),
        (([1], [1], []), ValueError, "statistic must be"),
        (([1], None), TypeError, "values .*None"),
        (([1], ["a"]), TypeError, "values .*text"),
        (([1], np.array([1], "m8[s]"), "var"), TypeError, "has no 'var'"),
        (([1, 2], [1, 2, 3]), ValueError, "sample and values"),
        (([[1, 2], [3, 4]], [1, 2]), ValueError, "sample and values"),
        ((([1], [1]), [1], "sum", [2, 2, 2]), ValueError, "each of 2 dimensions"),
    ],
)
def test_bad_arguments_are_named(arguments, error, cause):
    with pytest.raises(error, match=cause):
        aggregate(*arguments)


def test_a_tuple_of_arrays_without_axes_is_one_point_and_one_of_numbers_is_several():
    bounds = [(0, 2), (0, 3)]
    found, _ = truebin.aggregate((np.array(1), np.array(2)), 7, "sum", [2, 3], bounds)
    assert found.tolist() == [[0, 0, 0], [0, 0, 7]]
    assert truebin.aggregate((np.int8(0), 2), 7, "sum", 3, (0, 3))[0].tolist() == [7, 0, 7]
