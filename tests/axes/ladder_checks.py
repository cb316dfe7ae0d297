"""Values that are hard to bin on a ladder, and the comparison with the reference."""

import numpy as np
from numpy.testing import assert_array_equal

import truebin
from reference import inputs, ladders
from truebin import _core

SIDES = ["left", "right"]


def around(ladder, numbers, dtype):
    """The values of the type on and beside these edges, of those that it can come near."""
    edges = [edge for edge in map(ladder.edge, numbers) if abs(edge) < 2**1024 - 2**970]
    values = inputs.beside(edges, dtype)
    return values if dtype.kind in "biu" else np.concatenate([values, not_finite(dtype)])


def not_finite(dtype):
    values = inputs.extremes(dtype)
    return values[[x is None for x in ladders.numbers_of(values)]]


def assert_binned(values, bins, expected, bounds=None, absolute=False, **options):
    """On every instruction set, for one run of the reference."""
    before = _core.isa()
    try:
        for isa in _core.isas():
            assert _core.use_isa(isa)
            counts, edges = truebin.histogram(values, bins, bounds, absolute=absolute, **options)
            assert_identical(edges, expected.edges, isa)
            assert_identical(counts, expected.counts, isa)
            if not absolute:
                found, _ = truebin.histogram_bin_indices(
                    values, bins, bounds, dtype="i8", **options
                )
                assert_identical(found, expected.indices, isa)
    finally:
        _core.use_isa(before)


def assert_identical(found, expected, isa):
    """NumPy's assertion takes longer than the histogram, so it only reports."""
    if found.dtype != expected.dtype or not np.array_equal(found, expected):
        assert_array_equal(found, expected, isa, strict=True)


def assert_as_reference(values, bins, ladder, bounds=None, **options):
    assert_binned(
        values, bins, ladders.binned(values, ladder, bounds, **options), bounds, **options
    )
