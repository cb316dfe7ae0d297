"""Offers the two functions that take TensorFlow's arguments."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, SupportsIndex, overload

import numpy as np

from truebin import _parsing
from truebin._api.dispatch import serve, unconverted
from truebin._arrays.selection import Arrays

if TYPE_CHECKING:
    from truebin._api.hints import Array, HostArray, Int32


@overload
def histogram_fixed_width(
    values: HostArray,
    value_range: Any,
    nbins: SupportsIndex = ...,
    dtype: type[np.int32] = ...,
    name: str | None = ...,
    *,
    axis: int | tuple[int, ...] | None = ...,
    nan: Literal["raise", "omit"] = ...,
    rule: Literal["exact", "tensorflow"] = ...,
    threads: int | None = ...,
) -> Int32: ...
@overload
def histogram_fixed_width(
    values: HostArray,
    value_range: Any,
    nbins: SupportsIndex = ...,
    dtype: Any = ...,
    name: str | None = ...,
    *,
    axis: int | tuple[int, ...] | None = ...,
    nan: Literal["raise", "omit"] = ...,
    rule: Literal["exact", "tensorflow"] = ...,
    threads: int | None = ...,
) -> Array: ...
@overload
def histogram_fixed_width(
    values: Any,
    value_range: Any,
    nbins: SupportsIndex = ...,
    dtype: Any = ...,
    name: str | None = ...,
    *,
    axis: int | tuple[int, ...] | None = ...,
    nan: Literal["raise", "omit"] = ...,
    rule: Literal["exact", "tensorflow"] = ...,
    threads: int | None = ...,
) -> Any: ...
@unconverted
def histogram_fixed_width(
    values: Any,
    value_range: Any,
    nbins: SupportsIndex = 100,
    dtype: Any = np.int32,
    name: str | None = None,
    *,
    axis: int | tuple[int, ...] | None = None,
    nan: Literal["raise", "omit"] = "raise",
    rule: Literal["exact", "tensorflow"] = "exact",
    threads: int | None = None,
) -> Any:
    """Count values in equal bins, with those outside the range in the first or last.

    Parameters
    ----------
    values : array_like
        Of any shape and any real or time type. Masked and null entries are left out.
    value_range : (lo, hi)
        Two finite numbers with ``lo < hi``. With `axis` they may be arrays, which broadcast to
        the axes that are kept.
    nbins : int, default 100
        From 1 to ``2**28``.
    dtype : integer type, default int32
        Of the counts.
    name : str, optional
        Labels the node in a TensorFlow graph, and has no other effect.
    axis : int or tuple of int, optional
        The axes to reduce; all by default. The bins become the last axis.
    nan : {"raise", "omit"}
        Whether NaN is an error or is left out.
    rule : {"exact", "tensorflow"}
        ``"tensorflow"`` reproduces ``tf.histogram_fixed_width`` bit for bit.
    threads : int, optional
        The most threads to use.

    Returns
    -------
    counts : array
        In the same library and on the same device as `values`.

    Raises
    ------
    ValueError
        For NaN, a bad range, or a bin count outside the limits.
    TypeError
        For a bin count that is no integer, or complex, long double or text data.
    OverflowError
        If a count does not fit `dtype`.

    Examples
    --------
    >>> import truebin
    >>> truebin.histogram_fixed_width([-1, 0, 1.5, 2, 5, 15], (0, 5), nbins=5)
    array([2, 1, 1, 0, 2], dtype=int32)
    """
    options = nbins, dtype, name, axis, nan, rule, threads
    call = _parsing.fixed_width("histogram_fixed_width", value_range, *options)
    return serve(call, Arrays((values,), like=values))[0]


@overload
def histogram_fixed_width_bins(
    values: HostArray,
    value_range: Any,
    nbins: SupportsIndex = ...,
    dtype: type[np.int32] = ...,
    name: str | None = ...,
    *,
    nan: Literal["raise", "omit"] = ...,
    rule: Literal["exact", "tensorflow"] = ...,
    threads: int | None = ...,
) -> Int32: ...
@overload
def histogram_fixed_width_bins(
    values: HostArray,
    value_range: Any,
    nbins: SupportsIndex = ...,
    dtype: Any = ...,
    name: str | None = ...,
    *,
    nan: Literal["raise", "omit"] = ...,
    rule: Literal["exact", "tensorflow"] = ...,
    threads: int | None = ...,
) -> Array: ...
@overload
def histogram_fixed_width_bins(
    values: Any,
    value_range: Any,
    nbins: SupportsIndex = ...,
    dtype: Any = ...,
    name: str | None = ...,
    *,
    nan: Literal["raise", "omit"] = ...,
    rule: Literal["exact", "tensorflow"] = ...,
    threads: int | None = ...,
) -> Any: ...
@unconverted
def histogram_fixed_width_bins(
    values: Any,
    value_range: Any,
    nbins: SupportsIndex = 100,
    dtype: Any = np.int32,
    name: str | None = None,
    *,
    nan: Literal["raise", "omit"] = "raise",
    rule: Literal["exact", "tensorflow"] = "exact",
    threads: int | None = None,
) -> Any:
    """Find each value's bin, with those outside the range in the first or last.

    Parameters
    ----------
    values : array_like
        Of any shape and any real or time type. Masked and null entries get the index -1.
    value_range : (lo, hi)
        Two finite numbers with ``lo < hi``.
    nbins : int, default 100
        From 1 to ``2**28``.
    dtype : integer type, default int32
        Of the indices; signed where one may be -1.
    name : str, optional
        Labels the node in a TensorFlow graph, and has no other effect.
    nan : {"raise", "omit"}
        Whether NaN is an error or gets the index -1.
    rule : {"exact", "tensorflow"}
        ``"tensorflow"`` reproduces ``tf.histogram_fixed_width_bins`` bit for bit.
    threads : int, optional
        The most threads to use.

    Returns
    -------
    indices : array
        In the shape of `values`, in the same library and on the same device.

    Raises
    ------
    ValueError, TypeError, OverflowError
        As for `histogram_fixed_width`.

    Examples
    --------
    >>> import truebin
    >>> truebin.histogram_fixed_width_bins([-1, 0, 1.5, 2, 5, 15], (0, 5), nbins=5)
    array([0, 0, 1, 2, 4, 4], dtype=int32)
    """
    options = nbins, dtype, name, None, nan, rule, threads
    call = _parsing.fixed_width("histogram_fixed_width_bins", value_range, *options)
    return serve(call, Arrays((values,), like=values))[0]
