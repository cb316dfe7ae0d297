"""The float types that ml_dtypes adds to NumPy's. It has no wheel for Linux with musl."""

import numpy as np

from left_out import is_left_out

if is_left_out("ml_dtypes"):
    finfo, _TYPES = np.finfo, {}
else:
    import ml_dtypes

    finfo, _TYPES = ml_dtypes.finfo, vars(ml_dtypes)


def if_available(*names):
    """Returns the types that this run has. The oldest TensorFlow holds ml_dtypes back, too."""
    return [np.dtype(_TYPES[name]) for name in names if name in _TYPES]
