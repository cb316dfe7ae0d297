"""One histogram of each kind. The files in saved/ hold these, and must never be rewritten."""

import numpy as np

from truebin import Histogram

VALUES = np.array([-9, 0.1, 0.3, 0.3, 0.95, 7, np.nan])
START = 1_700_000_000_000_000_001

KINDS = {
    "fixed": lambda: Histogram(10, (0, 1)).fill(VALUES),
    "fixed-right": lambda: Histogram(10, (0.1, 1.1), closed="right").fill(VALUES),
    "fixed-large-integers": lambda: Histogram(2, (START, START + 9000)).fill([START, START - 1]),
    "integer-weights": lambda: Histogram(2, (0, 1)).fill(VALUES, [1, 2**60 + 1, 2, 4, 5, 6, 7]),
    "float-weights": lambda: Histogram(2, (0, 1)).fill(VALUES, np.arange(7) / 3),
    "growing": lambda: Histogram(8).fill(VALUES).fill([np.inf]),
    "growing-right-weights": lambda: Histogram(8, closed="right").fill(VALUES, 0.5),
    "growing-large-integers": lambda: Histogram(4).fill([START, START + 9000]),
    "growing-constant": lambda: Histogram(4).fill([0.3, 0.3]),
    "growing-empty": lambda: Histogram(4),
}
