"""Makes the commonest calls of `histogram` in one native call.

The general way takes longer than counting most of a model's tensors does. Whatever is not plainly
right is declined with None, and the general way then finds the answer or the words.
"""

from __future__ import annotations

from typing import Any, TypeGuard

import numpy as np

from truebin import _core
from truebin._api.dispatch import framework_of
from truebin._arrays import intake
from truebin._arrays.column import Strided
from truebin._arrays.libraries import is_instance
from truebin._bins.kind import Recipe
from truebin._bins.listed import Listed
from truebin._float_mode import with_subnormals
from truebin._settings import thread_count


def histogram(a: Any, bins: Any, range: Any, density: bool, weights: Any) -> Any:
    is_listed = type(bins) in (np.ndarray, list) and weights is None and not density
    is_listed = is_listed and not isinstance(range, str)  # Edges leave any other range unused.
    if type(a) is np.ndarray and not is_listed and type(weights) is not tuple:
        return _core.plain_histogram(a, bins, range, density, weights)
    framework = None if type(a) is np.ndarray else framework_of(a)
    if framework is not None:
        is_borrowed = framework.is_at_hand(a, weights, bins)
    else:  # To read anything else twice could take long.
        is_borrowed = type(a) is np.ndarray or is_instance(a, "pandas", "Series")
    has_like_weights = weights is None or type(weights) in (type(a), np.ndarray)
    if not (is_borrowed and has_like_weights) or isinstance(bins, Recipe):
        return None
    values = intake.read(a, "a")
    scale = None if weights is None else intake.read(weights, "weights")
    if not (_is_plain(values) and (scale is None or _is_plain(scale))):
        return None
    if is_listed:
        found = _between(values, bins)
    else:
        found = _core.plain_histogram(
            values.operand(), bins, range, density, scale and scale.operand()
        )
    if found is None or framework is None:
        return found
    return framework.result(found[0], a), framework.result(found[1], a)


def borrowed(values: Any) -> Any:
    """Returns the ndarray that a tensor's memory is, if there is one, and else what was passed."""
    framework = None if type(values) is np.ndarray else framework_of(values)
    if framework is None or not framework.is_at_hand(values, None):
        return values
    column = intake.read(values, "values")
    return column.array if _is_plain(column) and column.type.is_numpys_own else values


def _is_plain(column: object) -> TypeGuard[Strided]:
    return type(column) is Strided and column.nulls is None and column.lists is None


@with_subnormals
def _between(values: Strided, edges: Any) -> Any:
    if getattr(edges, "ndim", 1) != 1 or not 1 < len(edges) <= _core.MAX_BINS:
        return None
    listed = Listed(len(edges) - 1, (edges,), False, False, "bins")
    bins = listed.resolved(values.type, None).bins(values.type)
    view = (values.operand(),), (), None, 0
    return *_core.count(view, (bins.binning,), False, 0, thread_count(None)), bins.edges()[0]
