"""Totals become the type or the array that the caller asked for. Nothing wraps or saturates."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from truebin import _arguments, _errors
from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.stretches import in_stretches


def natural_type(weights: NumberType | None, density: bool) -> np.dtype[Any]:
    is_float = density or (weights is not None and weights.is_float)
    return np.dtype(np.float64 if is_float else np.int64)


def require_memory(shape: Sequence[int]) -> None:
    """A MemoryError should come before a pass over the data. This touches no page."""
    np.empty(shape, np.int64)


def require_fit(lowest: int, highest: int, dtype: np.dtype[Any], what: str) -> None:
    limits = np.iinfo(dtype)
    if lowest < limits.min or highest > limits.max:
        culprit = lowest if lowest < limits.min else highest
        raise OverflowError(f"{what} of {culprit} does not fit dtype {dtype}")


def converted(totals: Array, dtype: np.dtype[Any]) -> Array:
    if totals.dtype == dtype or totals.size == 0:
        return totals.astype(dtype, copy=False)
    if dtype.kind in "iu":
        require_fit(int(totals.min()), int(totals.max()), dtype, "a count")
        return totals.astype(dtype)
    with np.errstate(over="ignore", invalid="ignore"):
        narrow = totals.astype(dtype)
        lost = np.isinf(narrow) & np.isfinite(totals)
        if totals.dtype.kind == "i":
            lost |= narrow.astype(np.int64) != totals
    if lost.any():
        raise OverflowError(f"a count of {totals[lost][0]} does not fit dtype {dtype}")
    return narrow


def checked_sum(first: Array, second: Array) -> Array:
    """Of two int64 or float64 arrays of one shape."""
    if first.ndim == 1:
        return in_stretches(len(first), lambda part: _checked_sum(first[part], second[part]))
    return _checked_sum(first, second)


def _checked_sum(first: Array, second: Array) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        total: Array = first + second
    if total.dtype.kind == "i" and ((first ^ total) & (second ^ total) < 0).any():
        raise _errors.weights_overflow()
    return total


class Destination(NamedTuple):
    """The arguments `out` and `dtype`, checked before any counting."""

    out: Array | None
    dtype: np.dtype[Any] | None

    @classmethod
    def of(
        cls, out: object, dtype: object, weights: NumberType | None, density: bool
    ) -> Destination:
        wanted = None if dtype is None else _arguments.numpy_dtype(dtype)
        if out is None and wanted is None:
            return cls(None, None)
        if out is not None:
            if not isinstance(out, np.ndarray):
                raise _errors.out_is_not_numpy(out)
            if out.ndim == 0 or not out.flags.writeable:
                raise _errors.out_is_not_writable()
            if wanted is not None and wanted != out.dtype:
                raise _errors.out_has_another_dtype(out.dtype, wanted)
            wanted = out.dtype
        assert wanted is not None
        argument = "dtype" if out is None else "out"
        if natural_type(weights, density).kind == "f" and wanted.kind != "f":
            raise _errors.needs_floats(argument, wanted)
        if wanted.kind not in ("iuf" if density or weights is not None or out is None else "iu"):
            raise TypeError(f"{argument} must be of an integer type, not {wanted}")
        return cls(out, wanted)

    def require_shape(self, shape: tuple[int, ...]) -> None:
        if self.out is not None and self.out.shape != shape:
            raise _errors.out_has_another_shape(self.out.shape, shape)

    def receive(self, totals: Array) -> Array:
        if self.dtype is not None:
            totals = converted(totals, self.dtype)
        if self.out is None:
            return totals
        self.out[...] = totals
        return self.out
