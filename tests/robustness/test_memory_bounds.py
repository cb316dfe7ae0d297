"""No load reaches beyond an array, and a result may be written over its own input."""

import ctypes
import mmap
import signal
import subprocess
import sys

import numpy as np
import pytest
from isolation import HERE, isolated

import truebin
from reference import inputs
from systems import IS_WINDOWS
from truebin import _core

# Around the vectors and the block.
LENGTHS = [1, 3, 7, 15, 33, 64, 1023, 1024, 1025, 4099]
STEPS = [1, 2, 3, 4, 5, -1, -2]


class Fenced:
    """Memory between two pages that end the process when they are touched."""

    def __init__(self, pages=64):
        memory = np.frombuffer(mmap.mmap(-1, (pages + 2) * mmap.PAGESIZE), np.uint8)
        self.bytes = memory[mmap.PAGESIZE : -mmap.PAGESIZE]
        for page in (memory, memory[-mmap.PAGESIZE :]):
            address, size = ctypes.c_void_p(page.ctypes.data), ctypes.c_size_t(mmap.PAGESIZE)
            if IS_WINDOWS:
                no_access, before = 1, ctypes.byref(ctypes.c_uint32())
                assert ctypes.windll.kernel32.VirtualProtect(address, size, no_access, before)
            else:
                assert ctypes.CDLL(None).mprotect(address, size, 0) == 0

    def holding(self, values, step, side):
        """A copy of the values whose outermost one touches the first or the last fence."""
        size = ((len(values) - 1) * abs(step) + 1) * values.itemsize
        stretch = self.bytes[:size] if side == "first" else self.bytes[-size:]
        copy = stretch.view(values.dtype)[::step]
        copy[...] = values
        return copy


def placements():
    return [(n, step, side) for n in LENGTHS for step in STEPS for side in ("first", "last")]


def test_reading_past_a_fence_is_fatal():
    script = (
        "import ctypes, test_memory_bounds as t; fenced = t.Fenced();"
        "ctypes.string_at(fenced.bytes[-1:].ctypes.data, 2)"
    )
    setup = f"import sys; sys.path += {[str(HERE), str(HERE.parent)]};"
    if not IS_WINDOWS:
        setup += "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0));"
    done = subprocess.run([sys.executable, "-c", setup + script], capture_output=True, text=True)
    if IS_WINDOWS:  # There ctypes turns the fault into an exception.
        assert "OSError: exception: access violation" in done.stderr
    else:
        assert -done.returncode in (signal.SIGSEGV, signal.SIGBUS)  # The second on macOS.


@pytest.mark.parametrize("isa_name", _core.isas())
@isolated
def test_values_weights_and_flags_may_touch_a_protected_page(isa_name):
    _core.use_isa(isa_name)
    for_values, for_flags = Fenced(), Fenced()
    swapped = [np.dtype(name).newbyteorder() for name in ("i2", "f4", "u8")]
    for dtype in [*inputs.DTYPES, *swapped]:
        for length, step, side in placements():
            numbers = 1 + np.arange(length) % (1 if dtype.kind == "b" else 2)
            values = for_values.holding(numbers.astype(dtype), step, side)
            flags = for_flags.holding(numbers == 1, step, side)
            ones, twos = np.bincount(numbers, minlength=3)[1:]
            grid = 2, (0.5, 2.5)
            assert truebin.histogram(values, *grid).counts.tolist() == [ones, twos]
            assert truebin.histogram(values, 1, where=flags).counts.tolist() == [ones]
            assert truebin.histogram(values, 1).counts.tolist() == [length]
            assert truebin.histogram(values, *grid, weights=values)[0].tolist() == [ones, 2 * twos]
            assert (truebin.histogram_fixed_width_bins(values, grid[1], 2) == numbers - 1).all()


@pytest.mark.parametrize("isa_name", _core.isas())
@isolated
def test_every_method_strategy_and_shape_stays_within_the_array(isa_name):
    _core.use_isa(isa_name)
    fenced, usual = Fenced(), _core.tuning()
    forced = [{"forced_method": method} for method in range(len(_core.METHODS))]
    forced += [{"forced_strategy": strategy} for strategy in range(len(_core.STRATEGIES))]
    for dtype in ("u1", "i2", "f2", "f4", "f8", "i8"):
        for length, step, side in placements():
            numbers = np.arange(length) % 7
            values = fenced.holding(numbers.astype(dtype), step, side)
            expected = np.bincount(numbers, minlength=7)
            for fields in forced:
                _core.tune(usual | fields)
                assert (truebin.histogram(values, 7, (0, 7)).counts == expected).all()
            _core.tune(usual)
            square, _, _ = truebin.histogram2d(values, values, 7, [(0, 7)] * 2)
            assert (square == np.diag(expected)).all()
            assert truebin.Histogram().fill(values, values).values().sum() == numbers.sum()
            table = values.reshape(next(n for n in (16, 5, 3, 1) if length % n == 0), -1)
            for axis in (0, 1):
                counts, _ = truebin.histogram(table, 1, "slice", axis=axis)
                assert (counts == table.shape[axis]).all()


@pytest.mark.parametrize("isa_name", _core.isas())
@isolated
def test_arrow_bitmaps_and_times_may_touch_a_protected_page(isa_name):
    import pyarrow as pa

    _core.use_isa(isa_name)
    for_values, for_bitmap = Fenced(), Fenced()
    for length, step, side in placements():
        times = for_values.holding(np.arange(length).astype("M8[s]"), step, side)
        assert truebin.histogram(times, 1).counts.tolist() == [length]
        valid, offset = np.arange(length) % 3 != 1, abs(step) - 1
        bits = np.packbits(np.concatenate([np.ones(offset, bool), valid]), bitorder="little")
        bitmap = pa.py_buffer(for_bitmap.holding(bits, 1, side))
        flags = pa.Array.from_buffers(pa.bool_(), length, [bitmap, bitmap], offset=offset)
        assert truebin.histogram(flags, 2, (0, 1)).counts.tolist() == [0, valid.sum()]
        assert truebin.histogram(flags, 1).counts.tolist() == [valid.sum()]


@pytest.mark.parametrize("role", ["a", "weights", "where", "bins"])
def test_out_may_overlap_any_input(role, threads, rng):
    given = {
        "a": rng.integers(0, 16, 50_000),
        "weights": rng.integers(0, 9, 50_000),
        "where": rng.random(50_000) < 0.5,
        "bins": np.arange(17),
    }
    expected = np.bincount(given["a"], given["weights"] * given["where"])
    out = given[role].view(np.int64)[:16]
    counts, edges = truebin.histogram(**given, out=out, threads=threads)
    assert counts is out
    assert np.array_equal(out, expected)
    assert edges.tolist() == list(range(17))


def test_each_slice_may_be_replaced_by_the_counts_of_another(threads, rng):
    values = rng.integers(0, 40, (3000, 40))
    expected = [np.bincount(row, minlength=40) for row in values]
    truebin.histogram(values, range=(0, 40), axis=1, out=values[::-1], threads=threads)
    assert np.array_equal(values[::-1], expected)
