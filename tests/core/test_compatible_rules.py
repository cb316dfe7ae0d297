"""rule="numpy" and rule="tensorflow" equal the real libraries, bit for bit."""

import numpy as np
import pytest

import truebin
from left_out import unless_left_out
from reference import inputs

NUMPY_TYPES = [*inputs.INTEGERS, *inputs.FLOATS]
# NumPy 1's histogramdd is not monotone at a last edge that float32 rounds; see docs/rule.md.
TOP = 7.7 if np.lib.NumpyVersion(np.__version__) >= "2.0.0" else 7.5


def values_around(edges, dtype, rng):
    """The compatible rules' thresholds lie some steps from their edges, or near zero far more."""
    edges = np.asarray(edges, np.float64)
    with np.errstate(all="ignore"):
        size = np.abs(edges).max() * 2.0 ** -rng.integers(5, 56, (6, 1))
        scattered = (edges + size * rng.normal(size=(6, len(edges)))).ravel()
    near = inputs.beside([*edges, *scattered[np.isfinite(scattered)]], dtype)
    values = np.concatenate([near, inputs.extremes(dtype)])
    with np.errstate(invalid="ignore"):
        return values[~np.isnan(values)]


def cases(dtype, rng, count=40):
    for _ in range(count):
        (lo, hi), bins = inputs.random_range(rng, dtype), inputs.random_bins(rng)
        edges = float(lo) * np.linspace(1, 0, bins + 1) + float(hi) * np.linspace(0, 1, bins + 1)
        yield values_around(edges, dtype, rng), (lo, hi), bins


def sortable(values):
    """NumPy sorts the data for listed edges, and its float16 sort for AVX-512 (Ice Lake) is faulty.

    Where a stretch holds only two negative numbers, one of them rare, it leaves that unsorted.
    NumPy compares values with float64 edges as float64, so widening them first changes no bin.
    """
    return values.astype(np.float32) if values.dtype == np.float16 else values


def assert_same(ours, theirs, call):
    for mine, other in zip(ours, theirs, strict=True):
        assert np.array_equal(mine, other), call
    assert ours[1].dtype == theirs[1].dtype, call


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", NUMPY_TYPES, ids=str)
def test_numpys_rule_is_numpys(dtype, isa, rng):
    compared = 0
    for values, bounds, bins in cases(dtype, rng):
        spelled = [bounds, np.array(bounds, np.float64), np.array(bounds).astype(np.float32), None]
        bounds = spelled[rng.integers(4)]
        if bounds is None:
            values = rng.choice(values[np.isfinite(values)], 50)
        elif np.isfinite(np.array(bounds, np.float64)).all():
            # Where NumPy can fail at all, it does so at a bound.
            on_bounds = inputs.beside([np.asarray(bound).item() for bound in bounds], dtype)
            values = np.concatenate([values, on_bounds[~np.isnan(on_bounds)]])
        call = f"{bounds!r}, {bins}"
        # On Windows int32 may be C's `long`, whose differences NumPy lets wrap.
        for_numpy = values.astype(np.intc) if dtype == np.int32 else values
        try:
            theirs = np.histogram(for_numpy, bins, bounds)
            if not np.isfinite(theirs[1]).all():
                raise OverflowError
        except (ValueError, TypeError, IndexError, OverflowError):
            with pytest.raises(ValueError, match=r"rule='numpy' has no answer|^range"):
                truebin.histogram(values, bins, bounds, rule="numpy")
            continue
        assert_same(truebin.histogram(values, bins, bounds, rule="numpy"), theirs, call)
        listed = theirs[1].astype(np.float64)[::2].repeat(2)
        ours = truebin.histogram(values, listed, rule="numpy")
        assert_same(ours, np.histogram(sortable(values), listed), call)
        compared += 1
    assert compared >= 10


@pytest.mark.parametrize("dtypes", [("f8", "f8"), ("f4", "f4"), ("f4", "i8"), ("u1", "i2")])
@pytest.mark.parametrize("bounds", [None, [(0, TOP), (1, 100)]])
def test_numpys_rule_in_two_dimensions(dtypes, bounds, rng):
    x, y = (rng.integers(0, 1001, (2, 5000)) / 10).clip(0, [[TOP], [100]])
    x, y = x.astype(dtypes[0]), y.astype(dtypes[1])
    ours = truebin.histogram2d(x, y, (77, 33), bounds, rule="numpy")
    assert_same(ours, np.histogram2d(x, y, (77, 33), bounds), "")


def test_numpys_rule_for_each_slice(rng):
    values = (rng.integers(0, 31, (4, 200)) / 10).astype(np.float32)
    counts, edges = truebin.histogram(values, 30, "slice", axis=1, rule="numpy")
    for row, *ours in zip(values, counts, edges, strict=True):
        assert_same(ours, np.histogram(row, 30), "")


def test_numpys_rule_does_not_inherit_its_faulty_sort_of_float16():
    values = np.full(1024, -1, np.float16)
    values[999] = -2
    assert truebin.histogram(values, [-3, -1.5, 0], rule="numpy").counts.tolist() == [1, 1023]


def test_the_rules_differ_on_tenths():
    assert truebin.histogram([0.3], 10, (0, 1)).counts[3] == 1
    assert truebin.histogram([0.3, np.nan], 10, (0, 1), rule="numpy").counts[2] == 1


@pytest.fixture(scope="module")
def tf():
    return unless_left_out("tensorflow")


def compare_with_tensorflow(tf, name, dtype, rng):
    compared = 0
    for values, bounds, bins in cases(dtype, rng, 80):
        try:
            ours = getattr(truebin, name)(values, bounds, bins, rule="tensorflow")
        except ValueError:
            continue
        with np.errstate(over="ignore"):
            as_stored = np.array(bounds, object).astype(np.float64 if dtype.kind != "i" else dtype)
        theirs = getattr(tf, name)(tf.constant(values), tf.constant(as_stored.astype(dtype)), bins)
        assert np.array_equal(ours, theirs), f"{bounds!r}, {bins}"
        compared += 1
    assert compared >= 15


@pytest.mark.parametrize("dtype", [np.dtype(one) for one in ("f4", "f8", "i4", "i8")], ids=str)
def test_tensorflows_counts(tf, dtype, isa, rng):
    compare_with_tensorflow(tf, "histogram_fixed_width", dtype, rng)


@pytest.mark.parametrize("dtype", inputs.FLOATS, ids=str)
def test_tensorflows_indices(tf, dtype, isa, rng):
    compare_with_tensorflow(tf, "histogram_fixed_width_bins", dtype, rng)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("histogram_fixed_width", "f2"),
        ("histogram_fixed_width", "u1"),
        ("histogram_fixed_width", "i2"),
        ("histogram_fixed_width_bins", "i4"),
    ],
)
def test_types_that_tensorflow_rejects_are_refused(tf, name, dtype):
    values, bounds = np.ones(3, dtype), np.array([0, 5], dtype)
    with pytest.raises((tf.errors.OpError, TypeError)):
        getattr(tf, name)(values, bounds, 5)
    with pytest.raises(ValueError, match="takes only"):
        getattr(truebin, name)(values, bounds, 5, rule="tensorflow")


def test_an_index_beyond_the_bins_is_refused(tf):
    values, bounds = np.ones(1, np.float16), np.array([0, 1], np.float16)
    assert tf.histogram_fixed_width_bins(values, bounds, 5000).numpy().tolist() == [5000]
    with pytest.raises(ValueError, match="can return an index that is no bin"):
        truebin.histogram_fixed_width_bins(values, bounds, 5000, rule="tensorflow")
