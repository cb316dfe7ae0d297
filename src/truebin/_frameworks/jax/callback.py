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
    given = [Outline(one.shape, one.dtype.name) for one in inputs]

    @with_subnormals  # XLA's threads flush them.
    def in_words(*words: Any) -> list[Array]:
        pairs = zip(words, given, strict=True)
        found = work(*(np.asarray(one).view(dtype).reshape(shape) for one, (shape, dtype) in pairs))
        typed = [
            np.asarray(one, outline.dtype) for one, outline in zip(found, outlines, strict=True)
        ]
        return [one[..., None].view("uint32") if one.itemsize == 8 else one for one in typed]

    results = [
        jax.ShapeDtypeStruct(*(((*shape, 2), "uint32") if "64" in dtype else (shape, dtype)))  # type: ignore[no-untyped-call]
        for shape, dtype in outlines
    ]
    words = [lax.bitcast_convert_type(x, "uint32") if x.itemsize == 8 else x for x in inputs]
    found = jax.pure_callback(in_words, results, *words)
    return [
        lax.bitcast_convert_type(x, outline.dtype)
        for x, outline in zip(found, outlines, strict=True)
    ]
