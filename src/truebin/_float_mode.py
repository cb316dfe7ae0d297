"""Shields Python's and NumPy's arithmetic from another library's floating-point mode."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from truebin._core import in_standard_float_mode

_P = ParamSpec("_P")
_T = TypeVar("_T")


def with_subnormals(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """Decorates a function, so that it runs in the processor's standard floating-point mode.

    Another library may have set the thread to flush subnormal numbers to zero. Even comparing two
    tiny bounds, or converting one, would then go wrong.
    """

    @functools.wraps(function)
    def shielded(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        return in_standard_float_mode(function, args, kwargs)

    return shielded
