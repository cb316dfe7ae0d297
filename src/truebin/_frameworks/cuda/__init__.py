"""Serves calls on CuPy arrays and CUDA tensors of PyTorch, on their own device and stream."""

from truebin._frameworks.cuda.accumulator import accumulate
from truebin._frameworks.cuda.fixed_width import histogram_fixed_width, histogram_fixed_width_bins
from truebin._frameworks.cuda.histograms import histogram, histogram_bin_edges
from truebin._frameworks.cuda.multidimensional import histogramdd

__all__ = [
    "accumulate",
    "histogram",
    "histogram_bin_edges",
    "histogram_fixed_width",
    "histogram_fixed_width_bins",
    "histogramdd",
]
