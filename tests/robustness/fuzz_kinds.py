"""The comparisons for ladders, categories, statistics and quantiles, like `fuzz_checks`."""

import math
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
from fuzz_checks import DROPPED, as_numbers, as_rows, require_equal, tallied

import truebin
from reference import inputs, ladders, quantiles, statistics

ZONES = ["UTC", "America/Sao_Paulo", "America/St_Johns", "Australia/Lord_Howe", "Europe/London"]
DAYS_IN = {"hour": 1, "day": 9, "week": 30, "month": 90, "quarter": 200, "year": 500}
LARGEST = 2**1024 - 2**970  # Numbers from here on round to infinity.


def random_bounds(case, numbers):
    """Any two of the numbers, either of which may be automatic."""
    pair = sorted(case.pick(numbers) for _ in "ab")
    return case.note("range", [one if case.chance(0.4) else None for one in pair])


def compare_ladder(case, pool, bins, reference, bounds, *, given_bounds=None, has_sign=True):
    """The reference bins the pool, of which only the values that are taken decide the edges."""
    picks, axis = case.values_from(np.arange(len(pool))), case.random_axis()
    closed = case.choose("closed", ["left", "right"])
    absolute = has_sign and case.choose("absolute", [False, False, True])
    given, present = case.perhaps_masked(pool[picks, ...])
    arguments, weights, taken = case.selection()
    occurs = np.isin(np.arange(len(pool)), picks[taken & present])
    if (ladder := reference(pool[occurs], closed, absolute)) is None:
        return "no round width is defined"
    expected = ladders.binned(pool, ladder, bounds, closed, absolute, occurs)
    indices = np.where(taken & present, expected.indices[picks], DROPPED)
    options = {"bins": case.note("bins", bins), "range": given_bounds or bounds, "closed": closed}
    counts, edges = truebin.histogram(given, axis=axis, absolute=absolute, **options, **arguments)
    require_equal(edges, expected.edges)
    require_equal(counts, tallied(indices, len(edges) - 1, weights, axis=axis))
    if not absolute:
        arguments.pop("weights", None)
        require_equal(truebin.histogram_bin_indices(given, **options, **arguments)[0], indices)
    return None


def near_edges(case, ladder, dtype, lo, hi):
    """The values of the type from lo to hi that are on and beside some edges, and no others."""
    numbers = case.rng.integers(ladder.guess(hi) - ladder.guess(lo) + 1, size=30).tolist()
    edges = [ladder.edge(ladder.guess(lo) + number) for number in numbers]
    pool = inputs.beside([edge for edge in edges if abs(edge) < LARGEST], dtype)
    pool = np.concatenate([pool, inputs.extremes(dtype)])
    return pool[[x is None or lo <= x <= hi for x in ladders.numbers_of(pool)]]


def widths(case):
    dtype, lo, hi, count = case.random_grid()
    width = float(f"{hi / count - lo / count:.{case.pick([0, 1, 16])}e}")
    if not 0 < width < math.inf:
        return "no such width"
    origin = case.pick([0, 0, 0.5, lo, hi])
    ladder = ladders.Width.typed(width, origin)
    if not len(pool := near_edges(case, ladder, dtype, lo, hi)):
        return "no values"
    is_near_zero = max(-lo, hi) / width < 1000  # Magnitudes start from there.
    bounds = random_bounds(case, [lo, hi, lo / 2 + hi / 2 if is_near_zero else lo])
    bins = truebin.Width(width, origin)
    return compare_ladder(case, pool, bins, lambda *_: ladder, bounds, has_sign=is_near_zero)


def logarithms(case):
    dtype, lo, hi, _ = case.random_grid()
    ladder = ladders.Log(case.pick([2, 10]), case.pick([1, 2, 3, 10, 16]))
    largest = max(-lo, hi)
    smallest = max(largest / 10 ** case.pick([1, 3, 6]), 5e-324)
    pool = np.concatenate(
        [
            near_edges(case, ladder, dtype, smallest, largest),
            near_edges(case, ladder._replace(sign=-1), dtype, -largest, -smallest),
            np.zeros(int(dtype.name != "float8_e8m0fnu"), dtype),
        ]
    )
    bins = truebin.Log(**{"per_decade" if ladder.base == 10 else "per_octave": ladder.per})
    bounds = random_bounds(case, [smallest, largest, math.sqrt(smallest) * math.sqrt(largest)])
    return compare_ladder(case, pool, bins, lambda *_: ladder, bounds)


def round_widths(case):
    dtype, *grid = case.random_grid()
    pool = case.rng.choice(inputs.hard_values(dtype, *grid), 20)
    most = case.pick([2, 5, 32, 100])

    def nicest(values, closed, absolute):
        is_varied = len(set(ladders.numbers_of(values, absolute)) - {None}) > 1
        return ladders.nicest(values, most, None, closed, absolute) if is_varied else None

    return compare_ladder(case, pool, truebin.Nice(most), nicest, None)


def calendars(case):
    unit, zone = case.pick(list(DAYS_IN)), case.pick(ZONES)
    dtype = np.dtype(case.choose("type", ["M8[s]", "M8[ms]", "M8[ns]"]))
    calendar = ladders.Calendar(unit, ZoneInfo(zone))
    start = case.note("start", int(case.rng.integers(-(2**31), 2**31)))
    moments = [start, *calendar.moments(start, start + ladders.DAY * DAYS_IN[unit])]
    ticks = (np.array(moments, "M8[s]").astype(dtype).view("i8")[:, None] + [-1, 0, 1]).ravel()
    bounds = random_bounds(case, ticks.tolist())
    times = [one if one is None else np.array(one, dtype)[()] for one in bounds]
    pool, bins = np.append(ticks, -(2**63)).view(dtype), truebin.Calendar(unit, zone)
    options = {"given_bounds": times, "has_sign": False}
    return compare_ladder(case, pool, bins, lambda *_: calendar, bounds, **options)


def categories(case):
    dtype = case.choose("type", [np.dtype(bool), *inputs.INTEGERS])
    pool = np.unique(inputs.hard_values(dtype, *inputs.random_range(case.rng, dtype), 9))
    pool = pool[1:-2] if case.chance(0.5) and len(pool) > 3 else pool
    values, axis = case.values_from(pool), case.random_axis()
    (given, present), (arguments, weights, taken) = case.perhaps_masked(values), case.selection()
    if case.choose("text", [False, False, True]):
        pool, values = pool.astype(str), values.astype(str)
        given = np.ma.array(values, mask=~present)
    listed = case.note("labels", case.rng.permutation(pool)[:7] if case.chance(0.4) else None)
    labels = np.unique(values[taken & present]) if listed is None else listed
    counts, found = truebin.histogram(given, truebin.Categories(listed), axis=axis, **arguments)
    assert found.tolist() == labels.tolist()
    assert counts.shape[-1] == len(labels)
    for index, label in enumerate(labels):
        expected = tallied(np.where(values == label, 0, DROPPED), 1, weights, taken & present, axis)
        require_equal(counts[..., index], expected[..., 0])


def one_automatic_bound(case):
    dtype, lo, hi, bins = case.random_grid()
    values = case.values_from(inputs.hard_values(dtype, lo, hi, bins))
    (given, present), (arguments, weights, taken) = case.perhaps_masked(values), case.selection()
    closed, bounds = case.choose("closed", ["left", "right"]), case.pick([(lo, None), (None, hi)])
    counts, _ = truebin.histogram(given, bins, bounds, closed=closed, **arguments)
    taken = taken & present & np.isfinite(as_numbers(values))
    numbers = as_numbers(values[taken]).tolist()
    if bounds[0] is None:
        lo = min(numbers, default=hi)
    else:
        hi = max(numbers, default=lo)
    if not lo < hi or (float(lo), float(hi)) != (lo, hi):
        return "the bound is not the extreme itself"
    slots = inputs.expected_slots(values, lo, hi, bins, closed)
    require_equal(counts, tallied(slots, bins, weights, taken))
    return None


def aggregates(case):
    """Of small whole values, in one or two dimensions that broadcast."""
    closed, axis = case.choose("closed", ["left", "right"]), case.random_axis()
    arguments, weights, taken = case.selection()
    sample, grids, cells = [], [], np.zeros(case.shape, np.int64)
    for _ in range(case.pick([1, 1, 2])):
        dtype, lo, hi, bins = case.random_grid()
        grids.append((lo, hi, bins := bins % 6 + 1))
        keys = case.values_from(inputs.hard_values(dtype, lo, hi, bins))
        keys = np.asarray(keys[tuple(map(slice, case.broadcastable_shape()))])
        slots = inputs.expected_slots(keys, lo, hi, bins, closed)
        taken, cells = taken & (slots >= 0) & (slots < bins), cells * bins + slots
        sample.append(case.laid_out(keys))
    dtype = case.choose("values", inputs.DTYPES)
    numbers = {"u": [0, 1, 3, 8], "b": [0, 1], "i": [-8, 0, 1, 3]}.get(dtype.kind, [1, 8, np.nan])
    values = case.values_from(np.array(numbers).astype(dtype))
    given, present = case.perhaps_masked(values)
    if "weights" in arguments:  # A variance needs weights of one sign.
        arguments["weights"], weights = np.abs(arguments["weights"]), np.abs(weights)
    names = case.note("names", case.rng.choice(statistics.NAMES, case.pick([1, 2, 7])).tolist())
    shape, bounds = [grid[2] for grid in grids], [grid[:2] for grid in grids]
    options = {"axis": axis, "closed": closed, **arguments}
    found, _ = truebin.aggregate(tuple(sample), given, names, shape, bounds, **options)

    operands = np.where(taken & present, cells, DROPPED), as_numbers(values), weights
    rows = [as_rows(np.asarray(one), axis)[0] for one in operands]
    has_whole_weights = "weights" not in arguments or arguments["weights"].dtype.kind in "biu"
    for row in case.rng.permutation(len(rows[0]))[:3]:
        # Equal points are joined, so that the reference has few.
        points, repeats = np.unique([one[row] for one in rows], return_counts=True, axis=1)
        own_weights = (points[2] * repeats).astype(int if has_whole_weights else float)
        expected = statistics.by_bin(
            points[0].astype(int), math.prod(shape), points[1].astype(rows[1].dtype), own_weights
        )
        own = {name: one.reshape(-1, math.prod(shape))[row] for name, one in found.items()}
        statistics.assert_close(own, expected)


def exact_quantiles(case):
    dtype, lo, hi, bins = case.random_grid()
    values, axis = case.values_from(inputs.hard_values(dtype, lo, hi, bins)), case.random_axis()
    (given, present), (arguments, weights, taken) = case.perhaps_masked(values), case.selection()
    if "weights" in arguments and (weights < 0).any():
        del arguments["weights"]
    is_weighted = "weights" in arguments
    method = case.choose(
        "method", ["averaged_inverted_cdf"] if is_weighted else ["linear", "midpoint", "weibull"]
    )
    shares = [Fraction(int(n), 1000) for n in case.rng.integers(1001, size=case.pick([1, 3, 20]))]
    absolute = case.choose("absolute", [False, False, True])
    found = truebin.quantile(given, shares, axis, method=method, absolute=absolute, **arguments)
    found = found.reshape(len(shares), -1)
    rows = [as_rows(np.asarray(one), axis)[0] for one in (values, weights, taken & present)]
    for index in case.rng.permutation(found.shape[1])[:2]:
        row, own_weights, own_taken = (one[index] for one in rows)
        own_weights = own_weights.astype(int) if is_weighted else None
        quantiles.assert_quantiles(
            found[:, index], row, shares, method, own_weights, own_taken, absolute
        )


CHECKS = [
    exact_quantiles,
    widths,
    logarithms,
    round_widths,
    calendars,
    categories,
    one_automatic_bound,
    aggregates,
]
