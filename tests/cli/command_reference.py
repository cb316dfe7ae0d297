"""The command's JSON in the terms of the oracle."""

import numpy as np

from reference import oracle


def slots(histogram):
    return [histogram["below"], *histogram["counts"], histogram["above"], histogram["missing"]]


def expected(values, bounds=None, bins=20, closed="left"):
    values = np.asarray(values)
    if bounds is None:
        finite = values[np.isfinite(values)]
        bounds = finite.min().item(), finite.max().item()
    return oracle.counts(values, *bounds, bins, closed).tolist()
