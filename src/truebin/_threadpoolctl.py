"""Lets threadpoolctl see and limit truebin's thread pool, whichever package is imported first.

threadpoolctl does not look for plugins, and importing it here would slow every start. So the pool
is registered at once if threadpoolctl is loaded. Otherwise an import hook registers the pool when
threadpoolctl is imported, and then removes itself. Registering at truebin's first call would be
too late for a limit that is set around that call.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from truebin import _core

if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

_NAME = "threadpoolctl"


def register_when_imported() -> None:
    if sys.modules.get(_NAME) is None:
        sys.meta_path.insert(0, _Finder())
    else:
        _register(sys.modules[_NAME])


def _register(threadpoolctl: Any) -> None:
    if not hasattr(threadpoolctl, "register"):  # Before version 3.2.
        return

    class TruebinController(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "truebin"
        # Other packages have a `_core` too; the symbols tell ours apart.
        filename_prefixes = ("_core.",)
        check_symbols = ("truebin_get_num_threads", "truebin_set_num_threads")

        def get_num_threads(self) -> int:
            return _core.threads()

        def set_num_threads(self, num_threads: int) -> None:
            self.dynlib.truebin_set_num_threads(num_threads)

        def get_version(self) -> str:
            return _core.VERSION

    threadpoolctl.register(TruebinController)


class _Finder:
    """An import hook that lets the other finders find threadpoolctl, and wraps their loader."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != _NAME or self not in sys.meta_path:
            return None
        # Only later finders are asked: an earlier one has declined, or is the one that is asking.
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    """A loader that runs threadpoolctl's own loader, removes the hook and registers the pool."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        # A new list, since an import that is walking the old one would skip a finder.
        sys.meta_path = [finder for finder in sys.meta_path if not isinstance(finder, _Finder)]
        _register(module)
