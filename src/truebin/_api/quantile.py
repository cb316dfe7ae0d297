"""Defines `quantile` and `median`, which are exact for any array."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from truebin import _driver, _parsing
from truebin._api.dispatch import serve_with_labels, unconverted
from truebin._arguments import kept_axes
from truebin._arrays import frames, intake, named_dimensions, points, results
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

    As in ``np.nanquantile``, NaN is left out. So are nulls and masked values. Infinities count as
    ordinary values.

    Parameters
    ----------
    a : array_like
        Numbers, times or durations, in any container that `histogram` takes.
    q : float or array_like
        The quantiles to compute, each from 0 to 1. A float stands for the shortest decimal that
        rounds to it, so 0.07 means exactly 7/100. A ``Fraction`` is taken as it is.
    axis : int, str or a tuple of these, optional
        The axes along which to compute the quantiles; all by default. With xarray's arrays, `axis`
        may hold names of dimensions.
    method : str, optional
        Any method of ``np.quantile``. The default is ``"linear"``. With weights the default is
        ``"inverted_cdf"``, and the only other choice is ``"averaged_inverted_cdf"``.
    weights : array_like, optional
        A finite weight for each value, not negative. The weights either have as many dimensions as
        `a` and broadcast to its shape, or have the shape of the axes in `axis`. A value whose
        weight is zero is left out.
    where : array_like of bool, optional
        Selects the values to use. It must broadcast to the shape of `a`.
    absolute : bool, default False
        If true, compute the quantiles of ``abs(a)``.
    keepdims : bool, default False
        If true, the axes in `axis` stay in the result, each with a size of one.
    threads : int, optional
        The maximum number of threads to use.

    Returns
    -------
    scalar or array
        The quantiles. The axes of `q` come first, and then the axes of `a` that are not in `axis`.

        Five methods pick one of the values, and return it in the type of `a`: ``"inverted_cdf"``,
        ``"closest_observation"``, ``"lower"``, ``"higher"`` and ``"nearest"``. The others
        interpolate. They return float32 for floats of up to 32 bits, times rounded to the unit of
        `a` for times, and otherwise float64.

        A quantile of no values is NaN, or NaT for times.

    Raises
    ------
    ValueError
        If a quantile has no values and the type of the result has no NaN, as when a method picks
        from integers.

    See Also
    --------
    Histogram.quantile : Estimates of quantiles, for data that cannot be kept.

    Examples
    --------
    >>> import truebin
    >>> truebin.quantile([4, 1, float("nan"), 2, 3], [0.5, 1]).tolist()
    [2.5, 4.0]

    Ranks are computed exactly. In floating point, ``0.07 * 100`` is above 7, which would give 8:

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

    NaN, nulls and masked values are left out. Infinities count as ordinary values.

    Parameters
    ----------
    a, axis, where, absolute, keepdims, threads
        As for `quantile`.
    weights : array_like, optional
        As for `quantile`. The method is then ``"averaged_inverted_cdf"``, so that equal weights
        give the same median as no weights.

    Returns
    -------
    scalar or array
        The median, in the type that `quantile` returns for a method that interpolates. The median
        of no values is NaN, or NaT for times.

    Examples
    --------
    >>> import truebin
    >>> truebin.median([[1, 10], [2, 30], [7, None]], axis=0).tolist()
    [2.0, 20.0]
    """
    return _serve("median", a, 0.5, axis, None, weights, where, absolute, keepdims, threads)


@unconverted
def _serve(*arguments: Any) -> Any:
    """Carries out `quantile` or `median`. Under torch.compile it runs outside the graph."""
    if is_being_compiled():
        return untraced(_serve, *arguments)
    function, a, q, axis, method, weights, where, absolute, keepdims, threads = arguments
    call = _parsing.quantile(
        function, q, axis, method, weights is not None, absolute, keepdims, threads
    )
    if weights is not None:
        weights = _along_reduced_axes(weights, a, call.axis)
    # A plain array has no labels, unit or zone, and looking for them would slow a small call down.
    if type(a) is np.ndarray and a.dtype.kind != "O" and weights is where is None:
        return _driver.run(call, Arrays((a,)))[0]
    (found,) = serve_with_labels(call, Arrays((a,), weights, where, points.leader_of((a,))))
    return results.with_unit_or_zone(found, a)


def _along_reduced_axes(weights: Any, a: Any, axis: tuple[Any, ...] | None) -> Any:
    """Reshapes weights that have the shape of the reduced axes, so that they broadcast to `a`.

    Scalars, weights with all the dimensions of `a`, and labelled weights are returned as they are.
    """
    weights_shape, shape = shape_of(weights), shape_of(a)
    is_series = is_instance(weights, "pandas", "Series") and frames.column_names(a) is not None
    if len(weights_shape) in (0, len(shape)) or is_series or named_dimensions.is_labelled(weights):
        return weights
    if axis is not None and (named := named_dimensions.dimensions_of((a,), ())) is not None:
        axis = named.numbered(axis)
    dimensions = range(len(shape))
    kept = () if axis is None else kept_axes(axis, len(shape))
    reduced = [dimension % len(shape) for dimension in (dimensions if axis is None else axis)]
    reduced_shape = tuple([shape[dimension] for dimension in reduced])
    if len(weights_shape) != len(reduced_shape) or any(
        None not in sizes and sizes[0] != sizes[1]
        for sizes in zip(weights_shape, reduced_shape, strict=True)
    ):
        raise ValueError(
            f"weights has the shape {weights_shape}, but must have as many dimensions as a, "
            f"{shape}, or the shape of the reduced axes, {reduced_shape}"
        )

    def spread(array: Any) -> Any:
        """Sorts the array's axes into the order of `a`, and adds one for each kept axis."""
        order = list(reduced)
        for target, wanted in enumerate(sorted(reduced)):
            if (source := order.index(wanted)) != target:
                array = array.swapaxes(target, source)
                order[source], order[target] = order[target], wanted
        index = [None if dimension in kept else slice(None) for dimension in dimensions]
        return array[tuple(index)]

    column = intake.read(weights, "weights")
    if isinstance(column, Foreign):
        return weights if frames.column_names(a) is not None else spread(column.array)
    return column.dense().mapped(spread)
