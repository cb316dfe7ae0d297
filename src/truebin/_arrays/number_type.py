"""The number types that the kernels read, and how NumPy's dtypes map to them."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from truebin._core import TYPES

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
# Minima and maxima, as 64-bit numbers; low > high where there was nothing to measure.
Extents: TypeAlias = tuple[Array, Array]

CODES = {name: code for code, name in enumerate(TYPES)}


class NumberType(NamedTuple):
    name: str  # One of the core's TYPES.
    time: np.dtype[Any] | None = None  # The datetime64 or timedelta64 that ticks stand for.

    @property
    def code(self) -> int:
        return CODES[self.name]

    @property
    def is_float(self) -> bool:
        return "float" in self.name

    @property
    def dtype(self) -> np.dtype[Any]:
        """NumPy's name for it, in native byte order. Only this ever needs ml_dtypes."""
        if self.time is not None:
            return self.time
        if self.name.startswith(("bfloat", "float8")):
            import ml_dtypes

            return np.dtype(getattr(ml_dtypes, self.name))  # type: ignore[no-any-return]
        return np.dtype(self.name)


@lru_cache(maxsize=256)
def number_type_of(dtype: np.dtype[Any], argument: str) -> NumberType:
    if dtype.kind in "mM":
        return NumberType("time64", dtype.newbyteorder("="))
    if dtype.name not in CODES or dtype.type is np.longdouble:
        kind = "text" if dtype.kind in "SUT" else "long double" if dtype.char == "g" else dtype.name
        raise TypeError(f"{argument} holds {kind} data ({dtype}), which cannot be binned")
    return NumberType(dtype.name)
