"""Parses the arguments of each public function into a `Call`.

torch.compile traces this file, so it keeps to plain Python. The rarer kinds of bins are imported
where they are made, which keeps `import truebin` short.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from truebin import _arguments, _errors
from truebin._arguments import flag, one_of, positive_integer, shown, type_name
from truebin._arrays import parameters, tensors
from truebin._arrays.number_type import FLOAT64
from truebin._axes.axis import Axis, require_within_limit
from truebin._axes.bins import Bins, Request
from truebin._axes.even import Even
from truebin._axes.listed import Listed
from truebin._call import CLAMP, COUNTS, EDGES, INDICES, KEEP, QUANTILES, Call, cached
from truebin._core import MAX_BINS
from truebin._quantiles import shares
from truebin._storage.statistics import STATISTICS

DEFAULT_BINS = 10


@cached
def histogram(
    bins: Any,
    range: Any,
    density: Any,
    axis: Any,
    dtype: Any,
    out_type: str | None,
    closed: Any,
    absolute: Any,
    rule: Any,
    threads: Any,
) -> Call:
    """Parses `histogram`. `out_type` names the type of `out`, if that is given."""
    name = None if dtype is None else type_name(dtype)
    argument = "dtype"
    if out_type is not None:
        if name is not None and name != out_type:
            raise ValueError(f"dtype is {name}, but out has dtype {out_type}")
        name, argument = out_type, "out"
    if name is not None:
        if _kind_of_type(name) not in ("i", "u", "f"):
            raise TypeError(f"{argument} must be of an integer or a float type, not {name}")
        if density and _kind_of_type(name) != "f":
            raise _errors.needs_floats(argument, name)
    requests = (request(bins, range, closed, rule, absolute),)
    _refuse_idle(requests, (range,), axis, like_numpy=True)
    return Call(
        "histogram",
        requests,
        ("a",),
        axis=axes(axis),
        density=bool(density),
        dtype=name,
        dtype_argument=argument,
        threads=_threads(threads),
    )


@cached
def bin_edges(bins: Any, range: Any, rule: Any) -> Call:
    """Parses `histogram_bin_edges`."""
    requests = (request(bins, range, "left", rule),)
    _refuse_idle(requests, (range,), None, like_numpy=True)
    return Call("histogram_bin_edges", requests, ("a",), EDGES)


@cached
def bin_indices(bins: Any, range: Any, dtype: Any, closed: Any, threads: Any) -> Call:
    """Parses `histogram_bin_indices`."""
    if _kind_of_type(name := type_name(dtype)) != "i":
        raise TypeError(f"dtype must be a signed integer type, to hold -1, not {shown(dtype)}")
    requests = (request(bins, range, closed),)
    threads = _threads(threads)
    _refuse_idle(requests, (range,), None)
    return Call("histogram_bin_indices", requests, ("a",), INDICES, dtype=name, threads=threads)


@cached
def points(
    arguments: tuple[str, ...],
    bins: Any,
    range: Any,
    density: Any,
    axis: Any,
    closed: Any,
    rule: Any,
    threads: Any,
) -> Call:
    """Parses `histogram2d` or `histogramdd`, whose coordinates are called `arguments`."""
    function = "histogram2d" if arguments == ("x", "y") else "histogramdd"
    # As in NumPy's `histogram2d`, a sequence that is not a pair lists the edges of both dimensions.
    are_edges = function == "histogram2d" and _shape_of_bins(bins)[:1] not in ((), (2,))
    bins = [bins] * 2 if are_edges else bins
    requests = _requests(len(arguments), bins, range, axis, closed, rule, like_numpy=True)
    axis = axes(axis)
    threads = _threads(threads)
    return Call(function, requests, arguments, axis=axis, density=bool(density), threads=threads)


@cached
def aggregate(
    arguments: tuple[str, ...],
    statistic: Any,
    bins: Any,
    range: Any,
    axis: Any,
    closed: Any,
    threads: Any,
) -> Call:
    """Parses `aggregate`. The last of the `arguments` names the values."""
    names = tuple(statistic) if isinstance(statistic, (list, tuple)) and statistic else (statistic,)
    percentiles = tuple([share for share in map(shares.named, names) if share is not None])
    names = tuple([name for name in names if shares.named(name) is None]) or ("count",)
    for name in names:
        if not isinstance(name, str) or name not in STATISTICS:
            known = ", ".join(map(repr, STATISTICS))
            raise ValueError(
                f"statistic must be {known}, 'median' or a percentile such as 'p99.9', not "
                f"{shown(name)}"
            )
    if arguments[0] == "sample":
        requests: tuple[Request, ...] = (request(bins, range, closed),)
        _refuse_idle(requests, (range,), axis)
    else:
        requests = _requests(len(arguments) - 1, bins, range, axis, closed, "exact")
    return Call(
        "aggregate",
        requests,
        arguments,
        axis=axes(axis),
        threads=_threads(threads),
        statistics=names,
        shares=percentiles,
    )


@cached
def quantile(
    function: str,
    q: Any,
    axis: Any,
    method: Any,
    is_weighted: bool,
    absolute: Any,
    keepdims: Any,
    threads: Any,
) -> Call:
    """Parses `quantile` or `median`."""
    if method is not None:
        one_of("method", method, *shares.METHODS)
        if is_weighted:
            one_of("with weights, method", method, *shares.WEIGHTED_METHODS)
    numbers = parameters.as_given(q, "q")
    methods = () if method is None else (method, method)
    return Call(
        function,
        (),
        ("a",),
        QUANTILES,
        axes(axis),
        threads=_threads(threads),
        shares=(shares.MEDIAN,) if function == "median" else shares.of_numbers(numbers, methods),
        shares_shape=numbers.shape,
        keepdims=flag("keepdims", keepdims),
        absolute=flag("absolute", absolute),
    )


@cached
def fixed_width(
    function: str,
    value_range: Any,
    nbins: Any,
    dtype: Any,
    name: Any,
    axis: Any,
    nan: Any,
    rule: Any,
    threads: Any,
) -> Call:
    """Parses `histogram_fixed_width` or `histogram_fixed_width_bins`."""
    refuses_nan = one_of("nan", nan, "raise", "omit") == "raise"
    is_exact = one_of("rule", rule, "exact", "tensorflow") == "exact"
    count = _count("nbins", nbins)
    if _kind_of_type(type_name(dtype)) not in ("i", "u"):
        raise TypeError(f"dtype must be an integer type, not {shown(dtype)}")
    given, by_slice = _bounds(value_range, "value_range")
    if is_exact:
        bins: Bins = Even(count, may_be_empty=False)
    else:
        from truebin._axes.tensorflow_rule import TensorFlowEven

        bins = TensorFlowEven(count, function)
    asked = Request(bins, given, by_slice, False, "value_range")
    if asked.is_automatic:
        raise _errors.range_is_no_pair("value_range", shown(value_range))
    return Call(
        function,
        (asked,),
        ("values",),
        COUNTS if function == "histogram_fixed_width" else INDICES,
        axes(axis),
        dtype=type_name(dtype),
        threads=_threads(threads),
        outside=CLAMP,
        refuses_nan=refuses_nan,
        name=name if isinstance(name, str) else None,
    )


@cached
def fill(
    arguments: tuple[str, ...],
    axis: tuple[Any, ...] | None,
    absolute: bool,
    labelled: tuple[int, ...],
    null_labelled: tuple[int, ...],
    statistics: tuple[str, ...],
    squares: bool,
    threads: int | None,
) -> Call:
    """Returns the call for fills of a `Histogram`. Those that are filled alike share its plans."""
    return Call(
        "fill",
        (),
        arguments,
        axis=axis,
        threads=threads,
        outside=KEEP,
        squares=squares,
        absolute=absolute,
        labelled=labelled,
        null_labelled=null_labelled,
        statistics=statistics,
    )


@cached
def empty_axis(bins: Any, range: Any, closed: Any, absolute: Any) -> Axis:
    """Parses the arguments of a `Histogram` into an axis that holds no values yet."""
    from truebin._axes import empty
    from truebin._axes.lattice import LatticeAxis

    if isinstance(range, str):
        raise _errors.range_is_no_pair("range", shown(range))
    if isinstance(bins, str):
        raise TypeError(
            f"bins={bins!r} needs all the values at once; a Histogram takes an integer, edges, "
            "Width, Log, Calendar or Categories"
        )
    asked = request(bins, range, closed, "exact", absolute)
    if asked.by_slice or any(bound is None for bound in asked.given):
        raise _errors.range_is_no_pair("range", shown(range), ", or None to grow at both ends")
    _refuse_idle((asked,), (range,), None)
    if asked.given or isinstance(bins, Bins):
        return empty.empty_axis(asked)
    if (count := _count("bins", bins)) < 2:
        raise ValueError(f"bins must be 2 or more for a range that grows, not {count}")
    return LatticeAxis(asked.coordinate(FLOAT64), count)


def by_name(bins: Any, range: Any, closed: Any) -> dict[str, tuple[Any, Any, Any]]:
    """Returns the bins, the range and the closed side of each axis that a dict of `bins` names."""
    if not bins or not all(isinstance(name, str) and name for name in bins):
        raise ValueError(f"bins must name one axis or more, by text: {shown([*bins])}")
    if range is not None and not isinstance(range, Mapping):
        raise TypeError(f"range must be a dict too, by the names in bins, not {shown(range)}")
    for argument, given in (("range", range), ("closed", closed)):
        for name in given if isinstance(given, Mapping) else ():
            if name not in bins:
                raise ValueError(f"{argument} names {name!r}, but the axes are {shown([*bins])}")
    if not isinstance(closed, Mapping):  # A single side applies to all the axes that have edges.
        with_edges = [name for name in bins if not getattr(bins[name], "has_labels", False)]
        closed = dict.fromkeys(with_edges or bins, closed)
    ranges = range or {}
    return {name: (bins[name], ranges.get(name), closed.get(name, "left")) for name in bins}


def named_axes(bins: Any, range: Any, closed: Any, absolute: Any) -> tuple[Axis, ...]:
    """Parses the arguments of a `Histogram` whose `bins` is a dict."""
    arguments_by_name = by_name(bins, range, closed)
    found = []
    if flag("absolute", absolute) and len(arguments_by_name) > 1:
        raise ValueError("absolute=True takes a single axis: with several, fill in the magnitudes")
    for name, arguments in arguments_by_name.items():
        with _errors.naming_axis(name):
            axis = empty_axis(*arguments, absolute)
        found.append(axis.but(coordinate=axis.coordinate._replace(name=name)))
    require_within_limit([axis.size for axis in found])
    return tuple(found)


def request(
    bins: Any,
    range: Any,
    closed: Any,
    rule: Any = "exact",
    absolute: Any = False,
    argument: str = "bins",
) -> Request:
    """Parses the bins and range of one dimension. `argument` names the bins in error messages."""
    absolute = flag("absolute", absolute)
    right = _closed_on_right(closed, rule)
    is_numpys = rule == "numpy"
    of_points = argument != "bins"  # NumPy's `histogramdd` has another rule than its `histogram`.
    if is_numpys:
        from truebin._axes.numpy_rule import NumPyEven, NumPyListed
    if isinstance(range, str) and range != "slice":
        raise ValueError(f"range must be two numbers, 'slice' or None, not {shown(range)}")

    # Listed edges.
    if shape := _shape_of_bins(bins):
        if isinstance(range, str):
            raise ValueError("range='slice' cannot go with listed edges")
        if len(shape) != 1 or (shape[0] is not None and shape[0] < 2):
            raise _errors.edges_are_no_vector(argument, f"of shape {shape}")
        count = None if shape[0] is None else _count(argument, shape[0] - 1)
        listed = NumPyListed(count, of_points) if is_numpys else Listed(count)
        return Request(listed, (bins,), False, right, argument, absolute)

    if range is None or isinstance(range, str):
        given: tuple[Any, ...] = ()
        by_slice = range is not None
    else:
        given, by_slice = _bounds(range, "range")

    # A kind of bins, such as `Width`.
    if isinstance(bins, Bins):
        if is_numpys or isinstance(range, str):
            other = "rule='numpy'" if is_numpys else "range='slice'"
            raise ValueError(f"{other} cannot go with {argument}={bins!r}")
        bins.check_range(len(given) > 0, absolute)
        return Request(bins, given, by_slice, right, "range", absolute)

    # A count of equally wide bins, or the name of an estimator for that count.
    count = 1 if isinstance(bins, str) else _count(argument, bins)
    even: Bins = NumPyEven(count, of_points) if is_numpys else Even(count)
    if isinstance(bins, str):
        from truebin._axes.estimated import ESTIMATORS, Estimated

        one_of(f"{argument}, as the name of an estimator,", bins, *ESTIMATORS)
        even = Estimated(bins, even, is_numpys)
    return Request(even, given, by_slice, right, "range", absolute)


def _requests(
    dimensions: int,
    bins: Any,
    range: Any,
    axis: Any,
    closed: Any,
    rule: Any,
    like_numpy: bool = False,
) -> tuple[Request, ...]:
    """Parses `bins` and `range` into a request for each of several dimensions."""
    all_bins = _entries("bins", bins, dimensions) if _shape_of_bins(bins) else [bins] * dimensions
    ranges = [None] * dimensions if range is None else _entries("range", range, dimensions)
    pairs = enumerate(zip(all_bins, ranges, strict=True))
    requests = tuple(
        [request(*pair, closed, rule, False, f"bins[{index}]") for index, pair in pairs]
    )
    if dimensions > 1 and axis is not None and any([asked.by_slice for asked in requests]):  # noqa: C419
        raise ValueError("range cannot differ from slice to slice in more than one dimension")
    require_within_limit([asked.bins.constant_size() for asked in requests])
    _refuse_idle(requests, ranges, axis, like_numpy)
    return requests


def _refuse_idle(requests: Any, ranges: Any, axis: Any, like_numpy: bool = False) -> None:
    """Refuses arguments that would have no effect.

    With `like_numpy`, a range beside listed edges is let through, since NumPy ignores it too.
    """
    for asked, range in zip(requests, ranges):  # noqa: B905
        if len(asked.given) == 1 and range is not None and not like_numpy:
            raise ValueError(
                f"range has no effect, since {asked.argument} lists the edges: {shown(range)}"
            )
        if isinstance(range, str) and axis is None:
            raise ValueError("range='slice' has no effect without axis=, which makes the slices")
    if requests[0].right and all([each.bins.has_labels for each in requests]):  # noqa: C419
        raise ValueError("closed='right' has no effect on Categories, which have no edges")


def _shape_of_bins(bins: Any) -> tuple[Any, ...]:
    """Returns the shape of `bins` as an array. It is () for a count, a name or a kind of bins."""
    if type(bins) is int or isinstance(bins, Bins):
        return ()
    lists_kinds = isinstance(bins, (list, tuple)) and bins and isinstance(bins[0], Bins)
    return (len(bins),) if lists_kinds else parameters.shape_of(bins)


def _bounds(given: Any, argument: str) -> tuple[tuple[Any, ...], bool]:
    """Splits a range into its two bounds, and tells whether either is an array.

    An array holds a bound for each slice. If both bounds are None, they are returned as ().
    """
    is_pair = type(given) is tuple and len(given) == 2
    pair = given if is_pair else parameters.entries_of(given, 2, argument)
    if pair is None:
        raise _errors.range_is_no_pair(argument, shown(given))
    lo, hi = pair
    if isinstance(lo, (int, float)) and isinstance(hi, (int, float)):
        return (lo, hi), False
    # In an array, None is a null and not an automatic bound.
    if (lo is None or hi is None) and not isinstance(given, (list, tuple)):
        raise _errors.range_is_no_pair(argument, shown(given))
    if lo is None and hi is None:
        return (), False
    return (lo, hi), bool(parameters.shape_of(lo) or parameters.shape_of(hi))


def _count(argument: str, given: Any) -> int:
    if type(given) is int and 0 < given <= MAX_BINS:
        return given
    return _arguments.bin_count(argument, tensors.constant_integer(given, argument))


def _closed_on_right(closed: Any, rule: Any) -> bool:
    right = one_of("closed", closed, "left", "right") == "right"
    if one_of("rule", rule, "exact", "numpy") == "numpy" and right:
        raise ValueError("rule='numpy' cannot have closed='right': NumPy's bins close on the left")
    return right


def axes(axis: Any) -> tuple[Any, ...] | None:
    """Parses the argument `axis`, which may hold the names of xarray's dimensions."""
    if axis is None:
        return None
    listed = axis if isinstance(axis, (tuple, list)) else [axis]
    return tuple([entry if isinstance(entry, str) else _integer("axis", entry) for entry in listed])


def _threads(given: Any) -> int | None:
    return None if given is None else positive_integer("threads", _integer("threads", given))


def _integer(argument: str, given: Any) -> int:
    return _arguments.integer(argument, tensors.constant_integer(given, argument))


def _entries(argument: str, given: Any, dimensions: int) -> tuple[Any, ...]:
    entries = parameters.entries_of(given, dimensions, argument)
    if entries is None:
        raise ValueError(
            f"{argument} must have an entry for each of {dimensions} dimensions: {shown(given)}"
        )
    return entries


def _kind_of_type(name: str) -> str:
    """Returns NumPy's kind, "i", "u" or "f", for a dtype's name. Other types get another text."""
    if name[0] in "<>":  # A type in the other byte order is spelled like ">i4".
        return name[1]
    return name[0] if name.rstrip("0123456789") in ("int", "uint", "float") else name
