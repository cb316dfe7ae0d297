"""Holds the kinds of bins, and the code that they share.

Each kind has a module with a subclass of `Bins`, which is what the caller asks for. Most also have
a subclass of `Axis`, which is what the bins resolve to once the data is known.

To follow the flow, read `bins`, `probe`, `axis` and `thresholds`, and then `even` as the usual
kind.
"""

import numpy as np

# These are bound at import, since a program may later replace NumPy's functions with truebin's.
numpy_histogram, numpy_histogramdd = np.histogram, np.histogramdd
numpy_bin_edges = np.histogram_bin_edges


def import_every_kind() -> None:
    """Loads all modules of this folder, since a file or a graph may name any kind of bins."""
    import importlib
    import pkgutil

    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
