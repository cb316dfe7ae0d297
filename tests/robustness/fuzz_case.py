"""The random choices of one fuzzed call: shape, layout, masks, instruction set and strategy."""

import math
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import pyarrow as pa

from reference import inputs
from truebin import _core
from truebin._arrays import stretches

LENGTHS = [0, 1, 4, 8, 16, 32, 64, 256, 1024, 2048, 4096, 20_000, 70_000]


class Case:
    """Values are picks from a small pool, which the oracle bins once."""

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

    def in_arrow_chunks(self, vector):
        """The argument, with nulls and at odd offsets, and which of its entries are present."""
        absent = self.rng.random(len(vector)) < self.pick([0, 0.01, 0.5])
        cuts = np.sort(self.rng.integers(len(vector) + 1, size=self.pick([0, 1, 5])))
        whole = pa.array(vector, mask=absent)
        chunks = [whole[start:stop] for start, stop in pairwise([0, *cuts, len(vector)])]
        return pa.chunked_array(chunks), ~absent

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
        if self.chance(0.7):
            forced["forced_selection"] = int(self.rng.integers(5))
            forced["selection_bytes"] = self.pick([64, 4096, tuning["selection_bytes"]])
        _core.tune(self.note("tuning", forced))
        stretch = stretches._STRETCH
        stretches._STRETCH = self.choose("stretch", [17, 64, stretch])
        try:
            yield
        finally:
            stretches._STRETCH = stretch
            _core.tune(tuning)
            _core.use_isa(isa)
