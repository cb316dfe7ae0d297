"""How each library counts one array, with all the threads that it can use.

Where a library lacks a type, the conversion that its user would have to make is timed too.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.reading import cores
from benchmarks.row import Array, Call, Contender, Work


def bounds_of(work: Work) -> Callable[[Array], tuple[float, float]]:
    """For libraries without an automatic range."""
    given = work.range
    return lambda values: given or (float(values.min()), float(values.max()))


def _widened(values: Array) -> Array:
    return values if values.dtype.kind in "iu" or values.itemsize > 2 else values.astype(np.float32)


def as_tensor(values: Array) -> Any:
    import torch

    torch.set_num_threads(cores())
    if values.dtype.name == "bfloat16":
        return torch.from_numpy(values.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(values)


def _truebin(work: Work) -> Call:
    from truebin import histogram

    values, bins, bounds = work.values, work.bins, work.range
    return lambda: histogram(values, bins, bounds)[0]


def _numpy(work: Work) -> Call:
    return lambda: np.histogram(_widened(work.values), work.bins, work.range)[0]


def _fast_histogram(work: Work) -> Call:
    from fast_histogram import histogram1d

    values, bins, given = work.values, work.bins, work.range
    if given is not None and values.dtype == np.float32:
        return lambda: histogram1d(values, bins, given)
    bounds = bounds_of(work)
    return lambda: histogram1d(_widened(values), bins, bounds(values))


def boost_threads(work: Work) -> int | None:
    return cores() if work.values.size >= 2**18 else None


def _boost(work: Work) -> Call:
    import boost_histogram as boost

    bounds = bounds_of(work)

    def call() -> Array:
        axis = boost.axis.Regular(work.bins, *bounds(work.values))
        empty = boost.Histogram(axis, storage=boost.storage.Int64())
        return empty.fill(_widened(work.values), threads=boost_threads(work)).values()

    return call


def _pygram11(work: Work) -> Call:
    from pygram11 import fix1d

    values, bins, given = work.values, work.bins, work.range
    if values.dtype == np.float32 and values.flags.c_contiguous:
        return lambda: fix1d(values, bins, given)[0]
    dtype = np.float32 if values.itemsize <= 2 else None
    return lambda: fix1d(np.ascontiguousarray(values, dtype), bins, given)[0]


def _torch(work: Work) -> Call:
    import torch

    tensor, bins, (lo, hi) = as_tensor(work.values), work.bins, work.range or (0, 0)
    if tensor.dtype in (torch.float32, torch.float64):
        return lambda: torch.histc(tensor, bins, lo, hi)
    return lambda: torch.histc(tensor.float(), bins, lo, hi)


def _tensorflow(work: Work) -> Call:
    import tensorflow as tf

    tensor = tf.constant(work.values)
    takes_type = work.values.dtype.name in ("float32", "float64", "int32", "int64")
    given = work.range and tf.constant(work.range, tensor.dtype if takes_type else tf.float32)

    def call() -> Any:
        values = tensor if takes_type else tf.cast(tensor, tf.float32)
        bounds = [tf.reduce_min(values), tf.reduce_max(values)] if given is None else given
        return tf.histogram_fixed_width(values, bounds, work.bins)

    return call


def _opencv(work: Work) -> Call:
    import cv2

    cv2.setNumThreads(cores())
    image = work.values.reshape(4096, -1)
    return lambda: cv2.calcHist([image], [0], None, [work.bins], [0, work.bins]).ravel()


def _ihist(work: Work) -> Call:
    import ihist

    image, bits = work.values.reshape(4096, -1), work.bins.bit_length() - 1
    return lambda: ihist.histogram(image, bits=bits, parallel=True)


def _loop(prepare: Callable[[Work], Call], work: Work) -> Call:
    calls = [prepare(dataclasses.replace(work, values=row)) for row in work.values]
    return lambda: [call() for call in calls]


def on_each_row(contender: Contender) -> Contender:
    """The rows are cut and wrapped beforehand, which leaves only the calls to be timed."""
    return contender._replace(prepare=partial(_loop, contender.prepare))


TRUEBIN = Contender("truebin", _truebin)
NUMPY = Contender("NumPy", _numpy)
FAST_HISTOGRAM = Contender("fast-histogram", _fast_histogram)
BOOST = Contender("boost-histogram", _boost)
PYGRAM11 = Contender("pygram11", _pygram11)
TORCH = Contender("torch.histc", _torch)
TENSORFLOW = Contender("TensorFlow", _tensorflow, clamps=True)
OPENCV = Contender("OpenCV", _opencv)
IHIST = Contender("ihist", _ihist)

GENERAL = (NUMPY, FAST_HISTOGRAM, BOOST, PYGRAM11, TORCH, TENSORFLOW)
