"""Runs NumPy code on a few numbers from inside a compiled program, on any device.

JAX narrows a callback's 64-bit arrays unless the thread that runs it is in 64-bit mode, which
nothing ensures. So they travel as pairs of 32-bit words.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax import Array as Tensor
from jax import lax

from truebin._arrays.number_type import Array, Outline
from truebin._float_mode import with_subnormals


def on_host(
    work: Callable[..., Sequence[Array]], inputs: Sequence[Tensor], outlines: Sequence[Outline]
) -> list[Tensor]:
    """Calls `work` on the inputs as NumPy arrays. `outlines` describe what it returns."""
    input_outlines = [Outline(tensor.shape, tensor.dtype.name) for tensor in inputs]

    @with_subnormals  # XLA's threads flush subnormal numbers to zero.
    def work_on_words(*all_words: Any) -> list[Array]:
        arrays = [
            np.asarray(words).view(dtype).reshape(shape)
            for words, (shape, dtype) in zip(all_words, input_outlines, strict=True)
        ]
        results = []
        for result, outline in zip(work(*arrays), outlines, strict=True):
            typed = np.asarray(result, outline.dtype)
            results.append(typed[..., None].view("uint32") if typed.itemsize == 8 else typed)
        return results

    words = [
        lax.bitcast_convert_type(tensor, "uint32") if tensor.itemsize == 8 else tensor
        for tensor in inputs
    ]
    found = jax.pure_callback(work_on_words, [_in_words(outline) for outline in outlines], *words)
    return [
        lax.bitcast_convert_type(result, outline.dtype)
        for result, outline in zip(found, outlines, strict=True)
    ]


def _in_words(outline: Outline) -> Any:
    """Returns the shape and the type in which a result travels."""
    shape: Any = outline.shape
    travelling = ((*shape, 2), "uint32") if "64" in outline.dtype else outline
    return jax.ShapeDtypeStruct(*travelling)  # type: ignore[no-untyped-call]
