"""An axis equals a loop over slices, a mask a selection, and a weight a repetition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import truebin
from reference import inputs


@st.composite
def arrays_with_axes(draw):
    """Values in any layout, with weights and a mask in layouts of their own."""
    shape = draw(arrays.array_shapes(min_dims=1, max_dims=4, min_side=0, max_side=5))
    rng = np.random.default_rng(draw(st.integers(0, 999)))

    def laid_out(pool, shape):
        order = rng.permutation(len(shape))
        stored = rng.choice(pool, [2 * shape[axis] for axis in order])
        cuts = [
            [slice(n // 2), slice(None, None, 2), slice(None, None, -2)][rng.integers(3)]
            for n in stored.shape
        ]
        return stored[tuple(cuts)].transpose(np.argsort(order))

    dtype = draw(st.sampled_from(["f2", "f4", "f8", "u1", "i8"]))
    values = laid_out(inputs.hard_values(dtype, 0.1, 9, 4), shape)
    axis = draw(arrays.valid_tuple_axes(len(shape)) | st.integers(-len(shape), len(shape) - 1))
    extras = {}
    for name, pool in [("weights", np.arange(-3, 9)), ("where", [True, True, False])]:
        if draw(st.booleans()):
            extras[name] = laid_out(pool, [n if rng.random() < 0.7 else 1 for n in shape])
    return values, axis, extras


def slices_of(array, shape, axis):
    """The shape of the kept axes, and the slices one after another."""
    reduced = sorted(np.atleast_1d(axis).astype(int) % len(shape))
    moved = np.moveaxis(np.broadcast_to(array, shape), reduced, range(-len(reduced), 0))
    kept = moved.shape[: len(shape) - len(reduced)]
    return kept, [moved[index].ravel() for index in np.ndindex(kept)]


def selected_slices(values, axis, extras):
    kept, rows = slices_of(values, values.shape, axis)
    _, weights = slices_of(extras.get("weights", 1), values.shape, axis)
    _, where = slices_of(extras.get("where", True), values.shape, axis)
    return kept, [(x[keep], w[keep]) for x, w, keep in zip(rows, weights, where, strict=True)]


@given(arrays_with_axes(), st.sampled_from(["left", "right"]))
def test_a_given_range_equals_the_oracle_on_each_slice(isa, drawn, closed):
    values, axis, extras = drawn
    counts, _ = truebin.histogram(values, 4, (0.1, 9), axis=axis, closed=closed, **extras)
    kept, slices = selected_slices(values, axis, extras)
    expected = [
        np.bincount(inputs.expected_slots(x, 0.1, 9, 4, closed) + 1, w, 7)[1:5] for x, w in slices
    ]
    assert np.array_equal(counts, np.reshape(expected, (*kept, 4)))


@given(arrays_with_axes(), st.booleans())
def test_a_range_for_each_slice_equals_a_loop(drawn, density):
    values, axis, extras = drawn
    counts, edges = truebin.histogram(values, 3, "slice", density, axis=axis, **extras)
    kept, slices = selected_slices(values, axis, extras)
    loop = [truebin.histogram(x, 3, None, density, w) for x, w in slices]
    np.testing.assert_array_equal(counts, np.reshape([one.counts for one in loop], (*kept, 3)))
    assert np.array_equal(edges, np.reshape([one.edges for one in loop], (*kept, 4)))


@given(arrays_with_axes())
def test_slices_share_the_automatic_range_of_the_selection(drawn):
    values, axis, extras = drawn
    counts, edges = truebin.histogram(values, 3, axis=axis, **extras)
    _, [(x, w)] = selected_slices(values, tuple(range(values.ndim)), extras)
    whole = truebin.histogram(x, 3, weights=w)
    assert np.array_equal(edges, whole.edges)
    assert np.array_equal(counts.reshape(-1, 3).sum(0), whole.counts)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((3000, 9), 1), ((40, 1024), 1), ((2, 70_001), 1), ((150, 160, 3), (0, 1)), ((9001, 4), 0),
     ((2051, 131), 0), ((7, 1100, 37), 1), ((5, 6, 700), (0, 2))],
)  # fmt: skip
@pytest.mark.parametrize("dtype", ["u1", ">i2", "f4", "f8"])
def test_short_rows_long_rows_and_interleaved_channels(shape, axis, dtype, threads, rng):
    values = rng.integers(0, 16, shape).astype(dtype)
    weights, where = rng.integers(0, 99, shape) / 4, rng.random(shape) < 0.5
    ones = values[..., np.newaxis] == np.arange(16)
    options = {"axis": axis, "threads": threads}
    assert np.array_equal(truebin.histogram(values, 16, (0, 16), **options).counts, ones.sum(axis))
    assert np.array_equal(
        truebin.histogram_fixed_width(values, (2, 16), 14, **options)[..., 0],
        (values <= 2).sum(axis),
    )
    weighted, _ = truebin.histogram(values, 16, (0, 16), weights=weights, where=where, **options)
    assert np.array_equal(weighted, (ones * (weights * where)[..., np.newaxis]).sum(axis))

    offsets = rng.integers(0, 200, values.sum(axis, keepdims=True).shape)
    shifted = (values + offsets).astype(dtype)
    lows = offsets.squeeze(axis)
    counts, _ = truebin.histogram(shifted, 16, (lows, lows + 16.0), **options)
    assert np.array_equal(counts, ones.sum(axis))
    _, edges = truebin.histogram(shifted, 1, "slice", **options)
    varies = shifted.min(axis) < shifted.max(axis)
    assert np.array_equal(
        edges[varies], np.stack([shifted.min(axis), shifted.max(axis)], -1)[varies]
    )


def test_bounds_broadcast_to_the_kept_axes():
    values = np.arange(12).reshape(2, 2, 3)
    counts, edges = truebin.histogram(values, 2, (0, [[4], [20]]), axis=-1)
    assert counts.tolist() == [[[2, 1], [0, 2]], [[3, 0], [1, 2]]]
    assert edges.tolist() == [[[0, 2, 4]] * 2, [[0, 10, 20]] * 2]
    clamped = truebin.histogram_fixed_width(values, (0, [[4], [20]]), 2, axis=-1)
    assert clamped.tolist() == [[[2, 1], [0, 3]], [[3, 0], [1, 2]]]
    for bounds, cause in [
        ((0, [1, 2, 3]), "broadcast"),
        ((5, [9, 1]), "larger"),
        ((0, [1, np.inf]), "finite"),
    ]:
        with pytest.raises(ValueError, match=cause):
            truebin.histogram(values, 2, bounds, axis=-1)
