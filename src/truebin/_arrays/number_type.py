"""Lists the number types that the kernels read, and maps NumPy's dtypes to them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from truebin import _errors
from truebin._core import TYPES

if TYPE_CHECKING:
    from datetime import tzinfo

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]

CODES = {name: code for code, name in enumerate(TYPES)}
_OF_ML_DTYPES = frozenset(name for name in TYPES if name.startswith(("bfloat", "float8")))


class Dictionary(NamedTuple):
    """A dictionary holds the label of each code. None is a null, and so is a negative code."""

    labels: tuple[Any, ...]
    is_ordered: bool = False  # Whether they have this order, rather than that of their values.


class NumberType(NamedTuple):
    """Says how numbers are stored, and what they stand for."""

    name: str  # One of the core's TYPES.
    time: np.dtype[Any] | None = None  # The datetime64 or timedelta64 that they are ticks of.
    zone: tzinfo | None = None
    unit: Any = None  # Of astropy, pint or unyt.
    # The types of its parts, where this is only their common one.
    mixed: tuple[NumberType, ...] = ()
    dictionary: Dictionary | None = None  # Where the numbers are codes.

    @classmethod
    def common(cls, types: Sequence[NumberType]) -> NumberType:
        """Returns the type in which numbers of all these types are shown. They are no times."""
        if all(one.name == types[0].name for one in types):
            return types[0]
        return cls(np.result_type(*{one.dtype for one in types}).name, mixed=tuple(types))

    @property
    def code(self) -> int:
        return CODES[self.name]

    @property
    def is_plain(self) -> bool:
        """Whether its name and its unit of time say all that there is to say."""
        return self.zone is self.unit is self.dictionary is None and not self.mixed

    @property
    def is_float(self) -> bool:
        return "float" in self.name

    @property
    def magnitudes(self) -> NumberType:
        """The type that holds the absolute value of every number of this type."""
        return self._replace(name=f"u{self.name}") if self.name.startswith("int") else self

    def labels_of(self, numbers: Array) -> frozenset[Any]:
        if self.dictionary is None:
            return frozenset(numbers.astype(self.dtype).tolist())
        labels = self.dictionary.labels
        return frozenset(map(labels.__getitem__, numbers[numbers >= 0].tolist())) - {None}

    @property
    def is_numpys_own(self) -> bool:
        return self.name not in _OF_ML_DTYPES

    @property
    def dtype(self) -> np.dtype[Any]:
        """NumPy's dtype for this type, in native byte order. Only this ever needs ml_dtypes."""
        if self.time is not None:
            return self.time
        if self.is_numpys_own:
            return np.dtype(self.name)
        import ml_dtypes

        return np.dtype(getattr(ml_dtypes, self.name))  # type: ignore[no-any-return]


class Outline(NamedTuple):
    """Describes an array without its values. Sizes may be symbols or None, and the shape None."""

    shape: Any
    dtype: str


BOOL, FLOAT64 = NumberType("bool"), NumberType("float64")


# Where long double has 64 bits, its dtype equals that of float64, and only its class differs.
@lru_cache(maxsize=256, typed=True)
def number_type_of(dtype: np.dtype[Any], argument: str) -> NumberType:
    if dtype.kind in "mM":
        return NumberType("time64", dtype.newbyteorder("="))
    if dtype.kind in "SUT":
        raise _errors.cannot_be_binned(argument, "text")
    if dtype.type is np.longdouble:
        raise _errors.cannot_be_binned(argument, "long double")
    return number_type_named(dtype.name, argument)


@lru_cache(maxsize=256)
def number_type_named(name: str, argument: str) -> NumberType:
    """Returns the type with one of NumPy's names, which the frameworks use too."""
    if name not in CODES:
        raise _errors.cannot_be_binned(argument, "text" if name == "string" else name)
    return NumberType(name)
