"""The server for arrays in host memory."""

from truebin._ops.fixed_width import histogram_fixed_width, histogram_fixed_width_bins
from truebin._ops.histogram import histogram, histogram_bin_edges
from truebin._ops.multidimensional import histogramdd

__all__ = [
    "histogram",
    "histogram_bin_edges",
    "histogram_fixed_width",
    "histogram_fixed_width_bins",
    "histogramdd",
]
