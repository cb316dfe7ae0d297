"""Computes histograms that put every value in the right bin, as fast as memory delivers it."""

import typing as _typing

from truebin import graph
from truebin._api.aggregate import aggregate
from truebin._api.fixed_width import histogram_fixed_width, histogram_fixed_width_bins
from truebin._api.histogram import histogram, histogram_bin_edges, histogram_bin_indices
from truebin._api.multidimensional import histogram2d, histogramdd
from truebin._api.quantile import median, quantile
from truebin._core import VERSION as _VERSION
from truebin._settings import info

__version__ = _VERSION

__all__ = [
    "Calendar",
    "Categories",
    "Histogram",
    "Log",
    "Nice",
    "Quantiles",
    "Width",
    "aggregate",
    "all_reduce",
    "graph",
    "histogram",
    "histogram2d",
    "histogram_bin_edges",
    "histogram_bin_indices",
    "histogram_fixed_width",
    "histogram_fixed_width_bins",
    "histogramdd",
    "info",
    "median",
    "quantile",
]

if _typing.TYPE_CHECKING:
    from truebin._api.accumulator import Histogram
    from truebin._api.all_reduce import all_reduce
    from truebin._axes.calendar import Calendar
    from truebin._axes.categories import Categories
    from truebin._axes.log import Log
    from truebin._axes.nice import Nice
    from truebin._axes.quantiles import Quantiles
    from truebin._axes.width import Width
else:

    def __getattr__(name: str) -> object:
        """Imports a name on first use. Importing them all at once would double the import time."""
        # These are plain import statements because torch.compile would try to trace importlib.
        match name:
            case "Histogram":
                from truebin._api.accumulator import Histogram as found
            case "all_reduce":
                from truebin._api.all_reduce import all_reduce as found
            case "Calendar":
                from truebin._axes.calendar import Calendar as found
            case "Categories":
                from truebin._axes.categories import Categories as found
            case "Log":
                from truebin._axes.log import Log as found
            case "Nice":
                from truebin._axes.nice import Nice as found
            case "Quantiles":
                from truebin._axes.quantiles import Quantiles as found
            case "Width":
                from truebin._axes.width import Width as found
            case _:
                raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = found
        return found

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
