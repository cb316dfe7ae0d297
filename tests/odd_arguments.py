"""Arguments that are unusual or wrong, which every executor must take as the host does."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
from astropy import units

import truebin
from truebin import (
    Calendar,
    Categories,
    Log,
    Nice,
    Width,
    histogram,
    histogram_bin_indices,
    histogram_fixed_width,
    histogram_fixed_width_bins,
)

LARGE = 2**53
VALUES = {
    "float32": np.float32([[0, 0.1, 0.3, 0.3], [0.5, 0.7, 1, np.nan]]),
    "int64": LARGE + np.arange(8).reshape(2, 4),
    "signed": np.float32([[-0.3, -0.0, 0.3, -np.inf], [0.5, -0.7, 0.001, np.nan]]),
    "int8": np.int8([[-128, -3, 0, 3], [3, 7, 127, -7]]),
    "ends of int64": np.int64([[-(2**63), -1, 0, 2**63 - 1], [2**62, -(2**62), 5, 5]]),
}
_MASKED = np.ma.array([1, 2, 4, 8], mask=[0, 1, 0, 0])
_DECIMALS, _FRACTIONS = (Decimal(LARGE + 1), Decimal(LARGE + 5)), (Fraction(1, 10), Fraction(7, 10))
_SERIES, _NULLS, _METRES = (
    pd.Series([0, 0.3, 1], [2, 1, 0]),
    pa.array([True, None] * 2),
    [0, 1] * units.m,
)

# Each with the type of its values. Names that start with "bad" are refused.
CALLS = {
    "fraction bounds": ("float32", lambda x: histogram(x, 6, _FRACTIONS)),
    "whole fraction bounds": ("int64", lambda x: histogram(x, 2, (Fraction(LARGE + 1), LARGE + 3))),
    "decimal bounds": ("int64", lambda x: histogram(x, 2, _DECIMALS)),
    "decimal value_range": ("int64", lambda x: histogram_fixed_width_bins(x, _DECIMALS, 4)),
    "fraction edges": ("float32", lambda x: histogram(x, [0, *_FRACTIONS])),
    "large edge beside infinity": ("int64", lambda x: histogram(x, [0, LARGE + 1, np.inf])),
    "bound beyond 64 bits": (
        "int64",
        lambda x: histogram(x, 2, (1 - 2**70, 2**70 + 2 * LARGE + 5)),
    ),
    "range as edges": ("int64", lambda x: histogram(x, range(LARGE + 1, LARGE + 9, 3))),
    "range as range": ("float32", lambda x: histogram(x, 5, range(2))),
    "bools as bounds": ("float32", lambda x: histogram(x, 5, [False, True])),
    "numpy scalars": (
        "float32",
        lambda x: histogram(x, np.uint8(7), (np.int8(0), np.float32(0.7))),
    ),
    "series as edges": ("float32", lambda x: histogram(x, _SERIES)),
    "lists as bounds": ("float32", lambda x: histogram(x, 2, ([0, 0.5], [0.6, 0.9]), axis=[-1])),
    "scalar weight": ("float32", lambda x: histogram(x, 2, (0, 1), weights=0.25, where=True)),
    "list of weights": ("float32", lambda x: histogram(x, 2, (0, 1), weights=[[2**60], [1]])),
    "masked weights": ("float32", lambda x: histogram(x, 2, (0, 1), weights=_MASKED)),
    "nulls in where": ("float32", lambda x: histogram(x, 2, (0, 1), where=_NULLS)),
    "type as text": ("int64", lambda x: histogram_fixed_width(x, (0, 2 * LARGE), 2, "u2", axis=0)),
    "only edges": ("float32", lambda x: truebin.histogram_bin_edges(x, 6, _FRACTIONS)),
    "width": ("signed", lambda x: histogram(x, Width(0.1), (-0.75, 0.5), axis=1)),
    "width of thirds": (
        "int8",
        lambda x: histogram(x, Width(Fraction(7, 3), 1), (-7, 7), closed="right"),
    ),
    "width beyond 2**53": ("int64", lambda x: histogram(x, Width(3, 1), (LARGE, LARGE + 6))),
    "log": (
        "float32",
        lambda x: histogram(x, Log(per_decade=3), (0.1, 1), weights=0.5),
    ),
    "nice": ("float32", lambda x: histogram(x, Nice(7), (0, 0.7))),
    "labels": ("int8", lambda x: histogram(x, Categories([3, -128, 9, 127]), axis=0)),
    "distant labels": ("ends of int64", lambda x: histogram(x, Categories([5, 2**63 - 1, -1]))),
    "absolute": ("signed", lambda x: histogram(x, 7, (0, 0.7), absolute=True)),
    "absolute log": (
        "signed",
        lambda x: histogram(x, Log(per_decade=1), (0.001, 1), absolute=True),
    ),
    "absolute bytes": ("int8", lambda x: histogram(x, [0, 4, 128, 129], absolute=True)),
    "absolute int64": ("ends of int64", lambda x: histogram(x, 4, (0, 2**63), absolute=True)),
    "indices": (
        "signed",
        lambda x: histogram_bin_indices(x, 3, (-0.3, 0.3), where=[True] * 3 + [False]),
    ),
    "indices of a ladder": (
        "int8",
        lambda x: histogram_bin_indices(x, Width(5), (-5, 5), dtype="i1"),
    ),
    "indices of labels": ("int8", lambda x: histogram_bin_indices(x, Categories([7, 3]))),
    "bad unsigned indices": ("int8", lambda x: histogram_bin_indices(x, 2, (0, 1), dtype="u4")),
    "bad range for log": ("float32", lambda x: histogram(x, Log(per_octave=1), (0, 1))),
    "bad length of ladder": ("float32", lambda x: histogram(x, Width(1e-9), (0, 1))),
    "bad numbers as dates": ("int64", lambda x: histogram(x, Calendar("day"), (0, 1))),
    "bad count": ("float32", lambda x: histogram(x, 2.5, (0, 1))),
    "bad bool as count": ("float32", lambda x: histogram_fixed_width(x, (0, 1), True)),
    "bad limit": ("float32", lambda x: histogram(x, 2**28 + 1, (0, 1))),
    "bad order of bounds": ("float32", lambda x: histogram(x, 2, (1, 0))),
    "bad equal bounds": ("float32", lambda x: histogram_fixed_width(x, (1, 1))),
    "bad infinite bound": ("float32", lambda x: histogram(x, 2, (0, np.inf))),
    "bad huge bound": ("float32", lambda x: histogram(x, 2, (0, 10**400))),
    "bad three bounds": ("float32", lambda x: histogram(x, 2, (0, 1, 2))),
    "bad missing bound": ("float32", lambda x: histogram_fixed_width(x, (0, None))),
    "bad text bounds": ("float32", lambda x: histogram(x, 2, ("0", "1"))),
    "bad bounds in metres": ("float32", lambda x: histogram(x, 2, _METRES)),
    "bad bounds by slice": ("float32", lambda x: histogram(x, 2, (0, [1, 2, 3]), axis=1)),
    "bad bounds with no slices": ("float32", lambda x: histogram(x, 2, (0, [1, 2]))),
    "bad word for range": ("float32", lambda x: histogram(x, 2, "all")),
    "bad order of edges": ("float32", lambda x: histogram(x, [1, 0.5])),
    "bad single edge": ("float32", lambda x: histogram(x, [1])),
    "bad text edges": ("float32", lambda x: histogram(x, ["0", "1"])),
    "bad masked edges": ("float32", lambda x: histogram(x, _MASKED)),
    "bad shape of weights": ("float32", lambda x: histogram(x, 2, (0, 1), weights=[1, 2, 3])),
    "bad text weights": ("float32", lambda x: histogram(x, 2, (0, 1), weights="1")),
    "bad type of where": ("float32", lambda x: histogram(x, 2, (0, 1), where=[1, 0, 1, 0])),
    "bad axis": ("float32", lambda x: histogram(x, 2, (0, 1), axis=2)),
    "bad repeated axis": ("float32", lambda x: histogram(x, 2, (0, 1), axis=(1, -1))),
    "bad name as axis": ("float32", lambda x: histogram(x, 2, (0, 1), axis="time")),
    "bad type for fractions": (
        "float32",
        lambda x: histogram(x, 2, (0, 1), weights=0.5, dtype="int32"),
    ),
    "bad threads": ("float32", lambda x: histogram(x, 2, (0, 1), threads=0)),
    "bad type for tensorflow": (
        "int64",
        lambda x: histogram_fixed_width_bins(x, (0, 1), rule="tensorflow"),
    ),
}
# These must look at the values to find their range,
MEASURING = {
    "one automatic bound": ("signed", lambda x: histogram(x, 4, (None, 0.3))),
    "one bound for each slice": ("int8", lambda x: histogram(x, 2, ([0, 5], None), axis=1)),
    "automatic absolute": ("int8", lambda x: histogram(x, 4, absolute=True)),
    "absolute by slice": ("signed", lambda x: histogram(x, 2, "slice", axis=1, absolute=True)),
    "automatic indices": ("signed", lambda x: histogram_bin_indices(x, 4)),
}
# and these to find their number of bins.
UNCOUNTED = {
    "automatic width": ("signed", lambda x: histogram(x, Width(0.1), axis=1)),
    "width from a bound": ("int8", lambda x: histogram(x, Width(50), (0, None))),
    "automatic log": ("signed", lambda x: histogram(x, Log(per_octave=2), closed="right")),
    "log of int64": ("ends of int64", lambda x: histogram(x, Log(per_decade=1), absolute=True)),
    "automatic nice": ("int8", lambda x: histogram(x, Nice(), weights=[1, 2, 3, 4])),
    "automatic labels": ("int8", lambda x: histogram(x, Categories(), where=[True, False] * 2)),
    "automatic distant labels": ("ends of int64", lambda x: histogram_bin_indices(x, Categories())),
}


def assert_like_host(name, run, *, wraps_errors=False, widens_edges=False):
    """`run(call, values)` returns a list of NumPy arrays. A compiler may wrap errors in its own."""
    dtype, call = (CALLS | MEASURING | UNCOUNTED)[name]

    def listed(x):
        found = call(x)
        return list(found) if isinstance(found, tuple) else [found]

    if not name.startswith("bad"):
        pairs = zip(run(listed, VALUES[dtype]), listed(VALUES[dtype]), strict=True)
        for found, expected in pairs:
            is_wider = widens_edges and (found.dtype, expected.dtype) == ("f8", "f4")
            np.testing.assert_array_equal(found, expected, strict=not is_wider)
        return
    expected = _error_of(lambda: call(VALUES[dtype]))
    found = _error_of(lambda: run(listed, VALUES[dtype]))
    assert isinstance(expected, TypeError | ValueError)
    assert wraps_errors or type(found) is type(expected)
    assert str(expected) in str(found).replace("\\'", "'"), f"{found!r} is not {expected!r}"


def _error_of(call):
    try:
        call()
    except Exception as error:
        return error
    raise AssertionError("it was not refused")
