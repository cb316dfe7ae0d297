"""Serves Dask arrays and dataframe columns: a native call for each chunk, merged in a tree."""

from truebin._frameworks.dask.fixed_width import histogram_fixed_width, histogram_fixed_width_bins
from truebin._frameworks.dask.histograms import histogram, histogram_bin_edges
from truebin._frameworks.dask.multidimensional import histogramdd

__all__ = [
    "histogram",
    "histogram_bin_edges",
    "histogram_fixed_width",
    "histogram_fixed_width_bins",
    "histogramdd",
]
