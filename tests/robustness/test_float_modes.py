"""Another library's flush-to-zero or rounding mode changes no result, and is left as it was."""

import ctypes
import platform
from contextlib import contextmanager

import ml_dtypes
import numpy as np
import pytest
from isolation import isolated

import truebin
from reference import inputs
from systems import needs_linux
from truebin import _core

pytestmark = needs_linux

# Which 32-bit word of glibc's fenv_t is the control register, and the bits of each mode in it.
CONTROL_WORD, MODES = {
    "x86_64": (7, {"flush to zero": 0x8040, "round up": 0x4000, "round to zero": 0x6000}),
    "aarch64": (0, {"flush to zero": 1 << 24, "round up": 1 << 22, "round to zero": 3 << 22}),
}["aarch64" if platform.machine().lower() in ("aarch64", "arm64") else "x86_64"]
GRIDS = [
    ("f4", 0, 1e-40, 10),
    ("f4", -3e-44, 1e-37, 7),
    ("f8", 0, 1e-310, 10),
    ("f8", -1e-320, 5e-321, 3),
    (ml_dtypes.bfloat16, -1e-39, 1e-38, 9),
    ("f2", 0, 1e-5, 10),
    ("f4", 0.1, 0.7, 49),
    ("f8", 0.1, 0.7, 49),
    ("i8", 0.1, 2**60, 49),
]


@contextmanager
def float_mode(name):
    libm = ctypes.CDLL("libm.so.6")
    usual, changed = (ctypes.c_uint32 * 8)(), (ctypes.c_uint32 * 8)()
    libm.fegetenv(usual), libm.fegetenv(changed)
    changed[CONTROL_WORD] |= MODES[name]
    libm.fesetenv(changed)
    try:
        yield
        libm.fegetenv(changed)
        assert changed[CONTROL_WORD] & MODES[name] == MODES[name]
    finally:
        libm.fesetenv(usual)


@pytest.mark.parametrize("mode", MODES)
def test_the_modes_change_ordinary_arithmetic(mode):
    def arithmetic():
        return (np.array([1e-308, 1, 1]) / [10, 10, 3]).tobytes()

    with float_mode(mode):
        changed = arithmetic()
    assert changed != arithmetic()


def results(values, finite, lo, hi, bins):
    bounds, pairs = (lo, hi), np.stack([finite, finite])
    listed = truebin.histogram_bin_edges(values, bins, bounds)
    found = {
        "plain": truebin.histogram(values, bins, bounds),
        "right": truebin.histogram(values, bins, bounds, closed="right", threads=3),
        "automatic": truebin.histogram(finite, bins),
        "listed": truebin.histogram(values, listed),
        "weights": truebin.histogram(
            finite, bins, bounds, weights=finite if finite.dtype.kind != "i" else 0.1, threads=3
        ),
        "slices": truebin.histogram(pairs, bins, "slice", axis=1),
        "clamped": [truebin.histogram_fixed_width(finite, bounds, bins)],
        "indices": [truebin.histogram_fixed_width_bins(values, bounds, bins, nan="omit")],
        "2d": truebin.histogram2d(values, values, bins, [bounds] * 2),
    }
    return {name: [one.tobytes() for one in arrays] for name, arrays in found.items()}


def cases():
    for dtype, *grid in GRIDS:
        values = np.tile(inputs.hard_values(dtype, *grid), 100)
        with np.errstate(invalid="ignore"):
            wide = values.astype(np.float64)
            yield values, values[np.abs(wide) <= grid[1]], *grid


@pytest.mark.parametrize("mode", MODES)
@isolated
def test_results_are_the_same_in_any_mode(mode):
    """The mode comes first, so that the pool's threads inherit it."""
    for isa in _core.isas():
        _core.use_isa(isa)
        _core.tune({"values_per_thread": 1024})
        for case in cases():
            with float_mode(mode):
                found = results(*case)
            assert found["plain"][0] == inputs.expected_counts(case[0], *case[2:]).tobytes()
            usual = results(*case)
            assert [name for name in usual if found[name] != usual[name]] == [], case[2:]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("grows", [False, True])
def test_an_accumulator_is_the_same_in_any_mode(mode, grows):
    def filled(values, lo, hi, bins):
        histogram = truebin.Histogram(bins, None if grows else (lo, hi)).fill(values)
        return (histogram + histogram).values(flow=True).tobytes(), histogram.edges.tobytes()

    for _, finite, *grid in cases():
        with float_mode(mode):
            found = filled(finite, *grid)
        assert found == filled(finite, *grid), grid
