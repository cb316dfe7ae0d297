"""Checks scalar arguments and shapes, with errors that name the argument and its value."""

from __future__ import annotations

import operator
import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from truebin._core import MAX_BINS, TYPES

_short = reprlib.Repr()
_short.maxother = 80


def shown(value: object) -> str:
    """Returns a repr that fits in a message, even of a large array."""
    return " ".join(_short.repr(value).split())


def one_of(name: str, value: object, *choices: str) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {shown(value)}")
    return value


def flag(name: str, value: object) -> bool:
    if value is not True and value is not False and not isinstance(value, np.bool_):
        raise TypeError(f"{name} must be True or False, not {shown(value)}")
    return bool(value)


def integer(name: str, value: Any) -> int:
    """Returns an integer scalar of any library as an int. Booleans are refused."""
    if type(value) is int:
        return value
    try:
        is_bool = isinstance(value, bool) or (
            not isinstance(value, np.integer) and "bool" in str(getattr(value, "dtype", ""))
        )
        if not is_bool and len(getattr(value, "shape", ())) == 0:
            return operator.index(value)
    except TypeError:
        pass
    raise TypeError(f"{name} must be an integer scalar, not {shown(value)}")


def positive_integer(name: str, value: object) -> int:
    number = integer(name, value)
    if number < 1:
        raise ValueError(f"{name} must be positive, not {shown(number)}")
    return number


def bin_count(name: str, value: object) -> int:
    count = positive_integer(name, value)
    if count > MAX_BINS:
        raise ValueError(f"{name} asks for {shown(count)} bins, but the limit is 2**28")
    return count


def type_name(dtype: Any) -> str:
    """Returns a name that `np.dtype` takes, for a dtype of NumPy, TensorFlow, PyTorch or JAX.

    The usual types are named without calling NumPy, because torch.compile would replace NumPy's
    functions by PyTorch's.
    """
    if not isinstance(dtype, np.dtype):
        name = getattr(dtype, "__name__", None) or str(dtype).removeprefix("torch.")
        if name in TYPES:
            return name
    try:
        resolved = np.dtype(getattr(dtype, "as_numpy_dtype", dtype))
    except TypeError:
        raise TypeError(f"dtype must be a number type, not {shown(dtype)}") from None
    return str(resolved.name if resolved.isnative else resolved.str)


def kept_axes(axis: Sequence[Any], ndim: int) -> tuple[int, ...]:
    """Returns the axes that are left when those in `axis` are reduced, as in `np.sum`."""
    numbers = [integer("axis", number) for number in axis]
    for number in numbers:
        if not -ndim <= number < ndim:
            raise np.exceptions.AxisError(number, ndim)
    reduced = {number % ndim for number in numbers}
    if len(reduced) != len(numbers):
        raise ValueError(f"axis names an axis twice: {shown(axis)}")
    return tuple([number for number in range(ndim) if number not in reduced])


def broadcasts(shape: Any, target: Any) -> bool:
    """Tells whether `shape` broadcasts to `target`.

    In a graph a shape or a size may be unknown, which is written None. An unknown passes here,
    and is checked when the graph runs.
    """
    if shape is None or target is None:
        return True
    return len(shape) <= len(target) and all(
        size is None or other is None or size == 1 or size == other
        for size, other in zip(shape[::-1], target[::-1], strict=False)
    )


def repeats_elements(shape: Any, strides: Any) -> bool:
    """Tells whether an array is a broadcast view, which only NumPy marks as read-only."""
    pairs = zip(shape, strides, strict=True)
    return 0 not in shape and any(size > 1 and stride == 0 for size, stride in pairs)
