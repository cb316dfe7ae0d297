"""A pytest plugin that puts truebin in the place of NumPy's functions, before collection."""

from functools import partial, update_wrapper

import numpy as np
import pytest

import truebin

# docs/migrating.md explains each of these.
DIFFERENT_ON_PURPOSE = {
    "test_bool_conversion": "bool is binned without a warning",
    "test_exotic_weights": "complex and Decimal weights are refused",
    "test_object_array_of_0d": "infinities are left out of the automatic range",
    "test_some_nan_values": "NaN is left out of the automatic range",
    "test_bins_errors": "a bin count that is no integer is always a TypeError",
    "test_big_arrays": "a histogram has at most 2**28 bins",
    # Since NumPy 2.6:
    "test_masked_mask_ignored": "masked values are left out",
    **{f"test_arr_weights_mismatch[1.0-sample{n}]": "weights broadcast" for n in range(3)},
}

for name in ("histogram", "histogram2d", "histogramdd", "histogram_bin_edges"):
    ours = getattr(truebin, name)
    setattr(np, name, update_wrapper(partial(ours, rule="numpy"), ours))
    if hasattr(np.lib, "histograms"):  # The tests of NumPy 1 import them from there.
        setattr(np.lib.histograms, name, getattr(np, name))


def pytest_runtest_logreport(report):
    name = report.nodeid.rpartition("::")[2]
    assert not report.skipped or name in DIFFERENT_ON_PURPOSE, f"{name} was skipped"


def pytest_collection_modifyitems(items):
    for item in items:
        assert item.module.histogram.func is truebin.histogram
        if item.name in DIFFERENT_ON_PURPOSE:
            item.add_marker(pytest.mark.xfail(reason=DIFFERENT_ON_PURPOSE[item.name], strict=True))
