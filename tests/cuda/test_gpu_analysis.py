"""Ranges, weights, masks, output types and dimensions give on a GPU what they give on the host.

The host's results are held to the oracle by the other folders' tests.
"""

import ml_dtypes
import numpy as np
import pytest
from like_host import assert_identical, assert_like_host, eighths, tenths

import truebin
from reference import inputs


@pytest.mark.parametrize("dtype", ["?", "i1", "u4", "i8", "u8", "f2", "f4", "f8"])
def test_an_automatic_range_spans_the_finite_values(dtype, gpu, rng):
    extremes = inputs.extremes(np.dtype(dtype))
    for values in (rng.choice(extremes, 20_000), *extremes[:, np.newaxis], extremes[:0]):
        assert_like_host(gpu, "histogram_bin_edges", values, 7)


def test_an_automatic_range_spans_the_selected_values(gpu, rng):
    values = rng.normal(size=(300, 200)).astype("f4")
    for where in (np.abs(values) < 0.5, values[0] > 0, np.zeros((), bool)):
        assert_like_host(gpu, "histogram", values, 30, where=where)


@pytest.mark.parametrize("rule", ["exact", "numpy"])
@pytest.mark.parametrize(("shape", "axis"), [((5, 9000), 1), ((3000, 7), 0), ((40, 3, 5), 2)])
def test_each_slice_can_have_its_own_range(shape, axis, rule, on_cupy, rng):
    values = rng.normal(size=shape).astype("f4")
    slices = np.moveaxis(values, axis, -1)
    slices[0], slices[1] = np.nan, 3
    assert_like_host(on_cupy, "histogram", values, 12, "slice", True, axis=axis, rule=rule)
    lo = rng.integers(-30, 0, slices.shape[:-1]) / 10
    assert_like_host(on_cupy, "histogram", values, 12, [lo, 2.5], axis=axis, rule=rule)
    assert_like_host(on_cupy, "histogram_fixed_width", values, [lo, 2.5], 12, axis=axis, nan="omit")


def test_a_block_measures_one_group_of_slices_after_another(on_cupy, rng):
    values = rng.normal(size=(4000, 40)).astype("f4")
    assert_like_host(on_cupy, "histogram", values, 3, "slice", axis=1)


@pytest.mark.parametrize("dtype", ["i4", "i8", "u8"])
def test_slices_whose_tables_differ_in_type_and_length(dtype, on_cupy, rng):
    top = np.iinfo(dtype).max
    values = rng.integers(0, 50, (3, 500)).astype(dtype)
    values[1] += top - 49
    values[2] *= 1_000_003
    assert_like_host(on_cupy, "histogram", values, 7, "slice", axis=1)


@pytest.mark.parametrize("closed", ["left", "right"])
@pytest.mark.parametrize(
    "edges",
    [[-4, 4], [-1, 0.1, 4], [-np.inf, -1, -1, 0.3, 2, np.inf], [-np.inf, -1, 0, 1, np.inf]],
    ids=str,
)
def test_listed_edges(edges, closed, gpu, rng):
    for given in (edges, np.array(edges)):
        assert_like_host(gpu, "histogram", tenths(rng, 5000), given, closed=closed)


def test_a_search_finds_every_place_in_tables_of_any_length(on_cupy):
    for bins in range(1, 40):
        edges = np.arange(bins + 1, dtype="f4") ** 3
        counts, _ = truebin.histogram(on_cupy.put(np.r_[edges, edges[1:] - 0.5]), edges)
        assert on_cupy.get(counts).tolist() == [2] * (bins - 1) + [3]


def test_the_compatible_rules(gpu, rng):
    values = tenths(rng, 5000)
    assert_like_host(gpu, "histogram", values, 70, (-3.5, 3.5), rule="numpy")
    assert_like_host(gpu, "histogram", values, 80, rule="numpy")
    for function in ("histogram_fixed_width", "histogram_fixed_width_bins"):
        assert_like_host(gpu, function, values, (-3.5, 3.5), 70, rule="tensorflow", nan="omit")


def test_bounds_and_bin_counts_may_be_on_the_device(gpu, rng):
    values, bounds = tenths(rng, 500), np.array([-0.7, 2.1], "f4")
    assert_like_host(gpu, "histogram", values, np.array(28), bounds)
    assert_like_host(gpu, "histogram_fixed_width", values, bounds, np.array(28), nan="omit")


@pytest.mark.parametrize("dtype", ["?", "i1", "u4", "i8", "f2", "f8"])
def test_weights_are_summed_by_bin(dtype, on_cupy, rng):
    values, weights = tenths(rng, 40_001), eighths(rng, 40_001)
    weights = (np.abs(weights) if dtype == "u4" else weights).astype(dtype)
    slots = inputs.expected_slots(values, -3, 3, 60)
    counts, _ = truebin.histogram(on_cupy.put(values), 60, (-3, 3), weights=on_cupy.put(weights))
    expected = np.bincount(slots + 1, weights.astype("f8"))[1:-2]
    assert_identical(on_cupy.get(counts), expected.astype("f8" if dtype[0] == "f" else "i8"))


def test_float_weights_agree_with_the_host_to_rounding(gpu, rng):
    values, weights = tenths(rng, 30_000), rng.random(30_000)
    counts, _ = truebin.histogram(gpu.put(values), 9, (-4, 4), weights=gpu.put(weights))
    expected, _ = truebin.histogram(values, 9, (-4, 4), weights=weights)
    np.testing.assert_allclose(gpu.get(counts), expected, rtol=1e-13)


def test_weights_that_are_not_finite_spoil_only_their_own_bin(on_cupy):
    weights = np.array([np.nan, 1, np.inf, 2, 5, np.nan])
    assert_like_host(
        on_cupy, "histogram", np.array([0, 0, 1, 1, 2, 9], "f4"), 3, (0, 3), 0, weights
    )


@pytest.mark.parametrize("offsets", [(0, 0, 0), (1, 1, 1), (1, 2, 3)])
def test_operands_need_not_be_aligned_alike(offsets, on_cupy, rng):
    whole = tenths(rng, 20_010), eighths(rng, 20_010), rng.random(20_010) < 0.5

    def cut(arrays):
        return [one[start : start + 20_001] for one, start in zip(arrays, offsets, strict=True)]

    values, weights, where = cut(map(on_cupy.put, whole))
    counts, _ = truebin.histogram(values, 16, (-4, 4), weights=weights, where=where)
    values, weights, where = cut(whole)
    expected, _ = truebin.histogram(values, 16, (-4, 4), weights=weights, where=where)
    assert_identical(on_cupy.get(counts), expected)


@pytest.mark.parametrize("axis", [0, 1])
def test_weights_and_masks_broadcast(axis, gpu, rng):
    values, weights, where = tenths(rng, (90, 70)), eighths(rng, (90, 1)), rng.random(70) < 0.7
    assert_like_host(gpu, "histogram", values, 16, (-4, 4), False, weights, axis=axis, where=where)


@pytest.mark.parametrize(
    "weights", [2.5, [1.0, 2.0, 4.0], np.array([1, 2, 4], ">f8"), np.ones(3, ml_dtypes.bfloat16)]
)
def test_weights_and_masks_in_host_memory_are_uploaded(weights, gpu):
    values, where = np.array([0, 1, 1], "f4"), [True, False, True]
    counts, _ = truebin.histogram(gpu.put(values), 2, (0, 2), weights=weights, where=where)
    assert_identical(
        gpu.get(counts), truebin.histogram(values, 2, (0, 2), 0, weights, where=where)[0]
    )


@pytest.mark.parametrize("bins", [2, 30_000])
def test_integer_sums_may_pass_the_end_of_int64_and_come_back(bins, on_cupy, rng):
    weights = rng.permutation(np.tile(np.array([2**63 - 1, -(2**63), 2], "i8"), 20_000))
    values = on_cupy.put(np.full(weights.size, bins - 1, "f4"))
    counts, _ = truebin.histogram(values, bins, (0, bins), weights=on_cupy.put(weights))
    assert on_cupy.get(counts).tolist() == [0] * (bins - 1) + [20_000]


@pytest.mark.parametrize(
    "weights",
    [
        np.array([2**62] * 2),
        np.array([2**62] * 4),
        np.array([-(2**63), -1]),
        np.array([2**63], "u8"),
    ],
)
def test_an_integer_sum_beyond_int64_is_an_error(weights, on_cupy):
    values = on_cupy.put(np.zeros(weights.size, "f4"))
    with pytest.raises(OverflowError, match="more than int64 holds"):
        truebin.histogram(values, 1, (0, 1), weights=on_cupy.put(weights))


@pytest.mark.parametrize("dtype", [None, "f4", "f2"])
def test_densities_have_the_hosts_bits(dtype, gpu, rng):
    values = tenths(rng, (4, 3000))
    values[2] = 99
    for bins, bounds in ((33, (-3.3, 4)), ([-1e6, -4, -1, 0.25, 1e4, 1e9], None)):
        assert_like_host(gpu, "histogram", values, bins, bounds, True, axis=1, dtype=dtype)
    weights = rng.integers(0, 9, 3000)
    assert_like_host(gpu, "histogram", values, 5, (-3, 3), True, weights, axis=1, dtype=dtype)


def test_float16_results_are_rounded_once_to_the_nearest(on_cupy):
    exact = np.arange(0x7BFF + 1, dtype="u2").view("f2").astype("f8")
    ties = (exact[1:] + exact[:-1]) / 2
    near = np.r_[ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), 65519.9, np.inf, np.nan]
    weights = np.r_[near, -ties]
    values = on_cupy.put(np.arange(weights.size, dtype="f4"))
    counts, _ = truebin.histogram(
        values, weights.size, (0, weights.size), weights=on_cupy.put(weights), dtype="f2"
    )
    assert_identical(on_cupy.get(counts), weights.astype("f2"))


@pytest.mark.parametrize(
    ("dtype", "fits", "too_much"),
    [
        ("i1", -128, -129),
        ("u1", 255, 256),
        ("u8", 2**63 - 1, -1),
        ("f2", 2048, 2049),
        ("f4", 2**24, 2**63 - 1),
        ("f4", 3e38, 4e38),
    ],
)
def test_a_total_that_does_not_fit_is_an_error_and_leaves_out_untouched(
    dtype, fits, too_much, on_cupy
):
    values, out = on_cupy.put(np.zeros(1, "f4")), on_cupy.put(np.full(2, 7, dtype))
    with pytest.raises(OverflowError, match=f"a count of .* does not fit dtype {out.dtype}"):
        truebin.histogram(values, range=(0, 2), weights=np.array([too_much]), out=out)
    assert on_cupy.get(out).tolist() == [7, 7]
    assert truebin.histogram(values, range=(0, 2), weights=np.array([fits]), out=out).counts is out
    assert_identical(on_cupy.get(out), np.array([fits, 0], dtype))


def test_out_may_be_any_view(gpu, rng):
    values, whole = tenths(rng, (3, 500)), gpu.put(np.full((16, 3), -1, "i2"))
    out = whole[::2].swapaxes(0, 1)
    assert truebin.histogram(gpu.put(values), range=(-4, 4), axis=1, out=out).counts is out
    expected = np.full((16, 3), -1, "i2")
    expected[::2] = truebin.histogram(values, 8, (-4, 4), axis=1).counts.T
    assert_identical(gpu.get(whole), expected)


@pytest.mark.parametrize("shape", [(0, 5), (5, 0)])
def test_empty_arrays(shape, gpu):
    values = np.zeros(shape, "f4")
    for bounds in (None, (0, 1), "slice"):
        assert_like_host(gpu, "histogram", values, 3, bounds, True, axis=1)
    assert_like_host(gpu, "histogram_fixed_width", values, (0, 1), 3, axis=1)
    assert_like_host(gpu, "histogram_fixed_width_bins", values, (0, 1), 3)


def test_two_dimensions_of_different_types(gpu, rng):
    x, y = tenths(rng, 20_000), rng.integers(-5, 500, 20_000, "i2")
    assert_like_host(gpu, "histogram2d", x, y, (40, 25), [(-2, 2), None], True, closed="right")
    assert_like_host(gpu, "histogram2d", x, y, [-3, 0, 1, 300], rule="numpy")
    assert_like_host(gpu, "histogram2d", x, y, 300, None, False, eighths(rng, x.size), where=y > 9)


def test_many_dimensions(gpu, rng):
    points = tenths(rng, (5000, 3), "f8")
    assert_like_host(gpu, "histogramdd", points, (8, 5, 4), None, True)
    assert_like_host(gpu, "histogramdd", list(points.T), (8, 5, 4))
    assert_like_host(gpu, "histogramdd", points[:, 0], 5)


@pytest.mark.parametrize("dtype", ["i1", "u8", "f4"])
def test_the_bins_of_all_slices_come_from_one_native_call(dtype, on_cupy, rng, monkeypatch):
    values = rng.integers(-100 * (dtype != "u8"), 100, (2, 30, 50)).astype(dtype)
    monkeypatch.delattr("truebin._axes.axis.Axis.slice_thresholds")
    for options in ({}, {"absolute": True, "closed": "right"}):
        assert_like_host(on_cupy, "histogram", values, 7, "slice", True, axis=2, **options)
    lows = rng.integers(0, 60, 30)
    highs = np.where(lows < 30, 2.0**70, 99)  # Some slices have edges that no integer reaches.
    assert_like_host(on_cupy, "histogram", values, 7, [lows, highs], axis=2)
