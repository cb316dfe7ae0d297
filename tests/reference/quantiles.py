"""Quantiles by sorting and exact fractions, straight from Hyndman and Fan's definitions."""

import math
from bisect import bisect_left, bisect_right
from fractions import Fraction
from itertools import accumulate

import numpy as np

PICKING = ["inverted_cdf", "closest_observation", "lower", "higher", "nearest"]
PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (Fraction(1, 2), Fraction(1, 2)),
    "weibull": (0, 0),
    "linear": (1, 1),
    "median_unbiased": (Fraction(1, 3), Fraction(1, 3)),
    "normal_unbiased": (Fraction(3, 8), Fraction(3, 8)),
}
METHODS = [*PICKING, "averaged_inverted_cdf", "midpoint", *PLOTTING_POSITIONS]


def position(n, q, method):
    """Counted from 1, and a fraction where it lies between two values."""
    if method in PLOTTING_POSITIONS:
        alpha, beta = PLOTTING_POSITIONS[method]
        return (n + 1 - alpha - beta) * q + alpha
    linear = (n - 1) * q
    return {
        "inverted_cdf": math.ceil(n * q),
        "averaged_inverted_cdf": math.ceil(n * q) + Fraction(n * q % 1 == 0, 2),
        "closest_observation": round(n * q),
        "lower": math.floor(linear) + 1,
        "higher": math.ceil(linear) + 1,
        "nearest": round(linear) + 1,
        "midpoint": Fraction(math.floor(linear) + math.ceil(linear), 2) + 1,
    }[method]


def neighbours(ordered, q, method, weights=None):
    """The lower and the upper value, and how far between them the quantile lies."""
    if weights is None:
        at = min(max(position(len(ordered), q, method), 1), len(ordered))
        return ordered[math.floor(at) - 1], ordered[math.ceil(at) - 1], Fraction(at % 1)
    reached = list(accumulate(x if type(x) is int else Fraction(x) for x in weights))
    lower = ordered[bisect_left(reached, q * reached[-1])]
    upper = ordered[min(bisect_right(reached, q * reached[-1]), len(ordered) - 1)]
    return lower, lower if method == "inverted_cdf" else upper, Fraction(1, 2)


def as_numbers(values):
    """Python's, with ticks for times and None for NaN and NaT."""
    if values.dtype.kind in "mM":
        return [None if x == -(2**63) else x for x in values.astype(np.int64).tolist()]
    with np.errstate(invalid="ignore"):  # For signalling NaN.
        plain = values.astype(np.float64) if values.dtype.kind in "fV" else values
    return [x if x == x else None for x in plain.tolist()]


def assert_quantiles(found, values, qs, method, weights=None, taken=None, absolute=False):
    """Checks the quantiles of one vector of values, at fractions `qs`."""
    own = [1] * len(values) if weights is None else weights.tolist()
    taken = [True] * len(values) if taken is None else taken.tolist()
    rows = zip(as_numbers(values), own, taken, strict=True)
    pairs = sorted((abs(x) if absolute else x, w) for x, w, t in rows if x is not None and w and t)
    ordered, own = [x for x, _ in pairs], None if weights is None else [w for _, w in pairs]
    for ours, q in zip(as_numbers(found), qs, strict=True):
        if not ordered:
            assert ours is None
            continue
        lower, upper, fraction = neighbours(ordered, q, method, own)
        if math.isinf(lower) or math.isinf(upper):
            assert ours == (None if lower == -upper else lower if math.isinf(lower) else upper)
            continue
        true = Fraction(lower) + (Fraction(upper) - Fraction(lower)) * fraction
        if found.dtype.kind in "mM":
            assert abs(ours - true) <= Fraction(1, 2)
        elif method in PICKING:
            assert ours == true
        else:
            ends = np.array([lower, upper], found.dtype)
            assert ends[0] <= ours <= ends[1]
            step = abs(ends).max() - np.nextafter(abs(ends).max(), found.dtype.type(0))
            assert abs(Fraction(ours) - true) <= 2 * Fraction(max(float(step), 5e-324))
