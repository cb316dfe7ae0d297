"""Ladders, categories, absolute values, indices and statistics on a GPU."""

import ml_dtypes
import numpy as np
import pytest
from like_host import assert_identical, assert_like_host, eighths, tenths

import truebin
from reference import inputs
from truebin import Categories, Log, Nice, Width

TYPES = ["?", "i1", "u2", "i4", "i8", "u8", "f2", ml_dtypes.bfloat16, "f4", "f8"]


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8"])
def test_the_lowest_integer_has_the_largest_absolute_value(dtype, on_cupy):
    top = 2 ** (8 * np.dtype(dtype).itemsize - 1)
    values = on_cupy.put(np.array([-top, 1 - top, top - 1, -1, 0, 1] * 50, dtype))
    counts, _ = truebin.histogram(values, [0, 1, top - 1, top, top + 1], absolute=True)
    assert on_cupy.get(counts).tolist() == [50, 100, 100, 50]
    counts, edges = truebin.histogram(values, 2, absolute=True)
    assert (on_cupy.get(counts).tolist(), on_cupy.get(edges)[-1]) == ([150, 150], top)


@pytest.mark.parametrize("dtype", [ml_dtypes.float8_e4m3fnuz, ml_dtypes.bfloat16, "f4", "f8"])
def test_absolute_values_are_counted_as_by_the_oracle(dtype, gpu_for):
    gpu, values = gpu_for(np.dtype(dtype)), inputs.hard_values(dtype, 0, 7, 70)
    counts, _ = truebin.histogram(gpu.put(np.r_[values, -values]), 70, (0, 7), absolute=True)
    assert np.array_equal(gpu.get(counts), 2 * inputs.expected_counts(np.abs(values), 0, 7, 70))


@pytest.mark.parametrize("dtype", [*map(np.dtype, TYPES)], ids=str)
def test_a_logarithmic_ladder_spans_each_sign_that_occurs(dtype, gpu_for, rng):
    gpu, extremes = gpu_for(dtype), inputs.extremes(dtype)
    with np.errstate(invalid="ignore"):
        extremes = extremes[~(np.abs(extremes.astype("f8")) > 1e308)]
    for values in (rng.choice(extremes, 9000), *rng.choice(extremes, (6, 2)), extremes[:0]):
        assert_like_host(gpu, "histogram", values, Log(per_decade=1))


@pytest.mark.parametrize("closed", ["left", "right"])
@pytest.mark.parametrize("bins", [Width(0.1), Log(per_decade=10), Nice()], ids=repr)
def test_ladders_on_and_beside_their_edges(bins, closed, gpu):
    edges = truebin.histogram_bin_edges(np.float32([-9, -0.01, 0.01, 9]), bins)
    values = inputs.beside(edges, np.dtype("f4"))
    assert_like_host(gpu, "histogram", values, bins, density=True, closed=closed)
    assert_like_host(gpu, "histogram_bin_indices", values, bins, (0.5, None), closed=closed)


@pytest.mark.parametrize(
    ("dtype", "distinct"),
    [("?", 2), ("i1", 256), ("u4", 9), ("i8", 5000), ("u8", 30)],
)
def test_categories_are_the_values_that_occur(dtype, distinct, on_cupy, rng):
    labels = np.r_[rng.integers(0, 2**64, distinct, "u8"), np.uint64([0, 2**63])].astype(dtype)
    values, where = rng.choice(labels, 30_000), rng.random(30_000) < 0.5
    counts, found = truebin.histogram(on_cupy.put(values), Categories(), where=on_cupy.put(where))
    expected, repeats = np.unique(values[where], return_counts=True)
    assert_identical(on_cupy.get(found), expected)
    assert_identical(on_cupy.get(counts), repeats)


@pytest.mark.parametrize("labels", [[5], [3, -2, 0], [2**40, 1, -7], [2**70], [2**63 - 1, 2]])
def test_listed_labels_keep_their_order(labels, gpu, rng):
    values = rng.choice(np.int64([*range(-8, 8), 2**40, 2**40 + 1, 2**63 - 1]), 3000)
    counts, _ = truebin.histogram(gpu.put(values), Categories(labels))
    assert gpu.get(counts).tolist() == [values.tolist().count(one) for one in labels]
    assert_like_host(gpu, "histogram_bin_indices", values, Categories(labels))


@pytest.mark.parametrize("size", [0, 5])
def test_without_any_label_there_are_no_bins(size, gpu):
    values, nothing = np.arange(size), np.zeros(size, bool)
    assert_like_host(gpu, "histogram", values, Categories(), density=True, where=nothing)
    assert_like_host(gpu, "histogram_bin_indices", values, Categories(), where=nothing)
    assert_like_host(gpu, "aggregate", values, values, "mean", Categories(), where=nothing)


def test_text_on_the_host_groups_values_on_the_gpu(gpu):
    values, names = np.float32([0, 1, 2, 3]), ["b", "a", None, "b"]
    assert_like_host(gpu, "histogram2d", values, names, [2, Categories()])
    groups, holes = np.int8([1, 2, 3, 3]), np.ma.array(values, mask=[1, 0, 0, 0])
    assert_like_host(gpu, "histogram2d", groups, holes, [Categories(), 2])


def test_indices_are_minus_one_for_whatever_is_not_counted(gpu, rng):
    values = rng.choice(inputs.hard_values("f4", -3, 7, 20), (70, 90))
    where = rng.random(90) < 0.7
    found, _ = truebin.histogram_bin_indices(gpu.put(values), 20, (-3, 7), where=gpu.put(where))
    slots = inputs.expected_slots(values, -3, 7, 20)
    expected = np.where(where & (slots >= 0) & (slots < 20), slots, -1)
    assert_identical(gpu.get(found), expected.astype("i4"))
    assert_like_host(
        gpu, "histogram_bin_indices", values, 20, (-3, 7), where=values > 0, dtype="i1"
    )
    with pytest.raises(OverflowError, match="an index of 199 does not fit dtype int8"):
        truebin.histogram_bin_indices(gpu.put(values), 200, (-3, 7), dtype="i1")


@pytest.mark.parametrize("axis", [None, 0, (1, 2)])
def test_coordinates_broadcast_and_keep_axes(axis, gpu, rng):
    x, y, weights = tenths(rng, (30, 1, 40)), rng.integers(0, 9, (7, 1)), rng.integers(0, 9, 40)
    assert_like_host(gpu, "histogram2d", x, y, [8, Categories()], None, True, weights, axis=axis)
    assert_like_host(gpu, "histogramdd", [x, y, weights], [Width(1), 3, 2], axis=axis)


def test_the_limit_holds_for_bins_that_are_counted_late(gpu):
    values = gpu.put(np.int32([0, 20_000]))
    with pytest.raises(ValueError, match=r"the limit is 2\*\*28"):
        truebin.histogram2d(values, values, Width(1))


def test_too_many_broadcast_axes_are_refused(on_cupy):
    along = [np.int8([0, 1]).reshape(-1, *[1] * axis) for axis in range(24)]
    with pytest.raises(ValueError, match="too many for a GPU"):
        truebin.histogramdd([*map(on_cupy.put, along)], 1, [(0, 1)] * 24)


@pytest.mark.parametrize(
    ("dtype", "weight_type"),
    [
        ("f4", None),
        ("f8", "f4"),
        ("i2", None),
        ("u8", None),
        ("i8", "i1"),
        ("?", "f8"),
        ("i1", "u1"),
    ],
)
def test_counts_sums_and_means_leave_out_missing_points(dtype, weight_type, on_cupy, rng):
    sample, values, weights = tenths(rng, 20_000), eighths(rng, 20_000), eighths(rng, 20_000)
    values = (np.abs(values) if dtype == "u8" else values).astype(dtype)
    weights = np.abs(weights).astype(weight_type) if weight_type else np.ones(20_000, int)
    if values.dtype.kind == "f":
        values[::7], values[weights == 0] = np.nan, np.inf
    if weights.dtype.kind == "f":
        weights[::11] = np.nan
    found, _ = truebin.aggregate(
        *map(on_cupy.put, (sample, values)),
        ["mean", "count", "sum"],
        10,
        (-3, 7),
        weights=weight_type and on_cupy.put(weights),
    )
    slots = inputs.expected_slots(sample, -3, 7, 10)
    kept = (slots >= 0) & (slots < 10) & (weights > 0) & ~np.isnan(values)
    counts = np.bincount(slots[kept], weights[kept], 10)
    sums = np.bincount(slots[kept], weights[kept] * values[kept].astype("f8"), 10)
    has_floats = weights.dtype.kind == "f"
    assert_identical(on_cupy.get(found["count"]), counts.astype("f8" if has_floats else "i8"))
    has_floats |= values.dtype.kind == "f"
    assert_identical(on_cupy.get(found["sum"]), sums.astype("f8" if has_floats else "i8"))
    with np.errstate(invalid="ignore"):
        assert_identical(on_cupy.get(found["mean"]), sums / counts)


def test_statistics_of_several_dimensions_and_slices(gpu, rng):
    x, y, values = tenths(rng, (5, 900)), rng.integers(0, 4, 900), eighths(rng, (5, 1))
    assert_like_host(gpu, "aggregate", (x, y), values, ["sum", "mean"], [4, Categories()], axis=1)
    assert_like_host(gpu, "aggregate", x, y, "count", 3, "slice", axis=1, where=y > 0)


def test_the_bins_do_not_depend_on_the_values_that_are_missing(gpu):
    values = np.ma.array([1, 2, 4], mask=[0, 0, 1])
    sums, edges = truebin.aggregate(gpu.put(np.float32([0, 1, 4])), values, "sum", 2)
    assert (gpu.get(sums).tolist(), gpu.get(edges).tolist()) == ([3, 0], [0, 2, 4])


@pytest.mark.parametrize(
    ("values", "weights"),
    [([2**62, 2**62], None), ([2**62, -(2**62)], [4, 4]), ([2**31] * 2, [2**31] * 2)],
)
def test_a_sum_beyond_int64_is_an_error_but_its_mean_is_not(values, weights, on_cupy):
    sample, values = np.zeros(2, "f4"), np.array(values)
    for put in (np.asarray, on_cupy.put):
        with pytest.raises(OverflowError, match="more than int64 holds"):
            truebin.aggregate(put(sample), put(values), "sum", weights=weights)
    assert_like_host(on_cupy, "aggregate", sample, values, "mean", weights=weights)


def test_integer_sums_are_exact_beyond_float64(on_cupy):
    sample, values = on_cupy.put(np.float32([0, 0, 0, 9])), [2**60, 1, -(2**59), 2**62]
    sums, _ = truebin.aggregate(sample, values, "sum", 1, (0, 1), weights=[3, 1, 2, 8])
    assert on_cupy.get(sums).tolist() == [2**61 + 1]


@pytest.mark.parametrize("name", ["var", "std", "min", "max"])
def test_a_statistic_without_a_kernel_is_refused(name, gpu):
    values = gpu.put(np.float32([1, 2]))
    with pytest.raises(TypeError, match=f"statistic '{name}' has no kernel for data on a GPU"):
        truebin.aggregate(values, values, ["mean", name])
