import json
from functools import partial
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import truebin
from clusters.lazy_checks import assert_same, chunked, random_chunks, tenths
from reference import inputs

CASES = Path(inputs.__file__).with_name("cases.jsonl").read_text().splitlines()
AXES = [None, 0, 1, -1, (0, 2), (0, 1, 2), ()]


@pytest.mark.parametrize("closed", ["left", "right"])
@pytest.mark.parametrize("dtype", inputs.DTYPES, ids=str)
def test_values_on_and_beside_edges_are_counted_as_by_the_oracle(rng, dtype, closed):
    (lo, hi), bins = inputs.random_range(rng, dtype), inputs.random_bins(rng)
    values = rng.permutation(inputs.hard_values(dtype, lo, hi, bins))
    lazy = truebin.histogram(chunked(rng, values), bins, (lo, hi), closed=closed)
    assert_same(lazy.counts, inputs.expected_counts(values, lo, hi, bins, closed))
    assert_same(lazy.edges, truebin.histogram(values, bins, (lo, hi), closed=closed).edges)


@pytest.mark.parametrize("dtype", inputs.DTYPES, ids=str)
def test_fixed_width_functions_agree_with_the_oracle(rng, dtype):
    (lo, hi), bins = inputs.random_range(rng, dtype), inputs.random_bins(rng)
    values = rng.permutation(inputs.hard_values(dtype, lo, hi, bins))
    expected = inputs.expected_indices(values, lo, hi, bins)
    lazy = chunked(rng, values)
    indices = truebin.histogram_fixed_width_bins(lazy, (lo, hi), bins, np.int16, nan="omit")
    assert indices.chunks == lazy.chunks
    assert_same(indices, expected.astype(np.int16))
    assert_same(
        truebin.histogram_fixed_width(lazy, (lo, hi), bins, nan="omit"),
        np.bincount(expected[expected >= 0], minlength=bins).astype(np.int32),
    )


@pytest.mark.parametrize("dtype", inputs.DTYPES, ids=str)
def test_the_automatic_range_spans_the_finite_values_of_all_chunks(rng, dtype):
    values = rng.permutation(inputs.hard_values(dtype, 1, 100, 7))
    with np.errstate(invalid="ignore"):
        finite = values if dtype.kind in "biu" else values[np.isfinite(values)].astype(np.float64)
    lo, hi = finite.min().item(), finite.max().item()
    lazy = truebin.histogram(chunked(rng, values), 7)
    assert_same(lazy.counts, inputs.expected_counts(values, lo + 0, hi + 0, 7))
    assert_same(lazy.edges, truebin.histogram_bin_edges(values, 7))


@pytest.mark.parametrize("case", [*map(json.loads, CASES)], ids=lambda case: case["id"])
def test_reported_bugs_of_other_libraries_do_not_appear(case):
    values = np.tile(np.array(case["values"], case["dtype"]), case.get("repeat", 1))
    if "mask" in case:
        values = np.ma.masked_array(values, case["mask"])
    values = values.reshape(case.get("shape", -1))[:: case.get("step", 1)]
    lazy = da.from_array(values, [size // 3 + 1 for size in values.shape], False, asarray=False)
    options = {name: case.get(name) for name in ("bins", "range", "axis")}
    if "weights" in case:
        options["weights"] = np.array(case["weights"], case.get("weights_dtype"))
    counts = truebin.histogram(lazy, **options).counts.compute()
    if "counts" in case:
        assert_array_equal(counts, np.array(case["counts"], counts.dtype))
    elif "nonzero" in case:
        assert {str(index): counts[index] for index in np.flatnonzero(counts)} == case["nonzero"]
    else:
        assert counts.sum() == case["total"]


@pytest.mark.parametrize("rule", ["exact", "numpy"])
@pytest.mark.parametrize("range", [None, (0, 1), "slice"])
@pytest.mark.parametrize("axis", AXES, ids=str)
def test_axes_weights_and_masks_give_the_result_of_one_machine(rng, axis, range, rule):
    values = tenths(rng, (4, 5, 6), np.float32)
    values = np.ma.masked_array(values, rng.random(values.shape) < 0.1)
    weights, where = rng.integers(-9, 99, (5, 1)), rng.random((4, 1, 6)) < 0.8
    range = None if (range, axis) == ("slice", None) else range
    call = partial(truebin.histogram, bins=10, range=range, axis=axis, rule=rule)
    assert_same(
        call(chunked(rng, values), weights=chunked(rng, weights), where=where),
        call(values, weights=weights, where=where),
        as_declared=rule == "exact",  # NumPy gives a slice without values float64 edges.
    )


@pytest.mark.parametrize("range", [None, (0, 1), "slice"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_densities_are_those_of_the_whole(rng, range, dtype):
    values, weights = tenths(rng, (5, 40), dtype), rng.integers(1, 9, 40) / 4
    call = partial(truebin.histogram, bins=7, range=range, density=True, weights=weights, axis=1)
    assert_same(call(chunked(rng, values)), call(values))


@pytest.mark.parametrize("lazy_bounds", [False, True])
@pytest.mark.parametrize("rule", ["exact", "numpy"])
def test_bounds_for_each_slice_follow_the_chunks(rng, rule, lazy_bounds):
    values = tenths(rng, (4, 30, 5))
    lo, hi = -rng.integers(0, 4, (4, 1)) / 10, rng.integers(5, 12, 5) / 10
    wrap = partial(chunked, rng) if lazy_bounds else np.asarray
    for bounds, given in [((lo, hi), (wrap(lo), wrap(hi))), ((0, hi), (0, wrap(hi)))]:
        assert_same(
            truebin.histogram(chunked(rng, values), 6, given, axis=1, rule=rule),
            truebin.histogram(values, 6, bounds, axis=1, rule=rule),
        )
        assert_same(
            truebin.histogram_fixed_width(chunked(rng, values), given, 6, axis=1),
            truebin.histogram_fixed_width(values, bounds, 6, axis=1),
        )


def test_a_slice_that_needs_float64_edges_widens_those_of_every_chunk():
    values = np.array([[0, 1], [1, np.nextafter(np.float32(1), np.float32(2))]], np.float32)
    lazy = truebin.histogram(da.from_array(values, 1), 10, "slice", axis=1)
    expected = truebin.histogram(values, 10, "slice", axis=1)
    assert (np.diff(expected.edges) > 0).all()
    assert_same(lazy, expected, as_declared=False)


@pytest.mark.parametrize("rule", ["exact", "numpy"])
@pytest.mark.parametrize("bins", ["auto", "fd", "scott", "sturges", [-np.inf, 0.1, 0.3, 0.3, 1]])
def test_estimators_and_listed_edges_give_the_result_of_one_machine(rng, bins, rule):
    values = np.append(tenths(rng, 500), np.nan)
    for range in (None, (0, 1)):
        for function in (truebin.histogram, truebin.histogram_bin_edges):
            call = partial(function, bins=bins, range=range, rule=rule)
            assert_same(call(chunked(rng, values)), call(values))


def test_numpys_rule_gives_numpys_counts(rng):
    values = tenths(rng, 500)
    lazy = truebin.histogram(chunked(rng, values), 10, (0, 1), rule="numpy")
    assert_same(list(lazy), list(np.histogram(values, 10, (0, 1))))


@pytest.mark.parametrize(
    "function", [truebin.histogram_fixed_width, truebin.histogram_fixed_width_bins]
)
def test_tensorflows_rule_reaches_the_chunks(rng, function):
    values = rng.integers(0, 50, 300).astype(np.float64)
    values[:4] = 1, 2, 4, 21
    calls = [partial(function, value_range=(0, n), nbins=k) for n, k in [(49, 49), (42, 38)]]
    assert any((call(values, rule="tensorflow") != call(values)).any() for call in calls)
    for call in calls:
        assert_same(call(chunked(rng, values), rule="tensorflow"), call(values, rule="tensorflow"))


def test_bins_and_ranges_may_be_lazy(rng):
    values, other = tenths(rng, 200, np.float32), tenths(rng, 50, np.float32)
    x, y, bounds = chunked(rng, values), da.from_array(other, 20), (other.min(), other.max())
    for lazy in [(y.min(), y.max()), da.stack([y.min(), y.max()]), dask.delayed(bounds)]:
        assert_same(truebin.histogram(x, 8, lazy), truebin.histogram(values, 8, bounds))
        assert_same(
            truebin.histogram_fixed_width_bins(x, lazy, 8),
            truebin.histogram_fixed_width_bins(values, bounds, 8),
        )
    assert_same(
        truebin.histogram(x, 8, (0, y.max()), rule="numpy"),
        truebin.histogram(values, 8, (0, other.max()), rule="numpy"),
    )
    for bins in (6, "sqrt"):
        lazy, known = truebin.histogram_bin_edges(y, bins), truebin.histogram_bin_edges(other, bins)
        assert_same(truebin.histogram(x, lazy), truebin.histogram(values, known))
        assert_same(truebin.histogram2d(x, x, lazy), truebin.histogram2d(values, values, known))
    assert_same(truebin.histogram(x, [-1, y.min(), 9]), truebin.histogram(values, [-1, -0.5, 9]))


def test_chunk_sizes_may_be_unknown(rng):
    values, weights = tenths(rng, (60, 3)), rng.integers(0, 9, (60, 3))
    x, w = da.from_array(values, (7, 2)), da.from_array(weights, (7, 2))
    keep, lazy_keep = values[:, 0] > 0.2, x[:, 0] > 0.2
    assert np.isnan(x[lazy_keep].shape[0])
    for axis in (None, 0, 1):
        call = partial(truebin.histogram, range=None if axis is None else "slice", axis=axis)
        assert_same(
            call(x[lazy_keep], weights=w[lazy_keep], where=[True, False, True]),
            call(values[keep], weights=weights[keep], where=[True, False, True]),
        )
    assert_same(truebin.histogramdd(x[lazy_keep], 3), truebin.histogramdd(values[keep], 3))
    assert_same(
        truebin.histogram_fixed_width_bins(x[lazy_keep], (0, 1)),
        truebin.histogram_fixed_width_bins(values[keep], (0, 1)),
    )


@pytest.mark.parametrize(
    "weights",
    [2, 0.5, [1, 2, 3, 4], pd.array([1, None, 3, 4]), np.array([1, 2, 3, 4], ">i2")],
    ids=["integer", "float", "list", "nullable", "swapped"],
)
def test_weights_may_be_in_memory(weights):
    values = np.array([0.1, 0.2, 0.3, 0.3])
    call = partial(truebin.histogram, bins=4, range=(0, 0.4), weights=weights)
    assert_same(call(da.from_array(values, 3)), call(values))


def test_integers_stay_exact_beyond_2_to_the_53():
    values = da.from_array(np.arange(2**63 + 1, 2**63 + 6, dtype=np.uint64), 2)
    counts = truebin.histogram(values, 2, weights=2**60 + 1).counts.compute()
    assert counts.tolist() == [2 * (2**60 + 1), 3 * (2**60 + 1)]


@pytest.mark.parametrize("range", [None, "slice", ("2024-01-02", "2024-01-09")])
def test_times_are_binned_as_times(rng, range):
    values = np.datetime64("2024-01-01", "s") + rng.integers(0, 10**6, (3, 50)).astype("m8[s]")
    values[0, :5] = values[1] = np.datetime64("NaT", "s")
    call = partial(truebin.histogram, bins=7, range=range, axis=1, closed="right")
    assert_same(call(chunked(rng, values)), call(values))


@pytest.mark.parametrize("shape", [(), (0,), (0, 3), (3, 0), (1,)], ids=str)
def test_arrays_with_few_or_no_values_work(rng, shape):
    values = np.full(shape, 3, np.float32)
    lazy, weights = chunked(rng, values), chunked(rng, values)
    for axis in (None, *range(len(shape))):
        call = partial(truebin.histogram, range=None if axis is None else "slice", axis=axis)
        assert_same(call(lazy, weights=weights), call(values, weights=values))
    assert_same(
        truebin.histogram_fixed_width_bins(lazy, (0, 5), 5), np.full(shape, 3, dtype=np.int32)
    )


@pytest.mark.parametrize("rule", ["exact", "numpy"])
@pytest.mark.parametrize("density", [False, True])
@pytest.mark.parametrize(
    ("bins", "range"),
    [(4, None), ((10, 3), ((0, 1), None)), ([0, 0.3, 1], None), (([0, 0.3, 1], 5), None)],
    ids=str,
)
def test_two_dimensions_give_the_result_of_one_machine(rng, bins, range, density, rule):
    x, y = tenths(rng, (9, 20), np.float32), rng.integers(0, 3, (9, 20), np.uint8)
    weights, where = rng.integers(1, 9, 20), rng.random((9, 20)) < 0.9
    call = partial(truebin.histogram2d, bins=bins, range=range, density=density, rule=rule)
    assert_same(
        call(chunked(rng, x), chunked(rng, y), weights=weights, where=chunked(rng, where)),
        call(x, y, weights=weights, where=where),
    )


def test_points_are_counted_as_by_the_oracle_however_the_sample_is_laid_out(rng):
    sample, bins = tenths(rng, (300, 3)), (10, 5, 2)
    slots = [inputs.expected_slots(sample[:, i], 0, 1, n, "right") for i, n in enumerate(bins)]
    padded = np.zeros([n + 2 for n in bins], np.int64)
    np.add.at(padded, tuple(one + 1 for one in slots), 1)
    columns = [chunked(rng, sample[:, 0]), sample[:, 1], chunked(rng, sample[:, 2])]
    for lazy in (da.from_array(sample, (70, 3)), da.from_array(sample, (70, 2)), columns):
        counts, _ = truebin.histogramdd(lazy, bins, [(0, 1)] * 3, closed="right")
        assert_same(counts, padded[1:-1, 1:-1, 1:-1])


def test_histogramdd_takes_weights_estimators_and_a_single_dimension(rng):
    sample, weights = tenths(rng, (300, 2)), rng.integers(0, 9, 300)
    lazy = da.from_array(sample, random_chunks(rng, sample.shape))
    assert_same(
        truebin.histogramdd(lazy, weights=chunked(rng, weights)),
        truebin.histogramdd(sample, weights=weights),
    )
    assert_same(truebin.histogramdd(lazy, ["sqrt", 3]), truebin.histogramdd(sample, ["sqrt", 3]))
    assert_same(truebin.histogramdd(lazy[:, 0]), truebin.histogramdd(sample[:, 0]))
    assert_same(truebin.histogramdd(list(lazy[:3, 0])), truebin.histogramdd(sample[:3, 0]))


def test_out_is_filled_at_once_and_gives_the_bin_count():
    out = np.full(4, -1, np.int8)
    counts, edges = truebin.histogram(da.arange(9, chunks=2), out=out)
    assert counts is out
    assert out.tolist() == [2, 2, 2, 3]
    assert_array_equal(edges, np.array([0.0, 2, 4, 6, 8]), strict=True)


def test_a_chunk_of_another_type_is_converted_where_nothing_is_lost():
    values = da.arange(6, chunks=2).map_blocks(np.copy, dtype=np.float32)
    assert_same(truebin.histogram(values, 3), truebin.histogram(np.arange(6, dtype=np.float32), 3))
