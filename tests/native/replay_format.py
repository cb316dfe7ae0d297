"""A case for the replay program: its input, the results that the oracle gives, and its bytes."""

import math
import struct
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from reference import inputs

RESULTS = (
    "sums",
    "squares",
    "indices",
    "index_range",
    "lows",
    "highs",
    "value_sums",
    "extremes",
    "second_moments",
)
NAT = np.iinfo(np.int64).min


class Operand(NamedTuple):
    """An array, and how it is to lie in memory."""

    array: np.ndarray
    type: str | None = None  # The core's name, where that is not the dtype's.
    step: int = 1  # Multiplies every stride.
    order: str = "C"
    swapped: bool = False
    padding: int = 0  # Bytes before the array, or bits before a bitmap.


class Dimension(NamedTuple):
    values: Operand
    lo: int | float
    hi: int | float
    bins: int
    closed: str = "left"

    def slots(self):
        """-1 below the range, `bins` above it, and one more for what is missing."""
        slots = inputs.expected_slots(self.values.array, self.lo, self.hi, self.bins, self.closed)
        if self.values.type == "time64":
            slots[self.values.array == NAT] = self.bins + 1
        return slots


class Mask(NamedTuple):
    flags: Operand
    drop_when: bool
    as_missing: bool


@dataclass
class Case:
    dimensions: list[Dimension]
    kept: int = 0
    masks: tuple[Mask, ...] = ()
    weights: Operand | None = None  # Must add up exactly, in any order.
    summarised: Operand | None = None  # Like the weights, these must be multiples of 1/4.
    index_size: int = 0  # Zero for no indices.

    @property
    def shape(self):
        return self.dimensions[0].values.array.shape

    @property
    def bins(self):
        """Several dimensions have the cells of one with this many bins, flow cells included."""
        return math.prod(dimension.bins + 2 for dimension in self.dimensions) - 2

    def describe(self):
        parts = [
            f"{_type_of(values)} in ({lo!r}, {hi!r}), {bins} bins closed {closed}, {values[2:]}"
            for values, lo, hi, bins, closed in self.dimensions
        ]
        weights = self.weights and _type_of(self.weights)
        return f"{' by '.join(parts)}, {self.shape}, {len(self.masks)} masks, weights {weights}"

    def expected(self):
        """Each result by its name, in the order of the file; None for those not asked for."""
        slots = self._slots()
        weights = self.weights.array if self.weights else np.ones(self.shape, np.int64)
        wide = weights.astype(np.int64 if weights.dtype.kind in "biu" else np.float64)
        squares = self._sums(slots, wide.astype(np.float64) ** 2) if self.weights else None
        results = (self._sums(slots, wide), squares, *self._indices(slots), *self._extents())
        return dict(zip(RESULTS, (*results, *self._statistics(slots, wide)), strict=True))

    def _statistics(self, slots, weights):
        """The last is the weighted sum of the squared values, in 64ths."""
        if not self.summarised:
            return None, None, None
        values = self.summarised.array.astype(np.float64)
        in_cells = [values[slots == slot] for slot in (self.bins + 1, *range(-1, self.bins + 1))]
        extremes = [(cell.min(initial=np.inf), cell.max(initial=-np.inf)) for cell in in_cells]
        second_moments = 64 * self._sums(slots, weights * values**2)
        return self._sums(slots, weights * values), np.array(extremes), second_moments.astype("i8")

    def _slots(self):
        """As for one dimension, with bins + 2 for what a mask skips."""
        slots = [dimension.slots() for dimension in self.dimensions]
        joined = slots[0]
        if len(slots) > 1:
            sizes = [dimension.bins for dimension in self.dimensions]
            missing = [one == size + 1 for one, size in zip(slots, sizes, strict=True)]
            flat = np.ravel_multi_index([one + 1 for one in slots], np.add(sizes, 2), mode="clip")
            joined = np.where(np.any(missing, axis=0), self.bins + 1, flat - 1)
        for mask in self.masks:
            joined[_dropped(mask)] = self.bins + (1 if mask.as_missing else 2)
        return joined

    def _by_slice(self, array):
        return array.reshape(math.prod(self.shape[: self.kept]), -1)

    def _sums(self, slots, weights):
        slots, weights = self._by_slice(slots), self._by_slice(weights)
        sums = np.zeros((len(slots), self.bins + 4), weights.dtype)
        np.add.at(sums, (np.arange(len(slots))[:, None], slots + 1), weights)
        return np.roll(sums[:, :-1], 1, axis=1)  # Missing, below, the bins, above.

    def _indices(self, slots):
        if not self.index_size:
            return None, None
        indices = np.where(slots > self.bins, -1, slots.clip(0, self.bins - 1))
        seen = [indices.min(initial=0), indices.max(initial=0), (slots == self.bins + 1).any()]
        return indices.astype(f"i{self.index_size}"), np.array(seen, np.int32)

    def _extents(self):
        if len(self.dimensions) > 1:
            return None, None
        operand = self.dimensions[0].values
        if operand.array.dtype.kind in "biu":
            values = operand.array.astype("u8" if operand.array.dtype == "u8" else "i8")
            lowest, highest = np.iinfo(values.dtype).min, np.iinfo(values.dtype).max
            taken = values != NAT if operand.type == "time64" else np.ones(self.shape, bool)
        else:
            with np.errstate(invalid="ignore"):
                values = operand.array.astype(np.float64) + 0.0
            lowest, highest, taken = -np.inf, np.inf, np.isfinite(values)
        for mask in self.masks:
            taken &= ~_dropped(mask)
        values, taken = self._by_slice(values), self._by_slice(taken)
        lows = values.min(1, initial=highest, where=taken)
        return lows, values.max(1, initial=lowest, where=taken)


def encode(case, expected):
    """What case_file.hpp reads."""
    parts = [_blob(case.describe().encode()), _blob(_words(*case.shape))]
    parts.append(_words(case.kept, len(case.dimensions)))
    for values, lo, hi, bins, closed in case.dimensions:
        parts += [_operand(values), _bound(lo), _bound(hi), _words(bins, closed == "right")]
    parts.append(_words(len(case.masks)))
    for flags, drop_when, as_missing in case.masks:
        parts += [_operand(flags), _words(drop_when, as_missing)]
    for operand in (case.weights, case.summarised):
        parts.append(_words(1) + _operand(operand) if operand else _words(0))
    parts.append(_words(case.index_size))
    parts += [_blob(b"" if result is None else result.tobytes()) for result in expected.values()]
    return b"".join(parts)


def _dropped(mask):
    return (mask.flags.array != 0) == mask.drop_when


def _type_of(operand):
    return operand.type or operand.array.dtype.name


def _words(*numbers):
    return struct.pack(f"<{len(numbers)}q", *map(int, numbers))


def _blob(data):
    return _words(len(data)) + data


def _bound(number):
    if isinstance(number, float):
        return _words(1) + struct.pack("<d", number)
    return _words(0, number < 0) + _blob(abs(number).to_bytes(number.bit_length() // 8 + 1))


def _operand(operand):
    patterns = operand.array.view(f"u{operand.array.itemsize}")
    if operand.swapped:
        patterns = patterns.byteswap()
    strides = [operand.step * stride for stride in patterns.copy(operand.order).strides]
    span = max(patterns.size - 1, 0) * abs(operand.step) + 1
    # The gaps hold a value that would change the results if it were read.
    spread = np.ones(span, patterns.dtype)
    first = span - 1 if operand.step < 0 else 0
    as_strided(spread[first:], patterns.shape, strides)[...] = patterns
    memory = b"\1" * operand.padding + spread.tobytes()
    if operand.type == "bit":
        memory = np.packbits(np.frombuffer(memory, np.uint8), bitorder="little").tobytes()
    head = _words(operand.swapped, operand.padding + first * patterns.itemsize)
    return _blob(_type_of(operand).encode()) + head + _blob(_words(*strides)) + _blob(memory)
