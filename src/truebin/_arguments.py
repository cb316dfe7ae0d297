"""Checks of the scalar arguments, with errors that name the argument and its value."""

from __future__ import annotations

import operator
import reprlib
from typing import Any

import numpy as np

from truebin._core import MAX_BINS

_short = reprlib.Repr()
_short.maxother = 80


def shown(value: object) -> str:
    """A repr that fits in a message, even of a large array."""
    return " ".join(_short.repr(value).split())


def one_of(name: str, value: object, *choices: str) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {shown(value)}")
    return value


def closed_on_right(closed: object, rule: object) -> bool:
    right = one_of("closed", closed, "left", "right") == "right"
    if one_of("rule", rule, "exact", "numpy") == "numpy" and right:
        raise ValueError("rule='numpy' cannot have closed='right': NumPy's bins close on the left")
    return right


def measures_each_slice(range: object, *, has_edges: bool) -> bool:
    if not isinstance(range, str):
        return False
    if range != "slice":
        raise ValueError(f"range must be two numbers, 'slice' or None, not {shown(range)}")
    if has_edges:
        raise ValueError("range='slice' cannot go with listed edges")
    return True


def integer(name: str, value: Any) -> int:
    if type(value) is int:
        return value
    try:
        is_bool = isinstance(value, bool) or "bool" in str(getattr(value, "dtype", ""))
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


def numpy_dtype(dtype: Any) -> np.dtype[Any]:
    """From NumPy's spelling, or that of TensorFlow, PyTorch or JAX."""
    try:
        if type(dtype).__module__ == "torch":
            return np.dtype(str(dtype).removeprefix("torch."))
        return np.dtype(getattr(dtype, "as_numpy_dtype", dtype))  # type: ignore[no-any-return]
    except TypeError:
        raise TypeError(f"dtype must be a number type, not {shown(dtype)}") from None


def integer_dtype(dtype: object) -> np.dtype[Any]:
    resolved = numpy_dtype(dtype)
    if resolved.kind not in "iu":
        raise TypeError(f"dtype must be an integer type, not {shown(dtype)}")
    return resolved


def reduced_axes(axis: Any, ndim: int) -> tuple[int, ...]:
    """The axes that `axis` names, as in `np.sum`: not negative, and in ascending order."""
    if axis is None:
        return tuple(range(ndim))
    named = [integer("axis", one) for one in (axis if isinstance(axis, tuple | list) else [axis])]
    for one in named:
        if not -ndim <= one < ndim:
            raise np.exceptions.AxisError(one, ndim)
    axes = {one % ndim for one in named}
    if len(axes) != len(named):
        raise ValueError(f"axis names an axis twice: {shown(axis)}")
    return tuple(sorted(axes))


def broadcasts(shape: Any, target: Any) -> bool:
    """In a graph a shape or a size may be None, and is then left for the run."""
    if shape is None or target is None:
        return True
    return len(shape) <= len(target) and all(
        size is None or other is None or size == 1 or size == other
        for size, other in zip(shape[::-1], target[::-1], strict=False)
    )


def repeats_elements(shape: Any, strides: Any) -> bool:
    """Whether it is broadcast. Libraries other than NumPy do not mark such arrays read-only."""
    pairs = zip(shape, strides, strict=True)
    return 0 not in shape and any(size > 1 and stride == 0 for size, stride in pairs)
