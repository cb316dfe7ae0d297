"""The six operations under one roof: the shape that every server of calls has."""

from truebin._ops.fixed_width import histogram_fixed_width, histogram_fixed_width_bins
from truebin._ops.histogram import histogram, histogram_bin_edges
from truebin._ops.multidimensional import histogram2d, histogramdd

__all__ = [
    "histogram",
    "histogram2d",
    "histogram_bin_edges",
    "histogram_fixed_width",
    "histogram_fixed_width_bins",
    "histogramdd",
]
