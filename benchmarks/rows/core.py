"""One histogram of one array: types, bin counts, distributions and small calls."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from functools import partial

import ml_dtypes
import numpy as np

from benchmarks import peers
from benchmarks.data import SIZE, normal, uniform
from benchmarks.row import Array, Call, Contender, Row, Work

_CALLS = 200


def _row(name: str, at_least: float, work: Callable[[], Work], *more: Contender) -> Row:
    return Row(name, work, peers.TRUEBIN, (*peers.GENERAL, *more), at_least)


def _normal_in(bins: int) -> Work:
    return Work(normal(), bins)


def _on_edges() -> Work:
    return Work((np.floor(uniform() * 100).astype(np.float64) * 0.08 - 4).round(2).astype("f4"))


def _third_lost() -> Work:
    share = uniform()
    return Work(np.where(share < 1 / 6, np.nan, np.where(share < 1 / 3, 100, normal())))


def _integers(dtype: str) -> Work:
    return Work((normal() * 1000).round().astype(dtype), 100, (-4000, 4000))


def _pixels(dtype: str, levels: int) -> Work:
    return Work((uniform() * levels).astype(dtype), levels, (0, levels))


def _our_indices(work: Work) -> Call:
    import truebin

    return lambda: truebin.histogram_fixed_width_bins(work.values, work.range, work.bins)


def _numpy_indices(work: Work) -> Call:
    lo, hi = peers.bounds_of(work)(work.values)

    def call() -> Array:
        scaled: Array = work.values - np.float32(lo)
        scaled *= np.float32(work.bins / (hi - lo))
        return scaled.clip(0, work.bins - 1, out=scaled).astype(np.int32)

    return call


def _tensorflow_indices(work: Work) -> Call:
    import tensorflow as tf

    values, bounds = tf.constant(work.values), tf.constant(work.range, tf.float32)
    return lambda: tf.histogram_fixed_width_bins(values, bounds, work.bins)


def _same_indices(ours: Array, theirs: Array, _: Contender) -> bool:
    return bool(np.abs(ours - theirs).max() <= 1)


def _many_small(name: str, at_least: float, *rivals: Contender) -> Row:
    ours, *others = map(peers.on_each_row, (peers.TRUEBIN, *rivals))

    def work() -> Work:
        return Work(normal()[: 256 * _CALLS].reshape(_CALLS, 256), 64, None)

    return Row(name, work, ours, others, at_least, calls=_CALLS, against_reading=False)


ROWS = [
    *(
        _row(f"float32, {bins} bins", at_least, partial(_normal_in, bins))
        for bins, at_least in [(10, 3.5), (100, 3), (250, 3), (256, 3), (2048, 2.5), (65536, 1.8)]
    ),
    _row("float32, 2**20 bins, uniform", 2.5, lambda: Work(uniform() * 8 - 4, 2**20)),
    _row("float32, half zero on an edge", 2.5, lambda: Work(np.maximum(normal(), 0))),
    _row("float32, all on edges", 2.5, _on_edges),
    _row("float32, all equal", 2.5, lambda: Work(np.full(SIZE, 0.5, np.float32))),
    _row("float32, sorted", 2.5, lambda: Work(np.sort(normal()))),
    _row("float32, a third NaN or outside", 2.5, _third_lost),
    _row("float32, automatic range", 2.5, lambda: Work(normal(), range=None)),
    Row(
        "float32, TRUEBIN_ISA=avx2",
        lambda: Work(normal()),
        peers.TRUEBIN._replace(environment=(("TRUEBIN_ISA", "avx2"),)),
        peers.GENERAL,
        2.5,
    ),
    _row("float32, every second element", 2, lambda: Work(normal(2 * SIZE), step=2)),
    _row("float64", 1.8, lambda: Work(normal().astype(np.float64))),
    _row("int64", 1.8, lambda: _integers("i8")),
    _row("int32", 3, lambda: _integers("i4")),
    _row("float16, 2048 bins", 6, lambda: Work(normal().astype(np.float16), 2048)),
    _row("bfloat16, 2048 bins", 6, lambda: Work(normal().astype(ml_dtypes.bfloat16), 2048)),
    _row("uint8, 256 bins, uniform", 1, lambda: _pixels("u1", 256), peers.OPENCV, peers.IHIST),
    _row("uint16, 4096 bins, uniform", 1.1, lambda: _pixels("u2", 4096), peers.OPENCV, peers.IHIST),
    Row(
        "indices of float32",
        lambda: Work(normal()),
        Contender("truebin", _our_indices),
        [Contender("NumPy", _numpy_indices), Contender("TensorFlow", _tensorflow_indices)],
        2.5,
        agrees=_same_indices,
    ),
    dataclasses.replace(
        _row("1,000 values, same range", 1, lambda: Work(normal()[:1000])), against_reading=False
    ),
    _many_small("256 values, 64 bins, new range, against NumPy", 2, peers.NUMPY),
    _many_small("256 values, 64 bins, new range", 1, *peers.GENERAL),
]
