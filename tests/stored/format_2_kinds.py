"""One histogram of each kind that needs format 2. The files in `saved` hold the same."""

from fractions import Fraction

import numpy as np

from truebin import Histogram, Log, Width

VALUES = np.array([[-3.5, 0, 0.3, 0.3], [0.001, 7, np.nan, np.inf], [np.nan] * 4])

KINDS = {
    "listed": lambda: Histogram([-np.inf, 0, 0.3, 2**60 + 1], closed="right").fill(VALUES),
    "width": lambda: Histogram(Width(0.1, Fraction(1, 3))).fill(VALUES, 0.5),
    "fixed-width": lambda: Histogram(Width(0.1), (0, 0.5)).fill(VALUES, 2),
    "log": lambda: Histogram(Log(per_decade=3)).fill(VALUES),
    "empty-log": lambda: Histogram(Log(per_octave=8), closed="right"),
    "absolute": lambda: Histogram(16, absolute=True).fill(VALUES),
    "fixed-absolute": lambda: Histogram(4, (0, 4), absolute=True).fill(VALUES),
    "channels": lambda: Histogram(8, axis=1).fill(VALUES, [1, 2, 3, 4]),
    "fixed-channels": lambda: Histogram(4, (0, 1), axis=-1).fill(VALUES),
    "log-channels": lambda: Histogram(Log(per_octave=1), absolute=True, axis=1).fill(VALUES),
    "blank-channels": lambda: Histogram(8, axis=1),
}
