"""Several dimensions equal the oracle in each."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import truebin
from left_out import unless_left_out
from reference import inputs

pl = unless_left_out("polars")


@pytest.mark.parametrize("dtypes", [("f4", "f4"), ("f8", "u1"), ("i8", "f2", "f4"), ("f4",)])
@pytest.mark.parametrize("closed", ["left", "right"])
def test_each_coordinate_is_binned_by_its_own_rule(dtypes, closed, threads, rng):
    bins, bounds = [7, 12, 3][: len(dtypes)], [(0.1, 9), (-3, 60), (0, 0.3)][: len(dtypes)]
    sample, slots = [], []
    for dtype, count, (lo, hi) in zip(dtypes, bins, bounds, strict=True):
        sample.append(rng.choice(inputs.hard_values(dtype, lo, hi, count), 20_001))
        slots.append(inputs.expected_slots(sample[-1], lo, hi, count, closed) + 1)
    for weights, where in [(None, None), (rng.integers(9, size=20_001), rng.random(20_001) < 0.5)]:
        expected = np.zeros([count + 3 for count in bins], np.int64)
        np.add.at(expected, tuple(slots), 1 if weights is None else weights * where)
        counts, _ = truebin.histogramdd(
            sample, bins, bounds, weights=weights, where=where, closed=closed, threads=threads
        )
        assert np.array_equal(counts, expected[(slice(1, -2),) * len(bins)])


POINTS = {"x": [0, 1, 1, None, 4], "y": [0.0, 0.0, 8.0, 99.0, 8.0]}


@pytest.mark.parametrize(
    "sample",
    [
        list(POINTS.values()),
        np.ma.masked_equal([[0, 0], [1, 0], [1, 8], [-1, 99], [4, 8]], -1),
        pd.DataFrame(POINTS).convert_dtypes(),
        pl.DataFrame(POINTS),
        pa.table(POINTS),
    ],
    ids=lambda sample: type(sample).__module__,
)
def test_a_point_with_a_null_is_left_out_of_every_dimension(sample):
    counts, (x_edges, y_edges) = truebin.histogramdd(sample, 2)
    assert counts.tolist() == [[2, 1], [0, 1]]
    assert (x_edges.tolist(), y_edges.tolist()) == ([0, 2, 4], [0, 4, 8])


@pytest.mark.parametrize("bins", [4, (4, 2), [0, 1, 4, 8], ([0, 1, 8], 4), np.array([2, 8])])
@pytest.mark.parametrize("density", [False, True])
def test_bins_are_spelled_as_in_numpy(bins, density, rng):
    x, y = rng.integers(0, 9, (2, 500))
    ours, theirs = (
        truebin.histogram2d(x, y, bins, None, density),
        np.histogram2d(x, y, bins, None, density),
    )
    for mine, other in zip((ours.counts, ours.xedges, ours.yedges), theirs, strict=True):
        assert np.array_equal(mine, other)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[0, 1], [0, 1, 2]],), "same length"),
        ((np.zeros((2, 2, 2)),), "points, dimensions"),
        ((np.zeros((2, 2)), [1, 2, 3]), "bins must have an entry for each"),
        ((np.zeros((2, 2)), 2, [(0, 1)]), "range must have an entry for each"),
        ((np.zeros((2, 2)), 2**14 + 1), r"limit is 2\*\*28"),
    ],
)
def test_bad_samples_and_bins(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        truebin.histogramdd(*arguments)


def test_a_table_the_wrong_way_round_is_refused_for_its_dimensions():
    with pytest.raises(ValueError, match=r"500 dimensions.*a row for each point"):
        truebin.histogramdd(np.zeros((3, 500)))
