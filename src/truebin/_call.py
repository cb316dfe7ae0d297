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

# What a call yields. Only the gradients of a graph ask for the widths of the bins.
COUNTS, INDICES, EDGES, WIDTHS = "counts", "indices", "edges", "widths"
QUANTILES = "quantiles"
# What becomes of values outside the range: they go nowhere, to the nearest bin, or to flow cells.
DROP, CLAMP, KEEP = "drop", "clamp", "keep"

_MOST_CALLS_CACHED, _MOST_PLANS_OF_A_CALL = 256, 128


@dataclass(slots=True, eq=False, repr=False)
class Call:
    """A call holds all that the caller asked for, apart from the arrays. It never changes."""

    function: str
    requests: tuple[Request, ...]  # One for each dimension. A fill has none, since it has axes.
    arguments: tuple[str, ...]  # What errors call the array of each dimension, and of statistics.
    result: str = COUNTS
    axis: tuple[Any, ...] | None = None  # The dimensions of the arrays that are reduced.
    density: bool = False
    dtype: str | None = None  # By default int64, or float64 for fractions.
    dtype_argument: str = "dtype"
    threads: int | None = None
    outside: str = DROP
    refuses_nan: bool = False
    squares: bool = False  # Whether the squares of weights are summed too.
    name: str | None = None  # Of the node in a TensorFlow graph.
    statistics: tuple[str, ...] = ()  # Of one more array, which follows the coordinates.
    shares: Shares = ()  # The quantiles that are the result, or that follow the statistics.
    shares_shape: tuple[int, ...] = ()
    keepdims: bool = False
    # These three follow from the requests, if there are any.
    absolute: bool = False
    labelled: tuple[int, ...] = ()  # The dimensions whose values are read as labels.
    null_labelled: tuple[int, ...] = ()  # Those among them in which a null is a label too.
    # The plans made so far, by their types and device. Only a call that is cached keeps any.
    plans: dict[Any, Any] | None = field(init=False)

    def __post_init__(self) -> None:
        self.plans = None
        if len(self.requests) > 0:
            self.absolute = self.requests[0].absolute
            self.labelled = tuple([i for i, x in enumerate(self.requests) if x.bins.has_labels])
            self.null_labelled = tuple(
                [i for i in self.labelled if self.requests[i].bins.counts_nulls()]
            )

    def but(self, **changes: Any) -> Call:
        """Returns a copy with some fields changed. PyTorch 2.5 cannot trace `replace`."""
        own: dict[str, Any] = {name: getattr(self, name) for name in Call.__match_args__}
        return Call(**{**own, **changes})

    def keep(self, key: Any, plan: Any) -> None:
        """Caches a plan of this call, which must be cached itself."""
        assert self.plans is not None
        if len(self.plans) >= _MOST_PLANS_OF_A_CALL:
            self.plans.clear()
        self.plans[key] = plan

    @property
    def pairs_by_position(self) -> bool:
        """Whether it follows another library's rule, and so disregards the indexes of pandas."""
        return any(request.bins.joins_types for request in self.requests)

    @property
    def has_edges(self) -> bool:
        """Whether the edges of each dimension follow the other results."""
        return self.outside == DROP and self.result in (COUNTS, INDICES)


def cached(parse: _Parse) -> _Parse:
    """Makes a parser return the same object, and so the same plans, for the same arguments.

    That needs arguments that `key_of` can tell apart by their values. Others are parsed each time.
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
