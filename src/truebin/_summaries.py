"""Says which cells each statistic of `aggregate` needs, and finishes it from them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from truebin._arrays.number_type import Array
from truebin._arrays.selection import Selection
from truebin._statistics import EXTREMES, SPREAD, Cells

# The core's flags for the cells that may follow the counts, in this order.
SQUARES, _SUMS, _WHOLE_SUMS, _SPREADS, _EXTREMES = 1, 2, 4, 8, 16

_NEEDS = {
    "count": 0,
    "sum": _SUMS,
    "mean": _SUMS,
    "var": _SPREADS,
    "std": _SPREADS,
    "min": _EXTREMES,
    "max": _EXTREMES,
}
NAMES = tuple(_NEEDS)


def needed(names: Sequence[str], selection: Selection) -> int:
    """Returns the flags. Only a sum that is asked for is exact, since that can overflow."""
    flags = sum({_NEEDS[name] for name in names})
    is_exact = "sum" in names and result_type("sum", selection) == "int64"
    return flags - _SUMS + _WHOLE_SUMS if is_exact else flags


def result_type(name: str, selection: Selection) -> str:
    is_whole = name == "count" or (name == "sum" and not selection.columns[-1].type.is_float)
    return selection.sum_type if is_whole else "float64"


def as_records(cells: Cells, flags: int) -> Cells:
    """Takes the core's arrays, in which a cell's several numbers lie side by side."""
    types = [dtype for flag, dtype in ((_SPREADS, SPREAD), (_EXTREMES, EXTREMES)) if flags & flag]
    plain = len(cells) - len(types)
    return *cells[:plain], *map(np.ndarray.view, cells[plain:], types)


def finished(name: str, cells: Cells) -> Array:
    counts = cells[0]
    if name in ("count", "sum"):
        return cells[name == "sum"]
    if name in ("min", "max"):
        low, high = cells[-1]["low"], cells[-1]["high"]
        return np.where(low > high, np.nan, low if name == "min" else high)
    with np.errstate(all="ignore"):
        if name == "mean":
            found = cells[1] / counts
        else:
            spread = next(one for one in cells if one.dtype == SPREAD)
            offset = spread["first"] / spread["weight"]
            found = np.maximum(spread["second"] / spread["weight"] - offset * offset, 0)
        return np.where(counts == 0, np.nan, np.sqrt(found) if name == "std" else found)
