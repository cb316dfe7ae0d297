"""Holds the kinds of bins, one to a module. `kind.py` says what each must know."""

import numpy as np

# Bound when truebin is imported, since a program may then put ours in their place.
numpy_histogram, numpy_histogramdd = np.histogram, np.histogramdd
numpy_bin_edges = np.histogram_bin_edges
