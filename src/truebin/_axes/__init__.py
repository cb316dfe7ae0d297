"""Holds the kinds of bins, one to a module.

Each module has a subclass of `Bins` for what the caller asks for, and a subclass of `Axis` for what
that resolves to once the data is known.
"""

import numpy as np

# Bound when truebin is imported, since a program may then put ours in their place.
numpy_histogram, numpy_histogramdd = np.histogram, np.histogramdd
numpy_bin_edges = np.histogram_bin_edges


def import_every_kind() -> None:
    """Loads all modules of this folder, since a file or a graph may name any kind of bins."""
    import importlib
    import pkgutil

    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
