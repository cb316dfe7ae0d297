"""Recognises other libraries' objects. Nobody has those who has not imported the library."""

from __future__ import annotations

import sys
from typing import Any


def is_instance(given: object, module: str, name: str) -> bool:
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(given, getattr(loaded, name, ()))


def is_subclass(kind: type, module: str, name: str) -> bool:
    return issubclass(kind, getattr(sys.modules.get(module), name, ()))


def is_lazy(given: Any) -> bool:
    """Tells whether it is a Dask collection, or a sequence with one in it."""
    if "dask" not in sys.modules:
        return False
    if isinstance(given, list | tuple):
        return any(is_lazy(one) for one in given if type(one) not in (int, float))
    return bool(sys.modules["dask"].is_dask_collection(given))


def is_keras_variable(given: object) -> bool:
    """Goes by the base class, since the weights of layers are of no public one."""
    return is_instance(given, "keras.src.backend", "Variable") or is_instance(
        given, "keras", "Variable"
    )
