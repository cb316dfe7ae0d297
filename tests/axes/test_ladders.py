"""`Width` and `Log` against the reference, on and beside every edge."""

import datetime
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from ladder_checks import SIDES, around, assert_as_reference, assert_binned, not_finite
from numpy.testing import assert_array_equal

import truebin
from reference import inputs, ladders
from truebin import Log, Width
from truebin._axes import scale

F32, F64, I64, U64 = map(np.dtype, ("f4", "f8", "i8", "u8"))
every_type = pytest.mark.parametrize("dtype", inputs.DTYPES, ids=str)
both_sides = pytest.mark.parametrize("closed", SIDES)

WIDTHS = [(0.1, 0), (1, 0), (0.25, 0.05), (7, -3), (Fraction(1, 3), 0), (2.5, 1e9)]
LOGS = [(10, 1), (10, 3), (10, 10), (2, 1), (2, 2), (2, 7)]


def log_of(base, per):
    return Log(per_decade=per) if base == 10 else Log(per_octave=per)


def within(values, lo, hi):
    return values[[x is None or lo <= x <= hi for x in ladders.numbers_of(values)]]


@every_type
@both_sides
def test_widths_have_every_value_on_the_right_side_of_every_edge(dtype, closed):
    for turn, (width, origin) in enumerate(WIDTHS, inputs.DTYPES.index(dtype)):
        ladder, bins = ladders.Width.typed(width, origin), Width(width, origin)
        zero = ladder.guess(0)
        values = within(around(ladder, range(zero - 20, zero + 21), dtype), -150, 150)
        lo, hi = (float(ladder.edge(zero + k)) for k in (-3, 11))
        for bounds in (None, [(lo, hi), (lo + 0.01, hi - 0.01), (lo, None), (None, hi)][turn % 4]):
            assert_as_reference(values, bins, ladder, bounds, closed=closed)
        bounds = [None, (1, hi), (None, hi)][turn % 3]
        assert_as_reference(values, bins, ladder, bounds, closed=closed, absolute=True)


@every_type
@both_sides
def test_logarithms_have_every_value_on_the_right_side_of_every_edge(dtype, closed):
    for turn, (base, per) in enumerate(LOGS, inputs.DTYPES.index(dtype)):
        ladder, bins = ladders.Log(base, per), log_of(base, per)
        sides = [around(ladder._replace(sign=sign), range(-21, 22), dtype) for sign in (-1, 1)]
        values = np.concatenate([*sides, np.zeros(1).astype(dtype)])
        for bounds in (None, [(0.01, 100), (3, 33), (1, None), (None, 8)][turn % 4]):
            assert_as_reference(values, bins, ladder, bounds, closed=closed)
        bounds = [None, (1, 64)][turn % 2]
        assert_as_reference(values, bins, ladder, bounds, closed=closed, absolute=True)


@pytest.mark.parametrize("dtype", [*inputs.FLOATS, I64, U64], ids=str)
@both_sides
@pytest.mark.parametrize("absolute", [False, True])
def test_logarithms_span_a_whole_type(dtype, closed, absolute):
    for base, per, numbers in [(10, 1, range(-325, 309)), (2, 1, range(-1075, 1024, 7))]:
        ladder = ladders.Log(base, per)
        values = np.concatenate([around(ladder, numbers, dtype), inputs.extremes(dtype)])
        assert_as_reference(values, log_of(base, per), ladder, closed=closed, absolute=absolute)


@both_sides
@pytest.mark.parametrize(
    ("dtype", "per", "centre"),
    [
        (F64, 10, 2e-323),
        (F64, 100, 3e-322),
        (F32, 10, 1e-44),
        (F32, 100, 1e-43),
        (F32, 100, 3e38),
        (F64, 100, 1.7e308),
        (I64, 100, 2**53),
        (U64, 100, 2**64),
        (I64, 300, 100),
    ],
)
def test_logarithms_where_a_type_runs_out_of_numbers(dtype, per, centre, closed):
    ladder = ladders.Log(10, per)
    values = around(ladder, range(ladder.guess(centre) - 40, ladder.guess(centre) + 40), dtype)
    assert_as_reference(values, Log(per_decade=per), ladder, closed=closed)
    if dtype.kind != "u":
        assert_as_reference(-values, Log(per_decade=per), ladder, closed=closed)


@both_sides
@pytest.mark.parametrize(
    ("dtype", "width", "centre"),
    [
        (F32, 0.1, 2**20),  # Its spacing grows past the width there.
        (F32, 1, 2**23),
        (F32, 1, -(2**24)),
        (F32, 1e-9, 1),
        (F32, 1e-45, 0),
        (F32, 3e-45, 0),
        (F32, 1e37, 3.4e38),
        (F32, 3.4028235e38, 0),
        (F32, Fraction(2**24 + 1) + Fraction(1, 10**30), 0),  # Rounding twice would go down.
        (F64, 0.1, 2**49),
        (F64, 1, 2**53),
        (F64, 1e-17, 1),
        (F64, 5e-324, 0),
        (F64, 1e-320, 0),
        (F64, Fraction(3, 10**324), 0),
        (F64, 1e307, -1.7e308),
        (F64, 1.7976931348623157e308, 0),
        (F64, 1e290, 1e305),
        (F64, 1 + Fraction(1, 3**40), 2**52),
        (I64, 1, 2**53),
        (I64, 1, 2**63),
        (I64, 3, -(2**63)),
        (I64, 0.7, 2**52),
        (I64, 1000.1, 2**53),
        (I64, 10**18 + 1, 0),
        (I64, 1e300, 0),
        (U64, 1, 2**64),
        (U64, 2.5, 2**63),
        (U64, 2**63, 0),
    ],
)
def test_widths_where_a_type_runs_out_of_numbers(dtype, width, centre, closed):
    ladder = ladders.Width.typed(width)
    values = around(ladder, range(ladder.guess(centre) - 25, ladder.guess(centre) + 25), dtype)
    numbers = sorted(set(ladders.numbers_of(values)) - {None})
    for bounds in (None, (numbers[1], numbers[-1]), (None, numbers[-2])):
        assert_as_reference(values, Width(width), ladder, bounds, closed=closed)
    bounds = min(map(abs, numbers)), None
    assert_as_reference(values, Width(width), ladder, bounds, closed=closed, absolute=True)


@both_sides
@pytest.mark.parametrize("dtype", [F32, F64, I64], ids=str)
def test_edges_that_are_found_in_stretches_are_all_right(dtype, closed, monkeypatch):
    monkeypatch.setattr(scale, "_MOST_IN_BLOCKS", 50)
    monkeypatch.setattr(scale, "_STRETCH", 100)
    ladder = ladders.Width.typed(1.1, 0.3)
    values = around(ladder, range(-70, 160), dtype)
    assert_as_reference(values, Width(1.1, 0.3), ladder, closed=closed)


@both_sides
@pytest.mark.parametrize(
    "signs", [[-1], [0], [1], [-1, 0], [0, 1], [-1, 1], [-1, 0, 1], []], ids=str
)
def test_each_part_of_a_logarithm_appears_only_if_such_values_occur(signs, closed):
    values = np.outer(signs, [0.1, 3, -0.0 if 0 in signs else 10]).ravel()
    assert_as_reference(values, Log(per_decade=1), ladders.Log(10, 1), closed=closed)
    assert truebin.histogram(values, Log(per_decade=1), closed=closed).counts.sum() == len(values)


@both_sides
@pytest.mark.parametrize("values", [[], [np.nan, np.inf], [0.5], [3], [90]], ids=str)
@pytest.mark.parametrize("bounds", [None, (4, 4), (3, 3), (4, None), (None, 4), (None, None)])
def test_there_is_a_bin_however_little_lies_in_the_range(values, bounds, closed):
    values = np.array(values, float)
    assert_as_reference(values, Width(2), ladders.Width.typed(2), bounds, closed=closed)
    assert_as_reference(values, Log(per_octave=1), ladders.Log(2, 1), bounds, closed=closed)


def test_the_references_own_answers_are_the_obvious_ones():
    tenths = ladders.binned(np.array([0.1, 0.3, 0.3]), ladders.Width.typed(0.1))
    assert (tenths.indices.tolist(), tenths.edges.tolist()) == ([0, 2, 2], [0.1, 0.2, 0.3, 0.4])
    signed = ladders.binned(np.array([-10, 0, 1, 999, 1000]), ladders.Log(10, 1))
    assert signed.edges.tolist() == [-10, -1, 1, 10, 100, 1000, 10_000]
    assert signed.indices.tolist() == [0, 1, 2, 4, 5]
    assert float(ladders.Log(2, 2).edge(1)) == np.sqrt(2)


def test_a_bin_does_not_depend_on_the_other_values():
    """With the outlier, float32 could not hold all edges."""
    tenths = (16_000 + np.arange(10) / 10).astype(F32)
    counts, edges = truebin.histogram(np.append(tenths, F32.type(16_400)), Width(0.001))
    assert edges.dtype == F64
    assert np.flatnonzero(counts)[:-1].tolist() == list(range(0, 1000, 100))


@pytest.mark.parametrize("tenth", [Fraction(1, 10), Decimal("0.1"), np.float32(0.1), np.array(0.1)])
def test_every_spelling_of_a_tenth_is_a_tenth(tenth):
    assert truebin.histogram([0.3, 0.7], Width(tenth)).edges.tolist() == [
        0.3,
        0.4,
        0.5,
        0.6,
        0.7,
        0.8,
    ]


def test_the_columns_of_a_frame_each_meet_the_edges_in_their_own_type():
    tenths = np.arange(1, 8) / 10
    frame = pd.DataFrame({"a": tenths.astype(F32), "b": tenths, "c": np.ones(7, int)})
    for closed in SIDES:
        counts, _ = truebin.histogram(frame, Width(0.1), closed=closed)
        assert np.trim_zeros(counts).tolist() == [2] * 7 + [0, 0, 7]


def test_densities_divide_by_the_widths_of_the_bins():
    found = truebin.histogram([1, 2, 20, 30], Log(per_decade=1), density=True).counts
    assert found.tolist() == [2 / 9 / 4, 2 / 90 / 4]


@pytest.mark.parametrize("start", [2**60, float(2**60)])
def test_densities_use_the_true_width_where_the_returned_edges_coincide(start):
    found = truebin.histogram(np.array([start, start + 256]), Width(4), density=True).counts
    assert found.tolist() == [1 / 8, *[0] * 63, 1 / 8]


@both_sides
@pytest.mark.parametrize(
    "unit", ["M8[ns]", "M8[us]", "M8[s]", "M8[m]", "m8[ns]", ">m8[ms]", "m8[5s]"]
)
def test_a_timedelta_bins_times(unit, closed):
    dtype = np.dtype(unit)
    tick = np.ones(1, np.int64).view(dtype.newbyteorder("=").str.replace("M8", "m8"))[0]
    width, origin = (int(np.timedelta64(minutes, "m") // tick) for minutes in (90, 7))
    ladder = ladders.Width.typed(width, origin)
    first = 300_000 if dtype.kind == "M" else -10
    ticks = np.append(around(ladder, range(first, first + 20), I64), -(2**63))
    values, lo, hi = ticks.astype(dtype), int(ticks[4]), int(ticks[-9])
    bins = Width(datetime.timedelta(minutes=90), np.array(origin).astype(dtype)[()])
    for bounds in (None, (lo, hi), (lo, None), (None, hi)):
        times = bounds and [x if x is None else np.array(x).astype(dtype)[()] for x in bounds]
        for absolute in {False, dtype.kind == "m"}:
            expected = ladders.binned(values, ladder, bounds, closed, absolute)
            assert_binned(values, bins, expected, times, closed=closed, absolute=absolute)


def test_an_origin_without_a_zone_is_in_that_of_the_data():
    times = pd.Series(pd.to_datetime(["2024-01-01 05:59", "2024-01-01 06:00"])).dt.tz_localize(
        "Asia/Tokyo"
    )
    counts, edges = truebin.histogram(times, Width(pd.Timedelta("1D"), "2020-01-01T06:00"))
    assert (counts.tolist(), edges[1]) == ([1, 1], np.datetime64("2023-12-31T21:00"))


@every_type
@both_sides
def test_absolute_values_are_binned_like_the_magnitudes(dtype, closed, isa):
    values = np.concatenate([inputs.hard_values(dtype, -10, 10, 20), inputs.extremes(dtype)])
    if dtype.kind in "iu":
        sizes = np.array(ladders.numbers_of(values, True), f"u{dtype.itemsize}")
    else:
        with np.errstate(invalid="ignore"):
            sizes = np.abs(values)
    largest = max(set(ladders.numbers_of(sizes)) - {None})
    with np.errstate(invalid="ignore"):
        values, sizes = values[sizes != 0], sizes[sizes != 0]
    for bounds, stands_for in [((1, 9), (1, 9)), (None, (0, largest)), ((None, 9), (0, 9))]:
        found = truebin.histogram(values, 8, bounds, closed=closed, absolute=True)
        assert_array_equal(found.counts, inputs.expected_counts(sizes, *stands_for, 8, closed))
        assert found.edges[0] == stands_for[0]


def test_only_nan_and_infinities_leave_one_empty_bin():
    for bins in (Width(1), Log(per_decade=1), truebin.Nice()):
        assert truebin.histogram(not_finite(F32), bins).counts.tolist() == [0]


@pytest.mark.parametrize("dtype", [F32, F64, I64], ids=str)
@pytest.mark.parametrize(("base", "per"), [(2, 2), (10, 10), (10, 3)])
def test_a_width_and_a_logarithm_with_the_same_numbers_keep_their_own_edges(base, per, dtype):
    values = np.arange(1, 200).astype(dtype)
    assert_as_reference(values, Width(per, base), ladders.Width.typed(per, base), None)
    assert_as_reference(values, log_of(base, per), ladders.Log(base, per), None)
