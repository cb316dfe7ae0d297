"""The counts do not depend on how the values lie in memory, and the input is only read."""

import array
import tracemalloc

import numpy as np
import pytest

import truebin
from reference import inputs


def misaligned(values):
    storage = np.empty(values.nbytes + 1, np.uint8)
    shifted = storage[1:].view(values.dtype).reshape(values.shape)
    shifted[...] = values
    return shifted


def in_records(values):
    records = np.zeros(values.shape, [("tag", "u1"), ("value", values.dtype)])
    records["value"] = values
    return records["value"]


def byte_swapped(values):
    bits = values.view(f"u{values.itemsize}")
    return bits.byteswap().view(values.dtype.newbyteorder())


def repeated(values, times):
    return np.broadcast_to(values[..., None], (*values.shape, times))


LAYOUTS = {
    "fortran": np.asfortranarray,
    "permuted": lambda a: a.transpose(1, 2, 0),
    "reversed": lambda a: a.ravel()[::-1],
    "flipped": lambda a: a[::-1, :, ::-2],
    "short runs": lambda a: a[:, :, 2:5],
    "short runs, backwards": lambda a: a[::-1, :, 6::-1],
    **{f"{n} of 4": lambda a, n=n: a.reshape(5, -1, 4)[..., :n] for n in (2, 3)},
    **{f"each {n} times": lambda a, n=n: repeated(a, n) for n in (2, 3, 4, 5)},
    "window": lambda a: a[1:, 3:, 1:],
    **{f"every {step}": lambda a, step=step: a.ravel()[::step] for step in (2, 3, 4, 5)},
    "broadcast": lambda a: np.broadcast_to(a[0, :, :1], (3, 30, 70)),
    "overlapping": lambda a: np.lib.stride_tricks.sliding_window_view(a[0].ravel(), 3),
    "scalar": lambda a: a[1, 2, 3, ...],
    "empty": lambda a: a[:, :0],
    "misaligned": misaligned,
    "records": in_records,
    "swapped": byte_swapped,
    "swapped, misaligned and strided": lambda a: misaligned(byte_swapped(a))[:, ::2, ::3],
}


@pytest.mark.parametrize("dtype", inputs.DTYPES[:14], ids=str)
def test_any_stride_alignment_and_byte_order(dtype, threads, rng):
    cube = rng.choice(inputs.hard_values(dtype, 0.3, 90, 17), (5, 30, 70))
    slots = inputs.expected_indices(cube, 0.3, 90, 17)
    for name, arrange in LAYOUTS.items():
        values = arrange(cube)
        values.flags.writeable = False
        expected = arrange(slots)
        if "swapped" in name:
            expected = expected.byteswap().view(slots.dtype)
        options = {"nan": "omit", "threads": threads}
        found = truebin.histogram_fixed_width_bins(values, (0.3, 90), 17, **options)
        assert np.array_equal(found, expected), name
        counts = truebin.histogram_fixed_width(values, (0.3, 90), 17, **options)
        assert np.array_equal(counts, np.bincount(expected[expected >= 0], minlength=17)), name
        contiguous = values.copy().view(f"u{dtype.itemsize}")
        contiguous = (contiguous.byteswap() if "swapped" in name else contiguous).view(dtype)
        for ours, plain in zip(
            truebin.histogram(values), truebin.histogram(contiguous), strict=True
        ):
            assert np.array_equal(ours, plain), name


def laid_out_at_random(rng, values):
    """Some axes are padded, skip elements, run backwards or are broadcast, in any order."""
    order = rng.permutation(values.ndim)
    values = values[tuple(slice(1) if rng.random() < 0.15 else slice(None) for _ in order)]
    steps = rng.choice([1, 1, 1, -1, -1, 2], values.ndim)
    shape = np.array(values.shape)[order] * abs(steps) + (rng.random(values.ndim) < 0.2)
    room = np.zeros(shape, values.dtype)[tuple(slice(None, None, step) for step in steps)]
    room = room.transpose(np.argsort(order))[tuple(map(slice, values.shape))]
    room[...] = values
    return room


def test_values_weights_and_masks_may_each_lie_in_their_own_way(threads, rng):
    for _ in range(60):
        shape = rng.permutation([rng.integers(1, 5), rng.integers(2, 6), 7, 80])
        values, weights, where = (
            np.broadcast_to(laid_out_at_random(rng, rng.integers(0, top, shape).astype(t)), shape)
            for top, t in ((9, rng.choice(["u1", "i2", "f4", "f8"])), (9, "i4"), (2, "?"))
        )
        axis = tuple(np.flatnonzero(rng.random(4) < 0.6))
        more = {"weights": weights, "where": where} if rng.random() < 0.6 else {}
        counts, _ = truebin.histogram(values, 9, (0, 9), axis=axis, threads=threads, **more)
        each = (values[..., None] == range(9)) * ((weights * where)[..., None] if more else 1)
        assert np.array_equal(counts, each.sum(axis))
        edges = truebin.histogram(values, 1, "slice", axis=axis, threads=threads).edges
        assert np.array_equal(edges.mean(-1), (values.min(axis) + values.max(axis)) / 2)


def test_any_byte_but_zero_is_true(isa):
    flags = np.tile(np.array([0, 1, 2, 255], np.uint8), 3000).view(np.bool_)
    for length in (4, 12_000):
        counts, edges = truebin.histogram(flags[:length], 2)
        assert (counts.tolist(), edges.tolist()) == ([length // 4, 3 * length // 4], [0, 0.5, 1])


class OnlyDLPack:
    def __init__(self, values):
        self._values = values

    def __dlpack__(self, **options):
        return self._values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._values.__dlpack_device__()


@pytest.mark.parametrize(
    "values",
    [
        [0, 1, 1, 3],
        ((0, 1), (1, 3.0)),
        [0, None, 1, 1, 3],
        array.array("h", [0, 1, 1, 3]),
        np.array([0, 1, 1, 3], object),
        np.array([0, 1, 1, 3], np.longlong).view(np.recarray),
        OnlyDLPack(np.array([0, 1, 1, 3], np.float32)),
    ],
    ids=lambda values: type(values).__name__,
)
def test_lists_buffers_and_dlpack(values):
    assert truebin.histogram(values, 3).counts.tolist() == [1, 2, 1]


def test_the_input_is_never_copied_whole():
    values = misaligned(np.ones((2000, 1000), ">f4"))[:, ::2].T
    masked, flags = np.ma.array(values, mask=values > 5), values > 0
    accumulator = truebin.Histogram()  # Its first use imports it.
    tracemalloc.start()
    truebin.histogram(masked, weights=values, where=flags)
    truebin.histogram(values, axis=0, range="slice", bins=2)
    truebin.histogram2d(values, values, weights=values[0])
    accumulator.fill(masked, values)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < values.size / 4
