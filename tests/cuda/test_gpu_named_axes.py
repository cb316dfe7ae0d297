"""Histograms with named axes take device arrays, and equal those of the host."""

import pytest
from like_host import tenths

from truebin import Categories, Histogram, Width


@pytest.mark.parametrize("of", [None, "y"])
def test_fills_with_a_label_beside_device_arrays(gpu, rng, of):
    bins = {"dataset": Categories(), "k": Categories(), "x": Width(1), "y": [-1, 0, 2]}
    ours, expected = Histogram(bins, of=of), Histogram(bins, of=of)
    for dataset in ("b", "a"):
        columns = {
            "k": rng.integers(0, 3, 500),
            "x": tenths(rng, 500),
            "y": tenths(rng, 500)[::-1].copy(),
        }
        columns["w"] = rng.integers(1, 5, 500) / 2
        expected.fill({"dataset": dataset, **columns}, "w")
        ours.fill({"dataset": dataset, **{name: gpu.put(x) for name, x in columns.items()}}, "w")
    assert ours == expected
    assert ours.missing > 0
