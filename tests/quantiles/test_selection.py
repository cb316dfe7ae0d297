"""Every method of selection, forced in turn, agrees with a sort and exact fractions."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import truebin
from reference import inputs
from reference.quantiles import METHODS, PICKING, assert_quantiles
from systems import skip_before_numpy
from truebin._executors.executor import Executor
from truebin._executors.host import Host
from truebin._plan import prepare

SELECTIONS = ["network", "partition", "brackets", "buckets", "missed brackets", "repeated counts"]
DTYPES = [*inputs.DTYPES, np.dtype("m8[ns]")]
SHARES = st.lists(st.fractions(0, 1, max_denominator=40), min_size=1, max_size=4)


@pytest.fixture(params=SELECTIONS)
def selection(request, tune, monkeypatch):
    """With so little memory and work for a thread that small arrays take every path."""
    if request.param == "repeated counts":
        monkeypatch.setattr(Host, "neighbours", Executor.neighbours)
        monkeypatch.setattr("truebin._driver.start", lambda *given: Host(*prepare(*given)))
        tune(values_per_thread=1024)
    else:
        room = 2**20 if "brackets" in request.param else 64
        tune(
            values_per_thread=1024,
            selection_bytes=room,
            forced_selection=SELECTIONS.index(request.param),
        )


def patterns(rng, dtype, shape, distinct):
    """Any bits of the type, so with its NaN, infinities and extremes."""
    pool = np.frombuffer(rng.bytes(distinct * dtype.itemsize), f"u{dtype.itemsize}").copy()
    top = 2 ** (8 * dtype.itemsize - 1)
    pool[: distinct // 2] = np.resize(
        np.array([0, top, top - 1, 2 * top - 1], pool.dtype), distinct // 2
    ) ^ (pool[: distinct // 2] & 1)
    pool = (pool & 1).astype(bool) if dtype.kind == "b" else pool.view(dtype)
    if dtype.kind == "f" and distinct > 8:
        pool[-2:] = np.inf, -np.inf
    return rng.choice(pool, shape)


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
@settings(max_examples=60)
@given(
    st.integers(0, 2**32),
    st.sampled_from(DTYPES),
    st.sampled_from([(1, 1), (2, 40), (37, 70), (365, 3), (5000, 1)]),
    st.sampled_from([1, 5, 5000]),
    st.sampled_from(METHODS),
    SHARES,
    st.tuples(st.booleans(), st.booleans(), st.booleans()),
)
def test_it_agrees_with_a_sort(selection, seed, dtype, shape, distinct, method, shares, flags):
    rng, (absolute, is_masked, is_transposed) = np.random.default_rng(seed), flags
    values = patterns(rng, dtype, shape, distinct)
    values = np.asfortranarray(values) if is_transposed else values
    taken = rng.random(shape) < (0.7 if is_masked else 2)
    taken[0] = True
    before, options = values.tobytes(), {"where": taken} if is_masked else {}
    found = truebin.quantile(
        values, shares, 0, method=method, absolute=absolute, threads=3, **options
    )
    assert values.tobytes() == before
    for column in rng.permutation(shape[1])[:6]:
        assert_quantiles(
            found[:, column], values[:, column], shares, method, None, taken[:, column], absolute
        )


ORDERS = {
    "random": lambda rng, n: rng.lognormal(size=n),
    "sorted": lambda rng, n: np.arange(n),
    "constant": lambda rng, n: np.full(n, 7),
    "periodic": lambda rng, n: np.arange(n) % 1024,
    "half zeros": lambda rng, n: np.maximum(rng.normal(size=n), 0),
    "nearly equal": lambda rng, n: 1 + rng.integers(0, 3, n) * 2.0**-23,
    "organ pipe": lambda rng, n: abs(np.arange(n) - n // 2),
    "every scale": lambda rng, n: 2.0 ** rng.integers(-120, 120, n),
    "one outlier": lambda rng, n: np.append(np.zeros(n - 1), -1e30),
}


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("order", ORDERS)
def test_long_arrays_in_any_order(rng, threads, order, dtype):
    values = ORDERS[order](rng, 300_001).astype(dtype)
    ordered = np.sort(values)
    for ranks in ([150_000], [0, 3000, 297_000, 300_000], range(0, 300_001, 1200)):
        shares = [Fraction(rank, 300_000) for rank in ranks]
        found = truebin.quantile(values, shares, method="lower", threads=threads)
        assert found.tolist() == ordered[[*ranks]].tolist()


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
@given(
    st.integers(0, 2**32),
    st.sampled_from(DTYPES),
    st.sampled_from([(1, 2), (6, 9), (3000, 1)]),
    st.sampled_from(["i1", "u8", "f4", "f8", "?"]),
    st.sampled_from(["inverted_cdf", "averaged_inverted_cdf"]),
    SHARES,
)
def test_weights_agree_with_exact_sums(isa, seed, dtype, shape, weight_type, method, shares):
    rng = np.random.default_rng(seed)
    values, weights = patterns(rng, dtype, shape, 50), rng.integers(0, 4, shape).astype(weight_type)
    weights[0] = 1
    found = truebin.quantile(values, shares, 0, method=method, weights=weights)
    for column in range(shape[1]):
        assert_quantiles(found[:, column], values[:, column], shares, method, weights[:, column])
    if weights.dtype.kind == "f":
        scaled = weights * weights.dtype.type(rng.choice([0.1, 1 / 3, 7e-9]))
        again = truebin.quantile(values, shares, 0, method=method, weights=scaled)
        assert again.tobytes() == found.tobytes()


@pytest.mark.parametrize("groups", [1, 7, 3000])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_statistics_are_the_quantiles_of_each_cell(rng, selection, groups, is_weighted):
    keys, values = (
        rng.integers(-1, groups, (2, 9000)),
        patterns(rng, np.dtype("f8"), (2, 9000), 4000),
    )
    weights = rng.integers(0, 3, 9000) if is_weighted else None
    found, _ = truebin.aggregate(
        keys,
        values,
        ["p99.9", "count", "median"],
        groups + 1,
        (0, groups + 1),
        weights=weights,
        axis=1,
        threads=2,
    )
    methods = ["inverted_cdf", "averaged_inverted_cdf"] if is_weighted else ["linear"] * 2
    for row, key in zip([0, 1, 0, 1], [0, groups - 1, groups // 2, groups], strict=True):
        for name, share, method in zip(
            ["p99.9", "median"], [Fraction(999, 1000), Fraction(1, 2)], methods, strict=True
        ):
            assert_quantiles(
                found[name][row, [key]], values[row], [share], method, weights, keys[row] == key
            )


@pytest.mark.parametrize("method", METHODS)
def test_the_methods_are_numpys(rng, method):
    if method == "closest_observation":
        skip_before_numpy("2.1.0", "may break the ties of this method the other way")
    values, q = rng.normal(size=(9, 4, 8)), np.arange(17).reshape(1, 17) / 16
    for axis in (None, 0, (2, 0), ()):
        expected = np.nanquantile(values, q[0], axis, method=method, keepdims=True)[None]
        found = truebin.quantile(values, q, axis, method=method, keepdims=True)
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(found, expected, atol=1e-14 * (method not in PICKING))


@pytest.mark.parametrize(
    "pair", [(-1e308, 1.7e308), (0.1, 0.1 + 2**-55), (-3.0, 1e-300), (1e-320, 1.0)]
)
def test_interpolation_never_falls(pair):
    found = truebin.quantile(pair, np.sort(np.append(np.linspace(0, 1, 999), [1e-300, 1 - 2**-53])))
    assert (found[0], found[-1]) == pair
    assert (found[1:] >= found[:-1]).all()
