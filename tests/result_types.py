"""What a type checker tells users. mypy checks this file; it is not run."""

from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import truebin

values = np.zeros(3, np.float32)
counts, edges = truebin.histogram(values, 10, (0, 1))
assert_type(counts, NDArray[np.int64])
assert_type(edges, NDArray[Any])
assert_type(truebin.histogram([0.5], density=True).counts, NDArray[Any])
assert_type(truebin.histogram2d(values, values).xedges, NDArray[Any])
assert_type(truebin.histogram_fixed_width(values, (0, 1)), NDArray[np.int32])
assert_type(truebin.histogram_fixed_width_bins(values, (0, 1), 5, np.int8), NDArray[Any])
assert_type(truebin.Histogram().fill(values) * 2, truebin.Histogram)
assert_type(truebin.info()["isas"], list[str])
