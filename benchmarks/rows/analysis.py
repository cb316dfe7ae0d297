"""Weights, masks, axes and two dimensions."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks import peers
from benchmarks.data import normal, uniform
from benchmarks.reading import cores
from benchmarks.row import Array, Call, Contender, Row, Work


def _truebin(work: Work, *, other_as: str | None = None, **options: Any) -> Call:
    from truebin import histogram

    options = {"range": work.range, **options, **({other_as: work.other} if other_as else {})}
    return lambda: histogram(work.values, work.bins, **options)[0]


def _ours(**options: Any) -> Contender:
    return Contender("truebin", partial(_truebin, **options))


def _weighted(library: str, work: Work) -> Call:
    values, bins, bounds, weights = work.values, work.bins, work.range, work.other
    assert bounds is not None
    assert weights is not None
    if library == "pygram11":
        from pygram11 import fix1d

        # It sums in the weights' type, and float32 sums this long are wrong.
        wide = weights.astype(np.float64)
        return lambda: fix1d(values, bins, bounds, weights=wide)[0]
    if library == "fast-histogram":
        from fast_histogram import histogram1d

        return lambda: histogram1d(values, bins, bounds, weights)
    if library == "boost-histogram":
        import boost_histogram as boost

        axis = boost.axis.Regular(bins, *bounds)
        return lambda: boost.Histogram(axis).fill(values, weight=weights, threads=cores()).values()
    if library == "torch.histogram":
        import torch

        tensor, weighting = peers.as_tensor(values), peers.as_tensor(weights)
        return lambda: torch.histogram(tensor, bins, range=bounds, weight=weighting)[0]
    return lambda: np.histogram(values, bins, bounds, weights=weights)[0]


def _same_sums(ours: Array, theirs: Array, _: Contender) -> bool:
    """Sums of float32 drift, and values on an edge may be next door."""
    return ours.shape == theirs.shape and bool(np.abs(ours - theirs).sum() < 0.01 * ours.sum())


def _plane(library: str, work: Work) -> Call:
    x, y, bins, bounds = work.values, work.other, (work.bins,) * 2, [(-4.0, 4.0)] * 2
    assert y is not None
    if library == "truebin":
        import truebin

        return lambda: truebin.histogram2d(x, y, bins, bounds)[0]
    if library == "pygram11":
        from pygram11 import fix2d

        return lambda: fix2d(x, y, bins, bounds)[0]
    if library == "fast-histogram":
        from fast_histogram import histogram2d

        return lambda: histogram2d(x, y, bins, bounds)
    if library == "boost-histogram":
        import boost_histogram as boost

        axes = [boost.axis.Regular(work.bins, -4, 4)] * 2
        return lambda: (
            boost.Histogram(*axes, storage=boost.storage.Int64())
            .fill(x, y, threads=cores())
            .values()
        )
    return lambda: np.histogram2d(x, y, bins, bounds)[0]


def _after_selecting(prepare: Callable[[Work], Call], work: Work) -> Call:
    """Preparing these peers costs microseconds, so it can be part of the call."""
    mask = work.other
    assert mask is not None
    return lambda: prepare(dataclasses.replace(work, values=np.compress(mask, work.values)))()


def _mask_as_weights(work: Work) -> Call:
    """Selecting is slow on a random mask, so a peer may do better with weights of 0 and 1."""
    from pygram11 import fix1d

    mask = work.other
    assert mask is not None
    return lambda: fix1d(work.values, work.bins, work.range, weights=mask.astype(np.float64))[0]


def _by_channel(library: str, work: Work) -> Call:
    image = work.values
    if library == "ihist":
        import ihist

        return lambda: ihist.histogram(image, parallel=True)
    import cv2

    cv2.setNumThreads(cores())
    return lambda: [cv2.calcHist([image], [c], None, [256], [0, 256]).ravel() for c in range(3)]


def _each(prepare: Callable[[str, Work], Call], *libraries: str) -> list[Contender]:
    return [Contender(library, partial(prepare, library)) for library in libraries]


_LIBRARIES = ("NumPy", "fast-histogram", "boost-histogram", "pygram11")
_QUICK_TO_CALL = (peers.FAST_HISTOGRAM, peers.PYGRAM11, peers.TORCH)
_LOOPS = [peers.on_each_row(peer) for peer in _QUICK_TO_CALL]

ROWS = [
    Row(
        "weighted",
        lambda: Work(normal(), other=uniform()),
        _ours(other_as="weights"),
        _each(_weighted, *_LIBRARIES, "torch.histogram"),
        2,
        agrees=_same_sums,
    ),
    Row(
        "100 x 100 bins",
        lambda: Work(normal(), other=normal(seed=1)),
        Contender("truebin", partial(_plane, "truebin")),
        _each(_plane, *_LIBRARIES),
        2,
        agrees=_same_sums,
    ),
    Row(
        "rows of 1,024 values, 64 bins, against a loop",
        lambda: Work(normal().reshape(-1, 1024), 64),
        _ours(axis=1),
        _LOOPS,
        10,
    ),
    Row(
        'the same with range="slice"',
        lambda: Work(normal().reshape(-1, 1024), 64, None),
        _ours(axis=1, range="slice"),
        _LOOPS,
        5,
    ),
    Row(
        "a mask that drops half",
        lambda: Work(normal(), other=uniform() < 0.5),
        _ours(other_as="where"),
        [
            *(
                one._replace(prepare=partial(_after_selecting, one.prepare))
                for one in (peers.NUMPY, *_QUICK_TO_CALL)
            ),
            Contender("pygram11 with weights", _mask_as_weights),
        ],
        3,
    ),
    Row(
        "4096 x 4096 RGB uint8, by channel",
        lambda: Work(
            np.random.default_rng(0).integers(0, 256, (4096, 4096, 3), np.uint8), 256, (0, 256)
        ),
        _ours(axis=(0, 1)),
        _each(_by_channel, "OpenCV", "ihist"),
        1,
    ),
]
