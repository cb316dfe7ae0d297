"""The statistics of `aggregate` in rational arithmetic."""

import math
from collections import Counter
from fractions import Fraction

import numpy as np

NAMES = ["count", "sum", "mean", "var", "std", "min", "max"]


def of_one_bin(points):
    """Takes pairs of a finite value and its weight."""
    points = [
        (Fraction(x), Fraction(w) * repeats) for (x, w), repeats in Counter(points).items() if w
    ]
    count, total = sum(w for _, w in points), sum(x * w for x, w in points)
    if not points:
        return 0, 0, *[math.nan] * 5
    variance = sum(w * (x - total / count) ** 2 for x, w in points) / count
    values = [x for x, _ in points]
    return count, total, total / count, variance, math.sqrt(variance), min(values), max(values)


def by_bin(indices, bins, values, weights=1):
    """Leaves out the index -1 and NaN. Each result is rounded once, to its due type."""
    indices, *operands = np.broadcast_arrays(indices, values, weights)
    are_whole = [one.dtype.kind in "biu" for one in operands]
    with np.errstate(invalid="ignore"):
        operands = [
            x if whole else x.astype("f8") for x, whole in zip(operands, are_whole, strict=True)
        ]
    points = [[] for _ in range(bins)]
    for index, *point in zip(*(one.ravel().tolist() for one in (indices, *operands)), strict=True):
        if index >= 0 and not any(map(math.isnan, point)):
            points[index].append(tuple(point))
    types = [np.int64 if whole else float for whole in (are_whole[1], all(are_whole))] + [float] * 5
    columns = zip(NAMES, types, *map(of_one_bin, points), strict=True)
    return {name: np.array(list(map(kind, found)), kind) for name, kind, *found in columns}


def assert_close(found, expected):
    """For values whose sums are exact in float64. Only the spread may then be rounded twice."""
    for name, own in found.items():
        own, wanted = np.asarray(own), expected[name].reshape(own.shape)
        assert own.dtype == wanted.dtype, name
        if name in ("var", "std"):
            np.testing.assert_allclose(own, wanted, rtol=1e-12, err_msg=name)
        else:
            np.testing.assert_array_equal(own, wanted, err_msg=name)
