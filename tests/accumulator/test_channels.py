"""Each slice of a Histogram with `axis` equals a Histogram that was filled with it alone."""

import math

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal

from left_out import unless_left_out
from truebin import Histogram, Log, Width

torch = unless_left_out("torch")

BINS = [(16,), (Log(per_decade=2),), (Width(0.5),), (4, (0, 1)), ([-1, 0, 0.3, 5],)]
HOW = st.fixed_dictionaries(
    {"closed": st.sampled_from(["left", "right"]), "absolute": st.booleans()}
)
FILLS = st.lists(
    st.sampled_from(["f8", "f4", "f2", "i1", "i8", "u8"]).flatmap(
        lambda dtype: arrays.arrays(dtype, st.tuples(st.integers(0, 3), st.just(3)))
    ),
    min_size=1,
    max_size=4,
)


def assert_like_alone(channels, alone):
    """Takes the histograms of the slices in a dict, by their indices."""
    for index, one in alone.items():
        assert channels[index] == one
        for name in ("below", "above", "missing", "min", "max"):
            assert_array_equal(float(getattr(channels, name)[index]), float(getattr(one, name)))


@given(FILLS, HOW, st.sampled_from([2, 5, 64, Log(per_decade=1)]))
def test_each_channel_grows_as_it_would_alone(isa, fills, how, bins):
    channels, alone = Histogram(bins, axis=0, **how), [Histogram(bins, **how) for _ in range(3)]
    for values in fills:
        channels.fill(values)
        for one, column in zip(alone, values.T, strict=True):
            one.fill(column)
    assert_like_alone(channels, dict(enumerate(alone)))
    assert_array_equal(channels.quantile([0, 0.4, 1]), [one.quantile([0, 0.4, 1]) for one in alone])
    if isinstance(bins, int):
        assert_array_equal(channels.values(True), [one.values(True) for one in alone])
        assert_array_equal(channels.edges, [one.edges for one in alone])
    assert channels == sum(Histogram(bins, axis=0, **how).fill(one) for one in reversed(fills))
    assert Histogram.from_dict(channels.to_dict()) == channels


@pytest.mark.parametrize("bins", BINS, ids=str)
@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy, lambda x: da.from_array(x, 2)])
def test_several_kept_axes_with_weights_and_a_mask(bins, wrap, rng):
    channels = Histogram(*bins, absolute=True, axis=(0, 2))
    alone = {index: Histogram(*bins, absolute=True) for index in np.ndindex(3, 4)}
    for scale in (0.1, 3):
        values = rng.normal(0, scale, (3, 3, 5, 4)).astype("f4") * np.float32([1, 2, 4, 0])
        weights, where = rng.integers(1, 9, values.shape), rng.random(values.shape) < 0.7
        channels.fill(wrap(values), wrap(weights), where=wrap(where))
        for (i, j), one in alone.items():
            one.fill(values[:, i, :, j], weights[:, i, :, j], where=where[:, i, :, j])
    assert_like_alone(channels, alone)
    assert channels.edges.shape[:-1] == channels.variances().shape[:-1] == (3, 4)
    assert channels[1:][0][2] == channels[1, 2]
    assert channels[:, -1].fill(values[..., -1])[0] == alone[0, 3].fill(values[:, 0, :, 3])


def test_many_channels_move_in_parts(rng):
    first, second = (rng.normal(size=(20, 700)) * rng.lognormal(0, 2, 700) for _ in range(2))
    channels = Histogram(300, axis=0).fill(first).fill(second)
    assert channels == Histogram(300, axis=0).fill(np.vstack([first, second]))


def test_the_columns_of_a_frame_are_slices_of_their_own_types():
    frame = pd.DataFrame(
        {"id": [2**60 + 1, 5], "x": np.float32([0.1, 0.3]), "n": pd.array([1, None])}
    )
    alone = {i: Histogram(8).fill(frame[name]) for i, name in enumerate(frame)}
    assert_like_alone(Histogram(8, axis=0).fill(frame), alone)


def test_axis_takes_the_names_of_xarray():
    field = xr.DataArray([[1, 2, 3], [7, 8, 9]], dims=("time", "lat"))
    by_time = Histogram(Width(1), axis="lat").fill(field).fill(field.T)
    assert (by_time.min.tolist(), by_time.values().sum(1).tolist()) == ([1, 7], [6, 6])


def test_the_first_fill_fixes_the_shape():
    channels = Histogram(8, axis=0)
    assert math.isnan(channels.quantile(0.5))
    filled = channels + Histogram(8, axis=0).fill(np.ones((2, 3)))
    for use in (filled.fill, lambda x: filled + Histogram(8, axis=0).fill(x)):
        with pytest.raises(ValueError, match=r"slices of shape \(3,\), .* shape \(4,\)"):
            use(np.ones((2, 4)))
    with pytest.raises(ValueError, match="slices of shape"):
        filled + Histogram(8)
    assert filled.values().sum(1).tolist() == [2, 2, 2]
    assert channels.fill(np.ones((1, 0))).values().shape == (0, 8)


def test_a_slice_is_a_copy_and_only_slices_can_be_indexed():
    channels = Histogram(4, (0, 4), axis=1).fill([[0], [3]])
    channels[0].fill(np.zeros(5))
    assert [one.values().tolist() for one in channels] == [[1, 0, 0, 0], [0, 0, 0, 1]]
    with pytest.raises(IndexError, match=r"shape \(2,\)"):
        channels[0, 0]
    with pytest.raises(TypeError, match="axis="):
        Histogram()[0]


def test_a_plot_has_a_line_for_each_slice():
    channels = Histogram(2, axis=1).fill([[0, 1], [5, 50]])
    lines = channels.plot(Figure().subplots()).patches
    assert_array_equal([one.get_data().edges for one in lines], channels.edges)
