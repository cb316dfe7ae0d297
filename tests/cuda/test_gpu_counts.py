"""The kernels give the oracle's counts and indices, for every type, layout and size of table."""

import doctest

import ml_dtypes
import numpy as np
import pytest

import truebin
from manual import blocks
from reference import inputs


def hard(rng, shape, dtype="f4", lo=-3, hi=7, bins=20):
    return rng.choice(inputs.hard_values(dtype, lo, hi, bins), shape)


def by_slice(values, axes, count):
    """`count` of each slice, with the bins as the last axis."""
    moved = np.moveaxis(values, axes, range(-len(axes), 0))
    kept = moved.shape[: values.ndim - len(axes)]
    return np.array([count(moved[index]) for index in np.ndindex(kept)]).reshape(*kept, -1)


@pytest.mark.parametrize("dtype", inputs.DTYPES, ids=str)
def test_every_type_is_counted_on_and_beside_edges(dtype, gpu_for, rng):
    gpu = gpu_for(dtype)
    for _ in range(12):
        (lo, hi), bins = inputs.random_range(rng, dtype), inputs.random_bins(rng)
        closed = rng.choice(["left", "right"]).item()
        values = inputs.hard_values(dtype, lo, hi, bins)
        counts, _ = truebin.histogram(gpu.put(values), bins, (lo, hi), closed=closed)
        expected = inputs.expected_counts(values, lo, hi, bins, closed)
        assert np.array_equal(gpu.get(counts), expected), (lo, hi, bins, closed)


@pytest.mark.parametrize(
    "dtype", [one for one in inputs.FLOATS + inputs.FLOAT8S if one.itemsize <= 2], ids=str
)
def test_every_pattern_of_a_small_float_has_its_own_value(dtype, gpu_for):
    gpu = gpu_for(dtype)
    values = np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)
    with np.errstate(invalid="ignore"):
        wide = values.astype(np.float64)
    distinct, repeats = np.unique(wide[~np.isnan(wide)], return_counts=True)
    # Each value is alone in a bin that holds nothing else, not even the next float64.
    edges = np.stack([distinct, np.nextafter(distinct, np.inf)], 1).ravel()
    counts = gpu.get(truebin.histogram(gpu.put(values), edges).counts)
    assert np.array_equal(counts[::2], repeats)
    assert not counts[1::2].any()


@pytest.mark.parametrize(
    ("dtype", "index_type"),
    [
        ("f4", "i4"),
        ("f4", "i2"),
        ("f8", "i8"),
        ("u8", "i4"),
        ("i1", "u2"),
        (ml_dtypes.bfloat16, "i8"),
    ],
)
def test_indices_are_the_oracles(dtype, index_type, gpu_for, rng):
    dtype = np.dtype(dtype)
    gpu = gpu_for(dtype)
    for _ in range(10):
        (lo, hi), bins = inputs.random_range(rng, dtype), inputs.random_bins(rng)
        values = inputs.hard_values(dtype, lo, hi, bins)
        found = truebin.histogram_fixed_width_bins(
            gpu.put(values), (lo, hi), bins, index_type, nan="omit"
        )
        assert gpu.get(found).dtype == index_type
        assert np.array_equal(gpu.get(found), inputs.expected_indices(values, lo, hi, bins))


def test_indices_have_the_shape_of_the_values(gpu, rng):
    values = hard(rng, (40, 50, 30))
    for view in (lambda a: a, lambda a: a.swapaxes(0, 2)[1:, ::3], lambda a: a[3, 4, 5, ...]):
        found = truebin.histogram_fixed_width_bins(view(gpu.put(values)), (-3, 7), 20, nan="omit")
        assert np.array_equal(gpu.get(found), inputs.expected_indices(view(values), -3, 7, 20))


def test_fixed_width_counts_are_those_of_the_indices(gpu, rng):
    values = hard(rng, (3, 9000))
    found = truebin.histogram_fixed_width(gpu.put(values), (-3, 7), 20, axis=1, nan="omit")
    indices = inputs.expected_indices(values, -3, 7, 20)
    assert gpu.get(found).dtype == np.int32
    assert np.array_equal(gpu.get(found), [np.bincount(row + 1)[1:] for row in indices])


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8"])
def test_any_length_is_counted_from_any_offset(dtype, on_cupy, rng):
    values = hard(rng, 70_000, dtype)
    slots, array = inputs.expected_slots(values, -3, 7, 20), on_cupy.put(values)
    for start in (0, 1, 3, 15):
        for length in (0, 1, 2, 15, 16, 17, 511, 513, 2047, 8191, 8209, 69_000):
            counts, _ = truebin.histogram(array[start : start + length], 20, (-3, 7))
            expected = np.bincount(slots[start : start + length] + 1, minlength=23)[1:-2]
            assert np.array_equal(on_cupy.get(counts), expected), (start, length)


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((3, 40_001), (1,)),
        ((700, 33), (1,)),
        ((1500, 2), (1,)),
        ((20_000, 3), (0,)),
        ((1100, 70), (0,)),
        ((2, 1300), (0,)),
        ((60, 50, 3), (0, 1)),
        ((9, 11, 130), (0, 2)),
        ((9, 11, 132), (0, 2)),
        ((9, 110, 13), (1,)),
        ((5, 7), ()),
    ],
    ids=str,
)
def test_each_slice_is_counted_alone(shape, axes, gpu, rng):
    values = hard(rng, shape)
    slots = inputs.expected_slots(values, -3, 7, 20)
    expected = by_slice(slots, axes, lambda one: np.bincount(one.ravel() + 1, minlength=23)[1:-2])
    counts, _ = truebin.histogram(gpu.put(values), 20, (-3, 7), axis=axes)
    assert np.array_equal(gpu.get(counts), expected)


@pytest.mark.parametrize("dtype", ["u1", "f2", "f8"])
@pytest.mark.parametrize("rows", [np.s_[:], np.s_[16:48], np.s_[1:33], np.s_[:33]], ids=str)
def test_channels_are_counted_however_their_rows_are_aligned(dtype, rows, on_cupy, rng):
    values, where = hard(rng, (50, 3, 64), dtype), rng.random((50, 3, 64)) < 0.9
    array, mask = (on_cupy.put(one)[::-1, :, rows] for one in (values, where))
    counts, _ = truebin.histogram(array, 20, (-3, 7), axis=(0, 2), where=mask)
    each = (values[:, k, rows][where[:, k, rows]] for k in range(3))
    assert np.array_equal(on_cupy.get(counts), [inputs.expected_counts(x, -3, 7, 20) for x in each])


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a[::-1, ::-1, ::-1],
        lambda a: a[:, ::2, 1:],
        lambda a: a.swapaxes(0, 2),
        lambda a: a[:, 3:4, ::-3],
        lambda a: a[1, 2, 3, ...],
    ],
)
def test_strides_do_not_change_the_counts(view, on_cupy, rng):
    values = hard(rng, (21, 30, 41))
    counts, _ = truebin.histogram(view(on_cupy.put(values)), 20, (-3, 7))
    assert np.array_equal(on_cupy.get(counts), inputs.expected_counts(view(values), -3, 7, 20))


@pytest.mark.parametrize("bins", [4096, 12_289, 58_110, 58_111, 200_000])
@pytest.mark.parametrize("spread", ["uniform", "half zero", "equal", "sorted"])
def test_large_tables_spill_from_shared_to_global_memory(bins, spread, on_cupy, rng):
    values = rng.integers(-5, bins + 5, 120_000, np.int32)
    if spread == "half zero":
        values[rng.random(values.size) < 0.5] = 0
    values = {"equal": np.full_like(values, bins - 2), "sorted": np.sort(values)}.get(
        spread, values
    )
    counts = truebin.histogram_fixed_width(on_cupy.put(values), (0, bins), bins)
    assert np.array_equal(
        on_cupy.get(counts), np.bincount(values.clip(0, bins - 1), minlength=bins)
    )


def test_a_fine_table_of_floats_is_exact_beside_its_edges(on_cupy):
    values = inputs.hard_values("f4", -0.7, 1.9, 4096)
    counts, _ = truebin.histogram(on_cupy.put(values), 4096, (-0.7, 1.9))
    assert np.array_equal(on_cupy.get(counts), inputs.expected_counts(values, -0.7, 1.9, 4096))


def test_subnormals_keep_their_side_of_zero(gpu):
    values = np.array([-1e-45, -0.0, 0.0, 1e-45, -1e-40], np.float32)
    assert gpu.get(truebin.histogram(gpu.put(values), 2, (-1, 1)).counts).tolist() == [2, 3]
    assert gpu.get(truebin.histogram(gpu.put(values), 2, (-1, 1), closed="right")[0]).tolist() == [
        4,
        1,
    ]


@pytest.mark.usefixtures("on_cupy")
def test_the_manuals_example():
    (example,) = blocks("docs/gpu.md", "python gpu")
    parsed = doctest.DocTestParser().get_doctest(example, {}, "gpu.md", None, 0)
    assert doctest.DocTestRunner().run(parsed) == (0, 4)
