"""Replays a call of `histogram` on a GPU, if one with its arguments and forms has been made.

As on the short way, None declines, and the general way then finds the answer or the words.
"""

from __future__ import annotations

import marshal
import sys
from collections.abc import Hashable
from functools import cache
from typing import TYPE_CHECKING, Any

from truebin import _driver, _spec
from truebin._arrays.libraries import is_instance
from truebin._arrays.selection import Arrays
from truebin._float_mode import with_subnormals

if TYPE_CHECKING:
    from truebin._executors.cuda.replay import Replays
    from truebin._frameworks.framework import Framework

_PAIRS = tuple, list
_PLAIN = frozenset([type(None), bool, int, float, str])
_MOST_REPLAYS = 1024


def histogram(given: tuple[Any, Any, Any], bounds: Any, axis: Any, others: tuple[Any, ...]) -> Any:
    """Takes the values, weights and mask as `given`, and the `others` as `_recorded` names them."""
    a, weights, _ = given
    torch = sys.modules.get("torch")
    if is_torch := torch is not None and isinstance(a, torch.Tensor):
        if not a.is_cuda or torch.compiler.is_dynamo_compiling():
            return None
    elif not is_instance(a, "cupy", "ndarray"):
        return None
    replays, framework = _replays(is_torch)
    if framework and not framework.is_concrete():
        return None
    if framework and weights is not None and not framework.is_at_hand(*given):
        return None
    if type(bounds) not in _PAIRS or (forms := replays.key_of(given)) is None:
        return None
    try:  # Unlike equality, this tells 1 from 1.0 and True. Its version 2 ignores identity.
        key = forms, marshal.dumps((bounds, axis, others), 2)
    except ValueError:
        return None
    if (replay := replays.get(key)) is not None:
        return replay.run(given)
    # Of an array, marshal keeps only the bytes. So no key with one is ever recorded.
    axes = axis if type(axis) is tuple else (axis,)
    are_plain = _PLAIN.issuperset(map(type, (*bounds, *axes, *others)))
    if not are_plain or (framework and not framework.has_kernels(a)):
        return None
    return _recorded(replays, key, given, bounds, axis, others)


@cache
def _replays(is_torch: bool) -> tuple[Replays, Framework | None]:
    from truebin._executors.cuda.replay import Replays
    from truebin._executors.cuda.residents import library_type

    replays = Replays(library_type(is_torch), _MOST_REPLAYS)
    if not is_torch:
        return replays, None
    from truebin._frameworks.torch.framework import FRAMEWORK

    return replays, FRAMEWORK


@with_subnormals
def _recorded(
    replays: Replays, key: Hashable, given: Any, bounds: Any, axis: Any, others: Any
) -> Any:
    from truebin._executors.cuda.executor import Cuda

    (a, weights, where), (bins, density, dtype, closed, absolute, rule, threads) = given, others
    arrays = Arrays((a,), weights, where, a)
    how = {"closed": closed, "absolute": absolute, "rule": rule, "threads": threads}
    spec = _spec.histogram(arrays, bins, bounds, density, axis, dtype, **how)
    spec, selection = _driver.prepared(spec, arrays)
    executor = Cuda(spec, selection)
    found = _driver.executed(spec, selection, executor, False)
    replays.record(key, executor.queue, given, found)
    return found
