"""--save."""

from __future__ import annotations

from pathlib import Path

from truebin._accumulator import files, fill
from truebin._accumulator.spans import FixedSpan
from truebin._arrays.number_type import NumberType
from truebin._bins.bins import Bins
from truebin._cli.tally import Result


def save(result: Result, path: Path, *, right: bool) -> None:
    """A Histogram has no unit, so times are saved as the ticks of theirs."""
    lo, hi = result.bounds
    bins = len(result.counts)
    if lo == hi:  # Constant data, whose range has been widened.
        is_time = result.edges.dtype.kind in "mM"
        edges = (
            Bins.even(NumberType("int64"), lo, hi, 1, right=right).edges
            if is_time
            else result.edges
        )
        lo, hi = edges[0].item(), edges[-1].item()
    files.save(fill.state_from(FixedSpan(bins, right, lo, hi), result.totals), path)
