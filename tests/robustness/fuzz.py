"""Compares random calls with the reference, and those under rule="numpy" with NumPy.

    PYTHONPATH=tests python tests/robustness/fuzz.py --seconds 1200 --seed 1

A case depends on its seed and number alone: `--seed S --case N` runs it again, with a traceback.
"""

import argparse
import faulthandler
import itertools
import math
import sys
import time
from bisect import bisect_left, bisect_right
from collections import Counter
from contextlib import contextmanager

import numpy as np

import truebin
from reference import inputs
from truebin import _core

LENGTHS = [0, 1, 4, 8, 16, 32, 64, 256, 1024, 2048, 4096, 20_000, 70_000]
INDEX_TYPES = ["i1", "i2", "i4", "i8", ">i4"]
DROPPED = -1


class Case:
    """The choices of one call. Values are picks from a small pool, which the oracle bins once."""

    def __init__(self, seed, number):
        self.rng = np.random.default_rng([seed, number])
        self.choices = {"seed": seed, "case": number}
        self.shape = self.note("shape", self.random_shape())
        self.threads = self.choose("threads", [1, 1, 2, 3, 8])

    def note(self, name, value):
        self.choices[name] = value
        return value

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def choose(self, name, options):
        return self.note(name, self.pick(options))

    def chance(self, probability):
        return self.rng.random() < probability

    def random_shape(self):
        size = max(self.pick(LENGTHS) + int(self.rng.integers(-2, 3)), 0)
        short = [self.pick([1, 2, 3, 5, 17, 70]) for _ in range(self.pick([0, 0, 1, 1, 2, 3]))]
        shape = self.rng.permutation([*short, -(-size // math.prod(short))]).tolist()
        return () if self.chance(0.01) else tuple(shape)

    def random_grid(self, dtypes=inputs.DTYPES):
        # The widest types have the most methods.
        dtype = self.pick(dtypes if self.chance(0.6) else [np.dtype("f4"), np.dtype("f8")])
        lo, hi = inputs.random_range(self.rng, dtype)
        bins = int(self.rng.integers(300, 3000)) if self.chance(0.02) else None
        grid = dtype, lo, hi, bins or inputs.random_bins(self.rng)
        self.choices.setdefault("grids", []).append(grid)
        return grid

    def random_axis(self):
        if self.chance(0.5) or not self.shape:
            return None
        axes = [axis for axis in range(len(self.shape)) if self.chance(0.5)]
        if math.prod(self.shape) > 2000 * math.prod(self.shape[axis] for axis in axes):
            axes = list({*axes, int(np.argmax(self.shape))})
        return self.note("axis", tuple(axes))

    def values_from(self, pool):
        """Spread out, crowded or in runs, since the tallies treat these differently."""
        size = math.prod(self.shape)
        choice = len(pool) if self.chance(0.7) else self.pick([1, 2, 5])
        picks = self.rng.permutation(len(pool))[self.rng.integers(choice, size=size) % len(pool)]
        if self.chance(0.2):
            picks = np.sort(picks)
        return pool[picks].reshape(self.shape)

    def laid_out(self, array):
        """The same numbers, with any order of axes, strides, alignment and byte order."""
        if self.chance(0.35) or array.ndim == 0:
            return array
        order = self.rng.permutation(array.ndim)
        steps = [self.pick([1, 1, 1, -1, 2, -2, 3, 4]) for _ in order]
        spread = [array.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)]
        offset, swap = self.pick([0, 0, 1, 3]), array.itemsize > 1 and self.chance(0.2)
        storage = np.full(math.prod(spread) * array.itemsize + offset, 0xA5, np.uint8)
        bits = storage[offset:].view(f"u{array.itemsize}").reshape(spread)
        bits = bits[tuple(slice(None, None, step) for step in steps)].transpose(np.argsort(order))
        bits[...] = array.view(bits.dtype).byteswap() if swap else array.view(bits.dtype)
        bits.flags.writeable = False
        self.choices.setdefault("layouts", []).append((bits.strides, offset, swap))
        return bits.view(array.dtype.newbyteorder() if swap else array.dtype)

    def broadcastable_shape(self):
        return tuple(1 if self.chance(0.15) else length for length in self.shape)

    def random_weights(self):
        """Small whole numbers, whose sums are exact in any order."""
        if self.chance(0.6):
            return None
        dtype = self.choose("weights", inputs.DTYPES)
        numbers = [1, 2, 4, -2] if dtype.kind == "i" else [1, 2, 4]
        return self.rng.choice(numbers, self.broadcastable_shape()).astype(dtype)

    def random_flags(self, name, shape):
        if self.chance(0.7):
            return None
        return np.asarray(self.rng.random(shape) < self.choose(name, [0.01, 0.5, 0.99]))

    def selection(self):
        """Arguments that weigh and select, the weight of each value, and whether it is taken."""
        weights = self.random_weights()
        where = self.random_flags("where", self.broadcastable_shape())
        given = {"weights": weights, "where": where}
        arguments = {name: self.laid_out(one) for name, one in given.items() if one is not None}
        each = np.broadcast_to(1 if weights is None else weights.astype(np.float64), self.shape)
        taken = np.broadcast_to(True if where is None else where, self.shape)
        return {**arguments, "threads": self.threads}, each, taken

    def perhaps_masked(self, values):
        """The argument, and which of its entries are present."""
        mask = self.random_flags("mask", self.shape)
        if mask is None:
            return self.laid_out(values), np.ones(self.shape, bool)
        return np.ma.array(self.laid_out(values), mask=self.laid_out(mask)), ~mask

    @contextmanager
    def tuned(self):
        isa = _core.isa()
        _core.use_isa(self.choose("isa", _core.isas()))
        tuning = _core.tuning()
        forced = {"values_per_thread": self.pick([64, 1024, 1024, tuning["values_per_thread"]])}
        if self.chance(0.5):
            forced["forced_method"] = int(self.rng.integers(len(_core.METHODS)))
        if self.chance(0.5):
            forced["forced_strategy"] = int(self.rng.integers(len(_core.STRATEGIES)))
        _core.tune(self.note("tuning", forced))
        try:
            yield
        finally:
            _core.tune(tuning)
            _core.use_isa(isa)


def as_rows(array, axis):
    """One row for each slice, and the shape of the kept axes."""
    reduced = list(range(array.ndim) if axis is None else axis)
    kept = [one for one in range(array.ndim) if one not in reduced]
    kept_shape = tuple(array.shape[one] for one in kept)
    length = math.prod(array.shape[one] for one in reduced)
    return array.transpose(kept + reduced).reshape(math.prod(kept_shape), length), kept_shape


def tallied(slots, bins, weights=1, taken=True, axis=None):
    """Leaves out the slots that are no bin."""
    weights = np.where(taken & (slots >= 0) & (slots < bins), weights, 0)
    (rows, kept_shape), (weights, _) = as_rows(slots, axis), as_rows(weights, axis)
    cells = rows.clip(0, bins - 1) + bins * np.arange(len(rows))[:, None]
    return np.bincount(cells.ravel(), weights.ravel(), len(rows) * bins).reshape(*kept_shape, bins)


def as_numbers(values):
    with np.errstate(invalid="ignore"):
        return values.astype(np.float64) if values.dtype.kind not in "biu" else values + 0


def require_equal(found, expected):
    np.testing.assert_array_equal(found, expected)
    assert found.shape == expected.shape


def given_range(case):
    dtype, *grid = case.random_grid()
    values = case.values_from(inputs.hard_values(dtype, *grid))
    (lo, hi, bins), closed = grid, case.choose("closed", ["left", "right"])
    (given, present), axis = case.perhaps_masked(values), case.random_axis()
    arguments, weights, taken = case.selection()
    counts, _ = truebin.histogram(given, bins, (lo, hi), axis=axis, closed=closed, **arguments)
    slots = inputs.expected_slots(values, *grid, closed)
    require_equal(counts, tallied(slots, bins, weights, taken & present, axis))


def plain_calls(case):
    """With no keyword, these go straight to the native core."""
    dtype, lo, hi, bins = case.random_grid()
    values = case.values_from(inputs.hard_values(dtype, lo, hi, bins))
    counts, _ = truebin.histogram(case.laid_out(values), bins, (lo, hi))
    require_equal(counts, inputs.expected_counts(values, lo, hi, bins))
    numbers = values[~np.isnan(as_numbers(values))]
    counts = truebin.histogram_fixed_width(case.laid_out(numbers), (lo, hi), bins)
    require_equal(counts, tallied(inputs.expected_indices(numbers, lo, hi, bins), bins))


def automatic_range(case):
    dtype, lo, hi, bins = case.random_grid()
    pool = inputs.hard_values(dtype, lo, hi, bins)
    values = case.values_from(case.rng.choice(pool, case.pick([3, 20, 200])))
    axis, closed = case.random_axis(), case.choose("closed", ["left", "right"])
    bounds = case.choose("range", [None, "slice"])
    (given, present), (arguments, weights, taken) = case.perhaps_masked(values), case.selection()
    counts, _ = truebin.histogram(given, bins, bounds, axis=axis, closed=closed, **arguments)
    taken = taken & present & np.isfinite(as_numbers(values))
    if bounds is None:
        counts, axis = counts.reshape(-1, bins).sum(0), None
    counts = counts.reshape(-1, bins)
    rows = [as_rows(np.asarray(one), axis)[0] for one in (values, weights, taken)]
    for index in case.rng.permutation(len(counts))[:4]:
        row, row_weights, row_taken = (one[index] for one in rows)
        numbers = as_numbers(row[row_taken]).tolist()
        assert counts[index].sum() == row_weights[row_taken].sum()
        if numbers and min(numbers) < max(numbers):
            slots = inputs.expected_slots(row, min(numbers), max(numbers), bins, closed)
            require_equal(counts[index], tallied(slots, bins, row_weights, row_taken))


def listed_edges(case):
    dtype, *grid = case.random_grid()
    pool = inputs.hard_values(dtype, *grid)
    numbers = as_numbers(pool)
    edges = np.sort(case.rng.choice(numbers[~np.isnan(numbers)], grid[2] + 1))
    table, closed = case.note("edges", edges.tolist()), case.choose("closed", ["left", "right"])
    search = bisect_right if closed == "left" else bisect_left
    slot_of = [
        min(max(search(table, x) - 1, 0), len(table) - 2) if table[0] <= x <= table[-1] else DROPPED
        for x in numbers.tolist()
    ]
    picks, axis = case.values_from(np.arange(len(pool))), case.random_axis()
    given, present = case.perhaps_masked(pool[picks, ...])
    arguments, weights, taken = case.selection()
    counts, _ = truebin.histogram(given, edges, axis=axis, closed=closed, **arguments)
    slots = np.array(slot_of)[picks, ...]
    require_equal(counts, tallied(slots, len(table) - 1, weights, taken & present, axis))


def fixed_width(case):
    dtype, lo, hi, bins = case.random_grid()
    values = case.values_from(inputs.hard_values(dtype, lo, hi, bins))
    (given, present), axis = case.perhaps_masked(values), case.random_axis()
    expected = np.where(present, inputs.expected_indices(values, lo, hi, bins), DROPPED)
    options = {"nan": "omit", "threads": case.threads}
    counts = truebin.histogram_fixed_width(given, (lo, hi), bins, axis=axis, **options)
    require_equal(counts, tallied(expected, bins, axis=axis))
    index_type = case.choose("index type", INDEX_TYPES)
    try:
        found = truebin.histogram_fixed_width_bins(given, (lo, hi), bins, index_type, **options)
    except OverflowError:
        found = None
    assert (found is None) == (expected.max(initial=0) > np.iinfo(index_type).max)
    if found is not None:
        require_equal(found, expected)


def two_dimensions(case):
    grids = [case.random_grid() for _ in "xy"]
    grids = [(dtype, lo, hi, min(bins, 300)) for dtype, lo, hi, bins in grids]
    closed = case.choose("closed", ["left", "right"])
    arguments, weights, taken = case.selection()
    columns, cells = [], np.zeros(case.shape, np.int64)
    for dtype, lo, hi, bins in grids:
        values = case.values_from(inputs.hard_values(dtype, lo, hi, bins))
        given, present = case.perhaps_masked(values)
        slots = inputs.expected_slots(values, lo, hi, bins, closed)
        taken = taken & present & (slots >= 0) & (slots < bins)
        columns.append(given)
        cells = np.asarray(cells * bins + slots)
    shape, ranges = [grid[3] for grid in grids], [grid[1:3] for grid in grids]
    counts, _, _ = truebin.histogram2d(*columns, shape, ranges, closed=closed, **arguments)
    require_equal(counts, tallied(cells, math.prod(shape), weights, taken).reshape(shape))


def numpys_rule(case):
    dtype, lo, hi, bins = case.random_grid([*inputs.INTEGERS, np.dtype("f2")])
    values = case.values_from(inputs.hard_values(dtype, lo, hi, bins))
    arguments, weights, taken = case.selection()
    with np.errstate(all="ignore"):
        try:
            weights = weights[taken].astype(np.float64)
            counts, edges = np.histogram(values[taken], bins, (lo, hi), weights=weights)
        except (ValueError, TypeError, IndexError, OverflowError):
            return "NumPy has no answer"
    try:
        found = truebin.histogram(case.laid_out(values), bins, (lo, hi), rule="numpy", **arguments)
    except ValueError as error:
        if "where NumPy fails" not in str(error):
            raise
        return "NumPy has no answer"  # Not for these values, but for others of the type.
    require_equal(found.counts, counts)
    require_equal(found.edges, edges)
    return None


CHECKS = [
    given_range,
    plain_calls,
    automatic_range,
    listed_edges,
    fixed_width,
    two_dimensions,
    numpys_rule,
]


def run_case(seed, number):
    """Returns the name of what was compared, or the reason why nothing could be."""
    case, check = Case(seed, number), CHECKS[number % len(CHECKS)]
    try:
        with case.tuned():
            return check(case) or check.__name__
    except Exception as error:
        error.add_note(f"{check.__name__}: {case.choices}")
        raise


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--case", type=int)
    options = parser.parse_args()
    faulthandler.enable()
    if options.case is not None:
        print(run_case(options.seed, options.case))
        return 0
    end, outcomes = time.monotonic() + options.seconds, Counter()
    for number in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count()):
        try:
            outcomes[run_case(options.seed, number)] += 1
        except Exception as error:
            outcomes["FAILED"] += 1
            print(f"{type(error).__name__}: {str(error)[:200]!r}", *error.__notes__, flush=True)
    print(f"{outcomes.total()} cases: {dict(outcomes)}")
    return int("FAILED" in outcomes)


if __name__ == "__main__":
    sys.exit(main())
