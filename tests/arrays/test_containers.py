"""What an object holds does not depend on the argument, the function or the executor."""

import re
from contextlib import nullcontext
from functools import partial

import dask
import dask.array as da
import jax
import numpy as np
import pytest
import tensorflow as tf
import torch
import xarray as xr
from containers import CONTAINERS, UNREADABLE, WITH_NULLS

import odd_arguments
import truebin
from truebin import Histogram, histogram, histogram2d, histogramdd
from truebin._frameworks.jax import ops as jax_ops
from truebin._frameworks.torch import ops as torch_ops

# Eighths, which every type holds and which NumPy bins rightly.
X = np.array([0, 1, 0, 4, 4, 7, 8, 0, 12, -2, 5]) / 8
Y = X[::-1].copy()
WEIGHTS = np.array([1, 0, 2, 4, 0, 8, 16, 32, 3, 5, 7]) / 8
WHERE = np.array([1, 1, 0, 1, 1, 1, 0, 1, 1, 1, 1], bool)
NULLS = np.arange(len(X)) % 4 == 1
EDGES, BOUNDS = np.array([0, 0.5, 0.625, 1]), np.array([0.0, 1.0])
GRID = {"bins": [4, EDGES], "range": [BOUNDS, None]}


def counts(x, weights=None):
    return np.histogram(x, 4, BOUNDS, weights=weights)[0]


def grid(x, y, weights=None):
    return np.histogram2d(x, y, [np.arange(5) / 4, EDGES], weights=weights)[0]


def indices(x):
    return np.clip(np.floor(x * 4), 0, 3)


def fill(*arguments, bounds=BOUNDS, **options):
    return Histogram(4, bounds).fill(*arguments, **options).values()


# For each argument of each function: a plain array for it, the call with that array in some
# container, and NumPy's answer for the entries `k` that are not null.
ARRAYS = {
    "histogram a": (X, lambda c: histogram(c, 4, BOUNDS)[0], lambda k: counts(X[k])),
    "histogram a, plainly": (X, lambda c: histogram(c, 4, (0, 1))[0], lambda k: counts(X[k])),
    "histogram weights": (
        WEIGHTS,
        lambda c: histogram(X, 4, BOUNDS, weights=c)[0],
        lambda k: counts(X[k], WEIGHTS[k]),
    ),
    "histogram where": (
        WHERE,
        lambda c: histogram(X, 4, BOUNDS, where=c)[0],
        lambda k: counts(X[k & WHERE]),
    ),
    "bin_edges a": (
        X,
        lambda c: truebin.histogram_bin_edges(c, 2),
        lambda k: np.histogram_bin_edges(X[k], 2),
    ),
    "bin_edges weights": (
        WEIGHTS,
        lambda c: truebin.histogram_bin_edges(X, 2, weights=c),
        lambda k: np.histogram_bin_edges(X[k], 2),
    ),
    "fixed_width values": (
        X,
        lambda c: truebin.histogram_fixed_width(c, BOUNDS, 4),
        lambda k: counts(X[k].clip(0, 1)),
    ),
    "fixed_width_bins values": (
        X,
        lambda c: truebin.histogram_fixed_width_bins(c, BOUNDS, 4),
        lambda k: np.where(k, indices(X), -1),
    ),
    "2d x": (X, lambda c: histogram2d(c, Y, **GRID)[0], lambda k: grid(X[k], Y[k])),
    "2d y": (Y, lambda c: histogram2d(X, c, **GRID)[0], lambda k: grid(X[k], Y[k])),
    "2d weights": (
        WEIGHTS,
        lambda c: histogram2d(X, Y, **GRID, weights=c)[0],
        lambda k: grid(X[k], Y[k], WEIGHTS[k]),
    ),
    "2d where": (
        WHERE,
        lambda c: histogram2d(X, Y, **GRID, where=c)[0],
        lambda k: grid(X[k & WHERE], Y[k & WHERE]),
    ),
    "dd sample": (X, lambda c: histogramdd(c, 4, [BOUNDS])[0], lambda k: counts(X[k])),
    "dd sample[1]": (Y, lambda c: histogramdd([X, c], **GRID)[0], lambda k: grid(X[k], Y[k])),
    "dd weights": (
        WEIGHTS,
        lambda c: histogramdd([X, Y], **GRID, weights=c)[0],
        lambda k: grid(X[k], Y[k], WEIGHTS[k]),
    ),
    "dd where": (
        WHERE,
        lambda c: histogramdd([X, Y], **GRID, where=c)[0],
        lambda k: grid(X[k & WHERE], Y[k & WHERE]),
    ),
    "fill values": (X, fill, lambda k: counts(X[k])),
    "fill weights": (WEIGHTS, partial(fill, X), lambda k: counts(X[k], WEIGHTS[k])),
    "fill where": (WHERE, lambda c: fill(X, where=c), lambda k: counts(X[k & WHERE])),
}
PARAMETERS = {
    "histogram bins": (EDGES, lambda c: histogram(X, c)[0], np.histogram(X, EDGES)[0]),
    "histogram range": (BOUNDS, lambda c: histogram(X, 4, c)[0], counts(X)),
    "bin_edges bins": (EDGES, partial(truebin.histogram_bin_edges, X), EDGES),
    "bin_edges range": (BOUNDS, partial(truebin.histogram_bin_edges, X, 2), [0, 0.5, 1]),
    "fixed_width value_range": (
        BOUNDS,
        lambda c: truebin.histogram_fixed_width(X, c, 4),
        counts(X.clip(0, 1)),
    ),
    "fixed_width_bins value_range": (
        BOUNDS,
        lambda c: truebin.histogram_fixed_width_bins(X, c, 4),
        indices(X),
    ),
    "2d bins": (EDGES, lambda c: histogram2d(X, Y, [4, c], GRID["range"])[0], grid(X, Y)),
    "2d range": (BOUNDS, lambda c: histogram2d(X, Y, GRID["bins"], [c, None])[0], grid(X, Y)),
    "dd bins": (EDGES, lambda c: histogramdd([X, Y], [4, c], GRID["range"])[0], grid(X, Y)),
    "dd range": (BOUNDS, lambda c: histogramdd([X, Y], GRID["bins"], [c, None])[0], grid(X, Y)),
    "Histogram range": (BOUNDS, lambda c: fill(X, bounds=c), counts(X)),
}


@pytest.fixture(autouse=True)
def _in_this_thread():
    with dask.config.set(scheduler="sync"):
        yield


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_container_holds_the_same_in_every_argument(container):
    make = CONTAINERS[container]
    for nulls in [NULLS & False, NULLS][: 1 + (container in WITH_NULLS)]:
        for name, (plain, call, expected) in ARRAYS.items():
            found = np.asarray(call(make(plain, nulls)))
            assert found.tolist() == expected(~nulls).tolist(), name
    for name, (plain, call, expected) in PARAMETERS.items():
        found = np.asarray(call(make(plain, np.zeros(len(plain), bool))))
        assert found.tolist() == np.asarray(expected).tolist(), name


@pytest.mark.parametrize("container", WITH_NULLS)
def test_a_null_bound_or_edge_is_refused(container):
    for name, (plain, call, _) in PARAMETERS.items():
        given = CONTAINERS[container](plain, np.arange(len(plain)) == 1)
        if name.endswith(" range") and isinstance(given, list | tuple):
            continue  # There None asks for an automatic bound.
        with pytest.raises((TypeError, ValueError), match=f"^{name.split()[1]}"):
            call(given)


@pytest.mark.parametrize("container", [*UNREADABLE, "None"])
def test_what_cannot_be_read_is_named_with_its_argument(container):
    given, words = UNREADABLE.get(container, (None, "None"))
    for name, (_, call, _) in ARRAYS.items():
        argument = name.split()[1].rstrip(",")
        if given is not None or argument not in ("weights", "where"):
            with pytest.raises(TypeError, match=rf"^{re.escape(argument)} (is|holds) .*{words}"):
                call(given)
    for name, (_, call, _) in PARAMETERS.items():
        if given is not None:
            with pytest.raises((TypeError, ValueError), match=f"^{name.split()[1]}"):
                call(given)


def on_dask(call, x):
    return dask.compute(*call(da.from_array(x, (1, 3))))


def in_torch(call, x):
    return [one.numpy() for one in call(torch.from_numpy(x))]


def under_torch_compile(call, x):
    """Dynamo cannot trace Decimal or pandas, and leaves such calls to run eagerly."""
    torch.compiler.reset()
    return in_torch(torch.compile(call, backend="aot_eager"), x)


def under_torch_vmap(call, x):
    return [one[0] for one in in_torch(torch.vmap(call), x[np.newaxis])]


def under_torch_export(call, x):
    module = torch.nn.Module()
    module.forward = call
    return in_torch(torch.export.export(module, (torch.from_numpy(x),)).module(), x)


def in_jax(call, x):
    return [np.asarray(one) for one in call(jax.numpy.asarray(x))]


def in_tensorflow(call, x):
    return [one.numpy() for one in call(tf.constant(x))]


EXECUTORS = {
    "xarray": lambda call, x: call(xr.DataArray(x)),
    "dask": on_dask,
    "torch": in_torch,
    "torch, lowered": in_torch,
    "torch.compile": under_torch_compile,
    "torch.vmap": under_torch_vmap,
    "torch.export": under_torch_export,
    "jax": in_jax,
    "jax, lowered": in_jax,
    "jax.jit": lambda call, x: in_jax(jax.jit(call), x),
    "jax.export": lambda call, x: in_jax(jax.export.export(jax.jit(call))(x).call, x),
    "tensorflow": in_tensorflow,
    "tf.function": lambda call, x: in_tensorflow(tf.function(call, autograph=False), x),
    "tf.function with XLA": lambda call, x: in_tensorflow(
        tf.function(call, autograph=False, jit_compile=True), x
    ),
}


# What graphs refuse: an exported one holds no range that it must measure, and none a count.
EXPORTED = ("jax.export", "tf.function with XLA")
GRAPHS = (*EXPORTED, "torch.vmap", "torch.export", "jax.jit", "tf.function")


def odd_cases():
    """Each break of a graph takes torch.compile seconds, so only a sample always runs."""
    for executor in EXECUTORS:
        for name in odd_arguments.CALLS | odd_arguments.MEASURING | odd_arguments.UNCOUNTED:
            breaks = name in odd_arguments.UNCOUNTED or re.match("bad|decimal|masked|series", name)
            is_sample = name in ("automatic log", "bad count", "masked weights")
            is_slow = executor == "torch.compile" and breaks and not is_sample
            yield pytest.param(executor, name, marks=[pytest.mark.slow_compilation] * bool(is_slow))


@pytest.mark.parametrize(("executor", "name"), list(odd_cases()))
def test_odd_arguments_give_the_hosts_result_or_error(executor, name, monkeypatch):
    """tests/cuda takes the same table to the GPU."""
    if executor.endswith("lowered"):
        monkeypatch.setattr(torch_ops, "has_kernels", lambda values: False)
        monkeypatch.setattr(jax_ops, "PLATFORMS_WITH_KERNELS", ())
    if (executor, name) == ("xarray", "bad name as axis"):
        name = "bad axis"  # There a name has an error of its own.
    outcome = nullcontext()
    if name in odd_arguments.MEASURING and executor in EXPORTED:
        outcome = pytest.raises(ValueError, match="needs a constant range")
    if name in odd_arguments.UNCOUNTED and executor in GRAPHS:
        outcome = pytest.raises(ValueError, match="a ladder with a constant range")
    with jax.enable_x64(True), outcome:
        odd_arguments.assert_like_host(
            name,
            EXECUTORS[executor],
            wraps_errors=executor == "torch.compile",
            widens_edges=executor == "dask",
        )
