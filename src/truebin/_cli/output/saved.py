"""Writes a result for --save."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from truebin._arrays.number_type import FLOAT64
from truebin._bins.even import Even, plain
from truebin._bins.kind import Kind
from truebin._bins.ladder import Ladder
from truebin._bins.listed import Listed
from truebin._cli.plan import INT64
from truebin._cli.result import Result
from truebin._storage import files


def save(result: Result, path: Path) -> None:
    files.save(result.state._replace(kind=_of_a_histogram(result)), path)


def _of_a_histogram(result: Result) -> Kind:
    """Returns bins that a Histogram can have. It has no times, so those become their ticks."""
    kind, edges, is_time = result.state.kind, result.edges, result.plan.time is not None
    if isinstance(kind, Ladder) and getattr(kind, "base", 10) == 10:
        return kind
    if not isinstance(kind, Even):
        given = (edges.view(np.int64) if is_time else edges,)
        return Listed(None, given, right=kind.right, absolute=kind.absolute).accumulating(FLOAT64)
    lo, hi = map(plain, kind.given)
    if lo == hi:  # Constant data, whose range has been widened.
        widened = Even(1, (lo, hi)).bins(INT64).edges().values if is_time else edges
        lo, hi = widened[[0, -1]].tolist()
    even = Even(kind.count, (lo, hi), right=kind.right, absolute=kind.absolute)
    return even.accumulating(FLOAT64)
