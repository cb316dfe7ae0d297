"""Recognises the objects of other libraries without importing those libraries.

An object of a library can exist only once the library has been imported, so it is enough to look
in `sys.modules`.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any


def is_instance(given: object, module: str, *names: str) -> bool:
    """Tells whether `given` is of one of the named classes of `module`, if that is imported."""
    loaded = sys.modules.get(module)
    for name in names if loaded is not None else ():
        if isinstance(given, getattr(loaded, name, ())):
            return True
    return False


def is_lazy(given: Any) -> bool:
    """Tells whether an object is a Dask collection, or a sequence with one in it."""
    if sys.modules.get("dask") is None:
        return False
    if isinstance(given, (list, tuple)):  # PyTorch 2.5 cannot trace `list | tuple`.
        return any(is_lazy(item) for item in given if type(item) not in (int, float))
    return bool(sys.modules["dask"].is_dask_collection(given))


def is_keras_variable(given: object) -> bool:
    """Tests for a private base class of Keras, since the weights of layers share no public one."""
    return is_instance(given, "keras.src.backend", "Variable")


def is_being_compiled() -> bool:
    """Tells whether torch.compile is tracing the caller."""
    return "torch._dynamo" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling()


def untraced(function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls a function that torch.compile must not trace. The call breaks the compiled graph."""
    # `is_being_compiled` would not do: between two graphs torch.compile compiles calls too.
    if sys.modules.get("torch._dynamo"):
        function = sys.modules["torch"].compiler.disable(function)
    return function(*arguments)
