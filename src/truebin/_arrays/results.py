"""Totals become the type or the array that the caller asked for. Nothing wraps or saturates."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from truebin import _arguments
from truebin._arrays.number_type import Array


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
    """Of two int64 or float64 arrays."""
    with np.errstate(over="ignore", invalid="ignore"):
        total: Array = first + second
    if total.dtype.kind == "i" and ((first ^ total) & (second ^ total) < 0).any():
        raise OverflowError("weights add up to more than int64 holds")
    return total


class Destination(NamedTuple):
    """The arguments `out` and `dtype`, checked before any counting."""

    out: Array | None
    dtype: np.dtype[Any] | None

    @classmethod
    def of(cls, out: object, dtype: object, *, weighted: bool, fractional: bool) -> Destination:
        wanted = None if dtype is None else _arguments.numpy_dtype(dtype)
        if out is None and wanted is None:
            return cls(None, None)
        if out is not None:
            if not isinstance(out, np.ndarray):
                raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
            if out.ndim == 0 or not out.flags.writeable:
                raise ValueError("out must be a writable array with at least one axis")
            if wanted is not None and wanted != out.dtype:
                raise ValueError(f"dtype is {wanted}, but out has dtype {out.dtype}")
            wanted = out.dtype
        assert wanted is not None
        kinds = "f" if fractional else "iuf" if weighted or out is None else "iu"
        if wanted.kind not in kinds:
            needed = (
                "a float type, for densities and float weights" if fractional else "an integer type"
            )
            raise TypeError(
                f"{'dtype' if out is None else 'out'} must be of {needed}, not {wanted}"
            )
        return cls(out, wanted)

    def require_shape(self, shape: tuple[int, ...]) -> None:
        if self.out is not None and self.out.shape != shape:
            raise ValueError(f"out has shape {self.out.shape}, but the result has shape {shape}")

    def receive(self, totals: Array) -> Array:
        if self.dtype is not None:
            totals = converted(totals, self.dtype)
        if self.out is None:
            return totals
        self.out[...] = totals
        return self.out
