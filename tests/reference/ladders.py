"""`Width`, `Log`, `Calendar` and `Nice` in exact arithmetic, as docs/rule.md defines them."""

from __future__ import annotations

import datetime
import math
from bisect import bisect_left, bisect_right
from fractions import Fraction
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from reference.oracle import DOUBLE, SINGLE, as_typed, nearest

F32, F64, WHOLE = "float32", "float64", "whole"  # The ways in which a value can meet an edge.
ROOT_BITS = 128


class Width(NamedTuple):
    width: Fraction
    origin: Fraction = Fraction(0)

    @classmethod
    def typed(cls, width, origin=0):
        return cls(as_typed(width, (DOUBLE,)), as_typed(origin, (DOUBLE,)))

    def edge(self, k):
        return self.origin + k * self.width

    def narrower_bin_at(self, k):
        return self.width

    def guess(self, x):
        return math.floor((Fraction(x) - self.origin) / self.width)


class Log(NamedTuple):
    """One side of it: the edges ascend with k on both."""

    base: int
    per: int
    sign: int = 1

    def edge(self, k):
        whole, rest = divmod(self.sign * k, self.per)
        return self.sign * Fraction(self.base) ** whole * root(self.base**rest, self.per)

    def narrower_bin_at(self, k):
        return abs(nearest(self.edge(k), DOUBLE)) * (1 - 1 / root(self.base, self.per))

    def guess(self, x):
        return self.sign * int(math.log(abs(x)) / math.log(self.base) * self.per)


@cache
def root(number, degree):
    """If it is irrational, a fraction with no float or 64-bit integer between the two."""
    scaled = number << ROOT_BITS * degree
    x = int(math.exp(math.log(number) / degree) * (1 + 1e-9) * 2**ROOT_BITS)
    while (lower := ((degree - 1) * x + scaled // x ** (degree - 1)) // degree) < x:
        x = lower
    assert x**degree <= scaled < (x + 1) ** degree
    return Fraction(2 * x + (x**degree < scaled), 2 << ROOT_BITS)


def spacing(x, precision):
    """The distance from a float to the next one away from zero."""
    exponent = math.frexp(x)[1] - 1 if x else precision.min_exponent
    return Fraction(2) ** (max(exponent, precision.min_exponent) - precision.bits + 1)


@cache
def met(ladder, k, way):
    """The number with which values are compared for edge k."""
    true = ladder.edge(k)
    for precision in (SINGLE, DOUBLE) if way == F32 else (DOUBLE,):
        rounded = nearest(true, precision)
        limit = 2**53 if way == WHOLE else 2**precision.max_exponent
        if abs(rounded) < limit and spacing(rounded, precision) < ladder.narrower_bin_at(k):
            return rounded
    return true


def way_of(dtype):
    return WHOLE if dtype.kind in "biumM" else F32 if dtype.name == "float32" else F64


def way_of_bound(bound, way):
    """That of the data if the bound could be one of its values, and else that of the bound."""
    if way == F32 and abs(bound) < 2**128 and nearest(Fraction(bound), SINGLE) == bound:
        return F32
    is_whole = way == WHOLE and bound % 1 == 0 and abs(bound) <= 2**64
    return WHOLE if is_whole or float(bound) != bound else F64


def edge_before(ladder, x, way, strictly):
    """The number of the last edge below x, or at it unless `strictly`."""

    def is_before(k):
        return met(ladder, k, way) < x if strictly else met(ladder, k, way) <= x

    k = ladder.guess(x)
    while not is_before(k):
        k -= 1
    while is_before(k + 1):
        k += 1
    return k


def run(ladder, numbers, way, bounds=(None, None), right=False):
    """The numbers of the edges, of which there are none or at least two."""
    lo, hi = bounds
    first = last = None
    if lo is not None:
        first = edge_before(ladder, lo, way_of_bound(lo, way), False)
    elif numbers:
        first = edge_before(ladder, min(numbers), way, right)
    if hi is not None:
        last = edge_before(ladder, hi, way_of_bound(hi, way), True) + 1
    elif numbers:
        last = edge_before(ladder, max(numbers), way, right) + 1
    if first is None and last is None:
        return range(0)
    if first is None or last is None or first >= last:
        ends_at_hi = lo is None or (hi is not None and right)
        first, last = (last - 1, last) if ends_at_hi else (first, first + 1)
    return range(first, last + 1)


def width_run(ladder, numbers, way, bounds=(None, None), right=False, absolute=False):
    own = run(ladder, numbers, way, bounds, right) or range(ladder.guess(0), ladder.guess(0) + 2)
    from_zero = absolute and bounds[0] is None
    return range(min(own.start, ladder.guess(0)), own.stop) if from_zero else own


def log_edges(ladder, numbers, way, bounds, right):
    mirror = ladder._replace(sign=-1)
    above = run(ladder, [x for x in numbers if x > 0], way, bounds, right)
    below = run(mirror, [x for x in numbers if x < 0 and bounds[0] is None], way, right=right)
    above, below = [met(ladder, k, way) for k in above], [met(mirror, k, way) for k in below]
    if 0 not in numbers or bounds[0] is not None:
        return below + above or [met(ladder, k, way) for k in (0, 1)]
    # The bin of the zeros ends at 0 only on its closed side.
    size = above[0] if above else -below[-1] if below else 1
    return (below or [-size if right else 0]) + (above or [0 if right else size])


class Binned(NamedTuple):
    indices: np.ndarray  # -1 for what is not counted.
    edges: np.ndarray

    @property
    def counts(self):
        return np.bincount(self.indices.ravel() + 1, minlength=len(self.edges))[1:]


def numbers_of(values, absolute=False):
    """Python's numbers or ticks, with None for those that are in no ladder's bins."""
    if values.dtype.kind in "mM":
        found = [None if x == -(2**63) else x for x in values.astype(np.int64).ravel().tolist()]
    elif values.dtype.kind in "biu":
        found = [int(x) for x in values.ravel().tolist()]
    else:
        with np.errstate(invalid="ignore"):
            found = values.astype(np.float64).ravel().tolist()
        found = [x if math.isfinite(x) else None for x in found]
    return [abs(x) if absolute and x is not None else x for x in found]


def binned(values, ladder, bounds=None, closed="left", absolute=False, taken=True):
    """Times take their widths, origins and bounds in ticks."""
    way, right, bounds = way_of(values.dtype), closed == "right", bounds or (None, None)
    flags = np.broadcast_to(taken, values.shape).ravel().tolist()
    numbers = [x if on else None for x, on in zip(numbers_of(values, absolute), flags, strict=True)]
    distinct = set(numbers) - {None}
    if isinstance(ladder, Calendar):
        edges = ladder.edges(values.dtype, distinct, bounds, right)
    elif isinstance(ladder, Log):
        edges = log_edges(ladder, distinct, way, bounds, right)
    else:
        edges = [
            met(ladder, k, way) for k in width_run(ladder, distinct, way, bounds, right, absolute)
        ]
    search = bisect_left if right else bisect_right
    places = {x: search(edges, Fraction(x)) - 1 for x in distinct}
    indices = np.array([places.get(x, -1) for x in numbers], np.int64).reshape(values.shape)
    return Binned(np.where(indices < len(edges) - 1, indices, -1), returned(edges, values.dtype))


def returned(edges, dtype):
    if dtype.kind in "mM":
        return np.array([int(edge) for edge in edges], np.int64).view(dtype.newbyteorder("="))
    rounded = [nearest(Fraction(edge), DOUBLE) for edge in edges]
    doubles = np.array(
        [float(x) if abs(x) < 2**1024 else math.inf * (1 if x > 0 else -1) for x in rounded]
    )
    with np.errstate(all="ignore"):
        singles = doubles.astype(np.float32)
    return singles if way_of(dtype) == F32 and (singles == doubles).all() else doubles


def nicest(values, most, bounds=None, closed="left", absolute=False):
    """Tries every round width, from the narrowest that the type allows. Not for constant data."""
    way, bounds = way_of(values.dtype), bounds or (None, None)
    numbers = set(numbers_of(values, absolute)) - {None}
    lo = min(numbers) if bounds[0] is None else bounds[0]
    hi = max(numbers) if bounds[1] is None else bounds[1]
    largest = max(abs(lo), abs(hi))
    least = 1 if way == WHOLE else math.ulp(largest)
    for power in range(math.floor(math.log10(least)) - 1, 311):
        for width in (digit * Fraction(10) ** power for digit in (1, 2, 5)):
            if width >= least:
                own = width_run(Width(width), numbers, way, bounds, closed == "right", absolute)
                if own.stop - own.start - 1 <= most:
                    return Width(width)
            if width > 10 * Fraction(largest):
                return None
    return None


EPOCH, SECOND, DAY = datetime.datetime(1970, 1, 1), datetime.timedelta(seconds=1), 86_400
MONTHS = {"month": 1, "quarter": 3, "year": 12}
TICKS_PER_DAY = {"D": 1, "h": 24, "m": 1440, "s": DAY, "ms": DAY * 10**3, "us": DAY * 10**6}
TICKS_PER_DAY["ns"] = DAY * 10**9


class Calendar(NamedTuple):
    """Has an edge where the clock first reaches a period, and wherever it shows a full hour."""

    unit: str
    zone: datetime.tzinfo = datetime.UTC

    def edges(self, dtype, ticks, bounds, right):
        per_second = Fraction(TICKS_PER_DAY[np.datetime_data(dtype)[0]], DAY)
        known = [x // per_second for x in (*ticks, *bounds) if x is not None] or [0]
        margin = DAY * (31 * MONTHS.get(self.unit, 0) + 9)
        moments = self.moments(min(known) - margin, max(known) + margin)
        table = _Table(tuple(moment * per_second for moment in moments))
        numbers = run(table, ticks, WHOLE, bounds, right) or run(table, [0], WHOLE)
        return [table.edge(k) for k in numbers]

    @cache  # noqa: B019
    def moments(self, start, stop):
        """In seconds since 1970."""
        found, reached = set(), start + self.offset(start)
        for begin, end in pairwise([start, *self.changes(start, stop), stop]):
            offset = self.offset(begin)
            first = begin + offset if self.unit == "hour" else reached
            for mark in self.marks(min(first, reached), end + offset):
                found.add(max(mark - offset, begin))
            reached = max(reached, end + offset)
        return sorted(found)

    def offset(self, moment):
        utc = (EPOCH + moment * SECOND).replace(tzinfo=datetime.UTC)
        return utc.astimezone(self.zone).utcoffset() // SECOND

    def changes(self, start, stop):
        for early, late in pairwise([*range(start, stop, DAY // 2), stop - 1]):
            if (after := self.offset(late)) != self.offset(early):
                moments = range(early, late + 1)
                yield moments[bisect_left(moments, True, key=lambda at: self.offset(at) == after)]

    def marks(self, start, stop):
        """The times on the clock at which periods begin."""
        step = 3600 if self.unit == "hour" else DAY
        for mark in range(start + -start % step, stop, step):
            time = EPOCH + mark * SECOND
            if self.unit in MONTHS:
                begins = time.day == 1 and (time.month - 1) % MONTHS[self.unit] == 0
            else:
                begins = self.unit != "week" or time.weekday() == 0
            if begins:
                yield mark


class _Table:
    def __init__(self, edges):
        self.edges = edges

    def edge(self, k):
        return self.edges[k]

    def narrower_bin_at(self, k):
        return 0  # Its edges are never rounded.

    def guess(self, x):
        return bisect_left(self.edges, x)
