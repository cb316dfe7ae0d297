"""Sends a parsed call to the driver, or to PyTorch, JAX or TensorFlow if it is on their tensors."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from truebin import _core, _driver
from truebin._arrays import intake, results, tensors
from truebin._arrays.column import Strided
from truebin._arrays.libraries import is_instance, is_keras_variable
from truebin._arrays.selection import Arrays
from truebin._axes.bins import Bins

if TYPE_CHECKING:
    from truebin._call import Call
    from truebin._frameworks.framework import Framework

_Function = TypeVar("_Function", bound=Callable[..., Any])


def serve(call: Call, arrays: Arrays) -> Any:
    """Carries out a call, and returns its results in the library of `arrays.like`."""
    framework = None if type(arrays.like) is np.ndarray else framework_of(arrays.like)
    if framework is None:
        for coordinate in arrays.coordinates:
            if type(coordinate) is not np.ndarray:
                framework, arrays = _tracing_framework(call, arrays)
                break
    found = _driver.run(call, arrays) if framework is None else framework.serve(call, arrays)
    return found if arrays.out is None else results.stored(found, arrays.out)


def plain_histogram(a: Any, bins: Any, range: Any, density: bool, weights: Any) -> Any:
    """Tries the fast path on the memory of a host tensor or a pandas column.

    Returns the counts and the edges, or None if the call must take the general path.
    """
    framework = framework_of(a)
    # If the fast path declines, `a` is read again. For any other container that could take long.
    if framework is None:
        is_cheap_to_read = is_instance(a, "pandas", "Series")
    else:
        is_cheap_to_read = framework.is_at_hand(a, None, bins)
    if not is_cheap_to_read or weights is not None or isinstance(bins, Bins):
        return None
    column = intake.read(a, "a")
    if type(column) is not Strided or column.nulls is not None or column.lists is not None:
        return None
    found = _core.plain_histogram(column.operand, bins, range, density, None)
    if found is None or framework is None:
        return found
    return framework.result(found[0], a), framework.edges(found[1], a)


def serve_with_labels(call: Call, arrays: Arrays) -> Any:
    """Carries out a call as `serve` does, but labels the results if a coordinate is xarray's."""
    for coordinate in arrays.coordinates:
        if type(coordinate) is not np.ndarray and is_instance(coordinate, "xarray", "DataArray"):
            from truebin._frameworks import xarray

            return xarray.serve(call, arrays)
    return serve(call, arrays)


def unconverted(function: _Function) -> _Function:
    """Keeps TensorFlow's AutoGraph from rewriting a function and everything that it calls.

    The mark is the one that `tf.autograph.experimental.do_not_convert` sets, but needs no import.
    """
    function.autograph_info__ = None  # type: ignore[attr-defined]
    return function


def framework_of(array: object) -> Framework | None:
    """Returns the framework whose tensor `array` is, or None for any other object."""
    if tensors.is_torch(array):
        # torch.compile runs a plain import statement, where it would try to trace importlib.
        import truebin._frameworks.torch.framework as torch

        return torch.FRAMEWORK
    if is_instance(array, "jax", "Array"):
        import truebin._frameworks.jax.framework as jax

        return jax.FRAMEWORK
    if is_instance(array, "tensorflow", "Tensor", "Variable", *tensors.TENSORFLOW_COMPOSITES):
        import truebin._frameworks.tensorflow.framework as tensorflow

        return tensorflow.FRAMEWORK
    return None


def _tracing_framework(call: Call, arrays: Arrays) -> tuple[Framework | None, Arrays]:
    """Finds a framework that must record the call in a graph, although `arrays.like` is no tensor.

    The tensor may be a later coordinate, the first item of a list, or the value of a Keras
    variable. Returns its framework and the arrays with that tensor as `like`, or else None and the
    same arrays.
    """
    for like in arrays.coordinates[: len(call.requests)]:
        while isinstance(like, (list, tuple)) and like:
            like = like[0]
        if type(like) is np.ndarray:
            continue
        like = like.value if is_keras_variable(like) else like
        framework = framework_of(like)
        if framework is not None and not framework.is_concrete(like, arrays.weights):
            return framework, Arrays(
                arrays.coordinates, arrays.weights, arrays.where, like, arrays.out
            )
    return None, arrays


# Loading an exported program needs the operators before any call has registered them.
if "torch.library" in sys.modules:
    with suppress(Exception):  # Whatever state PyTorch is in, it must not stop this import.
        import truebin._frameworks.torch.framework  # noqa: F401
