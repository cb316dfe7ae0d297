"""The cases that the replay program runs. As a script, writes them to the given file."""

import itertools
import sys
from pathlib import Path

import numpy as np
from replay_format import Case, Dimension, Mask, Operand, encode

from reference import inputs

SIDES = ("left", "right")
# Each dtype, and the types that the core tells apart from the dtype that holds them.
TYPES = [(dtype, None) for dtype in inputs.DTYPES] + [
    (np.dtype(bool), "bit"),
    (np.dtype("i4"), "time32"),
    (np.dtype("i8"), "time64"),
]
# One for each working type and each size of element.
MAIN_DTYPES = [np.dtype(name) for name in ("f4", "f8", "i8", "u1", "i2")]
# Vectors hold 2 to 64 values, and a block 1024.
LENGTHS = sorted(
    {size + step for size in (1, 4, 8, 16, 32, 64, 128, 1024, 2048) for step in (-1, 0, 1)}
)


def dimension(rng, dtype, shape=None, *, type=None, span=None, bins=None, closed=None, **layout):
    """Hard values for a range: each of them once, or a sample of that shape."""
    dtype = np.dtype(dtype)
    if type in ("time32", "time64"):
        start = int(rng.integers(-(10**9), 10**9))
        span = start, start + int(rng.integers(1, 10 ** (2 * dtype.itemsize)))
    lo, hi = span or inputs.random_range(rng, dtype)
    bins = bins or inputs.random_bins(rng)
    values = rng.permutation(inputs.hard_values(dtype, lo, hi, bins))
    if shape is not None:
        values = rng.choice(values, shape)
    return Dimension(Operand(values, type, **layout), lo, hi, bins, closed or pick(rng, SIDES))


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def with_indices(rng, one, **more):
    return Case([one], index_size=pick(rng, (1, 2, 4, 8)), **more)


def random_ranges(rng):
    for (dtype, type), closed in itertools.product(TYPES, SIDES):
        for _ in range(2 if dtype.itemsize == 1 else 10):
            yield with_indices(rng, dimension(rng, dtype, type=type, closed=closed))


def everyday_ranges(rng):
    """Those for which the methods that guess can be proven."""
    ranges = [((0, 16), 64), ((-4, 4), 100), ((0.1, 0.7), 6), ((-30, 120), 15), ((3, 1000), 997)]
    for dtype, closed, (span, bins) in itertools.product(
        ("f2", "f4", "f8", "i4", "u4", "i8", "u8"), SIDES, ranges
    ):
        yield with_indices(rng, dimension(rng, dtype, span=span, bins=bins, closed=closed))


def lengths(rng):
    for dtype, length in itertools.product([*MAIN_DTYPES, "f2", "u8"], LENGTHS):
        yield with_indices(rng, dimension(rng, dtype, length, span=(-3, 110), bins=12))


def tallies(rng):
    """Enough values for five threads, in as many slots as each strategy takes, and one more."""
    for dtype, bins in zip(
        itertools.cycle(MAIN_DTYPES),
        (1, 4, 5, 12, 28, 60, 108, 124, 125, 252, 253, 508, 509, 1020, 1021),
    ):
        yield with_indices(rng, dimension(rng, dtype, 11_000 + bins, span=(0, 250), bins=bins))
    for dtype in MAIN_DTYPES:
        one = dimension(rng, dtype, 40, span=(0, 250), bins=252)
        runs = np.repeat(one.values.array, rng.choice([3, 40, 300, 2100], 40, p=[0.3] * 3 + [0.1]))
        yield Case([one._replace(values=Operand(runs))])


def layouts(rng):
    for dtype, step, swapped in itertools.product(
        ("u1", "i2", "f4", "f8"), (-3, -1, 1, 2, 3, 4, 5), (False, True)
    ):
        layout = {"step": step, "swapped": swapped, "padding": int(rng.integers(8))}
        yield with_indices(rng, dimension(rng, dtype, 1100, span=(0, 200), bins=30, **layout))
    for step, padding in ((1, 0), (1, 3), (2, 5), (-1, 1)):
        one = dimension(rng, bool, 1100, type="bit", span=(0, 1), step=step, padding=padding)
        yield with_indices(rng, one)
    for dtype in MAIN_DTYPES:
        one = dimension(rng, dtype, 1, span=(0, 200), bins=30, step=0)
        constant = one.values._replace(array=one.values.array.repeat(1100))
        yield with_indices(rng, one._replace(values=constant))
        yield with_indices(rng, dimension(rng, dtype, (37, 41), order="F"))


def slices(rng):
    for dtype, (shape, order) in itertools.product(
        MAIN_DTYPES, [((3, 1100), "F"), ((70, 23), "F"), ((9, 130), "C")]
    ):
        yield Case([dimension(rng, dtype, shape, span=(0, 200), bins=9, order=order)], kept=1)
    for channels in (2, 4):
        yield Case([dimension(rng, "u1", (channels, 1103), span=(0, 200), order="F")], kept=1)


def random_mask(rng, length):
    if rng.integers(2):
        flags = Operand(rng.random(length) < 0.5, "bit", padding=int(rng.integers(8)))
    else:
        flags = Operand(rng.choice(np.array([0, 0, 0, 1, 2, 255], np.uint8), length), "bool")
    return Mask(flags, bool(rng.integers(2)), bool(rng.integers(2)))


def masks(rng):
    for dtype, type in TYPES:
        length = pick(rng, (1, 67, 1024, 2100))
        some = tuple(random_mask(rng, length) for _ in range(rng.integers(1, 3)))
        yield with_indices(rng, dimension(rng, dtype, length, type=type), masks=some)


def random_weights(rng, dtype, type, length):
    """Few enough significant bits that sums and sums of squares are exact."""
    if dtype.kind in "biu":
        scale = 2**40 if dtype.itemsize == 8 else 1
        numbers = rng.integers(-100 if dtype.kind == "i" else 0, 100, length) * scale
    else:
        numbers = rng.choice([0.25, 0.5, 1, 2, 8, -1 if dtype.itemsize > 1 else 1], length)
    return Operand(numbers.astype(dtype), type, swapped=bool(rng.integers(2)))


def weights(rng):
    for dtype, type in TYPES[:-2]:
        length = pick(rng, (5, 131, 1025, 2100))
        yield Case(
            [dimension(rng, pick(rng, MAIN_DTYPES), length, bins=pick(rng, (7, 300)))],
            masks=tuple(random_mask(rng, length) for _ in range(rng.integers(2))),
            weights=random_weights(rng, dtype, type, length),
        )
    # Sums of floats are shared among threads only from this length on.
    length = 2**18 + 1000
    one = dimension(rng, "u1", length, span=(0.5, 200), bins=7)
    yield Case([one], weights=random_weights(rng, np.dtype("f2"), None, length))


def dimensions(rng):
    for dtypes in [*itertools.combinations(MAIN_DTYPES, 2), MAIN_DTYPES[:3]]:
        length = pick(rng, (33, 1025, 2500))
        each = [
            dimension(rng, one, length, span=(0, 99), bins=pick(rng, (5, 11))) for one in dtypes
        ]
        weighted = random_weights(rng, np.dtype("f8"), None, length) if rng.integers(2) else None
        yield Case(each, masks=(random_mask(rng, length),), weights=weighted)


def overlaps(rng):
    """Two whole blocks, so that one is tallied while the other is located, by each arithmetic."""
    ranges = [((0, 16), 64), ((-4, 4), 100), ((0.1, 0.7), 6)]
    for dtype, closed, (span, bins) in itertools.product(("f4", "f8"), SIDES, ranges):
        one = dimension(rng, dtype, 2050, span=span, bins=bins, closed=closed)
        yield Case([one])
        yield Case([one], weights=random_weights(rng, np.dtype("f4"), None, 2050))


def statistics(rng):
    """Whole blocks and a ragged one, with and without weights, and enough for stripes."""
    ranges = [((0, 16), 64), ((-4, 4), 5), ((0.1, 0.7), 6)]
    for dtype, (span, bins), is_weighted in itertools.product(("f4", "f8"), ranges, (False, True)):
        length = 9301 if bins == 5 else 2099
        one = dimension(rng, dtype, length, span=span, bins=bins, closed=pick(rng, SIDES))
        values = Operand((rng.integers(-400, 900, length) / 4).astype(dtype))
        weights = Operand(rng.integers(1, 9, length) / 4) if is_weighted else None
        yield Case([one], weights=weights, summarised=values)


FAMILIES = [
    random_ranges,
    everyday_ranges,
    lengths,
    tallies,
    layouts,
    slices,
    masks,
    weights,
    dimensions,
    overlaps,
    statistics,
]


def write(path):
    """Returns the number of cases."""
    cases = [
        case for seed, family in enumerate(FAMILIES) for case in family(np.random.default_rng(seed))
    ]
    path.write_bytes(b"".join(encode(case, case.expected()) for case in cases))
    return len(cases)


if __name__ == "__main__":
    print(write(Path(sys.argv[1])), "cases")
