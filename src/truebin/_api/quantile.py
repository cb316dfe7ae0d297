"""Offers exact quantiles and medians of any array."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from truebin import _driver, _parsing
from truebin._api.dispatch import serve_with_labels, unconverted
from truebin._arguments import kept_axes
from truebin._arrays import frames, intake, labels, points, results
from truebin._arrays.column import Foreign
from truebin._arrays.libraries import is_being_compiled, is_instance, untraced
from truebin._arrays.parameters import shape_of
from truebin._arrays.selection import Arrays

if TYPE_CHECKING:
    from truebin._api.hints import Axes


@unconverted
def quantile(
    a: Any,
    q: Any,
    axis: Axes = None,
    *,
    method: str | None = None,
    weights: Any = None,
    where: Any = None,
    absolute: bool = False,
    keepdims: bool = False,
    threads: int | None = None,
) -> Any:
    """Compute exact quantiles, without sorting or changing the values.

    NaN, nulls and masked values are left out. Infinities are values.

    Parameters
    ----------
    a : array_like
        Numbers, times or durations, in any container that `histogram` takes.
    q : float or array_like
        From 0 to 1. A float means the shortest decimal that gives it, and a Fraction itself.
    axis : int, str or a tuple of these, optional
        The axes to reduce; all by default. With xarray it takes dimension names.
    method : str, optional
        One of those of ``np.quantile``. By default ``"linear"``, or with weights
        ``"inverted_cdf"``. The only other method for weights is ``"averaged_inverted_cdf"``.
    weights : array_like, optional
        Finite and not negative. They have as many dimensions as `a` and broadcast to it, or have
        the shape of the reduced axes. A weight of zero drops its value.
    where : array_like of bool, optional
        Broadcast to `a`. Only values where it is true count.
    absolute : bool, default False
        Take the quantiles of the absolute values.
    keepdims : bool, default False
        Leave the reduced axes in the result, with a size of one.
    threads : int, optional
        The most threads to use.

    Returns
    -------
    scalar or array
        The axes of `q`, and then the kept axes. A method that picks a value gives it in the type
        of `a`. One that interpolates gives float32 for floats of up to 32 bits, the nearest tick
        for times, and else float64. Where no value is left, it is NaN or NaT.

    Raises
    ------
    ValueError
        If no value is left, and the result is of a type without NaN.

    Examples
    --------
    >>> import truebin
    >>> truebin.quantile([4, 1, float("nan"), 2, 3], [0.5, 1]).tolist()
    [2.5, 4.0]
    >>> int(truebin.quantile(range(1, 101), 0.07, method="inverted_cdf"))
    7
    """
    return _serve("quantile", a, q, axis, method, weights, where, absolute, keepdims, threads)


@unconverted
def median(
    a: Any,
    axis: Axes = None,
    *,
    weights: Any = None,
    where: Any = None,
    absolute: bool = False,
    keepdims: bool = False,
    threads: int | None = None,
) -> Any:
    """Compute the exact median, without sorting or changing the values.

    The arguments and the result are those of `quantile`. With weights the method is
    ``"averaged_inverted_cdf"``, so that weights of one change nothing.

    Examples
    --------
    >>> import truebin
    >>> truebin.median([[1, 10], [2, 30], [7, None]], axis=0).tolist()
    [2.0, 20.0]
    """
    return _serve("median", a, 0.5, axis, None, weights, where, absolute, keepdims, threads)


@unconverted
def _serve(*arguments: Any) -> Any:
    if is_being_compiled():
        return untraced(_serve, *arguments)
    function, a, q, axis, method, weights, where, absolute, keepdims, threads = arguments
    call = _parsing.quantile(
        function, q, axis, method, weights is not None, absolute, keepdims, threads
    )
    if weights is not None:
        weights = _along_reduced_axes(weights, a, call.axis)
    if type(a) is np.ndarray and a.dtype.kind != "O" and weights is where is None:
        return _driver.run(call, Arrays((a,)))[0]
    (found,) = serve_with_labels(call, Arrays((a,), weights, where, points.leader_of((a,))))
    return results.with_unit_or_zone(found, a)


def _along_reduced_axes(weights: Any, a: Any, axis: tuple[Any, ...] | None) -> Any:
    """Gives weights that have the shape of the reduced axes all the dimensions of the values."""
    own, shape = shape_of(weights), shape_of(a)
    is_series = is_instance(weights, "pandas", "Series") and frames.column_names(a) is not None
    if len(own) in (0, len(shape)) or is_series or labels.is_labelled(weights):
        return weights
    if axis is not None and (named := labels.dimensions_of((a,), ())) is not None:
        axis = named.numbered(axis)
    kept = () if axis is None else kept_axes(axis, len(shape))
    reduced = [one % len(shape) for one in (range(len(shape)) if axis is None else axis)]
    sizes = tuple([shape[one] for one in reduced])
    if len(own) != len(sizes) or any(
        None not in pair and pair[0] != pair[1] for pair in zip(own, sizes, strict=True)
    ):
        raise ValueError(
            f"weights has the shape {own}, but must have as many dimensions as a, {shape}, or the "
            f"shape of the reduced axes, {sizes}"
        )

    def spread(array: Any) -> Any:
        order = [*reduced]
        for place, wanted in enumerate(sorted(reduced)):
            if (source := order.index(wanted)) != place:
                array, order[source] = array.swapaxes(place, source), order[place]
                order[place] = wanted
        return array[tuple([None if one in kept else slice(None) for one in range(len(shape))])]

    column = intake.read(weights, "weights")
    if isinstance(column, Foreign):
        return weights if frames.column_names(a) is not None else spread(column.array)
    return column.dense().mapped(spread)
