"""Recognises other libraries' objects. Nobody has those who has not imported the library."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any


def is_instance(given: object, module: str, *names: str) -> bool:
    loaded = sys.modules.get(module)
    for name in names if loaded is not None else ():
        if isinstance(given, getattr(loaded, name, ())):
            return True
    return False


def is_lazy(given: Any) -> bool:
    """Tells whether an object is a Dask collection, or a sequence with one in it."""
    if sys.modules.get("dask") is None:
        return False
    if isinstance(given, list | tuple):
        return any(is_lazy(one) for one in given if type(one) not in (int, float))
    return bool(sys.modules["dask"].is_dask_collection(given))


def is_keras_variable(given: object) -> bool:
    """Goes by a private base class, since the weights of layers are of no public one."""
    return is_instance(given, "keras.src.backend", "Variable")


def is_being_compiled() -> bool:
    """Tells whether torch.compile is tracing the code that asks."""
    return "torch._dynamo" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling()


def untraced(function: Callable[..., Any], *arguments: Any) -> Any:
    """Makes a call that torch.compile must not trace into, and which breaks its graph."""
    if sys.modules.get("torch._dynamo"):  # Also between two graphs it would compile the call.
        function = sys.modules["torch"].compiler.disable(function)
    return function(*arguments)
