"""Fixed-width histograms that put every value in the right bin, as fast as memory delivers it."""

import typing as _typing

from truebin import graph
from truebin._api.fixed_width import histogram_fixed_width, histogram_fixed_width_bins
from truebin._api.histogram import histogram, histogram_bin_edges
from truebin._api.multidimensional import histogram2d, histogramdd
from truebin._core import VERSION as _VERSION
from truebin._settings import info

__version__ = _VERSION

__all__ = [
    "Histogram",
    "graph",
    "histogram",
    "histogram2d",
    "histogram_bin_edges",
    "histogram_fixed_width",
    "histogram_fixed_width_bins",
    "histogramdd",
    "info",
]

if _typing.TYPE_CHECKING:
    from truebin._api.accumulator import Histogram
else:

    def __getattr__(name: str) -> object:
        """`Histogram` would be a third of the time that importing takes."""
        if name != "Histogram":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from truebin._api.accumulator import Histogram

        return globals().setdefault(name, Histogram)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
