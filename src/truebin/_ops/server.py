"""What a server of calls offers. A module with these functions is one too."""

from __future__ import annotations

from typing import Any, Protocol

from truebin._ops.histogram import HistogramResult
from truebin._ops.multidimensional import HistogramDDResult
from truebin._requests import FixedWidthRequest, HistogramRequest, PointsRequest


class Server(Protocol):
    """Takes checked requests, and gives results in the library of their first array."""

    def histogram_fixed_width(self, request: FixedWidthRequest, /) -> Any: ...

    def histogram_fixed_width_bins(self, request: FixedWidthRequest, /) -> Any: ...

    def histogram(self, request: HistogramRequest, /) -> HistogramResult[Any, Any]: ...

    def histogram_bin_edges(self, request: HistogramRequest, /) -> Any: ...

    def histogramdd(self, request: PointsRequest, /) -> HistogramDDResult[Any]: ...
