"""What must hold in every framework, however the call is run.

A test module subclasses these and gives a fixture `way`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import truebin
from reference import inputs, oracle


class Way(NamedTuple):
    """`run(function, *arrays)` calls the function on tensors, and returns NumPy arrays."""

    run: Callable[..., Any]
    raises_on_nan: bool = True


def flat_results(found, to_numpy):
    if isinstance(found, (tuple, list)):
        return [flat_results(one, to_numpy) for one in found]
    return to_numpy(found)


def ranges_for(dtype):
    """Ordinary ones, an edge among subnormals, and the ends of the type."""
    if dtype.kind in "biu":
        limits = np.iinfo(np.uint8 if dtype.kind == "b" else dtype)
        wide = [(limits.min, limits.max + 1, 5), (limits.max - 3, limits.max + 0.0 + 4096, 3)]
        return [(0, 42, 38), (-100.5, 120, 7), *wide]
    limits = ml_dtypes.finfo(dtype)
    tiny, huge = float(limits.smallest_subnormal), float(limits.max)
    return [(-1, 1, 20), (0.1, 0.7, 6), (-6 * tiny, 6 * tiny, 4), (-huge, huge, 3)]


def tenths(rng, shape, dtype=np.float32):
    """On and beside the edges of ten bins in (0, 1), with everything else that the type has."""
    return rng.choice(inputs.hard_values(dtype, 0, 1, 10), shape)


def finite_tenths(rng, shape):
    values = inputs.beside(oracle.edges(np.dtype("f4"), 0, 1, 10), np.dtype("f4"))
    return rng.choice(values, shape)


def slots_in_tenths(values):
    """Each value's bin, or 10 where `histogram` does not count it."""
    slots = inputs.expected_slots(values, 0, 1, 10)
    return np.where((slots < 0) | (slots > 9), 10, slots)


def gradient_case(rng):
    """Values, weights, a factor for each count, and the gradient of the sum of the products."""
    values, factors = tenths(rng, (3, 50)), rng.integers(1, 100, (3, 10)).astype(np.float32)
    padded = np.pad(factors, [(0, 0), (0, 1)])
    expected = np.take_along_axis(padded, slots_in_tenths(values), 1)
    return values, rng.integers(1, 9, (3, 50)).astype(np.float32), factors, expected


def density_gradient(values, weights, factors):
    """Of sum(factors * density) for ten bins in (0, 1), by the quotient rule."""
    slots = slots_in_tenths(values)
    sums = np.bincount(slots, weights, 11)[:10]
    widths = np.diff([float(edge) for edge in oracle.edges(values.dtype, 0, 1, 10)])
    scaled = factors / widths / sums.sum()
    return np.append(scaled - (scaled * sums).sum() / sums.sum(), 0)[slots]


def check_type(way, dtype):
    cases, sides = ranges_for(dtype), ["left", "right", "right", "left"]
    arrays = [inputs.hard_values(dtype, *case) for case in cases]

    def everything(*tensors):
        return [
            [
                truebin.histogram_fixed_width_bins(x, (lo, hi), bins, nan="omit"),
                truebin.histogram(x, bins, (lo, hi), closed=closed).counts,
            ]
            for x, (lo, hi, bins), closed in zip(tensors, cases, sides, strict=True)
        ]

    found = way.run(everything, *arrays)
    for (indices, counts), values, case, closed in zip(found, arrays, cases, sides, strict=True):
        assert_array_equal(indices, inputs.expected_indices(values, *case))
        assert_array_equal(counts, inputs.expected_counts(values, *case, closed))


def check_like_numpy(way, function, *arrays):
    """For options whose meaning the tests of NumPy arrays establish."""
    expected = flat_results(function(*arrays), np.asarray)
    found = way.run(function, *arrays)
    assert len(found) == len(expected)
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.shape == theirs.shape
        assert ours.dtype.kind == theirs.dtype.kind
        assert_array_equal(ours, theirs.astype(ours.dtype))
    return found


def check_blocks(way, rng, block, shortest=0):
    """For a graph that counts `block` values at a time, and is traced for any length."""
    for size in (shortest, block - 1, block, 3 * block + 5):
        hard = inputs.hard_values(np.dtype("f4"), 0, 1, 10)
        picks, where = rng.integers(0, len(hard), size), rng.random(size) < 0.7
        expected = np.bincount(slots_in_tenths(hard)[picks[where]], minlength=11)[:10]
        assert_array_equal(way.run(tenths_where, hard[picks], where), expected)


def tenths_where(x, where):
    return truebin.histogram(x, 10, (0, 1), where=where).counts


def check_ladders_need_a_range(way):
    for bins, bounds in [(truebin.Width(1), None), (truebin.Log(per_decade=1), (1, None))]:
        with pytest.raises(Exception, match="a ladder with a constant range"):
            way.run(partial(truebin.histogram, bins=bins, range=bounds), np.ones(2, np.float32))
    with pytest.raises(Exception, match="a constant range"):
        way.run(lambda x: truebin.histogram2d(x, x, [2, truebin.Width(1)], [x, x]), np.ones(2))


def joint_gradient_case(rng):
    """Returns a function of weights in two dimensions, its arguments, and its sum's gradient."""
    x, y = tenths(rng, (2, 80))
    factors = rng.integers(1, 100, (10, 10)).astype(np.float32)

    def weighted(weights, x, y, factors):
        return truebin.histogram2d(x, y, 10, [(0, 1)] * 2, weights=weights).counts * factors

    expected = np.pad(factors, (0, 1))[slots_in_tenths(x), slots_in_tenths(y)]
    return weighted, (np.ones(80, np.float32), x, y, factors), expected


class ConstantRanges:
    def test_edges_are_the_oracles(self, way, rng):
        _, edges = way.run(lambda x: truebin.histogram(x, 7, (0.1, 0.8)), tenths(rng, 9))
        assert edges.dtype == np.float32
        assert edges.tolist() == [float(one) for one in oracle.edges(edges.dtype, 0.1, 0.8, 7)]

    def test_fixed_width_counts_are_those_of_the_oracles_indices(self, way, rng):
        values = tenths(rng, (7, 50))
        counts = way.run(lambda x: truebin.histogram_fixed_width(x, (0, 1), 10, nan="omit"), values)
        indices = inputs.expected_indices(values, 0, 1, 10).ravel()
        assert counts.dtype == np.int32
        assert_array_equal(counts, np.bincount(indices + 1, minlength=11)[1:])

    def test_random_ranges_are_binned_as_the_oracle_says(self, way, rng):
        dtype = np.dtype(np.float32)
        cases = [(*inputs.random_range(rng, dtype), inputs.random_bins(rng)) for _ in range(5)]
        arrays = [inputs.hard_values(dtype, *case) for case in cases]

        def indices(*tensors):
            return [
                truebin.histogram_fixed_width_bins(x, case[:2], case[2], nan="omit")
                for x, case in zip(tensors, cases, strict=True)
            ]

        for found, values, case in zip(way.run(indices, *arrays), arrays, cases, strict=True):
            assert_array_equal(found, inputs.expected_indices(values, *case))

    def test_options_mean_what_they_do_for_numpy_arrays(self, way, rng):
        listed = [-np.inf, 0, 1e-42, 0.3, 0.3, 0.7]
        lows = np.array([0, 0.1, -1])

        def calls(x, weights, small, where):
            return [
                *truebin.histogram(x, 10, (0, 1), axis=(0, -1), where=where),
                *truebin.histogram(x, 10, (0, 1), axis=()),
                *truebin.histogram(x, 5, (lows, 1), axis=(0, 2)),
                *truebin.histogram(x, listed, closed="right"),
                *truebin.histogram(x, 10, (0.5, 0.5)),
                *truebin.histogram(x, 10, (0, 1), weights=weights, axis=1),
                *truebin.histogram(x, 10, (0, 1), weights=small, dtype=np.int16),
                *truebin.histogram(x, 30, (0.1, 0.7), rule="numpy", dtype=np.float32),
                truebin.histogram_bin_edges(x, 3, (0, 0.3)),
                truebin.histogram_fixed_width(x, (lows, 0.9), 9, axis=(0, 2), nan="omit"),
                truebin.histogram_fixed_width(x, (0, 1), 10, nan="omit", rule="tensorflow"),
                truebin.histogram_fixed_width_bins(x, (0, 1), 10, np.int8, nan="omit", threads=1),
            ]

        weights = rng.integers(-8, 8, (3, 1)).astype(np.float32) / 4
        small, where = rng.integers(-9, 9, 20).astype(np.int8), rng.random((4, 1, 20)) < 0.7
        check_like_numpy(way, calls, tenths(rng, (4, 3, 20)), weights, small, where)

    def test_ladders_magnitudes_and_indices_are_those_of_numpy_arrays(self, way, rng):
        def calls(x, whole, where):
            return [
                *truebin.histogram(x, truebin.Width(0.1), (0.05, 0.95)),
                *truebin.histogram(x, truebin.Width(0.2, 0.1), (0, 1), closed="right", axis=1),
                *truebin.histogram(x, truebin.Log(per_decade=2), (0.01, 1), absolute=True),
                *truebin.histogram(x, 10, (0, 1), absolute=True),
                *truebin.histogram(whole, 8, (0, 128), absolute=True),
                *truebin.histogram_bin_indices(x, 10, (0, 1), where=where, dtype=np.int8),
                *truebin.histogram_bin_indices(whole, truebin.Width(7), (-128, 100)),
            ]

        values = tenths(rng, (2, 200))
        values[1] = -values[1]
        whole = np.arange(-128, 128, dtype=np.int8)
        check_like_numpy(way, calls, values, whole, rng.random(200) < 0.7)

    def test_several_dimensions_are_binned_as_the_oracle_says(self, way, rng):
        def calls(x, y, sample, weights):
            unit, listed = [(0, 1)] * 2, [0, 0.3, 1]
            counts, edges = truebin.histogramdd(sample, [3, listed], unit, where=x > 0.2)
            return [
                *truebin.histogram2d(x, y, 10, unit),
                *truebin.histogram2d(x, sample[:, :1], [2, truebin.Width(0.3)], unit, axis=1),
                truebin.histogramdd([x, y, x], 2, [(0, 1)] * 3, weights=weights).counts,
                counts,
                *edges,
            ]

        x, y = (np.where(abs(one) < 9, one, np.nan) for one in tenths(rng, (2, 300)))
        arrays = x, y, np.stack([y, x], 1), rng.integers(1, 9, 300).astype(np.float32)
        expected = np.zeros((11, 11), int)
        np.add.at(expected, (slots_in_tenths(x), slots_in_tenths(y)), 1)
        assert_array_equal(check_like_numpy(way, calls, *arrays)[0], expected[:10, :10])

    def test_empty_and_scalar_tensors_are_counted(self, way):
        def calls(empty, scalar):
            return [
                *truebin.histogram(empty, 3, (0, 1)),
                *truebin.histogram(empty, 3, (0, 1), axis=0),
                *truebin.histogram(empty, 3, (0, 1), axis=1),
                truebin.histogram_fixed_width_bins(empty, (0, 1), 3),
                truebin.histogram_fixed_width(scalar, (0, 1), 10),
                truebin.histogram_fixed_width_bins(scalar, (0, 1), 10),
            ]

        check_like_numpy(way, calls, np.zeros((0, 2), np.float32), np.array(0.3, np.float32))

    def test_density_integrates_to_one(self, way, rng):
        values, weights = tenths(rng, 99), rng.random(99).astype(np.float32)

        def calls(x, w):
            return [truebin.histogram(x, 10, (0, 1), True, one).counts for one in (None, w)]

        for found, w in zip(way.run(calls, values, weights), (None, weights), strict=True):
            sums = np.bincount(slots_in_tenths(values), w, 11)[:10]
            assert_allclose(found, sums / sums.sum() * 10, rtol=1e-5)

    def test_nan_raises_where_it_can_and_is_else_omitted(self, way):
        values = np.array([0.3, np.nan], np.float32)

        def calls(x):
            return [
                truebin.histogram_fixed_width(x, (0, 1), 2),
                truebin.histogram_fixed_width_bins(x, (0, 1), 2),
            ]

        if way.raises_on_nan:
            with pytest.raises(Exception, match="values holds NaN"):
                way.run(calls, values)
        else:
            assert [one.tolist() for one in way.run(calls, values)] == [[1, 0], [0, -1]]

    def test_results_that_do_not_fit_their_type_are_an_error(self, way):
        values = np.ones(300, np.float32)
        for function in (truebin.histogram_fixed_width, truebin.histogram_fixed_width_bins):
            with pytest.raises(Exception, match="not fit dtype int8"):
                way.run(lambda x, f=function: f(x, (0, 1), 200, np.int8), values)

    @pytest.mark.parametrize(
        ("call", "message"),
        [
            (lambda x: truebin.histogram_fixed_width(x, (1, 1)), "larger than its min"),
            (lambda x: truebin.histogram_fixed_width(x, (0, 1, 2)), "vector of two numbers"),
            (lambda x: truebin.histogram_fixed_width(x, (0, 1), 0), "nbins must be positive"),
            (lambda x: truebin.histogram_fixed_width(x, (0, 1), 2, np.float32), "integer type"),
            (lambda x: truebin.histogram(x, 2.5, (0, 1)), "bins must be an integer scalar"),
            (lambda x: truebin.histogram(x, 2, (0, np.inf)), "must be finite"),
            (lambda x: truebin.histogram(x, [1, 0]), "must increase"),
            (lambda x: truebin.histogram(x, 2, (0, 1), where=x), "where must be boolean"),
            (lambda x: truebin.histogram(x, 2, (0, 1), weights=[1, 2]), "same shape"),
        ],
    )
    def test_bad_arguments_are_named(self, way, call, message):
        with pytest.raises(Exception, match=message):
            way.run(call, np.zeros(3, np.float32))


class RunTimeRanges:
    @pytest.mark.parametrize(
        ("dtype", "lo", "hi"),
        [("f4", 0.1, 0.7), ("f4", -6e-42, 6e-42), ("f2", -1, 2), ("i4", -7, 2**31 - 1)],
    )
    def test_a_tensor_or_the_data_may_give_the_range(self, way, dtype, lo, hi):
        bounds = np.array([lo, hi], dtype)
        hard = inputs.hard_values(dtype, *bounds.tolist(), 6)
        with np.errstate(invalid="ignore"):
            inside = hard[~np.isfinite(hard) | ((hard >= bounds[0]) & (hard <= bounds[1]))]

        def calls(x, inside, bounds):
            return [
                truebin.histogram_fixed_width_bins(x, bounds, 6, nan="omit"),
                truebin.histogram(x, 6, (bounds[0], bounds[1])).counts,
                truebin.histogram(inside, 6).counts,
            ]

        indices, counts, automatic = way.run(calls, hard, inside, bounds)
        assert_array_equal(indices, inputs.expected_indices(hard, *bounds, 6))
        assert_array_equal(counts, inputs.expected_counts(hard, *bounds, 6))
        assert_array_equal(automatic, inputs.expected_counts(inside, *bounds, 6))

    def test_run_time_options_mean_what_they_do_for_numpy_arrays(self, way, rng):
        def calls(x, highs, edges, where):
            return [
                *truebin.histogram(x, 10, axis=1, where=where),
                *truebin.histogram(x, 10, "slice", axis=1, where=where),
                *truebin.histogram(x, 10, (0.1, highs), axis=1),
                *truebin.histogram(x, edges),
                *truebin.histogram(x[:0], 4),
                *truebin.histogram(x, 10, rule="numpy"),
                truebin.histogram_bin_edges(x),
                truebin.histogram_fixed_width(x, (0.1, highs), 4, axis=1),
                *truebin.histogram(-x, 10, absolute=True),
                *truebin.histogram_bin_indices(x, 10, where=where),
                *truebin.histogram2d(x[0], x[1], [3, edges], where=where[0]),
            ]

        where = rng.random((3, 40)) < np.array([[0.5], [0], [1]])
        highs, edges = np.array([0.5, 0.9, 1.1], "f4"), np.array([0, 1e-45, 0.3, 0.7], "f4")
        check_like_numpy(way, calls, finite_tenths(rng, (3, 40)), highs, edges, where)

    def test_a_bad_range_is_an_error_when_it_becomes_known(self, way):
        with pytest.raises(Exception, match="larger than its min"):
            way.run(truebin.histogram_fixed_width, np.zeros(3, "f4"), np.array([1, 1], "f4"))


# Functions of one example (x, weights, bound, edges), for vmap.
BATCHED = {
    "constant": lambda x, w, b, e: truebin.histogram(x, 10, (0, 1)),
    "automatic": lambda x, w, b, e: truebin.histogram(x, 10, weights=w),
    "automatic with an axis": lambda x, w, b, e: truebin.histogram(x, 10, axis=1),
    "by slice": lambda x, w, b, e: truebin.histogram(x, 10, "slice", weights=w, axis=0),
    "own bound": lambda x, w, b, e: truebin.histogram(x, 10, (0, b)),
    "own bound with an axis": lambda x, w, b, e: truebin.histogram(x, 10, (0, b), axis=1),
    "bounds by slice": lambda x, w, b, e: truebin.histogram(x, 10, (0, w), axis=0),
    "own edges": lambda x, w, b, e: truebin.histogram(x, e),
    "indices": lambda x, w, b, e: truebin.histogram_bin_indices(x, truebin.Width(0.1), (0, 1)),
    "two dimensions": lambda x, w, b, e: (
        *truebin.histogram2d(x[0], w, 4, [(0, 1), (0, 4)]),
        *truebin.histogram2d(x[0], x[1], [3, e], weights=w),
    ),
    "only edges": lambda x, w, b, e: (truebin.histogram_bin_edges(x),),
    "fixed width": lambda x, w, b, e: (
        truebin.histogram_fixed_width(x, (0, 1), 10, axis=1),
        truebin.histogram_fixed_width(x, (0, b), 10),
        truebin.histogram_fixed_width(x, (0, b), 10, rule="tensorflow"),
        truebin.histogram_fixed_width_bins(x, (0, 1), 10),
        truebin.histogram_fixed_width_bins(x, (0, b), 10),
    ),
}


def check_vmap(way, rng, vmap, function):
    """`vmap(function, axes)`. Values are mapped along an inner axis, and then not at all."""
    values, weights = finite_tenths(rng, (2, 3, 30)), rng.integers(1, 5, (3, 30)).astype("f4")
    bounds, edges = np.array([0.5, 1, 2], "f4"), np.sort(finite_tenths(rng, (3, 4)))
    for axis, given in ((1, values), (None, values[:, 0])):
        found = way.run(vmap(function, (axis, 0, 0, 0)), given, weights, bounds, edges)
        for index in range(3):
            example = given if axis is None else given[:, index]
            expected = function(example, weights[index], bounds[index], edges[index])
            for ours, theirs in zip(found, expected, strict=True):
                narrow = theirs.astype(ours.dtype)
                if narrow.dtype != theirs.dtype and narrow.dtype.kind == "f":
                    are_together = (np.diff(narrow) == 0) & (np.diff(theirs) != 0)
                    narrow[are_together.any(-1) & np.isnan(ours[index]).all(-1)] = np.nan
                assert_array_equal(ours[index], narrow)
