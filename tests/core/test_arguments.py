"""Each argument does what it says, and a bad one gets an error that names it."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import truebin
from truebin import _core

VALUES = np.array([0.0, 1, 1, 3])
FIXED = [truebin.histogram_fixed_width, truebin.histogram_fixed_width_bins]
BAD_RANGES = [(1, 0), (0, np.inf), (np.nan, 1), (0, 10**400), (0,), (0, 1, 2), 5, "ab",
              (0, 1j), ("0", "1"), [[0, 1], [2, 3]], np.zeros((2, 1)), {0, 1}]  # fmt: skip


@pytest.mark.parametrize("bounds", BAD_RANGES, ids=lambda bounds: str(bounds)[:20])
def test_a_range_is_two_finite_ascending_numbers(bounds):
    with pytest.raises(ValueError, match=r"^range"):
        truebin.histogram(VALUES, 3, bounds)
    for function in FIXED:
        with pytest.raises(ValueError, match=r"^value_range is"):
            function(VALUES, bounds)


@pytest.mark.parametrize("function", FIXED)
@pytest.mark.parametrize("bounds", [(1, 1), None])
def test_fixed_width_needs_a_range_with_some_width(function, bounds):
    with pytest.raises(ValueError, match="value_range"):
        function(VALUES, bounds)


@pytest.mark.parametrize(
    "bounds",
    [[0, 3], np.array([0, 3], ">f2"), (np.int8(0), np.array(3.0)), (False, Fraction(3)),
     (Decimal(0), np.longdouble(3)), range(0, 4, 3)],
    ids=str,
)  # fmt: skip
def test_a_range_may_be_spelled_in_any_number_type(bounds):
    assert truebin.histogram(VALUES, np.uint8(3), bounds).counts.tolist() == [1, 2, 1]


def test_an_integer_bound_beside_a_float_stays_exact():
    assert truebin.histogram([2**60 + 1, 2**60 + 2], 1, (0.0, 2**60 + 1)).counts.tolist() == [1]


@pytest.mark.parametrize(
    ("error", "bins"),
    [(ValueError, 0), (ValueError, -1), (ValueError, 2**28 + 1), (ValueError, 10**30),
     (TypeError, 2.0), (TypeError, True), (TypeError, np.float32(2)), (TypeError, np.True_)],
)  # fmt: skip
def test_a_bin_count_is_an_integer_within_the_limits(error, bins):
    for call in (truebin.histogram, truebin.histogram_bin_edges, truebin.histogramdd):
        with pytest.raises(error, match=f"^bins.*{bins}"):
            call(VALUES, bins)
    for function in FIXED:
        with pytest.raises(error, match=f"^nbins.*{bins}"):
            function(VALUES, (0, 1), bins)


@pytest.mark.parametrize("bins", [[3], np.array([3]), "auto", None])
def test_nbins_is_a_scalar(bins):
    with pytest.raises(TypeError, match="nbins must be an integer scalar"):
        truebin.histogram_fixed_width(VALUES, (0, 1), bins)


@pytest.mark.parametrize(
    ("values", "kind"),
    [([1j], "complex"), (["1"], "text"), (np.ones(1, np.longdouble), "long double"),
     ([object()], "an object"), ([10**30], "the int 1000"), (np.zeros(1, "i2,i2"), "void")],
)  # fmt: skip
def test_data_that_cannot_be_binned(values, kind):
    truebin.histogram([1.0], threads=1)  # What this caches must not serve long double.
    with pytest.raises(TypeError, match=f"^a holds {kind}"):
        truebin.histogram(values)
    with pytest.raises(TypeError, match=f"^weights holds {kind}"):
        truebin.histogram([1], weights=values)


@pytest.mark.parametrize(
    ("error", "options"),
    [(ValueError, {"closed": "both"}), (ValueError, {"rule": "tensorflow"}),
     (ValueError, {"threads": 0}), (TypeError, {"threads": 1.5}), (TypeError, {"dtype": "what"}),
     (TypeError, {"dtype": complex}), (TypeError, {"where": [1, 0, 1, 0]}),
     (ValueError, {"where": [True]*3}), (ValueError, {"weights": np.ones((2, 4))}),
     (ValueError, {"axis": 1}), (ValueError, {"axis": (0, -1)}), (TypeError, {"axis": 0.0}),
     (ValueError, {"bins": "best"}), (ValueError, {"bins": [1, 0]}), (ValueError, {"bins": [1]}),
     (ValueError, {"bins": [0, np.nan]}), (TypeError, {"bins": ["a", "b"]}),
     (ValueError, {"bins": [[0, 1], [2]]}), (TypeError, {"out": [0, 0]}),
     (ValueError, {"rule": "numpy", "closed": "right"})],
    ids=str,
)  # fmt: skip
def test_a_bad_option_is_named(error, options):
    with pytest.raises(error, match=f"^{next(iter(options))}"):
        truebin.histogram(VALUES, **options)


@pytest.mark.parametrize("function", FIXED)
def test_nan_is_an_error_unless_it_is_to_be_omitted(function, threads):
    values = np.ones(9000)
    values[-1] = np.nan
    for options in ({}, {"threads": threads}):
        with pytest.raises(ValueError, match="values holds NaN"):
            function(values, (0, 2), **options)
    with pytest.raises(ValueError, match="nan must be 'raise' or 'omit'"):
        function(VALUES, (0, 2), nan="keep")
    with pytest.raises(TypeError, match="dtype must be an integer type"):
        function(VALUES, (0, 2), dtype=float)


def test_masked_entries_are_omitted_even_where_nan_is_an_error():
    values = np.ma.masked_invalid([np.nan, 0, 5])
    assert truebin.histogram_fixed_width(values, (0, 2), 2, name="label").tolist() == [1, 1]
    assert truebin.histogram_fixed_width_bins(values, (0, 2), 2).tolist() == [-1, 0, 1]


@pytest.mark.parametrize("dtype", [np.int8, "u1", ">i2", "uint32", int, np.dtype("u8")])
def test_results_have_the_integer_type_asked_for(dtype):
    for found, expected in [
        (truebin.histogram_fixed_width(VALUES, (0, 3), 3, dtype), [1, 2, 1]),
        (truebin.histogram_fixed_width_bins(VALUES, (0, 3), 3, dtype), [0, 1, 1, 2]),
        (truebin.histogram(VALUES, 3, dtype=dtype).counts, [1, 2, 1]),
    ]:
        assert (found.dtype, found.tolist()) == (dtype, expected)


def test_nothing_wraps_or_saturates():
    assert truebin.histogram_fixed_width(np.zeros(255), (0, 1), 1, "u1").tolist() == [255]
    assert truebin.histogram_fixed_width_bins([255], (0, 300), 300, "u1").tolist() == [255]
    for call in [
        lambda: truebin.histogram_fixed_width(np.zeros(256), (0, 1), 1, "u1"),
        lambda: truebin.histogram_fixed_width_bins([128], (0, 300), 300, "i1"),
        lambda: truebin.histogram_fixed_width_bins([np.nan], (0, 1), 2, "u4", nan="omit"),
        lambda: truebin.histogram(np.zeros(2049), dtype="f2"),
        lambda: truebin.histogram([0], weights=[-1], dtype="u8"),
        lambda: truebin.histogram([0], weights=[1e300], dtype="f4"),
    ]:
        with pytest.raises(OverflowError, match="does not fit dtype"):
            call()


def test_out_sets_the_bin_count_and_is_overwritten_and_returned():
    backing = np.full(6, 9, np.uint16)
    out = backing[::2]
    assert truebin.histogram(VALUES, out=out).counts is out
    assert backing.tolist() == [1, 9, 2, 9, 1, 9]


def test_out_may_be_the_input():
    values = np.array([0, 1, 1, 3])
    assert truebin.histogram(values, range=(0, 4), out=values).counts.tolist() == [1, 2, 0, 1]


@pytest.mark.parametrize(
    ("error", "options"),
    [(ValueError, {"bins": 4}), (ValueError, {"bins": "sqrt"}), (ValueError, {"dtype": "i4"}),
     (ValueError, {"range": (1, 0)}), (TypeError, {"density": True}), (TypeError, {"weights": 0.5}),
     (OverflowError, {"weights": 100})],
    ids=str,
)  # fmt: skip
def test_out_is_untouched_after_an_error(error, options):
    out = np.full(3, 9, np.int8)
    with pytest.raises(error):
        truebin.histogram(VALUES, out=out, **options)
    assert out.tolist() == [9, 9, 9]


def test_density_integrates_to_one():
    out = np.empty(2, np.float32)
    assert truebin.histogram(VALUES, range=(0, 4), density=True, out=out).counts is out
    assert out.tolist() == [0.375, 0.125]
    assert np.isnan(truebin.histogram([9], 2, (0, 1), density=True).counts).all()


def test_a_plain_call_that_declines_is_not_made_again(monkeypatch):
    calls, plain = [], _core.plain_histogram
    monkeypatch.setattr(_core, "plain_histogram", lambda *all: calls.append(1) or plain(*all))
    assert truebin.histogram(np.full(3, np.nan), 2).edges.tolist() == [0, 0.5, 1]
    assert len(calls) == 1


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "i1", "u8"])
@pytest.mark.parametrize(
    "options",
    [
        {"weights": np.arange(99) - 5},
        {"weights": np.linspace(0, 1, 99, dtype="f4"), "range": None},
        {"density": True},
        {"density": True, "range": (-(2**62), 2**62 + 9)},
        {"bins": np.int32(7), "range": (np.float32(0.7), np.int64(9))},
        {"range": np.array([0.1, 99, 9.3])[::2]},
    ],
    ids=lambda options: " ".join(options),
)
def test_the_fast_path_gives_the_bits_of_the_planned_call(dtype, options, isa, monkeypatch):
    values = (np.arange(99) / 10).astype(dtype)
    options = {"bins": 7, "range": (0.1, 9.3)} | options
    general = truebin.histogram(values, **options, threads=1)
    monkeypatch.setattr("truebin._driver.run", None)
    for short, expected in zip(truebin.histogram(values, **options), general, strict=True):
        assert (short.dtype, short.tobytes()) == (expected.dtype, expected.tobytes())
