"""Defines `Call`, which holds the parsed arguments of a call, and caches it by those arguments.

torch.compile traces this file, so it keeps to plain Python.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, TypeVar

from truebin._arrays.libraries import is_being_compiled
from truebin._axes.bins import Bins, Request
from truebin._core import key_of
from truebin._quantiles.shares import Shares

_Parse = TypeVar("_Parse", bound=Callable[..., Any])

# The values of `Call.result`. WIDTHS, the widths of the bins, is needed only for gradients.
COUNTS, INDICES, EDGES, WIDTHS = "counts", "indices", "edges", "widths"
QUANTILES = "quantiles"
# The values of `Call.outside`. A value outside the range is left out, counted in the nearest bin,
# or kept in a flow cell.
DROP, CLAMP, KEEP = "drop", "clamp", "keep"

_MOST_CALLS_CACHED = 256
_MOST_PLANS_OF_A_CALL = 128


@dataclass(slots=True, eq=False, repr=False)
class Call:
    """A call holds all that the caller asked for, apart from the arrays. It never changes."""

    function: str  # The name of the public function, or "fill".
    requests: tuple[Request, ...]  # One for each dimension. A fill has none: its axes exist.
    # The name in error messages of each dimension's array, and then of the values of statistics.
    arguments: tuple[str, ...]
    result: str = COUNTS
    axis: tuple[Any, ...] | None = None  # The dimensions of the arrays that are reduced.
    density: bool = False
    dtype: str | None = None  # Of the counts or indices. With None the plan chooses.
    dtype_argument: str = "dtype"  # The argument that gave the dtype: "dtype" or "out".
    threads: int | None = None
    outside: str = DROP
    refuses_nan: bool = False
    squares: bool = False  # Whether the squares of weights are summed too.
    name: str | None = None  # Of the node in a TensorFlow graph.
    statistics: tuple[str, ...] = ()  # Their values are one more array, after the coordinates.
    shares: Shares = ()  # The quantiles to find: as the result, or in addition to the statistics.
    shares_shape: tuple[int, ...] = ()  # The shape of the argument `q`.
    keepdims: bool = False
    # If there are requests, `__post_init__` derives the next three fields from them.
    absolute: bool = False
    labelled: tuple[int, ...] = ()  # The dimensions whose values are read as labels.
    null_labelled: tuple[int, ...] = ()  # The labelled dimensions in which a null is a label too.
    # The plans made so far, by their types and device. Only a call that is cached keeps any.
    plans: dict[Any, Any] | None = field(init=False)

    def __post_init__(self) -> None:
        self.plans = None
        if len(self.requests) > 0:
            self.absolute = self.requests[0].absolute
            all_bins = [request.bins for request in self.requests]
            self.labelled = tuple([i for i, bins in enumerate(all_bins) if bins.has_labels])
            self.null_labelled = tuple([i for i in self.labelled if all_bins[i].counts_nulls()])

    def but(self, **changes: Any) -> Call:
        """Returns a copy with some fields changed. PyTorch 2.5 cannot trace `replace`."""
        fields: dict[str, Any] = {name: getattr(self, name) for name in Call.__match_args__}
        return Call(**{**fields, **changes})

    def cache_plan(self, key: Any, plan: Any) -> None:
        """Caches a plan under `key`. Only a call that is cached itself can keep plans."""
        assert self.plans is not None
        if len(self.plans) >= _MOST_PLANS_OF_A_CALL:
            self.plans.clear()
        self.plans[key] = plan

    @property
    def pairs_by_position(self) -> bool:
        """Whether pandas indexes are ignored, as they are when the call copies another library.

        That is so for `rule="numpy"` and `rule="tensorflow"`.
        """
        return any(request.bins.is_compatible_rule for request in self.requests)

    @property
    def has_edges(self) -> bool:
        """Whether the results end with the edges of each dimension."""
        return self.outside == DROP and self.result in (COUNTS, INDICES)


def cached(parse: _Parse) -> _Parse:
    """Decorates a parser, so that equal arguments give the same object, and with it the same plans.

    Only arguments that `key_of` can compare by value are cached. Others are parsed on every call.
    """
    parsed: dict[bytes, Any] = {}

    @wraps(parse)
    def find(*arguments: Any) -> Any:
        if is_being_compiled() or (key := key_of(arguments, Bins)) is None:
            return parse(*arguments)
        if (found := parsed.get(key)) is None:
            found = parse(*map(_copied, arguments))
            if isinstance(found, Call):
                found.plans = {}
            if len(parsed) >= _MOST_CALLS_CACHED:
                parsed.clear()
            parsed[key] = found
        return found

    return find  # type: ignore[return-value]


def _copied(argument: Any) -> Any:
    """Copies the lists and arrays in an argument, which the caller may change later."""
    if type(argument) in (tuple, list):
        return type(argument)(map(_copied, argument))
    return copy.copy(argument) if hasattr(argument, "shape") else argument
