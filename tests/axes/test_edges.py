"""Listed edges, estimators and times."""

import datetime
from bisect import bisect_left, bisect_right

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import truebin
from reference import inputs
from systems import skip_before_numpy
from truebin import _core
from truebin._axes import listed


def counts_between(values, edges, closed):
    """Python compares its ints and floats exactly."""
    search = bisect_right if closed == "left" else bisect_left
    with np.errstate(invalid="ignore"):
        numbers = (values if values.dtype.kind in "biu" else values.astype(np.float64)).tolist()
    inside = [x for x in numbers if edges[0] <= x <= edges[-1]]
    bins = [min(max(search(edges, x) - 1, 0), len(edges) - 2) for x in inside]
    return np.bincount(np.array(bins, int), minlength=len(edges) - 1).tolist()


EDGES = [
    [0, 1],
    [0, 0, 1, 1, 2.5, 2.5],
    [-np.inf, -1e300, -5e-324, 0, 0.1, 1e300, np.inf],
    [-np.inf, -np.inf, 0, np.inf, np.inf],
    np.arange(-20, 200) / 4,
    [-np.inf, *np.arange(-20, 30) / 10, np.inf],
    [-np.inf, *range(3, 9)],
    np.geomspace(1e-3, 1e19, 300),
    np.array([-(2**63), -1, 2**53 + 1, 2**53 + 1, 2**62 + 1, 2**63 - 1]),
    np.array([0, 2**63 + 1, 2**64 - 1], np.uint64),
]


@pytest.mark.parametrize("dtype", inputs.DTYPES[:14], ids=str)
@pytest.mark.parametrize("method", [None, "scan", "buckets", "search"])
def test_listed_edges_are_compared_exactly(dtype, method, tune):
    tune(forced_method=-1 if method is None else _core.METHODS.index(method))
    for given in EDGES:
        finite = [edge for edge in np.asarray(given).tolist() if abs(edge) < np.inf]
        values = np.concatenate([inputs.beside(finite, dtype), inputs.extremes(dtype)])
        for closed in ("left", "right"):
            counts, edges = truebin.histogram(values, given, closed=closed)
            assert counts.tolist() == counts_between(values, edges.tolist(), closed), given
            assert dtype == np.float32 or np.array_equal(edges, given)


def method_for(edges, dtype, closed="left"):
    code, wide = _core.TYPES.index(dtype), np.asarray(edges, dtype).astype(np.float64)
    return _core.METHODS[_core.Binning.from_edges(code, wide, closed == "right").method]


def uneven_edges(rng, dtype):
    limits, ladder = np.finfo(dtype), np.geomspace(1e-6, 1e9, 150)
    yield from (ladder, -ladder[::-1], [0, *ladder], [*-ladder[::-1], *ladder])
    yield [-np.inf, *-ladder[::-1], -0.0, 0, *ladder, np.inf]
    yield [-1e30, *np.linspace(-0.7, 2.1, 41), 1e30]
    yield np.repeat(ladder, rng.integers(1, 4, len(ladder)))
    yield [limits.min, -1, -limits.smallest_subnormal, limits.smallest_subnormal, 3, limits.max]
    with np.errstate(under="ignore"):  # Many edges share the few buckets of the subnormal numbers.
        fine = np.geomspace(float(limits.smallest_subnormal), 1e3, 1200).astype(dtype)
    yield from (fine, [*-fine[::-1], *fine], [*-fine[::-1], 0, 5])
    for size in (2, 3, 40, 1500):
        yield np.sort(rng.normal(size=size))
        numbers = rng.integers(0, 256, size * limits.bits // 8, np.uint8).view(dtype)
        yield np.sort([*numbers[~np.isnan(numbers)], 0, 1])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("closed", ["left", "right"])
def test_buckets_pass_their_proof_for_any_edges(dtype, closed, tune, rng):
    tune(forced_method=_core.METHODS.index("buckets"))
    anywhere = rng.integers(0, 256, 2**14, np.uint8).view(dtype)  # With NaN of every sort.
    for given in uneven_edges(rng, dtype):
        edges = np.asarray(given, dtype)
        assert method_for(edges, dtype, closed) == "buckets", given
        with np.errstate(over="ignore", under="ignore"):
            beside = [np.nextafter(edges, edges.dtype.type(end)) for end in (-np.inf, np.inf)]
        values = np.concatenate([edges, *beside, anywhere, inputs.extremes(edges.dtype)])
        counts, _ = truebin.histogram(values, edges, closed=closed)
        assert counts.tolist() == counts_between(values, edges.tolist(), closed), given


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("closed", ["left", "right"])
def test_infinite_ends_do_not_change_how_even_edges_are_located(dtype, closed, isa):
    even = np.arange(-50, 51) / 4
    for edges in ([-np.inf, *even], [*even, np.inf], [-np.inf, *even, np.inf]):
        assert method_for(edges, dtype, closed) in ("direct", "through_zero", "formula")


def test_edges_are_rounded_for_float32_unless_distinct_ones_would_collide():
    values = np.array([0.7], np.float32)  # Just below seven tenths.
    counts, edges = truebin.histogram(values, [0, 0.7, 1])
    assert (counts.tolist(), edges.dtype) == ([0, 1], np.float32)
    counts, edges = truebin.histogram(values, [0, 0.7, 1, 1 + 1e-12])
    assert (counts.tolist(), edges.dtype) == ([1, 0, 0], np.float64)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i4"])
def test_returned_edges_reproduce_the_counts(dtype, rng):
    for _ in range(30):
        lo, hi = np.sort(rng.choice(2000, 2, replace=False) - 1000) / 10
        values = inputs.hard_values(dtype, lo, hi, 30)
        counts, edges = truebin.histogram(values, 30, (lo, hi))
        assert np.array_equal(truebin.histogram(values, edges).counts, counts)
        assert np.array_equal(truebin.histogram_bin_edges(values, 30, (lo, hi)), edges)


@pytest.mark.parametrize("name", ["auto", "doane", "fd", "rice", "scott", "sqrt", "sturges"])
@pytest.mark.parametrize("bounds", [None, (-100, 250)])
@pytest.mark.parametrize("dtype", ["f2", ">f4", "i2"])
def test_estimators_choose_numpys_count_from_the_finite_selected_values(name, bounds, dtype, rng):
    clean = (rng.normal(size=900) * 100).astype(dtype)
    count = (
        len(np.histogram_bin_edges(clean.astype("f8") if dtype == "f2" else clean, name, bounds))
        - 1
    )
    extra = np.array([9999, np.nan, np.inf] if "f" in dtype else [9999], dtype)
    dirty = np.ma.masked_equal(np.concatenate([clean, extra], dtype=dtype), extra[0])
    for ours, plain in zip(
        truebin.histogram(dirty, name, bounds), truebin.histogram(clean, count, bounds), strict=True
    ):
        assert np.array_equal(ours, plain)


@pytest.mark.parametrize("dtype", ["f4", "f8", "u1", "i8"])
@pytest.mark.parametrize("size", [2, 3, 4, 5, 70_001, 140_002])
def test_estimators_read_long_and_strided_values_in_stretches(dtype, size, rng):
    if "f" not in dtype and size > 5:
        skip_before_numpy("2.1.0", "gives integers bins that are narrower than 1")
    clean = (rng.gamma(2, 12, size) % 250).astype(dtype)
    dirty = np.concatenate([clean, np.array([np.nan, -np.inf] if "f" in dtype else [], dtype)])
    dirty = np.stack([rng.permutation(dirty)] * 2, 1)[::-1, 0]
    for name in ("fd", "sqrt", "sturges"):
        for bounds in (None, (10, 60)):
            expected = len(np.histogram_bin_edges(clean, name, bounds))
            assert len(truebin.histogram_bin_edges(dirty, name, bounds)) == expected, name


def test_estimators_work_where_numpys_edges_would_collide():
    values = 1_700_000_000_000_000_000 + np.arange(100)
    assert truebin.histogram(values, "sqrt").counts.tolist() == [10] * 10


@pytest.mark.parametrize(
    ("name", "values", "bounds"), [("fd", [*range(99), 1e15], None), ("sqrt", [0, 1.0], (0, 1e15))]
)
def test_an_estimate_beyond_the_limit_is_refused_at_once(name, values, bounds):
    with pytest.raises(ValueError, match=r"limit is 2\*\*28"):
        truebin.histogram(values, name, bounds)


DAYS = np.array(["2024-01-01", "2024-01-04", "NaT", "2024-01-05", "2024-01-11"], "M8[D]")


@pytest.mark.parametrize(
    ("closed", "counts", "inner"), [("left", [2, 1, 1], [5, 8]), ("right", [2, 1, 1], [4, 7])]
)
def test_edges_of_times_are_whole_ticks_that_reproduce_the_counts(closed, counts, inner, isa):
    found, edges = truebin.histogram(DAYS, 3, closed=closed)
    assert found.tolist() == counts
    assert edges.tolist() == [datetime.date(2024, 1, day) for day in (1, *inner, 11)]
    assert truebin.histogram(DAYS, edges, closed=closed).counts.tolist() == counts
    day = np.timedelta64(1, "D")
    by_row = truebin.histogram(np.stack([DAYS, DAYS + day]), 3, "slice", axis=1, closed=closed)
    assert np.array_equal(by_row.edges, [edges, edges + day])


@pytest.mark.parametrize(
    "bounds",
    [
        ("2024-01-01", "2024-01-09"),
        np.array(["2024-01-01T00", "2024-01-09T00"], "M8[h]"),
        (datetime.date(2024, 1, 1), datetime.datetime(2024, 1, 9)),
        (pd.Timestamp("2024-01-01T01:00+01:00"), pd.Timestamp("2024-01-09")),
    ],
)
@pytest.mark.parametrize("unit", ["M8[D]", ">M8[ns]"])
def test_times_take_bounds_of_their_own_kind(bounds, unit):
    assert truebin.histogram(DAYS.astype(unit), 2, bounds).counts.tolist() == [2, 1]
    found = truebin.histogram_fixed_width_bins(DAYS.astype(unit), bounds, 2, nan="omit")
    assert found.tolist() == [0, 0, -1, 1, 1]


def test_durations_and_nanoseconds_stay_exact():
    ticks = np.array([0, 2**60, 2**60 + 1, 2**61 + 2], "m8[ns]")
    assert truebin.histogram(ticks, 2).counts.tolist() == [2, 2]
    bounds = datetime.timedelta(0), np.timedelta64(1, "s")
    assert truebin.histogram(ticks, 1, bounds).counts.tolist() == [1]


def test_one_time_gets_distinct_edges():
    counts, edges = truebin.histogram(DAYS[:1], 10)
    assert counts.sum() == 1
    assert (edges[:-1] < edges[1:]).all()


@pytest.mark.parametrize(
    ("values", "bounds", "cause"),
    [
        (DAYS, (0, 1), "times of its own kind"),
        (DAYS, np.array([0, 1], "m8[D]"), "times of its own kind"),
        (DAYS, ("2024-01-01", "NaT"), "finite"),
        (DAYS, ("2024-01-01", "2024-01-02T12"), "cannot hold that exactly"),
        (DAYS.astype("M8[ns]"), ("2024-01-01", "9999-01-01"), "cannot hold that exactly"),
        ([1.0], DAYS[:2], "two numbers"),
    ],
)
def test_bounds_that_do_not_suit_the_data(values, bounds, cause):
    with pytest.raises(ValueError, match=cause):
        truebin.histogram(values, 2, bounds)


@pytest.mark.parametrize(
    "name", ["auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges"]
)
@pytest.mark.filterwarnings("ignore:The number of bins estimated")
def test_estimators_round_as_numpys_do(name, rng):
    """Sizes such as squares and cubes put the count on a whole number, where one bit decides."""
    for size in [*range(1, 30), 64, 100, 125, 256, 900, 1000]:
        for dtype in ("f4", "f8", "i4"):
            values = (rng.normal(size=size) * 1000).astype(dtype)
            if name != "auto" or np.lib.NumpyVersion(np.__version__) >= "2.3.0":
                expected = np.histogram_bin_edges(values, name)
                assert len(truebin.histogram_bin_edges(values, name)) == len(expected)


@pytest.mark.parametrize("name", ["auto", "doane", "fd", "rice", "scott", "sqrt", "sturges"])
@pytest.mark.parametrize(("dtype", "exponent"), [("f4", 124), ("f4", -140), ("f8", 1020)])
def test_estimators_do_not_depend_on_the_scale(name, dtype, exponent):
    values = np.array([-7, -7, 0, 1, 1, 2, 3, 3, 4, 7, 7], dtype)
    expected = truebin.histogram(values, name).counts
    assert np.array_equal(truebin.histogram(np.ldexp(values, exponent), name).counts, expected)


def test_scotts_rule_beside_a_float32_whose_square_overflows():
    assert truebin.histogram(np.float32([0, 1, 1e20]), "scott").counts.tolist() == [3]


@pytest.mark.parametrize("dtype", ["f8", ">f8", "f4", "i8"])
@pytest.mark.parametrize("step", [1, 2, -1])
def test_edges_too_many_to_look_up_are_read_anew_and_not_shared(dtype, step, rng, monkeypatch):
    monkeypatch.setattr(listed, "_MOST_BINS_LOOKED_UP", 2)
    values, edges = rng.random(500) * 100, np.zeros(10, dtype)[::step]
    for power in (1, 2):
        edges[:] = np.arange(len(edges)) ** power
        counts, returned = truebin.histogram(values, edges)
        assert counts.tolist() == counts_between(values, edges.tolist(), "left")
        assert np.array_equal(returned, edges)
        assert not np.shares_memory(returned, edges)


def test_a_large_table_is_built_once_for_all_chunks_and_the_edges(rng, monkeypatch):
    built, between = [], listed._between
    monkeypatch.setattr(listed, "_between", lambda *given: built.append(1) or between(*given))
    values, edges = rng.random(2**20), np.sort(rng.random(2**15))
    counts, _ = truebin.histogram(pa.chunked_array(np.split(values, 4)), edges)
    assert np.array_equal(counts, np.histogram(values, edges)[0])
    assert len(built) == 1
