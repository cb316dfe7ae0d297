"""Ranges and values that are hard to bin, made without the help of truebin."""

import numpy as np

from reference import oracle
from reference.floats import finfo, if_available

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
_FLOAT8_FORMATS = "e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"
FLOAT8S = if_available(*[f"float8_{name}" for name in _FLOAT8_FORMATS])
FLOATS = [np.dtype(one) for one in (np.float16, *if_available("bfloat16"), np.float32, np.float64)]
DTYPES = [np.dtype(bool), *INTEGERS, *FLOATS, *FLOAT8S]


def extremes(dtype):
    """The ends of the type, its zeros and its smallest numbers, infinities and NaN."""
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return np.array([limits.min, limits.min + 1, 0, 1, limits.max - 1, limits.max], dtype)
    if dtype.itemsize == 1:
        return np.arange(256, dtype=np.uint8).view(dtype)
    limits = finfo(dtype)
    sizes = [0, limits.smallest_subnormal, limits.smallest_normal, limits.max, np.inf, np.nan]
    positive = np.array(sizes, dtype)
    # All ones is a NaN with a payload, and one past infinity a signalling one.
    bits = np.dtype(f"u{dtype.itemsize}")
    odd_nans = np.array([np.iinfo(bits).max, int(positive[4].view(bits)) + 1], bits).view(dtype)
    return np.concatenate([positive, -positive, odd_nans])


def beside(edges, dtype):
    """The values of the type that are nearest to each edge, and one step to either side."""
    if dtype.kind == "b" or (dtype.kind not in "iu" and dtype.itemsize == 1):
        return extremes(dtype)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        near = {int(edge) + step for edge in edges for step in (-1, 0, 1)}
        return np.array(sorted(one for one in near if limits.min <= one <= limits.max), dtype)
    with np.errstate(all="ignore"):
        on = np.array([float(edge) for edge in edges]).astype(dtype)
        infinity = np.array(np.inf, dtype)
        return np.concatenate([on, np.nextafter(on, -infinity), np.nextafter(on, infinity)])


def hard_values(dtype, lo, hi, bins):
    dtype = np.dtype(dtype)
    return np.concatenate([beside(oracle.edges(dtype, lo, hi, bins), dtype), extremes(dtype)])


def expected_slots(values, lo, hi, bins, closed="left"):
    """The oracle's slots, computed once for each distinct value."""
    native = values.astype(values.dtype.newbyteorder("="), order="C").reshape(-1)
    patterns, inverse = np.unique(native.view(f"u{values.itemsize}"), return_inverse=True)
    with np.errstate(invalid="ignore"):
        slots = oracle.slots(patterns.view(native.dtype), lo, hi, bins, closed)
    return slots[inverse].reshape(values.shape)


def expected_counts(values, lo, hi, bins, closed="left"):
    slots = expected_slots(values, lo, hi, bins, closed)
    return np.bincount(slots.ravel() + 1, minlength=bins + 3)[1:-2]


def expected_indices(values, lo, hi, bins):
    """Those of `histogram_fixed_width_bins` with nan="omit"."""
    slots = expected_slots(values, lo, hi, bins)
    return np.where(slots == bins + 1, -1, slots.clip(0, bins - 1))


def random_range(rng, dtype):
    """Two Python numbers with lo < hi, of one of the kinds that take different paths."""
    while True:
        with np.errstate(all="ignore"):
            lo, hi = sorted(_KINDS[rng.integers(len(_KINDS))](rng, dtype))
        if lo < hi and max(abs(lo), abs(hi)) <= float(np.finfo(np.float64).max):
            return lo, hi


def random_bins(rng):
    return int(rng.choice([1, 2, 3, 7, 10, 49, 64, 100, 256, rng.integers(1, 300)]))


def _scale(rng, dtype):
    """A power of ten within the type, mostly a modest one."""
    if dtype.kind in "biu":
        return int(rng.integers(0, max(1, 2.4 * dtype.itemsize)))
    limits = finfo(dtype)
    lowest, highest = np.log10([float(limits.smallest_subnormal), float(limits.max)]).astype(int)
    return int(rng.integers(-2, 3) if rng.random() < 0.6 else rng.integers(lowest, highest + 1))


def _decimals(rng, dtype):
    digits, power = int(rng.choice([1, 2, 3, 6, 7, 15])), _scale(rng, dtype)
    return [float(f"{rng.integers(-(10**digits), 10**digits)}e{power - digits + 1}") for _ in "ab"]


def _about_zero(rng, dtype):
    size = abs(_decimals(rng, dtype)[0])
    return [(-size, size), (0, size), (-size, 0.0)][rng.integers(3)]


def _measured(rng, dtype):
    """As an automatic range finds them: two values of the type."""
    pair = rng.normal(size=2) * 10.0 ** _scale(rng, dtype)
    return pair.astype(dtype if dtype.kind not in "biu" else np.int64).tolist()


def _single_decimals(rng, dtype):
    return np.array(_decimals(rng, dtype)).astype(np.float32).tolist()


def _whole(rng, dtype):
    size = 10 ** min(max(_scale(rng, dtype), 0) + 1, 18)
    half = 0.5 if rng.random() < 0.3 else 0
    return [int(rng.integers(-size, size)) + half for _ in "ab"]


def _narrow(rng, dtype):
    """So close together that edges collide."""
    steps = int(rng.choice([1, 5, 100, 1000]))
    if dtype.kind in "biu":
        start = int(rng.integers(0, 2 ** (8 * dtype.itemsize - 1)))
        return start, start + steps + (0.5 if rng.random() < 0.3 else 0)
    start = np.array(_measured(rng, dtype)[0]).astype(rng.choice(["f4", "f8"]))
    return float(start), float(start + steps * np.spacing(start))


def _unequal_sizes(rng, dtype):
    return rng.normal() * 10.0 ** rng.integers(-320, 0), _decimals(rng, dtype)[0]


def _whole_type(rng, dtype):
    if dtype.kind in "biu":
        limits = np.iinfo(np.uint8 if dtype.kind == "b" else dtype)
        return limits.min - int(rng.integers(2)), limits.max + int(rng.choice([0, 1, 10**19]))
    largest = float(finfo(dtype).max) * rng.choice([1, 0.7, 3]).item()
    return -largest * rng.choice([1, 0, 0.3]).item(), largest


_KINDS = [
    _decimals,
    _about_zero,
    _measured,
    _single_decimals,
    _whole,
    _narrow,
    _unequal_sizes,
    _whole_type,
]
