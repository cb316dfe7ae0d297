"""Defines `NumberType`, the type of a column's values, and maps NumPy's dtypes to it."""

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

CODES = {name: code for code, name in enumerate(TYPES)}  # The core knows each type by a number.
_OF_ML_DTYPES = frozenset(name for name in TYPES if name.startswith(("bfloat", "float8")))


class Dictionary(NamedTuple):
    """A dictionary maps the integer codes of a categorical column to labels: `labels[code]`.

    A label of None stands for a null, and so does a negative code.
    """

    labels: tuple[Any, ...]
    is_ordered: bool = False  # Whether the labels sort as they are listed, rather than by value.


class NumberType(NamedTuple):
    """A number type says how a column's numbers are stored, and what they stand for."""

    name: str  # One of the core's TYPES.
    time: np.dtype[Any] | None = (
        None  # The datetime64 or timedelta64 that the numbers are ticks of.
    )
    zone: tzinfo | None = None
    unit: Any = None  # Of astropy, pint or unyt.
    # If the chunks or columns of an array differ in type: the type of each. `name` is then the
    # type to which NumPy would promote them.
    mixed: tuple[NumberType, ...] = ()
    dictionary: Dictionary | None = None  # Set if the numbers are codes for labels.

    @classmethod
    def common(cls, types: Sequence[NumberType]) -> NumberType:
        """Returns the type to which NumPy promotes `types`, with the originals in `mixed`.

        If all have the same name, the first is returned. Times must be in one unit already.
        """
        if all(part.name == types[0].name for part in types):
            return types[0]
        return cls(np.result_type(*{part.dtype for part in types}).name, mixed=tuple(types))

    @property
    def code(self) -> int:
        """The number by which the core knows this type."""
        return CODES[self.name]

    @property
    def is_plain(self) -> bool:
        """Whether the type has no time zone, physical unit or dictionary, and is not mixed."""
        return self.zone is self.unit is self.dictionary is None and not self.mixed

    @property
    def is_float(self) -> bool:
        return "float" in self.name

    @property
    def magnitudes(self) -> NumberType:
        """The type that holds the absolute value of every number of this type."""
        return self._replace(name=f"u{self.name}") if self.name.startswith("int") else self

    def labels_of(self, numbers: Array) -> frozenset[Any]:
        """Returns the set of labels that numbers of this type stand for, without nulls."""
        if self.dictionary is None:
            return frozenset(numbers.astype(self.dtype).tolist())
        labels = self.dictionary.labels
        return frozenset(map(labels.__getitem__, numbers[numbers >= 0].tolist())) - {None}

    @property
    def is_numpys_own(self) -> bool:
        """Whether NumPy has this type itself. bfloat16 and float8 come from ml_dtypes."""
        return self.name not in _OF_ML_DTYPES

    @property
    def dtype(self) -> np.dtype[Any]:
        """NumPy's dtype in native byte order. For bfloat16 and float8 it needs ml_dtypes."""
        if self.time is not None:
            return self.time
        if self.is_numpys_own:
            return np.dtype(self.name)
        import ml_dtypes

        return np.dtype(getattr(ml_dtypes, self.name))  # type: ignore[no-any-return]


class Outline(NamedTuple):
    """An outline is the shape and dtype of an array whose values do not exist yet.

    In a graph a size may be a symbol or None, and the whole shape may be None.
    """

    shape: Any
    dtype: str


BOOL, FLOAT64 = NumberType("bool"), NumberType("float64")


# The cache is `typed` because a long double of 64 bits has a dtype that equals float64's.
@lru_cache(maxsize=256, typed=True)
def number_type_of(dtype: np.dtype[Any], argument: str) -> NumberType:
    """Returns the number type for a NumPy dtype, or raises a TypeError that names `argument`."""
    if dtype.kind in "mM":
        return NumberType("time64", dtype.newbyteorder("="))
    if dtype.kind in "SUT":
        raise _errors.cannot_be_binned(argument, "text")
    if dtype.type is np.longdouble:
        raise _errors.cannot_be_binned(argument, "long double")
    return number_type_named(dtype.name, argument)


@lru_cache(maxsize=256)
def number_type_named(name: str, argument: str) -> NumberType:
    """Returns the number type for a dtype's name, such as "float32", in NumPy or a framework."""
    if name not in CODES:
        raise _errors.cannot_be_binned(argument, "text" if name == "string" else name)
    return NumberType(name)
