"""The arguments of a public call as one value, which is what every server takes.

`checked` covers the words that choose a behaviour. The rest needs the array, and so its server.
torch.compile traces this file, so it keeps to plain Python.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from truebin import _arguments

DEFAULT_BINS = 10


class FixedWidthRequest(NamedTuple):
    """Of `histogram_fixed_width`, and without an axis of `histogram_fixed_width_bins`."""

    values: Any
    value_range: Any
    nbins: Any
    dtype: Any
    name: Any
    axis: Any
    nan: str
    rule: str
    threads: Any

    def checked(self) -> FixedWidthRequest:
        _arguments.one_of("nan", self.nan, "raise", "omit")
        _arguments.one_of("rule", self.rule, "exact", "tensorflow")
        return self


class HistogramRequest(NamedTuple):
    """Of `histogram`; `histogram_bin_edges` leaves out what only counting needs."""

    a: Any
    bins: Any
    range: Any
    density: bool = False
    weights: Any = None
    axis: Any = None
    where: Any = None
    out: Any = None
    dtype: Any = None
    closed: str = "left"
    rule: str = "exact"
    threads: Any = None

    def checked(self) -> HistogramRequest:
        _arguments.closed_on_right(self.closed, self.rule)
        return self

    def bins_or_default(self) -> Any:
        """`out` is known to have an axis."""
        if self.bins is not None:
            return self.bins
        return DEFAULT_BINS if self.out is None else self.out.shape[-1]


class PointsRequest(NamedTuple):
    """Of `histogramdd`, and of `histogram2d` with `[x, y]` as its sample."""

    sample: Any
    bins: Any
    range: Any
    density: bool
    weights: Any
    where: Any
    closed: str
    rule: str
    threads: Any
    is_2d: bool = False

    def checked(self) -> PointsRequest:
        _arguments.closed_on_right(self.closed, self.rule)
        return self

    @property
    def first(self) -> Any:
        """The array that chooses the server."""
        is_sequence = isinstance(self.sample, list | tuple) and len(self.sample) > 0
        return self.sample[0] if is_sequence else self.sample
