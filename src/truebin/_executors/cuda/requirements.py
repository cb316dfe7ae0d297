"""Checks for what the GPU path needs, and says how to get it."""

from __future__ import annotations

import importlib

INSTALL = "pip install 'truebin[cuda]' for CUDA 13, or 'truebin[cuda12]' for CUDA 12"
DRIVER = "install NVIDIA's driver, no older than the CUDA release of the package cuda-bindings"


def require_packages() -> None:
    try:
        importlib.import_module("cuda.core")
    except ImportError as error:
        raise ImportError(f"arrays on a GPU need cuda-core ({error}): {INSTALL}") from error
