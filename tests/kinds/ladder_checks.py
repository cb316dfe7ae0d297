"""Values that are hard to bin on a ladder, and the comparison with the reference."""

import numpy as np
from numpy.testing import assert_array_equal

import truebin
from reference import inputs, ladders

SIDES = ["left", "right"]


def around(ladder, numbers, dtype):
    """The values of the type on and beside these edges, of those that it can come near."""
    edges = [edge for edge in map(ladder.edge, numbers) if abs(edge) < 2**1024 - 2**970]
    values = inputs.beside(edges, dtype)
    return values if dtype.kind in "biu" else np.concatenate([values, not_finite(dtype)])


def not_finite(dtype):
    values = inputs.extremes(dtype)
    return values[[x is None for x in ladders.numbers_of(values)]]


def assert_binned(values, bins, expected, bounds=None, **options):
    counts, edges = truebin.histogram(values, bins, bounds, **options)
    assert_array_equal(edges, expected.edges, strict=True)
    assert_array_equal(counts, expected.counts, strict=True)
    if not options.pop("absolute", False):
        indices, _ = truebin.histogram_bin_indices(values, bins, bounds, **options)
        assert_array_equal(indices, expected.indices)


def assert_as_reference(values, bins, ladder, bounds=None, **options):
    assert_binned(
        values, bins, ladders.binned(values, ladder, bounds, **options), bounds, **options
    )
