"""Arguments that are unusual or wrong, which every executor must take as the host does."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
from astropy import units

import truebin
from truebin import histogram, histogram_fixed_width, histogram_fixed_width_bins

LARGE = 2**53
VALUES = {
    "float32": np.float32([[0, 0.1, 0.3, 0.3], [0.5, 0.7, 1, np.nan]]),
    "int64": LARGE + np.arange(8).reshape(2, 4),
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
    "bad count": ("float32", lambda x: histogram(x, 2.5, (0, 1))),
    "bad bool as count": ("float32", lambda x: histogram_fixed_width(x, (0, 1), True)),
    "bad limit": ("float32", lambda x: histogram(x, 2**28 + 1, (0, 1))),
    "bad order of bounds": ("float32", lambda x: histogram(x, 2, (1, 0))),
    "bad equal bounds": ("float32", lambda x: histogram_fixed_width(x, (1, 1))),
    "bad infinite bound": ("float32", lambda x: histogram(x, 2, (0, np.inf))),
    "bad huge bound": ("float32", lambda x: histogram(x, 2, (0, 10**400))),
    "bad three bounds": ("float32", lambda x: histogram(x, 2, (0, 1, 2))),
    "bad missing bound": ("float32", lambda x: histogram(x, 2, (0, None))),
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


def assert_like_host(name, run, *, wraps_errors=False):
    """`run(call, values)` returns a list of NumPy arrays. A compiler may wrap errors in its own."""
    dtype, call = CALLS[name]

    def listed(x):
        found = call(x)
        return list(found) if isinstance(found, tuple) else [found]

    if not name.startswith("bad"):
        pairs = zip(run(listed, VALUES[dtype]), listed(VALUES[dtype]), strict=True)
        for found, expected in pairs:
            np.testing.assert_array_equal(found, expected, strict=True)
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
