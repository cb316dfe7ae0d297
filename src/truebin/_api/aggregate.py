"""Defines `aggregate`, which computes statistics of one array in the bins of others."""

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

    The points are grouped into bins by their coordinates in `sample`, and the `values` of each
    group are summarised, much as in ``scipy.stats.binned_statistic``. A point whose coordinate,
    value or weight is missing is left out of every statistic.

    Parameters
    ----------
    sample : array_like, tuple of array_like, or table
        The coordinates that are binned. For several dimensions, pass a tuple with an array for
        each. If `bins` is a dict, pass a table: a data frame, or a dict of columns.
    values : array_like or str
        The numbers, times or durations to summarise. They must broadcast to the shape of `sample`,
        or `sample` to theirs. If `bins` is a dict, pass the name of a column.
    statistic : str or list of str, default "mean"
        What to compute: ``"count"``, ``"sum"``, ``"mean"``, ``"var"``, ``"std"``, ``"min"``,
        ``"max"``, ``"median"``, or a percentile such as ``"p99.9"``. Medians and percentiles are
        exact, as from `median` and `quantile`. ``"var"`` and ``"std"`` divide by the count, as with
        ``ddof=0``. In an empty bin the count and the sum are 0, and all other statistics are NaN.
    bins, range
        As for `histogram`, or as for `histogramdd` if `sample` is a tuple. They may also be dicts
        whose keys are the names of the columns to bin, as for `Histogram`.
    weights : array_like or str, optional
        How many times each point counts. A point whose weight is 0 is left out. If `bins` is a
        dict, `weights` may be the name of a column, and so may `where`.
    axis : int, str or a tuple of these, optional
        The axes to summarise over; all by default. The other axes are kept, and come before the
        bins in the result. With xarray's arrays, `axis` may hold names of dimensions.
    where, closed, threads
        As for `histogram`.

    Returns
    -------
    result : array or dict of arrays
        The statistic of each bin, or a dict by name if `statistic` is a list. For xarray's arrays
        the results are labelled. They are float64, with these exceptions:

        - Counts and sums of integers are exact int64, unless the weights are floats.
        - Statistics of times and durations, other than the count, are times or durations.
        - Medians and percentiles of floats of up to 32 bits are float32.
        - A minimum or maximum of integers that float64 would round is a masked array of integers.
    edges : array or list of arrays
        The edges of the bins, or a list with the edges of each dimension if `sample` is a tuple.
    table : data frame or dict
        Returned alone, in place of the pair above, if `bins` is a dict. It is of the same library
        as `sample`, and has a row for each bin that is not empty: the bin's edges or labels, and
        then its statistics.

    Raises
    ------
    OverflowError
        If a sum of integers does not fit int64.

    Examples
    --------
    The mean delay in each hour:

    >>> import truebin
    >>> hours, delays = [6, 6, 7, 9], [1.0, 3.0, 5.0, 20.0]
    >>> means, edges = truebin.aggregate(hours, delays, "mean", truebin.Width(1))
    >>> means.tolist(), edges.tolist()
    ([2.0, 5.0, nan, 20.0], [6.0, 7.0, 8.0, 9.0, 10.0])

    The same from a table to a table, in which the empty hour has no row:

    >>> table = {"hour": hours, "delay": delays}
    >>> result = truebin.aggregate(table, "delay", "mean", {"hour": truebin.Width(1)})
    >>> result["hour"].tolist(), result["hour_end"].tolist(), result["mean"].tolist()
    ([6.0, 7.0, 9.0], [7.0, 8.0, 10.0], [2.0, 5.0, 20.0])
    """
    if type(bins) is not int and isinstance(bins, Mapping):
        from truebin._api.table_aggregate import aggregate_table

        if axis is not None:
            raise ValueError(
                "axis cannot go with a dict as bins, whose result has a row for each cell"
            )
        return aggregate_table(
            aggregate, sample, values, statistic, bins, range, weights, where, closed, threads
        )
    has_dimensions = points.has_dimensions(sample)
    if type(sample) is not np.ndarray or type(values) is not np.ndarray:
        _refuse_several_arrays(sample if has_dimensions else (sample,), values)
    names = (*points.named(sample), "values") if has_dimensions else ("sample", "values")
    given = (*sample, values) if has_dimensions else (sample, values)
    call = _parsing.aggregate(names, statistic, bins, range, axis, closed, threads)
    found = serve_with_labels(call, Arrays(given, weights, where, points.leader_of(given)))
    # `found` holds the statistics that are no quantiles, then the quantiles, and then the edges.
    first_quantile = len(call.statistics)
    edges = list(found[first_quantile + len(call.shares) :]) if has_dimensions else found[-1]
    if isinstance(statistic, str):
        return found[len(call.shares)], edges  # A quantile alone still follows a count.
    others = dict(zip(call.statistics, found, strict=False))
    quantiles = iter(found[first_quantile:])
    by_name = {name: others[name] if name in others else next(quantiles) for name in statistic}
    return by_name, edges


def _refuse_several_arrays(sample: tuple[Any, ...], values: Any) -> None:
    """Refuses a list or a data frame that SciPy would read as several arrays.

    Broadcasting would pool those arrays into one, which the caller would not expect.
    """
    shapes = [shape_of(coordinate) for coordinate in sample]
    values_shape = shape_of(values)
    if isinstance(values, (list, tuple)) and len(values_shape) > max(1, *map(len, shapes)):
        raise ValueError(
            f"values is a list of {values_shape[0]} arrays, which would be pooled: make a call "
            "for each, or stack them and pass axis="
        )
    holds_several = isinstance(sample[0], list) or len(frames.column_names(sample[0]) or ()) > 1
    if len(sample) == 1 and holds_several and len(shapes[0]) > len(values_shape) > 0:
        raise _errors.coordinates_differ(("sample", "values"), [shapes[0], values_shape])
