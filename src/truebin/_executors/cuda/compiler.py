"""Compiles kernels with NVRTC, and keeps them on disk. Neither needs a driver or a toolkit."""

from __future__ import annotations

from typing import Any

from cuda.bindings import nvrtc
from cuda.core import Program, ProgramOptions
from cuda.core.utils import FileStreamProgramCache

from truebin._executors.cuda.requirements import INSTALL


def options_for(architecture: int) -> Any:
    return ProgramOptions(
        name="truebin",
        arch=f"sm_{architecture}",
        std="c++17",
        device_as_default_execution_space=True,
        minimal=True,
        ftz=False,  # Flushing would move subnormals across an edge at zero.
        fma=False,  # Guesses are proven on the host, where each operation is rounded.
    )


def compiled(source: str, architecture: int) -> Any:
    """Returns machine code, since PTX would need a driver as new as the compiler."""
    _require_support(architecture)
    program = Program(source, "c++", options_for(architecture))
    try:
        return program.compile("cubin", cache=FileStreamProgramCache())
    except OSError:  # A home that is read-only or full only costs time.
        return program.compile("cubin")


def _require_support(architecture: int) -> None:
    try:
        _, known = nvrtc.nvrtcGetSupportedArchs()
    except RuntimeError as error:
        raise ImportError(f"arrays on a GPU need NVIDIA's compiler NVRTC: {INSTALL}") from error
    usable = [number for number in known if number >= 60]  # The first with atomic sums of float64.
    if architecture not in usable:
        raise RuntimeError(
            f"the GPU has compute capability {architecture / 10}, but the installed NVRTC builds "
            f"the kernels only for {', '.join(str(number / 10) for number in usable)}: {INSTALL}"
        )
