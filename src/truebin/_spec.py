"""Parses the arguments of every call into a Spec: all that it asks for, apart from its arrays.

torch.compile traces this file, so it keeps to plain Python. The rarer kinds of bins are imported
where they are made, which keeps `import truebin` short.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from truebin import _arguments, _errors, _summaries
from truebin._arguments import flag, one_of, positive_integer, shown, type_name
from truebin._arrays import parameters, results, tensors
from truebin._arrays.selection import Arrays
from truebin._bins.even import Even
from truebin._bins.kind import Kind, Recipe, is_automatic
from truebin._bins.listed import Listed
from truebin._core import MAX_BINS

DEFAULT_BINS = 10

# What a call yields. Only the gradients of a graph ask for the widths of the bins.
COUNTS, INDICES, EDGES, WIDTHS = "counts", "indices", "edges", "widths"
# What becomes of values outside the range: they go nowhere, to the nearest bin, or to flow cells.
DROP, CLAMP, KEEP = "drop", "clamp", "keep"


@dataclass(slots=True, repr=False)
class Spec:
    """A Spec never changes. Exported programs store its fields by name: new ones need defaults."""

    function: str
    kinds: tuple[Kind, ...]  # One for each dimension.
    arguments: tuple[str, ...]  # What errors call the array of each.
    result: str = COUNTS
    axis: tuple[Any, ...] | None = None
    density: bool = False
    dtype: str | None = None  # By default int64, or float64 for fractions.
    dtype_argument: str = "dtype"
    threads: int | None = None
    outside: str = DROP
    refuses_nan: bool = False
    squares: bool = False
    may_list_cells: bool = False  # Whether a few values may yield only the cells that they touch.
    name: str | None = None  # Of the node in a TensorFlow graph.
    statistics: tuple[str, ...] = ()  # Of one more array, which follows the coordinates.

    @property
    def has_edges(self) -> bool:
        """Tells whether the edges of each dimension follow the other results."""
        return self.result in (COUNTS, INDICES) and self.outside == DROP

    @property
    def is_absolute(self) -> bool:
        return bool(self.kinds) and self.kinds[0].absolute


def histogram(
    arrays: Arrays, bins: Any, range: Any, density: Any, axis: Any, dtype: Any, **how: Any
) -> Spec:
    """Takes `closed`, `threads`, and perhaps `rule` and `absolute`, as `how`, like the others."""
    name, argument, out = None if dtype is None else type_name(dtype), "dtype", arrays.out
    if out is not None:
        results.require_writable(out, arrays.like)
        asked, name, argument = name, type_name(out.dtype), "out"
        if asked is not None and asked != name:
            raise ValueError(f"dtype is {asked}, but out has dtype {name}")
    if name is not None:
        if _kind_of_type(name) not in ("i", "u", "f"):
            raise TypeError(f"{argument} must be of an integer or a float type, not {name}")
        if density and _kind_of_type(name) != "f":
            raise _errors.needs_floats(argument, name)
    if bins is None:
        bins = DEFAULT_BINS if out is None else out.shape[-1]
    kinds, threads = (_kind(arrays, bins, range, how, "bins"),), _threads(how["threads"])
    asked_for = COUNTS, axes(axis), bool(density), name, argument
    return Spec("histogram", kinds, ("a",), *asked_for, threads)


def bin_edges(arrays: Arrays, bins: Any, range: Any, rule: Any) -> Spec:
    kind = _kind(arrays, bins, range, {"closed": "left", "rule": rule}, "bins")
    return Spec("histogram_bin_edges", (kind,), ("a",), EDGES)


def bin_indices(arrays: Arrays, bins: Any, range: Any, dtype: Any, **how: Any) -> Spec:
    if _kind_of_type(name := type_name(dtype)) != "i":
        raise TypeError(f"dtype must be a signed integer type, to hold -1, not {shown(dtype)}")
    kinds, threads = (_kind(arrays, bins, range, how, "bins"),), _threads(how["threads"])
    return Spec("histogram_bin_indices", kinds, ("a",), INDICES, dtype=name, threads=threads)


def points(
    arrays: Arrays, arguments: tuple[str, ...], bins: Any, range: Any, density: Any, **how: Any
) -> Spec:
    """Parses `histogram2d` and `histogramdd`. Takes `axis` as `how` too."""
    function = "histogram2d" if arguments == ("x", "y") else "histogramdd"
    # As in NumPy, anything but a pair is the edges of both dimensions.
    are_edges = function == "histogram2d" and _shape_of_bins(bins)[:1] not in ((), (2,))
    kinds = _kinds(arrays, len(arguments), [bins] * 2 if are_edges else bins, range, how)
    axis, threads = axes(how["axis"]), _threads(how["threads"])
    return Spec(function, kinds, arguments, axis=axis, density=bool(density), threads=threads)


def aggregate(
    arrays: Arrays, arguments: tuple[str, ...], statistic: Any, bins: Any, range: Any, **how: Any
) -> Spec:
    """Takes `axis` as `how` too. The values are the last of the arrays."""
    names = tuple(statistic) if isinstance(statistic, (list, tuple)) and statistic else (statistic,)
    for name in names:
        one_of("statistic", name, *_summaries.NAMES)
    if arguments[0] == "sample":
        kinds: tuple[Kind, ...] = (_kind(arrays, bins, range, how, "bins"),)
    else:
        kinds = _kinds(arrays, len(arguments) - 1, bins, range, how)
    axis, threads = axes(how["axis"]), _threads(how["threads"])
    return Spec("aggregate", kinds, arguments, axis=axis, threads=threads, statistics=names)


def fixed_width(function: str, value_range: Any, nbins: Any, dtype: Any, **how: Any) -> Spec:
    """Takes `nan`, `rule`, and perhaps `name`, `axis` and `threads`, as `how`."""
    refuses_nan = one_of("nan", how["nan"], "raise", "omit") == "raise"
    is_exact = one_of("rule", how["rule"], "exact", "tensorflow") == "exact"
    count, name = _count("nbins", nbins), how.get("name")
    if _kind_of_type(type_name(dtype)) not in ("i", "u"):
        raise TypeError(f"dtype must be an integer type, not {shown(dtype)}")
    given, by_slice = _bounds(value_range, "value_range")
    if is_automatic(given):
        raise _errors.range_is_no_pair("value_range", shown(value_range))
    fields = count, given, by_slice, False, "value_range", False, False
    if not is_exact:
        from truebin._bins.tensorflow_rule import TensorFlowEven
    return Spec(
        function,
        (Even(*fields) if is_exact else TensorFlowEven(*fields, function),),
        ("values",),
        COUNTS if function == "histogram_fixed_width" else INDICES,
        axes(how.get("axis")),
        dtype=type_name(dtype),
        threads=_threads(how.get("threads")),
        outside=CLAMP,
        refuses_nan=refuses_nan,
        name=name if isinstance(name, str) else None,
    )


def accumulated(bins: Any, range: Any, **how: Any) -> Kind:
    """Parses the arguments of `Histogram`."""
    from truebin._bins.growing import Growing

    if isinstance(range, str):
        raise _errors.range_is_no_pair("range", shown(range))
    if isinstance(bins, str):
        raise TypeError(f"bins must be an integer, edges, a Width or a Log, not {shown(bins)}")
    kind = _kind(Arrays(()), bins, range, how, "bins")
    if kind.by_slice or any(one is None for one in kind.given):
        raise _errors.range_is_no_pair("range", shown(range), ", or None to grow at both ends")
    if type(kind) is not Even or kind.given:
        return kind
    if kind.count < 2:
        raise ValueError(f"bins must be 2 or more for a range that grows, not {kind.count}")
    return Growing(kind.count, right=kind.right, absolute=kind.absolute)


def require_within_limit(kinds: Any) -> None:
    _arguments.bin_count("bins", math.prod([kind.count or 1 for kind in kinds]))


def _kinds(
    arrays: Arrays, dimensions: int, bins: Any, range: Any, how: dict[str, Any]
) -> tuple[Kind, ...]:
    """Deals `bins` and `range` out to the dimensions."""
    all_bins = _entries("bins", bins, dimensions) if _shape_of_bins(bins) else [bins] * dimensions
    ranges = [None] * dimensions if range is None else _entries("range", range, dimensions)
    pairs = enumerate(zip(all_bins, ranges, strict=True))
    kinds = tuple([_kind(arrays, *given, how, f"bins[{index}]") for index, given in pairs])
    if dimensions > 1 and how["axis"] is not None and any([kind.by_slice for kind in kinds]):  # noqa: C419
        raise ValueError("range cannot differ from slice to slice in more than one dimension")
    require_within_limit(kinds)
    return kinds


def _kind(arrays: Arrays, bins: Any, range: Any, how: dict[str, Any], argument: str) -> Kind:
    rule, absolute = how.get("rule", "exact"), flag("absolute", how.get("absolute", False))
    right, is_numpys = _closed_on_right(how["closed"], rule), rule == "numpy"
    of_points = argument != "bins"
    if is_numpys:
        from truebin._bins.numpy_rule import NumPyEven, NumPyListed
    if isinstance(range, str) and range != "slice":
        raise ValueError(f"range must be two numbers, 'slice' or None, not {shown(range)}")
    if shape := _shape_of_bins(bins):
        if isinstance(range, str):
            raise ValueError("range='slice' cannot go with listed edges")
        if len(shape) != 1 or (shape[0] is not None and shape[0] < 2):
            raise _errors.edges_are_no_vector(argument, f"of shape {shape}")
        count = None if shape[0] is None else _count(argument, shape[0] - 1)
        if is_numpys:
            return NumPyListed(count, (bins,), False, right, argument, absolute, of_points)
        return Listed(count, (bins,), False, right, argument, absolute)

    is_pair = range is not None and not isinstance(range, str)
    given, by_slice = _bounds(range, "range") if is_pair else ((), range is not None)
    if isinstance(bins, Recipe):
        if is_numpys or isinstance(range, str):
            other = "rule='numpy'" if is_numpys else "range='slice'"
            raise ValueError(f"{other} cannot go with {argument}={bins!r}")
        return bins._as_kind(given, by_slice, right, absolute)
    count = None if isinstance(bins, str) else _count(argument, bins)
    fields = given, by_slice, right, "range", absolute
    even = NumPyEven(count, *fields, of_points=of_points) if is_numpys else Even(count, *fields)
    if count is not None:
        return even
    from truebin._bins.estimated import ESTIMATORS, Estimated

    one_of(f"{argument}, as the name of an estimator,", bins, *ESTIMATORS)
    if arrays.weights is not None:
        raise TypeError(f"bins={bins!r} cannot estimate a bin count for weighted data")
    return Estimated(None, *fields, estimator=bins, even=even)


def _shape_of_bins(bins: Any) -> tuple[Any, ...]:
    if type(bins) is int or isinstance(bins, Recipe):
        return ()
    has_recipe = isinstance(bins, (list, tuple)) and bins and isinstance(bins[0], Recipe)
    return (len(bins),) if has_recipe else parameters.shape_of(bins)


def _bounds(given: Any, argument: str) -> tuple[tuple[Any, ...], bool]:
    """Returns the two bounds, or nothing if both are None, and whether they are arrays."""
    is_pair = type(given) is tuple and len(given) == 2
    if (pair := given if is_pair else parameters.entries_of(given, 2, argument)) is None:
        raise _errors.range_is_no_pair(argument, shown(given))
    lo, hi = pair
    if isinstance(lo, (int, float)) and isinstance(hi, (int, float)):
        return (lo, hi), False
    if (lo is None or hi is None) and not isinstance(given, (list, tuple)):  # It is a null.
        raise _errors.range_is_no_pair(argument, shown(given))
    are_arrays = bool(parameters.shape_of(lo) or parameters.shape_of(hi))
    return () if lo is None and hi is None else (lo, hi), are_arrays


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
    """Keeps the names of xarray's dimensions."""
    if axis is None:
        return None
    listed = axis if isinstance(axis, (tuple, list)) else [axis]
    return tuple([one if isinstance(one, str) else _integer("axis", one) for one in listed])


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
    """Returns NumPy's letter for a type that results can have, and else something longer."""
    if name[0] in "<>":
        return name[1]
    return name[0] if name.rstrip("0123456789") in ("int", "uint", "float") else name
