"""One comparison for each kind of call. A check returns a reason if it had nothing to compare."""

import math
from bisect import bisect_left, bisect_right
from fractions import Fraction

import numpy as np

import truebin
from left_out import unless_left_out
from reference import inputs

INDEX_TYPES = ["i1", "i2", "i4", "i8", ">i4"]
ARROW_TYPES = [np.dtype(bool), *inputs.INTEGERS, np.dtype("f2")]
DROPPED = -1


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
    bounds = case.choose("range", [None, None if axis is None else "slice"])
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


def tensorflows_rule(case):
    tf = unless_left_out("tensorflow")
    function, dtypes = case.pick(
        [
            ("histogram_fixed_width", [np.dtype("i4"), np.dtype("i8")]),
            ("histogram_fixed_width_bins", inputs.FLOATS),
        ]
    )
    dtype, lo, hi, bins = case.random_grid(dtypes)
    pool = inputs.hard_values(dtype, lo, hi, bins)
    values = case.values_from(pool[~np.isnan(as_numbers(pool))])
    options = {"rule": "tensorflow", "threads": case.threads}
    try:
        found = getattr(truebin, function)(case.laid_out(values), (lo, hi), bins, **options)
    except ValueError as error:
        if "rule='tensorflow' has no answer" not in str(error):
            raise
        return "TensorFlow has no answer"
    bounds = np.array([lo, hi], object).astype(dtype if dtype.kind == "i" else np.float64)
    theirs = getattr(tf, function)(tf.constant(values), tf.constant(bounds.astype(dtype)), bins)
    require_equal(found, np.asarray(theirs))
    return None


def ranges_by_slice(case):
    dtype, lo, hi, bins = case.random_grid()
    pairs = [(lo, hi), *(inputs.random_range(case.rng, dtype) for _ in range(2))]
    pairs = case.note("ranges", [(float(lo), float(hi)) for lo, hi in pairs])
    pairs = [(lo, hi) for lo, hi in pairs if lo < hi] or [(0.0, 1.0)]
    pools = [inputs.hard_values(dtype, *pair, bins) for pair in pairs]
    values, axis = case.values_from(np.concatenate(pools)), case.random_axis()
    closed = case.choose("closed", ["left", "right"])
    picks = case.rng.integers(len(pairs), size=as_rows(values, axis)[1])
    (given, present), (arguments, weights, taken) = case.perhaps_masked(values), case.selection()
    bounds = tuple(np.array(side)[picks] for side in zip(*pairs, strict=True))
    counts, _ = truebin.histogram(given, bins, bounds, axis=axis, closed=closed, **arguments)
    for index, pair in enumerate(pairs):
        slots = inputs.expected_slots(values, *pair, bins, closed)
        expected = tallied(slots, bins, weights, taken & present, axis)
        require_equal(counts[picks == index], expected[picks == index])


def times(case):
    """They are int64 ticks, of which the lowest is NaT."""
    ticks, nat = np.dtype("i8"), np.iinfo("i8").min
    ends = [min(max(int(end), nat + 1), -nat - 2) for end in inputs.random_range(case.rng, ticks)]
    lo, hi = case.note("range", (ends[0], max(ends[1], ends[0] + 1)))
    bins, kind = inputs.random_bins(case.rng), case.choose("kind", ["M8[ns]", "M8[D]", "m8[us]"])
    values = case.values_from(inputs.hard_values(ticks, lo, hi, bins))
    (given, present), axis = case.perhaps_masked(values.view(kind)), case.random_axis()
    arguments, weights, taken = case.selection()
    bounds, closed = np.array([lo, hi]).view(kind), case.choose("closed", ["left", "right"])
    counts, _ = truebin.histogram(given, bins, bounds, axis=axis, closed=closed, **arguments)
    slots = inputs.expected_slots(values, lo, hi, bins, closed)
    require_equal(counts, tallied(slots, bins, weights, taken & present & (values != nat), axis))


def arrow_columns(case):
    dtype, lo, hi, bins = case.random_grid(ARROW_TYPES)
    values = case.values_from(inputs.hard_values(dtype, lo, hi, bins)).ravel()
    weights = case.rng.integers(5, size=len(values)).astype(case.choose("weights", ARROW_TYPES))
    where = case.rng.random(len(values)) < 0.8
    columns, present = zip(*map(case.in_arrow_chunks, (values, weights, where)), strict=True)
    options = {"weights": columns[1], "where": columns[2], "threads": case.threads}
    counts, _ = truebin.histogram(columns[0], bins, (lo, hi), **options)
    slots = inputs.expected_slots(values, lo, hi, bins)
    require_equal(counts, tallied(slots, bins, weights.astype("f8"), where & np.all(present, 0)))
    found = truebin.histogram_fixed_width_bins(columns[0], (lo, hi), bins, nan="omit")
    require_equal(found, np.where(present[0], inputs.expected_indices(values, lo, hi, bins), -1))


def densities(case):
    """The quotients in rational arithmetic, to within the roundings of two divisions."""
    dtype, lo, hi, bins = case.random_grid()
    values, axis = case.values_from(inputs.hard_values(dtype, lo, hi, bins)), case.random_axis()
    edges = np.cumsum(case.rng.integers(1, 9, bins + 1)) / 8 - 2
    counts = truebin.histogram(values, edges, axis=axis).counts.reshape(-1, bins)
    found = truebin.histogram(values, edges, density=True, axis=axis).counts.reshape(-1, bins)
    for index in case.rng.permutation(len(counts))[:2]:
        total = int(counts[index].sum())
        pairs = zip(counts[index].tolist(), map(Fraction, np.diff(edges)), strict=True)
        expected = [float(count / width / total) if total else np.nan for count, width in pairs]
        np.testing.assert_allclose(found[index], expected, rtol=2.0**-51)


def accumulator(case):
    dtype, lo, hi, bins = case.random_grid()
    values = case.values_from(inputs.hard_values(dtype, lo, hi, bins)).ravel()
    closed = case.choose("closed", ["left", "right"])
    fixed, growing = (truebin.Histogram(bins + 1, one, closed=closed) for one in ((lo, hi), None))
    for part in np.array_split(values, case.choose("fills", [1, 2, 7])):
        fixed.fill(case.laid_out(part))
        growing.fill(case.laid_out(part))
    slots = inputs.expected_slots(values, lo, hi, bins + 1, closed)
    require_equal(np.append(fixed.values(flow=True), fixed.missing), tallied(slots + 1, bins + 4))
    numbers, repeats = np.unique(as_numbers(values), return_counts=True)
    edges, search = growing.edges.tolist(), bisect_right if closed == "left" else bisect_left
    held = np.abs(numbers.astype(np.float64)) < 2.0**1020
    slots = np.array([search(edges, x) - 1 for x in numbers[held].tolist()], np.int64)
    require_equal(growing.values(), tallied(slots, bins + 1, repeats[held]))
    assert growing.values().sum() == repeats[held].sum()
    assert growing == truebin.Histogram(bins + 1, closed=closed).fill(values)


CHECKS = [
    given_range,
    plain_calls,
    automatic_range,
    listed_edges,
    fixed_width,
    two_dimensions,
    numpys_rule,
    tensorflows_rule,
    ranges_by_slice,
    times,
    arrow_columns,
    densities,
    accumulator,
]
