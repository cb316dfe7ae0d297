"""Defines `histogram_fixed_width` and `histogram_fixed_width_bins`, with TensorFlow's arguments."""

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
    """Count values in equally wide bins, with the arguments of ``tf.histogram_fixed_width``.

    Unlike `histogram`, this function counts values below the range in the first bin and values
    above the range in the last, and by default refuses NaN. It does not need TensorFlow.

    Parameters
    ----------
    values : array_like
        Numbers, times or durations, of any shape. Masked values and nulls are not counted.
    value_range : (lo, hi)
        The interval that the bins cover: two finite bounds with ``lo < hi``. With `axis` the bounds
        may be arrays that broadcast to the kept axes, which gives each histogram its own range.
    nbins : int, default 100
        The number of bins, from 1 to ``2**28``.
    dtype : integer type, default int32
        The type of the counts.
    name : str, optional
        The name of the operation in a TensorFlow graph. It has no other effect.
    axis : int or tuple of int, optional
        The axes of `values` to count over; all by default. The other axes are kept, and the result
        has one histogram for each index along them.
    nan : {"raise", "omit"}, default "raise"
        Whether a NaN among the values is an error, or is not counted.
    rule : {"exact", "tensorflow"}, default "exact"
        How values are assigned to bins. ``"exact"`` is the default rule of `histogram`.
        ``"tensorflow"`` reproduces ``tf.histogram_fixed_width`` bit for bit.
    threads : int, optional
        The maximum number of threads to use.

    Returns
    -------
    counts : array
        The count of each bin. Any kept axes come first, and the bins last. The array is of the same
        library and on the same device as `values`.

    Raises
    ------
    ValueError
        If a value is NaN and `nan` is ``"raise"``, the range is invalid, or `nbins` is not from 1
        to ``2**28``.
    TypeError
        If `nbins` is not an integer, or the values are complex, long double or text.
    OverflowError
        If a count does not fit `dtype`.

    Examples
    --------
    Here -1 is counted in the first bin, and 15 in the last:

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
    """Find the index of the bin in which `histogram_fixed_width` would count each value.

    The arguments are those of ``tf.histogram_fixed_width_bins``. A value below the range gets the
    first bin, and a value above the range gets the last.

    Parameters
    ----------
    values : array_like
        Numbers, times or durations, of any shape. Masked values and nulls get the index -1.
    value_range : (lo, hi)
        The interval that the bins cover: two finite bounds with ``lo < hi``.
    nbins : int, default 100
        The number of bins, from 1 to ``2**28``.
    dtype : integer type, default int32
        The type of the indices. It must be signed if an index may be -1.
    name : str, optional
        The name of the operation in a TensorFlow graph. It has no other effect.
    nan : {"raise", "omit"}, default "raise"
        Whether a NaN among the values is an error, or gets the index -1.
    rule : {"exact", "tensorflow"}, default "exact"
        How values are assigned to bins. ``"exact"`` is the default rule of `histogram`.
        ``"tensorflow"`` reproduces ``tf.histogram_fixed_width_bins`` bit for bit.
    threads : int, optional
        The maximum number of threads to use.

    Returns
    -------
    indices : array
        The bin of each value, starting at 0. The array has the shape of `values`, and is of the
        same library and on the same device.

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
