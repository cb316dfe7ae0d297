"""Offers statistics of one array in the bins of others."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypeAlias, overload

import numpy as np

from truebin import _errors, _parsing
from truebin._api.dispatch import serve_with_labels, unconverted
from truebin._arrays import points
from truebin._arrays.parameters import shape_of
from truebin._arrays.selection import Arrays

if TYPE_CHECKING:
    from truebin._api.hints import Axes

_Name: TypeAlias = Literal["count", "sum", "mean", "var", "std", "min", "max"]


@overload
def aggregate(
    sample: Any,
    values: Any,
    statistic: _Name = ...,
    bins: Any = ...,
    range: Any = ...,
    *,
    weights: Any = ...,
    axis: Axes = ...,
    where: Any = ...,
    closed: Literal["left", "right"] = ...,
    threads: int | None = ...,
) -> tuple[Any, Any]: ...
@overload
def aggregate(
    sample: Any,
    values: Any,
    statistic: list[str] | tuple[str, ...],
    bins: Any = ...,
    range: Any = ...,
    *,
    weights: Any = ...,
    axis: Axes = ...,
    where: Any = ...,
    closed: Literal["left", "right"] = ...,
    threads: int | None = ...,
) -> tuple[dict[str, Any], Any]: ...
@unconverted
def aggregate(
    sample: Any,
    values: Any,
    statistic: Any = "mean",
    bins: Any = 10,
    range: Any = None,
    *,
    weights: Any = None,
    axis: Axes = None,
    where: Any = None,
    closed: Literal["left", "right"] = "left",
    threads: int | None = None,
) -> tuple[Any, Any]:
    """Compute statistics of `values` in each bin of `sample`, in one pass.

    A point that is missing in `sample`, `values` or `weights` is left out of every statistic.

    Parameters
    ----------
    sample : array_like, or a tuple of them for several dimensions
        What is binned.
    values : array_like
        Numbers, which broadcast together with `sample`.
    statistic : {"count", "sum", "mean", "var", "std", "min", "max"}, or a list of these
        ``"var"`` divides by the count. Empty bins have a count and a sum of 0, and else NaN.
    bins, range
        As for `histogram`, or with a tuple as for `histogramdd`.
    weights : array_like, optional
        Each point counts that many times, and one of weight 0 not at all.
    axis : int, str or a tuple of these, optional
        The axes to reduce; all by default. With xarray it takes dimension names.
    where, closed, threads
        As for `histogram`.

    Returns
    -------
    result : array, or for a list a dict of arrays
        Counts and sums of integers are exact int64, and all else is float64. With xarray it is
        labelled.
    edges : array, or for a tuple a list of arrays

    Raises
    ------
    OverflowError
        If a sum of integers does not fit int64.

    Examples
    --------
    >>> import truebin
    >>> hours, delays = [6, 6, 7, 9], [1.0, 3.0, 5.0, 20.0]
    >>> means, edges = truebin.aggregate(hours, delays, "mean", truebin.Width(1))
    >>> means.tolist(), edges.tolist()
    ([2.0, 5.0, nan, 20.0], [6.0, 7.0, 8.0, 9.0, 10.0])
    """
    has_dimensions = isinstance(sample, tuple) and _has_dimensions(sample)
    if isinstance(sample, list) and len(shape := shape_of(sample)) > len(shape_of(values)) > 0:
        # It would broadcast, where SciPy takes each entry for a dimension.
        raise _errors.coordinates_differ(("sample", "values"), [shape, shape_of(values)])
    names = (*points.named(sample), "values") if has_dimensions else ("sample", "values")
    given = (*sample, values) if has_dimensions else (sample, values)
    call = _parsing.aggregate(names, statistic, bins, range, axis, closed, threads)
    found = serve_with_labels(call, Arrays(given, weights, where, points.leader_of(given)))
    return (
        found[0] if isinstance(statistic, str) else dict(zip(statistic, found, strict=False)),
        list(found[len(call.statistics) :]) if has_dimensions else found[-1],
    )


def _has_dimensions(sample: tuple[Any, ...]) -> bool:
    """Tells a tuple of arrays, which may have no axes, from a tuple of numbers."""
    if not sample:
        return False
    first = sample[0]
    return bool(shape_of(first)) or (hasattr(first, "ndim") and not isinstance(first, np.generic))
