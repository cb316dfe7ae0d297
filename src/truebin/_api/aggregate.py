"""Offers statistics of one array in the bins of others."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from truebin import _errors, _parsing
from truebin._api.dispatch import serve_with_labels, unconverted
from truebin._arrays import frames, points
from truebin._arrays.parameters import shape_of
from truebin._arrays.selection import Arrays

if TYPE_CHECKING:
    from truebin._api.hints import Axes


@overload
def aggregate(
    sample: Any,
    values: str,
    statistic: str | list[str] | tuple[str, ...] = ...,
    bins: Mapping[str, Any] = ...,
    range: Mapping[str, Any] | None = ...,
    *,
    weights: Any = ...,
    where: Any = ...,
    closed: Literal["left", "right"] | Mapping[str, str] = ...,
    threads: int | None = ...,
) -> Any: ...
@overload
def aggregate(
    sample: Any,
    values: Any,
    statistic: str = ...,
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
    closed: Any = "left",
    threads: int | None = None,
) -> Any:
    """Compute statistics of `values` in each bin of `sample`.

    A point that is missing in `sample`, `values` or `weights` is left out of every statistic.

    Parameters
    ----------
    sample : array_like, or a tuple of them for several dimensions
        What is binned.
    values : array_like
        Numbers, times or durations. They broadcast to `sample`, or `sample` to them.
    statistic : str, or a list of these
        ``"count"``, ``"sum"``, ``"mean"``, ``"var"``, ``"std"``, ``"min"``, ``"max"``,
        ``"median"``, or a percentile such as ``"p99.9"``. The last two are exact, as from `median`
        and `quantile`. ``"var"`` divides by the count. Empty bins have a count and a sum of 0, and
        else NaN.
    bins, range
        As for `histogram`, or with a tuple as for `histogramdd`. With dicts, as for `Histogram`,
        `sample` is a table and `values` names a column, as `weights` and `where` may. The result
        is then only a table of the same library, with a row for each occupied cell.
    weights : array_like, optional
        Each point counts that many times, and one of weight 0 not at all.
    axis : int, str or a tuple of these, optional
        The axes to reduce; all by default. With xarray it takes dimension names.
    where, closed, threads
        As for `histogram`.

    Returns
    -------
    result : array, or for a list a dict of arrays
        Counts and sums of integers are exact int64, and statistics of times are times. All else is
        float64, except that a min or max which that would round is a masked array of integers.
        With xarray it is labelled.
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
    if type(bins) is not int and isinstance(bins, Mapping):
        from truebin._api.table_aggregate import aggregate_table

        options = {
            "weights": weights,
            "axis": axis,
            "where": where,
            "closed": closed,
            "threads": threads,
        }
        return aggregate_table(aggregate, sample, values, statistic, bins, range, options)
    has_dimensions = points.has_dimensions(sample)
    if type(sample) is not np.ndarray or type(values) is not np.ndarray:
        _refuse_several_arrays(sample if has_dimensions else (sample,), values)
    names = (*points.named(sample), "values") if has_dimensions else ("sample", "values")
    given = (*sample, values) if has_dimensions else (sample, values)
    call = _parsing.aggregate(names, statistic, bins, range, axis, closed, threads)
    found = serve_with_labels(call, Arrays(given, weights, where, points.leader_of(given)))
    plain = len(call.statistics)
    edges = list(found[plain + len(call.shares) :]) if has_dimensions else found[-1]
    if isinstance(statistic, str):
        return found[len(call.shares)], edges
    # The quantiles follow the other statistics.
    results, quantiles = dict(zip(call.statistics, found, strict=False)), iter(found[plain:])
    return {
        name: results[name] if name in results else next(quantiles) for name in statistic
    }, edges


def _refuse_several_arrays(sample: tuple[Any, ...], values: Any) -> None:
    """Refuses lists and frames that would be pooled, where SciPy takes them for several arrays."""
    shapes, own = [shape_of(one) for one in sample], shape_of(values)
    if isinstance(values, (list, tuple)) and len(own) > max(1, *map(len, shapes)):
        raise ValueError(
            f"values is a list of {own[0]} arrays, which would be pooled: make a call for each, or "
            "stack them and pass axis="
        )
    holds_several = isinstance(sample[0], list) or len(frames.column_names(sample[0]) or ()) > 1
    if len(sample) == 1 and holds_several and len(shapes[0]) > len(own) > 0:
        raise _errors.coordinates_differ(("sample", "values"), [shapes[0], own])
